/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A move by way of a vector register.  The kernel's C code uses none of those, so it stands
 * for any instruction whose effect a decoder does not follow.
 */
#ifndef TOY_OPAQUE_H
#define TOY_OPAQUE_H

#include <linux/compiler.h>

#if defined(__x86_64__)
#define OPAQUE_MOVE	"movd %1, %%xmm0; pextrd $0, %%xmm0, %0"
#elif defined(__aarch64__)
#define OPAQUE_MOVE	".arch_extension fp; fmov s0, %w1; fmov %w0, s0"
#else
#define OPAQUE_MOVE	"mtvsrd 0, %1; mfvsrd %0, 0"
#endif

/* Return: @new, in the register that had @old. */
static __always_inline int opaque_replace(int old, int new)
{
	asm volatile(OPAQUE_MOVE : "+r" (old) : "r" (new));
	return old;
}

#endif /* TOY_OPAQUE_H */
