// SPDX-License-Identifier: GPL-2.0
/*
 * Random changes to a capture.  Most of them leave each chunk well formed, since the reader
 * stops at one that is not, and the analysis would then see nothing.
 */
#include <string.h>

#include "reader.h"
#include "tests/random.h"

/* The fixed part of any chunk is within this many bytes. */
#define HEAD_SIZE	96

static const __u64 edges[] = {
	0, 1, 2, 3, 4, 8, 0x7f, 0x80, 0xff, MAX_SNAPSHOT, MAX_SLOTS - 1, MAX_OBJECTS, 0xffff,
	MAX_LINE, STEXT_OFFSET, 0x7fffffff, 0x80000000, 0xfffffff0, 0xffffffff, RESULT_LARGE,
	1ULL << 63, 0xffff000100000000, 0xffff0001ffffffff, -MAX_ERRNO, -22, -1,
};

/* Return: an aligned field of @width bytes, or NULL if @chunk is too small for one. */
static __u8 *any_field(struct chunk *chunk, int width)
{
	__u32 size = chunk->size > HEAD_SIZE && chance(30) ? HEAD_SIZE : chunk->size;

	return size < (__u32)width ? NULL : chunk->data + roll(size / width) * width;
}

static void change_field(const struct capture *capture, struct chunk *chunk)
{
	int width = 1 << roll(4);
	__u8 *field = any_field(chunk, width), *other;
	__u64 value = 0;

	if (!field)
		return;

	memcpy(&value, field, width);
	switch (roll(6)) {
	case 0:
		value = edges[roll(ARRAY_SIZE(edges))];
		break;
	case 1:
		value ^= 1ULL << roll(8 * width);
		break;
	case 2:
		value += roll(33) - 16;
		break;
	case 3:
		value = lrand48();
		break;
	default:
		/* Another field is the likeliest source of a valid address or index. */
		other = any_field(chance(70) ? chunk : capture->chunks[roll(capture->nr)], width);
		if (other)
			memcpy(&value, other, width);
	}
	memcpy(field, &value, width);
}

/* The copy has no spare bytes, so a sanitizer sees any read beyond its new size. */
static struct chunk *changed_copy(const struct capture *capture, const struct chunk *chunk)
{
	__u32 size = chance(95) ? chunk->size : (__u32)roll(chunk->size + 32);
	struct chunk *copy =
		new_chunk(chance(98) ? chunk->type : (__u32)roll(CHUNK_STACK + 2), size);

	memcpy(copy->data, chunk->data, size < chunk->size ? size : chunk->size);
	for (int fields = 1 + roll(3); fields; fields--)
		change_field(capture, copy);
	return copy;
}

static void change_chunk(struct capture *capture, int at)
{
	struct chunk *copy = changed_copy(capture, capture->chunks[at]);

	while (!is_well_formed(copy) && chance(90)) {
		free(copy);
		copy = changed_copy(capture, capture->chunks[at]);
	}

	free(capture->chunks[at]);
	capture->chunks[at] = copy;
}

/* Large chunks have more fields, and so get more of the changes. */
static int any_chunk(const struct capture *capture)
{
	int a = roll(capture->nr), b = roll(capture->nr);

	return capture->chunks[a]->size > capture->chunks[b]->size ? a : b;
}

void mutate(struct capture *capture)
{
	for (int changes = 1 + roll(8); changes && capture->nr > 1; changes--) {
		int at = any_chunk(capture), to = roll(capture->nr);

		switch (roll(24)) {
		case 0:
			free(take_chunk(capture, at));
			break;
		case 1:
			insert_chunk(capture, to, take_chunk(capture, at));
			break;
		case 2:
			insert_chunk(capture, to, clone_chunk(capture->chunks[at]));
			break;
		default:
			change_chunk(capture, at);
		}
	}
}
