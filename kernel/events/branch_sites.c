// SPDX-License-Identifier: GPL-2.0
/*
 * Which triggers hold the branch recorder, and for whom.
 */
#include <linux/mutex.h>
#include <linux/perf_branch_hold.h>
#include <linux/trace_events.h>

#include "branch.h"

DEFINE_STATIC_KEY_ARRAY_FALSE(perf_branch_sites, PERF_BRANCH_NR_SITES);

/* The users of PERF_BRANCH_AT_SWEVENT, by event. */
atomic_t perf_branch_swevents[PERF_COUNT_SW_MAX];

/* Protects perf_event::branch_site. */
static DEFINE_MUTEX(perf_branch_site_mutex);

/**
 * perf_branch_use_site - have every trigger of one kind take a hold
 * @site: the kind
 * @use: whether a user comes or goes
 *
 * Context: may sleep, and takes the CPU hotplug lock.
 */
void perf_branch_use_site(enum perf_branch_site site, bool use)
{
	if (use)
		static_branch_inc(&perf_branch_sites[site]);
	else
		static_branch_dec(&perf_branch_sites[site]);
}

#ifdef CONFIG_EVENT_TRACING
static struct tracepoint *perf_branch_tracepoint(struct perf_event *event)
{
	struct trace_event_call *call = event->tp_event;

	return call && (call->flags & TRACE_EVENT_FL_TRACEPOINT) ? call->tp : NULL;
}
#else
static struct tracepoint *perf_branch_tracepoint(struct perf_event *event)
{
	return NULL;
}
#endif

static enum perf_branch_site perf_branch_site_of(struct perf_event *event)
{
	if (perf_branch_tracepoint(event))
		return PERF_BRANCH_AT_TRACEPOINT;

#ifdef CONFIG_KPROBE_EVENTS
	if (event->tp_event && (event->tp_event->flags & TRACE_EVENT_FL_KPROBE))
		return trace_kprobe_on_func_return(event->tp_event) ? PERF_BRANCH_AT_KRETPROBE :
								      PERF_BRANCH_AT_KPROBE;
#endif

	if (event->orig_type != PERF_TYPE_SOFTWARE)
		return PERF_BRANCH_AT_NONE;

	switch (event->attr.config) {
	case PERF_COUNT_SW_PAGE_FAULTS:
		return PERF_BRANCH_AT_PAGE_FAULT;
	case PERF_COUNT_SW_CPU_CLOCK:
	case PERF_COUNT_SW_TASK_CLOCK:
		return PERF_BRANCH_AT_TIMER;
	case PERF_COUNT_SW_DUMMY:
		return PERF_BRANCH_AT_NONE;
	default:
		return PERF_BRANCH_AT_SWEVENT;
	}
}

static void perf_branch_use_trigger(struct perf_event *event, bool use)
{
	enum perf_branch_site site = event->branch_site;

	if (site == PERF_BRANCH_AT_SWEVENT)
		atomic_add(use ? 1 : -1, &perf_branch_swevents[event->attr.config]);

	if (site == PERF_BRANCH_AT_TRACEPOINT)
		tracepoint_use_holds(perf_branch_tracepoint(event), use);
	else
		perf_branch_use_site(site, use);
}

/**
 * perf_branch_hold_for - have an event's trigger take holds until it is freed
 * @event: an event that is nobody's child
 *
 * Context: may sleep.  The caller must hold no context's mutex.
 */
void perf_branch_hold_for(struct perf_event *event)
{
	guard(mutex)(&perf_branch_site_mutex);

	if (event->branch_site || !perf_branch_can_hold())
		return;

	WRITE_ONCE(event->branch_site, perf_branch_site_of(event));
	if (event->branch_site)
		perf_branch_use_trigger(event, true);
}

/* A software event needs holds if the way to its sample would be recorded. */
void perf_branch_sites_init(struct perf_event *event)
{
	bool kernel = event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_KERNEL;

	if (!is_sampling_event(event) || perf_recorder.kernel == PERF_BRANCH_KERNEL_NEVER)
		return;

	if (kernel || perf_recorder.kernel == PERF_BRANCH_KERNEL_ALWAYS)
		perf_branch_hold_for(event);
}

void perf_branch_sites_destroy(struct perf_event *event)
{
	if (event->branch_site)
		perf_branch_use_trigger(event, false);
}

/* Is the recorder held by the trigger that @event is being sampled for? */
bool perf_branch_held_for(struct perf_event *event, struct pt_regs *regs)
{
	enum perf_branch_site site = READ_ONCE((event->parent ?: event)->branch_site);

	switch (site) {
	case PERF_BRANCH_AT_NONE:
		return false;
	case PERF_BRANCH_AT_KPROBE:
	case PERF_BRANCH_AT_KRETPROBE:
		return perf_branch_is_held(BIT(site), NULL);
	case PERF_BRANCH_AT_TRACEPOINT:
		return perf_branch_is_held(BIT(site), perf_branch_tracepoint(event));
	default:
		return perf_branch_is_held(BIT(site), regs);
	}
}
