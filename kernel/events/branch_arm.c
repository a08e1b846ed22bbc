// SPDX-License-Identifier: GPL-2.0
/*
 * Arming triggers, so that they hold the branch recorder for those who need it.
 *
 * A trigger holds only if three tests pass, none of which takes a branch.  Its kind's
 * hook is patched in, the kind has a user on this CPU, and a probe's site has a user.
 */
#include <linux/perf_branch_probe.h>
#include <linux/slab.h>
#include <linux/trace_events.h>

#include "branch.h"

DEFINE_STATIC_KEY_ARRAY_FALSE(perf_branch_hooks, PERF_BRANCH_NR_TRIGGERS);
DEFINE_PER_CPU(atomic_t [PERF_BRANCH_NR_TRIGGERS], perf_branch_hook_users);
DEFINE_PER_CPU(atomic_t [PERF_COUNT_SW_MAX], perf_branch_swevent_users);
atomic_t perf_branch_sites[1 << PERF_BRANCH_SITE_BITS];

/*
 * Patch in a trigger's hook.  The hook still holds only on the CPUs where its count
 * of users is not 0, because other events get empty stacks during a hold.
 * @tp is the tracepoint if @trigger is that kind, and otherwise NULL.
 */
static int perf_branch_arm(enum perf_branch_trigger trigger, struct tracepoint *tp)
{
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && tp)
		return tracepoint_arm_holds(tp);

	static_branch_inc(&perf_branch_hooks[trigger]);
	return 0;
}

static void perf_branch_disarm(enum perf_branch_trigger trigger, struct tracepoint *tp)
{
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && tp)
		tracepoint_disarm_holds(tp);
	else
		static_branch_dec(&perf_branch_hooks[trigger]);
}

/* The per-CPU count of users that the trigger's hook tests. */
static atomic_t __percpu *perf_branch_users_of(enum perf_branch_trigger trigger,
					       struct tracepoint *tp)
{
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && tp)
		return tracepoint_hold_users(tp);

	return &perf_branch_hook_users[trigger];
}

/* Add @delta users on every CPU. */
void perf_branch_count_all(enum perf_branch_trigger trigger, struct tracepoint *tp, int delta)
{
	atomic_t __percpu *users = perf_branch_users_of(trigger, tp);
	int cpu;

	for_each_possible_cpu(cpu)
		atomic_add(delta, per_cpu_ptr(users, cpu));
}

/**
 * perf_branch_arm_all - have triggers hold on every CPU, until perf_branch_disarm_all()
 * @trigger: their kind
 * @tp: which one, if that is PERF_BRANCH_AT_TRACEPOINT; otherwise NULL
 *
 * Context: may sleep, and takes the CPU hotplug lock.
 * Return: 0, or for a tracepoint -ENOMEM.
 */
int perf_branch_arm_all(enum perf_branch_trigger trigger, struct tracepoint *tp)
{
	int err = perf_branch_arm(trigger, tp);

	if (!err)
		perf_branch_count_all(trigger, tp, 1);

	return err;
}

void perf_branch_disarm_all(enum perf_branch_trigger trigger, struct tracepoint *tp)
{
	perf_branch_count_all(trigger, tp, -1);
	perf_branch_disarm(trigger, tp);
}

/* Add @delta users to the probes of the kind @trigger at @addr, or if that is 0 to all probes. */
void perf_branch_count_site(enum perf_branch_trigger trigger, unsigned long addr, int delta)
{
	if (addr)
		atomic_add(delta, perf_branch_site(trigger, addr));

	for (int i = 0; !addr && i < ARRAY_SIZE(perf_branch_sites); i++)
		atomic_add(delta, &perf_branch_sites[i]);
}

/**
 * struct perf_branch_probe - the trigger of an event, as it was when it was armed
 * @trigger: its kind
 * @tp: the tracepoint, or NULL for the other kinds
 * @nr_sites: how many of @sites are in use
 * @sites: for perf_branch_count_site()
 */
struct perf_branch_probe {
	enum perf_branch_trigger	trigger;
	struct tracepoint		*tp;
	unsigned int			nr_sites;
	unsigned long			sites[8];
};

/* The event of @probe has a probe of the kind @trigger at @addr, which is 0 if it is not known. */
void perf_branch_add_site(struct perf_branch_probe *probe, enum perf_branch_trigger trigger,
			  unsigned long addr)
{
	probe->trigger = trigger;
	if (probe->nr_sites < ARRAY_SIZE(probe->sites))
		probe->sites[probe->nr_sites++] = addr;
	else
		probe->sites[0] = 0;
}

static enum perf_branch_trigger perf_branch_counter_trigger(u64 config)
{
	switch (config) {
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

static struct perf_branch_probe perf_branch_probe_of(struct perf_event *event)
{
	struct perf_branch_probe probe = { };

	if (event->orig_type == PERF_TYPE_SOFTWARE)
		probe.trigger = perf_branch_counter_trigger(event->attr.config);

#ifdef CONFIG_EVENT_TRACING
	if (!event->tp_event)
		return probe;

	probe.tp = trace_event_tracepoint(event->tp_event);
	if (probe.tp)
		probe.trigger = PERF_BRANCH_AT_TRACEPOINT;
	if (IS_ENABLED(CONFIG_KPROBE_EVENTS) && (event->tp_event->flags & TRACE_EVENT_FL_KPROBE))
		trace_kprobe_branch_sites(event->tp_event, &probe);
	if (IS_ENABLED(CONFIG_FPROBE_EVENTS) && (event->tp_event->flags & TRACE_EVENT_FL_FPROBE))
		trace_fprobe_branch_sites(event->tp_event, &probe);
	if (IS_ENABLED(CONFIG_UPROBE_EVENTS) && (event->tp_event->flags & TRACE_EVENT_FL_UPROBE))
		trace_uprobe_branch_sites(event->tp_event, &probe);
#endif
	return probe;
}

/* The id of the hold that @event's trigger may have taken. */
const void *perf_branch_id_of(struct perf_event *event, struct pt_regs *regs)
{
#ifdef CONFIG_EVENT_TRACING
	if (event->tp_event && (event->tp_event->flags & TRACE_EVENT_FL_FPROBE))
		return __this_cpu_read(perf_branch_held.fprobe);
	if (event->tp_event)
		return (const void *)trace_event_tracepoint(event->tp_event) ?: regs;
#endif
	return regs;
}

static void perf_branch_count_sites(const struct perf_branch_probe *probe, int delta)
{
	for (int i = 0; i < probe->nr_sites; i++)
		perf_branch_count_site(probe->trigger, probe->sites[i], delta);
}

/* Arm the trigger of @probe, if it has one, and keep a copy of @probe in @armed. */
static int perf_branch_arm_probe(const struct perf_branch_probe *probe,
				 struct perf_branch_probe **armed)
{
	struct perf_branch_probe *copy __free(kfree) = NULL;
	int err;

	if (!probe->trigger)
		return 0;

	copy = kmemdup(probe, sizeof(*probe), GFP_KERNEL);
	err = copy ? perf_branch_arm(probe->trigger, probe->tp) : -ENOMEM;
	if (err)
		return err;

	perf_branch_count_sites(probe, 1);
	*armed = no_free_ptr(copy);
	return 0;
}

static void perf_branch_disarm_probe(struct perf_branch_probe *probe)
{
	perf_branch_count_sites(probe, -1);
	perf_branch_disarm(probe->trigger, probe->tp);
	kfree(probe);
}

/* A sampling event needs holds if the kernel's branches would overwrite those that it wants. */
int perf_branch_arm_event(struct perf_event *event)
{
	struct perf_branch_probe probe;

	if (!is_sampling_event(event) || perf_recorder->kernel == PERF_BRANCH_KERNEL_NEVER)
		return 0;

	/*
	 * Another event may make the CPU record the kernel.  These triggers come so soon
	 * after user space that a hold can still save a user-only event's branches.
	 */
	probe = perf_branch_probe_of(event);
	if (!(event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_KERNEL) &&
	    probe.trigger != PERF_BRANCH_AT_PAGE_FAULT && probe.trigger != PERF_BRANCH_AT_TIMER &&
	    probe.trigger != PERF_BRANCH_AT_UPROBE)
		return 0;

	return perf_branch_arm_probe(&probe, &event->branch_probe);
}

void perf_branch_disarm_event(struct perf_event *event)
{
	if (event->branch_probe)
		perf_branch_disarm_probe(event->branch_probe);
}

/* Its trigger holds only on the CPUs where @event or a child of it is running. */
void perf_branch_count_holder(struct perf_event *event, int delta)
{
	struct perf_branch_probe *probe = event->branch_probe;
	atomic_t __percpu *users;

	if (!probe)
		return;

	if (probe->trigger == PERF_BRANCH_AT_SWEVENT)
		users = &perf_branch_swevent_users[event->attr.config];
	else
		users = perf_branch_users_of(probe->trigger, probe->tp);

	atomic_add(delta, this_cpu_ptr(users));
}

/*
 * Arm the trigger of @event for the BPF program that has just been attached to it.
 * If that fails, detach the program.  Arming takes the CPU hotplug lock, so the
 * caller must not hold a perf context's mutex.
 */
int perf_branch_attach_prog(struct perf_event *event)
{
	struct perf_branch_probe probe = perf_branch_probe_of(event);
	int err = perf_branch_arm_probe(&probe, &event->branch_prog_probe);

	if (err)
		perf_event_free_bpf_prog(event);
	else if (probe.trigger)
		perf_branch_count_all(probe.trigger, probe.tp, 1);

	return err;
}

/* Call this before the program is detached, so that no other can be attached meanwhile. */
void perf_branch_detach_prog(struct perf_event *event)
{
	struct perf_branch_probe *probe = xchg(&event->branch_prog_probe, NULL);

	if (probe) {
		perf_branch_count_all(probe->trigger, probe->tp, -1);
		perf_branch_disarm_probe(probe);
	}
}
