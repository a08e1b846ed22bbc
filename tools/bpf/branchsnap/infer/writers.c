// SPDX-License-Identifier: GPL-2.0
/*
 * The WRITERS of an errno that has come through memory: the callees that can have put it there.
 * The machine does not know which pointers are the same, and the log leaves out the callees that
 * have succeeded.  So a writer is a candidate, and no proof.
 */
#include <errno.h>

#include "infer/causes.h"

static bool has_failed(struct search *search, const struct call *call)
{
	return call->returned && has_returned(call, search->outcome.error) &&
	       returned_argument(search->visit, call) < 0;
}

static bool is_dropped(const struct call *call)
{
	return call->made && !call->handed;
}

/* Has @call a path on which it stores the errno that is being explained? */
bool may_store(struct search *search, const struct call *call)
{
	struct outcome outcome = search->outcome;
	struct graph graph;
	struct visit visit;
	bool found = false;

	outcome.stored = true;
	visit_of(&visit, search->visit->inquiry, call);
	find_paths(&graph, &visit, &outcome);
	for (int i = 0; i < graph.nr_endings; i++)
		found |= graph.endings[i].result.known;

	free_graph(&graph);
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

/* Add the callees that can have returned the errno, if that has gone to memory. */
void add_writers(struct search *search)
{
	struct visit *visit = search->visit;
	int rank = 0;

	for (int i = visit->nr_calls, first = first_call(visit); i-- > first;) {
		struct call *call = &visit->calls[i];

		if (call->handed && !visit->inquiry->trace->flat)
			learn_result(visit, call, 0);
		if (has_failed(search, call) ? !is_dropped(call) || may_store(search, call) :
		    !call->returned && call->handed && has_returned(call, search->outcome.error))
			add_callee(search, CAUSE_CALLEE, i, rank++);
	}
}

/* Add the callees that have refused, and whose own steps can have stored the errno. */
void add_storers(struct search *search)
{
	struct visit *visit = search->visit;

	for (int i = visit->nr_calls, first = first_call(visit); i-- > first;) {
		const struct call *call = &visit->calls[i];

		if (call->returned && !call->unimportant && !has_failed(search, call) &&
		    may_store(search, call))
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
		if (has_failed(search, &visit->calls[i]) && !passed--) {
			add_callee(search, CAUSE_CALLEE, i, 0);
			return true;
		}
	}

	return false;
}
