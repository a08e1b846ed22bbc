/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stopping the BRBE without taking a branch.
 */
#ifndef __ASM_PERF_BRANCH_H
#define __ASM_PERF_BRANCH_H

#include <linux/irqflags.h>

#include <asm/alternative.h>
#include <asm/barrier.h>
#include <asm/ptrace.h>
#include <asm/sysreg.h>

/* Like raw_local_irq_save(), but without the branches that it takes for pseudo-NMIs. */
static __always_inline unsigned long arch_perf_branch_mask(void)
{
	unsigned long flags, priority = GIC_PRIO_IRQOFF;

	asm volatile(ALTERNATIVE("mrs %0, daif\n"
				 "msr daifset, #3\n"
				 __nops(2),
				 __mrs_s("%0", SYS_ICC_PMR_EL1)
				 "cmp %0, %2\n"
				 "csel %1, %1, %0, eq\n"
				 __msr_s(SYS_ICC_PMR_EL1, "%1"),
				 ARM64_HAS_GIC_PRIO_MASKING)
		     : "=&r"(flags), "+r"(priority) : "I"(GIC_PRIO_IRQON) : "cc", "memory");
	return flags;
}

static __always_inline void arch_perf_branch_unmask(unsigned long flags)
{
	raw_local_irq_restore(flags);
}

/*
 * No user code runs in a pause, so it is enough to stop recording the kernel.
 * BRBFCR_EL1.PAUSED would not do: an overflow sets that too, at any moment.
 */
static __always_inline bool arch_perf_branch_stop(void)
{
	u64 brbcr = read_sysreg_s(SYS_BRBCR_EL1);

	write_sysreg_s(brbcr & ~BRBCR_ELx_ExBRE, SYS_BRBCR_EL1);
	isb();
	return brbcr & BRBCR_ELx_ExBRE;
}

/* In PMOVSCLR_EL0: the event counters and the instruction counter, but not the cycle counter. */
#define BRBE_FREEZING_COUNTERS	(GENMASK(30, 0) | BIT(32))

/*
 * If such a counter has overflowed during the pause, the BRBE will freeze at once.
 * Its records lead to the pause and not to the overflow, so discard them.
 */
static __always_inline void arch_perf_branch_start(void)
{
	u64 brbcr = read_sysreg_s(SYS_BRBCR_EL1);

	if ((brbcr & BRBCR_ELx_FZP) && (read_sysreg(pmovsclr_el0) & BRBE_FREEZING_COUNTERS) &&
	    !(read_sysreg_s(SYS_BRBFCR_EL1) & BRBFCR_EL1_PAUSED)) {
		asm volatile(BRB_IALL_INSN);
		isb();
	}

	write_sysreg_s(brbcr | BRBCR_ELx_ExBRE, SYS_BRBCR_EL1);
	isb();
}

#endif /* __ASM_PERF_BRANCH_H */
