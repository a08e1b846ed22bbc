/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The BPF programs that log each system call, and send the log to the tool if it fails.
 * Where there is no recorder, they do the same for each call of a named function.
 *
 * Nearly every function that ftrace can see has a probe on its entry and its return.  Each
 * hit logs the branches since the one before, so a log can be far longer than the recorder.
 * When a call turns out to be unimportant, its hits are taken out again.
 *
 * A log begins at the entry of a root, and gets its result at the return of that same call.
 * So whichever programs the kernel skips, no result can join the log of another system call.
 */
#include "capture/logs.bpf.h"

/* In older kernels these take no argument. */
bool bpf_session_is_return(void *ctx) __ksym __weak;
__u64 *bpf_session_cookie(void *ctx) __ksym __weak;
bool bpf_session_is_return___old(void)
	__ksym __weak;
__u64 *bpf_session_cookie___old(void)
	__ksym __weak;

#define session(what, ctx)							\
	(bpf_ksym_exists(bpf_session_##what) ? bpf_session_##what(ctx) :	\
					       bpf_session_##what##___old())

/* The session cookie: what the probe on a function's entry leaves for that on its return. */
union visit {
	struct {
		__u32 entry:25;	/* the index of the entry's hit in the log, or OUTSIDE */
		__u32 nr:7;	/* how many branches that hit has */
		__u32 resume;	/* the low half of its return address */
	};
	__u64 all;
};

/* Marks the visit of an outermost function that runs outside of any system call. */
#define OUTSIDE		((1 << 25) - 1)

#define MAX_STACK	65536

/* Return: 0 to be called at the return too. */
static __always_inline int on_function_entry(struct pt_regs *regs, union visit *visit)
{
	struct raw_hit hit = {};
	struct thread *thread;
	union cookie cookie;

	cookie.all = bpf_get_attach_cookie(regs);
	thread = this_thread(cookie.root);
	if (!thread) {
		if (cookie.root)
			lacked_memory = true;
		return 1;
	}

	/* This entry into the kernel may end in a signal, so save the user branches in time. */
	if (settings.user_branches && thread->state == CALL_NONE && !thread->outside) {
		look_back(thread);
		if (!cookie.root) {
			thread->outside = true;
			visit->entry = OUTSIDE;
			return 0;
		}
	}

	if (cookie.root && (thread->state == CALL_NONE || thread->state == CALL_RETURNED)) {
		if (cookie.root == ROOT_IGNORED) {
			thread->state = CALL_IGNORED;
			visit->entry = 0;
			return 0;
		}
		begin_log(thread, cookie.index);
	}

	if (thread->state != CALL_LOGGED || (thread->page.lost && !cookie.root))
		return 1;

	hit.value = return_address_in(regs);
	visit->entry = log_entry(thread, &hit, cookie, regs);
	visit->nr = thread->page.first + thread->page.nr - visit->entry - 1;
	visit->resume = hit.value;
	thread->resume = cookie.resume;
	return 0;
}

/* Could this result make the caller fail?  If so, the reason may lie in the callee. */
static __always_inline bool is_important(__s64 result, enum result_kind kind)
{
	switch (kind) {
	case RESULT_NONE:
		return false;
	case RESULT_BOOL:
		return true;
	case RESULT_POINTER:
		return !result || is_errno(result);
	case RESULT_UNKNOWN:
		return (__u8)result <= 1 || is_errno(result);
	default:
		return result == 1 || is_errno((int)result);
	}
}

/* Does a handler of a fork's probe return, deeper or on another stack?  The hit in it must stay. */
static __always_inline bool handles_fork(const struct thread *thread, union visit visit,
					 struct pt_regs *regs)
{
	return visit.entry < thread->fork_at && stack_in(regs) - thread->fork_stack >= MAX_STACK;
}

static __always_inline void on_function_return(struct pt_regs *regs, union visit visit, long size)
{
	struct raw_hit hit = { .kind = HIT_RETURN, .entry = visit.entry };
	struct thread *thread = this_thread(false);
	struct log_page *page;
	union cookie cookie;

	if (!thread)
		return;

	if (visit.entry == OUTSIDE) {
		thread->outside = false;
		return;
	}

	cookie.all = bpf_get_attach_cookie(regs);
	hit.function = cookie.index;
	hit.value = narrow(result_in(regs), cookie.kind);
	if (size > 0 && is_important(hit.value, cookie.kind))
		hit.nr = (__u64)size / sizeof(union item);

	if (!visit.entry) {
		if (thread->state == CALL_LOGGED)
			end_log(thread, &hit);
		thread->state = CALL_RETURNED;
		return;
	}

	page = &thread->page;
	if (!page->lost && !is_important(hit.value, cookie.kind) &&
	    !handles_fork(thread, visit, regs)) {
		__u32 end = visit.entry + 1 + visit.nr;

		hit.kind = HIT_UNIMPORTANT_RETURN;
		if (end < page->first)
			page->first = end;
		page->nr = end - page->first;
		if (thread->fork_at >= end)
			thread->fork_at = 0;
	}

	if (!page->lost)
		log_hit(thread, &hit, NULL);
	if (!settings.syscalls && cookie.root && wanted_result(hit.value))
		send_failure(thread, &hit, PAGE_INNER);
	thread->resume = visit.resume;
}

SEC("?kprobe.session")
int on_function(struct pt_regs *regs)
{
	union visit *visit;
	long size = 0;

	/* Without a hold, each branch that we take before the snapshot costs an entry. */
	if (settings.plain_snapshots && is_errno((int)result_in(regs)) && session(is_return, regs))
		size = bpf_get_branch_snapshot(early[bpf_get_smp_processor_id() % MAX_CPUS],
					       sizeof(*early), 0);

	if (!wanted_task())
		return 1;

	visit = (union visit *)session(cookie, regs);
	if (!visit)
		return 1;
	if (!session(is_return, regs))
		return on_function_entry(regs, visit);

	on_function_return(regs, *visit, size);
	return 0;
}

/* The fields of the tracepoint, as its format file in tracefs has them. */
struct sys_exit_fields {
	__u64 common;
	long number, result;
};

/*
 * End a flat log.  And send the failures that no root has returned, such as those of calls
 * that seccomp refuses.
 */
SEC("?tracepoint")
int on_syscall_exit(struct sys_exit_fields *fields)
{
	enum call_state state = CALL_NONE;
	struct thread *thread;

	if (!wanted_task())
		return PASS_ON;

	thread = this_thread(false);
	if (thread) {
		state = thread->state;
		thread->state = CALL_NONE;
		thread->user_age++;
	}

	if (settings.tracer != TRACER_SESSION && thread &&
	    (state == CALL_LOGGED || state == CALL_WAITING))
		end_log(thread, &(struct raw_hit) {
			.value = fields->result, .function = thread->page.root, .kind = HIT_RETURN
		});
	else if (state != CALL_RETURNED && state != CALL_IGNORED && (int)fields->number >= 0 &&
		 wanted_failure(fields->result))
		send_without_log(fields->number, fields->result,
				 thread ? state == CALL_LOGGED : lacked_memory);

	return PASS_ON;
}
