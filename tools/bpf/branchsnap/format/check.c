// SPDX-License-Identifier: GPL-2.0
/*
 * Checking that a chunk is well formed: its parts fit its size, its strings end, and its
 * indices are in range.  A capture can come from anybody.
 */
#include <signal.h>
#include <string.h>

#include "arch/arch.h"
#include "format/format.h"

/* Does a string, or several, run from the offset @start to the end of @chunk? */
static bool ends_in_string(const struct chunk *chunk, __u64 start)
{
	return start < chunk->size && !chunk->data[chunk->size - 1];
}

static bool is_session(const struct chunk *chunk)
{
	const struct session_chunk *session = (void *)chunk->data;
	int strings = 0;

	for (size_t i = sizeof(*session); i < chunk->size; i++)
		strings += !chunk->data[i];

	return ends_in_string(chunk, sizeof(*session)) && strings >= 3 &&
	       arch_with(session->arch) && session->mode <= MODE_TRACEPOINT;
}

static bool is_object(const struct chunk *chunk)
{
	const struct object_chunk *object = (void *)chunk->data;

	return ends_in_string(chunk, sizeof(*object)) && object->number <= MAX_OBJECTS &&
	       object->kind <= OBJECT_USER && object->id_size <= sizeof(object->id);
}

static bool is_symbol(const struct chunk *chunk)
{
	const struct symbol_chunk *symbol = (void *)chunk->data;

	return chunk->size > sizeof(*symbol) &&
	       ends_in_string(chunk, sizeof(*symbol) + symbol->code_size +
				     (__u64)symbol->nr_links * sizeof(struct link)) &&
	       symbol->addr == kernel_address(object_number(symbol->addr), symbol->addr) &&
	       symbol->size && symbol->size <= ~(__u32)symbol->addr &&
	       (!symbol->code_size || symbol->code_size == symbol->size) &&
	       symbol->role < NR_ROLES && symbol->kind <= RESULT_UNKNOWN;
}

static bool is_position(const struct debug_chunk *debug, __u32 file, __u32 line)
{
	return file < debug->text_size && line <= MAX_LINE;
}

static bool is_debug(const struct chunk *chunk)
{
	const struct debug_chunk *debug = (void *)chunk->data;
	const struct debug_scope *scopes;
	const struct debug_range *ranges;
	__u64 text;

	if (chunk->size < sizeof(*debug))
		return false;

	text = sizeof(*debug) + (__u64)debug->nr_rows * sizeof(*debug->rows) +
	       (__u64)debug->nr_scopes * sizeof(*scopes) +
	       (__u64)debug->nr_ranges * sizeof(*ranges);
	if (text + debug->text_size != chunk->size || !ends_in_string(chunk, text) ||
	    debug->name >= debug->text_size || debug->trouble >= debug->text_size ||
	    (debug->nr_rows && !debug->nr_scopes))
		return false;

	for (const struct debug_row *row = debug->rows; row < debug->rows + debug->nr_rows; row++)
		if (!is_position(debug, row->file, row->line) ||
		    (row > debug->rows && row->offset < row[-1].offset))
			return false;

	scopes = scopes_of(debug);
	for (__u32 i = 0; i < debug->nr_scopes; i++)
		if (scopes[i].parent >= (i ?: 1) || scopes[i].name >= debug->text_size ||
		    scopes[i].source >= debug->text_size ||
		    !is_position(debug, scopes[i].file, scopes[i].line) ||
		    !is_position(debug, scopes[i].call_file, scopes[i].call_line))
			return false;

	ranges = ranges_of(debug);
	for (__u32 i = 0; i < debug->nr_ranges; i++)
		if (ranges[i].scope >= debug->nr_scopes)
			return false;

	return true;
}

static bool is_task(const struct task *task)
{
	return memchr(task->comm, '\0', sizeof(task->comm));
}

static bool is_failure(const struct chunk *chunk)
{
	const struct failure_chunk *failure = (void *)chunk->data;
	__u64 entries = 0, arguments = 0;

	if (chunk->size < sizeof(*failure) ||
	    chunk->size != sizeof(*failure) + (__u64)failure->nr_hits * sizeof(struct hit) +
			   (__u64)failure->nr_entries * sizeof(struct branch_entry) +
			   failure->facts_size ||
	    (failure->facts_size && chunk->data[chunk->size - 1]))
		return false;

	for (const struct hit *hit = failure->hits; hit < failure->hits + failure->nr_hits; hit++) {
		arguments = hit->kind >= HIT_ARGUMENT ? arguments + 1 : 0;
		if (hit->kind > HIT_SAVED_ARGUMENT || hit->nr > MAX_SNAPSHOT ||
		    arguments > MAX_ARGUMENTS)
			return false;
		entries += hit->nr;
	}

	return entries == failure->nr_entries && is_task(&failure->task) &&
	       memchr(failure->syscall, '\0', sizeof(failure->syscall)) &&
	       is_errno(failure->result) && failure->state <= LOG_LOST &&
	       failure->via < NR_VIAS && failure->end <= END_STACK && failure->slot < MAX_SLOTS;
}

static bool is_clue(const struct chunk *chunk)
{
	const struct clue_chunk *clue = (void *)chunk->data;

	return chunk->size == sizeof(*clue) && clue->clue && clue->clue <= CLUE_UNEXPLAINED;
}

static bool is_snapshot(const struct chunk *chunk)
{
	const struct snapshot_chunk *snapshot = (void *)chunk->data;

	return chunk->size > sizeof(*snapshot) && snapshot->nr_entries <= MAX_SNAPSHOT &&
	       snapshot->nr_mappings <= 2 * MAX_SNAPSHOT + 1 &&
	       ends_in_string(chunk, sizeof(*snapshot) +
				     snapshot->nr_entries * sizeof(struct branch_entry) +
				     snapshot->nr_mappings * sizeof(struct mapping)) &&
	       is_task(&snapshot->task) && snapshot->kind <= RESULT_UNKNOWN &&
	       (!snapshot->signal || (snapshot->signal < NSIG && sigabbrev_np(snapshot->signal)));
}

bool is_well_formed(const struct chunk *chunk)
{
	switch (chunk->type) {
	case CHUNK_SESSION:
		return is_session(chunk);
	case CHUNK_OBJECT:
		return is_object(chunk);
	case CHUNK_SYMBOL:
		return is_symbol(chunk);
	case CHUNK_DEBUG:
		return is_debug(chunk);
	case CHUNK_FAILURE:
		return is_failure(chunk);
	case CHUNK_SNAPSHOT:
		return is_snapshot(chunk);
	case CHUNK_CLUE:
		return is_clue(chunk);
	case CHUNK_RUN:
		return !chunk->size;
	default:
		return chunk->type == CHUNK_END && chunk->size == sizeof(struct end_chunk);
	}
}
