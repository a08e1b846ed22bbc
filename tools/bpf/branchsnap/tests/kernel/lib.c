// SPDX-License-Identifier: GPL-2.0
/*
 * The toy kernel's entry code and helpers.  They are compiled apart from the system calls,
 * so that the compiler knows as little of them as of another file of the kernel.
 */
#include <linux/kernel.h>

unsigned long __stack_chk_guard = 0x5afe5afe5afe5a00;
unsigned long current_caps, events;

/* Power's stack protector finds its canary below r13, so that points into the stack. */
asm(".pushsection .text\n"
	".globl _stext, _start\n"
	"_stext:\n"
	"_start:\n"
#if defined(__x86_64__)
	"call dispatch_notrace; mov $60, %eax; xor %edi, %edi; syscall\n"
#elif defined(__aarch64__)
	"bl dispatch_notrace; mov x8, 93; mov x0, 0; svc 0\n"
#else
	"lis 2, .TOC.@ha; addi 2, 2, .TOC.@l; mr 13, 1; stdu 1, -64(1)\n"
	"bl dispatch_notrace; nop; li 0, 1; li 3, 0; sc\n"
#endif
	".popsection");

static __always_inline void spin(int turns)
{
	while (turns--) {
		/* Keep the loop, and keep the compiler from counting its turns. */
		asm volatile("" : "+r" (turns));
	}
}

void dispatch_notrace(void)
{
	for (const struct input *in = inputs; in->syscall; in++) {
		current_caps = in->caps;
		/* The kernel's entry code takes conditional branches too. */
		spin(3);
		in->syscall(in->obj, in->cmd, in->len, in->pos, in->flags);
	}
}

void __stack_chk_fail(void)
{
	__builtin_trap();
}

noinline int security_capable(int cap)
{
	if (current_caps >> cap & 1)
		return 0;

	events++;
	return -EPERM;
}

bool capable(int cap)
{
	return security_capable(cap) == 0;
}

void lock_object(struct object *obj)
{
	events++;
}

void unlock_object(struct object *obj)
{
	events--;
}

noinline void touch(struct object *obj)
{
	events += 2;
}

void notify(struct object *obj, int event)
{
	if (event & 1)
		touch(obj);
}

void account(struct object *obj, int pages)
{
	while (pages--)
		touch(obj);
}

void delay_notrace(int turns)
{
	spin(turns);
}

void finish(struct control *control)
{
	control->progress++;
}

void warn(int what)
{
	events += what;
}

int prepare(struct object *obj)
{
	return events == -1UL / 2 ? -ENOMEM : 0;
}

bool is_even(int number)
{
	return !(number & 1);
}
