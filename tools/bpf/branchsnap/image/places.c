// SPDX-License-Identifier: GPL-2.0
/*
 * From an address to its symbol, its source positions and their text.
 */
#include <string.h>

#include "image/image.h"

/* The row that the code at @offset is filed under, or NULL. */
const struct debug_row *row_at(const struct debug_chunk *debug, __u32 offset)
{
	size_t low = 0, high = debug->nr_rows;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (debug->rows[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}

	return low ? &debug->rows[low - 1] : NULL;
}

static int scope_at(const struct debug_chunk *debug, __u32 offset)
{
	const struct debug_range *range = ranges_of(debug) + debug->nr_ranges;

	while (range-- > ranges_of(debug))
		if (offset >= range->start && offset < range->end)
			return range->scope;

	return 0;
}

static void add_frames(struct place *place, __u32 offset)
{
	const struct debug_chunk *debug = place->debug;
	const struct debug_row *row = row_at(debug, offset);
	struct frame frame;

	if (!row)
		return;

	frame = (struct frame) {
		NULL, text_of(debug, row->file), row->line, row->column, scope_at(debug, offset)
	};

	for (;;) {
		const struct debug_scope *scope = &scopes_of(debug)[frame.scope];

		/* If there are too many, keep the innermost ones and the outermost. */
		frame.function = text_of(debug, scope->name);
		place->nr_frames -= place->nr_frames == MAX_FRAMES;
		place->frames[place->nr_frames++] = frame;
		if (!frame.scope)
			return;

		frame = (struct frame) {
			NULL, text_of(debug, scope->call_file), scope->call_line,
			scope->call_column, scope->parent
		};
	}
}

/* @key is an address of the kernel, or a user_key().  Any other user address stays bare. */
void find_place(const struct image *image, __u64 key, struct place *place)
{
	const struct object_chunk *file = is_kernel(key) ? NULL : object_numbered(image, key >> 48);
	const struct symbol *symbol = symbol_at(image, key);

	memset(place, 0, offsetof(struct place, frames));
	place->addr = real_address(image, key);

	if (file) {
		place->object = file->name;
		place->addr = user_key(0, key);
		place->debug = debug_at(image, key);
	} else if (symbol && *symbol->name) {
		place->symbol = symbol->name;
		place->offset = key - symbol->addr;
		place->debug = debug_at(image, symbol->addr);
	}

	if (!place->debug)
		return;

	add_frames(place, place->offset);
	if (place->debug->trouble)
		place->trouble = text_of(place->debug, place->debug->trouble);
	if (file && place->debug->name) {
		place->symbol = text_of(place->debug, place->debug->name);
		place->offset = place->debug->offset;
	}
}

/* The text of a @line of @scope's function, which is @length bytes long, or NULL. */
const char *source_line(const struct debug_chunk *debug, int scope, int line, int *length)
{
	const struct debug_scope *about = &scopes_of(debug)[scope];
	const char *text = text_of(debug, about->source);

	for (int at = about->line; *text && at < line; at++) {
		text = strchrnul(text, '\n');
		text += !!*text;
	}

	*length = strcspn(text, "\n");
	return *text && line >= (int)about->line ? text : NULL;
}

/* Bit tests, atomics and the like are inlined everywhere.  A check is in their caller. */
bool is_primitive(const char *file)
{
	static const char *const parts[] = {
		"include/asm", "include/linux/atomic/", "include/linux/err.h",
		"include/linux/instrumented.h", "include/linux/jump_label.h",
		"include/linux/fortify-string.h", "include/linux/uaccess.h",
		"include/linux/ucopysize.h", "include/linux/find.h", "include/linux/bitmap.h",
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strstr(file, parts[i]))
			return true;

	return false;
}
