// SPDX-License-Identifier: GPL-2.0
/*
 * The shapes in which a callee has a part in a failure.  Each adds at least one case, and
 * lets the usual input through.
 */
#include "generate.h"

static const char *put_call(struct function *f)
{
	const char *call = call_of(failing_callee(f, chance(85) ? AS_INT : AS_LONG));

	put(f, "err = %s;", call);
	return call;
}

void plain_call(struct function *f)
{
	put_call(f);
	pass_on(f);
}

void err_ptr_call(struct function *f)
{
	int first = nr_cases;

	f->locals |= LOCAL_ITEM;
	put(f, "item = %s;", call_of(failing_callee(f, AS_ERR_PTR)));
	put_if(f, "IS_ERR(item)", failure(f, "PTR_ERR(item)"));
	put(f, "touch(item);");
	pass_through(first, "err-ptr");
}

/* The lookup makes no errno, so the caller's test is the label. */
void null_lookup(struct function *f)
{
	struct function *lookup = new_callee(f, AS_NULL);
	struct term absent = false_term(lookup);
	struct operand found = new_pointer();
	const char *shape = text("%s/null-lookup", lookup->linkage);
	int error = any_errno();
	struct mark label;

	usually(set_to(found, 1));
	put_if(lookup, absent.text, "return NULL;");
	if (choose(WORK_BETWEEN))
		put_work(lookup);
	put(lookup, "return %s;", found.text);
	write_function(lookup);

	f->locals |= LOCAL_ITEM;
	put(f, "item = %s;", call_of(lookup));
	label = fail_if(f, "!item", error);
	put(f, "touch(item);");
	with(add_case(shape, error, label), chance(50) ? absent.on : set_to(found, 0));
}

/* The helper says either that all is well or that something is wrong, for one of two reasons. */
void bool_helper(struct function *f)
{
	struct function *helper = new_callee(f, AS_BOOL);
	struct term terms[2] = { false_term(helper) };
	bool approves = chance(50);
	struct mark marks[2], test;
	int error = any_errno();

	terms[1] = false_term(helper);
	if (chance(50)) {
		marks[0] = put(helper, "return %s %s\n       %s;",
			       enclosed(approves ? terms[0].opposite : terms[0].text),
			       approves ? "&&" : "||",
			       enclosed(approves ? terms[1].opposite : terms[1].text));
		marks[1] = below(marks[0], 1);
	} else {
		for (int i = 0; i < 2; i++)
			marks[i] = put_if(helper, terms[i].text,
					  approves ? "return false;" : "return true;");
		put(helper, approves ? "return true;" : "return false;");
	}
	write_function(helper);

	test = fail_if(f, text("%s%s", approves ? "!" : "", call_of(helper)), error);
	for (int i = 0; i < 2; i++)
		with(add_case(text("%s/bool-helper", helper->linkage), error, marks[i]),
		     terms[i].on)->also = test;
}

void last_chance_callee(struct function *f)
{
	struct function *callee = new_callee(f, AS_INT);
	struct term owner = free_term(callee), cap = new_capability();
	struct mark because = put_if(callee, owner.text, "return 0;");
	struct mark label = put_if(callee, cap.text, "return 0;");
	int error = chance(50) ? EPERM : EACCES;
	struct test_case *test = add_case(text("%s/last-chance", callee->linkage), error, label);

	with(with(test, owner.off), cap.off)->because = because;
	put(callee, "return %s;", minus(error));
	write_function(callee);

	put(f, "err = %s;", call_of(callee));
	pass_on(f);
}

void errno_in_pointer(struct function *f)
{
	int first = nr_cases;

	f->locals |= LOCAL_ITEM | LOCAL_ERR;
	put(f, "item = %s;", call_of(failing_callee(f, IN_POINTER)));
	put_if(f, "!item", failure(f, "err"));
	pass_through(first, "through-pointer");
}

void errno_in_structure(struct function *f)
{
	int first = nr_cases;

	f->locals |= LOCAL_STATE;
	put(f, "%s;", call_of(failing_callee(f, IN_CONTROL)));
	put_if(f, "state.error", f->in_state ? "goto out;" : failure(f, "state.error"));
	pass_through(first, "in-structure");
}

/* A second call fails at the same line as the first, if it is made at all. */
void retry(struct function *f)
{
	int first = nr_cases;
	const char *call;

	if (chance(30)) {
		call = call_of(failing_callee(f, AS_INT));
		f->locals |= LOCAL_I;
		put(f, "i = 0;\ndo {\n\terr = %s;\n} while (err == %s && i++ < %s);", call,
		    minus(cases[first].error), free_number(f, 3));
	} else {
		const char *worth_it;

		call = put_call(f);
		worth_it = text("err == %s", minus(chance(50) ? ESTALE : cases[first].error));
		put_if(f, joined(worth_it, "&&", false, free_term(f).text),
		       text("touch(obj);\nerr = %s;", call));
	}

	pass_on(f);
	pass_through(first, "retry");
}

/* Write a callee that fails with @error if @term holds, and that is no case's label. */
static const char *flaky_call(struct function *f, int error, struct term *term)
{
	struct function *callee = new_callee(f, AS_INT);

	*term = free_term(callee);
	put_if(callee, term->text, text("return %s;", minus(error)));
	put(callee, "touch(obj);\nreturn 0;");
	write_function(callee);
	return call_of(callee);
}

void fallback(struct function *f)
{
	int first = nr_cases;
	struct term fails;

	if (chance(50)) {
		/* The fast way declines, and the slow way makes the errno. */
		put(f, "err = %s;", flaky_call(f, ESTALE, &fails));
		put_if(f, "err == -ESTALE", text("err = %s;", call_of(failing_callee(f, AS_INT))));
	} else {
		/* The second way fails too, and the errno of the first stands. */
		put_call(f);
		put_if(f, text("err && !%s", flaky_call(f, any_errno(), &fails)), "err = 0;");
	}

	pass_on(f);
	for (int i = first; i < nr_cases; i++)
		with(&cases[i], fails.on);
	pass_through(first, "fallback");
}

/* A callee's errno is dropped, and a check of the caller's then makes the same one. */
void ignored_failure(struct function *f)
{
	int error = any_errno();
	struct term fails, term;

	put_if(f, flaky_call(f, error, &fails), "obj->stamp++;");
	term = false_term(f);
	with(with(add_case("after-ignored", error, fail_if(f, term.text, error)), term.on),
	     fails.on);
}

/* A short write hides the errno, but here nothing has been written. */
void later_guard(struct function *f)
{
	struct operand done = new_progress();
	int first = nr_cases;

	f->locals |= LOCAL_ERR;
	f->may_succeed = true;
	put_call(f);
	put_if(f, "err", failure(f, text("%s ?: err", done.text)));
	pass_through(first, "guard");
}

void renaming(struct function *f)
{
	int first = nr_cases, from = 0, to = EADDRINUSE;

	f->locals |= LOCAL_ERR;
	put_call(f);
	if (chance(40)) {
		to = any_errno();
		put_if(f, "err", failure(f, minus(to)));
	} else {
		from = cases[first + roll(nr_cases - first)].error;
		put_if(f, text("err == %s", minus(from)), text("err = %s;", minus(to)));
		pass_on(f);
	}

	for (int i = first; i < nr_cases; i++)
		if (!from || cases[i].error == from)
			cases[i].error = to;
	pass_through(first, "renaming");
}
