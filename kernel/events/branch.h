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
void perf_branch_read(struct perf_branch_reader *reader, unsigned long flags);
long perf_branch_copy(void *buf, u32 size, unsigned long flags, struct perf_branch_search *search);
long perf_branch_copy_none(void *buf, u32 size, unsigned long flags);
struct perf_branch_search *perf_branch_begin_search(struct perf_branch_search *search);

#ifdef CONFIG_PERF_BRANCH_CORE

/*
 * arch_perf_branch_mask() does not tell lockdep that interrupts are off, as that
 * would take branches.  Call this once the recorder is stopped, and before anything
 * that can be probed.  perf_branch_read() tells lockdep when they are on again.
 */
static __always_inline void perf_branch_trace_mask(unsigned long flags)
{
	if (!raw_irqs_disabled_flags(flags))
		trace_hardirqs_off();
}

#endif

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
 * @return_hook_at: optional: if @addr is inside a tracer of function returns, the
 *	address at which functions return into that tracer; otherwise 0
 * @progress: how far the search has come
 */
struct perf_branch_search {
	struct perf_branch_cut			cut;
	u64					filter;
	const struct perf_branch_recorder	*recorder;
	unsigned long				(*return_hook_at)(u64 addr);
	enum perf_branch_progress		progress;
};

bool perf_branch_cut(struct perf_branch_search *search, u64 from, u64 to, u32 types);
void perf_branch_cancel_hold(void);
void perf_branch_drop_hold(void);

int perf_branch_arm(enum perf_branch_trigger trigger, struct tracepoint *tp);
void perf_branch_disarm(enum perf_branch_trigger trigger, struct tracepoint *tp);
atomic_t __percpu *perf_branch_users_of(enum perf_branch_trigger trigger, struct tracepoint *tp);
int perf_branch_attach_prog(struct perf_event *event);
void perf_branch_detach_prog(struct perf_event *event);

/* Does the trigger that is running have the hold @id?  Interrupts must be masked. */
static __always_inline bool perf_branch_is_held(const void *id)
{
	return id && perf_branch_holder() == id && !raw_cpu_read(perf_branch_held.hidden);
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
static inline void perf_branch_drop_hold(void) { }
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

static inline void perf_branch_event_add(struct perf_event *event)
{
	if (unlikely(has_sw_branch_stack(event)))
		perf_branch_event_count(event, 1);
}

static inline void perf_branch_event_del(struct perf_event *event)
{
	if (unlikely(has_sw_branch_stack(event)))
		perf_branch_event_count(event, -1);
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
