// SPDX-License-Identifier: GPL-2.0
/*
 * From the items of a log, as the BPF programs have made them, to the hits of a failure's chunk.
 */
#include "capture/internal.h"

/* How many bits an argument may have set, if it is not small. */
#define MAX_FLAGS	6
/* How deeply callees without probes are sent along. */
#define MAX_UNPROBED	3

/* How many entries follow the hit in @item.  A short recorder leaves zeros after them. */
static int piece_size(const union item *item)
{
	int nr = 0;

	while (nr < item->hit.nr && !item->hit.arguments &&
	       (item[1 + nr].branch.from || item[1 + nr].branch.to))
		nr++;

	return nr;
}

/* The index in @hits of the one that was item @item of the log.  @items has those of all @nr. */
static __u32 hit_of_item(const __u32 *items, __u32 nr, __u32 item)
{
	__u32 low = 0;

	while (low + 1 < nr) {
		if (items[(low + nr) / 2] <= item)
			low = (low + nr) / 2;
		else
			nr = (low + nr) / 2;
	}

	return low;
}

/* The place of @cpu among the @nr @cpus that a log has met so far. */
static __u16 ordinal_of(__u32 *cpus, __u32 *nr, __u32 cpu)
{
	__u32 i = 0;

	while (i < *nr && cpus[i] != cpu)
		i++;

	cpus[i] = cpu;
	*nr += i == *nr;
	return i;
}

static __u64 result_in(const struct raw_hit *hit)
{
	/* A function without a result leaves anything in the register, so no two logs match. */
	if (functions[hit->function].is_void)
		return RESULT_LARGE;

	return is_small(hit->value) ? hit->value : RESULT_LARGE;
}

/* Counts and flags are what checks look at.  Any other number could be a part of an address. */
static bool may_keep(__u64 value)
{
	return is_small(value) || (value <= 1U << 31 && __builtin_popcount(value) <= MAX_FLAGS);
}

/* Put the arguments of the entry in @item into @hits.  Return: how many those are. */
static int add_arguments(struct hit *hits, const union item *item)
{
	const struct function *function = &functions[item->hit.function];
	bool saved = item->hit.arguments == HIT_SAVED_ARGUMENT;
	const struct arguments *arguments = (const void *)(item + 1);
	int nr = 0;

	for (int i = 0; i < NR_ARGUMENTS && (saved || i < function->nr_arguments); i++)
		if (may_keep(arguments->values[i]))
			hits[nr++] = (struct hit) {
				.function	= function->site,
				.value		= arguments->values[i],
				.entry		= saved ? saved_arguments[i] :
							  argument_registers[i],
				.kind		= item->hit.arguments,
			};

	return nr;
}

/**
 * chunk_of - make the chunk of a failure, but still with real addresses
 * @items: a log
 * @start: the item of the call's entry
 * @end: the item after those of its return
 * @forks_changed: as in a page
 * @with_arguments: keep those of the important calls
 */
struct chunk *chunk_of(const union item *items, __u32 start, __u32 end, bool forks_changed,
		       bool with_arguments)
{
	/* No item makes more than three hits.  @origins has the item of each hit. */
	struct hit *hits = must(reallocarray(NULL, 3 * (end - start), sizeof(*hits)));
	__u32 *origins = must(reallocarray(NULL, 4 * (end - start), sizeof(*origins)));
	__u32 *cpus = origins + 3 * (end - start), nr_cpus = 0, nr = 0;
	struct chunk *chunk = new_chunk(CHUNK_FAILURE, sizeof(struct failure_chunk));
	struct branch_entry *entries = must(reallocarray(NULL, end - start, sizeof(*entries)));
	__u32 nr_entries = 0;

	for (__u32 i = start, next; i < end; i = next) {
		const struct raw_hit *raw = &items[i].hit;
		struct hit *hit = &hits[nr];

		next = i + 1 + raw->nr;
		if (raw->kind == HIT_FORK)
			*hit = hit_of_fork(raw, forks_changed);
		else if (raw->kind == HIT_ENTRY)
			*hit = (struct hit) {
				functions[raw->function].site, raw->value,
				raw->entry - items[start].hit.entry, HIT_ENTRY, 0, 0
			};
		else
			*hit = (struct hit) {
				functions[raw->function].site, result_in(raw),
				hit_of_item(origins, nr, raw->entry), raw->kind, 0, 0
			};

		hit->nr = piece_size(&items[i]);
		hit->cpu = ordinal_of(cpus, &nr_cpus, raw->cpu);
		for (int j = 1; j <= hit->nr; j++)
			entries[nr_entries++] = (struct branch_entry) {
				items[i + j].branch.from, items[i + j].branch.to
			};

		origins[nr++] = i;
		if (with_arguments && raw->arguments && next < end &&
		    items[next].hit.kind != HIT_UNIMPORTANT_RETURN)
			for (int left = add_arguments(hit + 1, &items[i]); left; left--)
				origins[nr++] = i + 1;
	}

	*(struct failure_chunk *)chunk->data = (struct failure_chunk) {
		.nr_hits = nr, .nr_entries = nr_entries
	};
	chunk = append(chunk, hits, nr * sizeof(*hits));
	chunk = append(chunk, entries, nr_entries * sizeof(*entries));
	free(entries);
	free(origins);
	free(hits);
	return chunk;
}

/* Queues the chunks of the symbols that @failure needs. */
void replace_addresses(struct failure_chunk *failure)
{
	struct branch_entry *entries = (void *)(failure->hits + failure->nr_hits);
	static __u32 number;

	number++;
	for (struct hit *hit = failure->hits; hit < failure->hits + failure->nr_hits; hit++) {
		struct ksym *ksym = hit->kind == HIT_FORK ? NULL : ksym_at(hit->function);

		if (ksym)
			ksym->seen_in = number;
		hit->function = capture_address(ksym ? ksym->addr : hit->function);
		if (hit->kind == HIT_ENTRY || hit->kind == HIT_FORK)
			hit->value = capture_address(hit->value);

		/* Without branches, nothing shows which of those have run. */
		if (ksym && hit->kind == HIT_ENTRY && !hit->nr &&
		    hit[1].kind != HIT_UNIMPORTANT_RETURN)
			send_unprobed(ksym, MAX_UNPROBED);
	}

	for (struct branch_entry *entry = entries; entry < entries + failure->nr_entries; entry++) {
		struct ksym *ksym = ksym_at(entry->from);

		entry->from = capture_address(entry->from);
		entry->to = capture_address(entry->to);

		/* Where the kernel runs no probes, a gap may hide all branches of a callee. */
		if (ksym && ksym->seen_in != number && ksym->function &&
		    functions[ksym->function - 1].probed)
			send_callees(ksym);
	}
}
