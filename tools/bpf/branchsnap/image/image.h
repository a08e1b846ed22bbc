/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The IMAGE: the objects, symbols, code and debug info of a capture, as they were at the time.
 * It is made from chunks alone, and these functions do no I/O.  finder.h gets the debug info
 * that a capture does not have yet.
 */
#ifndef BRANCHSNAP_IMAGE_H
#define BRANCHSNAP_IMAGE_H

#include "arch/arch.h"
#include "format/format.h"

/* How many bytes of chunks an image may hold. */
#define MAX_IMAGE	(1024 << 20)

struct symbol {
	__u64 addr, end;
	const char *name;
	const __u8 *code;		/* NULL if the capture lacks it */
	const struct symbol_chunk *about;
	struct chunk *chunk;
};

struct image {
	const struct arch *arch;
	struct chunk **objects;
	__u32 nr_objects;
	void *symbols, *debug;
	size_t size, debug_size;
};

/* image.c */

enum read_status image_add(struct image *image, struct chunk *chunk);
void image_forget_debug(struct image *image);
void image_free(struct image *image);
const struct object_chunk *object_numbered(const struct image *image, __u64 number);
const struct symbol *symbol_at(const struct image *image, __u64 addr);
const struct debug_chunk *debug_at(const struct image *image, __u64 addr);
__u64 real_address(const struct image *image, __u64 addr);

/* code.c */

enum role role_of(const struct image *image, __u64 addr);
bool is_thunk(const struct image *image, __u64 addr);
bool same_function(const struct image *image, __u64 a, __u64 b);
bool is_probe_site(const struct image *image, __u64 addr);
bool insn_at(const struct image *image, __u64 addr, struct insn *insn);
bool insn_before(const struct image *image, __u64 addr, struct insn *insn);
bool is_entrance(const struct image *image, __u64 addr);
bool runs_straight(const struct image *image, __u64 from, __u64 to);

/* places.c */

#define MAX_FRAMES	32

/* A source position.  Inlined code has one FRAME for each level of inlining. */
struct frame {
	const char *function, *file;
	int line, column;
	int scope;
};

/* A PLACE is an address with its symbol and its frames, innermost first. */
struct place {
	const char *object;	/* a user space file, or NULL */
	__u64 addr;		/* the address, or the offset in that file */
	const char *symbol;
	__u64 offset;
	const char *trouble;	/* why it has no frames, if the user can do something */
	const struct debug_chunk *debug;
	int nr_frames;
	struct frame frames[MAX_FRAMES];
};

/* The key of a byte of a user's file, for debug_at() and find_place(). */
static inline __u64 user_key(__u64 object, __u64 offset)
{
	return (object & MAX_OBJECTS) << 48 | (offset & ~0ULL >> 16);
}

const struct debug_row *row_at(const struct debug_chunk *debug, __u32 offset);
void find_place(const struct image *image, __u64 key, struct place *place);
const char *source_line(const struct debug_chunk *debug, int scope, int line, int *length);
bool is_primitive(const char *file);

#endif /* BRANCHSNAP_IMAGE_H */
