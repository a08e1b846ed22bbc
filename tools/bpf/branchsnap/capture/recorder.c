// SPDX-License-Identifier: GPL-2.0
/*
 * Turning the branch recorder on with perf events, or telling the user why that fails.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <search.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "branchsnap.h"

#define ANY_USER	(PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER)
#define NO_RECORDER \
	"this CPU has no branch recorder: it takes Intel LBR, Arm BRBE, AMD Zen 4 or POWER8, or later"
#define NO_KERNEL	"this CPU records no kernel branches (POWER10 and later do not)"
#define NO_KERNEL_CURE	": use -j any,u to see the user branches that led into the kernel"

/* A dummy event needs no counter.  Older kernels take branches only on a hardware event. */
enum event { CYCLES, DUMMY, PAGE_FAULTS };

static int open_event(enum event event, __u64 filter, pid_t tid, int cpu)
{
	static const int configs[] = {
		PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_SW_DUMMY, PERF_COUNT_SW_PAGE_FAULTS
	};
	struct perf_event_attr attr = {
		.size			= sizeof(attr),
		.type			= event == CYCLES ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
		.config			= configs[event],
		.sample_period		= event == PAGE_FAULTS,
		.sample_type		= PERF_SAMPLE_BRANCH_STACK,
		.exclude_kernel		= event == PAGE_FAULTS,
		.inherit		= tid > 0,
		.inherit_thread		= tid > 0 && options.pid,
		.branch_sample_type	= filter,
	};
	int fd = syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

/* The CPU is offline, or is of a kind without a recorder. */
static bool lacks_recorder(int fd)
{
	return fd == -ENODEV || fd == -EOPNOTSUPP;
}

/* Return: 0 if the event can be opened on some CPU, or else an errno. */
static int try_event(enum event event, __u64 filter)
{
	int fd = open_event(event, filter, -1, sched_getcpu()), error = -fd;

	for (int cpu = 0; lacks_recorder(fd) && cpu < libbpf_num_possible_cpus(); cpu++)
		fd = open_event(event, filter, -1, cpu);

	return fd < 0 ? error : close(fd);
}

static bool in_virtual_machine(void)
{
	FILE *file = fopen("/proc/cpuinfo", "r");
	bool found = false;
	char *line = NULL;
	size_t size;

	while (file && !found && getline(&line, &size, file) > 0)
		found = strstr(line, " hypervisor") || strstr(line, "emulated by qemu");

	free(line);
	if (file)
		fclose(file);
	return found;
}

static const char *why_not(int error, enum event event, __u64 filter)
{
	if (error == EBUSY)
		return "Intel PT or BTS has the branch recorder: stop the tool that uses it";
	if (error != EOPNOTSUPP && error != ENOENT && error != EINVAL)
		die("cannot turn the branch recorder on: %s", strerror(error));

	if (!try_event(event, filter | PERF_SAMPLE_BRANCH_USER))
		return options.explain ? NO_KERNEL : NO_KERNEL NO_KERNEL_CURE;
	if (!try_event(event, ANY_USER))
		return "this CPU or kernel lacks that branch filter: use -j any";
	if (in_virtual_machine())
		return "this virtual machine has no branch recorder: run on the host";

	return NO_RECORDER;
}

/* Turn the recorder on everywhere, for named functions.  The events stay open until we exit. */
void start_recorder(void)
{
	enum event event = try_event(DUMMY, ANY_USER) ? CYCLES : DUMMY;
	int opened = 0;
	char *lacking;
	size_t size;
	FILE *list = must(open_memstream(&lacking, &size));

	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		int fd = open_event(event, options.filter, -1, cpu);

		if (fd < 0 && !lacks_recorder(fd))
			die("%s", why_not(-fd, event, options.filter));
		opened += fd >= 0;
		if (fd == -EOPNOTSUPP)
			fprintf(list, " %d", cpu);
	}

	fclose(list);
	if (!opened)
		die("%s", why_not(EOPNOTSUPP, event, options.filter));
	if (size)
		warnx("use taskset to stay off these CPUs, which have no branch recorder:%s",
		      lacking);
	free(lacking);
}

/*
 * Can the branches of system calls be recorded?  Also sets @user to whether those of user
 * space can.
 *
 * Return: NULL, or why the kernel's branches cannot be recorded.
 */
const char *try_recorder(bool holds, bool *user)
{
	enum event event = holds ? DUMMY : CYCLES;
	int error = try_event(event, ANY_KERNEL);

	*user = holds && !try_event(DUMMY, ANY_USER);
	if (error)
		return why_not(error, event, ANY_KERNEL);

	return holds ? NULL :
	       "this kernel cannot hold the recorder: it needs CONFIG_PERF_BRANCH_HOLD";
}

static void record_on(pid_t tid, int cpu, int program)
{
	int fd = open_event(PAGE_FAULTS, options.filter, tid, cpu);

	/* The thread may have gone. */
	if (fd == -ESRCH || (cpu >= 0 && lacks_recorder(fd)))
		return;
	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, program))
		die_errno("cannot turn the branch recorder on");
}

static int compare_ids(const void *a, const void *b)
{
	return compare((long)a, (long)b);
}

/* Return: true if there was a thread that is not in @known. */
static bool record_threads(pid_t pid, int program, void **known)
{
	struct dirent *entry;
	bool found = false;
	char path[32];
	DIR *threads;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	threads = opendir(path);
	while (threads && (entry = readdir(threads))) {
		long tid = atol(entry->d_name);

		if (tid && !tfind((void *)tid, known, compare_ids)) {
			must(tsearch((void *)tid, known, compare_ids));
			record_on(tid, -1, program);
			found = true;
		}
	}

	if (threads)
		closedir(threads);
	return found;
}

/*
 * Run the recorder only while the traced process does, so that our probes touch no
 * recorder register in other tasks.  The event also runs @program at page faults.
 */
void record_process(pid_t pid, int program)
{
	void *known = NULL;

	for (int cpu = 0; !pid && cpu < libbpf_num_possible_cpus(); cpu++)
		record_on(-1, cpu, program);

	if (pid && options.command)
		record_on(pid, -1, program);

	/* A thread that we have not reached yet may start another meanwhile. */
	for (int round = 0; options.pid && round < 4 && record_threads(pid, program, &known);)
		round++;
}

/* Try SNAPSHOT_TRIGGER outside a probe.  A kernel with holds says -ENOENT, any other -EINVAL. */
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
		die("no permission to trace the kernel: run as root");
	if (fd < 0 || bpf_prog_test_run_opts(fd, &run))
		die_errno("cannot use bpf_get_branch_snapshot(), which needs CONFIG_BPF_EVENTS");

	close(fd);
	return (int)run.retval != -EINVAL;
}
