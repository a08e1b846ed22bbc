// SPDX-License-Identifier: GPL-2.0
/*
 * Which file a user address belongs to.
 *
 * A short command is gone before we look at its records, and /proc with it.  So
 * perf tells us of new mappings, and /proc is only for the older ones.
 */

#include "capture/internal.h"

#define MAX_EVENTS	16384

/* A PERF_RECORD_MMAP2.  A PERF_RECORD_FORK has the parent process in @tid. */
struct event {
	struct perf_event_header header;
	__u32 pid, tid;
	__u64 start, size, offset;
	__u8 id_size, unused[3], id[20];
	__u32 protection, flags;
	char file[];
};

/* The newest events.  They need times, as each CPU has its own buffer and the order is lost. */
static struct {
	struct event *event;
	__u64 time;
} history[MAX_EVENTS];

static unsigned int next;

static const struct event *remember(const struct event *event, size_t size, const char *file,
				    __u64 time)
{
	unsigned int slot = next++ % MAX_EVENTS;
	struct event *copy = must(calloc(1, sizeof(*copy) + strlen(file) + 1));

	memcpy(copy, event, size);
	strcpy(copy->file, file);
	if (!(copy->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
		copy->id_size = 0;

	free(history[slot].event);
	history[slot].event = copy;
	history[slot].time = time;
	return copy;
}

/* Take an event of the sideband. */
void take_mapping(const struct perf_event_header *header)
{
	__u64 time = *(__u64 *)((char *)header + header->size - sizeof(time));
	const struct event *event = (void *)header;

	if (header->type == PERF_RECORD_MMAP2)
		remember(event, sizeof(*event), event->file, time);
	if (header->type == PERF_RECORD_FORK && event->pid != event->tid)
		remember(event, offsetof(struct event, start), "", time);
}

/* Remember @pid's mapping of @addr, or with an @addr of 0 all of its code.  Return: the last. */
static const struct event *find_in_proc(pid_t pid, __u64 addr)
{
	struct event head = { .header.type = PERF_RECORD_MMAP2, .pid = pid };
	const struct event *found = NULL;
	char path[32], modes[5], *line = NULL;
	unsigned long long range[3];
	size_t size;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "re");
	if (!maps)
		return NULL;

	while (!(found && addr) && getline(&line, &size, maps) > 0) {
		if (sscanf(line, "%llx-%llx %4s %llx", &range[0], &range[1], modes,
			   &range[2]) != 4 ||
		    (addr ? addr < range[0] || addr >= range[1] : modes[2] != 'x') ||
		    !strchr(line, '/'))
			continue;

		head.start = range[0];
		head.size = range[1] - range[0];
		head.offset = range[2];
		found = remember(&head, sizeof(head), strtok(strchr(line, '/'), "\n"), 1);
	}

	free(line);
	fclose(maps);
	return found;
}

/* @pid's last mapping of @addr before the time @before.  A child starts with its parent's. */
static const struct event *find(pid_t pid, __u64 addr, __u64 before)
{
	const struct event *found = NULL;
	__u64 time = 0;

	for (int i = 0; i < MAX_EVENTS && history[i].event; i++) {
		const struct event *event = history[i].event;

		if (event->pid == (__u32)pid &&
		    history[i].time < before && history[i].time > time &&
		    (event->header.type == PERF_RECORD_FORK || addr - event->start < event->size)) {
			found = event;
			time = history[i].time;
		}
	}

	if (found && found->header.type == PERF_RECORD_FORK)
		return find(found->tid, addr, time);

	return found ?: find_in_proc(pid, addr);
}

/* Queues the chunk of the mapping's file, if that is new. */
static struct mapping mapping_of(const struct event *event)
{
	return (struct mapping) {
		event->start, event->start + event->size, event->offset,
		number_of_file(event->file, event->pid, event->id, event->id_size)
	};
}

bool find_mapping(pid_t pid, __u64 addr, struct mapping *mapping)
{
	const struct event *found = addr ? find(pid, addr, ~0ULL) : NULL;

	if (found)
		*mapping = mapping_of(found);
	return found && mapping->object;
}

static int newest_first(const void *a, const void *b)
{
	return compare(history[*(const int *)b].time, history[*(const int *)a].time);
}

/* Set @mappings to @pid's code, newest first.  free() that.  Return: how many they are. */
__u32 list_mappings(pid_t pid, struct mapping **mappings)
{
	static int slots[MAX_EVENTS];
	__u64 before = ~0ULL;
	__u32 nr = 0;

	for (*mappings = NULL; pid;) {
		bool forked = false, read = false;
		int nr_slots = 0, i;

		for (i = 0; i < MAX_EVENTS && history[i].event; i++) {
			if (history[i].event->pid != (__u32)pid || history[i].time >= before)
				continue;

			slots[nr_slots++] = i;
			forked |= history[i].event->header.type == PERF_RECORD_FORK;
			read |= history[i].time == 1;
		}

		if (!forked && !read && find_in_proc(pid, 0))
			continue;

		qsort(slots, nr_slots, sizeof(*slots), newest_first);
		for (i = 0, pid = 0; i < nr_slots && !pid; i++) {
			const struct event *event = history[slots[i]].event;

			before = history[slots[i]].time;
			if (event->header.type == PERF_RECORD_FORK) {
				pid = event->tid;
			} else {
				*mappings = grow(*mappings, nr, sizeof(**mappings));
				(*mappings)[nr++] = mapping_of(event);
			}
		}
	}

	return nr;
}
