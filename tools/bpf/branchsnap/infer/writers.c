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
bool is_writer(struct visit *visit, struct call *call)
{
	if (call->handed && !visit->inquiry->trace->flat)
		learn_result(visit, call, 0);
	if (has_failed(visit, call))
		return !call->made || call->handed;

	return !call->returned && call->handed && has_returned(call, visit->outcome->error);
}

/* Is @call to be searched?  Calls without a probe may be guesses, so those are not nested. */
static bool may_have_source(const struct visit *visit, const struct call *call)
{
	return call->probed ? call->returned && !call->unimportant :
			      visit->call.probed && !visit->inquiry->trace->flat;
}

/* Will a search of the calls of @visit come to the one that begins at the step @entry? */
static bool is_covered(const struct visit *visit, int entry)
{
	visit->inquiry->budget -= visit->nr_calls / 16;
	for (const struct call *at = visit->calls; at < visit->calls + visit->nr_calls; at++)
		if (at->probed ? at->first == entry + 1 :
		    at->first <= entry && entry < at->end && may_have_source(visit, at))
			return true;

	return false;
}

/* Add the calls that code without a probe has made for @visit, where that code is not known. */
static void add_deeper_calls(struct visit *visit)
{
	const struct trace *trace = visit->inquiry->trace;

	for (int i = visit->call.first; i < visit->call.end && visit->inquiry->budget > 0; i++) {
		struct call call;

		if (trace->steps[i].kind != STEP_ENTRY)
			continue;

		if (call_beneath(visit->inquiry, &visit->call, i, &call) && !is_covered(visit, i))
			add_call(visit, call);
		i = call.end;
	}
}

/* How many constants that are the errno may @visit have handed on, whatever it has stored last? */
static int count_constants(struct visit *visit)
{
	struct graph graph;
	int nr;

	find_paths(&graph, visit, NULL);
	nr = nr_constants(handed_in(&graph));
	free_graph(&graph);
	return nr;
}

/* Can the errno have gone to memory during @call, at any depth? */
static bool find_source(struct visit *caller, const struct call *call)
{
	struct trace *trace = caller->inquiry->trace;
	struct outcome outcome = *caller->outcome;
	struct visit visit;
	bool found;

	/* The steps of a call without a probe may include those of others. */
	if (!may_have_source(caller, call) ||
	    (call->probed && trace->steps[call->first - 1].round == trace->round))
		return false;
	if (call->probed)
		trace->steps[call->first - 1].round = trace->round;

	outcome.stored = true;
	visit_of(&visit, caller->inquiry, call);
	visit.outcome = &outcome;
	found = count_constants(&visit);
	add_deeper_calls(&visit);

	for (int i = 0; i < visit.nr_calls && !found; i++)
		found = is_writer(&visit, &visit.calls[i]) || find_source(&visit, &visit.calls[i]);

	free_visit(&visit);
	return found;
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
	int first = first_call(visit);
	/* If the store has not been found, a callee that was seen to fail is the best guess. */
	int rank = visit->call.unknown ? -1 : 0;

	add_deeper_calls(visit);
	for (int i = visit->nr_calls; i-- > first;) {
		visit->inquiry->trace->round++;
		if (is_writer(visit, &visit->calls[i]))
			add_callee(search, CAUSE_CALLEE, i, rank++);
		else if (find_source(visit, &visit->calls[i]))
			add_callee(search, CAUSE_STORED, i, 1);
	}
}

/* Has the function itself handed on anything else that can be the errno? */
bool has_other_source(const struct search *search)
{
	int nr = search->outcome.stored ? count_constants(search->visit) :
					  nr_constants(handed_in(&search->graph));
	bool explained = false;

	for (int i = 0; i < search->nr; i++)
		explained |= search->causes[i].kind != CAUSE_CALLEE;

	return nr > (explained && is_literal_errno(&search->result));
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
