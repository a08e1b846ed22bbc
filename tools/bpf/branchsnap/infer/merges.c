// SPDX-License-Identifier: GPL-2.0
/*
 * The orphans that may share a fork: the compiler merges neighbours, and lets two arms share code.
 */
#include <ctype.h>

#include "infer/suspects.h"

/* How many forks, calls and stores before a fork are tried as the start of shared code. */
#define MAX_ANCHORS	12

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
		if (islower((unsigned char)*outline->tokens[i].text) &&
		    !is_hint(&outline->tokens[i]) &&
		    mentions(outline, b, &outline->tokens[i]))
			return true;

	return outline->nodes[a].scope != outline->nodes[b].scope ||
	       outline->nodes[a].statement == outline->nodes[b].statement;
}

/* Among checks that have no effects between them, the compiler merges not only neighbours. */
static void add_distant(const struct refusals *refusals, struct inquiry *inquiry,
			const struct trail *trail, int node, struct tests *tests)
{
	bool combines = may_combine(inquiry->image->arch, trail) ||
			spot_of(refusals->function, trail->insns[0])->split;

	for (int i = 1; i < refusals->outline->nr_nodes && inquiry->budget > 0; i++)
		if (is_orphan(refusals, i) &&
		    (combines || share_operand(refusals->outline, i, node)) &&
		    (reaches(refusals, inquiry, i, node, PAST_CHECKS) ||
		     reaches(refusals, inquiry, node, i, PAST_CHECKS)))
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

	for (int i = first_term(refusals->outline, node); i != node;
	     i = next_term(refusals->outline, i))
		found = !refusals->refuses[i] && (found || has_fork(refusals, i)) &&
			!has_test(filed, i);

	return found;
}

static bool is_join(const struct function *function, const struct insn *insn)
{
	return function->ways_in[insn - function->insns] > 1;
}

int anchor_at(const struct refusals *refusals, const struct arch *arch,
	      const struct insn *insn)
{
	if (!is_branch(insn) && !has_effect(arch, insn))
		return 0;

	return spot_of(refusals->function, insn)->node;
}

/*
 * Two arms that end alike share one copy of that code, which is filed under one of them.  So
 * if the path has come through a join, add the orphans in arms beside that of @node.
 */
static void add_twins(const struct refusals *refusals, struct inquiry *inquiry,
		      const struct trail *trail, int node, struct tests *tests)
{
	const struct spot *spot = spot_of(refusals->function, trail->insns[0]);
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
	early = !reaches(refusals, inquiry, *anchors.nodes ?: refusals->outline->scopes->entry,
			 node, SILENTLY);

	/* Or it may be known on this path, so that the forks for both arms are one. */
	early |= !refusals->refuses[test_above(refusals->outline, spot->node)] &&
		 (spot->split || may_combine(inquiry->image->arch, trail));

	for (int i = 1; i < refusals->outline->nr_nodes && inquiry->budget > 0; i++) {
		bool possible = trail->unclear || near.full || has_test(&near, i) ||
				(early && share_operand(refusals->outline, i, node));

		if (possible && is_orphan(refusals, i) &&
		    ((is_gone(refusals, i) && is_beside(refusals, inquiry, i, node)) ||
		     (has_test(&near, i) && same_text(refusals->outline, i, node))))
			add_test(tests, i);
	}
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

/* If @node needs a load, and the path has made none for it, it is tested somewhere else. */
static bool is_unloaded(const struct refusals *refusals, const struct arch *arch,
			const struct trail *trail, int node)
{
	const struct spot *spot = spot_of(refusals->function, trail->insns[0]);

	for (int i = 0; i < trail->nr; i++)
		if (loaded_for(arch, refusals->function, trail->insns[i]) == node)
			return false;

	/* A fork between two terms may be either's, and may use a load for an earlier test. */
	return refusals->function->filing->has[node] & HAS_LOAD && !trail->unclear &&
	       !(refusals->outline->tokens[spot->token].glue &&
		 next_term(refusals->outline, node) == spot->node);
}

/* Add the orphans that may share a branch with one of @found. */
void add_merged(const struct refusals *refusals, struct inquiry *inquiry,
		const struct trail *trail, const struct tests *filed, struct tests *found)
{
	const struct arch *arch = inquiry->image->arch;
	bool disturbed = !filed->nr || may_combine(arch, trail) ||
			 spot_of(refusals->function, trail->insns[0])->split;
	struct tests near = {}, twins = {};
	int nr = found->nr, kept = 0;

	for (int i = 0; i < filed->nr; i++) {
		if (nr)
			add_orphans_before(refusals, inquiry, filed->nodes[i], &near);
		add_refusals_after(refusals, inquiry, filed->nodes[i], false, &near);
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
