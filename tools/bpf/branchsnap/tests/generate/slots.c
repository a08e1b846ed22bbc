// SPDX-License-Identifier: GPL-2.0
/*
 * Handing out the arguments and members of one system call, and writing its inputs.
 */
#include <string.h>

#include "generate.h"

#define PER_TYPE	32
#define FIRST_MEMBER	(SLOT_CAPS + 1)
#define NR_SLOTS	(FIRST_MEMBER + NR_TYPES * PER_TYPE)

enum type { INT, LONG, UNSIGNED, SHORT, CHAR, POINTER, BITS, NR_TYPES };

struct declaration {
	const char *type, *name;
};

static const struct declaration arguments[] = {
	{ "unsigned int ", "cmd" }, { "int ", "len" }, { "long ", "pos" },
	{ "unsigned long ", "flags" },
};

static const struct declaration members[] = {
	[INT]		= { "int ", "count" },
	[LONG]		= { "long ", "offset" },
	[UNSIGNED]	= { "unsigned int ", "size" },
	[SHORT]		= { "unsigned short ", "port" },
	[CHAR]		= { "unsigned char ", "type" },
	[POINTER]	= { "struct object *", "peer" },
	[BITS]		= { "unsigned int ", "mode" },
};

static __u64 taken[NR_SLOTS];

/* Each input has one of the two settings of each of these. */
static struct setting (*usual)[2];
static int nr_usual;

void reset_slots(void)
{
	memset(taken, 0, sizeof(taken));
	nr_usual = 0;
}

const char *argument_list(unsigned int wanted, bool with_types)
{
	const char *list = with_types ? "struct object *obj" : "obj";

	for (int i = 0; i < NR_ARGUMENTS; i++)
		if (wanted & 1 << i)
			list = text("%s, %s%s", list, with_types ? arguments[i].type : "",
				    arguments[i].name);

	return list;
}

void write_object_type(void)
{
	write_lines("struct object {\n\tstruct object *parent;\n\tunsigned long stamp;");
	for (int i = 0; i < PER_TYPE; i++)
		for (int type = 0; type < NR_TYPES; type++)
			write_lines("\t%s%s%d;", members[type].type, members[type].name, i);
	write_lines("};");
}

static const char *member_name(int slot)
{
	slot -= FIRST_MEMBER;
	return text("%s%d", members[slot / PER_TYPE].name, slot % PER_TYPE);
}

static const char *member_access(int slot)
{
	return text("obj->%s%s", chance(15) ? "parent->" : "", member_name(slot));
}

static void apply(__u64 *values, struct setting setting)
{
	values[setting.slot] &= ~setting.mask;
	values[setting.slot] |= setting.value;
}

void write_input(FILE *objects, FILE *table, const char *syscall, int number,
		 const struct test_case *test)
{
	__u64 values[NR_SLOTS] = {};

	for (int i = 0; i < nr_usual; i++)
		apply(values, usual[i][roll(2)]);
	for (int i = 0; i < test->nr_settings; i++)
		apply(values, test->settings[i]);

	fprintf(objects, "static struct object case%d = { &case%d", number, number);
	for (int slot = FIRST_MEMBER; slot < NR_SLOTS; slot++) {
		if (values[slot] && (slot - FIRST_MEMBER) / PER_TYPE == POINTER)
			fprintf(objects, ", .%s = &case%d", member_name(slot), number);
		else if (values[slot])
			fprintf(objects, ", .%s = %lld", member_name(slot), values[slot]);
	}
	fprintf(objects, " };\n");

	fprintf(table, "\t{ %s, &case%d, %lld, %lld, %lld, %#llx, %#llx },\n", syscall, number,
		values[SLOT_CMD], values[SLOT_LEN], values[SLOT_POS], values[SLOT_FLAGS],
		values[SLOT_CAPS]);
}

struct setting set_to(struct operand operand, __s64 value)
{
	return (struct setting) { operand.slot, ~0ULL, value };
}

/* For a value that makes no check fail, whichever it is. */
void either(struct setting a, struct setting b)
{
	usual = grow(usual, nr_usual, sizeof(*usual));
	usual[nr_usual][0] = a;
	usual[nr_usual++][1] = b;
}

void usually(struct setting setting)
{
	either(setting, setting);
}

static struct operand new_member(enum type type)
{
	int start = roll(PER_TYPE);

	for (int i = 0; i < PER_TYPE; i++) {
		int slot = FIRST_MEMBER + type * PER_TYPE + (start + i) % PER_TYPE;

		if (!taken[slot]) {
			taken[slot] = ~0ULL;
			return (struct operand) { member_access(slot), slot, type <= LONG };
		}
	}

	die("a system call needs more than %d members of one type", PER_TYPE);
}

/* It can hold any number from 0 to 255. */
struct operand new_number(const struct function *f)
{
	int slot = roll(SLOT_FLAGS);

	if (taken[slot] || !(f->arguments & 1 << slot) || !choose(FROM_ARGUMENT))
		return new_member(roll(POINTER));

	taken[slot] = ~0ULL;
	return (struct operand) { arguments[slot].name, slot, slot != SLOT_CMD };
}

/* How much has been done.  It is 0, and signed, so that "done ?: err" keeps the errno. */
struct operand new_progress(void)
{
	return new_member(LONG);
}

struct operand new_pointer(void)
{
	return new_member(POINTER);
}

/* Return: the number of a bit of @slot that was free, or -1 if the one tried was not. */
static int take_bit(int slot, int width)
{
	int bit = roll(width);

	if (taken[slot] >> bit & 1)
		return -1;

	taken[slot] |= 1ULL << bit;
	return bit;
}

static struct term bit_term(int slot, int bit, const char *set, const char *clear)
{
	return (struct term) {
		set, clear, { slot, 1ULL << bit, 1ULL << bit }, { slot, 1ULL << bit, 0 }
	};
}

/* Bits come from few words, as a compiler merges the tests of one word. */
struct term new_bit(const struct function *f)
{
	bool in_flags = f->arguments & 1 << SLOT_FLAGS && choose(FROM_ARGUMENT);
	int slot = in_flags ? SLOT_FLAGS : FIRST_MEMBER + BITS * PER_TYPE + roll(2);
	int bit = take_bit(slot, in_flags ? 36 : 32);
	const char *test;

	if (bit < 0)
		return new_bit(f);

	test = text("%s & %#llx", in_flags ? "flags" : member_access(slot), 1ULL << bit);
	return bit_term(slot, bit, test, text("!(%s)", test));
}

/* The term holds if the caller has the capability, as it usually does. */
struct term new_capability(void)
{
	struct term term;
	int bit;

	do {
		bit = take_bit(SLOT_CAPS, 41);
	} while (bit < 0);

	term = bit_term(SLOT_CAPS, bit, text("capable(%d)", bit), text("!capable(%d)", bit));
	usually(term.on);
	return term;
}
