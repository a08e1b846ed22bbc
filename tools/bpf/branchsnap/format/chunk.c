// SPDX-License-Identifier: GPL-2.0
/*
 * Making chunks in memory.
 */
#include <stdarg.h>
#include <string.h>

#include "format/format.h"

struct chunk *new_chunk(enum chunk_type type, size_t size)
{
	struct chunk *chunk = must(calloc(1, sizeof(*chunk) + size));

	chunk->type = type;
	chunk->size = size;
	return chunk;
}

struct chunk *append(struct chunk *chunk, const void *bytes, size_t size)
{
	if (!size)
		return chunk;

	chunk = must(realloc(chunk, sizeof(*chunk) + chunk->size + size));
	memcpy(chunk->data + chunk->size, bytes, size);
	chunk->size += size;
	return chunk;
}

struct chunk *append_string(struct chunk *chunk, const char *string)
{
	return append(chunk, string, strlen(string) + 1);
}

struct chunk *append_fact(struct chunk *chunk, enum fact_kind kind, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		die("out of memory");
	va_end(arguments);

	chunk = append_string(append(chunk, &(char) { kind }, 1), text);
	free(text);
	return chunk;
}

/* free() its text. */
struct facts copy_facts(struct facts facts)
{
	facts.text = facts.size ? memcpy(must(malloc(facts.size)), facts.text, facts.size) : NULL;
	return facts;
}
