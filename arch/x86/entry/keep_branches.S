/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The hooks in error_entry_keep() and paranoid_entry(), for the last branches in an oops.
 *
 * With return thunks, the way to an exception's C handler takes ten of AMD's sixteen LBR
 * entries, and that to an NMI's all of them.  So the hooks are at the first places that
 * may run C code.
 *
 * A hook is an INT3 while it is being patched.  So it cannot be where GS may be the user's,
 * nor on the way to the handler of INT3.  That is why error_entry() itself has none.
 */
#include <asm/irq_vectors.h>
#include <asm/trapnr.h>

/* Hook the exceptions that can end in an oops, and the interrupt that reports a soft lockup. */
.macro IDTENTRY_BODY_FOR vector cfunc has_error_code
	.if IS_ENABLED(CONFIG_PERF_BRANCH_OOPS) && \
	    (\vector < FIRST_EXTERNAL_VECTOR || \vector == LOCAL_TIMER_VECTOR) && \
	    \vector != X86_TRAP_BP && \vector != X86_TRAP_NMI
		idtentry_body \cfunc \has_error_code error_entry_keep
	.else
		idtentry_body \cfunc \has_error_code
	.endif
.endm

/* A static call, which is a NOP until somebody asks.  The callee finds its arguments itself. */
.macro KEEP_BRANCHES name
#ifdef CONFIG_PERF_BRANCH_OOPS
	call	__SCT__\name
#endif
.endm

/* The end of error_entry() for an entry from the kernel, unless GS is still the user's. */
.macro KEEP_BRANCHES_AND_RETURN
	cmpq	$.Lgs_change, RIP+8(%rsp)
	je	.Luser_gs_\@
	FENCE_SWAPGS_KERNEL_ENTRY
	CALL_DEPTH_ACCOUNT
	KEEP_BRANCHES idt_keep_branches
	FIXUP_INTR_SAFERET %rsp
	leaq	8(%rsp), %rax
	RET
.Luser_gs_\@:
.endm
