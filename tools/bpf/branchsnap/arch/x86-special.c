// SPDX-License-Identifier: GPL-2.0
/*
 * Decoding x86-64's string, system and vector instructions, and its later extensions.  For most
 * of them it is enough to say what they overwrite.
 */
#include "arch/x86.h"

/* @registers has a bit for each. */
static bool changes(struct insn *insn, __u64 registers)
{
	for (; registers; registers &= registers - 1)
		overwrite(insn, reg(__builtin_ctzll(registers)));

	return true;
}

/* The ModRM operand is a general register, or else @size bytes of memory. */
static bool changes_rm(struct insn *insn, const struct fields *f, int size)
{
	overwrite_memory(insn, f->rm, size);
	return true;
}

/* The ModRM operand is a vector register, or else @size bytes of memory. */
static bool stores(struct insn *insn, const struct fields *f, int size)
{
	return f->rm.kind == REGISTER || changes_rm(insn, f, size);
}

/* Of a repeated store, only the first element is at a known place. */
static bool string(struct insn *insn, const struct fields *f, bool store, __u64 registers)
{
	if (store)
		overwrite_memory(insn, memory(DI, 0), f->size);

	return changes(insn, registers | (f->selector >= 0xf2) << CX);
}

static bool group_0f01(struct insn *insn, const struct fields *f)
{
	switch (f->modrm) {
	/* WRMSRNS, MONITOR, MWAIT, CLAC, STAC, XSETBV, SERIALIZE, WRPKRU, SWAPGS and the like: */
	case 0xc6: case 0xc8 ... 0xcb: case 0xd1: case 0xe8: case 0xef: case 0xf8:
	case 0xfa ... 0xfb:
		return !f->selector;
	/* XGETBV and RDPKRU: */
	case 0xd0: case 0xee:
		return !f->selector && changes(insn, 1 << AX | 1 << DX);
	/* RDTSCP: */
	case 0xf9:
		return changes(insn, 1 << AX | 1 << CX | 1 << DX);
	/* SGDT and SIDT; LGDT, LIDT and INVLPG: */
	case 0x00 ... 0xbf:
		return f->digit < 2 ? changes_rm(insn, f, 10) : f->digit < 4 || f->digit == 7;
	default:
		return false;
	}
}

static bool group_0fae(struct insn *insn, const struct fields *f)
{
	/* LDMXCSR, STMXCSR, CLWB and CLFLUSH: */
	if (f->modrm < 0xc0)
		return f->digit == 3 ? changes_rm(insn, f, 4) :
		       f->digit == 2 || f->digit == 7 || (f->digit == 6 && f->selector == 0x66);

	/* RDFSBASE, RDGSBASE and their writes, or else the fences: */
	if (f->selector == 0xf3)
		return f->digit < 2 ? changes_rm(insn, f, 8) : f->digit < 4;
	return !f->selector && f->digit >= 5;
}

static bool group_0fc7(struct insn *insn, const struct fields *f)
{
	/* RDRAND, RDSEED and RDPID: */
	if (f->modrm >= 0xc0)
		return f->digit >= 6 && changes_rm(insn, f, 8) && changes(insn, BOTH_FLAGS);

	/* CMPXCHG8B and CMPXCHG16B, whose six effects are one too many. */
	return f->digit == 1 && changes_rm(insn, f, f->size == 8 ? 16 : 8) &&
	       changes(insn, 1 << AX | 1 << DX | BOTH_FLAGS);
}

static bool hint(struct insn *insn, const struct fields *f)
{
	if (f->opcode == 0xf1e) {
		/* ENDBR, or else RDSSP. */
		insn->prelude = f->selector == 0xf3 && f->modrm == 0xfa;
		return f->digit == 7 || changes_rm(insn, f, 8);
	}

	/* The kernel seals an ENDBR with a NOP of its size, which it uses for nothing else. */
	insn->prelude = f->length == 4;
	insn->nop = !f->digit && !(insn->prelude && (f->selector || f->displacement.value));
	return true;
}

bool x86_decode_system(struct insn *insn, const struct fields *f)
{
	switch (f->opcode) {
	/* MOVS, CMPS, STOS, LODS, SCAS, INS and OUTS: */
	case 0xa4 ... 0xa5:
		return string(insn, f, true, 1 << SI | 1 << DI);
	case 0xa6 ... 0xa7:
		return string(insn, f, false, 1 << SI | 1 << DI | BOTH_FLAGS);
	case 0xaa ... 0xab: case 0x6c ... 0x6d:
		return string(insn, f, true, 1 << DI);
	case 0xac ... 0xad:
		return string(insn, f, false, 1 << AX | 1 << SI);
	case 0xae ... 0xaf:
		return string(insn, f, false, 1 << DI | BOTH_FLAGS);
	case 0x6e ... 0x6f:
		return string(insn, f, false, 1 << SI);
	/* LAHF, XLAT and IN: */
	case 0x9f: case 0xd7: case 0xe4 ... 0xe5: case 0xec ... 0xed:
		return changes(insn, 1 << AX);
	/* SAHF, CMC, CLC and STC: */
	case 0x9e: case 0xf5: case 0xf8 ... 0xf9:
		return changes(insn, BOTH_FLAGS);
	/* Moves from segment, control and debug registers: */
	case 0x8c: case 0xf20 ... 0xf21:
		return changes_rm(insn, f, 2);
	/* SLDT, STR, LLDT, LTR, VERR and VERW: */
	case 0xf00:
		return f->digit < 2 ? changes_rm(insn, f, 2) :
		       f->digit < 4 || changes(insn, BOTH_FLAGS);
	case 0xf01:
		return group_0f01(insn, f);
	/* LAR and LSL: */
	case 0xf02 ... 0xf03:
		return changes(insn, 1 << f->reg.reg | BOTH_FLAGS);
	case 0xf1e ... 0xf1f:
		return hint(insn, f);
	/* RDTSC, RDMSR and RDPMC, and then CPUID: */
	case 0xf31 ... 0xf33:
		return changes(insn, 1 << AX | 1 << DX);
	case 0xfa2:
		return changes(insn, 1 << AX | 1 << BX | 1 << CX | 1 << DX);
	case 0xfae:
		return group_0fae(insn, f);
	case 0xfc7:
		return group_0fc7(insn, f);
	/* MOVNTI: */
	case 0xfc3:
		return changes_rm(insn, f, f->size);
	/* MOVBE and CRC32: */
	case 0x38f0 ... 0x38f1:
		if (f->opcode & 1 && f->selector != 0xf2)
			return changes_rm(insn, f, f->size);
		overwrite(insn, f->reg);
		return true;
	/* Moves to system registers, WAIT, OUT, HLT, CLI to STD, WBINVD, prefetches, INVPCID: */
	case 0x8e: case 0x9b: case 0xe6 ... 0xe7: case 0xee ... 0xef: case 0xf4: case 0xfa ... 0xfd:
	case 0xf06: case 0xf09: case 0xf0d: case 0xf18: case 0xf22 ... 0xf23: case 0xf30:
	case 0x3882:
		return true;
	default:
		return false;
	}
}

/* BMI1 and BMI2, which use VEX for general registers. */
static bool bit_manipulation(struct insn *insn, const struct fields *f)
{
	switch (f->opcode) {
	case 0x38f2:	/* ANDN */
		emit(insn, OP_XOR, f->size, scratch(), f->third, constant(-1));
		emit(insn, OP_AND, f->size, f->reg, scratch(), f->rm);
		compare_flags(insn, f->size, f->reg, constant(0));
		return true;
	case 0x38f3:	/* BLSR, BLSMSK and BLSI */
		mix_flags(insn, f->rm, constant(0));
		mix(insn, f->third, f->rm, constant(0));
		return true;
	case 0x38f6:	/* MULX */
		mix(insn, f->third, f->rm, reg(DX));
		mix(insn, f->reg, f->third, constant(0));
		return true;
	case 0x38f7:	/* SHLX, SHRX and SARX, or else BEXTR */
		if (f->selector) {
			emit(insn, OP_AND, 4, scratch(), f->third, constant(8 * f->size - 1));
			emit(insn, f->selector == 0x66 ? OP_LEFT :
				   f->selector == 0xf2 ? OP_RIGHT : OP_RIGHT_SIGNED,
			     f->size, f->reg, f->rm, scratch());
			return true;
		}
		fallthrough;
	case 0x38f5:	/* BZHI, or else PDEP and PEXT */
		if (!f->selector)
			mix_flags(insn, f->rm, f->third);
		mix(insn, f->reg, f->rm, f->third);
		return true;
	case 0x3af0:	/* RORX */
		mix(insn, f->reg, f->rm, constant(0));
		return true;
	default:
		return false;
	}
}

/* MMX, SSE and AVX. */
static bool vector(struct insn *insn, const struct fields *f)
{
	int word = f->size == 8 ? 8 : 4;

	switch (f->opcode) {
	/* Stores: */
	case 0xf11: case 0xf29: case 0xf2b:
		return stores(insn, f, f->selector == 0xf3 ? 4 :
				       f->selector == 0xf2 ? 8 : f->vector_size);
	case 0xf7f: case 0xfe7:
		return stores(insn, f, f->selector ? f->vector_size : 8);
	case 0xf13: case 0xf17: case 0xfd6:
		return stores(insn, f, 8);
	case 0x3a19: case 0x3a39:
		return stores(insn, f, 16);
	/* Moves to a general register or to memory: */
	case 0xf7e:
		return f->selector == 0xf3 || changes_rm(insn, f, word);
	case 0x3a14 ... 0x3a15:
		return changes_rm(insn, f, 1 + (f->opcode & 1));
	case 0x3a16 ... 0x3a17:
		return changes_rm(insn, f, word);
	case 0xf2c ... 0xf2d: case 0xf50: case 0xfc5: case 0xfd7:
		return changes(insn, 1 << f->reg.reg);
	/* Comparisons: */
	case 0xf2e ... 0xf2f: case 0x380e ... 0x380f: case 0x3817:
		return changes(insn, BOTH_FLAGS);
	/* These change only vector registers: */
	case 0xf10: case 0xf12: case 0xf14 ... 0xf16: case 0xf28: case 0xf2a: case 0xf51 ... 0xf77:
	case 0xf7c ... 0xf7d: case 0xfc2: case 0xfc4: case 0xfc6: case 0xfd0 ... 0xfd5:
	case 0xfd8 ... 0xfe6: case 0xfe8 ... 0xff6: case 0xff8 ... 0xffe:
	case 0x3800 ... 0x380d: case 0x3810 ... 0x3816: case 0x3818 ... 0x382d:
	case 0x3830 ... 0x3847: case 0x3858 ... 0x385a: case 0x3878 ... 0x3879:
	case 0x38c8 ... 0x38cf: case 0x3a00 ... 0x3a0f: case 0x3a18: case 0x3a20 ... 0x3a22:
	case 0x3a38: case 0x3a40 ... 0x3a4c: case 0x3acc ... 0x3acf: case 0x3adf:
		return true;
	/* AES, or with another prefix Key Locker, which sets flags: */
	case 0x38db ... 0x38df:
		return f->selector == 0x66;
	default:
		return false;
	}
}

/* Of AVX-512, know only the stores of whole vectors, which scale a short displacement. */
static bool wide_store(struct insn *insn, const struct fields *f)
{
	struct operand place = f->rm;

	if (f->opcode != 0xf7f && f->opcode != 0xfe7 &&
	    ((f->opcode != 0xf11 && f->opcode != 0xf29) || f->selector >= 0xf2))
		return false;

	if (place.kind == MEMORY && f->displacement.size == 1)
		place.number *= f->vector_size;
	if (place.kind != REGISTER)
		overwrite_memory(insn, place, f->vector_size);
	return true;
}

bool x86_decode_extension(struct insn *insn, const struct fields *f)
{
	if (f->encoding == EVEX)
		return wide_store(insn, f);

	return (f->encoding == VEX && bit_manipulation(insn, f)) || vector(insn, f);
}
