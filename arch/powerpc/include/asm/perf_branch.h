/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stopping the BHRB without taking a branch.
 */
#ifndef _ASM_POWERPC_PERF_BRANCH_H
#define _ASM_POWERPC_PERF_BRANCH_H

#include <asm/hw_irq.h>
#include <asm/reg.h>
#include <asm/synch.h>

/* local_irq_save() would let a PMI in, as an NMI. */
static __always_inline unsigned long arch_perf_branch_mask(void)
{
	unsigned long flags;

	raw_local_irq_pmu_save(flags);
	return flags;
}

static __always_inline void arch_perf_branch_unmask(unsigned long flags)
{
	raw_local_irq_pmu_restore(flags);
}

/*
 * The BHRB records while MMCR0[PMAE] is set, and can be read only while it is
 * clear.  The counters run on, but raise no alert: the start makes up for it.
 */
static __always_inline bool arch_perf_branch_stop(void)
{
	unsigned long mmcr0 = mfspr(SPRN_MMCR0);

	mtspr(SPRN_MMCR0, mmcr0 & ~MMCR0_PMXE);
	isync();
	return mmcr0 & MMCR0_PMXE;
}

void arch_perf_branch_start(void);

bool arch_perf_branch_is_glue(unsigned long addr);

#endif /* _ASM_POWERPC_PERF_BRANCH_H */
