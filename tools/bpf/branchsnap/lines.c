// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the source line of a check.  Code is FILED under the line that the debug
 * info gives for it.
 *
 * The line of its branch is the best evidence, but it misleads in four ways.  GCC
 * files the test of b in "a && b" under the operator, which may end the line before.
 * It merges checks that have the same consequence, under the line of one of them.
 * Where two checks end in the same test, it keeps one copy for both.  And a check
 * that has become a conditional move is filed under its "return".
 */
#include <string.h>

#include "explain.h"

/* Merged checks are neighbours, so look only this many lines and instructions each way. */
#define NEAR_LINES	12
#define NEAR_INSNS	48
#define MAX_STATEMENTS	32
#define IF_LINES	6
/* A lone test is filed under the parenthesis of its "if", which is seldom beyond this column. */
#define IF_COLUMNS	12
/* An operator further right than this is likely to end its line. */
#define FAR_COLUMNS	40

/* The code around a branch, and the lines at which statements begin there. */
struct vicinity {
	struct line own;
	__u64 tests[2 * NEAR_INSNS];
	int statements[MAX_STATEMENTS];
	int nr_tests, nr_statements;
	__u64 start, end;
};

/* Bit tests, atomics and the like are inlined everywhere.  The check is in their caller. */
static bool is_primitive(const char *file)
{
	return strstr(file, "include/asm") || strstr(file, "include/linux/atomic/") ||
	       strstr(file, "include/linux/err.h") || strstr(file, "include/linux/instrumented.h");
}

/* Is there an operator at @column, with nothing but a comment after it? */
static bool ends_in_operator(const char *text, int column)
{
	if (column < 1 || column > (int)strlen(text))
		return false;

	text += column - 1;
	if (strncmp(text, "&&", 2) && strncmp(text, "||", 2))
		return false;

	text += 2 + strspn(text + 2, " \t");
	return !*text || *text == '/';
}

struct line line_at(__u64 addr)
{
	const struct place *place = place_of(0, addr);
	const struct frame *frame = place->frames;
	const char *text;
	struct line line;

	if (!place->nr_frames)
		return (struct line) { .place = place };

	while (frame < place->frames + place->nr_frames - 1 && is_primitive(frame->file))
		frame++;

	line = (struct line) {
		place, frame - place->frames, frame->function ?: source_name(place->symbol),
		frame->file, frame->line
	};

	text = source_line(place, line.file, line.line);
	line.line += text && ends_in_operator(text, frame->column);
	return line;
}

/* The line near @own, in the same file, that the code at @addr is part of, or 0. */
static int line_in(__u64 addr, const struct line *own)
{
	const struct place *place = place_of(0, addr);

	for (int i = 0; i < place->nr_frames; i++)
		if (!strcmp(place->frames[i].file, own->file) &&
		    abs(place->frames[i].line - own->line) <= NEAR_LINES)
			return place->frames[i].line;

	return 0;
}

/* An instruction that does nothing counts too, as it may be a static branch that is off. */
static bool is_test(const struct insn *insn)
{
	return insn->condition.flags ||
	       (insn->flow == FLOW_NEXT && !insn->nr_ops && insn->size > 1);
}

static void look_around(struct vicinity *around, __u64 addr)
{
	const struct ksym *ksym = ksym_at(addr);
	__u64 recent[NEAR_INSNS], at;
	struct insn insn;
	int nr = 0;

	for (at = ksym->addr; at < addr && insn_at(at, &insn); at += insn.size)
		recent[nr++ % NEAR_INSNS] = at;

	around->start = nr < NEAR_INSNS ? ksym->addr : recent[nr % NEAR_INSNS];
	nr = 0;
	for (at = around->start; nr < NEAR_INSNS && at < ksym->end && insn_at(at, &insn);
	     at += insn.size) {
		nr += at >= addr;
		if (is_test(&insn))
			around->tests[around->nr_tests++] = at;
	}

	around->end = at;
}

/* The line at which the statement that has @line begins. */
static int statement_of(const struct vicinity *around, int line)
{
	int found = 0;

	for (int i = 0; i < around->nr_statements; i++)
		if (around->statements[i] <= line && around->statements[i] > found)
			found = around->statements[i];

	return found;
}

/* How many tests the statement has, and how many of those come before @addr. */
static int count_tests(const struct vicinity *around, int statement, __u64 addr, int *before)
{
	int nr = 0;

	for (int i = 0; i < around->nr_tests; i++) {
		int line = line_in(around->tests[i], &around->own);

		if (line && statement_of(around, line) == statement) {
			nr++;
			*before += around->tests[i] < addr;
		}
	}

	return nr;
}

/* The first statement that the "if" at @line guards, or NULL if there is no "if". */
static const char *consequence_of(const struct line *own, int line)
{
	const char *text = source_line(own->place, own->file, line);

	text += text ? strspn(text, "\t }") : 0;
	if (!text || (strncmp(text, "if (", 4) && strncmp(text, "else if (", 9)))
		return NULL;

	for (int i = 0; text && i < IF_LINES; text = source_line(own->place, own->file, line + ++i))
		if (strchr(text, ';'))
			return text + strspn(text, "\t ");

	return "";
}

/* May @other, which has no test of its own, be a check that is merged with @statement? */
static bool may_be_merged(const struct vicinity *around, int statement, int other)
{
	const struct line *own = &around->own;
	const char *ours, *theirs;

	/* Without the source, guess: a check is an earlier statement that takes two lines. */
	if (!source_line(own->place, own->file, statement))
		return statement_of(around, other + 1) == other && other < statement &&
		       !is_declaration(own->place, own->file, other);

	ours = consequence_of(own, statement);
	theirs = consequence_of(own, other);
	return ours && theirs && !strncmp(ours, theirs, strcspn(ours, ";") + 1);
}

/* The statement before @statement (@direction is -1) or after it (1), or 0. */
static int neighbour(const struct vicinity *around, int statement, int direction)
{
	int found = 0;

	for (int i = 0; i < around->nr_statements; i++) {
		int distance = (around->statements[i] - statement) * direction;

		if (distance > 0 && (!found || distance < (found - statement) * direction))
			found = around->statements[i];
	}

	return found;
}

static bool is_merged(const struct vicinity *around, int statement, int other)
{
	int unused = 0;

	return other && may_be_merged(around, statement, other) &&
	       !count_tests(around, other, 0, &unused);
}

/* The checks that the branch at @addr may stand for, in their order.  Return: how many. */
static int find_merged(struct vicinity *around, __u64 addr, int *checks, int *likeliest)
{
	int statement, other, tests, nr = 0, before = 0;

	around->nr_statements = statements_in(around->start, around->end, around->own.file,
					      around->own.line, NEAR_LINES, around->statements,
					      MAX_STATEMENTS);
	statement = statement_of(around, around->own.line);
	if (!statement)
		return 0;

	for (other = statement; is_merged(around, statement, neighbour(around, other, -1));)
		other = neighbour(around, other, -1);
	for (; other < statement; other = neighbour(around, other, 1))
		checks[nr++] = other;

	*likeliest = nr;
	checks[nr++] = around->own.line;

	/* With a branch for each, the compiler tends to keep their order. */
	tests = nr > 1 ? count_tests(around, statement, addr, &before) : 0;
	if (tests == nr) {
		if (source_line(around->own.place, around->own.file, statement))
			*likeliest = before;
		return nr;
	}

	while (is_merged(around, statement, other = neighbour(around, other, 1)))
		checks[nr++] = other;

	return nr;
}

/*
 * Two checks can share one copy of their last test.  If the code that ran up to @check
 * began a different check from the one that its branch is filed under, return the line of
 * that other check.  Otherwise return 0.
 */
static int find_sharer(const struct vicinity *around, const struct cause *check)
{
	const struct line *own = &around->own;
	int statement = statement_of(around, own->line), begun[MAX_STATEMENTS], nr = 0, unused = 0;

	for (int i = 0; i < 2 && !nr && check->before[i].start; i++)
		nr = statements_in(check->before[i].start, check->before[i].end + 1, own->file,
				   own->line, NEAR_LINES, begun, MAX_STATEMENTS);

	for (int i = 0; i < nr; i++)
		if (begun[i] == statement)
			return 0;

	if (!nr || !statement || !count_tests(around, begun[nr - 1], 0, &unused))
		return 0;

	return !source_line(own->place, own->file, statement) ||
	       may_be_merged(around, statement, begun[nr - 1]) ? begun[nr - 1] : 0;
}

/* Without the source: may the branch be filed under an operator that ends its line? */
static bool may_continue(const struct vicinity *around)
{
	const struct line *own = &around->own;
	int statement = statement_of(around, own->line), unused = 0;
	int column = own->place->frames[own->frame].column;

	if (source_line(own->place, own->file, own->line))
		return false;

	/* Macros such as current_cred() put statements inside a condition. */
	if (column > FAR_COLUMNS)
		return true;

	return statement_of(around, own->line + 1) == statement &&
	       (column > IF_COLUMNS || own->line != statement ||
		count_tests(around, statement, 0, &unused) > 1);
}

static int lines_of_branch(const struct cause *check, struct line *lines)
{
	struct vicinity around = { .own = line_at(check->addr) };
	int checks[MAX_STATEMENTS], nr, found, likeliest = 0;

	for (int i = 0; i < MAX_LINES; i++)
		lines[i] = around.own;
	if (!lines->file)
		return 0;

	look_around(&around, check->addr);
	nr = find_merged(&around, check->addr, checks, &likeliest);
	if (!nr) {
		checks[0] = around.own.line;
		nr = 1;
	}

	lines->line = find_sharer(&around, check);
	found = !!lines->line;

	/* Add the likeliest line, and then its neighbours, nearest first. */
	for (int i = 0; i < 2 * nr && found < MAX_LINES; i++) {
		int index = likeliest + (i % 2 ? -(i + 1) / 2 : i / 2);

		if (index >= 0 && index < nr)
			lines[found++].line = checks[index];
		if (!i && may_continue(&around))
			lines[found++].line = around.own.line + 1;
	}

	return found;
}

/* The comparison whose outcome the conditional move at @addr takes, or else @addr. */
static __u64 comparison_for(__u64 addr)
{
	struct insn move, insn;
	__u64 found = addr;

	if (!insn_at(addr, &move) || move.flow != FLOW_NEXT || !move.condition.flags)
		return addr;

	for (__u64 at = ksym_at(addr)->addr; at < addr && insn_at(at, &insn); at += insn.size)
		for (struct op *op = insn.ops; op < insn.ops + insn.nr_ops; op++)
			if (op->to.kind == REGISTER && op->to.reg == move.condition.reg)
				found = at;

	return found;
}

/* The constant of a function's only "return" is often filed under the brace after it. */
static void avoid_brace(struct line *line)
{
	const char *text = source_line(line->place, line->file, line->line);

	line->line -= text && *text == '}';
}

/* Without the source: only a switch has its tests filed under the statement's first column. */
static bool is_switch(const struct line *line)
{
	const char *text = source_line(line->place, line->file, line->line);

	if (text)
		return is_switch_line(text);

	return begins_statement(line->place, &line->place->frames[line->frame]);
}

static bool is_filed_under(__u64 addr, const struct line *line)
{
	struct line own = line_at(addr);

	return own.line == line->line && own.file && !strcmp(own.file, line->file);
}

/* The line of the function's next switch on the same expression as the one at @own, or 0. */
static int find_twin(const struct line *own)
{
	const char *ours = source_line(own->place, own->file, own->line), *text;

	for (int line = own->line + 1; (text = source_line(own->place, own->file, line)); line++) {
		if (*text == '}')
			break;
		if (!strcmp(text + strspn(text, "\t"), ours + strspn(ours, "\t")))
			return line;
	}

	return 0;
}

/*
 * If @check is part of a switch, add the tests that it may stand for to its @nr @lines.
 *
 * The compiler can let one switch choose the case of a later one too.  And a switch might
 * merely pick the errno for a test that has already failed: one around it, or one in a case,
 * which the compiler has moved to the front.
 */
static int doubt_switch(const struct cause *check, struct line *lines, int nr)
{
	struct line own = line_at(check->addr), twin = own;

	if (!is_switch(&own))
		return nr;

	twin.line = find_twin(&own);
	if (twin.line && nr < MAX_LINES)
		lines[nr++] = twin;

	for (int i = 0; i < check->nr_bypasses; i++) {
		struct cause test = { .addr = check->bypasses[i].test };
		struct line more[MAX_LINES];
		int found;

		if (is_filed_under(test.addr, &own) ||
		    !is_filed_under(check->bypasses[i].next, &own))
			continue;

		found = lines_of_branch(&test, more);
		for (int j = 0; j < found && nr < MAX_LINES; j++)
			lines[nr++] = more[j];
	}

	return nr;
}

/* The @lines of @check, likeliest first.  Return: how many, up to MAX_LINES. */
int lines_of(const struct cause *check, struct line *lines)
{
	struct line test = line_at(comparison_for(check->addr));
	int nr = lines_of_branch(check, lines);

	if (nr && check->kind == CAUSE_ALWAYS)
		avoid_brace(lines);
	if (nr)
		nr = doubt_switch(check, lines, nr);

	for (int i = 0; i < nr; i++)
		if (!test.file || test.place == lines->place || test.line == lines[i].line)
			return nr;

	if (nr) {
		memmove(lines + 1, lines, (MAX_LINES - 1) * sizeof(*lines));
		lines[0] = test;
	}

	return nr + (nr && nr < MAX_LINES);
}
