// SPDX-License-Identifier: GPL-2.0
/*
 * The part of the stress load that opens events and reads their samples.
 */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "stress.h"

#define SLOTS		6
#define NOBODY		65534
#define CYCLES_PER_PMI	500000
#define INSNS_PER_PMI	10007

struct slot {
	struct event event;
	__u64 filter;
	bool hardware;
	bool exact;	/* its samples have the address at which their history ends */
};

static __u64 watched;

static __u64 random_filter(void)
{
	static const __u64 types[] = {
		BR_ANY, BR_ANY, BR_ANY, PERF_SAMPLE_BRANCH_ANY_CALL, PERF_SAMPLE_BRANCH_ANY_RETURN,
		PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_IND_CALL,
		PERF_SAMPLE_BRANCH_CALL_STACK,
	};
	static const __u64 privileges[] = { BR_USER, BR_KERNEL, BR_USER | BR_KERNEL };
	__u64 filter = pick_from(types) | pick_from(privileges);

	/* One time in four, add a random bit, valid or not. */
	return pick(4) ? filter : filter | 1ULL << pick(PERF_SAMPLE_BRANCH_MAX_SHIFT + 1);
}

static struct perf_event_attr random_probe(void)
{
	__u64 filter = random_filter();

	switch (pick(4)) {
	case 0:
		return tracepoint_attr(pick(2) ? "bpf_test_branches/bpf_branches_event" :
						 "syscalls/sys_enter_getpgid", filter);
	case 1:
		return kprobe_attr("bpf_branches_target", pick(2), filter);
	case 2:
		return uprobe_attr(user_callee, filter);
	default:
		return watchpoint_attr(&watched, filter);
	}
}

static struct perf_event_attr random_counter(void)
{
	__u64 filter = random_filter();
	/* A ring is slow to set up, so most events only count. */
	bool sampling = !pick(8);

	switch (pick(8)) {
	case 0:
	case 1:
		return cycles_attr(sampling * CYCLES_PER_PMI, filter);
	case 2:
		return software_attr(PERF_COUNT_SW_CPU_CLOCK + pick(2), sampling * 2000000, filter);
	case 3:
		return software_attr(PERF_COUNT_SW_DUMMY, 0, filter);
	default:
		return software_attr(PERF_COUNT_SW_PAGE_FAULTS + pick(4), sampling, filter);
	}
}

/* Return how many samples there were. */
static int drain(struct slot *slot)
{
	struct stack stack;
	int ret, nr = 0;

	while (slot->event.ring && (ret = event_next(&slot->event, &stack))) {
		if (ret < 0)
			errx(1, "a record with filter %#llx is malformed",
			     (unsigned long long)slot->filter);
		check_stack(slot->hardware ? "hardware sample" : "software sample", &stack,
			    slot->filter, stack.pid == getpid());
		if (slot->filter & BR_ANY)
			check_unbroken("sample", &stack);
		if (slot->exact)
			check_lead(&stack, slot->filter);
		nr++;
	}

	count(totals->samples, nr);
	check_snapshots();
	return nr;
}

static void reopen(struct slot *slot, struct perf_event_attr attr)
{
	int error, cpu = -1;

	/* Seldom pick another CPU: that takes an IPI, and the host may not be running it. */
	if (!pick(4))
		cpu = pick(16) ? sched_getcpu() : pick(sysconf(_SC_NPROCESSORS_CONF));

	event_close(&slot->event);
	attr.disabled = !pick(8);
	attr.pinned = !pick(8);
	slot->filter = attr.branch_sample_type;
	slot->hardware = attr.type == PERF_TYPE_HARDWARE;
	slot->exact = attr.type == PERF_TYPE_SOFTWARE && attr.config <= PERF_COUNT_SW_PAGE_FAULTS;
#ifdef __aarch64__
	/* The kernel is the hypervisor here, so the stock driver takes this bit for BR_KERNEL. */
	if (slot->hardware && (slot->filter & PERF_SAMPLE_BRANCH_HV))
		slot->filter |= BR_KERNEL;
#endif

	error = -event_open_at(&slot->event, attr, cpu < 0 ? 0 : -1, cpu, -1, 0);
	if (error && error != EINVAL && error != EOPNOTSUPP && error != ENODEV && error != ENOSPC &&
	    error != ENOMEM)
		errx(1, "an open of type %u failed with %d", attr.type, error);
	count(totals->opens, 1);
	count(totals->accepted, !error);
}

static void our_store(char *addr)
{
	(our_work == STORES ? user_store : user_other_store)(addr);
}

/* Cause a page fault once in @odds calls, and a context switch half as often. */
static void trigger_counters(int odds)
{
	if (!pick(odds))
		fault_through(our_store);
	if (!pick(2 * odds))
		sleep_briefly();
}

static void trigger_probes(int odds)
{
	if (pick(odds))
		return;

	our_store((char *)&watched);
	user_call();
	call_target(BRANCHES_IN_TASK);
	hit_tracepoint();
	getpgid(1);
}

static void churn(bool probes)
{
	static const int requests[] = {
		PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_DISABLE,
		PERF_EVENT_IOC_RESET, PERF_EVENT_IOC_REFRESH,
	};
	struct slot slots[SLOTS];

	for (int i = 0; i < SLOTS; i++)
		slots[i].event = NO_EVENT;

	while (running()) {
		struct slot *slot = &slots[pick(SLOTS)];

		/* Sampling events are rare and short-lived, so trigger them at every turn. */
		if (our_work == SPINS)
			user_spin(50);
		trigger_counters(slot->event.ring ? 1 : 64);
		trigger_probes(probes ? 1 : 64);
		drain(slot);
		if (pick(8))
			reopen(slot, probes ? random_probe() : random_counter());
		else
			ioctl(slot->event.fd, pick_from(requests), 1);

		/* Opening or closing a probe waits for RCU. */
		if (probes)
			rest(50);
	}
}

/* This has no privilege, so none of its events may change what root's snapshots show. */
void churn_counters(void)
{
	if (setuid(NOBODY))
		err(1, "cannot give up root");
	churn(false);
}

void churn_probes(void)
{
	churn(true);
}

static __attribute__((noipa)) void descend(int depth)
{
	if (depth) {
		descend(depth - 1);
	} else {
		sleep_briefly();
		migrate();
		fault_through(user_other_store);
	}
	asm volatile("");
}

/* Other events can make a call stack lose its older calls, but never add a jump or a call. */
static void check_calls(const struct stack *stack, int depth)
{
	int calls = 0;

	check_stack("call stack", stack, BR_USER, true);
	for (int i = 0; i < stack->nr; i++)
		calls += stack->entry[i].to == (unsigned long)descend;

	if (calls > depth + 1 || find_path(stack, &user_other_store_path) >= 0) {
		print_stack(stack);
		errx(1, "a call stack of depth %d has other entries", depth);
	}
	count(totals->stacks, calls == depth + 1);
}

void sample_call_stacks(void)
{
	__u64 filter = BR_USER | PERF_SAMPLE_BRANCH_CALL_STACK;
	struct event event;
	struct stack stack;
	int ret;

	ret = event_open(&event, software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1, filter));
	if (ret && ret != -EOPNOTSUPP)
		errx(1, "cannot open a call-stack event");
	totals->has_stacks = !ret;

	while (running()) {
		for (int i = 0; totals->has_stacks && i < 4; i++) {
			int depth = pick(10);

			/* Drop the faults of the last descent, which had another depth. */
			event.ring->data_tail = event.ring->data_head;
			descend(depth);
			while ((ret = event_next(&event, &stack)) > 0)
				check_calls(&stack, depth);
			if (ret)
				errx(1, "a call stack is malformed");
			check_snapshots();
		}
		rest(10);
	}
}

/*
 * Opening the first event of a kind, or closing the last, patches the kernel's text,
 * which is very slow on emulated x86.  So keep one of each kind open most of the time.
 */
void keep_hooks_on(void)
{
	struct event events[PERF_COUNT_SW_DUMMY + 1];

	while (running()) {
		for (int i = 0; i <= PERF_COUNT_SW_DUMMY; i++) {
			struct perf_event_attr attr = software_attr(i, 1, BR_ALL);

			attr.disabled = 1;
			if (event_open(&events[i], attr))
				errx(1, "cannot open software event %d", i);
		}

		rest(4000);
		for (int i = 0; i <= PERF_COUNT_SW_DUMMY; i++)
			event_close(&events[i]);
		rest(50);
	}
}

/* Sample at a high rate, and fail if the samples stop: a lost PMI silences its counter for good. */
void take_pmis(int program)
{
	struct perf_event_attr attr = branch_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS,
						  INSNS_PER_PMI, BR_ALL);
	__u64 insns, last_heard = 0;
	struct slot slot = { .filter = BR_ALL, .hardware = true };
	long taken = 0;
	int nr;

	if (event_open(&slot.event, attr) || ioctl(slot.event.fd, PERF_EVENT_IOC_SET_BPF, program))
		err(1, "cannot start sampling");

	while (running()) {
		/* Spin for several periods outside any hold, which could delay a PMI. */
		user_spin(INSNS_PER_PMI / 2);
		call_target(BRANCHES_IN_TASK);

		/* Reading the samples must not make more of them. */
		ioctl(slot.event.fd, PERF_EVENT_IOC_DISABLE, 0);
		insns = event_read(&slot.event).value;
		nr = drain(&slot);
		if (nr)
			last_heard = insns;
		else if (insns - last_heard > 100 * INSNS_PER_PMI)
			errx(1, "no PMI in %llu instructions",
			     (unsigned long long)(insns - last_heard));

		/* Take no more samples than there were opens, to leave CPU time for those. */
		for (taken += nr; running() && taken > totals->opens;)
			usleep(50000);
		ioctl(slot.event.fd, PERF_EVENT_IOC_ENABLE, 0);
	}
}
