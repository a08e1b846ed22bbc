// SPDX-License-Identifier: GPL-2.0
/*
 * The messages that have left the ring, but have not been looked at.  A failure in code that is
 * new to the capture keeps the drain busy for long enough to fill the ring.
 */
#include "capture/internal.h"
#include "branchsnap.skel.h"

#define MAX_INBOX	(64 << 20)
/* How many messages are moved at a time. */
#define BATCH		256

struct letter {
	struct letter *next;
	size_t size;
	__u64 message[];
};

static struct ring_buffer *ring;
static struct letter *oldest, **end = &oldest;
static size_t nr_bytes;

static int keep_message(void *ctx, void *message, size_t size)
{
	*end = must(malloc(sizeof(**end) + size));
	**end = (struct letter) { NULL, size };
	memcpy((*end)->message, message, size);
	end = &(*end)->next;
	nr_bytes += size;
	return 0;
}

void open_inbox(void)
{
	ring = must(ring_buffer__new(bpf_map__fd(skel->maps.messages), keep_message, NULL, NULL));
}

/* Make room in the ring.  This takes no system call. */
void fill_inbox(void)
{
	if (ring && nr_bytes < MAX_INBOX)
		ring_buffer__consume_n(ring, BATCH);
}

/* A message that is still being written counts. */
bool has_messages(void)
{
	return oldest || ring__avail_data_size(ring_buffer__ring(ring, 0));
}

/* Pass the oldest message to @take.  Return: false if there is none. */
bool take_message(void (*take)(void *message))
{
	struct letter *letter;

	if (!oldest)
		fill_inbox();
	if (!oldest)
		return false;

	letter = oldest;
	oldest = letter->next;
	end = oldest ? end : &oldest;
	nr_bytes -= letter->size;
	take(letter->message);
	free(letter);
	return true;
}
