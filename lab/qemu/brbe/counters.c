// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What QEMU's PMUv3 counts, and when it looks for an overflow.
 *
 * QEMU takes cycles from a clock that all CPUs share, and finds overflows with a timer
 * in another thread.  Here each CPU counts its own instructions, at one cycle each, and
 * notices an overflow when a translation block starts.  The interrupt is taken when
 * that block ends, so it skids as it does on hardware.
 */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "cpu.h"
#include "exec/helper-proto.h"
#include "internals.h"

uint64_t lab_count_instructions(CPUARMState *env)
{
	return env->lab_brbe.retired;
}

uint64_t lab_count_branches(CPUARMState *env)
{
	return env->lab_brbe.branches;
}

/* An instruction is at most one event. */
void lab_counter_overflows_in(CPUARMState *env, uint64_t events)
{
	struct lab_brbe *brbe = &env->lab_brbe;

	if (events)
		brbe->deadline = MIN(brbe->deadline, brbe->retired + MIN(events, UINT32_MAX));
}

void helper_lab_deadline(CPUARMState *env)
{
	CPUState *cs = env_cpu(env);
	bool can_do_io = cs->neg.can_do_io;

	/* -icount wants interrupts raised at the end of a block; ours may wait for it. */
	BQL_LOCK_GUARD();
	cs->neg.can_do_io = true;
	env->lab_brbe.deadline = UINT64_MAX;
	pmu_op_start(env);
	pmu_op_finish(env);
	cs->neg.can_do_io = can_do_io;
}
