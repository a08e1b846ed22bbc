// SPDX-License-Identifier: GPL-2.0
/*
 * KUnit tests of the LBR beside PEBS and KVM.
 */
#include <kunit/perf_branch.h>
#include <linux/delay.h>
#include <linux/kallsyms.h>

#include <asm/fpu/types.h>
#include <asm/fred.h>
#include <asm/traps.h>

#include "perf_event.h"

/* User addresses, at which a kernel thread has nothing to decode. */
#define SOURCE	0x1000
#define TARGET	0x2000

#ifdef CONFIG_CPU_SUP_INTEL
/* Give the driver a made-up PEBS record with one branch, which @event must then get. */
static void expect_pebs_branch(struct kunit *test, struct perf_event *event, bool in_pause)
{
	struct lbr_entry *record = kunit_kcalloc(test, x86_pmu.lbr_nr, sizeof(*record), GFP_KERNEL);
	struct perf_branch_stack *view;
	unsigned long flags = 0;
	u64 found;

	if (boot_cpu_data.x86_vendor != X86_VENDOR_INTEL)
		kunit_skip(test, "no PEBS");

	KUNIT_ASSERT_NOT_NULL(test, record);
	record[0] = (struct lbr_entry) { .from = SOURCE, .to = TARGET };

	local_irq_disable();
	if (in_pause) {
		flags = arch_perf_branch_mask();
		perf_branch_pause();
	}
	intel_pmu_store_pebs_lbrs(record, TARGET);
	view = x86_pmu_lbr_view(event, false);
	found = view->nr == 1 ? view->entries[0].to : 0;
	if (in_pause)
		perf_branch_resume(flags);
	local_irq_enable();

	KUNIT_EXPECT_EQ(test, found, TARGET);
}

/* Buffered PEBS records are older than a pause, so draining them in one must keep their entries. */
static void pebs_in_pause(struct kunit *test)
{
	expect_pebs_branch(test, perf_branch_test_start(test, true, PERF_BRANCH_TEST_ALL), true);
}

/* If another event asks for branch types, an entry that cannot be decoded must not be dropped. */
static void pebs_beside_types(struct kunit *test)
{
	perf_branch_test_start(test, false, PERF_BRANCH_TEST_ALL | PERF_SAMPLE_BRANCH_TYPE_SAVE);
	expect_pebs_branch(test, perf_branch_test_start(test, true, PERF_BRANCH_TEST_ALL), false);
}
#endif

/*
 * KVM has tracepoints that fire with the guest's XSS loaded.  XSAVES then stores no LBR
 * state, so a snapshot must fall back to reading the MSRs.
 */
static void guest_xss(struct kunit *test)
{
	perf_snapshot_branch_stack_t *snapshot = static_call_query(perf_snapshot_branch_stack);
	struct perf_branch_entry entries[16];
	bool found = false;
	u64 xss;

	perf_branch_test_start(test, false, PERF_BRANCH_TEST_ALL);
	if (!raw_cpu_read(cpu_hw_events.lbr_xsave))
		kunit_skip(test, "no XSAVES for the LBR");

	local_irq_disable();
	rdmsrq(MSR_IA32_XSS, xss);
	wrmsrq(MSR_IA32_XSS, xss & ~XFEATURE_MASK_LBR);
	static_call(perf_snapshot_branch_stack)(entries, sizeof(entries));
	wrmsrq(MSR_IA32_XSS, xss);
	local_irq_enable();

	for (int i = 0; i < ARRAY_SIZE(entries); i++)
		found |= x86_recorder_enters(entries[i].to, (unsigned long)snapshot);
	KUNIT_EXPECT_TRUE(test, found);
}

/*
 * With only software events, a context switch blanks the newest entry instead of wiping
 * the LBR.  PEBS copies every register, so enabling a hardware event must do a full
 * wipe.
 */
static void wipe_after_blank(struct kunit *test)
{
	u64 filter = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY, source;
	u32 msr = x86_pmu.lbr_from ?: MSR_AMD_SAMP_BR_FROM;
	struct perf_event *event;

	if (!x86_pmu.recorder->blank)
		kunit_skip(test, "one write wipes this LBR");

	perf_branch_test_start(test, false, filter);

	/* The driver always wipes for an event that has never run, so run this one once first. */
	event = perf_branch_test_start(test, true, filter);
	perf_event_disable(event);
	msleep(20);
	wrmsrq(msr, SOURCE);
	perf_event_enable(event);
	rdmsrq(msr, source);

	KUNIT_EXPECT_EQ(test, source, 0);
}

/* VM entry does not stop Arch LBR or LBRv2, so the host must, and must start it again. */
static void stopped_for_guest(struct kunit *test)
{
	u64 in_guest, after;

	if (x86_lbr_switch.msr == MSR_IA32_DEBUGCTLMSR)
		kunit_skip(test, "VM entry stops this LBR");

	perf_branch_test_start(test, false, PERF_BRANCH_TEST_ALL);

	local_irq_disable();
	x86_lbr_enter_guest();
	rdmsrq(x86_lbr_switch.msr, in_guest);
	x86_lbr_leave_guest();
	rdmsrq(x86_lbr_switch.msr, after);
	local_irq_enable();

	KUNIT_EXPECT_FALSE(test, in_guest & x86_lbr_switch.bit);
	KUNIT_EXPECT_TRUE(test, after & x86_lbr_switch.bit);
}

#ifdef CONFIG_PERF_GUEST_MEDIATED_PMU
/*
 * The host's entries must survive a guest with a mediated PMU.  Under a user-only
 * filter, only a wipe can change the value that the test writes into the LBR.
 */
static void expect_kept_across_guest(struct kunit *test, bool hardware, u64 type)
{
	u32 msr = x86_pmu.lbr_from ?: MSR_AMD_SAMP_BR_FROM;
	struct perf_event *event;
	u64 in_guest, after, source;

	if (x86_pmu.recorder->kernel == PERF_BRANCH_KERNEL_ALWAYS)
		kunit_skip(test, "no filter in hardware");

	event = perf_branch_test_start(test, hardware, PERF_SAMPLE_BRANCH_USER | type);
	if (hardware && !(event->pmu->capabilities & PERF_PMU_CAP_MEDIATED_VPMU))
		kunit_skip(test, "no mediated PMU");

	local_irq_disable();
	wrmsrq(msr, SOURCE);
	perf_load_guest_context();
	in_guest = perf_branch_filter();
	perf_put_guest_context();
	after = perf_branch_filter();
	rdmsrq(msr, source);
	local_irq_enable();

	KUNIT_EXPECT_EQ(test, in_guest, 0);
	KUNIT_EXPECT_EQ(test, after, event->attr.branch_sample_type);
	KUNIT_EXPECT_EQ(test, source, SOURCE);
}

static void guest_exit_software(struct kunit *test)
{
	expect_kept_across_guest(test, false, PERF_SAMPLE_BRANCH_ANY);
}

static void guest_exit_hardware(struct kunit *test)
{
	expect_kept_across_guest(test, true, PERF_SAMPLE_BRANCH_ANY);
}

static void guest_exit_call_stack(struct kunit *test)
{
	expect_kept_across_guest(test, true, PERF_SAMPLE_BRANCH_CALL_STACK);
}
#endif

/* A hook is an INT3 while it is being patched.  That handler's return must not pass for the cut. */
static void cut_between_stubs(struct kunit *test)
{
	unsigned long stub = (unsigned long)asm_exc_page_fault;

	for (u64 to = stub - 32; to < stub; to++)
		KUNIT_EXPECT_FALSE(test, x86_recorder_enters(to, stub));
}

#ifdef CONFIG_X86_FRED
static void fred_is_entry_code(struct kunit *test)
{
	unsigned long start = (unsigned long)asm_fred_entrypoint_kernel, size, offset;

	KUNIT_ASSERT_TRUE(test, kallsyms_lookup_size_offset(start, &size, &offset));
	KUNIT_EXPECT_TRUE(test, x86_recorder_in_entry((unsigned long)asm_fred_entrypoint_user));
	KUNIT_EXPECT_TRUE(test, x86_recorder_in_entry(start + size - 1));
	KUNIT_EXPECT_FALSE(test, x86_recorder_in_entry(start + size));
}
#endif

static struct kunit_case lbr_cases[] = {
#ifdef CONFIG_CPU_SUP_INTEL
	KUNIT_CASE(pebs_in_pause),
	KUNIT_CASE(pebs_beside_types),
#endif
	KUNIT_CASE(cut_between_stubs),
#ifdef CONFIG_X86_FRED
	KUNIT_CASE(fred_is_entry_code),
#endif
	KUNIT_CASE(guest_xss),
	KUNIT_CASE(wipe_after_blank),
	KUNIT_CASE(stopped_for_guest),
#ifdef CONFIG_PERF_GUEST_MEDIATED_PMU
	KUNIT_CASE(guest_exit_software),
	KUNIT_CASE(guest_exit_hardware),
	KUNIT_CASE(guest_exit_call_stack),
#endif
	{}
};

static struct kunit_suite lbr_suite = {
	.name		= "perf_branch_x86",
	.init		= perf_branch_test_init,
	.test_cases	= lbr_cases,
};

kunit_test_suite(lbr_suite);
