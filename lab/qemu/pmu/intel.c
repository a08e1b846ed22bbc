// SPDX-License-Identifier: GPL-2.0-or-later
/* Intel's architectural PMU, version 3 and later, without BTS. */
#include "qemu/osdep.h"
#include "model.h"

#define PMC0			0x0c1
#define EVTSEL0			0x186
#define FIXED_CTR0		0x309
#define FIXED_CTR_CTRL		0x38d
#define GLOBAL_STATUS		0x38e
#define GLOBAL_CTRL		0x38f
#define GLOBAL_STATUS_RESET	0x390
#define GLOBAL_STATUS_SET	0x391
#define FULL_WIDTH_PMC0		0x4c1

#define DEBUGCTL_FREEZE_SMM	BIT_ULL(14)
#define STATUS_V3_BITS		(BIT_ULL(55) | MAKE_64BIT_MASK(61, 3))
#define STATUS_V4_BITS		(STATUS_V3_BITS | MAKE_64BIT_MASK(58, 3))

void lab_intel_cpuid(const struct lab_model *model, unsigned int version, uint32_t leaf,
		     uint32_t *regs)
{
	if (leaf == 1) {
		regs[ECX] |= CPUID_EXT_PDCM | (model->pebs ? CPUID_EXT_DTES64 : 0);
		regs[EDX] |= model->pebs ? CPUID_DTS : 0;
	} else if (leaf == 0xa) {
		regs[EAX] = version | model->nr_general << 8 | COUNTER_BITS << 16 | 7 << 24;
		regs[EBX] = 0;
		regs[ECX] = version >= 5 ? MAKE_64BIT_MASK(0, model->nr_fixed) : 0;
		regs[EDX] = model->nr_fixed | COUNTER_BITS << 5;
	}
}

static enum lab_access change_status_msr(struct lab_pmu *pmu, struct lab_msr *msr,
					 uint64_t counters)
{
	bool v3 = pmu->model->legacy_freeze, set = msr->index == GLOBAL_STATUS_SET;
	uint64_t valid = counters | (v3 ? STATUS_V3_BITS : STATUS_V4_BITS);

	if ((v3 && set) || (msr->write && (msr->val & ~valid)))
		return LAB_FAULT;
	return lab_change_status(pmu, msr, valid, set);
}

enum lab_access lab_intel_counter_msr(struct lab_pmu *pmu, struct lab_msr *msr)
{
	unsigned int general = pmu->model->nr_general, fixed = pmu->model->nr_fixed;
	uint64_t counters = MAKE_64BIT_MASK(0, general) | MAKE_64BIT_MASK(FIRST_FIXED, fixed);
	uint64_t adaptive = pmu->model->pebs ? UINT64_MAX : 0;
	uint32_t i;

	switch (msr->index) {
	case PMC0 ... PMC0 + LAB_MAX_GENERAL - 1:
		i = msr->index - PMC0;
		msr->val = (int32_t)msr->val & COUNTER_MASK;
		return i < general ? lab_register(msr, &pmu->general[i], COUNTER_MASK) : LAB_FAULT;
	case FULL_WIDTH_PMC0 ... FULL_WIDTH_PMC0 + LAB_MAX_GENERAL - 1:
		i = msr->index - FULL_WIDTH_PMC0;
		return i < general ? lab_register(msr, &pmu->general[i], COUNTER_MASK) : LAB_FAULT;
	case EVTSEL0 ... EVTSEL0 + LAB_MAX_GENERAL - 1:
		i = msr->index - EVTSEL0;
		if (i >= general)
			return LAB_FAULT;
		return lab_register(msr, &pmu->select[i],
				    UINT32_MAX | (SELECT_ADAPTIVE & adaptive) |
				    (i < pmu->model->nr_logged ? SELECT_LOG : 0));
	case FIXED_CTR0 ... FIXED_CTR0 + LAB_MAX_FIXED - 1:
		i = msr->index - FIXED_CTR0;
		return i < fixed ? lab_register(msr, &pmu->fixed[i], COUNTER_MASK) : LAB_FAULT;
	case FIXED_CTR_CTRL:
		return lab_register(msr, &pmu->fixed_ctrl, MAKE_64BIT_MASK(0, 4 * fixed) |
				    (0x1111 * FIXED_ADAPTIVE(0) & adaptive));
	case GLOBAL_CTRL:
		return lab_register(msr, &pmu->global_ctrl, counters);
	case GLOBAL_STATUS:
		return lab_read_only(msr, pmu->status);
	case GLOBAL_STATUS_RESET:
	case GLOBAL_STATUS_SET:
		return change_status_msr(pmu, msr, counters);
	}
	return lab_pebs_msr(pmu, msr, counters);
}

enum lab_access lab_intel_debugctl_msr(struct lab_pmu *pmu, struct lab_msr *msr)
{
	return lab_register(msr, &pmu->debugctl,
			    DEBUGCTL_LBR | DEBUGCTL_BTF | DEBUGCTL_FREEZE_LBR |
			    DEBUGCTL_FREEZE_PMC | DEBUGCTL_FREEZE_SMM);
}

/* FROM and TO take only addresses that are canonical in the CPU's @bits. */
enum lab_access lab_intel_address_msr(struct lab_msr *msr, uint64_t *reg, int bits)
{
	if (msr->write && msr->val != sextract64(msr->val, 0, bits))
		return LAB_FAULT;
	return lab_register(msr, reg, UINT64_MAX);
}

/* The cycles field of a new entry. */
uint64_t lab_intel_elapsed(struct lab_pmu *pmu)
{
	uint64_t now = lab_retired(pmu);
	uint64_t elapsed = now - pmu->last_entry_at;

	pmu->last_entry_at = now;
	return MIN(elapsed, UINT16_MAX);
}
