// SPDX-License-Identifier: GPL-2.0
/*
 * Telling a -1 that becomes a function's result from one that is only a sentinel.  Where the
 * function can fail with -EPERM too, no caller can tell the former from that errno.
 */
#include <errno.h>
#include <string.h>

#include "infer/walk.h"

#define STEPS_PER_NODE	256

/* A search for where one -1 goes.  A HOLDER is a node that puts it in a variable. */
struct pursuit {
	struct walk uses, holders;
};

static bool is_cast_end(const struct token *token)
{
	const struct token *type = token - 1;

	return token_is(token, ")") &&
	       (token_is(type, "int") || token_is(type, "long") ||
		(type->length > 2 && !strncmp(type->text + type->length - 2, "_t", 2)));
}

/* If all that @node returns or assigns is one token, or "-" and one, the first of those. */
static const struct token *plain_value(const struct outline *outline, const struct node *node)
{
	const struct token *start = outline->tokens + 2, *token, *value;
	int open = 0;

	if (node->end <= 3 || node->truth ||
	    (node->kind != NODE_RETURN && (node->kind != NODE_ACTION || !node->variable)))
		return NULL;

	/* The empty arm in "a ?: b" has the value of the condition. */
	token = &outline->tokens[node->end - 1 - (node->first == node->end)];
	for (; token > start && token_is(token, ")"); token--)
		open++;
	value = token - token_is(token - 1, "-");

	for (token = value - 1; token > start; token--) {
		if (is_cast_end(token)) {
			while (token > start && !token_is(token, "("))
				token--;
		} else if (token_is(token, "(")) {
			open--;
		} else if (!is_converter(token)) {
			break;
		}
	}

	return !open && (token_is(token, "return") || token_is(token, "=") ||
			 token_is(token, "?") || token_is(token, ":")) ? value : NULL;
}

/* Read the small number at @token, which may have a sign and a suffix. */
static bool read_number(const struct token *token, int *number)
{
	bool negative = token_is(token, "-");
	const char *text = token[negative].text;

	*number = negative ? '0' - *text : *text - '0';
	return *text >= '0' && *text <= '9' &&
	       (token[negative].length == 1 || strchr("LUlu", text[1]));
}

/* The variable that @node sets, unless that is a member. */
static const struct token *variable_of(const struct outline *outline, const struct node *node)
{
	const struct token *name = &outline->tokens[node->variable];

	return node->variable && !token_is(name - 1, "->") && !token_is(name - 1, ".") ? name :
											 NULL;
}

/* Which way does @test go if @name is -1?  Return: 0 if it is true, 1 if false, or else -1. */
static int way_of(const struct outline *outline, const struct node *test, const struct token *name)
{
	struct core core = core_of(outline, test);
	const struct token *first = core.first, *last = core.end - 1, *relation;
	bool holds;
	int number;

	if (test->is_switch || first > last || !same_token(first, name))
		return -1;
	if (first == last)
		return core.negated;

	relation = last - 1 - token_is(last - 1, "-");
	if ((relation != first + 1 && !token_is(first + 1, "=")) ||
	    !read_number(relation + 1, &number))
		return -1;

	if (token_is(relation, "==") || token_is(relation, "!="))
		holds = (number == -1) == token_is(relation, "==");
	else if (token_is(relation, "<") || token_is(relation, ">="))
		holds = (number > -1) == token_is(relation, "<");
	else if (token_is(relation, ">") || token_is(relation, "<="))
		holds = (number < -1) == token_is(relation, ">");
	else
		return -1;

	return holds == core.negated;
}

static void go_on(struct walk *walk, int index)
{
	const struct node *node = &walk->outline->nodes[index];
	int way = node->kind == NODE_TEST ? way_of(walk->outline, node, walk->variable) : -1;

	if (way < 0)
		push_next(walk, index);
	else if (way < node->nr_next)
		push(walk, node->next[way]);
}

/* Has @index got the -1 to its function's caller?  If it only holds it, note that. */
static bool receive(struct walk *holders, int index)
{
	const struct node *node = &holders->outline->nodes[index];

	if (variable_of(holders->outline, node))
		push(holders, index);

	return node->kind == NODE_RETURN;
}

/* Can the -1 that @index gets be returned by the function that it is in? */
static bool is_returned(struct pursuit *pursuit, int index)
{
	struct walk *uses = &pursuit->uses, *holders = &pursuit->holders;
	const struct outline *outline = uses->outline;

	begin(holders);
	if (receive(holders, index))
		return true;

	while ((index = pop(holders))) {
		uses->variable = variable_of(outline, &outline->nodes[index]);
		begin(uses);
		go_on(uses, index);

		while ((index = pop(uses))) {
			const struct token *set = variable_of(outline, &outline->nodes[index]);
			const struct token *value = plain_value(outline, &outline->nodes[index]);

			if (value && same_token(value, uses->variable) && receive(holders, index))
				return true;
			if (!set || !same_token(set, uses->variable))
				go_on(uses, index);
		}
	}

	return false;
}

static bool makes_minus_one(const struct outline *outline, const struct node *node)
{
	const struct token *value = plain_value(outline, node);
	int number;

	return value && read_number(value, &number) && number == -1;
}

/*
 * If the function names -EPERM, give that errno to each node whose -1 can be the result.
 *
 * Return: false if there are too many to follow.
 */
bool take_minus_one_for_eperm(struct outline *outline)
{
	int nr = outline->nr_nodes, at;
	long budget = (long)nr * STEPS_PER_NODE;
	bool names_eperm = false;
	struct pursuit pursuit;

	for (int i = 1; i < nr; i++)
		names_eperm |= outline->nodes[i].error == -EPERM;
	if (!names_eperm)
		return true;

	pursuit.uses = make_walk(outline, nr, &budget);
	pursuit.holders = make_walk(outline, nr, &budget);

	for (int i = 1; i < nr; i++) {
		if (!makes_minus_one(outline, &outline->nodes[i]))
			continue;

		for (at = i; at && is_returned(&pursuit, at);)
			at = node_above(outline, at);
		if (!at)
			outline->nodes[i].error = -EPERM;
	}

	free_walk(&pursuit.uses);
	free_walk(&pursuit.holders);
	return budget > 0;
}
