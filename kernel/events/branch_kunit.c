// SPDX-License-Identifier: GPL-2.0
/*
 * KUnit tests of holds on the branch recorder: finding the cut, where the tracer's
 * entries end, and who may read or release a hold.
 */
#include <kunit/perf_branch.h>
#include <linux/hardirq.h>

#include <asm/sections.h>

#include "branch.h"

/* A made-up kernel, whose functions each take FUNC_SIZE bytes. */
#define FUNC_SIZE	0x100
#define FUNC(n)		(-0x100000UL + (n) * FUNC_SIZE)
#define CALLER		FUNC(0)
#define TRACED		FUNC(1)
#define TRACER		FUNC(2)
#define OTHER_TRACER	FUNC(3)
#define HOOK		FUNC(4)
#define THUNK		FUNC(5)
#define STUB		FUNC(6)
#define ENTRY		FUNC(7)
#define USER		0x10000UL
#define FAILED_AT	(ENTRY + 64)

#define CALL		PERF_SAMPLE_BRANCH_ANY_CALL
#define RET		PERF_SAMPLE_BRANCH_ANY_RETURN
#define ANY		PERF_SAMPLE_BRANCH_ANY
#define LOST		-1

#define LEAVING_TRACED	{ PERF_BRANCH_LEAVING, TRACED + 4, TRACED + 5, (void *)HOOK }
#define ENTERING_TRACER	{ PERF_BRANCH_ENTERING, TRACER, 0, (void *)HOOK }
#define EXCEPTION	{ PERF_BRANCH_ENTERING, ENTRY, 0, (void *)HOOK }
#define LEAVING_VECTOR	{ PERF_BRANCH_LEAVING, ENTRY, ENTRY + 32, (void *)HOOK }
#define BACK_IN_TRACER	{ PERF_BRANCH_RETURNING, TRACER + 8, 0, (void *)HOOK }

/*
 * @ring has the newest entry first.  @first is the index at which the search must find
 * the traced code's last branch, or LOST if it must find none.
 */
static const struct cut_case {
	const char		*name;
	struct perf_branch_cut	cut;
	u64			filter;
	int			first;
	struct {
		u64 from, to;
		u32 types;
	} ring[7];
} cut_cases[] = {
	{ "leaving", LEAVING_TRACED, ANY, 2,
	  { { TRACER + 9, HOOK }, { TRACED + 4, TRACER }, { CALLER, TRACED } } },
	{ "leaving_one_byte_off", LEAVING_TRACED, ANY, LOST,
	  { { TRACER + 9, HOOK }, { TRACED + 5, TRACER }, { CALLER, TRACED } } },
	{ "leaving_twice", LEAVING_TRACED, ANY, 1,
	  { { TRACED + 4, TRACER }, { CALLER, TRACED }, { TRACED + 4, TRACER } } },
	{ "only_the_tracer", LEAVING_TRACED, ANY, LOST,
	  { { TRACER + 9, HOOK }, { TRACED + 4, TRACER } } },
	{ "not_across_user_space", LEAVING_TRACED, ANY, LOST,
	  { { TRACER + 9, HOOK }, { USER, USER + 8 }, { TRACED + 4, TRACER },
	    { CALLER, TRACED } } },
	{ "entering", ENTERING_TRACER, ANY, 2,
	  { { TRACER + 9, HOOK }, { TRACED + 32, TRACER }, { TRACED + 8, TRACED + 24 } } },
	{ "entering_by_padding", ENTERING_TRACER, ANY, 2,
	  { { TRACER + 9, HOOK }, { TRACED + 32, TRACER - 9 }, { TRACED + 8, TRACED + 24 } } },
	{ "entering_past_a_loop", ENTERING_TRACER, ANY, 2,
	  { { TRACER + 12, TRACER + 4 }, { TRACED + 32, TRACER }, { TRACED + 8, TRACED + 24 } } },
	{ "entering_after_a_stub", ENTERING_TRACER, ANY, 3,
	  { { TRACED + 32, TRACER }, { STUB + 4, TRACED + 28 }, { TRACED + 24, STUB },
	    { TRACED + 8, TRACED + 16 } } },
	{ "exception", ENTERING_TRACER, ANY, 2,
	  { { TRACER + 9, HOOK }, { USER + 32, TRACER }, { USER, USER + 8 } } },
	{ "interrupt_at_the_cut", ENTERING_TRACER, ANY, LOST,
	  { { TRACER + 9, HOOK }, { ENTRY + 32, TRACER }, { CALLER + 8, ENTRY + 16 } } },
	{ "failure_in_entry_code", EXCEPTION, ANY, 2,
	  { { ENTRY + 9, HOOK }, { FAILED_AT, ENTRY }, { CALLER, ENTRY + 48 } } },
	{ "nested_in_entry_code", EXCEPTION, ANY, LOST,
	  { { ENTRY + 9, HOOK }, { ENTRY + 8, ENTRY }, { FAILED_AT, ENTRY } } },
	{ "nested_in_the_handler", EXCEPTION, ANY, LOST,
	  { { ENTRY + 9, HOOK }, { (unsigned long)__noinstr_text_start, ENTRY },
	    { FAILED_AT, ENTRY } } },
	{ "vector_with_a_call", LEAVING_VECTOR, ANY, 4,
	  { { ENTRY + 24, HOOK }, { ENTRY + 72, ENTRY + 12 }, { ENTRY + 68, ENTRY + 64 },
	    { ENTRY + 8, ENTRY + 64 }, { TRACED + 8, TRACED + 24 } } },
	{ "overwritten_by_the_vector", LEAVING_VECTOR, ANY, LOST,
	  { { ENTRY + 24, HOOK }, { ENTRY + 72, ENTRY + 12 }, { ENTRY + 68, ENTRY + 64 } } },
	{ "returning", BACK_IN_TRACER, ANY, 1,
	  { { TRACER + 16, HOOK }, { TRACED + 32, TRACER + 8 }, { TRACED + 8, TRACED + 24 } } },
	{ "returning_by_thunk", BACK_IN_TRACER, ANY, 4,
	  { { TRACER + 16, HOOK }, { THUNK + 200, TRACER + 8 }, { THUNK + 100, THUNK + 200 },
	    { THUNK, THUNK + 100 }, { TRACED + 32, THUNK } } },
	{ "returning_by_other_tracer", BACK_IN_TRACER, ANY, 5,
	  { { THUNK, TRACER + 8 }, { OTHER_TRACER + 32, THUNK }, { CALLER + 4, OTHER_TRACER + 16 },
	    { OTHER_TRACER + 12, CALLER }, { THUNK, OTHER_TRACER }, { TRACED + 32, THUNK } } },
	{ "overwritten_by_other_tracer", BACK_IN_TRACER, ANY, LOST,
	  { { OTHER_TRACER + 32, TRACER + 8 }, { CALLER + 4, OTHER_TRACER + 16 } } },
	{ "calls_at_entry", LEAVING_TRACED, CALL, 2,
	  { { TRACER + 9, HOOK, CALL }, { TRACED + 4, TRACER, CALL }, { CALLER, TRACED, CALL } } },
	{ "calls_by_stub", LEAVING_TRACED, CALL, 2,
	  { { TRACER + 9, HOOK, CALL }, { STUB, TRACER, CALL }, { CALLER, TRACED, CALL } } },
	{ "calls_at_return", BACK_IN_TRACER, CALL, 1,
	  { { TRACER + 16, HOOK, CALL }, { TRACED + 16, CALLER, CALL } } },
	{ "returns_at_entry", LEAVING_TRACED, RET, 0, { { TRACED + 32, CALLER + 8, RET } } },
	{ "returns_by_thunk", BACK_IN_TRACER, RET, 0,
	  { { THUNK, TRACER + 8, RET }, { THUNK, TRACED + 16, RET } } },
};

KUNIT_ARRAY_PARAM_DESC(cut, cut_cases, name);

static bool fake_enters(u64 to, unsigned long func)
{
	return to == func || to == func - 9;
}

static bool fake_in_thunk(u64 addr)
{
	return addr - THUNK < FUNC_SIZE;
}

static bool fake_in_tracer(u64 addr)
{
	return addr - STUB < FUNC_SIZE;
}

static bool fake_in_entry(u64 addr)
{
	return addr - ENTRY < FUNC_SIZE;
}

static unsigned long fake_return_hook_at(u64 addr)
{
	return addr - OTHER_TRACER < FUNC_SIZE ? OTHER_TRACER : 0;
}

static void cut(struct kunit *test)
{
	static const struct perf_branch_recorder recorder = {
		.enters		= fake_enters,
		.in_thunk	= fake_in_thunk,
		.in_tracer	= fake_in_tracer,
		.in_entry	= fake_in_entry,
	};
	const struct cut_case *c = test->param_value;
	struct pt_regs regs = {};
	struct perf_branch_search search = {
		.cut		= c->cut,
		.filter		= c->filter | PERF_BRANCH_PRIVILEGES,
		.recorder	= &recorder,
		.regs		= &regs,
		.return_hook_at	= fake_return_hook_at,
	};
	int first = LOST;

	instruction_pointer_set(&regs, FAILED_AT);
	for (int i = 0; c->ring[i].from && first == LOST; i++)
		if (!perf_branch_search_on(&search, c->ring[i].from, c->ring[i].to,
					   c->ring[i].types))
			first = i;

	KUNIT_EXPECT_EQ(test, first, c->first);
}

static struct kunit_case perf_branch_cut_cases[] = {
	KUNIT_CASE_PARAM(cut, cut_gen_params),
	{}
};

static struct kunit_suite perf_branch_cut_suite = {
	.name		= "perf_branch_cut",
	.test_cases	= perf_branch_cut_cases,
};

static long read_hold(const void *id)
{
	struct perf_branch_entry entry;

	return perf_branch_snapshot_held(id, &entry, sizeof(entry));
}

/* An interrupt inside a hold cannot read it, even if it knows the id. */
static void hold_of_other_level(struct kunit *test)
{
	long inner, outer;

	perf_branch_test_start(test, false, PERF_BRANCH_TEST_ALL);

	local_irq_disable();
	perf_branch_test_hold(test);
	__irq_enter_raw();
	inner = read_hold(test);
	__irq_exit_raw();
	outer = read_hold(test);
	perf_branch_release(test);
	local_irq_enable();

	KUNIT_EXPECT_EQ(test, inner, -ENOENT);
	KUNIT_EXPECT_EQ(test, outer, sizeof(struct perf_branch_entry));
}

/* A trigger inside a hold gets none, and can neither read nor end the outer one. */
static void hold_inside_hold(struct kunit *test)
{
	const void *taken;
	long inner, outer;

	perf_branch_test_start(test, false, PERF_BRANCH_TEST_ALL);

	local_irq_disable();
	perf_branch_test_hold(test);
	taken = perf_branch_test_hold(&inner);
	inner = read_hold(&inner);
	perf_branch_release(&inner);
	outer = read_hold(test);
	perf_branch_release(test);
	local_irq_enable();

	KUNIT_EXPECT_NULL(test, taken);
	KUNIT_EXPECT_EQ(test, inner, -ENOENT);
	KUNIT_EXPECT_EQ(test, outer, sizeof(struct perf_branch_entry));
	KUNIT_EXPECT_EQ(test, read_hold(test), -ENOENT);
}

/*
 * A disabled PMU records nothing, so a read of a hold taken there must fail.  Under a
 * filter by type, the search for the cut would otherwise accept any old entry.
 */
static void hold_in_disabled_pmu(struct kunit *test)
{
	long result;

	if (perf_recorder->kernel == PERF_BRANCH_KERNEL_NEVER)
		kunit_skip(test, "a hold does not stop this recorder");

	perf_branch_test_start(test, false, PERF_SAMPLE_BRANCH_KERNEL | CALL);

	local_irq_disable();
	perf_pmu_disable(perf_recorder->pmu());
	perf_branch_test_hold(test);
	result = read_hold(test);
	perf_branch_release(test);
	perf_pmu_enable(perf_recorder->pmu());
	local_irq_enable();

	KUNIT_EXPECT_EQ(test, result, -ENOENT);
}

/* The boot CPU wakes from sleep with its events, and with its recorder off. */
static void refresh_after_sleep(struct kunit *test)
{
	bool running;

	if (perf_recorder->kernel == PERF_BRANCH_KERNEL_NEVER)
		kunit_skip(test, "the core does not stop this recorder");

	perf_branch_test_start(test, false, PERF_BRANCH_TEST_ALL);

	local_irq_disable();
	arch_perf_branch_stop();
	perf_branch_refresh();
	running = arch_perf_branch_stop();
	arch_perf_branch_start();
	local_irq_enable();

	KUNIT_EXPECT_TRUE(test, running);
}

/* Firmware and the code that runs with the MMU off have addresses like those of user space. */
static void kernel_at_low_address(struct kunit *test)
{
	struct perf_branch_entry entry = { .from = USER, .to = USER + 8 };

	KUNIT_EXPECT_FALSE(test, perf_branch_passes(ANY | PERF_SAMPLE_BRANCH_USER, &entry,
						    PERF_BRANCH_IN_KERNEL));
	KUNIT_EXPECT_TRUE(test, perf_branch_passes(ANY | PERF_SAMPLE_BRANCH_KERNEL, &entry,
						   PERF_BRANCH_IN_KERNEL));
}

static void covers_transactions(struct kunit *test)
{
	u64 all = ANY | PERF_SAMPLE_BRANCH_KERNEL, in_tx = all | PERF_SAMPLE_BRANCH_IN_TX;

	KUNIT_EXPECT_FALSE(test, perf_branch_covers(in_tx, all));
	KUNIT_EXPECT_TRUE(test, perf_branch_covers(in_tx, in_tx));
	KUNIT_EXPECT_TRUE(test, perf_branch_covers(all, in_tx));
}

static struct kunit_case perf_branch_cases[] = {
	KUNIT_CASE(refresh_after_sleep),
	KUNIT_CASE(kernel_at_low_address),
	KUNIT_CASE(covers_transactions),
	KUNIT_CASE(hold_in_disabled_pmu),
	KUNIT_CASE(hold_of_other_level),
	KUNIT_CASE(hold_inside_hold),
	{}
};

static struct kunit_suite perf_branch_suite = {
	.name		= "perf_branch",
	.init		= perf_branch_test_init,
	.test_cases	= perf_branch_cases,
};

kunit_test_suites(&perf_branch_cut_suite, &perf_branch_suite);
