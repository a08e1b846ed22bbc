// SPDX-License-Identifier: GPL-2.0
/*
 * Where the source can go from a node, and what of that would have left a trace in the code.
 */
#include "infer/suspects.h"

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
			if (!walk.seen[next[i]] && next[i] != avoid &&
			    !leaves_trace(&walk, next[i]))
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
static bool comes_first(const struct refusals *refusals, struct inquiry *inquiry, int test,
			int node)
{
	const struct outline *outline = refusals->outline;
	bool *seen = reach_from(refusals, inquiry, outline->scopes->entry, ANYWHERE,
				outline->nodes[first_term(outline, test)].door);
	bool found = seen[outline->nodes[node].door];

	free(seen);
	return !found;
}

/* Are @a and @b in different arms?  In a loop, each arm can reach the other. */
bool is_beside(const struct refusals *refusals, struct inquiry *inquiry, int a, int b)
{
	return reaches(refusals, inquiry, a, b, ANYWHERE) ==
	       reaches(refusals, inquiry, b, a, ANYWHERE) &&
	       !comes_first(refusals, inquiry, a, b) && !comes_first(refusals, inquiry, b, a);
}

bool is_orphan(const struct refusals *refusals, int node)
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

void add_orphans_before(const struct refusals *refusals, struct inquiry *inquiry, int node,
			struct tests *tests)
{
	for (int i = refusals->outline->nr_nodes - 1; i > 0 && inquiry->budget > 0; i--)
		if (is_orphan(refusals, i) && reaches(refusals, inquiry, i, node, SILENTLY))
			add_test(tests, i);
}

/* Add the orphans that the helpers inlined in @call end with. */
void add_orphans_in(const struct refusals *refusals, struct inquiry *inquiry, int call,
		    struct tests *tests)
{
	for (int i = 1; call && i < refusals->outline->nr_nodes && inquiry->budget > 0; i++)
		if (is_orphan(refusals, i) && is_within(refusals->outline, i, call) &&
		    reaches(refusals, inquiry, i, call, SILENTLY))
			add_test(tests, i);
}
