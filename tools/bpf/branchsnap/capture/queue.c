// SPDX-License-Identifier: GPL-2.0
/*
 * The chunks that wait for the caller.  This is all that the drain shares with other threads.
 */
#include <pthread.h>
#include <sys/eventfd.h>
#include <time.h>

#include "capture/internal.h"

/* Past the first limit, failures come without their logs, which are 100 times as large. */
#define MAX_WITH_LOGS		(32 << 20)
#define MAX_WITH_FAILURES	(48 << 20)
/* Each snapshot is printed in full, so more would only keep the user waiting after Ctrl-C. */
#define MAX_WITH_SNAPSHOTS	(8 << 20)

struct node {
	struct node *next;
	struct chunk *chunk;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct node *oldest, *newest;
static size_t nr_chunks, nr_bytes;
static long filled_ms, news_ms;
static bool ended, has_failures;
static int event;

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static size_t size_in_queue(const struct chunk *chunk)
{
	return sizeof(struct node) + sizeof(*chunk) + chunk->size;
}

static bool is_repeat(const struct chunk *chunk)
{
	return chunk->type == CHUNK_CLUE || chunk->type == CHUNK_STACK ||
	       (chunk->type == CHUNK_FAILURE &&
		((const struct failure_chunk *)chunk->data)->state != LOG_WHOLE);
}

void open_queue(void)
{
	event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (event < 0)
		die_errno("cannot make an eventfd");
}

/* May a record of @type be queued, with a log of @size bytes?  Other chunks always may. */
bool queue_has_room(enum chunk_type type, size_t size)
{
	size_t limit = size ? MAX_WITH_LOGS : MAX_WITH_FAILURES;
	bool room;

	pthread_mutex_lock(&lock);
	/* A crash matters more than the failures before it, so those must not crowd it out. */
	if (type == CHUNK_SNAPSHOT)
		limit = MAX_WITH_SNAPSHOTS + (has_failures ? MAX_WITH_FAILURES : 0);
	room = nr_bytes + size <= limit;
	pthread_mutex_unlock(&lock);
	return room;
}

/* Takes over @chunk. */
void queue_chunk(struct chunk *chunk)
{
	struct node *node = must(malloc(sizeof(*node)));
	bool wake;

	*node = (struct node) { .chunk = chunk };
	pthread_mutex_lock(&lock);
	ended = chunk->type == CHUNK_END || chunk->type == CHUNK_RUN;
	has_failures |= chunk->type == CHUNK_FAILURE;
	wake = !oldest || ended;

	if (!oldest)
		filled_ms = now_ms();
	if (!oldest || !is_repeat(chunk))
		news_ms = now_ms();

	*(oldest ? &newest->next : &oldest) = node;
	newest = node;
	nr_bytes += size_in_queue(chunk);
	nr_chunks++;
	pthread_mutex_unlock(&lock);

	if (wake)
		eventfd_write(event, 1);
}

int capture_fd(void)
{
	return event;
}

struct backlog capture_backlog(void)
{
	struct backlog backlog;
	eventfd_t count;

	eventfd_read(event, &count);
	pthread_mutex_lock(&lock);
	backlog = (struct backlog) {
		nr_chunks, nr_bytes, now_ms() - filled_ms, now_ms() - news_ms, ended
	};
	pthread_mutex_unlock(&lock);
	return backlog;
}

struct chunk *capture_next(void)
{
	struct chunk *chunk = NULL;
	struct node *node;

	pthread_mutex_lock(&lock);
	node = oldest;
	if (node) {
		chunk = node->chunk;
		nr_bytes -= size_in_queue(chunk);
		oldest = node->next;
		free(node);
	}

	nr_chunks -= !!chunk;
	pthread_mutex_unlock(&lock);
	return chunk;
}
