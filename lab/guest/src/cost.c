// SPDX-License-Identifier: GPL-2.0
/*
 * Count register accesses and guest instructions.
 *
 * Usage: cost [accesses|syscall]
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "branch_probes.h"
#include "meter.h"

#define BATCH		20
#define TRIGGER		1
#define CALL_STACK	(BR_USER | PERF_SAMPLE_BRANCH_CALL_STACK)
#define MANY_EVENTS	1000

/* On Power, a kprobe counts the reads of BHRB slots. */
static struct event slot_reads = NO_EVENT;

/* Leave out the figures that only the benchmark wants, and that take long. */
static bool only_accesses;

static long accesses(void)
{
#ifdef __x86_64__
	unsigned int count = 0x4c414200;	/* the lab's CPUID leaf */

	asm volatile("cpuid" : "+a"(count) : : "ebx", "ecx", "edx");
	return count;
#elif defined(__aarch64__)
	long count;

	asm volatile("mrs %0, s3_3_c15_c15_0" : "=r"(count));	/* the lab's register */
	return count;
#else
	return event_read(&slot_reads).value;
#endif
}

static double measure(long (*meter)(void), void (*action)(void))
{
	return least_cost(meter, action, BATCH);
}

static double measure_accesses(void (*action)(void))
{
	double count;

#ifdef __PPC64__
	struct perf_event_attr attr = kprobe_attr("read_bhrb", false, 0);

	attr.sample_type = 0;
	attr.sample_period = 0;
	if (event_open(&slot_reads, attr))
		errx(1, "cannot probe read_bhrb");
#endif
	count = measure(accesses, action);
	event_close(&slot_reads);

	/* An optimized kprobe is removed some time after its event is closed. */
	sleep(2);
	return count;
}

static void system_call(void)
{
	syscall(SYS_getppid);
}

static char *pages;

static void page_fault(void)
{
	asm volatile("" : : "r"(*pages));
	pages += getpagesize();
}

/* Fill the recorder before the fault, so that each sample reads the same number of entries. */
static void fault_after_loop(void)
{
	user_spin(40);
	page_fault();
}

/* The kernel takes the fault, as it writes to a new page. */
static void kernel_fault(void)
{
	syscall(SYS_getcpu, pages, NULL, NULL);
	pages += getpagesize();
}

static void map_pages(void)
{
	size_t size = 2L * BATCHES * BATCH * getpagesize();

	pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(pages, size, MADV_NOHUGEPAGE);
}

static void yield(void)
{
	sched_yield();
}

/* Two real-time tasks that yield take strict turns. */
static pid_t start_partner(void)
{
	struct sched_param realtime = { .sched_priority = 1 };
	pid_t partner;

	sched_setscheduler(0, SCHED_FIFO, &realtime);
	partner = fork();
	if (partner < 0)
		err(1, "cannot start the second task");
	while (!partner)
		sched_yield();

	return partner;
}

static void stop_partner(pid_t partner)
{
	struct sched_param normal = {};

	kill(partner, SIGKILL);
	waitpid(partner, NULL, 0);
	sched_setscheduler(0, SCHED_OTHER, &normal);
}

static void hot_paths(const char *kind, const char *unit, double (*cost)(void (*action)(void)))
{
	pid_t partner;

	printf("%s: system-call%s %.1f\n", kind, unit, cost(system_call));
	map_pages();
	printf("%s: page-fault%s %.1f\n", kind, unit, cost(page_fault));
	map_pages();
	printf("%s: kernel-page-fault%s %.1f\n", kind, unit, cost(kernel_fault));

	partner = start_partner();
	printf("%s: context-switch%s %.1f\n", kind, unit, cost(yield) / 2);
	stop_partner(partner);
}

static double measure_instructions(void (*action)(void))
{
	return measure(instructions, action);
}

/* With nothing attached, and then with the recorder on standby for an oops. */
static void without_users(void)
{
	int fd = open("/proc/sys/kernel/oops_branches", O_WRONLY);

	/* perf leaves its scheduler hooks on for a second after the last event. */
	sleep(2);
	hot_paths("idle", "", measure_instructions);

	if (pwrite(fd, "1", 1, 0) == 1) {
		hot_paths("standby", "", measure_instructions);
		hot_paths("standby", "-accesses", measure_accesses);
		if (pwrite(fd, "0", 1, 0) != 1)
			err(1, "cannot turn oops_branches off");
	}

	close(fd);
}

/* A context switch with a dummy event on the CPU, on one of the two tasks, and on each. */
static void context_switches(void)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_DUMMY, 0, BR_ALL);
	pid_t partner = start_partner();
	struct event own, other;

	if (!event_open_cpu(&own, attr)) {
		printf("software: switch-accesses-cpu %.0f\n", measure_accesses(yield) / 2);
		event_close(&own);

		if (event_open(&own, attr))
			errx(1, "cannot open a dummy event for this task");
		printf("software: switch-accesses-one-task %.0f\n", measure_accesses(yield) / 2);

		if (event_open_at(&other, attr, partner, -1, -1, 0))
			errx(1, "cannot open a dummy event for another task");
		printf("software: switch-accesses-two-tasks %.0f\n", measure_accesses(yield) / 2);
		event_close(&other);
		event_close(&own);
	}

	stop_partner(partner);
}

/*
 * A context switch with call stacks.  A row's suffix is how many tasks have an event, or
 * 0 for an event on the CPU.
 */
static void stack_switches(const char *kind, struct perf_event_attr attr)
{
	pid_t partner = start_partner();
	struct event own, other = NO_EVENT;

	for (int tasks = 0; tasks <= 2; tasks++) {
		if (event_open_at(&own, attr, tasks ? 0 : -1, tasks ? -1 : 0, -1, 0) ||
		    (tasks == 2 && event_open_at(&other, attr, partner, -1, -1, 0)))
			break;

		printf("software: stack-switch-accesses-%s-%d %.0f\n", kind, tasks,
		       measure_accesses(yield) / 2);
		printf("software: stack-switch-instructions-%s-%d %.0f\n", kind, tasks,
		       measure(instructions, yield) / 2);
		event_close(&other);
		event_close(&own);
	}

	stop_partner(partner);
}

static void call(void)
{
	call_target(BRANCHES_IN_TASK);
}

/*
 * Print "cost: PROBE MODE" and three pairs of accesses and instructions: for a snapshot
 * of 4 entries, for one of all entries, and for a hold that the program does not read.
 */
static void probe_costs(struct branch_probes *skel, const struct probe *probe, const char *mode)
{
	void (*trigger)(void) = probe->kind == ON_TRACEPOINT ? hit_tracepoint : call;
	double bare = measure(instructions, trigger), count;
	struct bpf_link *link = attach_probe(skel, probe->name);

	printf("cost: %s %s", probe->name, mode);
	for (int column = 0; column < 3; column++) {
		skel->bss->size = column ? FULL_SIZE : 4 * ENTRY_SIZE;
		skel->bss->ignore = column == 2;
		trigger();

		if (skel->bss->result <= 0 || (column == 2 && !skel->rodata->flags)) {
			printf(" - -");
			continue;
		}

		/* Power's counting kprobe cannot fire inside a kprobe or a perf tracepoint. */
		count = measure_accesses(trigger);
		printf(count || column == 2 ? " %.0f" : " -", count);
		printf(" %.0f", measure(instructions, trigger) - bare);
	}

	putchar('\n');
	bpf_link__destroy(link);
}

/* Count the accesses of all probes that ask for holds, on a CPU whose recorder is off. */
static void recorder_off(struct branch_probes *skel)
{
	struct bpf_link *links[NR_PROBES];

	skel->bss->ignore = false;
	for (int i = 0; i < NR_PROBES; i++)
		links[i] = attach_probe(skel, probes[i].name);

	printf("software: hook-accesses-recorder-off %.0f\n",
	       measure_accesses(call) + measure_accesses(hit_tracepoint));

	for (int i = 0; i < NR_PROBES; i++)
		bpf_link__destroy(links[i]);
}

static void snapshots(__u64 flags)
{
	struct branch_probes *skel = load_probes(flags);
	struct event event;

	if (!skel || event_open_cpu(&event, cycles_attr(0, BR_ALL)))
		errx(1, "cannot load the probes or start the recorder");

	for (int i = 0; i < NR_PROBES; i++)
		probe_costs(skel, &probes[i], flags ? "held" : "plain");

	event_close(&event);
	if (flags && skel->bss->result > 0)
		recorder_off(skel);
	branch_probes__destroy(skel);
}

/* The accesses of a page fault with one event, and with ten events that use three filters. */
static void ten_events(void)
{
	static const __u64 filters[] = { BR_ANY, PERF_SAMPLE_BRANCH_COND, PERF_SAMPLE_BRANCH_CALL };
	struct event events[10];
	int nr;

	for (nr = 0; nr < 10; nr++) {
		if (event_open(&events[nr], software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1,
							  BR_USER | filters[nr % 3])))
			break;

		if (nr == 0 || nr == 9) {
			map_pages();
			printf("software: fault-accesses-%s %.0f\n",
			       nr ? "ten-events" : "one-event",
			       measure_accesses(fault_after_loop));
		}
	}

	while (nr--)
		event_close(&events[nr]);
}

/* Measure page-fault events that never overflow, then many that always do but have no ring. */
static void software_events(void)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1 << 30,
						    BR_ANY | BR_USER);
	struct rlimit files = { 2 * MANY_EVENTS, 2 * MANY_EVENTS };
	struct event event;
	double bare;
	int nr = 0;

	map_pages();
	bare = measure(instructions, page_fault);
	if (event_open(&event, attr))
		return;

	map_pages();
	printf("software: accesses-without-overflow %.0f\n", measure_accesses(page_fault));
	event_close(&event);

	if (only_accesses)
		return;

	setrlimit(RLIMIT_NOFILE, &files);
	attr.sample_period = 1;
	for (int events = 10; events <= MANY_EVENTS; events *= 10) {
		for (; nr < events; nr++)
			if (syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) < 0)
				err(1, "cannot open %d events", events);

		map_pages();
		printf("software: instructions-per-sample-of-%d %.0f\n", events,
		       (measure(instructions, page_fault) - bare) / events);
	}
}

static void open_and_close(void)
{
	close(open("/tmp", O_RDONLY));
}

/* While branchsnap traces this process or another. */
static int system_calls(void)
{
	pin_to_cpu(0);
	printf("%.0f\n", measure_accesses(open_and_close));
	return 0;
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "syscall"))
		return system_calls();

	only_accesses = argc > 1;
	if (branch_setup())
		errx(1, "cannot load bpf_test_branches.ko from this directory");

	if (!only_accesses)
		without_users();
	snapshots(0);
	snapshots(TRIGGER);
	context_switches();
	if (!only_accesses) {
		stack_switches("dummy", software_attr(PERF_COUNT_SW_DUMMY, 0, CALL_STACK));
		stack_switches("cycles", cycles_attr(0, CALL_STACK));
	}
	ten_events();
	software_events();
	return 0;
}
