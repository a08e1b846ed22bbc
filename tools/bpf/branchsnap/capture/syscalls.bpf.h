/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The BPF programs that log each system call, and send the log to the tool if it fails.
 *
 * Nearly every function that ftrace can see has a probe on its entry and its return.  Each
 * hit logs the branches since the one before, so a log can be far longer than the recorder.
 * When a call turns out to be unimportant, its hits are taken out again.
 *
 * The programs also save each thread's last user branches, in case a signal kills it.
 */
#include "common.bpf.h"

/* Read this many entries first.  Most pieces are no longer, and each entry costs 3 MSR reads. */
#define FIRST_READ	6
/* A branch that jumps further than this comes from a tracer, not from the function itself. */
#define FAR		8192
#define DEADLY_SIGNALS	(0x1f << 4 | 1 << 11 | 1U << 31)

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

/**
 * struct thread - a traced thread
 * @root: its system call's enum root, until it is back in user space
 * @inside: it is in that call's function
 * @outside: it is in some other function, outside of any system call
 * @resume: the low half of the address at which it resumed after the last hit
 * @user: its last branches in user space
 * @nr_user: how many those are
 * @user_address: where it then entered the kernel
 * @user_age: how many of its system calls have ended since @user was saved
 */
struct thread {
	__u8 root;
	bool inside;
	bool outside;
	__u32 resume;
	struct perf_branch_entry user[MAX_ENTRIES];
	__u32 nr_user;
	__u32 user_age;
	__u64 user_address;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 16384);
	__type(key, __u64);
	__type(value, struct thread);
} threads SEC(".maps");

/* The page of each thread in a system call.  Preallocated: a probe cannot allocate so much. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, struct log_page);
} pages SEC(".maps");

/* One for each CPU is enough, as programs on probes and on perf events do not nest. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, int);
	__type(value, struct record);
} scratch SEC(".maps");

static struct thread new_thread;
static struct log_page new_page;

struct sigaction {
	void *sa_handler;
} __attribute__((preserve_access_index));

struct k_sigaction {
	struct sigaction sa;
} __attribute__((preserve_access_index));

/* The current task's element of @map.  A missing one is copied from @fresh, if that is given. */
static __always_inline void *element_of(void *map, void *fresh)
{
	__u64 task = (__u64)bpf_get_current_task_btf();
	void *element = bpf_map_lookup_elem(map, &task);

	if (element || !fresh)
		return element;

	bpf_map_update_elem(map, &task, fresh, BPF_NOEXIST);
	return bpf_map_lookup_elem(map, &task);
}

static __always_inline struct thread *this_thread(bool create)
{
	return element_of(&threads, create ? &new_thread : NULL);
}

static __always_inline __u64 user_address(void)
{
	return address_in((struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf()));
}

static __always_inline bool send_page(struct log_page *page, enum page_kind kind)
{
	__u64 nr = kind == PAGE_DISCARD ? 0 : page->nr;

	barrier_var(nr);
	if (nr > PAGE_ITEMS)
		return false;

	page->head.type = RECORD_LOG;
	page->task = (__u64)bpf_get_current_task_btf();
	page->kind = kind;
	return !bpf_ringbuf_output(&records, page,
				   offsetof(struct log_page, items) + nr * sizeof(union item), 0);
}

static __always_inline void end_log(struct log_page *page)
{
	__u64 task = (__u64)bpf_get_current_task_btf();

	if (page->kind == PAGE_MORE && page->task)
		send_page(page, PAGE_DISCARD);
	bpf_map_delete_elem(&pages, &task);
}

/* Read the branches since the last hit into @branches, and say how many they are. */
static __always_inline __u32 read_piece(struct thread *thread, struct log_page *page,
					struct perf_branch_entry *branches)
{
	__u64 filter = current_filter();

	if ((filter & ANY_KERNEL) != ANY_KERNEL) {
		page->head.filter = filter ?: page->head.filter;
		return 0;
	}

	if (bpf_get_branch_snapshot(branches, FIRST_READ * sizeof(*branches), SNAPSHOT_TRIGGER) < 0)
		return 0;

	for (int i = 0; i < FIRST_READ; i++)
		if ((__u32)branches[i].to == thread->resume &&
		    branches[i].from - branches[i].to + FAR > 2 * FAR)
			return i + 1;

	bpf_get_branch_snapshot(branches, MAX_ENTRIES * sizeof(*branches), SNAPSHOT_TRIGGER);
	for (int i = FIRST_READ; i < MAX_ENTRIES; i++)
		if ((__u32)branches[i].to == thread->resume &&
		    branches[i].from - branches[i].to + FAR > 2 * FAR)
			return i + 1;

	return MAX_ENTRIES;
}

/* Return: the index of the hit in the log. */
static __noinline __u32 log_hit(struct thread *thread, struct log_page *page, const struct hit *hit)
{
	union item *item;
	__u64 at;

	if (page->nr >= PAGE_ITEMS - MAX_ENTRIES) {
		page->lost |= !send_page(page, PAGE_MORE);
		page->first += page->nr;
		page->nr = 0;
	}

	at = page->nr;
	barrier_var(at);
	if (at >= PAGE_ITEMS - MAX_ENTRIES)
		return 0;

	item = &page->items[at];
	item->hit = *hit;
	if (settings.finds_lines && hit->kind != HIT_UNIMPORTANT_RETURN)
		item->hit.nr = read_piece(thread, page, &item[1].branch);

	page->nr += 1 + item->hit.nr;
	return page->first + at;
}

/*
 * Save @record's entries as the thread's last user branches.  A later snapshot of the same
 * entry into the kernel reaches less far back, so unless @first is set, it replaces the
 * saved one only if it has more user branches.
 */
static __noinline void keep_user_branches(struct thread *thread, struct record *record, bool first)
{
	__u32 nr = 0;

	for (int i = 0; i < MAX_ENTRIES; i++)
		nr += !((record->entries[i].from | record->entries[i].to) >> 63) &
		      !!record->entries[i].from;

	if (!first && !thread->user_age && thread->user_address == user_address() &&
	    nr <= thread->nr_user)
		return;

	bpf_probe_read_kernel(thread->user, sizeof(thread->user), record->entries);
	thread->nr_user = nr;
	thread->user_age = 0;
	thread->user_address = user_address();
}

static __always_inline struct record *scratch_record(void)
{
	int key = 0;

	return bpf_map_lookup_elem(&scratch, &key);
}

static __always_inline void look_back(struct thread *thread)
{
	struct record *record = scratch_record();

	if (!record || !settings.have_holds || !(current_filter() & PERF_SAMPLE_BRANCH_ANY))
		return;

	bpf_get_branch_snapshot(record->entries, sizeof(record->entries), SNAPSHOT_TRIGGER);
	keep_user_branches(thread, record, false);
}

/* Return: 0 to be called at the return too. */
static __always_inline int on_function_entry(struct pt_regs *regs, union visit *visit)
{
	struct hit hit = { .kind = HIT_ENTRY };
	struct thread *thread;
	struct log_page *page;
	union cookie cookie;

	cookie.all = bpf_get_attach_cookie(regs);
	thread = this_thread(cookie.root);
	if (!thread)
		return 1;

	/* This entry into the kernel may end in a signal, so save the user branches in time. */
	if (!thread->root && !thread->outside)
		look_back(thread);

	if (!thread->root && cookie.root) {
		thread->root = cookie.root;
		thread->inside = cookie.root == ROOT_LOGGED && element_of(&pages, &new_page);
	} else if (!thread->root && !thread->outside) {
		thread->outside = true;
		visit->entry = OUTSIDE;
		return 0;
	}

	page = thread->inside ? element_of(&pages, NULL) : NULL;
	if (!page)
		return 1;

	hit.value = return_address_in(regs);
	hit.function = cookie.index;
	visit->entry = log_hit(thread, page, &hit);
	visit->nr = page->first + page->nr - visit->entry - 1;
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

static __always_inline void on_function_return(struct pt_regs *regs, union visit visit)
{
	struct hit hit = { .kind = HIT_RETURN, .entry = visit.entry };
	struct thread *thread = this_thread(false);
	struct log_page *page;
	union cookie cookie;

	if (!thread)
		return;

	if (visit.entry == OUTSIDE) {
		thread->outside = false;
		return;
	}

	page = element_of(&pages, NULL);
	if (!page)
		return;

	cookie.all = bpf_get_attach_cookie(regs);
	hit.function = cookie.index;
	hit.value = narrow(result_in(regs), cookie.kind);

	if (!is_important(hit.value, cookie.kind)) {
		__u32 end = visit.entry + 1 + visit.nr;

		hit.kind = HIT_UNIMPORTANT_RETURN;
		if (end < page->first)
			page->first = end;
		page->nr = end - page->first;
	}

	log_hit(thread, page, &hit);
	thread->resume = visit.resume;
	if (!visit.entry)
		thread->inside = false;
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

/* Send a failure without a log.  @lost means that its function ran, but got no page. */
static __always_inline void send_no_page(struct pt_regs *regs, long result, bool lost)
{
	struct log_page *page = bpf_ringbuf_reserve(&records, offsetof(struct log_page, items), 0);

	if (!page) {
		count_dropped();
		return;
	}

	fill_head(&page->head, RECORD_LOG, syscall_in(regs), result);
	page->head.filter = 0;
	page->task = (__u64)bpf_get_current_task_btf();
	page->kind = PAGE_FAILED;
	page->lost = lost;
	page->compat = in_compat_call(bpf_get_current_task_btf());
	page->first = 0;
	page->nr = 0;
	bpf_ringbuf_submit(page, 0);
}

/* The tracepoint also fires for a call that seccomp has refused, whose function never ran. */
SEC("?tp_btf/sys_exit")
int BPF_PROG(on_syscall_exit, struct pt_regs *regs, long result)
{
	struct thread *thread;
	struct log_page *page;
	bool wanted;

	if (!wanted_task())
		return 0;

	thread = this_thread(false);
	wanted = wanted_result(result) && (!thread || thread->root != ROOT_IGNORED);
	if (thread)
		thread->inside = false;

	/* These failures are the tool's own, from execvp()'s search for the command along PATH. */
	if (result == -ENOENT && settings.searches_path &&
	    *mark_of(bpf_get_current_task_btf()) == MARK_BEFORE_EXEC)
		wanted = false;

	page = element_of(&pages, NULL);
	if (wanted && page) {
		fill_head(&page->head, RECORD_LOG, syscall_in(regs), result);
		if (!send_page(page, PAGE_FAILED))
			count_dropped();
	} else if (wanted) {
		send_no_page(regs, result, thread && thread->root);
	}

	if (page)
		end_log(page);

	if (thread) {
		thread->user_age++;
		thread->root = ROOT_NONE;
	}
	return 0;
}

SEC("?tp_btf/sched_process_exit")
int BPF_PROG(on_thread_exit, struct task_struct *task)
{
	struct log_page *page = element_of(&pages, NULL);
	__u64 key = (__u64)task;

	bpf_map_delete_elem(&threads, &key);
	if (page)
		end_log(page);
	return 0;
}

/* Save the user branches at a page fault, whose hold begins before that of any function. */
SEC("?perf_event")
int on_page_fault(void *ctx)
{
	struct record *record = scratch_record();
	struct thread *thread = wanted_task() ? this_thread(true) : NULL;
	long size;

	if (!record || !thread)
		return 0;

	for (int i = 0; i < MAX_ENTRIES; i++) {
		record->entries[i].from = 0;
		record->entries[i].to = 0;
	}

	size = bpf_read_branch_records(ctx, record->entries, sizeof(record->entries), 0);
	if (size >= 0)
		keep_user_branches(thread, record, true);
	return 0;
}

/* SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV and SIGSYS, if they have no handler. */
SEC("?tp_btf/signal_deliver")
int BPF_PROG(on_signal, int signal, void *info, struct k_sigaction *action)
{
	struct thread *thread;
	struct record *record;

	if (signal > 31 || !(DEADLY_SIGNALS & 1U << signal) || !wanted_task() ||
	    action->sa.sa_handler)
		return 0;

	record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);
	if (!record) {
		count_dropped();
		return 0;
	}

	fill_head(&record->head, RECORD_SIGNAL, signal, user_address());
	record->head.filter = current_filter();

	/* Ignore stale branches.  An age of 1 is fine: abort() signals with a system call. */
	thread = this_thread(false);
	if (!thread || thread->user_age > 1 || thread->user_address != user_address())
		thread = &new_thread;

	bpf_probe_read_kernel(record->entries, sizeof(record->entries), thread->user);
	bpf_ringbuf_submit(record, 0);
	return 0;
}
