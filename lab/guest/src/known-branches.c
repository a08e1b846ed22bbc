// SPDX-License-Identifier: GPL-2.0
/*
 * A small program for perf to look at: main calls first, which calls second.
 * Usage: known-branches [TURNS|null|child|trap]
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FUNCTION	__attribute__((noipa))

FUNCTION int second(int value)
{
	return value + 1;
}

FUNCTION int first(int value)
{
	return second(value) + 1;
}

FUNCTION void touch(char *page)
{
	*page = 1;
}

FUNCTION void probed(void)
{
	asm volatile("nop");
}

FUNCTION void call(void (*function)(void))
{
	function();
}

FUNCTION void trap(void)
{
	__builtin_trap();
}

int main(int argc, char **argv)
{
	long turns = argc > 1 ? atol(argv[1]) : 1000000;
	int value = 0;

	if (argc > 1 && !strcmp(argv[1], "trap"))
		call(trap);

	/* The child does not exec, so its mappings are all inherited. */
	if (argc > 1 && !strcmp(argv[1], "child") && fork())
		return wait(NULL) < 0;

	if (argc > 1 && (!strcmp(argv[1], "null") || !strcmp(argv[1], "child"))) {
		/*
		 * Touch address 0 first.  Under Power's hash MMU, the call would otherwise
		 * take a segment fault, whose branches would overwrite it in the recorder.
		 */
		syscall(SYS_chdir, NULL);
		call(NULL);
	}

	for (int i = 0; i < 10; i++) {
		touch(mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
		probed();
		usleep(100);
	}

	for (long i = 0; i < turns; i++)
		value = first(value);

	return value != 2 * turns;
}
