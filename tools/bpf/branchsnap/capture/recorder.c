// SPDX-License-Identifier: GPL-2.0
/*
 * Turning the branch recorder on with perf events, or telling the user why that fails.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/internal.h"
#include "branchsnap.skel.h"

#define ANY_KERNEL	(PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_KERNEL)
#define ANY_USER	(PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER)
#define NO_RECORDER \
	"this CPU has no branch recorder: it takes Intel LBR, Arm BRBE, AMD Zen 4 or POWER8, or later"
#define NO_KERNEL	"this CPU records no kernel branches (POWER10 and later do not)"
#define NO_KERNEL_CURE	": use -j any,u to see the user branches that led into the kernel"

/* A dummy event needs no counter.  Older kernels take branches only on a hardware event. */
enum event { CYCLES, DUMMY, PAGE_FAULTS };

/* The events that keep the recorder on. */
static enum event chosen_event;
static __u64 chosen_filter;
/* Their file descriptors.  A CPU that has none has a negative errno. */
static int *cpu_events, *thread_events, nr_cpus, nr_threads;

/* @tid is the directory of a cgroup if @cpu is not -1 either. */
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
		.inherit		= cpu < 0,
		.branch_sample_type	= filter,
	};
	int fd = syscall(SYS_perf_event_open, &attr, tid, cpu, -1,
			 PERF_FLAG_FD_CLOEXEC | (tid >= 0 && cpu >= 0 ? PERF_FLAG_PID_CGROUP : 0));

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

static const char *why_not(int error, enum event event, __u64 filter, bool can_choose)
{
	if (error == EBUSY)
		return "Intel PT or BTS has the branch recorder: stop the tool that uses it";
	if (error != EOPNOTSUPP && error != ENOENT && error != EINVAL && error != ENODEV)
		die("cannot turn the branch recorder on: %s", strerror(error));

	if (!try_event(event, filter | PERF_SAMPLE_BRANCH_USER))
		return can_choose ? NO_KERNEL NO_KERNEL_CURE : NO_KERNEL;
	if (!try_event(event, ANY_USER))
		return "this CPU or kernel lacks that branch filter: use -j any";
	if (in_virtual_machine())
		return "this virtual machine has no branch recorder: run on the host";

	return NO_RECORDER;
}

/* Open the chosen event.  One on page faults also runs our program for those. */
static int open_chosen(pid_t tid, int cpu)
{
	int fd = open_event(chosen_event, chosen_filter, tid, cpu), error;

	if (fd < 0 || chosen_event != PAGE_FAULTS ||
	    !ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(skel->progs.on_page_fault)))
		return fd;

	error = errno;
	close(fd);
	return -error;
}

/* perf may not know cgroups, and then the recorder runs for all tasks. */
static int open_on_cpu(int cpu)
{
	int fd = open_chosen(chosen_cgroup(), cpu);

	return fd < 0 && chosen_cgroup() >= 0 ? open_chosen(-1, cpu) : fd;
}

static void open_on_cpus(void)
{
	nr_cpus = libbpf_num_possible_cpus();
	cpu_events = must(calloc(nr_cpus, sizeof(*cpu_events)));
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		cpu_events[cpu] = open_on_cpu(cpu);
}

/* @cpu may have come online.  If it has been offline meanwhile, its old event is dead for good. */
void record_cpu(int cpu)
{
	int old;

	if (cpu >= nr_cpus)
		return;

	old = cpu_events[cpu];
	cpu_events[cpu] = open_on_cpu(cpu);
	if (old >= 0)
		close(old);
}

/* A core without a recorder takes a dummy event if other cores have one, but no counter. */
static bool is_without_recorder(int cpu)
{
	int fd = open_event(CYCLES, ANY_USER, -1, cpu);

	if (fd >= 0)
		close(fd);
	return fd == -EOPNOTSUPP;
}

/* Turn the recorder on everywhere, for named functions. */
void record_everywhere(__u64 filter)
{
	int opened = 0;
	char *lacking;
	size_t size;
	FILE *list = must(open_memstream(&lacking, &size));

	chosen_event = try_event(DUMMY, ANY_USER) ? CYCLES : DUMMY;
	chosen_filter = filter;
	open_on_cpus();

	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		int fd = cpu_events[cpu];

		if (fd < 0 && !lacks_recorder(fd))
			die("%s", why_not(-fd, chosen_event, filter, true));
		opened += fd >= 0;
		if (is_without_recorder(cpu))
			fprintf(list, " %d", cpu);
	}

	fclose(list);
	if (!opened)
		die("%s", why_not(EOPNOTSUPP, chosen_event, filter, true));
	if (size)
		warnx("use taskset to stay off these CPUs, which have no branch recorder:%s",
		      lacking);
	free(lacking);
}

/*
 * Can a BPF program get at the kernel's branches?  Also sets @user to whether those of user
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
		return why_not(error, event, ANY_KERNEL, false);

	if (try_event(DUMMY, ANY_USER) && NATIVE_ARCH != ARCH_X86)
		return "this kernel takes no snapshots of this CPU's branch recorder";

	return NULL;
}

/* Return: 0, or a negative errno. */
int record_thread(pid_t tid)
{
	int fd = open_chosen(tid, -1);

	/* The thread may have gone. */
	if (fd < 0)
		return fd == -ESRCH ? 0 : fd;

	thread_events = grow(thread_events, nr_threads, sizeof(*thread_events));
	thread_events[nr_threads++] = fd;
	return 0;
}

static void must_record(int error)
{
	if (error < 0)
		die("cannot turn the branch recorder on: %s", strerror(-error));
}

static int compare_ids(const void *a, const void *b)
{
	return compare((long)a, (long)b);
}

/* Return: true if there was a thread that is not in @known. */
static bool record_threads(pid_t pid, void **known)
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
			must_record(record_thread(tid));
			found = true;
		}
	}

	if (threads)
		closedir(threads);
	return found;
}

static void keep_id(void *id)
{
}

/*
 * For system calls, run the recorder only while a traced process does, so that our probes touch
 * no recorder register in other tasks.
 */
void record_traced(const struct request *request, bool holds)
{
	void *known = NULL;

	chosen_event = holds ? PAGE_FAULTS : try_event(DUMMY, ANY_USER) ? CYCLES : DUMMY;
	chosen_filter = holds ? request->filter : ANY_KERNEL;

	if (!request->nr_pids)
		open_on_cpus();
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		if (!lacks_recorder(cpu_events[cpu]))
			must_record(cpu_events[cpu]);

	/* /proc may be that of another PID namespace, and a command has only one thread yet. */
	for (int i = 0; request->command && i < request->nr_pids; i++)
		must_record(record_thread(request->pids[i]));

	/* A thread that we have not reached yet may start another meanwhile. */
	for (int i = 0; !request->command && i < request->nr_pids; i++)
		for (int round = 0; round < 4 && record_threads(request->pids[i], &known);)
			round++;

	tdestroy(known, keep_id);
}

void stop_recorder(void)
{
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		if (cpu_events[cpu] >= 0)
			close(cpu_events[cpu]);
	for (int i = 0; i < nr_threads; i++)
		close(thread_events[i]);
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

	if (fd < 0 || bpf_prog_test_run_opts(fd, &run))
		die_without("run a BPF program", "BPF_EVENTS, and is 6.1 or later");

	close(fd);
	return (int)run.retval != -EINVAL;
}
