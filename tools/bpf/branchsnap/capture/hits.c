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

	while (nr < item->hit.nr && !has_arguments(&item->hit) &&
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
	const struct function *function = &functions[hit->function];
	__s64 result = narrow(hit->value, function->kind);

	/* A function without a result leaves anything in the register, so no two logs match. */
	return !function->is_void && is_small(result) ? result : RESULT_LARGE;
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
				.kind		= saved ? HIT_SAVED_ARGUMENT : HIT_ARGUMENT,
			};

	return nr;
}

/* These say which capability was asked for, and which errno was sent. */
static bool needs_arguments(const struct raw_hit *raw)
{
	const char *name = functions[raw->function].name;

	return !strcmp(name, "netlink_ack") ||
	       (!strcmp(name, "security_capable") &&
		((const union item *)raw)[1 + raw->nr].hit.kind != HIT_UNIMPORTANT_RETURN);
}

/* The entry in @raw, of a log that begins with @first. */
static struct hit hit_of_entry(const struct raw_hit *raw, const struct raw_hit *first)
{
	return (struct hit) {
		raw->function == FAULT_HANDLER ? fault_handler() : functions[raw->function].site,
		raw->value, raw->entry - first->entry, HIT_ENTRY, 0, 0
	};
}

/* The chunk of a failure, but still with real addresses.  Only important calls have arguments. */
struct chunk *chunk_of(const struct excerpt *excerpt, bool with_arguments)
{
	const union item *items = excerpt->items;
	__u32 start = excerpt->start, end = excerpt->end;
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
		if (raw->kind == HIT_ARGUMENT)
			goto arguments;

		if (raw->kind == HIT_FORK)
			*hit = hit_of_fork(raw, excerpt->page->forks_changed);
		else if (raw->kind == HIT_ENTRY)
			*hit = hit_of_entry(raw, &items[start].hit);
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
arguments:
		if (has_arguments(raw) && next < end &&
		    (needs_arguments(raw) ||
		     (with_arguments && items[next].hit.kind != HIT_UNIMPORTANT_RETURN)))
			for (int left = add_arguments(&hits[nr], &items[i]); left; left--)
				origins[nr++] = i + 1;
	}

	if (excerpt->page->end >= END_PASSES)
		hits[nr++] = (struct hit) { hits->function, RESULT_LARGE, 0, HIT_RETURN, 0, 0 };

	*(struct failure_chunk *)chunk->data = (struct failure_chunk) {
		.end = excerpt->page->end, .field = excerpt->page->field, .nr_hits = nr,
		.nr_entries = nr_entries
	};
	chunk = append(chunk, hits, nr * sizeof(*hits));
	chunk = append(chunk, entries, nr_entries * sizeof(*entries));
	free(entries);
	free(origins);
	free(hits);
	return chunk;
}

/* The same for a stack of MAX_CALLERS return addresses, less those in the tracer. */
struct chunk *chunk_of_callers(const __u64 *callers)
{
	struct chunk *chunk = new_chunk(CHUNK_FAILURE, sizeof(struct failure_chunk));
	struct failure_chunk failure = { .end = END_STACK };

	for (int i = 0; i < MAX_CALLERS; i++) {
		const struct ksym *ksym = callers[i] ? ksym_at(callers[i] - 1) : NULL;

		if (!ksym || ksym->object->kind == OBJECT_GENERATED || ksym_role(ksym) != ROLE_CODE)
			continue;

		chunk = append(chunk,
			       &(struct hit) { ksym->addr, callers[i] - 1, 0, HIT_ENTRY, 0, 0 },
			       sizeof(struct hit));
		failure.nr_hits++;
	}

	*(struct failure_chunk *)chunk->data = failure;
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

		/* A tail call leaves no frame.  Without branches, nothing shows what has run. */
		if (ksym && failure->end == END_STACK)
			send_callees(ksym);
		else if (ksym && hit->kind == HIT_ENTRY && !hit->nr &&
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
