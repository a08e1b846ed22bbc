// SPDX-License-Identifier: GPL-2.0
/*
 * From the pages of a system call's log to the chunk of its failure.
 */

#include "capture/internal.h"

/* The most items that the logs of all calls in progress may have. */
#define MAX_KEPT_ITEMS	(2 * MAX_ITEMS)

/* The log of one thread's system call, as far as its pages have come. */
struct log {
	__u64 task;
	union item *items;
	__u32 nr;
	bool lost;
};

/* Stands for a log that has been sent.  With 128 bits, two logs do not share one by chance. */
struct digest {
	__u64 low, high;
};

static void *logs;
static size_t kept_items;

/* Each slot's log, and a tree of those that are in use. */
static struct digest slots[MAX_SLOTS];
static void *used_slots;

static int compare_logs(const void *a, const void *b)
{
	return compare(((const struct log *)a)->task, ((const struct log *)b)->task);
}

static void resize_log(struct log *log, __u32 nr)
{
	log->items = must(reallocarray(log->items, nr + 1, sizeof(union item)));
	kept_items = kept_items - log->nr + nr;
	log->nr = nr;
}

static struct log *add_page(const struct log_page *page)
{
	struct log key = { .task = page->task }, **known = tfind(&key, &logs, compare_logs), *log;

	log = known ? *known : must(calloc(1, sizeof(*log)));
	log->task = page->task;
	must(tsearch(log, &logs, compare_logs));

	/* The end of the task's previous log may have been dropped, so a first page starts anew. */
	log->lost = page->lost || page->first > log->nr ||
		    (page->first && kept_items > MAX_KEPT_ITEMS);
	if (log->lost || page->kind == PAGE_DISCARD) {
		resize_log(log, 0);
	} else {
		resize_log(log, page->first + page->nr);
		memcpy(log->items + page->first, page->items, page->nr * sizeof(union item));
	}

	return log;
}

/* How many entries follow the hit in @item.  A short recorder leaves zeros after them. */
static int piece_size(const union item *item)
{
	int nr = 0;

	while (nr < item->hit.nr && (item[1 + nr].branch.from || item[1 + nr].branch.to))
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

/* Return: a chunk that has the hits and entries of @log, but still with real addresses. */
static struct chunk *chunk_of(const struct log *log)
{
	__u32 nr_hits = 0, nr_entries = 0, nr_cpus = 0, *items, *cpus;
	struct failure_chunk *failure;
	struct branch_entry *entry;
	struct chunk *chunk;

	items = must(reallocarray(NULL, 2 * log->nr, sizeof(*items)));
	cpus = items + log->nr;
	for (__u32 i = 0; i < log->nr; i += 1 + log->items[i].hit.nr) {
		items[nr_hits++] = i;
		nr_entries += piece_size(&log->items[i]);
	}

	chunk = new_chunk(CHUNK_FAILURE, sizeof(*failure) + nr_hits * sizeof(struct hit) +
					 nr_entries * sizeof(*entry));
	failure = (void *)chunk->data;
	failure->nr_hits = nr_hits;
	failure->nr_entries = nr_entries;
	entry = (void *)(failure->hits + nr_hits);

	for (__u32 i = 0; i < nr_hits; i++) {
		const union item *item = &log->items[items[i]];
		bool returns = item->hit.kind != HIT_ENTRY;

		failure->hits[i] = (struct hit) {
			.function	= functions[item->hit.function].site,
			.value		= returns ? result_in(&item->hit) : item->hit.value,
			.entry		= returns ? hit_of_item(items, i, item->hit.entry) : 0,
			.kind		= item->hit.kind,
			.nr		= piece_size(item),
			.cpu		= ordinal_of(cpus, &nr_cpus, item->hit.cpu),
		};

		for (int j = 1; j <= failure->hits[i].nr; j++)
			*entry++ = (struct branch_entry) { item[j].branch.from, item[j].branch.to };
	}

	free(items);
	return chunk;
}

static void mix(struct digest *digest, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i += sizeof(__u64)) {
		unsigned __int128 product;
		__u64 word;

		memcpy(&word, bytes + i, sizeof(word));
		product = (unsigned __int128)(digest->low ^ word) * 0x9e3779b97f4a7c15ULL;
		digest->low = digest->high + (product >> 64) + product;
		digest->high = (digest->high << 23 | digest->high >> 41) ^ product;
	}
}

/*
 * The first piece shows the way into the system call, which differs with the program and with
 * its last call.  That does not make the failure another one, so the digest leaves it out.
 */
static struct digest digest_of(const struct failure_chunk *failure)
{
	const struct branch_entry *entries = (void *)(failure->hits + failure->nr_hits);
	struct digest digest = { failure->hits->function, ksyms_version() << 1 };

	digest.high |= !failure->hits->nr;
	mix(&digest, failure->hits + 1, (failure->nr_hits - 1) * sizeof(struct hit));
	mix(&digest, entries + failure->hits->nr,
	    (failure->nr_entries - failure->hits->nr) * sizeof(*entries));
	return digest;
}

static int compare_digests(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct digest));
}

/* Give @digest the slot that was filled longest ago. */
static __u32 take_slot(struct digest digest)
{
	static unsigned long taken;
	struct digest *slot = &slots[taken % MAX_SLOTS];

	if (taken++ >= MAX_SLOTS)
		tdelete(slot, &used_slots, compare_digests);

	*slot = digest;
	must(tsearch(slot, &used_slots, compare_digests));
	return slot - slots;
}

static void replace_addresses(struct failure_chunk *failure)
{
	struct branch_entry *entries = (void *)(failure->hits + failure->nr_hits);
	static __u32 number;

	number++;
	for (struct hit *hit = failure->hits; hit < failure->hits + failure->nr_hits; hit++) {
		struct ksym *ksym = ksym_at(hit->function);

		if (ksym)
			ksym->seen_in = number;
		hit->function = capture_address(ksym ? ksym->addr : hit->function);
		if (hit->kind == HIT_ENTRY)
			hit->value = capture_address(hit->value);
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

static struct chunk *without_log(enum log_state state, __u32 slot)
{
	struct chunk *chunk = new_chunk(CHUNK_FAILURE, sizeof(struct failure_chunk));
	struct failure_chunk *failure = (void *)chunk->data;

	failure->state = state;
	failure->slot = slot;
	return chunk;
}

/* Return: a failure's chunk that has @log, or that says why it does not. */
static struct chunk *with_log(const struct log *log)
{
	struct chunk *chunk = chunk_of(log);
	struct failure_chunk *failure = (void *)chunk->data;
	struct digest digest, **known;

	read_sideband();
	digest = digest_of(failure);
	known = tfind(&digest, &used_slots, compare_digests);
	if (known || !queue_has_room(CHUNK_FAILURE, chunk->size)) {
		free(chunk);
		return known ? without_log(LOG_REPEAT, *known - slots) : without_log(LOG_LOST, 0);
	}

	failure->state = LOG_WHOLE;
	failure->slot = take_slot(digest);
	replace_addresses(failure);
	return chunk;
}

static enum fate take_failure(const struct log_page *page, const struct log *log)
{
	struct failure_chunk *failure;
	char name[sizeof(failure->syscall)] = "";
	struct chunk *chunk;

	if (!name_syscall(page, name, sizeof(name)))
		return NO_RECORD;
	if (!queue_has_room(CHUNK_FAILURE, 0))
		return DROPPED;

	chunk = log->nr ? with_log(log) : without_log(log->lost ? LOG_LOST : LOG_NONE, 0);
	failure = (void *)chunk->data;
	failure->task = task_in(&page->head);
	failure->result = page->head.result;
	memcpy(failure->syscall, name, sizeof(name));
	queue_chunk(chunk);
	return QUEUED;
}

enum fate take_page(const struct log_page *page)
{
	struct log *log = add_page(page);
	enum fate fate = NO_RECORD;

	if (page->kind == PAGE_MORE)
		return NO_RECORD;
	if (page->kind != PAGE_DISCARD)
		fate = take_failure(page, log);

	tdelete(log, &logs, compare_logs);
	kept_items -= log->nr;
	free(log->items);
	free(log);
	return fate;
}
