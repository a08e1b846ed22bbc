// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: record RING_SIZE [calls] >CAPTURE
 *
 * Runs ./vmlinux, and checks that each system call fails with the errno that ./labels expects.
 * With "calls", the recorder keeps only calls and returns.
 */
#include <string.h>

#include "record.h"
#include "tests/label.h"

int main(int argc, char **argv)
{
	FILE *labels = fopen("labels", "re");
	static struct vmlinux vmlinux;
	static struct tracer tracer;
	struct taken_branch branch;
	struct stepper stepper;
	struct label label;

	if (argc < 2 || atoi(argv[1]) < 1 || atoi(argv[1]) > MAX_SNAPSHOT)
		die("usage: record RING_SIZE [calls] >CAPTURE");
	if (!labels)
		die_errno("labels");

	load_vmlinux(&vmlinux, "vmlinux");
	tracer.vmlinux = &vmlinux;
	tracer.ring_size = atoi(argv[1]);
	tracer.calls_only = argc > 2;

	write_start(&vmlinux);
	start_stepper(&stepper, &vmlinux, "./vmlinux");
	while (next_branch(&stepper, &branch)) {
		const char *syscall;

		if (!trace_branch(&tracer, &branch))
			continue;
		if (!read_label(labels, &label))
			die("there are more system calls than labels");

		syscall = toy_symbol_at(&vmlinux, tracer.hits->function)->name;
		if (strcmp(syscall, label.syscall) || (__s64)branch.result != -label.error)
			die("case %d: %s() has returned %lld, but the label says %s() and -%d",
			    label.number, syscall, branch.result, label.syscall, label.error);

		write_failure(&tracer, label.number, syscall);
	}

	if (read_label(labels, &label))
		die("case %d has not run", label.number);

	write_end();
	return 0;
}
