/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the BPF programs keep a thread's log, and send it to the tool.
 */
#ifndef BRANCHSNAP_LOGS_BPF_H
#define BRANCHSNAP_LOGS_BPF_H

#include "capture/details.bpf.h"

/* Read this many entries first.  Most pieces are no longer, and each entry costs 3 MSR reads. */
#define FIRST_READ	6
/* A branch that jumps further than this comes from a tracer, not from the function itself. */
#define FAR		8192

/* Some thread has begun a system call without a struct thread, for lack of memory. */
bool lacked_memory;

static __always_inline bool send_page(struct thread *thread, enum page_kind kind)
{
	struct log_page *page = &thread->page;
	__u64 nr = kind == PAGE_DISCARD || page->lost ? 0 : thread->log.nr;

	barrier_var(nr);
	if (nr > PAGE_ITEMS)
		return false;

	page->head.type = MESSAGE_PAGE;
	page->task = (__u64)bpf_get_current_task_btf();
	page->kind = kind;
	page->first = thread->log.first;
	page->nr = nr;
	return !bpf_ringbuf_output(&messages, page,
				   offsetof(struct log_page, items) + nr * sizeof(union item),
				   wakeup_for(kind >= PAGE_FAILED));
}

/* Most calls will succeed, so their pages leave the last quarter of the ring to failures. */
__noinline int turn_page(struct thread *thread)
{
	struct branch_log *log;

	if (!thread)
		return 0;

	log = &thread->log;
	if (log->first > MAX_ITEMS || sixteenths_in_use() >= 12 || !send_page(thread, PAGE_MORE))
		thread->page.lost = true;

	thread->sent = true;
	log->first += log->nr;
	log->nr = 0;
	return 0;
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
	struct branch_log *log;
	union item *item;
	__u64 at;

	if (!thread || !hit)
		return 0;

	/* The kernel needs as much room for a hit, and the arguments too. */
	log = &thread->log;
	if (log->nr >= PAGE_ITEMS - MAX_ENTRIES - 3)
		turn_page(thread);

	at = log->nr;
	barrier_var(at);
	if (at >= PAGE_ITEMS - MAX_ENTRIES)
		return 0;

	item = &thread->page.items[at];
	item->hit = *hit;
	item->hit.cpu = bpf_get_smp_processor_id();
	if (settings.kernel_branches && hit->kind <= HIT_RETURN)
		item->hit.nr = read_piece(&item[1].branch, log->resume);
	else if (arguments && has_arguments(hit))
		*(struct arguments *)&item[1] = *arguments;
	else if (settings.plain_snapshots && hit->nr)
		bpf_probe_read_kernel(&item[1], sizeof(*early), early[item->hit.cpu % MAX_CPUS]);

	log->nr += 1 + item->hit.nr;
	return log->first + at;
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
	bool first = !thread->log.first && !thread->log.nr;
	__u32 index;

	hit->kind = HIT_ENTRY;
	hit->function = cookie.index;
	if (settings.kernel_branches)
		return log_hit(thread, hit, NULL);

	if (regs) {
		arguments = arguments_in(regs);
		hit->arguments = HIT_ARGUMENT;
	}

	if (settings.syscalls && first && !thread->side &&
	    (!regs || *arguments.values == (__u64)user_registers())) {
		hit->arguments = HIT_SAVED_ARGUMENT;
		read_saved_arguments(&arguments);
	}

	hit->nr = hit->arguments ? sizeof(arguments) / sizeof(union item) : 0;
	index = log_hit(thread, hit, &arguments);

	for (__u32 i = 0; first && i < nr_breakpoints && i < MAX_BREAKPOINTS; i++) {
		struct raw_hit armed = { .function = breakpoints[i], .entry = 1, .kind = HIT_FORK };

		log_hit(thread, &armed, NULL);
	}

	return index;
}

/* Log the arguments of an entry that has a piece. */
static __always_inline void log_arguments(struct thread *thread, union cookie cookie,
					  struct pt_regs *regs)
{
	struct arguments arguments = arguments_in(regs);
	struct raw_hit hit = {
		.function = cookie.index, .kind = HIT_ARGUMENT,
		.nr = sizeof(arguments) / sizeof(union item)
	};

	log_hit(thread, &hit, &arguments);
}

/* @side is as in a thread. */
static __always_inline void begin_log(struct thread *thread, __u32 root, enum hook side)
{
	thread->state = CALL_LOGGED;
	thread->side = side;
	thread->drafted = side < HOOK_SEARCH ? HOOK_NONE : thread->drafted;
	thread->noted = 0;
	thread->request = NULL;
	thread->sent = false;
	thread->thorough = side;
	thread->log.resume = 0;
	thread->fork_at = 0;
	thread->fork_changes = fork_changes;
	thread->cpu_changes_taken = cpu_changes_taken;
	thread->page.root = root;
	thread->page.lost = false;
	thread->log.first = 0;
	thread->log.nr = 0;
}

static __always_inline bool wanted_failure(__s64 result)
{
	/* These failures are the tool's own, from execvp()'s search for the command along PATH. */
	if (result == -ENOENT && settings.searches_path &&
	    *mark_of(bpf_get_current_task_btf()) == MARK_BEFORE_EXEC)
		return false;

	return wanted_result(result);
}

/* Say in the thread's page that @function has failed. */
__noinline int set_failure(struct thread *thread, __u32 function, __s64 result, enum via via,
			   enum log_end end)
{
	if (!thread)
		return 0;

	fill_head(&thread->page.head, MESSAGE_PAGE, function, result);
	thread->page.progress = thread->progress;
	thread->page.via = via;
	thread->page.end = end;
	thread->page.field = 0;
	return 0;
}

/* Send the failure that has been set. */
__noinline int send_failure(struct thread *thread, enum page_kind kind)
{
	struct log_page *page;

	if (!thread)
		return 0;

	page = &thread->page;
	page->forks_changed = fork_changes != (thread->fork_changes & ~1);
	if (settings.syscalls)
		send_notes(&page->head, thread->noted);

	/* The thread may have run on a CPU that had no event yet. */
	if (settings.tracer == TRACER_PERF && cpu_changes != thread->cpu_changes_taken)
		page->lost = true;
	if (send_page(thread, kind))
		thread->sent = kind != PAGE_FAILED;
	else if (kind != PAGE_DRAFT)
		count_dropped();
	return 0;
}

/* @hit, the last in the log, is the return of a named function inside another. */
static __always_inline void send_inner(struct thread *thread, const struct raw_hit *hit)
{
	set_failure(thread, hit->function, hit->value, VIA_RESULT, END_RETURNS);
	send_failure(thread, PAGE_INNER);
}

static __always_inline void drop_log(struct thread *thread)
{
	if (thread->sent)
		send_page(thread, PAGE_DISCARD);
	thread->sent = false;
}

static __always_inline void end_log(struct thread *thread, const struct raw_hit *hit)
{
	if (wanted_failure(hit->value)) {
		log_hit(thread, hit, NULL);
		set_failure(thread, hit->function, hit->value, VIA_RESULT, END_RETURNS);
		if (settings.syscalls)
			send_arguments(&thread->page.head, hit->function);
		send_failure(thread, PAGE_FAILED);
	}

	drop_log(thread);
}

/* Send a failure for which there is no log, after its details.  @draft is as in a page. */
static __always_inline void send_without_log(const struct head *head, enum via via, __u64 draft,
					     bool lost)
{
	struct log_page *page = bpf_ringbuf_reserve(&messages, offsetof(struct log_page, items), 0);
	struct thread *thread = this_thread(false);

	if (!page) {
		count_dropped();
		return;
	}

	page->head = *head;
	page->task = (__u64)bpf_get_current_task_btf();
	page->draft = draft;
	page->progress = thread ? thread->progress : 0;
	page->via = via;
	page->end = END_RETURNS;
	page->kind = PAGE_NO_LOG;
	page->lost = lost;
	page->compat = in_compat_call(bpf_get_current_task_btf());
	page->first = 0;
	page->nr = 0;
	bpf_ringbuf_submit(page, wakeup_for(true));
}

#endif /* BRANCHSNAP_LOGS_BPF_H */
