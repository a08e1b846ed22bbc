// SPDX-License-Identifier: GPL-2.0
/*
 * Reading source files, and telling whether they are the ones that were compiled.
 *
 * GCC's debug info has no checksums.  But it says where each function and variable has its
 * name, and at which column each piece of code begins, and an edit makes those miss.
 */
#include <ctype.h>
#include <limits.h>
#include <search.h>
#include <string.h>
#include <sys/stat.h>

#include "image/files.h"

#define MAX_SOURCE	(16 << 20)

static int compare_sources(const void *a, const void *b)
{
	return strcmp(((const struct source *)a)->path, ((const struct source *)b)->path);
}

static void read_source(struct source *source, const char *path)
{
	struct stat status;
	char *text = NULL;
	size_t size;
	FILE *file;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || status.st_size > MAX_SOURCE)
		return;

	file = fopen(path, "re");
	if (!file)
		return;

	if (getdelim(&text, &size, '\0', file) <= 0) {
		free(text);
		text = NULL;
	}
	fclose(file);

	for (; text; text = strchr(text, '\n') ? strchr(text, '\n') + 1 : NULL) {
		source->lines = grow(source->lines, source->nr, sizeof(*source->lines));
		source->lines[source->nr++] = text;
	}
}

/* The debug info may lead into the source tree by any way, so try each tail of @file there. */
static void read_from_tree(struct source *source, const char *tree, const char *file)
{
	char path[PATH_MAX];

	for (; file && !source->nr; file = strchr(file + 1, '/'))
		if (snprintf(path, sizeof(path), "%s/%s", tree, file) < PATH_MAX)
			read_source(source, path);
}

static void read_elsewhere(struct source *source, struct finder *finder,
			   const struct object_chunk *object, const char *file)
{
	const char *tree = finder->kernel_dir ?: installed_tree(finder);
	char *copy;

	if (tree)
		read_from_tree(source, tree, file);

	copy = source->nr ? NULL : ask_debuginfod(object, source->path);
	if (copy)
		read_source(source, copy);
	free(copy);
}

/* @file is in the @directory where @object was built.  A source that is missing has no lines. */
struct source *source_named(struct finder *finder, const struct object_chunk *object,
			    const char *directory, const char *file)
{
	struct source *source = must(calloc(1, sizeof(*source))), **known;
	bool kernel = object->kind != OBJECT_USER;

	directory = *file == '/' ? "" : (kernel ? finder->kernel_dir : NULL) ?: directory ?: ".";
	if (asprintf(&source->path, "%s%s%s", directory, *directory ? "/" : "", file) < 0)
		die("out of memory");

	known = must(tsearch(source, &finder->sources, compare_sources));
	if (*known != source) {
		free(source->path);
		free(source);
		return *known;
	}

	read_source(source, source->path);
	if (kernel && *file && !source->nr)
		read_elsewhere(source, finder, object, file);

	return source;
}

/* NULL, and @source differs, if it is too short for that line. */
static const char *checked_line(struct source *source, int line)
{
	source->differs |= source->nr && line > source->nr;
	return line >= 1 && line <= source->nr ? source->lines[line - 1] : NULL;
}

/* The debug info declares @name at @line.  So that line has the name, or a macro that makes it. */
void check_name(struct source *source, int line, const char *name)
{
	const char *text = checked_line(source, line);
	size_t length = text ? strcspn(text, "\n") : 0;

	if (text && !memmem(text, length, name, strlen(name)))
		source->differs |= strspn(text, " \t{}") == length;
}

static bool is_in_word(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* The debug info has code at this position, so a token begins there. */
void check_column(struct source *source, int line, int column)
{
	const char *text = column ? checked_line(source, line) : NULL;

	if (text)
		source->differs |= column > (int)strcspn(text, "\n") ||
				   isspace((unsigned char)text[column - 1]) ||
				   (column > 1 && is_in_word(text[column - 1]) &&
				    is_in_word(text[column - 2]));
}

static bool has_line(const struct source *source, int line)
{
	return !source->differs && line >= 1 && line <= source->nr;
}

/*
 * The text from @line to the brace that ends its function, or NULL.  A function that a macro
 * defines has no brace of its own, and then ends at a semicolon or an empty line.
 */
char *copy_function(const struct source *source, int line)
{
	const char *start = has_line(source, line) ? source->lines[line - 1] : NULL;
	bool opened = false;

	for (; start && line <= source->nr; line++) {
		const char *text = source->lines[line - 1];
		size_t length = strcspn(text, "\n");
		bool opens = !opened && memchr(text, '{', length);
		bool ends = length ? text[length - 1] == ';' : text[strspn(text, "\n")] != '{';

		if (*text == '}')
			return must(strndup(start, text + 1 - start));
		if ((opens && memchr(text, '}', length)) || (!opened && !opens && ends))
			return must(strndup(start, text + length - start));
		opened |= opens;
	}

	return NULL;
}

char *copy_line(const struct source *source, int line)
{
	const char *text = has_line(source, line) ? source->lines[line - 1] : NULL;

	return text ? must(strndup(text, strcspn(text, "\n"))) : NULL;
}

static void free_source(void *data)
{
	struct source *source = data;

	if (source->nr)
		free(source->lines[0]);
	free(source->lines);
	free(source->path);
	free(source);
}

void forget_sources(struct finder *finder)
{
	tdestroy(finder->sources, free_source);
	finder->sources = NULL;
	free(finder->tree);
	finder->tree = NULL;
}
