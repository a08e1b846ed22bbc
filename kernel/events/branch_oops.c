// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping the last branches before a failure, and printing them in its report.
 *
 * Each CPU has a record for a trap or a call in each context, one for an interrupt and one
 * for an NMI.  Only that CPU fills them.  But a task can be preempted and moved between its
 * trap and the report, so the report looks for its record on all CPUs, and another task may
 * overwrite that at any time.
 *
 * A report must never show the branches of an earlier failure at the same place.  So each
 * keep leaves a record, if only an empty one, and discards its task's earlier ones.
 */
#include <linux/bug.h>
#include <linux/extable.h>
#include <linux/instrumentation.h>
#include <linux/irq-entry-common.h>
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/perf_branch_oops.h>
#include <linux/sizes.h>

#include <asm/irq_regs.h>

#include "branch.h"

/**
 * struct perf_branch_kept - a record
 * @task: whose failure it is; NULL while the record is unused or being filled
 * @regs: the failure's registers, or NULL for a call
 * @ip: their instruction pointer, as another exception may have its registers at @regs
 * @shown: it has been printed
 * @why_none: if there are no entries, the reason
 * @filter: what they were recorded with
 * @nr: how many there are
 * @entries: newest first
 */
struct perf_branch_kept {
	struct task_struct		*task;
	struct pt_regs			*regs;
	unsigned long			ip;
	bool				shown;
	const char			*why_none;
	u64				filter;
	unsigned int			nr;
	struct perf_branch_entry	entries[];
};

enum { PERF_BRANCH_IRQ_RECORD = PERF_NR_CONTEXTS, PERF_BRANCH_NMI_RECORD, PERF_BRANCH_NR_RECORDS };

static struct perf_branch_kept __percpu *perf_branch_records[PERF_BRANCH_NR_RECORDS];

/* How many entries fit in one.  A driver that is probed late may raise the recorder's depth. */
static unsigned int perf_branch_record_room;

static DEFINE_PER_CPU(unsigned int, perf_branch_open_keeps);

DEFINE_STATIC_KEY_FALSE(perf_branch_oops);
DEFINE_PER_CPU(bool, perf_branch_stuck);

static const char perf_branch_not_kept[] = "they were not kept for this report";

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

	for (int i = 0; i < nr; i++) {
		if (entries[i].spec == PERF_BR_SPEC_WRONG_PATH)
			continue;

		/* This and all older ones are from before the CPU's present stay in the kernel. */
		if (perf_branch_privilege(entries[i].from) == PERF_SAMPLE_BRANCH_USER ||
		    entries[i].from == U64_MAX)
			break;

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
		return perf_branch_not_kept;
	if (!perf_branch_is_held(id) || !perf_branch_held_in_time())
		return "the recorder had been stopped";

	reader.search = perf_branch_begin_search(&search);

	/* Where an exception is no branch, such a filter does not show where it began. */
	if (!all_types && search.cut.kind == PERF_BRANCH_LEAVING)
		return "perf's users have set a filter that would mix the exception's with them";

	perf_recorder->read(&reader);
	if (perf_branch_has_found(&search))
		perf_branch_tidy(kept, reader.nr);

	return "the way to the report has overwritten them";
}

static void perf_branch_fill_kept(int record, const void *id, struct pt_regs *regs)
{
	struct perf_branch_kept *kept = this_cpu_ptr(perf_branch_records[record]);

	/* A report on another CPU checks the task after it has read anything else. */
	WRITE_ONCE(kept->task, NULL);
	smp_wmb(); /* pairs with perf_branch_still_for() */

	kept->regs = regs;
	kept->ip = regs ? instruction_pointer(regs) : 0;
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

/* The task of the latest oops, by its start time, which no later task with its PID has. */
static u64 perf_branch_last_oops = U64_MAX;

void perf_branch_enter_oops(void)
{
	WRITE_ONCE(perf_branch_last_oops, current->start_time);
}

static struct perf_branch_kept *perf_branch_find(struct pt_regs *regs)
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
static bool perf_branch_still_for(const struct perf_branch_kept *kept, struct pt_regs *regs)
{
	smp_rmb(); /* pairs with perf_branch_fill_kept() */
	return perf_branch_is_for(kept, regs);
}

static void perf_branch_show_filter(u64 filter)
{
	/* The names that "perf record -j" takes. */
	static const char * const names[] = {
		[PERF_SAMPLE_BRANCH_ANY_SHIFT]		= "any",
		[PERF_SAMPLE_BRANCH_ANY_CALL_SHIFT]	= "any_call",
		[PERF_SAMPLE_BRANCH_ANY_RETURN_SHIFT]	= "any_ret",
		[PERF_SAMPLE_BRANCH_IND_CALL_SHIFT]	= "ind_call",
		[PERF_SAMPLE_BRANCH_ABORT_TX_SHIFT]	= "abort_tx",
		[PERF_SAMPLE_BRANCH_IN_TX_SHIFT]	= "in_tx",
		[PERF_SAMPLE_BRANCH_NO_TX_SHIFT]	= "no_tx",
		[PERF_SAMPLE_BRANCH_COND_SHIFT]		= "cond",
		[PERF_SAMPLE_BRANCH_IND_JUMP_SHIFT]	= "ind_jmp",
		[PERF_SAMPLE_BRANCH_CALL_SHIFT]		= "call",
	};
	char list[80] = "";
	int len = 0;

	for (int i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i] && (filter & BIT(i)))
			len += scnprintf(list + len, sizeof(list) - len, " %s", names[i]);

	if ((filter & (PERF_SAMPLE_BRANCH_ANY | PERF_BRANCH_TX)) == PERF_SAMPLE_BRANCH_ANY)
		pr_warn("Last branches, newest first:\n");
	else
		pr_warn("Last branches, newest first, only of the types that perf's users want:%s\n",
			list);
}

/* One symbol on a line, for decode_stacktrace.sh.  "(B)" tells it that the address is exact. */
static noinline void perf_branch_show_address(const char *label, unsigned long addr)
{
	char symbol[KSYM_SYMBOL_LEN];

	/* For want of a symbol, this gives the address. */
	sprint_symbol_build_id(symbol, addr);

	/* It takes the stubs that the loader has added to a module for its last function. */
	if (is_module_text_address(addr) && arch_perf_branch_in_relay(addr))
		pr_warn("%9s (a module's stub)\n", label);
	else if (!str_has_prefix(symbol, "0x"))
		pr_warn("%9s %s (B)\n", label, symbol);
	else
		pr_warn("%9s (no kernel symbol)\n", label);
}

/**
 * perf_branch_show - print the branches that have been kept for a failure
 * @regs: its registers, or NULL in a panic
 */
void perf_branch_show(struct pt_regs *regs)
{
	struct perf_branch_kept *kept, head;
	char label[16];

	if (!perf_branch_keeping() || (regs && user_mode(regs)))
		return;

	/* The way from an oops to its panic would only push that oops off the screen. */
	if (!regs && READ_ONCE(perf_branch_last_oops) == current->start_time)
		return;

	kept = perf_branch_find(regs);
	if (kept)
		head = data_race(*kept); /* checked next */

	if (!kept || !perf_branch_still_for(kept, regs)) {
		/* nmi_panic() has shown those of its registers. */
		if (regs || !in_nmi())
			pr_warn("No last branches: %s\n", perf_branch_not_kept);
		return;
	}

	if (head.shown)
		return;

	if (head.nr)
		perf_branch_show_filter(head.filter);
	else
		pr_warn("No last branches: %s\n", head.why_none);

	for (int i = 0; i < head.nr; i++) {
		struct perf_branch_entry entry = data_race(kept->entries[i]); /* checked next */

		if (!perf_branch_still_for(kept, regs)) {
			pr_warn("Another failure has overwritten the older ones\n");
			return;
		}

		snprintf(label, sizeof(label), "#%d from", i);
		perf_branch_show_address(label, entry.from);

		/* Elsewhere, a target of 0 is one that the recorder does not know. */
		if (!i && !entry.to && regs && !instruction_pointer(regs))
			pr_warn("%9s NULL\n", "to");
		else
			perf_branch_show_address("to", entry.to);
	}

	if (in_nmi())
		kept->shown = true;
}
