// SPDX-License-Identifier: GPL-2.0
/*
 * Checks whose errno is HIDDEN: a macro or an enum has it, and the outline sees only a word.
 * Such a check is no refusal, so its fork would be taken for that of a later one.
 */
#include <ctype.h>

#include "infer/causes.h"
#include "infer/walk.h"

/* Where the value that @node returns or assigns begins, past casts, signs and ERR_PTR(). */
static int value_of(const struct outline *outline, const struct node *node)
{
	const struct token *tokens = outline->tokens;
	int at = node->variable >= node->first ? node->variable + 2 :
		 node->first + token_is(&tokens[node->first], "return");

	for (; at < node->end; at++) {
		int close = closing(outline, at, node->end);

		if (token_is(&tokens[at], "(") && close < node->end && is_cast_end(&tokens[close]))
			at = close;
		else if (!token_is(&tokens[at], "(") && !token_is(&tokens[at], "-") &&
			 !is_converter(&tokens[at]))
			break;
	}

	return at;
}

/* Is the value of the node @index a name that is neither a variable's nor a function's? */
static bool is_hidden(const struct refusals *refusals, int index)
{
	const struct outline *outline = refusals->outline;
	const struct node *node = &outline->nodes[index];
	const struct token *first = &outline->tokens[outline->scopes[node->scope].first_token];
	const struct token *name = &outline->tokens[value_of(outline, node)];
	const struct token *end = &outline->tokens[node->end];

	if (node->error || node->truth || name >= end || !is_word(name) ||
	    isdigit((unsigned char)*name->text) || token_is(name, "NULL"))
		return false;
	if (isupper((unsigned char)*name->text))
		return true;
	if (name + 1 < end && token_is(name + 1, "("))
		return !(refusals->function->filing->has[index] & HAS_CALL) &&
		       !outline->nodes[node->door].inlined;

	/* A variable would have been declared. */
	while (!same_token(first, name))
		first++;

	return first == name && (name + 1 == end || token_is(name + 1, ")"));
}

/* Can the variable that @node sets come to @test, and be neither replaced nor tested before? */
static bool lasts_until(struct walk *walk, int node, int test)
{
	const struct outline *outline = walk->outline;

	begin(walk);
	push_next(walk, node);

	while ((node = pop(walk)) && node != test)
		if (!sets(walk, node) && (outline->nodes[node].kind != NODE_TEST ||
					  !mentions(outline, node, walk->variable)))
			push_next(walk, node);

	return node;
}

/* Does the return @index give a hidden value after @test, perhaps in a variable? */
static bool returns_hidden(const struct search *search, struct walk *walk, int test, int index)
{
	const struct refusals *refusals = &search->refusals;
	const struct node *nodes = refusals->outline->nodes;
	const struct outline_scope *scope = &refusals->outline->scopes[nodes[index].scope];
	int value = value_of(refusals->outline, &nodes[index]);

	if (is_hidden(refusals, index))
		return true;
	if (value >= nodes[index].end)
		return false;

	walk->variable = &refusals->outline->tokens[value];
	for (int i = scope->entry; i < scope->end_node && --*walk->budget > 0; i++)
		if (nodes[i].variable && sets(walk, i) && is_hidden(refusals, i) &&
		    (lasts_until(walk, i, test) ||
		     reaches(refusals, search->visit->inquiry, test, i, SILENTLY)))
			return true;

	return false;
}

/* Can an errno that the function with @node returns become the result of the outermost one? */
static bool is_handed_up(const struct outline *outline, int node)
{
	while ((node = node_above(outline, node))) {
		const struct node *call = &outline->nodes[node];

		if (call->kind != NODE_RETURN && !sets_int(outline, node) &&
		    !(call->nr_next && passes_on(outline, landing(outline, *call->next))))
			return false;
	}

	return true;
}

/* Can the path that was taken have gone from @test to a return of a hidden errno? */
static bool leads_to_hidden(const struct search *search, int test)
{
	const struct outline *outline = search->refusals.outline;
	const struct outline_scope *scope = &outline->scopes[outline->nodes[test].scope];
	struct inquiry *inquiry = search->visit->inquiry;
	struct walk walk = make_walk(outline, outline->nr_nodes, &inquiry->budget);
	bool found = false;

	for (int i = scope->entry; !found && i < scope->end_node && inquiry->budget > 0; i++)
		found = outline->nodes[i].kind == NODE_RETURN &&
			returns_hidden(search, &walk, test, i) &&
			reaches(&search->refusals, inquiry, test, i, SILENTLY);

	free_walk(&walk);
	return found && is_handed_up(outline, test);
}

/* A fork may stand for later refusals, and yet be @filed under a check with a hidden errno. */
void add_hidden_checks(struct search *search, const struct tests *filed, const struct fork *fork,
		       struct cause cause)
{
	struct tests checks = {};

	for (int i = 0; i < filed->nr; i++) {
		if (search->refusals.refuses[filed->nodes[i]])
			return;
		if (leads_to_hidden(search, filed->nodes[i]))
			add_test(&checks, filed->nodes[i]);
	}

	add_tests(search, &checks, fork, cause);
}
