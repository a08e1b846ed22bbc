// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping a capture's objects, symbols and debug info, and finding them again.
 */
#include <search.h>

#include "image/image.h"

/* Symbols that overlap are equal, so that any address in one finds it. */
static int compare_symbols(const void *a, const void *b)
{
	const struct symbol *x = a, *y = b;

	return (x->addr >= y->end) - (y->addr >= x->end);
}

/* Both a debug chunk's data and a key begin with the address. */
static int compare_debug(const void *a, const void *b)
{
	return compare(*(const __u64 *)a, *(const __u64 *)b);
}

static bool add_object(struct image *image, struct chunk *chunk)
{
	if (((struct object_chunk *)chunk->data)->number != image->nr_objects + 1)
		return false;

	image->objects = grow(image->objects, image->nr_objects, sizeof(chunk));
	image->objects[image->nr_objects++] = chunk;
	return true;
}

static bool add_symbol(struct image *image, struct chunk *chunk)
{
	const struct symbol_chunk *about = (void *)chunk->data;
	const __u8 *code = (const void *)(about->links + about->nr_links);
	struct symbol fresh = {
		.addr	= about->addr,
		.end	= about->addr + about->size,
		.name	= (const char *)code + about->code_size,
		.code	= about->code_size ? code : NULL,
		.about	= about,
		.chunk	= chunk,
	};
	struct symbol **known = tfind(&fresh, &image->symbols, compare_symbols), *symbol;

	if (!object_numbered(image, object_number(about->addr)) ||
	    (known && ((*known)->addr != fresh.addr || (*known)->end != fresh.end)))
		return false;

	symbol = known ? *known : must(calloc(1, sizeof(*symbol)));
	image->size -= known ? symbol->chunk->size : 0;
	free(symbol->chunk);
	*symbol = fresh;
	must(tsearch(symbol, &image->symbols, compare_symbols));
	return true;
}

static bool add_debug(struct image *image, struct chunk *chunk)
{
	if (debug_at(image, ((struct debug_chunk *)chunk->data)->addr))
		return false;

	must(tsearch(chunk->data, &image->debug, compare_debug));
	image->debug_size += chunk->size;
	return true;
}

/* Takes over @chunk, which is well formed, and is an object, a symbol or debug info. */
enum read_status image_add(struct image *image, struct chunk *chunk)
{
	enum read_status status = READ_OK;

	if (image->size + chunk->size > MAX_IMAGE)
		status = READ_OVERSIZED;
	else if (chunk->type == CHUNK_OBJECT ? !add_object(image, chunk) :
		 chunk->type == CHUNK_SYMBOL ? !add_symbol(image, chunk) : !add_debug(image, chunk))
		status = READ_DAMAGED;

	if (status)
		free(chunk);
	else
		image->size += chunk->size;

	return status;
}

static void free_symbol(void *symbol)
{
	free(((struct symbol *)symbol)->chunk);
	free(symbol);
}

static void free_debug(void *data)
{
	free((char *)data - offsetof(struct chunk, data));
}

void image_forget_debug(struct image *image)
{
	tdestroy(image->debug, free_debug);
	image->debug = NULL;
	image->size -= image->debug_size;
	image->debug_size = 0;
}

void image_free(struct image *image)
{
	image_forget_debug(image);
	tdestroy(image->symbols, free_symbol);
	while (image->nr_objects)
		free(image->objects[--image->nr_objects]);
	free(image->objects);
}

const struct object_chunk *object_numbered(const struct image *image, __u64 number)
{
	return number - 1 < image->nr_objects ? (void *)image->objects[number - 1]->data : NULL;
}

const struct symbol *symbol_at(const struct image *image, __u64 addr)
{
	struct symbol key = { .addr = addr, .end = addr + 1 };
	struct symbol **found = key.end ? tfind(&key, &image->symbols, compare_symbols) : NULL;

	return found ? *found : NULL;
}

/* @addr is a symbol's start, or a user_key().  NULL if nobody has looked for it yet. */
const struct debug_chunk *debug_at(const struct image *image, __u64 addr)
{
	struct debug_chunk **found = tfind(&addr, &image->debug, compare_debug);

	return found ? *found : NULL;
}

/* The address in the running kernel.  For a capture from a file, that is not known. */
__u64 real_address(const struct image *image, __u64 addr)
{
	__u32 number = object_number(addr);
	__u64 load = symbol_at(image, addr) ? image->objects[number - 1]->secret : 0;

	return load ? load + (__u32)addr : addr;
}
