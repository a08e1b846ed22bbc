/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeping the loop against Spectre-BHB out of the BRBE.
 *
 * The loop runs at each entry from user space, and takes up to 263 branches.  A CPU that
 * records both sides of that entry gets vectors that stop the recorder for the loop.
 * No other CPU pays for them, and one without a BRBE never touches its registers.
 */
#ifndef __ASM_PERF_BRANCH_VECTORS_H
#define __ASM_PERF_BRANCH_VECTORS_H

#include <asm/sysreg.h>

#ifdef __ASSEMBLER__

	/* No user code runs in a pause, so ExBRE is known to be set. */
	.macro	__mitigate_spectre_bhb_unrecorded, tmp
	mrs_s	\tmp, SYS_BRBCR_EL1
	bic	\tmp, \tmp, #BRBCR_ELx_ExBRE
	msr_s	SYS_BRBCR_EL1, \tmp

	isb
	__mitigate_spectre_bhb_loop \tmp
	mrs_s	\tmp, SYS_BRBCR_EL1
	orr	\tmp, \tmp, #BRBCR_ELx_ExBRE
	msr_s	SYS_BRBCR_EL1, \tmp

	isb
	.endm

#else

#include <linux/minmax.h>
#include <linux/sizes.h>

#include <asm/vectors.h>

extern char __bp_harden_el1_vectors_brbe[];

/*
 * Choose this CPU's vectors for @brbcr, which the caller is about to write.  Interrupts are off.
 * KPTI's vectors stay, as they have no room for more instructions.
 */
static inline void brbe_choose_vectors(u64 brbcr)
{
	const u64 both = BRBCR_ELx_E0BRE | BRBCR_ELx_ExBRE;
	const char *from = __bp_harden_el1_vectors_brbe, *to;

	if (!IS_ENABLED(CONFIG_MITIGATE_SPECTRE_BRANCH_HISTORY))
		return;

	to = __bp_harden_el1_vectors + SZ_2K * EL1_VECTOR_BHB_LOOP;
	if ((brbcr & both) == both)
		swap(from, to);

	if (__this_cpu_read(this_cpu_vector) == from) {
		__this_cpu_write(this_cpu_vector, to);
		write_sysreg(to, vbar_el1);
	}
}

#endif /* __ASSEMBLER__ */

#endif /* __ASM_PERF_BRANCH_VECTORS_H */
