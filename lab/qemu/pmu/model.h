/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the Intel and AMD models share. */
#ifndef LAB_PMU_MODEL_H
#define LAB_PMU_MODEL_H

#include "cpu.h"
#include "hooks.h"

#define LAB_MSR_DEBUGCTL	0x1d9
#define DEBUGCTL_LBR		BIT_ULL(0)
#define DEBUGCTL_BTF		BIT_ULL(1)
#define DEBUGCTL_FREEZE_LBR	BIT_ULL(11)
#define DEBUGCTL_FREEZE_PMC	BIT_ULL(12)

#define STATUS_LBR_FROZEN	BIT_ULL(58)
#define STATUS_PMC_FROZEN	BIT_ULL(59)
#define STATUS_PEBS_FULL	BIT_ULL(62)

#define SELECT_ADAPTIVE		BIT_ULL(34)	/* its PEBS records have the chosen groups */
#define FIXED_ADAPTIVE(i)	BIT_ULL(32 + 4 * (i))
#define SELECT_LOG		BIT_ULL(35)	/* log this counter's events in the LBR */

#define COUNTER_BITS		48
#define COUNTER_MASK		MAKE_64BIT_MASK(0, COUNTER_BITS)
#define FIRST_FIXED		32	/* its bit in the global registers */

enum { EAX, EBX, ECX, EDX };

struct lab_transfer {
	uint64_t from, to;
	enum lab_ring from_ring, to_ring;
	enum lab_branch type;
};

/* One rdmsr or wrmsr. */
struct lab_msr {
	uint32_t index;
	bool write;
	uint64_t val;
};

struct lab_model {
	const char *name;
	unsigned int nr_general, nr_fixed, depth;
	unsigned int nr_logged;			/* the first counters can log to the LBR */
	uint64_t event_mask;			/* in an event select register */
	uint64_t cycles_event, branches_event;
	bool pmi_masks_lvt;
	bool legacy_freeze;			/* Intel before version 4 */
	bool pebs;				/* adaptive, format 4 */
	bool xsaves;				/* with the LBR as a state component */

	void (*cpuid)(const struct lab_model *model, uint32_t leaf, uint32_t subleaf,
		      uint32_t *regs);
	enum lab_access (*counter_msr)(struct lab_pmu *pmu, struct lab_msr *msr);
	enum lab_access (*recorder_msr)(struct lab_pmu *pmu, struct lab_msr *msr);
	void (*record)(struct lab_pmu *pmu, const struct lab_transfer *branch);
	void (*debug_exception)(struct lab_pmu *pmu);
};

extern const struct lab_model lab_broadwell, lab_skylake, lab_broken, lab_arch_lbr, lab_zen4;

/* counters.c */
void lab_counters_advance(CPUX86State *env);
void lab_counters_deliver_pmi(CPUX86State *env);
void lab_counters_set_deadline(struct lab_pmu *pmu);
uint64_t lab_counters_take_unlogged(struct lab_pmu *pmu, int i);

/* intel.c */
void lab_intel_cpuid(const struct lab_model *model, unsigned int version, uint32_t leaf,
		     uint32_t *regs);
enum lab_access lab_intel_counter_msr(struct lab_pmu *pmu, struct lab_msr *msr);
enum lab_access lab_intel_address_msr(struct lab_msr *msr, uint64_t *reg, int bits);
enum lab_access lab_intel_debugctl_msr(struct lab_pmu *pmu, struct lab_msr *msr);
uint64_t lab_intel_elapsed(struct lab_pmu *pmu);

/* pebs.c */
enum lab_access lab_pebs_msr(struct lab_pmu *pmu, struct lab_msr *msr, uint64_t counters);
bool lab_pebs_record(CPUX86State *env, int bit, uint64_t *counter);

static inline uint64_t lab_retired(const struct lab_pmu *pmu)
{
	return pmu->retired[LAB_KERNEL] + pmu->retired[LAB_USER];
}

/* A register that faults on a write with any bit outside @valid. */
static inline enum lab_access lab_register(struct lab_msr *msr, uint64_t *reg, uint64_t valid)
{
	if (msr->write && (msr->val & ~valid))
		return LAB_FAULT;

	if (msr->write)
		*reg = msr->val;
	else
		msr->val = *reg;
	return LAB_DONE;
}

static inline enum lab_access lab_read_only(struct lab_msr *msr, uint64_t val)
{
	msr->val = val;
	return msr->write ? LAB_FAULT : LAB_DONE;
}

/* A register whose written ones set or clear bits of the global status. */
static inline enum lab_access lab_change_status(struct lab_pmu *pmu, struct lab_msr *msr,
						uint64_t mask, bool set)
{
	if (!msr->write)
		msr->val = 0;
	else if (set)
		pmu->status |= msr->val & mask;
	else
		pmu->status &= ~(msr->val & mask);
	return LAB_DONE;
}

/* LBR_SELECT: a set bit suppresses.  The ring that counts is where the branch ends. */
static inline bool lab_suppressed(const struct lab_pmu *pmu, const struct lab_transfer *branch)
{
	return pmu->lbr_select & (BIT_ULL(branch->to_ring) | BIT_ULL(2 + branch->type));
}

/* For the recorders whose entry 0 is always the newest. */
static inline void lab_shift_in(struct lab_pmu *pmu, struct lab_entry entry)
{
	memmove(pmu->entry + 1, pmu->entry, (pmu->depth - 1) * sizeof(entry));
	pmu->entry[0] = entry;
}

#endif
