// SPDX-License-Identifier: GPL-2.0
/*
 * Holds at fprobe events, at uprobes and inside a function, and only for probes that want them.
 */
#include "branch_test.h"
#include "branch_sites.skel.h"

#define DYNAMIC_EVENTS	"/sys/kernel/tracing/dynamic_events"
#define OPTIMIZATION	"/proc/sys/debug/kprobes-optimization"

static struct branch_sites *skel;

/* A probe, the code that fires it, and how its history must end. */
struct site {
	struct perf_event_attr attr;
	void (*trigger)(void);
	bool (*is_right)(const struct stack *stack);
	bool user_only;		/* for snapshots, turn the recorder on for user space alone */
};

static int append(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_APPEND), err;

	err = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return err;
}

static void call(void)
{
	call_target(BRANCHES_IN_TASK);
}

static bool at_entry(const struct stack *stack)
{
	return !wasted_entries(ON_ENTRY, stack);
}

static bool at_return(const struct stack *stack)
{
	return !wasted_entries(ON_RETURN, stack);
}

static bool inside(const struct stack *stack)
{
	return !find_path(stack, machine.kernel ? &machine.layout.target : &user_syscall_path);
}

static bool at_user_entry(const struct stack *stack)
{
	return stack->nr && stack->entry[0].to - (unsigned long)user_callee <= 8;
}

static bool at_user_return(const struct stack *stack)
{
	return stack->nr && stack->entry[0].from - (unsigned long)user_callee <= 64;
}

static void expect_samples(struct site site)
{
	struct stack stack, bad = {};
	int good = 0;
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open(&event, site.attr), "open"))
		return;

	/* The kernel optimizes a kprobe after a lazy grace period of RCU Tasks. */
	if (site.is_right == inside)
		sleep(2);

	for (int i = 0; i < TRIES; i++) {
		site.trigger();
		while (event_next(&event, &stack) > 0) {
			if (site.is_right(&stack))
				good++;
			else
				bad = stack;
		}
	}

	if (!ASSERT_GE(good, GOOD_TRIES, "samples that end at the probe"))
		print_stack(&bad);
}

static void expect_snapshots(struct site site)
{
	__u64 filter = site.user_only ? BR_USER | BR_ANY : BR_ALL;
	struct stack stack;
	int good = 0;
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open(&event, software_attr(PERF_COUNT_SW_DUMMY, 0, filter)), "dummy"))
		return;

	for (int i = 0; i < TRIES; i++) {
		skel->bss->held.result = 0;
		site.trigger();
		stack_from(&stack, skel->bss->held.entries, skel->bss->held.result);
		good += site.is_right(&stack);
	}

	if (!ASSERT_GE(good, GOOD_TRIES, "snapshots that end at the probe"))
		print_stack(&stack);
}

static void expect_both(struct site site)
{
	int prog = bpf_program__fd(skel->progs.one_probe);
	DECLARE_EVENT(event);

	expect_samples(site);

	site.attr.sample_type = PERF_SAMPLE_IP;
	site.attr.branch_sample_type = 0;
	if (ASSERT_OK(event_open(&event, site.attr), "open") &&
	    ASSERT_OK(ioctl(event.fd, PERF_EVENT_IOC_SET_BPF, prog), "attach"))
		expect_snapshots(site);
}

static void expect_fprobe_event(const char *text, bool (*check)(const struct stack *stack))
{
	if (!ASSERT_OK(append(DYNAMIC_EVENTS, text), text))
		return;

	expect_samples((struct site) { tracepoint_attr("branches/fprobe", BR_ALL), call, check });
	ASSERT_OK(append(DYNAMIC_EVENTS, "-:branches/fprobe"), "remove");
}

static void fprobe_events(void)
{
	expect_fprobe_event("f:branches/fprobe bpf_branches_target", at_entry);
	expect_fprobe_event("f:branches/fprobe bpf_branches_target%return", at_return);
}

/* The two share one hold. */
static void fprobe_event_beside_multi(void)
{
	struct branch_probes *held = load_probes(BPF_F_BRANCH_SNAPSHOT_TRIGGER);

	if (ASSERT_OK_PTR(held, "load")) {
		held->links.kprobe_multi = attach_probe(held, "kprobe_multi");
		expect_fprobe_event("f:branches/fprobe bpf_branches_target", at_entry);
	}

	branch_probes__destroy(held);
}

static void expect_inside_function(void)
{
	struct perf_event_attr attr = kprobe_attr(NULL, false, BR_ALL);

	attr.kprobe_addr = machine.layout.target.hop[PATH_HOPS - 1].to;
	expect_both((struct site) { attr, call, inside });
}

/* A kprobe is a breakpoint at first, and then becomes a jump if the architecture can do that. */
static void kprobe_inside_function(void)
{
	expect_inside_function();

	if (file_has(OPTIMIZATION, "1") && ASSERT_OK(append(OPTIMIZATION, "0"), "sysctl")) {
		expect_inside_function();
		append(OPTIMIZATION, "1");
	}
}

#ifdef __aarch64__
/* Another tracer of the function has run just before.  Its way back is the history. */
static bool after_entry(const struct stack *stack)
{
	return !find_between(stack, NULL, "bpf_branches_target");
}

static void kprobe_after_fprobe(void)
{
	struct perf_event_attr attr = kprobe_attr("bpf_branches_target", false, BR_ALL);
	struct branch_probes *plain = load_probes(0);

	/* The first instruction after ftrace's call site. */
	attr.probe_offset = 12;
	if (ASSERT_OK_PTR(plain, "load")) {
		plain->links.kprobe_multi = attach_probe(plain, "kprobe_multi");
		expect_samples((struct site) { attr, call, after_entry });
	}

	branch_probes__destroy(plain);
}
#endif

static bool in_user_code(const struct stack *stack)
{
	return !stack->nr || !is_kernel(stack->entry[0].to);
}

/* A filter by type does not record the breakpoint.  The way from there must go all the same. */
static void breakpoints_by_type(void)
{
	static const __u64 types[] = { PERF_SAMPLE_BRANCH_ANY_CALL, PERF_SAMPLE_BRANCH_COND };

	for (int i = 0; i < ARRAY_SIZE(types); i++) {
		__u64 filter = BR_USER | BR_KERNEL | types[i];
		struct perf_event_attr attr = uprobe_attr(user_callee, filter);

		expect_samples((struct site) { attr, user_call, in_user_code });
	}
}

static void uprobe(void)
{
	expect_both((struct site) { uprobe_attr(user_callee, BR_ALL), user_call, at_user_entry });
}

static void uretprobe(void)
{
	struct perf_event_attr attr = uprobe_attr(user_callee, BR_ALL);

#ifdef __x86_64__
	/* Here it is a system call, and the way through that takes more than 16 branches. */
	if (machine.depth <= 16)
		return test__skip();
#endif
	attr.config = 1;
	expect_both((struct site) { attr, user_call, at_user_return });
}

static void uprobe_multi(void)
{
	struct site site = { .trigger = user_call, .is_right = at_user_entry };
	unsigned long offset = get_uprobe_offset(user_callee);
	DECLARE_LINK(link);

	LIBBPF_OPTS(bpf_uprobe_multi_opts, opts, .offsets = &offset, .cnt = 1);

	link = bpf_program__attach_uprobe_multi(skel->progs.many_probes, 0, "/proc/self/exe", NULL,
						&opts);
	if (!ASSERT_OK_PTR(link, "attach"))
		return;

	expect_snapshots(site);
	site.user_only = true;
	expect_snapshots(site);
}

/* A probe that wants holds is on another function, so each of these must find the recorder on. */
static void other_functions(void)
{
	struct branch_probes *held = load_probes(BPF_F_BRANCH_SNAPSHOT_TRIGGER);
	struct branch_probes *plain = load_probes(0);
	struct bpf_link *links[4] = {};
	struct stack stack;
	DECLARE_EVENT(event);

	if (!need_kernel_branches() || !ASSERT_TRUE(held && plain, "load") ||
	    !ASSERT_OK(event_open(&event, software_attr(PERF_COUNT_SW_DUMMY, 0, BR_ALL)), "dummy"))
		goto out;

	for (int i = 0; i < 2; i++) {
		LIBBPF_OPTS(bpf_kprobe_multi_opts, opts, .retprobe = i);

		links[i] = bpf_program__attach_kprobe(held->progs.kprobe, i, "bpf_branches_inner");
		links[2 + i] = bpf_program__attach_kprobe_multi_opts(held->progs.kprobe_multi,
								     "bpf_branches_inner", &opts);
		ASSERT_TRUE(links[i] && links[2 + i], "attach");
	}

	for (int i = 0; i < NR_PROBES; i++) {
		DECLARE_LINK(link);

		link = attach_probe(plain, probes[i].name);
		fire(plain, probes[i].kind, &stack);
		ASSERT_EQ(find_between(&stack, NULL, "perf_branch_snapshot"), 0, probes[i].name);
	}
out:
	for (int i = 0; i < ARRAY_SIZE(links); i++)
		bpf_link__destroy(links[i]);
	branch_probes__destroy(plain);
	branch_probes__destroy(held);
}

void serial_test_branch_sites(void)
{
	if (!branch_test_begin())
		return;

	skel = branch_sites__open_and_load();
	if (ASSERT_OK_PTR(skel, "load")) {
		RUN(fprobe_events);
		RUN(fprobe_event_beside_multi);
		RUN(kprobe_inside_function);
#ifdef __aarch64__
		RUN(kprobe_after_fprobe);
#endif
		RUN(breakpoints_by_type);
		RUN(uprobe);
		RUN(uretprobe);
		RUN(uprobe_multi);
		RUN(other_functions);
	}

	branch_sites__destroy(skel);
	branch_teardown();
}
