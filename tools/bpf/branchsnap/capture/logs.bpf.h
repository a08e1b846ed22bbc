/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the BPF programs keep a thread's log, and send it to the tool.
 */
#ifndef BRANCHSNAP_LOGS_BPF_H
#define BRANCHSNAP_LOGS_BPF_H

#include "capture/signals.bpf.h"

/* Read this many entries first.  Most pieces are no longer, and each entry costs 3 MSR reads. */
#define FIRST_READ	6
/* A branch that jumps further than this comes from a tracer, not from the function itself. */
#define FAR		8192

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
				   wakeup_for(kind >= PAGE_FAILED));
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
 * If @hit has items already, they are @arguments, or else the snapshot in early[].
 *
 * Return: the index of the hit in the log.
 */
__noinline __u32 log_hit(struct thread *thread, const struct raw_hit *hit,
			 const struct arguments *arguments)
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
	if (settings.kernel_branches && hit->kind <= HIT_RETURN)
		item->hit.nr = read_piece(&item[1].branch, thread->resume);
	else if (arguments && hit->arguments)
		*(struct arguments *)&item[1] = *arguments;
	else if (settings.plain_snapshots && hit->nr)
		bpf_probe_read_kernel(&item[1], sizeof(*early), early[item->hit.cpu % MAX_CPUS]);

	page->nr += 1 + item->hit.nr;
	return page->first + at;
}

static __always_inline struct arguments arguments_in(const struct pt_regs *r)
{
	return (struct arguments) {
#if defined(__TARGET_ARCH_x86)
		{ r->di, r->si, r->dx, r->cx, r->r8, r->r9 }
#elif defined(__TARGET_ARCH_arm64)
		{ r->regs[0], r->regs[1], r->regs[2], r->regs[3], r->regs[4], r->regs[5] }
#else
		{ r->gpr[3], r->gpr[4], r->gpr[5], r->gpr[6], r->gpr[7], r->gpr[8] }
#endif
	};
}

/* Log @hit as the entry of a function.  @regs is NULL if its registers cannot be had. */
static __always_inline __u32 log_entry(struct thread *thread, struct raw_hit *hit,
				       union cookie cookie, struct pt_regs *regs)
{
	struct arguments arguments = {};
	bool first = !thread->page.first && !thread->page.nr;
	__u32 index;
	void *saved;

	hit->kind = HIT_ENTRY;
	hit->function = cookie.index;
	if (settings.kernel_branches)
		return log_hit(thread, hit, NULL);

	if (regs) {
		arguments = arguments_in(regs);
		hit->arguments = HIT_ARGUMENT;
	}

	if (settings.syscalls && first) {
		saved = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
		if (!regs || *arguments.values == (__u64)saved)
			hit->arguments = HIT_SAVED_ARGUMENT;
		for (int i = 0; hit->arguments == HIT_SAVED_ARGUMENT && i < NR_ARGUMENTS; i++)
			bpf_probe_read_kernel(&arguments.values[i], sizeof(__u64),
					      saved + settings.saved_at[i]);
	}

	hit->nr = hit->arguments ? sizeof(arguments) / sizeof(union item) : 0;
	index = log_hit(thread, hit, &arguments);

	for (__u32 i = 0; first && i < nr_breakpoints && i < MAX_BREAKPOINTS; i++) {
		struct raw_hit armed = { .function = breakpoints[i], .entry = 1, .kind = HIT_FORK };

		log_hit(thread, &armed, NULL);
	}

	return index;
}

static __always_inline void begin_log(struct thread *thread, __u32 root)
{
	thread->state = CALL_LOGGED;
	thread->sent = false;
	thread->resume = 0;
	thread->fork_at = 0;
	thread->fork_changes = fork_changes;
	thread->cpu_changes_taken = cpu_changes_taken;
	thread->page.root = root;
	thread->page.lost = false;
	thread->page.first = 0;
	thread->page.nr = 0;
}

static __always_inline bool wanted_failure(__s64 result)
{
	/* These failures are the tool's own, from execvp()'s search for the command along PATH. */
	if (result == -ENOENT && settings.searches_path &&
	    *mark_of(bpf_get_current_task_btf()) == MARK_BEFORE_EXEC)
		return false;

	return wanted_result(result);
}

/* @hit, the last in the log, is the return of a root. */
static __always_inline void send_failure(struct thread *thread, const struct raw_hit *hit,
					 enum page_kind kind)
{
	struct log_page *page = &thread->page;

	fill_head(&page->head, MESSAGE_PAGE, hit->function, hit->value);
	page->forks_changed = fork_changes != (thread->fork_changes & ~1);

	/* The thread may have run on a CPU that had no event yet. */
	if (settings.tracer == TRACER_PERF && cpu_changes != thread->cpu_changes_taken)
		page->lost = true;
	if (send_page(page, kind))
		thread->sent = kind == PAGE_INNER;
	else
		count_dropped();
}

static __always_inline void end_log(struct thread *thread, const struct raw_hit *hit)
{
	if (wanted_failure(hit->value)) {
		log_hit(thread, hit, NULL);
		send_failure(thread, hit, PAGE_FAILED);
	}

	if (thread->sent)
		send_page(&thread->page, PAGE_DISCARD);
}

/* Send a failure for which there is no log.  @number is as in a page's head. */
static __always_inline void send_without_log(__u32 number, __s64 result, bool lost)
{
	struct log_page *page = bpf_ringbuf_reserve(&messages, offsetof(struct log_page, items), 0);

	if (!page) {
		count_dropped();
		return;
	}

	fill_head(&page->head, MESSAGE_PAGE, number, result);
	page->task = (__u64)bpf_get_current_task_btf();
	page->kind = PAGE_NO_LOG;
	page->lost = lost;
	page->compat = in_compat_call(bpf_get_current_task_btf());
	page->first = 0;
	page->nr = 0;
	bpf_ringbuf_submit(page, wakeup_for(true));
}

#endif /* BRANCHSNAP_LOGS_BPF_H */
