// SPDX-License-Identifier: GPL-2.0
/*
 * Loading the BPF programs, and attaching those that are not probes on functions.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/internal.h"
#include "branchsnap.skel.h"

#define MB		(1024 * 1024)
#define MORE_FUNCTIONS	32768
#define COMPLETION	"io_uring/io_uring_complete"
#define OVERFLOW	"io_uring/io_uring_cqe_overflow"

struct branchsnap *skel;

/* The perf events of tracepoints. */
static int events[6], nr_events;

/* Logs come from all CPUs at once, and those of long calls come even if they succeed. */
static __u32 ring_size(bool logs)
{
	return (!logs ? 4 : sysconf(_SC_NPROCESSORS_ONLN) <= 64 ? 32 : 64) * MB;
}

/*
 * libbpf's helper for this needs tracefs to be mounted.  The event is ours alone and stays
 * disabled, but the kernel runs its program for every task.
 */
static void attach_to_event(const struct bpf_program *program, const char *tracepoint)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = PERF_TYPE_TRACEPOINT, .disabled = 1
	};
	int fd;

	if (!bpf_program__autoload(program))
		return;

	attr.config = tracepoint_id(tracepoint);
	fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(program)))
		die_without("attach to a tracepoint", "BPF_EVENTS");

	events[nr_events++] = fd;
}

static void load(struct bpf_program *program, bool wanted, bool attach)
{
	bpf_program__set_autoload(program, wanted);
	bpf_program__set_autoattach(program, attach);
}

/* The programs make no records until start_drain(). */
void load_programs(const struct request *request, const struct settings *settings)
{
	bool modules = tracepoint_id("module/module_free");
	bool hotplug = tracepoint_id("cpuhp/cpuhp_exit");
	bool syscalls = settings->syscalls, by_perf = settings->tracer == TRACER_PERF;
	bool flat = settings->tracer > TRACER_SESSION;
	bool returns = request->mode == MODE_RETURN && settings->tracer != TRACER_SESSION;

	LIBBPF_OPTS(bpf_test_run_opts, run);

	skel = branchsnap__open();
	if (!skel)
		die_errno("cannot open the BPF programs");

	skel->rodata->settings = *settings;
	skel->bss->stopped = true;
	bpf_map__set_max_entries(skel->maps.messages, ring_size(settings->tracer));
	/* Leave room for the modules that are still to come. */
	bpf_map__set_max_entries(skel->maps.cookies, by_perf ? nr_functions + MORE_FUNCTIONS : 1);

	load(skel->progs.follow_fork,
	     request->nr_pids || (settings->branch_logs && settings->in_cgroup), true);
	load(skel->progs.follow_targets, settings->branch_logs, false);
	load(skel->progs.follow_migration, settings->branch_logs && settings->in_cgroup, true);
	load(skel->progs.follow_exec, request->command || settings->task_events || settings->clues,
	     false);
	load(skel->progs.on_module_load, modules, true);
	load(skel->progs.on_module_free, modules, true);
	load(skel->progs.on_cpu_step,
	     hotplug && (!settings->kernel_branches || settings->whole_system), true);

	load(skel->progs.on_return, returns, false);
	load(skel->progs.on_returns, returns && !by_perf, false);
	load(skel->progs.on_entry, request->mode == MODE_ENTRY, false);
	load(skel->progs.on_entries, request->mode == MODE_ENTRY, false);
	load(skel->progs.on_tracepoint, request->mode == MODE_TRACEPOINT, false);

	load(skel->progs.on_function, settings->tracer == TRACER_SESSION, false);
	load(skel->progs.on_any_entry, settings->tracer == TRACER_ENTRIES, false);
	load(skel->progs.on_perf_function, by_perf, true);
	load(skel->progs.on_fork, settings->tracer, false);
	load(skel->progs.on_breakpoint, settings->tracer, false);
	load(skel->progs.on_syscall_exit, syscalls, false);
	load(skel->progs.on_flat_hook, syscalls && flat, false);
	load(skel->progs.on_flat_hook_return, syscalls && flat, false);
	load(skel->progs.on_completion, syscalls && tracepoint_id(COMPLETION), false);
	load(skel->progs.on_overflow, syscalls && tracepoint_id(OVERFLOW), false);
	load(skel->progs.on_socket_error, syscalls && tracepoint_id("sock/inet_sk_error_report"),
	     true);
	load(skel->progs.on_signal_sent, syscalls, true);
	load(skel->progs.on_signal, settings->clues, false);
	load(skel->progs.on_task_exit, settings->clues, false);
	load(skel->progs.on_page_fault, syscalls && settings->have_holds, false);

	if (branchsnap__load(skel) ||
	    bpf_prog_test_run_opts(bpf_program__fd(skel->progs.learn_namespace), &run) ||
	    branchsnap__attach(skel))
		die_without("load the BPF programs",
			    by_perf ? "FPROBE or CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS" :
				      "BPF_JIT, and is 6.1 or later");

	attach_to_event(skel->progs.follow_exec, "sched/sched_process_exec");
	attach_to_event(skel->progs.on_syscall_exit,
			settings->branch_logs ? FOLLOWED_EXIT : "raw_syscalls/sys_exit");
	attach_to_event(skel->progs.on_signal, "signal/signal_deliver");
	attach_to_event(skel->progs.on_task_exit, "sched/sched_process_exit");
	attach_to_event(skel->progs.on_completion, COMPLETION);
	attach_to_event(skel->progs.on_overflow, OVERFLOW);
}

void mark_process(pid_t pid, enum mark mark)
{
	skel->bss->marks[pid] = mark;
}

/* Have a kernel with branch logs follow the tasks that are marked or in the cgroup. */
void follow_targets(void)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);

	if (skel->rodata->settings.branch_logs &&
	    bpf_prog_test_run_opts(bpf_program__fd(skel->progs.follow_targets), &run))
		die_errno("cannot tell the kernel which tasks to trace");
}

/*
 * Read the kernel's memory through BPF, as /proc/kcore is often missing or locked.
 *
 * Return: how many bytes there were before the first page that cannot be read.
 */
size_t read_kernel(void *bytes, __u64 addr, size_t size)
{
	size_t done = 0;

	while (done < size) {
		__u64 at = addr + done, args[] = { at, MIN(size - done, MAX_READ - at % MAX_READ) };

		LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = args, .ctx_size_in = sizeof(args));

		if (bpf_prog_test_run_opts(bpf_program__fd(skel->progs.read_bytes), &run) ||
		    run.retval)
			break;

		memcpy(bytes + done, skel->bss->bytes_read, args[1]);
		done += args[1];
	}

	return done;
}

/*
 * How often the kernel has skipped a @program, for any task, because one was running already.
 * A program that is not loaded has a negative file descriptor.
 */
__u64 count_misses(int program)
{
	struct bpf_prog_info info = {};
	__u32 size = sizeof(info);

	if (program >= 0)
		bpf_prog_get_info_by_fd(program, &info, &size);

	return info.recursion_misses;
}

static void *close_event(void *fd)
{
	close((long)fd);
	return NULL;
}

/* Each waits for RCU, so let them do that together, and while the probes go. */
void close_tracepoints(void)
{
	pthread_t thread;

	while (nr_events) {
		long fd = events[--nr_events];

		if (pthread_create(&thread, NULL, close_event, (void *)fd))
			close(fd);
		else
			pthread_detach(thread);
	}
}

void detach_programs(void)
{
	branchsnap__detach(skel);
}
