// SPDX-License-Identifier: GPL-2.0
/*
 * A refusal may only rename the errno of a helper that is inlined before it:
 *
 *	err = helper();
 *	if (err)
 *		return -EADDRINUSE;
 *
 * The compiler then leaves no trace of the helper's errno.  But the helper has failed, so its
 * last check that has run, for any errno, is the one that has decided.
 */
#include <string.h>

#include "infer/causes.h"

#define MAX_FORKS	64

struct hunt {
	struct search *search;
	struct refusals any;
	int call, test, left;
	struct cause cause;
};

static bool is_inside(const struct hunt *hunt, int node)
{
	return is_within(hunt->any.outline, node_above(hunt->any.outline, node), hunt->call);
}

static bool take_callee(struct hunt *hunt, int index)
{
	struct visit *visit = hunt->search->visit;
	struct call *call = index < 0 ? NULL : &visit->calls[index];
	struct cause cause = hunt->cause;

	if (!call || !is_inside(hunt, node_of_call(hunt->search, index)))
		return false;

	learn_result(visit, call, 0);
	if (!has_returned(call, (int)call->result))
		return false;

	cause.call = index;
	add_test_cause(hunt->search, hunt->test, 0, NULL, cause);
	return true;
}

static bool take_checks(struct hunt *hunt, const struct trail *trail, const struct fork *fork)
{
	struct cause cause = hunt->cause;
	struct suspects suspects;
	bool found = false;

	cause.line.addr = trail->insns[0]->addr;
	cause.point = fork ? fork->state.point : cause.point;
	cause.call = tested_call(fork);
	find_suspects(&hunt->any, hunt->search->visit->inquiry, trail, &suspects);

	for (int i = 0; i < suspects.refusals.nr; i++) {
		if (is_inside(hunt, suspects.refusals.nodes[i])) {
			add_test_cause(hunt->search, suspects.refusals.nodes[i], hunt->test, NULL,
				       cause);
			found = true;
		}
	}

	return found;
}

static bool take_patched(struct hunt *hunt, struct edge edge, int move)
{
	const struct insn *insn = hunt->search->graph.moves[move].insn;
	struct trail trail;

	if (!is_patched_check(&hunt->any, insn))
		return false;

	edge.end = move;
	trail_to(&hunt->search->graph, insn, &edge, 1, &trail);
	return take_checks(hunt, &trail, NULL);
}

/* A callee may have stored an errno, which is not known.  Then its call has to do. */
static bool take_stored(struct hunt *hunt, int index)
{
	const struct call *call = index < 0 ? NULL : &hunt->search->visit->calls[index];
	const struct outline *outline = hunt->any.outline;
	int node = node_of_call(hunt->search, index);

	if (!call || !is_inside(hunt, node) || (call->has_result && call->result) ||
	    call->unimportant)
		return false;

	for (int i = node; i < outline->scopes[outline->nodes[node].scope].end_node; i++) {
		if (passes_stored(outline, i) && assignment_for(outline, i) == node) {
			add_test_cause(hunt->search, node, hunt->test, NULL, hunt->cause);
			return true;
		}
	}

	return false;
}

static bool is_switch(const struct hunt *hunt, const struct insn *insn)
{
	int test = test_above(hunt->any.outline, spot_of(hunt->any.function, insn)->node);

	return hunt->any.outline->nodes[test].is_switch && !hunt->any.refuses[test];
}

static bool hunt_from(struct hunt *hunt, const struct fork *fork, bool open);

static bool hunt_along(struct hunt *hunt, struct edge edge)
{
	struct search *search = hunt->search;

	for (int i = edge.end; i-- > edge.first;) {
		const struct move *move = &search->graph.moves[i];

		if (take_callee(hunt, move->call) || take_patched(hunt, edge, i))
			return true;
		if (move->insn->opaque)
			return false;
		note_passed(&hunt->any, search->visit->inquiry->image->arch, move->insn);
	}

	return edge.fork &&
	       hunt_from(hunt, edge.fork,
			 prospects_of(search->visit, edge, &search->result, &search->refusals, 0) !=
			 SAME_RESULT);
}

/* Unless @fork is @open, it is a check that has passed.  Return: false if a path shows no check. */
static bool hunt_from(struct hunt *hunt, const struct fork *fork, bool open)
{
	struct trail trail;
	bool found = true;

	if (hunt->left-- <= 0 || take_stored(hunt, tested_call(fork)))
		return false;

	trail_to(&hunt->search->graph, fork->state.insn, fork->edges, fork->nr_edges, &trail);
	if (take_callee(hunt, tested_call(fork)))
		return true;
	if (take_checks(hunt, &trail, fork) && !is_switch(hunt, fork->state.insn))
		return open;

	note_passed(&hunt->any, hunt->search->visit->inquiry->image->arch, fork->state.insn);
	for (int i = 0; i < fork->nr_edges; i++)
		found &= hunt_along(hunt, fork->edges[i]);

	return found;
}

/* A static key that has run after the fork is a later check of the helper's. */
static bool take_later_key(struct hunt *hunt)
{
	const struct move *key = hunt->search->next_key;
	struct trail trail = { .insns = { key ? key->insn : NULL }, .nr = 1 };

	return key && is_patched_check(&hunt->any, key->insn) && take_checks(hunt, &trail, NULL);
}

/*
 * If @test, which @cause at @fork stands for, renames an errno, add the checks that may have
 * made that.  Return: true if those are all, so that @test is no candidate itself.
 */
bool add_renamed(struct search *search, int test, const struct fork *fork, struct cause cause)
{
	const struct outline *outline = search->refusals.outline;
	struct hunt hunt = { search, {}, source_of(outline, test), test, MAX_FORKS, cause };
	bool found = false;

	hunt.any.outline = outline;
	for (int i = 1; hunt.call && search->outcome.error && i < outline->nr_nodes; i++)
		found |= (outline->nodes[i].error || passes_stored(outline, i)) &&
			 is_inside(&hunt, i);

	/* If an earlier test has passed the helper's errno on, this one is about something else. */
	for (int i = hunt.call + 1; found && i < test; i++)
		found = !passes_on(outline, i) || source_of(outline, i) != hunt.call;
	if (!found)
		return false;

	find_refusals(&hunt.any, search->visit->inquiry, search->visit->function,
		      &(struct outcome) { .error = SOME_ERRNO });
	memcpy(hunt.any.passed, search->refusals.passed, outline->nr_nodes);
	found = take_later_key(&hunt) || hunt_from(&hunt, fork, true);
	for (int i = 1; !found && i < outline->nr_nodes; i++)
		if (hunt.any.refuses[i] && is_inside(&hunt, i))
			add_test_cause(search, i, test, NULL, cause);

	free_refusals(&hunt.any);
	return found;
}
