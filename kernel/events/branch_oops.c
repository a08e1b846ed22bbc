// SPDX-License-Identifier: GPL-2.0
/*
 * Printing the last branches in the report of a failure.
 */
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/perf_branch_oops.h>

#include "branch_keep.h"

/* The task of the latest fatal report, by its start time, which no later task with its PID has. */
static u64 perf_branch_last_oops = U64_MAX;

/* This task's failure has a list of its own, so a panic that follows must add none. */
void perf_branch_enter_oops(void)
{
	WRITE_ONCE(perf_branch_last_oops, current->start_time);
}

static void perf_branch_show_heading(int cpu, u64 filter)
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
		pr_warn("Last branches of CPU%d, newest first:\n", cpu);
	else
		pr_warn("Last branches of CPU%d, newest first, only of the types that perf's users want:%s\n",
			cpu, list);
}

/* "(B)" tells decode_stacktrace.sh that the address is exact. */
static const char *perf_branch_name(char *buf, unsigned long addr)
{
	/* For want of a symbol, this gives the address. */
	sprint_symbol_build_id(buf, addr);
	if (str_has_prefix(buf, "0x"))
		return "(no kernel symbol)";

	/* It takes the stubs that the loader has added to a module for its last function. */
	if (is_module_text_address(addr) && arch_perf_branch_in_relay(addr))
		return "(a module's stub)";

	strlcat(buf, " (B)", KSYM_SYMBOL_LEN);
	return buf;
}

/*
 * That script takes one symbol on a line.  The reports of CPUs that fail at once are mixed in
 * the log, so each line names its CPU and its entry.
 */
static noinline void perf_branch_show_line(int cpu, int i, const char *end, u64 addr, bool null)
{
	char buf[KSYM_SYMBOL_LEN];

	pr_warn(" CPU%d #%-2d %4s %s\n", cpu, i, end, null ? "NULL" : perf_branch_name(buf, addr));
}

/**
 * perf_branch_show - print the branches that have been kept for a failure
 * @regs: its registers, or NULL for a call of panic()
 */
void perf_branch_show(struct pt_regs *regs)
{
	struct perf_branch_kept *kept, head;

	if (!perf_branch_keeping() || (regs && user_mode(regs)))
		return;

	kept = perf_branch_find_kept(regs);
	if (kept)
		head = data_race(*kept); /* checked next */

	if (!kept || !perf_branch_still_for(kept, regs)) {
		pr_warn("No last branches of CPU%d: %s\n", raw_smp_processor_id(),
			PERF_BRANCH_NOT_KEPT);
		return;
	}

	if (head.shown)
		return;

	if (head.nr)
		perf_branch_show_heading(head.cpu, head.filter);
	else
		pr_warn("No last branches of CPU%d: %s\n", head.cpu, head.why_none);

	for (int i = 0; i < head.nr; i++) {
		struct perf_branch_entry entry = data_race(kept->entries[i]); /* checked next */

		if (!perf_branch_still_for(kept, regs)) {
			pr_warn(" CPU%d: another failure has overwritten the rest\n", head.cpu);
			return;
		}

		perf_branch_show_line(head.cpu, i, "from", entry.from, false);
		/* Elsewhere, a target of 0 is one that the recorder does not know. */
		perf_branch_show_line(head.cpu, i, "to", entry.to,
				      !i && !entry.to && regs && !instruction_pointer(regs));
	}

	if (in_nmi())
		kept->shown = true;
}

/* The way from an oops to its panic would only push that oops off the screen. */
void perf_branch_show_panic(struct pt_regs *regs)
{
	if (READ_ONCE(perf_branch_last_oops) == current->start_time || (regs && user_mode(regs)))
		return;

	perf_branch_enter_oops();
	perf_branch_show(regs);
}
