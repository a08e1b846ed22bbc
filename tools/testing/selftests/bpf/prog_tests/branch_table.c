// SPDX-License-Identifier: GPL-2.0
/*
 * What each trigger costs the user.  With -v, this prints a line for each:
 *
 *	table: TRIGGER MODE WASTED LOST
 *
 * Wasted entries are those returned that are newer than the traced code's last
 * branch.  Lost slots are all that the tracer used, returned or not.  "all" means
 * that nothing of the traced code was left, and "-" that the kernel refused.  Each
 * figure is what GOOD_TRIES of TRIES hits stay within.
 */
#include "branch_test.h"

#define WITH_TYPES	(BR_ALL | PERF_SAMPLE_BRANCH_TYPE_SAVE)
#define ALL		INT_MAX
#define CLOCK_PERIOD	100000

struct cost {
	int wasted, lost;
};

/* Before each trigger, the traced code takes more branches than the recorder holds. */
static struct cost cost_of(const struct stack *stack, int wasted)
{
	struct cost cost = { wasted, machine.depth };

	if (wasted < 0)
		return (struct cost) { ALL, machine.depth };

	for (int i = wasted; i < stack->nr; i++) {
		cost.lost--;
#ifdef __PPC64__
		cost.lost -= stack->entry[i].type == PERF_BR_IND ||
			     stack->entry[i].type == PERF_BR_IND_CALL ||
			     stack->entry[i].type == PERF_BR_RET ||
			     stack->entry[i].type == PERF_BR_COND_RET;
#endif
	}

	return cost;
}

static int by_cost(const void *first, const void *second)
{
	const struct cost *a = first, *b = second;

	return a->wasted != b->wasted ? a->wasted - b->wasted : a->lost - b->lost;
}

static struct cost usual(struct cost *costs)
{
	qsort(costs, TRIES, sizeof(*costs), by_cost);
	return costs[GOOD_TRIES - 1];
}

static bool start_row(const char *name, const char *mode)
{
	char subtest[64];

	snprintf(subtest, sizeof(subtest), "%s_%s", name, mode);
	return test__start_subtest(subtest);
}

static void report(const char *name, const char *mode, const struct cost *cost)
{
	if (!cost)
		printf("table: %s %s - -\n", name, mode);
	else if (cost->wasted == ALL)
		printf("table: %s %s all %d\n", name, mode, cost->lost);
	else
		printf("table: %s %s %d %d\n", name, mode, cost->wasted, cost->lost);
}

static void probe_row(struct branch_probes *skel, const struct probe *probe, const char *mode)
{
	struct cost costs[TRIES], cost;
	struct stack stack;
	DECLARE_LINK(link);

	link = attach_probe(skel, probe->name);
	for (int i = 0; i < TRIES; i++) {
		fire(skel, probe->kind, &stack);
		costs[i] = cost_of(&stack, wasted_entries(probe->kind, &stack));
	}

	cost = usual(costs);
	report(probe->name, mode, skel->bss->result > 0 ? &cost : NULL);

	/* Without a hold, the way to the program can be longer than a shallow recorder. */
	if (skel->rodata->flags)
		ASSERT_EQ(cost.wasted, 0, "wasted entries");
	else if (costs[0].wasted == ALL && stack.nr == machine.depth && machine.depth <= 16)
		test__skip();
	else
		ASSERT_LT(cost.wasted, machine.depth, "wasted entries");
}

static void probe_rows(__u64 flags)
{
	struct branch_probes *skel = load_probes(flags);
	const char *mode = flags ? "held" : "plain";
	DECLARE_EVENT(event);

	if (ASSERT_OK_PTR(skel, "load") &&
	    ASSERT_OK(event_open_cpu(&event, cycles_attr(0, WITH_TYPES)), "open")) {
		for (int i = 0; i < NR_PROBES; i++)
			if (start_row(probes[i].name, mode))
				probe_row(skel, &probes[i], mode);
	}

	branch_probes__destroy(skel);
}

static void fault(void)
{
	fault_through(user_store);
}

/* For one or two periods of the clock. */
static void spin(void)
{
	__u64 end = get_time_ns() + 3 * CLOCK_PERIOD / 2;

	while (get_time_ns() < end)
		user_spin(5000);
}

static void call(void)
{
	call_target(BRANCHES_IN_TASK);
}

static int last_of_fault(const struct stack *stack)
{
	return find_path(stack, &user_store_path);
}

static int last_of_switch(const struct stack *stack)
{
	return find_between(stack, "__schedule", "__schedule");
}

static int last_of_syscall(const struct stack *stack)
{
	return find_path(stack, &user_syscall_path);
}

static int last_of_tracepoint(const struct stack *stack)
{
	return wasted_entries(ON_TRACEPOINT, stack);
}

static int last_of_entry(const struct stack *stack)
{
	return wasted_entries(ON_ENTRY, stack);
}

static int last_of_return(const struct stack *stack)
{
	return wasted_entries(ON_RETURN, stack);
}

static void sample_row(const char *name, struct perf_event_attr attr, void (*trigger)(void),
		       int (*last_of)(const struct stack *stack))
{
	bool kernel = attr.branch_sample_type & BR_KERNEL;
	const char *mode = kernel ? "sample" : "sample-user";
	struct cost costs[TRIES], cost;
	struct stack stack;
	DECLARE_EVENT(event);

	if (!start_row(name, mode))
		return;

	if (!ASSERT_OK(event_open(&event, attr), "open")) {
		report(name, mode, NULL);
		return;
	}

	/* Keep each try's best sample, as the test's own work can cause samples too. */
	for (int i = 0; i < TRIES; i++) {
		costs[i] = (struct cost) { ALL, machine.depth };
		ioctl(event.fd, PERF_EVENT_IOC_ENABLE, 0);
		trigger();
		ioctl(event.fd, PERF_EVENT_IOC_DISABLE, 0);
		while (event_next(&event, &stack) > 0) {
			cost = cost_of(&stack, last_of(&stack));
			if (by_cost(&cost, &costs[i]) < 0)
				costs[i] = cost;
		}
	}

	cost = usual(costs);
	report(name, mode, &cost);
	ASSERT_EQ(cost.wasted, 0, "wasted entries");
}

static void sample_rows(__u64 filter)
{
	bool kernel = machine.kernel && (filter & BR_KERNEL);

	sample_row("tracepoint", tracepoint_attr("bpf_test_branches/bpf_branches_event", filter),
		   hit_tracepoint, kernel ? last_of_tracepoint : last_of_syscall);
	sample_row("kprobe", kprobe_attr("bpf_branches_target", false, filter), call,
		   kernel ? last_of_entry : last_of_syscall);
	sample_row("kretprobe", kprobe_attr("bpf_branches_target", true, filter), call,
		   kernel ? last_of_return : last_of_syscall);
	sample_row("context-switch", software_attr(PERF_COUNT_SW_CONTEXT_SWITCHES, 1, filter),
		   sleep_briefly, kernel ? last_of_switch : last_of_syscall);
	sample_row("page-fault", software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1, filter), fault,
		   last_of_fault);
	sample_row("clock", software_attr(PERF_COUNT_SW_CPU_CLOCK, CLOCK_PERIOD, filter), spin,
		   find_spin);
}

void serial_test_branch_table(void)
{
	if (!branch_test_begin())
		return;

	probe_rows(0);
	probe_rows(BPF_F_BRANCH_SNAPSHOT_TRIGGER);
	sample_rows(WITH_TYPES);
	sample_rows(WITH_TYPES & ~BR_KERNEL);

	branch_teardown();
}
