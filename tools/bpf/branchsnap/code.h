/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The running kernel's instructions, in a form that is the same for every CPU.
 *
 * A decoder says where control goes after an instruction, and reduces the rest to a
 * few operations.  Those only have to follow an errno from where it is made to
 * where it is returned, so most instructions just say what they overwrite.
 */
#ifndef BRANCHSNAP_CODE_H
#define BRANCHSNAP_CODE_H

#include "branchsnap.h"

#define MAX_INSN_SIZE	15
#define MAX_OPS		5

/* The CPU's own registers come first.  Condition codes are registers too. */
enum { REG_FLAGS = 32, REG_CARRY = REG_FLAGS + 8, REG_SCRATCH, NR_REGS };

/* What a comparison of a with b has found.  FLAG_OTHER is never known. */
enum { FLAG_EQUAL = 1, FLAG_LESS = 2, FLAG_BELOW = 4, FLAG_NEGATIVE = 8, FLAG_OTHER = 16 };

/* True if @reg has any of @flags, or with @negated if it has none.  No @flags: always. */
struct condition {
	__u8 reg;
	__u8 flags;
	bool negated;
};

struct operand {
	enum { ANYTHING, REGISTER, CONSTANT, MEMORY } kind;
	int reg;
	__s64 number;		/* the constant, or the distance from @reg */
};

enum opcode {
	OP_MOVE,		/* zero-extends from @size */
	OP_EXTEND,		/* sign-extends from @size */
	OP_ADD,
	OP_SUBTRACT,
	OP_AND,
	OP_OR,
	OP_XOR,
	OP_LEFT,
	OP_RIGHT,
	OP_RIGHT_SIGNED,
	OP_MIX,			/* any other function of a and b */
	OP_COMPARE,
	OP_COMPARE_UNSIGNED,	/* sets FLAG_LESS as it sets FLAG_BELOW */
	OP_FLAGS,		/* sets condition codes to the FLAG_* in a */
	OP_SELECT,		/* a if the instruction's condition is true, or else b */
};

struct op {
	enum opcode code;
	int size;		/* of the operation, in bytes */
	bool partial;		/* the rest of the register stays as it is */
	struct operand to, a, b;
};

enum flow { FLOW_NEXT, FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_END_INTERRUPT, FLOW_TRAP };

struct insn {
	__u64 addr;
	int size;
	enum flow flow;
	__u64 target;		/* 0 if it is indirect */
	bool prelude;		/* callers may skip it: ENDBR, or Power's TOC set-up */
	struct condition condition;	/* of the branch, or else of an OP_SELECT */
	__u64 tested_bits;	/* if not 0, @condition compares these register bits with 0 */
	int nr_ops;
	struct op ops[MAX_OPS];
};

/* decode-*.c */

extern const struct calling_convention {
	int stack, result;
	__u64 arguments, clobbered;	/* a bit for each register */
	int probe_size;			/* the size of ftrace's call in each function */
	bool probes_by_symbol;		/* kprobe.multi's cookies go by the symbol's address */
	bool bare_vectors;		/* interrupt entry stubs make no calls */
} convention;

void decode(struct insn *insn, const __u8 *bytes);

static inline struct operand anything(void)
{
	return (struct operand) { ANYTHING, 0, 0 };
}

static inline struct operand reg(int number)
{
	return (struct operand) { REGISTER, number, 0 };
}

static inline struct operand constant(__s64 number)
{
	return (struct operand) { CONSTANT, 0, number };
}

static inline struct operand memory(int base, __s64 distance)
{
	return (struct operand) { MEMORY, base, distance };
}

static inline struct op *emit(struct insn *insn, enum opcode code, int size, struct operand to,
			      struct operand a, struct operand b)
{
	insn->ops[insn->nr_ops] = (struct op) { code, size, false, to, a, b };
	return &insn->ops[insn->nr_ops++];
}

static inline void overwrite(struct insn *insn, struct operand to)
{
	emit(insn, OP_MOVE, 8, to, anything(), anything());
}

static inline __s64 sign_extend(__u64 number, int bits)
{
	return (__s64)(number << (64 - bits)) >> (64 - bits);
}

/* code.c */

bool insn_at(__u64 addr, struct insn *insn);
bool insn_before(__u64 addr, struct insn *insn);
bool is_entrance(__u64 addr);
bool runs_straight(__u64 from, __u64 to);
bool can_return(__u64 function);
void forget_code(void);

#endif /* BRANCHSNAP_CODE_H */
