// SPDX-License-Identifier: GPL-2.0
/*
 * Software events as users of the branch recorder.
 */
#include <linux/perf_branch.h>
#include <linux/trace_events.h>

#include "branch.h"

/* The bits of a branch_sample_type that affect the recorder.  The rest affect only a sample. */
#define PERF_BRANCH_RECORDED	(PERF_BRANCH_TYPES | PERF_BRANCH_PRIVILEGES | \
				 PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_TYPE_SAVE)

/* For each of those bits, how many scheduled software events have it. */
static DEFINE_PER_CPU(unsigned int [PERF_SAMPLE_BRANCH_MAX_SHIFT], perf_branch_bit_users);

/**
 * struct perf_branch_frame - the one read that all events of a trigger share
 * @data: where the trigger builds its samples
 * @all: the entries for all the events.  @all.room is 0 until they have been read.
 * @served: the widest filter for which those entries have no gap
 * @stack: the entries of the sample being built.  The arrays of @all come after them.
 */
struct perf_branch_frame {
	const struct perf_sample_data	*data;
	struct perf_branch_reader	all;
	u64				served;
	struct perf_branch_stack	stack;
};

/* A trigger can fire inside another, and then ends first.  So each CPU's frames are a stack. */
static struct perf_branch_frame __percpu *perf_branch_frames[PERF_NR_CONTEXTS];
static DEFINE_PER_CPU(unsigned int, perf_branch_nr_frames);
static DEFINE_MUTEX(perf_branch_frames_mutex);

#ifdef CONFIG_PERF_BRANCH_HOLD

DEFINE_PER_CPU(atomic_t [PERF_COUNT_SW_MAX], perf_branch_swevent_users);

static struct tracepoint *perf_branch_tracepoint(struct perf_event *event)
{
#ifdef CONFIG_EVENT_TRACING
	if (event->tp_event)
		return trace_event_tracepoint(event->tp_event);
#endif
	return NULL;
}

static enum perf_branch_trigger perf_branch_trigger_of(struct perf_event *event)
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

/* The id of the hold that @event's trigger may have taken. */
static const void *perf_branch_id_of(struct perf_event *event, struct pt_regs *regs)
{
	if (!perf_branch_holder() || !perf_branch_trigger_of(event->parent ?: event))
		return NULL;

	return (const void *)perf_branch_tracepoint(event) ?: regs;
}

/* A sampling event needs holds if the kernel's branches on the way to its sample are recorded. */
static int perf_branch_arm_event(struct perf_event *event)
{
	enum perf_branch_trigger trigger = perf_branch_trigger_of(event);
	bool needed = perf_recorder->kernel == PERF_BRANCH_KERNEL_ALWAYS ||
		      (event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_KERNEL);
	int err;

	/*
	 * Another event may make the CPU record the kernel.  These two triggers come so
	 * soon after user space that a hold can still save a user-only event's branches.
	 */
	needed |= trigger == PERF_BRANCH_AT_PAGE_FAULT || trigger == PERF_BRANCH_AT_TIMER;

	if (!trigger || !needed || !is_sampling_event(event) ||
	    perf_recorder->kernel == PERF_BRANCH_KERNEL_NEVER)
		return 0;

	err = perf_branch_arm(trigger, perf_branch_tracepoint(event));
	if (!err)
		event->branch_trigger = trigger;

	return err;
}

static void perf_branch_disarm_event(struct perf_event *event)
{
	if (event->branch_trigger)
		perf_branch_disarm(event->branch_trigger, perf_branch_tracepoint(event));
}

/* Its trigger holds only on the CPUs where @event or a child of it is running. */
static void perf_branch_count_holder(struct perf_event *event, int delta)
{
	atomic_t __percpu *users;

	if (!event->branch_trigger)
		return;

	if (event->branch_trigger == PERF_BRANCH_AT_SWEVENT)
		users = &perf_branch_swevent_users[event->attr.config];
	else
		users = perf_branch_users_of(event->branch_trigger, perf_branch_tracepoint(event));

	atomic_add(delta, this_cpu_ptr(users));
}

/*
 * Arm the trigger of @event for the BPF program that has just been attached to it.
 * If that fails, detach the program.  Arming takes the CPU hotplug lock, so the
 * caller must not hold a perf context's mutex.
 */
int perf_branch_attach_prog(struct perf_event *event)
{
	enum perf_branch_trigger trigger = perf_branch_trigger_of(event);
	int err = trigger ? perf_branch_arm_all(trigger, perf_branch_tracepoint(event)) : 0;

	if (err)
		perf_event_free_bpf_prog(event);
	else
		event->branch_prog_trigger = trigger;

	return err;
}

/* Call this before the program is detached, so that no other can be attached meanwhile. */
void perf_branch_detach_prog(struct perf_event *event)
{
	enum perf_branch_trigger trigger = event->branch_prog_trigger;

	event->branch_prog_trigger = PERF_BRANCH_AT_NONE;
	if (trigger)
		perf_branch_disarm_all(trigger, perf_branch_tracepoint(event));
}

#else

static int perf_branch_arm_event(struct perf_event *event) { return 0; }
static void perf_branch_disarm_event(struct perf_event *event) { }
static void perf_branch_count_holder(struct perf_event *event, int delta) { }

#endif /* CONFIG_PERF_BRANCH_HOLD */

/* The frames' size depends on the recorder, so the first event allocates them.  They stay. */
static int perf_branch_alloc_frames(void)
{
	size_t size = sizeof(struct perf_branch_frame) +
		      perf_recorder->depth * (2 * sizeof(struct perf_branch_entry) + sizeof(u32));

	guard(mutex)(&perf_branch_frames_mutex);

	for (int i = 0; i < PERF_NR_CONTEXTS; i++) {
		if (!perf_branch_frames[i])
			perf_branch_frames[i] = __alloc_percpu(size, sizeof(u64));
		if (!perf_branch_frames[i])
			return -ENOMEM;
	}

	return 0;
}

static int perf_branch_check_filter(u64 filter)
{
	if (!perf_recorder->read || !perf_recorder->reserve ||
	    !(filter & PERF_BRANCH_PRIVILEGES) || (filter & PERF_SAMPLE_BRANCH_COUNTERS))
		return -EOPNOTSUPP;

	if (!(filter & PERF_SAMPLE_BRANCH_CALL_STACK))
		return filter & PERF_BRANCH_TYPES ? 0 : -EOPNOTSUPP;

	/* The kernel's calls and returns do not pair up across a context switch. */
	if (!perf_recorder->stack_cache || (filter & PERF_SAMPLE_BRANCH_KERNEL))
		return -EOPNOTSUPP;

	return filter & (PERF_BRANCH_TYPES | PERF_BRANCH_TX) ? -EINVAL : 0;
}

static int perf_branch_reserve(struct perf_event *event)
{
	u64 filter = event->attr.branch_sample_type;
	int err;

	err = perf_branch_check_filter(filter) ?: perf_branch_alloc_frames() ?:
	      perf_recorder->reserve(filter, event->cpu);
	if (err)
		return err;

	event->attach_state |= PERF_ATTACH_RECORDER;
	return perf_branch_arm_event(event);
}

/* Admit a software event that asks for branches.  Its children share its reservation. */
int perf_branch_event_init(struct perf_event *event)
{
	int err = event->parent ? 0 : perf_branch_reserve(event);

	if (!err && branch_sample_call_stack(event))
		event->attach_state |= PERF_ATTACH_TASK_DATA;

	return err;
}

void perf_branch_event_destroy(struct perf_event *event)
{
	perf_branch_disarm_event(event);

	if (event->attach_state & PERF_ATTACH_RECORDER)
		perf_recorder->release();
}

/* @event has been scheduled in (@delta is 1) or out (-1) on this CPU. */
void perf_branch_event_count(struct perf_event *event, int delta)
{
	unsigned long bits = event->attr.branch_sample_type & PERF_BRANCH_RECORDED;
	struct perf_branch_cpu *cpu = this_cpu_ptr(&perf_branch_cpu);
	unsigned int *users = this_cpu_ptr(perf_branch_bit_users);
	unsigned long software = cpu->software;
	int bit;

	perf_branch_count_holder(event->parent ?: event, delta);

	/* A stack is always user-only.  Its USER bit must not widen another event's history. */
	if (branch_sample_call_stack(event))
		bits &= ~PERF_BRANCH_PRIVILEGES;

	for_each_set_bit(bit, &bits, PERF_SAMPLE_BRANCH_MAX_SHIFT) {
		users[bit] += delta;
		__assign_bit(bit, &software, users[bit]);
	}

	if (software != cpu->software) {
		cpu->software = software;
		perf_branch_reprogram();
	}
}

/* Software events stay scheduled while a guest has the PMU, but lose the recorder. */
void perf_branch_set_guest(bool loaded)
{
	struct perf_branch_cpu *cpu = this_cpu_ptr(&perf_branch_cpu);

	cpu->guest = loaded;
	if (cpu->software)
		perf_branch_reprogram();
}

/* The top frame if it belongs to the trigger that builds its samples in @data, or else NULL. */
static struct perf_branch_frame *perf_branch_frame_of(const struct perf_sample_data *data)
{
	unsigned int nr = __this_cpu_read(perf_branch_nr_frames);
	struct perf_branch_frame *frame = nr ? this_cpu_ptr(perf_branch_frames[nr - 1]) : NULL;

	return frame && frame->data == data ? frame : NULL;
}

/* Give the trigger with @data a frame.  Return true if perf_branch_pop() must follow. */
bool perf_branch_push(const struct perf_sample_data *data)
{
	struct perf_branch_frame *frame;

	if (__this_cpu_read(perf_branch_nr_frames) == PERF_NR_CONTEXTS)
		return false;

	frame = this_cpu_ptr(perf_branch_frames[this_cpu_inc_return(perf_branch_nr_frames) - 1]);
	barrier();
	frame->all.room = 0;
	frame->data = data;
	return true;
}

void perf_branch_pop(void)
{
	/* An NMI inside the next push must not find an old @data here that matches its own. */
	this_cpu_ptr(perf_branch_frames[__this_cpu_read(perf_branch_nr_frames) - 1])->data = NULL;
	barrier();
	this_cpu_dec(perf_branch_nr_frames);
}

/* Read what any of this CPU's software events may want, for the trigger of @event. */
static void perf_branch_fill(struct perf_branch_frame *frame, struct perf_event *event,
			     struct pt_regs *regs)
{
	unsigned long flags = arch_perf_branch_mask();
	unsigned int depth = perf_recorder->depth;
#ifdef CONFIG_PERF_BRANCH_HOLD
	struct perf_branch_search search;
#endif
	u64 software = __this_cpu_read(perf_branch_cpu.software);
	bool stack = perf_branch_filter() & PERF_SAMPLE_BRANCH_CALL_STACK;
	bool gap = perf_branch_paused() && !stack;

	if (!perf_branch_on() || perf_branch_stale()) {
		arch_perf_branch_unmask(flags);
		frame->served = 0;
		return;
	}

	perf_branch_pause();
	perf_branch_trace_mask(flags);

	frame->served = perf_branch_filter();
	frame->all = (struct perf_branch_reader) {
		.entries	= frame->stack.entries + depth,
		.types		= (u32 *)(frame->stack.entries + 2 * depth),
		.room		= depth,
		.filter		= perf_branch_in_mode(software, stack),
	};

#ifdef CONFIG_PERF_BRANCH_HOLD
	if (perf_branch_is_held(perf_branch_id_of(event, regs))) {
		frame->all.search = perf_branch_begin_search(&search);
		gap = false;
	}
#endif

	/* Inside another user's pause, the kernel branches that led here were not recorded. */
	if (gap && perf_recorder->kernel != PERF_BRANCH_KERNEL_NEVER)
		frame->served &= ~PERF_SAMPLE_BRANCH_KERNEL;

	perf_branch_read(&frame->all, flags);
}

/* Give @data its branch stack.  Return true if perf_branch_pop() must follow its use. */
bool perf_branch_sample(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	struct perf_branch_reader reader = { .filter = event->attr.branch_sample_type };
	bool pushed = !perf_branch_frame_of(data) && perf_branch_push(data);
	struct perf_branch_frame *frame = perf_branch_frame_of(data);

	/*
	 * Leave the stack empty if triggers are nested too deeply for a frame, or if
	 * @event's task is not the running one, as with sched_stat_* tracepoints.
	 */
	if (!frame || READ_ONCE(event->oncpu) != smp_processor_id())
		return pushed;

	if (!frame->all.room)
		perf_branch_fill(frame, event, regs);

	frame->stack.hw_idx = -1ULL;

	/* Give all the branches that the event wants or none, as it could not see the gaps. */
	if (perf_branch_covers(frame->served, reader.filter) &&
	    perf_branch_covers(frame->all.filter, reader.filter)) {
		reader.entries = frame->stack.entries;
		reader.room = min(perf_recorder->depth, event->attr.sample_max_stack);
		perf_branch_select(&reader, &frame->all);

		/* A history has no index, as its newest slots may have been dropped. */
		if (branch_sample_call_stack(event))
			frame->stack.hw_idx = frame->all.hw_idx;
	}

	frame->stack.nr = reader.nr;
	perf_sample_save_brstack(data, event, &frame->stack, NULL);
	return pushed;
}
