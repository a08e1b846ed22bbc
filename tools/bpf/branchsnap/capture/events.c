// SPDX-License-Identifier: GPL-2.0
/*
 * perf's event ftrace:function, which probes all functions where kprobe.multi is missing.
 *
 * Each CPU needs an event, and every call of a function goes through the list of them all.  An
 * event for each task would be worse: a child does not inherit its filter.
 */
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/internal.h"
#include "branchsnap.skel.h"

/* With many more, a timer interrupt would last until the next. */
#define MAX_EVENTS	128

/* Each CPU's event, or -1. */
static int *events, nr_events;
static char *filter;

/* ftrace would look up a name in all its functions, so give it their places in its list. */
static void make_filter(void)
{
	const char *before = "ip != ";
	size_t size;
	FILE *out = must(open_memstream(&filter, &size));

	for (int i = 0; i < nr_functions; i++) {
		if (serves_perf(functions[i].name)) {
			fprintf(out, "%s%d", before, functions[i].line);
			before = ",";
		}
	}

	fclose(out);
}

/* Return: a file descriptor, or -1. */
static int open_event(int cpu)
{
	struct perf_event_attr attr = {
		.size		= sizeof(attr),
		.type		= PERF_TYPE_TRACEPOINT,
		.config		= tracepoint_id("ftrace/function"),
		.config1	= skel->rodata->settings.tag,
		.sample_type	= PERF_SAMPLE_RAW,
		.disabled	= 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if ((fd < 0 && errno != ENODEV) ||
	    (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter)))
		die_without("probe the kernel's functions", "DYNAMIC_FTRACE");

	return fd;
}

/* The events cost little while they are off.  Have them so while the kernel patches its code. */
void switch_function_events(bool on)
{
	for (int cpu = 0; cpu < nr_events; cpu++)
		ioctl(events[cpu], on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void open_function_events(void)
{
	if (sysconf(_SC_NPROCESSORS_ONLN) > MAX_EVENTS)
		die("probing all functions on more than %d CPUs would stall this machine: %s",
		    MAX_EVENTS, "boot a kernel that has CONFIG_FPROBE");

	make_filter();
	events = must(calloc(libbpf_num_possible_cpus(), sizeof(*events)));
	for (; nr_events < libbpf_num_possible_cpus(); nr_events++)
		events[nr_events] = open_event(nr_events);
	switch_function_events(true);
}

/* @cpu may have come online.  If it has been offline meanwhile, its old event is dead for good. */
void trace_cpu(int cpu)
{
	int old;

	if (cpu >= nr_events)
		return;

	old = events[cpu];
	events[cpu] = open_event(cpu);
	close(old);
	ioctl(events[cpu], PERF_EVENT_IOC_ENABLE, 0);
}

void close_function_events(void)
{
	switch_function_events(false);
	while (nr_events)
		close(events[--nr_events]);
}
