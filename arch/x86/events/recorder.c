// SPDX-License-Identifier: GPL-2.0
/*
 * What Intel's LBR and AMD's LBRv2 share as perf's branch recorder.
 */
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/perf_branch.h>
#include <linux/text-patching.h>

#include <asm/fred.h>
#include <asm/ibt.h>
#include <asm/nospec-branch.h>
#include <asm/sections.h>

#include "perf_event.h"

struct x86_lbr_switch x86_lbr_switch __ro_after_init;

void x86_recorder_wipe(void)
{
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);

	/* A wipe takes up to 96 MSR writes.  Skip it if the driver has just wiped or restored. */
	if (cpuc->lbr_contents != X86_LBR_USED)
		return;

	x86_pmu.lbr_reset();
	cpuc->last_task_ctx = NULL;
}

int x86_recorder_reserve(u64 filter, int cpu)
{
	u64 config;
	int err;

	/* A hybrid CPU whose PMU failed to come up. */
	if (cpu >= 0 && !per_cpu(cpu_hw_events, cpu).pmu)
		return -EOPNOTSUPP;

	err = x86_pmu.lbr_config(filter, &config) ?: x86_add_exclusive(x86_lbr_exclusive_lbr);
	if (err)
		return err;

	err = x86_reserve_hardware();
	if (err)
		x86_del_exclusive(x86_lbr_exclusive_lbr);

	return err;
}

void x86_recorder_release(void)
{
	x86_release_hardware();
	x86_del_exclusive(x86_lbr_exclusive_lbr);
}

struct pmu *x86_recorder_pmu(void)
{
	return this_cpu_read(cpu_hw_events.pmu);
}

/* The CPU clears the LBR's enable bit when it delivers #DB.  Set it again. */
void perf_events_debug_exit(void)
{
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);

	if (x86_lbr_switch.msr && cpuc->enabled && cpuc->lbr_filter && !cpuc->lbr_select &&
	    perf_branch_may_start())
		arch_perf_branch_start();
}
NOKPROBE_SYMBOL(perf_events_debug_exit);

bool x86_recorder_enters(u64 to, unsigned long func)
{
	unsigned long padding = 0;

#ifdef CONFIG_X86_FRED
	/* FRED delivers every event to these two, and not to its IDT stub. */
	if (cpu_feature_enabled(X86_FEATURE_FRED) &&
	    memory_contains(__entry_text_start, __entry_text_end, (void *)func, 1))
		return to == (unsigned long)asm_fred_entrypoint_user ||
		       to == (unsigned long)asm_fred_entrypoint_kernel;
#endif
#ifdef CONFIG_CALL_PADDING
	/* With call depth tracking, calls go to the code in the padding before the function. */
	padding = CONFIG_FUNCTION_PADDING_BYTES;
#endif

	return to >= func - padding && to <= func + ENDBR_INSN_SIZE;
}

/* The return thunk that the mitigations have chosen, and the code that it calls. */
static struct x86_thunk {
	unsigned long start, size;
} x86_thunks[2] __ro_after_init;

bool x86_recorder_in_thunk(u64 addr)
{
	return addr - x86_thunks[0].start < x86_thunks[0].size ||
	       addr - x86_thunks[1].start < x86_thunks[1].size;
}

static void __init x86_thunk_init(struct x86_thunk *thunk, const u8 *code)
{
	unsigned long offset;

	thunk->start = (unsigned long)code;
	kallsyms_lookup_size_offset(thunk->start, &thunk->size, &offset);
}

static void __init x86_thunks_init(void)
{
	const u8 *code = (const u8 *)x86_return_thunk;

	x86_thunk_init(&x86_thunks[0], code);

	/* The SRSO thunks call the code that has the RET. */
	if (*code == CALL_INSN_OPCODE)
		x86_thunk_init(&x86_thunks[1], code + CALL_INSN_SIZE + *(const s32 *)(code + 1));
}

/* Note that @bit of @msr enables the LBR.  Return false if we may not write it natively. */
bool __init x86_recorder_set_switch(u32 msr, u32 bit)
{
	if (cpu_feature_enabled(X86_FEATURE_XENPV))
		return false;

	x86_lbr_switch = (struct x86_lbr_switch) { msr, bit };
	return true;
}

/* Register the LBR, if the vendor's driver has found one.  The PMU has passed its checks. */
void __init x86_recorder_register(void)
{
	if (IS_ENABLED(CONFIG_PERF_BRANCH_HOLD) && cpu_feature_enabled(X86_FEATURE_RETHUNK))
		x86_thunks_init();

	if (x86_pmu.recorder)
		perf_branch_register(x86_pmu.recorder);
}
