// SPDX-License-Identifier: GPL-2.0
/*
 * What the parts of the search for causes share: its list, and questions about a call's callees.
 */
#include <errno.h>

#include "infer/causes.h"

#define ENOPARAM	519

static bool same_line(const struct line *a, const struct line *b)
{
	return a->file ? a->debug == b->debug && a->scope == b->scope && a->line == b->line :
			 a->addr == b->addr;
}

/* Return: the cause in the list, or NULL if it is there already or there is no room. */
struct cause *add_cause(struct search *search, struct cause cause)
{
	cause.rank += search->handicap;
	for (struct cause *old = search->causes; old < search->causes + search->nr; old++) {
		if (old->kind == cause.kind && old->call == cause.call &&
		    same_line(&old->line, &cause.line)) {
			old->rank = old->rank < cause.rank ? old->rank : cause.rank;
			return NULL;
		}
	}

	if (search->nr == MAX_CANDIDATES)
		return NULL;

	search->causes[search->nr] = cause;
	search->causes[search->nr].refused = -1;
	return &search->causes[search->nr++];
}

void add_unknown(struct search *search, __u64 addr, const char *reason)
{
	add_cause(search, (struct cause) {
		.kind = CAUSE_UNKNOWN, .rank = 100, .line.addr = addr, .call = -1, .reason = reason
	});
}

void add_line(struct search *search, struct cause cause)
{
	cause.line = line_at(search->visit->inquiry, cause.line.addr);
	add_cause(search, cause);
}

/* The test in a caller that has made the errno of what the inlined helper with @node gave. */
static int translator_of(const struct refusals *refusals, int node)
{
	const struct outline *outline = refusals->outline;
	int found = 0;

	while (refusals->outcome.error && node_above(outline, node)) {
		const struct outline_scope *scope = &outline->scopes[outline->nodes[node].scope];

		for (int i = scope->entry; i < scope->end_node; i++)
			if (has_its_errno(refusals, i))
				return found;

		node = node_above(outline, node);
		found = refusals->refuses[node] ? node : found;
	}

	return found;
}

/* The node that the call number @index is made in, or 0. */
int node_of_call(const struct search *search, int index)
{
	const struct function *function = search->visit->function;
	const struct insn *insn = index < 0 ? NULL :
				  insn_in(function, search->visit->calls[index].site);

	return insn && search->refusals.outline ? spot_of(function, insn)->node : 0;
}

static bool uses_result(const struct outline *outline, int user, int call)
{
	int variable = outline->nodes[call].variable;

	return user == call || (variable && mentions(outline, user, &outline->tokens[variable]));
}

/* Does @test look at what the call number @index has returned, perhaps through PTR_ERR()? */
bool looks_at(const struct search *search, int test, int index)
{
	const struct outline *outline = search->refusals.outline;

	for (int node = node_of_call(search, index); node; node = node_above(outline, node))
		if (uses_result(outline, test, node) ||
		    (assignment_for(outline, test) > node &&
		     uses_result(outline, assignment_for(outline, test), node)))
			return true;

	return false;
}

/*
 * The test of what the call number @index has returned, or else the statement that has the call.
 * A helper that only passes the result on says nothing.
 */
static int test_of_call(const struct search *search, int index)
{
	const struct outline *outline = search->refusals.outline;
	int node = node_of_call(search, index), next;

	while (node && outline->nodes[node].kind == NODE_RETURN && node_above(outline, node))
		node = node_above(outline, node);
	if (!node || outline->nodes[node].kind != NODE_ACTION)
		return node;

	next = landing(outline, *outline->nodes[node].next);
	return outline->nodes[next].kind == NODE_TEST && uses_result(outline, next, node) ? next :
											    node;
}

void add_callee(struct search *search, int kind, int call, int rank)
{
	struct cause *cause = add_cause(search, (struct cause) {
		.kind = kind, .rank = rank, .call = call,
		.line.addr = search->visit->calls[call].site,
	});

	if (cause && test_of_call(search, call))
		cause->tested_by = line_of_node(search->visit->function, test_of_call(search, call),
						cause->line.addr);
	if (cause && asks_capability(search, call))
		find_condition(search, cause);
}

/* The call number @index, if it has made the errno that is being explained, or else NULL. */
struct call *refusing_callee(struct search *search, int index)
{
	struct call *call = index < 0 ? NULL : &search->visit->calls[index];
	const struct outline *outline = search->refusals.outline;

	if (!call || !search->outcome.error)
		return NULL;

	for (int node = node_of_call(search, index); node; node = node_above(outline, node))
		if (drops_result(outline, node))
			return NULL;

	if (is_literal_errno(&search->result) && has_only_loaded(search->visit, call))
		return NULL;

	learn_result(search->visit, call, 0);
	return has_returned(call, search->outcome.result) &&
	       returned_argument(search->visit, call) < 0 ? call : NULL;
}

int tested_call(const struct fork *fork)
{
	return fork && is_from_call(tested_at(fork)) ? tested_at(fork)->source : -1;
}

/* Add the @test as what @cause, at @fork if that is not NULL, may stand for. */
void add_test_cause(struct search *search, int test, int translator, const struct fork *fork,
		    struct cause cause)
{
	const struct function *function = search->visit->function;
	struct cause *added;

	/* A parser that gives this has only left the option to the next one. */
	if (cause.call >= 0 && has_returned(&search->visit->calls[cause.call], -ENOPARAM) &&
	    search->outcome.error == -EINVAL) {
		int nr = search->nr;

		add_makers(search, test, ANYWHERE, cause);
		if (search->nr > nr)
			return;
	}

	cause.line = line_of_node(function, test, cause.line.addr);
	cause.test = test;
	cause.call = looks_at(search, test, cause.call) ? cause.call : -1;
	cause.tests_errno = sets_int(search->refusals.outline, node_of_call(search, cause.call));
	if (translator)
		cause.tested_by = line_of_node(function, translator, cause.line.addr);

	added = add_cause(search, cause);
	if (added && search->nr == 1)
		find_because(search, fork, test, added);
}

void add_tests(struct search *search, const struct tests *tests, const struct fork *fork,
	       struct cause cause)
{
	for (int i = 0; i < tests->nr; i++)
		if (!fork || !add_renamed(search, tests->nodes[i], fork, cause))
			add_test_cause(search, tests->nodes[i],
				       translator_of(&search->refusals, tests->nodes[i]), fork,
				       cause);
}

/* The trail to @insn, which comes at the end of each of @edges. */
void trail_to(const struct graph *graph, const struct insn *insn, const struct edge *edges,
	      int nr_edges, struct trail *trail)
{
	*trail = (struct trail) { .insns = { insn }, .nr = 1 };

	while (trail->nr < MAX_TRAIL) {
		trail->unclear |= nr_edges > 1 && trail->nr < MAX_TRAIL / 8;
		for (int i = edges->end; i-- > edges->first && trail->nr < MAX_TRAIL;)
			trail->insns[trail->nr++] = graph->moves[i].insn;
		if (!edges->fork || trail->nr == MAX_TRAIL || nr_edges > 1)
			return;

		trail->insns[trail->nr++] = edges->fork->state.insn;
		nr_edges = edges->fork->nr_edges;
		edges = edges->fork->edges;
	}
}

/* Had the errno been made before @fork? */
bool holds_result(const struct search *search, const struct fork *fork)
{
	const struct value *values = fork->state.machine.values;

	for (int i = 0; is_literal_errno(&search->result) && i < NR_VALUES; i++)
		if (is_literal_errno(&values[i]) && values[i].source == search->result.source)
			return true;

	return false;
}
