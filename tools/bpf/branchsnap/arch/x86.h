/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fields of an x86-64 instruction.
 */
#ifndef BRANCHSNAP_X86_H
#define BRANCHSNAP_X86_H

#include "arch/decoder.h"

enum { AX, CX, DX, BX, SP, BP, SI, DI };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

/* Opcodes of the other maps have their escape byte in front.  No MAP_OTHER is known. */
enum { MAP_0F = 0x0f00, MAP_38 = 0x3800, MAP_3A = 0x3a00, MAP_OTHER = 0x10000 };

/* A signed number, and where it is in its instruction. */
struct number {
	__s64 value;
	int offset, size;
};

/**
 * struct fields - an instruction, taken apart
 * @length: its size, which may be above MAX_INSN_SIZE
 * @opcode: with its MAP_*
 * @encoding: which prefix, if any, has named the map
 * @rex: the REX prefix, or its bits from a VEX prefix
 * @selector: 0x66, 0xf2 or 0xf3 as a prefix that chooses among instructions, or 0
 * @size: of the operands, unless they are vectors
 * @vector_size: of a whole vector
 * @segment: FS or GS is added to the address
 * @short_address: the address has 32 bits
 * @relative: the address is relative to RIP
 * @modrm: the ModRM byte
 * @digit: its reg field, as an extension of the opcode
 * @reg: the operand in that field
 * @rm: the other operand.  Memory is followed only at a fixed distance from a register.
 * @third: the register in a VEX prefix
 * @base: of the address, or the constant 0
 * @index: of the address, or the constant 0
 * @scale: by how many bits @index is shifted
 * @displacement: of the address
 * @immediate: a constant, or the distance of a branch
 */
struct fields {
	int length, opcode;
	enum { LEGACY, VEX, EVEX } encoding;
	int rex, selector, size, vector_size;
	bool segment, short_address, relative;
	int modrm, digit;
	struct operand reg, rm, third, base, index;
	int scale;
	struct number displacement, immediate;
};

/* The condition in the low bits of the @opcode of a jump, a SETcc or a CMOVcc. */
static inline struct condition condition_of(int opcode)
{
	static const __u8 flags[] = {
		FLAG_OTHER, FLAG_BELOW, FLAG_EQUAL, FLAG_BELOW | FLAG_EQUAL,
		FLAG_NEGATIVE, FLAG_OTHER, FLAG_LESS, FLAG_LESS | FLAG_EQUAL,
	};

	return flags_condition(flags[opcode >> 1 & 7], opcode & 1);
}

/* x86-fields.c */

void x86_parse(struct fields *f, const __u8 *bytes);
bool x86_is_direct(const struct fields *f);
void x86_conceal(__u8 *code, size_t size, __u64 addr);

/* x86-flow.c and x86-special.c.  These return false for an instruction that is not theirs. */

bool x86_decode_flow(struct insn *insn, const struct fields *f);
bool x86_decode_system(struct insn *insn, const struct fields *f);
bool x86_decode_extension(struct insn *insn, const struct fields *f);

#endif /* BRANCHSNAP_X86_H */
