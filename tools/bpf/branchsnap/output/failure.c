// SPDX-License-Identifier: GPL-2.0
/*
 * Printing the answer for a failed system call as text.
 */
#include <string.h>

#include "output/output.h"

static void print_place(struct printer *printer, const char *label, const struct line *line)
{
	print_wrapped(printer->out, "  ", "%s %.*s(), %s:%d", label, name_length(line->function),
		      line->function, line->file, line->line);
}

static void print_line(struct printer *printer, const struct verdict *verdict, const char *label,
		       const struct line *line)
{
	const struct debug_scope *scope = &scopes_of(line->debug)[line->scope];

	print_place(printer, label, line);
	quote_statement(printer, line);

	/* A header's helper means little without the place where it is used. */
	if (line->scope && scope->call_line != scope->line &&
	    (int)scope->call_line != verdict->tested_by.line &&
	    !strcmp(strrchr(line->file, '.') ?: "", ".h") && !strstr(label, "because")) {
		struct line outer = {
			line->debug, line->addr, scope->parent, scope->call_line,
			text_of(line->debug, scopes_of(line->debug)[scope->parent].name),
			text_of(line->debug, scope->call_file), false
		};

		print_wrapped(printer->out, "  ", "inlined in %s(), %s:%d", outer.function,
			      outer.file, outer.line);
		quote_statement(printer, &outer);
	}
}

/* Leave out the innermost function if it is @named already and has no other result to show. */
static void print_returns(struct printer *printer, const struct failure *failure, const char *named)
{
	const struct verdict *verdict = &failure->explanation->verdict;
	const char *name = symbol_name(printer->image, verdict->returns->function);
	int first = verdict->returns->result == failure->result &&
		    name_length(name) == name_length(named) &&
		    !strncmp(name, named, name_length(name));
	char *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	for (int i = first; i < verdict->depth; i++) {
		name = symbol_name(printer->image, verdict->returns[i].function);
		fprintf(out, "%s%.*s()", i == first ? "" : i + 1 < verdict->depth ? ", " : " and ",
			name_length(name), name);
		if (verdict->returns[i].result != failure->result &&
		    verdict->returns[i].result != RESULT_LARGE)
			print_result(out, verdict->returns[i].result, RESULT_LONG);
	}

	fclose(out);
	if (size)
		print_wrapped(printer->out, "  ", "returned through %s", text);
	free(text);
}

static void print_lines(struct printer *printer, const struct verdict *verdict)
{
	int in_full = verdict->nr_candidates > MAX_LINES ? 1 : verdict->nr_candidates;

	for (int i = 0; i < verdict->nr_candidates; i++) {
		const struct line *line = &verdict->candidates[i];

		if (i && line->is_vague) {
			print_wrapped(printer->out, "  ", "or else somewhere in %.*s()",
				      name_length(line->function), line->function);
		} else if (i < in_full) {
			print_line(printer, verdict, i ? "or else in" : verdict->nr_candidates > 1 ?
				   "most likely decided in" : "decided in", line);
		} else {
			print_place(printer, "or else in", line);
			quote_term(printer, line);
		}
	}

	if (verdict->nr_candidates == MAX_CANDIDATES)
		fputs("  or in yet others\n", printer->out);

	for (int i = 0; i < verdict->nr_because; i++)
		print_line(printer, verdict, i ? "and because of" : "because of",
			   &verdict->because[i]);
	if (verdict->tested_by.file)
		print_line(printer, verdict, "made an errno in", &verdict->tested_by);
}

static void print_in_full(struct printer *printer, const struct failure *failure)
{
	const struct verdict *verdict = &failure->explanation->verdict;
	const char *origin = symbol_name(printer->image, verdict->returns->function);
	FILE *out = printer->out;

	print_task(out, &failure->task);
	fputc(' ', out);
	print_text(out, failure->syscall, false);
	fputs("()", out);
	print_result(out, failure->result, RESULT_LONG);
	if (failure->count > 1)
		fprintf(out, ", %lu times", failure->count);
	fputc('\n', out);

	print_lines(printer, verdict);
	if (verdict->reason && verdict->depth)
		print_wrapped(out, "  ", "came from %.*s()", name_length(origin), origin);
	if (verdict->reason)
		print_wrapped(out, "  ", "no line, as %s", verdict->reason);

	if (verdict->depth)
		print_returns(printer, failure,
			      verdict->nr_candidates ? verdict->candidates->function : origin);
	if (printer->branches && verdict->proof.nr) {
		fputs("  by these branches:\n", out);
		print_branches(printer, NULL, &verdict->proof, &failure->explanation->listing);
	}
	print_notes(printer, &verdict->proof);
	if (failure->note)
		print_wrapped(out, "  ", "(%s)", failure->note);

	/* The command stays on one line, to be copied. */
	if (has_plan(&verdict->plan) && !failure->outdone && printer->settle)
		fprintf(out, "  %s\n    %s\n",
			"this settles it, by running the command up to three times:",
			printer->settle);
	else if (has_plan(&verdict->plan) && !failure->outdone && printer->waits)
		fputs("  if it fails again while it is traced, that will settle it\n", out);
	fputc('\n', out);
}

static void print_briefly(struct printer *printer, const struct failure *failure)
{
	const struct verdict *verdict = &failure->explanation->verdict;
	const char *origin = symbol_name(printer->image, verdict->returns->function);
	const struct line *line = verdict->candidates;
	char *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	fprintf(out, "%s %s()", failure->task.comm, failure->syscall);
	print_result(out, failure->result, RESULT_LONG);
	if (failure->count > 1)
		fprintf(out, ", %lu times,", failure->count);

	if (failure->outdone)
		fputs(" like the one that was settled", out);
	else if (verdict->nr_candidates)
		fprintf(out, " %sin %s(), %s:%d", verdict->nr_candidates > 1 ? "perhaps " : "",
			line->function, basename(line->file), line->line);
	else if (verdict->depth)
		fprintf(out, " from %.*s()", name_length(origin), origin);

	fclose(out);
	print_wrapped(printer->out, "  ", "%s", text);
	free(text);
}

void print_failure(struct printer *printer, const struct failure *failure, bool briefly)
{
	if (briefly)
		print_briefly(printer, failure);
	else
		print_in_full(printer, failure);
}
