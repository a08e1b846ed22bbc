/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the decoders share.  Nothing outside arch/ includes this.
 */
#ifndef BRANCHSNAP_DECODER_H
#define BRANCHSNAP_DECODER_H

#include "arch/arch.h"

/* A decoder may read this many bytes, however few the instruction has. */
#define PADDED_SIZE	48

extern const struct arch arch_x86, arch_arm64, arch_powerpc;

static inline struct operand anything(void)
{
	return (struct operand) { ANYTHING, 0, 0 };
}

static inline struct operand reg(int number)
{
	return (struct operand) { REGISTER, number, 0 };
}

static inline struct operand constant(__s64 number)
{
	return (struct operand) { CONSTANT, 0, number };
}

static inline struct operand memory(int base, __s64 distance)
{
	return (struct operand) { MEMORY, base, distance };
}

static inline struct op *emit(struct insn *insn, enum opcode code, int size, struct operand to,
			      struct operand a, struct operand b)
{
	insn->ops[insn->nr_ops] = (struct op) { code, size, false, to, a, b };
	return &insn->ops[insn->nr_ops++];
}

static inline void overwrite(struct insn *insn, struct operand to)
{
	emit(insn, OP_MOVE, 8, to, anything(), anything());
}

#endif /* BRANCHSNAP_DECODER_H */
