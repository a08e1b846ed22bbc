// SPDX-License-Identifier: GPL-2.0
/*
 * From a fork in the code to the tests in the source that it may stand for.
 *
 * Those are the tests that it is filed under, and each orphan that the source can reach from
 * there without running anything that would have left a trace in the code.
 */
#include <ctype.h>

#include "infer/refusals.h"

/* How many forks, calls and stores before a fork are tried as the start of shared code. */
#define MAX_ANCHORS	12

struct walk {
	const struct refusals *refusals;
	struct inquiry *inquiry;
	enum reach reach;
	bool *seen;
	int *todo;
};

/* Is @node a refusal, or a term that leads to one in the same condition? */
static bool is_in_check(const struct refusals *refusals, int node)
{
	const struct node *nodes = refusals->outline->nodes;

	for (int i = node; i < refusals->outline->nr_nodes && nodes[node].kind == NODE_TEST &&
	     (nodes[i].kind == NODE_PASS || nodes[i].statement == nodes[node].statement); i++)
		if (refusals->refuses[i])
			return true;

	return false;
}

/* Would a path through @node have run some of its code?  That of later forks it has run. */
static bool leaves_trace(const struct walk *walk, int node)
{
	int has = walk->refusals->function->filing->has[node] & ~walk->refusals->passed[node];

	if (walk->reach == PAST_TESTS ||
	    (walk->reach == PAST_CHECKS && is_in_check(walk->refusals, node)))
		has &= ~HAS_FORK;

	return walk->reach != ANYWHERE &&
	       (has & (HAS_FORK | HAS_EFFECT) || walk->refusals->makes[node] == MAKES_IT);
}

/* Return: for each node, whether the source can come to it from @from.  Free that. */
static bool *reach_from(const struct refusals *refusals, struct inquiry *inquiry, int from,
			enum reach reach)
{
	int nr_nodes = refusals->outline->nr_nodes, nr_todo = 0;
	struct walk walk = {
		refusals, inquiry, reach, must(calloc(nr_nodes, sizeof(bool))),
		must(malloc((nr_nodes + 1) * sizeof(int)))
	};

	inquiry->budget -= nr_nodes / 64;
	for (walk.todo[nr_todo++] = from; nr_todo; inquiry->budget--) {
		const int *next;
		int nr = successors(refusals->outline, walk.todo[--nr_todo], &next);

		for (int i = 0; i < nr; i++) {
			if (!walk.seen[next[i]] && !leaves_trace(&walk, next[i]))
				walk.todo[nr_todo++] = next[i];
			walk.seen[next[i]] = true;
		}
	}

	free(walk.todo);
	return walk.seen;
}

/* An inlined function can settle the test that it is in, so coming to its door counts. */
bool reaches(const struct refusals *refusals, struct inquiry *inquiry, int from, int to,
		    enum reach reach)
{
	bool *seen = reach_from(refusals, inquiry, from, reach);
	bool found = seen[to] || seen[refusals->outline->nodes[to].door];

	free(seen);
	return found;
}

static bool is_orphan(const struct refusals *refusals, int node)
{
	return refusals->refuses[node] && !(refusals->function->filing->has[node] & HAS_FORK);
}

/* Add the orphans that come right after @node.  With @any, other refusals too. */
void add_refusals_after(const struct refusals *refusals, struct inquiry *inquiry, int node,
			bool any, struct tests *tests)
{
	bool *seen = reach_from(refusals, inquiry, node, any ? PAST_TESTS : SILENTLY);

	for (int i = 1; i < refusals->outline->nr_nodes; i++)
		if (seen[i] && refusals->refuses[i] &&
		    (any || is_orphan(refusals, i) ||
		     (refusals->passed[i] & HAS_FORK && !refusals->refuses[node])))
			add_test(tests, i);

	free(seen);
}

static void add_orphans_before(const struct refusals *refusals, struct inquiry *inquiry, int node,
			       struct tests *tests)
{
	for (int i = refusals->outline->nr_nodes - 1; i > 0 && inquiry->budget > 0; i--)
		if (is_orphan(refusals, i) && reaches(refusals, inquiry, i, node, SILENTLY))
			add_test(tests, i);
}

/* Do the tests @a and @b look at the same variable or member? */
static bool share_operand(const struct outline *outline, int a, int b)
{
	for (int i = outline->nodes[a].first; i < outline->nodes[a].end; i++) {
		const struct token *token = &outline->tokens[i];

		if (islower((unsigned char)*token->text) && mentions(outline, b, token) &&
		    (i + 1 == outline->nodes[a].end || (!token_is(token + 1, "->") &&
		     !token_is(token + 1, ".") && !token_is(token + 1, "("))))
			return true;
	}

	return false;
}

/* Among checks that have no effects between them, the compiler merges not only neighbours. */
static void add_distant(const struct refusals *refusals, struct inquiry *inquiry,
			const struct trail *trail, int node, struct tests *tests)
{
	bool combines = count_comparisons(inquiry->image->arch, trail, true) > 1;

	for (int i = 1; i < refusals->outline->nr_nodes && inquiry->budget > 0; i++)
		if (is_orphan(refusals, i) && (combines || share_operand(refusals->outline, i, node)) &&
		    (reaches(refusals, inquiry, i, node, PAST_CHECKS) ||
		     reaches(refusals, inquiry, node, i, PAST_CHECKS)))
			add_test(tests, i);
}

/* Add the orphans that the helpers inlined in @call end with. */
static void add_orphans_in(const struct refusals *refusals, struct inquiry *inquiry, int call,
			   struct tests *tests)
{
	for (int i = 1; call && i < refusals->outline->nr_nodes && inquiry->budget > 0; i++)
		if (is_orphan(refusals, i) && is_within(refusals->outline, i, call) &&
		    reaches(refusals, inquiry, i, call, SILENTLY))
			add_test(tests, i);
}

/* If one term of a condition has lost its branch, those of the others may be misfiled too. */
static void add_other_terms(const struct refusals *refusals, int node, struct tests *tests)
{
	const struct outline *outline = refusals->outline;
	const struct outline_scope *scope = &outline->scopes[outline->nodes[node].scope];

	for (int i = scope->entry; i < scope->end_node; i++)
		if (outline->nodes[i].statement == outline->nodes[node].statement &&
		    is_orphan(refusals, i))
			add_test(tests, i);
}

static bool is_join(const struct function *function, const struct insn *insn)
{
	return function->ways_in[insn - function->insns] > 1;
}

static int anchor_at(const struct refusals *refusals, const struct arch *arch,
		     const struct insn *insn)
{
	return is_branch(insn) || has_effect(arch, insn) ? spot_of(refusals->function, insn)->node : 0;
}

/*
 * Two arms that end alike share one copy of that code, which is filed under one of them.  So
 * if the path has come through a join, add the orphans in arms beside that of @node.
 */
static void add_twins(const struct refusals *refusals, struct inquiry *inquiry,
		      const struct trail *trail, int node, struct tests *tests)
{
	struct tests near = {};
	int anchors = 0;
	bool joined = false;

	for (int i = 1; i < trail->nr && anchors < MAX_ANCHORS; i++) {
		int anchor = anchor_at(refusals, inquiry->image->arch, trail->insns[i]);

		joined |= is_join(refusals->function, trail->insns[i - 1]);
		anchors += !!anchor;
		if (anchor && joined)
			add_refusals_after(refusals, inquiry, anchor, false, &near);
	}

	for (int i = 1; i < refusals->outline->nr_nodes && inquiry->budget > 0; i++) {
		bool possible = trail->unclear || near.full || has_test(&near, i) ||
				same_text(refusals->outline, i, node);

		/* In a loop, each arm can reach the other. */
		if (possible && is_orphan(refusals, i) &&
		    reaches(refusals, inquiry, i, node, ANYWHERE) ==
		    reaches(refusals, inquiry, node, i, ANYWHERE))
			add_test(tests, i);
	}
}

/* Add the orphans that the fork's operands are filed under, however early they were loaded. */
static void add_operands(const struct refusals *refusals, const struct arch *arch,
			 const struct trail *trail, struct tests *tests)
{
	struct slice slice = slice_of(arch, trail->insns[0]);

	for (int i = 1; i < trail->nr && slice.wanted; i++) {
		int node = spot_of(refusals->function, trail->insns[i])->node;

		if (is_operand(&slice, trail->insns[i]) &&
		    is_orphan(refusals, test_above(refusals->outline, node)))
			add_test(tests, test_above(refusals->outline, node));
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

/*
 * Rule out the tests that the source cannot reach from a call or a store that the path has
 * made.  That code may be shared and misfiled too, so take the last before the join.
 */
static void drop_unreached(const struct refusals *refusals, struct inquiry *inquiry,
			   const struct trail *trail, struct tests *tests)
{
	struct tests kept = {};
	bool joined = false;
	int anchor = 0;

	for (int i = 1; i < trail->nr && !anchor && !trail->unclear; i++) {
		joined |= is_join(refusals->function, trail->insns[i - 1]);
		if (joined && has_effect(inquiry->image->arch, trail->insns[i]))
			anchor = spot_of(refusals->function, trail->insns[i])->node;
	}

	for (int i = 0; anchor && i < tests->nr; i++)
		if (is_within(refusals->outline, anchor, tests->nodes[i]) ||
		    reaches(refusals, inquiry, anchor, tests->nodes[i], ANYWHERE))
			add_test(&kept, tests->nodes[i]);

	if (kept.nr && !tests->full)
		*tests = kept;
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

/* Is @node one of @found, or a term beside one that has no branch but this? */
static bool is_accounted(const struct refusals *refusals, const struct suspects *suspects, int node)
{
	const struct node *nodes = refusals->outline->nodes;
	bool own = !(refusals->function->filing->has[node] & HAS_FORK) ||
		   has_test(&suspects->filed, node);

	for (int i = 0; nodes[node].kind == NODE_TEST && i < suspects->refusals.nr; i++)
		if (node == suspects->refusals.nodes[i] ||
		    (own && nodes[node].statement == nodes[suspects->refusals.nodes[i]].statement))
			return true;

	return false;
}

/*
 * If the fork combines more comparisons than its suspects have, it has taken in a neighbour
 * that has a branch of its own on some other path.
 */
static void add_neighbours(const struct refusals *refusals, struct inquiry *inquiry,
			   const struct trail *trail, struct suspects *suspects)
{
	int missing = count_comparisons(inquiry->image->arch, trail, false), first = *suspects->refusals.nodes;
	struct tests before = {};
	int previous = 1;

	while (previous < trail->nr && !is_branch(trail->insns[previous]))
		previous++;
	if (previous < trail->nr && missing > 1)
		filed_tests(inquiry->image->arch, refusals->function, trail->insns[previous], &before);

	for (int i = 1; missing > 1 && i < refusals->outline->nr_nodes; i++)
		missing -= is_accounted(refusals, suspects, i) && i != first && !has_test(&before, i);

	for (int i = 1; first && missing > 1 && i < refusals->outline->nr_nodes; i++)
		if (refusals->refuses[i] && (reaches(refusals, inquiry, first, i, PAST_CHECKS) ||
					     reaches(refusals, inquiry, i, first, PAST_CHECKS)))
			add_test(&suspects->refusals, i);
}

/* If @node needs a load, and the path has made none for it, it is tested somewhere else. */
static bool is_unloaded(const struct refusals *refusals, const struct arch *arch,
			const struct trail *trail, int node)
{
	for (int i = 0; i < trail->nr; i++)
		if (loaded_for(arch, refusals->function, trail->insns[i]) == node)
			return false;

	return refusals->function->filing->has[node] & HAS_LOAD && !trail->unclear;
}

/* Add the orphans that may share a branch with one of @found. */
static void add_merged(const struct refusals *refusals, struct inquiry *inquiry,
		       const struct trail *trail, const struct tests *filed, struct tests *found)
{
	struct tests more = {};

	for (int i = 0; i < filed->nr; i++)
		add_refusals_after(refusals, inquiry, filed->nodes[i], false, &more);

	for (int i = 0; i < found->nr; i++) {
		add_other_terms(refusals, found->nodes[i], &more);
		add_orphans_before(refusals, inquiry, found->nodes[i], &more);
		add_refusals_after(refusals, inquiry, found->nodes[i], false, &more);
		add_distant(refusals, inquiry, trail, found->nodes[i], &more);
		add_twins(refusals, inquiry, trail, found->nodes[i], &more);
	}

	for (int i = 0; i < more.nr; i++)
		if (!is_unloaded(refusals, inquiry->image->arch, trail, more.nodes[i]))
			add_test(found, more.nodes[i]);

	drop_unreached(refusals, inquiry, trail, found);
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
	take_common(refusals, found);
}
