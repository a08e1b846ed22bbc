// SPDX-License-Identifier: GPL-2.0
/*
 * kernel.bpf_branch_snapshot_hold: holds for programs that do not ask for them.
 */
#include "branch_test.h"
#include "branch_sysctl.skel.h"

#define HOLD_SYSCTL	"/proc/sys/kernel/bpf_branch_snapshot_hold"

static const char * const functions[] = {
	"bpf_branches_target", "bpf_branches_caller", "bpf_branches_tracer", "bpf_branches_inner",
	"bpf_branches_spin", "security_file_ioctl", "vfs_read", "vfs_write",
};

#define NR_FUNCTIONS	ARRAY_SIZE(functions)

/*
 * An fentry or fexit program attaches to one function, so each function has its own
 * skeleton.  The kprobes all use tracer[0].
 */
static struct branch_sysctl *tracer[NR_FUNCTIONS];

static int set_sysctl(const char *value)
{
	int fd = open(HOLD_SYSCTL, O_WRONLY), err;

	err = write(fd, value, strlen(value)) < 0 ? -errno : 0;
	close(fd);
	return err;
}

/* The sysctl is on only while the programs load. */
static bool load_tracer(int i)
{
	struct branch_sysctl *skel = branch_sysctl__open();
	int err;

	tracer[i] = skel;
	if (!ASSERT_OK_PTR(skel, "open") || !ASSERT_OK(set_sysctl("1"), "sysctl"))
		return false;

	err = bpf_program__set_attach_target(skel->progs.fentry_in, 0, functions[i]) ?:
	      bpf_program__set_attach_target(skel->progs.fentry_out, 0, functions[i]) ?:
	      branch_sysctl__load(skel);
	set_sysctl("0");
	return ASSERT_OK(err, "load");
}

static struct bpf_link *attach_tracing(int i, bool out)
{
	return bpf_program__attach(out ? tracer[i]->progs.fentry_out : tracer[i]->progs.fentry_in);
}

static struct bpf_link *attach_kprobe(int i, bool out)
{
	return bpf_program__attach_kprobe(out ? tracer[0]->progs.kprobe_out :
						tracer[0]->progs.kprobe_in, out, functions[i]);
}

static struct bpf_link *attach_multi(int i, bool out)
{
	LIBBPF_OPTS(bpf_kprobe_multi_opts, opts, .syms = (const char **)functions,
		    .cnt = NR_FUNCTIONS, .retprobe = out);

	return bpf_program__attach_kprobe_multi_opts(out ? tracer[0]->progs.multi_out :
							   tracer[0]->progs.multi_in, NULL, &opts);
}

/* Call the target.  Did an exit program get at least twelve entries, with none wasted? */
static bool sees_twelve(struct branch_sysctl__bss *bss)
{
	struct stack stack;

	memset(bss->exits, 0, sizeof(bss->exits));
	call_target(BRANCHES_IN_TASK);

	for (int i = 0; i < ARRAY_SIZE(bss->exits); i++) {
		stack_from(&stack, bss->exits[i].entries, bss->exits[i].result);
		if (!wasted_entries(ON_RETURN, &stack) && stack.nr >= 12)
			return true;
	}

	return false;
}

static void expect_slots(struct bpf_link *(*attach)(int i, bool out), int nr)
{
	struct bpf_link *links[2 * NR_FUNCTIONS];
	int good = 0;

	for (int i = 0; i < 2 * nr; i++) {
		links[i] = attach(i / 2, i % 2);
		ASSERT_OK_PTR(links[i], functions[i / 2]);
	}

	tracer[0]->bss->depth = 0;
	tracer[0]->bss->deepest = 0;
	for (int i = 0; i < TRIES; i++)
		good += sees_twelve(tracer[0]->bss);

	ASSERT_GT(tracer[0]->bss->deepest, 0, "the entry programs ran");
	ASSERT_GE(good, GOOD_TRIES, "snapshots with twelve of the function's branches");

	for (int i = 0; i < 2 * nr; i++)
		bpf_link__destroy(links[i]);
}

static void fentry_and_fexit(void)
{
	expect_slots(attach_tracing, NR_FUNCTIONS);
}

static void kprobe_and_kretprobe(void)
{
	expect_slots(attach_kprobe, NR_FUNCTIONS);
}

static void both_kprobe_multi(void)
{
	expect_slots(attach_multi, 1);
}

/* A test run has no trigger, so it gets the plain history and no error. */
static void without_a_hold(void)
{
	struct branch_probes *skel;

	LIBBPF_OPTS(bpf_test_run_opts, run);

	ASSERT_OK(set_sysctl("1"), "sysctl");
	skel = load_probes(0);
	set_sysctl("0");
	if (!ASSERT_OK_PTR(skel, "load"))
		return;

	ASSERT_OK(bpf_prog_test_run_opts(bpf_program__fd(skel->progs.raw_tp), &run), "run");
	ASSERT_EQ(skel->bss->result, machine.depth * ENTRY_SIZE, "result");
	branch_probes__destroy(skel);
}

/* Turning the sysctl on must not affect programs that are already loaded. */
static void loaded_before(void)
{
	struct branch_probes *skel;
	struct stack stack;
	DECLARE_LINK(link);

	if (!need_kernel_branches())
		return;

	skel = load_probes(0);
	if (!ASSERT_OK_PTR(skel, "load"))
		return;

	ASSERT_OK(set_sysctl("1"), "sysctl");
	link = attach_probe(skel, "fexit");
	fire(skel, ON_RETURN, &stack);
	set_sysctl("0");

	ASSERT_EQ(find_between(&stack, NULL, "perf_branch_snapshot"), 0, "the helper's call");
	branch_probes__destroy(skel);
}

static void bad_values(void)
{
	ASSERT_EQ(set_sysctl("2"), -EINVAL, "2");
	ASSERT_EQ(set_sysctl("-1"), -EINVAL, "-1");
	ASSERT_TRUE(file_has(HOLD_SYSCTL, "0"), "still off");
}

void serial_test_branch_sysctl(void)
{
	bool was_on = file_has(HOLD_SYSCTL, "1"), ready;
	DECLARE_EVENT(recorder);

	if (!branch_test_begin())
		return;

	ready = ASSERT_OK(event_open_cpu(&recorder, software_attr(PERF_COUNT_SW_DUMMY, 0, BR_ALL)),
			  "dummy event");
	for (int i = 0; ready && i < NR_FUNCTIONS; i++)
		ready = load_tracer(i);

	if (ready) {
		RUN(fentry_and_fexit);
		RUN(kprobe_and_kretprobe);
		RUN(both_kprobe_multi);
		RUN(without_a_hold);
		RUN(loaded_before);
		RUN(bad_values);
	}

	for (int i = 0; i < NR_FUNCTIONS; i++) {
		branch_sysctl__destroy(tracer[i]);
		tracer[i] = NULL;
	}
	set_sysctl(was_on ? "1" : "0");
	branch_teardown();
}
