// SPDX-License-Identifier: GPL-2.0
/*
 * What Intel's LBR and AMD's LBRv2 share as perf's branch recorder.
 */
#include <linux/cc_platform.h>
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/kvm_types.h>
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

	/* Its hook in the NMI comes before sev_es_ist_enter(), and would raise #VC. */
	if ((filter & PERF_BRANCH_STANDBY) && cc_platform_has(CC_ATTR_GUEST_STATE_ENCRYPT))
		return -EOPNOTSUPP;

	err = x86_pmu.lbr_config(filter, &config);
	if (err || (filter & PERF_BRANCH_STANDBY))
		return err;

	err = x86_add_exclusive(x86_lbr_exclusive_lbr);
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
	    perf_branch_may_start()) {
		arch_perf_branch_start();
		perf_branch_mark();
	}
}
NOKPROBE_SYMBOL(perf_events_debug_exit);

/* Once the PEBS buffer is empty, no record in it can be from an earlier pause. */
void x86_lbr_check_pebs(struct cpu_hw_events *cpuc)
{
	struct debug_store *ds = x86_pmu.ds_pebs ? cpuc->ds : NULL;

	if (!cpuc->n_large_pebs || (ds && ds->pebs_index == ds->pebs_buffer_base))
		__this_cpu_write(perf_branch_cpu.restarted, false);
}

void x86_lbr_enter_pmi(void)
{
	__this_cpu_write(perf_branch_cpu.frozen, __this_cpu_read(cpu_hw_events.lbr_freezes));
}

static void x86_lbr_hide_entries(void)
{
	(x86_pmu.recorder->blank ?: x86_pmu.recorder->wipe)();
}

/* The LBR has missed the branches from the overflow to some place in its handler. */
void x86_lbr_leave_pmi(struct pt_regs *regs)
{
	if (!__this_cpu_read(perf_branch_cpu.frozen))
		return;

	x86_lbr_check_pebs(this_cpu_ptr(&cpu_hw_events));
	perf_branch_mark();

	/* No mark shows a gap among the user's branches.  PEBS would read past a blank entry. */
	if (x86_lbr_switch.msr && perf_branch_on() && user_mode(regs) &&
	    !__this_cpu_read(perf_branch_cpu.records_kernel) &&
	    !__this_cpu_read(cpu_hw_events.n_pebs))
		x86_lbr_hide_entries();

	__this_cpu_write(perf_branch_cpu.frozen, false);
}

static bool x86_lbr_samples_guests(struct cpu_hw_events *cpuc)
{
	for (int i = 0; cpuc->lbr_users && i < cpuc->n_events; i++) {
		struct perf_event *event = cpuc->event_list[i];

		if (has_branch_stack(event) && is_sampling_event(event) &&
		    !event->attr.exclude_guest)
			return true;
	}

	return false;
}

/*
 * KVM is about to run a guest, with interrupts off.  VM entry switches DEBUGCTL, but not the
 * registers that enable Arch LBR and LBRv2, so those would record the guest as the host.
 */
void x86_lbr_enter_guest(void)
{
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);

	if (!perf_branch_on() || !x86_lbr_switch.msr || x86_lbr_switch.msr == MSR_IA32_DEBUGCTLMSR)
		return;

	if (x86_lbr_samples_guests(cpuc)) {
		cpuc->lbr_guest = X86_LBR_SHARED;
		perf_branch_share_with_guest(true);
	} else {
		cpuc->lbr_guest = X86_LBR_PAUSED;
		perf_branch_pause();
	}
}
EXPORT_SYMBOL_FOR_KVM(x86_lbr_enter_guest);

void x86_lbr_leave_guest(void)
{
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);

	switch (cpuc->lbr_guest) {
	case X86_LBR_HOST:
		perf_branch_mark();
		break;
	case X86_LBR_PAUSED:
		perf_branch_resume(arch_perf_branch_mask());
		break;
	case X86_LBR_SHARED:
		x86_lbr_hide_entries();
		perf_branch_share_with_guest(false);
		break;
	}

	barrier();
	cpuc->lbr_guest = X86_LBR_HOST;
}
EXPORT_SYMBOL_FOR_KVM(x86_lbr_leave_guest);

/* An assembly function, whose size only kallsyms knows. */
struct x86_code {
	unsigned long start, size;
};

static void __init x86_code_init(struct x86_code *code, const void *start)
{
	unsigned long offset;

	code->start = (unsigned long)start;
	kallsyms_lookup_size_offset(code->start, &code->size, &offset);
}

#ifdef CONFIG_X86_FRED
/* FRED's two entry points are not in the entry text.  This is the second. */
static struct x86_code x86_fred_entry __ro_after_init;
#endif

bool x86_recorder_in_entry(u64 addr)
{
#ifdef CONFIG_X86_FRED
	if (addr >= (unsigned long)asm_fred_entrypoint_user &&
	    addr < x86_fred_entry.start + x86_fred_entry.size)
		return true;
#endif
	return addr >= (unsigned long)__entry_text_start && addr < (unsigned long)__entry_text_end;
}

bool x86_recorder_enters(u64 to, unsigned long func)
{
	unsigned long padding = 0;

#ifdef CONFIG_X86_FRED
	/* FRED delivers every event to these two, and not to its IDT stub. */
	if (cpu_feature_enabled(X86_FEATURE_FRED) && x86_recorder_in_entry(func))
		return to == (unsigned long)asm_fred_entrypoint_user ||
		       to == (unsigned long)asm_fred_entrypoint_kernel;
#endif
	/* A stub has no padding.  Just before it is another, to which a nested handler returns. */
	if (x86_recorder_in_entry(func))
		return to == func;

#ifdef CONFIG_CALL_PADDING
	/* With call depth tracking, calls go to the code in the padding before the function. */
	padding = CONFIG_FUNCTION_PADDING_BYTES;
#endif

	return to >= func - padding && to <= func + ENDBR_INSN_SIZE;
}

/* The return thunk that the mitigations have chosen, and the code that it calls. */
static struct x86_code x86_thunks[2] __ro_after_init;

bool x86_recorder_in_thunk(u64 addr)
{
	return addr - x86_thunks[0].start < x86_thunks[0].size ||
	       addr - x86_thunks[1].start < x86_thunks[1].size;
}

static void __init x86_thunks_init(void)
{
	const u8 *code = (const u8 *)x86_return_thunk;

	x86_code_init(&x86_thunks[0], code);

	/* The SRSO thunks call the code that has the RET. */
	if (*code == CALL_INSN_OPCODE)
		x86_code_init(&x86_thunks[1], code + CALL_INSN_SIZE + *(const s32 *)(code + 1));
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
#ifdef CONFIG_X86_FRED
	x86_code_init(&x86_fred_entry, asm_fred_entrypoint_kernel);
#endif
	if (IS_ENABLED(CONFIG_PERF_BRANCH_HOLD) && cpu_feature_enabled(X86_FEATURE_RETHUNK))
		x86_thunks_init();

	if (x86_pmu.recorder)
		perf_branch_register(x86_pmu.recorder);
}
