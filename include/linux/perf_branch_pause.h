/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Pausing the branch recorder, to read it.
 */
#ifndef _LINUX_PERF_BRANCH_PAUSE_H
#define _LINUX_PERF_BRANCH_PAUSE_H

#include <linux/perf_branch.h>
#include <asm/perf_branch.h>

/* Zeroed if there is no recorder, in which case nothing else here may be used. */
extern struct perf_branch_recorder perf_recorder;

/*
 * Stop the recorder without taking a branch, and mask interrupts.  Pauses nest,
 * also from NMI.  The count goes up first, so that an NMI which finds the
 * recorder in any state from here on leaves the restart to us.
 */
static __always_inline unsigned long perf_branch_pause(void)
{
	unsigned long flags = arch_perf_branch_mask();
	bool running;

	raw_cpu_inc(perf_branch_cpu.paused);
	barrier();
	running = arch_perf_branch_stop();
	if (running)
		raw_cpu_write(perf_branch_cpu.restart, true);

	return flags;
}

/*
 * A pause masks interrupts behind lockdep's back.  Tell it before calling
 * anything that can be probed, and tell it again before the pause ends.
 */
static __always_inline void perf_branch_trace_mask(unsigned long flags)
{
	if (!raw_irqs_disabled_flags(flags))
		trace_hardirqs_off();
}

static __always_inline void perf_branch_trace_unmask(unsigned long flags)
{
	if (!raw_irqs_disabled_flags(flags))
		trace_hardirqs_on();
}

void perf_branch_resume(unsigned long flags);

#endif /* _LINUX_PERF_BRANCH_PAUSE_H */
