// SPDX-License-Identifier: GPL-2.0
/*
 * The running kernel's text symbols.
 */
#include <stdio.h>
#include <string.h>

#include "branchsnap.h"

static struct ksym *ksyms;
static size_t nr_ksyms;

static int by_address(const void *a, const void *b)
{
	const struct ksym *x = a, *y = b;

	return (x->addr > y->addr) - (x->addr < y->addr);
}

void load_kallsyms(void)
{
	FILE *file = fopen("/proc/kallsyms", "r");
	const char *module = "";
	size_t size, room = 0;
	char *line = NULL;

	if (!file)
		die_errno("cannot read /proc/kallsyms, which needs CONFIG_KALLSYMS");

	/* ADDRESS TYPE NAME [MODULE] */
	while (getline(&line, &size, file) > 0) {
		char *rest, *name, *in;
		__u64 addr = strtoull(line, &rest, 16);

		if (!strchr("tTwW", rest[1]))
			continue;

		name = strtok(rest + 3, "\t\n");
		in = strtok(NULL, "[]\n");
		if (in && strcmp(in, module))
			module = must(strdup(in));

		if (nr_ksyms == room) {
			room = room * 2 + 4096;
			ksyms = must(reallocarray(ksyms, room, sizeof(*ksyms)));
		}
		ksyms[nr_ksyms++] = (struct ksym) { addr, must(strdup(name)), in ? module : NULL };
	}

	free(line);
	fclose(file);
	qsort(ksyms, nr_ksyms, sizeof(*ksyms), by_address);

	if (!nr_ksyms || !ksyms[nr_ksyms - 1].addr)
		die("/proc/kallsyms hides its addresses: run as root, with kernel.kptr_restrict=1");
}

const struct ksym *ksym_at(__u64 addr)
{
	size_t low = 0, high = nr_ksyms;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (ksyms[middle].addr <= addr)
			low = middle + 1;
		else
			high = middle;
	}

	return low && is_kernel(addr) && addr != ~0ULL ? &ksyms[low - 1] : NULL;
}

/* The first symbol whose name is @prefix and goes on with @end. */
const struct ksym *ksym_named(const char *prefix, char end)
{
	size_t length = strlen(prefix);

	for (size_t i = 0; i < nr_ksyms; i++)
		if (!strncmp(ksyms[i].name, prefix, length) && ksyms[i].name[length] == end)
			return &ksyms[i];

	return NULL;
}
