/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The last branches in an oops.  <linux/perf_branch.h> has the terms.
 *
 * When a report is printed, the way to it has long overwritten the recorder.  So whatever
 * may lead to a report first KEEPS the entries, which is to copy them under a short hold:
 *
 *	void some_exception(struct pt_regs *regs)
 *	{
 *		if (perf_branch_keeping())
 *			perf_branch_keep(PERF_BRANCH_TRAP, regs, the cut);
 *		...
 *	}
 *
 * If it does come to a report, show_regs() calls perf_branch_show() with the same regs.
 * Nothing here allocates, sleeps or takes a lock, and all of it may run in an NMI.
 */
#ifndef _LINUX_PERF_BRANCH_OOPS_H
#define _LINUX_PERF_BRANCH_OOPS_H

#include <linux/perf_branch_hold.h>

enum perf_branch_cause {
	PERF_BRANCH_TRAP,	/* an exception that kernel code has raised */
	PERF_BRANCH_CALL,	/* a function that begins a report; it has no regs */
	PERF_BRANCH_IRQ,
	PERF_BRANCH_NMI,
};

#ifdef CONFIG_PERF_BRANCH_OOPS

DECLARE_STATIC_KEY_FALSE(perf_branch_oops);
DECLARE_PER_CPU(bool, perf_branch_stuck);

void perf_branch_keep_held(enum perf_branch_cause cause, const void *id, struct pt_regs *regs);
void __perf_branch_forget(struct pt_regs *regs);
void perf_branch_enter_oops(void);
void perf_branch_show(struct pt_regs *regs);
void perf_branch_show_panic(struct pt_regs *regs);

/* Optional: is @addr in a thunk for indirect branches, or in a module's stub for a far call? */
bool arch_perf_branch_in_relay(unsigned long addr);
/* Optional: patch in or out the hooks that cannot test perf_branch_keeping().  May sleep. */
void arch_perf_branch_set_keeping(bool on);

static __always_inline bool perf_branch_keeping(void)
{
	return static_branch_unlikely(&perf_branch_oops);
}

/* Is the recorder on for nothing else? */
static __always_inline bool perf_branch_only_keeping(void)
{
	return perf_branch_keeping() && !perf_branch_in_use();
}

/* Take a hold for perf_branch_keep_held().  Nothing may schedule before its release. */
static __always_inline const void *perf_branch_hold_to_keep(const void *id,
							    struct perf_branch_cut cut)
{
	if (unlikely(!raw_cpu_read(perf_branch_cpu.records_kernel)))
		return NULL;

	return perf_branch_take_hold(id, cut, true);
}

/**
 * perf_branch_keep - copy the entries, in case there is a report
 * @cause: what has happened in the kernel
 * @regs: its registers, or NULL for PERF_BRANCH_CALL
 * @cut: where the failing code's entries end
 *
 * If perf's users want a hold of @regs, take that first.  It then lasts beyond this.
 */
static __always_inline void perf_branch_keep(enum perf_branch_cause cause, struct pt_regs *regs,
					     struct perf_branch_cut cut)
{
	unsigned long flags = arch_perf_branch_mask();
	const void *id = cause == PERF_BRANCH_CALL ? (void *)&id : regs;
	bool taken = perf_branch_hold_to_keep(id, cut);

	perf_branch_keep_held(cause, id, regs);
	if (taken)
		perf_branch_release(id);
	arch_perf_branch_unmask(flags);
}

/* The soft lockup detector has found that this CPU does not schedule, or does so again. */
static inline void perf_branch_set_stuck(bool stuck)
{
	this_cpu_write(perf_branch_stuck, stuck);
}

static __always_inline bool perf_branch_is_stuck(void)
{
	return raw_cpu_read(perf_branch_stuck);
}

/* An interrupt can report a soft lockup.  A CPU that is not stuck pays for no copy. */
static __always_inline void perf_branch_keep_irq(struct pt_regs *regs, struct perf_branch_cut cut)
{
	if (likely(perf_branch_is_stuck() && !user_mode(regs)))
		perf_branch_keep(PERF_BRANCH_IRQ, regs, cut);
}

/* The end of that interrupt.  A later one may have the same registers, and keep nothing. */
static __always_inline void perf_branch_forget_irq(struct pt_regs *regs)
{
	if (perf_branch_keeping())
		__perf_branch_forget(regs);
}

/*
 * An NMI can report a hard lockup.  But it may be the overflow of an event that samples
 * branches, and a hold would leave a mark on top of those.
 */
static __always_inline bool perf_branch_nmi_holds(struct pt_regs *regs)
{
	return (likely(regs_irqs_disabled(regs)) || perf_branch_is_stuck()) &&
	       likely(!raw_cpu_read(perf_branch_cpu.hardware));
}

static __always_inline void perf_branch_keep_nmi(struct pt_regs *regs, struct perf_branch_cut cut)
{
	if (perf_branch_nmi_holds(regs))
		perf_branch_keep(PERF_BRANCH_NMI, regs, cut);
	else
		perf_branch_keep_held(PERF_BRANCH_NMI, NULL, regs);
}

#else

static __always_inline bool perf_branch_keeping(void) { return false; }
static __always_inline bool perf_branch_only_keeping(void) { return false; }
static __always_inline void perf_branch_forget_irq(struct pt_regs *regs) { }
static inline void perf_branch_set_stuck(bool stuck) { }
static inline void perf_branch_enter_oops(void) { }
static inline void perf_branch_show(struct pt_regs *regs) { }
static inline void perf_branch_show_panic(struct pt_regs *regs) { }

static __always_inline const void *perf_branch_hold_to_keep(const void *id,
							    struct perf_branch_cut cut)
{
	return NULL;
}

static __always_inline void perf_branch_keep_held(enum perf_branch_cause cause, const void *id,
						  struct pt_regs *regs)
{
}

static __always_inline void perf_branch_keep(enum perf_branch_cause cause, struct pt_regs *regs,
					     struct perf_branch_cut cut)
{
}

static __always_inline void perf_branch_keep_irq(struct pt_regs *regs, struct perf_branch_cut cut)
{
}

static __always_inline void perf_branch_keep_nmi(struct pt_regs *regs, struct perf_branch_cut cut)
{
}

#endif /* CONFIG_PERF_BRANCH_OOPS */

/* The first statement of @func, whose caller has failed. */
static __always_inline void perf_branch_keep_call(const void *func)
{
	if (perf_branch_keeping())
		perf_branch_keep(PERF_BRANCH_CALL, NULL, perf_branch_calling(func));
}

#endif /* _LINUX_PERF_BRANCH_OOPS_H */
