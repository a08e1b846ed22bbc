/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Setup, skips and checks that the tests of the branch recorder share.
 */
#ifndef _BRANCH_TEST_H
#define _BRANCH_TEST_H

#include <test_progs.h>

#include "branch_probes.h"

/* Close or destroy a local variable when it goes out of scope. */
#define DECLARE_EVENT(name) \
	struct event (name) __attribute__((cleanup(event_close))) = NO_EVENT
#define DECLARE_LINK(name) \
	struct bpf_link *(name) __attribute__((cleanup(link_destroy))) = NULL

#define RUN(func)	({ if (test__start_subtest(#func)) func(); })

/* @child is the result of a fork().  If that has failed, kill(-1) would hit every process. */
static inline void stop_child(pid_t child)
{
	if (!ASSERT_GT(child, 0, "fork"))
		return;

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

static inline void link_destroy(struct bpf_link **link)
{
	bpf_link__destroy(*link);
	*link = NULL;
}

/* If this returns true, branch_teardown() must follow. */
static inline bool branch_test_begin(void)
{
	if (ASSERT_OK(branch_setup(), "branch_setup") && machine.recorder)
		return true;

	if (!machine.recorder)
		test__skip();
	branch_teardown();
	return false;
}

/* For a subtest that is about kernel branches, which POWER10 does not record. */
static inline bool need_kernel_branches(void)
{
	if (!machine.kernel)
		test__skip();
	return machine.kernel;
}

/* Linux turns POWER9's watchpoint off, because of an erratum. */
static inline bool have_watchpoints(void)
{
	static __u64 watched;
	struct perf_event_attr attr = watchpoint_attr(&watched, 0);
	DECLARE_EVENT(event);

	attr.sample_type = 0;
	return event_open(&event, attr) != -ENODEV;
}

static inline bool need_watchpoints(void)
{
	if (have_watchpoints())
		return true;

	test__skip();
	return false;
}

/* The attached probe's snapshots must show the known path, with at most @limit wasted entries. */
static inline bool expect_path(struct branch_probes *skel, enum probe_kind kind, int limit)
{
	struct stack stack, bad = {};
	int good = 0;

	for (int i = 0; i < TRIES; i++) {
		int wasted;

		fire(skel, kind, &stack);
		wasted = wasted_entries(kind, &stack);
		if (wasted >= 0 && wasted <= limit)
			good++;
		else
			bad = stack;
	}

	if (ASSERT_GE(good, GOOD_TRIES, "snapshots with the path"))
		return true;

	print_stack(&bad);
	return false;
}

#endif /* _BRANCH_TEST_H */
