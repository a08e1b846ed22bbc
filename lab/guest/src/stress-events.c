// SPDX-License-Identifier: GPL-2.0
/*
 * The part of the stress load that opens events, and checks their samples.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "stress.h"

#define SLOTS		6
#define PMI_PERIOD	500000

struct slot {
	struct event event;
	__u64 filter;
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
	__u64 filter = types[pick(7)] | privileges[pick(3)];

	/* Any other bit, valid or not. */
	return pick(4) ? filter : filter | 1ULL << pick(PERF_SAMPLE_BRANCH_MAX_SHIFT + 1);
}

static struct perf_event_attr random_attr(__u64 filter)
{
	/* Closing a probe waits for RCU, so these are rare. */
	switch (pick(400)) {
	case 0:
		return tracepoint_attr("bpf_test_branches/bpf_branches_event", filter);
	case 1:
		return kprobe_attr("bpf_branches_target", pick(2), filter);
	case 2:
		return uprobe_attr(user_callee, filter);
	}

	switch (pick(8)) {
	case 0:
		return cycles_attr(pick(2) * PMI_PERIOD, filter);
	case 1:
		return software_attr(PERF_COUNT_SW_CPU_CLOCK + pick(2), 2000000, filter);
	case 2:
		return watchpoint_attr(&watched, filter);
	case 3:
		return software_attr(PERF_COUNT_SW_DUMMY, 0, filter);
	default:
		return software_attr(PERF_COUNT_SW_PAGE_FAULTS + pick(4), 1, filter);
	}
}

static bool goes_astray(const struct perf_branch_entry *entry, const struct branch *known, int nr)
{
	/* An interrupt can come at any address, and leads into the kernel. */
	for (int i = 0; i < nr; i++)
		if (entry->from == known[i].from && known[i].to && entry->to != known[i].to &&
		    !is_kernel(entry->to))
			return true;

	return false;
}

/* A process either spins or stores, and must never see the branches of the other kind. */
static void check_sample(const struct stack *stack, __u64 filter, bool spinner)
{
	const char *fault = NULL;

	if (!(filter & BR_KERNEL) && has_kernel_address(stack))
		fault = "a kernel address";
	if (spinner ? find_path(stack, &user_store_path) >= 0 : find_spin(stack) >= 0)
		fault = "another task's branch";

	for (int i = 0; i < stack->nr; i++)
		if (goes_astray(&stack->entry[i], user_spin_branches, SPIN_BRANCHES) ||
		    goes_astray(&stack->entry[i], user_store_path.hop, PATH_HOPS))
			fault = "a branch that cannot be taken";

	if (fault) {
		print_stack(stack);
		errx(1, "a sample with filter %#llx has %s", (unsigned long long)filter, fault);
	}
}

static void drain(struct slot *slot, bool spinner)
{
	struct stack stack;
	int ret;

	while (slot->event.ring && (ret = event_next(&slot->event, &stack))) {
		if (ret < 0)
			errx(1, "a record with filter %#llx is malformed",
			     (unsigned long long)slot->filter);
		if (stack.pid == getpid())
			check_sample(&stack, slot->filter, spinner);
		count(totals->samples, 1);
		count(totals->entries, stack.nr);
	}
}

static void reopen(struct slot *slot)
{
	struct perf_event_attr attr;
	bool per_cpu = !pick(4);
	int error;

	event_close(&slot->event);
	attr = random_attr(random_filter());
	attr.disabled = !pick(8);
	/* A ring is slow to set up, so most events only count. */
	attr.sample_period *= !pick(4);
	slot->filter = attr.branch_sample_type;

	error = -event_open_at(&slot->event, attr, per_cpu ? -1 : 0,
			       per_cpu ? pick(sysconf(_SC_NPROCESSORS_CONF)) : -1, -1, 0);
	if (error && error != EINVAL && error != EOPNOTSUPP && error != ENODEV && error != ENOSPC &&
	    error != ENOMEM)
		errx(1, "an open of type %u failed with %d", attr.type, error);
	count(totals->opens, 1);
}

void churn_events(bool spinner)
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

		if (spinner) {
			user_spin(50);
			user_call();
		} else if (pick(4)) {
			user_store((char *)&watched);
		} else {
			fault_through(user_store);
		}

		drain(slot, spinner);
		if (pick(8))
			reopen(slot);
		else
			ioctl(slot->event.fd, requests[pick(5)], 1);
	}
}

/* A lost PMI leaves its counter silent for good. */
void take_pmis(int program)
{
	struct perf_event_attr attr = cycles_attr(PMI_PERIOD, BR_ALL);
	__u64 last_heard = 0;
	struct slot slot;
	long head = 0;

	if (event_open(&slot.event, attr) || ioctl(slot.event.fd, PERF_EVENT_IOC_SET_BPF, program))
		err(1, "cannot start sampling");

	slot.filter = attr.branch_sample_type;
	while (running()) {
		__u64 cycles = event_read(&slot.event).value;

		/* Long enough for several periods, and with no hold to put a PMI off. */
		user_spin(PMI_PERIOD / 2);
		call_target(BRANCHES_IN_TASK);

		if (slot.event.ring->data_head != head) {
			head = slot.event.ring->data_head;
			last_heard = cycles;
			count(totals->pmis, 1);
		} else if (cycles - last_heard > 1000ULL * PMI_PERIOD) {
			errx(1, "no PMI in %llu cycles", (unsigned long long)(cycles - last_heard));
		}
		drain(&slot, true);
	}
}
