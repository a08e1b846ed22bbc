// SPDX-License-Identifier: GPL-2.0
/*
 * A machine on which CPU 0 has a recorder and CPU 1 has none.
 */
#include "branch_test.h"

static struct branch_probes *skel;

static struct perf_event_attr faults(void)
{
	return software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1, BR_ALL);
}

/* An event samples on every CPU, but has entries only on those with a recorder. */
static void expect_empty(pid_t pid, int cpu)
{
	int samples = 0, entries = 0;
	struct stack stack;
	DECLARE_EVENT(event);

	pin_to_cpu(1);
	if (ASSERT_OK(event_open_at(&event, faults(), pid, cpu, -1, 0), "open")) {
		fault_through(user_store);
		for (; event_next(&event, &stack) > 0; samples++)
			entries += stack.nr;

		ASSERT_GT(samples, 0, "samples");
		ASSERT_EQ(entries, 0, "entries");
		ASSERT_EQ(fire(skel, ON_RETURN, &stack), -ENOENT, "snapshot");
	}

	pin_to_cpu(0);
	if (cpu < 0)
		expect_path(skel, ON_RETURN, machine.depth);
}

/* perf record opens one of these on each CPU. */
static void cpu_event(void)
{
	expect_empty(-1, 1);
	expect_empty(0, 1);
}

static void task_event(void)
{
	expect_empty(0, -1);
}

void serial_test_branch_cores(void)
{
	struct perf_event_attr attr = cycles_attr(0, BR_ALL);
	DECLARE_EVENT(event);

	if (!branch_test_begin())
		return;

	skel = load_probes(0);
	if (!event_open_at(&event, attr, -1, 1, -1, 0)) {
		test__skip();
	} else if (ASSERT_OK_PTR(skel, "load")) {
		skel->links.fexit = attach_probe(skel, "fexit");
		RUN(cpu_event);
		RUN(task_event);
	}

	branch_probes__destroy(skel);
	branch_teardown();
}
