// SPDX-License-Identifier: GPL-2.0
/*
 * Print the entries that an fexit snapshot wastes, oldest first, for the calibration.
 */
#include <err.h>
#include <stdio.h>

#include "branch_probes.h"

int main(void)
{
	struct branch_probes *skel = branch_setup() ? NULL : load_probes(0);
	struct event event;
	struct stack stack;

	/* Reload the symbols after attaching, to include the program and its trampoline. */
	if (!skel || !attach_probe(skel, "fexit") || branch_load_symbols() ||
	    event_open_cpu(&event, cycles_attr(0, BR_KERNEL | BR_ANY)))
		errx(1, "cannot load bpf_test_branches.ko, attach to it or start the recorder");

	for (int i = measure_waste(skel, ON_RETURN, &stack) - 1; i >= 0; i--)
		printf("%s -> %s\n", symbol_of(stack.entry[i].from), symbol_of(stack.entry[i].to));

	return 0;
}
