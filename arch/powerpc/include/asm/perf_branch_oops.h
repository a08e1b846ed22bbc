/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeping the last branches at an interrupt in the kernel.
 */
#ifndef _ASM_POWERPC_PERF_BRANCH_OOPS_H
#define _ASM_POWERPC_PERF_BRANCH_OOPS_H

#include <linux/perf_branch_oops.h>

#include <asm/firmware.h>
#include <asm/interrupt.h>
#include <asm/probes.h>
#include <asm/sections.h>

/* Call this first in a @handler that can die, but after any hold for perf's users. */
static __always_inline void interrupt_keep_branches(struct pt_regs *regs, void *handler)
{
	if (perf_branch_keeping() && likely(!user_mode(regs))) {
		struct perf_branch_cut cut = interrupt_cut(TRAP(regs), handler);

		/* The vectors from 0xe00 on have 0x20 bytes.  A test of that would be a branch. */
		cut.end -= 0x60 * ((TRAP(regs) + 0x200) >> 12);
		perf_branch_keep(PERF_BRANCH_TRAP, regs, cut);
	}
}

/*
 * Another CPU asks for a stuck one's report with a system reset.  That enters with relocation
 * off, at its vector or at the address that the kernel has given to the firmware.
 */
static __always_inline void interrupt_keep_branches_at_reset(struct pt_regs *regs, void *handler)
{
	unsigned long entry = INTERRUPT_SYSTEM_RESET, size = 0x100;

	if (!perf_branch_keeping())
		return;

	if (IS_ENABLED(CONFIG_PPC_PSERIES) && likely(fwnmi_active)) {
		entry = (unsigned long)system_reset_fwnmi - (unsigned long)_stext;
		size = 0x80;
	}

	perf_branch_keep_nmi(regs, perf_branch_leaving(entry, size, handler));
}

/* A kprobe's trap is no failure, and a hold there would cut the history that its users see. */
static __always_inline bool interrupt_is_kprobe(struct pt_regs *regs)
{
	return IS_ENABLED(CONFIG_KPROBES) && likely(regs->msr & SRR1_PROGTRAP) &&
	       likely(regs->msr & MSR_IR) && likely(!user_mode(regs)) &&
	       *(u32 *)regs->nip == BREAKPOINT_INSTRUCTION;
}

#endif /* _ASM_POWERPC_PERF_BRANCH_OOPS_H */
