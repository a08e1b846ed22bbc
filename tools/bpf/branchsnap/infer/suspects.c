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
	if (refusals->outline->nodes[node].kind != NODE_TEST)
		return false;

	while (node && !refusals->refuses[node])
		node = next_term(refusals->outline, node);

	return node;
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
			enum reach reach, int avoid)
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
			if (!walk.seen[next[i]] && next[i] != avoid && !leaves_trace(&walk, next[i]))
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
	bool *seen = reach_from(refusals, inquiry, from, reach, 0);
	bool found = seen[to] || seen[refusals->outline->nodes[to].door];

	free(seen);
	return found;
}

/* Does every path to @node come through the statement of @test? */
static bool comes_first(const struct refusals *refusals, struct inquiry *inquiry, int test, int node)
{
	const struct outline *outline = refusals->outline;
	bool *seen = reach_from(refusals, inquiry, outline->scopes->entry, ANYWHERE,
				outline->nodes[first_term(outline, test)].door);
	bool found = seen[outline->nodes[node].door];

	free(seen);
	return !found;
}

static bool is_orphan(const struct refusals *refusals, int node)
{
	return refusals->refuses[node] && !(refusals->function->filing->has[node] & HAS_FORK);
}

/* Add the orphans that come right after @node.  With @any, other refusals too. */
void add_refusals_after(const struct refusals *refusals, struct inquiry *inquiry, int node,
			bool any, struct tests *tests)
{
	bool *seen = reach_from(refusals, inquiry, node, any ? PAST_TESTS : SILENTLY, 0);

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

/* One comparison can serve two tests of one value, or of two members that are side by side. */
static bool may_pair(const struct outline *outline, int a, int b)
{
	for (int i = outline->nodes[a].first; i < outline->nodes[a].end; i++)
		if (islower((unsigned char)*outline->tokens[i].text) && !is_hint(&outline->tokens[i]) &&
		    mentions(outline, b, &outline->tokens[i]))
			return true;

	return outline->nodes[a].scope != outline->nodes[b].scope ||
	       outline->nodes[a].statement == outline->nodes[b].statement;
}

/* Among checks that have no effects between them, the compiler merges not only neighbours. */
static void add_distant(const struct refusals *refusals, struct inquiry *inquiry,
			const struct trail *trail, int node, struct tests *tests)
{
	bool combines = may_combine(inquiry->image->arch, trail);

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
	for (int i = first_term(refusals->outline, node); i; i = next_term(refusals->outline, i))
		if (is_orphan(refusals, i))
			add_test(tests, i);
}

/* Has @node a fork, or a helper with one? */
static bool has_fork(const struct refusals *refusals, int node)
{
	return refusals->function->filing->has[node] & (HAS_FORK | HAS_INNER_FORK);
}

/* Has the condition that @node is a term of no fork at all? */
static bool is_gone(const struct refusals *refusals, int node)
{
	for (int i = first_term(refusals->outline, node); i; i = next_term(refusals->outline, i))
		if (has_fork(refusals, i))
			return false;

	return true;
}

/* In "a && b", b is tested where a is.  Return: true if such an a has a fork, outside @filed. */
static bool is_with_other_term(const struct refusals *refusals, const struct tests *filed, int node)
{
	bool found = false;

	for (int i = first_term(refusals->outline, node); i != node; i = next_term(refusals->outline, i))
		found = !refusals->refuses[i] && (found || has_fork(refusals, i)) && !has_test(filed, i);

	return found;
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

/* Are @a and @b in different arms?  In a loop, each arm can reach the other. */
static bool is_beside(const struct refusals *refusals, struct inquiry *inquiry, int a, int b)
{
	return reaches(refusals, inquiry, a, b, ANYWHERE) == reaches(refusals, inquiry, b, a, ANYWHERE) &&
	       !comes_first(refusals, inquiry, a, b) && !comes_first(refusals, inquiry, b, a);
}

/*
 * Two arms that end alike share one copy of that code, which is filed under one of them.  So
 * if the path has come through a join, add the orphans in arms beside that of @node.
 */
static void add_twins(const struct refusals *refusals, struct inquiry *inquiry,
		      const struct trail *trail, int node, struct tests *tests)
{
	struct tests near = {}, anchors = {};
	bool joined = false, early;

	for (int i = 1; i < trail->nr && anchors.nr < MAX_ANCHORS; i++) {
		int anchor = anchor_at(refusals, inquiry->image->arch, trail->insns[i]);

		joined |= is_join(refusals->function, trail->insns[i - 1]);
		add_test(&anchors, anchor);
		if (anchor && joined)
			add_refusals_after(refusals, inquiry, anchor, false, &near);
	}

	/* The same test in both arms may have been moved in front of the fork between them. */
	early = !reaches(refusals, inquiry, anchors.nr ? *anchors.nodes : refusals->outline->scopes->entry,
			 node, SILENTLY) ||
		spot_of(refusals->function, trail->insns[0])->split ||
		may_combine(inquiry->image->arch, trail);

	for (int i = 1; i < refusals->outline->nr_nodes && inquiry->budget > 0; i++) {
		bool possible = trail->unclear || near.full || has_test(&near, i) ||
				(early && share_operand(refusals->outline, i, node));

		if (possible && is_orphan(refusals, i) && is_gone(refusals, i) &&
		    is_beside(refusals, inquiry, i, node))
			add_test(tests, i);
	}
}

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
		if (joined)
			anchor = anchor_at(refusals, inquiry->image->arch, trail->insns[i]);
	}

	for (int i = 0; anchor && i < tests->nr; i++)
		if (is_in_condition(refusals->outline, anchor, tests->nodes[i]) ||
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

/* How many comparisons the term @node can have.  A macro or an inlined call can have any number. */
static int comparisons_in(const struct refusals *refusals, int node)
{
	const struct outline *outline = refusals->outline;
	bool calls = refusals->function->filing->has[node] & HAS_CALL &&
		     !outline->nodes[outline->nodes[node].door].inlined;
	int nr = 0;

	for (int i = outline->nodes[node].first; i + 1 < outline->nodes[node].end; i++) {
		const struct token *token = &outline->tokens[i];

		if (!calls && is_word(token) && !is_hint(token) && token_is(token + 1, "("))
			return MAX_TRAIL;
		nr += token_is(token, "==") || token_is(token, "!=") || token_is(token, "<") ||
		      token_is(token, ">") || token_is(token, "<=") || token_is(token, ">=");
	}

	return nr ?: 1;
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

/* Has a test with one comparison two forks in a row, and no suspect to account for that? */
static bool is_surplus(const struct refusals *refusals, const struct trail *trail,
		       const struct suspects *suspects)
{
	const struct outline *outline = refusals->outline;
	int test = *suspects->filed.nodes;

	return spot_of(refusals->function, trail->insns[0])->doubled && suspects->refusals.nr == 1 &&
	       suspects->filed.nr == 1 && !outline->nodes[test].is_switch &&
	       comparisons_in(refusals, test) == 1;
}

/*
 * If the fork combines more comparisons than its suspects have, it has taken in a neighbour
 * that has a branch of its own on some other path.
 */
static void add_neighbours(const struct refusals *refusals, struct inquiry *inquiry,
			   const struct trail *trail, struct suspects *suspects)
{
	int missing = count_comparisons(inquiry->image->arch, trail), first = *suspects->refusals.nodes;
	struct tests before = {};
	int previous = 1;

	while (previous < trail->nr && !is_branch(trail->insns[previous]))
		previous++;
	if (previous < trail->nr && missing > 1)
		filed_tests(inquiry->image->arch, refusals->function, trail->insns[previous], &before);

	missing -= missing < 2;
	for (int i = 1; missing > 0 && i < refusals->outline->nr_nodes; i++)
		if (is_accounted(refusals, suspects, i) && (i == first || !has_test(&before, i)))
			missing -= comparisons_in(refusals, i);
	if (is_surplus(refusals, trail, suspects)) {
		first = *suspects->filed.nodes;
		missing = 1;
	}

	for (int i = 1; first && missing > 0 && i < refusals->outline->nr_nodes; i++)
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
	const struct arch *arch = inquiry->image->arch;
	bool disturbed = !filed->nr || may_combine(arch, trail) ||
			 spot_of(refusals->function, trail->insns[0])->split;
	struct tests near = {}, twins = {};
	int nr = found->nr, kept = 0;

	for (int i = 0; i < filed->nr; i++) {
		add_refusals_after(refusals, inquiry, filed->nodes[i], false, &near);
		if (nr)
			add_orphans_before(refusals, inquiry, filed->nodes[i], &near);
	}

	for (int i = 0; i < nr; i++) {
		add_other_terms(refusals, found->nodes[i], &near);
		add_orphans_before(refusals, inquiry, found->nodes[i], &near);
		add_refusals_after(refusals, inquiry, found->nodes[i], false, &near);
		add_distant(refusals, inquiry, trail, found->nodes[i], &near);
		add_twins(refusals, inquiry, trail, found->nodes[i], &twins);
	}

	for (int i = 0; i < near.nr; i++)
		if (!is_unloaded(refusals, arch, trail, near.nodes[i]) &&
		    !(refusals->function->filing->has[near.nodes[i]] & HAS_INNER_FORK) &&
		    !is_with_other_term(refusals, filed, near.nodes[i]))
			near.nodes[kept++] = near.nodes[i];

	for (int i = 0; i < kept; i++)
		for (int j = 0; j < nr; j++)
			disturbed |= near.nodes[i] != found->nodes[j] &&
				     may_pair(refusals->outline, near.nodes[i], found->nodes[j]);
	for (int i = 0; i < kept && nr && filed->nr; i++)
		disturbed |= near.nodes[i] != *filed->nodes && !refusals->refuses[*filed->nodes] &&
			     may_pair(refusals->outline, near.nodes[i], *filed->nodes);

	for (int i = 0; disturbed && i < kept; i++)
		add_test(found, near.nodes[i]);
	for (int i = 0; i < twins.nr; i++)
		if (!is_unloaded(refusals, arch, trail, twins.nodes[i]))
			add_test(found, twins.nodes[i]);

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
