/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the branch recorder's files share, and their hooks in core.c.
 */
#ifndef _KERNEL_EVENTS_BRANCH_H
#define _KERNEL_EVENTS_BRANCH_H

#include <linux/cleanup.h>
#include <linux/perf_branch.h>
#include <linux/perf_branch_hold.h>

/* The registered recorder.  Until there is one, this points to a table of NULL operations. */
extern const struct perf_branch_recorder *perf_recorder;

/* The part of the software events' requests, @software, that is about a @stack or a history. */
static inline u64 perf_branch_in_mode(u64 software, bool stack)
{
	if (!stack)
		return software & ~PERF_SAMPLE_BRANCH_CALL_STACK;

	return (software & PERF_SAMPLE_BRANCH_TYPE_SAVE) | PERF_SAMPLE_BRANCH_CALL_STACK |
	       PERF_SAMPLE_BRANCH_USER;
}

void perf_branch_reprogram(void);
void perf_branch_snapshot_init(void);
long perf_branch_pad(void *buf, u32 size, int nr);
void perf_iterate_this_cpu(void (*func)(struct perf_event *event, void *data), void *data);

static inline bool perf_branch_enters(const struct perf_branch_recorder *recorder, u64 to,
				      unsigned long func)
{
	return recorder->enters ? recorder->enters(to, func) : to == func;
}

#ifdef CONFIG_PERF_BRANCH_CORE

static __always_inline bool perf_branch_trace_mask(unsigned long flags)
{
	if (raw_irqs_disabled_flags(flags))
		return false;

	trace_hardirqs_off();
	return true;
}

static __always_inline void perf_branch_trace_unmask(bool were_on)
{
	if (were_on)
		trace_hardirqs_on();
}

/*
 * arch_perf_branch_mask() does not tell lockdep that interrupts are off, as that would take
 * branches.  Once the recorder is stopped, put this guard around anything that can be probed.
 */
DEFINE_CLASS(perf_branch_masked, bool, perf_branch_trace_unmask(_T), perf_branch_trace_mask(flags),
	     unsigned long flags)
DEFINE_CLASS_IS_UNCONDITIONAL(perf_branch_masked);

/* Does the history have kernel branches, so that it is wrong if the recorder has stopped early? */
static __always_inline bool perf_branch_has_kernel(void)
{
	u64 bits = PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_CALL_STACK;

	return raw_cpu_read(perf_branch_cpu.records_kernel) &&
	       (perf_branch_filter() & bits) == PERF_SAMPLE_BRANCH_KERNEL;
}

/* In the outermost pause: did the recorder run until that began? */
static __always_inline bool perf_branch_stopped_by_us(void)
{
	return raw_cpu_read(perf_branch_cpu.restart) && !raw_cpu_read(perf_branch_cpu.frozen);
}

/* The same in any pause. */
static __always_inline bool perf_branch_was_running(void)
{
	return raw_cpu_read(perf_branch_cpu.paused) == 1 && perf_branch_stopped_by_us();
}

/* The filter has changed, or an event has come, gone or been kept waiting. */
static __always_inline void perf_branch_recheck(void)
{
	barrier();
	raw_cpu_write(perf_branch_cpu.as_asked, false);
}

/* The events of a user who could load a tracing program have a say in what snapshots show. */
static inline void perf_branch_note_user(struct perf_event *event)
{
	if (event->parent)
		event->attach_state |= event->parent->attach_state & PERF_ATTACH_SNAPSHOTS;
	else if (ns_capable_noaudit(&init_user_ns, CAP_PERFMON) ||
		 ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN))
		event->attach_state |= PERF_ATTACH_SNAPSHOTS;
}

/* Does the CPU itself stop the recorder for @event?  An overflow does, and x86's debug trap. */
static inline bool perf_branch_is_stopper(struct perf_event *event)
{
	return !is_software_event(event) || event->attr.type == PERF_TYPE_BREAKPOINT;
}

/**
 * struct perf_branch_overflow - the BPF program that handles an overflow on this CPU
 * @trigger: the id of its event's hold, or PERF_BRANCH_STOPPER, or NULL if none is running
 * @bpf_ctx: current->bpf_ctx while it runs.  A program that is nested in it has another.
 */
struct perf_branch_overflow {
	const void		*trigger;
	struct bpf_run_ctx	*bpf_ctx;
};

DECLARE_PER_CPU(struct perf_branch_overflow, perf_branch_overflow);

#define PERF_BRANCH_STOPPER	((const void *)1)

/* Call this with @event before its BPF program runs, and with NULL afterwards. */
static inline void perf_branch_note_overflow(struct perf_event *event, const void *regs)
{
#ifdef CONFIG_BPF_SYSCALL
	const void *trigger = event && perf_branch_is_stopper(event) ? PERF_BRANCH_STOPPER : regs;

	__this_cpu_write(perf_branch_overflow.bpf_ctx, current->bpf_ctx);
	barrier();
	__this_cpu_write(perf_branch_overflow.trigger, trigger);
#endif
}

#else

static inline void perf_branch_recheck(void) { }
static inline void perf_branch_note_user(struct perf_event *event) { }
static inline void perf_branch_note_overflow(struct perf_event *event, const void *regs) { }

#endif /* CONFIG_PERF_BRANCH_CORE */

#ifdef CONFIG_PERF_BRANCH_HOLD

enum perf_branch_progress {
	PERF_BRANCH_BEFORE_CUT,		/* the entries so far are the tracer's */
	PERF_BRANCH_AT_CUT,		/* the next entry may be the traced code's */
	PERF_BRANCH_PAST_CUT,		/* the traced code's last entry has been found */
	PERF_BRANCH_CUT_LOST,		/* the recorder does not have that entry */
};

/**
 * struct perf_branch_search - the search for a cut, from the newest entry back
 * @cut: what to look for
 * @filter: what the entries were recorded with
 * @recorder: for what it knows of the architecture's code
 * @regs: the hold's id.  If the trigger is an exception, that must be its registers.
 * @return_hook_at: optional: if @addr is inside a tracer of function returns, the
 *	address at which functions return into that tracer; otherwise 0
 * @progress: how far the search has come
 * @resume: if not 0, the read ends where the previous trigger has gone on with the traced code.
 *	This is the low half of that address.
 */
struct perf_branch_search {
	struct perf_branch_cut			cut;
	u64					filter;
	const struct perf_branch_recorder	*recorder;
	struct pt_regs				*regs;
	unsigned long				(*return_hook_at)(u64 addr);
	enum perf_branch_progress		progress;
	u32					resume;
};

struct perf_branch_search *perf_branch_begin_search(struct perf_branch_search *search);
bool perf_branch_search_on(struct perf_branch_search *search, u64 from, u64 to, u32 types);
void perf_branch_cancel_hold(void);

/* After a read: was the traced code's last branch there?  @search is NULL if none was needed. */
static __always_inline bool perf_branch_has_found(const struct perf_branch_search *search)
{
	return !search || search->progress == PERF_BRANCH_PAST_CUT;
}

int perf_branch_arm_event(struct perf_event *event);
void perf_branch_disarm_event(struct perf_event *event);
void perf_branch_count_holder(struct perf_event *event, int delta);
int perf_branch_attach_prog(struct perf_event *event);
void perf_branch_detach_prog(struct perf_event *event);
const void *perf_branch_id_of(struct perf_event *event, struct pt_regs *regs);

/* Does the trigger that is running have the hold @id?  Interrupts must be masked. */
static __always_inline bool perf_branch_is_held(const void *id)
{
	return id && perf_branch_holder() == id && !raw_cpu_read(perf_branch_held.hidden);
}

static __always_inline bool perf_branch_held_in_time(void)
{
	return raw_cpu_read(perf_branch_held.was_running) || !perf_branch_has_kernel();
}

/* May a BPF program read the hold @id?  A timer's callback has the id of one that it interrupts. */
static __always_inline bool perf_branch_can_read(const void *id)
{
	return perf_branch_is_held(id) && perf_branch_held_in_time() &&
	       raw_cpu_read(perf_branch_held.level) == interrupt_context_level();
}

/* For each software counter, how many running events need holds from it on this CPU. */
DECLARE_PER_CPU(atomic_t [PERF_COUNT_SW_MAX], perf_branch_swevent_users);

/* The hook at the top of @func, which counts the software event @event_id. */
static __always_inline void perf_branch_hold_swevent(u32 event_id, struct pt_regs *regs, void *func)
{
	if (static_branch_unlikely(&perf_branch_hooks[PERF_BRANCH_AT_SWEVENT]) &&
	    likely(raw_cpu_read(perf_branch_swevent_users[event_id].counter)))
		perf_branch_hold(regs, perf_branch_entering(func, func));
}

#else

static inline void perf_branch_cancel_hold(void) { }
static inline bool perf_branch_has_found(const struct perf_branch_search *search) { return true; }
static inline bool perf_branch_can_read(const void *id) { return false; }
static inline int perf_branch_arm_event(struct perf_event *event) { return 0; }
static inline void perf_branch_disarm_event(struct perf_event *event) { }
static inline void perf_branch_count_holder(struct perf_event *event, int delta) { }
static inline int perf_branch_attach_prog(struct perf_event *event) { return 0; }
static inline void perf_branch_detach_prog(struct perf_event *event) { }
static inline void perf_branch_hold_swevent(u32 event_id, struct pt_regs *regs, void *func) { }

#endif /* CONFIG_PERF_BRANCH_HOLD */

/* Is this a software event that asks for branches? */
static inline bool has_sw_branch_stack(struct perf_event *event)
{
	return has_branch_stack(event) && (event->pmu->capabilities & PERF_PMU_CAP_SW_BRANCHES);
}

#ifdef CONFIG_PERF_BRANCH_RECORDER

int perf_branch_event_init(struct perf_event *event);
void perf_branch_event_destroy(struct perf_event *event);
void perf_branch_event_count(struct perf_event *event, int delta);
void perf_branch_set_guest(bool loaded);
bool perf_branch_push(const struct perf_sample_data *data);
void perf_branch_pop(void);
bool perf_branch_sample(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs);
struct pmu *perf_branch_before_resched(void);

static inline bool perf_branch_has_events(void)
{
	return raw_cpu_read(perf_branch_cpu.software);
}

/*
 * Mark the context switch even if the recorder was off for @prev.  If the next task's
 * events turn the recorder on, that task's saved call stack must be restored.
 */
static inline void perf_branch_before_sched_in(struct task_struct *prev)
{
	__this_cpu_write(perf_branch_cpu.owner, prev);
}

/* The cache from which each task of @event gets room for its saved call stack. */
static inline struct kmem_cache *perf_branch_task_cache(struct perf_event *event)
{
	return has_sw_branch_stack(event) ? perf_recorder->stack_cache : event->pmu->task_ctx_cache;
}

#else

static inline int perf_branch_event_init(struct perf_event *event) { return -EOPNOTSUPP; }
static inline void perf_branch_event_destroy(struct perf_event *event) { }
static inline void perf_branch_event_count(struct perf_event *event, int delta) { }
static inline void perf_branch_set_guest(bool loaded) { }
static inline bool perf_branch_push(const struct perf_sample_data *data) { return false; }
static inline void perf_branch_pop(void) { }
static inline struct pmu *perf_branch_before_resched(void) { return NULL; }
static inline bool perf_branch_has_events(void) { return false; }
static inline void perf_branch_before_sched_in(struct task_struct *prev) { }

static inline struct kmem_cache *perf_branch_task_cache(struct perf_event *event)
{
	return event->pmu->task_ctx_cache;
}

static inline bool perf_branch_sample(struct perf_event *event, struct perf_sample_data *data,
				      struct pt_regs *regs)
{
	return false;
}

#endif /* CONFIG_PERF_BRANCH_RECORDER */

/* @event has been scheduled in (@delta is 1) or out (-1) on this CPU. */
static inline void perf_branch_event_sched(struct perf_event *event, int delta)
{
	if (likely(!has_branch_stack(event)))
		return;

	if (has_sw_branch_stack(event))
		perf_branch_event_count(event, delta);
	perf_branch_recheck();
}

static __always_inline void perf_branch_pop_if(bool pushed)
{
	if (unlikely(pushed))
		perf_branch_pop();
}

/* To the end of the scope, all samples that are built in @data share one read. */
DEFINE_CLASS(perf_branch_shared, bool, perf_branch_pop_if(_T),
	     unlikely(perf_branch_has_events()) && perf_branch_push(data),
	     struct perf_sample_data *data)

/* To the end of the scope, software events can be rescheduled without losing the call stack. */
DEFINE_CLASS(perf_branch_resched, struct pmu *, _T ? perf_pmu_enable(_T) : (void)0,
	     perf_branch_before_resched(), void)

/* Give @data its branch stack, which is valid to the end of the scope. */
DEFINE_CLASS(perf_branch_sample, bool, perf_branch_pop_if(_T),
	     has_branch_stack(event) && perf_branch_sample(event, data, regs),
	     struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)

#endif /* _KERNEL_EVENTS_BRANCH_H */
