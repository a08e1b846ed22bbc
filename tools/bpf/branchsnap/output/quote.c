// SPDX-License-Identifier: GPL-2.0
/*
 * Quoting the source.
 */
#include <string.h>

#include "output/output.h"

/* How many lines of a statement are printed before and after the one that has decided. */
#define LINES_BEFORE	3
#define LINES_AFTER	4
#define LINE_SIZE	(2 * COLUMNS)

/* Copy the line @number near @line, without tabs.  Return: false if there is no text for it. */
static bool get_line(char *to, const struct line *line, int number)
{
	int length, column = 0;
	const char *text = source_line(line->debug, line->scope, number, &length);

	for (int i = 0; text && i < length && column + 8 < LINE_SIZE; i++) {
		do
			to[column++] = text[i] == '\t' ? ' ' : text[i];
		while (text[i] == '\t' && column % 8);
	}

	to[column] = '\0';
	return text && !(line->debug->flags & DEBUG_DIFFERS);
}

/* Is @next the rest of an expression that @line has begun? */
static bool goes_on(const char *line, const char *next)
{
	next += strspn(next, " ");
	return *line && (strchr("&|,(=?", line[strlen(line) - 1]) ||
			 !strncmp(next, "&&", 2) || !strncmp(next, "||", 2));
}

/* The case that follows a switch is seldom the one that was taken. */
static bool ends_quote(const char *line)
{
	return strchr(line, ';') || !strncmp(line + strspn(line, " "), "switch (", 8);
}

/* Print the whole test that @line is a part of, and the statement that it guards. */
void quote_statement(struct printer *printer, const struct line *line)
{
	char lines[LINES_BEFORE + 1 + LINES_AFTER][LINE_SIZE];
	int digits = snprintf(NULL, 0, "%d", line->line + LINES_AFTER);
	int first = LINES_BEFORE, last = first;
	size_t indent = COLUMNS;
	bool several;

	if (!get_line(*lines, line, line->line))
		return;

	for (int i = 0; i <= LINES_BEFORE + LINES_AFTER; i++)
		get_line(lines[i], line, line->line - first + i);

	while (first && goes_on(lines[first - 1], lines[first]))
		first--;
	while (last < LINES_BEFORE + LINES_AFTER && !ends_quote(lines[last]) && *lines[last + 1])
		last++;

	for (int i = first; i <= last; i++)
		if (*lines[i] && strspn(lines[i], " ") < indent)
			indent = strspn(lines[i], " ");

	several = first < LINES_BEFORE || goes_on(lines[LINES_BEFORE], lines[LINES_BEFORE + 1]);
	for (int i = first; i <= last && indent < COLUMNS; i++) {
		lines[i][indent + COLUMNS - digits - 8] = '\0';
		fprintf(printer->out, "    %*d %c  ", digits, line->line - LINES_BEFORE + i,
			i == LINES_BEFORE && several ? '>' : '|');
		print_text(printer->out, *lines[i] ? lines[i] + indent : "", false);
		fputc('\n', printer->out);
	}
}

/* Print just @line, as one of many. */
void quote_term(struct printer *printer, const struct line *line)
{
	char text[LINE_SIZE];

	if (get_line(text, line, line->line))
		print_wrapped(printer->out, "    ", "%d |  %s", line->line,
			      text + strspn(text, " "));
}

void quote_line(struct printer *printer, const struct line *line, const char *doubt)
{
	char text[LINE_SIZE];

	if (!get_line(text, line, line->line)) {
		if (!printer->warned && line->debug->flags & (DEBUG_DIFFERS | DEBUG_NO_SOURCE)) {
			fflush(printer->out);
			warnx("some source files are %s: give the build directory to --kernel-dir",
			      line->debug->flags & DEBUG_DIFFERS ? "not those that were compiled" :
								   "missing");
			printer->warned = true;
		}
		return;
	}

	/* The stack protector's test has the line of a closing brace. */
	if (text[strspn(text, " }")])
		print_wrapped(printer->out, "      ", "%s%s:%d | %s", doubt, basename(line->file),
			      line->line, text + strspn(text, " "));
}
