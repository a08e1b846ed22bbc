// SPDX-License-Identifier: GPL-2.0
/*
 * The meaning of ops, with none of the analysis's short cuts: a value is exact or unknown.
 */
#include <string.h>

#include "tests/decoders/decoders.h"

/* The offset in the model's memory of @size bytes at @operand, or -1. */
static long offset_of(const struct model *model, struct operand operand, int size)
{
	__u64 offset = model->values[operand.reg] + operand.number - model->base;

	if (operand.kind != MEMORY || !model->known[operand.reg])
		return -1;
	return offset <= MODEL_MEMORY - (__u64)size ? (long)offset : -1;
}

static bool fetch(const struct model *model, struct operand operand, int size, __u64 *value)
{
	long offset = offset_of(model, operand, size);

	*value = operand.kind == REGISTER ? model->values[operand.reg] : (__u64)operand.number;
	if (operand.kind == REGISTER)
		return model->known[operand.reg];
	if (offset < 0)
		return operand.kind == CONSTANT;

	*value = 0;
	for (int i = 0; i < size; i++)
		*value |= (__u64)model->memory[offset + i] << 8 * i;
	return !memchr(model->stale + offset, true, size);
}

static void assign(struct model *model, const struct op *op, __u64 value, bool known)
{
	long offset = offset_of(model, op->to, op->size);
	int to = op->to.reg;

	if (op->to.kind == REGISTER) {
		model->values[to] &= op->partial ? ~ones(8 * op->size) : 0;
		model->values[to] |= value;
		model->known[to] = known && (!op->partial || model->known[to]);
	}

	for (int i = 0; offset >= 0 && i < op->size; i++) {
		model->memory[offset + i] = value >> 8 * i;
		model->stale[offset + i] = !known;
	}
}

static __u64 calculate(const struct op *op, __u64 a, __u64 b)
{
	int bits = 8 * op->size;
	bool below = (a & ones(bits)) < (b & ones(bits));
	bool less = op->code == OP_COMPARE ? sign_extend(a, bits) < sign_extend(b, bits) : below;

	switch (op->code) {
	case OP_EXTEND:
		return sign_extend(a, bits);
	case OP_ADD:
		return a + b;
	case OP_SUBTRACT:
		return a - b;
	case OP_AND:
		return a & b;
	case OP_OR:
		return a | b;
	case OP_XOR:
		return a ^ b;
	case OP_LEFT:
		return a << b % 64;
	case OP_RIGHT:
		return (a & ones(bits)) >> b % 64;
	case OP_RIGHT_SIGNED:
		return sign_extend(a, bits) >> b % 64;
	case OP_COMPARE:
	case OP_COMPARE_UNSIGNED:
		return ((a ^ b) & ones(bits) ? 0 : FLAG_EQUAL) | (less ? FLAG_LESS : 0) |
		       (below ? FLAG_BELOW : 0) |
		       (sign_extend(a - b, bits) < 0 ? FLAG_NEGATIVE : 0);
	default:
		return a;
	}
}

void model_run(struct model *model, const struct insn *insn)
{
	struct condition condition = insn->condition;
	bool decided = !condition.flags ||
		       (model->known[condition.reg] && !(condition.flags & FLAG_OTHER));
	bool holds = !condition.flags ||
		     !(model->values[condition.reg] & condition.flags) == condition.negated;

	for (const struct op *op = insn->ops; op < insn->ops + insn->nr_ops; op++) {
		__u64 a, b, value = 0;
		bool has_a = fetch(model, op->a, op->size, &a);
		bool has_b = fetch(model, op->b, op->size, &b);
		bool known = has_a && has_b;

		if (op->code == OP_SELECT) {
			known = decided && (holds ? has_a : has_b);
			value = holds ? a : b;
		} else if (op->code == OP_MIX) {
			known = known && mix_value(op, a, b, &value);
		} else {
			value = calculate(op, a, b);
		}

		if (op->code != OP_EXTEND)
			value &= ones(8 * op->size);
		assign(model, op, value, known);
	}

	model->known[REG_SCRATCH] = false;
	if (insn->opaque)
		memset(model->known, 0, sizeof(model->known));
}
