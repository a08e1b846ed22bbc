// SPDX-License-Identifier: GPL-2.0
/*
 * The part of the stress load that opens events, and checks their samples.
 */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "stress.h"

#define SLOTS		6
#define MAX_MAPPINGS	32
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

/* Opening or closing one of these waits for RCU. */
struct perf_event_attr random_probe(void)
{
	__u64 filter = random_filter();

	switch (pick(4)) {
	case 0:
		return tracepoint_attr("bpf_test_branches/bpf_branches_event", filter);
	case 1:
		return kprobe_attr("bpf_branches_target", pick(2), filter);
	case 2:
		return uprobe_attr(user_callee, filter);
	default:
		return watchpoint_attr(&watched, filter);
	}
}

struct perf_event_attr random_counter(void)
{
	__u64 filter = random_filter();
	/* A ring is slow to set up, so most events only count. */
	bool sampling = !pick(8);

	switch (pick(8)) {
	case 0:
	case 1:
		return cycles_attr(sampling * PMI_PERIOD, filter);
	case 2:
		return software_attr(PERF_COUNT_SW_CPU_CLOCK + pick(2), sampling * 2000000, filter);
	case 3:
		return software_attr(PERF_COUNT_SW_DUMMY, 0, filter);
	default:
		return software_attr(PERF_COUNT_SW_PAGE_FAULTS + pick(4), sampling, filter);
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

/* Read the mappings again on a miss, as a uprobe can add one. */
static bool is_user_code(__u64 addr)
{
	static struct {
		unsigned long start, end;
	} code[MAX_MAPPINGS];
	static int nr;
	char execute;
	FILE *maps;

	for (int tries = 0; tries < 2; tries++) {
		for (int i = 0; i < nr; i++)
			if (addr >= code[i].start && addr < code[i].end)
				return true;

		maps = fopen("/proc/self/maps", "r");
		for (nr = 0; nr < MAX_MAPPINGS &&
		     fscanf(maps, "%lx-%lx %*2c%c%*[^\n]", &code[nr].start, &code[nr].end,
			    &execute) == 3;)
			nr += execute == 'x';
		fclose(maps);
	}

	return false;
}

static const char *fault_of(const struct perf_branch_entry *entry, __u64 filter)
{
	bool from_user = !is_kernel(entry->from), to_user = !is_kernel(entry->to);

	if (!(filter & BR_KERNEL) && !(from_user && to_user))
		return "a kernel address";
	if (!(filter & BR_USER) && from_user && to_user)
		return "a user branch";

	/* Power has no target for a branch whose instruction it could not read. */
	if ((from_user && !is_user_code(entry->from)) ||
	    (to_user && entry->to && !is_user_code(entry->to)))
		return "an address outside this program's code";

	if (goes_astray(entry, user_spin_branches, SPIN_BRANCHES) ||
	    goes_astray(entry, user_store_path.hop, PATH_HOPS))
		return "a branch that cannot be taken";

	return NULL;
}

/* A process either spins or stores, and must never see the branches of the other kind. */
static void check_sample(const struct stack *stack, __u64 filter, bool spinner)
{
	const char *fault = NULL;

	if (spinner ? find_path(stack, &user_store_path) >= 0 : find_spin(stack) >= 0)
		fault = "another task's branch";

	for (int i = 0; i < stack->nr && !fault; i++)
		fault = fault_of(&stack->entry[i], filter);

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

static void reopen(struct slot *slot, struct perf_event_attr attr)
{
	int error, cpu = -1;

	/* Another CPU's event takes an IPI, and the host may not be running that CPU. */
	if (!pick(4))
		cpu = pick(16) ? sched_getcpu() : pick(sysconf(_SC_NPROCESSORS_CONF));

	event_close(&slot->event);
	attr.disabled = !pick(8);
	slot->filter = attr.branch_sample_type;

	error = -event_open_at(&slot->event, attr, cpu < 0 ? 0 : -1, cpu, -1, 0);
	if (error && error != EINVAL && error != EOPNOTSUPP && error != ENODEV && error != ENOSPC &&
	    error != ENOMEM)
		errx(1, "an open of type %u failed with %d", attr.type, error);
	count(totals->opens, 1);
}

static void trigger_something(bool spinner)
{
	int what = pick(16);

	if (spinner) {
		user_spin(50);
		if (what < 2)
			user_call();
		if (what == 2)
			call_target(BRANCHES_IN_TASK);
	} else {
		if (what < 2)
			user_store((char *)&watched);
		if (what == 2)
			fault_through(user_store);
		if (what == 3)
			hit_tracepoint();
	}
}

void churn_events(struct perf_event_attr (*random_attr)(void), bool spinner)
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

		trigger_something(spinner);
		drain(slot, spinner);
		if (pick(8))
			reopen(slot, random_attr());
		else
			ioctl(slot->event.fd, requests[pick(5)], 1);
		if (random_attr == random_probe)
			rest(50);
	}
}

/*
 * The first and the last event of a kind patch the kernel's text, which is very
 * slow on emulated x86.  Leave that to the other loads for only part of the time.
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

		if (!pick(4))
			rest(50);
	}
}
