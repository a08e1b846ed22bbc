// SPDX-License-Identifier: GPL-2.0
/*
 * Effects that take several operations, and that more than one instruction set has.
 */
#include "arch/decoder.h"

/* A store of @size bytes that are not followed, such as those of a vector. */
void overwrite_memory(struct insn *insn, struct operand place, int size)
{
	if (place.kind != MEMORY)
		return move(insn, 8, place, anything());

	for (int piece = 8; piece; piece /= 2) {
		for (; size >= piece; size -= piece) {
			move(insn, piece, place, anything());
			place.number += piece;
		}
	}
}

/*
 * Rotate @size bytes to the @left, and keep the bits of @mask.  Most masks keep only the bits
 * that have wrapped round, or only the others, and then one shift will do.
 */
void rotate_and_mask(struct insn *insn, int size, struct operand to, struct operand from, int left,
		     __u64 mask)
{
	__u64 all = ones(8 * size), wrapped = left ? ones(left) : 0;

	if (!left && (mask == all || mask == ones(32) || mask == ones(16) || mask == ones(8)))
		return move(insn, __builtin_popcountll(mask) / 8, to, from);
	if (!left)
		return emit(insn, OP_AND, size, to, from, constant(mask));

	if (!(mask & wrapped)) {
		emit(insn, OP_LEFT, size, to, from, constant(left));
		all &= ~wrapped;
	} else if (!(mask & ~wrapped)) {
		emit(insn, OP_RIGHT, size, to, from, constant(8 * size - left));
		all = wrapped;
	} else {
		emit(insn, OP_LEFT, size, scratch(), from, constant(left));
		emit(insn, OP_RIGHT, size, to, from, constant(8 * size - left));
		emit(insn, OP_OR, size, to, to, scratch());
	}

	if (mask != all)
		emit(insn, OP_AND, size, to, to, constant(mask));
}

/* The same, but all 64 bits of @to outside @mask stay as they are. */
void rotate_and_insert(struct insn *insn, int size, struct operand to, struct operand from,
		       int left, __u64 mask)
{
	if (left && mask & ones(left) && mask & ~ones(left))
		return mix(insn, to, to, from);

	rotate_and_mask(insn, size, scratch(), from, left, mask);
	emit(insn, OP_AND, 8, to, to, constant(~mask));
	emit(insn, OP_OR, 8, to, to, scratch());
}

/* May @insn change the register @number? */
bool writes(const struct insn *insn, int number)
{
	for (int i = 0; i < insn->nr_ops; i++)
		if (insn->ops[i].to.kind == REGISTER && insn->ops[i].to.reg == number)
			return true;

	return insn->opaque;
}
