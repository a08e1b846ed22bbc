// SPDX-License-Identifier: GPL-2.0
/*
 * Turning the branch recorder on, and saying why not.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "branchsnap.h"

#define ANY_USER	(PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER)

/* A dummy event needs no counter.  Older kernels take branches only on a hardware event. */
static int open_event(bool dummy, __u64 filter, int cpu)
{
	struct perf_event_attr attr = {
		.size			= sizeof(attr),
		.type			= dummy ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE,
		.config			= dummy ? PERF_COUNT_SW_DUMMY : PERF_COUNT_HW_CPU_CYCLES,
		.sample_type		= PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type	= filter,
	};
	int fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static bool can_open(bool dummy, __u64 filter)
{
	int fd = open_event(dummy, filter, sched_getcpu());

	return fd >= 0 && !close(fd);
}

static bool in_virtual_machine(void)
{
	FILE *file = fopen("/proc/cpuinfo", "r");
	bool found = false;
	char *line = NULL;
	size_t size;

	while (file && !found && getline(&line, &size, file) > 0)
		found = strstr(line, " hypervisor") || strstr(line, "emulated by qemu");

	return found;
}

static void explain(int error, bool dummy)
{
	if (error == EACCES || error == EPERM)
		die("no permission to trace the kernel: run as root");
	if (error == EBUSY)
		die("Intel PT or BTS has the branch recorder: stop the tool that uses it");
	if (error != EOPNOTSUPP && error != ENOENT && error != EINVAL)
		die("cannot turn the branch recorder on: %s", strerror(error));

	if (can_open(dummy, options.filter | PERF_SAMPLE_BRANCH_USER))
		die("this CPU records no kernel branches (POWER10 and later do not): %s",
		    "use -j any,u to see the user branches that led into the kernel");
	if (can_open(dummy, ANY_USER))
		die("this CPU or kernel lacks that branch filter: use -j any");
	if (in_virtual_machine())
		die("this virtual machine has no branch recorder: run on the host");

	die("this CPU has no branch recorder: it takes Intel LBR, AMD Zen 4 or POWER8, or later");
}

/* The events stay open until we exit. */
void start_recorder(void)
{
	bool dummy = can_open(true, ANY_USER);

	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		int fd = open_event(dummy, options.filter, cpu);

		if (fd < 0 && fd != -ENODEV)	/* offline */
			explain(-fd, dummy);
	}
}

/* Outside a probe, a kernel that knows the flag says -ENOENT and any other -EINVAL. */
bool kernel_has_holds(void)
{
	const struct bpf_insn insns[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = 1, .src_reg = 10 },
		{ .code = BPF_ALU64 | BPF_ADD | BPF_K, .dst_reg = 1, .imm = -8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = 2, .imm = 8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = 3, .imm = SNAPSHOT_TRIGGER },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_branch_snapshot },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", insns,
			       sizeof(insns) / sizeof(struct bpf_insn), NULL);
	LIBBPF_OPTS(bpf_test_run_opts, run);

	if (fd == -EPERM)
		die("no permission to load BPF programs: run as root");
	if (fd < 0 || bpf_prog_test_run_opts(fd, &run))
		die_errno("cannot use bpf_get_branch_snapshot(), which needs CONFIG_BPF_EVENTS");

	close(fd);
	return (int)run.retval != -EINVAL;
}
