// SPDX-License-Identifier: GPL-2.0
/*
 * The recorder's call-stack mode, on software events.
 *
 * Most tests fire an event inside DEPTH nested calls of branch_descend(), the chain, and
 * look for those calls in the sample.  A rival is another task on the same CPU.
 */
#include "branch_test.h"
#include "cgroup_helpers.h"

#define CALL_STACK	(BR_USER | PERF_SAMPLE_BRANCH_CALL_STACK)

/* Leave room in the recorder for the action's own calls, and for the dynamic linker's. */
#define DEPTH		(machine.depth < 32 ? 6 : 12)
#define RIVAL_DEPTH	5

static struct stack stack;

/* Run @action inside @depth nested calls of this function. */
__weak noinline void branch_descend(int depth, void (*action)(void))
{
	if (depth > 1)
		branch_descend(depth - 1, action);
	else
		action();
	asm volatile("");
}

/* A rival's chain: go @depth calls deep, and keep yielding there. */
__weak noinline void branch_rival(int depth)
{
	if (depth > 1)
		branch_rival(depth - 1);

	for (int i = 0; i < INT_MAX; i++)
		sched_yield();
}

static int calls_of(void *func)
{
	int calls = 0;

	for (int i = 0; i < stack.nr; i++)
		calls += stack.entry[i].to == (unsigned long)func;

	return calls;
}

/* Does the stack have anything but this task's open calls? */
static bool is_wrong(void)
{
	return calls_of(branch_descend) > DEPTH || calls_of(branch_rival) ||
	       has_kernel_address(&stack) || find_spin(&stack) >= 0 ||
	       find_path(&stack, &user_store_path) >= 0;
}

/* Drain @event, and return how many of our samples have the whole chain. */
static int count_chains(struct event *event)
{
	int ret, whole = 0, wrong = 0;

	while ((ret = event_next(event, &stack)) > 0) {
		if (stack.pid != getpid() || in_spin(stack.ip))
			continue;
		whole += calls_of(branch_descend) == DEPTH;
		if (is_wrong() && !wrong++)
			print_stack(&stack);
	}

	if (ret || wrong)
		PRINT_FAIL("%d wrong stacks, and the ring says %d\n", wrong, ret);
	return whole;
}

static void count_down(void)
{
	for (int i = 0; i < 300000; i++)
		asm volatile("");
}

static void expect_chains(struct event *event, void (*action)(void))
{
	int good = 0;

	for (int i = 0; i < TRIES; i++) {
		branch_descend(DEPTH, action);
		good += count_chains(event) > 0;
	}

	/* Every try must succeed, except that a clock's timer can miss the loop. */
	ASSERT_GE(good, action == count_down ? GOOD_TRIES : TRIES, "tries with the whole chain");
}

static void expect_event(struct perf_event_attr attr, void (*action)(void))
{
	DECLARE_EVENT(event);

	if (ASSERT_OK(event_open(&event, attr), "open"))
		expect_chains(&event, action);
}

static struct perf_event_attr faults(__u64 filter)
{
	return software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1, filter);
}

static void fault(void)
{
	fault_through(user_store);
}

static void page_faults(void)
{
	expect_event(faults(CALL_STACK), fault);
}

static void context_switches(void)
{
	expect_event(software_attr(PERF_COUNT_SW_CONTEXT_SWITCHES, 1, CALL_STACK), sleep_briefly);
}

static void tracepoint(void)
{
	expect_event(tracepoint_attr("sched/sched_switch", CALL_STACK), sleep_briefly);
}

static void there_and_back(void)
{
	pin_to_cpu(1);
	pin_to_cpu(0);
}

/* A migration is counted as the task arrives on a CPU, just after its stack is restored. */
static void cpu_migrations(void)
{
	expect_event(software_attr(PERF_COUNT_SW_CPU_MIGRATIONS, 1, CALL_STACK), there_and_back);
}

static void cpu_clock(void)
{
	expect_event(software_attr(PERF_COUNT_SW_CPU_CLOCK, 50000, CALL_STACK), count_down);
}

static void call(void)
{
	call_target(BRANCHES_IN_TASK);
}

static void kprobe(void)
{
	expect_event(kprobe_attr("bpf_branches_target", false, CALL_STACK), call);
	expect_event(kprobe_attr("bpf_branches_target", true, CALL_STACK), call);
}

static void uprobe(void)
{
	expect_event(uprobe_attr(user_callee, CALL_STACK), user_call);
}

static __u64 watched;

static void store(void)
{
	user_store((char *)&watched);
}

static void breakpoint(void)
{
	expect_event(watchpoint_attr(&watched, CALL_STACK), store);
}

static void snapshots_with(__u64 flags)
{
	struct branch_probes *skel = load_probes(flags);
	int good = 0;
	DECLARE_EVENT(event);

	if (!ASSERT_OK_PTR(skel, "load") ||
	    !ASSERT_OK(event_open(&event, software_attr(PERF_COUNT_SW_DUMMY, 0, CALL_STACK)),
		       "open"))
		goto out;

	skel->links.fexit = attach_probe(skel, "fexit");
	for (int i = 0; i < TRIES; i++) {
		branch_descend(DEPTH, call);
		stack_from(&stack, skel->bss->buffer, skel->bss->result);
		good += calls_of(branch_descend) == DEPTH && !is_wrong();
	}
	ASSERT_EQ(good, TRIES, "snapshots with the whole chain");

	event_close(&event);
	ASSERT_EQ(fire(skel, ON_RETURN, &stack), -ENOENT, "closed");
out:
	branch_probes__destroy(skel);
}

static void snapshots(void)
{
	snapshots_with(0);
	snapshots_with(BPF_F_BRANCH_SNAPSHOT_TRIGGER);
	snapshots_with(BPF_F_BRANCH_SNAPSHOT_CALL_STACK);
}

static void snapshot_beside_history(void)
{
	struct branch_probes *skel = load_probes(BPF_F_BRANCH_SNAPSHOT_CALL_STACK);
	DECLARE_EVENT(history);
	DECLARE_EVENT(event);

	if (ASSERT_OK_PTR(skel, "load") &&
	    ASSERT_OK(event_open(&event, faults(CALL_STACK)), "open") &&
	    ASSERT_OK(event_open(&history, faults(USER_ANY)), "history")) {
		skel->links.fexit = attach_probe(skel, "fexit");
		ASSERT_EQ(fire(skel, ON_RETURN, &stack), -ENOENT, "result");
	}
	branch_probes__destroy(skel);
}

/*
 * In finish_task_switch() the next task is current, but the recorder still has the
 * previous task's stack.  A snapshot must not return that stack.
 */
static void snapshot_in_switch(void)
{
	struct branch_probes *skel = load_probes(0);
	DECLARE_EVENT(event);

	if (!ASSERT_OK_PTR(skel, "load") ||
	    !ASSERT_OK(event_open_cpu(&event, faults(CALL_STACK)), "open"))
		goto out;

	skel->links.kprobe_multi =
		bpf_program__attach_kprobe_multi_opts(skel->progs.kprobe_multi,
						      "finish_task_switch*", NULL);
	ASSERT_OK_PTR(skel->links.kprobe_multi, "attach");
	branch_descend(DEPTH, sleep_briefly);
	ASSERT_EQ(skel->bss->result, -ENOENT, "result");
out:
	branch_probes__destroy(skel);
}

/* Fork a rival on @cpu.  It opens an event with @attr, unless that is NULL. */
static pid_t start_rival(int cpu, const struct perf_event_attr *attr)
{
	pid_t rival = fork();
	struct event event;

	if (rival)
		return rival;

	if (!pin_to_cpu(cpu) && (!attr || !event_open(&event, *attr)))
		branch_rival(RIVAL_DEPTH);
	_exit(1);
}

static void stop_rival(pid_t rival)
{
	ASSERT_OK(waitpid(rival, NULL, WNOHANG), "the rival still runs");
	stop_child(rival);
}

static struct event *travelling;

static void travel(void)
{
	sleep_briefly();
	there_and_back();
	sched_yield();

	/* Only the samples from here on count. */
	travelling->ring->data_tail = travelling->ring->data_head;
	fault();
}

/* The chain must survive sleeps and migrations, with a rival on each of the two CPUs. */
static void expect_kept(struct event *event, const struct perf_event_attr *rivals)
{
	pid_t here = start_rival(0, rivals), there = start_rival(1, rivals);

	travelling = event;
	expect_chains(event, travel);
	stop_rival(here);
	stop_rival(there);
}

static void kept_for_a_task(void)
{
	const struct perf_event_attr rivals[] = {
		software_attr(PERF_COUNT_SW_DUMMY, 0, CALL_STACK),
		software_attr(PERF_COUNT_SW_DUMMY, 0, BR_ALL),
		cycles_attr(0, CALL_STACK),
		cycles_attr(0, BR_ALL),
	};
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open(&event, faults(CALL_STACK)), "open"))
		return;

	expect_kept(&event, NULL);
	for (int i = 0; i < ARRAY_SIZE(rivals); i++)
		expect_kept(&event, &rivals[i]);
}

static void kept_on_two_cpus(pid_t pid, bool inherit)
{
	struct perf_event_attr attr = faults(CALL_STACK);
	DECLARE_EVENT(event);
	DECLARE_EVENT(other);

	attr.inherit = inherit;
	if (ASSERT_OK(event_open_at(&event, attr, pid, 0, -1, 0), "open") &&
	    ASSERT_OK(event_open_at(&other, attr, pid, 1, -1, 0), "open"))
		expect_kept(&event, NULL);
}

static void kept_for_a_cpu(void)
{
	kept_on_two_cpus(-1, false);
}

static void kept_when_inherited(void)
{
	kept_on_two_cpus(0, true);
}

/* When a shallow stack is saved over a deeper one, the deeper one's calls must not come back. */
static void shallower(void)
{
	int calls = 0;
	DECLARE_EVENT(event);

	travelling = &event;
	if (!ASSERT_OK(event_open(&event, faults(CALL_STACK)), "open"))
		return;

	branch_descend(DEPTH, travel);
	branch_descend(1, travel);
	while (event_next(&event, &stack) > 0)
		if (calls_of(user_store))
			calls = calls_of(branch_descend);

	ASSERT_EQ(calls, 1, "open calls");
}

static void travel_as_child(void)
{
	there_and_back();
	fault_through(user_other_store);
}

/* A child may reuse the memory of the previous child's saved stack, but must not get its calls. */
static void expect_children(pid_t pid)
{
	struct perf_event_attr attr = faults(CALL_STACK);
	int whole = 0;
	DECLARE_EVENT(event);
	DECLARE_EVENT(other);

	attr.inherit = !pid;
	if (!ASSERT_OK(event_open_at(&event, attr, pid, 0, -1, 0), "open") ||
	    !ASSERT_OK(event_open_at(&other, attr, pid, 1, -1, 0), "open"))
		return;

	for (int depth = 1; depth <= DEPTH; depth++) {
		bool found = false;

		if (!fork()) {
			branch_descend(depth, travel_as_child);
			_exit(0);
		}
		wait(NULL);

		while (event_next(&event, &stack) > 0)
			found |= calls_of(user_other_store) && calls_of(branch_descend) == depth;
		whole += found;
	}

	ASSERT_EQ(whole, DEPTH, "children with their own chain");
}

static void kept_for_children(void)
{
	expect_children(0);
	expect_children(-1);
}

static int cgroup_tasks;

static void move_and_fault(void)
{
	if (write(cgroup_tasks, "0", 1) != 1)
		PRINT_FAIL("cannot move\n");
	travelling->ring->data_tail = travelling->ring->data_head;
	fault();
}

/*
 * If a CPU has a cgroup event, moving the task to another cgroup schedules the CPU's
 * events out and in.  The stack must survive that.
 */
static void kept_in_a_new_cgroup(void)
{
	int cgroup;
	DECLARE_EVENT(other);
	DECLARE_EVENT(event);

	if (!ASSERT_OK(setup_cgroup_environment(), "cgroups"))
		return;

	travelling = &event;
	cgroup = create_and_get_cgroup("/branches");
	cgroup_tasks = openat(cgroup, "cgroup.procs", O_WRONLY);
	if (ASSERT_OK(event_open_cpu(&event, faults(CALL_STACK)), "open") &&
	    ASSERT_OK(event_open_at(&other, faults(CALL_STACK), cgroup, 0, -1,
				    PERF_FLAG_PID_CGROUP), "open")) {
		branch_descend(DEPTH, move_and_fault);
		ASSERT_GT(count_chains(&event), 0, "samples with the whole chain");
	}

	event_close(&other);
	close(cgroup_tasks);
	close(cgroup);
	cleanup_cgroup_environment();
}

static void sleep_and_fault(void)
{
	sleep_briefly();
	fault_through(user_other_store);
}

/*
 * If perf swapped the contexts of two siblings at a context switch, the first to exit
 * would free the memory in which the survivor's stack is saved.
 */
static void kept_after_a_sibling(void)
{
	struct perf_event_attr attr = faults(CALL_STACK);
	int whole = 0;
	DECLARE_EVENT(event);

	attr.inherit = 1;
	if (!ASSERT_OK(event_open_at(&event, attr, 0, 0, -1, 0), "open"))
		return;

	for (int turns = 1; turns <= 10; turns++) {
		bool found = false;

		for (int last = 0; last < 2; last++) {
			if (fork())
				continue;
			for (int i = 0; i < turns + 20 * last; i++)
				sched_yield();
			for (int i = 0; i < 3 * last; i++)
				branch_descend(DEPTH, i ? sleep_and_fault : sleep_briefly);
			_exit(0);
		}
		wait(NULL);
		wait(NULL);

		while (event_next(&event, &stack) > 0)
			found |= calls_of(user_other_store) && calls_of(branch_descend) == DEPTH;
		whole += found;
	}

	ASSERT_EQ(whole, 10, "survivors with the whole chain");
}

static void leave(void)
{
	pin_to_cpu(1);
}

/*
 * Leave CPU 0 inside the chain, return from the chain on CPU 1, and come back.  CPU 0
 * has not seen the returns, so it must not restore the stack that it saved.
 */
static void expect_forgotten(struct perf_event_attr attr)
{
	int samples = 0, outdated = 0;
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open_cpu(&event, attr), "open"))
		return;

	branch_descend(DEPTH, leave);
	user_spin(100);
	pin_to_cpu(0);
	event.ring->data_tail = event.ring->data_head;
	fault();
	count_down();

	while (event_next(&event, &stack) > 0) {
		samples += stack.pid == getpid() && stack.nr;
		outdated += stack.pid == getpid() && (calls_of(branch_descend) || is_wrong());
	}

	/*
	 * On a CPU model that Linux does not know, SMT siblings must share one filter,
	 * so an event on CPU 1 can keep this one from running.
	 */
	if (attr.type == PERF_TYPE_HARDWARE && !event_read(&event).running) {
		test__skip();
		return;
	}

	ASSERT_GT(samples, 0, "samples with calls");
	ASSERT_EQ(outdated, 0, "samples with calls that have returned");
}

static void outdated(void)
{
	expect_forgotten(faults(CALL_STACK));
	expect_forgotten(cycles_attr(100003, CALL_STACK));
}

/* The history that CPU 1 records must not be saved and restored as the task's call stack. */
static void expect_no_history(struct perf_event_attr attr)
{
	DECLARE_EVENT(history);

	if (ASSERT_OK(event_open_at(&history, cycles_attr(0, USER_ANY), -1, 1, -1, 0), "history"))
		expect_forgotten(attr);
}

static void history_elsewhere(void)
{
	expect_no_history(faults(CALL_STACK));
}

static void history_elsewhere_for_hardware(void)
{
	expect_no_history(cycles_attr(100003, CALL_STACK));
}

/*
 * CPU 1 puts the kernel's calls on the task's stack too.  If CPU 0 restored that stack,
 * returns would pop the wrong entries, and leave calls that have returned.
 */
static void other_filter_elsewhere(void)
{
	DECLARE_EVENT(hardware);
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open(&event, faults(CALL_STACK)), "open") ||
	    !ASSERT_OK(event_open_at(&hardware, cycles_attr(0, CALL_STACK | BR_KERNEL), -1, 1, -1,
				     0), "hardware"))
		return;

	branch_descend(DEPTH, there_and_back);
	event.ring->data_tail = event.ring->data_head;
	fault();
	while (event_next(&event, &stack) > 0)
		ASSERT_EQ(calls_of(branch_descend), 0, "calls that have returned");
	ASSERT_GT(calls_of(user_store), 0, "the last call");
}

static void run_true(void)
{
	execlp("true", "true", NULL);
	_exit(1);
}

static void expect_new_program(struct perf_event_attr attr)
{
	int status, calls = 0, old = 0;
	pid_t child;
	DECLARE_EVENT(event);

	attr.inherit = 1;
	attr.exclude_kernel = 1;
	if (!ASSERT_OK(event_open_at(&event, attr, 0, 0, -1, 0), "open"))
		return;

	child = fork();
	if (!child)
		branch_descend(DEPTH, run_true);
	waitpid(child, &status, 0);

	/* The last sample with calls is the new program's. */
	while (event_next(&event, &stack) > 0) {
		if (stack.pid == child && stack.nr) {
			calls = stack.nr;
			old = calls_of(branch_descend);
		}
	}

	ASSERT_OK(status, "true");
	ASSERT_GT(calls, 0, "calls");
	ASSERT_EQ(old, 0, "calls of the old program");
}

static void across_exec(void)
{
	expect_new_program(faults(CALL_STACK));
	expect_new_program(cycles_attr(20011, CALL_STACK));
}

static void expect_empty(struct event *event)
{
	int samples = 0, entries = 0;

	event->ring->data_tail = event->ring->data_head;
	branch_descend(DEPTH, fault);
	while (event_next(event, &stack) > 0) {
		samples++;
		entries += stack.nr;
	}

	ASSERT_GT(samples, 0, "samples");
	ASSERT_EQ(entries, 0, "entries");
}

static void expect_history(struct event *event)
{
	event->ring->data_tail = event->ring->data_head;
	for (int i = 0; i < ATTEMPTS; i++)
		branch_descend(DEPTH, fault);
	ASSERT_GT(count_path(event, &user_store_path), 0, "samples with the history");
}

static void beside_software_history(void)
{
	DECLARE_EVENT(history);
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open(&event, faults(CALL_STACK)), "open") ||
	    !ASSERT_OK(event_open(&history, faults(USER_ANY)), "history"))
		return;

	expect_history(&history);
	expect_empty(&event);
	event_close(&history);
	expect_chains(&event, fault);
}

static void beside_hardware_history(void)
{
	DECLARE_EVENT(history);
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open(&event, faults(CALL_STACK)), "open") ||
	    !ASSERT_OK(event_open(&history, cycles_attr(0, USER_ANY)), "history"))
		return;

	expect_empty(&event);
	event_close(&history);
	expect_chains(&event, fault);
}

static void beside_hardware_stack(void)
{
	DECLARE_EVENT(hardware);
	DECLARE_EVENT(history);
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open(&event, faults(CALL_STACK)), "open") ||
	    !ASSERT_OK(event_open(&history, faults(USER_ANY)), "history") ||
	    !ASSERT_OK(event_open(&hardware, cycles_attr(100003, CALL_STACK)), "hardware"))
		return;

	expect_kept(&event, NULL);
	expect_chains(&hardware, count_down);
	expect_empty(&history);
	event_close(&hardware);
	expect_history(&history);
}

static struct event *neighbour;

static void close_and_fault(void)
{
	event_close(neighbour);
	sleep_briefly();
	travelling->ring->data_tail = travelling->ring->data_head;
	fault();
}

/* The stack belongs to the task, so closing one of its two events must not empty it. */
static void neighbour_leaves(void)
{
	DECLARE_EVENT(hardware);
	DECLARE_EVENT(event);

	travelling = &event;
	neighbour = &hardware;
	if (!ASSERT_OK(event_open(&event, faults(CALL_STACK)), "open") ||
	    !ASSERT_OK(event_open(&hardware, cycles_attr(0, CALL_STACK)), "hardware"))
		return;

	branch_descend(DEPTH, close_and_fault);
	ASSERT_GT(count_chains(&event), 0, "samples with the whole chain");
}

static void enable_and_fault(void)
{
	ioctl(neighbour->fd, PERF_EVENT_IOC_ENABLE, 0);
	travelling->ring->data_tail = travelling->ring->data_head;
	fault();
}

/* Enabling an event schedules the others of its PMU out and in.  The stack must survive that. */
static void neighbour_arrives(void)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_DUMMY, 0, CALL_STACK);
	DECLARE_EVENT(other);
	DECLARE_EVENT(event);

	travelling = &event;
	neighbour = &other;
	attr.disabled = 1;
	if (!ASSERT_OK(event_open(&event, faults(CALL_STACK)), "open") ||
	    !ASSERT_OK(event_open(&other, attr), "neighbour"))
		return;

	branch_descend(DEPTH, enable_and_fault);
	ASSERT_GT(count_chains(&event), 0, "samples with the whole chain");
}

static __u64 index_at(struct event *event, int depth)
{
	__u64 index = -1ULL;

	branch_descend(depth, fault);
	while (event_next(event, &stack) > 0)
		if (calls_of(user_store))
			index = stack.hw_idx;

	return index;
}

/* hw_idx is the newest entry's slot, which perf needs to stitch stacks.  On Arch LBR it is 0. */
static void hw_index(void)
{
	__u64 shallow, step = file_has("/proc/cpuinfo", " arch_lbr") ? 0 : 3;
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open(&event, faults(CALL_STACK | PERF_SAMPLE_BRANCH_HW_INDEX)),
		       "open"))
		return;

	shallow = index_at(&event, 2);
	ASSERT_LT(shallow, machine.depth, "index");
	ASSERT_EQ(index_at(&event, 5), (shallow + step) % machine.depth, "three calls deeper");
}

static void refusals(void)
{
	DECLARE_EVENT(event);

	ASSERT_EQ(event_open(&event, faults(CALL_STACK | BR_KERNEL)), -EOPNOTSUPP, "kernel");
	ASSERT_EQ(event_open(&event, faults(CALL_STACK | BR_ANY)), -EINVAL, "with a history");
}

void serial_test_branch_call_stack(void)
{
	DECLARE_EVENT(event);

	if (!branch_test_begin())
		return;

	/* Software events must have call stacks on exactly the CPUs where hardware events do. */
	if (event_open(&event, cycles_attr(0, CALL_STACK))) {
		if (test__start_subtest("refused"))
			ASSERT_EQ(event_open(&event, faults(CALL_STACK)), -EOPNOTSUPP, "open");
		goto out;
	}
	event_close(&event);

	RUN(page_faults);
	RUN(context_switches);
	RUN(tracepoint);
	RUN(cpu_migrations);
	RUN(cpu_clock);
	RUN(kprobe);
	RUN(uprobe);
	RUN(breakpoint);
	RUN(snapshots);
	RUN(snapshot_beside_history);
	RUN(snapshot_in_switch);
	RUN(kept_for_a_task);
	RUN(kept_for_a_cpu);
	RUN(kept_when_inherited);
	RUN(kept_for_children);
	RUN(kept_in_a_new_cgroup);
	RUN(kept_after_a_sibling);
	RUN(shallower);
	RUN(outdated);
	RUN(history_elsewhere);
	RUN(history_elsewhere_for_hardware);
	RUN(other_filter_elsewhere);
	RUN(across_exec);
	RUN(beside_software_history);
	RUN(beside_hardware_history);
	RUN(beside_hardware_stack);
	RUN(neighbour_leaves);
	RUN(neighbour_arrives);
	RUN(hw_index);
	RUN(refusals);
out:
	branch_teardown();
}
