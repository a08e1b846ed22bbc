// SPDX-License-Identifier: GPL-2.0
/*
 * Decoding A64 instructions into the struct insn of arch.h.
 */
#include <endian.h>
#include <string.h>

#include "arch/decoder.h"

/* The number 31 means the stack pointer in some fields, and zero in the others. */
#define SP	31
#define LR	30

struct fields {
	__u32 word;
	int d, n, m;	/* the registers for the result and for the two operands */
	int size;	/* of an operation on registers */
};

static __u32 bits(const struct fields *f, int high, int low)
{
	return f->word >> low & ~(~0U << (high - low + 1));
}

static bool bit(const struct fields *f, int number)
{
	return f->word >> number & 1;
}

static struct operand source(int number)
{
	return number == SP ? constant(0) : reg(number);
}

static struct operand result(int number)
{
	return reg(number == SP ? REG_SCRATCH : number);
}

static struct condition condition_of(int code)
{
	static const __u8 flags[] = {
		FLAG_EQUAL, FLAG_BELOW, FLAG_NEGATIVE, FLAG_OTHER, FLAG_BELOW | FLAG_EQUAL,
		FLAG_LESS, FLAG_LESS | FLAG_EQUAL, 0
	};
	/* Codes come in pairs.  With these flags, the even code holds if they are not set. */
	bool inverse = flags[code / 2] & (FLAG_BELOW | FLAG_LESS);

	return (struct condition) { REG_FLAGS, flags[code / 2], inverse != (code & 1) };
}

/* Set @flags as an addition or a subtraction does. */
static void compare_into(struct insn *insn, const struct fields *f, int flags, struct operand a,
			 struct operand b)
{
	if (bit(f, 30))
		emit(insn, OP_COMPARE, f->size, reg(flags), a, b);
	else if (b.kind == CONSTANT && b.number)
		emit(insn, OP_COMPARE, f->size, reg(flags), a, constant(-b.number));
	else
		emit(insn, OP_MIX, f->size, reg(flags), a, b);
}

static void add(struct insn *insn, const struct fields *f, struct operand to, struct operand a,
		struct operand b)
{
	if (bit(f, 29)) {
		compare_into(insn, f, REG_FLAGS, a, b);
		to = result(f->d);
	}

	emit(insn, bit(f, 30) ? OP_SUBTRACT : OP_ADD, f->size, to, a, b);
}

static void logic(struct insn *insn, const struct fields *f, struct operand to, struct operand b)
{
	static const enum opcode codes[] = { OP_AND, OP_OR, OP_XOR, OP_AND };
	int kind = bits(f, 30, 29);

	if (kind == 3)
		to = result(f->d);

	if (codes[kind] == OP_OR && f->n == SP)
		emit(insn, OP_MOVE, f->size, to, b, constant(0));
	else
		emit(insn, codes[kind], f->size, to, source(f->n), b);

	if (kind == 3)
		emit(insn, OP_COMPARE, f->size, reg(REG_FLAGS), to, constant(0));
}

/* A logical immediate: a run of ones, rotated within an element that is repeated. */
static __u64 pattern(const struct fields *f)
{
	int width = 1 << (31 - __builtin_clz(bit(f, 22) << 6 | (~bits(f, 15, 10) & 63) | 1));
	int turn = bits(f, 21, 16) % width;
	__u64 ones = ~0ULL >> (63 - bits(f, 15, 10) % width);
	__u64 value = (ones >> turn | ones << (width - turn) % 64) & ~0ULL >> (64 - width);

	for (; width < 64; width *= 2)
		value |= value << width;

	return value;
}

/* Of the moves of bit fields, follow those that are extensions, shifts or masks. */
static void bit_field(struct insn *insn, const struct fields *f)
{
	int first = bits(f, 21, 16), last = bits(f, 15, 10), kind = bits(f, 30, 29);
	struct operand to = result(f->d), from = source(f->n);

	if (!kind && !first && (last == 7 || last == 15 || last == 31)) {
		emit(insn, OP_EXTEND, (last + 1) / 8, to, from, constant(0));
	} else if (!kind && last == 8 * f->size - 1) {
		emit(insn, OP_RIGHT_SIGNED, f->size, to, from, constant(first));
	} else if (kind == 2 && last >= first) {
		emit(insn, OP_RIGHT, f->size, to, from, constant(first));
		emit(insn, OP_AND, f->size, to, to, constant(~0ULL >> (63 - last + first)));
	} else {
		emit(insn, OP_MIX, 8, to, from, kind == 1 ? to : anything());
	}
}

static void decode_immediate(struct insn *insn, const struct fields *f)
{
	__u64 wide = (__u64)bits(f, 20, 5) << 16 * bits(f, 22, 21);

	switch (bits(f, 25, 23)) {
	case 2:
		return add(insn, f, reg(f->d), reg(f->n),
			   constant(bits(f, 21, 10) << 12 * bit(f, 22)));
	case 4:
		return logic(insn, f, reg(f->d), constant(pattern(f)));
	case 5:
		/* MOVK keeps the rest of its register. */
		if (bit(f, 29))
			return overwrite(insn, result(f->d));
		emit(insn, OP_MOVE, f->size, result(f->d), constant(bit(f, 30) ? wide : ~wide),
		     constant(0));
		return;
	case 6:
		return bit_field(insn, f);
	default:
		return overwrite(insn, result(f->d));
	}
}

/* The second operand, after its shift or its extension. */
static struct operand shifted(struct insn *insn, const struct fields *f, bool extended)
{
	static const enum opcode shifts[] = { OP_LEFT, OP_RIGHT, OP_RIGHT_SIGNED, OP_MIX };

	if (!extended && !bits(f, 15, 10))
		return source(f->m);

	if (!extended)
		emit(insn, shifts[bits(f, 23, 22)], f->size, reg(REG_SCRATCH), source(f->m),
		     constant(bits(f, 15, 10)));
	else
		emit(insn, bits(f, 12, 10) ? OP_MIX : bit(f, 15) ? OP_EXTEND : OP_MOVE,
		     1 << bits(f, 14, 13), reg(REG_SCRATCH), source(f->m), constant(0));

	return reg(REG_SCRATCH);
}

/* CCMP and CCMN compare if their condition is true, and otherwise set the flags as given. */
static void compare_if(struct insn *insn, const struct fields *f)
{
	int flags = (bit(f, 2) ? FLAG_EQUAL : 0) | (bit(f, 3) != bit(f, 0) ? FLAG_LESS : 0) |
		    (bit(f, 1) ? 0 : FLAG_BELOW) | (bit(f, 3) ? FLAG_NEGATIVE : 0);

	insn->condition = condition_of(bits(f, 15, 12));
	compare_into(insn, f, REG_SCRATCH, source(f->n),
		     bit(f, 11) ? constant(f->m) : source(f->m));
	emit(insn, OP_FLAGS, 8, reg(REG_FLAGS), constant(flags), constant(0));
	emit(insn, OP_SELECT, 8, reg(REG_FLAGS), reg(REG_SCRATCH), reg(REG_FLAGS));
}

/* CSEL, and its forms that increment, invert or negate the other value. */
static void choose(struct insn *insn, const struct fields *f)
{
	struct operand other = source(f->m), scratch = reg(REG_SCRATCH);

	if (bit(f, 30) && bit(f, 10))
		emit(insn, OP_SUBTRACT, f->size, scratch, constant(0), other);
	else if (bit(f, 30))
		emit(insn, OP_XOR, f->size, scratch, other, constant(-1));
	else if (bit(f, 10))
		emit(insn, OP_ADD, f->size, scratch, other, constant(1));

	insn->condition = condition_of(bits(f, 15, 12));
	emit(insn, OP_SELECT, f->size, result(f->d), source(f->n),
	     bit(f, 30) || bit(f, 10) ? scratch : other);
}

static void decode_registers(struct insn *insn, const struct fields *f)
{
	struct operand b;

	switch (bit(f, 28) << 4 | bits(f, 24, 21)) {
	case 0 ... 7:
		b = shifted(insn, f, false);
		if (!bit(f, 21))
			return logic(insn, f, result(f->d), b);
		emit(insn, OP_XOR, f->size, reg(REG_SCRATCH), b, constant(-1));
		return logic(insn, f, result(f->d), reg(REG_SCRATCH));
	case 8 ... 15:
		b = shifted(insn, f, bit(f, 21));
		if (bit(f, 21))
			return add(insn, f, reg(f->d), reg(f->n), b);
		return add(insn, f, result(f->d), source(f->n), b);
	case 18:
		return compare_if(insn, f);
	case 20:
		return choose(insn, f);
	/* Sums with the carry: */
	case 16:
		if (bit(f, 29))
			overwrite(insn, reg(REG_FLAGS));
		return overwrite(insn, result(f->d));
	/* With one operand, the field of the second is part of the opcode. */
	default:
		emit(insn, OP_MIX, 8, result(f->d), source(f->n),
		     bit(f, 30) ? anything() : source(f->m));
	}
}

/* A load or store of the register @number, if it is not a vector. */
static void transfer(struct insn *insn, const struct fields *f, int kind, int size, int number,
		     struct operand place)
{
	if (bit(f, 26))
		return;

	if (!kind)
		emit(insn, OP_MOVE, size, place, source(number), constant(0));
	else if (kind == 1)
		emit(insn, OP_MOVE, size, result(number), place, constant(0));
	else if (size < 8)	/* or it is a prefetch */
		emit(insn, OP_EXTEND, size, result(number), place, constant(0));
}

/* @mode is 1 to add @offset to the base after the access, and 3 to add it before. */
static struct operand indexed(const struct fields *f, int mode, __s64 offset)
{
	return memory(f->n, mode == 1 ? 0 : offset);
}

static void write_back(struct insn *insn, const struct fields *f, int mode, __s64 offset)
{
	if (mode & 1)
		emit(insn, OP_ADD, 8, reg(f->n), reg(f->n), constant(offset));
}

static void decode_pair(struct insn *insn, const struct fields *f)
{
	int size = bit(f, 26) ? 4 << bits(f, 31, 30) : f->size, mode = bits(f, 24, 23);
	int kind = bit(f, 22) << bit(f, 30);
	__s64 offset = sign_extend(bits(f, 21, 15), 7) * size;

	/* A load may overwrite the base register, so load that register last. */
	for (int i = 0; i < 2; i++) {
		bool second = i == (f->d != f->n);
		struct operand place = indexed(f, mode, offset);

		place.number += second * size;
		transfer(insn, f, kind, size, second ? (int)bits(f, 14, 10) : f->d, place);
	}

	write_back(insn, f, mode, offset);
}

static void decode_memory(struct insn *insn, const struct fields *f)
{
	int size = 1 << bits(f, 31, 30), kind = bits(f, 23, 22), mode = bits(f, 11, 10);
	__s64 offset = sign_extend(bits(f, 20, 12), 9);

	if (bits(f, 29, 28) == 2)
		return decode_pair(insn, f);

	if (bits(f, 29, 28) == 3 && bit(f, 24)) {
		transfer(insn, f, kind, size, f->d, memory(f->n, (__s64)bits(f, 21, 10) * size));
	} else if (bits(f, 29, 28) == 3 && !bit(f, 21)) {
		transfer(insn, f, kind, size, f->d, indexed(f, mode, offset));
		write_back(insn, f, mode, offset);
	} else if (bits(f, 29, 28) == 3) {
		/* The offset is a register, or else this is an atomic operation. */
		transfer(insn, f, mode == 2 ? kind : 1, size, f->d, anything());
	} else if (bits(f, 29, 24) == 8) {
		/* Exclusive and ordered accesses, and compare-and-swap. */
		bool swap = bit(f, 21) && (bit(f, 23) || !bit(f, 31));

		overwrite(insn, result(f->m));
		if (bit(f, 22) && !swap) {
			overwrite(insn, result(f->d));
			overwrite(insn, result(bits(f, 14, 10)));
		}
	} else if (!bit(f, 26) && (kind || !bit(f, 24))) {
		overwrite(insn, result(f->d));
	}
}

static void jump(struct insn *insn, enum flow flow, __u32 words, int width)
{
	insn->flow = flow;
	insn->target = insn->addr + 4 * sign_extend(words, width);
}

/* A jump if the bits @mask of a register are all clear, or if they are not. */
static void jump_on_bits(struct insn *insn, const struct fields *f, __u64 mask, int width)
{
	jump(insn, FLOW_JUMP, bits(f, 4 + width, 5), width);
	if (f->d != SP) {
		insn->condition = (struct condition) { f->d, FLAG_EQUAL, bit(f, 24) };
		insn->tested_bits = mask;
	} else if (bit(f, 24)) {
		insn->flow = FLOW_NEXT;
	}
}

static void decode_system(struct insn *insn, const struct fields *f)
{
	static const enum flow flows[] = {
		FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_TRAP, FLOW_END_INTERRUPT, FLOW_TRAP,
		FLOW_TRAP, FLOW_TRAP
	};

	if (bit(f, 25)) {
		insn->flow = flows[bits(f, 23, 21)];
	} else if (bit(f, 24)) {
		if (bit(f, 21))		/* MRS */
			overwrite(insn, result(f->d));
	} else if (bits(f, 23, 21)) {
		insn->flow = FLOW_TRAP;
	} else {
		/* A call of the firmware. */
		for (int i = 0; i < 4; i++)
			overwrite(insn, reg(i));
	}
}

static void decode_branch(struct insn *insn, const struct fields *f)
{
	switch (bits(f, 31, 29)) {
	case 0: case 4:
		return jump(insn, bit(f, 31) ? FLOW_CALL : FLOW_JUMP, bits(f, 25, 0), 26);
	case 1: case 5:
		if (bit(f, 25))
			return jump_on_bits(insn, f, 1ULL << (bit(f, 31) << 5 | bits(f, 23, 19)),
					    14);
		return jump_on_bits(insn, f, ~0ULL >> (64 - 8 * f->size), 19);
	case 2:
		insn->condition = condition_of(bits(f, 3, 0));
		return jump(insn, FLOW_JUMP, bits(f, 23, 5), 19);
	case 6:
		return decode_system(insn, f);
	default:
		insn->flow = FLOW_TRAP;
	}
}

static void decode_insn(struct insn *insn, const __u8 *bytes)
{
	struct fields f;

	memcpy(&f.word, bytes, sizeof(f.word));
	f.word = le32toh(f.word);
	f.d = bits(&f, 4, 0);
	f.n = bits(&f, 9, 5);
	f.m = bits(&f, 20, 16);
	f.size = bit(&f, 31) ? 8 : 4;
	insn->size = 4;

	switch (bits(&f, 28, 25)) {
	case 0:
		insn->flow = FLOW_TRAP;
		return;
	case 8: case 9:
		return decode_immediate(insn, &f);
	case 10: case 11:
		return decode_branch(insn, &f);
	case 5: case 13:
		return decode_registers(insn, &f);
	case 4: case 6: case 12: case 14:
		return decode_memory(insn, &f);
	}
}

const struct arch arch_arm64 = {
	.id		= ARCH_ARM64,
	.decode		= decode_insn,
	.stack		= SP,
	.result		= 0,
	.arguments	= 0xff,
	.clobbered	= 0x7fffe | 1 << LR | 1ULL << REG_FLAGS,
	.probe_size	= 4,
	.probes_by_symbol = true,
	.bare_vectors	= true,
};
