/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Static keys, as the kernel's code is once it has been patched: a no-op or a jump, of which
 * the compiler knows only that it may go either way.
 */
#ifndef TOY_JUMP_LABEL_H
#define TOY_JUMP_LABEL_H

#include <linux/compiler.h>

#ifdef __x86_64__
#define KEY_NOP		".byte 0x0f, 0x1f, 0x44, 0, 0"
#define KEY_JUMP	"jmp %l[taken]"
#else
#define KEY_NOP		"nop"
#define KEY_JUMP	"b %l[taken]"
#endif

enum { key_off, key_on };

static __always_inline bool arch_static_branch(void)
{
	asm goto(KEY_NOP : : : : taken);
	return false;
taken:
	return true;
}

static __always_inline bool arch_static_branch_jump(void)
{
	asm goto(KEY_JUMP : : : : taken);
	return false;
taken:
	return true;
}

#define static_branch_unlikely(on) unlikely((on) ? arch_static_branch_jump() : arch_static_branch())
#define static_branch_likely(on) likely((on) ? !arch_static_branch() : !arch_static_branch_jump())

#endif /* TOY_JUMP_LABEL_H */
