// SPDX-License-Identifier: GPL-2.0
/*
 * The lines that a fork may stand for, by the debug info alone.  Without the source, nothing
 * tells which tests have lost their branches, so the verdict cannot be sure.
 */
#include "infer/causes.h"

#define NEAR_LINES	12
/* A lone test is filed under the parenthesis of its "if", which is seldom beyond this column. */
#define IF_COLUMNS	12

static bool is_near(const struct line *a, const struct line *b)
{
	return a->file && (!b->file || (a->debug == b->debug && a->scope == b->scope &&
					abs(a->line - b->line) <= NEAR_LINES));
}

static bool begins_statement(const struct line *line, int number)
{
	const struct debug_row *row = line->debug->rows;

	for (; row < line->debug->rows + line->debug->nr_rows; row++)
		if (row->begins_statement && (int)row->line == number &&
		    text_of(line->debug, row->file) == line->file)
			return true;

	return false;
}

/* GCC files the test of b in "a && b" under the operator, which may end the line before. */
static bool may_continue(struct inquiry *inquiry, const struct line *line)
{
	struct place place;

	find_place(inquiry->image, line->addr, &place);
	for (int i = 0; i < place.nr_frames; i++)
		if (place.frames[i].scope == line->scope)
			return !(line->debug->flags & DEBUG_CLANG) &&
			       place.frames[i].column > IF_COLUMNS &&
			       !begins_statement(line, line->line + 1);

	return false;
}

/* Add, as forms of @cause, the lines of the instruction at the end of @trail and its operands. */
void guess_lines(struct search *search, const struct trail *trail, struct cause cause)
{
	struct inquiry *inquiry = search->visit->inquiry;
	struct line own = line_at(inquiry, trail->insns[0]->addr);
	struct slice slice = slice_of(inquiry->image->arch, trail->insns[0]);
	int rank = cause.rank;

	search->guessed = true;
	cause.line = own;
	cause.rank += trail->insns[0]->flow == FLOW_NEXT;
	add_cause(search, cause);

	for (int i = 1; i < trail->nr && slice.wanted && !is_branch(trail->insns[i]); i++) {
		if (!is_operand(&slice, trail->insns[i]))
			continue;

		cause.line = line_at(inquiry, trail->insns[i]->addr);
		cause.rank = rank + (trail->insns[0]->flow != FLOW_NEXT);
		if (is_near(&cause.line, &own) ||
		    (cause.line.file && trail->insns[0]->flow == FLOW_NEXT))
			add_cause(search, cause);
	}

	if (own.file && may_continue(inquiry, &own)) {
		cause.line = own;
		cause.line.line++;
		cause.rank = rank + 1;
		add_cause(search, cause);
	}
}
