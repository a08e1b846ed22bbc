/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The branch recorder, and what its driver has to do.
 *
 * A RECORDER is a ring in which a CPU keeps its last taken branches: Intel's
 * LBR, AMD's LBRv2, Power's BHRB, Arm's BRBE.  Each branch in it is an ENTRY.
 * All users of a CPU share one FILTER, a branch_sample_type that says which
 * branches are recorded.  A filter of 0 means that the recorder is off.
 * A WIPE discards entries that do not fit a new filter or a new task.
 * The entries are a HISTORY, unless the filter has PERF_SAMPLE_BRANCH_CALL_STACK.
 * Then they are a STACK: a return removes the entry of its call, and each task's
 * entries are saved and restored at context switches.
 *
 * The recorder must stand still while it is read, so the core stops it for each
 * read.  That is a PAUSE.  The counters keep running.
 * But every branch on the way from a TRIGGER (a probe, tracepoint or exception)
 * to that read overwrites an entry.  So a trigger can take a HOLD: a pause that
 * begins in the trigger's first instructions and lasts while its programs and
 * events run.  A few of the tracer's branches are recorded even so.  The CUT is
 * the place where those end and the traced code's entries begin.
 * <linux/perf_branch_hold.h> has the calls that a trigger makes.
 *
 * Kernel branches go unrecorded while the recorder is stopped, which leaves a GAP.
 * Each start is followed by a branch out of perf_branch_resume().  That is the
 * MARK, at which a reader stops, so that it never has entries from both sides.
 *
 * On STANDBY, the recorder runs only in case the kernel fails.  To events, triggers
 * and snapshots it is then as good as off.
 *
 * A driver reads its registers like this:
 *
 *	for (i = 0; i < depth && perf_branch_has_room(reader); i++) {
 *		entry = the i-th newest branch;
 *		perf_branch_add(reader, &entry, its types);
 *	}
 *
 * It describes the recorder in a struct perf_branch_recorder, and its
 * ->pmu_enable() programs the filter that perf_branch_update() returns.
 * Wherever it would start the recorder, it asks perf_branch_may_start() first,
 * and calls perf_branch_mark() afterwards.
 * The stop must be inline, so it is in <asm/perf_branch.h>:
 *
 *	arch_perf_branch_stop()		stop without taking a branch; was it running?
 *	arch_perf_branch_start()	undo that; nothing in it may be traced or probed
 *	arch_perf_branch_mask()		mask interrupts, and PMIs if possible
 *	arch_perf_branch_unmask()	undo that
 *
 * The core touches a CPU's recorder only while that CPU's filter is not 0.
 */
#ifndef _LINUX_PERF_BRANCH_H
#define _LINUX_PERF_BRANCH_H

#include <linux/perf_event.h>
#include <linux/uaccess.h>

#define PERF_BRANCH_MAX_DEPTH	256

#define PERF_BRANCH_CALLS	(PERF_SAMPLE_BRANCH_ANY_CALL |		\
				 PERF_SAMPLE_BRANCH_CALL |		\
				 PERF_SAMPLE_BRANCH_IND_CALL)
#define PERF_BRANCH_TYPES	(PERF_BRANCH_CALLS |			\
				 PERF_SAMPLE_BRANCH_ANY |		\
				 PERF_SAMPLE_BRANCH_ANY_RETURN |	\
				 PERF_SAMPLE_BRANCH_COND |		\
				 PERF_SAMPLE_BRANCH_IND_JUMP |		\
				 PERF_SAMPLE_BRANCH_ABORT_TX)
#define PERF_BRANCH_PRIVILEGES	(PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_KERNEL)
#define PERF_BRANCH_TX		(PERF_SAMPLE_BRANCH_IN_TX | PERF_SAMPLE_BRANCH_NO_TX)
#define PERF_BRANCH_EVERYTHING	(PERF_SAMPLE_BRANCH_ANY | PERF_BRANCH_PRIVILEGES)

/* In a filter: a guest or user space drives the recorder, so the core must not read or wipe it. */
#define PERF_BRANCH_FOREIGN	BIT_ULL(63)
/* In the recorder's filter: it is on standby. */
#define PERF_BRANCH_STANDBY	BIT_ULL(62)
/* In the recorder's filter: hardware events have chosen it, and software events read it too. */
#define PERF_BRANCH_SHARED	BIT_ULL(61)
/* In a reader's filter: read on past a mark. */
#define PERF_BRANCH_PAST_GAPS	BIT_ULL(60)
/* In a reader's filter: also take an entry whose source was not recorded, and is all ones. */
#define PERF_BRANCH_NO_SOURCE	BIT_ULL(59)
/* In an entry's types: the kernel or its firmware took this branch, whatever the addresses are. */
#define PERF_BRANCH_IN_KERNEL	BIT(31)

/**
 * struct perf_branch_reader - one read of the recorder, newest entry first
 * @entries: where the entries go
 * @types: if not NULL, where their types go, for perf_branch_select()
 * @room: how many of them fit.  It is lowered to end the read early.
 * @nr: how many are there so far
 * @filter: the branch_sample_type that an entry must pass to be stored
 * @hw_idx: set by the driver, for PERF_SAMPLE_BRANCH_HW_INDEX
 * @scratch: for the driver's use during the read; 0 when the read begins
 * @search: in a hold, the search for the cut; NULL once it has nothing left to find
 */
struct perf_branch_reader {
	struct perf_branch_entry	*entries;
	u32				*types;
	unsigned int			room;
	unsigned int			nr;
	u64				filter;
	u64				hw_idx;
	unsigned long			scratch;
	struct perf_branch_search	*search;
};

static inline bool perf_branch_has_room(const struct perf_branch_reader *reader)
{
	return reader->nr < reader->room;
}

/* Does @reader look at branch types?  If not, the driver need not decode, and may pass 0. */
static inline bool perf_branch_needs_types(const struct perf_branch_reader *reader)
{
	return (reader->filter & (PERF_BRANCH_TYPES | PERF_SAMPLE_BRANCH_TYPE_SAVE)) !=
	       PERF_SAMPLE_BRANCH_ANY;
}

static inline u64 perf_branch_privilege(u64 addr)
{
	return addr >= TASK_SIZE_MAX ? PERF_SAMPLE_BRANCH_KERNEL : PERF_SAMPLE_BRANCH_USER;
}

static __always_inline bool perf_branch_passes(u64 filter, const struct perf_branch_entry *entry,
					       u32 types)
{
	u64 needs;

	if ((filter & (PERF_BRANCH_EVERYTHING | PERF_BRANCH_TX)) == PERF_BRANCH_EVERYTHING)
		return true;

	/* A branch has its target's privilege.  One from the kernel also needs the kernel's. */
	needs = perf_branch_privilege(entry->to ?: entry->from) |
		(perf_branch_privilege(entry->from) & PERF_SAMPLE_BRANCH_KERNEL);
	if (types & PERF_BRANCH_IN_KERNEL)
		needs = PERF_SAMPLE_BRANCH_KERNEL;
	if (filter & PERF_BRANCH_TX)
		needs |= entry->in_tx ? PERF_SAMPLE_BRANCH_IN_TX : PERF_SAMPLE_BRANCH_NO_TX;

	return !(needs & ~filter) && (filter & (types | PERF_SAMPLE_BRANCH_ANY));
}

/* The code of perf_branch_resume(). */
extern struct perf_branch_marker {
	unsigned long start, size;
} perf_branch_marker;

/* The size of the code at which a reader with @filter stops.  A call stack has no gaps. */
static __always_inline unsigned long perf_branch_mark_size(u64 filter)
{
	if (filter & (PERF_SAMPLE_BRANCH_CALL_STACK | PERF_BRANCH_PAST_GAPS))
		return 0;

	return perf_branch_marker.size;
}

/* Is @entry the oldest that a reader with @filter may have? */
static __always_inline bool perf_branch_is_mark(u64 filter, const struct perf_branch_entry *entry)
{
	u64 offset = min(entry->from - perf_branch_marker.start,
			 entry->to - perf_branch_marker.start);

	return unlikely(offset < perf_branch_marker.size) && perf_branch_mark_size(filter);
}

bool perf_branch_skip(struct perf_branch_reader *reader, u64 from, u64 to, u32 *types);
bool perf_branch_seeks_cut(const struct perf_branch_reader *reader);

/**
 * perf_branch_add - offer a reader the next older entry
 * @reader: which must have room
 * @entry: the branch.  Offer each one that the hardware has, unfiltered.
 * @types: the PERF_SAMPLE_BRANCH_* types that it belongs to, or 0 if not known
 *
 * Return: true if the reader has taken it.
 */
static __always_inline bool perf_branch_add(struct perf_branch_reader *reader,
					    const struct perf_branch_entry *entry, u32 types)
{
	bool taken = false;

	if (IS_ENABLED(CONFIG_PERF_BRANCH_HOLD) && unlikely(reader->search) &&
	    perf_branch_skip(reader, entry->from, entry->to, &types))
		return false;

	if (perf_branch_passes(reader->filter, entry, types)) {
		if (reader->types)
			reader->types[reader->nr] = types;
		reader->entries[reader->nr++] = *entry;
		taken = true;
	}

	if (perf_branch_is_mark(reader->filter, entry))
		reader->room = reader->nr;

	return taken;
}

/* Does @reader want each of the traced code's entries as it is? */
static inline bool perf_branch_wants_all(const struct perf_branch_reader *reader)
{
	u64 choices = PERF_BRANCH_EVERYTHING | PERF_BRANCH_TX | PERF_SAMPLE_BRANCH_TYPE_SAVE;

	return (reader->filter & choices) == PERF_BRANCH_EVERYTHING && !reader->types;
}

/*
 * Will @reader take every further entry as it is?  A driver may then skip
 * perf_branch_add(), store the entries itself and set @reader->nr, which is faster.
 * It must stop after an entry whose source is in the marker.
 */
static inline bool perf_branch_takes_all(const struct perf_branch_reader *reader)
{
	return perf_branch_wants_all(reader) && !reader->search;
}

/* It may do so for a reader that only wants all, if it asks this first, and then minds the room. */
static __always_inline bool perf_branch_drops(struct perf_branch_reader *reader, u64 from, u64 to)
{
	return IS_ENABLED(CONFIG_PERF_BRANCH_HOLD) && unlikely(reader->search) &&
	       perf_branch_skip(reader, from, to, &(u32) { 0 });
}

void perf_branch_select(struct perf_branch_reader *reader, const struct perf_branch_reader *all);
u64 perf_branch_union(u64 a, u64 b);
bool perf_branch_covers(u64 filter, u64 wanted);

enum perf_branch_kernel {
	PERF_BRANCH_KERNEL_ON_REQUEST,
	PERF_BRANCH_KERNEL_ALWAYS,
	PERF_BRANCH_KERNEL_NEVER,
};

/**
 * struct perf_branch_recorder - a driver's recorder
 * @depth: the most entries that it holds on any CPU, up to PERF_BRANCH_MAX_DEPTH
 * @wipe: empty the recorder.  It is stopped, and interrupts are masked.
 * @blank: optional, and cheaper than @wipe: overwrite the newest entry with one
 *	at which @read stops.  It is used while there are only software events.
 * @read: fill a reader.  The recorder is stopped, and interrupts are masked.  An
 *	NMI may call @read in the middle of another @read.  If this is NULL, there
 *	are no snapshots.
 * @reserve: admit a software event with @filter on @cpu, which is -1 for any CPU;
 *	may sleep.  If this is NULL, software events are refused.  For a @filter with
 *	PERF_BRANCH_STANDBY, only check it and take nothing: no @release follows.
 * @release: undo @reserve
 * @pmu: return this CPU's core PMU, or NULL if this CPU has no recorder.  That
 *	PMU's ->pmu_enable() must run the recorder even if the PMU has no events.
 * @switch_stack: optional, for PERF_SAMPLE_BRANCH_CALL_STACK while there are only
 *	software events.  If @task leaves the CPU, save its stack in its
 *	perf_ctx_data.  If it @arrives, restore its stack, or wipe the recorder if
 *	none is saved.  The call for an arrival is made inside perf_branch_update().
 * @stack_cache: where that perf_ctx_data is allocated.  If this is NULL, software
 *	events cannot ask for a call stack.
 * @kernel: whether it records kernel branches if the filter says so, always or never
 * @enters: optional: is @to where a call of @func arrives?  The default is @func.
 * @in_thunk: optional: is @addr in a return thunk?
 * @in_tracer: optional: is @addr in a stub that a tracer runs before it reaches
 *	the cut, such as ftrace's?  Branches from there are not the traced code's.
 * @in_entry: optional: is @addr in the code that an exception runs first, or returns from?
 */
struct perf_branch_recorder {
	unsigned int	depth;
	void		(*wipe)(void);
	void		(*blank)(void);
	void		(*read)(struct perf_branch_reader *reader);

	int		(*reserve)(u64 filter, int cpu);
	void		(*release)(void);
	struct pmu	*(*pmu)(void);

	void		(*switch_stack)(struct task_struct *task, bool arrives);
	struct kmem_cache *stack_cache;

	enum perf_branch_kernel kernel;
	bool		(*enters)(u64 to, unsigned long func);
	bool		(*in_thunk)(u64 addr);
	bool		(*in_tracer)(u64 addr);
	bool		(*in_entry)(u64 addr);
};

int perf_branch_register(const struct perf_branch_recorder *recorder);
u64 perf_branch_update(u64 hardware);

#ifdef CONFIG_PERF_BRANCH_OOPS
void perf_branch_count_rivals(int delta);
#else
static inline void perf_branch_count_rivals(int delta) { }
#endif

/**
 * struct perf_branch_cpu - the core's state of one CPU's recorder
 * @filter: what the recorder runs with
 * @before_guest: while a guest has the whole PMU, the filter from before that
 * @paused: how many pauses are open
 * @restart: the end of the outermost pause must start the recorder
 * @restarted: a pause has ended since the driver last cleared this
 * @frozen: an overflow has stopped the recorder, and left its enable bit set
 * @owner: whoever made the entries, if that need not be the current task: the
 *	previous one in a context switch, or a guest.  Otherwise NULL.
 * @hardware: what the scheduled hardware events ask for
 * @software: what the scheduled software events ask for
 * @standby: the filter for when there is no event, or 0
 * @guest: a guest has the whole PMU
 * @blanked: ->blank() has hidden old entries, and they are still in the registers
 * @records_kernel: kernel branches are recorded, so a tracer's overwrite entries
 * @as_asked: snapshots are known to get what they were turned on for
 */
struct perf_branch_cpu {
	u64		filter;
	u64		before_guest;
	unsigned int	paused;
	bool		restart;
	bool		restarted;
	bool		frozen;
	void		*owner;
	u64		hardware;
	u64		software;
	u64		standby;
	bool		guest;
	bool		blanked;
	bool		records_kernel;
	bool		as_asked;
};

DECLARE_PER_CPU(struct perf_branch_cpu, perf_branch_cpu);

/* The last result of perf_branch_update() on this CPU. */
static __always_inline u64 perf_branch_filter(void)
{
	return raw_cpu_read(perf_branch_cpu.filter);
}

/* Does @filter keep a stack of user space's calls, and of nothing else? */
static __always_inline bool perf_branch_is_user_stack(u64 filter)
{
	return (filter & (PERF_SAMPLE_BRANCH_CALL_STACK | PERF_BRANCH_TYPES |
			  PERF_BRANCH_PRIVILEGES | PERF_BRANCH_FOREIGN)) ==
	       (PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_USER);
}

/* While this is true, kernel branches go unrecorded.  No user code runs in a pause. */
static __always_inline bool perf_branch_paused(void)
{
	return raw_cpu_read(perf_branch_cpu.paused);
}

/*
 * May the driver set the recorder's enable bit?  Not inside a pause.  The driver then
 * programs everything else, and the end of the pause sets the bit.
 */
static inline bool perf_branch_may_start(void)
{
	if (likely(!perf_branch_paused()))
		return true;

	__this_cpu_write(perf_branch_cpu.restart, true);
	return false;
}

/* Are the entries still the previous task's, or a guest's?  No sample may have those. */
static inline bool perf_branch_stale(void)
{
	void *owner = raw_cpu_read(perf_branch_cpu.owner);

	return owner && owner != current;
}

/* After perf_branch_update(): the CPU will record the kernel, whatever the filter says. */
static inline void perf_branch_cannot_exclude_kernel(void)
{
	__this_cpu_write(perf_branch_cpu.records_kernel, true);
}

/* Call this with true before a guest runs with the recorder on, and with false after a wipe. */
static inline void perf_branch_share_with_guest(bool shared)
{
	void *owner = shared ? &perf_branch_marker : NULL;

	__this_cpu_write(perf_branch_cpu.owner, owner);
}

/*
 * Call this with true before the host's events make way for a guest with a mediated
 * PMU, and with false once they are back.  Such a guest cannot use the recorder, so
 * the host's entries are still good, and the events' return need not wipe them.
 */
static inline void perf_branch_keep_for_host(bool keep)
{
	if (IS_ENABLED(CONFIG_PERF_BRANCH_CORE))
		__this_cpu_write(perf_branch_cpu.before_guest, keep ? perf_branch_filter() : 0);
}

#ifdef CONFIG_PERF_BRANCH_CORE

#include <asm/perf_branch.h>

/* Is this CPU's recorder on, and ours to use?  PERF_BRANCH_FOREIGN is the sign bit. */
static __always_inline bool perf_branch_on(void)
{
	return (s64)perf_branch_filter() > 0;
}

/* Is it on for an event, and not on standby? */
static __always_inline bool perf_branch_in_use(void)
{
	if (!IS_ENABLED(CONFIG_PERF_BRANCH_OOPS))
		return perf_branch_on();

	return perf_branch_filter() - 1 < PERF_BRANCH_STANDBY - 1;
}

/*
 * Stop a recorder that is on.  Call arch_perf_branch_mask() first.  Pauses nest, also
 * from NMI.  The count goes up before the stop, so that an NMI which arrives at any
 * later point sees the pause, and does not start the recorder when it returns.
 */
static __always_inline void perf_branch_pause(void)
{
	bool running;

	raw_cpu_inc(perf_branch_cpu.paused);
	barrier();
	running = arch_perf_branch_stop();
	if (running)
		raw_cpu_write(perf_branch_cpu.restart, true);
}

void perf_branch_resume(unsigned long flags);

/* The driver has started the recorder.  Leave a mark, with a pause that stops nothing. */
static __always_inline void perf_branch_mark(void)
{
	unsigned long flags;

	if (!perf_branch_on() || !raw_cpu_read(perf_branch_cpu.records_kernel))
		return;

	flags = arch_perf_branch_mask();
	raw_cpu_inc(perf_branch_cpu.paused);
	perf_branch_resume(flags);
}

void perf_branch_refresh(void);
void perf_branch_sched_out(void);
void perf_branch_sched_in(void);
void perf_branch_exec(void);
long perf_branch_snapshot_stack(void *buf, u32 size);

#else

static inline void perf_branch_sched_out(void) { }
static inline void perf_branch_sched_in(void) { }
static inline void perf_branch_exec(void) { }

static inline long perf_branch_snapshot_stack(void *buf, u32 size)
{
	memset(buf, 0, size);
	return -ENOENT;
}

#endif /* CONFIG_PERF_BRANCH_CORE */

#endif /* _LINUX_PERF_BRANCH_H */
