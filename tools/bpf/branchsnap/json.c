// SPDX-License-Identifier: GPL-2.0
/*
 * Printing records as JSON, and the helpers that answer.c shares.
 */
#include <string.h>

#include "branchsnap.h"

void json_member(const char *before, const char *name, const char *text)
{
	printf("%s\"%s\":\"", before, name);
	print_text(stdout, text);
	putchar('"');
}

/* Unless @addr is @exact, only its function is known. */
void json_place(pid_t pid, __u64 addr, bool exact)
{
	const struct place *place = place_of(pid, addr);

	if (addr == THE_CALLER) {
		printf("null");
		return;
	}

	printf("{\"address\":\"0x%llx\"", (unsigned long long)addr);
	if (place->object)
		json_member(",", "object", place->object);
	if (place->symbol)
		json_member(",", "symbol", place->symbol);
	if (place->symbol && exact)
		printf(",\"offset\":%llu", (unsigned long long)place->offset);

	printf(",\"frames\":[");
	for (int i = 0; exact && i < place->nr_frames; i++) {
		const struct frame *frame = &place->frames[i];

		json_member(i ? ",{" : "{", "function", frame->function ?: place->symbol ?: "");
		json_member(",", "file", frame->file);
		printf(",\"line\":%d}", frame->line);
	}
	printf("]}");
}

void json_begin(const char *member, const char *name, const struct head *head, bool result)
{
	json_member("{", member, name);
	json_member(",", "comm", head->comm);
	printf(",\"pid\":%u,\"tid\":%u", head->pid, head->tid);
	if (result)
		printf(",\"result\":%lld", (long long)head->result);
	if (result && errno_name(head->result))
		json_member(",", "errno", errno_name(head->result));
}

void json_end(pid_t pid, const struct path *path)
{
	static const char *const marks[] = {
		"after_gap", "after_interrupt", "interrupt", "through_thunk", "after_callee"
	};

	printf(",\"branches\":[");
	for (int i = 0; i < path->nr; i++) {
		const struct branch *branch = &path->branch[i];

		printf("%s{\"from\":", i ? "," : "");
		json_place(pid, branch->from, !(branch->marks & VIA_THUNK));
		printf(",\"to\":");
		json_place(pid, branch->to, true);
		for (size_t i = 0; i < sizeof(marks) / sizeof(*marks); i++)
			if (branch->marks & 1 << i)
				printf(",\"%s\":true", marks[i]);
		putchar('}');
	}
	putchar(']');

	for (int i = 0; i < path->nr_notes; i++) {
		printf(i ? ",\"" : ",\"notes\":[\"");
		print_text(stdout, path->notes[i]);
		printf(i == path->nr_notes - 1 ? "\"]" : "\"");
	}
	puts("}");
}

void json_record(const struct head *head, const struct path *path)
{
	char signal[16];

	if (head->type == RECORD_CALL) {
		json_begin(options.trigger == ON_TRACEPOINT ? "tracepoint" : "function",
			   probes[head->number].name, head,
			   probes[head->number].kind != RESULT_NONE);
	} else {
		snprintf(signal, sizeof(signal), "SIG%s", sigabbrev_np(head->number));
		json_begin("signal", signal, head, false);
		printf(",\"at\":");
		json_place(head->pid, head->result, true);
	}

	json_end(head->pid, path);
}
