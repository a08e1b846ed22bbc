// SPDX-License-Identifier: GPL-2.0
/*
 * What came before a check: the refusals that it was a last chance for, or a retry of.
 */
#include <string.h>

#include "infer/causes.h"

/* How many forks before a check are looked at. */
#define MAX_EARLIER	8
/* How long a case can be that is the last chance in a switch. */
#define MAX_IN_CASE	4

/* The test that the function with @node is inlined in, or 0. */
static int test_outside(const struct outline *outline, int node)
{
	return test_above(outline, node_above(outline, node));
}

/* Does @node lead to @place within @depth nodes? */
static bool comes_to(const struct outline *outline, int node, int place, int depth)
{
	const struct node *at = &outline->nodes[landing(outline, node)];

	for (int i = 0; depth && !at->is_switch && i < at->nr_next; i++)
		if (comes_to(outline, at->next[i], place, depth - 1))
			return true;

	return at == &outline->nodes[place];
}

/* Where the outcome number @i of @test leads, or 0 if the call cannot succeed from there. */
static int way_on(const struct refusals *refusals, int test, int i)
{
	int next = refusals->outline->nodes[test].next[i];

	return refusals->fate[next] & MAKES_NONE ? landing(refusals->outline, next) : 0;
}

/* As way_on(), but a true "a" in "a && b" leads where a true "b" does. */
static int way_past_terms(const struct refusals *refusals, int test, int i)
{
	int place = way_on(refusals, test, i);

	while (!i && place && place == next_term(refusals->outline, test)) {
		test = place;
		place = way_on(refusals, test, 0);
	}

	return place;
}

/*
 * Would @earlier, by one of its outcomes, have let the call go on just as @check could have?
 * If @check grants, as in "if (capable()) return 0", so does another test with that return.
 */
static bool would_have_passed(struct search *search, int earlier, int check)
{
	const struct refusals *refusals = &search->refusals;
	const struct outline *outline = refusals->outline;
	const struct node *a = &outline->nodes[earlier], *b = &outline->nodes[check];

	for (int i = 0; a->scope == b->scope && !a->is_switch && i < a->nr_next; i++) {
		int place = way_on(refusals, earlier, i);
		bool returns = outline->nodes[place].kind == NODE_RETURN;

		for (int j = 0; place && place != check && j < b->nr_next; j++) {
			int other = way_past_terms(refusals, check, j);

			if (place == way_on(refusals, check, j) && place != earlier)
				return true;
			if (other && other != earlier &&
			    (comes_to(outline, other, place, b->is_switch ? MAX_IN_CASE : 0) ||
			     (returns && !j && same_text(outline, other, place))))
				return true;
		}
	}

	return false;
}

/* The test that all paths to @node have just come through, or 0. */
static int test_before(const struct outline *outline, int node)
{
	const struct outline_scope *scope = &outline->scopes[outline->nodes[node].scope];
	int before = 0, ways = 0;

	for (int i = scope->entry; i < scope->end_node; i++) {
		const struct node *at = &outline->nodes[i];

		for (int j = 0; at->kind != NODE_PASS && j < at->nr_next; j++) {
			if (landing(outline, at->next[j]) == node) {
				before = i;
				ways++;
			}
		}
	}

	return ways == 1 && before < node && outline->nodes[before].kind == NODE_TEST ? before : 0;
}

/* Does @check only allow another try in a loop where @earlier is "if (found) return found"? */
static bool is_retry(struct search *search, int earlier, int check)
{
	const struct outline *outline = search->refusals.outline;
	const struct node *test = &outline->nodes[earlier];
	int place = is_variable(outline, earlier) ? way_on(&search->refusals, earlier, 0) : 0;

	return test->scope == outline->nodes[check].scope && outline->nodes[check].exit &&
	       outline->nodes[place].kind == NODE_RETURN && !passes_on(outline, earlier) &&
	       outline->nodes[place].end > outline->nodes[place].first &&
	       mentions(outline, place, &outline->tokens[test->first]) &&
	       reaches(&search->refusals, search->visit->inquiry, check, earlier, ANYWHERE);
}

/* Is @test in an inlined helper that has made the errno before @check had its say? */
static bool has_refused(const struct refusals *refusals, int test, int check)
{
	const struct outline *outline = refusals->outline;
	const struct outline_scope *scope = &outline->scopes[outline->nodes[test].scope];

	for (int node = check; node; node = node_above(outline, node))
		if (outline->nodes[node].scope == outline->nodes[test].scope)
			return false;

	for (int i = scope->entry; refusals->refuses[test] && i < scope->end_node; i++)
		if (has_its_errno(refusals, i))
			return !outline->nodes[test].is_switch;

	return false;
}

static void add_because(struct search *search, int node, struct cause *cause)
{
	struct line line = line_of_node(search->visit->function, node, cause->line.addr);

	if (cause->nr_because < MAX_LINES)
		cause->because[cause->nr_because++] = line;
}

/* Add the test that the fork at @insn is filed under, if @check was a last chance for it. */
static void add_earlier(struct search *search, const struct insn *insn, int check,
			struct cause *cause)
{
	const struct outline *outline = search->refusals.outline;
	struct tests tests;

	filed_tests(search->visit->inquiry->image->arch, search->visit->function, insn, &tests);
	if (tests.nr == 1 && has_refused(&search->refusals, *tests.nodes, check))
		return add_because(search, *tests.nodes, cause);

	for (int i = 0; i < tests.nr; i++)
		for (int a = tests.nodes[i]; a; a = test_outside(outline, a))
			for (int b = check; b; b = test_outside(outline, b))
				if (a < b && would_have_passed(search, a, b))
					return add_because(search, a, cause);
}

static bool is_capability(const struct outline *outline, int node)
{
	for (int i = outline->nodes[node].first; i < outline->nodes[node].end; i++)
		if (memmem(outline->tokens[i].text, outline->tokens[i].length, "capable", 7) ||
		    memmem(outline->tokens[i].text, outline->tokens[i].length, "has_cap", 7))
			return true;

	return false;
}

/* Add the test at @insn if it leads straight to the capability @check, as by "goto privileged". */
static void add_overridden(struct search *search, const struct insn *insn, int check,
			   struct cause *cause)
{
	const struct outline *outline = search->refusals.outline;
	struct tests tests;

	filed_tests(search->visit->inquiry->image->arch, search->visit->function, insn, &tests);
	for (int i = 0; i < tests.nr; i++) {
		for (int at = tests.nodes[i]; at; at = test_outside(outline, at)) {
			const struct node *test = &outline->nodes[at];

			if (test->nr_next == 2 && !search->refusals.refuses[at] &&
			    (landing(outline, test->next[0]) == check ||
			     landing(outline, test->next[1]) == check) &&
			    way_on(&search->refusals, at, 0) && way_on(&search->refusals, at, 1))
				return add_because(search, at, cause);
		}
	}
}

/* Fill in what @node, the test of @cause at @fork, was a last chance for, or a retry of. */
void find_because(struct search *search, const struct fork *fork, int node, struct cause *cause)
{
	const struct refusals *refusals = &search->refusals;
	const struct outline *outline = refusals->outline;
	int before;

	/* To keep away from a sink is not to succeed. */
	if (outline->nodes[node].kind != NODE_TEST || search->visit->call.sink)
		return;

	for (int at = node; at; at = test_outside(outline, at)) {
		before = test_before(outline, at);
		if (before && is_retry(search, before, at)) {
			cause->line = line_of_node(refusals->function, before, cause->line.addr);
			cause->tested_by = (struct line) {};
			cause->call = -1;
			cause->test = 0;
			return;
		}
	}

	/* The terms that all paths have come through may have no branch. */
	for (int at = node;; at = before) {
		before = test_before(outline, at);
		if (!before || !would_have_passed(search, before, at))
			break;
		add_because(search, before, cause);
	}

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
		if (prospects & SUCCESS)
			add_earlier(search, fork->state.insn, node, cause);
		if (prospects & SUCCESS && !cause->nr_because && is_capability(outline, node))
			add_overridden(search, fork->state.insn, node, cause);
	}
}

/* Does the call number @index ask for a capability, and return the errno if there is none? */
bool asks_capability(const struct search *search, int index)
{
	const struct call *call = &search->visit->calls[index];
	const struct symbol *symbol = symbol_at(search->visit->inquiry->image, call->function);

	return symbol && strstr(symbol->name, "capable");
}

/* Fill in the test that has made the callee of @cause necessary. */
void find_condition(struct search *search, struct cause *cause)
{
	int node = node_of_call(search, cause->call);
	int before = node ? test_before(search->refusals.outline, node) : 0;

	if (before && !search->refusals.refuses[before] &&
	    !passes_on(search->refusals.outline, before))
		add_because(search, before, cause);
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
