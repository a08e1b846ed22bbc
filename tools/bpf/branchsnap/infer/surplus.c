// SPDX-License-Identifier: GPL-2.0
/*
 * A fork that tests more than its suspects do has taken in a neighbour, which need not be an
 * orphan: it may have a fork of its own on another path.
 */
#include "infer/suspects.h"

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

	return spot_of(refusals->function, trail->insns[0])->doubled &&
	       suspects->refusals.nr == 1 &&
	       suspects->filed.nr == 1 && !outline->nodes[test].is_switch &&
	       comparisons_in(refusals, test) == 1;
}

/*
 * If the fork combines more comparisons than its suspects have, it has taken in a neighbour
 * that has a branch of its own on some other path.
 */
void add_neighbours(const struct refusals *refusals, struct inquiry *inquiry,
		    const struct trail *trail, struct suspects *suspects)
{
	int missing = count_comparisons(inquiry->image->arch, trail);
	int first = *suspects->refusals.nodes;
	struct tests before = {};
	int previous = 1;

	while (previous < trail->nr && !is_branch(trail->insns[previous]))
		previous++;
	if (previous < trail->nr && missing > 1)
		filed_tests(inquiry->image->arch, refusals->function, trail->insns[previous],
			    &before);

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

/* If @node is a test such as "!(flags & FLAG)", the token of what it looks at, or else NULL. */
static const struct token *flags_in(const struct outline *outline, int node)
{
	const struct token *token = &outline->tokens[outline->nodes[node].first];
	const struct token *end = &outline->tokens[outline->nodes[node].end];

	while (token < end && token_is(end - 1, ")"))
		end--;

	return end - token >= 3 && token_is(end - 2, "&") && is_word(end - 3) ? end - 3 : NULL;
}

/* Tests of one flag each become one test of several bits, even if some keep a fork elsewhere. */
void add_other_flags(const struct refusals *refusals, struct inquiry *inquiry,
		     const struct trail *trail, struct tests *found)
{
	const struct token *flags = flags_in(refusals->outline, *found->nodes), *other;

	if (!flags || tests_one_bit(inquiry->image->arch, trail))
		return;

	for (int i = 1; i < refusals->outline->nr_nodes; i++) {
		other = refusals->refuses[i] ? flags_in(refusals->outline, i) : NULL;
		if (other && same_token(flags, other) &&
		    reaches(refusals, inquiry, *found->nodes, i, SILENTLY))
			add_test(found, i);
	}
}
