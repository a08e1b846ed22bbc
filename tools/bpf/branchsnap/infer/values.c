// SPDX-License-Identifier: GPL-2.0
/*
 * The operands of a failed test that a probe has seen: the result of a call, and the parameters
 * of its function that still have the values with which they came.
 */
#include <sys/param.h>

#include "infer/causes.h"

#define MAX_PARAMETERS	6

/* The types that take one register.  A negative size is that of a signed one. */
static const struct {
	const char *name;
	int size;
} types[] = {
	{ "int", -4 }, { "unsigned", 4 }, { "long", -8 }, { "size_t", 8 }, { "ssize_t", -8 },
	{ "loff_t", -8 }, { "off_t", -8 }, { "pid_t", -4 }, { "uid_t", 4 }, { "gid_t", 4 },
	{ "umode_t", 2 }, { "fmode_t", 4 }, { "gfp_t", 4 }, { "bool", 1 }, { "enum", 4 },
	{ "u8", 1 }, { "u16", 2 }, { "u32", 4 }, { "u64", 8 }, { "s32", -4 }, { "s64", -8 },
	{ "__u8", 1 }, { "__u16", 2 }, { "__u32", 4 }, { "__u64", 8 },
};

/* The size of the parameter from @token to @end, as in types[].  0 if it is not known. */
static int size_of(const struct token *token, const struct token *end, bool *pointer)
{
	bool is_unsigned = false;
	int size = 0;

	for (*pointer = false; token < end; token++) {
		*pointer |= token_is(token, "*");
		is_unsigned |= token_is(token, "unsigned");
		if (token_is(token, "char") || token_is(token, "short"))
			return 0;

		for (size_t i = 0; i < ARRAY_SIZE(types); i++)
			if (token_is(token, types[i].name) && abs(types[i].size) > abs(size))
				size = types[i].size;
	}

	return is_unsigned ? abs(size) : size;
}

static bool is_assignment(const struct token *token)
{
	return token_is(token, "++") || token_is(token, "--") ||
	       (token->text[token->length - 1] == '=' && !token_is(token, "==") &&
		!token_is(token, "!=") && !token_is(token, "<=") && !token_is(token, ">="));
}

/* Can the code come back to @test from further down?  That takes a loop or a label before it. */
static bool may_come_back(const struct token *body, const struct token *test)
{
	for (const struct token *at = body; at < test; at++)
		if (token_is(at, "while") || token_is(at, "do") || token_is(at, ":") ||
		    memmem(at->text, at->length, "for", 3))
			return true;

	return false;
}

/* Could the tokens from @body to @end change @name?  Before @test, a macro may too. */
static bool may_change(const struct token *name, const struct token *body, const struct token *end,
		       const struct token *test)
{
	for (const struct token *at = body + 1; at + 1 < end; at++) {
		if (!same_token(at, name) || token_is(at - 1, ".") || token_is(at - 1, "->"))
			continue;

		if (is_assignment(at + 1) || token_is(at - 1, "++") || token_is(at - 1, "--") ||
		    (token_is(at - 1, "&") && !is_word(at - 2) &&
		     (!token_is(at - 2, ")") || token_is(at - 3, "*"))))
			return true;
		if (at < test && (token_is(at + 1, ",") || token_is(at + 1, ")")) &&
		    (token_is(at - 1, ",") ||
		     (token_is(at - 1, "(") && is_word(at - 2) && !is_hint(at - 2) &&
		      !token_is(at - 2, "if") && !token_is(at - 2, "switch"))))
			return true;
	}

	return false;
}

static bool has_operand(const struct outline *outline, int test, const struct token *name)
{
	const struct node *node = &outline->nodes[test];

	for (const struct token *at = &outline->tokens[node->first];
	     at < &outline->tokens[node->end]; at++)
		if (same_token(at, name) && !token_is(at - 1, ".") && !token_is(at - 1, "->"))
			return true;

	return false;
}

static void add_value(struct verdict *verdict, const char *name, int length, const char *suffix,
		      __s64 value)
{
	struct seen_value *seen = &verdict->values[verdict->nr_values];

	if (verdict->nr_values < MAX_VALUES &&
	    snprintf(seen->name, sizeof(seen->name), "%.*s%s", length, name, suffix) <
	    (int)sizeof(seen->name)) {
		seen->value = value;
		verdict->nr_values++;
	}
}

static const struct hit *argument_numbered(const struct visit *visit, int index)
{
	static const int x86[MAX_PARAMETERS] = { 7, 6, 2, 1, 8, 9 };
	const struct hit *hit = visit->inquiry->trace->steps[visit->call.first - 1].arguments;
	const struct arch *arch = visit->inquiry->image->arch;
	int reg = arch->id == ARCH_X86 ? x86[index] : arch->first_argument + index;

	for (; hit && hit->kind >= HIT_ARGUMENT; hit++)
		if (hit->kind == HIT_ARGUMENT && (int)hit->entry == reg)
			return hit;

	return NULL;
}

static void add_parameters(struct verdict *verdict, const struct visit *visit, int test)
{
	const struct outline *outline = visit->function->filing->outline;
	const struct token *at = &outline->tokens[outline->scopes->first_token];
	const struct token *end = &outline->tokens[outline->scopes->end_token], *body = at;
	const struct token *tested = &outline->tokens[outline->nodes[test].first];
	const char *function = visit->function->parts[0]->name;

	/* A clone has another name, and may take other parameters.  So has what a macro defines. */
	while (body < end && !token_is(body, "{"))
		body++;
	while (at < body && !token_is(at, function))
		at++;

	if (!may_come_back(body, tested))
		end = MIN(end, &outline->tokens[outline->nodes[test].end + 1]);

	at += 2;
	for (int index = 0; index < MAX_PARAMETERS && at < body; index++) {
		const struct hit *hit = argument_numbered(visit, index);
		const struct token *first = at, *name;
		bool pointer;
		int size;

		while (at < body && !token_is(at, ",") && !token_is(at, ")") && !token_is(at, "("))
			at++;
		size = size_of(first, at, &pointer);
		name = at - 1;
		if (at == body || token_is(at++, "(") || (!size && !pointer))
			return;

		if (hit && !pointer && has_operand(outline, test, name) &&
		    !may_change(name, body, end, tested))
			add_value(verdict, name->text, name->length, "",
				  size < 0 ? (__u64)sign_extend(hit->value, -8 * size) :
					     hit->value & ~0ULL >> (64 - 8 * size));
	}
}

/* @cause is the check of @visit that @verdict names. */
void note_values(struct verdict *verdict, const struct visit *visit, const struct cause *cause)
{
	const struct call *call = cause->call < 0 ? NULL : &visit->calls[cause->call];
	const struct symbol *callee = call ? symbol_at(visit->inquiry->image, call->function) :
				      NULL;

	if (!cause->test)
		return;

	/* Clang drops and splits parameters without renaming the function. */
	if (visit->call.probed && !(visit->function->filing->parts[0]->flags & DEBUG_CLANG) &&
	    !visit->function->filing->outline->nodes[cause->test].scope)
		add_parameters(verdict, visit, cause->test);

	/* A bool or a pointer that has failed a test says nothing new. */
	if (callee && call->returned && call->has_result && !strchr(callee->name, '.') &&
	    callee->about->kind >= RESULT_UNSIGNED && callee->about->kind <= RESULT_LONG)
		add_value(verdict, callee->name, strlen(callee->name), "()", call->result);
}
