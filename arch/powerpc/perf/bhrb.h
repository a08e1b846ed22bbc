/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The Branch History Rolling Buffer of POWER8 and later.
 */
#ifndef _POWERPC_PERF_BHRB_H
#define _POWERPC_PERF_BHRB_H

#include <linux/perf_branch.h>

int power_pmu_reserve(void);
void power_pmu_release(void);

#ifdef CONFIG_PPC64

#include <asm/perf_branch.h>

void bhrb_decode(struct perf_branch_reader *reader, unsigned int slots, u64 recorded);
void bhrb_find_real_code(void);

void bhrb_init(struct power_pmu *pmu, struct pmu *core);
bool bhrb_supports(u64 filter);
bool bhrb_update(struct perf_event **events, int n_events, bool ebb);
unsigned long bhrb_freezes(void);
void bhrb_configure(void);
void bhrb_started(void);
void bhrb_end_pmi(struct pt_regs *regs);
void bhrb_read(struct perf_branch_reader *reader);

bool power_pmu_needs_pmi(void);

/* A counter overflowed while the BHRB was stopped, so that stopped again at once. */
DECLARE_PER_CPU(bool, bhrb_late);

static inline bool bhrb_is_late(u64 filter)
{
	return !static_branch_unlikely(&bhrb_user_only) && __this_cpu_read(bhrb_late) &&
	       (filter & PERF_SAMPLE_BRANCH_KERNEL);
}

/* Has bhrb_configure() cleared MMCRA[BHRBRD], behind the back of the driver's copy? */
static inline bool bhrb_changed_mmcra(void)
{
	return static_branch_unlikely(&bhrb_user_only) && perf_branch_filter();
}

/* The value to write for @mmcr0.  In a pause it lacks PMAE, which would start the BHRB. */
static inline unsigned long bhrb_mmcr0(unsigned long mmcr0)
{
	if (static_branch_unlikely(&bhrb_user_only) || !(mmcr0 & MMCR0_PMXE) ||
	    perf_branch_may_start())
		return mmcr0;

	return mmcr0 & ~(MMCR0_PMXE | MMCR0_FCECE);
}

/* Has a pause left out branches that @filter asks for, or are they another task's? */
static inline bool bhrb_has_gap(u64 filter)
{
	if (perf_branch_stale() || bhrb_is_late(filter))
		return true;

	return !static_branch_unlikely(&bhrb_user_only) && perf_branch_paused() &&
	       (filter & PERF_SAMPLE_BRANCH_KERNEL);
}

#else

static inline void bhrb_init(struct power_pmu *pmu, struct pmu *core) { }
static inline bool bhrb_supports(u64 filter) { return false; }
static inline bool bhrb_update(struct perf_event **events, int n_events, bool ebb) { return false; }
static inline unsigned long bhrb_freezes(void) { return 0; }
static inline void bhrb_configure(void) { }
static inline void bhrb_started(void) { }
static inline void bhrb_end_pmi(struct pt_regs *regs) { }
static inline bool bhrb_changed_mmcra(void) { return false; }
static inline unsigned long bhrb_mmcr0(unsigned long mmcr0) { return mmcr0; }

#endif /* CONFIG_PPC64 */

#endif /* _POWERPC_PERF_BHRB_H */
