// SPDX-License-Identifier: GPL-2.0
/*
 * Which file a user address belongs to.
 *
 * A short command is gone before we look at its records, and /proc with it.  So
 * perf tells us of new mappings, and /proc is only for the older ones.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "branchsnap.h"

#define MAX_MAPPINGS	4096

/* A PERF_RECORD_MMAP. */
struct mmap_record {
	struct perf_event_header header;
	__u32 pid, tid;
	__u64 start, size, offset;
	char file[];
};

/* The newest ones. */
static struct mmap_record *mappings[MAX_MAPPINGS];
static unsigned int next;

static struct perf_buffer *buffer;

static const struct mmap_record *remember(const struct mmap_record *head, const char *file)
{
	struct mmap_record **slot = &mappings[next++ % MAX_MAPPINGS];

	*slot = must(realloc(*slot, sizeof(*head) + strlen(file) + 1));
	**slot = *head;
	strcpy((*slot)->file, file);
	return *slot;
}

static enum bpf_perf_event_ret on_event(void *ctx, int cpu, struct perf_event_header *header)
{
	const struct mmap_record *record = (void *)header;

	if (header->type == PERF_RECORD_MMAP)
		remember(record, record->file);
	return LIBBPF_PERF_EVENT_CONT;
}

void watch_mappings(void)
{
	struct perf_event_attr attr = {
		.size	= sizeof(attr),
		.type	= PERF_TYPE_SOFTWARE,
		.config	= PERF_COUNT_SW_BPF_OUTPUT,
		.mmap	= 1,
	};
	int map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, NULL, sizeof(int), sizeof(int),
				 libbpf_num_possible_cpus(), NULL);

	buffer = perf_buffer__new_raw(map, 16, &attr, on_event, NULL, NULL);
	if (!buffer)
		die_errno("cannot follow the mappings of processes");
}

void update_mappings(void)
{
	if (buffer)
		perf_buffer__consume(buffer);
}

static const struct mmap_record *find_in_proc(pid_t pid, __u64 addr)
{
	struct mmap_record head = { .pid = pid };
	const struct mmap_record *found = NULL;
	char path[32], *line = NULL;
	unsigned long long range[3];
	size_t size;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "r");
	if (!maps)
		return NULL;

	while (!found && getline(&line, &size, maps) > 0) {
		if (sscanf(line, "%llx-%llx %*s %llx", &range[0], &range[1], &range[2]) != 3 ||
		    addr < range[0] || addr >= range[1] || !strchr(line, '/'))
			continue;

		head.start = range[0];
		head.size = range[1] - range[0];
		head.offset = range[2];
		found = remember(&head, strtok(strchr(line, '/'), "\n"));
	}

	free(line);
	fclose(maps);
	return found;
}

/* The file at @addr and the @offset in it, or NULL.  Valid until the next call. */
const char *mapping_at(pid_t pid, __u64 addr, __u64 *offset)
{
	const struct mmap_record *found = NULL;

	for (unsigned int age = 1; age <= MAX_MAPPINGS && !found; age++) {
		const struct mmap_record *mapping = mappings[(next - age) % MAX_MAPPINGS];

		if (mapping && mapping->pid == (__u32)pid && addr - mapping->start < mapping->size)
			found = mapping;
	}

	found = found ?: find_in_proc(pid, addr);
	if (!found)
		return NULL;

	*offset = addr - found->start + found->offset;
	return found->file;
}
