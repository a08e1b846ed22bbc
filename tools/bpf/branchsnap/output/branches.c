// SPDX-License-Identifier: GPL-2.0
/*
 * Printing branches and snapshots as text.
 */
#include <string.h>

#include "output/output.h"

/* What find_place() takes for @addr.  A user address needs the mappings of its @snapshot. */
__u64 key_of(const struct snapshot_chunk *snapshot, __u64 addr)
{
	const struct mapping *mapping = snapshot ? mappings_of(snapshot) : NULL;

	for (__u32 i = 0; !is_kernel(addr) && snapshot && i < snapshot->nr_mappings; i++, mapping++)
		if (addr >= mapping->start && addr < mapping->end)
			return user_key(mapping->object, addr - mapping->start + mapping->offset);

	return is_kernel(addr) ? addr : user_key(0, addr);
}

/* function+offset (file:line in inlined < file:line), with at most two frames. */
char *describe_place(const struct printer *printer, __u64 key, bool exact, const char *caller)
{
	struct place place;
	const char *name;
	char *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	find_place(printer->image, key, &place);
	name = place.symbol ?: place.object ? basename(place.object) : NULL;

	if (key == THE_CALLER)
		fputs(caller, out);
	else if (!exact)
		fprintf(out, "%s (through a thunk)", name ?: "?");
	else
		fprintf(out, "%s%s0x%llx", name ?: "", name ? "+" : "",
			(unsigned long long)(place.symbol ? place.offset : place.addr));

	if (exact && place.nr_frames) {
		const struct frame *inner = place.frames, *outer = inner + place.nr_frames - 1;

		fprintf(out, " (%s:%d", inner == outer ? inner->file : basename(inner->file),
			inner->line);
		if (inner != outer)
			fprintf(out, " in %s < %s%s:%d", inner->function,
				place.nr_frames > 2 ? "... < " : "", outer->file, outer->line);
		fputc(')', out);
	}

	fclose(out);
	return text;
}

/* We do not decode user space, so only the line of the branch itself is known there. */
static void quote_user_line(struct printer *printer, __u64 key)
{
	struct place place;

	find_place(printer->image, key, &place);
	if (place.nr_frames)
		quote_line(printer, &(struct line) {
			place.debug, key, place.frames->scope, place.frames->line, NULL,
			place.frames->file, false
		}, "");
}

static void print_branch(struct printer *printer, const struct snapshot_chunk *snapshot,
			 const struct branch_list *list, const struct listing *listing, int at,
			 const char *indent)
{
	const struct branch *branch = &list->branch[at];
	char *from = describe_place(printer, key_of(snapshot, branch->from),
				    !(branch->marks & VIA_THUNK), "call");
	char *to = describe_place(printer, key_of(snapshot, branch->to), true, "return");
	const char *arrow = branch->marks & IS_INTERRUPT ? "(interrupted) ->" : "->";
	FILE *out = printer->out;

	if (branch->marks & AFTER_GAP)
		fprintf(out, "%s(branches are missing here)\n", indent);
	if (branch->marks & AFTER_INTERRUPT)
		fprintf(out, "%s(an interrupt is left out here)\n", indent);

	if (printer->source && !is_kernel(branch->from))
		quote_user_line(printer, key_of(snapshot, branch->from));
	for (const struct listed_line *line = listing->lines; line < listing->lines + listing->nr;
	     line++)
		if (printer->source && line->branch == at)
			quote_line(printer, &line->line, line->or_else ? "or " : "");

	if (strlen(indent) + strlen(from) + strlen(arrow) + strlen(to) + 2 <= COLUMNS) {
		print_wrapped(out, indent, "%s %s %s", from, arrow, to);
	} else {
		print_wrapped(out, indent, "%s %s", from, arrow);
		print_wrapped(out, strlen(indent) > 2 ? "      " : "    ", "%s", to);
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
static int loop_at(const struct branch_list *list, int start, int *length)
{
	const struct branch *first = list->branch + start;
	int best = 1;

	*length = 1;
	for (int size = 1; start + 2 * size <= list->nr; size++) {
		int times = 1;

		while (start + (times + 1) * size <= list->nr &&
		       are_same(first, first + times * size, size))
			times++;

		if (times > 1 && times * size > best * *length) {
			best = times;
			*length = size;
		}
	}

	return best;
}

void print_branches(struct printer *printer, const struct snapshot_chunk *snapshot,
		    const struct branch_list *list, const struct listing *listing)
{
	int length;

	for (int i = 0; i < list->nr;) {
		int times = loop_at(list, i, &length);

		if (times > 1)
			fprintf(printer->out, "  %d times:\n", times);
		for (int j = 0; j < length; j++)
			print_branch(printer, snapshot, list, listing, i + j,
				     times > 1 ? "    " : "  ");
		i += times * length;
	}
}

void print_notes(struct printer *printer, const struct branch_list *list)
{
	for (int i = 0; i < list->nr_notes; i++)
		print_wrapped(printer->out, "  ", "(%s)", list->notes[i]);
}

static void print_signal(struct printer *printer, const struct sighting *sighting)
{
	char *place =
		describe_place(printer, key_of(sighting->snapshot, sighting->result), true, "");
	const struct failure *cause = sighting->cause;
	const char *address = cause ? find_fact(cause->facts, FACT_ADDRESS) : NULL;
	const char *code = cause ? find_fact(cause->facts, FACT_CODE) : NULL;
	char *call = cause && *cause->syscall ? describe_call(cause, false) : NULL;
	FILE *out = printer->out;

	fprintf(out, " died of SIG%s\n", sigabbrev_np(sighting->snapshot->signal));
	print_wrapped(out, "  ", "at %s", place);
	if (call)
		print_wrapped(out, "  ", "in the call %s", call);
	else if (address)
		print_wrapped(out, "  ", "for the address %s%s%s", address, code ? ", as " : "",
			      code ?: "");
	if (cause) {
		print_verdict(printer, cause);
		print_user_stack(printer, cause->facts);
	}
	if (cause && sighting->list.nr)
		fputs("  after these branches of the program:\n", out);

	free(call);
	free(place);
}

/* The record of a named function, a tracepoint or a signal. */
void print_sighting(struct printer *printer, const struct sighting *sighting)
{
	const struct snapshot_chunk *snapshot = sighting->snapshot;
	FILE *out = printer->out;

	if (printer->json)
		return json_sighting(printer, sighting);

	print_task(out, &snapshot->task);
	if (snapshot->signal) {
		print_signal(printer, sighting);
	} else {
		fputc(' ', out);
		print_text(out, name_of_snapshot(snapshot), false);
		fputs(printer->mode == MODE_TRACEPOINT ? "" : "()", out);
		print_result(out, sighting->result, snapshot->kind);
		fputc('\n', out);
	}

	print_branches(printer, snapshot, &sighting->list, &sighting->listing);
	print_notes(printer, &sighting->list);
	print_release(printer);
	fputc('\n', out);
}
