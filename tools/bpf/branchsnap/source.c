// SPDX-License-Identifier: GPL-2.0
/*
 * Reading and printing source lines.
 */
#include <limits.h>
#include <string.h>

#include "explain.h"

/* More bytes of straight code than this between two branches are taken for a gap. */
#define MAX_STRETCH	4096
/* How many lines of a statement are printed before and after the one that has decided. */
#define LINES_BEFORE	3
#define LINES_AFTER	4

/* The file that was read last. */
static struct {
	char path[PATH_MAX];
	char *text, **lines;
	int nr;
} source;

static void read_source(void)
{
	FILE *file = fopen(source.path, "re");
	size_t size = 0;

	free(source.text);
	source.text = NULL;
	source.nr = 0;
	if (!file)
		return;

	for (char *rest = getdelim(&source.text, &size, '\0', file) > 0 ? source.text : NULL;
	     rest;) {
		source.lines = grow(source.lines, source.nr, sizeof(*source.lines));
		source.lines[source.nr++] = strsep(&rest, "\n");
	}

	fclose(file);
}

/* The text of a line, or NULL.  Valid until a line of another file is asked for. */
const char *source_line(const struct place *place, const char *file, int line)
{
	const char *directory = place->object ? NULL : options.kernel_dir;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s",
		 *file == '/' ? "" : directory ?: place->directory ?: ".", file);
	if (strcmp(path, source.path)) {
		strcpy(source.path, path);
		read_source();
	}

	return line >= 1 && line <= source.nr ? source.lines[line - 1] : NULL;
}

static bool has_source(const struct place *place, const char *file, int line)
{
	static bool warned;

	if (source_line(place, file, line))
		return true;

	if (!warned) {
		fflush(stdout);
		warnx("some source files are missing: give the build directory to --kernel-dir");
	}

	warned = true;
	return false;
}

static void expand_tabs(char *to, size_t size, const char *text)
{
	size_t column = 0;

	for (; text && *text && column + 8 < size; text++) {
		do
			to[column++] = *text == '\t' ? ' ' : *text;
		while (*text == '\t' && column % 8);
	}

	to[column] = '\0';
}

/* Is @next the rest of an expression that @line has begun? */
static bool goes_on(const char *line, const char *next)
{
	next += strspn(next, " ");
	return *line && (strchr("&|,(=?", line[strlen(line) - 1]) ||
			 !strncmp(next, "&&", 2) || !strncmp(next, "||", 2));
}

bool is_switch_line(const char *text)
{
	return text && !strncmp(text + strspn(text, " \t"), "switch (", 8);
}

/* Print the whole test that @line is a part of, and the statement that it guards. */
void print_statement(const struct place *place, const char *file, int line)
{
	char lines[LINES_BEFORE + 1 + LINES_AFTER][2 * COLUMNS];
	int first = LINES_BEFORE, last = first;
	int digits = snprintf(NULL, 0, "%d", line + LINES_AFTER);
	size_t indent = COLUMNS;
	bool several;

	if (!has_source(place, file, line))
		return;

	for (int i = 0; i <= LINES_BEFORE + LINES_AFTER; i++)
		expand_tabs(lines[i], sizeof(*lines), source_line(place, file, line - first + i));

	while (first && goes_on(lines[first - 1], lines[first]))
		first--;
	/* The case that follows a switch is seldom the one that was taken. */
	while (last < LINES_BEFORE + LINES_AFTER && !strchr(lines[last], ';') && *lines[last + 1] &&
	       !is_switch_line(lines[last]))
		last++;

	for (int i = first; i <= last; i++)
		if (*lines[i] && strspn(lines[i], " ") < indent)
			indent = strspn(lines[i], " ");

	several = first < LINES_BEFORE || goes_on(lines[LINES_BEFORE], lines[LINES_BEFORE + 1]);
	for (int i = first; i <= last && indent < COLUMNS; i++) {
		lines[i][indent + COLUMNS - digits - 8] = '\0';
		printf("    %*d %c  ", digits, line - LINES_BEFORE + i,
		       i == LINES_BEFORE && several ? '>' : '|');
		print_text(stdout, *lines[i] ? lines[i] + indent : "");
		putchar('\n');
	}
}

static void print_line(const struct line *line, const char *doubt)
{
	char text[2 * COLUMNS];

	if (!has_source(line->place, line->file, line->line))
		return;

	/* The stack protector's test has the line of a closing brace. */
	expand_tabs(text, sizeof(text), source_line(line->place, line->file, line->line));
	if (text[strspn(text, " }")])
		print_wrapped("      ", "%s%s:%d | %s", doubt, basename(line->file), line->line,
			      text + strspn(text, " "));
}

/*
 * Print the lines of the tests and calls in the code from @start to @end.  The compiler
 * merges and moves other instructions, so their lines can be of statements that never ran.
 */
void print_source(pid_t pid, __u64 start, __u64 end)
{
	const struct place *place = place_of(pid, end);
	struct line lines[MAX_LINES], last = {};
	struct insn insn;

	/* We do not decode user space, so only the branch itself is sure there. */
	if (!is_kernel(end) && place->nr_frames)
		print_line(&(struct line) {
			place, 0, NULL, place->frames->file, place->frames->line
		}, "");

	if (end - start > MAX_STRETCH)
		start = end;

	for (__u64 first = start; start <= end && insn_at(start, &insn); start += insn.size) {
		struct cause check = { .addr = start, .before = { { first, start } } };
		int nr = insn.condition.flags ? lines_of(&check, lines) : 0;

		if (insn.flow == FLOW_CALL) {
			*lines = line_at(start);
			nr = !!lines->file;
		}

		if (!nr || (lines->line == last.line && !strcmp(lines->file, last.file)))
			continue;

		last = *lines;
		for (int i = 0; i < nr; i++)
			print_line(&lines[i], i ? "or " : "");
	}
}
