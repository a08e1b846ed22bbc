// SPDX-License-Identifier: GPL-2.0
/*
 * The drain: the thread that empties the BPF ring buffer, and that ends the tracing.
 *
 * It has a real-time priority, or thousands of traced threads would each get as much of the CPU
 * as it does, and fill the ring.  So it must wait for nothing but its file descriptors.
 */
#include <bpf/libbpf.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/internal.h"
#include "branchsnap.skel.h"

/* Look at the other file descriptors after this many messages, however fast they come. */
#define BATCH		1024
/* After a record, let others gather for this long.  Then sleep until the next one wakes us. */
#define GATHER_MS	5

/* What wakes the drain.  From PROCESSES on, it is the end of that traced process. */
enum { RING, SIDEBAND, STOP, CGROUP, PROCESSES };

static const struct request *request;
static int epoll_fd, stop_fd, cgroup_events, nr_gone;
static unsigned long records, dropped;
/* For each CPU, whether it has come or gone since the drain last looked. */
static bool *cpus_changed;
static int nr_cpus;
static __u32 cpu_messages;
/* The index of the process whose run it is, if the command may be run again. */
static atomic_int run;

static bool have_enough(void)
{
	return request->count && records == request->count;
}

static bool is_finished(void)
{
	return have_enough() && !request->again;
}

static void on_message(void *message)
{
	const struct head *head = message;
	enum fate fate = NO_RECORD;

	switch (head->type) {
	case MESSAGE_PAGE:
		fate = have_enough() ? NO_RECORD : take_page(message);
		break;
	case MESSAGE_CALL:
	case MESSAGE_SIGNAL:
		fate = have_enough() ? NO_RECORD : take_snapshot(message);
		break;
	case MESSAGE_LOAD:
	case MESSAGE_UNLOAD:
		read_sideband();
		take_module(message, skel->rodata->settings.tracer && !skel->bss->stopped);
		break;
	case MESSAGE_CPU:
		cpus_changed[head->number % nr_cpus] = true;
		cpu_messages++;
		break;
	case MESSAGE_DETAIL:
		take_detail(message);
		break;
	case MESSAGE_TEXT:
		take_text(message);
		break;
	case MESSAGE_EXEC:
		take_exec(message);
		break;
	case MESSAGE_EXIT:
		take_exit(message, request->command && head->pid == (__u32)request->pids[run]);
		break;
	case MESSAGE_NO_EVENTS:
		record_thread(head->tid);
		break;
	}

	records += fate == QUEUED;
	dropped += fate == DROPPED;
}

/* Return: how many messages it has taken, which is at most @limit. */
static int take_some(int limit)
{
	int nr = 0;

	while (nr < limit && !is_finished() && take_message(on_message))
		nr++;

	return nr;
}

static void take_cpus(void)
{
	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		if (cpus_changed[cpu]) {
			record_cpu(cpu);
			trace_cpu(cpu);
		}
		cpus_changed[cpu] = false;
	}

	skel->bss->cpu_changes_taken = cpu_messages;
}

static void end_run(void)
{
	skel->bss->stopped = true;
	take_some(INT_MAX);
	switch_function_events(false);
	records = 0;
	queue_chunk(new_chunk(CHUNK_RUN, 0));
}

/* The children of an earlier run may live on. */
void capture_again(void)
{
	memset(skel->bss->marks, MARK_NONE, sizeof(skel->bss->marks));
	mark_process(request->pids[++run], MARK_BEFORE_EXEC);
	follow_targets();
	switch_function_events(true);
	skel->bss->stopped = false;
}

/* Wait for up to @timeout milliseconds.  Return: false if tracing must end. */
static bool wait_for_work(int timeout)
{
	struct epoll_event events[8];
	int nr = epoll_wait(epoll_fd, events, ARRAY_SIZE(events), timeout);

	for (int i = 0; i < nr; i++) {
		__u32 source = events[i].data.u32;

		if (source == STOP || (source == CGROUP && cgroup_has_gone(cgroup_events)))
			return false;
		if (source == SIDEBAND)
			read_sideband();
		if (source < PROCESSES)
			continue;

		/* Another process may get the ID. */
		mark_process(request->pids[source - PROCESSES], MARK_NONE);
		if (request->again && source == (__u32)(PROCESSES + run))
			end_run();
		else if (!request->again && ++nr_gone == request->nr_pids)
			return false;
	}

	return true;
}

static void take_messages(void)
{
	int timeout = GATHER_MS;

	while (!is_finished() && wait_for_work(timeout)) {
		unsigned long before = records + dropped;
		bool slept = skel->bss->drain_sleeps;
		int taken = take_some(BATCH);

		take_cpus();

		/* A message that is still being written holds up those after it. */
		skel->bss->drain_sleeps = records + dropped == before && !has_messages();

		/* A program may just have seen us awake, so look once more before a long sleep. */
		timeout = taken == BATCH ? 0 : slept && skel->bss->drain_sleeps ? -1 : GATHER_MS;
	}
}

static __u32 at_most(__u64 count)
{
	return count < UINT_MAX ? count : UINT_MAX;
}

static void *drain(void *unused)
{
	int on_syscall_exit = bpf_program__fd(skel->progs.on_syscall_exit);
	__u64 early_misses = count_misses(on_syscall_exit);
	struct end_chunk end;

	/*
	 * A real-time thread would preempt the program at a named function, and the kernel
	 * skips that for other tasks meanwhile.  And a cgroup may allow no such threads.
	 */
	if ((request->mode != MODE_SYSCALLS && skel->rodata->settings.tracer != TRACER_SESSION) ||
	    pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param) { 1 }))
		setpriority(PRIO_PROCESS, gettid(), PRIO_MIN);

	take_messages();

	/* Take the rest while the probes are there, as the code must match the branches. */
	skel->bss->stopped = true;
	end.missed = at_most(count_misses(on_syscall_exit) - early_misses);
	take_some(INT_MAX);

	close_tracepoints();
	detach_everywhere();
	detach_probes();
	detach_hooks();

	/* These are from programs that were running when we stopped them. */
	take_some(INT_MAX);

	if (skel->bss->cancelled)
		warnx("system calls that a debugger has cancelled, and may have made fail: %llu",
		      (unsigned long long)skel->bss->cancelled);

	end.skipped = at_most(count_probe_misses());
	end.forks = at_most(count_misses(bpf_program__fd(skel->progs.follow_fork)) +
			    count_misses(bpf_program__fd(skel->progs.follow_migration)));
	end.dropped = at_most(skel->bss->dropped + dropped);
	queue_chunk(append(new_chunk(CHUNK_END, 0), &end, sizeof(end)));

	/* A command may run on for long, and should not pay for us. */
	stop_recorder();
	detach_programs();
	return NULL;
}

static void watch(int fd, __u32 source, __u32 flags)
{
	struct epoll_event event = { .events = EPOLLIN | flags, .data.u32 = source };

	if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event))
		die_errno("cannot wait for records");
}

/* Find the processes of @request.  Do this first, so that a wrong ID fails at once. */
void follow_processes(const struct request *request)
{
	epoll_fd = epoll_create1(EPOLL_CLOEXEC);

	for (int i = 0; i < request->nr_pids; i++) {
		int pidfd = syscall(SYS_pidfd_open, request->pids[i], 0);

		if (pidfd < 0)
			die_errno("cannot follow %d, which must be a running process, not a thread",
				  request->pids[i]);
		watch(pidfd, PROCESSES + i, EPOLLONESHOT);
	}

	if (request->cgroup) {
		cgroup_events = open_cgroup(request->cgroup);
		watch(cgroup_events, CGROUP, 0);
	}
}

/* Let the programs make records, and start the drain.  @sideband is from open_sideband(). */
void start_drain(const struct request *to_capture, int sideband)
{
	sigset_t all, old;
	pthread_t thread;

	request = to_capture;
	nr_cpus = libbpf_num_possible_cpus();
	cpus_changed = must(calloc(nr_cpus, sizeof(*cpus_changed)));
	open_inbox();
	stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	/*
	 * Go by the programs' wake-ups, not by what is in the ring.  Otherwise the drain would spin
	 * on a message whose writer it has preempted, and that writer would never get to finish.
	 */
	watch(bpf_map__fd(skel->maps.messages), RING, EPOLLET);
	watch(sideband, SIDEBAND, 0);
	watch(stop_fd, STOP, 0);

	skel->bss->drain_sleeps = true;
	skel->bss->stopped = false;

	/* Signals are the caller's business. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	errno = pthread_create(&thread, NULL, drain, NULL);
	if (errno)
		die_errno("cannot start a thread");

	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_detach(thread);
}

void capture_stop(void)
{
	eventfd_write(stop_fd, 1);
}
