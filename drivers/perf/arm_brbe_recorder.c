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
#include <linux/kprobes.h>
#include <linux/perf/arm_pmu.h>
#include <linux/perf_branch.h>
#include <linux/perf_branch_hold.h>
#include <linux/rculist.h>

#include <asm/debug-monitors.h>
#include <asm/perf_branch_vectors.h>
#include <asm/traps.h>
#include <asm/vectors.h>
#include <asm/virt.h>

#include "arm_brbe.h"

#define BRBE_VECTOR_SIZE	0x80
#define BRBE_VECTORS_SIZE	SZ_2K
#define BRBE_WAIVERS		(PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES)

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

	/* A freeze can begin in user space, where no mark would show its gap. */
	if (cpu->frozen)
		brbe_invalidate();

	/* Software events gain nothing from a freeze. */
	if (!hardware)
		brbcr &= ~BRBCR_ELx_FZP;

	brbe_choose_vectors(brbcr);
	if ((brbcr & BRBCR_ELx_ExBRE) && !perf_branch_may_start())
		brbcr &= ~BRBCR_ELx_ExBRE;

	brbe_enable(brbcr, branch_type_to_brbfcr(filter) | cpu->bank);
	isb();
	perf_branch_mark();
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
	else if (!in_nmi())
		brbe_choose_vectors(0);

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

/* Fill the sample of a counter, as far back as the newest mark. */
void brbe_recorder_sample(struct perf_branch_stack *stack, const struct perf_event *event)
{
	u64 filter = brbe_filter_of(event);
	int nr = 0;

	stack->nr = 0;
	if (brbe_serves(event))
		brbe_read_filtered_entries(stack, event);

	for (int i = 0; i < stack->nr; i++) {
		/* The idmap and EFI have low addresses, which pass for those of user space. */
		if ((filter & PERF_SAMPLE_BRANCH_KERNEL) ||
		    stack->entries[i].priv != PERF_BR_PRIV_KERNEL)
			stack->entries[nr++] = stack->entries[i];
		if (perf_branch_is_mark(filter, &stack->entries[i]))
			break;
	}

	stack->nr = nr;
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

#ifdef CONFIG_PERF_BRANCH_HOLD
/*
 * A filter by type may not show where a kprobe's exception began and ended, so its branches
 * would pass for the traced code's.  Is there one just before the call site of the hold?
 */
static bool brbe_after_kprobe(void)
{
	struct perf_branch_cut *cut = this_cpu_ptr(&perf_branch_held.cut);
	__le32 insns[2];

	return cut->kind == PERF_BRANCH_LEAVING &&
	       !(perf_branch_filter() & PERF_SAMPLE_BRANCH_ANY) &&
	       !copy_from_kernel_nofault(insns, (__le32 *)cut->start - 2, sizeof(insns)) &&
	       (le32_to_cpu(insns[0]) == BRK64_OPCODE_KPROBES ||
		le32_to_cpu(insns[1]) == BRK64_OPCODE_KPROBES);
}

static bool brbe_held_at_exception(void)
{
	return __this_cpu_read(perf_branch_held.cut.start) == (unsigned long)vectors;
}
#else
static bool brbe_held_at_exception(void) { return false; }
static bool brbe_after_kprobe(void) { return false; }
#endif

/*
 * A kprobe is an exception, so one on the same function lies between the traced
 * code and any other tracer.  While @reader searches for a cut, leave out the
 * exceptions that have returned to the kernel.  @depth counts those that are open.
 * It is -1 behind an exception that is itself the cut, where the history must stay whole.
 */
static bool brbe_in_detour(const struct perf_branch_reader *reader,
			   const struct perf_branch_entry *entry, int *depth)
{
	bool exception = brbe_types_of(entry) == PERF_SAMPLE_BRANCH_ANY_CALL;

	if (!IS_ENABLED(CONFIG_PERF_BRANCH_HOLD) || !reader->search ||
	    !perf_branch_seeks_cut(reader) || !(perf_branch_filter() & PERF_SAMPLE_BRANCH_ANY) ||
	    *depth < 0)
		return false;

	if (entry->type == PERF_BR_ERET &&
	    perf_branch_privilege(entry->to) == PERF_SAMPLE_BRANCH_KERNEL) {
		++*depth;
		return true;
	}

	if (*depth) {
		*depth -= exception;
		return true;
	}

	if (exception && brbe_held_at_exception())
		*depth = -1;

	return false;
}

/* Offer @reader the record @index of this bank.  Return false if there is none. */
static bool brbe_offer(struct perf_branch_reader *reader, int index, int *depth)
{
	struct perf_branch_entry entry;
	u32 types;

	/* After a freeze, an NMI may wipe a record that we have begun to read. */
	if (!perf_entry_from_brbe_regset(index, &entry, reader->filter) || !(entry.from | entry.to))
		return false;

	/* The idmap and EFI have low addresses, which would pass for those of user space. */
	types = brbe_types_of(&entry);
	if (entry.priv == PERF_BR_PRIV_KERNEL)
		types |= PERF_BRANCH_IN_KERNEL;

	if (!brbe_in_detour(reader, &entry, depth))
		perf_branch_add(reader, &entry, types);

	return true;
}

/* A core with fewer records than the deepest reads the rest as not valid. */
static void brbe_read(struct perf_branch_reader *reader)
{
	u64 brbfcr = read_sysreg_s(SYS_BRBFCR_EL1);
	unsigned int outer = FIELD_GET(BRBFCR_EL1_BANK_MASK, brbfcr), bank = outer;
	bool more = true;
	int depth = 0;

	if (brbe_frozen(brbfcr) || (reader->search && brbe_after_kprobe()))
		reader->room = 0;

	for (int i = 0; more && i < brbe_recorder.depth && perf_branch_has_room(reader);) {
		unsigned int index = i % BRBE_BANK_MAX_ENTRIES;

		if (bank != i / BRBE_BANK_MAX_ENTRIES) {
			bank = i / BRBE_BANK_MAX_ENTRIES;
			select_brbe_bank(bank);
		}

		if (perf_branch_takes_all(reader) && !(reader->filter & BRBE_WAIVERS)) {
			more = brbe_append_bank(reader, index);
			i += BRBE_BANK_MAX_ENTRIES - index;
		} else {
			more = brbe_offer(reader, index, &depth);
			i++;
		}
	}

	/* We may have interrupted another read. */
	if (bank != outer)
		select_brbe_bank(outer);
}

static struct pmu *brbe_pmu(void)
{
	struct arm_pmu *armpmu;

	list_for_each_entry_lockless(armpmu, &brbe_pmus, brbe_node)
		if (cpumask_test_cpu(smp_processor_id(), &armpmu->supported_cpus))
			return &armpmu->pmu;

	return NULL;
}

/* On a core without a BRBE, the event has empty stacks.  perf record opens one on every CPU. */
static int brbe_reserve(u64 filter, int cpu)
{
	return filter & (PERF_BRANCH_TX | PERF_SAMPLE_BRANCH_ABORT_TX) ? -EOPNOTSUPP : 0;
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

/* This includes the loop against Spectre-BHB, which KPTI runs at another address. */
static bool brbe_in_entry(u64 addr)
{
#ifdef CONFIG_KRETPROBES
	if (addr == (u64)__kretprobe_trampoline)
		return true;
#endif
	return in_entry_text(addr) ||
	       addr - (u64)__this_cpu_read(this_cpu_vector) < BRBE_VECTORS_SIZE;
}

static struct perf_branch_recorder brbe_recorder __read_mostly = {
	.wipe		= brbe_invalidate,
	.read		= brbe_read,
	.reserve	= brbe_reserve,
	.release	= brbe_release,
	.pmu		= brbe_pmu,
	.enters		= brbe_enters,
	.in_tracer	= brbe_in_tracer,
	.in_entry	= brbe_in_entry,
};

/* Call this before @armpmu is registered with perf, as its first event needs a wipe. */
void brbe_recorder_register(const struct arm_pmu *armpmu)
{
	guard(mutex)(&brbe_pmus_mutex);

	brbe_fill_templates();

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
