// SPDX-License-Identifier: GPL-2.0-or-later
/* Intel's architectural LBR as on Sapphire Rapids, with the branch counters of later parts. */
#include "qemu/osdep.h"
#include "arch-lbr.h"

#define DEPTH			32
#define NR_LOGGED		4

#define OLD_LBR_SELECT		0x1c8
#define OLD_LBR_TOS		0x1c9
#define PERF_CAPABILITIES	0x345
#define LBR_INFO		0x1200
#define LBR_CTL			0x14ce
#define LBR_DEPTH		0x14cf
#define LBR_FROM		0x1500
#define LBR_TO			0x1600

#define CTL_ENABLE		BIT_ULL(0)
#define CTL_RING(ring)		BIT_ULL(1 + (ring))
#define CTL_CALL_STACK		BIT_ULL(3)

#define INFO_COUNT_SHIFT(i)	(32 + 2 * (i))
#define INFO_COUNT_MAX		3
#define INFO_TYPE_SHIFT		56
#define INFO_CYCLES_VALID	BIT_ULL(60)
/* The LBR format; PEBS with registers, of format 4; full-width writes; adaptive PEBS */
#define CAPABILITIES		(0x3f | BIT_ULL(7) | 4 << 8 | BIT_ULL(13) | BIT_ULL(14))

static const struct {
	unsigned int ctl_bit;
	uint64_t info_type;
} types[] = {
	[LAB_JCC]	= { 16, 0 },
	[LAB_REL_JMP]	= { 17, 2 },
	[LAB_IND_JMP]	= { 18, 1 },
	[LAB_REL_CALL]	= { 19, 4 },
	[LAB_IND_CALL]	= { 20, 3 },
	[LAB_RET]	= { 21, 5 },
	[LAB_FAR]	= { 22, 8 },
};

static void cpuid(const struct lab_model *model, uint32_t leaf, uint32_t subleaf, uint32_t *regs)
{
	lab_intel_cpuid(model, 5, leaf, regs);
	if (leaf == 7 && !subleaf) {
		regs[EDX] |= CPUID_7_0_EDX_ARCH_LBR;
	} else if (leaf == 0x1c) {
		regs[EAX] = 0xf;	/* depths 8, 16, 24 and 32 */
		regs[EBX] = 0x7;	/* ring filter, type filter, call stack */
		regs[ECX] = 0x7;	/* mispredict, cycles, type */
		regs[ECX] |= MAKE_64BIT_MASK(16, NR_LOGGED);
		regs[EDX] = 0;
	}
}

static enum lab_access depth_msr(struct lab_pmu *pmu, struct lab_msr *msr)
{
	if (msr->write) {
		if (!msr->val || msr->val % 8 || msr->val > DEPTH)
			return LAB_FAULT;
		memset(pmu->entry, 0, sizeof(pmu->entry));
	}
	return lab_register(msr, &pmu->depth, UINT64_MAX);
}

static enum lab_access recorder_msr(struct lab_pmu *pmu, struct lab_msr *msr)
{
	uint32_t i = msr->index & 0xff;

	switch (msr->index) {
	case LAB_MSR_DEBUGCTL:
		msr->val &= ~DEBUGCTL_LBR;
		return lab_intel_debugctl_msr(pmu, msr);
	case PERF_CAPABILITIES:
		return lab_read_only(msr, CAPABILITIES);
	case LBR_CTL:
		return lab_register(msr, &pmu->lbr_ctl, CTL_BITS);
	case LBR_DEPTH:
		return depth_msr(pmu, msr);
	case LBR_FROM ... LBR_FROM + 0xff:
		if (i >= pmu->depth)
			return LAB_FAULT;
		return lab_intel_address_msr(msr, &pmu->entry[i].from, ADDRESS_BITS);
	case LBR_TO ... LBR_TO + 0xff:
		if (i >= pmu->depth)
			return LAB_FAULT;
		return lab_intel_address_msr(msr, &pmu->entry[i].to, ADDRESS_BITS);
	case LBR_INFO ... LBR_INFO + 0xff:
		if (i >= pmu->depth)
			return LAB_FAULT;
		return lab_register(msr, &pmu->entry[i].info, INFO_BITS);
	case OLD_LBR_SELECT:
	case OLD_LBR_TOS:
		return LAB_FAULT;
	}
	return LAB_NOT_OURS;
}

/* The branch counters of a new entry. */
static uint64_t logged_counts(struct lab_pmu *pmu)
{
	uint64_t info = 0;

	for (int i = 0; i < NR_LOGGED; i++)
		if (pmu->select[i] & SELECT_LOG)
			info |= MIN(lab_counters_take_unlogged(pmu, i), INFO_COUNT_MAX) <<
				INFO_COUNT_SHIFT(i);
	return info;
}

static void record(struct lab_pmu *pmu, const struct lab_transfer *branch)
{
	uint64_t needed = CTL_ENABLE | CTL_RING(branch->to_ring) |
			  BIT_ULL(types[branch->type].ctl_bit);

	if ((pmu->lbr_ctl & needed) != needed)
		return;

	if ((pmu->lbr_ctl & CTL_CALL_STACK) && branch->type == LAB_RET) {
		memmove(pmu->entry, pmu->entry + 1, (pmu->depth - 1) * sizeof(pmu->entry[0]));
		pmu->entry[pmu->depth - 1] = (struct lab_entry) {};
		return;
	}
	lab_shift_in(pmu, (struct lab_entry) {
		/* The source is withheld when its ring is not being recorded. */
		.from = pmu->lbr_ctl & CTL_RING(branch->from_ring) ? branch->from : UINT64_MAX,
		.to = branch->to,
		.info = types[branch->type].info_type << INFO_TYPE_SHIFT | INFO_CYCLES_VALID |
			logged_counts(pmu) | lab_intel_elapsed(pmu),
	});
}

static void debug_exception(struct lab_pmu *pmu)
{
	pmu->lbr_ctl &= ~CTL_ENABLE;
	pmu->debugctl &= ~DEBUGCTL_BTF;
}

const struct lab_model lab_arch_lbr = {
	.name			= "arch-lbr",
	.nr_general		= 8,
	.nr_fixed		= 4,
	.nr_logged		= NR_LOGGED,
	.depth			= DEPTH,
	.event_mask		= 0xffff,
	.cycles_event		= 0x3c,
	.branches_event		= 0xc4,
	.pmi_masks_lvt		= true,
	.pebs			= true,
	.xsaves			= true,
	.cpuid			= cpuid,
	.counter_msr		= lab_intel_counter_msr,
	.recorder_msr		= recorder_msr,
	.record			= record,
	.debug_exception	= debug_exception,
};
