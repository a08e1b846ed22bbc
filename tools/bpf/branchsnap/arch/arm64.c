// SPDX-License-Identifier: GPL-2.0
/*
 * Decoding A64 instructions, but for loads and stores.
 */
#include "arch/arm64.h"

#define NOP	0xd503201f

static const enum opcode shifts[] = { OP_LEFT, OP_RIGHT, OP_RIGHT_SIGNED, OP_MIX };

static struct condition condition_of(int code)
{
	static const __u8 flags[] = {
		FLAG_EQUAL, FLAG_BELOW, FLAG_NEGATIVE, FLAG_OTHER, FLAG_BELOW | FLAG_EQUAL,
		FLAG_LESS, FLAG_LESS | FLAG_EQUAL, 0
	};
	/* Codes come in pairs.  With these flags, the even code holds if they are not set. */
	bool inverse = flags[code / 2] & (FLAG_BELOW | FLAG_LESS);

	return flags_condition(flags[code / 2], flags[code / 2] && inverse != (code & 1));
}

/* Set @flags as an addition or a subtraction does.  Adding 0 does not carry, unlike taking it. */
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
		compare_into(insn, f, REG_CARRY, a, b);
		if (f->d == SP)
			return;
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
		move(insn, f->size, to, b);
	else
		emit(insn, codes[kind], f->size, to, source(f->n), b);

	/* ANDS clears the carry, which reads as "below". */
	if (kind == 3) {
		emit(insn, OP_COMPARE, f->size, reg(REG_FLAGS), to, constant(0));
		emit(insn, OP_FLAGS, 8, reg(REG_CARRY), constant(FLAG_BELOW), constant(0));
	}
}

/* A logical immediate: a run of ones, rotated within an element that is repeated. */
static __u64 pattern(const struct fields *f)
{
	int width = 1 << (31 - __builtin_clz(bit(f, 22) << 6 | (~bits(f, 15, 10) & 63) | 1));
	int turn = bits(f, 21, 16) % width;
	__u64 run = ones(bits(f, 15, 10) % width + 1);
	__u64 value = (run >> turn | run << (width - turn) % 64) & ones(width);

	for (; width < 8 * f->size; width *= 2)
		value |= value << width;

	return value;
}

/* SBFM, BFM and UBFM take the bits up to @last, and rotate them to the right. */
static void bit_field(struct insn *insn, const struct fields *f)
{
	int width = 8 * f->size, right = bits(f, 21, 16) % width, last = bits(f, 15, 10) % width;
	int left = (width - right) % width, kind = bits(f, 30, 29);
	__u64 mask = last >= right ? ones(last - right + 1) : ones(last + 1) << left;
	struct operand to = result(f->d), from = source(f->n);

	if (kind == 2) {
		rotate_and_mask(insn, f->size, to, from, left, mask);
	} else if (kind == 1) {
		rotate_and_insert(insn, f->size, to, from, left, mask);
		if (f->size == 4)
			move(insn, 4, to, to);
	} else if (last == width - 1) {
		emit(insn, OP_RIGHT_SIGNED, f->size, to, from, constant(right));
	} else if (!right && (last == 7 || last == 15 || last == 31)) {
		extend(insn, (last + 1) / 8, f->size, to, from);
	} else {
		emit(insn, OP_LEFT, f->size, to, from, constant(width - 1 - last));
		emit(insn, OP_RIGHT_SIGNED, f->size, to, to,
		     constant((width - 1 - last + right) % width));
	}
}

/* MOVN, MOVZ and MOVK. */
static void move_wide(struct insn *insn, const struct fields *f)
{
	int shift = 16 * bits(f, 22, 21);
	__u64 value = (__u64)bits(f, 20, 5) << shift;
	struct operand to = result(f->d);

	if (bits(f, 20, 5) == CONCEALED_16) {
		overwrite(insn, to);
	} else if (bit(f, 29)) {
		emit(insn, OP_AND, f->size, to, source(f->d), constant(~(0xffffULL << shift)));
		emit(insn, OP_OR, f->size, to, to, constant(value));
	} else {
		move(insn, f->size, to, constant(bit(f, 30) ? value : ~value));
	}
}

static void decode_immediate(struct insn *insn, const struct fields *f)
{
	switch (bits(f, 25, 23)) {
	case 0 ... 1:	/* ADR and ADRP */
		return overwrite(insn, result(f->d));
	case 2:
		return add(insn, f, reg(f->d), reg(f->n),
			   constant(bits(f, 21, 10) << 12 * bit(f, 22)));
	case 3:		/* sums with tags, and minima */
		return mix(insn, bit(f, 22) ? result(f->d) : reg(f->d), reg(f->n), constant(0));
	case 4:
		return logic(insn, f, reg(f->d), constant(pattern(f)));
	case 5:
		return move_wide(insn, f);
	case 6:
		return bit_field(insn, f);
	default:	/* EXTR */
		insn->opaque = bits(f, 30, 29);
		return mix(insn, result(f->d), source(f->n), source(f->m));
	}
}

/* The second operand, after its shift. */
static struct operand shifted(struct insn *insn, const struct fields *f)
{
	if (!bits(f, 15, 10))
		return source(f->m);

	emit(insn, shifts[bits(f, 23, 22)], f->size, scratch(), source(f->m),
	     constant(bits(f, 15, 10)));
	return scratch();
}

/* The second operand, after its extension and its shift. */
static struct operand extended(struct insn *insn, const struct fields *f)
{
	emit(insn, bit(f, 15) ? OP_EXTEND : OP_MOVE, 1 << bits(f, 14, 13), scratch(), source(f->m),
	     constant(0));
	if (bits(f, 12, 10))
		emit(insn, OP_LEFT, 8, scratch(), scratch(), constant(bits(f, 12, 10)));
	return scratch();
}

/* ADC adds the carry, and SBC takes away its opposite. */
static void with_carry(struct insn *insn, const struct fields *f)
{
	insn->condition = flags_condition(FLAG_BELOW, !bit(f, 30));
	emit(insn, OP_SELECT, 8, scratch(), constant(1), constant(0));
	emit(insn, OP_ADD, 8, scratch(), scratch(), source(f->m));
	emit(insn, bit(f, 30) ? OP_SUBTRACT : OP_ADD, f->size, result(f->d), source(f->n),
	     scratch());
	if (bit(f, 29))
		mix_flags(insn, result(f->d), constant(0));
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
	emit(insn, OP_SELECT, 8, reg(REG_CARRY), scratch(), reg(REG_FLAGS));
	emit(insn, OP_SELECT, 8, reg(REG_FLAGS), scratch(), reg(REG_FLAGS));
}

/* CSEL, and its forms that increment, invert or negate the other value. */
static void choose(struct insn *insn, const struct fields *f)
{
	struct operand other = scratch();

	if (f->m == SP)
		other = constant(bit(f, 10) - bit(f, 30));
	else if (bit(f, 30) && bit(f, 10))
		emit(insn, OP_SUBTRACT, f->size, other, constant(0), reg(f->m));
	else if (bit(f, 30))
		emit(insn, OP_XOR, f->size, other, reg(f->m), constant(-1));
	else if (bit(f, 10))
		emit(insn, OP_ADD, f->size, other, reg(f->m), constant(1));
	else
		other = reg(f->m);

	insn->condition = condition_of(bits(f, 15, 12));
	emit(insn, OP_SELECT, f->size, result(f->d), source(f->n), other);
}

static void one_or_two_sources(struct insn *insn, const struct fields *f)
{
	int code = bits(f, 15, 10);

	if (bit(f, 29) || (bit(f, 30) ? f->m : code < 2 || (code >= 4 && code < 8))) {
		/* Pointer authentication and memory tags, which have implied operands. */
		insn->opaque = true;
	} else if (bit(f, 30)) {
		mix_as(insn, code == 4 ? MIX_LEADING_ZEROS : MIX_OTHER, f->size, result(f->d),
		       source(f->n), constant(0));
	} else if (code >= 8 && code < 12) {
		emit(insn, OP_AND, 4, scratch(), source(f->m), constant(8 * f->size - 1));
		emit(insn, shifts[code - 8], f->size, result(f->d), source(f->n), scratch());
	} else {
		mix(insn, result(f->d), source(f->n), source(f->m));
	}
}

/* MADD and MSUB, and their forms with operands of other sizes. */
static void multiply(struct insn *insn, const struct fields *f)
{
	mix_as(insn, bits(f, 23, 21) ? MIX_OTHER : MIX_PRODUCT, f->size, scratch(), source(f->n),
	       source(f->m));
	emit(insn, bit(f, 15) ? OP_SUBTRACT : OP_ADD, f->size, result(f->d),
	     source(bits(f, 14, 10)), scratch());
}

static void decode_registers(struct insn *insn, const struct fields *f)
{
	switch (bit(f, 28) << 4 | bits(f, 24, 21)) {
	case 0 ... 7:
		if (!bit(f, 21))
			return logic(insn, f, result(f->d), shifted(insn, f));
		emit(insn, OP_XOR, f->size, scratch(), shifted(insn, f), constant(-1));
		return logic(insn, f, result(f->d), scratch());
	case 8 ... 15:
		if (bit(f, 21))
			return add(insn, f, reg(f->d), reg(f->n), extended(insn, f));
		return add(insn, f, result(f->d), source(f->n), shifted(insn, f));
	case 16:
		if (bits(f, 15, 10))
			break;
		return with_carry(insn, f);
	case 18:
		return compare_if(insn, f);
	case 20:
		return choose(insn, f);
	case 22:
		return one_or_two_sources(insn, f);
	case 24 ... 31:
		return multiply(insn, f);
	}

	insn->opaque = true;
}

/* Of the instructions for vectors and floating point, few write anything else. */
static void decode_vector(struct insn *insn, const struct fields *f)
{
	bool scalar = bits(f, 30, 24) == 0x1e;
	int code = bits(f, 18, 16);

	if ((f->word & 0xbfe0ec00) == 0x0e002c00) {
		/* SMOV and UMOV. */
		overwrite(insn, result(f->d));
	} else if (scalar && (!bit(f, 21) || !bits(f, 15, 10))) {
		/* Conversions and moves, in either direction.  FJCVTZS sets flags too. */
		if (code != 2 && code != 3 && code != 7)
			overwrite(insn, result(f->d));
		if (bits(f, 23, 16) == 0x7e)
			mix_flags(insn, anything(), anything());
	} else if (scalar && (bits(f, 13, 10) == 8 || bits(f, 11, 10) == 1)) {
		/* FCMP and FCCMP. */
		mix_flags(insn, anything(), anything());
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
	/* The zero register never has a bit set. */
	if (f->d == SP && bit(f, 24))
		return;

	jump(insn, FLOW_JUMP, bits(f, 4 + width, 5), width);
	if (f->d != SP) {
		insn->condition = (struct condition) { f->d, FLAG_EQUAL, bit(f, 24) };
		insn->tested_bits = mask;
	}
}

static void hint(struct insn *insn, const struct fields *f)
{
	switch (bits(f, 11, 5)) {
	case 7: case 24 ... 31:		/* sign or check the return address */
		return mix(insn, reg(LR), reg(LR), constant(0));
	case 8 ... 15:			/* sign or check x17 */
		return mix(insn, reg(17), reg(17), reg(16));
	case 0 ... 6: case 16 ... 22: case 32 ... 38:	/* waits, barriers and BTI */
		insn->nop = f->word == NOP;
		return;
	default:
		insn->opaque = true;
	}
}

static void decode_system(struct insn *insn, const struct fields *f)
{
	enum { CFINV = 0x200, AXFLAG = 0x202, RNDR = 0xd920, RNDRRS, NZCV = 0xda10, ZVA = 0x5ba1 };
	int name = bits(f, 20, 5);

	if (bit(f, 22)) {
		/* Pairs of registers. */
		insn->opaque = true;
	} else if (bit(f, 21)) {
		overwrite(insn, result(f->d));
		if (name == RNDR || name == RNDRRS)
			mix_flags(insn, anything(), anything());
	} else if (bits(f, 20, 12) == 0x32) {
		hint(insn, f);
	} else if (name == NZCV || (name >= CFINV && name <= AXFLAG)) {
		mix_flags(insn, anything(), anything());
	} else if (name == ZVA) {
		/* The size of the block that this clears depends on the CPU. */
		insn->opaque = true;
	}
}

static void decode_branch(struct insn *insn, const struct fields *f)
{
	static const enum flow flows[] = {
		FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_TRAP, FLOW_END_INTERRUPT, FLOW_TRAP,
		FLOW_TRAP, FLOW_TRAP
	};

	switch (bits(f, 30, 24)) {
	case 0x14 ... 0x17:
		return jump(insn, bit(f, 31) ? FLOW_CALL : FLOW_JUMP, bits(f, 25, 0), 26);
	case 0x34 ... 0x35:
		return jump_on_bits(insn, f, ones(8 * f->size), 19);
	case 0x36 ... 0x37:
		return jump_on_bits(insn, f, 1ULL << (bit(f, 31) << 5 | bits(f, 23, 19)), 14);
	}

	switch (bits(f, 31, 24)) {
	case 0x54:
		insn->condition = condition_of(bits(f, 3, 0));
		return jump(insn, FLOW_JUMP, bits(f, 23, 5), 19);
	case 0xd4:	/* BRK and HLT, or else a call of the firmware */
		if (bits(f, 23, 21))
			insn->flow = FLOW_TRAP;
		else
			insn->opaque = true;
		return;
	case 0xd5:
		return decode_system(insn, f);
	case 0xd6 ... 0xd7:
		insn->flow = flows[bits(f, 23, 21)];
		return;
	default:
		insn->flow = FLOW_TRAP;
	}
}

static void decode_insn(struct insn *insn, const __u8 *bytes)
{
	struct fields f = fields_at(bytes);

	insn->size = 4;
	switch (bits(&f, 28, 25)) {
	case 8: case 9:
		return decode_immediate(insn, &f);
	case 10: case 11:
		return decode_branch(insn, &f);
	case 5: case 13:
		return decode_registers(insn, &f);
	case 4: case 6: case 12: case 14:
		return arm64_decode_memory(insn, &f);
	case 7: case 15:
		return decode_vector(insn, &f);
	default:	/* UDF, or else SVE and SME */
		if (bits(&f, 31, 16))
			insn->opaque = true;
		else
			insn->flow = FLOW_TRAP;
	}
}

const struct arch arch_arm64 = {
	.id		= ARCH_ARM64,
	.stack		= SP,
	.result		= 0,
	.first_argument	= 0,
	.arguments	= 0xff,
	.clobbered	= 0x7fffe | 1 << LR | 1ULL << REG_FLAGS | 1ULL << REG_CARRY,
	.probe_size	= 4,
	.probes_by_symbol = true,
	.bare_vectors	= true,
	.decode		= decode_insn,
	.conceal	= arm64_conceal,
};
