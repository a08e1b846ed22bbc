// SPDX-License-Identifier: GPL-2.0
/*
 * Splitting a function's text into tokens, without its comments and without the arms of an
 * #if that were not compiled.
 */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "infer/outline.h"

#define MAX_TOKENS	262144
#define MAX_IFS		16

struct lexer {
	struct outline *outline;
	const struct debug_chunk *const *parts;
	int nr_parts, scope;
	const char *at, *line_start;
	int line;
	struct { int token, line; } arms[MAX_IFS];
	int depth;
};

bool token_is(const struct token *token, const char *text)
{
	return *token->text == *text && !strncmp(token->text, text, token->length) &&
	       !text[token->length];
}

bool same_token(const struct token *a, const struct token *b)
{
	return a->length == b->length && !memcmp(a->text, b->text, a->length);
}

static bool is_in_word(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

bool is_word(const struct token *token)
{
	return is_in_word(*token->text);
}

bool is_hint(const struct token *token)
{
	return token_is(token, "likely") || token_is(token, "unlikely");
}

/* Does @token only change the type of an errno? */
bool is_converter(const struct token *token)
{
	return token_is(token, "ERR_PTR") || token_is(token, "PTR_ERR") ||
	       token_is(token, "ERR_CAST");
}

static void skip_to(struct lexer *lexer, const char *end)
{
	for (; lexer->at < end; lexer->at++) {
		if (*lexer->at == '\n') {
			lexer->line++;
			lexer->line_start = lexer->at + 1;
		}
	}
}

static bool is_between(const struct lexer *lexer, const struct debug_chunk *debug, __u32 file,
		       int line, int first)
{
	return line > first && line < lexer->line && file == scopes_of(debug)[lexer->scope].file;
}

/* Is any code filed under the lines after @first, up to the current one? */
static bool has_code(const struct lexer *lexer, int first)
{
	for (int i = 0; i < lexer->nr_parts; i++) {
		const struct debug_chunk *debug = lexer->parts[i];
		const struct debug_scope *scopes = scopes_of(debug);

		for (__u32 j = 0; j < debug->nr_rows; j++)
			if (is_between(lexer, debug, debug->rows[j].file, debug->rows[j].line,
				       first))
				return true;
		for (__u32 j = 0; j < debug->nr_scopes; j++)
			if (is_between(lexer, debug, scopes[j].call_file, scopes[j].call_line,
				       first))
				return true;
	}

	return false;
}

static void read_directive(struct lexer *lexer)
{
	const char *name = lexer->at + 1 + strspn(lexer->at + 1, " \t"), *end = lexer->at;
	bool begins = !strncmp(name, "if", 2), continues = !strncmp(name, "el", 2);

	if ((continues || !strncmp(name, "endif", 5)) && lexer->depth &&
	    !has_code(lexer, lexer->arms[--lexer->depth].line))
		lexer->outline->nr_tokens = lexer->arms[lexer->depth].token;

	if ((begins || continues) && lexer->depth < MAX_IFS) {
		lexer->arms[lexer->depth].token = lexer->outline->nr_tokens;
		lexer->arms[lexer->depth++].line = lexer->line;
	}

	do
		end = strchrnul(end + 1, '\n');
	while (*end && end[-1] == '\\');
	skip_to(lexer, end);
}

static int length_of(const char *text)
{
	int length = 1;

	if (is_in_word(*text)) {
		while (is_in_word(text[length]))
			length++;
	} else if (*text == '"' || *text == '\'') {
		while (text[length] && text[length] != *text && text[length] != '\n')
			length += text[length] == '\\' && text[length + 1] ? 2 : 1;
		length += text[length] == *text;
	} else {
		length += (text[1] == *text && strchr("&|<>+-", *text)) || !strncmp(text, "->", 2);
		length += text[length] == '=' && strchr("=!<>+-*/%&|^", *text);
	}

	return length;
}

static void add_token(struct lexer *lexer)
{
	struct outline *outline = lexer->outline;
	int length = length_of(lexer->at);

	/* Dropping an arm shrinks the array, which grow() allows. */
	outline->tokens = grow(outline->tokens, outline->nr_tokens, sizeof(*outline->tokens));
	outline->tokens[outline->nr_tokens++] = (struct token) {
		lexer->at, length, lexer->line, lexer->at - lexer->line_start + 1, 0, false
	};
	skip_to(lexer, lexer->at + length);
}

/* Add the tokens of @scope, which all the @parts of its function describe. */
void read_tokens(struct outline *outline, const struct debug_chunk *const *parts, int nr_parts,
		 int scope)
{
	const struct debug_scope *about = &scopes_of(*parts)[scope];
	const char *text = text_of(*parts, about->source), *end;
	struct lexer lexer = { outline, parts, nr_parts, scope, text, text, about->line, {}, 0 };

	outline->scopes[scope].first_token = outline->nr_tokens;

	while (*lexer.at && outline->nr_tokens < MAX_TOKENS) {
		if (isspace((unsigned char)*lexer.at) || *lexer.at == '\\') {
			skip_to(&lexer, lexer.at + 1);
		} else if (!strncmp(lexer.at, "/*", 2)) {
			end = strstr(lexer.at + 2, "*/");
			skip_to(&lexer, end ? end + 2 : strchr(lexer.at, '\0'));
		} else if (!strncmp(lexer.at, "//", 2)) {
			skip_to(&lexer, strchrnul(lexer.at, '\n'));
		} else if (*lexer.at == '#') {
			read_directive(&lexer);
		} else {
			add_token(&lexer);
		}
	}

	outline->scopes[scope].end_token = outline->nr_tokens;
}

/* The token of @scope at that position, or 0.  Without a @column, the line's first. */
int token_at(const struct outline *outline, int scope, int line, int column)
{
	const struct outline_scope *about = &outline->scopes[outline->scopes[scope].same_as];
	int low = about->first_token, end = about->end_token;

	for (int high = end; low < high;) {
		const struct token *middle = &outline->tokens[(low + high) / 2];

		if (middle->line < line ||
		    (middle->line == line && middle->column + middle->length <= column))
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	}

	return low < end && outline->tokens[low].line == line ? low : 0;
}

/* If @token is the name in a "-ERRNO", that negative errno or SOME_ERRNO.  Otherwise 0. */
int error_at(const struct outline *outline, int token)
{
	const struct token *name = &outline->tokens[token];
	char text[32];

	/* These macros log a message for mount(), and give that errno. */
	if (token_is(name, "invalf") || token_is(name, "invalfc") || token_is(name, "invalfcp") ||
	    token_is(name, "inval_plog"))
		return -EINVAL;

	if (*name->text != 'E' || name->length >= (int)sizeof(text) || !token_is(name - 1, "-") ||
	    (is_word(name - 2) && !token_is(name - 2, "return") && !token_is(name - 2, "case")))
		return 0;

	*(char *)mempcpy(text, name->text, name->length) = '\0';
	return -errno_named(text) ?: strchr(text, '_') ? 0 : SOME_ERRNO;
}
