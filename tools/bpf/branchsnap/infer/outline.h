/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The OUTLINE of a function's source: a flow graph of its statements, with one node for each
 * term of a condition.  It is read from the text as it stands, so a macro is just a word.
 */
#ifndef BRANCHSNAP_OUTLINE_H
#define BRANCHSNAP_OUTLINE_H

#include "image/image.h"

/* Stands for an errno with a name that only one file system knows. */
#define SOME_ERRNO	1

/**
 * struct token - a word or an operator
 * @text: where it begins
 * @length: its length
 * @line: its line
 * @column: its column
 * @node: the node that code filed under it belongs to, or 0
 * @glue: it is between the terms of a condition, so code under it may be of another term
 */
struct token {
	const char *text;
	int length, line, column;
	int node;
	bool glue;
};

/* A NODE_PASS has no tokens.  A NODE_TEST has several ways on: for a term, true and false. */
enum node_kind { NODE_PASS, NODE_ACTION, NODE_TEST, NODE_RETURN };

/**
 * struct node - a statement, a term of a condition, or a point between those
 * @kind: what it is
 * @scope: the function that it is in, as numbered in the debug chunk
 * @first: its first token
 * @end: one past its last
 * @statement: the first token of the statement that it is a part of
 * @macro: the token of the likely() or unlikely() around it and other terms, or 0.  The
 *	code of all those is filed under that token.
 * @next: the nodes that can follow it in its own function
 * @nr_next: how many those are
 * @door: the NODE_PASS that alone leads to it
 * @inlined: what follows it in place of @next, on the way into or out of an inlined call, or 0
 * @exit: for a NODE_TEST of an "if" or a switch, where its arms meet
 * @variable: the token of the variable that it sets, or 0
 * @error: the negative errno that it makes, SOME_ERRNO, or 0
 * @truth: for a return of a constant that could be a bool, 1 + that, or else 0
 * @is_goto: for a NODE_PASS, that it is a goto
 * @ends_arm: for a NODE_PASS, that it is a jump, or where arms or forward jumps meet
 * @picks: for a NODE_TEST, that it is the condition of a "?:"
 * @is_switch: for a NODE_TEST, that it is a switch
 */
struct node {
	enum node_kind kind;
	int scope, first, end, statement, macro;
	int *next, nr_next;
	int door, inlined, exit;
	int variable, error, truth;
	bool is_goto, ends_arm, picks, is_switch;
};

/* The tokens and nodes of one scope.  It has no @entry if its text could not be read. */
struct outline_scope {
	int first_token, end_token;
	int entry, end_node;
	int call;		/* the node that it is inlined in, or 0 */
	int same_as;		/* the scope with its nodes: itself, or one with the same text */
	int named_by;		/* the innermost scope that is the same as this */
};

/* The first two tokens and the first node stand for none. */
struct outline {
	struct token *tokens;
	struct node *nodes;
	struct outline_scope *scopes;
	int nr_tokens, nr_nodes, nr_scopes;
};

/* A term without the brackets, hints, "!" and IS_ERR() around it. */
struct core {
	const struct token *first, *end;
	bool negated, is_err, is_likely;
};

/* tokens.c */

void read_tokens(struct outline *outline, const struct debug_chunk *const *parts, int nr_parts,
		 int scope);
bool token_is(const struct token *token, const char *text);
bool same_token(const struct token *a, const struct token *b);
bool is_word(const struct token *token);
bool is_hint(const struct token *token);
bool is_converter(const struct token *token);
int token_at(const struct outline *outline, int scope, int line, int column);
int error_at(const struct outline *outline, int token);

/* parse.c */

void parse_scope(struct outline *outline, int scope, bool clang, bool predicate);
int closing(const struct outline *outline, int token, int end);

/* sentinels.c */

bool take_minus_one_for_eperm(struct outline *outline);

/* outline.c */

bool make_outline(struct outline *outline, const struct debug_chunk *const *parts, int nr_parts,
		  bool predicate);
void free_outline(struct outline *outline);
int successors(const struct outline *outline, int node, const int **next);
int landing(const struct outline *outline, int node);
int node_above(const struct outline *outline, int node);
bool mentions(const struct outline *outline, int node, const struct token *token);
bool is_lent(const struct outline *outline, int node, const struct token *name);
struct core core_of(const struct outline *outline, const struct node *term);
int first_term(const struct outline *outline, int node);
int next_term(const struct outline *outline, int node);
int assignment_for(const struct outline *outline, int node);
int source_of(const struct outline *outline, int node);
bool is_variable(const struct outline *outline, int node);
bool same_text(const struct outline *outline, int a, int b);

#endif /* BRANCHSNAP_OUTLINE_H */
