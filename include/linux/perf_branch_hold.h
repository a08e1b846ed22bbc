/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Holding the branch recorder at a trigger.  <linux/perf_branch.h> has the terms.
 *
 *	void some_trigger(struct pt_regs *regs)
 *	{
 *		if (perf_branch_armed(PERF_BRANCH_AT_SOMETHING))
 *			perf_branch_hold(regs, perf_branch_entering(some_trigger, some_trigger));
 *
 *		run_the_handlers(regs);
 *		perf_branch_release(regs);
 *	}
 *
 * A handler reads the entries with perf_branch_snapshot_held(regs, buf, size).
 *
 * All three calls name the hold by its ID, here regs: an address that the trigger
 * and its handlers know, and that no nested trigger uses.  A CPU has at most one
 * hold.  A trigger that fires during another's hold gets none.  Its id then matches
 * nothing, so its reads fail and its release does not end the outer hold.
 *
 * Release a hold before the traced code goes on, and before a return to user space.
 * The holder may be interrupted, be preempted or sleep.  Preemption and sleep end
 * the hold early, as does a change of the filter.
 */
#ifndef _LINUX_PERF_BRANCH_HOLD_H
#define _LINUX_PERF_BRANCH_HOLD_H

#include <linux/cleanup.h>
#include <linux/hash.h>
#include <linux/jump_label.h>
#include <linux/types.h>

struct pt_regs;
struct trace_event_call;
struct tracepoint;

/* The kinds of trigger.  A kind is ARMED, and takes holds, only while a user needs them. */
enum perf_branch_trigger {
	PERF_BRANCH_AT_NONE,
	PERF_BRANCH_AT_SWEVENT,
	PERF_BRANCH_AT_TRACEPOINT,
	PERF_BRANCH_AT_KPROBE,
	PERF_BRANCH_AT_KRETPROBE,
	PERF_BRANCH_AT_FPROBE,
	PERF_BRANCH_AT_FRETPROBE,
	PERF_BRANCH_AT_PAGE_FAULT,
	PERF_BRANCH_AT_TIMER,
	PERF_BRANCH_AT_FENTRY,
	PERF_BRANCH_AT_UPROBE,
	PERF_BRANCH_NR_TRIGGERS
};

enum perf_branch_cut_kind {
	PERF_BRANCH_LEAVING,
	PERF_BRANCH_ENTERING,
	PERF_BRANCH_RETURNING,
	PERF_BRANCH_CALLING,
};

/**
 * struct perf_branch_cut - where the tracer's entries end
 * @kind: which of the functions below has described the cut
 * @start: the address that was given to that function
 * @end: for PERF_BRANCH_LEAVING, the end of the code at @start
 * @hook: the function that takes the hold.  A filter for calls records the call of
 *	@hook even if it leaves out the branch at the cut, and that call is dropped.
 */
struct perf_branch_cut {
	enum perf_branch_cut_kind	kind;
	unsigned long			start;
	unsigned long			end;
	const void			*hook;
};

/* The tracer's first branch has its source in the @size bytes at @start. */
static __always_inline struct perf_branch_cut
perf_branch_leaving(unsigned long start, unsigned long size, const void *hook)
{
	return (struct perf_branch_cut) { PERF_BRANCH_LEAVING, start, start + size, hook };
}

/* The tracer's first branch goes to @func. */
static __always_inline struct perf_branch_cut
perf_branch_entering(const void *func, const void *hook)
{
	return (struct perf_branch_cut) { PERF_BRANCH_ENTERING, (unsigned long)func, 0, hook };
}

/* The traced function has returned to @addr. */
static __always_inline struct perf_branch_cut
perf_branch_returning(const void *addr, const void *hook)
{
	return (struct perf_branch_cut) { PERF_BRANCH_RETURNING, (unsigned long)addr, 0, hook };
}

/* The traced code's last branch is its call of @func, which takes the hold. */
static __always_inline struct perf_branch_cut perf_branch_calling(const void *func)
{
	return (struct perf_branch_cut) { PERF_BRANCH_CALLING, (unsigned long)func, 0, func };
}

#ifdef CONFIG_PERF_BRANCH_HOLD

#include <linux/perf_branch.h>

/**
 * struct perf_branch_held - one CPU's hold
 * @id: its id, or NULL if there is none
 * @heir: if not NULL, a release does not end the hold, but gives it this id.  That
 *	is how ftrace hands a hold on to the BPF trampoline that runs next.
 * @hidden: how many nested triggers with the same id are running.  They must
 *	neither read nor end the hold.
 * @level: the interrupt_context_level() that it was taken at
 * @was_running: false if the recorder was already stopped, as it is while the PMU is
 *	disabled or handles an overflow.  The kernel's entries then end before the trigger.
 * @cut: where its tracer's entries end
 * @timer: the registers of the timer interrupt whose hold has been read, or NULL
 * @fprobe: the id that the hold has if it is that of the fprobe event that is running
 */
struct perf_branch_held {
	const void		*id;
	const void		*heir;
	unsigned int		hidden;
	unsigned int		level;
	bool			was_running;
	struct perf_branch_cut	cut;
	const struct pt_regs	*timer;
	const void		*fprobe;
};

DECLARE_PER_CPU(struct perf_branch_held, perf_branch_held);

/* For each kind of trigger: is its hook patched in, and how many users need holds on a CPU? */
extern struct static_key_false perf_branch_hooks[PERF_BRANCH_NR_TRIGGERS];
DECLARE_PER_CPU(atomic_t [PERF_BRANCH_NR_TRIGGERS], perf_branch_hook_users);

/* For each SITE, the address of a probe, how many users need holds.  Sites can share a count. */
#define PERF_BRANCH_SITE_BITS	12
extern atomic_t perf_branch_sites[1 << PERF_BRANCH_SITE_BITS];

void __perf_branch_hold(unsigned long flags, const void *id, enum perf_branch_cut_kind kind,
			unsigned long start, unsigned long end, const void *hook);
void __perf_branch_release(const void *id);
void __perf_branch_enter_timer(struct pt_regs *regs);
long perf_branch_snapshot_held(const void *id, void *buf, u32 size);
bool perf_branch_can_hold(void);
unsigned int perf_branch_read_piece(const void *id, struct perf_branch_entry *entries,
				    unsigned int room, u32 resume);
unsigned int perf_branch_depth(void);

int perf_branch_arm_all(enum perf_branch_trigger trigger, struct tracepoint *tp);
void perf_branch_disarm_all(enum perf_branch_trigger trigger, struct tracepoint *tp);
void perf_branch_count_all(enum perf_branch_trigger trigger, struct tracepoint *tp, int delta);
void perf_branch_count_site(enum perf_branch_trigger trigger, unsigned long addr, int delta);

/* These are in kernel/trace/branch_hooks.c. */
int tracepoint_arm_holds(struct tracepoint *tp);
void tracepoint_disarm_holds(struct tracepoint *tp);
atomic_t __percpu *tracepoint_hold_users(struct tracepoint *tp);
struct tracepoint *trace_event_tracepoint(struct trace_event_call *call);
unsigned long trace_return_hook_at(u64 addr);

static __always_inline int perf_branch_users(enum perf_branch_trigger trigger)
{
	return raw_cpu_read(perf_branch_hook_users[trigger].counter);
}

/* Is the hook of this kind of trigger patched in? */
static __always_inline bool perf_branch_hooked(enum perf_branch_trigger trigger)
{
	return static_branch_unlikely(&perf_branch_hooks[trigger]);
}

/* Does anybody want this kind of trigger to hold, on this CPU? */
static __always_inline bool perf_branch_armed(enum perf_branch_trigger trigger)
{
	return perf_branch_hooked(trigger) && likely(perf_branch_users(trigger));
}

/* All probes on one function's entry share a count, and those on its return have another. */
static __always_inline atomic_t *perf_branch_site(enum perf_branch_trigger trigger,
						  unsigned long addr)
{
	addr += trigger == PERF_BRANCH_AT_KRETPROBE || trigger == PERF_BRANCH_AT_FRETPROBE;

	return &perf_branch_sites[hash_long(addr, PERF_BRANCH_SITE_BITS)];
}

static __always_inline bool perf_branch_site_armed(enum perf_branch_trigger trigger,
						   unsigned long addr)
{
	return likely(raw_atomic_read(perf_branch_site(trigger, addr)));
}

/*
 * The test on this CPU for the triggers that are exceptions.  User-only events arm these too,
 * in case another event makes the CPU record the kernel.  Hold only if it does.
 */
static __always_inline bool perf_branch_exception_wanted(enum perf_branch_trigger trigger)
{
	return likely(perf_branch_users(trigger)) &&
	       likely(raw_cpu_read(perf_branch_cpu.records_kernel));
}

/* Does any probe at the call site @ip want holds?  ftrace's list may run every kind. */
static __always_inline bool perf_branch_ftrace_armed(unsigned long ip)
{
	return (perf_branch_users(PERF_BRANCH_AT_KPROBE) |
		perf_branch_users(PERF_BRANCH_AT_FPROBE) |
		perf_branch_users(PERF_BRANCH_AT_FENTRY)) &&
	       perf_branch_site_armed(PERF_BRANCH_AT_FENTRY, ip);
}

/* perf_branch_hold(), but with @standby it also stops a recorder that is on standby. */
static __always_inline const void *perf_branch_take_hold(const void *id, struct perf_branch_cut cut,
							 bool standby)
{
	unsigned long flags = arch_perf_branch_mask();

	if (unlikely(!(standby ? perf_branch_on() : perf_branch_in_use()) ||
		     perf_branch_paused())) {
		arch_perf_branch_unmask(flags);
		return NULL;
	}

	perf_branch_pause();
	__perf_branch_hold(flags, id, cut.kind, cut.start, cut.end, cut.hook);
	return id;
}

/**
 * perf_branch_hold - stop the recorder until perf_branch_release()
 * @id: names the hold
 * @cut: where the tracer's entries end
 *
 * Context: any, including entry code.
 * Return: @id, or NULL if the recorder is off, on standby or in a pause.
 */
static __always_inline const void *perf_branch_hold(const void *id, struct perf_branch_cut cut)
{
	return perf_branch_take_hold(id, cut, false);
}

/*
 * The id of this CPU's hold, or NULL.  Preemption may be on: it ends the caller's hold,
 * so a caller that finds its own id here checks again with interrupts masked.
 */
static __always_inline const void *perf_branch_holder(void)
{
	return raw_cpu_read(perf_branch_held.id);
}

/**
 * perf_branch_release - end a hold, if it was taken and has not ended yet
 * @id: as given to perf_branch_hold()
 */
static __always_inline void perf_branch_release(const void *id)
{
	if (unlikely(perf_branch_holder() == id))
		__perf_branch_release(id);
}

/* A trigger has fired inside a hold that has its own id.  Keep it from reading that hold. */
static __always_inline void perf_branch_hide(void)
{
	raw_cpu_inc(perf_branch_held.hidden);
}

/* Undo perf_branch_hide() or perf_branch_hold(), whichever the innermost trigger has called. */
static __always_inline void perf_branch_unhide_or_release(void)
{
	unsigned long flags = arch_perf_branch_mask();

	if (raw_cpu_read(perf_branch_held.hidden))
		raw_cpu_dec(perf_branch_held.hidden);
	else
		__perf_branch_release(perf_branch_holder());

	arch_perf_branch_unmask(flags);
}

/* If there is a hold @id, its release will not end it, but give it the id @heir. */
static __always_inline void perf_branch_bequeath(const void *id, const void *heir)
{
	/* If the hold ends just before this write, taking the next hold clears the heir. */
	if (perf_branch_holder() == id)
		raw_cpu_write(perf_branch_held.heir, heir);
}

/* If a hold has been left to @heir, give it the id @id. */
static __always_inline void perf_branch_inherit(const void *heir, const void *id)
{
	unsigned long flags = arch_perf_branch_mask();

	if (perf_branch_holder() == heir)
		raw_cpu_write(perf_branch_held.id, id);
	arch_perf_branch_unmask(flags);
}

/* The exception that has the hold @id has since raised the interrupt level. */
static __always_inline void perf_branch_note_level(const void *id)
{
	if (unlikely(perf_branch_holder() == id))
		raw_cpu_write(perf_branch_held.level, interrupt_context_level());
}

/* In place of a release, a timer interrupt calls this as soon as it may run traceable code. */
static __always_inline void perf_branch_enter_timer(struct pt_regs *regs)
{
	if (unlikely(perf_branch_holder() == regs))
		__perf_branch_enter_timer(regs);
}

/* And this once its timers have run. */
static __always_inline void perf_branch_leave_timer(struct pt_regs *regs)
{
	if (unlikely(raw_cpu_read(perf_branch_held.timer) == regs))
		raw_cpu_write(perf_branch_held.timer, NULL);
}

#else

static __always_inline bool perf_branch_hooked(enum perf_branch_trigger trigger) { return false; }
static __always_inline bool perf_branch_armed(enum perf_branch_trigger trigger) { return false; }
static __always_inline bool perf_branch_ftrace_armed(unsigned long ip) { return false; }
static __always_inline const void *perf_branch_holder(void) { return NULL; }
static __always_inline void perf_branch_release(const void *id) { }
static __always_inline void perf_branch_note_level(const void *id) { }
static __always_inline void perf_branch_enter_timer(struct pt_regs *regs) { }
static __always_inline void perf_branch_leave_timer(struct pt_regs *regs) { }
static inline bool perf_branch_can_hold(void) { return false; }
static inline void perf_branch_disarm_all(enum perf_branch_trigger at, struct tracepoint *tp) { }

static __always_inline bool perf_branch_exception_wanted(enum perf_branch_trigger trigger)
{
	return false;
}

static __always_inline bool perf_branch_site_armed(enum perf_branch_trigger trigger,
						   unsigned long addr)
{
	return false;
}

static inline int perf_branch_arm_all(enum perf_branch_trigger trigger, struct tracepoint *tp)
{
	return 0;
}

static __always_inline const void *perf_branch_hold(const void *id, struct perf_branch_cut cut)
{
	return NULL;
}

#endif /* CONFIG_PERF_BRANCH_HOLD */

static __always_inline bool perf_branch_exception_armed(enum perf_branch_trigger trigger)
{
	return perf_branch_hooked(trigger) && perf_branch_exception_wanted(trigger);
}

/* perf_branch_armed() for the probe at @addr.  This is a macro so that @addr costs nothing idle. */
#define perf_branch_armed_at(trigger, addr)						\
	({										\
		const enum perf_branch_trigger __trigger = (trigger);			\
											\
		perf_branch_armed(__trigger) &&						\
		perf_branch_site_armed(__trigger, (unsigned long)(addr));		\
	})

/* For ftrace, which cannot include <linux/bpf_branch.h>. */
#if defined(CONFIG_PERF_BRANCH_HOLD) && defined(CONFIG_BPF_EVENTS) && defined(CONFIG_BPF_JIT)
void bpf_branch_pass_hold(const void *id, unsigned long ip, unsigned long trampoline);
#else
static inline void bpf_branch_pass_hold(const void *id, unsigned long ip, unsigned long addr) { }
#endif

static __always_inline const void *perf_branch_hold_if(bool armed, const void *id,
						       struct perf_branch_cut cut)
{
	const void *taken = unlikely(armed) ? perf_branch_hold(id, cut) : NULL;

	/* Otherwise the compiler copies the caller for each result, adding a jump when idle. */
	if (IS_ENABLED(CONFIG_PERF_BRANCH_HOLD))
		OPTIMIZER_HIDE_VAR(taken);

	return taken;
}

/* If @armed, hold to the end of the scope. */
DEFINE_CLASS(perf_branch_hold, const void *, if (unlikely(_T)) perf_branch_release(_T),
	     perf_branch_hold_if(armed, id, cut),
	     bool armed, const void *id, struct perf_branch_cut cut)

#endif /* _LINUX_PERF_BRANCH_HOLD_H */
