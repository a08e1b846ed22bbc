// SPDX-License-Identifier: GPL-2.0
/*
 * Decoding x86-64 instructions into the struct insn of arch.h.
 */
#include <string.h>

#include "arch/decoder.h"

enum { AX, CX, DX, BX, SP, BP, SI, DI };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

/* Opcodes of the other maps have their escape byte in front. */
enum { MAP_0F = 0x0f00, MAP_38 = 0x3800, MAP_3A = 0x3a00 };

struct fields {
	int opcode, rex, size;
	bool vector, segment, short_operand;
	int modrm, digit;	/* the ModRM byte, and its reg field as an opcode extension */
	struct operand reg, rm;
	__s64 immediate;
};

static bool has_modrm(int opcode)
{
	switch (opcode) {
	case 0x00 ... 0x3f:
		return (opcode & 7) < 4;
	case 0x63: case 0x69: case 0x6b: case 0x80 ... 0x8f: case 0xc0 ... 0xc1: case 0xc6 ... 0xc7:
	case 0xd0 ... 0xd3: case 0xd8 ... 0xdf: case 0xf6 ... 0xf7: case 0xfe ... 0xff:
		return true;
	case 0xf05 ... 0xf0b: case 0xf0e: case 0xf30 ... 0xf37: case 0xf77: case 0xf80 ... 0xf8f:
	case 0xfa0 ... 0xfa2: case 0xfa8 ... 0xfaa: case 0xfc8 ... 0xfcf:
		return false;
	default:
		return opcode >= MAP_0F;
	}
}

static int immediate_size(const struct fields *f)
{
	int full = f->size == 2 ? 2 : 4;

	switch (f->opcode) {
	case 0x00 ... 0x3f:
		return (f->opcode & 7) == 4 ? 1 : (f->opcode & 7) == 5 ? full : 0;
	case 0x6a ... 0x6b: case 0x70 ... 0x80: case 0x83: case 0xa8: case 0xb0 ... 0xb7:
	case 0xc0 ... 0xc1: case 0xc6: case 0xcd: case 0xe0 ... 0xe7: case 0xeb:
	case 0xf70 ... 0xf73: case 0xfa4: case 0xfac: case 0xfba: case 0xfc2: case 0xfc4 ... 0xfc6:
	case MAP_3A ... MAP_3A + 0xff:
		return 1;
	case 0x68 ... 0x69: case 0x81: case 0xa9: case 0xc7:
		return full;
	case 0xe8 ... 0xe9: case 0xf80 ... 0xf8f:
		return 4;
	case 0xb8 ... 0xbf:
		return f->size;
	case 0xa0 ... 0xa3:
		return 8;
	case 0xc2: case 0xca:
		return 2;
	case 0xc8:
		return 3;
	case 0xf6 ... 0xf7:
		return f->digit > 1 ? 0 : f->opcode & 1 ? full : 1;
	default:
		return 0;
	}
}

static __s64 take(const __u8 **next, int size)
{
	__u64 number = 0;

	memcpy(&number, *next, size);
	*next += size;
	return size ? sign_extend(number, 8 * size) : 0;
}

static void parse_opcode(struct fields *f, const __u8 **next)
{
	static const int maps[4] = { MAP_0F, MAP_0F, MAP_38, MAP_3A };
	const __u8 *p = *next;

	for (; p < *next + MAX_INSN_SIZE && *p; p++) {
		if (!strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", *p))
			break;
		f->short_operand |= *p == 0x66;
		f->segment |= *p == 0x64 || *p == 0x65;
	}
	if ((*p & 0xf0) == 0x40)
		f->rex = *p++;

	/* VEX, in two lengths, and EVEX. */
	f->vector = *p == 0xc4 || *p == 0xc5 || *p == 0x62;
	if (f->vector) {
		f->opcode = *p == 0xc5 ? MAP_0F : maps[p[1] & 3];
		p += *p == 0xc5 ? 2 : *p == 0xc4 ? 3 : 4;
	} else if (*p == 0x0f) {
		f->opcode = p[1] == 0x38 ? MAP_38 : p[1] == 0x3a ? MAP_3A : MAP_0F;
		p += f->opcode == MAP_0F ? 1 : 2;
	}

	f->opcode |= *p;
	f->size = f->rex & REX_W ? 8 : f->short_operand ? 2 : 4;
	*next = p + 1;
}

/* A memory operand is followed only if it is at a fixed distance from a register. */
static void parse_modrm(struct fields *f, const __u8 **next)
{
	int mode, base, high = f->rex & REX_B ? 8 : 0;
	bool plain = !f->segment, absolute;
	__s64 distance;

	f->modrm = *(*next)++;
	f->digit = f->modrm >> 3 & 7;
	f->reg = reg(f->digit + (f->rex & REX_R ? 8 : 0));
	mode = f->modrm >> 6;
	base = f->modrm & 7;

	if (mode == 3) {
		f->rm = reg(base + high);
		return;
	}

	if (base == SP) {
		int sib = *(*next)++;

		base = sib & 7;
		plain &= (sib >> 3 & 7) == SP && !(f->rex & REX_X);
	}

	absolute = !mode && base == BP;
	distance = take(next, absolute || mode == 2 ? 4 : mode);
	f->rm = plain && !absolute ? memory(base + high, distance) : anything();
}

static struct condition condition_of(int opcode)
{
	static const __u8 flags[] = {
		FLAG_OTHER, FLAG_BELOW, FLAG_EQUAL, FLAG_BELOW | FLAG_EQUAL,
		FLAG_NEGATIVE, FLAG_OTHER, FLAG_LESS, FLAG_LESS | FLAG_EQUAL,
	};

	return (struct condition) { REG_FLAGS, flags[opcode >> 1 & 7], opcode & 1 };
}

/* emit(), for an instruction that may name AH, BH, CH or DH. */
static void put(struct insn *insn, const struct fields *f, enum opcode code, struct operand to,
		struct operand a, struct operand b)
{
	struct operand *all[] = { &to, &a, &b };

	for (int i = 0; i < 3 && f->size == 1 && !f->rex; i++) {
		if (all[i]->kind != REGISTER || all[i]->reg < SP || all[i]->reg > DI)
			continue;
		all[i]->reg -= SP;
		code = OP_MIX;
	}

	emit(insn, code, f->size, to, a, b)->partial = f->size < 4 && to.reg < REG_FLAGS;
}

static void compute(struct insn *insn, const struct fields *f, enum opcode code, struct operand to,
		    struct operand a, struct operand b)
{
	if (code == OP_SUBTRACT)
		put(insn, f, OP_COMPARE, reg(REG_FLAGS), a, b);
	put(insn, f, code, to, a, b);
	if (code != OP_SUBTRACT)
		put(insn, f, OP_COMPARE, reg(REG_FLAGS), to, constant(0));
}

static void arithmetic(struct insn *insn, const struct fields *f, int which, struct operand to,
		       struct operand b)
{
	enum { ADD, OR, ADC, SBB, AND, SUB, XOR, CMP };
	static const enum opcode codes[] = {
		OP_ADD, OP_OR, OP_MIX, OP_MIX, OP_AND, OP_SUBTRACT, OP_XOR
	};
	bool same = to.kind == REGISTER && b.kind == REGISTER && to.reg == b.reg;

	if (which == CMP) {
		put(insn, f, OP_COMPARE, reg(REG_FLAGS), to, b);
	} else if (same && which == SBB) {
		insn->condition = (struct condition) { REG_FLAGS, FLAG_BELOW, false };
		put(insn, f, OP_SELECT, to, constant(-1), constant(0));
	} else if (same && (which == XOR || which == SUB)) {
		compute(insn, f, OP_MOVE, to, constant(0), constant(0));
	} else {
		compute(insn, f, codes[which], to, to, b);
	}
}

static void push(struct insn *insn, struct operand what)
{
	emit(insn, OP_MOVE, 8, memory(SP, -8), what, constant(0));
	emit(insn, OP_ADD, 8, reg(SP), reg(SP), constant(-8));
}

static void pop(struct insn *insn, struct operand to)
{
	emit(insn, OP_ADD, 8, reg(SP), reg(SP), constant(8));
	emit(insn, OP_MOVE, 8, to, memory(SP, -8), constant(0));
}

static void exchange(struct insn *insn, const struct fields *f, struct operand a, struct operand b)
{
	put(insn, f, OP_MOVE, reg(REG_SCRATCH), a, constant(0));
	put(insn, f, OP_MOVE, a, b, constant(0));
	put(insn, f, OP_MOVE, b, reg(REG_SCRATCH), constant(0));
}

static void overwrite_all(struct insn *insn, int registers)
{
	for (int i = AX; i <= DI; i++)
		if (registers & 1 << i)
			overwrite(insn, reg(i));
	overwrite(insn, reg(REG_FLAGS));
}

/* MOVZX and MOVSX, from @size bytes. */
static void widen(struct insn *insn, struct fields *f, enum opcode code, int size)
{
	int wide = f->size;

	f->size = size;
	put(insn, f, code, reg(REG_SCRATCH), f->rm, constant(0));
	f->size = wide;
	put(insn, f, OP_MOVE, f->reg, reg(REG_SCRATCH), constant(0));
}

static void decode_shift(struct insn *insn, const struct fields *f)
{
	static const enum opcode codes[] = {
		OP_MIX, OP_MIX, OP_MIX, OP_MIX, OP_LEFT, OP_RIGHT, OP_LEFT, OP_RIGHT_SIGNED
	};

	put(insn, f, codes[f->digit], f->rm, f->rm,
	    f->opcode < 0xd0 ? constant(f->immediate) : f->opcode < 0xd2 ? constant(1) : reg(CX));
	put(insn, f, OP_MIX, reg(REG_FLAGS), f->rm, anything());
}

static void decode_unary(struct insn *insn, const struct fields *f)
{
	if (f->digit < 2)
		compute(insn, f, OP_AND, reg(REG_SCRATCH), f->rm, constant(f->immediate));
	else if (f->digit == 2)
		put(insn, f, OP_XOR, f->rm, f->rm, constant(-1));
	else if (f->digit == 3)
		compute(insn, f, OP_SUBTRACT, f->rm, constant(0), f->rm);
	else
		overwrite_all(insn, 1 << AX | 1 << DX);
}

static bool decode_flow(struct insn *insn, const struct fields *f)
{
	switch (f->opcode) {
	case 0x70 ... 0x7f: case 0xf80 ... 0xf8f: case 0xe0 ... 0xe3:
		insn->condition = condition_of((f->opcode & 0xf0) == 0xe0 ? 0 : f->opcode);
		fallthrough;
	case 0xe8 ... 0xe9: case 0xeb:
		insn->flow = f->opcode == 0xe8 ? FLOW_CALL : FLOW_JUMP;
		insn->target = insn->addr + insn->size + f->immediate;
		break;
	case 0xff:
		if (f->digit >= 2 && f->digit <= 5)
			insn->flow = f->digit < 4 ? FLOW_CALL : FLOW_JUMP;
		break;
	case 0xc2 ... 0xc3: case 0xca ... 0xcb:
		insn->flow = FLOW_RETURN;
		break;
	case 0xcf: case 0xf07:
		insn->flow = FLOW_END_INTERRUPT;
		break;
	case 0xcc: case 0xd6: case 0xf0b: case 0xfb9: case 0xfff:
		insn->flow = FLOW_TRAP;
		break;
	}

	return insn->flow != FLOW_NEXT;
}

static bool has_byte_operands(int opcode)
{
	switch (opcode) {
	case 0x00 ... 0x3f: case 0x80 ... 0x8b: case 0xa8 ... 0xa9: case 0xc0 ... 0xc7:
	case 0xd0 ... 0xd3: case 0xf6 ... 0xf7: case 0xfe:
		return !(opcode & 1);
	case 0xb0 ... 0xb7: case 0xf90 ... 0xf9f:
		return true;
	default:
		return false;
	}
}

static void decode_data(struct insn *insn, struct fields *f)
{
	struct operand low = reg((f->opcode & 7) + (f->rex & REX_B ? 8 : 0));
	struct operand immediate = constant(f->immediate), zero = constant(0);
	struct operand to = f->opcode & 2 ? f->reg : f->rm, from = f->opcode & 2 ? f->rm : f->reg;

	switch (f->opcode) {
	case 0x00 ... 0x3f:
		return arithmetic(insn, f, f->opcode >> 3, f->opcode & 4 ? reg(AX) : to,
				  f->opcode & 4 ? immediate : from);
	case 0x80 ... 0x83:
		return arithmetic(insn, f, f->digit, f->rm, immediate);
	case 0x84 ... 0x85:
		return compute(insn, f, OP_AND, reg(REG_SCRATCH), f->rm, f->reg);
	case 0xa8 ... 0xa9:
		return compute(insn, f, OP_AND, reg(REG_SCRATCH), reg(AX), immediate);
	case 0xc0 ... 0xc1: case 0xd0 ... 0xd3:
		return decode_shift(insn, f);
	case 0xf6 ... 0xf7:
		return decode_unary(insn, f);
	case 0xfe ... 0xff:
		if (f->digit > 1)
			return push(insn, f->rm);
		return compute(insn, f, OP_ADD, f->rm, f->rm, constant(f->digit ? -1 : 1));

	case 0x88 ... 0x8b:
		return put(insn, f, OP_MOVE, to, from, zero);
	case 0xb0 ... 0xbf:
		return put(insn, f, OP_MOVE, low, immediate, zero);
	case 0xc6 ... 0xc7:
		return put(insn, f, OP_MOVE, f->rm, immediate, zero);
	case 0x8d:
		return put(insn, f, OP_ADD, f->reg, f->rm.kind ? reg(f->rm.reg) : anything(),
			   constant(f->rm.number));
	case 0x63:
		return widen(insn, f, OP_EXTEND, 4);
	case 0xfb6 ... 0xfb7: case 0xfbe ... 0xfbf:
		return widen(insn, f, f->opcode & 8 ? OP_EXTEND : OP_MOVE, 1 + (f->opcode & 1));
	case 0x98:
		f->reg = reg(AX);
		f->rm = reg(AX);
		return widen(insn, f, OP_EXTEND, f->size / 2);
	case 0x86 ... 0x87:
		return exchange(insn, f, f->rm, f->reg);
	case 0x90 ... 0x97:
		if (low.reg != AX)
			exchange(insn, f, low, reg(AX));
		return;

	case 0xf40 ... 0xf4f:
		insn->condition = condition_of(f->opcode);
		return put(insn, f, OP_SELECT, f->reg, f->rm, f->reg);
	case 0xf90 ... 0xf9f:
		insn->condition = condition_of(f->opcode);
		return put(insn, f, OP_SELECT, f->rm, constant(1), zero);

	case 0x50 ... 0x57:
		return push(insn, low);
	case 0x68: case 0x6a: case 0x9c:
		return push(insn, anything());
	case 0x58 ... 0x5f:
		return pop(insn, low);
	case 0x8f:
		return pop(insn, f->rm);
	case 0x9d:
		return pop(insn, reg(REG_FLAGS));

	/* The rest make nothing that we follow.  IMUL, POPCNT, BSF, BSR, CRC32, MOVBE: */
	case 0x69: case 0x6b: case 0xfaf: case 0xfb8: case 0xfbc ... 0xfbd: case 0x38f0 ... 0x38f6:
		return compute(insn, f, OP_MIX, f->reg, f->rm, anything());
	/* Bit tests and double shifts: */
	case 0xfa3 ... 0xfa5: case 0xfab ... 0xfad: case 0xfb3: case 0xfba ... 0xfbb:
		put(insn, f, OP_MIX, reg(REG_FLAGS), f->rm, anything());
		if (f->opcode != 0xfa3 && (f->opcode != 0xfba || f->digit != 4))
			overwrite(insn, f->rm);
		return;
	/* CMPXCHG and XADD: */
	case 0xfb0 ... 0xfb1: case 0xfc0 ... 0xfc1:
		overwrite(insn, f->opcode < 0xfc0 ? reg(AX) : f->reg);
		return compute(insn, f, OP_MIX, f->rm, anything(), anything());
	/* Segment and control registers, BSWAP, CWD: */
	case 0x8c: case 0xf20 ... 0xf21:
		return overwrite(insn, f->rm);
	case 0xfc8 ... 0xfcf:
		return overwrite(insn, low);
	case 0x99:
		return overwrite(insn, reg(DX));
	/* Strings: */
	case 0xa4 ... 0xa7: case 0xaa ... 0xab: case 0xae ... 0xaf:
		return overwrite_all(insn, 1 << CX | 1 << SI | 1 << DI);
	/* LODS, IN, RDTSC, RDMSR, RDPMC, CMPXCHG16B, and then CPUID: */
	case 0xa0 ... 0xa1: case 0xac ... 0xad: case 0xe4 ... 0xe5: case 0xec ... 0xed:
		return overwrite(insn, reg(AX));
	case 0xf31 ... 0xf33: case 0xfc7:
		return overwrite_all(insn, 1 << AX | 1 << DX);
	case 0xfa2:
		return overwrite_all(insn, 1 << AX | 1 << BX | 1 << CX | 1 << DX);
	/* VMCALL, XGETBV, VMMCALL, RDPKRU and RDTSCP: */
	case 0xf01:
		if (f->modrm && strchr("\xc1\xd0\xd9\xee\xf9", f->modrm))
			overwrite_all(insn, 1 << AX | 1 << DX);
		return;
	}
}

static void decode_insn(struct insn *insn, const __u8 *bytes)
{
	const __u8 *next = bytes;
	struct fields f = {};

	parse_opcode(&f, &next);
	if (has_modrm(f.opcode))
		parse_modrm(&f, &next);
	f.immediate = take(&next, immediate_size(&f));
	insn->size = next - bytes;

	/* ENDBR64, or the NOP that has replaced it. */
	insn->prelude = insn->size == 4 && (f.opcode == 0xf1e || f.opcode == 0xf1f);

	if (has_byte_operands(f.opcode))
		f.size = 1;
	if (!f.vector && !decode_flow(insn, &f))
		decode_data(insn, &f);
}

const struct arch arch_x86 = {
	.id		= ARCH_X86,
	.decode		= decode_insn,
	.stack		= SP,
	.result		= AX,
	.arguments	= 1 << DI | 1 << SI | 1 << DX | 1 << CX | 3 << 8,
	.clobbered	= 1 << DI | 1 << SI | 1 << DX | 1 << CX | 15 << 8 | 1ULL << REG_FLAGS,
	.probe_size	= 5,
	.probes_by_symbol = true,
};
