// SPDX-License-Identifier: GPL-2.0
/*
 * Printing the answer for a failed system call, as text or as JSON.
 */
#include <string.h>

#include "explain.h"

/* An answer's checks as source lines, or the @reason why there are none. */
struct verdict {
	struct line lines[MAX_LINES], test;
	int nr;
	const char *reason;
};

static const char *name_of(const struct call *call)
{
	const struct ksym *ksym = ksym_at(call->function);

	return source_name(ksym ? ksym->name : NULL);
}

static void add_line(struct verdict *verdict, const struct line *line, bool must_fit)
{
	for (int i = 0; i < verdict->nr; i++)
		if (verdict->lines[i].line == line->line &&
		    !strcmp(verdict->lines[i].file, line->file))
			return;

	if (verdict->nr < MAX_LINES)
		verdict->lines[verdict->nr++] = *line;
	else if (must_fit)
		verdict->reason = "more than three of its checks fit the recorded branches";
}

/* List each check's likeliest line.  Lines that may be merged with those fill any room left. */
static void find_lines(struct verdict *verdict, const struct answer *answer)
{
	struct line lines[MAX_CAUSES][MAX_LINES];
	int nr[MAX_CAUSES];

	*verdict = (struct verdict) { .reason = answer->reason };

	for (int i = 0; i < answer->nr_checks && !verdict->reason; i++) {
		nr[i] = lines_of(&answer->checks[i], lines[i]);
		if (nr[i])
			add_line(verdict, lines[i], true);
		else
			verdict->reason = place_of(0, answer->checks[i].addr)->trouble ?:
					  "the debug info has none for its check";
	}

	for (int i = 0; i < answer->nr_checks && !verdict->reason; i++)
		for (int j = 1; j < nr[i]; j++)
			add_line(verdict, &lines[i][j], false);

	if (verdict->reason)
		verdict->nr = 0;
	else if (answer->test.addr)
		verdict->test = line_at(answer->test.addr);
}

static void json_line(const char *before, const struct line *line)
{
	json_member(before, "function", line->function);
	json_member(",", "file", line->file);
	printf(",\"line\":%d,\"at\":", line->line);
	json_place(0, line->place->addr, true);
	putchar('}');
}

static void print_json(const struct failure *failure, const struct verdict *verdict)
{
	const struct answer *answer = &failure->answer;

	json_begin("function", answer->depth ? name_of(&answer->chain[answer->depth - 1]) :
					       failure->syscall, &failure->head, true);
	json_member(",", "syscall", failure->syscall);

	printf(",\"decided_by\":[");
	for (int i = 0; i < verdict->nr; i++)
		json_line(i ? ",{" : "{", &verdict->lines[i]);
	putchar(']');

	if (verdict->reason)
		json_member(",", "reason", verdict->reason);
	if (verdict->test.file)
		json_line(",\"tested_by\":{", &verdict->test);

	printf(",\"returns\":[");
	for (int i = 0; i < answer->depth; i++) {
		const struct call *call = &answer->chain[i];

		json_member(i ? ",{" : "{", "function", name_of(call));
		if (call->probed)
			printf(",\"result\":%lld", (long long)call->result);
		if (call->probed && errno_name(call->result))
			json_member(",", "errno", errno_name(call->result));
		putchar('}');
	}
	putchar(']');

	json_end(0, &answer->path);
}

static void print_line(const char *label, const struct line *line)
{
	const struct place *place = line->place;

	print_wrapped("  ", "%s %s(), %s:%d", label, line->function, line->file, line->line);
	print_statement(place, line->file, line->line);

	/* A header's helper means little without the place where it is used. */
	if (line->frame + 1 < place->nr_frames && !strcmp(strrchr(line->file, '.') ?: "", ".h")) {
		const struct frame *outer = &place->frames[line->frame + 1];

		print_wrapped("  ", "inlined in %s(), %s:%d",
			      outer->function ?: source_name(place->symbol),
			      outer->file, outer->line);
		print_statement(place, outer->file, outer->line);
	}
}

/* Leave out the innermost function if it is @named already and has no other result to show. */
static void print_chain(const struct failure *failure, const char *named)
{
	const struct answer *answer = &failure->answer;
	bool changed = answer->chain->probed && answer->chain->result != failure->head.result;
	int first = !changed && !strcmp(name_of(answer->chain), named);
	char *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	for (int i = first; i < answer->depth; i++) {
		const struct call *call = &answer->chain[i];

		fprintf(out, "%s%s()", i == first ? "" : i + 1 < answer->depth ? ", " : " and ",
			name_of(call));
		if (call->probed && call->result != failure->head.result)
			print_result(out, call->result, RESULT_LONG);
	}

	fclose(out);
	if (size)
		print_wrapped("  ", "returned through %s", text);
	free(text);
}

static void print_in_full(const struct failure *failure, const struct verdict *verdict)
{
	const struct answer *answer = &failure->answer;

	print_task(&failure->head);
	printf(" %s()", failure->syscall);
	print_result(stdout, failure->head.result, RESULT_LONG);
	if (failure->count > 1)
		printf(", %lu times", failure->count);
	putchar('\n');

	for (int i = 0; i < verdict->nr; i++)
		print_line(i ? "or else in" : verdict->nr > 1 ? "most likely decided in" :
								 "decided in",
			   &verdict->lines[i]);
	if (verdict->test.file)
		print_line("made an errno in", &verdict->test);

	if (verdict->reason && answer->depth)
		print_wrapped("  ", "came from %s()", name_of(answer->chain));
	if (verdict->reason)
		print_wrapped("  ", "no line, as %s", verdict->reason);

	if (answer->depth)
		print_chain(failure,
			    verdict->nr ? verdict->lines->function : name_of(answer->chain));
	if (options.branches && answer->path.nr) {
		puts("  by these branches:");
		print_path(0, &answer->path);
	}
	print_notes(&answer->path);
	putchar('\n');
}

static void print_briefly(const struct failure *failure, const struct verdict *verdict)
{
	const struct answer *answer = &failure->answer;
	char *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	fprintf(out, "%s %s()", failure->head.comm, failure->syscall);
	print_result(out, failure->head.result, RESULT_LONG);
	if (failure->count > 1)
		fprintf(out, ", %lu times,", failure->count);

	if (verdict->nr)
		fprintf(out, " %sin %s(), %s:%d", verdict->nr > 1 ? "perhaps " : "",
			verdict->lines->function, basename(verdict->lines->file),
			verdict->lines->line);
	else if (answer->depth)
		fprintf(out, " from %s()", name_of(answer->chain));

	fclose(out);
	print_wrapped("  ", "%s", text);
	free(text);
}

void print_failure(struct failure *failure, bool briefly)
{
	struct verdict verdict;

	find_lines(&verdict, &failure->answer);

	if (options.json)
		print_json(failure, &verdict);
	else if (briefly)
		print_briefly(failure, &verdict);
	else
		print_in_full(failure, &verdict);

	limit_symbols();
}
