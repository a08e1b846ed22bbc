/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The BPF programs that log each system call, and send the log to the tool if it fails.
 * Where there is no recorder, they do the same for each call of a named function.
 *
 * Nearly every function that ftrace can see has a probe on its entry and its return.  Each
 * hit logs the branches since the one before, so a log can be far longer than the recorder.
 * When a call turns out to be unimportant, its hits are taken out again.  A kernel with branch
 * logs does all that itself, and runs the program only for roots, hooks and a full page.
 *
 * A log begins at the entry of a root, and gets its result at the return of that same call.
 * So whichever programs the kernel skips, no result can join the log of another system call.
 */
#include "capture/clues.bpf.h"
#include "capture/signals.bpf.h"

#define NO_SUCH_CALL	38	/* the errno */
#define SOL_SOCKET	1
#define SO_ERROR	4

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

/* The session cookie, as the kernel has it too: what a function's entry leaves for its return. */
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
static __always_inline int on_function_entry(struct thread *thread, union cookie cookie,
					     struct pt_regs *regs, union visit *visit)
{
	struct raw_hit hit = {};

	/* This entry into the kernel may end in a signal, so save the user branches in time. */
	if (settings.user_branches && thread->state == CALL_NONE && !thread->outside) {
		/* The way to a system call has a function of its own, which has looked already. */
		if (!cookie.root || thread->user_age || thread->user_address != user_address())
			look_back(thread);
		if (!cookie.root && cookie.hook < HOOK_SUBMIT) {
			thread->outside = true;
			visit->entry = OUTSIDE;
			return 0;
		}
	}

	if (cookie.root && thread->side)
		end_side_log(thread);

	if (cookie.root && (thread->state == CALL_NONE || thread->state == CALL_RETURNED)) {
		if (cookie.root == ROOT_IGNORED) {
			thread->state = CALL_IGNORED;
			visit->entry = 0;
			return 0;
		}
		begin_log(thread, cookie.index, HOOK_NONE);
	}

	begin_side_log(thread, cookie);
	if (thread->state != CALL_LOGGED || (thread->page.lost && !cookie.root && !cookie.hook))
		return 1;

	hit.value = return_address_in(regs);
	visit->entry = log_entry(thread, &hit, cookie, regs);
	visit->nr = thread->log.first + thread->log.nr - visit->entry - 1;
	visit->resume = hit.value;
	thread->log.resume = address_in(regs);
	if (settings.kernel_branches)
		log_arguments(thread, cookie, regs);

	/* The errnos of a batch's earlier answers tell which of its requests a later one is for. */
	if (cookie.hook == HOOK_ACK)
		visit->nr = thread->log.first + thread->log.nr - visit->entry - 1;

	/* An interrupt may run nftables for a packet that is none of the task's. */
	if (cookie.hook && (cookie.hook != HOOK_CHAIN || is_on_task_stack(stack_in(regs)))) {
		struct arguments arguments = arguments_in(regs);

		on_hook(thread, cookie.all, &arguments);
	}

	return thread->state != CALL_LOGGED;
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

/* The same, where what fails is no system call.  Once a request has an errno, all calls stay. */
static __always_inline bool matters(const struct thread *thread, __s64 result,
				    enum result_kind kind)
{
	return is_important(result, kind) || request_error(thread->request) ||
	       (thread->side == HOOK_PAGE && kind == RESULT_UNSIGNED && result & VM_FAULT_SIGBUS);
}

/* Does a handler of a fork's probe return, deeper or on another stack?  The hit in it must stay. */
static __always_inline bool handles_fork(const struct thread *thread, union visit visit,
					 struct pt_regs *regs)
{
	return visit.entry < thread->fork_at && stack_in(regs) - thread->fork_stack >= MAX_STACK;
}

static __always_inline void on_function_return(struct thread *thread, union cookie cookie,
					       struct pt_regs *regs, union visit visit, long size)
{
	struct raw_hit hit = { .kind = HIT_RETURN, .entry = visit.entry };
	struct log_page *page;
	bool logged;

	if (visit.entry == OUTSIDE) {
		thread->outside = false;
		return;
	}

	hit.function = cookie.index;
	hit.value = narrow(result_in(regs), cookie.kind);
	if (size > 0 && is_important(hit.value, cookie.kind))
		hit.nr = (__u64)size / sizeof(union item);

	logged = cookie.hook && thread->state == CALL_LOGGED &&
		 on_hook_return(thread, cookie.all, &hit);

	if (!visit.entry && !cookie.root) {
		end_side_log(thread);
		return;
	}

	if (!visit.entry) {
		if (thread->state == CALL_LOGGED)
			end_log(thread, &hit);
		thread->state = CALL_RETURNED;
		return;
	}

	page = &thread->page;
	thread->log.resume = logged ? visit.resume : thread->log.resume;
	if (logged || thread->state != CALL_LOGGED)
		return;

	if (!page->lost && !matters(thread, hit.value, cookie.kind) &&
	    !handles_fork(thread, visit, regs)) {
		__u32 end = visit.entry + 1 + visit.nr;

		hit.kind = HIT_UNIMPORTANT_RETURN;
		if (end < thread->log.first)
			thread->log.first = end;
		thread->log.nr = end - thread->log.first;
		if (thread->fork_at >= end)
			thread->fork_at = 0;
	}

	if (!page->lost)
		log_hit(thread, &hit, NULL);
	if (!settings.syscalls && cookie.root && wanted_result(hit.value))
		send_inner(thread, &hit);
	thread->log.resume = visit.resume;
}

SEC("?kprobe.session")
int on_function(struct pt_regs *regs)
{
	struct thread *thread;
	union cookie cookie;
	union visit *visit;
	bool is_return;
	long size = 0;
	int done = 0;

	/* Without a hold, each branch that we take before the snapshot costs an entry. */
	if (settings.plain_snapshots && is_errno((int)result_in(regs)) && session(is_return, regs))
		size = bpf_get_branch_snapshot(early[bpf_get_smp_processor_id() % MAX_CPUS],
					       sizeof(*early), 0);

	if (!wanted_task())
		return 1;

	visit = (union visit *)session(cookie, regs);
	if (!visit)
		return 1;

	is_return = session(is_return, regs);
	/* The kernel searches all the functions for a cookie. */
	cookie.all = is_return && visit->entry == OUTSIDE ? 0 : bpf_get_attach_cookie(regs);
	thread = this_thread(!is_return && (cookie.root || cookie.hook >= HOOK_SUBMIT));
	if (!thread) {
		if (!is_return && cookie.root)
			lacked_memory = true;
		return 1;
	}

	if (is_return)
		on_function_return(thread, cookie, regs, *visit, size);
	else
		done = on_function_entry(thread, cookie, regs, visit);

	set_log_mode(thread);
	return done;
}

/* The fields of the tracepoint, as its format file in tracefs has them. */
struct sys_exit_fields {
	__u64 common;
	long number, result;
};

/* getsockopt() has succeeded.  Return: the negative pending error that it has read, or 0. */
static __always_inline int error_read(void)
{
	struct arguments arguments;
	int error = 0;

	read_saved_arguments(&arguments);
	if ((int)arguments.values[1] == SOL_SOCKET && (int)arguments.values[2] == SO_ERROR &&
	    !in_compat_call(bpf_get_current_task_btf()))
		bpf_probe_read_user(&error, sizeof(error), (void *)arguments.values[3]);

	return -error;
}

__noinline int send_numbered(__u32 number, __s64 result, enum via via, bool lost)
{
	struct head head;

	if (!is_errno(result) || !wanted_failure(result))
		return 0;

	fill_head(&head, MESSAGE_PAGE, number, result);
	send_arguments(&head, BY_NUMBER | number);
	if (via != VIA_SECCOMP)
		send_notes(&head, 0);
	send_without_log(&head, via, via == VIA_SECCOMP ? (__u64)bpf_get_current_task_btf() : 0,
			 lost);
	return 0;
}

/*
 * End a flat log.  And send the failures that no root has returned, such as those of calls
 * that seccomp refuses.
 */
SEC("?tracepoint")
int on_syscall_exit(struct sys_exit_fields *fields)
{
	long number = (int)fields->number, result = fields->result;
	enum call_state state = CALL_NONE;
	enum via via = VIA_RESULT;
	struct thread *thread;

	if (!wanted_task())
		return PASS_ON;

	thread = this_thread(false);
	if (thread) {
		if (thread->side)
			end_side_log(thread);
		state = thread->state;
		thread->state = CALL_NONE;
		thread->user_age++;
		set_log_mode(thread);

		/* Not before now, or the call under way might end without this program. */
		for (int i = 0; settings.ignores_calls && i < SYSCALL_WORDS; i++)
			thread->log.ignored[i] = settings.ignored[i];

		via = thread->drafted == HOOK_FILTER ? VIA_SECCOMP : VIA_RESULT;

		/* If the filter has sent a signal, the call has no result. */
		if (via && thread->noted & NOTED_SIGNAL)
			return PASS_ON;
		thread->drafted = HOOK_NONE;
	}

	if (settings.tracer != TRACER_SESSION && thread &&
	    (state == CALL_LOGGED || state == CALL_WAITING))
		end_log(thread, &(struct raw_hit) {
			.value = result, .function = thread->page.root, .kind = HIT_RETURN
		});
	else if (state != CALL_RETURNED && state != CALL_IGNORED && number >= 0)
		send_numbered(number, result, via, thread ? state == CALL_LOGGED : lacked_memory);

	/* The debugger gives such a call its result later.  sigreturn() has this number too. */
	if (number == -1 && bpf_get_current_task_btf()->ptrace && state == CALL_NONE &&
	    (!settings.ignores_calls || result == -NO_SUCH_CALL))
		__sync_fetch_and_add(&cancelled, 1);

	if (number == settings.nr_getsockopt && !result && !via)
		send_numbered(number, error_read(), VIA_SOCKET, false);
	if (settings.clues && thread && result > 0 && !via)
		note_progress(thread, number, result);

	return PASS_ON;
}
