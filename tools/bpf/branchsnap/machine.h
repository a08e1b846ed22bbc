/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Running one function's code in the abstract.  We know few of its values, but
 * we know which are constants and which have come from which call.
 */
#ifndef BRANCHSNAP_MACHINE_H
#define BRANCHSNAP_MACHINE_H

#include "code.h"

#define MAX_SLOTS	6

enum origin {
	UNKNOWN,
	LITERAL,	/* a small constant in the code */
	STACK,		/* an address: @number from the stack pointer at the entry */
	ARGUMENT,	/* what the caller has put in the register @source */
	RETURNED,	/* the result of a call */
	DERIVED,	/* computed from that */
	STORED,		/* whatever a call has left in a variable that it was given */
};

/**
 * struct value - what we know of a register or a variable.  It has no padding.
 * @number: the value, if @known
 * @source: the index of the call; for an errno in the code, its address in short
 * @origin: an enum origin
 * @known: whether @number, or in condition codes @flags, is
 * @flags: the FLAG_* that a comparison has set
 * @size: of a variable on the stack
 */
struct value {
	__s64 number;
	__s32 source;
	__u8 origin;
	bool known;
	__u8 flags;
	__u8 size;
};

/* The registers come first, and then the variables at @offsets, in their order. */
struct machine {
	struct value values[NR_REGS + MAX_SLOTS];
	__s32 offsets[MAX_SLOTS];
};

static inline bool is_from_call(const struct value *value)
{
	return value->origin == RETURNED || value->origin == DERIVED;
}

static inline bool is_literal_errno(const struct value *value)
{
	return value->origin == LITERAL && is_errno((int)value->number);
}

void machine_start(struct machine *machine);
void machine_run(struct machine *machine, const struct insn *insn, bool condition);
void machine_call(struct machine *machine, const struct insn *insn, struct value result);
bool machine_knows(const struct machine *machine, const struct insn *insn, bool *outcome);
void machine_forget(struct machine *machine, int call);

#endif /* BRANCHSNAP_MACHINE_H */
