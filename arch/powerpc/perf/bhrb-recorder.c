// SPDX-License-Identifier: GPL-2.0
/*
 * The BHRB as perf's branch recorder.
 */
#include <linux/text-patching.h>
#include <linux/uaccess.h>

#include <asm/hw_irq.h>
#include <asm/perf_branch.h>
#include <asm/perf_branch_kvm.h>
#include <asm/ppc-opcode.h>
#include <asm/reg.h>
#include <asm/sections.h>

#include "bhrb.h"

#define BHRB_UNSUPPORTED	(PERF_SAMPLE_BRANCH_ABORT_TX | PERF_SAMPLE_BRANCH_IN_TX |	\
				 PERF_SAMPLE_BRANCH_NO_TX | PERF_SAMPLE_BRANCH_CALL_STACK |	\
				 PERF_SAMPLE_BRANCH_COUNTERS)

DEFINE_STATIC_KEY_FALSE(bhrb_user_only);
DEFINE_PER_CPU(bool, bhrb_late);

/* NULL if the CPU has no BHRB. */
static struct power_pmu *bhrb_pmu __ro_after_init;
static struct pmu *bhrb_core __ro_after_init;

bool bhrb_supports(u64 filter)
{
	if (static_branch_unlikely(&bhrb_user_only) && !(filter & PERF_SAMPLE_BRANCH_USER))
		return false;

	return bhrb_pmu && (filter & PERF_BRANCH_TYPES) && !(filter & BHRB_UNSUPPORTED);
}

/* MMCRA[IFM] names one type.  Find the narrowest that has all that this CPU's users want. */
static u64 bhrb_recorded_type(void)
{
	u64 types = perf_branch_filter() & PERF_BRANCH_TYPES;

	if (is_power_of_2(types) && bhrb_pmu->bhrb_filter_map(types) != -1)
		return types;

	return types & ~PERF_BRANCH_CALLS ? PERF_SAMPLE_BRANCH_ANY : PERF_SAMPLE_BRANCH_ANY_CALL;
}

static void bhrb_wipe(void)
{
	asm volatile(PPC_CLRBHRB);
}

/* Choose the filter for the @events that are about to be enabled.  Is there any user? */
bool bhrb_update(struct perf_event **events, int n_events, bool ebb)
{
	/* With event-based branches, user space drives the PMU and reads the BHRB. */
	u64 filter = ebb ? PERF_BRANCH_FOREIGN : 0;

	if (!bhrb_pmu)
		return false;

	for (int i = 0; i < n_events; i++)
		filter = perf_branch_union(filter, events[i]->attr.branch_sample_type);

	/* The core leaves such a recorder alone, but the entries so far are not this task's. */
	if (ebb && !(perf_branch_filter() & PERF_BRANCH_FOREIGN))
		bhrb_wipe();

	filter = perf_branch_update(filter);

	/* The bits that keep the kernel out of the BHRB would freeze the counters there too. */
	if (filter && n_events && !static_branch_unlikely(&bhrb_user_only))
		perf_branch_cannot_exclude_kernel();

	return filter;
}

/* While no counter runs: the bits of MMCR0 that keep the kernel out, if nobody wants it. */
unsigned long bhrb_freezes(void)
{
	return perf_branch_filter() & PERF_SAMPLE_BRANCH_KERNEL ? 0 : MMCR0_FCS | MMCR0_FCHV;
}

/* Add the filter from bhrb_update() to MMCRA, which the driver has just written without one. */
void bhrb_configure(void)
{
	if (!(perf_branch_filter() & PERF_BRANCH_TYPES))
		return;

	/* ->compute_mmcr() knows only of the hardware events. */
	if (bhrb_pmu->flags & PPMU_ARCH_31)
		mtspr(SPRN_MMCRA, mfspr(SPRN_MMCRA) & ~MMCRA_BHRB_DISABLE);

	bhrb_pmu->config_bhrb(bhrb_pmu->bhrb_filter_map(bhrb_recorded_type()));
}

/* The driver has set MMCR0[PMAE], or left that to the end of a pause. */
void bhrb_started(void)
{
	if (!perf_branch_on() || static_branch_unlikely(&bhrb_user_only))
		return;

	perf_branch_mark();
	__this_cpu_write(bhrb_late, power_pmu_needs_pmi());
}

/* The BHRB has missed the branches since the alert.  Among the user's, no mark would show that. */
void bhrb_end_pmi(struct pt_regs *regs)
{
	if (perf_branch_on() && static_branch_unlikely(&bhrb_user_only) && user_mode(regs))
		bhrb_wipe();
}

/* Interrupts are off.  Nobody gets entries from here to the wipe after the exit. */
void bhrb_enter_pr_guest(void)
{
	if (perf_branch_on())
		perf_branch_share_with_guest(true);
}
EXPORT_SYMBOL_GPL(bhrb_enter_pr_guest);

void bhrb_leave_pr_guest(void)
{
	guard(irqsave)();

	if (__this_cpu_read(perf_branch_cpu.owner)) {
		perf_branch_refresh();
		perf_branch_share_with_guest(false);
	}
}
EXPORT_SYMBOL_GPL(bhrb_leave_pr_guest);

void bhrb_read(struct perf_branch_reader *reader)
{
	bhrb_decode(reader, bhrb_pmu->bhrb_nr, bhrb_recorded_type());
}

static void bhrb_read_in_pause(struct perf_branch_reader *reader)
{
	bool running = static_branch_unlikely(&bhrb_user_only) && bhrb_stop();

	if (bhrb_is_late(reader->filter))
		reader->room = 0;

	bhrb_read(reader);
	if (running)
		arch_perf_branch_start();
}

noinstr void arch_perf_branch_start(void)
{
	mtspr(SPRN_MMCR0, mfspr(SPRN_MMCR0) | MMCR0_PMXE | MMCR0_FCECE);

	/*
	 * A counter that went negative while PMAE was clear may never raise its alert,
	 * so mark a PMI as pending.  Not in an NMI, which must not change that mask.
	 */
	if (!power_pmu_needs_pmi())
		return;

	raw_cpu_write(bhrb_late, true);
	if (!in_nmi()) {
		hard_irq_disable();
		set_pmi_irq_pending();
	}
}

/* A function has two entry points, or with ELFv1 a descriptor. */
static bool bhrb_enters(u64 to, unsigned long func)
{
	return to == ppc_function_entry((void *)func) ||
	       to == ppc_global_function_entry((void *)func);
}

static bool bhrb_in_tracer(u64 addr)
{
	u32 insns[3];

	/* perf_fetch_caller_regs() calls these two instructions before the event fires. */
	if (addr - ppc_function_entry(current_stack_frame) < 2 * sizeof(u32))
		return true;

	/* The call in ftrace's out-of-line stub. */
	return is_kernel_addr(addr) &&
	       !copy_from_kernel_nofault(insns, (u32 *)addr - 1, sizeof(insns)) &&
	       insns[0] == PPC_RAW_MFLR(_R0) && insns[2] == PPC_RAW_MTLR(_R0);
}

static bool bhrb_in_entry(u64 addr)
{
	return addr >= (u64)_stext && addr < (u64)__end_interrupts;
}

static int bhrb_reserve(u64 filter, int cpu)
{
	if (!bhrb_supports(filter))
		return -EOPNOTSUPP;

	return filter & PERF_BRANCH_STANDBY ? 0 : power_pmu_reserve();
}

static struct pmu *bhrb_core_pmu(void)
{
	return bhrb_core;
}

static struct perf_branch_recorder bhrb_recorder __ro_after_init = {
	.wipe		= bhrb_wipe,
	.read		= bhrb_read_in_pause,
	.reserve	= bhrb_reserve,
	.release	= power_pmu_release,
	.pmu		= bhrb_core_pmu,
	.enters		= bhrb_enters,
	.in_tracer	= bhrb_in_tracer,
	.in_entry	= bhrb_in_entry,
};

void __init bhrb_init(struct power_pmu *pmu, struct pmu *core)
{
	if (!pmu->bhrb_nr)
		return;

	if (pmu->flags & PPMU_ARCH_31)
		static_branch_enable(&bhrb_user_only);

	bhrb_pmu = pmu;
	bhrb_core = core;
	bhrb_recorder.depth = pmu->bhrb_nr;
	bhrb_recorder.kernel = pmu->flags & PPMU_ARCH_31 ? PERF_BRANCH_KERNEL_NEVER :
							   PERF_BRANCH_KERNEL_ON_REQUEST;
	bhrb_find_real_code();
	perf_branch_register(&bhrb_recorder);
}
