// SPDX-License-Identifier: GPL-2.0
/*
 * Checks whose errno is HIDDEN: a macro or an enum has it, and the outline sees only words.
 * Such a check is no refusal, so its fork would be taken for that of a refusal nearby.
 *
 * There is no telling a macro from its text.  So a test stays in unless the source shows what
 * comes of each way on from it that would have left no trace.
 */
#include <ctype.h>

#include "infer/causes.h"
#include "infer/walk.h"

#define MAX_ARM	64

/**
 * struct ways - the ways on from one test
 * @refusals: of its function
 * @open: the nodes that the path can have come through
 * @out: those of them that follow the return of a hidden value
 * @uses: for following a variable
 */
struct ways {
	const struct refusals *refusals;
	struct walk open, out, uses;
};

/* The first token of what @node returns or assigns, past ERR_PTR() and its like. */
static const struct token *value_of(const struct outline *outline, const struct node *node)
{
	const struct token *token = &outline->tokens[node->first];

	/* The empty arm in "a ?: b" has the value of the condition.  A function's end has none. */
	if (node->first == node->end)
		return node->first ? token - 2 : token;

	token = node->variable >= node->first ? &outline->tokens[node->variable + 2] :
						token + token_is(token, "return");

	return token + 2 < &outline->tokens[node->end] && is_converter(token) ? token + 2 : token;
}

/* Is the value at @token no more than that token? */
static bool is_alone(const struct outline *outline, const struct node *node,
		     const struct token *token)
{
	return token + 1 >= &outline->tokens[node->end] || token_is(token + 1, ")") ||
	       token_is(token + 1, ",") || token_is(token + 1, "?");
}

/* Does the source show the value of the node @index, or the function that it comes from? */
static bool is_shown(const struct refusals *refusals, int index)
{
	const struct outline *outline = refusals->outline;
	const struct node *node = &outline->nodes[index];
	const struct token *value = value_of(outline, node);

	/* A call that has run without giving the result is a macro's message. */
	if (refusals->function->filing->has[index] & HAS_CALL)
		return !refusals->passed[index];

	return node->error || node->truth || value >= &outline->tokens[node->end] ||
	       (outline->nodes[node->door].inlined && !is_converter(value - 2)) ||
	       (is_alone(outline, node, value) &&
		(isdigit((unsigned char)*value->text) || token_is(value, "NULL")));
}

/* Is @index a statement that may return or jump, where the result would not be dropped? */
static bool may_leave(const struct outline *outline, int index)
{
	const struct node *node = &outline->nodes[index];

	return node->kind == NODE_ACTION && !node->variable && !node->error &&
	       is_handed_up(outline, index);
}

/* Has any statement that begins with @name made a call?  The compiler merges those. */
static bool is_called(const struct refusals *refusals, const struct token *name)
{
	const struct outline *outline = refusals->outline;

	for (int i = 1; i < outline->nr_nodes; i++)
		if (refusals->function->filing->has[i] & HAS_CALL &&
		    same_token(&outline->tokens[outline->nodes[i].first], name))
			return true;

	return false;
}

/* Is @index a statement that may leave, and is one word, or looks like a call but is none? */
static bool is_macro(const struct refusals *refusals, int index)
{
	const struct outline *outline = refusals->outline;
	const struct node *node = &outline->nodes[index];

	return may_leave(outline, index) && node->end > node->first &&
	       (node->end == node->first + 1 || token_is(&outline->tokens[node->first + 1], "(")) &&
	       !outline->nodes[node->door].inlined &&
	       !is_called(refusals, &outline->tokens[node->first]);
}

/* Has the path not come through @index, or else has the source an answer of its own there? */
static bool is_closed(const struct refusals *refusals, int index)
{
	const struct node *node = &refusals->outline->nodes[index];
	int unseen = refusals->function->filing->has[index] & ~refusals->passed[index];

	/* A macro may skip its own message. */
	if (node->kind != NODE_TEST && refusals->passed[index])
		unseen = 0;

	return unseen & (HAS_FORK | HAS_EFFECT) ||
	       (refusals->makes[index] && (node->kind != NODE_RETURN || node->error));
}

static void push_open(const struct refusals *refusals, struct walk *walk, int node)
{
	const int *next;
	int nr = successors(refusals->outline, node, &next);

	for (int i = 0; i < nr; i++)
		if (!is_closed(refusals, next[i]))
			push(walk, next[i]);
}

static bool has_seen(const struct walk *walk, int node)
{
	return walk->seen[node] == walk->round;
}

/* Can the value that @node gives its variable come to the open ways, untested and unchanged? */
static bool lasts(struct ways *ways, int node)
{
	struct walk *walk = &ways->uses;
	const struct outline *outline = walk->outline;

	walk->variable = &outline->tokens[outline->nodes[node].variable];
	begin(walk);

	for (int from = node; node; node = pop(walk)) {
		if (has_seen(&ways->open, node))
			return true;
		if (node == from || (outline->nodes[node].kind == NODE_TEST ?
				     !mentions(outline, node, walk->variable) : !sets(walk, node)))
			push_next(walk, node);
	}

	return false;
}

/* Can the return @index give a value that is not shown, perhaps by way of a variable? */
static bool returns_hidden(struct ways *ways, int index)
{
	const struct outline *outline = ways->refusals->outline;
	const struct node *node = &outline->nodes[index];
	const struct outline_scope *scope = &outline->scopes[node->scope];
	const struct token *value = value_of(outline, node);
	bool is_set = false;

	/* To all appearances it runs off its end without a result, so a macro has returned. */
	if (!node->scope && !node->first && !ways->refusals->outcome.stored &&
	    !ways->refusals->outcome.sunk)
		return true;
	if (is_shown(ways->refusals, index))
		return false;

	*ways->open.budget -= (scope->end_node - scope->entry) / 8;
	for (int i = scope->entry; is_alone(outline, node, value) && i < scope->end_node; i++) {
		if (!same_token(&outline->tokens[outline->nodes[i].variable], value))
			continue;
		if (!is_shown(ways->refusals, i) && lasts(ways, i))
			return true;
		is_set = true;
	}

	return !is_set;
}

/* Is @place what a statement that names the errno assigns that to? */
static bool gets_errno(const struct refusals *refusals, int scope, const struct token *place)
{
	const struct outline *outline = refusals->outline;

	for (int i = outline->scopes[scope].entry; i < outline->scopes[scope].end_node; i++)
		if (has_its_errno(refusals, i) &&
		    same_token(&outline->tokens[outline->nodes[i].variable], place))
			return true;

	return false;
}

/* Does @index assign a named constant through a pointer, or to a variable for the errno? */
static bool assigns_hidden(const struct refusals *refusals, int index)
{
	const struct node *node = &refusals->outline->nodes[index];
	const struct token *first = &refusals->outline->tokens[node->first];
	const struct token *end = &refusals->outline->tokens[node->end];

	for (const struct token *at = first + 2; node->kind == NODE_ACTION && at < end; at++)
		if (!node->error && isupper((unsigned char)*at->text) && !token_is(at, "NULL") &&
		    at[-1].text[at[-1].length - 1] == '=' &&
		    (token_is(first, "*") || gets_errno(refusals, node->scope, at - 2)))
			return true;

	return false;
}

/* Can the path have gone from @test to a result that the source does not show? */
static bool may_hide(const struct search *search, int test)
{
	const struct refusals *refusals = &search->refusals;
	const struct outline *outline = refusals->outline;
	long *budget = &search->visit->inquiry->budget;
	int nr = outline->nr_nodes, index;
	bool assigns = false;
	struct ways ways = {
		refusals, make_walk(outline, nr, budget), make_walk(outline, nr, budget),
		make_walk(outline, nr, budget)
	};

	*budget -= nr / 64;
	begin(&ways.open);
	push(&ways.open, test);
	while ((index = pop(&ways.open)))
		push_open(refusals, &ways.open, index);

	for (int i = 1; i < nr; i++)
		assigns |= has_seen(&ways.open, i) && assigns_hidden(refusals, i);

	begin(&ways.out);
	for (int i = 1; i < nr && *budget > 0; i++)
		if (has_seen(&ways.open, i) && outline->nodes[i].kind == NODE_RETURN &&
		    returns_hidden(&ways, i))
			push(&ways.out, i);

	/* A helper's value counts only if the outermost function can go on to return it. */
	while ((index = pop(&ways.out))) {
		const struct node *node = &outline->nodes[index];

		if (node->kind == NODE_RETURN && !node->scope && !node->error && !node->truth)
			break;
		push_open(refusals, &ways.out, index);
	}

	free_walk(&ways.open);
	free_walk(&ways.out);
	free_walk(&ways.uses);
	return index || assigns;
}

/* The last statement of the arm that begins at @index, if that has no test.  Or else 0. */
static int last_in_arm(const struct outline *outline, int index)
{
	for (int left = MAX_ARM, last = 0; left; left--) {
		if (outline->nodes[index].nr_next != 1)
			return outline->nodes[index].kind == NODE_RETURN ? index : 0;

		last = outline->nodes[index].kind == NODE_PASS ? last : index;
		index = *outline->nodes[index].next;
		if (outline->nodes[index].ends_arm)
			return last;
	}

	return 0;
}

/* Does @index return what is not shown, and is no variable? */
static bool returns_words(const struct refusals *refusals, int index)
{
	const struct node *node = &refusals->outline->nodes[index];
	const struct token *value = value_of(refusals->outline, node);

	return node->kind == NODE_RETURN && !is_shown(refusals, index) &&
	       is_handed_up(refusals->outline, index) &&
	       (isupper((unsigned char)*value[token_is(value, "-")].text) ||
		(token_is(value + 1, "(") &&
		 !(refusals->function->filing->has[index] & HAS_CALL)));
}

/* Does an arm of @test begin or end with a statement that hides an errno? */
static bool has_hiding_arm(const struct refusals *refusals, int test)
{
	const struct outline *outline = refusals->outline;
	const struct node *node = &outline->nodes[test];

	for (int i = 0; i < 2 * node->nr_next; i++) {
		int at = (i & 1 ? last_in_arm : landing)(outline, node->next[i / 2]);

		if (is_macro(refusals, at) || assigns_hidden(refusals, at) ||
		    returns_words(refusals, at))
			return true;
	}

	return false;
}

/* The test right before @test if @step is -1, or right after it if that is 1.  Or else 0. */
static int test_beside(const struct outline *outline, int test, int step)
{
	const struct outline_scope *scope = &outline->scopes[outline->nodes[test].scope];
	const struct node *first;
	int other = test + step;

	while (other > scope->entry && other < scope->end_node &&
	       outline->nodes[other].kind != NODE_TEST)
		other += step;
	if (other <= scope->entry || other >= scope->end_node || outline->nodes[other].is_switch)
		return 0;

	first = &outline->nodes[step < 0 ? other : test];
	for (int i = 0; i < first->nr_next; i++)
		if (landing(outline, first->next[i]) == (step < 0 ? test : other))
			return other;

	return 0;
}

/* Add the hidden checks in a row with @test that have no fork of their own. */
static void add_merged_checks(const struct search *search, int test, struct tests *checks)
{
	const struct refusals *refusals = &search->refusals;

	for (int step = -1; step <= 1; step += 2)
		for (int at = test; (at = test_beside(refusals->outline, at, step)) &&
		     !(refusals->function->filing->has[at] & (HAS_FORK | HAS_INNER_FORK));)
			if (!refusals->refuses[at] && may_hide(search, at))
				add_test(checks, at);
}

/* Add the hidden checks that a @fork may stand for, which is @filed under those tests. */
void add_hidden_checks(struct search *search, const struct tests *filed, const struct fork *fork,
		       struct cause cause)
{
	int own = spot_of(search->refusals.function, fork->state.insn)->node;
	struct tests checks = {};

	/* Forks are misfiled more often than errnos are hidden. */
	cause.rank++;

	/* A macro has the whole check. */
	if (!filed->nr && (may_leave(search->refusals.outline, own) ||
			   (sets_int(search->refusals.outline, own) &&
			    !is_shown(&search->refusals, own))))
		add_line(search, cause);

	for (int i = 0; i < filed->nr; i++) {
		if (!search->refusals.refuses[filed->nodes[i]] &&
		    (has_hiding_arm(&search->refusals, filed->nodes[i]) ||
		     may_hide(search, filed->nodes[i])))
			add_test(&checks, filed->nodes[i]);
		add_merged_checks(search, filed->nodes[i], &checks);
	}

	add_tests(search, &checks, fork, cause);
}

/*
 * An earlier check explains the result, and @fork seems to have changed nothing.  The ways on
 * from it return that check's errno in a variable, so only what is in its arms can show otherwise.
 */
void add_hidden_guards(struct search *search, const struct tests *filed, const struct fork *fork,
		       struct cause cause)
{
	struct tests checks = {};

	for (int i = 0; i < filed->nr; i++)
		if (has_hiding_arm(&search->refusals, filed->nodes[i]))
			add_test(&checks, filed->nodes[i]);

	cause.rank++;
	add_tests(search, &checks, fork, cause);
}
