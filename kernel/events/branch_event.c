// SPDX-License-Identifier: GPL-2.0
/*
 * Software events as users of the branch recorder.
 */
#include <linux/perf_branch.h>
#include <linux/timekeeping.h>

#include "branch.h"

/* The bits of a branch_sample_type that affect the recorder.  The rest affect only a sample. */
#define PERF_BRANCH_RECORDED	(PERF_BRANCH_TYPES | PERF_BRANCH_PRIVILEGES | \
				 PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_TYPE_SAVE)

/* For each of those bits, how many scheduled software events have it. */
static DEFINE_PER_CPU(unsigned int [PERF_SAMPLE_BRANCH_MAX_SHIFT], perf_branch_bit_users);

/**
 * struct perf_branch_frame - the one read that all events of a trigger share
 * @data: where the trigger builds its samples
 * @all: the entries for all the events.  @all.entries is NULL until they have been read.
 * @served: the widest filter for which those entries have no gap
 * @stack: the entries of the sample being built.  The arrays of @all come after them.
 */
struct perf_branch_frame {
	const struct perf_sample_data	*data;
	struct perf_branch_reader	all;
	u64				served;
	struct perf_branch_stack	stack;
};

/*
 * A trigger can fire inside another, and then ends first.  So each CPU's frames are a stack.
 * The last frame is not part of that, and keeps the entries of a timer interrupt.
 */
#define PERF_BRANCH_TIMER_FRAME	PERF_NR_CONTEXTS

static struct perf_branch_frame __percpu *perf_branch_frames[PERF_BRANCH_TIMER_FRAME + 1];
static DEFINE_PER_CPU(unsigned int, perf_branch_nr_frames);
static DEFINE_MUTEX(perf_branch_frames_mutex);

/* The frames' size depends on the recorder, so the first event allocates them.  They stay. */
static int perf_branch_alloc_frames(void)
{
	size_t size = sizeof(struct perf_branch_frame) +
		      perf_recorder->depth * (2 * sizeof(struct perf_branch_entry) + sizeof(u32));

	guard(mutex)(&perf_branch_frames_mutex);

	for (int i = 0; i < ARRAY_SIZE(perf_branch_frames); i++) {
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
	if (cpu->software || cpu->standby)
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
	frame->all.entries = NULL;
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
static void perf_branch_read_frame(struct perf_branch_frame *frame, struct perf_event *event,
				   struct pt_regs *regs)
{
	u64 software = __this_cpu_read(perf_branch_cpu.software);
	bool stack = perf_branch_filter() & PERF_SAMPLE_BRANCH_CALL_STACK;
	unsigned int depth = perf_recorder->depth;
#ifdef CONFIG_PERF_BRANCH_HOLD
	struct perf_branch_search search;
#endif
	bool gap = perf_branch_is_stopper(event) ? __this_cpu_read(perf_branch_cpu.paused) > 1 :
						   !perf_branch_was_running();

	frame->served = perf_branch_filter();
	frame->all = (struct perf_branch_reader) {
		.entries	= frame->stack.entries + depth,
		.types		= (u32 *)(frame->stack.entries + 2 * depth),
		.room		= depth,
		.filter		= perf_branch_in_mode(software, stack),
	};

#ifdef CONFIG_PERF_BRANCH_HOLD
	if (perf_branch_holder() && perf_branch_is_held(perf_branch_id_of(event, regs))) {
		frame->all.search = perf_branch_begin_search(&search);
		gap = false;
	} else if (event->orig_type == PERF_TYPE_SOFTWARE &&
		   event->attr.config == PERF_COUNT_SW_PAGE_FAULTS) {
		/* Preemption has ended the fault's hold, so only perf's own way is left. */
		gap = true;
	}
#endif

	/* If the recorder had stopped for another reason, it lacks the kernel's way here. */
	if (gap && perf_branch_has_kernel())
		frame->served &= ~PERF_SAMPLE_BRANCH_KERNEL;

	perf_recorder->read(&frame->all);
}

static void perf_branch_fill(struct perf_branch_frame *frame, struct perf_event *event,
			     struct pt_regs *regs)
{
	unsigned long flags = arch_perf_branch_mask();

	if (!perf_branch_on() || perf_branch_stale()) {
		arch_perf_branch_unmask(flags);
		frame->served = 0;
		return;
	}

	perf_branch_pause();
	scoped_guard(perf_branch_masked, flags)
		perf_branch_read_frame(frame, event, regs);
	perf_branch_resume(flags);
}

#ifdef CONFIG_PERF_BRANCH_HOLD

/* The timer interrupt takes less than this to reach a clock event. */
#define PERF_BRANCH_TIMER_SLACK	(10 * NSEC_PER_USEC)

static bool perf_branch_is_clock(struct perf_event *event)
{
	return has_branch_stack(event) && is_sampling_event(event) &&
	       event->orig_type == PERF_TYPE_SOFTWARE &&
	       (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
		event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

static void perf_branch_find_due_clock(struct perf_event *event, void *due)
{
	if (perf_branch_is_clock(event) &&
	    hrtimer_get_softexpires(&event->hw.hrtimer) <=
	    ktime_get_mono_fast_ns() + PERF_BRANCH_TIMER_SLACK)
		*(struct perf_event **)due = event;
}

/*
 * The timer interrupt with @regs has a hold.  If that lasted until the clock events ran, all
 * other users would lose the rest of the interrupt.  So read the entries now, and release it.
 */
void __perf_branch_enter_timer(struct pt_regs *regs)
{
	struct perf_event *due = NULL;

	/* On arm64, a pseudo-NMI has a hold too if it comes while the timer is due. */
	if (!in_nmi())
		perf_iterate_this_cpu(perf_branch_find_due_clock, &due);

	if (due) {
		perf_branch_fill(this_cpu_ptr(perf_branch_frames[PERF_BRANCH_TIMER_FRAME]), due,
				 regs);
		__this_cpu_write(perf_branch_held.timer, regs);
	}

	perf_branch_release(regs);
}

/* By the time that a clock event runs, the interrupt's own branches have filled the recorder. */
static bool perf_branch_needs_timer_frame(struct perf_event *event)
{
	return perf_branch_is_clock(event) && __this_cpu_read(perf_branch_cpu.records_kernel);
}

static struct perf_branch_frame *perf_branch_timer_frame(struct pt_regs *regs)
{
	if (__this_cpu_read(perf_branch_held.timer) != regs)
		return NULL;

	return this_cpu_ptr(perf_branch_frames[PERF_BRANCH_TIMER_FRAME]);
}

#else

static bool perf_branch_needs_timer_frame(struct perf_event *event) { return false; }
static struct perf_branch_frame *perf_branch_timer_frame(struct pt_regs *regs) { return NULL; }

#endif /* CONFIG_PERF_BRANCH_HOLD */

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

	if (perf_branch_needs_timer_frame(event))
		frame = perf_branch_timer_frame(regs);
	else if (!frame->all.entries)
		perf_branch_fill(frame, event, regs);
	if (!frame)
		return pushed;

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
