// SPDX-License-Identifier: GPL-2.0
/*
 * Decoding the integer instructions that every x86-64 CPU has.
 */
#include "arch/x86.h"

enum { ADD, OR, ADC, SBB, AND, SUB, XOR, CMP };

static struct operand value_of(struct number number)
{
	return number.value == CONCEALED_32 ? anything() : constant(number.value);
}

/* Is it AH, CH, DH or BH?  Those have the numbers of SP to DI. */
static bool is_high(const struct fields *f, struct operand operand)
{
	return f->size == 1 && !f->rex && operand.kind == REGISTER && operand.reg >= SP &&
	       operand.reg <= DI;
}

/* emit(), for operands of the instruction's size. */
static void put(struct insn *insn, const struct fields *f, enum opcode code, struct operand to,
		struct operand a, struct operand b)
{
	struct op op = { code, MIX_OTHER, is_high(f, to) ? 2 : f->size, false, to, a, b };
	struct operand *all[] = { &op.to, &op.a, &op.b };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if (is_high(f, *all[i])) {
			all[i]->reg -= SP;
			op.code = OP_MIX;
		}
	}

	op.partial = op.size < 4 && to.kind == REGISTER && to.reg < REG_FLAGS;
	append(insn, op);
}

static void copy(struct insn *insn, const struct fields *f, struct operand to, struct operand from)
{
	put(insn, f, OP_MOVE, to, from, constant(0));
}

static void set_flags(struct insn *insn, const struct fields *f, enum opcode code, struct operand a,
		      struct operand b)
{
	put(insn, f, code, reg(REG_FLAGS), a, b);
	put(insn, f, code, reg(REG_CARRY), a, b);
}

static void logic(struct insn *insn, const struct fields *f, enum opcode code, struct operand to,
		  struct operand a, struct operand b)
{
	put(insn, f, code, to, a, b);
	set_flags(insn, f, OP_COMPARE, to, constant(0));
}

static bool is_same(struct operand a, struct operand b)
{
	return a.kind == REGISTER && b.kind == REGISTER && a.reg == b.reg;
}

static void test(struct insn *insn, const struct fields *f, struct operand a, struct operand b)
{
	if (is_same(a, b)) {
		set_flags(insn, f, OP_COMPARE, a, constant(0));
	} else if (is_high(f, a) && b.kind == CONSTANT) {
		emit(insn, OP_AND, 2, scratch(), reg(a.reg - SP), constant((b.number & 0xff) << 8));
		compare_flags(insn, 2, scratch(), constant(0));
	} else {
		logic(insn, f, OP_AND, scratch(), a, b);
	}
}

/* A sum sets the flags as a comparison with -@b does, but for the carry, if -@b fits. */
static void add(struct insn *insn, const struct fields *f, struct operand to, struct operand b)
{
	if (b.kind == CONSTANT && sign_extend(-b.number, 8 * f->size) == -b.number)
		put(insn, f, OP_COMPARE, reg(REG_FLAGS), to, constant(-b.number));
	else
		put(insn, f, OP_MIX, reg(REG_FLAGS), to, b);

	put(insn, f, OP_MIX, reg(REG_CARRY), to, b);
	put(insn, f, OP_ADD, to, to, b);
}

static void with_carry(struct insn *insn, const struct fields *f, enum opcode code,
		       struct operand to, struct operand b)
{
	insn->condition = flags_condition(FLAG_BELOW, false);
	if (code == OP_SUBTRACT && is_same(to, b)) {
		put(insn, f, OP_SELECT, to, constant(-1), constant(0));
	} else {
		put(insn, f, OP_SELECT, scratch(), constant(1), constant(0));
		put(insn, f, OP_ADD, scratch(), scratch(), b);
		put(insn, f, code, to, to, scratch());
	}
	set_flags(insn, f, OP_MIX, to, constant(0));
}

static void arithmetic(struct insn *insn, const struct fields *f, int which, struct operand to,
		       struct operand b)
{
	if ((which == XOR || which == SUB) && is_same(to, b))
		return logic(insn, f, OP_MOVE, to, constant(0), constant(0));

	switch (which) {
	case ADD:
		return add(insn, f, to, b);
	case ADC: case SBB:
		return with_carry(insn, f, which == ADC ? OP_ADD : OP_SUBTRACT, to, b);
	case SUB: case CMP:
		set_flags(insn, f, OP_COMPARE, to, b);
		if (which == SUB)
			put(insn, f, OP_SUBTRACT, to, to, b);
		return;
	case AND:
		return logic(insn, f, OP_AND, to, to, b);
	default:
		return logic(insn, f, which == OR ? OP_OR : OP_XOR, to, to, b);
	}
}

static int stack_size(const struct fields *f)
{
	return f->size == 2 ? 2 : 8;
}

static void push(struct insn *insn, const struct fields *f, struct operand what)
{
	move(insn, stack_size(f), memory(SP, -stack_size(f)), what);
	emit(insn, OP_ADD, 8, reg(SP), reg(SP), constant(-stack_size(f)));
}

static void pop(struct insn *insn, struct fields *f, struct operand to)
{
	f->size = stack_size(f);
	emit(insn, OP_ADD, 8, reg(SP), reg(SP), constant(f->size));
	copy(insn, f, to, memory(SP, -f->size));
}

/* @a is written first, as @b may be the base of its address. */
static void exchange(struct insn *insn, const struct fields *f, struct operand a, struct operand b)
{
	copy(insn, f, scratch(), a);
	copy(insn, f, a, b);
	copy(insn, f, b, scratch());
}

/* MOVZX and MOVSX, from @size bytes. */
static void widen(struct insn *insn, const struct fields *f, enum opcode code, int size,
		  struct operand to, struct operand from)
{
	struct fields narrow = { .size = size, .rex = f->rex };

	if (is_high(&narrow, from)) {
		emit(insn, OP_RIGHT, 2, scratch(), reg(from.reg - SP), constant(8));
		from = scratch();
	}

	if (f->size == 8 || (f->size == 4 && code == OP_MOVE))
		return emit(insn, code, size, to, from, constant(0));

	emit(insn, code, size, scratch(), from, constant(0));
	copy(insn, f, to, scratch());
}

static void load_address(struct insn *insn, const struct fields *f)
{
	struct operand sum = f->base, index = f->index;

	if (f->relative || f->short_address || f->modrm >= 0xc0)
		return put(insn, f, OP_MIX, f->reg, f->base, f->index);

	if (index.kind == REGISTER && f->scale) {
		emit(insn, OP_LEFT, 8, scratch(), index, constant(f->scale));
		index = scratch();
	}

	if (index.kind == REGISTER && sum.kind == CONSTANT) {
		sum = index;
	} else if (index.kind == REGISTER) {
		emit(insn, OP_ADD, 8, scratch(), sum, index);
		sum = scratch();
	}

	put(insn, f, OP_ADD, f->reg, sum, value_of(f->displacement));
}

static void shift(struct insn *insn, const struct fields *f)
{
	static const enum opcode codes[] = {
		OP_MIX, OP_MIX, OP_MIX, OP_MIX, OP_LEFT, OP_RIGHT, OP_LEFT, OP_RIGHT_SIGNED
	};
	int mask = f->size == 8 ? 63 : 31;
	struct operand count = constant(f->opcode < 0xd0 ? f->immediate.value & mask : 1);

	if (f->opcode >= 0xd2) {
		emit(insn, OP_AND, 4, scratch(), reg(CX), constant(mask));
		count = scratch();
	}
	put(insn, f, codes[f->digit], f->rm, f->rm, count);
	set_flags(insn, f, OP_MIX, f->rm, count);
}

static void unary(struct insn *insn, const struct fields *f)
{
	switch (f->digit) {
	case 0 ... 1:
		return test(insn, f, f->rm, value_of(f->immediate));
	case 2:
		return put(insn, f, OP_XOR, f->rm, f->rm, constant(-1));
	case 3:
		set_flags(insn, f, OP_COMPARE, constant(0), f->rm);
		return put(insn, f, OP_SUBTRACT, f->rm, constant(0), f->rm);
	default:	/* MUL and DIV */
		put(insn, f, OP_MIX, scratch(), reg(AX), f->rm);
		mix(insn, reg(AX), scratch(), f->digit < 6 ? constant(0) : reg(DX));
		if (f->size > 1)
			mix(insn, reg(DX), reg(AX), constant(0));
		return mix_flags(insn, reg(AX), constant(0));
	}
}

static void multiply(struct insn *insn, const struct fields *f, struct operand b)
{
	mix_flags(insn, f->rm, b);
	mix_as(insn, f->size == 2 ? MIX_OTHER : MIX_PRODUCT, f->size == 2 ? 8 : f->size, f->reg,
	       f->rm, b);
}

/* BT, and with @changes its kin that set, clear or flip the bit. */
static void test_bit(struct insn *insn, const struct fields *f, struct operand bit, bool changes)
{
	set_flags(insn, f, OP_MIX, f->rm, bit);
	if (changes)
		put(insn, f, OP_MIX, f->rm, f->rm, bit);

	/* In memory, a bit whose number is in a register may lie in any other word. */
	if (changes && f->rm.kind == MEMORY && bit.kind == REGISTER)
		overwrite(insn, anything());
}

static void compare_and_exchange(struct insn *insn, const struct fields *f)
{
	set_flags(insn, f, OP_COMPARE, reg(AX), f->rm);
	copy(insn, f, scratch(), f->rm);
	put(insn, f, OP_MIX, f->rm, f->rm, f->reg);
	mix(insn, reg(AX), scratch(), constant(0));
}

static void exchange_and_add(struct insn *insn, const struct fields *f)
{
	set_flags(insn, f, OP_MIX, f->rm, f->reg);
	copy(insn, f, scratch(), f->rm);
	put(insn, f, OP_ADD, f->rm, f->rm, f->reg);
	if (!is_same(f->rm, f->reg))
		copy(insn, f, f->reg, scratch());
}

static bool decode_arithmetic(struct insn *insn, const struct fields *f)
{
	struct operand immediate = value_of(f->immediate);

	switch (f->opcode) {
	case 0x00 ... 0x3f:
		if (f->opcode & 4)
			arithmetic(insn, f, f->opcode >> 3, reg(AX), immediate);
		else if (f->opcode & 2)
			arithmetic(insn, f, f->opcode >> 3, f->reg, f->rm);
		else
			arithmetic(insn, f, f->opcode >> 3, f->rm, f->reg);
		break;
	case 0x80 ... 0x83:
		arithmetic(insn, f, f->digit, f->rm, immediate);
		break;
	case 0x84 ... 0x85:
		test(insn, f, f->rm, f->reg);
		break;
	case 0xa8 ... 0xa9:
		test(insn, f, reg(AX), immediate);
		break;
	case 0xc0 ... 0xc1: case 0xd0 ... 0xd3:
		shift(insn, f);
		break;
	case 0xf6 ... 0xf7:
		unary(insn, f);
		break;
	/* INC and DEC keep the carry, but REG_CARRY holds the zero flag too, and so is lost. */
	case 0xfe ... 0xff:
		if (f->digit > 1)
			return false;
		add(insn, f, f->rm, constant(f->digit ? -1 : 1));
		break;
	case 0x8d:
		load_address(insn, f);
		break;
	case 0x69: case 0x6b: case 0xfaf:
		multiply(insn, f, f->opcode == 0xfaf ? f->reg : immediate);
		break;
	case 0x99:	/* CDQ */
		put(insn, f, OP_RIGHT_SIGNED, reg(DX), reg(AX), constant(8 * f->size - 1));
		break;
	/* POPCNT, BSF and BSR.  The last two may leave all of their register as it is. */
	case 0xfb8: case 0xfbc ... 0xfbd:
		mix_flags(insn, f->rm, constant(0));
		mix(insn, f->reg, f->rm, constant(0));
		break;
	/* Bit tests, and the double shifts, which have the same operands: */
	case 0xfa3 ... 0xfa5: case 0xfab ... 0xfad: case 0xfb3: case 0xfbb:
		test_bit(insn, f, f->reg, f->opcode != 0xfa3);
		break;
	case 0xfba:
		test_bit(insn, f, immediate, f->digit != 4);
		break;
	case 0xfb0 ... 0xfb1:
		compare_and_exchange(insn, f);
		break;
	case 0xfc0 ... 0xfc1:
		exchange_and_add(insn, f);
		break;
	default:
		return false;
	}

	return true;
}

/* The register in the low bits of the opcode. */
static struct operand low_register(const struct fields *f)
{
	return reg((f->opcode & 7) + (f->rex & REX_B ? 8 : 0));
}

static bool decode_move(struct insn *insn, const struct fields *f)
{
	switch (f->opcode) {
	case 0x88 ... 0x89:
		copy(insn, f, f->rm, f->reg);
		break;
	case 0x8a ... 0x8b:
		copy(insn, f, f->reg, f->rm);
		break;
	case 0xa0 ... 0xa1:
		copy(insn, f, reg(AX), anything());
		break;
	case 0xa2 ... 0xa3:
		copy(insn, f, anything(), reg(AX));
		break;
	case 0xb0 ... 0xbf:
		copy(insn, f, low_register(f), value_of(f->immediate));
		break;
	case 0xc6 ... 0xc7:
		if (f->digit)
			return false;
		copy(insn, f, f->rm, value_of(f->immediate));
		break;
	case 0x63:
		widen(insn, f, OP_EXTEND, 4, f->reg, f->rm);
		break;
	case 0xfb6 ... 0xfb7: case 0xfbe ... 0xfbf:
		widen(insn, f, f->opcode & 8 ? OP_EXTEND : OP_MOVE, 1 + (f->opcode & 1), f->reg,
		      f->rm);
		break;
	case 0x98:
		widen(insn, f, OP_EXTEND, f->size / 2, reg(AX), reg(AX));
		break;
	case 0x86 ... 0x87:
		exchange(insn, f, f->rm, f->reg);
		break;
	case 0x90 ... 0x97:
		if (low_register(f).reg != AX)
			exchange(insn, f, low_register(f), reg(AX));
		else
			insn->nop = f->selector == 0x66;
		break;
	case 0xf40 ... 0xf4f:
		insn->condition = condition_of(f->opcode);
		put(insn, f, OP_SELECT, f->reg, f->rm, f->reg);
		break;
	case 0xf90 ... 0xf9f:
		insn->condition = condition_of(f->opcode);
		put(insn, f, OP_SELECT, f->rm, constant(1), constant(0));
		break;
	case 0xfc8 ... 0xfcf:	/* BSWAP */
		put(insn, f, OP_MIX, low_register(f), low_register(f), constant(0));
		break;
	default:
		return false;
	}

	return true;
}

static bool decode_stack(struct insn *insn, struct fields *f)
{
	switch (f->opcode) {
	case 0x50 ... 0x57:
		push(insn, f, low_register(f));
		break;
	case 0x68: case 0x6a:
		push(insn, f, value_of(f->immediate));
		break;
	case 0x9c: case 0xfa0: case 0xfa8:
		push(insn, f, anything());
		break;
	case 0xff:
		if (f->digit != 6)
			return false;
		push(insn, f, f->rm);
		break;
	case 0x58 ... 0x5f:
		pop(insn, f, low_register(f));
		break;
	case 0x8f:
		pop(insn, f, f->rm);
		break;
	case 0x9d:		/* POPF */
		mix_flags(insn, anything(), anything());
		fallthrough;
	case 0xfa1: case 0xfa9:
		pop(insn, f, scratch());
		break;
	case 0xc8:		/* ENTER */
		overwrite(insn, reg(SP));
		return false;
	case 0xc9:		/* LEAVE */
		move(insn, 8, reg(SP), reg(BP));
		pop(insn, f, reg(BP));
		break;
	default:
		return false;
	}

	return true;
}

static void decode_insn(struct insn *insn, const __u8 *bytes)
{
	struct fields f;

	x86_parse(&f, bytes);
	insn->size = f.length;

	if (f.length > MAX_INSN_SIZE) {
		insn->size = MAX_INSN_SIZE;
		insn->flow = FLOW_TRAP;
		return;
	}

	if (f.encoding == LEGACY &&
	    (x86_decode_flow(insn, &f) || decode_move(insn, &f) || decode_arithmetic(insn, &f) ||
	     decode_stack(insn, &f) || x86_decode_system(insn, &f)))
		return;

	if (!x86_decode_extension(insn, &f))
		insn->opaque = true;
}

const struct arch arch_x86 = {
	.id		= ARCH_X86,
	.stack		= SP,
	.result		= AX,
	.first_argument	= DI,
	.arguments	= 1 << DI | 1 << SI | 1 << DX | 1 << CX | 3 << 8,
	.clobbered	= 1 << DI | 1 << SI | 1 << DX | 1 << CX | 15 << 8 | 1ULL << REG_FLAGS |
			  1ULL << REG_CARRY,
	.probe_size	= 5,
	.probes_by_symbol = true,
	.decode		= decode_insn,
	.conceal	= x86_conceal,
};
