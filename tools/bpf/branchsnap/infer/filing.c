// SPDX-License-Identifier: GPL-2.0
/*
 * Filing a function's instructions under the nodes of its outline.
 */
#include <ctype.h>
#include <string.h>

#include "infer/filing.h"
#include "infer/trace.h"

const struct spot *spot_of(const struct function *function, const struct insn *insn)
{
	return &function->filing->spots[insn - function->insns];
}

/* @node if it is a test, or else the nearest test that its function is inlined in, or 0. */
int test_above(const struct outline *outline, int node)
{
	while (node && outline->nodes[node].kind != NODE_TEST)
		node = node_above(outline, node);

	return node;
}

/* Is @node the node @outer, or in a function that is inlined there? */
bool is_within(const struct outline *outline, int node, int outer)
{
	while (node && node != outer)
		node = node_above(outline, node);

	return node;
}

bool has_test(const struct tests *tests, int node)
{
	for (int i = 0; i < tests->nr; i++)
		if (tests->nodes[i] == node)
			return true;

	return false;
}

void add_test(struct tests *tests, int node)
{
	if (has_test(tests, node))
		return;

	tests->full |= node && tests->nr == MAX_TESTS;
	if (node && tests->nr < MAX_TESTS)
		tests->nodes[tests->nr++] = node;
}

/* A call, or a store that others can see.  The compiler does not move a check across those. */
bool has_effect(const struct arch *arch, const struct insn *insn)
{
	for (const struct op *op = insn->ops; op < insn->ops + insn->nr_ops; op++)
		if (op->to.kind == MEMORY && op->to.reg != arch->stack)
			return true;

	return insn->flow == FLOW_CALL;
}

/* The test for which @insn reads memory, or 0. */
int loaded_for(const struct arch *arch, const struct function *function, const struct insn *insn)
{
	const struct outline *outline = function->filing->outline;
	const struct spot *spot = spot_of(function, insn);

	for (const struct op *op = insn->ops; op < insn->ops + insn->nr_ops; op++)
		if (op->a.kind == MEMORY && op->a.reg != arch->stack &&
		    !outline->tokens[spot->token].glue)
			return test_above(outline, spot->node);

	return 0;
}

/* Add the test that @spot is in.  Inside a likely(), it could be in any of the terms there. */
static void add_tests_at(const struct outline *outline, const struct spot *spot,
			 struct tests *tests)
{
	int test = test_above(outline, spot->node);
	const struct outline_scope *scope = &outline->scopes[outline->nodes[test].scope];

	add_test(tests, test);
	for (int i = scope->entry; outline->nodes[test].macro && i < scope->end_node; i++)
		if (outline->nodes[i].macro == outline->nodes[test].macro)
			add_test(tests, i);
}

/* Is @node a term of the same condition as @term, or inlined in one? */
bool is_in_condition(const struct outline *outline, int node, int term)
{
	while (node && outline->nodes[node].statement != outline->nodes[term].statement)
		node = node_above(outline, node);

	return node;
}

/* Of a test and another that is inlined in it, keep the inner. */
static void drop_outer(const struct outline *outline, struct tests *tests)
{
	int kept = 0;

	for (int i = 0; i < tests->nr; i++) {
		bool outer = false;

		for (int j = 0; j < tests->nr; j++)
			outer |= is_within(outline, node_above(outline, tests->nodes[j]),
					   tests->nodes[i]);
		if (!outer)
			tests->nodes[kept++] = tests->nodes[i];
	}

	tests->nr = kept;
}

static bool compares(const struct insn *insn)
{
	return insn->nr_ops && (insn->ops->code == OP_COMPARE ||
				insn->ops->code == OP_COMPARE_UNSIGNED);
}

/*
 * Find the @tests that @insn is filed under.  A branch's own position tells the condition,
 * but those of its operands, since the branch before it, tell better which of the terms.
 */
void filed_tests(const struct arch *arch, const struct function *function, const struct insn *insn,
		 struct tests *tests)
{
	const struct outline *outline = function->filing->outline;
	const struct spot *own = spot_of(function, insn);
	struct slice slice = slice_of(arch, insn);
	int test = insn->flow == FLOW_NEXT ? 0 : test_above(outline, own->node);

	*tests = (struct tests) {};

	for (const struct insn *at = insn; slice.wanted && at > function->insns &&
	     function->ways_in[at - function->insns] < 2 &&
	     (at[-1].flow == FLOW_NEXT || at[-1].flow == FLOW_CALL);) {
		const struct spot *spot = spot_of(function, --at);

		if (is_operand(&slice, at) &&
		    (!test || (!outline->tokens[spot->token].glue &&
			       is_in_condition(outline, spot->node, test)) ||
		     (compares(at) && !is_in_condition(outline, spot->node, test))))
			add_tests_at(outline, spot, tests);
	}

	drop_outer(outline, tests);
	if (!tests->nr)
		add_tests_at(outline, own, tests);
}

/* Does @insn stand for a test by itself?  One that only sets a flag is a part of another. */
static bool is_fork(const struct function *function, const struct insn *insn)
{
	for (const struct op *op = insn->ops; op < insn->ops + insn->nr_ops; op++)
		if (op->code == OP_SELECT && op->to.reg < REG_FLAGS && op->a.kind == REGISTER &&
		    op->b.kind == REGISTER)
			return true;

	return is_branch(insn) || spot_of(function, insn)->patch_site;
}

static void count_code(const struct arch *arch, struct function *function)
{
	struct filing *filing = function->filing;
	struct tests tests, last_tests = {};
	struct spot *last = NULL;
	bool in_a_row = false;

	filing->has = must(calloc(filing->outline->nr_nodes, 1));

	for (struct insn *insn = function->insns; insn < function->insns + function->nr_insns;
	     insn++) {
		struct spot *spot = &filing->spots[insn - function->insns];
		bool split;

		if (has_effect(arch, insn))
			filing->has[spot->node] |= HAS_EFFECT;
		filing->has[loaded_for(arch, function, insn)] |= HAS_LOAD;
		if (insn->flow == FLOW_CALL)
			filing->has[spot->node] |= HAS_CALL;
		if (has_effect(arch, insn) || (insn->flow != FLOW_NEXT && !insn->condition.flags))
			in_a_row = false;
		if (!is_fork(function, insn))
			continue;

		filed_tests(arch, function, insn, &tests);
		if (!tests.nr && !spot->node && in_a_row)
			continue;

		split = last && spot->node == last->node && spot->token == last->token;
		for (int i = 0; i < tests.nr; i++) {
			int node = tests.nodes[i];

			split |= has_test(&last_tests, node);
			filing->has[node] |= HAS_FORK;
			while ((node = node_above(filing->outline, node)))
				filing->has[node] |= HAS_INNER_FORK;
		}

		spot->split = split;
		spot->doubled = split && in_a_row && function->ways_in[insn - function->insns] < 2;
		if (split) {
			last->split = true;
			last->doubled |= spot->doubled;
		}

		in_a_row = is_branch(insn) && insn->condition.flags;
		last = spot;
		last_tests = tests;
	}
}

static bool is_patchable(const char *file)
{
	return is_primitive(file) && (strstr(file, "jump_label") || strstr(file, "feature") ||
				      strstr(file, "alternative") || strstr(file, "/mmu.h"));
}

/* A function that a macro defines has no text to read, and is like a primitive. */
static bool is_unread(const struct filing *filing, const struct debug_chunk *debug, int scope)
{
	const struct debug_scope *about = &scopes_of(debug)[scope];

	return !filing->outline->scopes[filing->outline->scopes[scope].same_as].entry &&
	       !is_primitive(text_of(debug, about->file)) &&
	       (about->source || debug->flags & DEBUG_NO_SOURCE) &&
	       (!scope || !isupper((unsigned char)*text_of(debug, about->source)));
}

static int token_in(const struct outline *outline, const struct debug_chunk *debug, int scope,
		    const struct debug_row *row)
{
	if (row->file != scopes_of(debug)[scope].file)
		return 0;

	return token_at(outline, scope, row->line, row->column);
}

/* A row may be in another scope than the ranges say.  Then take it if only one can have it. */
static int token_for(const struct outline *outline, const struct debug_chunk *debug, int scope,
		     const struct debug_row *row)
{
	int found = 0, token;

	for (int i = scope;; i = scopes_of(debug)[i].parent) {
		token = token_in(outline, debug, i, row);
		if (token || !i)
			break;
	}

	for (int i = 1; !token && i < outline->nr_scopes; i++) {
		int other = token_in(outline, debug, i, row);

		if (other && found && other != found)
			return 0;
		found = found ?: other;
	}

	return token ?: found;
}

static struct spot spot_at(const struct filing *filing, const struct debug_chunk *debug, int scope,
			   const struct insn *insn, __u32 offset)
{
	const struct debug_row *row = row_at(debug, offset);
	const struct outline *outline = filing->outline;
	struct spot spot = {};

	/* The code after a patch site may be left under its line. */
	spot.patch_site = row && is_patchable(text_of(debug, row->file)) &&
			  (insn->nop || (insn->flow == FLOW_JUMP && !insn->condition.flags &&
					 (!offset || row != row_at(debug, offset - 1))));
	spot.unread = !outline || is_unread(filing, debug, scope);
	if (!outline || !row)
		return spot;

	if (row->line && !is_primitive(text_of(debug, row->file)))
		spot.token = token_for(outline, debug, scope, row);
	if (!spot.token && !scope)
		spot.token = token_in(outline, debug, scope, row);
	spot.node = outline->tokens[spot.token].node ?: outline->scopes[scope].call;
	return spot;
}

static void file_part(struct function *function, int part)
{
	const struct debug_chunk *debug = function->filing->parts[part];
	const struct symbol *symbol = function->parts[part];
	const struct debug_range *range = ranges_of(debug);
	__u32 size = symbol->end - symbol->addr;
	int *scopes = must(calloc(size, sizeof(*scopes)));
	long left = 64L * size;

	for (; range < ranges_of(debug) + debug->nr_ranges; range++)
		for (__u32 at = range->start; at < range->end && at < size && left-- > 0; at++)
			scopes[at] = range->scope;

	for (int i = 0; i < function->nr_insns; i++) {
		const struct insn *insn = &function->insns[i];
		__u64 offset = insn->addr - symbol->addr;

		if (offset < size)
			function->filing->spots[i] = spot_at(function->filing, debug,
							     scopes[offset], insn, offset);
	}

	free(scopes);
}

static bool has_text(const struct function *function)
{
	const struct debug_chunk *const *parts = function->filing->parts;

	for (int i = 0; i < function->nr_parts; i++)
		if (!parts[i]->nr_rows || parts[i]->flags & DEBUG_DIFFERS ||
		    parts[i]->nr_scopes != parts[0]->nr_scopes)
			return false;

	return function->nr_parts;
}

/* NULL if some of the function's debug info has to be wished for. */
struct filing *filing_of(struct inquiry *inquiry, struct function *function)
{
	struct filing *filing, fresh = {};
	bool complete = true;

	if (function->filing)
		return function->filing;

	for (int i = 0; i < function->nr_parts; i++) {
		fresh.parts[i] = debug_of(inquiry, function->parts[i]->addr);
		complete &= !!fresh.parts[i];
	}
	if (!complete)
		return NULL;

	filing = must(malloc(sizeof(*filing)));
	*filing = fresh;
	function->filing = filing;
	filing->spots = must(calloc(function->nr_insns + 1, sizeof(*filing->spots)));

	if (has_text(function)) {
		filing->outline = must(malloc(sizeof(*filing->outline)));
		complete = make_outline(filing->outline, filing->parts, function->nr_parts,
					function->parts[0]->about->kind == RESULT_BOOL);
		inquiry->budget -= filing->outline->nr_tokens;
	}
	if (!complete) {
		free_outline(filing->outline);
		free(filing->outline);
		filing->outline = NULL;
	}

	for (int i = 0; i < function->nr_parts; i++)
		file_part(function, i);
	for (int i = 0; i < function->nr_insns; i++)
		filing->partial |= filing->spots[i].unread;
	if (filing->outline)
		count_code(inquiry->image->arch, function);

	return filing;
}

void free_filing(struct filing *filing)
{
	if (!filing)
		return;

	if (filing->outline)
		free_outline(filing->outline);
	free(filing->outline);
	free(filing->spots);
	free(filing->has);
	free(filing);
}

bool is_patch_site(struct inquiry *inquiry, struct function *function, const struct insn *insn)
{
	return insn->flow == FLOW_JUMP && filing_of(inquiry, function) &&
	       spot_of(function, insn)->patch_site;
}

/* The line at which @node begins.  @addr is the instruction that stands for it. */
struct line line_of_node(const struct function *function, int node, __u64 addr)
{
	const struct outline *outline = function->filing->outline;
	const struct debug_chunk *debug = function->filing->parts[0];
	const struct node *about = &outline->nodes[node];
	int named_by = outline->scopes[about->scope].named_by;
	const struct debug_scope *scope = &scopes_of(debug)[named_by];

	return (struct line) {
		debug, addr, named_by, outline->tokens[about->first].line,
		text_of(debug, scope->name), text_of(debug, scope->file), false
	};
}
