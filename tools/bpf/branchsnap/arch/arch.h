/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Instructions, in a form that is the same for every CPU.
 *
 * A decoder says where control goes after an instruction, and reduces the rest to a few
 * operations.  Those only have to follow an errno from where it is made to where it is
 * returned, and a test back to its operands.  So most instructions just say which registers
 * they read and overwrite.  An instruction that a decoder does not know is OPAQUE.
 */
#ifndef BRANCHSNAP_ARCH_H
#define BRANCHSNAP_ARCH_H

#include "base/base.h"

#define MAX_INSN_SIZE	15
#define MAX_OPS		5

/*
 * The CPU's own registers come first.  Condition codes are registers too.  On x86 and arm64 the
 * unsigned conditions read REG_CARRY and the others REG_FLAGS, because many instructions set
 * only one of those groups as a comparison would.  REG_SCRATCH lasts for one instruction.
 */
enum { REG_FLAGS = 32, REG_CARRY = REG_FLAGS + 8, REG_SCRATCH, NR_REGS };

/* What a comparison of a with b has found.  FLAG_OTHER is never known. */
enum { FLAG_EQUAL = 1, FLAG_LESS = 2, FLAG_BELOW = 4, FLAG_NEGATIVE = 8, FLAG_OTHER = 16 };

/* True if @reg has any of @flags, or with @negated if it has none.  No @flags: always. */
struct condition {
	__u8 reg;
	__u8 flags;
	bool negated;
};

/* ANYTHING is a value that is not followed, or memory at an address that is not. */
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

/* The functions of an OP_MIX that mix_value() can compute. */
enum mix { MIX_OTHER, MIX_PRODUCT, MIX_LEADING_ZEROS };

/* A result is cut to @size, but for that of OP_EXTEND.  A shift is by less than 64 bits. */
struct op {
	enum opcode code;
	enum mix mix;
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
	bool nop;		/* a no-op that the kernel could patch into a jump */
	bool opaque;		/* it may change any register but the stack pointer */
	struct condition condition;	/* of the branch or an OP_SELECT, before any op */
	__u64 tested_bits;	/* if not 0, @condition compares these register bits with 0 */
	int nr_ops;
	struct op ops[MAX_OPS];
};

/* These numbers are stored in captures. */
enum arch_id { ARCH_X86 = 1, ARCH_ARM64, ARCH_POWERPC };

/**
 * struct arch - an instruction set, and the kernel's conventions for it
 * @id: its number
 * @stack: the stack pointer
 * @result: the register of a function's result
 * @first_argument: that of its first argument
 * @arguments: a bit for each register that can hold an argument
 * @clobbered: a bit for each register that a callee may change
 * @probe_size: the size of ftrace's call in each function
 * @probes_by_symbol: kprobe.multi's cookies go by the symbol's address
 * @bare_vectors: interrupt entry stubs make no calls
 * @decode: for decode(), which has cleared the insn and padded the bytes
 * @conceal: for conceal()
 */
struct arch {
	enum arch_id id;
	int stack, result, first_argument;
	__u64 arguments, clobbered;
	int probe_size;
	bool probes_by_symbol, bare_vectors;
	void (*decode)(struct insn *insn, const __u8 *bytes);
	void (*conceal)(__u8 *code, size_t size, __u64 addr);
};

/* arch.c */

/* NULL if there is no such architecture. */
const struct arch *arch_with(unsigned int id);

/* Decode the first of @size @bytes, which are at @addr.  Return: false if they are too few. */
bool decode(const struct arch *arch, struct insn *insn, __u64 addr, const __u8 *bytes, size_t size);

/* The @result of the OP_MIX @op for known operands.  Return: false if it stays unknown. */
bool mix_value(const struct op *op, __u64 a, __u64 b, __u64 *result);

/*
 * Take out of one symbol's @code, which is at @addr, all that could tell where the kernel or
 * a module is loaded: absolute addresses, distances to data, and the distance of each direct
 * branch that leaves the symbol.  Sizes, flows, conditions and small constants stay as they
 * are.  A direct branch stays direct, but its target is then meaningless.  A constant that
 * has been taken out decodes as ANYTHING.
 */
void conceal(const struct arch *arch, __u8 *code, size_t size, __u64 addr);

static inline __s64 sign_extend(__u64 number, int bits)
{
	return (__s64)(number << (64 - bits)) >> (64 - bits);
}

#endif /* BRANCHSNAP_ARCH_H */
