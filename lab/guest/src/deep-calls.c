// SPDX-License-Identifier: GPL-2.0
/*
 * A program without frame pointers, which does its work twelve calls deep.
 * Usage: deep-calls [crash|deeper|setuid]
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FUNCTION	__attribute__((noipa))
#define LINK(name, next)	FUNCTION void name(int crash) { next(crash); levels_left++; }

/* Incremented after each call, so that the compiler makes no tail calls. */
static int levels_left;

FUNCTION void touch_new_page(void)
{
	*(char *)mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

FUNCTION void probed(void)
{
	asm volatile("nop");
}

FUNCTION void c12(int crash)
{
	for (int i = 0; i < 10; i++) {
		usleep(100);
		touch_new_page();
		probed();
		close(-1);
	}

	/* For a few ticks of the scheduler. */
	for (int i = 0; i < 5000000; i++)
		asm volatile("");

	if (crash)
		__builtin_trap();
}

LINK(c11, c12);
LINK(c10, c11);
LINK(c9, c10);
LINK(c8, c9);
LINK(c7, c8);
LINK(c6, c7);
LINK(c5, c6);
LINK(c4, c5);
LINK(c3, c4);
LINK(c2, c3);
LINK(c1, c2);

/* Deeper than any recorder, with a sample at each level for perf to stitch. */
FUNCTION void deeper(int levels)
{
	touch_new_page();
	if (levels)
		deeper(levels - 1);
	else
		c1(0);
	levels_left++;
}

int main(int argc, char **argv)
{
	/* If the real and effective user IDs differ, the kernel treats an exec as setuid. */
	if (argc > 1 && !strcmp(argv[1], "setuid"))
		return setreuid(1, 0) || execl("/proc/self/exe", argv[0], NULL);

	if (argc > 1 && !strcmp(argv[1], "deeper"))
		deeper(29);
	else
		c1(argc > 1);

	return !levels_left;
}
