// SPDX-License-Identifier: GPL-2.0
/*
 * The search for the cut: where, in a held recorder, the tracer's entries end.
 *
 * The search goes from the newest entry back, and drops entries until it is PAST_CUT.
 * This is a return probe on f(), which returns through a thunk:
 *
 *	slot	from		to		the search is then
 *	0	trampoline	hook		BEFORE_CUT
 *	1	thunk		trampoline	AT_CUT: the trampoline is the cut's address
 *	2	f		thunk		PAST_CUT: this is the reader's entry 0
 *	3	f		f
 *
 * For a probe on an entry, the branch at the cut leaves the call site in f().  For a
 * tracepoint or an exception, it enters a known function.  Those branches are the
 * tracer's too, so the reader's entry 0 is the one after.
 *
 * The cut is LOST if the search meets user space or a mark first, or runs out of entries.
 * A filter by type may not have recorded the branch at the cut.  The search then ends at
 * the first entry that is not known to be the tracer's.
 */
#include <linux/cpu.h>
#include <linux/perf_branch_hold.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>

#include <asm/sections.h>

#include "branch.h"

static bool perf_branch_in_thunk(const struct perf_branch_search *search, u64 addr)
{
	return search->recorder->in_thunk && search->recorder->in_thunk(addr);
}

static bool perf_branch_in_tracer(const struct perf_branch_search *search, u64 addr)
{
	return search->recorder->in_tracer && search->recorder->in_tracer(addr);
}

static bool perf_branch_at_exception(const struct perf_branch_search *search)
{
	return search->recorder->in_entry && search->recorder->in_entry(search->cut.start);
}

/* An exception's C handler is such code.  So are the idle loop and a mark, which must stay. */
static bool perf_branch_in_noinstr(u64 addr)
{
	return addr >= (unsigned long)__noinstr_text_start &&
	       addr < (unsigned long)__noinstr_text_end && !cpu_in_idle(addr) &&
	       addr - perf_branch_marker.start >= perf_branch_marker.size;
}

/*
 * A nested exception returns to the cut's address if it has come just there, and it may begin at
 * the same vector as the trigger.  Only the trigger's branch leaves the code that has failed.
 */
static bool perf_branch_is_false_cut(const struct perf_branch_search *search, u64 from)
{
	const u64 longest_insn = 16;
	bool from_entry;

	if (search->cut.kind == PERF_BRANCH_LEAVING || !search->recorder->in_entry)
		return false;

	from_entry = search->recorder->in_entry(from);
	if ((!from_entry && !perf_branch_in_noinstr(from)) || !perf_branch_at_exception(search))
		return from_entry;

	return !search->regs ||
	       abs_diff(from, (u64)instruction_pointer(search->regs)) > longest_insn;
}

/* Power's vectors may call a mitigation.  The branch at the cut is then that call. */
static bool perf_branch_back_in_vector(const struct perf_branch_search *search, u64 from, u64 to)
{
	const struct perf_branch_cut *cut = &search->cut;

	return to < cut->end && to >= cut->start && (from < cut->start || from >= cut->end) &&
	       perf_branch_at_exception(search);
}

/* If the trigger is an exception, is this branch part of the way to its hook? */
static bool perf_branch_in_entry(const struct perf_branch_search *search, u64 from, u64 to)
{
	if (!perf_branch_at_exception(search) ||
	    perf_branch_privilege(to) != PERF_SAMPLE_BRANCH_KERNEL)
		return false;

	return search->regs == task_pt_regs(current) || search->recorder->in_entry(from) ||
	       search->recorder->in_entry(to) ||
	       (perf_branch_in_noinstr(from) && perf_branch_in_noinstr(to));
}

static bool perf_branch_is_cut(const struct perf_branch_search *search, u64 from, u64 to)
{
	switch (search->cut.kind) {
	case PERF_BRANCH_LEAVING:
		return from >= search->cut.start && from < search->cut.end;
	case PERF_BRANCH_ENTERING:
	case PERF_BRANCH_CALLING:
		return perf_branch_enters(search->recorder, to, search->cut.start);
	default:
		return to == search->cut.start;
	}
}

/* The next state of the search, for an entry that is not the branch at the cut. */
static enum perf_branch_progress perf_branch_before_cut(const struct perf_branch_search *search,
							u64 from, u64 to, u32 types)
{
	u64 sure = PERF_SAMPLE_BRANCH_ANY;

	if (search->cut.kind == PERF_BRANCH_RETURNING)
		sure |= PERF_SAMPLE_BRANCH_ANY_RETURN;

	/*
	 * This filter records the branch at the cut, so search on.  But no tracer runs in
	 * user space: an entry from there means that the branch is not to be found.
	 */
	if (search->filter & sure)
		return perf_branch_privilege(to) == PERF_SAMPLE_BRANCH_USER ?
		       PERF_BRANCH_CUT_LOST : PERF_BRANCH_BEFORE_CUT;

	/* The filter may have left it out, so stop at the first entry that need not be ours. */
	if (!(search->filter & types) ||
	    perf_branch_enters(search->recorder, to, (unsigned long)search->cut.hook) ||
	    perf_branch_in_tracer(search, from) || perf_branch_in_entry(search, from, to) ||
	    (search->cut.kind == PERF_BRANCH_RETURNING && perf_branch_in_thunk(search, from)))
		return PERF_BRANCH_BEFORE_CUT;

	return PERF_BRANCH_PAST_CUT;
}

/* The next state of the search, for an entry that is part of a return into the tracer. */
static enum perf_branch_progress perf_branch_in_return(struct perf_branch_search *search, u64 from)
{
	unsigned long inner;

	/* Search on for the jump into the thunk, unless a filter by type has left that out. */
	if (perf_branch_in_thunk(search, from))
		return search->filter & PERF_SAMPLE_BRANCH_ANY ? PERF_BRANCH_AT_CUT :
								 PERF_BRANCH_PAST_CUT;

	/* The function may have returned to another tracer first, and that one to ours. */
	inner = search->return_hook_at ? search->return_hook_at(from) : 0;
	if (!inner)
		return PERF_BRANCH_PAST_CUT;

	search->cut.start = inner;
	return PERF_BRANCH_BEFORE_CUT;
}

/**
 * perf_branch_search_on - is the next older entry the tracer's?
 * @search: the state of the search, which is over once this has returned false
 * @from: the entry's source
 * @to: its target
 * @types: its types, which matter only under a filter by type
 *
 * How many entries the tracer has used depends on the compiler, the mitigations
 * and on what else is attached, so they are never counted.
 *
 * Return: true if it is the tracer's, or if the cut is lost.
 */
bool perf_branch_search_on(struct perf_branch_search *search, u64 from, u64 to, u32 types)
{
	bool returning = search->cut.kind == PERF_BRANCH_RETURNING;

	switch (search->progress) {
	case PERF_BRANCH_BEFORE_CUT:
		/* Behind a mark, an earlier hit of the same trigger would pass for this one. */
		if (from - perf_branch_marker.start < perf_branch_marker.size &&
		    (search->filter & PERF_SAMPLE_BRANCH_ANY))
			search->progress = PERF_BRANCH_CUT_LOST;
		else if (!perf_branch_is_cut(search, from, to))
			search->progress = perf_branch_before_cut(search, from, to, types);
		else if (perf_branch_is_false_cut(search, from))
			search->progress = PERF_BRANCH_CUT_LOST;
		else if (returning)
			search->progress = perf_branch_in_return(search, from);
		else if (search->cut.kind == PERF_BRANCH_CALLING)
			search->progress = PERF_BRANCH_PAST_CUT;
		else
			search->progress = PERF_BRANCH_AT_CUT;
		break;
	case PERF_BRANCH_AT_CUT:
		if (returning)
			search->progress = perf_branch_in_return(search, from);
		else if (perf_branch_back_in_vector(search, from, to))
			search->progress = PERF_BRANCH_BEFORE_CUT;
		else if (search->cut.kind == PERF_BRANCH_LEAVING ||
			 perf_branch_at_exception(search) ||
			 !(perf_branch_in_tracer(search, from) ||
			   perf_branch_in_tracer(search, to)))
			search->progress = PERF_BRANCH_PAST_CUT;
		break;
	default:
		break;
	}

	return search->progress != PERF_BRANCH_PAST_CUT;
}

/* A loop in the traced function can arrive where a trigger resumes too, but not from so far. */
static inline void perf_branch_end_at_resume(struct perf_branch_reader *reader, u64 from, u64 to)
{
	if (!reader->search->resume)
		reader->search = NULL;
	else if ((u32)to == reader->search->resume && abs_diff(from, to) > SZ_8K)
		reader->room = reader->nr + 1;
}

/* Out of line, or each entry past the cut would pay for this function's frame. */
static noinline bool perf_branch_skip_to_cut(struct perf_branch_reader *reader, u64 from, u64 to,
					     u32 *types)
{
	struct perf_branch_search *search = reader->search;

	if (perf_branch_search_on(search, from, to, *types))
		return true;

	/* If the function returned through a thunk, this is the jump there.  Call it a return. */
	if (search->cut.kind == PERF_BRANCH_RETURNING && (search->filter & PERF_SAMPLE_BRANCH_ANY))
		*types |= PERF_SAMPLE_BRANCH_ANY_RETURN;

	perf_branch_end_at_resume(reader, from, to);
	return false;
}

/* Should perf_branch_add() drop this entry as the tracer's? */
bool perf_branch_skip(struct perf_branch_reader *reader, u64 from, u64 to, u32 *types)
{
	if (reader->search->progress != PERF_BRANCH_PAST_CUT)
		return perf_branch_skip_to_cut(reader, from, to, types);

	perf_branch_end_at_resume(reader, from, to);
	return false;
}

/* Are the entries that @reader is being offered still the tracer's, as far as it knows? */
bool perf_branch_seeks_cut(const struct perf_branch_reader *reader)
{
	return !perf_branch_has_found(reader->search);
}

/* Set up @search for this CPU's hold.  NULL if the tracer's branches are not recorded. */
noinline struct perf_branch_search *perf_branch_begin_search(struct perf_branch_search *search)
{
	*search = (struct perf_branch_search) {
		.cut		= *this_cpu_ptr(&perf_branch_held.cut),
		.filter		= perf_branch_filter(),
		.recorder	= perf_recorder,
		.regs		= (void *)perf_branch_holder(),
		.return_hook_at	= IS_ENABLED(CONFIG_TRACEPOINTS) ? trace_return_hook_at : NULL,
	};

	if (!perf_branch_held_in_time())
		search->progress = PERF_BRANCH_CUT_LOST;

	return __this_cpu_read(perf_branch_cpu.records_kernel) ? search : NULL;
}
