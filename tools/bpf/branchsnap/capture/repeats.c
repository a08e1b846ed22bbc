// SPDX-License-Identifier: GPL-2.0
/*
 * A failure's chunk has its log only if the capture does not have that already.
 */
#include "capture/internal.h"

/* How many logs may differ only in their arguments.  Further ones lose those, and are repeats. */
#define MAX_VARIANTS	8

/* Stands for a log that has been sent.  With 128 bits, two logs do not share one by chance. */
struct digest {
	__u64 low, high;
};

/* Each slot's log, and a tree of those that are in use. */
static struct digest slots[MAX_SLOTS];
static void *used_slots;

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
	mix(&digest, &(__s64) { failure->result * 8 + failure->end }, sizeof(__s64));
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

struct chunk *without_log(enum log_state state, __u32 slot)
{
	struct chunk *chunk = new_chunk(CHUNK_FAILURE, sizeof(struct failure_chunk));
	struct failure_chunk *failure = (void *)chunk->data;

	failure->state = state;
	failure->slot = slot;
	return chunk;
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

/* The kernel's @message has a say in the verdict too. */
static struct digest **find_digest(struct digest *digest, struct chunk *chunk, __s64 result,
				   const char *message)
{
	((struct failure_chunk *)chunk->data)->result = result;
	*digest = digest_of((void *)chunk->data);
	for (; *message; message++)
		mix(digest, &(__u64) { *message }, sizeof(__u64));
	return tfind(digest, &used_slots, compare_digests);
}

/* Return: @chunk, with the capture's addresses, or another that says why it has no log. */
static struct chunk *finish(struct chunk *chunk, __s64 result, const char *message)
{
	struct failure_chunk *failure = (void *)chunk->data;
	struct digest digest, **known = find_digest(&digest, chunk, result, message);

	if (known || !queue_has_room(CHUNK_FAILURE, chunk->size)) {
		free(chunk);
		return known ? without_log(LOG_REPEAT, *known - slots) : without_log(LOG_LOST, 0);
	}

	failure->state = LOG_WHOLE;
	failure->slot = take_slot(digest);
	replace_addresses(failure);
	return chunk;
}

struct chunk *with_log(const struct excerpt *excerpt, __s64 result, const char *message)
{
	struct chunk *chunk = chunk_of(excerpt, true), *bare;
	struct digest digest;

	read_sideband();
	if (find_digest(&digest, chunk, result, message))
		return finish(chunk, result, message);

	bare = chunk_of(excerpt, false);
	find_digest(&digest, bare, result, message);
	if (bare->size == chunk->size || may_vary(digest)) {
		free(bare);
		return finish(chunk, result, message);
	}

	free(chunk);
	return finish(bare, result, message);
}

struct chunk *with_callers(const __u64 *callers, __s64 result)
{
	struct chunk *chunk;

	read_sideband();
	chunk = chunk_of_callers(callers);
	if (((struct failure_chunk *)chunk->data)->nr_hits)
		return finish(chunk, result, "");

	free(chunk);
	return without_log(LOG_NONE, 0);
}
