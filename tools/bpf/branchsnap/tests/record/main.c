// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: record RING_SIZE [calls-only|no-recorder|flat [ANSWERS]...] >CAPTURE
 *
 * Runs ./vmlinux, and checks that each system call fails with the errno that ./labels expects.
 * For each file of ANSWERS in JSON, it does that again with kprobes on their forks too.
 */
#include <string.h>

#include "record.h"
#include "tests/label.h"

static void record_all(struct tracer *tracer)
{
	FILE *labels = fopen("labels", "re");
	struct taken_branch branch;
	struct stepper stepper;
	struct label label;

	if (!labels)
		die_errno("labels");

	tracer->depth = 0;
	start_stepper(&stepper, tracer->vmlinux, "./vmlinux");
	while (next_branch(&stepper, &branch)) {
		const char *syscall;

		if (!trace_branch(tracer, &branch))
			continue;
		if (!read_label(labels, &label))
			die("there are more system calls than labels");

		syscall = toy_symbol_at(tracer->vmlinux, tracer->hits->function)->name;
		if (strcmp(syscall, label.syscall) || (__s64)branch.result != -label.error)
			die("case %d: %s() has returned %lld, but the label says %s() and -%d",
			    label.number, syscall, branch.result, label.syscall, label.error);

		write_failure(tracer, label.number, syscall);
	}

	if (read_label(labels, &label))
		die("case %d has not run", label.number);
	fclose(labels);
}

/* Each fork is "SYMBOL+OFFSET", and no other string is.  There are no breakpoints here. */
static void watch_forks(struct tracer *tracer, const char *path)
{
	const struct vmlinux *vmlinux = tracer->vmlinux;
	FILE *file = fopen(path, "re");
	char *word = NULL;
	size_t size;

	if (!file)
		die_errno("%s", path);

	while (getdelim(&word, &size, '"', file) > 0) {
		char *offset = strstr(word, "+0x");

		if (offset)
			*offset++ = '\0';
		for (int i = 0; offset && i < vmlinux->nr_symbols; i++)
			if (!strcmp(vmlinux->symbols[i].name, word) && !strstr(word, "notrace"))
				tracer->watched[vmlinux->symbols[i].addr - vmlinux->start +
						strtoul(offset, NULL, 16)] = true;
	}

	free(word);
	fclose(file);
}

int main(int argc, char **argv)
{
	static const char *const means[] = { "", "calls-only", "no-recorder", "flat" };
	static struct vmlinux vmlinux;
	static struct tracer tracer;

	while (argc > 2 && tracer.means <= FLAT && strcmp(argv[2], means[tracer.means]))
		tracer.means++;
	if (argc < 2 || atoi(argv[1]) < 1 || atoi(argv[1]) > MAX_SNAPSHOT || tracer.means > FLAT)
		die("usage: record RING_SIZE [calls-only|no-recorder|flat [ANSWERS]...] >CAPTURE");

	load_vmlinux(&vmlinux, "vmlinux");
	tracer.vmlinux = &vmlinux;
	tracer.ring_size = atoi(argv[1]);
	tracer.watched = must(calloc(vmlinux.end - vmlinux.start, sizeof(bool)));

	write_start(&tracer, argc > 3);
	for (int i = 3; i < argc; i++) {
		record_all(&tracer);
		write_run();
		watch_forks(&tracer, argv[i]);
	}

	record_all(&tracer);
	if (argc > 3)
		write_run();
	write_end();
	return 0;
}
