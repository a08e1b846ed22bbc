// SPDX-License-Identifier: GPL-2.0
/*
 * Where this machine's struct pt_regs has arguments and conditions.  It begins as the registers
 * that ptrace() gives do, and those never move.
 */
#include "capture/internal.h"

#define WORD(index)	((index) * 8)

#if defined(__x86_64__)
const __u16 saved_arguments[] = { WORD(14), WORD(13), WORD(12), WORD(7), WORD(9), WORD(8) };
const __u8 argument_registers[] = { 7, 6, 2, 1, 8, 9 };

enum { PC_WORD = 16, STACK_WORD = 19, LINK_WORD = 0, NR_DWARF = 16 };
static const __u8 dwarf_words[] = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0 };
#define word_of(number)	dwarf_words[number]

/* The kernel is built without jump tables, as it has retpolines. */
int tested_offset(const struct insn *insn, const __u8 *code)
{
	return insn->condition.flags && !insn->tested_bits ? WORD(18) : -1;
}

static int flags_in(const struct condition *condition, __u64 rflags)
{
	bool carry = rflags & 1, zero = rflags >> 6 & 1, sign = rflags >> 7 & 1;

	return (zero ? FLAG_EQUAL : 0) | (carry ? FLAG_BELOW : 0) | (sign ? FLAG_NEGATIVE : 0) |
	       (sign != (rflags >> 11 & 1) ? FLAG_LESS : 0);
}
#elif defined(__aarch64__)
const __u16 saved_arguments[] = { WORD(0), WORD(1), WORD(2), WORD(3), WORD(4), WORD(5) };
const __u8 argument_registers[] = { 0, 1, 2, 3, 4, 5 };

enum { PC_WORD = 32, STACK_WORD = 31, LINK_WORD = 30, NR_DWARF = 32 };
#define word_of(number)	(number)

int tested_offset(const struct insn *insn, const __u8 *code)
{
	if (!insn->condition.flags)
		return WORD((code[0] | code[1] << 8) >> 5 & 31);

	return insn->tested_bits ? WORD(insn->condition.reg) : WORD(33);
}

static int flags_in(const struct condition *condition, __u64 pstate)
{
	bool negative = pstate >> 31 & 1, zero = pstate >> 30 & 1, carry = pstate >> 29 & 1;

	return (zero ? FLAG_EQUAL : 0) | (carry ? 0 : FLAG_BELOW) | (negative ? FLAG_NEGATIVE : 0) |
	       (negative != (pstate >> 28 & 1) ? FLAG_LESS : 0);
}
#else
const __u16 saved_arguments[] = { WORD(3), WORD(4), WORD(5), WORD(6), WORD(7), WORD(8) };
const __u8 argument_registers[] = { 3, 4, 5, 6, 7, 8 };

enum { PC_WORD = 32, STACK_WORD = 1, LINK_WORD = 36, NR_DWARF = 32 };
#define word_of(number)	(number)

/* An indirect jump goes by CTR. */
int tested_offset(const struct insn *insn, const __u8 *code)
{
	if (!insn->condition.flags)
		return WORD(35);

	return insn->condition.reg < REG_CARRY ? WORD(38) : -1;
}

/* The decoder asks for "greater" as neither less nor equal, but it is a bit of its own. */
static int flags_in(const struct condition *condition, __u64 cr)
{
	int field = cr >> (28 - 4 * (condition->reg - REG_FLAGS));

	if (condition->flags == (FLAG_LESS | FLAG_EQUAL))
		return field & 4 ? 0 : FLAG_LESS;

	return (field & 8 ? FLAG_LESS : 0) | (field & 2 ? FLAG_EQUAL : 0);
}
#endif

/* The outcome of @insn's condition, if pt_regs has had @tested at its tested_offset(). */
bool is_taken(const struct insn *insn, __u64 tested)
{
	const struct condition *condition = &insn->condition;
	bool set = insn->tested_bits ? !(tested & insn->tested_bits) :
				       flags_in(condition, tested) & condition->flags;

	return set != condition->negated;
}

/* @words is the start of a thread's pt_regs. */
void take_user_registers(struct stack_chunk *stack, const __u64 *words)
{
	stack->pc = words[PC_WORD];
	stack->link = words[LINK_WORD];
	stack->start = words[STACK_WORD];
	stack->nr_registers = NR_DWARF;
	for (int i = 0; i < NR_DWARF; i++)
		stack->registers[i] = words[word_of(i)];
}
