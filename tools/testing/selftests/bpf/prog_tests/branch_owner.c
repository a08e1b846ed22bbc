// SPDX-License-Identifier: GPL-2.0
/*
 * A snapshot or a sample has the history that was asked for, and nobody else's.
 */
#include "branch_test.h"
#include "branch_owner.skel.h"

#define NOBODY		65534
#define PARANOID	"/proc/sys/kernel/perf_event_paranoid"

static struct branch_probes *skel;

static struct perf_event_attr dummy(__u64 filter)
{
	return software_attr(PERF_COUNT_SW_DUMMY, 0, filter);
}

static struct perf_event_attr in_user_space(struct perf_event_attr attr)
{
	attr.exclude_kernel = 1;
	attr.exclude_hv = 1;
	return attr;
}

static void owner_destroy(struct branch_owner **owner)
{
	branch_owner__destroy(*owner);
}

#define DECLARE_PROBE(name) \
	struct branch_owner *(name) __attribute__((cleanup(owner_destroy))) = NULL

/* Log this task's snapshots at the entry of @func. */
static bool probe(struct branch_owner **owner, const char *func, bool twice)
{
	*owner = branch_owner__open();
	if (!ASSERT_OK_PTR(*owner, "open"))
		return false;

	(*owner)->rodata->twice = twice;
	(*owner)->bss->pid = getpid();
	return ASSERT_OK(bpf_program__set_attach_target((*owner)->progs.at_entry, 0, func) ?:
			 branch_owner__load(*owner) ?: branch_owner__attach(*owner), func);
}

static long logged(struct branch_owner *owner, int i, struct stack *stack)
{
	stack_from(stack, owner->bss->taken[i].entries, owner->bss->taken[i].result);
	return owner->bss->taken[i].result;
}

/* Each snapshot of @owner must fail, or end at its own call.  Return how many succeeded. */
static int expect_own(struct branch_owner *owner)
{
	struct stack stack;
	int own = 0;

	owner->bss->pid = -1;
	ASSERT_GT(owner->bss->nr_logged, 0, "hits");

	for (int i = 0; i < owner->bss->nr_logged; i++) {
		if (logged(owner, i, &stack) == -ENOENT)
			continue;
		if (!ASSERT_EQ(find_between(&stack, NULL, "perf_branch_snapshot"), 0, "its call")) {
			print_stack(&stack);
			break;
		}
		own++;
	}

	return own;
}

static void spin_until_full(struct branch_owner *owner, int nr)
{
	for (int i = 0; i < 1000 && READ_ONCE(owner->bss->nr_logged) < nr; i++)
		user_spin(100000);
}

/* Anybody may open a user-only clock event.  It must cost probes in the interrupt nothing. */
static void timer_beside_clock(void)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_CPU_CLOCK, 1000000, USER_ANY);
	int samples = 0, own = 0;
	struct stack stack;
	DECLARE_EVENT(sampler);
	DECLARE_EVENT(clock);
	DECLARE_PROBE(owner);

	if (!need_kernel_branches() ||
	    !ASSERT_OK(event_open(&sampler, kprobe_attr("account_process_tick", false, BR_ALL)),
		       "root's event") ||
	    !ASSERT_OK(event_open(&clock, in_user_space(attr)), "clock") ||
	    !probe(&owner, "update_process_times", false))
		return;

	spin_until_full(owner, 9);
	own = expect_own(owner);
	ASSERT_EQ(own, owner->bss->nr_logged, "snapshots");

	for (own = 0; event_next(&sampler, &stack) > 0; samples++)
		own += !find_between(&stack, NULL, "account_process_tick");
	ASSERT_GT(samples, 0, "root's samples");
	ASSERT_EQ(own, samples, "those that lead to the probe");
}

/* The recorder stands still in these places, for reasons that are not the probe's. */
static void while_stopped(const char *func, __u64 filter)
{
	DECLARE_EVENT(event);
	DECLARE_PROBE(owner);

	if (!need_kernel_branches() || !probe(&owner, func, false) ||
	    !ASSERT_OK(event_open(&event, cycles_attr(200003, filter)), "open"))
		return;

	spin_until_full(owner, 9);
	expect_own(owner);
}

static void in_overflow_handler(void)
{
	while_stopped("perf_event_overflow", BR_KERNEL | PERF_SAMPLE_BRANCH_ANY_CALL);
}

static void in_disabled_pmu(void)
{
	while_stopped("perf_event_update_userpage", BR_ALL);
}

/* At this probe the new task is current, and the recorder still has the old one's branches. */
static void in_switch(void)
{
	struct stack stack;
	int foreign = 0;
	pid_t child;
	DECLARE_EVENT(event);
	DECLARE_PROBE(owner);

	if (!ASSERT_OK(event_open_cpu(&event, dummy(USER_ANY)), "open") ||
	    !probe(&owner, "__perf_event_task_sched_in", false))
		return;

	child = fork();
	while (!child)
		user_spin(1000000);

	owner->bss->nr_logged = 0;
	for (int i = 0; i < 10; i++)
		sleep_briefly();
	stop_child(child);

	ASSERT_GT(owner->bss->nr_logged, 0, "hits");
	for (int i = 0; i < owner->bss->nr_logged; i++)
		foreign += logged(owner, i, &stack) > 0 && find_spin(&stack) >= 0;
	ASSERT_EQ(foreign, 0, "snapshots with the other task's branches");
}

/* The old program makes many indirect calls just before its exec, and the new one few. */
static void after_exec(void)
{
	__u64 filter = BR_USER | PERF_SAMPLE_BRANCH_IND_CALL;
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1, filter);
	static const char * const argv[] = { "/bin/true", NULL };
	int samples = 0, old = 0;
	struct stack stack;
	pid_t child;
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open_cpu(&event, in_user_space(attr)), "open"))
		return;

	child = fork();
	if (!child) {
		long path = (long)*argv;

		/* No page fault may come between the calls and the exec. */
		user_syscall(__NR_getpid, 0, 0, 0);
		user_spin(100);
		_exit(user_syscall(__NR_execve, path, (long)argv, 0));
	}
	waitpid(child, NULL, 0);

	while (event_next(&event, &stack) > 0) {
		samples += stack.pid == child;
		for (int i = 0; stack.pid == child && i < stack.nr; i++)
			old += in_spin(stack.entry[i].from);
	}

	ASSERT_GT(samples, 0, "samples");
	ASSERT_EQ(old, 0, "entries of the old program");
}

enum outcome { RIGHT, REFUSED, WRONG, NO_SUCH_EVENT };

static enum outcome fire_beside(struct perf_event_attr attr)
{
	struct stack stack;
	DECLARE_EVENT(event);

	attr.pinned = 1;
	if (setuid(NOBODY) || event_open(&event, in_user_space(attr)))
		return NO_SUCH_EVENT;

	if (measure_waste(skel, ON_RETURN, &stack) >= 0)
		return RIGHT;

	return skel->bss->result == -ENOENT ? REFUSED : WRONG;
}

/* What does a snapshot show of a task that has no privilege, and has opened @attr for itself? */
static enum outcome outcome_beside(struct perf_event_attr attr)
{
	int status;

	if (!fork())
		_exit(fire_beside(attr));

	wait(&status);
	return WIFEXITED(status) ? WEXITSTATUS(status) : WRONG;
}

static void expect_own_filter(struct perf_event_attr ours)
{
	__u64 calls = BR_USER | PERF_SAMPLE_BRANCH_ANY_CALL;
	enum outcome outcome;
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open_cpu(&event, ours), "open"))
		return;

	outcome = outcome_beside(cycles_attr(0, calls));
	ASSERT_TRUE(outcome == RIGHT || outcome == REFUSED, "beside a filter for calls");
	ASSERT_NEQ(outcome_beside(cycles_attr(0, USER_ANY)), WRONG, "beside a user-only filter");
	ASSERT_NEQ(outcome_beside(cycles_attr(0, BR_USER | PERF_SAMPLE_BRANCH_CALL_STACK)), WRONG,
		   "beside a call stack");

	/* An event that has had to wait gets its turn at the next rotation. */
	usleep(50000);
	expect_path(skel, ON_RETURN, machine.depth);
}

static void filter_of_dummy(void)
{
	expect_own_filter(dummy(BR_ALL));
}

/* On Intel, the task's pinned event keeps this one waiting. */
static void filter_of_counter(void)
{
	expect_own_filter(cycles_attr(0, BR_ALL));
}

static void filter_of_sampler(void)
{
	expect_own_filter(cycles_attr(100000007, BR_ALL));
}

/* The tracer has no event here, so it must not be served by the task's. */
static void filter_of_nobody(void)
{
	ASSERT_EQ(outcome_beside(cycles_attr(0, USER_ANY)), REFUSED, "beside a counter");
	ASSERT_EQ(outcome_beside(dummy(USER_ANY)), REFUSED, "beside a software event");
}

/* An event that the recorder cannot serve must not blind a tracer that it does serve. */
static void unserved_neighbour(void)
{
	DECLARE_EVENT(event);

	if (need_kernel_branches() &&
	    ASSERT_OK(event_open_cpu(&event, cycles_attr(0, BR_KERNEL | BR_ANY)), "open"))
		ASSERT_EQ(outcome_beside(dummy(USER_ANY)), RIGHT, "outcome");
}

/* The kernel's branches during the first snapshot are missing, so the second ends there. */
static void after_a_snapshot(void)
{
	struct stack stack;
	int end;
	DECLARE_EVENT(event);
	DECLARE_PROBE(owner);

	if (!need_kernel_branches() || !ASSERT_OK(event_open_cpu(&event, dummy(BR_ALL)), "open") ||
	    !probe(&owner, "bpf_branches_target", true))
		return;

	call_target(BRANCHES_IN_TASK);
	ASSERT_GT(logged(owner, 0, &stack), 0, "result");
	end = find_between(&stack, "perf_branch_resume", NULL);
	if (!ASSERT_TRUE(end < 0 || end == stack.nr - 1, "nothing is older than the restart"))
		print_stack(&stack);
}

/* A counter's interrupt comes late.  The branches until then must not go missing in silence. */
static void expect_no_skid(struct perf_event_attr counter_attr)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1, USER_ANY);
	int whole = 0, broken = 0;
	struct stack stack;
	DECLARE_EVENT(counter);
	DECLARE_EVENT(event);

	counter_attr.disabled = 1;
	if (!ASSERT_OK(event_open(&event, in_user_space(attr)), "open") ||
	    !ASSERT_OK(event_open(&counter, in_user_space(counter_attr)), "counter"))
		return;

	for (int i = 0; i < 1000; i++) {
		/* One overflow, which comes a little earlier in each turn. */
		__u64 period = 2000;

		ioctl(counter.fd, PERF_EVENT_IOC_PERIOD, &period);
		ioctl(counter.fd, PERF_EVENT_IOC_ENABLE, 0);
		user_spin(1 + i % 250);
		fault_through(user_store);
		ioctl(counter.fd, PERF_EVENT_IOC_DISABLE, 0);

		while (event_next(&event, &stack) > 0) {
			if (!stack.nr || stack.ip - user_store_path.hop[PATH_HOPS - 1].to > 16)
				continue;
			whole += !find_path(&stack, &user_store_path);
			broken += !!find_path(&stack, &user_store_path);
		}
	}

	ASSERT_GT(whole, 0, "samples with the path");
	ASSERT_EQ(broken, 0, "samples that lack a part of it");
}

static void skid_of_plain_counter(void)
{
	struct perf_event_attr attr = cycles_attr(2000, 0);

	attr.sample_type = PERF_SAMPLE_IP;
	expect_no_skid(attr);
}

static void skid_of_branch_counter(void)
{
	expect_no_skid(cycles_attr(2000, USER_ANY));
}

#ifdef __x86_64__
/* With so short a period, a sample would reach back past the gap of the overflow before it. */
static void skid_of_own_counter(void)
{
	struct perf_event_attr attr = branch_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS,
						  23, USER_ANY);
	int steps = 0, gaps = 0;
	struct stack stack;
	DECLARE_EVENT(event);

	attr.disabled = 1;
	if (!ASSERT_OK(event_open(&event, in_user_space(attr)), "open"))
		return;

	ioctl(event.fd, PERF_EVENT_IOC_ENABLE, 0);
	user_spin(200);
	ioctl(event.fd, PERF_EVENT_IOC_DISABLE, 0);

	while (event_next(&event, &stack) > 0) {
		for (int i = 0; i + 1 < stack.nr; i++) {
			if (!in_spin(stack.entry[i].from) || !in_spin(stack.entry[i + 1].to))
				continue;
			steps++;
			gaps += stack.entry[i].from < stack.entry[i + 1].to;
		}
	}

	ASSERT_GT(steps, 0, "steps from one entry to the next");
	ASSERT_EQ(gaps, 0, "those that go backwards");
}

/* A debug exception stops the LBR.  It must run again before the task can leave the CPU. */
static void after_debug_exception(void)
{
	DECLARE_EVENT(event);
	DECLARE_PROBE(owner);

	if (!ASSERT_OK(event_open_cpu(&event, dummy(BR_ALL)), "open") ||
	    !probe(&owner, "send_sigtrap", false))
		return;

	if (!fork()) {
		owner->bss->pid = getpid();
		signal(SIGTRAP, _exit);
		asm volatile(".byte 0xf1");	/* INT1, which Clang does not know */
		_exit(0);
	}
	wait(NULL);

	ASSERT_EQ(expect_own(owner), 1, "snapshots");
}
#endif

#ifdef __PPC64__
#define EBB_CYCLES	0x800000000001001eULL

/* Sleep, and then stop the BHRB and read it, with no branch in between. */
static void sleep_and_read(__u64 *slots)
{
	struct timespec time = { .tv_nsec = 200000 };

	asm volatile("li 0, %[nr]; mr 3, %[time]; li 4, 0; sc\n"
		     "mfspr 3, 779; rlwinm 4, 3, 0, 6, 4; mtspr 779, 4; isync\n"
		     ".set slot, 0; .rept 32\n"
		     "mfbhrbe 4, slot; std 4, 8 * slot(%[slots]); .set slot, slot + 1\n"
		     ".endr; mtspr 779, 3"
		     : : [nr] "i"(__NR_nanosleep), [time] "r"(&time), [slots] "b"(slots)
		     : "r0", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12",
		       "cr0", "ctr", "xer", "memory");
}

/* A task with event-based branches reads the BHRB itself. */
static void event_based_branches(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = PERF_TYPE_RAW, .config = EBB_CYCLES,
		.pinned = 1, .exclusive = 1,
	};
	int foreign = 0;
	__u64 slots[32];
	pid_t child;
	DECLARE_EVENT(recorder);
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open_cpu(&recorder, dummy(USER_ANY)), "dummy") ||
	    !ASSERT_OK(event_open(&event, in_user_space(attr)), "open"))
		return;

	child = fork();
	while (!child)
		user_spin(1000000);

	for (int i = 0; i < 10; i++) {
		sleep_and_read(slots);
		for (int slot = 0; slot < ARRAY_SIZE(slots); slot++)
			foreign += in_spin(slots[slot]);
	}

	stop_child(child);
	ASSERT_EQ(foreign, 0, "slots of the other task");
}

/* POWER10 has a filter for indirect calls, and no use for an event without user space. */
static void power10_filters(void)
{
	__u64 filter = BR_USER | PERF_SAMPLE_BRANCH_IND_CALL;
	int deepest = 0;
	struct stack stack;
	DECLARE_EVENT(event);

	if (machine.kernel)
		return test__skip();

	ASSERT_EQ(event_open(&event, cycles_attr(0, BR_KERNEL | BR_ANY)), -EOPNOTSUPP, "kernel");
	event_close(&event);
	if (!ASSERT_OK(event_open(&event, cycles_attr(100003, filter)), "open"))
		return;

	user_spin(100000);
	while (event_next(&event, &stack) > 0)
		deepest = MAX(deepest, stack.nr);
	ASSERT_EQ(deepest, machine.depth / 2, "indirect calls, of two slots each");
}
#endif

void serial_test_branch_owner(void)
{
	char paranoid[16] = "";
	int fd;

	if (!branch_test_begin())
		return;

	RUN(timer_beside_clock);
	RUN(in_overflow_handler);
	RUN(in_disabled_pmu);
	RUN(in_switch);
	RUN(after_exec);
	RUN(after_a_snapshot);
	RUN(skid_of_plain_counter);
	RUN(skid_of_branch_counter);
#ifdef __x86_64__
	RUN(skid_of_own_counter);
	RUN(after_debug_exception);
#endif
#ifdef __PPC64__
	RUN(event_based_branches);
	RUN(power10_filters);
#endif

	fd = open(PARANOID, O_RDWR);
	skel = load_probes(0);
	if (ASSERT_OK_PTR(skel, "load") &&
	    ASSERT_GT(read(fd, paranoid, sizeof(paranoid) - 1), 0, "paranoid")) {
		ASSERT_EQ(pwrite(fd, "2", 1, 0), 1, "set the level");
		skel->links.fexit = attach_probe(skel, "fexit");
		RUN(filter_of_dummy);
		RUN(filter_of_counter);
		RUN(filter_of_sampler);
		RUN(filter_of_nobody);
		RUN(unserved_neighbour);
		ASSERT_GT(pwrite(fd, paranoid, strlen(paranoid), 0), 0, "restore the level");
	}

	close(fd);
	branch_probes__destroy(skel);
	branch_teardown();
}
