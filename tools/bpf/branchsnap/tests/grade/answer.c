// SPDX-License-Identifier: GPL-2.0
/*
 * Reading a line of the tool's JSON.  Each function takes the start of a value, and may be
 * given NULL for one that is missing.
 */
#include <string.h>

#include "grade.h"

/* Return: the comma or bracket after @value, or NULL if there is none. */
static const char *end_of(const char *value)
{
	bool quoted = false;
	int depth = 0;

	for (const char *c = value; *c; c++) {
		if (quoted && *c == '\\' && c[1])
			c++;
		else if (*c == '"')
			quoted = !quoted;
		else if (!quoted && !depth && strchr(",]}", *c))
			return c;
		else if (!quoted)
			depth += (*c == '[' || *c == '{') - (*c == ']' || *c == '}');
	}

	return NULL;
}

static const char *first_in(const char *value)
{
	return value && strchr("[{", *value) && !strchr("]}", value[1]) ? value + 1 : NULL;
}

static const char *next_after(const char *value)
{
	const char *end = end_of(value);

	return end && *end == ',' ? end + 1 : NULL;
}

static const char *member(const char *object, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = first_in(object); at; at = next_after(at))
		if (*at == '"' && !strncmp(at + 1, name, length) &&
		    !strncmp(at + 1 + length, "\":", 2))
			return at + length + 3;

	return NULL;
}

static int number(const char *value)
{
	return value ? atoi(value) : 0;
}

static bool is_shapes(const char *file)
{
	static const char name[] = "shapes.c\"";
	const char *end = file ? end_of(file) : NULL;

	return end && end - file > (int)strlen(name) &&
	       !strncmp(end - strlen(name), name, strlen(name)) &&
	       strchr("\"/", *(end - sizeof(name)));
}

static bool parse_lines(const char *list, struct lines *lines)
{
	*lines = (struct lines) {};

	for (const char *at = first_in(list); at; at = next_after(at)) {
		int line = number(member(at, "line"));

		if (lines->nr == ARRAY_SIZE(lines->line))
			return false;
		lines->line[lines->nr++] = is_shapes(member(at, "file")) ? line : -line;
	}

	return true;
}

/* Return: false if @json is no failure, or names more than three lines in a list. */
bool parse_answer(const char *json, struct answer *answer)
{
	answer->tid = number(member(json, "tid"));
	answer->result = number(member(json, "result"));

	return member(json, "syscall") &&
	       parse_lines(member(json, "decided_by"), &answer->decided_by) &&
	       parse_lines(member(json, "because"), &answer->because);
}
