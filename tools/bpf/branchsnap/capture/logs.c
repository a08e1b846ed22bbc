// SPDX-License-Identifier: GPL-2.0
/*
 * From the pages of a system call's log to the chunk of its failure.
 */

#include "capture/internal.h"
#include "branchsnap.skel.h"

/* The most items that the logs of all calls in progress may have. */
#define MAX_KEPT_ITEMS	(2 * MAX_ITEMS)
/* How many logs may differ only in their arguments.  Further ones lose those, and are repeats. */
#define MAX_VARIANTS	8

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

static struct chunk *without_log(enum log_state state, __u32 slot)
{
	struct chunk *chunk = new_chunk(CHUNK_FAILURE, sizeof(struct failure_chunk));
	struct failure_chunk *failure = (void *)chunk->data;

	failure->state = state;
	failure->slot = slot;
	return chunk;
}

/* The item of the entry that goes with the return at the end of @log. */
static __u32 start_of(const struct log *log)
{
	__u32 *open = must(reallocarray(NULL, log->nr, sizeof(*open))), nr = 0, start = 0;

	for (__u32 i = 0; i < log->nr; i += 1 + log->items[i].hit.nr) {
		const struct raw_hit *hit = &log->items[i].hit;

		if (hit->kind == HIT_ENTRY && functions[hit->function].named)
			open[nr++] = i;
		if (hit->kind == HIT_ENTRY || hit->kind == HIT_FORK ||
		    !functions[hit->function].named)
			continue;

		while (nr && log->items[open[nr - 1]].hit.function != hit->function)
			nr--;
		start = nr ? open[--nr] : 0;
	}

	free(open);
	return start;
}

/* Count a new variant of the log that has @digest without its arguments. */
static bool may_vary(struct digest digest)
{
	static struct {
		__u64 high;
		int nr;
	} variants[MAX_SLOTS];
	typeof(*variants) *slot = &variants[digest.low % MAX_SLOTS];

	if (slot->high != digest.high)
		*slot = (typeof(*slot)) { digest.high, 0 };
	if (slot->nr == MAX_VARIANTS)
		return false;

	slot->nr++;
	return true;
}

/* Return: a failure's chunk that has @log, which ends in @page, or that says why it does not. */
static struct chunk *with_log(const struct log *log, const struct log_page *page)
{
	__u32 start = page->kind == PAGE_INNER ? start_of(log) : 0;
	struct chunk *chunk = chunk_of(log->items, start, log->nr, page->forks_changed, true);
	struct failure_chunk *failure;
	struct digest digest, **known;

	read_sideband();
	digest = digest_of((void *)chunk->data);
	known = tfind(&digest, &used_slots, compare_digests);
	if (!known && log->items->hit.arguments) {
		struct chunk *bare = chunk_of(log->items, start, log->nr, page->forks_changed,
					      false);

		if (may_vary(digest_of((void *)bare->data))) {
			free(bare);
		} else {
			free(chunk);
			chunk = bare;
			digest = digest_of((void *)chunk->data);
			known = tfind(&digest, &used_slots, compare_digests);
		}
	}

	failure = (void *)chunk->data;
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

	chunk = log->nr ? with_log(log, page) :
			  without_log(log->lost ? LOG_LOST : LOG_NONE, 0);
	failure = (void *)chunk->data;
	failure->task = task_in(&page->head);
	failure->result = page->head.result;
	memcpy(failure->syscall, name, sizeof(name));
	queue_chunk(chunk);
	return QUEUED;
}

enum fate take_page(const struct log_page *page)
{
	enum fate fate = NO_RECORD;
	struct log *log;

	/* A named function may have failed in an interrupt of a call whose log goes on. */
	if (page->kind == PAGE_NO_LOG && !skel->rodata->settings.syscalls)
		return take_failure(page, &(struct log) { .lost = true });

	log = add_page(page);
	if (page->kind == PAGE_MORE)
		return NO_RECORD;
	if (page->kind != PAGE_DISCARD)
		fate = take_failure(page, log);
	if (page->kind == PAGE_INNER)
		return fate;

	tdelete(log, &logs, compare_logs);
	kept_items -= log->nr;
	free(log->items);
	free(log);
	return fate;
}
