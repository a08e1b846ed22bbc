/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeping the last branches at an interrupt in the kernel.
 */
#ifndef _ASM_POWERPC_PERF_BRANCH_OOPS_H
#define _ASM_POWERPC_PERF_BRANCH_OOPS_H

#include <linux/perf_branch_oops.h>

#include <asm/interrupt.h>
#include <asm/probes.h>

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

/* A kprobe's trap is no failure, and a hold there would cut the history that its users see. */
static __always_inline bool interrupt_is_kprobe(struct pt_regs *regs)
{
	return IS_ENABLED(CONFIG_KPROBES) && likely(regs->msr & SRR1_PROGTRAP) &&
	       likely(regs->msr & MSR_IR) && likely(!user_mode(regs)) &&
	       *(u32 *)regs->nip == BREAKPOINT_INSTRUCTION;
}

#endif /* _ASM_POWERPC_PERF_BRANCH_OOPS_H */
