// SPDX-License-Identifier: GPL-2.0
/*
 * Printing failures and snapshots as JSON, one to a line.
 */
#include <string.h>
#include <sys/param.h>

#include "output/output.h"

static void string(FILE *out, const char *before, const char *name, const char *text)
{
	fprintf(out, "%s\"%s\":\"", before, name);
	print_text(out, text, true);
	fputc('"', out);
}

static void function(FILE *out, const char *before, const char *symbol)
{
	char *name = must(strndup(symbol, name_length(symbol)));

	string(out, before, "function", name);
	free(name);
}

static void put_result(FILE *out, __s64 number)
{
	fprintf(out, ",\"result\":%lld", (long long)number);
	if (errno_name(number))
		string(out, ",", "errno", errno_name(number));
}

static void task(FILE *out, const struct task *task)
{
	string(out, ",", "comm", task->comm);
	fprintf(out, ",\"pid\":%u,\"tid\":%u", task->pid, task->tid);
}

/* Unless @addr is @exact, only its function is known. */
static void place(struct printer *printer, const struct snapshot_chunk *snapshot, __u64 addr,
		  bool exact)
{
	FILE *out = printer->out;
	struct place place;

	if (addr == THE_CALLER) {
		fputs("null", out);
		return;
	}

	find_place(printer->image, key_of(snapshot, addr), &place);
	fprintf(out, "{\"address\":\"0x%llx\"",
		(unsigned long long)real_address(printer->image, addr));
	if (place.object)
		string(out, ",", "object", place.object);
	if (place.symbol)
		string(out, ",", "symbol", place.symbol);
	if (place.symbol && exact)
		fprintf(out, ",\"offset\":%llu", (unsigned long long)place.offset);

	fputs(",\"frames\":[", out);
	for (int i = 0; exact && i < place.nr_frames; i++) {
		const struct frame *frame = &place.frames[i];

		string(out, i ? ",{" : "{", "function",
		       frame->scope ? frame->function : place.symbol ?: "");
		string(out, ",", "file", frame->file);
		fprintf(out, ",\"line\":%d}", frame->line);
	}
	fputs("]}", out);
}

static void put_branches(struct printer *printer, const struct snapshot_chunk *snapshot,
			 const struct branch_list *list)
{
	static const char *const marks[] = {
		"after_gap", "after_interrupt", "interrupt", "through_thunk", "after_callee"
	};
	FILE *out = printer->out;

	fputs(",\"branches\":[", out);
	for (const struct branch *branch = list->branch; branch < list->branch + list->nr;
	     branch++) {
		fprintf(out, "%s{\"from\":", branch > list->branch ? "," : "");
		place(printer, snapshot, branch->from, !(branch->marks & VIA_THUNK));
		fputs(",\"to\":", out);
		place(printer, snapshot, branch->to, true);
		for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
			if (branch->marks & 1 << i)
				fprintf(out, ",\"%s\":true", marks[i]);
		fputc('}', out);
	}
	fputc(']', out);
}

/* @last is one more note, or NULL. */
static void put_notes(FILE *out, const struct branch_list *list, const char *last)
{
	int nr = list->nr_notes + !!last;

	for (int i = 0; i < nr; i++) {
		fputs(i ? ",\"" : ",\"notes\":[\"", out);
		print_text(out, i < list->nr_notes ? list->notes[i] : last, true);
		fputs(i == nr - 1 ? "\"]" : "\"", out);
	}
}

static void put_line(struct printer *printer, const char *before, const struct line *line)
{
	function(printer->out, before, line->function);
	string(printer->out, ",", "file", line->file);
	fprintf(printer->out, ",\"line\":%d,\"at\":", line->line);
	place(printer, NULL, line->addr, true);
	fputc('}', printer->out);
}

static void lines(struct printer *printer, const char *name, const struct line *list, int nr)
{
	fprintf(printer->out, ",\"%s\":[", name);
	for (int i = 0; i < nr; i++)
		put_line(printer, i ? ",{" : "{", &list[i]);
	fputc(']', printer->out);
}

static void put_plan(struct printer *printer, const struct plan *plan)
{
	int nr = plan->nr + plan->breakpoints.nr;

	for (int i = 0; i < nr; i++) {
		__u64 addr = i < plan->nr ? plan->forks[i].addr :
					    plan->breakpoints.addrs[i - plan->nr];
		const struct symbol *symbol = symbol_at(printer->image, addr);

		fputs(i ? ",\"" : ",\"forks\":[\"", printer->out);
		print_text(printer->out, symbol->name, true);
		fprintf(printer->out, "+0x%llx\"%s", addr - symbol->addr, i == nr - 1 ? "]" : "");
	}

	if (nr && printer->settle)
		string(printer->out, ",", "settle", printer->settle);
}

void json_failure(struct printer *printer, const struct failure *failure)
{
	const struct verdict *verdict = &failure->explanation->verdict;
	const struct callee *callee = verdict->returns;
	FILE *out = printer->out;

	function(out, "{", verdict->depth ?
		 symbol_name(printer->image, callee[verdict->depth - 1].function) :
		 failure->syscall);
	task(out, &failure->task);
	put_result(out, failure->result);
	if (printer->mode == MODE_SYSCALLS)
		string(out, ",", "syscall", failure->syscall);

	lines(printer, "decided_by", verdict->candidates, MIN(verdict->nr_candidates, MAX_LINES));
	if (verdict->reason)
		string(out, ",", "reason", verdict->reason);
	if (verdict->tested_by.file)
		put_line(printer, ",\"tested_by\":{", &verdict->tested_by);

	fputs(",\"returns\":[", out);
	for (; callee < verdict->returns + verdict->depth; callee++) {
		function(out, callee > verdict->returns ? ",{" : "{",
			 symbol_name(printer->image, callee->function));
		if (callee->result != RESULT_LARGE)
			put_result(out, callee->result);
		fputc('}', out);
	}
	fputc(']', out);

	if (verdict->nr_because)
		lines(printer, "because", verdict->because, verdict->nr_because);
	if (verdict->nr_candidates > MAX_LINES) {
		fprintf(out, ",\"more_candidates\":%d", verdict->nr_candidates - MAX_LINES);
		lines(printer, "other_candidates", verdict->candidates + MAX_LINES,
		      verdict->nr_candidates - MAX_LINES);
	}

	put_plan(printer, &verdict->plan);
	put_branches(printer, NULL, &verdict->proof);
	put_notes(out, &verdict->proof, failure->note);
	fputs("}\n", out);
}

void json_sighting(struct printer *printer, const struct sighting *sighting)
{
	const struct snapshot_chunk *snapshot = sighting->snapshot;
	FILE *out = printer->out;

	if (snapshot->signal)
		fprintf(out, "{\"signal\":\"SIG%s\"", sigabbrev_np(snapshot->signal));
	else
		string(out, "{", printer->mode == MODE_TRACEPOINT ? "tracepoint" : "function",
		       name_of_snapshot(snapshot));
	task(out, &snapshot->task);

	if (snapshot->signal) {
		fputs(",\"at\":", out);
		place(printer, snapshot, sighting->result, true);
	} else if (snapshot->kind != RESULT_NONE && sighting->result != RESULT_LARGE) {
		put_result(out, sighting->result);
	}

	put_branches(printer, snapshot, &sighting->list);
	put_notes(out, &sighting->list, NULL);
	fputs("}\n", out);
}
