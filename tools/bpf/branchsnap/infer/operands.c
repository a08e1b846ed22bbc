// SPDX-License-Identifier: GPL-2.0
/*
 * Going back from a test to the instructions that have made its operands.  The compiler is
 * careless with the position of a branch, but a load or a comparison mostly keeps its own.
 */
#include "infer/filing.h"

static void want(struct slice *slice, struct operand operand)
{
	if (operand.kind == REGISTER || operand.kind == MEMORY)
		slice->wanted |= 1ULL << operand.reg;
	slice->wanted &= ~(1ULL << slice->arch->stack);
}

/* What @insn tests, or if it has no condition, what it computes with. */
struct slice slice_of(const struct arch *arch, const struct insn *insn)
{
	struct slice slice = { arch, 0 };

	if (insn->condition.flags)
		return (struct slice) { arch, 1ULL << insn->condition.reg };

	for (const struct op *op = insn->ops; op < insn->ops + insn->nr_ops; op++) {
		want(&slice, op->a);
		want(&slice, op->b);
	}

	slice.wanted &= ~(1ULL << REG_SCRATCH);
	return slice;
}

/*
 * Take the next instruction, going back.  Return: true if it has worked on the value.  Those
 * that only copy it or supply a constant are often filed under other statements.
 */
bool is_operand(struct slice *slice, const struct insn *insn)
{
	bool found = false, selects = false;

	if (insn->flow == FLOW_CALL) {
		found = slice->wanted >> slice->arch->result & 1;
		slice->wanted &= ~(slice->arch->clobbered | 1ULL << slice->arch->result);
	}

	for (const struct op *op = insn->ops + insn->nr_ops; op-- > insn->ops;) {
		bool copies = op->code == OP_MOVE || op->code == OP_EXTEND;

		if (op->to.kind != REGISTER || !(slice->wanted >> op->to.reg & 1))
			continue;

		slice->wanted &= ~(1ULL << op->to.reg);
		want(slice, op->a);
		want(slice, op->b);
		selects |= op->code == OP_SELECT;

		if (copies)
			found |= op->a.kind == ANYTHING ||
				 (op->a.kind == MEMORY && op->a.reg != slice->arch->stack);
		else
			found |= op->a.kind != CONSTANT || op->b.kind != CONSTANT;
	}

	slice->wanted |= (__u64)selects << insn->condition.reg;
	return found;
}

/* Does the fork at the end of @trail test one bit and no more? */
bool tests_one_bit(const struct arch *arch, const struct trail *trail)
{
	struct slice slice = slice_of(arch, trail->insns[0]);
	__u64 mask = trail->insns[0]->tested_bits;

	for (int i = 1; i < trail->nr && slice.wanted && !is_branch(trail->insns[i]); i++) {
		const struct insn *insn = trail->insns[i];
		bool counts = is_operand(&slice, insn);

		for (const struct op *op = insn->ops; counts && op < insn->ops + insn->nr_ops; op++)
			if (op->code == OP_AND)
				mask |= op->b.kind == CONSTANT ? op->b.number : -1;
	}

	return !(mask & (mask - 1));
}

/* How many comparisons the fork at the end of @trail has taken in since the branch before it. */
int count_comparisons(const struct arch *arch, const struct trail *trail)
{
	struct slice slice = slice_of(arch, trail->insns[0]);
	int nr = 0;

	for (int i = 1; i < trail->nr && slice.wanted && !is_branch(trail->insns[i]); i++) {
		const struct insn *insn = trail->insns[i];
		bool compares = false;

		for (const struct op *op = insn->ops; op < insn->ops + insn->nr_ops; op++)
			compares |= (op->code == OP_COMPARE || op->code == OP_COMPARE_UNSIGNED) &&
				    (slice.wanted >> op->to.reg & 1 || op->to.reg == REG_SCRATCH);
		nr += is_operand(&slice, insn) && compares;
	}

	return nr;
}

static bool joins_two(const struct op *op)
{
	if (op->code == OP_SELECT)
		return true;

	return (op->code == OP_OR || op->code == OP_AND || op->code == OP_MIX) &&
	       op->a.kind != CONSTANT && op->b.kind != CONSTANT &&
	       (op->a.kind != REGISTER || op->b.kind != REGISTER || op->a.reg != op->b.reg);
}

/* Could the value that @trail's fork tests be made of the outcomes of two tests? */
bool may_combine(const struct arch *arch, const struct trail *trail)
{
	struct slice slice = slice_of(arch, trail->insns[0]);

	for (int i = 1; i < trail->nr && slice.wanted; i++) {
		const struct insn *insn = trail->insns[i];
		__u64 wanted = slice.wanted;

		is_operand(&slice, insn);
		for (const struct op *op = insn->ops; op < insn->ops + insn->nr_ops; op++)
			if (joins_two(op) && op->to.kind == REGISTER &&
			    (wanted >> op->to.reg & 1 ||
			     (wanted != slice.wanted && insn->nr_ops > 1)))
				return true;
	}

	return trail->computes || (trail->unclear && slice.wanted);
}

/* The operation of @insn that leaves a value in @reg, or NULL. */
const struct op *last_write(const struct insn *insn, int reg)
{
	for (const struct op *op = insn->ops + insn->nr_ops; op-- > insn->ops;)
		if (op->to.kind == REGISTER && op->to.reg == reg)
			return op;

	return NULL;
}
