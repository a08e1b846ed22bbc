// SPDX-License-Identifier: GPL-2.0
/*
 * Concealing the addresses in 64-bit Power code.
 *
 * The displacement of a load from the TOC is fixed when the code is linked, and tells nothing.
 */
#include "arch/powerpc.h"

/* The top 12 bits of each kernel address. */
#define KERNEL_TOP	0xc00

/* How far the instructions that make one address may be from its "lis". */
#define MAX_CHAIN	12

/* Without their registers: "sldi 32", and the "rldimi 32,0" that joins two halves. */
#define SHIFT_UP	0x780007c6
#define JOIN		0x7800000e
#define REGISTERS	0x03ff0000

static void set_bits(__u8 *code, __u32 mask, __u32 value)
{
	__u32 word = (fields_at(code).word & ~mask) | value;

	memcpy(code, &word, sizeof(word));
}

static void blank(__u8 *code)
{
	set_bits(code, 0xffff, CONCEALED_16);
}

/*
 * In a module, the distance from a function to its TOC lies just before the function, and so
 * at the end of the previous symbol.  Tell it from a last instruction that zeros follow.
 */
static bool is_toc_distance(const __u8 *code, __s64 value)
{
	struct fields f = fields_at(code);
	struct insn insn;

	if (value >> 32)
		return value >> 32 == -1;

	return !f.opcode || !decode(&arch_powerpc, &insn, 0, code, 4) ||
	       (insn.flow == FLOW_NEXT && !insn.nop);
}

/* The upper half of a pointer would be a load of floating point, which the kernel does not use. */
static void conceal_pointers(__u8 *code, size_t size, __u64 addr)
{
	const __u64 concealed = CONCEALED_POINTER;

	for (size_t at = -addr % 8; at + 8 <= size; at += 8) {
		__u64 value;

		memcpy(&value, code + at, sizeof(value));
		if (value >> 52 == KERNEL_TOP ||
		    (at + 8 == size && is_toc_distance(code + at, value)))
			memcpy(code + at, &concealed, sizeof(concealed));
	}
}

static bool is_lis(const struct fields *f)
{
	return f->opcode == ADDIS && !f->a;
}

/* Does it OR a constant into the register @number? */
static bool adds_bits(const struct fields *f, int number)
{
	return (f->opcode == ORI || f->opcode == ORIS) && f->t == number && f->a == number &&
	       f->word != NOP;
}

/* Conceal the "lis" and "ori" that have made the register @number, before the offset @at. */
static void conceal_half(__u8 *code, size_t at, int number)
{
	struct insn insn;

	for (size_t back = 4; back <= at && back <= 4 * MAX_CHAIN; back += 4) {
		__u8 *word = code + at - back;
		struct fields f = fields_at(word);

		if (adds_bits(&f, number) || (is_lis(&f) && f.t == number))
			blank(word);
		if (!adds_bits(&f, number) &&
		    (!decode(&arch_powerpc, &insn, 0, word, 4) || insn.flow != FLOW_NEXT ||
		     writes(&insn, number)))
			return;
	}
}

/*
 * The "lis" at @start may begin an address.  It does only if its register is then moved to the
 * upper half: the numbers of many ioctls begin in the same way.
 */
static void conceal_chain(__u8 *code, size_t start, size_t size)
{
	int number = fields_at(code + start).t;
	bool shifted = false;
	struct insn insn;

	for (size_t at = start + 4; at < start + 4 * MAX_CHAIN &&
	     decode(&arch_powerpc, &insn, 0, code + at, size - at); at += insn.size) {
		struct fields f = fields_at(code + at);
		__u32 bare = f.word & ~REGISTERS;

		if (!shifted && f.t == number && (bare == SHIFT_UP || bare == JOIN)) {
			conceal_half(code, at, number);
			if (bare == JOIN)
				return conceal_half(code, at, f.a);
			number = f.a;
			shifted = true;
		} else if (adds_bits(&f, number)) {
			if (shifted)
				blank(code + at);
		} else if (insn.flow != FLOW_NEXT || writes(&insn, number)) {
			return;
		}
	}
}

/* Conceal the "addis" at @code, and the "addi" that completes its distance. */
static void conceal_distance(__u8 *code, size_t size)
{
	int number = fields_at(code).t;
	struct insn insn;

	blank(code);
	for (size_t at = 4; at < 4 * MAX_CHAIN &&
	     decode(&arch_powerpc, &insn, 0, code + at, size - at); at += insn.size) {
		struct fields f = fields_at(code + at);

		if (f.opcode == ADDI && f.a && f.a == number)
			blank(code + at);
		if (insn.flow != FLOW_NEXT || writes(&insn, number))
			return;
	}
}

/* Send a branch that leaves the symbol, or is absolute, as far back as its @bits can say. */
static void conceal_branch(__u8 *code, size_t at, size_t size, int bits)
{
	__u32 word = fields_at(code + at).word;

	if (word & 2 || at + (__u64)sign_extend(word & ~3, bits) >= size) {
		/* Keep "bcl .+4", which is no call, though it be the last instruction. */
		if (bits == 16 && (word & 0xffff) == 5)
			return;
		set_bits(code + at, ones(bits) & ~3, 1U << (bits - 1));
	}
}

void powerpc_conceal(__u8 *code, size_t size, __u64 addr)
{
	conceal_pointers(code, size, addr);

	for (size_t at = 0; at + 4 <= size; at += 4) {
		struct fields f = fields_at(code + at);

		if (f.opcode == PREFIX && at + 8 <= size) {
			if (f.word & PREFIX_RELATIVE && !(f.word >> 24 & 1)) {
				set_bits(code + at, ones(18), CONCEALED_16);
				blank(code + at + 4);
			}
			at += 4;
		} else if (f.opcode == B || f.opcode == BC) {
			conceal_branch(code, at, size, f.opcode == B ? 26 : 16);
		} else if (f.opcode == ADDIS && (f.t == TOC || f.a == TOC)) {
			conceal_distance(code + at, size - at);
		} else if (is_lis(&f) && (f.word & 0xffff) >> 4 == KERNEL_TOP) {
			conceal_chain(code, at, size);
		}
	}
}
