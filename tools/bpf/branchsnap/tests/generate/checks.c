// SPDX-License-Identifier: GPL-2.0
/*
 * The shapes of checks within one function.  Each adds at least one case, and lets the usual
 * input through.
 */
#include "generate.h"

static void check(struct function *f, const char *shape, struct term term, int error)
{
	with(add_case(shape, error, fail_if(f, term.text, error)), term.on);
}

void plain_check(struct function *f)
{
	struct term term = false_term(f);

	check(f, "plain", term, any_errno());
}

/* Compilers merge these, or their tails. */
void adjacent_checks(struct function *f)
{
	int error = any_errno();

	for (int nr = 2 + roll(2); nr; nr--)
		check(f, "adjacent", false_term(f), error);
}

void any_of(struct function *f)
{
	int nr = 2 + chance(30), error = any_errno();
	bool split = choose(ON_SEVERAL_LINES);
	const char *condition = NULL;
	struct term terms[3];
	struct mark first;

	for (int i = 0; i < nr; i++) {
		terms[i] = false_term(f);
		condition = i ? joined(condition, "||", split, terms[i].text) :
				enclosed(terms[i].text);
	}

	first = fail_if(f, condition, error);
	for (int i = 0; i < nr; i++)
		with(add_case(split ? "or-lines" : "or", error, below(first, split * i)),
		     terms[i].on);
}

void all_of(struct function *f)
{
	struct term a = free_term(f), b = false_term(f);
	bool split = choose(ON_SEVERAL_LINES);
	int error = any_errno();
	struct mark first = fail_if(f, joined(a.text, "&&", split, b.text), error);

	with(with(add_case(split ? "and-lines" : "and", error, below(first, split)), a.on), b.on);
}

/* One branch serves both tests. */
void range_check(struct function *f)
{
	int low = 2 + roll(50), high = low + 2 + roll(150), error = any_errno();
	struct operand x = new_number(f);
	const char *under = text("%s < %d", x.text, low), *over = text("%s > %d", x.text, high);
	struct mark first, second;

	if (chance(60)) {
		bool split = choose(ON_SEVERAL_LINES);

		first = fail_if(f, joined(under, "||", split, over), error);
		second = below(first, split);
	} else {
		first = fail_if(f, under, error);
		second = fail_if(f, over, error);
	}

	either(set_to(x, low), set_to(x, high));
	with(add_case("range", error, first), set_to(x, low - 1));
	with(add_case("range", error, second), set_to(x, high + 1));
}

static void put_arm(struct function *f, struct setting setting)
{
	enter(setting);
	if (choose(WORK_BETWEEN))
		put_work(f);
	put_shape(f);
	leave();
}

void nested_checks(struct function *f)
{
	struct term term = free_term(f);

	open_block(f, "if (%s)", term.text);
	put_arm(f, term.on);
	if (chance(35)) {
		close_block(f, "} else {");
		put_arm(f, term.off);
	}
	close_block(f, "}");
}

/* The same test in both arms.  A compiler hoists it if it comes first, and sinks it if last. */
void twin_checks(struct function *f)
{
	struct term arm = free_term(f), term = false_term(f);
	bool far = chance(50), comes_first = chance(40);
	int error = any_errno();

	open_block(f, "if (%s)", arm.text);
	for (int i = 0; i < 2; i++) {
		if (!comes_first)
			put(f, i ? "touch(obj);" : "notify(obj, 2);");

		enter(i ? arm.off : arm.on);
		check(f, far ? "twins-far" : "twins-near", term, error);
		leave();

		if (comes_first)
			put(f, i ? "touch(obj);" : "notify(obj, 2);");
		if (far && !i) {
			put(f, "/*");
			for (int lines = 10 + roll(30); lines; lines--)
				put(f, " * The other arm is far away.");
			put(f, " */");
		}
		close_block(f, i ? "}" : "} else {");
	}
}

static void put_failing_case(struct function *f, struct mark label, struct setting setting)
{
	int error = any_errno();

	put(f, "%s", failure(f, minus(error)));
	with(add_case("switch", error, label), setting);
}

static void put_case_label(struct function *f, const char *label)
{
	f->indent--;
	put(f, "%s:", label);
	f->indent++;
	f->preset = 0;
}

/* The first case never fails, so that the usual input has one to go to. */
void switch_check(struct function *f)
{
	int nr = chance(20) ? LARGE_SWITCH : 2 + roll(6), base = roll(4), usual = base;
	int step = nr == LARGE_SWITCH || chance(70) ? 1 : 3 + roll(20);
	bool default_fails = chance(70), only_validates = chance(25);
	int failing = default_fails && chance(60) ? 0 : 1 + roll(nr - 1);
	struct operand x = new_number(f);
	struct mark label = open_block(f, "switch (%s)", x.text);

	for (int i = 0; i < nr; i++) {
		int value = base + i * step;

		put_case_label(f, text("case %d", value));
		if (i && (i == failing || chance(8))) {
			put_failing_case(f, label, set_to(x, value));
			continue;
		}

		if (!only_validates && chance(20))
			put_arm(f, set_to(x, value));
		else if (!only_validates)
			put_work(f);
		put(f, "break;");
		usual = chance(50) ? value : usual;
	}

	if (default_fails) {
		put_case_label(f, "default");
		put_failing_case(f, label, set_to(x, base + nr * step));
	}

	close_block(f, "}");
	either(set_to(x, base), set_to(x, usual));
}

void check_in_loop(struct function *f)
{
	struct operand turns = new_number(f), bad = new_number(f);
	int nr = 1 + roll(5);

	usually(set_to(turns, nr));
	usually(set_to(bad, 99));
	f->locals |= LOCAL_I;

	open_block(f, "for (i = 0; i < %s; i++)", turns.text);
	check(f, "loop", (struct term) {
		.text = text("i == %s", bad.text), .on = set_to(bad, nr - 1)
	}, any_errno());
	put(f, chance(60) ? "notify(obj, i);" : "obj->stamp += i;");
	close_block(f, "}");
}

/*
 * An ioctl whose first commands want no device, and the rest of which need one.  A compiler
 * threads the tests of the device through those of the command.
 */
void commands(struct function *f)
{
	struct operand command = new_number(f), device = new_pointer();
	struct term missing = { .text = "!item", .on = set_to(device, 0) };
	struct term present = { .text = "item", .on = set_to(device, 1) };

	usually(set_to(command, 9));
	usually(present.on);
	f->locals |= LOCAL_ITEM | LOCAL_ERR;
	f->may_succeed = true;

	put(f, "item = %s;\nif (item)\n\ttouch(item);", device.text);
	for (int i = 1; i <= 2; i++) {
		open_block(f, "if (%s == %d)", command.text, 20 * i);
		enter(set_to(command, 20 * i));
		check(f, "commands", present, any_errno());
		leave();
		put(f, "notify(obj, %d);\nerr = prepare(obj);\n%s", i, failure(f, "err"));
		close_block(f, "}");
	}
	check(f, "commands", missing, any_errno());
}

void capability(struct function *f)
{
	struct term cap = new_capability();

	with(add_case("capable", EPERM, fail_if(f, cap.opposite, EPERM)), cap.off);
}

void last_chance(struct function *f)
{
	struct term refusal = free_term(f), cap = new_capability();
	bool split = choose(ON_SEVERAL_LINES);
	int error = chance(70) ? EPERM : EACCES;
	struct mark first = fail_if(f, joined(refusal.text, "&&", split, cap.opposite), error);
	struct test_case *test = add_case("last-chance", error, below(first, split));

	with(with(test, refusal.on), cap.off);
	if (split)
		test->because = first;
}

static const char *key_test(bool holds)
{
	bool on = chance(50);

	return text("%sstatic_branch_%s(key_%s)", on == holds ? "" : "!",
		    chance(50) ? "likely" : "unlikely", on ? "on" : "off");
}

/* No input changes a key.  So one that fails is in a block that the usual input passes by. */
void static_key(struct function *f)
{
	int error = any_errno();
	const char *condition;
	struct term term;

	switch (roll(3)) {
	case 0:
		open_block(f, "if (%s)", key_test(true));
		check(f, "behind-key", false_term(f), error);
		close_block(f, "}");
		break;
	case 1:
		condition = key_test(false);
		term = false_term(f);
		condition = joined(condition, "||", true, term.text);
		with(add_case("after-key", error, below(fail_if(f, condition, error), 1)), term.on);
		break;
	default:
		term = false_term(f);
		open_block(f, "if (%s)", term.text);
		enter(term.on);
		if (chance(60))
			plain_check(f);
		add_case("static-key", error, fail_if(f, key_test(true), error));
		leave();
		put(f, "touch(obj);");
		close_block(f, "}");
	}
}

/* An unknown instruction replaces an errno that did not count with one that does. */
void opaque_errno(struct function *f)
{
	struct term decoy = free_term(f), term = false_term(f);
	int error = any_errno();

	f->locals |= LOCAL_ERR | LOCAL_OTHER;
	put(f, "err = 0;\nother = 0;");
	with(add_case("opaque", error, put_if(f, term.text, text("other = %s;", minus(error)))),
	     term.on);
	put_if(f, decoy.text, text("touch(obj);\nerr = %s;", minus(error)));
	put(f, "err = opaque_replace(err, other);");
	pass_on(f);
}
