// SPDX-License-Identifier: GPL-2.0
/*
 * BPF_F_BRANCH_SNAPSHOT_TRIGGER, and what can happen during a hold.
 */
#include "branch_test.h"
#include "branch_hold.skel.h"

#define TRIGGER		BPF_F_BRANCH_SNAPSHOT_TRIGGER
#define ATTACH(link, name) \
	ASSERT_OK_PTR((link) = bpf_program__attach(skel->progs.name), "attach " #name)

static struct branch_probes *held, *plain;
static struct branch_hold *skel;
static struct event recorder;

static bool open_recorder(void)
{
	return ASSERT_OK(event_open_cpu(&recorder, software_attr(PERF_COUNT_SW_DUMMY, 0, BR_ALL)),
			 "dummy event");
}

static int waste_of(const struct snapshot *snapshot, enum probe_kind kind)
{
	struct stack stack;

	stack_from(&stack, snapshot->entries, snapshot->result);
	return wasted_entries(kind, &stack);
}

/* Fire @tries times, and count how often @snapshot has no wasted entry. */
static int count_held(const struct snapshot *snapshot, enum probe_kind kind, int tries)
{
	struct stack stack;
	int good = 0;

	for (int i = 0; i < tries; i++) {
		fire(held, kind, &stack);
		good += !waste_of(snapshot, kind);
	}

	return good;
}

static void expect_held(const struct snapshot *snapshot, enum probe_kind kind)
{
	ASSERT_GE(count_held(snapshot, kind, TRIES), GOOD_TRIES, "hits without waste");
}

/* expect_held() for a program that is too slow to run TRIES times. */
static void expect_held_slowly(const struct snapshot *snapshot)
{
	ASSERT_GE(count_held(snapshot, ON_RETURN, ATTEMPTS), ATTEMPTS - 1, "hits without waste");
}

/* No hold may be left over: the recorder runs, and the next trigger gets its own. */
static void expect_released(void)
{
	DECLARE_LINK(link);

	link = attach_probe(held, "tp_btf");
	expect_path(held, ON_TRACEPOINT, 0);
}

static void from_probe(const struct probe *probe)
{
	struct stack stack;
	DECLARE_LINK(link);

	link = attach_probe(held, probe->name);
	if (!ASSERT_OK_PTR(link, "attach"))
		return;

	expect_path(held, probe->kind, 0);
	ASSERT_EQ(fire(held, probe->kind, &stack), machine.depth * ENTRY_SIZE, "length");
}

/* The tracer's branches before the hold must leave 12 entries, even in a recorder of 16. */
static void keeps_twelve_slots(void)
{
	struct stack stack;
	DECLARE_LINK(link);

	link = attach_probe(held, "fexit");
	ASSERT_EQ(measure_waste(held, ON_RETURN, &stack), 0, "wasted entries");
	ASSERT_GE(stack.nr, 12, "entries");
}

static void filtered_by_type(void)
{
	__u64 filter = BR_KERNEL | PERF_SAMPLE_BRANCH_CALL;
	struct stack stack;
	int good = 0;
	DECLARE_LINK(link);

	if (!need_kernel_branches())
		return;

	event_close(&recorder);
	ASSERT_OK(event_open_cpu(&recorder, software_attr(PERF_COUNT_SW_DUMMY, 0, filter)), "open");
	link = attach_probe(held, "fentry");
	for (int i = 0; i < TRIES; i++) {
		fire(held, ON_ENTRY, &stack);
		good += !find_between(&stack, "bpf_branches_caller", "bpf_branches_target");
	}
	if (!ASSERT_GE(good, GOOD_TRIES, "the call is the newest entry"))
		print_stack(&stack);

	event_close(&recorder);
	open_recorder();
}

/* Each probe on a tracepoint gets the same history, however many run before it. */
static void several_probes(void)
{
	DECLARE_LINK(first);
	DECLARE_LINK(link);

	first = attach_probe(plain, "raw_tp");
	link = attach_probe(held, "tp_btf");
	expect_path(held, ON_TRACEPOINT, 0);
}

/* Once the program with the flag is detached, the other programs must run without a hold. */
static void others_do_not_hold(void)
{
	struct stack stack;
	DECLARE_LINK(link);

	if (!need_kernel_branches())
		return;

	for (int i = 0; i < NR_PROBES; i++) {
		link = attach_probe(plain, probes[i].name);
		bpf_link__destroy(attach_probe(held, probes[i].name));

		fire(plain, probes[i].kind, &stack);
		ASSERT_EQ(find_between(&stack, NULL, "perf_branch_snapshot"), 0, probes[i].name);
		link_destroy(&link);
	}
}

/* The flag is refused unless the verifier sees it as a constant. */
static void not_a_constant(void)
{
	DECLARE_LINK(link);

	if (!ATTACH(link, variable))
		return;

	skel->bss->variable_flags = TRIGGER;
	call_target(BRANCHES_IN_TASK);
	ASSERT_EQ(skel->bss->outer.result, -EINVAL, "with the flag");

	skel->bss->variable_flags = 0;
	call_target(BRANCHES_IN_TASK);
	ASSERT_EQ(skel->bss->outer.result, machine.depth * ENTRY_SIZE, "without");
}

/*
 * Two paths reach one call with different constant flags.  The verifier walks the path
 * without the flag first, and must not prune the other, or it would miss the flag.
 */
static void constant_on_each_path(void)
{
	struct bpf_insn insns[] = {
		BPF_LDX_MEM(BPF_DW, BPF_REG_6, BPF_REG_1, 0),
		BPF_MOV64_REG(BPF_REG_1, BPF_REG_10),
		BPF_ALU64_IMM(BPF_ADD, BPF_REG_1, -24),
		BPF_MOV64_IMM(BPF_REG_2, 24),
		BPF_MOV64_IMM(BPF_REG_3, TRIGGER),
		BPF_JMP_IMM(BPF_JNE, BPF_REG_6, 0, 1),
		BPF_MOV64_IMM(BPF_REG_3, 0),
		BPF_EMIT_CALL(BPF_FUNC_get_branch_snapshot),
		BPF_EXIT_INSN(),
	};
	__u64 with_flag = 1;
	int fd;

	LIBBPF_OPTS(bpf_prog_load_opts, load, .prog_flags = BPF_F_TEST_STATE_FREQ);
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &with_flag, .ctx_size_in = sizeof(with_flag));

	fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", insns, ARRAY_SIZE(insns),
			   &load);
	if (!ASSERT_OK_FD(fd, "load"))
		return;

	/* A test run has no hold, hence -ENOENT.  -EINVAL would mean a missed flag. */
	ASSERT_OK(bpf_prog_test_run_opts(fd, &run), "run");
	ASSERT_EQ((int)run.retval, -ENOENT, "with the flag");
	with_flag = 0;
	ASSERT_OK(bpf_prog_test_run_opts(fd, &run), "run");
	ASSERT_EQ((int)run.retval, ENTRY_SIZE, "without");
	close(fd);
}

/* A syscalls: event must get the same history as the raw_syscalls tracepoint that feeds it. */
static void system_call(void)
{
	struct stack stack, raw;
	int good = 0;
	DECLARE_LINK(first);
	DECLARE_LINK(link);

	if (!ATTACH(first, any_system_call))
		return;

	user_syscall(__NR_getpgid, 0, 0, 0);
	stack_from(&raw, skel->bss->outer.entries, skel->bss->outer.result);
	link_destroy(&first);

	if (!ASSERT_GT(raw.nr, 0, "the raw event's entries") || !ATTACH(link, one_system_call))
		return;

	for (int i = 0; i < TRIES; i++) {
		user_syscall(__NR_getpgid, 0, 0, 0);
		stack_from(&stack, skel->bss->inner.entries, skel->bss->inner.result);
		good += stack.nr && stack.entry[0].from == raw.entry[0].from &&
			stack.entry[0].to == raw.entry[0].to;
	}
	if (!ASSERT_GE(good, GOOD_TRIES, "hits with the raw event's last branch"))
		print_stack(&stack);
}

/* A grace period after sys_enter is left with one probe, the kernel would call that directly. */
static void only_probe_left(void)
{
	int good = 0;
	DECLARE_LINK(other);
	DECLARE_LINK(link);

	if (!ATTACH(link, any_system_call) || !ATTACH(other, one_system_call))
		return;

	link_destroy(&other);
	sleep(1);

	for (int i = 0; i < TRIES; i++) {
		user_syscall(__NR_getpgid, 0, 0, 0);
		good += skel->bss->outer.result > 0;
	}
	ASSERT_GE(good, GOOD_TRIES, "hits with a hold");
}

static void security_hook(void)
{
	struct stack stack;
	int good = 0;
	DECLARE_LINK(link);

	if (!ATTACH(link, security_hook))
		return;

	for (int i = 0; i < TRIES; i++) {
		user_syscall(__NR_getpgid, 1, 0, 0);
		stack_from(&stack, skel->bss->outer.entries, skel->bss->outer.result);
		good += machine.kernel ? !find_between(&stack, NULL, "bpf_lsm_task_getpgid") :
					 !find_path(&stack, &user_syscall_path);
	}
	if (!ASSERT_GE(good, GOOD_TRIES, "hits without waste"))
		print_stack(&stack);
}

static void recorder_off(void)
{
	struct stack stack;
	DECLARE_LINK(link);

	event_close(&recorder);
	link = attach_probe(held, "fexit");
	ASSERT_EQ(fire(held, ON_RETURN, &stack), -ENOENT, "result");

	if (open_recorder())
		expect_path(held, ON_RETURN, 0);
}

/* A trigger that fires inside a hold gets none of its own, and must not disturb the outer one. */
static void nest(enum branches_action action)
{
	DECLARE_LINK(outer);
	DECLARE_LINK(inner);

	if (!ATTACH(outer, acting) || !ATTACH(inner, nested))
		return;

	skel->bss->action = action;
	expect_held(&skel->bss->outer, ON_RETURN);
	ASSERT_EQ(skel->bss->inner.result, -ENOENT, "nested with the flag");

	/* The frozen entries do not lead to the inner probe, unless they are all the user's. */
	if (machine.kernel)
		ASSERT_EQ(skel->bss->second.result, -ENOENT, "nested without");
	else
		ASSERT_EQ(waste_of(&skel->bss->second, ON_RETURN), 0, "nested without");

	link_destroy(&inner);
	skel->bss->inner.result = 0;
	if (!ATTACH(inner, nested_kprobe))
		return;
	expect_held(&skel->bss->outer, ON_RETURN);
	ASSERT_EQ(skel->bss->inner.result, -ENOENT, "nested kprobe");
}

static void nested_in_task(void)
{
	nest(BRANCHES_CALL_INNER);
}

static void nested_in_softirq(void)
{
	nest(BRANCHES_CALL_INNER_IN_SOFTIRQ);
}

static void nested_in_irq(void)
{
	nest(BRANCHES_CALL_INNER_IN_IRQ);
}

static void nested_in_itself(void)
{
	DECLARE_LINK(outer);
	DECLARE_LINK(inner);

	if (!ATTACH(outer, acting_tracepoint) || !ATTACH(inner, nested_tracepoint))
		return;

	skel->bss->action = BRANCHES_TRACE_AGAIN;
	expect_held(&skel->bss->outer, ON_TRACEPOINT);
	ASSERT_EQ(skel->bss->inner.result, -ENOENT, "the same tracepoint, nested");
}

/*
 * A sample inside another trigger's hold must be empty, as the frozen entries do not
 * lead to it.  POWER10 records only user branches, so its entries stay valid.
 */
static void nested_sample(void)
{
	int ret, right = 0;
	struct stack stack;
	DECLARE_EVENT(event);
	DECLARE_LINK(link);

	if (!ATTACH(link, acting) ||
	    !ASSERT_OK(event_open(&event, kprobe_attr("bpf_branches_inner", false, BR_ALL)),
		       "open"))
		return;

	skel->bss->action = BRANCHES_CALL_INNER;
	expect_held(&skel->bss->outer, ON_RETURN);
	while ((ret = event_next(&event, &stack)) > 0)
		right += machine.kernel ? !stack.nr : !find_path(&stack, &user_syscall_path);

	ASSERT_OK(ret, "ring");
	ASSERT_GE(right, GOOD_TRIES, "samples");
}

/* Interrupts must be masked while a hold is read, or the task could lose the hold midway. */
static void read_is_masked(void)
{
	DECLARE_LINK(outer);
	DECLARE_LINK(inner);

	if (!ATTACH(outer, acting) || !ATTACH(inner, during_a_read))
		return;

	expect_held(&skel->bss->outer, ON_RETURN);
	ASSERT_GT(skel->bss->masked, 0, "masked");
	ASSERT_EQ(skel->bss->unmasked, 0, "unmasked");
}

/*
 * These probes take holds.  If taking or releasing a hold called one of the probed
 * functions, the kernel would recurse without end.
 */
static void probes_on_the_driver(void)
{
	static const char * const patterns[] = { "*pmu*", "*pmc*", "*perf_branch*" };
	struct bpf_link *links[2 * ARRAY_SIZE(patterns)];
	DECLARE_EVENT(event);

	for (int i = 0; i < ARRAY_SIZE(links); i++) {
		LIBBPF_OPTS(bpf_kprobe_multi_opts, opts, .retprobe = i % 2);

		links[i] = bpf_program__attach_kprobe_multi_opts(skel->progs.nested_kprobe,
								 patterns[i / 2], &opts);
		ASSERT_OK_PTR(links[i], patterns[i / 2]);
	}

	ASSERT_OK(event_open(&event, cycles_attr(0, BR_ALL)), "open");
	ASSERT_GT(event_read(&event).value, 0, "cycles");
	ASSERT_NEQ(skel->bss->inner.result, 0, "the probes fired");

	for (int i = 0; i < ARRAY_SIZE(links); i++)
		bpf_link__destroy(links[i]);
}

/*
 * PMIs must arrive during a hold, or on POWER9 after it.  No sample may report the
 * hold's frozen entries as its own history.
 */
static void sampled_during_hold(void)
{
	int ret, during = 0, wrong = 0, after = 0;
	struct stack stack;
	DECLARE_EVENT(event);
	DECLARE_LINK(link);

	if (!ATTACH(link, acting) ||
	    !ASSERT_OK(event_open(&event, cycles_attr(100003, BR_ALL)), "open") ||
	    !ASSERT_OK(ioctl(event.fd, PERF_EVENT_IOC_SET_BPF,
			     bpf_program__fd(skel->progs.overflow)),
		       "attach"))
		return;

	skel->bss->action = BRANCHES_SPIN;
	expect_held_slowly(&skel->bss->outer);
	user_spin(100000);
	ioctl(event.fd, PERF_EVENT_IOC_DISABLE, 0);

	while ((ret = event_next(&event, &stack)) > 0) {
		if (in_symbol(stack.ip, "bpf_branches_spin")) {
			during++;
			/* Preemption ends the hold, and the stack then shows the spin. */
			wrong += machine.kernel && stack.nr &&
				 find_between(&stack, NULL, "bpf_branches_spin") < 0;
		}
		after += in_spin(stack.ip) && find_spin(&stack) == 0;
	}

	ASSERT_OK(ret, "ring");
	ASSERT_EQ(wrong, 0, "stacks during the hold");
	ASSERT_GT(after, 0, "samples after the hold");
	ASSERT_EQ(skel->bss->inner.result, -ENOENT, "the flag in the PMI");
	if (!machine.always_kernel)
		ASSERT_GT(during, 1, "samples during the hold");
}

#ifdef __x86_64__
/* With a fixed period the CPU buffers PEBS records by itself, in a hold too. */
static void pebs_during_hold(void)
{
	struct perf_event_attr attr = branch_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS,
						  100003, BR_ALL);
	int during = 0, wrong = 0, after = 0;
	struct stack stack;
	DECLARE_EVENT(event);
	DECLARE_LINK(link);

	attr.precise_ip = 1;
	attr.exclude_guest = 1;
	if (!ATTACH(link, acting))
		return;
	if (event_open(&event, attr))
		return test__skip();

	skel->bss->action = BRANCHES_SPIN;
	expect_held_slowly(&skel->bss->outer);

	/* The same code outside a hold, while the buffer still has records from inside one. */
	link_destroy(&link);
	for (int i = 0; i < 2000; i++)
		call_target(BRANCHES_IN_TASK);
	ioctl(event.fd, PERF_EVENT_IOC_DISABLE, 0);

	while (event_next(&event, &stack) > 0) {
		if (in_symbol(stack.ip, "bpf_branches_spin")) {
			during++;
			wrong += stack.nr && find_between(&stack, NULL, "bpf_branches_spin") < 0;
		} else {
			after += is_kernel(stack.ip) && stack.nr;
		}
	}

	ASSERT_GT(during, 1, "samples during the hold");
	ASSERT_EQ(wrong, 0, "those with the frozen entries");
	ASSERT_GT(after, 0, "other samples with entries");
}
#endif

/* A hold leaves out only kernel branches, so a PMI inside it still has the user's. */
static void expect_user_stacks(__u64 type)
{
	int ret, during = 0, good = 0;
	struct stack stack;
	DECLARE_EVENT(event);
	DECLARE_LINK(link);

	/* POWER9 has no PMI inside a hold, and only Intel has call stacks. */
	ret = event_open(&event, cycles_attr(100003, BR_USER | type));
	if (machine.always_kernel || (ret == -EOPNOTSUPP && type != BR_ANY))
		return test__skip();
	if (!ASSERT_OK(ret, "open") || !ATTACH(link, acting))
		return;

	skel->bss->action = BRANCHES_SPIN;
	for (int i = 0; i < ATTEMPTS; i++)
		call_target(BRANCHES_IN_TASK);

	while (event_next(&event, &stack) > 0) {
		if (!in_symbol(stack.ip, "bpf_branches_spin"))
			continue;
		during++;
		if (type == BR_ANY)
			good += !find_path(&stack, &user_syscall_path);
		else
			good += stack.nr && (stack.entry[0].to == (unsigned long)user_syscall ||
					     stack.entry[0].to == (unsigned long)call_target);
	}

	ASSERT_GT(during, 1, "samples during the hold");
	ASSERT_GT(good, during / 2, "those with the user's branches");
}

static void user_sample_during_hold(void)
{
	expect_user_stacks(BR_ANY);
}

static void call_stack_during_hold(void)
{
	expect_user_stacks(PERF_SAMPLE_BRANCH_CALL_STACK);
}

static __u64 count_in_holds(struct event *counter)
{
	__u64 before = event_read(counter).value;

	for (int i = 0; i < ATTEMPTS; i++)
		call_target(BRANCHES_IN_TASK);

	return event_read(counter).value - before;
}

/* One counter's overflow inside a hold does not stop the others. */
static void counts_during_hold(void)
{
	struct perf_event_attr attr = cycles_attr(0, 0);
	__u64 alone;
	DECLARE_EVENT(counter);
	DECLARE_EVENT(event);
	DECLARE_LINK(link);

	attr.sample_type = PERF_SAMPLE_IP;
	attr.config = PERF_COUNT_HW_INSTRUCTIONS;
	if (!ATTACH(link, acting) || !ASSERT_OK(event_open(&counter, attr), "counter"))
		return;

	skel->bss->action = BRANCHES_SPIN;
	alone = count_in_holds(&counter);

	attr.config = PERF_COUNT_HW_CPU_CYCLES;
	attr.sample_period = 30011;
	if (!ASSERT_OK(event_open(&event, attr), "open"))
		return;

	ASSERT_GT(count_in_holds(&counter), alone * 9 / 10, "instructions");
	expect_held_slowly(&skel->bss->outer);
}

/*
 * On Power, a hold delays PMIs.  If the hold ends while interrupts are off, the delayed
 * PMI must wait until they are on, and must not be lost.
 */
static void sampled_while_masked(void)
{
	struct stack stack;
	int ret, after = 0;
	DECLARE_EVENT(event);
	DECLARE_LINK(link);

	if (!ATTACH(link, lingering) ||
	    !ASSERT_OK(event_open(&event, cycles_attr(10000019, BR_ALL)), "open"))
		return;

	ASSERT_OK(user_syscall(__NR_ioctl, machine.device, BRANCHES_CHECK_MASK, 0), "call");
	ASSERT_EQ(waste_of(&skel->bss->outer, ON_RETURN), 0, "wasted entries");

	user_spin(10000000);
	while ((ret = event_next(&event, &stack)) > 0)
		after += in_spin(stack.ip);

	ASSERT_OK(ret, "ring");
	ASSERT_GT(after, 0, "samples after the hold");
}

static void sleeping(void)
{
	DECLARE_LINK(link);

	if (!ATTACH(link, sleeping))
		return;

	expect_held(&skel->bss->outer, ON_RETURN);
	ASSERT_EQ(skel->bss->second.result, -ENOENT, "after the sleep");
}

/* A hardware event keeps the filter unchanged, so the context switch itself must end the hold. */
static void sleeping_beside_counter(void)
{
	DECLARE_EVENT(event);

	if (ASSERT_OK(event_open_cpu(&event, cycles_attr(0, BR_ALL)), "open"))
		sleeping();
}

/*
 * Kprobes can also go on functions that ftrace cannot see.  The kernel must refuse a
 * probe that would recurse, and keep lockdep's IRQ state right under the others.
 */
static void probes_without_ftrace(void)
{
	static const struct {
		const char *name;
		int result;
	} functions[] = {
		{ "perf_branch_snapshot_held" }, { "perf_branch_pad" },
		{ "perf_branch_begin_search" }, { "perf_branch_search_on" },
		{ "__perf_branch_release", -EINVAL }, { "perf_branch_resume", -EINVAL },
#ifdef __PPC64__
		{ "power_pmu_needs_pmi", -EINVAL }, { "read_pmc", -EINVAL },
#endif
	};
	DECLARE_EVENT(counter);
	DECLARE_LINK(link);

	if (!ASSERT_OK(event_open(&counter, cycles_attr(0, BR_ALL)), "open") ||
	    !ATTACH(link, sleeping))
		return;

	for (int i = 0; i < 2 * ARRAY_SIZE(functions); i++) {
		const char *name = functions[i / 2].name;
		DECLARE_EVENT(probe);

		ASSERT_EQ(event_open(&probe, kprobe_attr(name, i % 2, BR_ALL)),
			  functions[i / 2].result, name);
		expect_held_slowly(&skel->bss->outer);
	}
}

static struct bpf_link *spinner;

/* From CPU 1: wait for the program to spin in its hold, call @action, and let it go. */
static void *interfere(void *action)
{
	pin_to_cpu(1);
	while (!READ_ONCE(skel->bss->waiting))
		usleep(100);

	((void (*)(void))action)();

	WRITE_ONCE(skel->bss->may_go, true);
	return NULL;
}

static void take_its_cpu(void)
{
	struct sched_param urgent = { .sched_priority = 1 };

	ASSERT_OK(sched_setscheduler(0, SCHED_FIFO, &urgent), "priority");
	pin_to_cpu(0);
}

static void pull_it_here(void)
{
	cpu_set_t here;

	sched_getaffinity(0, sizeof(here), &here);
	sched_setaffinity(getpid(), sizeof(here), &here);
}

static void open_a_counter(void)
{
	struct perf_event_attr attr = cycles_attr(0, 0);
	DECLARE_EVENT(counter);

	attr.sample_type = 0;
	ASSERT_OK(event_open_cpu(&counter, attr), "open");
}

static void stop_recorder(void)
{
	ioctl(recorder.fd, PERF_EVENT_IOC_DISABLE, 0);
}

static void restart_recorder(void)
{
	stop_recorder();
	ioctl(recorder.fd, PERF_EVENT_IOC_ENABLE, 0);
}

static void detach_spinner(void)
{
	link_destroy(&spinner);
}

static void spin_through(void (*action)(void))
{
	pthread_t thread;

	if (ATTACH(spinner, spinning) &&
	    ASSERT_OK(pthread_create(&thread, NULL, interfere, action), "thread")) {
		usleep(1000);
		call_target(BRANCHES_IN_TASK);
		pthread_join(thread, NULL);
	}

	link_destroy(&spinner);
	ioctl(recorder.fd, PERF_EVENT_IOC_ENABLE, 0);
}

static void preempted(void)
{
	spin_through(take_its_cpu);
	if (skel->bss->preempted)
		ASSERT_EQ(skel->bss->outer.result, -ENOENT, "result");
	else
		test__skip();	/* this kernel does not preempt */
}

/* A task migrated during a probe moves when the probe ends, and must leave no hold behind. */
static void migrated(void)
{
	pthread_t thread;
	DECLARE_LINK(link);

	if (!ATTACH(link, lingering) ||
	    !ASSERT_OK(pthread_create(&thread, NULL, interfere, pull_it_here), "thread"))
		return;

	usleep(1000);
	ASSERT_OK(user_syscall(__NR_ioctl, machine.device, BRANCHES_CHECK_CPU, 0), "call");
	pthread_join(thread, NULL);

	ASSERT_EQ(sched_getcpu(), 1, "CPU");
	ASSERT_EQ(waste_of(&skel->bss->outer, ON_RETURN), 0, "wasted entries");
	pin_to_cpu(0);
}

static void last_event_closed(void)
{
	spin_through(stop_recorder);
	ASSERT_EQ(skel->bss->outer.result, -ENOENT, "result");
}

static void recorder_restarted(void)
{
	spin_through(restart_recorder);
	ASSERT_EQ(skel->bss->outer.result, -ENOENT, "result");
}

static void expect_kept_through(void (*action)(void))
{
	spin_through(action);
	if (skel->bss->preempted)
		ASSERT_EQ(skel->bss->outer.result, -ENOENT, "result");
	else
		ASSERT_EQ(waste_of(&skel->bss->outer, ON_RETURN), 0, "wasted entries");
}

static void detached(void)
{
	expect_kept_through(detach_spinner);
}

/* Adding a counter makes the driver enable the PMU, which must not restart a held recorder. */
static void counter_added(void)
{
	expect_kept_through(open_a_counter);
}

static void fmod_ret(void)
{
	DECLARE_LINK(entry);
	DECLARE_LINK(exit);

	if (!ATTACH(entry, refusing) || !ATTACH(exit, after_refusing))
		return;

	expect_held(&skel->bss->outer, ON_ENTRY);
	expect_held(&skel->bss->second, ON_RETURN);

	/* When the function is skipped, the call into it is its last branch. */
	skel->bss->action = -EPERM;
	ASSERT_EQ(call_target(BRANCHES_IN_TASK), -EPERM, "result");
	expect_held(&skel->bss->second, ON_ENTRY);
}

static void tail_calls(void)
{
	int key = 0, fd = bpf_program__fd(skel->progs.tail_target);
	struct bpf_program *without = skel->progs.tail_without_hold;
	DECLARE_LINK(outer);
	DECLARE_LINK(link);

	if (!ASSERT_OK(bpf_map_update_elem(bpf_map__fd(skel->maps.targets), &key, &fd, 0), "map") ||
	    !ATTACH(link, tail_with_hold))
		return;
	expect_held(&skel->bss->inner, ON_TRACEPOINT);
	link_destroy(&link);

	link = bpf_program__attach_raw_tracepoint(without, "bpf_branches_event");
	hit_tracepoint();
	ASSERT_EQ(skel->bss->inner.result, -ENOENT, "under a program without a hold");
	link_destroy(&link);

	/* Nor may the tail call's target read the hold of an outer tracepoint. */
	link = bpf_program__attach_raw_tracepoint(without, "bpf_branches_inner_event");
	skel->bss->action = BRANCHES_TRACE_INNER;
	skel->bss->inner.result = 0;
	if (ATTACH(outer, acting_tracepoint))
		expect_held(&skel->bss->outer, ON_TRACEPOINT);
	ASSERT_EQ(skel->bss->inner.result, -ENOENT, "under another trigger's hold");
}

static void extend(struct bpf_program *target, bool has_hold)
{
	struct branch_hold *extension = branch_hold__open();
	struct bpf_program *prog;
	DECLARE_LINK(link);

	if (!ASSERT_OK_PTR(extension, "open"))
		return;

	bpf_object__for_each_program(prog, extension->obj)
		bpf_program__set_autoload(prog, prog == extension->progs.replacement);
	prog = extension->progs.replacement;
	bpf_program__set_attach_target(prog, bpf_program__fd(target), "replaceable");

	link = bpf_program__attach(target);
	if (ASSERT_OK(branch_hold__load(extension), "load")) {
		extension->links.replacement = bpf_program__attach(prog);
		ASSERT_OK_PTR(extension->links.replacement, "attach");
		hit_tracepoint();
		if (has_hold)
			expect_held(&extension->bss->inner, ON_TRACEPOINT);
		else
			ASSERT_EQ(extension->bss->inner.result, -ENOENT, "result");
	}

	branch_hold__destroy(extension);
}

static void freplace(void)
{
	extend(skel->progs.extended_with_hold, true);
	extend(skel->progs.extended_without_hold, false);
}

static bool begin(const char *name)
{
	if (!test__start_subtest(name))
		return false;

	memset(skel->bss, 0, sizeof(*skel->bss));
	return open_recorder();
}

static void end(void)
{
	expect_released();
	event_close(&recorder);
}

#define RUN_HELD(func)	({ if (begin(#func)) { func(); end(); } })

void serial_test_branch_hold(void)
{
	if (!branch_test_begin())
		return;

	held = load_probes(TRIGGER);
	plain = load_probes(0);
	skel = branch_hold__open_and_load();
	if (!ASSERT_TRUE(held && plain && skel, "load"))
		goto out;

	for (int i = 0; i < NR_PROBES; i++) {
		if (begin(probes[i].name)) {
			from_probe(&probes[i]);
			end();
		}
	}

	RUN_HELD(keeps_twelve_slots);
	RUN_HELD(filtered_by_type);
	RUN_HELD(several_probes);
	RUN_HELD(others_do_not_hold);
	RUN_HELD(not_a_constant);
	RUN_HELD(constant_on_each_path);
	RUN_HELD(system_call);
	RUN_HELD(only_probe_left);
	RUN_HELD(security_hook);
	RUN_HELD(recorder_off);
	RUN_HELD(nested_in_task);
	RUN_HELD(nested_in_softirq);
	RUN_HELD(nested_in_irq);
	RUN_HELD(nested_in_itself);
	RUN_HELD(nested_sample);
	RUN_HELD(read_is_masked);
	RUN_HELD(probes_on_the_driver);
	RUN_HELD(sampled_during_hold);
#ifdef __x86_64__
	RUN_HELD(pebs_during_hold);
#endif
	RUN_HELD(user_sample_during_hold);
	RUN_HELD(call_stack_during_hold);
	RUN_HELD(counts_during_hold);
	RUN_HELD(sampled_while_masked);
	RUN_HELD(sleeping);
	RUN_HELD(sleeping_beside_counter);
	RUN_HELD(preempted);
	RUN_HELD(migrated);
	RUN_HELD(last_event_closed);
	RUN_HELD(recorder_restarted);
	RUN_HELD(detached);
	RUN_HELD(counter_added);
	RUN_HELD(fmod_ret);
	RUN_HELD(tail_calls);
	RUN_HELD(freplace);

	/*
	 * Skip end(): this test is also for KASAN kernels, whose extra calls hide the
	 * path that end() looks for.
	 */
	if (begin("probes_without_ftrace")) {
		probes_without_ftrace();
		event_close(&recorder);
	}
out:
	branch_hold__destroy(skel);
	branch_probes__destroy(plain);
	branch_probes__destroy(held);
	branch_teardown();
}
