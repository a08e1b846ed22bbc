/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finding a known branch in the samples of page faults, alone and beside other events.
 */
#ifndef _BRANCH_FAULTS_H
#define _BRANCH_FAULTS_H

#include "branch_test.h"

/* An event that samples every page fault. */
static inline struct perf_event_attr faults(__u64 filter)
{
	return software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1, filter);
}

static inline void fault_often(void)
{
	for (int i = 0; i < ATTEMPTS; i++)
		fault_through(user_store);
}

static inline int faults_seen(struct event *event)
{
	count_path(event, &user_store_path);
	fault_often();
	return count_path(event, &user_store_path);
}

/* @skel has a probe on the return. */
static inline void expect_off(struct branch_probes *skel)
{
	struct stack stack;

	ASSERT_EQ(fire(skel, ON_RETURN, &stack), -ENOENT, "recorder off");
}

static inline void in_group(struct perf_event_attr leader_attr)
{
	DECLARE_EVENT(leader);
	DECLARE_EVENT(event);

	leader_attr.disabled = 1;
	if (!ASSERT_OK(event_open(&leader, leader_attr), "leader") ||
	    !ASSERT_OK(event_open_at(&event, faults(USER_ANY), 0, -1, leader.fd, 0), "sibling"))
		return;

	ASSERT_EQ(faults_seen(&event), 0, "disabled");
	ioctl(leader.fd, PERF_EVENT_IOC_ENABLE, 0);
	ASSERT_GT(faults_seen(&event), 0, "enabled");
}

/* The hardware event must always get its branches, and run all the time. */
static inline void expect_hardware(struct event *event)
{
	struct event_count count;
	struct stack stack;
	int found = 0;

	user_spin(100000);
	while (event_next(event, &stack) > 0)
		found += find_spin(&stack) == 0;

	count = event_read(event);
	ASSERT_GT(found, 0, "the hardware event's branches");
	ASSERT_EQ(count.running, count.enabled, "time running");
}

/* An event whose branches the recorder's filter leaves out still samples, with an empty stack. */
static inline void expect_empty(struct event *event)
{
	struct stack stack;
	int ret, samples = 0;

	count_path(event, &user_store_path);
	fault_through(user_store);
	while ((ret = event_next(event, &stack)) > 0) {
		samples++;
		ASSERT_EQ(stack.nr, 0, "entries");
	}

	ASSERT_OK(ret, "ring");
	ASSERT_GT(samples, 0, "samples");
}

/* Open and close both events in each order.  @served: the software event gets its branches. */
static inline void in_every_order(struct branch_probes *skel, __u64 hardware_filter, bool served)
{
	struct perf_event_attr hardware_attr = cycles_attr(100003, hardware_filter);
	struct perf_event_attr software = faults(USER_ANY | PERF_SAMPLE_BRANCH_HW_INDEX);
	DECLARE_EVENT(hardware);
	DECLARE_EVENT(event);

	for (int order = 0; order < 4; order++) {
		if ((order & 1) && !ASSERT_OK(event_open(&hardware, hardware_attr), "hardware"))
			return;
		if (!ASSERT_OK(event_open(&event, software), "software"))
			return;
		if (!(order & 1) && !ASSERT_OK(event_open(&hardware, hardware_attr), "hardware"))
			return;

		expect_hardware(&hardware);
		if (served)
			ASSERT_GT(faults_seen(&event), 0, "beside the hardware event");
		else
			expect_empty(&event);

		if (order & 2) {
			event_close(&hardware);
			ASSERT_GT(faults_seen(&event), 0, "alone");
			event_close(&event);
		} else {
			event_close(&event);
			expect_hardware(&hardware);
			event_close(&hardware);
		}
		expect_off(skel);
	}
}

#endif /* _BRANCH_FAULTS_H */
