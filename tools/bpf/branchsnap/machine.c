// SPDX-License-Identifier: GPL-2.0
/*
 * How each operation changes what the machine knows.
 *
 * Ways that reach a fork with the same values are followed on as one.  So to keep the ways
 * few, the machine remembers only values that can become a result.
 */
#include <string.h>

#include "machine.h"

/* How many bytes a callee is assumed to write at a stack address that it is given. */
#define ARGUMENT_SIZE	64

void machine_start(struct machine *machine)
{
	memset(machine, 0, sizeof(*machine));
	machine->values[convention.stack].origin = STACK;

	for (int i = 0; i < NR_REGS; i++)
		if (convention.arguments & 1ULL << i)
			machine->values[i] = (struct value) { .source = i, .origin = ARGUMENT };
}

static void drop_slots(struct machine *machine, __s64 start, __s64 end)
{
	struct value *slots = machine->values + NR_REGS;
	int kept = 0;

	for (int i = 0; i < MAX_SLOTS; i++) {
		struct value value = slots[i];
		int offset = machine->offsets[i];

		slots[i] = (struct value) {};
		machine->offsets[i] = 0;
		if (value.size && (offset >= end || offset + value.size <= start)) {
			slots[kept] = value;
			machine->offsets[kept++] = offset;
		}
	}
}

/*
 * Keep only errnos and values from calls.  Other constants on the stack are mostly the
 * zeros of a structure that a callee will fill.
 */
static void store(struct machine *machine, __s64 offset, int size, struct value value)
{
	struct value *slots = machine->values + NR_REGS;
	int i = MAX_SLOTS - 1;

	drop_slots(machine, offset, offset + size);
	if (!is_literal_errno(&value) && value.origin != RETURNED && value.origin != STORED)
		return;

	/* If all slots are in use, free the oldest that has no errno, or else the last. */
	for (int j = 0; slots[i].size && j < MAX_SLOTS; j++)
		if (slots[j].origin != LITERAL || j == i)
			drop_slots(machine, machine->offsets[j], machine->offsets[j] + 1);

	while (i && !slots[i - 1].size)
		i--;
	value.size = size;
	slots[i] = value;
	machine->offsets[i] = offset;
}

static struct value fetch(const struct machine *machine, struct operand operand, int size)
{
	const struct value *base = &machine->values[operand.reg];

	if (operand.kind == CONSTANT)
		return (struct value) { .number = operand.number, .origin = LITERAL, .known = 1 };
	if (operand.kind == REGISTER)
		return *base;

	for (int i = 0; operand.kind == MEMORY && base->origin == STACK && i < MAX_SLOTS; i++) {
		struct value value = machine->values[NR_REGS + i];

		if (value.size && machine->offsets[i] == base->number + operand.number &&
		    (size <= value.size || value.origin == STORED)) {
			value.size = 0;
			return value;
		}
	}

	return (struct value) {};
}

static __u64 mask_of(int size)
{
	return ~0ULL >> (64 - 8 * size);
}

static __s64 calculate(const struct op *op, __u64 a, __u64 b)
{
	switch (op->code) {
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
		return (a & mask_of(op->size)) >> b % 64;
	default:
		return sign_extend(a, 8 * op->size) >> b % 64;
	}
}

static __u8 flags_of(const struct op *op, __u64 a, __u64 b)
{
	bool below = (a & mask_of(op->size)) < (b & mask_of(op->size));
	int bits = 8 * op->size;
	bool less = op->code == OP_COMPARE ? sign_extend(a, bits) < sign_extend(b, bits) : below;

	return ((a ^ b) & mask_of(op->size) ? 0 : FLAG_EQUAL) | (less ? FLAG_LESS : 0) |
	       (below ? FLAG_BELOW : 0) | (sign_extend(a - b, bits) < 0 ? FLAG_NEGATIVE : 0);
}

/* The origin of something that depends on @a and @b.  Of two calls, the later counts. */
static struct value blend(struct value a, struct value b)
{
	struct value value = { .known = a.known && b.known };

	if (is_from_call(&b) && (!is_from_call(&a) || b.source > a.source))
		a = b;

	if (is_from_call(&a)) {
		value.origin = DERIVED;
		value.source = a.source;
	} else if (value.known) {
		value.origin = LITERAL;
	}

	return value;
}

/* Is the result @b, whatever the other operand?  Cold code makes -EPERM with "or $-1". */
static bool absorbs(const struct op *op, struct value b)
{
	return b.origin == LITERAL &&
	       ((op->code == OP_OR && !(~b.number & mask_of(op->size))) ||
		(op->code == OP_AND && !(b.number & mask_of(op->size))));
}

static struct value evaluate(const struct op *op, struct value a, struct value b)
{
	struct value value;

	if (absorbs(op, b))
		a = b;
	value = blend(a, b);

	if (op->code == OP_COMPARE || op->code == OP_COMPARE_UNSIGNED) {
		value.flags = value.known ? flags_of(op, a.number, b.number) : 0;
	} else if (op->code == OP_FLAGS) {
		value.flags = a.number;
	} else if (op->code == OP_MIX) {
		value = blend(value, (struct value) {});
	} else if (a.origin == STACK && b.origin == LITERAL && op->size == 8) {
		/* An AND aligns the stack.  Ignore it: offsets need only agree with each other. */
		value = a;
		if (op->code != OP_AND)
			value.number = calculate(op, a.number, b.number);
	} else if (value.known) {
		value.number = calculate(op, a.number, b.number) & mask_of(op->size);

		/* Forget a counter, which would make each turn of its loop a separate way. */
		if (op->code == OP_ADD && value.origin == LITERAL && op->a.kind != CONSTANT &&
		    (int)value.number > 1)
			value = (struct value) {};
	}

	return value;
}

static struct value resize(struct value value, const struct op *op)
{
	if (op->size < 8 && value.origin == STACK)
		return (struct value) {};

	if (value.known && op->code == OP_EXTEND)
		value.number = sign_extend(value.number, 8 * op->size);
	else if (value.known)
		value.number &= mask_of(op->size);

	return value;
}

static void assign(struct machine *machine, const struct insn *insn, const struct op *op,
		   struct value value)
{
	struct value *to = &machine->values[op->to.reg];

	/* Keep the upper bytes, except after a move: the compiler does not use them then. */
	if (op->partial && op->to.kind == REGISTER && value.origin == LITERAL &&
	    op->code != OP_MOVE && op->code != OP_SELECT)
		value.number |= to->number & ~mask_of(op->size);

	if (value.origin == LITERAL && op->to.reg < REG_FLAGS) {
		if (llabs((int)value.number) > MAX_ERRNO + 1)
			value = (struct value) {};
		else if (is_literal_errno(&value) && !value.source)
			value.source = insn->addr;
	}

	if (op->to.kind == REGISTER)
		*to = value;
	else if (op->to.kind == MEMORY && to->origin == STACK)
		store(machine, to->number + op->to.number, op->size, value);
}

/* @condition is the outcome for an OP_SELECT. */
void machine_run(struct machine *machine, const struct insn *insn, bool condition)
{
	for (const struct op *op = insn->ops; op < insn->ops + insn->nr_ops; op++) {
		struct value a = fetch(machine, op->a, op->size);
		struct value b = fetch(machine, op->b, op->size);

		if (op->code == OP_SELECT)
			a = resize(condition ? a : b, op);
		else if (op->code == OP_MOVE || op->code == OP_EXTEND)
			a = resize(a, op);
		else
			a = evaluate(op, a, b);

		assign(machine, insn, op, a);
	}

	machine->values[REG_SCRATCH] = (struct value) {};
}

/*
 * Should @value survive a call in a register that the callee may clobber?  If the caller
 * reads the register again, the compiler knew that the callee leaves it alone.
 */
static bool may_be_spared(const struct value *value, bool by_assembly)
{
	if (value->origin == RETURNED)
		return by_assembly || (value->known && is_errno((int)value->number));

	return is_literal_errno(value);
}

/* Apply the effects of the call @insn, whose callee has returned @result. */
void machine_call(struct machine *machine, const struct insn *insn, struct value result)
{
	struct value stored = { .source = result.source, .origin = STORED };
	/* On a way not taken, forget little: a forgotten errno would count as another result. */
	int reach = result.origin == UNKNOWN ? 1 : ARGUMENT_SIZE;
	struct value other = {};

	if (role_of(insn->target) == ROLE_SAVES_REGISTERS)
		return;

	/* A callee in assembly may return its result in any register, as x86's put_user() does. */
	if (result.origin == RETURNED && !result.known && is_exported(insn->target))
		other = (struct value) { .source = result.source, .origin = DERIVED };

	for (int i = 0; i < NR_REGS; i++) {
		struct value *value = &machine->values[i];

		if (convention.arguments & 1ULL << i && value->origin == STACK) {
			drop_slots(machine, value->number, value->number + reach);
			if (result.origin == RETURNED)
				store(machine, value->number, sizeof(int), stored);
		}

		if (convention.clobbered & 1ULL << i &&
		    (i >= REG_FLAGS || !may_be_spared(value, other.origin == DERIVED)))
			*value = other;
	}

	machine->values[convention.result] = result;
}

/* Do we know the @outcome of @insn's condition? */
bool machine_knows(const struct machine *machine, const struct insn *insn, bool *outcome)
{
	struct condition condition = insn->condition;
	const struct value *value = &machine->values[condition.reg];
	bool set = insn->tested_bits ? !(value->number & insn->tested_bits) :
				       value->flags & condition.flags;

	*outcome = !condition.flags || set != condition.negated;
	return !condition.flags || (value->known && !(condition.flags & FLAG_OTHER));
}

/* Forget the value of all that came from @call, as if it might have returned anything. */
void machine_forget(struct machine *machine, int call)
{
	for (int i = 0; i < NR_REGS + MAX_SLOTS; i++)
		if (is_from_call(&machine->values[i]) && machine->values[i].source == call)
			machine->values[i].known = false;
}
