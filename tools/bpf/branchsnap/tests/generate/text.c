// SPDX-License-Identifier: GPL-2.0
/*
 * Writing functions in the kernel's style, and counting their lines.  A function goes to the
 * file when it is complete, and so after its callees.
 */
#include <stdarg.h>
#include <string.h>

#include "generate.h"

static const char tabs[] = "\t\t\t\t\t\t\t\t\t\t\t\t";

FILE *source;
static int lines_written;

static char *expand(const char *format, va_list args)
{
	char *string;

	return must(vasprintf(&string, format, args) < 0 ? NULL : string);
}

const char *text(const char *format, ...)
{
	const char *string;
	va_list args;

	va_start(args, format);
	string = expand(format, args);
	va_end(args);
	return string;
}

void write_lines(const char *format, ...)
{
	const char *lines;
	va_list args;

	va_start(args, format);
	lines = expand(format, args);
	va_end(args);

	fprintf(source, "%s\n", lines);
	for (lines_written++; *lines; lines++)
		lines_written += *lines == '\n';
}

static struct mark put_lines(struct function *f, char *lines)
{
	struct mark first = { f, f->nr_lines };

	for (char *line; (line = strsep(&lines, "\n")); f->nr_lines++)
		f->body = text("%s%.*s%s\n", f->body, *line ? f->indent : 0, tabs, line);

	return first;
}

/* Add lines to @f's body.  Return: the first of them. */
struct mark put(struct function *f, const char *format, ...)
{
	struct mark first;
	va_list args;

	va_start(args, format);
	first = put_lines(f, expand(format, args));
	va_end(args);
	return first;
}

struct mark open_block(struct function *f, const char *format, ...)
{
	struct mark first;
	va_list args;

	va_start(args, format);
	first = put(f, "%s {", expand(format, args));
	va_end(args);

	f->indent++;
	f->depth++;
	f->preset = 0;
	return first;
}

/* With a @closing such as "} else {", the next block begins at once. */
void close_block(struct function *f, const char *closing)
{
	bool reopens = strchr(closing, '{');

	f->indent--;
	put(f, "%s", closing);
	f->indent += reopens;
	f->depth -= !reopens;
	f->preset = 0;
}

static const char *indented(const char *lines, const char *by)
{
	const char *end = strchr(lines, '\n');

	if (!end)
		return lines;

	return text("%.*s\n%s%s", (int)(end - lines), lines, by, indented(end + 1, by));
}

/* Return: the first line of @condition. */
struct mark put_if(struct function *f, const char *condition, const char *statements)
{
	bool braces = strchr(statements, '\n');

	if (!strstr(condition, "static_branch") && !strstr(condition, "IS_ERR") && choose(HINTED))
		condition = text("unlikely(%s)", indented(condition, "\t     "));
	else
		condition = indented(condition, "    ");

	return put(f, "if (%s)%s\n\t%s%s", condition, braces ? " {" : "",
		   indented(statements, "\t"), braces ? "\n}" : "");
}

/* The statements with which @f fails, with the errno that the expression @value gives. */
const char *failure(struct function *f, const char *value)
{
	if (f->in_state)
		return text("state.error = %s;\ngoto out;", value);
	if (f->locked)
		return strcmp(value, "err") ? text("err = %s;\ngoto out;", value) : "goto out;";

	switch (f->result) {
	case AS_ERR_PTR:
		return text("return ERR_PTR(%s);", value);
	case IN_POINTER:
		return text("*errp = %s;\nreturn NULL;", value);
	case IN_CONTROL:
		return text("control->error = %s;\nreturn;", value);
	default:
		return text("return %s;", value);
	}
}

struct mark fail_if(struct function *f, const char *condition, int error)
{
	if (!f->locked || f->in_state || (f->preset != error && !choose(PRESETS_ERR)))
		return put_if(f, condition, failure(f, minus(error)));

	if (f->preset != error)
		put(f, "err = %s;", minus(error));
	f->preset = error;
	return put_if(f, condition, "goto out;");
}

/* Fail if "err" has an errno. */
void pass_on(struct function *f)
{
	f->locals |= LOCAL_ERR;
	f->preset = 0;
	put_if(f, chance(70) ? "err" : "err < 0", failure(f, "err"));
}

static struct function *new_function(struct function model)
{
	struct function *f = must(malloc(sizeof(*f)));

	*f = model;
	f->body = "";
	f->indent = 1;
	return f;
}

struct function *new_syscall(int number)
{
	return new_function((struct function) {
		.name		= text("sys_call%d", number),
		.prefix		= "",
		.result		= AS_LONG,
		.arguments	= (1 << NR_ARGUMENTS) - 1,
	});
}

struct function *new_callee(const struct function *caller, enum result result)
{
	static int number;
	struct function model = {
		.name		= text("helper%d", number++),
		.result		= result,
		.arguments	= caller->arguments & roll(1 << NR_ARGUMENTS),
		.depth		= caller->depth + 1,
	};

	if (choose(INLINED)) {
		model.prefix = chance(70) ? "static " : "static __always_inline ";
		model.linkage = "inline";
	} else {
		model.prefix = chance(50) ? "static noinline " : "noinline ";
		model.linkage = "probed";
	}

	if (!strcmp(model.linkage, "probed") && choose(UNPROBED)) {
		model.name = text("%s_notrace", model.name);
		model.linkage = "unprobed";
	}

	return new_function(model);
}

const char *call_of(const struct function *callee)
{
	return text("%s(%s%s)", callee->name, argument_list(callee->arguments, false),
		    callee->result == IN_POINTER ? ", &err" :
		    callee->result == IN_CONTROL ? ", &state" : "");
}

void write_function(struct function *f)
{
	static const char *const types[] = {
		[AS_LONG] = "long ", [AS_INT] = "int ", [AS_ERR_PTR] = "struct object *",
		[IN_POINTER] = "struct object *", [IN_CONTROL] = "void ", [AS_BOOL] = "bool ",
		[AS_NULL] = "struct object *",
	};

	write_lines("\n%s%s%s(%s%s)\n{", f->prefix, types[f->result], f->name,
		    argument_list(f->arguments, true),
		    f->result == IN_POINTER ? ", int *errp" :
		    f->result == IN_CONTROL ? ", struct control *control" : "");

	if (f->locals & LOCAL_STATE)
		write_lines("\tstruct control state = {};");
	if (f->locals & LOCAL_ITEM)
		write_lines("\tstruct object *item;");
	if (f->locals & LOCAL_ERR)
		write_lines("\tint err;");
	if (f->locals & LOCAL_OTHER)
		write_lines("\tint other;");
	if (f->locals & LOCAL_I)
		write_lines("\tint i;");
	if (f->locals)
		write_lines("%s", "");

	f->first_line = lines_written + 1;
	write_lines("%s}", f->body);
}
