/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the analysis works out about a function, whichever call of it is being explained.
 */
#ifndef BRANCHSNAP_FUNCTION_H
#define BRANCHSNAP_FUNCTION_H

#include "infer/infer.h"

#define MAX_PARTS	4

/**
 * struct inquiry - one run of the analysis
 * @image: the capture's image
 * @trace: the failure's trace
 * @wishes: the debug info that has turned out to be missing
 * @functions: those that have been decoded
 * @budget: how many more steps it may take.  What it cannot do then is not known.
 */
struct inquiry {
	const struct image *image;
	struct trace *trace;
	struct wishes *wishes;
	struct function *functions;
	long budget;
};

/**
 * struct function - a function's code
 * @next: in the inquiry's list
 * @parts: its symbols: the main one, and then any for its unlikely code
 * @nr_parts: how many those are.  0 if the capture lacks its code.
 * @insns: all its instructions, in the order of their addresses
 * @ways_in: for each of those, how many lead to it, up to 2
 * @nr_insns: how many there are
 * @filing: its source, once somebody has asked for that
 */
struct function {
	struct function *next;
	const struct symbol *parts[MAX_PARTS];
	int nr_parts;
	struct insn *insns;
	__u8 *ways_in;
	int nr_insns;
	struct filing *filing;
};

/* function.c */

struct function *function_at(struct inquiry *inquiry, __u64 addr);
const struct insn *insn_over(const struct function *function, __u64 addr);
const struct insn *insn_in(const struct function *function, __u64 addr);
const struct debug_chunk *debug_of(struct inquiry *inquiry, __u64 addr);
struct line line_at(struct inquiry *inquiry, __u64 addr);
void end_inquiry(struct inquiry *inquiry);

static inline bool is_branch(const struct insn *insn)
{
	return insn->flow != FLOW_NEXT && insn->condition.flags;
}

#endif /* BRANCHSNAP_FUNCTION_H */
