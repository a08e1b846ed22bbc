// SPDX-License-Identifier: GPL-2.0
/*
 * Printing the answer for a failed system call as text.
 */
#include <string.h>

#include "output/output.h"

/* How much of the stack is shown of the code that has set an error. */
#define MAX_SENDERS	5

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
	int end = verdict->is_place && verdict->depth > MAX_SENDERS ? MAX_SENDERS : verdict->depth;
	int first = (verdict->returns->result == failure->result || failure->via) &&
		    name_length(name) == name_length(named) &&
		    !strncmp(name, named, name_length(name));
	char *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	/* The caller of a sink has not returned. */
	end -= failure->via && !verdict->is_place &&
	       verdict->returns[end - 1].result == RESULT_LARGE;
	for (int i = first; i < end; i++) {
		name = symbol_name(printer->image, verdict->returns[i].function);
		fprintf(out, "%s%.*s()", i == first ? "" : i + 1 < end ? ", " : " and ",
			name_length(name), name);
		if (verdict->returns[i].result != failure->result &&
		    verdict->returns[i].result != RESULT_LARGE)
			print_result(out, verdict->returns[i].result, RESULT_LONG);
	}

	fclose(out);
	if (size)
		print_wrapped(printer->out, "  ", "%s %s",
			      verdict->is_place ? "called from" : "returned through", text);
	free(text);
}

static void print_values(struct printer *printer, const struct verdict *verdict)
{
	char *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	for (const struct seen_value *seen = verdict->values;
	     seen < verdict->values + verdict->nr_values; seen++) {
		fprintf(out, "%s%s", seen > verdict->values ? " and " : "", seen->name);
		/* A callee's -EPERM would have been the answer, so this is no errno. */
		if (strchr(seen->name, '(') && (int)seen->value == -1)
			fputs(" = -1", out);
		else if (strchr(seen->name, '('))
			print_result(out, seen->value, RESULT_INT);
		else if (seen->value > 9)
			fprintf(out, " = %lld (%#llx)", (long long)seen->value,
				(long long)seen->value);
		else
			fprintf(out, " = %lld", (long long)seen->value);
	}

	fclose(out);
	if (size)
		print_wrapped(printer->out, "  ", "with %s", text);
	free(text);
}

static void print_lines(struct printer *printer, const struct failure *failure)
{
	const struct verdict *verdict = &failure->explanation->verdict;
	const char *sure = !verdict->is_place ? "decided in" :
			   failure->via == VIA_SIGNAL ? "sent in" : "set on the socket in";
	const char *likely = !verdict->is_place ? "most likely decided in" :
			     failure->via == VIA_SIGNAL ? "perhaps sent in" :
			     "perhaps set on the socket in";
	int in_full = verdict->nr_candidates > MAX_LINES ? 1 : verdict->nr_candidates;

	for (int i = 0; i < verdict->nr_candidates; i++) {
		const struct line *line = &verdict->candidates[i];

		if (i && line->is_vague) {
			print_wrapped(printer->out, "  ", "or else somewhere in %.*s()",
				      name_length(line->function), line->function);
		} else if (i < in_full) {
			print_line(printer, verdict, i ? "or else in" :
				   verdict->nr_candidates > 1 ? likely : sure, line);
		} else {
			print_place(printer, "or else in", line);
			quote_term(printer, line);
		}
	}

	if (verdict->nr_candidates == MAX_CANDIDATES)
		fputs("  or in yet others\n", printer->out);

	print_values(printer, verdict);
	for (int i = 0; i < verdict->nr_because; i++)
		print_line(printer, verdict, i ? "and because of" : "because of",
			   &verdict->because[i]);
	if (verdict->tested_by.file)
		print_line(printer, verdict,
			   failure->via == VIA_SIGNAL ? "made a signal in" : "made an errno in",
			   &verdict->tested_by);
}

/* "CALL = -ERRNO, N times".  free() it. */
static char *describe_failure(const struct failure *failure, bool briefly)
{
	char *call = describe_call(failure, briefly), *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	fputs(call, out);
	if (failure->via == VIA_SOCKET && !strcmp(failure->syscall, "getsockopt"))
		fprintf(out, " gave %s", errno_name(failure->result) ?: "an error");
	else
		print_result(out, failure->result, RESULT_LONG);

	if (failure->count > 1 && failure->varies)
		fprintf(out, ", and %lu more", failure->count - 1);
	else if (failure->count > 1)
		fprintf(out, ", %lu times", failure->count);

	fclose(out);
	free(call);
	return text;
}

/* All that stands between a failure's first line and its notes. */
void print_verdict(struct printer *printer, const struct failure *failure)
{
	const struct verdict *verdict = &failure->explanation->verdict;
	const char *origin = symbol_name(printer->image, verdict->returns->function);
	FILE *out = printer->out;

	print_circumstances(printer, failure);
	print_lines(printer, failure);
	if (verdict->reason && verdict->depth)
		print_wrapped(out, "  ", "came from %.*s()", name_length(origin), origin);
	if (verdict->reason)
		print_wrapped(out, "  ", "no line, as %s", verdict->reason);

	if (verdict->depth)
		print_returns(printer, failure,
			      verdict->nr_candidates ? verdict->candidates->function : origin);
}

static void print_in_full(struct printer *printer, const struct failure *failure)
{
	const struct verdict *verdict = &failure->explanation->verdict;
	char *text = describe_failure(failure, false);
	FILE *out = printer->out;

	print_wrapped(out, "", "%s[%u] %s", failure->task.comm, failure->task.tid, text);
	free(text);
	print_verdict(printer, failure);
	print_others(printer, failure);
	print_user_stack(printer, failure->facts);
	if (printer->branches && verdict->proof.nr) {
		fputs("  by these branches:\n", out);
		print_branches(printer, NULL, &verdict->proof, &failure->explanation->listing);
	}
	print_notes(printer, &verdict->proof);
	if (failure->note)
		print_wrapped(out, "  ", "(%s)", failure->note);
	print_release(printer);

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
	char *call = describe_failure(failure, true), *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	fprintf(out, "%s %s%s", failure->task.comm, call, failure->count > 1 ? "," : "");
	free(call);
	if (failure->outdone)
		fputs(" like the one that was settled", out);
	else if (verdict->nr_candidates)
		fprintf(out, " %sin %s(), %s:%d", verdict->nr_candidates > 1 ? "perhaps " : "",
			line->function, basename(line->file), line->line);
	else if (verdict->depth)
		fprintf(out, " %sfrom %.*s()", verdict->chain_guessed ? "perhaps " : "",
			name_length(origin), origin);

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
