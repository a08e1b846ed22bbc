// SPDX-License-Identifier: GPL-2.0
/*
 * An event that is not running on a CPU, a bystander, must cause no holds there.
 *
 * To detect a hold, a witness program on the same trigger takes a snapshot without
 * flags.  If the recorder is not held, the newest entry is the witness's own call of
 * perf_branch_snapshot().
 */
#include "branch_test.h"

static struct branch_probes *witness;

static void fault(void)
{
	fault_through(user_store);
}

static void call(void)
{
	call_target(BRANCHES_IN_TASK);
}

static bool runs_unheld(void (*trigger)(void))
{
	struct stack stack;

	witness->bss->result = 0;
	trigger();
	stack_from(&stack, witness->bss->buffer, witness->bss->result);

	return ASSERT_GT(stack.nr, 0, "entries") &&
	       in_symbol(stack.entry[0].to, "perf_branch_snapshot");
}

/* Attach @prog to an event like @attr, but without branches.  Return the link's descriptor. */
static int attach_to(struct event *event, struct perf_event_attr attr, struct bpf_program *prog)
{
	attr.sample_type = PERF_SAMPLE_IP;
	attr.branch_sample_type = 0;
	ASSERT_OK(event_open_cpu(event, attr), "open");

	return bpf_link_create(bpf_program__fd(prog), event->fd, BPF_PERF_EVENT, NULL);
}

static void expect_bystander(const char *name, struct perf_event_attr attr,
			     struct bpf_program *prog, void (*trigger)(void))
{
	pid_t sleeper;
	int link;
	DECLARE_EVENT(watched);
	DECLARE_EVENT(event);

	if (!test__start_subtest(name))
		return;

	link = attach_to(&watched, attr, prog);
	if (!ASSERT_OK_FD(link, "attach"))
		return;

	sleeper = fork();
	if (!sleeper)
		_exit(raise(SIGSTOP));
	waitpid(sleeper, NULL, WUNTRACED);

	ASSERT_OK(event_open_at(&event, attr, sleeper, -1, -1, 0), "open");
	ASSERT_TRUE(runs_unheld(trigger), "another task's event");
	event_close(&event);
	stop_child(sleeper);

	ASSERT_OK(event_open_at(&event, attr, -1, 1, -1, 0), "open");
	ASSERT_TRUE(runs_unheld(trigger), "another CPU's event");
	event_close(&event);

	ASSERT_OK(event_open_cpu(&event, attr), "open");
	ASSERT_FALSE(runs_unheld(trigger), "a running event");
	ioctl(event.fd, PERF_EVENT_IOC_DISABLE, 0);
	ASSERT_TRUE(runs_unheld(trigger), "a disabled event");

	close(link);
}

/* Holds must stop when the program that wants them is detached, even if its event stays open. */
static void event_outlives_program(void)
{
	struct branch_probes *held = load_probes(BPF_F_BRANCH_SNAPSHOT_TRIGGER);
	int holder;
	DECLARE_EVENT(event);
	DECLARE_LINK(link);

	if (!ASSERT_OK_PTR(held, "load"))
		return;

	link = attach_probe(witness, "kprobe");
	holder = attach_to(&event, kprobe_attr("bpf_branches_target", false, 0),
			   held->progs.kprobe);
	ASSERT_FALSE(runs_unheld(call), "attached");
	close(holder);
	ASSERT_TRUE(runs_unheld(call), "detached");

	branch_probes__destroy(held);
}

void serial_test_branch_bystanders(void)
{
	DECLARE_EVENT(recorder);

	if (!branch_test_begin())
		return;

	witness = load_probes(0);
	if (!need_kernel_branches() || !ASSERT_OK_PTR(witness, "load") ||
	    !ASSERT_OK(event_open_cpu(&recorder, software_attr(PERF_COUNT_SW_DUMMY, 0, BR_ALL)),
		       "dummy event"))
		goto out;

	expect_bystander("page_fault", software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1, BR_ALL),
			 witness->progs.overflow, fault);
	expect_bystander("minor_fault", software_attr(PERF_COUNT_SW_PAGE_FAULTS_MIN, 1, BR_ALL),
			 witness->progs.overflow, fault);
	expect_bystander("tracepoint",
			 tracepoint_attr("bpf_test_branches/bpf_branches_event", BR_ALL),
			 witness->progs.tracepoint, hit_tracepoint);
	expect_bystander("kprobe", kprobe_attr("bpf_branches_target", false, BR_ALL),
			 witness->progs.kprobe, call);
	expect_bystander("kretprobe", kprobe_attr("bpf_branches_target", true, BR_ALL),
			 witness->progs.kretprobe, call);
	RUN(event_outlives_program);
out:
	branch_probes__destroy(witness);
	branch_teardown();
}
