// SPDX-License-Identifier: GPL-2.0
/*
 * Decoding 64-bit Power's loads and stores, and POWER10's instructions with a prefix.
 */
#include "arch/powerpc.h"

/* LOAD_OTHER changes no general register.  STORE_OTHER stores a value that is not followed. */
enum direction {
	UNKNOWN, LOAD, LOAD_SIGNED, LOAD_REVERSED, LOAD_OTHER, STORE, STORE_OTHER, STORE_IF
};

/* The types of prefix for loads and stores.  After MODIFIED, an opcode keeps its meaning. */
enum { EIGHT_BYTE = 0, MODIFIED = 4 };

struct form {
	__u8 kind, size;
	bool update;	/* the address goes to the base register */
};

/* By primary opcode. */
static const struct form displaced[64] = {
	[32] = { LOAD, 4, false },		[33] = { LOAD, 4, true },
	[34] = { LOAD, 1, false },		[35] = { LOAD, 1, true },
	[36] = { STORE, 4, false },		[37] = { STORE, 4, true },
	[38] = { STORE, 1, false },		[39] = { STORE, 1, true },
	[40] = { LOAD, 2, false },		[41] = { LOAD, 2, true },
	[42] = { LOAD_SIGNED, 2, false },	[43] = { LOAD_SIGNED, 2, true },
	[44] = { STORE, 2, false },		[45] = { STORE, 2, true },
	[48] = { LOAD_OTHER, 4, false },	[49] = { LOAD_OTHER, 4, true },
	[50] = { LOAD_OTHER, 8, false },	[51] = { LOAD_OTHER, 8, true },
	[52] = { STORE_OTHER, 4, false },	[53] = { STORE_OTHER, 4, true },
	[54] = { STORE_OTHER, 8, false },	[55] = { STORE_OTHER, 8, true },
};

static struct form plain(enum direction kind, int size)
{
	return (struct form) { kind, size, false };
}

static bool transfer(struct insn *insn, const struct fields *f, struct form how,
		     struct operand place, struct operand offset)
{
	switch (how.kind) {
	case UNKNOWN:
		return false;
	case LOAD: case LOAD_SIGNED:
		/* The offset of an update may be in the register that is loaded. */
		if (how.update && offset.kind == REGISTER) {
			move(insn, 8, scratch(), offset);
			offset = scratch();
		}
		emit(insn, how.kind == LOAD ? OP_MOVE : OP_EXTEND, how.size, reg(f->t), place,
		     constant(0));
		break;
	case LOAD_REVERSED:
		move(insn, how.size, reg(f->t), anything());
		break;
	case STORE:
		move(insn, how.size, place, reg(f->t));
		break;
	case STORE_IF:
		overwrite(insn, reg(REG_FLAGS));
		fallthrough;
	case STORE_OTHER:
		overwrite_memory(insn, place, how.size);
		break;
	}

	if (how.update)
		emit(insn, OP_ADD, 8, reg(f->a), reg(f->a), offset);
	return true;
}

static bool transfer_at(struct insn *insn, const struct fields *f, struct form how, __s64 d)
{
	return transfer(insn, f, how, f->a ? memory(f->a, d) : anything(), constant(d));
}

bool powerpc_decode_memory(struct insn *insn, const struct fields *f)
{
	/* These opcodes are extended by the two low bits of the displacement. */
	static const struct form aligned[64][4] = {
		[58] = { { LOAD, 8, false }, { LOAD, 8, true }, { LOAD_SIGNED, 4, false } },
		[61] = { [2] = { STORE_OTHER, 8, false }, { STORE_OTHER, 4, false } },
		[62] = { { STORE, 8, false }, { STORE, 8, true }, { STORE_OTHER, 16, false } },
	};

	/* lxv and stxv */
	if (f->opcode == 61 && (f->word & 3) == 1)
		return transfer_at(insn, f, plain(f->word & 4 ? STORE_OTHER : LOAD_OTHER, 16),
				   f->d & ~15);

	if (displaced[f->opcode].kind)
		return transfer_at(insn, f, displaced[f->opcode], f->d);
	return transfer_at(insn, f, aligned[f->opcode][f->word & 3], f->d & ~3);
}

static struct form indexed_form(int code)
{
	/* Each of those with a displacement has a twin with an index. */
	if ((code & 31) == 23 && code < 768)
		return displaced[32 + code / 32];

	switch (code) {
	case 21: case 53:
		return (struct form) { LOAD, 8, code == 53 };
	case 341: case 373:
		return (struct form) { LOAD_SIGNED, 4, code == 373 };
	case 149: case 181:
		return (struct form) { STORE, 8, code == 181 };
	/* With a reservation, or past the cache: */
	case 52: case 853:
		return plain(LOAD, 1);
	case 116: case 821:
		return plain(LOAD, 2);
	case 20: case 789:
		return plain(LOAD, 4);
	case 84: case 885:
		return plain(LOAD, 8);
	case 694: case 726: case 150: case 214:
		return plain(STORE_IF, code == 694 ? 1 : code == 726 ? 2 : code == 150 ? 4 : 8);
	case 981: case 949: case 917: case 1013:
		return plain(STORE, code == 981 ? 1 : code == 949 ? 2 : code == 917 ? 4 : 8);
	/* With the bytes reversed: */
	case 790: case 534: case 532:
		return plain(LOAD_REVERSED, code == 790 ? 2 : code == 534 ? 4 : 8);
	case 918: case 662: case 660:
		return plain(STORE_OTHER, code == 918 ? 2 : code == 662 ? 4 : 8);
	/* Vectors: */
	case 6 ... 7: case 38 ... 39: case 71: case 103: case 268: case 332: case 359: case 588:
	case 780: case 812: case 844: case 876:
		return plain(LOAD_OTHER, 16);
	case 231: case 396: case 487: case 908: case 940: case 972: case 1004:
		return plain(STORE_OTHER, 16);
	default:
		return plain(UNKNOWN, 0);
	}
}

/* Opcode 31.  An address is followed only if it is in one register. */
bool powerpc_decode_indexed(struct insn *insn, const struct fields *f)
{
	/* hashst saves a hash of the return address below the stack, and hashchk checks it. */
	if (f->extended == 722)
		overwrite(insn, memory(f->a, 256 * (int)(f->word & 1) + 8 * f->t - 512));
	if (f->extended == 722 || f->extended == 754)
		return true;

	/* stvx and stvxl round their address down. */
	if ((f->extended == 231 || f->extended == 487) && !f->a)
		overwrite_memory(insn, memory(f->b, -16), 16);

	return transfer(insn, f, indexed_form(f->extended), f->a ? anything() : memory(f->b, 0),
			reg(f->b));
}

/* @f is the second word.  The @prefix has the upper 18 bits of its displacement. */
bool powerpc_decode_prefixed(struct insn *insn, __u32 prefix, struct fields f)
{
	/* The meanings of opcodes after a prefix of type EIGHT_BYTE. */
	static const struct form wide[64] = {
		[41] = { LOAD_SIGNED, 4, false },	[57] = { LOAD, 8, false },
		[61] = { STORE, 8, false },		[46] = { STORE_OTHER, 8, false },
		[54] = { STORE_OTHER, 16, false },	[55] = { STORE_OTHER, 16, false },
	};
	__s64 d = sign_extend((__u64)prefix << 16 | (f.word & 0xffff), 34);
	int type = prefix >> 23 & 7;

	if (type == MODIFIED && f.opcode == ADDI) {
		if (prefix & PREFIX_RELATIVE)
			overwrite(insn, reg(f.t));
		else if (f.a)
			emit(insn, OP_ADD, 8, reg(f.t), reg(f.a), constant(d));
		else
			move(insn, 8, reg(f.t), constant(d));
		return true;
	}

	if (type == MODIFIED && !displaced[f.opcode].update)
		return transfer_at(insn, &f, displaced[f.opcode], d);
	return type == EIGHT_BYTE && transfer_at(insn, &f, wide[f.opcode], d);
}
