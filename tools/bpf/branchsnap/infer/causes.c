// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the causes of one call's result, from what it returns at the end of each of its paths.
 */
#include <errno.h>

#include "infer/causes.h"

/* The causes that only unlikely paths have come after all others, but for unknown ones. */
#define UNLIKELY_RANK	30

static bool has_switch(const struct refusals *refusals, const struct tests *tests)
{
	return tests->nr && refusals->outline->nodes[*tests->nodes].is_switch;
}

bool has_gap(const struct visit *visit)
{
	for (int i = 0; i < visit->nr_points; i++)
		if (!visit->points[i].straight)
			return true;

	return false;
}

/*
 * Without a gap, paths differ only in their conditional moves.  If one of those takes the very
 * errno, the other value is no candidate unless the source makes it one: "return done ?: err".
 */
static bool has_better_ending(struct search *search)
{
	for (int i = 0; i < search->graph.nr_endings; i++) {
		const struct value *result = &search->graph.endings[i].result;

		if (result->known ||
		    (result->origin == RETURNED && refusing_callee(search, result->source)))
			return !has_gap(search->visit);
	}

	return false;
}

/* The part of the path through @edge that has come before @insn, which is on its one trail. */
static struct edge edge_up_to(const struct graph *graph, struct edge edge, const struct insn *insn)
{
	struct edge at = edge;

	for (int left = MAX_TRAIL; left; left--, at = *at.fork->edges) {
		while (at.end > at.first)
			if (graph->moves[--at.end].insn == insn)
				return at;
		if (!at.fork || at.fork->state.insn == insn)
			break;
	}

	return edge;
}

/* The result is no constant: the code computes it without a branch, or loads it. */
static void explain_computed(struct search *search, const struct ending *ending)
{
	struct inquiry *inquiry = search->visit->inquiry;
	const struct arch *arch = inquiry->image->arch;
	struct cause cause = { .call = is_from_call(&ending->result) ? ending->result.source : -1 };
	struct suspects suspects = {};
	const struct op *op;
	struct trail trail;
	bool loaded;
	int first;

	trail_to(&search->graph, NULL, &ending->edge, 1, &trail);
	op = last_write_of(&trail, search->visit->call.sink ? sink_register(arch) : arch->result,
			   &first);

	if (first < trail.nr && trail.insns[first]->opaque)
		return add_all(search, trail.insns[first]->addr,
			       "the errno has passed through an instruction that is not known");
	if (!op || search->outcome.stored || search->visit->call.ends == END_LEAVES) {
		if (!add_keepers(search, ending) && !add_tables(search, ending))
			add_unknown(search, search->visit->call.function, REASON_MEMORY);
		return;
	}

	trail.computes = true;
	trail.nr -= first;
	for (int i = 0; i < trail.nr; i++)
		trail.insns[i] = trail.insns[first + i];
	cause.line.addr = trail.insns[0]->addr;
	cause.point = search->visit->nr_points;
	loaded = op->code == OP_MOVE || op->code == OP_EXTEND;

	if (search->refusals.outline)
		find_suspects(&search->refusals, inquiry, &trail, &suspects);

	if (suspects.refusals.nr &&
	    (!loaded || has_switch(&search->refusals, &suspects.refusals))) {
		add_tests(search, &suspects.refusals, ending->edge.fork, cause);
	} else if (!ending->result.known && has_better_ending(search)) {
		return;
	} else if (loaded) {
		if (!add_tables(search, ending) && !add_keepers(search, ending))
			add_all(search, cause.line.addr, REASON_MEMORY);
	} else {
		/* It may be arithmetic on an errno from elsewhere, or after a check. */
		search->result = (struct value) { search->outcome.result, 0, DERIVED, true, 0, 0 };
		go_back(search, edge_up_to(&search->graph, ending->edge, trail.insns[0]), NULL, 0);
		cause.rank = !!search->refusals.outline;
		guess_lines(search, &trail, cause);
	}
}

/* Return: false if debug info has to be wished for. */
static bool read_source(struct search *search)
{
	struct visit *visit = search->visit;

	if (!search->refusals.function && filing_of(visit->inquiry, visit->function))
		find_refusals(&search->refusals, visit->inquiry, visit->function, &search->outcome);

	return search->refusals.function;
}

void explain_ending(struct search *search, const struct ending *ending)
{
	const struct value *result = &ending->result;

	if (result->origin == RETURNED ||
	    (result->origin == DERIVED && refusing_callee(search, result->source))) {
		bool plain = search->visit->calls[result->source].probed &&
			     !asks_capability(search, result->source);

		if (plain || read_source(search))
			add_callee(search, CAUSE_CALLEE, result->source, 0);
		if (is_reloaded(search, ending)) {
			search->in_memory = true;
			add_unknown(search, search->visit->calls[result->source].site,
				    REASON_MEMORY);
		}
		return;
	}

	if (result->origin == STORED) {
		struct call *call = &search->visit->calls[result->source];

		/* The search for the caller's own cell has covered a callee that shares it. */
		if (!call->unknown && (result->flags || !search->outcome.stored))
			call->unknown = sources_of(search->visit, call, cell_of(result)).unknown;
		add_callee(search, CAUSE_STORED, result->source, 0);
		return;
	}

	if (!read_source(search))
		return;

	search->round += !search->round || result->origin != search->result.origin ||
			 result->source != search->result.source;
	search->result = *result;
	search->next_effect = 0;
	search->next_key = NULL;

	if (result->origin == LITERAL)
		explain_constant(search, ending);
	else
		explain_computed(search, ending);
}

/*
 * Drop the paths that return the result of a call which cannot have been the errno.  Nor can it if
 * the callee has only loaded that, and it takes another path to put it there.
 */
static void check_endings(struct search *search)
{
	struct graph *graph = &search->graph;
	__u8 *answers = must(malloc(search->visit->nr_calls + 1));
	bool lends = false;
	int kept = 0;

	for (int i = 0; i < graph->nr_endings; i++)
		lends |= is_literal_errno(&graph->endings[i].result);

	memset(answers, UNKNOWN, search->visit->nr_calls);
	for (int i = 0; i < graph->nr_endings; i++) {
		const struct value *result = &graph->endings[i].result;

		if (result->origin == RETURNED && answers[result->source] == UNKNOWN)
			answers[result->source] = can_pass_on(search->visit, result->source) &&
				!(lends && has_only_loaded(search->visit,
							   &search->visit->calls[result->source]));
		if (result->origin != RETURNED || answers[result->source])
			graph->endings[kept++] = graph->endings[i];
	}

	graph->nr_endings = kept;
	free(answers);
}

static void explain_endings(struct search *search)
{
	check_endings(search);
	add_rivals(search);
	for (int i = 0; i < search->graph.nr_endings && !search->visit->inquiry->wishes->nr; i++)
		explain_ending(search, &search->graph.endings[i]);
}

/* Does the function turn off the probes of its CPU, as bpf() does to update a map? */
static bool disables_probes(struct visit *visit)
{
	const struct debug_chunk *debug = debug_of(visit->inquiry, visit->call.function);

	for (__u32 i = 0; debug && i < debug->nr_scopes; i++)
		if (!strcmp(text_of(debug, scopes_of(debug)[i].name),
			    "bpf_disable_instrumentation"))
			return true;

	return false;
}

static void search_paths(struct search *search, const struct outcome *outcome)
{
	struct visit *visit = search->visit;
	bool missed = visit->missed;
	struct graph all;

	visit->missed |= !visit->inquiry->trace->full && disables_probes(visit);
	find_paths(&all, visit, outcome);
	if (all.strained || visit->missed != missed) {
		bool hidden = visit->missed;

		visit->missed = missed;
		find_likely_paths(&search->graph, visit, outcome);
		visit->missed = hidden;
		explain_endings(search);
		search->handicap = search->nr ? UNLIKELY_RANK : 0;
		free_graph(&search->graph);
	}

	search->graph = all;
	explain_endings(search);
	search->handicap = 0;
}

/* Find all causes that fit @visit.  There is at least one, unless debug info is wished for. */
void find_causes(struct search *search, struct visit *visit, const struct outcome *outcome)
{
	const char *reason = NULL;

	*search = (struct search) { .visit = visit, .outcome = *outcome };
	visit->outcome = outcome;
	if (visit->call.sink && add_from_batch(search)) {
		/* The batch's own errnos are in its list too, and no callee counts those. */
		find_paths(&search->graph, visit, NULL);
		if ((handed_in(&search->graph).constant || search->graph.incomplete) &&
		    read_source(search) &&
		    (!search->refusals.outline || count_makers(&search->refusals)))
			add_all(search, visit->call.function, REASON_MEMORY);
		return;
	}
	if (!visit->call.unimportant)
		search_paths(search, outcome);
	if ((search->nr || visit->call.unknown) &&
	    (outcome->stored || visit->call.ends == END_LEAVES))
		search->in_memory = true;
	if (search->in_memory)
		add_writers(search);

	search->impossible = !visit->call.returned && !search->graph.nr_endings &&
			     !search->graph.incomplete;
	if (visit->call.unimportant)
		reason = REASON_MEMORY;
	else if (search->graph.incomplete || visit->inquiry->budget <= 0)
		reason = has_gap(visit) ? REASON_GAP : "its code has too many paths to follow";
	else if (!search->nr)
		reason = has_gap(visit) ? REASON_GAP : "the recorded branches do not fit its code";
	else if (search->in_memory && has_other_source(search))
		reason = REASON_MEMORY;

	/* A fault resumes at a fixup that no branch leads to, so the paths in a gap miss it. */
	for (int i = 0; outcome->error == -EFAULT && visit->interrupted && i < search->nr; i++)
		if (search->causes[i].call < 0)
			reason = "a page fault has overwritten the branches that would tell";

	if (reason && visit->inquiry->budget > 0 && read_source(search))
		add_all(search, visit->call.function, reason);
	else if (reason)
		add_unknown(search, visit->call.function, reason);
	if (outcome->stored && visit->call.unknown)
		add_unknown(search, visit->call.unknown, REASON_MEMORY);
	add_signal_tests(search);
}

/* The last fork at which a success could have gone around the direct @call, or 0. */
__u64 way_around(struct search *search, int call)
{
	struct visit *visit = search->visit;
	const struct insn *insn = insn_in(visit->function, visit->calls[call].site);
	const struct ending *ending = search->graph.endings;
	struct edge edge;

	if (!insn || !insn->target || !search->graph.nr_endings || !read_source(search))
		return 0;

	edge = edge_up_to(&search->graph, ending->edge, insn);
	for (int left = MAX_TRAIL; left && edge.fork; left--, edge = *edge.fork->edges)
		if (prospects_of(visit, edge, &ending->result, &search->refusals, insn->addr) ==
		    SUCCESS)
			return edge.fork->state.insn->addr;

	return 0;
}

void free_search(struct search *search)
{
	free_refusals(&search->refusals);
	free_graph(&search->graph);
	free(search);
}
