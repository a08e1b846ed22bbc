// SPDX-License-Identifier: GPL-2.0
/*
 * Decoding 64-bit Power instructions, but for loads and stores.
 *
 * REG_CARRY has FLAG_BELOW if the carry is clear, as it is after a subtraction that borrows.
 */
#include "arch/powerpc.h"

/* A TOC that may be far away is set up by "ld r2,-8(r12)" and "add r2,r2,r12". */
#define LOAD_TOC_DISTANCE	0xe84cfff8
#define ADD_TOC_DISTANCE	0x7c426214

#define SPR_XER			1

/* The field of the condition register that has this @bit. */
static struct operand field_of(int bit)
{
	return reg(REG_FLAGS + bit / 4);
}

static struct condition condition_of(int bit, bool set)
{
	static const __u8 flags[] = { FLAG_LESS, FLAG_LESS | FLAG_EQUAL, FLAG_EQUAL, FLAG_OTHER };

	/* "Greater" is neither less nor equal. */
	return (struct condition) { field_of(bit).reg, flags[bit % 4], set == (bit % 4 == 1) };
}

static void record(struct insn *insn, int number)
{
	emit(insn, OP_COMPARE, 8, reg(REG_FLAGS), reg(number), constant(0));
}

/* For an instruction whose last bit says whether to compare its result with 0. */
static bool finish(struct insn *insn, const struct fields *f, int number)
{
	if (f->word & 1)
		record(insn, number);
	return true;
}

static bool compute(struct insn *insn, const struct fields *f, enum opcode code, int size, int to,
		    struct operand a, struct operand b)
{
	emit(insn, code, size, reg(to), a, b);
	return finish(insn, f, to);
}

static bool set_field(struct insn *insn, const struct fields *f, enum opcode code, struct operand b)
{
	emit(insn, code, f->t & 1 ? 8 : 4, field_of(f->t), reg(f->a), b);
	return true;
}

static bool choose(struct insn *insn, const struct fields *f, int bit, struct operand if_set,
		   struct operand if_clear)
{
	insn->condition = condition_of(bit, true);
	emit(insn, OP_SELECT, 8, reg(f->t), if_set, if_clear);
	return true;
}

static bool branch(struct insn *insn, const struct fields *f, enum flow flow)
{
	insn->flow = f->word & 1 ? FLOW_CALL : flow;

	/* A branch that counts CTR down may go either way. */
	if (!(f->t & 4))
		insn->condition = (struct condition) { REG_SCRATCH, FLAG_OTHER, false };
	else if (!(f->t & 16))
		insn->condition = condition_of(f->a, f->t & 8);
	return true;
}

static bool trap(struct insn *insn, const struct fields *f)
{
	insn->flow = f->t == 31 ? FLOW_TRAP : FLOW_NEXT;
	return true;
}

/* The bits @first to @last of @width, counted from the top.  The run may wrap round. */
static __u64 mask_of(int first, int last, int width)
{
	__u64 from = ones(width - first), to = ~(ones(width - last) >> 1) & ones(width);

	return first <= last ? from & to : from | to;
}

static bool rotate_word(struct insn *insn, const struct fields *f)
{
	int first = f->word >> 6 & 31, last = f->word >> 1 & 31;
	struct operand to = reg(f->a), from = reg(f->t);
	__u64 mask = mask_of(first, last, 32);

	if (f->opcode == 20 && first <= last) {
		rotate_and_insert(insn, 4, to, from, f->b, mask);
	} else if (f->opcode == 21 && first <= last) {
		rotate_and_mask(insn, 4, to, from, f->b, mask);
	} else if (f->opcode == 21 && !f->b) {
		/* A mask that wraps round leaves a copy of the word in the upper half. */
		emit(insn, OP_LEFT, 8, scratch(), from, constant(32));
		emit(insn, OP_AND, 4, to, from, constant(mask));
		emit(insn, OP_OR, 8, to, to, scratch());
	} else {
		mix(insn, to, from, f->opcode == 20 ? to : f->opcode == 23 ? reg(f->b) : from);
	}

	return finish(insn, f, f->a);
}

static bool rotate_doubleword(struct insn *insn, const struct fields *f)
{
	int left = f->b | (f->word & 2) << 4, edge = (f->word >> 6 & 31) | (f->word & 32);
	struct operand to = reg(f->a), from = reg(f->t);

	switch (f->word >> 2 & 7) {
	case 0:
		rotate_and_mask(insn, 8, to, from, left, mask_of(edge, 63, 64));
		break;
	case 1:
		rotate_and_mask(insn, 8, to, from, left, mask_of(0, edge, 64));
		break;
	case 2:
		rotate_and_mask(insn, 8, to, from, left, mask_of(edge, 63 - left, 64));
		break;
	case 3:
		rotate_and_insert(insn, 8, to, from, left, mask_of(edge, 63 - left, 64));
		break;
	case 4:
		mix(insn, to, from, reg(f->b));
		break;
	default:
		return false;
	}

	return finish(insn, f, f->a);
}

static bool decode_19(struct insn *insn, const struct fields *f)
{
	/* addpcis */
	if ((f->extended & 31) == 2) {
		overwrite(insn, reg(f->t));
		return true;
	}

	switch (f->extended) {
	case 16:
		return branch(insn, f, FLOW_RETURN);
	case 528: case 560:
		return branch(insn, f, FLOW_JUMP);
	case 18: case 82: case 274: case 306:
		insn->flow = FLOW_END_INTERRUPT;
		return true;
	case 0:
		move(insn, 8, field_of(f->t), field_of(f->a));
		return true;
	/* Logic on single bits can leave a field in a state that no comparison does. */
	case 33: case 129: case 193: case 225: case 257: case 289: case 417: case 449:
		mix(insn, scratch(), field_of(f->a), field_of(f->b));
		mix(insn, field_of(f->t), scratch(), field_of(f->t));
		return true;
	/* isync */
	case 150:
		return true;
	default:
		return false;
	}
}

/* @b plus the register a and the carry, or @b less that register and the borrow. */
static bool with_carry(struct insn *insn, const struct fields *f, enum opcode code,
		       struct operand b)
{
	insn->condition = (struct condition) { REG_CARRY, FLAG_BELOW, code == OP_ADD };

	/* Taking a register from itself borrows only if there was a borrow, so the carry stays. */
	if (code == OP_SUBTRACT && b.kind == REGISTER && f->a == f->b)
		return compute(insn, f, OP_SELECT, 8, f->t, constant(-1), constant(0));

	emit(insn, OP_SELECT, 8, scratch(), constant(1), constant(0));
	emit(insn, OP_ADD, 8, scratch(), scratch(), reg(f->a));
	mix(insn, reg(REG_CARRY), scratch(), b);
	return compute(insn, f, code, 8, f->t, b, scratch());
}

/* Of opcode 31, the instructions whose result is in the first field. */
static bool decode_arithmetic(struct insn *insn, const struct fields *f)
{
	struct operand a = reg(f->a), b = reg(f->b);

	if ((f->extended & 31) == 15)
		return choose(insn, f, f->extended >> 5, or_zero(f->a), b);

	switch (f->extended) {
	case 0: case 32:
		return set_field(insn, f, f->extended ? OP_COMPARE_UNSIGNED : OP_COMPARE, b);
	case 192: case 224:	/* cmprb and cmpeqb */
		return set_field(insn, f, OP_MIX, b);
	case 10:
		mix(insn, reg(REG_CARRY), a, b);
		fallthrough;
	case 266:
		return compute(insn, f, OP_ADD, 8, f->t, a, b);
	case 8:
		emit(insn, OP_COMPARE, 8, reg(REG_CARRY), b, a);
		fallthrough;
	case 40:
		return compute(insn, f, OP_SUBTRACT, 8, f->t, b, a);
	case 104:
		return compute(insn, f, OP_SUBTRACT, 8, f->t, constant(0), a);
	/* subfe and adde, and their forms with 0 and with -1: */
	case 136: case 138:
		return with_carry(insn, f, f->extended & 2 ? OP_ADD : OP_SUBTRACT, b);
	case 200: case 202: case 232: case 234:
		return with_carry(insn, f, f->extended & 2 ? OP_ADD : OP_SUBTRACT,
				  constant(f->extended & 32 ? -1 : 0));
	/* setbc, setbcr, setnbc and setnbcr: */
	case 384: case 448:
		return choose(insn, f, f->a, constant(f->extended & 64 ? -1 : 1), constant(0));
	case 416: case 480:
		return choose(insn, f, f->a, constant(0), constant(f->extended & 64 ? -1 : 1));
	/* setb has three outcomes, and a condition only two. */
	case 128:
		mix(insn, reg(f->t), field_of(f->a), constant(0));
		return true;
	case 233:
		mix_as(insn, MIX_PRODUCT, 8, reg(f->t), a, b);
		return finish(insn, f, f->t);
	case 235:
		emit(insn, OP_EXTEND, 4, scratch(), a, constant(0));
		emit(insn, OP_EXTEND, 4, reg(f->t), b, constant(0));
		mix_as(insn, MIX_PRODUCT, 8, reg(f->t), scratch(), reg(f->t));
		return finish(insn, f, f->t);
	/* The upper halves of products, quotients and remainders: */
	case 9: case 11: case 73: case 75: case 393: case 395: case 425: case 427: case 457:
	case 459: case 489: case 491: case 265: case 267: case 777: case 779:
		return compute(insn, f, OP_MIX, 8, f->t, a, b);
	default:
		return false;
	}
}

/* A word is shifted by six bits of a register, so it is extended and shifted as a doubleword. */
static bool shift_word(struct insn *insn, const struct fields *f, enum opcode code)
{
	emit(insn, OP_AND, 4, scratch(), reg(f->b), constant(63));
	emit(insn, code == OP_RIGHT_SIGNED ? OP_EXTEND : OP_MOVE, 4, reg(f->a), reg(f->t),
	     constant(0));
	emit(insn, code, 8, reg(f->a), reg(f->a), scratch());
	if (code == OP_LEFT)
		move(insn, 4, reg(f->a), reg(f->a));
	return finish(insn, f, f->a);
}

/* Of opcode 31, the instructions whose result is in the second field. */
static bool decode_logic(struct insn *insn, const struct fields *f)
{
	struct operand s = reg(f->t), b = reg(f->b), count = constant(f->b | (f->word & 2) << 4);
	int code = f->extended;

	switch (code) {
	case 28: case 316:
		return compute(insn, f, code == 28 ? OP_AND : OP_XOR, 8, f->a, s, b);
	case 444:
		if (f->t != f->b)
			return compute(insn, f, OP_OR, 8, f->a, s, b);
		return compute(insn, f, OP_MOVE, 8, f->a, s, constant(0));
	/* nor, nand and eqv: */
	case 124: case 476: case 284:
		emit(insn, code == 124 ? OP_OR : code == 476 ? OP_AND : OP_XOR, 8, scratch(), s, b);
		return compute(insn, f, OP_XOR, 8, f->a, scratch(), constant(-1));
	/* andc and orc: */
	case 60: case 412:
		emit(insn, OP_XOR, 8, scratch(), b, constant(-1));
		return compute(insn, f, code == 60 ? OP_AND : OP_OR, 8, f->a, s, scratch());
	case 954: case 922: case 986:
		return compute(insn, f, OP_EXTEND, code == 954 ? 1 : code == 922 ? 2 : 4, f->a, s,
			       constant(0));
	case 24: case 536:
		return shift_word(insn, f, code == 24 ? OP_LEFT : OP_RIGHT);
	case 792:
		mix(insn, reg(REG_CARRY), s, b);
		return shift_word(insn, f, OP_RIGHT_SIGNED);
	/* srawi, sradi and extswsli: */
	case 824:
		mix(insn, reg(REG_CARRY), s, count);
		emit(insn, OP_EXTEND, 4, scratch(), s, constant(0));
		return compute(insn, f, OP_RIGHT_SIGNED, 8, f->a, scratch(), count);
	case 826 ... 827:
		mix(insn, reg(REG_CARRY), s, count);
		return compute(insn, f, OP_RIGHT_SIGNED, 8, f->a, s, count);
	case 890 ... 891:
		emit(insn, OP_EXTEND, 4, scratch(), s, constant(0));
		return compute(insn, f, OP_LEFT, 8, f->a, scratch(), count);
	case 26: case 58:
		mix_as(insn, MIX_LEADING_ZEROS, code == 26 ? 4 : 8, reg(f->a), s, constant(0));
		return finish(insn, f, f->a);
	/* srad, sld and srd can shift by more than an op can.  Then bpermd and cmpb: */
	case 794:
		mix(insn, reg(REG_CARRY), s, b);
		fallthrough;
	case 27: case 539: case 252: case 508:
		return compute(insn, f, OP_MIX, 8, f->a, s, b);
	/* Other counts of bits, parities, and reversals of bytes: */
	case 538: case 570: case 122: case 378: case 506: case 154: case 186: case 155: case 187:
	case 219:
		return compute(insn, f, OP_MIX, 8, f->a, s, constant(0));
	default:
		return false;
	}
}

/* Of opcode 31, traps, barriers, and moves to and from other kinds of register. */
static bool decode_system(struct insn *insn, const struct fields *f)
{
	switch (f->extended) {
	case 4: case 68:
		return trap(insn, f);
	/* mfcr, mfmsr, mfspr, mftb, darn, slbmfev and slbmfee: */
	case 19: case 83: case 339: case 371: case 755: case 851: case 915:
		overwrite(insn, reg(f->t));
		return true;
	/* From a vector register: */
	case 51: case 115: case 307:
		overwrite(insn, reg(f->a));
		return true;
	/* mtcrf */
	case 144:
		for (int i = 0; i < 8; i++)
			if (f->word >> (19 - i) & 1)
				mix(insn, reg(REG_FLAGS + i), reg(f->t), constant(0));
		return true;
	/* mtspr */
	case 467:
		if ((f->a | f->b << 5) == SPR_XER)
			mix(insn, reg(REG_CARRY), reg(f->t), constant(0));
		return true;
	/* To a vector register or the MSR; barriers; the caches; the TLB and SLB; doorbells: */
	case 179: case 211: case 243: case 403: case 435: case 146: case 178:
	case 30: case 566: case 598: case 854: case 886:
	case 22: case 54: case 86: case 246: case 278: case 982:
	case 274: case 306: case 402: case 434: case 498:
	case 142: case 174: case 206: case 238:
		return true;
	default:
		return false;
	}
}

static struct operand immediate(const struct fields *f, __s64 value)
{
	return (f->word & 0xffff) == CONCEALED_16 ? anything() : constant(value);
}

static bool decode_immediate(struct insn *insn, const struct fields *f)
{
	static const enum opcode logic[] = { OP_OR, OP_XOR, OP_AND };
	__s64 bits = (__s64)(f->word & 0xffff) << (f->opcode & 1 ? 16 : 0);
	struct operand to = reg(f->t), a = reg(f->a), d = constant(f->d);

	switch (f->opcode) {
	case 7:
		mix_as(insn, MIX_PRODUCT, 8, to, a, d);
		return true;
	case 8:
		emit(insn, OP_COMPARE, 8, reg(REG_CARRY), d, a);
		emit(insn, OP_SUBTRACT, 8, to, d, a);
		return true;
	case 10:
		return set_field(insn, f, OP_COMPARE_UNSIGNED, constant(bits));
	case 11:
		return set_field(insn, f, OP_COMPARE, d);
	/* addic carries if its register is not below -d, but never if d is 0. */
	case 12 ... 13:
		if (f->d)
			emit(insn, OP_COMPARE, 8, reg(REG_CARRY), a, constant(-f->d));
		else
			emit(insn, OP_FLAGS, 8, reg(REG_CARRY), constant(FLAG_BELOW), constant(0));
		emit(insn, OP_ADD, 8, to, a, d);
		if (f->opcode == 13)
			record(insn, f->t);
		return true;
	case ADDI: case ADDIS:
		d = immediate(f, f->opcode == ADDIS ? f->d * 0x10000 : f->d);
		if (f->a)
			emit(insn, OP_ADD, 8, to, a, d);
		else
			move(insn, 8, to, d);
		insn->prelude = f->t == TOC;
		return true;
	case 24 ... 29:
		insn->nop = f->word == NOP;
		if (bits || f->a != f->t || f->opcode >= 28)
			emit(insn, logic[(f->opcode - 24) / 2], 8, a, reg(f->t),
			     immediate(f, bits));
		if (f->opcode >= 28)
			record(insn, f->a);
		return true;
	default:
		return false;
	}
}

/* Of opcode 4, which is mostly for vectors: maddhd, maddhdu and maddld. */
static bool multiply_and_add(struct insn *insn, const struct fields *f)
{
	int code = f->word & 63;

	if (code != 48 && code != 49 && code != 51)
		return false;

	mix_as(insn, MIX_PRODUCT, 8, scratch(), reg(f->a), reg(f->b));
	emit(insn, code == 51 ? OP_ADD : OP_MIX, 8, reg(f->t), scratch(), reg(f->word >> 6 & 31));
	return true;
}

static bool decode_word(struct insn *insn, const struct fields *f)
{
	__u64 origin = f->word & 2 ? 0 : insn->addr;

	switch (f->opcode) {
	case 0:
		insn->flow = FLOW_TRAP;
		return true;
	case 2 ... 3:
		return trap(insn, f);
	case 4:
		return multiply_and_add(insn, f);
	case BC:
		/* A call of the next instruction only finds out its address. */
		if ((f->word & 0xffff) == 5)
			return true;
		insn->target = origin + (f->d & ~3);
		return branch(insn, f, FLOW_JUMP);
	case B:
		insn->flow = f->word & 1 ? FLOW_CALL : FLOW_JUMP;
		insn->target = origin + sign_extend(f->word & ~3, 26);
		return true;
	case 19:
		return decode_19(insn, f);
	case 20 ... 21: case 23:
		return rotate_word(insn, f);
	case 30:
		return rotate_doubleword(insn, f);
	case 31:
		return decode_arithmetic(insn, f) || decode_logic(insn, f) ||
		       powerpc_decode_indexed(insn, f) || decode_system(insn, f);
	case 32 ... 63:
		return powerpc_decode_memory(insn, f);
	default:
		return decode_immediate(insn, f);
	}
}

static void decode_insn(struct insn *insn, const __u8 *bytes)
{
	struct fields f = fields_at(bytes);

	insn->size = f.opcode == PREFIX ? 8 : 4;
	insn->prelude = f.word == LOAD_TOC_DISTANCE || f.word == ADD_TOC_DISTANCE;

	if (f.opcode == PREFIX ? !powerpc_decode_prefixed(insn, f.word, fields_at(bytes + 4)) :
				 !decode_word(insn, &f))
		insn->opaque = true;
}

const struct arch arch_powerpc = {
	.id		= ARCH_POWERPC,
	.stack		= 1,
	.result		= 3,
	.first_argument	= 3,
	.arguments	= 0xff << 3,
	/* r0, r4 to r12, cr0, cr1 and cr5 to cr7 */
	.clobbered	= 1 | 0x1ff << 4 | 0xe3ULL << REG_FLAGS | 1ULL << REG_CARRY,
	.probe_size	= 4,
	.decode		= decode_insn,
	.conceal	= powerpc_conceal,
};
