// SPDX-License-Identifier: GPL-2.0
/*
 * How each operation changes what the machine knows.
 *
 * Paths that reach a fork with the same values are followed on as one.  So to keep the paths
 * few, the machine remembers only values that can become a result.
 */
#include <string.h>

#include "infer/machine.h"

/* Offsets beyond this stand for memory that a register points to: so many bytes for each. */
#define AREA		0x100000
/* After this many steps from an argument, a value is forgotten.  It may be a loop's counter. */
#define MAX_GIVEN_STEPS	8
/* How far a constant is followed that grows as it goes from one register to another. */
#define MAX_COUNTED	16

/* The argument of this @kind that a probe has seen at @place, or NULL. */
static const struct hit *argument_at(const struct machine *machine, enum hit_kind kind, __s64 place)
{
	for (const struct hit *hit = machine->arguments; hit && hit->kind >= HIT_ARGUMENT; hit++)
		if (hit->kind == kind && hit->entry == place)
			return hit;

	return NULL;
}

void machine_start(struct machine *machine, const struct arch *arch, const struct hit *arguments)
{
	memset(machine, 0, sizeof(*machine));
	machine->values[arch->stack].origin = STACK;
	machine->arguments = arguments;

	for (int i = 0; i < NR_REGS; i++) {
		const struct hit *seen = argument_at(machine, HIT_ARGUMENT, i);

		if (arch->arguments & 1ULL << i)
			machine->values[i] = (struct value) {
				seen ? seen->value : 0, i, ARGUMENT, seen, 0, 0
			};
	}
}

static struct value without_given(struct value value)
{
	if (!is_given(&value))
		return value;

	if (value.origin == GIVEN)
		return (struct value) {};

	return (struct value) { .source = value.source, .origin = ARGUMENT };
}

static void drop_variables(struct machine *machine, __s64 start, __s64 end)
{
	struct value *variables = machine->values + NR_REGS;
	int kept = 0;

	for (int i = 0; i < MAX_VARIABLES && variables[i].size; i++) {
		struct value value = variables[i];
		int offset = machine->offsets[i];
		/* A store into a structure leaves the rest of it as the callee has. */
		int size = value.origin == STORED ? 1 : value.size;

		variables[i] = (struct value) {};
		machine->offsets[i] = 0;
		if (offset >= end || offset + size <= start) {
			variables[kept] = value;
			machine->offsets[kept++] = offset;
		}
	}
}

static __s64 area_of(int reg)
{
	return (2 * reg + 3) * (__s64)AREA;
}

static void set_register(struct machine *machine, int reg, struct value value)
{
	machine->values[reg] = value;
	if (machine->values[NR_REGS].size)
		drop_variables(machine, area_of(reg) - AREA, area_of(reg) + AREA);
}

/* Return: false if the machine does not follow what is at that address. */
static bool locate(const struct machine *machine, struct operand operand, __s64 *offset)
{
	const struct value *base = &machine->values[operand.reg];
	__s64 distance = (__u64)operand.number + (base->origin == STACK ? base->number : 0);

	*offset = (__u64)distance + (base->origin == STACK ? 0 : area_of(operand.reg));
	return operand.kind == MEMORY && distance > -AREA && distance < AREA;
}

/*
 * Keep only errnos, and on the stack arguments and values from calls.  Other constants there
 * are mostly the zeros of a structure that a callee will fill.
 */
static void store(struct machine *machine, __s64 offset, int size, struct value value)
{
	struct value *variables = machine->values + NR_REGS;
	int i = MAX_VARIABLES - 1;

	drop_variables(machine, offset, offset + (value.origin == STORED ? 1 : size));
	if ((!value.known || !is_errno((int)value.number)) &&
	    (offset >= AREA || (value.origin != RETURNED && value.origin != STORED &&
				value.origin != ARGUMENT)))
		return;

	/* If there is no room, drop the oldest that has no errno, or else the last. */
	for (int j = 0; variables[i].size && j < MAX_VARIABLES; j++)
		if (!is_errno((int)variables[j].number) || j == i)
			drop_variables(machine, machine->offsets[j], machine->offsets[j] + 1);

	while (i && !variables[i - 1].size)
		i--;
	value.size = size;
	variables[i] = value;
	machine->offsets[i] = offset;
}

static struct value fetch(const struct machine *machine, struct operand operand, int size)
{
	__u64 nearest = ARGUMENT_SIZE;
	struct value found = {};
	__s64 offset;

	if (operand.kind == CONSTANT)
		return (struct value) { .number = operand.number, .origin = LITERAL, .known = 1 };
	if (operand.kind == REGISTER)
		return machine->values[operand.reg];
	if (!locate(machine, operand, &offset))
		return found;

	for (int i = 0; i < MAX_VARIABLES && machine->values[NR_REGS + i].size; i++) {
		const struct value *value = &machine->values[NR_REGS + i];
		__u64 distance = offset - machine->offsets[i];

		if (!distance && value->size != ARGUMENT_SIZE &&
		    (size <= value->size || value->origin == STORED)) {
			found = *value;
			break;
		}

		/* The last call that can have stored there counts, by its nearest pointer. */
		if (value->origin == STORED && distance < value->size &&
		    (value->source != found.source || distance <= nearest)) {
			found = *value;
			found.number += distance;
			nearest = distance;
		}
	}

	found.size = 0;
	return found;
}

/* As fetch(), but this also reads the arguments of a system call where user space has left them. */
static struct value read_operand(const struct machine *machine, const struct arch *arch,
				 struct operand operand, int size)
{
	const struct value *base = &machine->values[operand.reg];
	const struct hit *seen = NULL;

	if (operand.kind == MEMORY && base->origin == ARGUMENT &&
	    base->source == arch->first_argument)
		seen = argument_at(machine, HIT_SAVED_ARGUMENT, operand.number);

	return seen ? (struct value) { .number = seen->value, .origin = GIVEN, .known = true } :
		      fetch(machine, operand, size);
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

static int given_steps(const struct value *value)
{
	return value->origin == GIVEN ? value->source : 0;
}

/* The origin of something that depends on @a and @b.  Of two calls, the later counts. */
static struct value blend(struct value a, struct value b, bool known)
{
	struct value value = { .known = known };

	if (is_from_call(&b) && (!is_from_call(&a) || b.source > a.source))
		a = b;

	if (is_from_call(&a)) {
		value.origin = DERIVED;
		value.source = a.source;
	} else if (known && (is_given(&a) || is_given(&b))) {
		value.origin = GIVEN;
		value.source = 1 + given_steps(&a) + given_steps(&b);
		if (value.source > MAX_GIVEN_STEPS)
			return (struct value) {};
	} else if (known) {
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
	__u64 mixed = 0;

	if (absorbs(op, b))
		a = b;
	value = blend(a, b, a.known && b.known &&
		      (op->code != OP_MIX || mix_value(op, a.number, b.number, &mixed)));

	if (op->code == OP_COMPARE || op->code == OP_COMPARE_UNSIGNED) {
		value.flags = value.known ? flags_of(op, a.number, b.number) : 0;
	} else if (op->code == OP_FLAGS) {
		value.flags = value.known ? a.number : 0;
	} else if (a.origin == STACK && b.origin == LITERAL && op->size == 8 &&
		   op->code != OP_MIX) {
		/* An AND aligns the stack.  Ignore it: offsets need only agree with each other. */
		value = a;
		if (op->code != OP_AND)
			value.number = calculate(op, a.number, b.number);
	} else if (value.known) {
		value.number = op->code == OP_MIX ? mixed :
			       (__u64)calculate(op, a.number, b.number);
		value.number &= mask_of(op->size);

		/* Forget a counter, which would make each turn of its loop a separate path. */
		if ((op->code == OP_ADD || op->code == OP_SUBTRACT) && (int)value.number > 1 &&
		    op->a.kind == REGISTER && value.origin != GIVEN &&
		    (op->to.reg == op->a.reg ||
		     (value.origin == LITERAL && (int)value.number > MAX_COUNTED)))
			value = blend(value, value, false);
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
	const struct value *old = &machine->values[op->to.reg];
	__s64 offset;

	/* A callee can change what is in memory, and a byte says nothing of a whole register. */
	if (op->to.kind != REGISTER || (op->partial && !old->known))
		value = without_given(value);

	/* This is how some bits of a value are cleared or set. */
	if (op->partial && op->to.kind == REGISTER && op->code != OP_SELECT &&
	    value.origin == LITERAL && (!old->known || is_given(old)) &&
	    (!value.number || (__u64)value.number == mask_of(op->size)))
		value = (struct value) {};

	/* After a move into a byte, the compiler uses the upper bytes only if it knows them. */
	if (op->partial && op->to.kind == REGISTER && value.known &&
	    (old->origin == LITERAL || is_given(&value)))
		value.number |= old->number & ~mask_of(op->size);

	if (value.origin == LITERAL && (op->to.reg < REG_FLAGS || op->to.kind != REGISTER)) {
		if (llabs((int)value.number) > MAX_ERRNO + 1)
			value = (struct value) {};
		else if (is_literal_errno(&value) && !value.source)
			value.source = insn->addr;
	}

	if (op->to.kind == REGISTER)
		return set_register(machine, op->to.reg, value);
	if (locate(machine, op->to, &offset))
		store(machine, offset, op->size, value);
	if ((op->to.kind != MEMORY || old->origin != STACK) && op->size >= 4 &&
	    (value.origin == STORED || (value.known && is_errno((int)value.number))))
		machine->values[HANDED_OVER] = value;
}

static bool is_holder(const struct machine *machine, const struct value *value)
{
	return value->origin == ARGUMENT && machine->holders & 1ULL << value->source;
}

/* @condition is the outcome for an OP_SELECT. */
void machine_run(struct machine *machine, const struct arch *arch, const struct insn *insn,
		 enum truth condition)
{
	struct value tested = machine->values[insn->condition.reg];

	for (int i = 0; insn->opaque && i < NR_REGS; i++)
		if (i != arch->stack)
			set_register(machine, i, (struct value) {});

	for (const struct op *op = insn->ops; op < insn->ops + insn->nr_ops; op++) {
		struct value a = read_operand(machine, arch, op->a, op->size);
		struct value b = read_operand(machine, arch, op->b, op->size);

		if (op->code == OP_SELECT && condition == UNKNOWN)
			a = blend(blend(a, b, false), tested, false);
		else if (op->code == OP_SELECT)
			a = resize(condition ? a : b, op);
		else if (op->code == OP_MOVE || op->code == OP_EXTEND)
			a = resize(a, op);
		else if (op->code == OP_ADD && op->b.kind == CONSTANT && is_holder(machine, &a))
			a = (struct value) { b.number, a.source, MEMBER, false, 0, 0 };
		else
			a = evaluate(op, a, b);

		/* A constant that an argument has chosen, such as a bool, depends on that. */
		if (op->code == OP_SELECT && is_given(&tested) && a.origin == LITERAL &&
		    !is_literal_errno(&a)) {
			a.origin = GIVEN;
			a.source = given_steps(&tested);
		}

		assign(machine, insn, op, a);
	}

	machine->values[REG_SCRATCH] = (struct value) {};
}

/*
 * Should @value survive a call in a register that the callee may clobber?  If the caller
 * reads the register again, the compiler knew that the callee leaves it alone.
 */
static bool may_be_spared(const struct value *value)
{
	if (value->origin == RETURNED)
		return value->known && is_errno((int)value->number);

	return is_literal_errno(value);
}

/* Does @reg point to an errno?  A callee that has not failed is assumed to leave that alone. */
static bool holds_errno(const struct machine *machine, int reg)
{
	struct value value = fetch(machine, (struct operand) { MEMORY, reg, 0 }, sizeof(int));

	return value.known && is_errno((int)value.number);
}

/* Apply the effects of a call whose callee has returned @result. */
void machine_call(struct machine *machine, const struct arch *arch, enum callee_kind kind,
		  struct value result)
{
	struct value stored = {}, other = {};
	__s64 offset;

	if (kind == CALLEE_SAVES_ALL)
		return;

	if (result.origin == RETURNED)
		stored = (struct value) { .source = result.source, .origin = STORED };
	if (kind == CALLEE_REFUSES && !machine->values[HANDED_OVER].known)
		machine->values[HANDED_OVER] = stored;

	/* A callee in assembly may return its result in any register, as x86's put_user() does. */
	if (kind == CALLEE_UNSEEN && result.origin == RETURNED)
		other = result;

	for (int i = 0; i < NR_REGS; i++) {
		const struct value *value = &machine->values[i];

		/* On a path not taken, forget little: a lost errno would count as a success. */
		if (arch->arguments & 1ULL << i && value->origin == STACK &&
		    locate(machine, (struct operand) { MEMORY, i, 0 }, &offset) &&
		    (kind == CALLEE_REFUSES || !holds_errno(machine, i))) {
			stored.flags = stored.origin == STORED ? 1 + i : 0;
			store(machine, offset, result.origin == RETURNED ? ARGUMENT_SIZE : 1,
			      stored);
		}

		if (arch->clobbered & 1ULL << i && (i >= REG_FLAGS || !may_be_spared(value)))
			set_register(machine, i, i < REG_FLAGS ? other : (struct value) {});
	}

	set_register(machine, arch->result, result);
}

/* The outcome of @insn's condition. */
enum truth machine_test(const struct machine *machine, const struct insn *insn)
{
	struct condition condition = insn->condition;
	const struct value *value = &machine->values[condition.reg];
	bool set = insn->tested_bits ? !(value->number & insn->tested_bits) :
				       value->flags & condition.flags;

	if (!condition.flags)
		return YES;
	if (!value->known || condition.flags & FLAG_OTHER)
		return UNKNOWN;

	return set != condition.negated ? YES : NO;
}

static bool may_be_errno(const struct value *value)
{
	return is_literal_errno(value) || value->origin == STORED ||
	       (value->origin == RETURNED && (!value->known || is_errno((int)value->number)));
}

/* Is @insn a conditional move that takes or leaves an errno? */
bool machine_chooses(const struct machine *machine, const struct arch *arch,
		     const struct insn *insn)
{
	const struct op *op = insn->ops;

	while (op < insn->ops + insn->nr_ops && op->code != OP_SELECT)
		op++;
	if (op == insn->ops + insn->nr_ops || op->to.kind != REGISTER || op->to.reg >= REG_FLAGS)
		return false;

	for (enum truth condition = NO; condition <= YES; condition++) {
		struct machine copy = *machine;

		machine_run(&copy, arch, insn, condition);
		if (may_be_errno(&copy.values[op->to.reg]))
			return true;
	}

	return false;
}

/* Is @operand a variable on the stack that may have an errno, and that a callee may have got? */
bool machine_lent(const struct machine *machine, struct operand operand, int size,
		  struct load *load)
{
	__s64 offset;

	if (operand.kind != MEMORY || machine->values[operand.reg].origin != STACK ||
	    !locate(machine, operand, &offset))
		return false;

	*load = (struct load) { fetch(machine, operand, size), offset };
	for (int i = 0; may_be_errno(&load->value) && i < MAX_VARIABLES; i++)
		if (machine->values[NR_REGS + i].origin == STORED &&
		    (__u64)offset - machine->offsets[i] < ARGUMENT_SIZE)
			return true;

	return false;
}

/* Forget the value of all that came from @call, as if it might have returned anything. */
void machine_forget(struct machine *machine, int call)
{
	for (struct value *value = machine->values; value < machine->values + NR_VALUES; value++)
		if (is_from_call(value) && value->source == call)
			*value = (struct value) { 0, call, value->origin, false, 0, value->size };
}

/* Forget the value of all that came from arguments, as if the caller might have given any. */
void machine_forget_arguments(struct machine *machine)
{
	machine->arguments = NULL;
	for (int i = 0; i < NR_REGS; i++)
		machine->values[i] = without_given(machine->values[i]);
}

/* The fixup of a fault may put an errno in a register that had a 0. */
void machine_fault(struct machine *machine)
{
	for (int i = 0; i < NR_REGS; i++)
		if (machine->values[i].origin == LITERAL && !machine->values[i].number)
			machine->values[i] = (struct value) {};
}
