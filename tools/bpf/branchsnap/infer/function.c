// SPDX-License-Identifier: GPL-2.0
/*
 * Decoding the functions that an inquiry looks into, and asking for their debug info.
 */
#include "infer/filing.h"

/* Four times the kernel's longest. */
#define MAX_INSNS	65536

static int compare_insns(const void *a, const void *b)
{
	const struct insn *x = a, *y = b;

	return (x->addr >= y->addr + y->size) - (y->addr >= x->addr + x->size);
}

/* The instruction that has the byte at @addr, or NULL. */
const struct insn *insn_over(const struct function *function, __u64 addr)
{
	struct insn key;

	key.addr = addr;
	key.size = 1;
	return function->nr_insns ?
	       bsearch(&key, function->insns, function->nr_insns, sizeof(key),
		       compare_insns) : NULL;
}

/* The instruction that begins at @addr, or NULL. */
const struct insn *insn_in(const struct function *function, __u64 addr)
{
	const struct insn *insn = insn_over(function, addr);

	return insn && insn->addr == addr ? insn : NULL;
}

static void add_part(const struct image *image, struct function *function,
		     const struct symbol *part)
{
	struct insn insn;

	for (int i = 0; i < function->nr_parts; i++)
		if (function->parts[i] == part)
			return;

	if (!part || !part->code || function->nr_parts == MAX_PARTS)
		return;

	function->parts[function->nr_parts++] = part;
	for (__u64 at = part->addr;
	     at < part->end && function->nr_insns < MAX_INSNS && insn_at(image, at, &insn);
	     at += insn.size) {
		function->insns = grow(function->insns, function->nr_insns, sizeof(insn));
		function->insns[function->nr_insns++] = insn;
	}
}

static void lead_to(struct function *function, __u64 addr)
{
	const struct insn *insn = insn_in(function, addr);

	if (insn && function->ways_in[insn - function->insns] < 2)
		function->ways_in[insn - function->insns]++;
}

/* Never NULL.  @addr is the function's start. */
struct function *function_at(struct inquiry *inquiry, __u64 addr)
{
	const struct image *image = inquiry->image;
	struct function *function;

	for (function = inquiry->functions; function; function = function->next)
		if (function->nr_parts && function->parts[0]->addr == addr)
			return function;

	function = must(calloc(1, sizeof(*function)));
	function->next = inquiry->functions;
	inquiry->functions = function;
	if (inquiry->budget <= 0)
		return function;

	add_part(image, function, symbol_at(image, addr));
	for (int i = 0; i < function->nr_insns; i++)
		if (function->insns[i].flow == FLOW_JUMP &&
		    same_function(image, addr, function->insns[i].target))
			add_part(image, function, symbol_at(image, function->insns[i].target));

	if (function->nr_parts > 1 && function->nr_insns)
		qsort(function->insns, function->nr_insns, sizeof(struct insn), compare_insns);

	inquiry->budget -= 8 * function->nr_insns;
	function->ways_in = must(calloc(function->nr_insns + 1, 1));
	for (int i = 0; i < function->nr_insns; i++) {
		const struct insn *insn = &function->insns[i];

		if (insn->flow == FLOW_JUMP)
			lead_to(function, insn->target);
		if (insn->flow == FLOW_NEXT || insn->flow == FLOW_CALL || is_branch(insn))
			lead_to(function, insn->addr + insn->size);
	}

	return function;
}

/* The debug info of the symbol that has @addr.  If the image lacks it, wish for it. */
const struct debug_chunk *debug_of(struct inquiry *inquiry, __u64 addr)
{
	const struct symbol *symbol = symbol_at(inquiry->image, addr);
	const struct debug_chunk *debug = symbol ? debug_at(inquiry->image, symbol->addr) : NULL;
	struct wishes *wishes = inquiry->wishes;

	for (int i = 0; symbol && i < wishes->nr; i++)
		if (wishes->symbols[i] == symbol->addr)
			return NULL;

	if (symbol && !debug && wishes->nr < MAX_WISHES)
		wishes->symbols[wishes->nr++] = symbol->addr;

	return debug;
}

/* The line that the code at @addr is filed under, outside of primitives.  It may have no file. */
struct line line_at(struct inquiry *inquiry, __u64 addr)
{
	const struct frame *frame;
	struct place place;

	debug_of(inquiry, addr);
	find_place(inquiry->image, addr, &place);

	for (frame = place.frames; frame < place.frames + place.nr_frames - 1; frame++)
		if (!is_primitive(frame->file))
			break;

	if (!place.nr_frames || !frame->line)
		return (struct line) { .addr = addr };

	return (struct line) {
		place.debug, addr, frame->scope, frame->line,
		*frame->function ? frame->function : place.symbol, frame->file, !place.offset
	};
}

void end_inquiry(struct inquiry *inquiry)
{
	while (inquiry->functions) {
		struct function *function = inquiry->functions;

		inquiry->functions = function->next;
		free_filing(function->filing);
		free(function->insns);
		free(function->ways_in);
		free(function);
	}
}
