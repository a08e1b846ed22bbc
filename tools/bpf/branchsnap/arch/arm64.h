/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fields of an A64 instruction.
 */
#ifndef BRANCHSNAP_ARM64_H
#define BRANCHSNAP_ARM64_H

#include "arch/decoder.h"

/* The number 31 means the stack pointer in some fields, and zero in the others. */
#define SP	31
#define LR	30

struct fields {
	__u32 word;
	int d, n, m;	/* the registers for the result and for the two operands */
	int size;	/* of an operation on registers */
};

/* Instructions are little-endian, even where data is not. */
static inline struct fields fields_at(const __u8 *bytes)
{
	__u32 word = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (__u32)bytes[3] << 24;

	return (struct fields) {
		word, word & 31, word >> 5 & 31, word >> 16 & 31, word >> 31 ? 8 : 4
	};
}

static inline int bits(const struct fields *f, int high, int low)
{
	return f->word >> low & ones(high - low + 1);
}

static inline bool bit(const struct fields *f, int number)
{
	return f->word >> number & 1;
}

static inline struct operand source(int number)
{
	return number == SP ? constant(0) : reg(number);
}

static inline struct operand result(int number)
{
	return number == SP ? scratch() : reg(number);
}

/* Sign-extend @size bytes to @wide bytes. */
static inline void extend(struct insn *insn, int size, int wide, struct operand to,
			  struct operand from)
{
	emit(insn, OP_EXTEND, size, to, from, constant(0));
	if (wide < 8)
		move(insn, wide, to, to);
}

/* arm64-memory.c */

void arm64_decode_memory(struct insn *insn, const struct fields *f);

/* arm64-conceal.c */

void arm64_conceal(__u8 *code, size_t size, __u64 addr);

#endif /* BRANCHSNAP_ARM64_H */
