// SPDX-License-Identifier: GPL-2.0
/*
 * Making chunks in memory.
 */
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
