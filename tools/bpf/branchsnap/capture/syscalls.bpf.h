/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The BPF programs that log each system call, and send the log to the tool if it fails.
 *
 * Nearly every function that ftrace can see has a probe on its entry and its return.  Each
 * hit logs the branches since the one before, so a log can be far longer than the recorder.
 * When a call turns out to be unimportant, its hits are taken out again.
 *
 * A log begins at the entry of a root, and gets its result at the return of that same call.
 * So whichever programs the kernel skips, no result can join the log of another system call.
 */
#include "capture/signals.bpf.h"

/* Read this many entries first.  Most pieces are no longer, and each entry costs 3 MSR reads. */
#define FIRST_READ	6
/* A branch that jumps further than this comes from a tracer, not from the function itself. */
#define FAR		8192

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

/* Some thread has begun a system call without a struct thread, for lack of memory. */
bool lacked_memory;

static __always_inline bool send_page(struct log_page *page, enum page_kind kind)
{
	__u64 nr = kind == PAGE_DISCARD || page->lost ? 0 : page->nr;

	barrier_var(nr);
	if (nr > PAGE_ITEMS)
		return false;

	page->head.type = MESSAGE_PAGE;
	page->task = (__u64)bpf_get_current_task_btf();
	page->kind = kind;
	return !bpf_ringbuf_output(&messages, page,
				   offsetof(struct log_page, items) + nr * sizeof(union item),
				   wakeup_for(kind == PAGE_FAILED));
}

/* Most calls will succeed, so their pages leave the last quarter of the ring to failures. */
static __always_inline void turn_page(struct thread *thread)
{
	struct log_page *page = &thread->page;

	if (page->first > MAX_ITEMS || sixteenths_in_use() >= 12 || !send_page(page, PAGE_MORE))
		page->lost = true;

	thread->sent = true;
	page->first += page->nr;
	page->nr = 0;
}

static __always_inline bool resumes(const struct perf_branch_entry *branch, __u32 resume)
{
	return (__u32)branch->to == resume && branch->from - branch->to + FAR > 2 * FAR;
}

/*
 * Read the branches since the tracer went on at @resume, and say how many they are.  The first
 * hit has a @resume of 0, and gets all that the recorder has.
 */
static __always_inline __u32 read_piece(struct perf_branch_entry *branches, __u32 resume)
{
	if (resume) {
		if (bpf_get_branch_snapshot(branches, FIRST_READ * sizeof(*branches),
					    SNAPSHOT_TRIGGER) < 0)
			return 0;

		for (int i = 0; i < FIRST_READ; i++)
			if (resumes(&branches[i], resume))
				return i + 1;
	}

	if (bpf_get_branch_snapshot(branches, MAX_ENTRIES * sizeof(*branches),
				    SNAPSHOT_TRIGGER) < 0)
		return 0;

	for (int i = FIRST_READ; resume && i < MAX_ENTRIES; i++)
		if (resumes(&branches[i], resume))
			return i + 1;

	return MAX_ENTRIES;
}

/*
 * This is not static, so that the verifier goes through it once and not for each caller.
 *
 * Return: the index of the hit in the log.
 */
__noinline __u32 log_hit(struct thread *thread, const struct raw_hit *hit)
{
	struct log_page *page;
	union item *item;
	__u64 at;

	if (!thread || !hit)
		return 0;

	page = &thread->page;
	if (page->nr >= PAGE_ITEMS - MAX_ENTRIES)
		turn_page(thread);

	at = page->nr;
	barrier_var(at);
	if (at >= PAGE_ITEMS - MAX_ENTRIES)
		return 0;

	item = &page->items[at];
	item->hit = *hit;
	item->hit.cpu = bpf_get_smp_processor_id();
	if (settings.kernel_branches && hit->kind != HIT_UNIMPORTANT_RETURN)
		item->hit.nr = read_piece(&item[1].branch, thread->resume);

	page->nr += 1 + item->hit.nr;
	return page->first + at;
}

static __always_inline void begin_log(struct thread *thread, __u32 root)
{
	thread->state = CALL_LOGGED;
	thread->sent = false;
	thread->resume = 0;
	thread->page.root = root;
	thread->page.lost = false;
	thread->page.first = 0;
	thread->page.nr = 0;
}

/* Return: 0 to be called at the return too. */
static __always_inline int on_function_entry(struct pt_regs *regs, union visit *visit)
{
	struct raw_hit hit = { .kind = HIT_ENTRY };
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

	if (thread->state != CALL_LOGGED || thread->page.lost)
		return 1;

	hit.value = return_address_in(regs);
	hit.function = cookie.index;
	visit->entry = log_hit(thread, &hit);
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

static __always_inline bool wanted_failure(__s64 result)
{
	/* These failures are the tool's own, from execvp()'s search for the command along PATH. */
	if (result == -ENOENT && settings.searches_path &&
	    *mark_of(bpf_get_current_task_btf()) == MARK_BEFORE_EXEC)
		return false;

	return wanted_result(result);
}

static __always_inline void end_log(struct thread *thread, const struct raw_hit *hit)
{
	struct log_page *page = &thread->page;

	if (wanted_failure(hit->value)) {
		log_hit(thread, hit);
		fill_head(&page->head, MESSAGE_PAGE, 0, hit->value);
		if (send_page(page, PAGE_FAILED))
			return;
		count_dropped();
	}

	if (thread->sent)
		send_page(page, PAGE_DISCARD);
}

static __always_inline void on_function_return(struct pt_regs *regs, union visit visit)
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

	if (!visit.entry) {
		if (thread->state == CALL_LOGGED)
			end_log(thread, &hit);
		thread->state = CALL_RETURNED;
		return;
	}

	page = &thread->page;
	if (page->lost)
		return;

	if (!is_important(hit.value, cookie.kind)) {
		__u32 end = visit.entry + 1 + visit.nr;

		hit.kind = HIT_UNIMPORTANT_RETURN;
		if (end < page->first)
			page->first = end;
		page->nr = end - page->first;
	}

	log_hit(thread, &hit);
	thread->resume = visit.resume;
}

SEC("?kprobe.session")
int on_function(struct pt_regs *regs)
{
	union visit *visit;

	if (!wanted_task())
		return 1;

	visit = (union visit *)session(cookie, regs);
	if (!visit)
		return 1;
	if (!session(is_return, regs))
		return on_function_entry(regs, visit);

	on_function_return(regs, *visit);
	return 0;
}

/* The fields of the tracepoint, as its format file in tracefs has them. */
struct sys_exit_fields {
	__u64 common;
	long number, result;
};

/* Send the failures that no root has returned, such as those of calls that seccomp refuses. */
SEC("?tracepoint")
int on_syscall_exit(struct sys_exit_fields *fields)
{
	enum call_state state = CALL_NONE;
	struct thread *thread;
	struct log_page *page;

	if (!wanted_task())
		return PASS_ON;

	thread = this_thread(false);
	if (thread) {
		state = thread->state;
		thread->state = CALL_NONE;
		thread->user_age++;
	}

	if (state == CALL_RETURNED || state == CALL_IGNORED || (int)fields->number < 0 ||
	    !wanted_failure(fields->result))
		return PASS_ON;

	page = bpf_ringbuf_reserve(&messages, offsetof(struct log_page, items), 0);
	if (!page) {
		count_dropped();
		return PASS_ON;
	}

	fill_head(&page->head, MESSAGE_PAGE, fields->number, fields->result);
	page->task = (__u64)bpf_get_current_task_btf();
	page->kind = PAGE_NO_LOG;
	page->lost = thread ? state == CALL_LOGGED : lacked_memory;
	page->compat = in_compat_call(bpf_get_current_task_btf());
	page->first = 0;
	page->nr = 0;
	bpf_ringbuf_submit(page, wakeup_for(true));
	return PASS_ON;
}
