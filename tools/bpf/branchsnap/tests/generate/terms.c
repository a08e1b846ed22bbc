// SPDX-License-Identifier: GPL-2.0
/*
 * The terms that conditions are made of.
 */
#include <string.h>

#include "generate.h"

static struct term negated(struct term term)
{
	return (struct term) { term.opposite, term.text, term.off, term.on };
}

static struct term is_set(struct operand x, int value)
{
	return (struct term) { x.text, text("!%s", x.text), set_to(x, value), set_to(x, 0) };
}

static struct term comparison(struct operand x, const char *holds, const char *fails,
			      const char *other, int on, int off)
{
	return (struct term) {
		text("%s %s %s", x.text, holds, other), text("%s %s %s", x.text, fails, other),
		set_to(x, on), set_to(x, off)
	};
}

static struct term number_term(const struct function *f)
{
	struct operand x = new_number(f), y;
	int limit = 4 + roll(120), over = limit + 1 + roll(3), under = limit - roll(3);
	const char *constant = text("%d", limit), *masked;

	switch (roll(8)) {
	case 0:
		return is_set(x, limit);
	case 1:
	case 2:
		return comparison(x, "==", "!=", constant, limit, over);
	case 3:
		y = new_number(f);
		usually(set_to(y, limit));
		return comparison(x, ">", "<=", y.text, over, under);
	case 4:
		masked = text("%s & ~%#x", x.text, limit);
		return (struct term) {
			masked, text("!(%s)", masked), set_to(x, 128 | limit), set_to(x, limit)
		};
	case 5:
		if (x.is_signed)
			return comparison(x, "<", ">=", "0", -limit, limit);
		x.text = text("(%s & 0xf)", x.text);
		return comparison(x, "!=", "==", text("%d", limit & 15), over, limit);
	default:
		return comparison(x, ">", "<=", constant, over, under);
	}
}

/* The caller must give it a usual setting. */
struct term new_term(const struct function *f)
{
	int kind = roll(10);
	struct term term = kind < 3 ? new_bit(f) :
			   kind < 4 ? is_set(new_pointer(), 1) : number_term(f);

	return chance(40) ? negated(term) : term;
}

/* A term that holds only in the cases that ask for it. */
struct term false_term(const struct function *f)
{
	struct term term = new_term(f);

	usually(term.off);
	return term;
}

/* A term that holds in half of the cases that do not care. */
struct term free_term(const struct function *f)
{
	struct term term = new_term(f);

	either(term.on, term.off);
	return term;
}

const char *free_number(const struct function *f, int below)
{
	struct operand x = new_number(f);
	int one = roll(below);

	either(set_to(x, one), set_to(x, roll(below)));
	return x.text;
}

/* @term as an operand of && or ||. */
const char *enclosed(const char *term)
{
	return strstr(term, " & ") && !strchr(term, '(') ? text("(%s)", term) : term;
}

const char *joined(const char *left, const char *operator, bool two_lines, const char *right)
{
	return text("%s %s%s%s", enclosed(left), operator, two_lines ? "\n" : " ", enclosed(right));
}
