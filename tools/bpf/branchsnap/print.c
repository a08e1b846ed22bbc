// SPDX-License-Identifier: GPL-2.0
/*
 * Printing records and paths as text, and the helpers that answer.c shares.
 */
#include <stdarg.h>
#include <string.h>

#include "code.h"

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
void print_text(FILE *out, const char *text)
{
	while (*text) {
		int length = printable_length((const unsigned char *)text);

		if (!length) {
			fprintf(out, options.json ? "\\u%04x" : "\\x%02x", (unsigned char)*text++);
			continue;
		}

		if (options.json && (*text == '"' || *text == '\\'))
			fputc('\\', out);
		fwrite(text, 1, length, out);
		text += length;
	}
}

/* Break lines at spaces, and indent all but the first a little more. */
void print_wrapped(const char *indent, const char *format, ...)
{
	char *raw, *text, *line, *end;
	int room = COLUMNS - strlen(indent);
	va_list arguments;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	va_start(arguments, format);
	if (vasprintf(&raw, format, arguments) < 0)
		die("out of memory");
	va_end(arguments);
	print_text(out, raw);
	fclose(out);

	for (line = text; *line; line = end + !!*end) {
		int width = line == text ? room : room - 4;

		end = (int)strlen(line) > width ? memrchr(line, ' ', width + 1) : NULL;
		end = end ?: strchrnul(line + strnlen(line, width), ' ');
		printf("%s%s%.*s\n", indent, line == text ? "" : "    ", (int)(end - line), line);
	}

	free(raw);
	free(text);
}

/* function+offset (file:line in inlined < file:line), with at most two frames. */
static char *describe(pid_t pid, __u64 addr, bool exact, const char *caller)
{
	const struct place *place = place_of(pid, addr);
	const char *name = place->symbol ?: place->object ? basename(place->object) : NULL;
	char *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	if (addr == THE_CALLER)
		fputs(caller, out);
	else if (!exact)
		fprintf(out, "%s (through a thunk)", name ?: "?");
	else
		fprintf(out, "%s%s0x%llx", name ?: "", name ? "+" : "",
			(unsigned long long)(place->symbol ? place->offset : place->addr));

	if (exact && place->nr_frames) {
		const struct frame *inner = place->frames, *outer = inner + place->nr_frames - 1;

		fprintf(out, " (%s:%d", inner == outer ? inner->file : basename(inner->file),
			inner->line);
		if (inner != outer)
			fprintf(out, " in %s < %s%s:%d", inner->function ?: "?",
				place->nr_frames > 2 ? "... < " : "", outer->file, outer->line);
		fputc(')', out);
	}

	fclose(out);
	return text;
}

static void print_branch(pid_t pid, const struct path *path, int at, const char *indent)
{
	const struct branch *branch = &path->branch[at];
	char *from = describe(pid, branch->from, !(branch->marks & VIA_THUNK), "call");
	char *to = describe(pid, branch->to, true, "return");
	const char *arrow = branch->marks & IS_INTERRUPT ? "(interrupted) ->" : "->";
	struct insn call;

	if (branch->marks & AFTER_GAP)
		printf("%s(branches are missing here)\n", indent);
	if (branch->marks & AFTER_INTERRUPT)
		printf("%s(an interrupt is left out here)\n", indent);

	/* Only if every branch was recorded did the code between two of them run straight. */
	if (options.source && branch->from != THE_CALLER && !(branch->marks & VIA_THUNK)) {
		__u64 start = branch->from;

		if (at && path->filter & PERF_SAMPLE_BRANCH_ANY && !(branch->marks & AFTER_GAP))
			start = branch[-1].to;
		if (start != branch->from && branch->marks & AFTER_CALLEE &&
		    insn_at(branch[-1].from, &call))
			start = call.addr + call.size;
		print_source(pid, start, branch->from);
	}

	if (strlen(indent) + strlen(from) + strlen(arrow) + strlen(to) + 2 <= COLUMNS) {
		print_wrapped(indent, "%s %s %s", from, arrow, to);
	} else {
		print_wrapped(indent, "%s %s", from, arrow);
		print_wrapped(strlen(indent) > 2 ? "      " : "    ", "%s", to);
	}

	free(from);
	free(to);
}

static bool are_same(const struct branch *a, const struct branch *b, int nr)
{
	for (; nr--; a++, b++)
		if (a->from != b->from || a->to != b->to || a->marks != b->marks)
			return false;

	return true;
}

/* How often do the @length branches from @start repeat?  Finds the loop that covers most. */
static int loop_at(const struct path *path, int start, int *length)
{
	const struct branch *first = path->branch + start;
	int best = 1;

	*length = 1;
	for (int size = 1; start + 2 * size <= path->nr; size++) {
		int times = 1;

		while (start + (times + 1) * size <= path->nr &&
		       are_same(first, first + times * size, size))
			times++;

		if (times > 1 && times * size > best * *length) {
			best = times;
			*length = size;
		}
	}

	return best;
}

void print_path(pid_t pid, const struct path *path)
{
	int length;

	for (int i = 0; i < path->nr;) {
		int times = loop_at(path, i, &length);

		if (times > 1)
			printf("  %d times:\n", times);
		for (int j = 0; j < length; j++)
			print_branch(pid, path, i + j, times > 1 ? "    " : "  ");
		i += times * length;
	}
}

void print_notes(const struct path *path)
{
	for (int i = 0; i < path->nr_notes; i++)
		print_wrapped("  ", "(%s)", path->notes[i]);
}

void print_task(const struct head *head)
{
	print_text(stdout, head->comm);
	printf("[%u]", head->tid);
}

void print_result(FILE *out, __s64 result, enum result_kind kind)
{
	if (errno_name(result))
		fprintf(out, " = -%s", errno_name(result));
	else if (kind >= RESULT_LONG && result != (int)result)
		fprintf(out, " = 0x%llx", (unsigned long long)result);
	else if (kind != RESULT_NONE)
		fprintf(out, " = %lld", (long long)result);
}

static void note_trouble(struct path *path, pid_t pid, __u64 addr)
{
	const struct place *place = place_of(pid, addr);
	static bool warned;

	if (!place->trouble)
		return;

	add_note(path, place->trouble);
	if (!warned && !place->object)
		warnx("%s", place->trouble);
	warned |= !place->object;
}

static void print_heading(const struct head *head)
{
	const struct probe *probe = &probes[head->number];
	char *place;

	print_task(head);
	if (head->type == RECORD_CALL) {
		printf(" %s%s", probe->name, options.trigger == ON_TRACEPOINT ? "" : "()");
		print_result(stdout, head->result, probe->kind);
		putchar('\n');
		return;
	}

	place = describe(head->pid, head->result, true, "");
	printf(" died of SIG%s\n", sigabbrev_np(head->number));
	print_wrapped("  ", "at %s", place);
	free(place);
}

/* The record of a named function, a tracepoint or a signal. */
void print_record(const struct head *head, struct path *path)
{
	/* Look everything up first, so that a warning does not land inside a line. */
	for (int i = 0; i < path->nr; i++) {
		note_trouble(path, head->pid, path->branch[i].from);
		note_trouble(path, head->pid, path->branch[i].to);
	}

	if (head->type == RECORD_CALL && probes[head->number].kind == RESULT_UNKNOWN)
		add_note(path, "this function has no BTF, so it may not return a value at all");
	else if (head->type == RECORD_CALL && options.trigger == ON_RETURN &&
		 strstr(probes[head->number].name, ".isra"))
		add_note(path,
			 "if no caller uses this clone's result, the compiler has left it out");

	if (options.json) {
		json_record(head, path);
	} else {
		print_heading(head);
		print_path(head->pid, path);
		print_notes(path);
		putchar('\n');
	}

	limit_symbols();
}
