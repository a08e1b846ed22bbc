// SPDX-License-Identifier: GPL-2.0
/*
 * From the tokens of one function to its nodes.
 *
 * Each of these functions is given the NODE_PASS @from at which control arrives, and most
 * return the one at which it goes on.  After a jump, that is one which nothing leads to.
 */
#include "infer/outline.h"

#define MAX_NESTING	200

struct label {
	int token, node;
};

/* @leave and @again are where a break and a continue go, and @choice is the switch. */
struct parser {
	struct outline *outline;
	struct token *tokens;
	int scope, at, end, depth, statement;
	int leave, again, choice;
	bool clang, predicate, has_default, failed;
	struct label *labels;
	int nr_labels;
};

static bool is(const struct parser *parser, int token, const char *text)
{
	return token < parser->end && token_is(&parser->tokens[token], text);
}

static bool opens(const struct token *token)
{
	return *token->text == '(' || *token->text == '[' || *token->text == '{';
}

/* The token that closes the bracket at @token, or @end.  Any other token closes itself. */
int closing(const struct outline *outline, int token, int end)
{
	for (int depth = 0; token < end; token++) {
		char c = *outline->tokens[token].text;

		depth += opens(&outline->tokens[token]) - (c == ')' || c == ']' || c == '}');
		if (depth <= 0)
			break;
	}

	return token;
}

/* The first @text from @first on that is in no brackets, or @end. */
static int find(const struct parser *parser, int first, int end, const char *text)
{
	while (first < end && !is(parser, first, text))
		first = closing(parser->outline, first, end) + 1;

	return first < end ? first : end;
}

static struct node *node(const struct parser *parser, int index)
{
	return &parser->outline->nodes[index];
}

static int new_point(struct parser *parser)
{
	struct outline *outline = parser->outline;

	outline->nodes = grow(outline->nodes, outline->nr_nodes, sizeof(*outline->nodes));
	outline->nodes[outline->nr_nodes] = (struct node) { .scope = parser->scope };
	return outline->nr_nodes++;
}

static int join(struct parser *parser, int from, int to)
{
	struct node *source = node(parser, from);

	source->next = grow(source->next, source->nr_next, sizeof(to));
	source->next[source->nr_next++] = to;
	return to;
}

static int go_on(struct parser *parser, int from)
{
	return join(parser, from, new_point(parser));
}

static int add_node(struct parser *parser, int from, enum node_kind kind, int first, int end)
{
	int door = go_on(parser, from), index = go_on(parser, door);

	*node(parser, index) = (struct node) {
		.kind = kind, .scope = parser->scope, .first = first, .end = end,
		.statement = parser->statement, .door = door,
	};

	for (int i = first; i < end; i++) {
		parser->tokens[i].node = index;
		if (kind != NODE_TEST && !is(parser, i - 2, "==") && !is(parser, i - 2, "!="))
			node(parser, index)->error = node(parser, index)->error ?:
						     error_at(parser->outline, i);
		if (i > first && is(parser, i, "=") && is_word(&parser->tokens[i - 1]))
			node(parser, index)->variable = node(parser, index)->variable ?: i - 1;
	}

	return index;
}

/* Take the brackets, hints and negations off an expression.  Return: true if it is negated. */
static bool unwrap(const struct parser *parser, int *first, int *end, int *macro)
{
	bool negated = false;

	for (;;) {
		int open = *first, signs;

		while (open < *end && is(parser, open, "!"))
			open++;
		signs = open - *first;
		open += open < *end && is_hint(&parser->tokens[open]);
		if (open >= *end || !is(parser, open, "(") ||
		    closing(parser->outline, open, *end) != *end - 1)
			return negated;

		*macro = *macro ?: open > *first + signs ? open - 1 : 0;
		negated ^= signs & 1;
		*first = open + 1;
		--*end;
	}
}

/* The operator that makes two terms of an expression, or @end. */
static int find_operator(const struct parser *parser, int first, int end)
{
	int or = find(parser, first, end, "||");

	if (find(parser, first, end, "?") < end || find(parser, first, end, "=") < end)
		return end;

	return or < end ? or : find(parser, first, end, "&&");
}

static void add_terms(struct parser *parser, int from, int first, int end, const int *to, int macro)
{
	int inner = first, inner_end = end, within = macro, middle, split, term;
	bool negated = unwrap(parser, &inner, &inner_end, &within);
	int yes = to[negated], no = to[!negated];

	split = find_operator(parser, inner, inner_end);
	if (split == inner_end || parser->depth >= MAX_NESTING) {
		term = add_node(parser, from, NODE_TEST, first, end);
		node(parser, term)->macro = macro;
		join(parser, term, to[0]);
		join(parser, term, to[1]);
		return;
	}

	middle = new_point(parser);
	parser->depth++;
	add_terms(parser, from, inner, split,
		  is(parser, split, "||") ? (int []) { yes, middle } : (int []) { middle, no },
		  within);
	add_terms(parser, middle, split + 1, inner_end, (int []) { yes, no }, within);
	parser->depth--;
}

/*
 * Add the condition from @first to @end, which goes on at @yes or at @no.  GCC files a term's
 * branch under the operator or bracket before it, from @glue on, and Clang under that after it.
 */
static void add_condition(struct parser *parser, int from, int glue, int first, int end, int yes,
			  int no)
{
	int owner = 0, last = end < parser->end ? end : end - 1;

	add_terms(parser, from, first, end, (int []) { yes, no }, 0);

	for (int pass = 0; pass < 2; pass++) {
		for (int i = 0; i <= last - glue; i++) {
			struct token *token = &parser->tokens[pass == parser->clang ? last - i :
										      glue + i];

			token->glue |= !token->node;
			token->node = token->node ?: owner;
			owner = token->node;
		}
	}
}

/* "return a || b", or any return of a predicate, is a test that returns true or false. */
static bool is_logical(const struct parser *parser, int first, int end, bool returns)
{
	int macro = 0;

	unwrap(parser, &first, &end, &macro);
	return find_operator(parser, first, end) < end || (returns && parser->predicate);
}

static int truth_of(const struct parser *parser, int first, int end)
{
	if (end != first + 1)
		return 0;
	if (is(parser, first, "true") || is(parser, first, "1"))
		return 2;

	return is(parser, first, "false") || is(parser, first, "0");
}

/* The value from @first to @end is returned, or put in @variable.  The node begins at @start. */
static int add_value(struct parser *parser, int from, int start, int first, int end, int variable)
{
	enum node_kind kind = is(parser, parser->statement, "return") ? NODE_RETURN : NODE_ACTION;
	int inner = first, inner_end = end, macro = 0, mark, colon, arms[2], to, index;
	int truth = truth_of(parser, first, end);

	mark = unwrap(parser, &inner, &inner_end, &macro) ? inner_end :
							    find(parser, inner, inner_end, "?");
	colon = find(parser, mark, inner_end, ":");
	if (parser->depth >= MAX_NESTING ||
	    (colon == inner_end &&
	     (truth || !is_logical(parser, first, end, kind == NODE_RETURN)))) {
		index = add_node(parser, from, kind, start, end);
		node(parser, index)->variable = variable ?: node(parser, index)->variable;
		node(parser, index)->truth = kind == NODE_RETURN ? truth : 0;
		return kind == NODE_RETURN ? new_point(parser) : go_on(parser, index);
	}

	arms[0] = new_point(parser);
	arms[1] = new_point(parser);
	to = new_point(parser);
	node(parser, to)->ends_arm = true;
	index = parser->outline->nr_nodes;
	add_condition(parser, from, start, colon < inner_end ? inner : first,
		      colon < inner_end ? mark : end, arms[0], arms[1]);
	while (colon < inner_end && index < parser->outline->nr_nodes)
		node(parser, index++)->picks = true;

	parser->depth++;
	if (colon < inner_end) {
		join(parser, add_value(parser, arms[0], mark + 1, mark + 1, colon, variable), to);
		join(parser, add_value(parser, arms[1], colon + 1, colon + 1, inner_end, variable),
		     to);
		parser->tokens[colon].node = parser->tokens[mark].node;
		parser->tokens[colon].glue = true;
	}
	parser->depth--;

	for (int i = 0; i < 2 && colon == inner_end; i++) {
		index = add_node(parser, arms[i], kind, first, first);
		node(parser, index)->variable = variable;
		node(parser, index)->truth = 2 - i;
		if (kind != NODE_RETURN)
			join(parser, index, to);
	}

	return to;
}

/* Expressions or declarations, with commas between them. */
static int add_actions(struct parser *parser, int from, int first, int end)
{
	for (int comma; first < end; first = comma + 1) {
		int equals;

		comma = find(parser, first, end, ",");
		equals = find(parser, first, comma, "=");
		if (equals > first && equals < comma)
			from = add_value(parser, from, first, equals + 1, comma, equals - 1);
		else
			from = go_on(parser, add_node(parser, from, NODE_ACTION, first, comma));
	}

	return from;
}

static int label_named(struct parser *parser, int token)
{
	for (int i = 0; i < parser->nr_labels; i++)
		if (same_token(&parser->tokens[parser->labels[i].token], &parser->tokens[token]))
			return parser->labels[i].node;

	parser->labels = grow(parser->labels, parser->nr_labels, sizeof(*parser->labels));
	parser->labels[parser->nr_labels] = (struct label) { token, new_point(parser) };
	return parser->labels[parser->nr_labels++].node;
}

static int parse_statement(struct parser *parser, int from);

/* Pass the keyword and the brackets after it.  Return: the token that closes those. */
static int pass_head(struct parser *parser)
{
	int close = closing(parser->outline, parser->at + 1, parser->end);

	parser->failed |= !is(parser, parser->at + 1, "(") || close >= parser->end;
	parser->at = close + 1;
	return parser->failed ? parser->statement : close;
}

static int parse_if(struct parser *parser, int from)
{
	int first = parser->at, close = pass_head(parser);
	int yes = new_point(parser), no = new_point(parser), to = new_point(parser);

	add_condition(parser, from, first, first + 2, close, yes, no);
	for (int i = to + 1; i < parser->outline->nr_nodes; i++)
		node(parser, i)->exit = to;

	join(parser, parse_statement(parser, yes), to);
	if (is(parser, parser->at, "else")) {
		parser->at++;
		no = parse_statement(parser, no);
	}

	node(parser, to)->ends_arm = true;
	return join(parser, no, to);
}

static int parse_body(struct parser *parser, int from, int leave, int again)
{
	int outer_leave = parser->leave, outer_again = parser->again;

	parser->leave = leave;
	parser->again = again;
	from = parse_statement(parser, from);
	parser->leave = outer_leave;
	parser->again = outer_again;
	return from;
}

/* A while, a for, or a macro such as list_for_each(), which is one test as a whole. */
static int parse_loop(struct parser *parser, int from)
{
	int first = parser->at, close = pass_head(parser), test = first + 2, test_end = close;
	int body = new_point(parser), again = new_point(parser), done = new_point(parser);
	int to = new_point(parser);

	join(parser, done, to);
	if (is(parser, first, "for")) {
		test = find(parser, first + 2, close, ";") + 1;
		test_end = find(parser, test, close, ";");
		from = add_actions(parser, from, first + 2, test - 1);
	} else if (!is(parser, first, "while")) {
		test = first;
	}

	from = go_on(parser, from);
	if (test >= test_end || truth_of(parser, test, test_end) == 2)
		join(parser, from, body);
	else
		add_condition(parser, from, first, test, test_end, body, done);

	join(parser, add_actions(parser, again, test_end + 1, close), from);
	join(parser, parse_body(parser, body, to, again), again);
	return to;
}

static int parse_do(struct parser *parser, int from)
{
	int body = go_on(parser, from), again = new_point(parser), to = new_point(parser);
	int first, close;

	parser->at++;
	join(parser, parse_body(parser, body, to, again), again);

	first = parser->at;
	parser->statement = first < parser->end ? first : parser->statement;
	close = pass_head(parser);
	parser->at++;
	if (parser->failed || truth_of(parser, first + 2, close) == 1)
		return join(parser, again, to);

	add_condition(parser, again, first, first + 2, close, body, to);
	return to;
}

static int parse_switch(struct parser *parser, int from)
{
	int first = parser->at, outer = parser->choice, to = new_point(parser);
	bool has_default = parser->has_default;

	parser->choice = add_node(parser, from, NODE_TEST, first, pass_head(parser));
	parser->has_default = false;
	node(parser, parser->choice)->is_switch = true;
	node(parser, parser->choice)->exit = to;
	node(parser, to)->ends_arm = true;

	join(parser, parse_body(parser, new_point(parser), to, parser->again), to);
	if (!parser->has_default)
		join(parser, go_on(parser, parser->choice), to);

	parser->choice = outer;
	parser->has_default = has_default;
	return to;
}

static int parse_label(struct parser *parser, int from)
{
	int first = parser->at, colon = find(parser, first, parser->end, ":");

	parser->at = colon + 1;
	if (!is(parser, first, "case") && !is(parser, first, "default")) {
		int known = parser->nr_labels, label = label_named(parser, first);

		node(parser, label)->ends_arm = known == parser->nr_labels;
		return join(parser, from, label);
	}

	parser->has_default |= is(parser, first, "default");
	parser->failed |= !parser->choice;
	while (first < colon)
		parser->tokens[first++].node = parser->choice;

	return join(parser, parser->choice, go_on(parser, from));
}

static int parse_simple(struct parser *parser, int from)
{
	int first = parser->at, end = find(parser, first, parser->end, ";"), to;

	parser->at = end + 1;
	if (is(parser, first, "return"))
		return add_value(parser, from, first, first + 1, end, 0);

	if (is(parser, first, "goto") && first + 1 < end)
		to = label_named(parser, first + 1);
	else if (is(parser, first, "break") || is(parser, first, "continue"))
		to = is(parser, first, "break") ? parser->leave : parser->again;
	else
		return add_actions(parser, from, first, end);

	from = go_on(parser, from);
	node(parser, from)->is_goto = is(parser, first, "goto");
	node(parser, from)->ends_arm = true;
	parser->failed |= !to;
	join(parser, from, to);
	return new_point(parser);
}

/* Is the statement at @first "word(...)" with another statement right after it? */
static bool is_macro_loop(const struct parser *parser, int first)
{
	int after = is(parser, first + 1, "(") ?
		    closing(parser->outline, first + 1, parser->end) + 1 : parser->end;

	return after < parser->end && is_word(&parser->tokens[first]) &&
	       !is(parser, first, "return") && !is(parser, first, "typeof") &&
	       (is(parser, after, "{") || is_word(&parser->tokens[after]));
}

static int parse_statement(struct parser *parser, int from)
{
	int first = parser->at;

	parser->failed |= first >= parser->end || parser->depth >= MAX_NESTING;
	if (parser->failed)
		return from;

	parser->statement = first;
	parser->depth++;

	if (is(parser, first, "{")) {
		for (parser->at++; !parser->failed && !is(parser, parser->at, "}");)
			from = parse_statement(parser, from);
		parser->at++;
	} else if (is(parser, first, "if")) {
		from = parse_if(parser, from);
	} else if (is(parser, first, "do")) {
		from = parse_do(parser, from);
	} else if (is(parser, first, "switch")) {
		from = parse_switch(parser, from);
	} else if (is(parser, first, "case") ||
		   (is_word(&parser->tokens[first]) && is(parser, first + 1, ":"))) {
		from = parse_label(parser, from);
	} else if (is(parser, first, "while") || is(parser, first, "for") ||
		   is_macro_loop(parser, first)) {
		from = parse_loop(parser, from);
	} else {
		from = parse_simple(parser, from);
	}

	parser->depth--;
	return from;
}

/*
 * Add the nodes of @scope, whose tokens have been read.  If they cannot be parsed, it gets no
 * entry.  With @predicate, what the function returns is a bool.
 */
void parse_scope(struct outline *outline, int scope, bool clang, bool predicate)
{
	struct outline_scope *about = &outline->scopes[scope];
	struct parser parser = {
		.outline = outline, .tokens = outline->tokens, .scope = scope,
		.end = about->end_token, .clang = clang, .predicate = predicate,
	};
	int entry = new_point(&parser);

	parser.at = find(&parser, about->first_token, parser.end, "{");
	add_node(&parser, parse_statement(&parser, entry), NODE_RETURN, 0, 0);
	free(parser.labels);

	if (!parser.failed && parser.at == parser.end) {
		about->entry = entry;
		about->end_node = outline->nr_nodes;
		return;
	}

	while (outline->nr_nodes > entry)
		free(outline->nodes[--outline->nr_nodes].next);
	free(outline->nodes->next);
	*outline->nodes = (struct node) {};
	about->end_token = about->first_token;
}
