// SPDX-License-Identifier: GPL-2.0
/*
 * The messages that have left the ring, but have not been looked at.  A failure in code that is
 * new to the capture keeps the drain busy for long enough to fill the ring.
 */
#include <bpf/libbpf.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "capture/internal.h"
#include "branchsnap.skel.h"

#define MAX_INBOX	(64 << 20)
/* A user stack is the largest. */
#define MAX_MESSAGE	(2 * MAX_USER_STACK)
/* How many messages are moved at a time. */
#define BATCH		256

struct letter {
	struct letter *next;
	size_t size;
	__u64 message[];
};

static unsigned long *taken, ring_size;
static const unsigned long *written;
static const char *ring;
static struct letter *oldest, **end = &oldest;
static size_t nr_bytes;

static void keep_message(const void *message, size_t size)
{
	*end = must(malloc(sizeof(**end) + size));
	**end = (struct letter) { NULL, size };
	memcpy((*end)->message, message, size);
	end = &(*end)->next;
	nr_bytes += size;
}

/* libbpf would map all of the ring twice, and both would be resident.  One message is enough. */
void open_inbox(void)
{
	int fd = bpf_map__fd(skel->maps.messages), page = getpagesize();

	ring_size = bpf_map__max_entries(skel->maps.messages);
	taken = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	written = mmap(NULL, page + ring_size + MAX_MESSAGE, PROT_READ, MAP_SHARED, fd, page);
	if (taken == MAP_FAILED || written == MAP_FAILED)
		die_errno("cannot map the ring buffer");

	ring = (const char *)written + page;
}

static bool is_ring_empty(void)
{
	return *taken == __atomic_load_n(written, __ATOMIC_ACQUIRE);
}

/* Make room in the ring.  This takes no system call. */
void fill_inbox(void)
{
	for (int i = 0; ring && nr_bytes < MAX_INBOX && i < BATCH && !is_ring_empty(); i++) {
		const char *at = ring + *taken % ring_size;
		__u32 size = __atomic_load_n((const __u32 *)at, __ATOMIC_ACQUIRE);

		/* The programs discard none. */
		if (size & BPF_RINGBUF_BUSY_BIT)
			break;

		keep_message(at + BPF_RINGBUF_HDR_SZ, size);
		__atomic_store_n(taken, *taken + BPF_RINGBUF_HDR_SZ + roundup(size, sizeof(__u64)),
				 __ATOMIC_RELEASE);
	}
}

/* A message that is still being written counts. */
bool has_messages(void)
{
	return oldest || !is_ring_empty();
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
