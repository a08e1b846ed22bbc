// SPDX-License-Identifier: GPL-2.0
/*
 * The image's instructions.  They were read from the running kernel, which patches itself,
 * so those in vmlinux would not match the recorded branches.
 */
#include <string.h>

#include "image/image.h"

/* More bytes of straight code than this between two branches are taken for a gap. */
#define MAX_STRETCH	8192

enum role role_of(const struct image *image, __u64 addr)
{
	const struct symbol *symbol = symbol_at(image, addr);

	return symbol ? symbol->about->role : ROLE_CODE;
}

bool is_thunk(const struct image *image, __u64 addr)
{
	enum role role = role_of(image, addr);

	return role == ROLE_RETURN_THUNK || role == ROLE_INDIRECT_THUNK;
}

static bool is_cold_part(const struct symbol *part, const struct symbol *of)
{
	size_t length = strlen(of->name);

	return !strncmp(part->name, of->name, length) && !strncmp(part->name + length, ".cold", 5);
}

/* Are @a and @b in one function?  Its unlikely code may have a ".cold" symbol of its own. */
bool same_function(const struct image *image, __u64 a, __u64 b)
{
	const struct symbol *x = symbol_at(image, a), *y;

	if (!x || b - x->addr < x->end - x->addr)
		return x;

	y = object_number(a) == object_number(b) ? symbol_at(image, b) : NULL;
	return y && (is_cold_part(x, y) || is_cold_part(y, x));
}

/* Is @addr that of ftrace's call in a function? */
bool is_probe_site(const struct image *image, __u64 addr)
{
	const struct symbol *symbol = symbol_at(image, addr);

	return symbol && symbol->about->flags & SYMBOL_TRACEABLE &&
	       addr + image->arch->probe_size == symbol->addr + symbol->about->resume;
}

static bool decode_in(const struct image *image, const struct symbol *symbol, __u64 addr,
		      struct insn *insn)
{
	return symbol && symbol->code && addr < symbol->end &&
	       decode(image->arch, insn, addr, symbol->code + (addr - symbol->addr),
		      symbol->end - addr);
}

static int compare_links(const void *a, const void *b)
{
	return compare(((const struct link *)a)->offset, ((const struct link *)b)->offset);
}

/* Decode the instruction as the compiler meant it: without probes and mitigations. */
bool insn_at(const struct image *image, __u64 addr, struct insn *insn)
{
	const struct symbol *symbol = symbol_at(image, addr);
	const struct link *link;
	enum role role;

	if (!decode_in(image, symbol, addr, insn))
		return false;
	if (!insn->target || (insn->flow != FLOW_JUMP && insn->flow != FLOW_CALL))
		return true;

	link = bsearch(&(struct link) { .offset = addr - symbol->addr }, symbol->about->links,
		       symbol->about->nr_links, sizeof(*link), compare_links);
	if (!link)
		return true;

	insn->target = link->target;
	role = symbol->about->role == ROLE_CODE ? role_of(image, insn->target) : ROLE_CODE;

	if (role == ROLE_RETURN_THUNK && insn->flow == FLOW_JUMP)
		insn->flow = FLOW_RETURN;
	else if (role == ROLE_TRAMPOLINE && is_probe_site(image, addr))
		insn->flow = FLOW_NEXT;
	else if (role == ROLE_PADDING)
		insn->target = symbol_at(image, insn->target)->end;
	else if (role == ROLE_INDIRECT_THUNK || role == ROLE_TRAMPOLINE)
		insn->target = 0;

	return true;
}

/* The instruction that ends at @addr.  Lengths vary, so decode from the symbol's start. */
bool insn_before(const struct image *image, __u64 addr, struct insn *insn)
{
	const struct symbol *symbol = symbol_at(image, addr - 1);
	__u64 at;

	for (at = symbol ? symbol->addr : addr; at < addr; at += insn->size)
		if (!decode_in(image, symbol, at, insn))
			return false;

	return symbol && at == addr && insn_at(image, insn->addr, insn);
}

/* Is @addr where calls of a function arrive? */
bool is_entrance(const struct image *image, __u64 addr)
{
	const struct symbol *symbol = symbol_at(image, addr);
	struct insn insn;
	__u64 at;

	if (!symbol || symbol->about->role == ROLE_PADDING)
		return symbol;

	for (at = symbol->addr; at < addr && decode_in(image, symbol, at, &insn) && insn.prelude;)
		at += insn.size;

	return at == addr;
}

/*
 * Can the CPU get from @from to @to without taking a branch?  Code that the capture lacks,
 * such as a BPF program's, is given the benefit of the doubt.
 */
bool runs_straight(const struct image *image, __u64 from, __u64 to)
{
	struct insn insn;

	if (to - from > MAX_STRETCH)
		return false;

	for (; from < to; from += insn.size) {
		if (!insn_at(image, from, &insn))
			return true;
		if (insn.flow != FLOW_NEXT && !insn.condition.flags)
			return false;
	}

	return from == to;
}
