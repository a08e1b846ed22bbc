/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the KUnit tests of the branch recorder share.
 */
#ifndef _KUNIT_PERF_BRANCH_H
#define _KUNIT_PERF_BRANCH_H

#include <kunit/resource.h>
#include <kunit/test.h>
#include <linux/perf_branch_hold.h>

#define PERF_BRANCH_TEST_ALL	(PERF_SAMPLE_BRANCH_ANY | PERF_BRANCH_PRIVILEGES)

/*
 * A suite's ->init().  Skip if there is no recorder.  Otherwise pin the test to the
 * first CPU, which on a hybrid machine should be a big core.
 */
static inline int perf_branch_test_init(struct kunit *test)
{
	if (!perf_branch_can_hold())
		kunit_skip(test, "no branch recorder");

	return set_cpus_allowed_ptr(current, cpumask_of(cpumask_first(cpu_online_mask)));
}

static inline void perf_branch_test_close(void *event)
{
	perf_event_release_kernel(event);
}

/* Open an event on this CPU, for @task or for all, until the test ends. */
static inline struct perf_event *perf_branch_test_open(struct kunit *test,
						       struct perf_event_attr *attr,
						       struct task_struct *task)
{
	struct perf_event *event;

	attr->size = sizeof(*attr);
	attr->pinned = 1;
	event = perf_event_create_kernel_counter(attr, raw_smp_processor_id(), task, NULL, NULL);
	if (PTR_ERR(event) == -EOPNOTSUPP)
		kunit_skip(test, "the CPU cannot serve this event");

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, event);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, perf_branch_test_close, event), 0);
	return event;
}

/* Turn the recorder on, with a cycles event or a dummy. */
static inline struct perf_event *perf_branch_test_start(struct kunit *test, bool hardware,
							u64 filter)
{
	struct perf_event_attr attr = {
		.type			= hardware ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
		.config			= hardware ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_SW_DUMMY,
		.sample_type		= PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type	= filter,
		.exclude_guest		= 1,
	};

	return perf_branch_test_open(test, &attr, NULL);
}

/* A minimal trigger: take the hold @id, with the cut at the call of this function. */
static noinline __maybe_unused const void *perf_branch_test_hold(const void *id)
{
	return perf_branch_hold(id, perf_branch_entering(perf_branch_test_hold,
							 perf_branch_test_hold));
}

#endif /* _KUNIT_PERF_BRANCH_H */
