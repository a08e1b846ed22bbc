// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping the last branches before a failure, until its report prints them.
 *
 * Each CPU has a record for a trap or a call in each context, one for an interrupt and one
 * for an NMI.  Only that CPU fills them.  But a task can be preempted and moved between its
 * trap and the report, so the report looks for its record on all CPUs, and another task may
 * overwrite that at any time.
 *
 * A report must never show the branches of an earlier failure at the same place.  So each
 * keep that can lead to one leaves a record, if only empty, and discards its task's earlier ones.
 */
#include <linux/bug.h>
#include <linux/extable.h>
#include <linux/instrumentation.h>
#include <linux/irq-entry-common.h>
#include <linux/perf_branch_oops.h>
#include <linux/sizes.h>

#include <asm/irq_regs.h>

#include "branch.h"
#include "branch_keep.h"

enum { PERF_BRANCH_IRQ_RECORD = PERF_NR_CONTEXTS, PERF_BRANCH_NMI_RECORD, PERF_BRANCH_NR_RECORDS };

static struct perf_branch_kept __percpu *perf_branch_records[PERF_BRANCH_NR_RECORDS];

/* How many entries fit in one.  A driver that is probed late may raise the recorder's depth. */
static unsigned int perf_branch_record_room;

static DEFINE_PER_CPU(unsigned int, perf_branch_open_keeps);

DEFINE_STATIC_KEY_FALSE(perf_branch_oops);
DEFINE_PER_CPU(bool, perf_branch_stuck);

/* Give each CPU empty records.  They are never freed, as a report may be reading one. */
int perf_branch_start_keeping(void)
{
	size_t size;
	int cpu;

	perf_branch_record_room = perf_branch_record_room ?: perf_recorder->depth;
	size = struct_size_t(struct perf_branch_kept, entries, perf_branch_record_room);

	for (int i = 0; i < PERF_BRANCH_NR_RECORDS; i++) {
		if (!perf_branch_records[i])
			perf_branch_records[i] = __alloc_percpu(size, sizeof(u64));
		if (!perf_branch_records[i])
			return -ENOMEM;

		for_each_possible_cpu(cpu)
			WRITE_ONCE(per_cpu_ptr(perf_branch_records[i], cpu)->task, NULL);
	}

	return 0;
}

static bool perf_branch_is_for(const struct perf_branch_kept *kept, struct pt_regs *regs)
{
	return READ_ONCE(kept->task) == current && READ_ONCE(kept->regs) == regs;
}

/* This task's record of the context @level for a trap with @regs, or for a call, on any CPU. */
static struct perf_branch_kept *perf_branch_find_at(int level, struct pt_regs *regs)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct perf_branch_kept *kept = per_cpu_ptr(perf_branch_records[level], cpu);

		if (perf_branch_is_for(kept, regs))
			return kept;
	}

	return NULL;
}

/* A trap's handler may raise the level.  A call leaves it as it is. */
static struct perf_branch_kept *perf_branch_find_failure(int level, struct pt_regs *regs)
{
	struct perf_branch_kept *kept = NULL;

	if (!regs)
		return perf_branch_find_at(level, NULL);

	for (level = 0; !kept && level < PERF_NR_CONTEXTS; level++)
		kept = perf_branch_find_at(level, regs);

	return kept;
}

bool __weak arch_perf_branch_in_relay(unsigned long addr)
{
	return false;
}

/* Is @addr in code that only passes a branch on? */
static bool perf_branch_in_relay(u64 addr)
{
	return (perf_recorder->in_thunk && perf_recorder->in_thunk(addr)) ||
	       arch_perf_branch_in_relay(addr);
}

/* Reduce the @nr entries that have been read to those that a report shows. */
static void perf_branch_tidy(struct perf_branch_kept *kept, unsigned int nr)
{
	bool all_types = kept->filter & PERF_SAMPLE_BRANCH_ANY;
	struct perf_branch_entry *entries = kept->entries;
	/* Where the code has run to from the next entry's target.  A call has no such place. */
	u64 next = kept->regs ? kept->ip : entries[0].to;

	/* Of an address that cannot be mapped, a recorder need not keep the top bits. */
	if (!__kernel_text_address(next) && (u32)next == (u32)entries[0].to)
		entries[0].to = next;

	for (int i = 0; i < nr; i++) {
		if (entries[i].spec == PERF_BR_SPEC_WRONG_PATH)
			continue;

		/* This and all older ones are from before the CPU's present stay in the kernel. */
		if (perf_branch_privilege(entries[i].from) == PERF_SAMPLE_BRANCH_USER ||
		    entries[i].from == U64_MAX)
			break;

		/* An NMI's entry code may have finished a return thunk that it has interrupted. */
		if (!kept->nr && perf_branch_in_relay(entries[i].to))
			next = entries[i].to;

		/* Power records no interrupt, nor the return from one.  End at such a jump. */
		if (all_types && next - entries[i].to > SZ_8K)
			break;
		next = entries[i].from;

		/* If the last branch went through a relay, entry 0 is the whole of that way. */
		if (kept->nr == 1 && all_types && perf_branch_in_relay(entries[0].from))
			entries[0].from = entries[i].from;
		else
			entries[kept->nr++] = entries[i];
	}
}

/* Read the hold @id into @kept.  Return: the reason, in case that has left it empty. */
static const char *perf_branch_read_kept(struct perf_branch_kept *kept, const void *id)
{
	bool all_types = kept->filter & PERF_SAMPLE_BRANCH_ANY;
	struct perf_branch_search search;
	struct perf_branch_reader reader = {
		.entries	= kept->entries,
		.room		= perf_branch_record_room,
		/* A wild jump can go to any address. */
		.filter		= (kept->filter & (PERF_BRANCH_TYPES | PERF_BRANCH_TX)) |
				  PERF_BRANCH_PRIVILEGES | PERF_BRANCH_NO_SOURCE,
	};

	if (!perf_branch_on() || __this_cpu_read(perf_branch_cpu.owner) == &perf_branch_marker)
		return "the recorder is off on this CPU, or lent to a guest or another tracer";
	if (!perf_branch_has_kernel())
		return "perf's users have set a filter that keeps no history of the kernel";
	if (!id)
		return PERF_BRANCH_NOT_KEPT;
	if (!perf_branch_is_held(id) || !perf_branch_held_in_time())
		return "the recorder had been stopped";

	reader.search = perf_branch_begin_search(&search);

	/* Where an exception is no branch, such a filter does not show where it began. */
	if (!all_types && search.cut.kind == PERF_BRANCH_LEAVING)
		return "perf's users have set a filter that would mix the exception's with them";

	perf_recorder->read(&reader);
	if (perf_branch_has_found(&search))
		perf_branch_tidy(kept, reader.nr);

	return all_types ? "the way to the report has overwritten them" :
			   "perf's users have set a filter that has left none";
}

static void perf_branch_fill_kept(int record, const void *id, struct pt_regs *regs)
{
	struct perf_branch_kept *kept = this_cpu_ptr(perf_branch_records[record]);

	/* A report on another CPU checks the task after it has read anything else. */
	WRITE_ONCE(kept->task, NULL);
	smp_wmb(); /* pairs with perf_branch_still_for() */

	kept->regs = regs;
	kept->ip = regs ? instruction_pointer(regs) : 0;
	kept->cpu = raw_smp_processor_id();
	kept->shown = false;
	kept->filter = perf_branch_filter();
	kept->nr = 0;
	kept->why_none = perf_branch_read_kept(kept, id);

	barrier();
	WRITE_ONCE(kept->task, current);
}

/* Is this the trap of a WARN() that has printed its message first? */
static bool perf_branch_follows_message(struct pt_regs *regs)
{
#ifdef CONFIG_GENERIC_BUG
	struct bug_entry *bug = regs ? find_bug(instruction_pointer(regs)) : NULL;

	return bug && (bug->flags & BUGFLAG_NO_CUT_HERE);
#else
	return false;
#endif
}

static void perf_branch_keep_failure(int level, const void *id, struct pt_regs *regs)
{
	struct perf_branch_kept *kept;

	/* Nearly all faults in the kernel are of this kind, and lead to no report. */
	if (regs && search_exception_tables(instruction_pointer(regs)))
		return;

	while ((kept = perf_branch_find_failure(level, regs)))
		cmpxchg(&kept->task, current, NULL);

	if (!perf_branch_follows_message(regs)) {
		perf_branch_fill_kept(level, id, regs);
		return;
	}

	/* The recorder has printk's branches by now.  Take over the record of that call. */
	kept = perf_branch_find_at(level, NULL);
	if (kept) {
		WRITE_ONCE(kept->ip, instruction_pointer(regs));
		WRITE_ONCE(kept->regs, regs);
	} else {
		perf_branch_fill_kept(level, NULL, regs);
	}
}

/**
 * perf_branch_keep_held - the part of perf_branch_keep() that follows the hold
 * @cause: what has happened in the kernel
 * @id: the hold, which need not have been taken; NULL if none was tried
 * @regs: the registers, or NULL for PERF_BRANCH_CALL
 *
 * Context: any, including entry code.  RCU and lockdep may not know of the exception yet,
 * so this passes for an NMI with them.
 */
noinstr void perf_branch_keep_held(enum perf_branch_cause cause, const void *id,
				   struct pt_regs *regs)
{
	unsigned long flags = arch_perf_branch_mask();
	int level = interrupt_context_level();
	irqentry_state_t state;

	/* Allow for an NMI in a keep, and a fault in that.  But a WARN in here would never end. */
	if (raw_cpu_inc_return(perf_branch_open_keeps) > 3)
		goto out;

	state = irqentry_nmi_enter(regs);
	instrumentation_begin();
	if (cause == PERF_BRANCH_IRQ)
		perf_branch_fill_kept(PERF_BRANCH_IRQ_RECORD, id, regs);
	else if (cause == PERF_BRANCH_NMI)
		perf_branch_fill_kept(PERF_BRANCH_NMI_RECORD, id, regs);
	else
		perf_branch_keep_failure(level, id, regs);
	instrumentation_end();
	irqentry_nmi_exit(regs, state);
out:
	raw_cpu_dec(perf_branch_open_keeps);
	arch_perf_branch_unmask(flags);
}

void __perf_branch_forget(struct pt_regs *regs)
{
	for (int i = PERF_BRANCH_IRQ_RECORD; i <= PERF_BRANCH_NMI_RECORD; i++) {
		struct perf_branch_kept *kept = this_cpu_ptr(perf_branch_records[i]);

		if (kept->regs == regs)
			WRITE_ONCE(kept->task, NULL);
	}
}

/* The record for a report with @regs, or NULL.  Another CPU may overwrite it at any time. */
struct perf_branch_kept *perf_branch_find_kept(struct pt_regs *regs)
{
	struct perf_branch_kept *kept = raw_cpu_ptr(perf_branch_records[PERF_BRANCH_NMI_RECORD]);

	if (!regs)
		return perf_branch_find_at(interrupt_context_level(), NULL);

	if (!in_nmi() || !perf_branch_is_for(kept, regs))
		kept = in_hardirq() && regs == get_irq_regs() ?
		       this_cpu_ptr(perf_branch_records[PERF_BRANCH_IRQ_RECORD]) :
		       perf_branch_find_failure(0, regs);

	if (!kept || !perf_branch_is_for(kept, regs))
		return NULL;

	/* Entry code may finish a return thunk that it has interrupted. */
	if (kept->ip != instruction_pointer(regs) && !perf_branch_in_relay(kept->ip))
		return NULL;

	return kept;
}

/* Was all that has been read from @kept so far still about @regs? */
bool perf_branch_still_for(const struct perf_branch_kept *kept, struct pt_regs *regs)
{
	smp_rmb(); /* pairs with perf_branch_fill_kept() */
	return perf_branch_is_for(kept, regs);
}
