// SPDX-License-Identifier: GPL-2.0
/*
 * An event must see only its own task's branches, at the privilege levels that it asked
 * for.
 */
#include "branch_test.h"

#define HW_INDEX	PERF_SAMPLE_BRANCH_HW_INDEX
#define PARANOID	"/proc/sys/kernel/perf_event_paranoid"
#define NOBODY		65534

static struct perf_event_attr faults(__u64 filter)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1, filter);

	attr.exclude_kernel = !(filter & BR_KERNEL);
	return attr;
}

/*
 * The filter keeps only indirect calls, of which the child makes many and the parent
 * few.  Unless a context switch wipes them, the child's show up in the parent's samples.
 */
static void two_tasks_with(pid_t pid, int cpu, bool inherit)
{
	struct perf_event_attr attr = faults(BR_USER | PERF_SAMPLE_BRANCH_IND_CALL);
	int ret = 0, own = 0, foreign = 0, samples = 0;
	struct stack stack;
	pid_t child;
	DECLARE_EVENT(event);

	attr.inherit = inherit;
	if (!ASSERT_OK(event_open_at(&event, attr, pid, cpu, -1, 0), "open"))
		return;

	child = fork();
	if (!child) {
		if (pid == 0 && !inherit)
			event_open(&event, attr);
		for (;;) {
			user_spin(100);
			sched_yield();
		}
	}

	for (int i = 0; i < 50 && !ret; i++) {
		sleep_briefly();
		fault_through(user_store);
		while ((ret = event_next(&event, &stack)) > 0) {
			if (stack.pid != getpid())
				continue;
			samples++;
			own += find_between(&stack, NULL, NULL) == 0 &&
			       stack.entry[0].to - (unsigned long)user_store <= 8;
			foreign += find_spin(&stack) >= 0 || has_kernel_address(&stack);
		}
	}

	stop_child(child);

	ASSERT_OK(ret, "ring");
	ASSERT_GT(samples, 0, "samples");
	ASSERT_GT(own, 0, "samples with our own call");
	ASSERT_EQ(foreign, 0, "samples with foreign branches");
}

static void two_tasks(void)
{
	two_tasks_with(0, -1, false);
}

/* Between a parent and its child, perf swaps the contexts and reschedules nothing. */
static void two_tasks_inherited(void)
{
	two_tasks_with(0, 0, true);
}

static void two_tasks_one_cpu_event(void)
{
	two_tasks_with(-1, 0, false);
}

/* At this probe the new task is current, and the recorder still has the old one's branches. */
static void inside_a_switch(void)
{
	int ret = 0, samples = 0, foreign = 0;
	struct stack stack;
	pid_t child;
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open_cpu(&event, kprobe_attr("__perf_event_task_sched_in", false,
							  USER_ANY)), "open"))
		return;

	child = fork();
	while (!child)
		user_spin(1000000);

	for (int i = 0; i < 10 && !ret; i++) {
		sleep_briefly();
		while ((ret = event_next(&event, &stack)) > 0) {
			samples += stack.pid == getpid();
			foreign += stack.pid == getpid() && find_spin(&stack) >= 0;
		}
	}

	stop_child(child);

	ASSERT_OK(ret, "ring");
	ASSERT_GT(samples, 0, "samples");
	ASSERT_EQ(foreign, 0, "samples with foreign branches");
}

/* A hardware event's PMI can also arrive between the switch of tasks and the wipe. */
static void pmi_inside_a_switch(void)
{
	struct perf_event_attr attr = cycles_attr(10007, BR_USER | PERF_SAMPLE_BRANCH_IND_CALL);
	int ret = 0, samples = 0, seen = 0, foreign = 0;
	struct stack stack;
	pid_t child;
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open_cpu(&event, attr), "open"))
		return;

	child = fork();
	while (!child) {
		user_spin(200);
		sched_yield();
	}

	for (int i = 0; i < 500 && !ret; i++) {
		sched_yield();
		while ((ret = event_next(&event, &stack)) > 0) {
			samples += stack.pid == getpid();
			seen += stack.pid == child && find_spin(&stack) >= 0;
			foreign += stack.pid == getpid() && find_spin(&stack) >= 0;
		}
	}

	stop_child(child);

	ASSERT_OK(ret, "ring");
	ASSERT_GT(samples, 0, "samples");
	ASSERT_GT(seen, 0, "the child's samples with its branches");
	ASSERT_EQ(foreign, 0, "samples with foreign branches");
}

static int open_call_stack(struct event *event)
{
	struct perf_event_attr attr = cycles_attr(20011, BR_USER | PERF_SAMPLE_BRANCH_CALL_STACK);

	attr.exclude_kernel = 1;
	return event_open(event, attr);
}

/* Yield from @depth calls deep, with the event alternately enabled and disabled. */
static noinline void other_task(int fd, int depth)
{
	if (depth)
		other_task(fd, depth - 1);

	for (int i = 0; i < 1000; i++) {
		ioctl(fd, i % 2 ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
		sched_yield();
	}
}

static noinline void this_task(int fd, bool toggle)
{
	for (int i = 0; i < 20; i++) {
		if (toggle)
			ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
		sched_yield();
		ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
		user_spin(5000);
	}
}

static bool has_call_of(const struct stack *stack, void *func)
{
	for (int i = 0; i < stack->nr; i++)
		if (stack->entry[i].to == (unsigned long)func)
			return true;

	return false;
}

static void two_call_stacks_with(bool toggle)
{
	int ret, samples = 0, own = 0, foreign = 0;
	struct stack stack;
	pid_t child;
	DECLARE_EVENT(event);

	ret = open_call_stack(&event);
	if (ret == -EOPNOTSUPP)
		return test__skip();
	if (!ASSERT_OK(ret, "open"))
		return;

	child = fork();
	if (!child) {
		if (!open_call_stack(&event))
			other_task(event.fd, 8);
		_exit(1);
	}

	this_task(event.fd, toggle);
	ioctl(event.fd, PERF_EVENT_IOC_DISABLE, 0);
	ASSERT_OK(waitpid(child, NULL, WNOHANG), "the other task still runs");
	stop_child(child);

	while ((ret = event_next(&event, &stack)) > 0) {
		samples += in_spin(stack.ip);
		own += in_spin(stack.ip) && has_call_of(&stack, this_task);
		foreign += has_call_of(&stack, other_task);
	}

	ASSERT_OK(ret, "ring");
	ASSERT_GT(samples, 0, "samples");
	ASSERT_EQ(foreign, 0, "samples with foreign calls");
	if (!toggle)
		ASSERT_EQ(own, samples, "samples with our own call");
}

static void call_stack_kept(void)
{
	two_call_stacks_with(false);
}

/*
 * The event is disabled while its task is switched in, so nothing restores its stack.
 * Enabling it must not expose the other task's calls.
 */
static void call_stack_enabled_again(void)
{
	two_call_stacks_with(true);
}

/* How many samples have the path, or -1 if any is malformed or has a kernel address. */
static int clean_samples(struct event *event)
{
	struct stack stack;
	int ret, found = 0;

	while ((ret = event_next(event, &stack)) > 0) {
		if (has_kernel_address(&stack) || (event->hw_index && stack.hw_idx != -1ULL))
			return -1;
		found += find_path(&stack, &user_store_path) >= 0;
	}

	return ret ? -1 : found;
}

static void two_events_one_trigger(void)
{
	DECLARE_EVENT(before);
	DECLARE_EVENT(wide);
	DECLARE_EVENT(after);

	if (!ASSERT_OK(event_open(&before, faults(USER_ANY | HW_INDEX)), "before") ||
	    !ASSERT_OK(event_open(&wide, faults(BR_ALL)), "wide") ||
	    !ASSERT_OK(event_open(&after, faults(USER_ANY)), "after"))
		return;

	for (int i = 0; i < ATTEMPTS; i++)
		fault_through(user_store);

	ASSERT_GT(clean_samples(&before), 0, "opened before");
	ASSERT_GT(count_path(&wide, &user_store_path), 0, "wide");
	ASSERT_GT(clean_samples(&after), 0, "opened after");
}

/* Kernel branches, recorded for another event, must not overwrite a fault's user branches. */
static void beside_kernel_user(void)
{
	DECLARE_EVENT(neighbour);
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open_cpu(&neighbour, software_attr(PERF_COUNT_SW_DUMMY, 0, BR_ALL)),
		       "neighbour") ||
	    !ASSERT_OK(event_open(&event, faults(USER_ANY)), "open"))
		return;

	for (int i = 0; i < TRIES; i++)
		fault_through(user_store);

	ASSERT_GE(clean_samples(&event), GOOD_TRIES, "samples with the path");
}

/* All events of a trigger share one perf_sample_data.  A call chain must not corrupt the others. */
static void beside_call_chain(void)
{
	struct perf_event_attr attr = faults(0);
	DECLARE_EVENT(before);
	DECLARE_EVENT(chain);
	DECLARE_EVENT(after);

	attr.sample_type = PERF_SAMPLE_CALLCHAIN;
	if (!ASSERT_OK(event_open(&before, faults(USER_ANY)), "before") ||
	    !ASSERT_OK(event_open(&chain, attr), "chain") ||
	    !ASSERT_OK(event_open(&after, faults(USER_ANY)), "after"))
		return;

	for (int i = 0; i < ATTEMPTS; i++)
		fault_through(user_store);

	ASSERT_GT(clean_samples(&before), 0, "opened before");
	ASSERT_GT(clean_samples(&after), 0, "opened after");
}

/* Returns the number of the step that went wrong. */
static int as_nobody(int level)
{
	int expected = level >= 2 ? -EACCES : 0, err;
	struct perf_event_attr attr = faults(BR_ALL);
	DECLARE_EVENT(event);

	if (setuid(NOBODY))
		return 1;

	attr.exclude_kernel = 1;
	err = event_open(&event, attr);
	event_close(&event);
	if (err != expected)
		return 2;

	for (int hw_index = 0; hw_index < 2; hw_index++) {
		if (event_open(&event, faults(USER_ANY | (hw_index ? HW_INDEX : 0))))
			return 3;
		for (int i = 0; i < ATTEMPTS; i++)
			fault_through(user_store);
		if (clean_samples(&event) <= 0)
			return 4;
		event_close(&event);
	}

	return 0;
}

static void unprivileged(void)
{
	char old[16] = "", value[16];
	int fd = open(PARANOID, O_RDWR), status;
	DECLARE_EVENT(root);

	if (!ASSERT_GT(read(fd, old, sizeof(old) - 1), 0, "paranoid") ||
	    !ASSERT_OK(event_open_cpu(&root, faults(BR_ALL)), "root's event"))
		goto out;

	for (int level = -1; level <= 2; level++) {
		ASSERT_GT(pwrite(fd, value, sprintf(value, "%d", level), 0), 0, "set the level");
		if (!fork())
			_exit(as_nobody(level));
		wait(&status);
		ASSERT_OK(status, "the user's step");
	}

	ASSERT_GT(pwrite(fd, old, strlen(old), 0), 0, "restore the level");
out:
	close(fd);
}

void serial_test_branch_isolation(void)
{
	if (!branch_test_begin())
		return;

	RUN(two_tasks);
	RUN(two_tasks_inherited);
	RUN(two_tasks_one_cpu_event);
	RUN(inside_a_switch);
	RUN(pmi_inside_a_switch);
	RUN(call_stack_kept);
	RUN(call_stack_enabled_again);
	RUN(two_events_one_trigger);
	RUN(beside_kernel_user);
	RUN(beside_call_chain);
	RUN(unprivileged);

	branch_teardown();
}
