// SPDX-License-Identifier: GPL-2.0
/*
 * The WRITERS of an errno that has come through memory: the callees that can have put it there.
 * That one has returned the same errno proves nothing, as its caller may have dropped that.
 */
#include <errno.h>

#include "infer/causes.h"

/* How deeply a store is looked for, and how much of the budget that may take. */
#define MAX_STORE_DEPTH	8
#define STORE_BUDGET	200000

static bool has_failed(struct visit *visit, const struct call *call, int error)
{
	return call->returned && has_returned(call, error) && returned_argument(visit, call) < 0;
}

static __u64 fields_of(const struct call *call)
{
	return call->made ? call->fields : ANY_FIELD;
}

/* Has @call a path on which it stores @error, or one of its callees does within @depth? */
static bool stores(struct inquiry *inquiry, const struct call *call, int error, int depth)
{
	struct outcome outcome = outcome_for(error);
	struct graph graph;
	struct visit visit;
	bool found = false;

	outcome.stored = true;
	visit_of(&visit, inquiry, call);
	find_paths(&graph, &visit, &outcome);
	for (int i = 0; i < graph.nr_endings; i++)
		found |= graph.endings[i].result.known;
	free_graph(&graph);

	for (int i = visit.nr_calls; depth && !found && inquiry->budget > 0 && i--;) {
		const struct call *inner = &visit.calls[i];

		found = (has_failed(&visit, inner, error) && fields_of(inner)) ||
			(inner->returned && !inner->unimportant &&
			 stores(inquiry, inner, error, depth - 1));
	}

	free_visit(&visit);
	return found;
}

/* Has @call a path on which it stores the errno that is being explained? */
bool may_store(struct search *search, const struct call *call)
{
	return stores(search->visit->inquiry, call, search->outcome.error, 0);
}

/* The same for all that it has called, as far as the log has their steps and there is @spare. */
static bool may_store_within(struct search *search, const struct call *call, long *spare)
{
	struct inquiry *inquiry = search->visit->inquiry;
	long rest = inquiry->budget - *spare;
	bool found;

	if (!call->returned || call->unimportant || *spare <= 0)
		return false;

	inquiry->budget = *spare;
	found = stores(inquiry, call, search->outcome.error, MAX_STORE_DEPTH);
	*spare = inquiry->budget;
	inquiry->budget += rest;
	return found;
}

/* Has @call returned the errno, and has that gone to one of @fields, or has it stored it too? */
static bool is_writer(struct search *search, struct call *call, __u64 fields, long *spare)
{
	struct visit *visit = search->visit;

	if (call->returned)
		return has_failed(visit, call, search->outcome.error) &&
		       (fields_of(call) & fields || may_store_within(search, call, spare));
	if (!(call->fields & fields) || visit->inquiry->trace->flat)
		return false;

	learn_result(visit, call, 0);
	return has_returned(call, search->outcome.error);
}

/*
 * Add the writers of any of @fields.  Return: false if none is known to be one, so that the errno
 * may be from elsewhere.  Those that only may be one are then left out.
 */
bool add_writers(struct search *search, __u64 fields)
{
	struct visit *visit = search->visit;
	const struct step *sink = visit->call.sink;
	int first = visit->nr_calls, last = visit->nr_calls - 1, rank = 0;
	long spare = STORE_BUDGET;

	while (first && !(sink && visit->calls[first - 1].function == sink->to))
		first--;
	while (last >= first && (!is_writer(search, &visit->calls[last], fields, &spare) ||
				 visit->calls[last].doubtful))
		last--;
	if (last < first)
		return false;

	add_callee(search, CAUSE_CALLEE, last, rank++);
	for (int i = visit->nr_calls; i-- > first;) {
		if (i != last && is_writer(search, &visit->calls[i], fields, &spare))
			add_callee(search, CAUSE_CALLEE, i, rank++);
		else if (i > last && may_store_within(search, &visit->calls[i], &spare))
			add_callee(search, CAUSE_STORED, i, rank++);
	}

	return true;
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
static bool add_next_failed(struct search *search)
{
	struct visit *visit = search->visit;
	int first = 0, passed = 0;

	for (int i = 0; i < visit->nr_calls; i++) {
		passed += has_passed(search, &visit->calls[i]);
		if (!passed && search->outcome.error != -EAGAIN &&
		    has_returned(&visit->calls[i], -EAGAIN))
			first = i;
	}

	for (int i = first; i < visit->nr_calls; i++) {
		if (has_failed(visit, &visit->calls[i], search->outcome.error) && !passed--) {
			add_callee(search, CAUSE_CALLEE, i, 0);
			return true;
		}
	}

	return false;
}

/* The visit has ended in a sink.  Return: true if callees have given the errno for that. */
bool add_sink_writers(struct search *search)
{
	struct visit *visit = search->visit;
	struct graph graph;
	bool any = false;

	if (visit->call.ends == END_PASSES &&
	    !strcmp(symbol_at(visit->inquiry->image, visit->call.sink->to)->name, "netlink_ack"))
		return add_next_failed(search);

	for (int i = 0; i < visit->nr_calls; i++)
		any |= has_failed(visit, &visit->calls[i], search->outcome.error);
	if (!any)
		return false;

	/* The paths show what has become of those. */
	find_paths(&graph, visit, NULL);
	free_graph(&graph);
	return add_writers(search, ANY_FIELD);
}
