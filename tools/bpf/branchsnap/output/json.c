// SPDX-License-Identifier: GPL-2.0
/*
 * Printing failures and snapshots as JSON, one to a line.
 */
#include <string.h>
#include <sys/param.h>
#include <time.h>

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

/* The members of a place after its address. */
static void put_place(struct printer *printer, __u64 key, bool exact)
{
	FILE *out = printer->out;
	struct place place;

	find_place(printer->image, key, &place);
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

/* Unless @addr is @exact, only its function is known. */
static void place(struct printer *printer, const struct snapshot_chunk *snapshot, __u64 addr,
		  bool exact)
{
	if (addr == THE_CALLER) {
		fputs("null", printer->out);
		return;
	}

	fprintf(printer->out, "{\"address\":\"0x%llx\"",
		(unsigned long long)real_address(printer->image, addr));
	put_place(printer, key_of(snapshot, addr), exact);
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

/* A member for @text, unless that is NULL. */
static void optional(FILE *out, const char *name, const char *text)
{
	if (text)
		string(out, ",", name, text);
}

static void put_time(struct printer *printer, struct facts facts)
{
	const char *fact = find_fact(facts, FACT_TIME);
	unsigned long long time = fact ? strtoull(fact, NULL, 10) : 0;
	char text[32];

	if (!fact ||
	    !strftime(text, sizeof(text), "%FT%T", gmtime(&(time_t) { time / 1000000000 })))
		return;

	fprintf(printer->out, ",\"time\":\"%s.%06lluZ\"", text, time % 1000000000 / 1000);
	string(printer->out, ",", "kernel", printer->release);
}

static void put_arguments(struct printer *printer, struct facts facts)
{
	FILE *out = printer->out;
	int nr = 0;

	for (const char *fact = NULL; next_fact(facts, &fact);) {
		char *name = is_argument(fact) ? must(strndup(fact + 1, strcspn(fact + 1, "="))) :
						 NULL;

		if (!name)
			continue;

		string(out, nr++ ? ",{" : ",\"arguments\":[{", "name", name);
		string(out, ",", "value", value_in(fact));
		fputc('}', out);
		free(name);
	}
	fputs(nr ? "]" : "", out);
}

/* The address of a frame is its offset in its file. */
static void put_user_stack(struct printer *printer, struct facts facts)
{
	int nr = 0;

	for (const char *fact = NULL; next_fact(facts, &fact);) {
		__u64 key = *fact == FACT_FRAME ? strtoull(fact + 1, NULL, 16) : 0;

		if (!key)
			continue;

		fprintf(printer->out, "%s{\"address\":\"0x%llx\"", nr++ ? "," : ",\"user_stack\":[",
			(unsigned long long)user_key(0, key));
		put_place(printer, key, true);
	}
	fputs(nr ? "]" : "", printer->out);
}

static void put_circumstances(struct printer *printer, const struct failure *failure)
{
	const struct verdict *verdict = &failure->explanation->verdict;
	FILE *out = printer->out;
	int nr = 0;

	optional(out, "via", via_name(failure->via));
	optional(out, "request", find_fact(failure->facts, FACT_REQUEST));
	put_arguments(printer, failure->facts);
	if (failure->via == VIA_NETLINK)
		optional(out, "message", find_fact(failure->facts, FACT_MESSAGE));
	optional(out, "stopped_at", component_of(failure));
	optional(out, "security_module", verdict->witnesses.module);
	optional(out, "profile", profile_of(failure));
	optional(out, "firewall", verdict->witnesses.firewall);
	optional(out, "chain", chain_of(failure));
	optional(out, "code", find_fact(failure->facts, FACT_CODE));
	optional(out, "fault_address", find_fact(failure->facts, FACT_ADDRESS));

	for (int i = 0; i < 64; i++)
		if (verdict->witnesses.capabilities >> i & 1)
			fprintf(out, "%s\"%s\"", nr++ ? "," : ",\"capabilities\":[",
				capability_name(i));
	fputs(nr ? "]" : "", out);

	for (int i = 0; i < verdict->nr_values; i++) {
		string(out, i ? ",{" : ",\"operands\":[{", "name", verdict->values[i].name);
		fprintf(out, ",\"value\":%lld}%s", (long long)verdict->values[i].value,
			i == verdict->nr_values - 1 ? "]" : "");
	}

	put_user_stack(printer, failure->facts);
}

static void put_verdict(struct printer *printer, const struct failure *failure)
{
	const struct verdict *verdict = &failure->explanation->verdict;
	const struct callee *callee = verdict->returns;
	FILE *out = printer->out;

	if (printer->mode == MODE_SYSCALLS && *failure->syscall)
		string(out, ",", "syscall", failure->syscall);

	lines(printer, "decided_by", verdict->candidates, MIN(verdict->nr_candidates, MAX_LINES));
	if (verdict->reason)
		string(out, ",", "reason", verdict->reason);
	if (verdict->tested_by.file)
		put_line(printer, ",\"tested_by\":{", &verdict->tested_by);

	fputs(verdict->is_place ? ",\"returns\":[],\"callers\":[" : ",\"returns\":[", out);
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
	put_circumstances(printer, failure);
}

void json_failure(struct printer *printer, const struct failure *failure)
{
	const struct verdict *verdict = &failure->explanation->verdict;
	FILE *out = printer->out;

	function(out, "{", verdict->depth && !verdict->is_place ?
		 symbol_name(printer->image, verdict->returns[verdict->depth - 1].function) :
		 failure->syscall);
	task(out, &failure->task);
	put_result(out, failure->result);
	put_verdict(printer, failure);
	put_time(printer, failure->facts);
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

	if (sighting->cause)
		put_verdict(printer, sighting->cause);
	put_time(printer, sighting->facts);
	put_branches(printer, snapshot, &sighting->list);
	put_notes(out, &sighting->list, NULL);
	fputs("}\n", out);
}
