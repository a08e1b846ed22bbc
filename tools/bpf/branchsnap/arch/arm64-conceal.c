// SPDX-License-Identifier: GPL-2.0
/*
 * Concealing the addresses in A64 code.
 *
 * The kernel and its modules move by whole pages.  So the offset within a page, which is added
 * to the result of an ADRP, tells nothing.
 */
#include <string.h>

#include "arch/arm64.h"

/* How far the MOVKs of one constant may be from its first instruction. */
#define MAX_CHAIN	12

static void set_bits(__u8 *code, int high, int low, __u32 value)
{
	__u32 word = fields_at(code).word, mask = ones(high - low + 1) << low;

	word = (word & ~mask) | (value << low & mask);
	for (int i = 0; i < 4; i++)
		code[i] = word >> 8 * i;
}

/* Kernel addresses have up to 52 bits.  The top 4 GB hold neither code nor allocated memory. */
static bool is_address(__u64 value)
{
	return value >> 52 == 0xfff && value >> 32 != 0xffffffff;
}

/*
 * Literal pools hold pointers, and so does the word before a function that ftrace can trace.
 * No instruction looks like the upper half of one.
 */
static void conceal_pointers(__u8 *code, size_t size, __u64 addr)
{
	for (size_t at = -addr % 8; at + 8 <= size; at += 8) {
		__u64 value;

		memcpy(&value, code + at, sizeof(value));
		if (is_address(value)) {
			set_bits(code + at, 31, 0, (__u32)CONCEALED_POINTER);
			set_bits(code + at + 4, 31, 0, CONCEALED_POINTER >> 32);
		}
	}
}

/* @code starts with a MOVZ or MOVN.  Conceal it and its MOVKs, if they make an address. */
static void conceal_chain(__u8 *code, size_t size)
{
	struct fields first = fields_at(code);
	__u64 value = (__u64)bits(&first, 20, 5) << 16 * bits(&first, 22, 21);
	unsigned int members = 1;
	struct insn insn;

	if (!bit(&first, 30))
		value = ~value;

	for (size_t i = 1;
	     i < MAX_CHAIN && decode(&arch_arm64, &insn, 0, code + 4 * i, size - 4 * i); i++) {
		struct fields f = fields_at(code + 4 * i);
		int shift = 16 * bits(&f, 22, 21);

		if (bits(&f, 31, 23) == 0x1e5 && f.d == first.d) {
			value = (value & ~(0xffffULL << shift)) | (__u64)bits(&f, 20, 5) << shift;
			members |= 1 << i;
		} else if (insn.flow != FLOW_NEXT || writes(&insn, first.d)) {
			break;
		}
	}

	/* Code that is patched with an address has room for any.  A shorter chain is a mask. */
	if (__builtin_popcount(members) < 3 || !is_address(value))
		return;

	for (; members; members &= members - 1)
		set_bits(code + 4 * __builtin_ctz(members), 20, 5, CONCEALED_16);
}

/* Send a branch that leaves the symbol as far back as its field of bits can say. */
static void conceal_branch(__u8 *code, size_t at, size_t size, int high, int low)
{
	struct fields f = fields_at(code + at);

	if (at + (__u64)(4 * sign_extend(bits(&f, high, low), high - low + 1)) >= size)
		set_bits(code + at, high, low, 1U << (high - low));
}

void arm64_conceal(__u8 *code, size_t size, __u64 addr)
{
	conceal_pointers(code, size, addr);

	for (size_t at = 0; at + 4 <= size; at += 4) {
		struct fields f = fields_at(code + at);

		if (bits(&f, 28, 24) == 0x10) {
			/* For an erratum, the module loader turns some near ADRPs into ADRs. */
			set_bits(code + at, 31, 29, 4);
			set_bits(code + at, 23, 5, CONCEALED_16);
		} else if ((f.word & 0x3b000000) == 0x18000000) {
			/* A load from a literal pool. */
			set_bits(code + at, 23, 5, CONCEALED_16);
		} else if (bits(&f, 31, 23) == 0x125 || bits(&f, 31, 23) == 0x1a5) {
			conceal_chain(code + at, size - at);
		} else if (bits(&f, 30, 26) == 5) {
			conceal_branch(code, at, size, 25, 0);
		} else if (bits(&f, 30, 25) == 0x1a || bits(&f, 31, 24) == 0x54) {
			conceal_branch(code, at, size, 23, 5);
		} else if (bits(&f, 30, 25) == 0x1b) {
			conceal_branch(code, at, size, 18, 5);
		}
	}
}
