/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The MACHINE runs one function's code in the abstract.  It knows few of the values, but it
 * knows which are constants and which have come from which call.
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
	DERIVED,	/* computed from the result of a call */
	STORED,		/* what a callee has left in a variable whose address it got */
};

/**
 * struct value - what we know of a register or a variable.  It has no padding.
 * @number: the value, if @known
 * @source: the index of the call that it came from, or an ARGUMENT's register.  For a
 *	LITERAL errno, the low half of the address of the instruction that made it.
 * @origin: an enum origin
 * @known: @number is valid, or for condition codes, @flags is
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

/* @values has the registers, and then the SLOTS: the stack variables at @offsets. */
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
