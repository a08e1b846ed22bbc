// SPDX-License-Identifier: GPL-2.0
/*
 * What came before a check: the refusals that it was a last chance for, or a retry of.
 */
#include "infer/causes.h"

/* How many forks before a check are looked at. */
#define MAX_EARLIER	8

/* Does @node lead to @place by tests alone? */
static bool comes_to(const struct outline *outline, int node, int place, int depth)
{
	const struct node *at = &outline->nodes[landing(outline, node)];

	for (int i = 0; depth && at->kind == NODE_TEST && !at->is_switch && i < at->nr_next; i++)
		if (comes_to(outline, at->next[i], place, depth - 1))
			return true;

	return at == &outline->nodes[place];
}

/*
 * Would @earlier, by one of its outcomes, have let the call go on just as @check could have?
 * If @check grants, as in "if (capable()) return 0", so does another test with that return.
 */
static bool would_have_passed(const struct refusals *refusals, int earlier, int check)
{
	const struct outline *outline = refusals->outline;
	const struct node *a = &outline->nodes[earlier], *b = &outline->nodes[check];

	for (int i = 0; i < a->nr_next && !a->is_switch; i++) {
		int place = landing(outline, a->next[i]);

		for (int j = 0; j < b->nr_next && !is_doomed(refusals, place); j++) {
			int other = landing(outline, b->next[j]);

			if (comes_to(outline, other, place, b->is_switch ? 2 : 0) ||
			    (!j && outline->nodes[place].kind == NODE_RETURN &&
			     outline->nodes[other].scope == outline->nodes[place].scope &&
			     same_text(outline, other, place)))
				return place != check && other != earlier;
		}
	}

	return false;
}

static void add_because(struct search *search, int node, __u64 addr, struct cause *cause)
{
	struct line line = line_of_node(search->visit->function, node, addr);

	for (int i = 0; i < cause->nr_because; i++)
		if (cause->because[i].scope == line.scope && cause->because[i].line == line.line)
			return;

	if (cause->nr_because < MAX_LINES &&
	    (line.scope != cause->line.scope || line.line != cause->line.line))
		cause->because[cause->nr_because++] = line;
}

/* Add the terms that all paths to @node have come through.  They may have no branch. */
static void add_terms(struct search *search, int node, struct cause *cause)
{
	const struct outline *outline = search->refusals.outline;
	const struct outline_scope *scope = &outline->scopes[outline->nodes[node].scope];
	int before = 0, ways = 0;

	for (int i = scope->entry; i < scope->end_node; i++) {
		for (int j = 0; outline->nodes[i].kind != NODE_PASS && j < outline->nodes[i].nr_next;
		     j++) {
			if (landing(outline, outline->nodes[i].next[j]) == node) {
				before = i;
				ways++;
			}
		}
	}

	if (ways == 1 && before < node && outline->nodes[before].kind == NODE_TEST &&
	    would_have_passed(&search->refusals, before, node)) {
		add_because(search, before, cause->line.addr, cause);
		if (cause->nr_because < MAX_LINES)
			add_terms(search, before, cause);
	}
}

/* Fill in what @node, the test of @cause at @fork, was a last chance for. */
void find_because(struct search *search, const struct fork *fork, int node, struct cause *cause)
{
	const struct refusals *refusals = &search->refusals;
	const struct arch *arch = search->visit->inquiry->image->arch;
	struct tests tests;

	if (refusals->outline->nodes[node].kind != NODE_TEST)
		return;

	add_terms(search, node, cause);

	for (int left = MAX_EARLIER; fork && fork->nr_edges == 1 && left; left--) {
		struct edge edge = *fork->edges;
		unsigned int prospects;

		for (int i = edge.end; i-- > edge.first && cause->refused < 0;)
			if (search->graph.moves[i].call != cause->call &&
			    refusing_callee(search, search->graph.moves[i].call))
				cause->refused = search->graph.moves[i].call;

		fork = edge.fork;
		if (!fork || cause->refused >= 0 || search->result.origin != LITERAL)
			return;

		/* Stop at a check that has passed. */
		prospects = prospects_of(search->visit, edge, &search->result, refusals, 0);
		if (prospects & OTHER_ERRNO && !(prospects & (SUCCESS | SAME_RESULT)))
			return;

		filed_tests(arch, search->visit->function, fork->state.insn, &tests);
		for (int i = 0; i < tests.nr && prospects & SUCCESS; i++) {
			int test = tests.nodes[i];

			while (test && !would_have_passed(refusals, test, node) &&
			       (!refusals->refuses[test] || tests.nr > 1 ||
				refusals->outline->nodes[test].scope == refusals->outline->nodes[node].scope))
				test = test_above(refusals->outline, node_above(refusals->outline, test));
			if (test && test != node)
				add_because(search, test, fork->state.insn->addr, cause);
		}
	}
}

static int length_of(const struct call *call)
{
	return call->end - call->first;
}

/*
 * The check at @edge may only end a loop that has retried a callee, or has asked several as
 * execve() does, and has got that errno each time.  Then add those callees.  The one that got
 * furthest has most likely seen the real trouble.
 *
 * Return: false if that is not so.
 */
bool add_retried(struct search *search, struct edge edge)
{
	struct visit *visit = search->visit;
	const struct waypoint *point = &visit->points[edge.fork->state.point];
	const struct call *last = NULL;

	while (!last && point-- > visit->points)
		if (point->kind == AT_CALL && visit->calls[point->call].probed)
			last = refusing_callee(search, point->call);

	if (!last || !(prospects_of(visit, edge, &search->result, &search->refusals,
				    last->site) & SAME_CALL))
		return false;

	for (const struct call *call = last; call >= visit->calls; call--) {
		if (call->site != last->site || (call != last && call->function == last->function))
			continue;
		if (!has_returned(call, last->result))
			break;

		add_cause(search, (struct cause) {
			.kind = CAUSE_CALLEE, .rank = -length_of(call), .line.addr = call->site,
			.call = call - visit->calls
		});
	}

	return true;
}
