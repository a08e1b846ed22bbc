// SPDX-License-Identifier: GPL-2.0
/*
 * A hold shows the traced code's last branch first, whatever else is attached.
 */
#include "branch_test.h"
#include "branch_hold.skel.h"

static struct branch_probes *held[2], *plain;

static bool traps(const struct probe *probe)
{
	return machine.trap_probes &&
	       (!strcmp(probe->name, "kprobe") || !strcmp(probe->name, "kretprobe"));
}

/*
 * A held snapshot must have no wasted entry.  It may be -ENOENT only if the @other probe
 * can run first and overwrite the recorder: when both probe the same return, or when
 * @other is a kprobe that traps.
 */
static void expect_right(struct branch_probes *skel, const struct probe *own,
			 const struct probe *other)
{
	bool may_lose = own->kind == ON_RETURN ? other->kind == ON_RETURN :
						 traps(other) && !traps(own);
	int right = 0, lost = 0, wrong = 0;
	struct stack stack, bad = {};

	for (int i = 0; i < TRIES; i++) {
		if (fire(skel, own->kind, &stack) == -ENOENT) {
			lost++;
		} else if (!wasted_entries(own->kind, &stack)) {
			right++;
		} else {
			wrong++;
			bad = stack;
		}
	}

	if (!ASSERT_GE(right + (may_lose ? lost : 0), GOOD_TRIES, "right answers")) {
		printf("%s beside %s: %d right, %d lost, %d wrong\n", own->name, other->name,
		       right, lost, wrong);
		print_stack(&bad);
	}
}

/* Attach the probe @first of @skel, and after it each function probe of @second_skel in turn. */
static void attach_pairs(struct branch_probes *skel, const struct probe *first,
			 struct branch_probes *second_skel)
{
	DECLARE_LINK(link);

	link = attach_probe(skel, first->name);
	if (!ASSERT_OK_PTR(link, first->name))
		return;

	for (const struct probe *second = probes; second->kind != ON_TRACEPOINT; second++) {
		DECLARE_LINK(second_link);

		second_link = attach_probe(second_skel, second->name);
		if (!ASSERT_OK_PTR(second_link, second->name))
			continue;

		if (skel != plain)
			expect_right(skel, first, second);
		if (second_skel != plain)
			expect_right(second_skel, second, first);
	}
}

static void pairs_with(const struct probe *first)
{
	attach_pairs(held[0], first, plain);
	attach_pairs(plain, first, held[0]);
	attach_pairs(held[0], first, held[1]);
}

/* With an fexit program, ftrace jumps to the trampoline instead of calling it. */
static void three_on_one_function(void)
{
	DECLARE_LINK(fexit);

	fexit = attach_probe(held[1], "fexit");
	for (const struct probe *first = probes; first->kind != ON_TRACEPOINT; first++)
		if (!strcmp(first->name, "fentry"))
			attach_pairs(held[0], first, plain);
}

/* Under a filter for returns, entry 0 must be the function's return, and entry 1 its callee's. */
static void only_returns(void)
{
	__u64 filter = BR_KERNEL | PERF_SAMPLE_BRANCH_ANY_RETURN;
	struct stack stack;
	DECLARE_EVENT(event);

	if (!need_kernel_branches() ||
	    !ASSERT_OK(event_open_cpu(&event, software_attr(PERF_COUNT_SW_DUMMY, 0, filter)),
		       "open"))
		return;

	for (int i = 0; i < NR_PROBES; i++) {
		int good = 0;
		DECLARE_LINK(link);

		if (probes[i].kind != ON_RETURN)
			continue;

		link = attach_probe(held[0], probes[i].name);
		for (int try = 0; try < TRIES; try++) {
			fire(held[0], ON_RETURN, &stack);
			good += find_between(&stack, NULL, "bpf_branches_target") == 1;
		}
		if (!ASSERT_GE(good, GOOD_TRIES, probes[i].name))
			print_stack(&stack);
	}
}

/* Under a filter for calls, a kprobe's own calls must not pass for those that led to a function. */
static void calls_beside_kprobe(void)
{
	__u64 filter = BR_KERNEL | PERF_SAMPLE_BRANCH_CALL;
	struct stack stack;
	int good = 0;
	DECLARE_EVENT(event);
	DECLARE_LINK(kprobe);
	DECLARE_LINK(link);

	if (!need_kernel_branches() ||
	    !ASSERT_OK(event_open_cpu(&event, software_attr(PERF_COUNT_SW_DUMMY, 0, filter)),
		       "open"))
		return;

	kprobe = attach_probe(plain, "kprobe");
	link = attach_probe(held[0], "fentry");
	for (int i = 0; i < TRIES; i++) {
		if (fire(held[0], ON_ENTRY, &stack) == -ENOENT)
			good += machine.trap_probes;
		else
			good += !find_between(&stack, "bpf_branches_caller", "bpf_branches_target");
	}

	if (!ASSERT_GE(good, GOOD_TRIES, "right answers"))
		print_stack(&stack);
}

/* Nor must the entry code's branches pass for those before a fault.  They can fill 16 slots. */
static void expect_user_first(__u64 type)
{
	__u64 filter = BR_USER | BR_KERNEL | type;
	struct stack stack, bad = {};
	int good = 0;
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open(&event, software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1, filter)),
		       "open"))
		return;

	for (int i = 0; i < TRIES; i++) {
		user_spin(2);
		fault_through(user_store);
		while (event_next(&event, &stack) > 0) {
			if (stack.nr && is_kernel(stack.entry[0].to))
				bad = stack;
			else
				good += stack.nr || (machine.mitigated && machine.depth <= 16);
		}
	}

	if (!ASSERT_GE(good, GOOD_TRIES, "samples that start in user space"))
		print_stack(&bad);
}

static void fault_by_type(void)
{
	expect_user_first(PERF_SAMPLE_BRANCH_ANY_CALL);
#ifndef __PPC64__
	/* Power has no such filter in hardware, and the workload's loop overwrites the returns. */
	expect_user_first(PERF_SAMPLE_BRANCH_ANY_RETURN);
#endif
	expect_user_first(PERF_SAMPLE_BRANCH_COND);
}

/* A sample of returns must start with the function's, even if another event records all types. */
static void returns_beside_any(void)
{
	__u64 filter = BR_KERNEL | PERF_SAMPLE_BRANCH_ANY_RETURN;
	struct stack stack;
	int good = 0;
	DECLARE_EVENT(event);

	if (!need_kernel_branches() ||
	    !ASSERT_OK(event_open(&event, kprobe_attr("bpf_branches_target", true, filter)),
		       "open"))
		return;

	for (int i = 0; i < TRIES; i++) {
		call_target(BRANCHES_IN_TASK);
		while (event_next(&event, &stack) > 0)
			good += !find_between(&stack, "bpf_branches_target", NULL);
	}

	ASSERT_GE(good, GOOD_TRIES, "samples that start with the function's return");
}

#ifdef __x86_64__
/* Only x86 has the links that put one program on many trampolines. */
static void expect_held_by_multi_link(const char *name, enum probe_kind kind)
{
	struct branch_hold *skel = branch_hold__open();
	struct bpf_program *prog;
	struct stack stack;
	int good = 0;
	DECLARE_LINK(link);

	if (!ASSERT_OK_PTR(skel, "open"))
		return;

	bpf_object__for_each_program(prog, skel->obj)
		bpf_program__set_autoload(prog, !strcmp(bpf_program__name(prog), name));

	if (ASSERT_OK(branch_hold__load(skel), "load"))
		link = bpf_program__attach(bpf_object__find_program_by_name(skel->obj, name));

	for (int i = 0; link && i < TRIES; i++) {
		call_target(BRANCHES_IN_TASK);
		stack_from(&stack, skel->bss->outer.entries, skel->bss->outer.result);
		good += !wasted_entries(kind, &stack);
	}

	ASSERT_GE(good, GOOD_TRIES, name);
	branch_hold__destroy(skel);
}

static void multi_links(void)
{
	expect_held_by_multi_link("many_entries", ON_ENTRY);
	expect_held_by_multi_link("many_exits", ON_RETURN);
}
#endif

void serial_test_branch_triggers(void)
{
	DECLARE_EVENT(recorder);
	char name[64];

	if (!branch_test_begin())
		return;

	held[0] = load_probes(BPF_F_BRANCH_SNAPSHOT_TRIGGER);
	held[1] = load_probes(BPF_F_BRANCH_SNAPSHOT_TRIGGER);
	plain = load_probes(0);
	if (!ASSERT_TRUE(held[0] && held[1] && plain, "load"))
		goto out;

	RUN(only_returns);
	RUN(calls_beside_kprobe);
	RUN(fault_by_type);

	if (!ASSERT_OK(event_open_cpu(&recorder, software_attr(PERF_COUNT_SW_DUMMY, 0, BR_ALL)),
		       "dummy event"))
		goto out;

	RUN(returns_beside_any);
	RUN(three_on_one_function);

	for (const struct probe *first = probes; first->kind != ON_TRACEPOINT; first++) {
		snprintf(name, sizeof(name), "pairs_with_%s", first->name);
		if (test__start_subtest(name))
			pairs_with(first);
	}
#ifdef __x86_64__
	RUN(multi_links);
#endif
out:
	branch_probes__destroy(plain);
	branch_probes__destroy(held[1]);
	branch_probes__destroy(held[0]);
	branch_teardown();
}
