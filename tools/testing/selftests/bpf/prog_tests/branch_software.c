// SPDX-License-Identifier: GPL-2.0
/*
 * Each kind of software event, with a branch stack.
 */
#include <setjmp.h>
#include <sys/mman.h>

#include "branch_test.h"
#include "branch_overflow.skel.h"

#define CLOCK_PERIOD	100000

static struct stack stack;

static bool ends_in(const struct branch_path *path, int own)
{
	/*
	 * If the kernel is recorded under AMD's Safe RET, a fault overwrites all entries
	 * but one: the branch that follows the path.
	 */
	if (own && stack.nr == 1)
		return stack.entry[0].from - path->hop[PATH_HOPS - 1].to < 8 &&
		       stack.entry[0].to == stack.ip;

	return find_path(&stack, path) == own;
}

/*
 * Nearly every run of @trigger must give a sample of @attr that has @path, followed by
 * exactly @own newer entries.
 */
static void expect_user_path(struct perf_event_attr attr, void (*trigger)(void),
			     const struct branch_path *path, int own)
{
	int ret = 0, samples = 0, good = 0, leaks = 0;
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open(&event, attr), "open"))
		return;

	for (int i = 0; i < TRIES && !ret; i++) {
		bool found = false;

		trigger();
		while ((ret = event_next(&event, &stack)) > 0) {
			samples++;
			found |= ends_in(path, own);
			leaks += has_kernel_address(&stack);
		}
		good += found;
	}

	ASSERT_OK(ret, "ring");
	ASSERT_GE(samples, GOOD_TRIES, "samples");
	if (!(attr.branch_sample_type & BR_KERNEL))
		ASSERT_EQ(leaks, 0, "samples with kernel addresses");

	ASSERT_GE(good, GOOD_TRIES, "samples that end in the path");
}

static void fault(void)
{
	fault_through(user_store);
}

static void page_faults(void)
{
	expect_user_path(software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1, USER_ANY), fault,
			 &user_store_path, 0);
}

/* Asking for branches does not change what an event counts. */
static void counts_the_same(void)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1, 0);
	__u64 with, without;
	DECLARE_EVENT(plain);
	DECLARE_EVENT(event);

	attr.sample_type = 0;
	attr.disabled = 1;
	if (!ASSERT_OK(event_open(&plain, attr), "plain"))
		return;

	attr = software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1, BR_ALL);
	if (!ASSERT_OK(event_open_at(&event, attr, 0, -1, plain.fd, 0), "open"))
		return;

	ioctl(plain.fd, PERF_EVENT_IOC_ENABLE, 0);
	for (int i = 0; i < ATTEMPTS; i++)
		fault();
	ASSERT_GT(count_path(&event, &user_store_path), 0, "branches");
	ioctl(plain.fd, PERF_EVENT_IOC_DISABLE, 0);

	with = event_read(&event).value;
	without = event_read(&plain).value;
	ASSERT_EQ(with, without, "count");
}

static void minor_faults(void)
{
	expect_user_path(software_attr(PERF_COUNT_SW_PAGE_FAULTS_MIN, 1, USER_ANY), fault,
			 &user_store_path, 0);
}

/* The module reports each fault on its device as major. */
static void major_fault(void)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE, machine.device, 0);

	user_store(page);
	munmap(page, 1);
}

static void major_faults(void)
{
	expect_user_path(software_attr(PERF_COUNT_SW_PAGE_FAULTS_MAJ, 1, USER_ANY), major_fault,
			 &user_store_path, 0);
}

static sigjmp_buf escape;

static void on_segv(int signal)
{
	siglongjmp(escape, 1);
}

static void (*stray)(unsigned long addr);
static unsigned long stray_target;

static void go_astray(void)
{
	sighandler_t old = signal(SIGSEGV, on_segv);

	if (!sigsetjmp(escape, 1))
		stray(stray_target);
	signal(SIGSEGV, old);
}

/* The branch to @addr is the one entry after the path. */
static void expect_strays(unsigned long addr, __u64 filter)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1, filter);

	stray_target = addr;
	stray = user_stray_call;
	expect_user_path(attr, go_astray, &user_stray_call_path, 1);
	stray = user_stray_jump;
	expect_user_path(attr, go_astray, &user_stray_jump_path, 1);
	stray = user_stray_return;
	expect_user_path(attr, go_astray, &user_stray_return_path, 1);
}

static void jump_to_nowhere(void)
{
	expect_strays(0x1000, USER_ANY);
}

static void jump_to_null(void)
{
	expect_strays(0, USER_ANY);
}

/* The fault is recorded too, with a source of 0.  The driver must not take it for an empty slot. */
static void jump_to_null_with_kernel(void)
{
	expect_strays(0, BR_ALL);
}

#ifdef __x86_64__
#define VSYSCALL_GETCPU	0xffffffffff600800UL

/* The vsyscall page counts as kernel text, but a driver that read code there would oops. */
static void jump_to_vsyscall(void)
{
	int ret, found = 0;
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open_cpu(&event, software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1, BR_ALL)),
		       "open"))
		return;

	/* Whether the child survives depends on the vsyscall= option. */
	if (!fork()) {
		signal(SIGSEGV, _exit);
		_exit(((long (*)(void *, void *, void *))VSYSCALL_GETCPU)(NULL, NULL, NULL));
	}
	wait(NULL);

	while ((ret = event_next(&event, &stack)) > 0)
		found += stack.nr && stack.entry[0].to == VSYSCALL_GETCPU;

	ASSERT_OK(ret, "ring");
	ASSERT_EQ(found, 1, "samples that end in the call");
}
#endif

static void context_switches(void)
{
	expect_user_path(software_attr(PERF_COUNT_SW_CONTEXT_SWITCHES, 1, USER_ANY), sleep_briefly,
			 &user_syscall_path, 0);
}

static void migrate(void)
{
	pin_to_cpu(1);
	pin_to_cpu(0);
}

/* A migration is counted just after the context switch's wipe, so only the switch's end shows. */
static void cpu_migrations(void)
{
	__u64 returns = BR_KERNEL | PERF_SAMPLE_BRANCH_ANY_RETURN;
	int found = 0;
	DECLARE_EVENT(event);

	if (!need_kernel_branches() ||
	    !ASSERT_OK(event_open(&event, software_attr(PERF_COUNT_SW_CPU_MIGRATIONS, 1, returns)),
		       "open"))
		return;

	for (int i = 0; i < ATTEMPTS && !found; i++) {
		migrate();
		while (event_next(&event, &stack) > 0)
			found += find_between(&stack, NULL, "__perf_event_task_sched_in") >= 0 ||
				 find_between(&stack, NULL, "perf_branch_sched_in") >= 0 ||
				 find_between(&stack, "perf_branch_sched_in", NULL) >= 0;
	}

	if (!ASSERT_GT(found, 0, "samples with the end of the switch"))
		print_stack(&stack);
}

static void expect_clock(__u64 config)
{
	int ret, samples = 0, found = 0;
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open(&event, software_attr(config, CLOCK_PERIOD, USER_ANY)), "open"))
		return;

	user_spin(200000);
	while ((ret = event_next(&event, &stack)) > 0) {
		samples += in_spin(stack.ip);
		found += find_spin(&stack) == 0;
		ASSERT_FALSE(has_kernel_address(&stack), "kernel address");
	}

	ASSERT_OK(ret, "ring");
	ASSERT_GT(samples, 0, "samples");
	ASSERT_GE(found * TRIES, samples * GOOD_TRIES, "samples that end in the loop");
}

static void cpu_clock(void)
{
	expect_clock(PERF_COUNT_SW_CPU_CLOCK);
}

static void task_clock(void)
{
	expect_clock(PERF_COUNT_SW_TASK_CLOCK);
}

static void call(void)
{
	call_target(BRANCHES_IN_TASK);
}

static void tracepoint(void)
{
	expect_user_path(tracepoint_attr("bpf_test_branches/bpf_branches_event", USER_ANY),
			 hit_tracepoint, &user_syscall_path, 0);
}

static void kprobe(void)
{
	expect_user_path(kprobe_attr("bpf_branches_target", false, USER_ANY), call,
			 &user_syscall_path, 0);
}

static void kretprobe(void)
{
	expect_user_path(kprobe_attr("bpf_branches_target", true, USER_ANY), call,
			 &user_syscall_path, 0);
}

static void get_group(void)
{
	user_syscall(__NR_getpgid, 0, 0, 0);
}

static void syscall_event(void)
{
	expect_user_path(tracepoint_attr("syscalls/sys_enter_getpgid", USER_ANY), get_group,
			 &user_syscall_path, 0);
}

static void uprobe(void)
{
	expect_user_path(uprobe_attr(user_callee, USER_ANY), user_call, &user_call_path, 1);
}

static __u64 watched;

static void store(void)
{
	user_store((char *)&watched);
}

static void breakpoint(void)
{
	if (need_watchpoints())
		expect_user_path(watchpoint_attr(&watched, USER_ANY), store, &user_store_path, 0);
}

static void dummy(void)
{
	struct branch_probes *skel = load_probes(0);
	DECLARE_EVENT(event);

	if (!ASSERT_OK_PTR(skel, "load"))
		return;

	skel->links.fexit = attach_probe(skel, "fexit");
	if (ASSERT_OK(event_open_cpu(&event, software_attr(PERF_COUNT_SW_DUMMY, 0, BR_ALL)),
		      "open"))
		expect_path(skel, ON_RETURN, machine.depth);

	event_close(&event);
	ASSERT_EQ(fire(skel, ON_RETURN, &stack), -ENOENT, "closed");
	branch_probes__destroy(skel);
}

static void spin(void)
{
	user_spin(200000);
}

/* bpf_read_branch_records() must give the sample's stack, or -ENOENT if @attr asks for none. */
static void expect_records(struct perf_event_attr attr, void (*trigger)(void))
{
	struct branch_overflow *skel = branch_overflow__open_and_load();
	struct stack records, last = {};
	DECLARE_EVENT(event);

	if (!ASSERT_OK_PTR(skel, "load") || !ASSERT_OK(event_open(&event, attr), "open"))
		goto out;

	skel->bss->ip_high = -1ULL;
	ASSERT_OK(ioctl(event.fd, PERF_EVENT_IOC_SET_BPF,
			bpf_program__fd(skel->progs.read_records)),
		  "attach");
	trigger();
	ioctl(event.fd, PERF_EVENT_IOC_DISABLE, 0);

	ASSERT_GT(skel->bss->hits, 0, "hits");
	ASSERT_EQ(skel->bss->queried_size, skel->bss->records_size, "size query");
	if (!attr.branch_sample_type) {
		ASSERT_EQ(skel->bss->records_size, -ENOENT, "result");
		goto out;
	}

	while (event_next(&event, &stack) > 0)
		last = stack;
	stack_from(&records, skel->bss->records, skel->bss->records_size);
	if (ASSERT_GT(records.nr, 0, "entries") && ASSERT_EQ(records.nr, last.nr, "entries"))
		ASSERT_MEMEQ(records.entry, last.entry, last.nr * ENTRY_SIZE, "same entries");
out:
	branch_overflow__destroy(skel);
}

static void read_records(void)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_CPU_CLOCK, CLOCK_PERIOD, BR_ALL);

	expect_records(attr, spin);
	expect_records(software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1, BR_ALL), fault);

	attr.sample_type = PERF_SAMPLE_IP;
	attr.branch_sample_type = 0;
	expect_records(attr, spin);
}

static void read_records_breakpoint(void)
{
	if (need_watchpoints())
		expect_records(watchpoint_attr(&watched, BR_ALL), store);
}

void serial_test_branch_software(void)
{
	if (!branch_test_begin())
		return;

	RUN(dummy);
	RUN(page_faults);
	RUN(counts_the_same);
	RUN(minor_faults);
	RUN(major_faults);
	RUN(jump_to_nowhere);
	RUN(jump_to_null);
	RUN(jump_to_null_with_kernel);
#ifdef __x86_64__
	RUN(jump_to_vsyscall);
#endif
	RUN(context_switches);
	RUN(cpu_migrations);
	RUN(cpu_clock);
	RUN(task_clock);
	RUN(tracepoint);
	RUN(kprobe);
	RUN(kretprobe);
	RUN(syscall_event);
	RUN(uprobe);
	RUN(breakpoint);
	RUN(read_records);
	RUN(read_records_breakpoint);

	branch_teardown();
}
