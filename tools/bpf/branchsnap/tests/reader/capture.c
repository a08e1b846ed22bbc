// SPDX-License-Identifier: GPL-2.0
/*
 * A capture as a list of chunks.
 */
#include <string.h>

#include "reader.h"

struct chunk *clone_chunk(const struct chunk *chunk)
{
	return append(new_chunk(chunk->type, 0), chunk->data, chunk->size);
}

void insert_chunk(struct capture *capture, int at, struct chunk *chunk)
{
	capture->chunks = grow(capture->chunks, capture->nr, sizeof(chunk));
	memmove(capture->chunks + at + 1, capture->chunks + at,
		(capture->nr++ - at) * sizeof(chunk));
	capture->chunks[at] = chunk;
}

struct chunk *take_chunk(struct capture *capture, int at)
{
	struct chunk *chunk = capture->chunks[at];

	memmove(capture->chunks + at, capture->chunks + at + 1,
		(--capture->nr - at) * sizeof(chunk));
	return chunk;
}

/* @file must be sound and complete. */
void load_capture(struct capture *capture, FILE *file)
{
	struct chunk *chunk;

	*capture = (struct capture) {};
	if (read_file_head(file))
		die("the input is not a capture");

	do {
		if (read_chunk(file, &chunk))
			die("cannot read chunk %d of the input", capture->nr);
		insert_chunk(capture, capture->nr, chunk);
	} while (chunk->type != CHUNK_END);
}

/* The checksums are those of the chunks as they are now. */
void save_capture(const struct capture *capture, FILE *file)
{
	bool written = write_file_head(file);

	for (int i = 0; i < capture->nr; i++)
		written &= write_chunk(file, capture->chunks[i]);
	if (!written || fflush(file))
		die_errno("cannot write a capture");
}

void free_capture(struct capture *capture)
{
	while (capture->nr)
		free(capture->chunks[--capture->nr]);
	free(capture->chunks);
}
