// SPDX-License-Identifier: GPL-2.0
/*
 * Decoding A64's loads and stores.
 */
#include "arch/arm64.h"

enum direction { STORE, LOAD, LOAD_SIGNED, LOAD_SIGNED_32 };

/* When an offset is added to the base register, if it is. */
enum { AFTER = 1, BEFORE = 3 };

static bool is_vector(const struct fields *f)
{
	return bit(f, 26);
}

/* A load or store of the register @number. */
static void transfer(struct insn *insn, const struct fields *f, enum direction kind, int size,
		     int number, struct operand place)
{
	if (is_vector(f)) {
		if (kind == STORE)
			overwrite_memory(insn, place, size);
	} else if (kind == STORE) {
		move(insn, size, place, source(number));
	} else if (kind == LOAD) {
		move(insn, size, result(number), place);
	} else if (size < 8) {	/* or it is a prefetch */
		extend(insn, size, kind == LOAD_SIGNED ? 8 : 4, result(number), place);
	}
}

static void write_back(struct insn *insn, const struct fields *f, int mode, __s64 offset)
{
	if (mode == AFTER || mode == BEFORE)
		emit(insn, OP_ADD, 8, reg(f->n), reg(f->n), constant(offset));
}

static void transfer_pair(struct insn *insn, const struct fields *f, enum direction kind, int size,
			  __s64 offset)
{
	/* A load may overwrite the base register, so load that register last. */
	for (int i = 0; i < 2; i++) {
		bool second = i == (f->d != f->n);

		transfer(insn, f, kind, size, second ? bits(f, 14, 10) : f->d,
			 memory(f->n, offset + second * size));
	}
}

static void decode_pair(struct insn *insn, const struct fields *f)
{
	int size = is_vector(f) ? 4 << bits(f, 31, 30) : f->size, mode = bits(f, 24, 23);
	enum direction kind = !bit(f, 22) ? STORE : bit(f, 30) ? LOAD_SIGNED : LOAD;
	__s64 offset;

	/* STGP stores two whole registers, and counts its offset in tag granules. */
	if (!is_vector(f) && bits(f, 31, 30) == 1 && kind == STORE) {
		size = 8;
		offset = sign_extend(bits(f, 21, 15), 7) * 16;
	} else {
		offset = sign_extend(bits(f, 21, 15), 7) * size;
	}

	insn->opaque = bits(f, 31, 30) == 3;
	transfer_pair(insn, f, kind, size, mode == AFTER ? 0 : offset);
	write_back(insn, f, mode, offset);
}

/* Load the old value into @number, and store something that depends on @operand. */
static void atomic(struct insn *insn, const struct fields *f, int size, int number, int operand)
{
	struct operand place = memory(f->n, 0);

	move(insn, size, scratch(), place);
	emit(insn, OP_MIX, size, place, scratch(), source(operand));
	move(insn, size, result(number), scratch());
}

/* Exclusive and ordered accesses, and compare-and-swap. */
static void decode_exclusive(struct insn *insn, const struct fields *f)
{
	int size = 1 << bits(f, 31, 30);
	bool ordered = bit(f, 23), load = bit(f, 22), pair = bit(f, 21);
	struct operand place = memory(f->n, 0);

	if (ordered && pair) {
		atomic(insn, f, size, f->m, f->d);
	} else if (ordered || (load && !pair)) {
		transfer(insn, f, load ? LOAD : STORE, size, f->d, place);
	} else if (pair && size < 4) {
		/* CASP */
		overwrite_memory(insn, place, 8 * size);
		overwrite(insn, result(f->m));
		overwrite(insn, result(f->m | 1));
	} else if (load) {
		transfer_pair(insn, f, LOAD, size, 0);
	} else {
		/* An exclusive store may fail, and says so in a register. */
		overwrite_memory(insn, place, size << pair);
		overwrite(insn, result(f->m));
	}
}

/* LD1 to LD4 and ST1 to ST4, of whole vectors or of one element of each. */
static void decode_structure(struct insn *insn, const struct fields *f)
{
	static const __u8 vectors[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };
	int size = vectors[bits(f, 15, 12)] * (8 << bit(f, 30));

	if (bit(f, 24)) {
		int element = bit(f, 15) && bit(f, 10) ? 8 : 1 << bits(f, 15, 14);

		size = (1 + 2 * bit(f, 13) + bit(f, 21)) * element;
	}

	/* A long store has more effects than can be listed, and the stack pointer must be one. */
	if (bit(f, 23) && f->m == SP && !bit(f, 22)) {
		write_back(insn, f, AFTER, size);
		return overwrite_memory(insn, memory(f->n, -size), size);
	}

	if (!bit(f, 22))
		overwrite_memory(insn, memory(f->n, 0), bit(f, 23) && size > 32 ? 32 : size);
	if (bit(f, 23))
		mix(insn, reg(f->n), reg(f->n), source(f->m));
	insn->opaque |= !bit(f, 22) && size > 32;
}

static void decode_single(struct insn *insn, const struct fields *f)
{
	int size = 1 << bits(f, 31, 30), mode = bits(f, 11, 10);
	__s64 offset = sign_extend(bits(f, 20, 12), 9);
	enum direction kind = bits(f, 23, 22);

	if (is_vector(f) && bit(f, 23)) {
		size = 16;
		kind = bit(f, 22) ? LOAD : STORE;
	}

	if (bit(f, 24)) {
		transfer(insn, f, kind, size, f->d, memory(f->n, (__s64)bits(f, 21, 10) * size));
	} else if (!bit(f, 21)) {
		transfer(insn, f, kind, size, f->d, memory(f->n, mode == AFTER ? 0 : offset));
		write_back(insn, f, mode, offset);
	} else if (mode == 2) {
		/* The offset is a register. */
		transfer(insn, f, kind, size, f->d, anything());
	} else if (!mode && !is_vector(f) && bits(f, 15, 12) <= 8) {
		atomic(insn, f, size, f->d, f->m);
	} else if (!mode && !is_vector(f) && bits(f, 15, 12) == 12) {
		/* LDAPR */
		transfer(insn, f, LOAD, size, f->d, memory(f->n, 0));
	} else {
		insn->opaque = true;
	}
}

void arm64_decode_memory(struct insn *insn, const struct fields *f)
{
	switch (bits(f, 29, 24)) {
	case 0x08:
		return decode_exclusive(insn, f);
	case 0x0c ... 0x0d:
		return decode_structure(insn, f);
	case 0x18: case 0x1c:	/* from a literal pool */
		if (!is_vector(f) && bits(f, 31, 30) != 3)
			overwrite(insn, result(f->d));
		return;
	case 0x19:		/* LDAPUR and STLUR, or else tags and whole copies */
		if (bit(f, 21) || bits(f, 11, 10))
			break;
		return transfer(insn, f, bits(f, 23, 22), 1 << bits(f, 31, 30), f->d,
				memory(f->n, sign_extend(bits(f, 20, 12), 9)));
	case 0x28 ... 0x2f:
		return decode_pair(insn, f);
	case 0x38 ... 0x3f:
		return decode_single(insn, f);
	}

	insn->opaque = true;
}
