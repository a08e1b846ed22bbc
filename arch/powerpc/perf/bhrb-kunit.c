// SPDX-License-Identifier: GPL-2.0
/*
 * KUnit tests of what stopping the BHRB does to the PMU's alerts.
 */
#include <kunit/perf_branch.h>
#include <linux/delay.h>
#include <linux/hardirq.h>

#include "bhrb.h"

#define CYCLES_ON_PMC1	0x1001e

/* Let a counter overflow while the BHRB is stopped.  Does restarting it mark a PMI as pending? */
static bool start_leaves_pmi(bool nmi)
{
	unsigned long flags;
	bool pending;

	powerpc_local_irq_pmu_save(flags);
	hard_irq_disable();
	bhrb_stop();
	mdelay(1);
	clear_pmi_irq_pending();

	if (nmi)
		nmi_enter();
	arch_perf_branch_start();
	if (nmi)
		nmi_exit();

	pending = pmi_irq_pending();
	set_pmi_irq_pending();
	powerpc_local_irq_pmu_restore(flags);
	return pending;
}

static void overflow_in_pause(struct kunit *test)
{
	struct perf_event_attr attr = {
		.type		= PERF_TYPE_HARDWARE,
		.config		= PERF_COUNT_HW_CPU_CYCLES,
		.sample_period	= 100000,
	};

	perf_branch_test_open(test, &attr, NULL);
	KUNIT_EXPECT_TRUE(test, start_leaves_pmi(false));
	/* An NMI must not mark a PMI as pending: its exit restores the old pending mask. */
	KUNIT_EXPECT_FALSE(test, start_leaves_pmi(true));
}

/*
 * With event-based branches, MMCR0[PMAE] belongs to the task, and is saved when the task
 * sleeps.  If a hold cleared the bit, the task would wake up with its alerts off.
 */
static void sleep_with_ebb(struct kunit *test)
{
	struct perf_event_attr attr = {
		.type		= PERF_TYPE_RAW,
		.config		= BIT_ULL(PERF_EVENT_CONFIG_EBB_SHIFT) | CYCLES_ON_PMC1,
		.exclusive	= 1,
		.exclude_kernel	= 1,
	};

	if (static_branch_unlikely(&bhrb_user_only))
		kunit_skip(test, "a hold does not stop this BHRB");

	perf_branch_test_open(test, &attr, current);
	KUNIT_ASSERT_TRUE(test, mfspr(SPRN_MMCR0) & MMCR0_PMXE);

	perf_branch_test_hold(test);
	msleep(20);
	perf_branch_release(test);

	KUNIT_EXPECT_TRUE(test, mfspr(SPRN_MMCR0) & MMCR0_PMXE);
}

/* A software event has enabled the BHRB, though the counter's own MMCRA says otherwise. */
static void disabled_beside_counter(struct kunit *test)
{
	struct perf_event_attr attr = {
		.type	= PERF_TYPE_HARDWARE,
		.config	= PERF_COUNT_HW_CPU_CYCLES,
	};
	struct pmu *pmu = perf_branch_test_open(test, &attr, NULL)->pmu;
	unsigned long mmcra;

	if (!static_branch_unlikely(&bhrb_user_only))
		kunit_skip(test, "no MMCRA[BHRBRD]");

	perf_branch_test_start(test, false, PERF_BRANCH_TEST_ALL);

	local_irq_disable();
	perf_pmu_disable(pmu);
	mmcra = mfspr(SPRN_MMCRA);
	perf_pmu_enable(pmu);
	local_irq_enable();

	KUNIT_EXPECT_TRUE(test, mmcra & MMCRA_BHRB_DISABLE);
}

static struct kunit_case bhrb_cases[] = {
	KUNIT_CASE(disabled_beside_counter),
	KUNIT_CASE(overflow_in_pause),
	KUNIT_CASE(sleep_with_ebb),
	{}
};

static struct kunit_suite bhrb_suite = {
	.name		= "perf_branch_power",
	.init		= perf_branch_test_init,
	.test_cases	= bhrb_cases,
};

kunit_test_suite(bhrb_suite);
