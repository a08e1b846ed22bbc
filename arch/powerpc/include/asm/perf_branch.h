/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stopping the BHRB without taking a branch.
 */
#ifndef _ASM_POWERPC_PERF_BRANCH_H
#define _ASM_POWERPC_PERF_BRANCH_H

#include <linux/build_bug.h>
#include <linux/jump_label.h>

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

/* From POWER10 on, only user branches are recorded. */
DECLARE_STATIC_KEY_FALSE(bhrb_user_only);

/*
 * The BHRB records while MMCR0[PMAE] is set, and can be read only while it is
 * clear.  The counters run on, but raise no alert, so the start checks for overflows.
 * FCECE is cleared too, or one overflow would freeze all counters until the start.
 */
static __always_inline bool bhrb_stop(void)
{
	unsigned long mmcr0 = mfspr(SPRN_MMCR0), running = mmcr0 & MMCR0_PMXE;

	static_assert(MMCR0_PMXE >> 1 == MMCR0_FCECE);
	mtspr(SPRN_MMCR0, mmcr0 & ~(running | running >> 1));
	isync();
	return running;
}

/* A BHRB that ignores the kernel is stopped only for the read, so as not to delay PMIs. */
static __always_inline bool arch_perf_branch_stop(void)
{
	return !static_branch_unlikely(&bhrb_user_only) && bhrb_stop();
}

void arch_perf_branch_start(void);

#endif /* _ASM_POWERPC_PERF_BRANCH_H */
