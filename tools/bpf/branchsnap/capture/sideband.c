// SPDX-License-Identifier: GPL-2.0
/*
 * What perf tells us beside the records: the symbols of code that the kernel generates, such as
 * the trampolines of our own probes, and the mappings of processes.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include "capture/internal.h"

#define BUFFER_SIZE	(64 << 10)

/* A PERF_RECORD_KSYMBOL. */
struct ksymbol_event {
	struct perf_event_header header;
	__u64 addr;
	__u32 size;
	__u16 type, flags;
	char name[];
};

static struct perf_buffer *buffer;

/* A symbol stays until other code takes its place, as records of its time may still come. */
static void take_ksymbol(const struct ksymbol_event *event)
{
	struct ksym ksym = { .addr = event->addr, .object = generated_object() };

	if (!event->size || event->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		return;

	ksym.name = must(strdup(event->name));
	replace_ksyms(event->addr, event->addr + event->size, &ksym, 1);
}

static enum bpf_perf_event_ret on_event(void *ctx, int cpu, struct perf_event_header *header)
{
	if (header->type == PERF_RECORD_KSYMBOL)
		take_ksymbol((void *)header);
	else
		take_mapping(header);

	return LIBBPF_PERF_EVENT_CONT;
}

/* Return: a file descriptor that is readable when read_sideband() should not wait any longer. */
int open_sideband(bool mappings)
{
	struct perf_event_attr attr = {
		.size			= sizeof(attr),
		.type			= PERF_TYPE_SOFTWARE,
		.config			= PERF_COUNT_SW_BPF_OUTPUT,
		.sample_type		= PERF_SAMPLE_TIME,
		.sample_id_all		= 1,
		.ksymbol		= 1,
		.mmap			= mappings,
		.mmap2			= mappings,
		.build_id		= mappings,
		.task			= mappings,
		.watermark		= 1,
		.wakeup_watermark	= BUFFER_SIZE / 4,
	};
	int map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, NULL, sizeof(int), sizeof(int),
				 libbpf_num_possible_cpus(), NULL);

	buffer = perf_buffer__new_raw(map, BUFFER_SIZE / getpagesize() ?: 1, &attr, on_event, NULL,
				      NULL);
	if (!buffer)
		die_without("open a perf event", "PERF_EVENTS");

	return perf_buffer__epoll_fd(buffer);
}

void read_sideband(void)
{
	perf_buffer__consume(buffer);
}
