// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: decoders		run the tests that need no file
 *	  decoders ARCH_ID	check a decoder against objdump's text on standard input
 */
#include "tests/decoders/decoders.h"

#define RANDOM_RUNS	30000

static int report(const char *name, int faults)
{
	printf("%s decoders-%s\n", faults ? "FAIL" : "PASS", name);
	return faults;
}

int main(int argc, char **argv)
{
	int faults = 0;

	if (argc > 1 && !arch_with(atoi(argv[1])))
		die("no architecture has the number %s", argv[1]);
	if (argc > 1)
		return !!check_listing(arch_with(atoi(argv[1])), stdin);

	for (int id = ARCH_X86; arch_with(id); id++)
		faults += check_random(arch_with(id), RANDOM_RUNS);

	faults = report("random-bytes", faults);
	faults += report("values", check_values());
	faults += report("marks", check_marks());
	faults += report("concealment", check_concealment());
	return !!faults;
}
