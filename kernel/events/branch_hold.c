// SPDX-License-Identifier: GPL-2.0
/*
 * Taking and ending a hold on the branch recorder.
 *
 * Probes call their hooks outside their recursion protection.  So taking and
 * releasing must not be traced, and must not tell lockdep about masking interrupts.
 */
#include <linux/perf_branch_hold.h>

#include "branch.h"

DEFINE_PER_CPU(struct perf_branch_held, perf_branch_held);

/* Does this machine have a recorder that can be held? */
bool perf_branch_can_hold(void)
{
	return perf_recorder->read;
}

/* Turn the pause that perf_branch_hold() has just begun into a hold. */
noinstr void __perf_branch_hold(unsigned long flags, const void *id, enum perf_branch_cut_kind kind,
				unsigned long start, unsigned long end, const void *hook)
{
	struct perf_branch_held *held = raw_cpu_ptr(&perf_branch_held);

	held->cut.kind = kind;
	held->cut.start = start;
	held->cut.end = end;
	held->cut.hook = hook;
	held->level = interrupt_context_level();
	held->was_running = perf_branch_stopped_by_us();
	held->heir = NULL;
	held->hidden = 0;
	barrier();
	held->id = id;

	arch_perf_branch_unmask(flags);
}

noinstr void __perf_branch_release(const void *id)
{
	unsigned long flags = arch_perf_branch_mask();
	struct perf_branch_held *held = raw_cpu_ptr(&perf_branch_held);

	/* The caller has checked the id, but preemption may have ended the hold since. */
	if (id && held->id == id) {
		id = held->heir;
		held->heir = NULL;
		WRITE_ONCE(held->id, id);
		if (!id) {
			perf_branch_resume(flags);
			return;
		}
	}

	arch_perf_branch_unmask(flags);
}

/* End any hold early, as its task leaves the CPU or the filter changes.  Interrupts are off. */
notrace void perf_branch_cancel_hold(void)
{
	__this_cpu_write(perf_branch_held.heir, NULL);
	if (perf_branch_holder())
		__perf_branch_release(perf_branch_holder());
}
