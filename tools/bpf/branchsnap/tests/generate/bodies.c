// SPDX-License-Identifier: GPL-2.0
/*
 * What surrounds a function's checks: the work between them, the clean-up and the end.
 */
#include "generate.h"

static void put_loop(struct function *f, const char *statement, int most_turns)
{
	f->locals |= LOCAL_I;
	put(f, "for (i = 0; i < %s; i++)\n\t%s", free_number(f, most_turns + 1), statement);
}

/* A statement that cannot fail. */
void put_work(struct function *f)
{
	int number = roll(24);

	switch (roll(16)) {
	case 0 ... 2:
		put(f, "touch(obj);");
		break;
	case 3 ... 5:
		put(f, "notify(obj, %d);", number);
		break;
	case 6:
		put(f, "account(obj, %d);", number % 3);
		break;
	case 7:
		put(f, "delay_notrace(%d);", number);
		break;
	case 8:
		put_loop(f, "obj->parent->stamp ^= obj->stamp >> i;", 16);
		break;
	case 9:
		put_if(f, free_term(f).text, text("notify(obj, %d);", number));
		break;
	case 10:
		put_if(f, free_term(f).text, text("warn(%d);", number));
		break;
	case 11:
		put_if(f, text("static_branch_unlikely(key_%s)", chance(25) ? "on" : "off"),
		       text("notify(obj, %d);", number));
		break;
	case 12:
		put_if(f, text("is_even(%d)", number), "obj->stamp++;");
		break;
	default:
		put(f, "obj->stamp += %d;", number + 1);
	}
}

/* No two cases do the same, or a compiler would not need a jump table for them. */
static void put_idle_switch(struct function *f)
{
	static const char *const actions[] = {
		"notify(obj, ", "account(obj, 1 & ", "delay_notrace(", "is_even(",
	};
	int nr = chance(60) ? LARGE_SWITCH : 2 + roll(5);

	put(f, "switch (%s) {", free_number(f, nr + 1));
	for (int i = 0; i < nr; i++)
		put(f, "case %d:\n\t%s%d);\n\tbreak;", i, actions[i % ARRAY_SIZE(actions)], i + 1);
	put(f, "}");
}

static void put_clean_up(struct function *f, const char *error)
{
	f->indent--;
	put(f, "out:");
	f->indent++;

	for (int steps = roll(3); steps; steps--) {
		switch (roll(6)) {
		case 0:
			put_idle_switch(f);
			break;
		case 1:
			put_loop(f, "touch(obj);", 3);
			break;
		case 2:
			put_if(f, text("%s%s", chance(50) ? "!" : "", error), "notify(obj, 1);");
			break;
		case 3:
			put_if(f, free_term(f).text, "touch(obj);");
			break;
		default:
			put_work(f);
		}
	}

	put(f, f->in_state ? "finish(&state);" : "unlock_object(obj);");
}

static void put_success(struct function *f)
{
	if (f->result != IN_CONTROL)
		put(f, f->result <= AS_INT ? "return 0;" : "return obj;");
}

static void end_locked(struct function *f)
{
	const char *error = f->in_state ? "state.error" : "err";
	struct operand done;

	if (!f->in_state && f->depth < 2 && choose(ENDS_IN_CALL))
		put(f, "err = %s;", call_of(failing_callee(f, AS_INT)));
	else
		put(f, "%s = 0;", error);

	put_clean_up(f, error);
	f->locked = false;
	f->in_state = false;

	if (f->result > AS_INT) {
		put_if(f, error, failure(f, error));
		put_success(f);
	} else if (choose(GUARDS_RESULT)) {
		done = new_progress();
		put(f, "return %s ?: %s;", done.text, error);
	} else {
		put(f, "return %s;", error);
	}
}

/* As sigsuspend() does, once the checks of its arguments have passed. */
static void end_in_failure(struct function *f)
{
	struct function *last = chance(50) ? new_callee(f, AS_INT) : f;

	if (chance(50))
		put_loop(last, "touch(obj);", 2);
	put(last, "notify(obj, %d);", roll(24));
	add_case("always-fails", EINTR, put(last, "return -EINTR;"));

	if (last != f) {
		write_function(last);
		put(f, "return %s;", call_of(last));
	}
}

static void put_end(struct function *f)
{
	int first = nr_cases;

	if (f->locked) {
		end_locked(f);
	} else if (!f->depth && !f->may_succeed && choose(ALWAYS_FAILS)) {
		end_in_failure(f);
	} else if (f->result <= AS_ERR_PTR && f->depth < 2 && choose(ENDS_IN_CALL)) {
		put(f, "return %s;", call_of(failing_callee(f, f->result)));
		pass_through(first, "tail-call");
	} else {
		put_success(f);
	}
}

/* Write all of @f. */
void put_body(struct function *f, int nr_shapes)
{
	int lock_at = choose(CLEANS_UP) ? roll(nr_shapes) : -1, first_locked = 0;
	const char *clean_up = NULL;

	for (int i = 0; i < nr_shapes; i++) {
		if (i == lock_at) {
			put(f, "lock_object(obj);");
			f->locked = true;
			f->in_state = choose(KEEPS_STATE);
			f->locals |= f->in_state ? LOCAL_STATE : LOCAL_ERR;
			clean_up = f->in_state ? "local-structure" : "clean-up";
			first_locked = nr_cases;
		}

		put_shape(f);
		if (chance(60))
			put(f, "%s", "");
		if (choose(WORK_BETWEEN))
			put_work(f);
	}

	put_end(f);
	if (clean_up)
		pass_through(first_locked, clean_up);
	write_function(f);
}

/* Write a callee that has at least one case, and usually succeeds. */
struct function *failing_callee(struct function *caller, enum result result)
{
	struct function *callee = new_callee(caller, result);
	int first = nr_cases;

	put_body(callee, 1 + roll(2));
	pass_through(first, callee->linkage);
	return callee;
}
