// SPDX-License-Identifier: GPL-2.0
/*
 * Holds on the branch recorder at tracepoints, and the addresses of return tracers.
 */
#include <linux/bpf_branch.h>
#include <linux/ftrace.h>
#include <linux/kallsyms.h>
#include <linux/mutex.h>
#include <linux/perf_branch_hold.h>
#include <linux/rethook.h>
#include <linux/slab.h>
#include <linux/syscalls.h>
#include <linux/trace_events.h>
#include <linux/tracepoint.h>

#include <trace/events/syscalls.h>

/**
 * struct tracepoint_holds - the state of a tracepoint whose hook is armed
 * @users: for each CPU, how many events and programs need holds there
 * @tp: the tracepoint, whose address is the id of its holds
 * @armed: how many events and programs keep the hook patched in
 * @rcu: for freeing this
 */
struct tracepoint_holds {
	atomic_t __percpu	*users;
	struct tracepoint	*tp;
	unsigned int		armed;
	struct rcu_head		rcu;
};

/* Protects tracepoint::branch_holds and tracepoint_holds::armed. */
static DEFINE_MUTEX(tracepoint_holds_mutex);

/* The hook in a tracepoint's iterator.  Return true if the release must follow. */
noinstr bool perf_branch_hold_tracepoint(struct tracepoint_holds *holds)
{
	struct tracepoint *tp = holds->tp;

	if (likely(raw_cpu_read(holds->users->counter)) &&
	    likely(perf_branch_hold(tp, perf_branch_entering(tp->iterator,
							     perf_branch_hold_tracepoint))))
		return true;

	if (perf_branch_holder() != tp)
		return false;

	/* The tracepoint has fired inside its own hold, which this hit must not read or end. */
	perf_branch_hide();
	return true;
}
EXPORT_SYMBOL(perf_branch_hold_tracepoint);

/* Undo the hook.  Nested triggers have ended, so any hold is the one that it took or hid. */
noinstr void perf_branch_release_tracepoint(void)
{
	perf_branch_unhide_or_release();
}
EXPORT_SYMBOL(perf_branch_release_tracepoint);

static struct tracepoint_holds *tracepoint_holds_alloc(struct tracepoint *tp)
{
	struct tracepoint_holds *holds __free(kfree) = kzalloc_obj(*holds);

	if (!holds)
		return NULL;

	holds->users = alloc_percpu(atomic_t);
	if (!holds->users)
		return NULL;

	holds->tp = tp;
	return_ptr(holds);
}

static void tracepoint_holds_free(struct rcu_head *rcu)
{
	struct tracepoint_holds *holds = container_of(rcu, struct tracepoint_holds, rcu);

	free_percpu(holds->users);
	kfree(holds);
}

int tracepoint_arm_holds(struct tracepoint *tp)
{
	struct tracepoint_holds *holds;

	guard(mutex)(&tracepoint_holds_mutex);

	holds = tp->branch_holds ?: tracepoint_holds_alloc(tp);
	if (!holds)
		return -ENOMEM;

	if (!holds->armed++)
		tracepoint_set_holds(tp, holds);

	return 0;
}

void tracepoint_disarm_holds(struct tracepoint *tp)
{
	struct tracepoint_holds *holds;

	guard(mutex)(&tracepoint_holds_mutex);

	holds = tp->branch_holds;
	if (--holds->armed)
		return;

	tracepoint_set_holds(tp, NULL);
	if (tracepoint_is_faultable(tp))
		call_tracepoint_unregister_syscall(&holds->rcu, tracepoint_holds_free);
	else
		call_tracepoint_unregister_atomic(&holds->rcu, tracepoint_holds_free);
}

/* The caller must keep @tp armed. */
atomic_t __percpu *tracepoint_hold_users(struct tracepoint *tp)
{
	return tp->branch_holds->users;
}

/* The tracepoint that fires for @call, or NULL.  All syscalls: events share two. */
struct tracepoint *trace_event_tracepoint(struct trace_event_call *call)
{
#ifdef CONFIG_FTRACE_SYSCALLS
	if (call->class == &event_class_syscall_enter)
		return &__tracepoint_sys_enter;
	if (call->class == &event_class_syscall_exit)
		return &__tracepoint_sys_exit;
#endif
	return call->flags & TRACE_EVENT_FL_TRACEPOINT ? call->tp : NULL;
}

/* The code that tracers put in place of a function's return address. */
static struct return_hook {
	unsigned long start, size;
} return_hooks[2] __ro_after_init;

static void __init __maybe_unused return_hook_init(struct return_hook *hook, void *func)
{
	unsigned long offset;

	hook->start = (unsigned long)dereference_kernel_function_descriptor(func);
	kallsyms_lookup_size_offset(hook->start, &hook->size, &offset);
}

static int __init return_hooks_init(void)
{
#ifdef CONFIG_RETHOOK
	return_hook_init(&return_hooks[0], arch_rethook_trampoline);
#endif
#ifdef CONFIG_FUNCTION_GRAPH_TRACER
	return_hook_init(&return_hooks[1], return_to_handler);
#endif
	return 0;
}
core_initcall(return_hooks_init);

/* If @addr is in a tracer of function returns, the address at which they enter it, or else 0. */
unsigned long trace_return_hook_at(u64 addr)
{
	for (int i = 0; i < ARRAY_SIZE(return_hooks); i++)
		if (addr - return_hooks[i].start < return_hooks[i].size)
			return return_hooks[i].start;

	return bpf_branch_return_hook_at(addr);
}
