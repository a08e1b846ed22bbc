// SPDX-License-Identifier: GPL-2.0
/*
 * The WRITERS of an errno that has come through memory: the callees that can have put it there.
 * The machine does not know which pointers are the same, and the log leaves out the callees that
 * have succeeded.  So a writer is a candidate, and no proof.
 */
#include <errno.h>

#include "infer/causes.h"

static bool has_failed(struct visit *visit, const struct call *call)
{
	return call->returned && has_returned(call, visit->outcome->error) &&
	       returned_argument(visit, call) < 0;
}

/* Has @call a path on which it stores the errno of its @caller? */
bool may_store(struct visit *caller, const struct call *call)
{
	struct outcome outcome = *caller->outcome;
	struct graph graph;
	struct visit visit;
	bool found = false;

	outcome.stored = true;
	visit_of(&visit, caller->inquiry, call);
	find_paths(&graph, &visit, &outcome);
	for (int i = 0; i < graph.nr_endings; i++)
		found |= graph.endings[i].result.known;

	free_graph(&graph);
	free_visit(&visit);
	return found;
}

/* Can @call have returned the errno, and that have gone to memory? */
static bool is_writer(struct visit *visit, struct call *call)
{
	if (call->handed && !visit->inquiry->trace->flat)
		learn_result(visit, call, 0);
	if (has_failed(visit, call))
		return !call->made || call->handed || may_store(visit, call);

	return !call->returned && call->handed && has_returned(call, visit->outcome->error);
}

/* Add the calls that functions without a probe have made for @visit. */
static void add_deeper_calls(struct visit *visit)
{
	const struct trace *trace = visit->inquiry->trace;

	for (int i = visit->call.first, own = 0, nr = visit->nr_calls; i < visit->call.end; i++) {
		if (trace->steps[i].kind != STEP_ENTRY)
			continue;

		while (own < nr && (!visit->calls[own].probed || visit->calls[own].first <= i))
			own++;
		if (own == nr || visit->calls[own].first != i + 1)
			add_call(visit, call_at(trace, i));
		i = trace->steps[i].other;
	}
}

/* Is @call to be searched?  Calls without a probe may be guesses, so those are not nested. */
static bool may_have_source(const struct visit *visit, const struct call *call)
{
	return call->probed ? call->returned && !call->unimportant :
			      visit->call.probed && !visit->inquiry->trace->flat;
}

/*
 * Count the sources from which the errno of @outcome can have gone to memory during @call, at any
 * depth, as far as two.  Those are constants and writers.  @writer is the last one counted.
 */
int count_sources(struct inquiry *inquiry, const struct call *call, const struct outcome *outcome,
		  struct call *writer)
{
	struct graph graph;
	struct visit visit;
	int nr;

	visit_of(&visit, inquiry, call);
	visit.outcome = outcome;
	add_deeper_calls(&visit);
	find_paths(&graph, &visit, NULL);
	nr = visit.nr_constants + (graph.incomplete && call->probed);
	free_graph(&graph);

	for (int i = 0; i < visit.nr_calls && nr < 2; i++) {
		if (is_writer(&visit, &visit.calls[i])) {
			nr += !visit.calls[i].probed || writer->first != visit.calls[i].first;
			*writer = visit.calls[i];
		} else if (may_have_source(&visit, &visit.calls[i])) {
			nr += count_sources(inquiry, &visit.calls[i], outcome, writer);
		}
	}

	free_visit(&visit);
	return nr;
}

/* The first call after the last one of the sink. */
static int first_call(const struct visit *visit)
{
	int first = visit->nr_calls;

	while (first && !(visit->call.sink &&
			  visit->calls[first - 1].function == visit->call.sink->to))
		first--;

	return first;
}

/* The last errno to be stored need not be the one that was loaded.  So add all other sources. */
void add_writers(struct search *search)
{
	struct visit *visit = search->visit;
	int rank = 0;

	add_deeper_calls(visit);
	for (int i = visit->nr_calls, first = first_call(visit); i-- > first;) {
		struct call *call = &visit->calls[i], writer = {};

		if (is_writer(visit, call))
			add_callee(search, CAUSE_CALLEE, i, rank++);
		else if (may_have_source(visit, call) &&
			 count_sources(visit->inquiry, call, visit->outcome, &writer))
			add_callee(search, CAUSE_STORED, i, 1);
	}
}

/* Is @call an earlier one of the sink, with the same errno?  That is so if it is not known. */
static bool has_passed(const struct search *search, const struct call *call)
{
	const struct inquiry *inquiry = search->visit->inquiry;
	const struct hit *hit;

	if (!call->probed || call->function != search->visit->call.sink->to)
		return false;

	for (hit = inquiry->trace->steps[call->first - 1].arguments;
	     hit && hit->kind >= HIT_ARGUMENT; hit++)
		if ((int)hit->entry == sink_register(inquiry->image->arch))
			return (int)hit->value == search->outcome.error;

	return true;
}

/*
 * A batch passes its errnos to the sink in their order, though perhaps only at its end.  After an
 * EAGAIN it begins again.
 */
bool add_from_batch(struct search *search)
{
	struct visit *visit = search->visit;
	int first = 0, passed = 0;

	if (visit->call.ends != END_PASSES ||
	    strcmp(symbol_at(visit->inquiry->image, visit->call.sink->to)->name, "netlink_ack"))
		return false;

	for (int i = 0; i < visit->nr_calls; i++) {
		passed += has_passed(search, &visit->calls[i]);
		if (!passed && search->outcome.error != -EAGAIN &&
		    has_returned(&visit->calls[i], -EAGAIN))
			first = i;
	}

	for (int i = first; i < visit->nr_calls; i++) {
		if (has_failed(visit, &visit->calls[i]) && !passed--) {
			add_callee(search, CAUSE_CALLEE, i, 0);
			return true;
		}
	}

	return false;
}
