// SPDX-License-Identifier: GPL-2.0
/*
 * The source lines of the tests and calls that a list of branches has run through.  The compiler
 * merges and moves other instructions, so their lines can be of statements that never ran.
 */
#include <string.h>

#include "infer/refusals.h"
#include "infer/trace.h"

/* More bytes of straight code than this between two branches are taken for a gap. */
#define MAX_STRETCH	4096
#define BUDGET		4000000

static void add_line(struct listing *listing, int branch, bool or_else, struct line line)
{
	for (int i = listing->nr; line.file && i-- && listing->lines[i].branch == branch;) {
		const struct listed_line *old = &listing->lines[i];

		if (old->line.line == line.line && !strcmp(old->line.file, line.file))
			return;
		if (!old->or_else)
			break;
	}

	if (line.file) {
		listing->lines = grow(listing->lines, listing->nr, sizeof(*listing->lines));
		listing->lines[listing->nr++] = (struct listed_line) { branch, or_else, line };
	}
}

/* Could one branch serve both tests?  @a leads to @b, and they have an outcome in common. */
static bool could_merge(const struct outline *outline, int a, int b)
{
	const struct node *x = &outline->nodes[a], *y = &outline->nodes[b];

	for (int i = 0; i < 4 && x->nr_next == 2 && y->nr_next == 2; i++)
		if (landing(outline, x->next[i / 2]) == b &&
		    same_text(outline, landing(outline, x->next[!(i / 2)]),
			      landing(outline, y->next[i % 2])))
			return true;

	return false;
}

static void list_test(struct inquiry *inquiry, struct function *function, const struct insn *insn,
		      struct listing *listing, int branch)
{
	const struct filing *filing = filing_of(inquiry, function);
	const struct outline *outline = filing ? filing->outline : NULL;
	struct tests tests = {};

	if (outline)
		filed_tests(inquiry->image->arch, function, insn, &tests);
	if (!tests.nr)
		return add_line(listing, branch, false, line_at(inquiry, insn->addr));

	for (int i = 0; i < tests.nr; i++) {
		const struct node *test = &outline->nodes[tests.nodes[i]];
		const struct outline_scope *scope = &outline->scopes[test->scope];

		add_line(listing, branch, i, line_of_node(function, tests.nodes[i], insn->addr));
		for (int j = scope->entry; j < scope->end_node; j++)
			if (outline->nodes[j].kind == NODE_TEST && !(filing->has[j] & HAS_FORK) &&
			    (could_merge(outline, tests.nodes[i], j) ||
			     could_merge(outline, j, tests.nodes[i])))
				add_test(&tests, j);
	}
}

/* Where the straight code that ends in the branch number @at begins. */
static __u64 start_of(const struct image *image, const struct branch_list *list, int at)
{
	const struct branch *branch = &list->branch[at];
	__u64 start = at && list->unbroken && !(branch->marks & AFTER_GAP) ? branch[-1].to :
									     branch->from;
	struct insn call;

	if (start != branch->from && branch->marks & AFTER_CALLEE &&
	    insn_at(image, branch[-1].from, &call))
		start = call.addr + call.size;

	return branch->from - start > MAX_STRETCH ? branch->from : start;
}

/* List the kernel's lines for @list.  Free @listing's, which are void if there are @wishes. */
void list_lines(const struct image *image, const struct branch_list *list, struct listing *listing,
		struct wishes *wishes)
{
	struct inquiry inquiry = { image, &(struct trace) {}, wishes, NULL, BUDGET };

	*listing = (struct listing) {};
	wishes->nr = 0;

	for (int i = 0; i < list->nr; i++) {
		const struct symbol *symbol = symbol_at(image, list->branch[i].from);
		struct function *function;
		const struct insn *insn;

		if (!symbol || !symbol->code || list->branch[i].marks & VIA_THUNK)
			continue;

		function = function_at(&inquiry, symbol->addr);
		insn = insn_in(function, start_of(image, list, i)) ?:
		       insn_in(function, list->branch[i].from);

		for (; insn && insn->addr <= list->branch[i].from;
		     insn = insn_in(function, insn->addr + insn->size)) {
			if (insn->condition.flags)
				list_test(&inquiry, function, insn, listing, i);
			else if (insn->flow == FLOW_CALL)
				add_line(listing, i, false, line_at(&inquiry, insn->addr));
		}
	}

	end_inquiry(&inquiry);
}
