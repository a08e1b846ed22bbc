/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The branch recorder, and what its driver has to do.
 *
 * A RECORDER is a ring in which a CPU keeps its last taken branches: Intel's
 * LBR, AMD's LBRv2, Power's BHRB.  Each branch in it is an ENTRY.  All users of
 * a CPU share one FILTER, a branch_sample_type that says which branches are
 * recorded.  A filter of 0 means that the recorder is off.
 * A WIPE discards entries that do not fit a new filter or a new task.
 * The entries are a HISTORY, unless the filter has PERF_SAMPLE_BRANCH_CALL_STACK.
 * Then a return takes its call off again, and each task has a STACK of its own.
 *
 * The recorder must stand still while it is read, so each read is inside a PAUSE.
 * But every branch on the way from a TRIGGER (a probe, tracepoint or exception)
 * to that read overwrites an entry.  So a trigger can take a HOLD: a pause that
 * begins in the trigger's first instructions and lasts while its programs and
 * events run.  A few of the tracer's branches are recorded even so.  The CUT is
 * the place where those end and the traced code's entries begin.
 * <linux/perf_branch_hold.h> has the calls that a trigger makes.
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
 * Wherever it would start the recorder, it asks perf_branch_may_start() first.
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

/* In a filter: the recorder is a guest's or user space's.  Nobody reads or wipes it. */
#define PERF_BRANCH_FOREIGN	BIT_ULL(63)

/**
 * struct perf_branch_reader - one read of the recorder, newest entry first
 * @entries: where the entries go
 * @types: if not NULL, where their types go, for perf_branch_select()
 * @room: how many of them fit
 * @nr: how many are there so far
 * @filter: which ones are wanted
 * @hw_idx: set by the driver, for PERF_SAMPLE_BRANCH_HW_INDEX
 * @scratch: the driver's own; 0 when the read begins
 * @search: not NULL until the first entry beyond a hold's cut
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

/* If not, the driver can save itself decoding, and pass 0 for the types. */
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

	/* A branch has its target's privilege, but a kernel source must not leak either. */
	needs = perf_branch_privilege(entry->to ?: entry->from) |
		(perf_branch_privilege(entry->from) & PERF_SAMPLE_BRANCH_KERNEL);
	if (filter & PERF_BRANCH_TX)
		needs |= entry->in_tx ? PERF_SAMPLE_BRANCH_IN_TX : PERF_SAMPLE_BRANCH_NO_TX;

	return !(needs & ~filter) && (filter & (types | PERF_SAMPLE_BRANCH_ANY));
}

bool perf_branch_skip(struct perf_branch_reader *reader, u64 from, u64 to, u32 *types);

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
	if (IS_ENABLED(CONFIG_PERF_BRANCH_HOLD) && unlikely(reader->search) &&
	    perf_branch_skip(reader, entry->from, entry->to, &types))
		return false;

	if (!perf_branch_passes(reader->filter, entry, types))
		return false;

	if (reader->types)
		reader->types[reader->nr] = types;
	reader->entries[reader->nr++] = *entry;
	return true;
}

/*
 * Would perf_branch_add() only append from here on?  A driver may then store the
 * entries itself, and set @reader->nr.  That is for speed alone.
 */
static inline bool perf_branch_takes_all(const struct perf_branch_reader *reader)
{
	u64 choices = PERF_BRANCH_EVERYTHING | PERF_BRANCH_TX | PERF_SAMPLE_BRANCH_TYPE_SAVE;

	return (reader->filter & choices) == PERF_BRANCH_EVERYTHING && !reader->types &&
	       !reader->search;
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
 * @wipe: empty it.  It is stopped, and interrupts are masked.
 * @blank: optional, and cheaper than @wipe: overwrite the newest entry with one
 *	at which @read stops.  It is used while there are only software events.
 * @read: fill a reader.  The recorder is stopped, and interrupts are masked.  An
 *	NMI may call this in the middle of another call.  Without it there are no
 *	snapshots.
 * @reserve: admit a software event with this filter on this CPU, or with -1 on
 *	any; may sleep.  Without it, software events are refused.
 * @release: undo @reserve
 * @pmu: this CPU's core PMU, or NULL if this CPU has no recorder.  Its
 *	->pmu_enable() must run the recorder even if it has no events.
 * @switch_stack: optional, for PERF_SAMPLE_BRANCH_CALL_STACK while there are only
 *	software events.  Save the stack of a task that leaves, in its perf_ctx_data.
 *	For one that @arrives, restore it or else wipe; that comes from
 *	perf_branch_update().
 * @stack_cache: where that data comes from.  Without it, the mode is refused.
 * @kernel: when it records kernel branches
 * @enters: optional: is @to where a call of @func arrives?  The default is @func.
 * @in_thunk: optional: is @addr in code through which functions return?
 * @in_tracer: optional: is @addr in code that runs between the traced code and
 *	a cut, on the tracer's behalf?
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
};

int perf_branch_register(const struct perf_branch_recorder *recorder);
u64 perf_branch_update(u64 hardware);

/**
 * struct perf_branch_cpu - the core's state of one CPU's recorder
 * @filter: what it runs with
 * @before_guest: while a guest has the whole PMU, what it ran with until then
 * @paused: how many pauses are open
 * @restart: the last of them must start it
 * @owner: during a context switch, the task whose entries it has; otherwise NULL
 * @hardware: what the scheduled hardware events ask for
 * @software: what the scheduled software events ask for
 * @guest: a guest has the whole PMU
 * @blanked: it has old entries behind a blank one
 * @records_kernel: the kernel's branches overwrite its entries
 */
struct perf_branch_cpu {
	u64		filter;
	u64		before_guest;
	unsigned int	paused;
	bool		restart;
	void		*owner;
	u64		hardware;
	u64		software;
	bool		guest;
	bool		blanked;
	bool		records_kernel;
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

/* If this says no, program all but the enable bit: the end of the pause will set it. */
static inline bool perf_branch_may_start(void)
{
	if (likely(!perf_branch_paused()))
		return true;

	__this_cpu_write(perf_branch_cpu.restart, true);
	return false;
}

/* Has the task changed since the last wipe?  A sample must then have no entries. */
static inline bool perf_branch_stale(void)
{
	void *owner = raw_cpu_read(perf_branch_cpu.owner);

	return owner && owner != current;
}

/*
 * Call this before the host's events leave for a guest with a mediated PMU, and after
 * they are back.  Such a guest has no recorder, so the host's entries need no wipe.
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

/*
 * Stop a recorder that is on, after arch_perf_branch_mask().  Pauses nest, also
 * from NMI.  The count goes up first, so that an NMI which finds the recorder in
 * any state from here on leaves the restart to us.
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
