// SPDX-License-Identifier: GPL-2.0
/*
 * What each trigger costs the user.  With -v, this prints a line for each:
 *
 *	table: TRIGGER MODE WASTED LOST
 *
 * Wasted entries are those returned that are newer than the traced code's last
 * branch.  Lost slots are all that the tracer used, returned or not.  "all" means
 * that nothing of the traced code was left, and "-" that the kernel refused.
 */
#include "branch_test.h"

#define WITH_TYPES	(BR_ALL | PERF_SAMPLE_BRANCH_TYPE_SAVE)
#define ALL		INT_MAX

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

static struct cost better(struct cost a, struct cost b)
{
	return a.wasted < b.wasted || (a.wasted == b.wasted && a.lost < b.lost) ? a : b;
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

static void probe_rows(__u64 flags)
{
	struct branch_probes *skel = load_probes(flags);
	struct stack stack;
	DECLARE_EVENT(event);

	if (!ASSERT_OK_PTR(skel, "load"))
		return;

	event_open_cpu(&event, cycles_attr(0, WITH_TYPES));
	for (int i = 0; i < NR_PROBES; i++) {
		struct bpf_link *link = attach_probe(skel, probes[i].name);
		struct cost cost = { ALL, machine.depth };

		for (int j = 0; j < ATTEMPTS; j++) {
			fire(skel, probes[i].kind, &stack);
			cost = better(cost,
				      cost_of(&stack, wasted_entries(probes[i].kind, &stack)));
		}

		report(probes[i].name, flags ? "held" : "plain",
		       skel->bss->result > 0 ? &cost : NULL);
		if (flags)
			ASSERT_EQ(cost.wasted, 0, probes[i].name);
		bpf_link__destroy(link);
	}

	branch_probes__destroy(skel);
}

static void fault(void)
{
	fault_through(user_store);
}

static void spin(void)
{
	user_spin(100000);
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
	struct cost cost = { ALL, machine.depth };
	struct stack stack;
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open(&event, attr), name)) {
		report(name, mode, NULL);
		return;
	}

	for (int i = 0; i < ATTEMPTS; i++) {
		trigger();
		while (event_next(&event, &stack) > 0)
			cost = better(cost, cost_of(&stack, last_of(&stack)));
	}

	report(name, mode, &cost);
	if (kernel || !machine.always_kernel)
		ASSERT_EQ(cost.wasted, 0, name);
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
	sample_row("clock", software_attr(PERF_COUNT_SW_CPU_CLOCK, 100000, filter), spin,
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
