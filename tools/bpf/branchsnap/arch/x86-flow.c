// SPDX-License-Identifier: GPL-2.0
/*
 * Decoding x86-64's branches and traps.
 */
#include "arch/x86.h"

bool x86_decode_flow(struct insn *insn, const struct fields *f)
{
	switch (f->opcode) {
	case 0x70 ... 0x7f: case 0xf80 ... 0xf8f:
		insn->condition = condition_of(f->opcode);
		break;
	case 0xe0 ... 0xe2:	/* LOOP */
		insn->condition = flags_condition(FLAG_OTHER, false);
		mix(insn, reg(CX), reg(CX), constant(0));
		break;
	case 0xe3:		/* JRCXZ */
		insn->condition = (struct condition) { CX, FLAG_EQUAL, false };
		insn->tested_bits = ones(f->short_address ? 32 : 64);
		break;
	case 0xc7:		/* XBEGIN */
		if (!x86_is_direct(f))
			break;
		insn->condition = flags_condition(FLAG_OTHER, false);
		overwrite(insn, reg(AX));
		break;
	case 0xff:
		if (f->digit >= 2 && f->digit <= 5)
			insn->flow = f->digit < 4 ? FLOW_CALL : FLOW_JUMP;
		break;
	case 0xc2 ... 0xc3: case 0xca ... 0xcb:
		insn->flow = FLOW_RETURN;
		break;
	case 0xf01:		/* ERETS and ERETU */
		if (f->modrm != 0xca || f->selector < 0xf2)
			break;
		fallthrough;
	case 0xcf: case 0xf07: case 0xf35:
		insn->flow = FLOW_END_INTERRUPT;
		break;
	/* INT3, INT1, UDB, UD2, UD1 and UD0, and then what only 32-bit code has: */
	case 0xcc: case 0xf1: case 0xd6: case 0xf0b: case 0xfb9: case 0xfff:
	case 0x06 ... 0x07: case 0x0e: case 0x16 ... 0x17: case 0x1e ... 0x1f: case 0x27: case 0x2f:
	case 0x37: case 0x3f: case 0x60 ... 0x61: case 0x82: case 0x9a: case 0xce:
	case 0xd4 ... 0xd5: case 0xea:
		insn->flow = FLOW_TRAP;
		break;
	}

	if (x86_is_direct(f)) {
		insn->flow = f->opcode == 0xe8 ? FLOW_CALL : FLOW_JUMP;
		insn->target = insn->addr + insn->size + f->immediate.value;
	}

	return insn->flow != FLOW_NEXT;
}
