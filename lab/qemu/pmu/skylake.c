// SPDX-License-Identifier: GPL-2.0-or-later
/* Skylake's LBR, format 5: a ring of 32 entries with a top-of-stack pointer. */
#include "qemu/osdep.h"
#include "model.h"

#define DEPTH			32

#define LBR_SELECT		0x1c8
#define LBR_TOS			0x1c9
#define PERF_CAPABILITIES	0x345
#define LBR_FROM		0x680
#define LBR_TO			0x6c0
#define LBR_INFO		0xdc0
#define ARCH_LBR_CTL		0x14ce
#define ARCH_LBR_DEPTH		0x14cf

#define SELECT_CALL_STACK	BIT_ULL(9)
#define INFO_BITS		(MAKE_64BIT_MASK(0, 16) | MAKE_64BIT_MASK(61, 3))
#define CAPABILITIES		(5 | BIT_ULL(13))	/* LBR format; full-width writes */

static void cpuid(const struct lab_model *model, uint32_t leaf, uint32_t subleaf, uint32_t *regs)
{
	lab_intel_cpuid(model, 4, leaf, regs);
}

static enum lab_access recorder_msr(struct lab_pmu *pmu, struct lab_msr *msr)
{
	struct lab_entry *entry = &pmu->entry[msr->index % DEPTH];

	switch (msr->index) {
	case LAB_MSR_DEBUGCTL:
		return lab_intel_debugctl_msr(pmu, msr);
	case PERF_CAPABILITIES:
		return lab_read_only(msr, CAPABILITIES);
	case LBR_SELECT:
		return lab_register(msr, &pmu->lbr_select, MAKE_64BIT_MASK(0, 10));
	case LBR_TOS:
		return lab_register(msr, &pmu->tos, DEPTH - 1);
	case LBR_FROM ... LBR_FROM + DEPTH - 1:
		return lab_intel_address_msr(msr, &entry->from);
	case LBR_TO ... LBR_TO + DEPTH - 1:
		return lab_intel_address_msr(msr, &entry->to);
	case LBR_INFO ... LBR_INFO + DEPTH - 1:
		return lab_register(msr, &entry->info, INFO_BITS);
	case ARCH_LBR_CTL:
	case ARCH_LBR_DEPTH:
		return LAB_FAULT;
	}
	return LAB_NOT_OURS;
}

static void record(struct lab_pmu *pmu, const struct lab_transfer *branch)
{
	if (!(pmu->debugctl & DEBUGCTL_LBR) || lab_suppressed(pmu, branch))
		return;

	if ((pmu->lbr_select & SELECT_CALL_STACK) && branch->type == LAB_RET) {
		pmu->entry[pmu->tos] = (struct lab_entry) {};
		pmu->tos = (pmu->tos - 1) % DEPTH;
		return;
	}
	pmu->tos = (pmu->tos + 1) % DEPTH;
	pmu->entry[pmu->tos] = (struct lab_entry) {
		branch->from, branch->to, lab_intel_elapsed(pmu)
	};
}

static void debug_exception(struct lab_pmu *pmu)
{
	pmu->debugctl &= ~(DEBUGCTL_LBR | DEBUGCTL_BTF);
}

const struct lab_model lab_skylake = {
	.name			= "skylake",
	.nr_general		= 4,
	.nr_fixed		= 3,
	.depth			= DEPTH,
	.event_mask		= 0xffff,
	.cycles_event		= 0x3c,
	.pmi_masks_lvt		= true,
	.cpuid			= cpuid,
	.counter_msr		= lab_intel_counter_msr,
	.recorder_msr		= recorder_msr,
	.record			= record,
	.debug_exception	= debug_exception,
};
