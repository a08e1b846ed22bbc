// SPDX-License-Identifier: GPL-2.0
#include <linux/compiler.h>

#include "branch_workloads.h"

__weak noinline void user_store(char *addr)
{
	FILL_RECORDER();
	TAKE_PATH(user_store_path);
	*addr = 1;
}

__weak noinline void user_other_store(char *addr)
{
	FILL_RECORDER();
	TAKE_PATH(user_other_store_path);
	*addr = 2;
}

__weak noinline void user_callee(void)
{
	asm volatile("nop");
}

__weak noinline void user_call(void)
{
	FILL_RECORDER();
	TAKE_PATH(user_call_path);
	user_callee();
	asm volatile("");
}

#if defined(__x86_64__)
#define STRAY_CALL	"call *%0"
#define STRAY_JUMP	"jmp *%0"
#define STRAY_RETURN	"push %0; ret"
#elif defined(__PPC64__)
#define STRAY_CALL	"mtctr %0; bctrl"
#define STRAY_JUMP	"mtctr %0; bctr"
#define STRAY_RETURN	"mtlr %0; blr"
#elif defined(__aarch64__)
#define STRAY_CALL	"blr %0"
#define STRAY_JUMP	"br %0"
#define STRAY_RETURN	"ret %0"
#else
#define STRAY_CALL	""
#define STRAY_JUMP	""
#define STRAY_RETURN	""
#endif

__weak noinline void user_stray_call(unsigned long addr)
{
	TAKE_PATH(user_stray_call_path);
	asm volatile(STRAY_CALL : : "r"(addr));
}

__weak noinline void user_stray_jump(unsigned long addr)
{
	TAKE_PATH(user_stray_jump_path);
	asm volatile(STRAY_JUMP : : "r"(addr));
}

__weak noinline void user_stray_return(unsigned long addr)
{
	TAKE_PATH(user_stray_return_path);
	asm volatile(STRAY_RETURN : : "r"(addr));
}

__weak noinline long user_syscall(long nr, long arg1, long arg2, long arg3)
{
	FILL_RECORDER();
	TAKE_PATH(user_syscall_path);
#if defined(__x86_64__)
	asm volatile("syscall" : "+a"(nr) : "D"(arg1), "S"(arg2), "d"(arg3)
		     : "rcx", "r11", "memory");
#elif defined(__PPC64__)
	asm volatile("mr 0, %0; mr 3, %1; mr 4, %2; mr 5, %3; sc\n"
		     "neg 4, 3; isel %0, 4, 3, 3"
		     : "+b"(nr) : "r"(arg1), "r"(arg2), "r"(arg3)
		     : "r0", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12",
		       "cr0", "ctr", "xer", "memory");
#elif defined(__aarch64__)
	asm volatile("mov x8, %0; mov x0, %1; mov x1, %2; mov x2, %3; svc 0; mov %0, x0"
		     : "+r"(nr) : "r"(arg1), "r"(arg2), "r"(arg3)
		     : "x0", "x1", "x2", "x8", "memory");
#endif
	return nr;
}

#define SPIN_TABLE							\
	".pushsection .data\n"						\
	".balign 8\n"							\
	".globl user_spin_branches\n"					\
	"user_spin_branches: .quad 1b, 9b, 2b, 9b, 9b, 0, 3b, 4b, 4b, 5b, 6b, 1b\n" \
	".popsection\n"

__weak noinline void user_spin(unsigned long iterations)
{
	asm volatile(".globl user_spin_start, user_spin_end\n"
#if defined(__x86_64__)
		     "sub $128, %%rsp\n"	/* the red zone */
		     "user_spin_start:\n"
		     "1: call 9f; lea 9f(%%rip), %%rax\n"
		     "2: call *%%rax; lea 4f(%%rip), %%rax\n"
		     "3: jmp *%%rax\n"
		     "9: ret\n"
		     "4: jmp 5f; nop\n"
		     "5: dec %0\n"
		     "6: jnz 1b\n"
		     "user_spin_end: add $128, %%rsp\n"
		     SPIN_TABLE : "+r"(iterations) : : "rax", "cc", "memory");
#elif defined(__PPC64__)
		     "user_spin_start:\n"
		     "1: bl 9f; 7: mflr 9; addi 10, 9, 9f - 7b; mtctr 10\n"
		     "2: bctrl; addi 10, 9, 4f - 7b; mtctr 10\n"
		     "3: bctr\n"
		     "9: blr\n"
		     "4: b 5f; nop\n"
		     "5: addic. %0, %0, -1\n"
		     "6: bne 1b\n"
		     "user_spin_end:\n"
		     SPIN_TABLE : "+b"(iterations) : : "r9", "r10", "lr", "ctr", "cr0", "xer");
#elif defined(__aarch64__)
		     "user_spin_start:\n"
		     "1: bl 9f; adr x16, 9f\n"
		     "2: blr x16; adr x16, 4f\n"
		     "3: br x16\n"
		     "9: ret\n"
		     "4: b 5f; nop\n"
		     "5: sub %0, %0, 1\n"
		     "6: cbnz %0, 1b\n"
		     "user_spin_end:\n"
		     SPIN_TABLE : "+r"(iterations) : : "x16", "x30");
#else
		     "user_spin_start: user_spin_end:\n"
		     ".pushsection .data\n.globl user_spin_branches\n"
		     "user_spin_branches: .zero 96\n.popsection\n");
#endif
}
