// SPDX-License-Identifier: GPL-2.0
/*
 * From a fork in the code to the tests in the source that it may stand for.
 *
 * Those are the tests that it is filed under, and each orphan that the source can reach from
 * there without running anything that would have left a trace in the code.
 */
#include "infer/suspects.h"

/* Add the orphans that the fork's operands are filed under, however early they were loaded. */
static void add_operands(const struct refusals *refusals, const struct arch *arch,
			 const struct trail *trail, struct tests *tests)
{
	struct slice slice = slice_of(arch, trail->insns[0]);

	for (int i = 1; i < trail->nr && slice.wanted; i++) {
		const struct spot *spot = spot_of(refusals->function, trail->insns[i]);
		int test = test_above(refusals->outline, spot->node);

		if (is_operand(&slice, trail->insns[i]) && is_orphan(refusals, test) &&
		    !refusals->outline->tokens[spot->token].glue)
			add_test(tests, test);
	}
}

/* For a fork that is filed nowhere: the orphans after the last code that is. */
static void add_after_anchor(const struct refusals *refusals, struct inquiry *inquiry,
			     const struct trail *trail, struct tests *tests)
{
	int anchor = 0;

	for (int i = 1; i < trail->nr && !anchor; i++)
		anchor = anchor_at(refusals, inquiry->image->arch, trail->insns[i]);

	/* A switch has many branches. */
	if (refusals->outline->nodes[anchor].is_switch && refusals->refuses[anchor])
		add_test(tests, anchor);

	anchor = anchor ?: refusals->outline->scopes->entry;
	if (!trail->unclear)
		add_refusals_after(refusals, inquiry, anchor, false, tests);
	if (!trail->unclear && !tests->nr)
		add_refusals_after(refusals, inquiry, anchor, true, tests);

	for (int i = 1; trail->unclear && i < refusals->outline->nr_nodes; i++)
		if (is_orphan(refusals, i))
			add_test(tests, i);
}

/* Is @node the test @outer, or in a helper there that has no errno of its own? */
static bool is_asked_by(const struct outline *outline, int node, int outer)
{
	const struct outline_scope *scope = &outline->scopes[outline->nodes[node].scope];

	for (int i = scope->entry; node != outer && i < scope->end_node; i++)
		if (outline->nodes[i].error)
			return false;

	return is_within(outline, node, outer);
}

/* If all @tests are in the helpers that one refusal calls, that refusal has failed for sure. */
static void take_common(const struct refusals *refusals, struct tests *tests)
{
	const struct outline *outline = refusals->outline;

	for (int outer = tests->nr > 1 && !tests->full ? *tests->nodes : 0; outer;
	     outer = node_above(outline, outer)) {
		int within = 0;

		for (int i = 0; i < tests->nr; i++)
			within += is_asked_by(outline, tests->nodes[i], outer);

		if (within == tests->nr && refusals->refuses[outer]) {
			*tests = (struct tests) { { outer }, 1, false };
			return;
		}
	}
}

/*
 * @test is no refusal, but the path was bound to fail after it.  So the
 * compiler has known, on this path, the outcome of a later one.  It does that for a test of what
 * an inlined helper has returned.
 */
static void add_foreseen(const struct refusals *refusals, struct inquiry *inquiry, int test,
			 struct tests *found)
{
	struct tests later = {};

	add_refusals_after(refusals, inquiry, test, true, &later);

	for (int i = 0; i < later.nr; i++) {
		int source = source_of(refusals->outline, later.nodes[i]);

		/* A helper that is still to come would have left a trace of its own. */
		if (source && (is_within(refusals->outline, test, source) ||
			       reaches(refusals, inquiry, test, source, SILENTLY) ||
			       !reaches(refusals, inquiry, test, source, PAST_TESTS)))
			add_test(found, later.nodes[i]);
	}
}

/* Add the refusals that the fork at the end of @trail is filed under, or has settled. */
static void add_nearest(const struct refusals *refusals, struct inquiry *inquiry,
			const struct trail *trail, const struct tests *filed, struct tests *found)
{
	int own = spot_of(refusals->function, trail->insns[0])->node;
	const struct outline *outline = refusals->outline;
	bool refuses;

	for (int i = 0; i < filed->nr; i++)
		if (refusals->refuses[filed->nodes[i]])
			add_test(found, filed->nodes[i]);
	refuses = found->nr;
	add_operands(refusals, inquiry->image->arch, trail, found);

	for (int i = 0; !refuses && i < filed->nr; i++) {
		add_refusals_after(refusals, inquiry, filed->nodes[i], false, found);
		add_orphans_in(refusals, inquiry, source_of(outline, filed->nodes[i]), found);
		add_foreseen(refusals, inquiry, filed->nodes[i], found);
	}

	if (filed->nr)
		return;

	if (own && !outline->nodes[own].error && outline->nodes[own].kind == NODE_ACTION)
		add_refusals_after(refusals, inquiry, own, false, found);
	if (!found->nr && !trail->computes)
		add_after_anchor(refusals, inquiry, trail, found);
}

/* Find the @suspects for the fork, or the computation of a result, that @trail leads to. */
void find_suspects(const struct refusals *refusals, struct inquiry *inquiry,
		   const struct trail *trail, struct suspects *suspects)
{
	struct tests *found = &suspects->refusals;

	*suspects = (struct suspects) {};
	filed_tests(inquiry->image->arch, refusals->function, trail->insns[0], &suspects->filed);
	add_nearest(refusals, inquiry, trail, &suspects->filed, found);
	add_merged(refusals, inquiry, trail, &suspects->filed, found);
	add_neighbours(refusals, inquiry, trail, suspects);
	add_other_flags(refusals, inquiry, trail, found);
	take_common(refusals, found);
}
