/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The MACHINE runs one function's code in the abstract.  It knows few of the values, but it
 * knows which are constants and which have come from which call.
 */
#ifndef BRANCHSNAP_MACHINE_H
#define BRANCHSNAP_MACHINE_H

#include "arch/arch.h"
#include "format/format.h"

#define MAX_VARIABLES	8
/* How many bytes a callee is assumed to write at a stack address that it is given. */
#define ARGUMENT_SIZE	64
/* After the registers and variables, a value for the last errno that was stored for the caller. */
#define HANDED_OVER	(NR_REGS + MAX_VARIABLES)
#define NR_VALUES	(HANDED_OVER + 1)

/* The answer to a question that the machine may not be able to settle. */
enum truth { NO, YES, UNKNOWN };

enum origin {
	ANY,
	LITERAL,	/* a small constant in the code */
	STACK,		/* an address: @number from the stack pointer at the entry */
	ARGUMENT,	/* what the caller has put in the register @source */
	MEMBER,		/* an address: @number from the argument in @source, which is a holder */
	GIVEN,		/* computed from arguments that are known, in @source steps */
	RETURNED,	/* the result of a call */
	DERIVED,	/* computed from the result of a call */
	STORED,		/* what a callee may have left in a variable whose address it got */
};

/**
 * struct value - what we know of a register or a variable.  It has no padding.
 * @number: the value, if @known.  For what is STORED, its offset from the callee's pointer.
 * @source: the index of the call that it came from, or an ARGUMENT's register.  For a
 *	LITERAL errno, the low half of the address of the instruction that made it.
 * @origin: an enum origin
 * @known: @number is valid, or for condition codes, @flags is
 * @flags: the FLAG_* that a comparison has set.  For what is STORED, 1 + that pointer's register.
 * @size: of a variable in memory
 */
struct value {
	__s64 number;
	__s32 source;
	__u8 origin;
	bool known;
	__u8 flags;
	__u8 size;
};

/*
 * @values has the registers, and then the variables in memory that are at @offsets.  @arguments
 * is NULL, or those that a probe has seen.  They end at a hit of another kind.  @holders has a
 * bit for each argument whose members' addresses are to be followed.
 */
struct machine {
	struct value values[NR_VALUES];
	__s32 offsets[MAX_VARIABLES];
	const struct hit *arguments;
	__u64 holders;
};

/* What was read at an @offset on the stack. */
struct load {
	struct value value;
	int offset;
};

static inline bool is_from_call(const struct value *value)
{
	return value->origin == RETURNED || value->origin == DERIVED;
}

static inline bool is_given(const struct value *value)
{
	return value->known && (value->origin == ARGUMENT || value->origin == GIVEN);
}

static inline bool is_literal_errno(const struct value *value)
{
	return value->origin == LITERAL && is_errno((int)value->number);
}

/* CALLEE_REFUSES: it has returned NULL or false, and so may have stored an errno for that. */
enum callee_kind { CALLEE_COMPILED, CALLEE_REFUSES, CALLEE_UNSEEN, CALLEE_SAVES_ALL };

void machine_start(struct machine *machine, const struct arch *arch, const struct hit *arguments);
void machine_run(struct machine *machine, const struct arch *arch, const struct insn *insn,
		 enum truth condition);
void machine_call(struct machine *machine, const struct arch *arch, enum callee_kind kind,
		  struct value result);
enum truth machine_test(const struct machine *machine, const struct insn *insn);
bool machine_chooses(const struct machine *machine, const struct arch *arch,
		     const struct insn *insn);
bool machine_lent(const struct machine *machine, struct operand operand, int size,
		  struct load *load);
void machine_forget(struct machine *machine, int call);
void machine_forget_arguments(struct machine *machine);
void machine_fault(struct machine *machine);

#endif /* BRANCHSNAP_MACHINE_H */
