// SPDX-License-Identifier: GPL-2.0
/*
 * The chunk of a named function's call, a tracepoint or a deadly signal.
 */
#include "capture/internal.h"

/* Add the mapping of @addr to the @nr in @mappings, if it is new.  Return: how many there are. */
static __u32 add_mapping(struct mapping *mappings, __u32 nr, pid_t pid, __u64 addr)
{
	for (__u32 i = 0; i < nr; i++)
		if (addr >= mappings[i].start && addr < mappings[i].end)
			return nr;

	return nr + (addr && !is_kernel(addr) && find_mapping(pid, addr, &mappings[nr]));
}

/* Return: the result if it must stay out of the capture, or else 0. */
static __u64 describe_call(struct snapshot_chunk *snapshot, const struct probe *probe, __s64 result)
{
	const struct ksym *ksym = probe->function < 0 ? NULL :
				  ksym_at(functions[probe->function].site);

	snapshot->function = ksym ? capture_address(ksym->addr) : 0;
	snapshot->kind = probe->kind;
	if (probe->kind == RESULT_NONE)
		return 0;

	/* A function may also return the low half of an address. */
	if (is_small(result) || (!is_kernel(result) && result >> 32)) {
		snapshot->result = result;
		return 0;
	}

	snapshot->flags = SNAPSHOT_HIDDEN;
	return result;
}

enum fate take_snapshot(const struct snapshot_message *message)
{
	const struct head *head = &message->head;
	struct snapshot_chunk snapshot = { .task = task_in(head), .error = -message->error };
	struct mapping mappings[2 * MAX_ENTRIES + 1];
	struct branch_entry entries[MAX_ENTRIES];
	const char *name = "";
	struct chunk *chunk;
	__u32 nr = 0;

	if (!queue_has_room(CHUNK_SNAPSHOT, 0))
		return DROPPED;

	read_sideband();
	chunk = new_chunk(CHUNK_SNAPSHOT, 0);
	if (head->type == MESSAGE_SIGNAL) {
		snapshot.signal = head->number;
		snapshot.result = capture_address(head->result);
		nr = add_mapping(mappings, nr, head->pid, head->result);
	} else {
		name = probes[head->number].name;
		chunk->secret = describe_call(&snapshot, &probes[head->number], head->result);
	}

	for (const struct perf_branch_entry *entry = message->entries;
	     snapshot.nr_entries < MAX_ENTRIES && (entry->from || entry->to); entry++) {
		entries[snapshot.nr_entries].from = capture_address(entry->from);
		entries[snapshot.nr_entries++].to = capture_address(entry->to);
		nr = add_mapping(mappings, nr, head->pid, entry->from);
		nr = add_mapping(mappings, nr, head->pid, entry->to);
	}

	snapshot.nr_mappings = nr;
	chunk = append(chunk, &snapshot, sizeof(snapshot));
	chunk = append(chunk, entries, snapshot.nr_entries * sizeof(*entries));
	chunk = append(chunk, mappings, nr * sizeof(*mappings));
	queue_chunk(append_time(append_string(chunk, name), head->time));
	return QUEUED;
}
