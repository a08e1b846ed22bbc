/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fields of a 64-bit Power instruction.
 */
#ifndef BRANCHSNAP_POWERPC_H
#define BRANCHSNAP_POWERPC_H

#include <string.h>

#include "arch/decoder.h"

#define TOC	2
#define NOP	0x60000000

/* Some primary opcodes. */
enum { PREFIX = 1, ADDI = 14, ADDIS, BC, B = 18, ORI = 24, ORIS };

/* In a prefix: the address is relative to the instruction's own. */
#define PREFIX_RELATIVE	0x100000

struct fields {
	__u32 word;
	int opcode, extended;	/* the primary opcode, and the ten bits that extend many */
	int t, a, b;		/* the three register fields, from the top */
	__s64 d;
};

/* Instructions are in the byte order of data, as is the rest of a capture. */
static inline struct fields fields_at(const __u8 *bytes)
{
	__u32 word;

	memcpy(&word, bytes, sizeof(word));
	return (struct fields) {
		word, word >> 26, word >> 1 & 0x3ff, word >> 21 & 31, word >> 16 & 31,
		word >> 11 & 31, sign_extend(word, 16)
	};
}

/* In addresses and in some sums, r0 stands for 0. */
static inline struct operand or_zero(int number)
{
	return number ? reg(number) : constant(0);
}

/* powerpc-memory.c.  These return false for an instruction that they do not know. */

bool powerpc_decode_memory(struct insn *insn, const struct fields *f);
bool powerpc_decode_indexed(struct insn *insn, const struct fields *f);
bool powerpc_decode_prefixed(struct insn *insn, __u32 prefix, struct fields f);

/* powerpc-conceal.c */

void powerpc_conceal(__u8 *code, size_t size, __u64 addr);

#endif /* BRANCHSNAP_POWERPC_H */
