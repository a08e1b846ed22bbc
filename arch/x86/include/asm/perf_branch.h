/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stopping the LBR without taking a branch.
 *
 * The usual IRQ and MSR accessors are calls under PARAVIRT_XXL, and carry
 * tracepoints otherwise, so these are the native ones.  Xen PV forbids them,
 * and so has no snapshots.
 */
#ifndef _ASM_X86_PERF_BRANCH_H
#define _ASM_X86_PERF_BRANCH_H

#include <asm/irqflags.h>
#include <asm/msr.h>

/* Where this CPU's LBR keeps its enable bit. */
struct x86_lbr_switch {
	u32	msr;
	u32	bit;
};

extern struct x86_lbr_switch x86_lbr_switch;

void x86_lbr_enter_guest(void);
void x86_lbr_leave_guest(void);

/* In entry_64.S, for the last branches in an oops. */
void error_entry_keep(void);
extern const char nmi_paranoid_return[];

static __always_inline unsigned long arch_perf_branch_mask(void)
{
	return native_local_irq_save();
}

static __always_inline void arch_perf_branch_unmask(unsigned long flags)
{
	native_local_irq_restore(flags);
}

static __always_inline bool arch_perf_branch_stop(void)
{
	u64 ctl = native_rdmsrq(x86_lbr_switch.msr);
	u64 bit = x86_lbr_switch.bit;

	native_wrmsrq(x86_lbr_switch.msr, ctl & ~bit);
	return ctl & bit;
}

static __always_inline void arch_perf_branch_start(void)
{
	u32 msr = x86_lbr_switch.msr;

	native_wrmsrq(msr, native_rdmsrq(msr) | x86_lbr_switch.bit);
}

#endif /* _ASM_X86_PERF_BRANCH_H */
