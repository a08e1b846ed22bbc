// SPDX-License-Identifier: GPL-2.0
/*
 * The BRBE as perf's branch recorder.
 *
 * A pause stops it with an enable bit in BRBCR_EL1.  BRBFCR_EL1.PAUSED is left to
 * the PMU, which sets it while it is disabled, and when a counter overflows.  The
 * latter is a FREEZE.  A freeze cannot begin inside a pause.  But it lasts until the
 * overflow interrupt, which may be masked for a long time, and until then the
 * records lack the newest branches.
 */
#include <linux/bitfield.h>
#include <linux/ftrace.h>
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/perf/arm_pmu.h>
#include <linux/perf_branch.h>
#include <linux/rculist.h>

#include <asm/vectors.h>
#include <asm/virt.h>

#include "arm_brbe.h"

#define BRBE_VECTOR_SIZE	0x80
#define BRBE_VECTORS_SIZE	SZ_2K

/**
 * struct brbe_cpu - what brbe_recorder_stop() notes for brbe_recorder_start()
 * @disabled: the PMU is disabled, so a late pseudo-NMI must leave the recorder alone
 * @frozen: the recorder was frozen, so the start must discard its records
 * @bank: BRBFCR_EL1.BANK, which an interrupted read needs to get back
 */
struct brbe_cpu {
	bool	disabled;
	bool	frozen;
	u64	bank;
};

static DEFINE_PER_CPU(struct brbe_cpu, brbe_cpu);

/* Each kind of core has a PMU of its own.  These are the ones with a BRBE; none ever leaves. */
static LIST_HEAD(brbe_pmus);
static DEFINE_MUTEX(brbe_pmus_mutex);

static struct perf_branch_recorder brbe_recorder;
static unsigned long brbe_resume_size __read_mostly;

static bool brbe_frozen(u64 brbfcr)
{
	return (brbfcr & BRBFCR_EL1_PAUSED) && (read_sysreg_s(SYS_BRBCR_EL1) & BRBCR_ELx_FZP);
}

/* Is this a pseudo-NMI that has arrived after the PMU was disabled? */
static bool brbe_too_late(void)
{
	return in_nmi() && __this_cpu_read(brbe_cpu.disabled);
}

static u64 brbe_filter_of(const struct perf_event *event)
{
	u64 filter = event->attr.branch_sample_type;

	if ((filter & PERF_SAMPLE_BRANCH_HV) && is_kernel_in_hyp_mode())
		filter |= PERF_SAMPLE_BRANCH_KERNEL;

	return filter;
}

static u64 brbe_hardware_filter(const struct arm_pmu *armpmu)
{
	struct pmu_hw_events *cpuc = this_cpu_ptr(armpmu->hw_events);
	u64 filter = 0;

	for (int i = 0; cpuc->branch_users && i < ARMPMU_MAX_HWEVENTS; i++)
		if (cpuc->events[i] && has_branch_stack(cpuc->events[i]))
			filter = perf_branch_union(filter, brbe_filter_of(cpuc->events[i]));

	return filter;
}

/* The PMU is about to be disabled, or to handle an overflow. */
void brbe_recorder_stop(void)
{
	struct brbe_cpu *cpu = this_cpu_ptr(&brbe_cpu);
	u64 brbfcr;

	if (brbe_too_late())
		return;

	WRITE_ONCE(cpu->disabled, !in_nmi());
	if (!perf_branch_filter())
		return;

	brbfcr = read_sysreg_s(SYS_BRBFCR_EL1);
	cpu->frozen |= brbe_frozen(brbfcr);
	cpu->bank = brbfcr & BRBFCR_EL1_BANK_MASK;
	brbe_disable();
}

static void brbe_run(struct brbe_cpu *cpu, u64 filter, u64 hardware)
{
	u64 brbcr = branch_type_to_brbcr(filter);

	/* Branches went unrecorded in the freeze or the stop.  No sample may span that gap. */
	if (cpu->frozen || ((hardware & PERF_SAMPLE_BRANCH_KERNEL) && !perf_branch_paused()))
		brbe_invalidate();

	/* Software events gain nothing from a freeze. */
	if (!hardware)
		brbcr &= ~BRBCR_ELx_FZP;
	if ((brbcr & BRBCR_ELx_ExBRE) && !perf_branch_may_start())
		brbcr &= ~BRBCR_ELx_ExBRE;

	brbe_enable(brbcr, branch_type_to_brbfcr(filter) | cpu->bank);
}

/* The PMU is about to run again, even if it has no counter in use. */
void brbe_recorder_start(const struct arm_pmu *armpmu)
{
	struct brbe_cpu *cpu = this_cpu_ptr(&brbe_cpu);
	u64 hardware, filter;

	if (!brbe_num_branch_records(armpmu) || brbe_too_late())
		return;

	/* An NMI may have interrupted perf_branch_update(), and changes no event anyway. */
	hardware = brbe_hardware_filter(armpmu);
	filter = in_nmi() ? perf_branch_filter() : perf_branch_update(hardware);
	if (filter)
		brbe_run(cpu, filter, hardware);

	cpu->frozen = false;
	WRITE_ONCE(cpu->disabled, false);
}

/* In the overflow handler: do the records lead to @event's overflow, in this task? */
static bool brbe_serves(const struct perf_event *event)
{
	if (perf_branch_stale() || brbe_too_late())
		return false;

	return !perf_branch_paused() || __this_cpu_read(brbe_cpu.frozen) ||
	       !(brbe_filter_of(event) & PERF_SAMPLE_BRANCH_KERNEL);
}

/*
 * Fill the sample of a counter.  Profilers take the code between two records to have
 * run straight, so the sample must end at the newest pause.  A branch out of
 * perf_branch_resume() shows where that was.
 */
void brbe_recorder_sample(struct perf_branch_stack *stack, const struct perf_event *event)
{
	stack->nr = 0;
	if (brbe_serves(event))
		brbe_read_filtered_entries(stack, event);

	if (!(event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_ANY))
		return;

	for (int i = 0; i < stack->nr; i++)
		if (stack->entries[i].from - (u64)perf_branch_resume < brbe_resume_size)
			stack->nr = i;
}

static u32 brbe_types_of(const struct perf_branch_entry *entry)
{
	switch (entry->type) {
	case PERF_BR_UNCOND:
		return 0;
	case PERF_BR_COND:
		return PERF_SAMPLE_BRANCH_COND;
	case PERF_BR_IND:
		return PERF_SAMPLE_BRANCH_IND_JUMP;
	case PERF_BR_CALL:
		return PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_CALL;
	case PERF_BR_IND_CALL:
		return PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_IND_CALL;
	case PERF_BR_RET:
	case PERF_BR_ERET:
		return PERF_SAMPLE_BRANCH_ANY_RETURN;
	default:	/* an exception */
		return PERF_SAMPLE_BRANCH_ANY_CALL;
	}
}

/*
 * A kprobe is an exception, so one on the same function lies between the traced
 * code and any other tracer.  While @reader searches for a cut, leave out the
 * exceptions that have returned to the kernel.  @depth counts those that are open.
 */
static bool brbe_in_detour(const struct perf_branch_reader *reader,
			   const struct perf_branch_entry *entry, unsigned int *depth)
{
	if (!reader->search || !(perf_branch_filter() & PERF_SAMPLE_BRANCH_ANY))
		return false;

	if (entry->type == PERF_BR_ERET &&
	    perf_branch_privilege(entry->to) == PERF_SAMPLE_BRANCH_KERNEL)
		++*depth;
	else if (!*depth)
		return false;
	else if (brbe_types_of(entry) == PERF_SAMPLE_BRANCH_ANY_CALL)
		--*depth;

	return true;
}

/* A core with fewer records than the deepest reads the rest as not valid. */
static void brbe_read(struct perf_branch_reader *reader)
{
	u64 brbfcr = read_sysreg_s(SYS_BRBFCR_EL1);
	unsigned int outer = FIELD_GET(BRBFCR_EL1_BANK_MASK, brbfcr), bank = outer, depth = 0;
	struct perf_branch_entry entry;

	if (brbe_frozen(brbfcr))
		reader->room = 0;

	for (int i = 0; i < brbe_recorder.depth && perf_branch_has_room(reader); i++) {
		if (bank != i / BRBE_BANK_MAX_ENTRIES) {
			bank = i / BRBE_BANK_MAX_ENTRIES;
			select_brbe_bank(bank);
		}

		/* After a freeze, an NMI may wipe a record that we have begun to read. */
		if (!perf_entry_from_brbe_regset(i % BRBE_BANK_MAX_ENTRIES, &entry,
						 reader->filter) || !(entry.from | entry.to))
			break;

		if (!brbe_in_detour(reader, &entry, &depth))
			perf_branch_add(reader, &entry, brbe_types_of(&entry));
	}

	/* We may have interrupted another read. */
	if (bank != outer)
		select_brbe_bank(outer);
}

static struct pmu *brbe_pmu_of(int cpu)
{
	struct arm_pmu *armpmu;

	list_for_each_entry_lockless(armpmu, &brbe_pmus, brbe_node)
		if (cpumask_test_cpu(cpu, &armpmu->supported_cpus))
			return &armpmu->pmu;

	return NULL;
}

static struct pmu *brbe_pmu(void)
{
	return brbe_pmu_of(smp_processor_id());
}

/*
 * A task's event is admitted, and has empty stacks while it is on a core without a BRBE.
 * An offline CPU may have no PMU yet, and perf has an error of its own for that.
 */
static int brbe_reserve(u64 filter, int cpu)
{
	if ((filter & (PERF_BRANCH_TX | PERF_SAMPLE_BRANCH_ABORT_TX)) ||
	    (cpu >= 0 && cpu_online(cpu) && !brbe_pmu_of(cpu)))
		return -EOPNOTSUPP;

	return 0;
}

static void brbe_release(void)
{
}

static bool brbe_is_vector(u64 addr, const char *table)
{
	return addr - (u64)table < BRBE_VECTORS_SIZE && IS_ALIGNED(addr, BRBE_VECTOR_SIZE);
}

/* "vectors" stands for any exception.  Mitigations give a CPU a table of its own. */
static bool brbe_enters(u64 to, unsigned long func)
{
	if (func != (unsigned long)vectors)
		return to == func;

	return brbe_is_vector(to, vectors) || brbe_is_vector(to, __this_cpu_read(this_cpu_vector));
}

/* A kretprobe's exception, and the way from a call site to a BPF trampoline. */
static bool brbe_in_tracer(u64 addr)
{
#ifdef CONFIG_KRETPROBES
	if (addr == (u64)__kretprobe_trampoline)
		return true;
#endif
#ifdef CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS
	return addr >= (u64)ftrace_caller && addr < (u64)ftrace_stub_direct_tramp;
#else
	return false;
#endif
}

static struct perf_branch_recorder brbe_recorder __read_mostly = {
	.wipe		= brbe_invalidate,
	.read		= brbe_read,
	.reserve	= brbe_reserve,
	.release	= brbe_release,
	.pmu		= brbe_pmu,
	.enters		= brbe_enters,
	.in_tracer	= brbe_in_tracer,
};

/* Call this before @armpmu is registered with perf, as its first event needs a wipe. */
void brbe_recorder_register(const struct arm_pmu *armpmu)
{
	unsigned long offset;

	guard(mutex)(&brbe_pmus_mutex);

	kallsyms_lookup_size_offset((unsigned long)perf_branch_resume, &brbe_resume_size, &offset);

	/* The core sizes buffers by the depth, which is settled once user space runs. */
	if (!brbe_recorder.depth || system_state < SYSTEM_RUNNING)
		brbe_recorder.depth = max(brbe_recorder.depth, brbe_num_branch_records(armpmu));

	/* This is -EBUSY for all but the first. */
	perf_branch_register(&brbe_recorder);
}

/* Call this once @armpmu is registered with perf.  Software events can then use its BRBE. */
void brbe_recorder_add(struct arm_pmu *armpmu)
{
	guard(mutex)(&brbe_pmus_mutex);

	if (brbe_num_branch_records(armpmu))
		list_add_rcu(&armpmu->brbe_node, &brbe_pmus);
}
