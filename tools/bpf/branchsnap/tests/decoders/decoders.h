/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tests of arch/.  Each returns how many faults it has found and printed.
 */
#ifndef TESTS_DECODERS_H
#define TESTS_DECODERS_H

#include <stdio.h>

#include "arch/decoder.h"

#define MODEL_MEMORY	4096

/**
 * struct model - a machine that runs ops as arch.h defines them
 * @values: of the registers.  Condition codes hold their FLAG_*.
 * @known: which of @values are
 * @base: the address of @memory
 * @memory: all that there is, little-endian
 * @stale: which of those bytes are unknown
 */
struct model {
	__u64 values[NR_REGS];
	bool known[NR_REGS];
	__u64 base;
	__u8 memory[MODEL_MEMORY];
	bool stale[MODEL_MEMORY];
};

/* model.c */

void model_run(struct model *model, const struct insn *insn);

/* cases.c, listing.c and random.c */

int check_values(void);
int check_marks(void);
int check_concealment(void);
int check_listing(const struct arch *arch, FILE *listing);
int check_random(const struct arch *arch, int runs);

/* Are they the same, as far as conceal() must keep them so? */
static inline bool same_shape(const struct insn *a, const struct insn *b)
{
	return a->size == b->size && a->flow == b->flow && !a->target == !b->target &&
	       a->condition.reg == b->condition.reg && a->condition.flags == b->condition.flags &&
	       a->condition.negated == b->condition.negated && a->tested_bits == b->tested_bits &&
	       a->opaque == b->opaque;
}

#endif /* TESTS_DECODERS_H */
