// SPDX-License-Identifier: GPL-2.0
/*
 * Decoding 64-bit Power instructions into the struct insn of arch.h.
 */
#include <string.h>

#include "arch/decoder.h"

#define TOC	2

struct fields {
	__u32 word;
	int t, a, b;	/* the three register fields, from the top */
	__s64 d;
};

/* In addresses and in some sums, r0 stands for 0. */
static struct operand or_zero(int number)
{
	return number ? reg(number) : constant(0);
}

static struct condition condition_of(int bit, bool set)
{
	static const __u8 flags[] = { FLAG_LESS, FLAG_LESS | FLAG_EQUAL, FLAG_EQUAL, FLAG_OTHER };

	/* "Greater" is neither less nor equal. */
	return (struct condition) { REG_FLAGS + bit / 4, flags[bit % 4], set == (bit % 4 == 1) };
}

static void record(struct insn *insn, int number)
{
	emit(insn, OP_COMPARE, 8, reg(REG_FLAGS), reg(number), constant(0));
}

/* An instruction whose last bit says whether to compare its result with 0. */
static void compute(struct insn *insn, const struct fields *f, enum opcode code, int size, int to,
		    struct operand a, struct operand b)
{
	emit(insn, code, size, reg(to), a, b);
	if (f->word & 1)
		record(insn, to);
}

static void set_field(struct insn *insn, const struct fields *f, enum opcode code, struct operand b)
{
	emit(insn, code, f->t & 1 ? 8 : 4, reg(REG_FLAGS + f->t / 4), reg(f->a), b);
}

/* The carry is set if @a is not below @b. */
static void carry(struct insn *insn, struct operand a, struct operand b)
{
	emit(insn, OP_COMPARE, 8, reg(REG_CARRY), a, b);
}

static void branch(struct insn *insn, const struct fields *f, enum flow flow)
{
	insn->flow = f->word & 1 ? FLOW_CALL : flow;

	/* A branch that counts CTR down may go either way. */
	if (!(f->t & 4))
		insn->condition = (struct condition) { REG_SCRATCH, FLAG_OTHER, false };
	else if (!(f->t & 16))
		insn->condition = condition_of(f->a, f->t & 8);
}

static void transfer(struct insn *insn, const struct fields *f, enum opcode code, int size,
		     bool store, bool update)
{
	struct operand place = f->a ? memory(f->a, f->d) : anything();

	emit(insn, code, size, store ? place : reg(f->t), store ? reg(f->t) : place, constant(0));
	if (update)
		emit(insn, OP_ADD, 8, reg(f->a), reg(f->a), constant(f->d));
}

/* Of the rotations, follow those that are shifts to the right or masks. */
static void rotate(struct insn *insn, const struct fields *f, int size, int shift, int first)
{
	if (!shift)
		compute(insn, f, first == 8 * size - 32 ? OP_MOVE : OP_AND,
			first == 8 * size - 32 ? 4 : size, f->a, reg(f->t),
			constant(~0ULL >> (64 - 8 * size + first)));
	else if (shift + first == 8 * size)
		compute(insn, f, OP_RIGHT, size, f->a, reg(f->t), constant(first));
	else
		compute(insn, f, OP_MIX, 8, f->a, reg(f->t), anything());
}

static void decode_19(struct insn *insn, const struct fields *f)
{
	switch (f->word >> 1 & 0x3ff) {
	case 16:
		return branch(insn, f, FLOW_RETURN);
	case 528: case 560:
		return branch(insn, f, FLOW_JUMP);
	case 18: case 82: case 274:
		insn->flow = FLOW_END_INTERRUPT;
		return;
	case 0:
		emit(insn, OP_MOVE, 8, reg(REG_FLAGS + f->t / 4), reg(REG_FLAGS + f->a / 4),
		     constant(0));
		return;
	case 33: case 129: case 193: case 225: case 257: case 289: case 417: case 449:
		emit(insn, OP_MIX, 8, reg(REG_FLAGS + f->t / 4), reg(REG_FLAGS + f->a / 4),
		     reg(REG_FLAGS + f->b / 4));
		return;
	}
}

static void decode_31(struct insn *insn, const struct fields *f)
{
	struct operand s = reg(f->t), a = reg(f->a), b = reg(f->b);
	int opcode = f->word >> 1 & 0x3ff;

	/* isel */
	if ((opcode & 31) == 15) {
		insn->condition = condition_of(opcode >> 5, true);
		emit(insn, OP_SELECT, 8, reg(f->t), or_zero(f->a), b);
		return;
	}

	switch (opcode) {
	case 0: case 32:
		return set_field(insn, f, opcode ? OP_COMPARE_UNSIGNED : OP_COMPARE, b);
	case 28:
		return compute(insn, f, OP_AND, 8, f->a, s, b);
	case 444:
		return compute(insn, f, f->t == f->b ? OP_MOVE : OP_OR, 8, f->a, s, b);
	case 316:
		return compute(insn, f, OP_XOR, 8, f->a, s, b);
	case 124:
		emit(insn, OP_OR, 8, reg(REG_SCRATCH), s, b);
		return compute(insn, f, OP_XOR, 8, f->a, reg(REG_SCRATCH), constant(-1));
	case 954: case 922: case 986:
		return compute(insn, f, OP_EXTEND, opcode == 954 ? 1 : opcode == 922 ? 2 : 4, f->a,
			       s, constant(0));
	case 266:
		return compute(insn, f, OP_ADD, 8, f->t, a, b);
	case 8:
		carry(insn, b, a);
		fallthrough;
	case 40:
		return compute(insn, f, OP_SUBTRACT, 8, f->t, b, a);
	case 104:
		return compute(insn, f, OP_SUBTRACT, 8, f->t, constant(0), a);
	/* subfe of a register from itself is the carry, less 1. */
	case 136:
		if (f->a != f->b)
			return compute(insn, f, OP_MIX, 8, f->t, a, b);
		insn->condition = (struct condition) { REG_CARRY, FLAG_BELOW, false };
		return compute(insn, f, OP_SELECT, 8, f->t, constant(-1), constant(0));

	/* Other logic, shifts and counts have their result in the second field. */
	case 24: case 26 ... 27: case 58: case 60: case 122: case 154: case 186: case 252: case 284:
	case 378: case 412: case 476: case 506: case 508: case 536: case 538 ... 539: case 570:
	case 792: case 794: case 824: case 826 ... 827: case 890 ... 891:
		return compute(insn, f, OP_MIX, 8, f->a, s, anything());
	/* Conditional stores: */
	case 150: case 214: case 694: case 726:
		return overwrite(insn, reg(REG_FLAGS));
	/* Stores with update: */
	case 181: case 183: case 247: case 439:
		return overwrite(insn, a);
	/* mtocrf */
	case 144:
		return overwrite(insn, reg(REG_FLAGS + __builtin_clz(f->word << 12 | 1 << 24)));
	case 4: case 68:
		insn->flow = f->t == 31 ? FLOW_TRAP : FLOW_NEXT;
		return;
	/* Other stores, moves to special registers, barriers and the caches: */
	case 149: case 151: case 215: case 407: case 660: case 662: case 918: case 146: case 178:
	case 467: case 598: case 854: case 54: case 86: case 246: case 278: case 982: case 1014:
	case 274: case 306:
		return;
	/* Loads, whose last bit is a hint, and the rest of the arithmetic. */
	default:
		if ((opcode & 28) == 20)
			return overwrite(insn, reg(f->t));
		return compute(insn, f, OP_MIX, 8, f->t, anything(), anything());
	}
}

static void decode_immediate(struct insn *insn, const struct fields *f, int opcode)
{
	static const enum opcode logic[] = { OP_OR, OP_XOR, OP_AND };
	__s64 bits = (__s64)(f->word & 0xffff) << (opcode & 1 ? 16 : 0);

	switch (opcode) {
	case 7:
		emit(insn, OP_MIX, 8, reg(f->t), reg(f->a), anything());
		break;
	case 8:
		carry(insn, constant(f->d), reg(f->a));
		emit(insn, OP_SUBTRACT, 8, reg(f->t), constant(f->d), reg(f->a));
		break;
	case 10 ... 11:
		set_field(insn, f, opcode == 10 ? OP_COMPARE_UNSIGNED : OP_COMPARE,
			  constant(opcode == 10 ? bits : f->d));
		break;
	case 12 ... 13:
		carry(insn, reg(f->a), constant(-f->d));
		emit(insn, OP_ADD, 8, reg(f->t), reg(f->a), constant(f->d));
		if (opcode == 13)
			record(insn, f->t);
		break;
	case 14 ... 15:
		emit(insn, OP_ADD, 8, reg(f->t), or_zero(f->a),
		     constant(opcode == 15 ? f->d * 0x10000 : f->d));
		insn->prelude = f->t == TOC;
		break;
	case 24 ... 29:
		if (bits || f->a != f->t || opcode >= 28)
			emit(insn, logic[(opcode - 24) / 2], 8, reg(f->a), reg(f->t),
			     constant(bits));
		if (opcode >= 28)
			record(insn, f->a);
		break;
	}
}

static void decode_insn(struct insn *insn, const __u8 *bytes)
{
	static const int sizes[] = { 4, 1, 4, 1, 2, 2, 2 };
	struct fields f;
	int opcode, form;

	memcpy(&f.word, bytes, sizeof(f.word));
	opcode = f.word >> 26;
	form = f.word & 3;
	f.t = f.word >> 21 & 31;
	f.a = f.word >> 16 & 31;
	f.b = f.word >> 11 & 31;
	f.d = sign_extend(f.word, 16);
	insn->size = 4;

	switch (opcode) {
	/* POWER10's prefix.  What follows it is a load, a store or an address. */
	case 1:
		insn->size = 8;
		memcpy(&f.word, bytes + 4, sizeof(f.word));
		if (!strchr("\x24\x26\x2c\x3d", f.word >> 26))
			overwrite(insn, reg(f.word >> 21 & 31));
		return;
	case 0: case 2 ... 3:
		insn->flow = !opcode || f.t == 31 ? FLOW_TRAP : FLOW_NEXT;
		return;
	case 16:
		insn->target = insn->addr + (f.d & ~3);
		/* A call of the next instruction only finds out its address. */
		if (insn->target != insn->addr + 4)
			branch(insn, &f, FLOW_JUMP);
		return;
	case 17:
		return overwrite(insn, reg(3));
	case 18:
		insn->flow = f.word & 1 ? FLOW_CALL : FLOW_JUMP;
		insn->target = insn->addr + sign_extend(f.word & ~3, 26);
		return;
	case 19:
		return decode_19(insn, &f);
	case 21:
		if ((f.word >> 1 & 31) == 31)
			return rotate(insn, &f, 4, f.b, f.word >> 6 & 31);
		fallthrough;
	case 20: case 23:
		return compute(insn, &f, OP_MIX, 8, f.a, reg(f.t), anything());
	case 30:
		if (f.word >> 2 & 7)
			return compute(insn, &f, OP_MIX, 8, f.a, reg(f.t), anything());
		return rotate(insn, &f, 8, f.b | (f.word & 2) << 4,
			      (f.word >> 6 & 31) | (f.word & 32));
	case 31:
		return decode_31(insn, &f);
	case 32 ... 45:
		return transfer(insn, &f, opcode / 2 == 21 ? OP_EXTEND : OP_MOVE,
				sizes[opcode / 2 - 16], opcode & 4, opcode & 1);
	case 58: case 62:
		f.d &= ~3;
		return transfer(insn, &f, form == 2 ? OP_EXTEND : OP_MOVE, form == 2 ? 4 : 8,
				opcode == 62, form == 1);
	default:
		return decode_immediate(insn, &f, opcode);
	}
}

const struct arch arch_powerpc = {
	.id		= ARCH_POWERPC,
	.decode		= decode_insn,
	.stack		= 1,
	.result		= 3,
	.arguments	= 0xff << 3,
	/* r0, r4 to r12, cr0, cr1 and cr5 to cr7 */
	.clobbered	= 1 | 0x1ff << 4 | 0xe3ULL << REG_FLAGS | 1ULL << REG_CARRY,
	.probe_size	= 4,
};
