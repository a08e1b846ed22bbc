/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A generator of system calls for the toy kernel, which knows why each of them fails.
 *
 * An input is a value for each SLOT: an argument, or a member of the object.  No two TERMS of
 * a system call's conditions share a bit of a slot, unless a shape means them to.  Each term
 * has a usual SETTING with which its check passes.  A CASE overrides just the settings that
 * lead to one check and make it fail, so its LABEL, the line of that term, is exact.
 *
 * The generator is short-lived, and frees no strings.
 */
#ifndef TESTS_GENERATE_H
#define TESTS_GENERATE_H

#include <errno.h>
#include <stdio.h>

#include "base/base.h"
#include "tests/random.h"

#define MAX_SETTINGS	32
/* For arm64, neither compiler makes a jump table of a switch with much fewer cases. */
#define LARGE_SWITCH	16

#define __printf(a, b)	__attribute((__format__(printf, a, b)))

struct setting {
	int slot;
	__u64 mask, value;
};

/* @text holds with the setting @on, and @opposite with @off. */
struct term {
	const char *text, *opposite;
	struct setting on, off;
};

struct operand {
	const char *text;
	int slot;
	bool is_signed;
};

/* How a function tells its caller of a failure. */
enum result { AS_LONG, AS_INT, AS_ERR_PTR, IN_POINTER, IN_CONTROL, AS_BOOL, AS_NULL };

enum local { LOCAL_ERR = 1, LOCAL_I = 2, LOCAL_ITEM = 4, LOCAL_STATE = 8, LOCAL_OTHER = 16 };

/**
 * struct function - a function that is being written
 * @name: its name
 * @prefix: what comes before its type, such as "static noinline "
 * @linkage: the name of that, as a shape
 * @result: how it fails
 * @arguments: a bit for each of the system call's arguments that it gets
 * @locals: LOCAL_*
 * @depth: how many calls and blocks there are around the next statement
 * @indent: of the next statement
 * @locked: failures now go to the clean-up at "out"
 * @in_state: and keep their errno in a local structure
 * @may_succeed: it has a way to succeed before its end
 * @preset: the errno that "err" is known to have, or 0
 * @body: its statements so far
 * @nr_lines: how many lines those have
 * @first_line: where they begin in the file, once the function is written
 */
struct function {
	const char *name, *prefix, *linkage;
	enum result result;
	unsigned int arguments, locals;
	int depth, indent;
	bool locked, in_state, may_succeed;
	int preset;
	const char *body;
	int nr_lines, first_line;
};

/* A line of a function's body. */
struct mark {
	const struct function *function;
	int line;
};

/**
 * struct test_case - an input with which a system call fails
 * @shape: the shapes that the failure passes through, outermost first, with "/" between them
 * @error: the positive errno
 * @label: the line that should be named
 * @also: another that is as right, if there is one
 * @because: the test that @label was a last chance for, if there is one
 * @nr_settings: how many @settings there are
 * @settings: where the input is not the usual one
 */
struct test_case {
	const char *shape;
	int error;
	struct mark label, also, because;
	int nr_settings;
	struct setting settings[MAX_SETTINGS];
};

static inline struct mark below(struct mark mark, int lines)
{
	return (struct mark) { mark.function, mark.line + lines };
}

/* slots.c */

enum { SLOT_CMD, SLOT_LEN, SLOT_POS, SLOT_FLAGS, NR_ARGUMENTS, SLOT_CAPS = NR_ARGUMENTS };

void reset_slots(void);
const char *argument_list(unsigned int arguments, bool with_types);
void write_object_type(void);
void write_input(FILE *objects, FILE *table, const char *syscall, int number,
		 const struct test_case *test);

struct setting set_to(struct operand operand, __s64 value);
void usually(struct setting setting);
void either(struct setting a, struct setting b);

struct operand new_number(const struct function *f);
struct operand new_progress(void);
struct operand new_pointer(void);
struct term new_bit(const struct function *f);
struct term new_capability(void);

/* terms.c */

struct term new_term(const struct function *f);
struct term false_term(const struct function *f);
struct term free_term(const struct function *f);
const char *free_number(const struct function *f, int below);
const char *enclosed(const char *term);
const char *joined(const char *left, const char *operator, bool two_lines, const char *right);

/* cases.c */

extern struct test_case *cases;
extern int nr_cases;

void enter(struct setting setting);
void leave(void);
struct test_case *add_case(const char *shape, int error, struct mark label);
struct test_case *with(struct test_case *test, struct setting setting);
void pass_through(int first, const char *shape);
int any_errno(void);
const char *minus(int error);

/* text.c */

extern FILE *source;

const char *__printf(1, 2) text(const char *format, ...);
void __printf(1, 2) write_lines(const char *format, ...);
struct mark __printf(2, 3) put(struct function *f, const char *format, ...);
struct mark __printf(2, 3) open_block(struct function *f, const char *format, ...);
void close_block(struct function *f, const char *closing);
struct mark put_if(struct function *f, const char *condition, const char *statements);
const char *failure(struct function *f, const char *value);
struct mark fail_if(struct function *f, const char *condition, int error);
void pass_on(struct function *f);
struct function *new_syscall(int number);
struct function *new_callee(const struct function *caller, enum result result);
const char *call_of(const struct function *callee);
void write_function(struct function *f);

/* bodies.c */

void put_work(struct function *f);
void put_body(struct function *f, int nr_shapes);
struct function *failing_callee(struct function *caller, enum result result);

/* weights.c */

enum choice {
	WORK_BETWEEN, HINTED, ON_SEVERAL_LINES, FROM_ARGUMENT, CLEANS_UP, PRESETS_ERR, KEEPS_STATE,
	GUARDS_RESULT, ENDS_IN_CALL, ALWAYS_FAILS, INLINED, UNPROBED,
};

bool choose(enum choice choice);
void put_shape(struct function *f);

/* checks.c: shapes within one function */

void plain_check(struct function *f);
void adjacent_checks(struct function *f);
void any_of(struct function *f);
void all_of(struct function *f);
void range_check(struct function *f);
void nested_checks(struct function *f);
void twin_checks(struct function *f);
void switch_check(struct function *f);
void check_in_loop(struct function *f);
void commands(struct function *f);
void capability(struct function *f);
void last_chance(struct function *f);
void static_key(struct function *f);
void opaque_errno(struct function *f);

/* calls.c: shapes with a callee */

void plain_call(struct function *f);
void err_ptr_call(struct function *f);
void null_lookup(struct function *f);
void bool_helper(struct function *f);
void last_chance_callee(struct function *f);
void errno_in_pointer(struct function *f);
void errno_in_structure(struct function *f);
void retry(struct function *f);
void fallback(struct function *f);
void ignored_failure(struct function *f);
void later_guard(struct function *f);
void renaming(struct function *f);

#endif /* TESTS_GENERATE_H */
