// SPDX-License-Identifier: GPL-2.0
/*
 * bpf_get_branch_snapshot() without flags.
 */
#include <sys/mman.h>

#include "branch_test.h"

#define POISON	0xa5

static struct branch_probes *skel;

/* Turn the recorder on as existing tools do, with a counting event, and attach @probe. */
static bool start(struct event *event, __u64 filter, struct bpf_link **link, const char *probe)
{
	*link = attach_probe(skel, probe);

	return ASSERT_OK_PTR(*link, "attach") &&
	       ASSERT_OK(event_open_cpu(event, cycles_attr(0, filter)), "open");
}

static long fire_poisoned(struct branch_probes *from, __u32 size, struct stack *stack)
{
	long result;

	memset(from->bss->buffer, POISON, sizeof(from->bss->buffer));
	from->bss->size = size;
	result = fire(from, ON_RETURN, stack);
	from->bss->size = FULL_SIZE;
	return result;
}

/* Is the buffer zero from @start up to @size, and untouched after that? */
static bool zeroed(struct branch_probes *from, int start, int size)
{
	for (int i = start; i < sizeof(from->bss->buffer); i++)
		if (from->bss->buffer[i] != (i < size ? 0 : POISON))
			return false;

	return true;
}

static void fexit(void)
{
	/* AMD's Safe RET adds two entries to each of the three returns before the snapshot. */
	int limit = machine.always_kernel ? 10 : machine.mitigated ? 12 : 6;
	DECLARE_EVENT(event);
	DECLARE_LINK(link);

#ifdef __aarch64__
	limit = 10;
#endif
	if (start(&event, BR_ALL, &link, "fexit"))
		expect_path(skel, ON_RETURN, machine.kernel ? limit : 0);
}

static void kretprobe(void)
{
	DECLARE_EVENT(event);
	DECLARE_LINK(link);

	/* With return thunks, a kretprobe takes more than 16 branches to reach its program. */
	if (machine.mitigated && machine.depth <= 16)
		test__skip();
	else if (start(&event, BR_ALL, &link, "kretprobe"))
		expect_path(skel, ON_RETURN, machine.depth);
}

/* The kernel must take no branch before it stops the recorder: entry 0 is the program's call. */
static void branchless(void)
{
	struct bpf_prog_info info = {};
	__u32 len = sizeof(info);
	struct stack stack;
	__u64 program = 0;
	DECLARE_EVENT(event);
	DECLARE_LINK(link);

	if (!need_kernel_branches() || !start(&event, BR_ALL, &link, "fexit"))
		return;

	info.nr_jited_ksyms = 1;
	info.jited_ksyms = ptr_to_u64(&program);
	ASSERT_OK(bpf_prog_get_info_by_fd(bpf_program__fd(skel->progs.fexit), &info, &len), "info");

	fire(skel, ON_RETURN, &stack);
	if (ASSERT_GT(stack.nr, 0, "entries") &&
	    !ASSERT_LT(stack.entry[0].from - program, info.jited_prog_len, "from the program"))
		print_stack(&stack);
}

/* Kernel returns only, which is retsnoop's default filter. */
static void returns_only(void)
{
	struct stack stack;
	int at = -1;
	DECLARE_EVENT(event);
	DECLARE_LINK(link);

	if (!need_kernel_branches() ||
	    !start(&event, BR_KERNEL | PERF_SAMPLE_BRANCH_ANY_RETURN, &link, "fexit"))
		return;

	for (int i = 0; i < ATTEMPTS && at < 0; i++) {
		fire(skel, ON_RETURN, &stack);
		at = find_between(&stack, NULL, "bpf_branches_target");
	}

	/* The leaf returns into the target, and the target's own return is the next one. */
	if (!ASSERT_GT(at, 0, "return into the target"))
		return;
	if (!machine.mitigated)
		ASSERT_EQ(find_between(&stack, "bpf_branches_target", NULL), at - 1, "its return");
	ASSERT_EQ(find_path(&stack, &machine.layout.target), -1, "no jumps");
}

static void calls_with_types(void)
{
	__u64 filter = BR_KERNEL | PERF_SAMPLE_BRANCH_CALL | PERF_SAMPLE_BRANCH_TYPE_SAVE;
	struct stack stack;
	int at = -1;
	DECLARE_EVENT(event);
	DECLARE_LINK(link);

	if (!need_kernel_branches() || !start(&event, filter, &link, "fexit"))
		return;

	for (int i = 0; i < ATTEMPTS && at < 0; i++) {
		fire(skel, ON_RETURN, &stack);
		at = find_between(&stack, "bpf_branches_target", "bpf_branches_leaf");
	}

	ASSERT_GE(at, 0, "call of the leaf");
	for (int i = 0; i < stack.nr; i++)
		ASSERT_EQ((int)stack.entry[i].type, PERF_BR_CALL, "type");
}

static void off_after_close(void)
{
	struct stack stack;
	DECLARE_EVENT(event);
	DECLARE_LINK(link);

	if (!start(&event, BR_ALL, &link, "fexit"))
		return;
	ASSERT_GT(fire(skel, ON_RETURN, &stack), 0, "open");

	event_close(&event);
	ASSERT_EQ(fire_poisoned(skel, 100, &stack), -ENOENT, "closed");
	ASSERT_TRUE(zeroed(skel, 0, 100), "zeroed");
}

static void sizes(void)
{
	static const int sizes[] = { 0, 23, 24, 25, 96, 32 * 24, 32 * 24 + 1, 33 * 24, 2047 };
	struct stack stack;
	DECLARE_EVENT(event);
	DECLARE_LINK(link);

	if (!start(&event, BR_ALL, &link, "fexit"))
		return;

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		long room = MIN(sizes[i] / ENTRY_SIZE, machine.depth);

		ASSERT_EQ(fire_poisoned(skel, sizes[i], &stack), room ? room * ENTRY_SIZE : -ENOENT,
			  "result");
		ASSERT_GE(stack.nr, MIN(room, 4), "valid entries");
		ASSERT_TRUE(zeroed(skel, stack.nr * ENTRY_SIZE, sizes[i]), "tail");
	}
}

/* With few valid entries the result is still the full length, and no older snapshot shows. */
static void short_history(void)
{
	struct stack stack;
	DECLARE_EVENT(event);
	DECLARE_LINK(link);

	if (!start(&event, BR_ALL, &link, "fexit"))
		return;
	fire(skel, ON_RETURN, &stack);
	event_close(&event);

	if (!ASSERT_OK(event_open_cpu(&event, cycles_attr(0, BR_USER | PERF_SAMPLE_BRANCH_CALL)),
		       "open"))
		return;

	sleep_briefly();
	ASSERT_EQ(fire_poisoned(skel, FULL_SIZE, &stack), machine.depth * ENTRY_SIZE, "size");
	ASSERT_LT(stack.nr, machine.depth, "valid entries");
	ASSERT_FALSE(has_kernel_address(&stack), "kernel address");
	ASSERT_TRUE(zeroed(skel, stack.nr * ENTRY_SIZE, FULL_SIZE), "tail");
}

static void unknown_flags(void)
{
	struct branch_probes *flagged = load_probes(1ULL << 40);
	struct stack stack;
	DECLARE_EVENT(event);

	if (!ASSERT_OK_PTR(flagged, "load"))
		return;

	flagged->links.fexit = attach_probe(flagged, "fexit");
	ASSERT_OK(event_open_cpu(&event, cycles_attr(0, BR_ALL)), "open");
	ASSERT_EQ(fire_poisoned(flagged, 100, &stack), -EINVAL, "result");
	ASSERT_TRUE(zeroed(flagged, 0, 100), "zeroed");
	branch_probes__destroy(flagged);
}

static int load_call(bool set_flags)
{
	struct bpf_insn insns[] = {
		BPF_MOV64_REG(BPF_REG_1, BPF_REG_10),
		BPF_ALU64_IMM(BPF_ADD, BPF_REG_1, -24),
		BPF_MOV64_IMM(BPF_REG_2, 24),
		BPF_MOV64_IMM(set_flags ? BPF_REG_3 : BPF_REG_4, 0),
		BPF_EMIT_CALL(BPF_FUNC_get_branch_snapshot),
		BPF_EXIT_INSN(),
	};
	int fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", insns, ARRAY_SIZE(insns), NULL);

	return fd < 0 ? fd : close(fd);
}

static void uninitialized_flags(void)
{
	ASSERT_OK(load_call(true), "initialized");
	ASSERT_EQ(load_call(false), -EACCES, "uninitialized");
}

static void expect_path_in(enum branches_context context)
{
	struct stack stack;
	int wasted = -1;
	DECLARE_EVENT(event);
	DECLARE_LINK(link);

	if (!start(&event, BR_ALL, &link, "fexit"))
		return;

	for (int i = 0; i < ATTEMPTS && wasted < 0; i++) {
		call_target(context);
		stack_from(&stack, skel->bss->buffer, skel->bss->result);
		wasted = wasted_entries(ON_RETURN, &stack);
	}
	ASSERT_GE(wasted, 0, "known path");
}

static void in_softirq(void)
{
	expect_path_in(BRANCHES_IN_SOFTIRQ);
}

static void in_irq(void)
{
	expect_path_in(BRANCHES_IN_IRQ);
}

#ifdef __PPC64__
/*
 * The probe fires while the hash MMU's code has marked busy the page with the newest
 * branches.  A driver that read their instructions through that mapping would hang.
 */
static void inside_hash_fault(void)
{
	long page = (long)user_syscall_path.hop[0].from & -(long)getpagesize();
	struct stack stack;
	int at = -1;
	DECLARE_EVENT(event);
	DECLARE_LINK(link);

	/* Before POWER10, the kernel's branches have overwritten the user's by then. */
	if (machine.kernel || !file_has("/proc/cpuinfo", ": Hash"))
		return test__skip();

	link = bpf_program__attach_raw_tracepoint(skel->progs.raw_tp, "hcall_entry");
	if (!ASSERT_OK_PTR(link, "attach") ||
	    !ASSERT_OK(event_open_cpu(&event, cycles_attr(0, BR_ALL)), "open"))
		return;

	for (int i = 0; i < ATTEMPTS && at < 0; i++) {
		user_syscall(__NR_madvise, page, getpagesize(), MADV_DONTNEED);
		stack_from(&stack, skel->bss->buffer, skel->bss->result);
		at = find_path(&stack, &user_syscall_path);
	}
	ASSERT_EQ(at, 0, "known path");
}
#endif

void serial_test_branch_snapshot(void)
{
	if (!branch_test_begin())
		return;

	skel = load_probes(0);
	if (ASSERT_OK_PTR(skel, "load")) {
		RUN(fexit);
		RUN(kretprobe);
		RUN(branchless);
		RUN(returns_only);
		RUN(calls_with_types);
		RUN(off_after_close);
		RUN(sizes);
		RUN(short_history);
		RUN(unknown_flags);
		RUN(uninitialized_flags);
		RUN(in_softirq);
		RUN(in_irq);
#ifdef __PPC64__
		RUN(inside_hash_fault);
#endif
	}

	branch_probes__destroy(skel);
	branch_teardown();
}

/* This one runs without a recorder too. */
void serial_test_branch_unused(void)
{
	struct stack stack;
	DECLARE_EVENT(event);

	skel = ASSERT_OK(branch_setup(), "branch_setup") ? load_probes(0) : NULL;
	if (ASSERT_OK_PTR(skel, "load")) {
		skel->links.fexit = attach_probe(skel, "fexit");
		ASSERT_EQ(fire_poisoned(skel, 100, &stack), -ENOENT, "result");
		ASSERT_TRUE(zeroed(skel, 0, 100), "zeroed");
	}

	if (!machine.recorder) {
		int err = event_open(&event, cycles_attr(0, BR_ALL));
		bool brs = file_has("/proc/cpuinfo", " brs");

		ASSERT_TRUE(err == -EOPNOTSUPP || err == -ENOENT || (brs && err == -EINVAL),
			    "refused");
	}

	branch_probes__destroy(skel);
	branch_teardown();
}
