/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the decoders share.  Nothing outside arch/ includes this.
 */
#ifndef BRANCHSNAP_DECODER_H
#define BRANCHSNAP_DECODER_H

#include "arch/arch.h"

/* A decoder may read this many bytes, however few the instruction has. */
#define PADDED_SIZE	48

/*
 * What conceal() leaves in a field of 16 bits or of 32.  These decode as ANYTHING, or else two
 * concealed addresses would be known to be equal.
 */
#define CONCEALED_16	0x9c3d
#define CONCEALED_32	((__s32)0x9c3d9c3d)

/* What it leaves of a pointer amid arm64's or Power's code.  Each half decodes as a trap. */
#define CONCEALED_POINTER	0x00009c3d00009c3dULL

extern const struct arch arch_x86, arch_arm64, arch_powerpc;

/* A mask of the lowest 1 to 64 bits. */
static inline __u64 ones(int bits)
{
	return ~0ULL >> (64 - bits);
}

static inline struct operand anything(void)
{
	return (struct operand) { ANYTHING, 0, 0 };
}

static inline struct operand reg(int number)
{
	return (struct operand) { REGISTER, number, 0 };
}

static inline struct operand scratch(void)
{
	return reg(REG_SCRATCH);
}

static inline struct operand constant(__s64 number)
{
	return (struct operand) { CONSTANT, 0, number };
}

static inline struct operand memory(int base, __s64 distance)
{
	return (struct operand) { MEMORY, base, distance };
}

/* An instruction with too many effects to list is opaque. */
static inline void append(struct insn *insn, struct op op)
{
	if (insn->nr_ops < MAX_OPS)
		insn->ops[insn->nr_ops++] = op;
	else
		insn->opaque = true;
}

static inline void emit(struct insn *insn, enum opcode code, int size, struct operand to,
			struct operand a, struct operand b)
{
	append(insn, (struct op) { .code = code, .size = size, .to = to, .a = a, .b = b });
}

static inline void move(struct insn *insn, int size, struct operand to, struct operand from)
{
	emit(insn, OP_MOVE, size, to, from, constant(0));
}

static inline void overwrite(struct insn *insn, struct operand to)
{
	move(insn, 8, to, anything());
}

static inline void mix(struct insn *insn, struct operand to, struct operand a, struct operand b)
{
	emit(insn, OP_MIX, 8, to, a, b);
}

static inline void mix_as(struct insn *insn, enum mix how, int size, struct operand to,
			  struct operand a, struct operand b)
{
	append(insn, (struct op) { OP_MIX, how, size, false, to, a, b });
}

/* The rest are for x86 and arm64, which have their flags in two registers. */

#define BOTH_FLAGS	((__u64)1 << REG_FLAGS | (__u64)1 << REG_CARRY)

static inline void compare_flags(struct insn *insn, int size, struct operand a, struct operand b)
{
	emit(insn, OP_COMPARE, size, reg(REG_FLAGS), a, b);
	emit(insn, OP_COMPARE, size, reg(REG_CARRY), a, b);
}

static inline void mix_flags(struct insn *insn, struct operand a, struct operand b)
{
	mix(insn, reg(REG_FLAGS), a, b);
	mix(insn, reg(REG_CARRY), a, b);
}

static inline struct condition flags_condition(__u8 flags, bool negated)
{
	return (struct condition) { flags & FLAG_BELOW ? REG_CARRY : REG_FLAGS, flags, negated };
}

/* decoder.c */

void overwrite_memory(struct insn *insn, struct operand place, int size);
void rotate_and_mask(struct insn *insn, int size, struct operand to, struct operand from, int left,
		     __u64 mask);
void rotate_and_insert(struct insn *insn, int size, struct operand to, struct operand from,
		       int left, __u64 mask);
bool writes(const struct insn *insn, int number);

#endif /* BRANCHSNAP_DECODER_H */
