// SPDX-License-Identifier: GPL-2.0
/*
 * Printing names, results and other people's text.
 */
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "output/output.h"

/* The length of the UTF-8 character at @text, or 0 if it is malformed or a control. */
static int printable_length(const unsigned char *text)
{
	static const unsigned int least[] = { 0, ' ', 0xa0, 0x800, 0x10000 };
	int length = *text < 0x80 ? 1 : __builtin_clz(~(unsigned int)*text << 24 | 1);
	unsigned int code = length == 1 ? *text : *text & (0x7f >> length);

	if (length > 4 || (length == 1 && *text >= 0x7f))
		return 0;

	for (int i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}

	return code >= least[length] && code <= 0x10ffff && code >> 11 != 0xd800 >> 11 ? length : 0;
}

/* Print somebody else's bytes so that they cannot steer a terminal or end a JSON string. */
void print_text(FILE *out, const char *text, bool json)
{
	while (*text) {
		int length = printable_length((const unsigned char *)text);

		if (!length) {
			fprintf(out, json ? "\\u%04x" : "\\x%02x", (unsigned char)*text++);
			continue;
		}

		if (json && (*text == '"' || *text == '\\'))
			fputc('\\', out);
		fwrite(text, 1, length, out);
		text += length;
	}
}

/* Print @word so that a shell reads it as it is. */
void print_word(FILE *out, const char *word)
{
	const unsigned char *text = (const void *)word;
	bool plain = *word, escapes = false;

	for (int i = 0; text[i]; i += printable_length(text + i) ?: 1) {
		plain &= isalnum(text[i]) || strchr("%+,-./:=@_", text[i]);
		escapes |= !printable_length(text + i);
	}

	fputs(plain ? "" : escapes ? "$'" : "'", out);
	for (; *text; text++) {
		if (escapes && (!isprint(*text) || *text == '\'' || *text == '\\'))
			fprintf(out, "\\%03o", *text);
		else if (*text == '\'')
			fputs("'\\''", out);
		else
			fputc(*text, out);
	}
	fputs(plain ? "" : "'", out);
}

/* Break lines at spaces, and indent all but the first a little more. */
void print_wrapped(FILE *out, const char *indent, const char *format, ...)
{
	char *raw, *text, *line, *end;
	int room = COLUMNS - strlen(indent);
	va_list arguments;
	size_t size;
	FILE *clean = must(open_memstream(&text, &size));

	va_start(arguments, format);
	if (vasprintf(&raw, format, arguments) < 0)
		die("out of memory");
	va_end(arguments);
	print_text(clean, raw, false);
	fclose(clean);

	for (line = text; *line; line = end + !!*end) {
		int width = line == text ? room : room - 4;

		end = (int)strlen(line) > width ? memrchr(line, ' ', width + 1) : NULL;
		end = end ?: strchrnul(line + strnlen(line, width), ' ');
		fprintf(out, "%s%s%.*s\n", indent, line == text ? "" : "    ", (int)(end - line),
			line);
	}

	free(raw);
	free(text);
}

void print_warning(const char *text)
{
	fprintf(stderr, "%s: ", program_invocation_short_name);
	print_text(stderr, text, false);
	fputc('\n', stderr);
}

void print_result(FILE *out, __s64 result, enum result_kind kind)
{
	if (errno_name(result))
		fprintf(out, " = -%s", errno_name(result));
	else if (result == RESULT_LARGE)
		fputs(" = (not in the capture)", out);
	else if (kind >= RESULT_LONG && result != (int)result)
		fprintf(out, " = 0x%llx", (unsigned long long)result);
	else if (kind != RESULT_NONE)
		fprintf(out, " = %lld", (long long)result);
}

void print_task(FILE *out, const struct task *task)
{
	print_text(out, task->comm, false);
	fprintf(out, "[%u]", task->tid);
}

/* The length of a function's name without the suffix of a clone. */
int name_length(const char *symbol)
{
	return strcspn(symbol, ".");
}

const char *symbol_name(const struct image *image, __u64 addr)
{
	const struct symbol *symbol = symbol_at(image, addr);

	return symbol && *symbol->name ? symbol->name : "?";
}
