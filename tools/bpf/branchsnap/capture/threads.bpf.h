/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the BPF programs keep for each thread while logs are kept.  It is in the
 * task's own storage, so any number of threads can have it, and it goes when they do.
 *
 * Linux 7.3 takes that storage from kmalloc_nolock(), which always fails on a CPU without a
 * 16-byte cmpxchg.  So Power has hash tables instead, which on_task_free() clears.
 */
#ifndef BRANCHSNAP_THREADS_BPF_H
#define BRANCHSNAP_THREADS_BPF_H

#include "capture/common.bpf.h"

/*
 * Where a thread is: in no system call, in its root, or between the root and user space.  There,
 * a flat log still waits for the result.
 */
enum call_state { CALL_NONE, CALL_LOGGED, CALL_IGNORED, CALL_RETURNED, CALL_WAITING };

/**
 * struct thread - a traced thread
 * @log: comes first, where the kernel looks for it
 * @state: an enum call_state
 * @outside: it is in some function outside of any system call
 * @sent: the tool has pages of its log
 * @busy: a program is changing its log, so the functions that run are that program's helpers
 * @thorough: a hook may matter even inside a function that has no result
 * @side: the hook that has begun its log outside of a system call, or HOOK_NONE
 * @drafted: the hook that has made its last draft for a signal or a refused call, or HOOK_NONE
 * @noted: NOTED_* for those of its notes that are of this log
 * @progress: as messages.h defines that
 * @completed: the errno of a completion that waits for the end of this log, or 0
 * @completed_at: and its time, which its details have
 * @request: what io_uring is carrying out, or NULL
 * @dumper: the netlink socket that is being dumped to
 * @fork_changes: that count when the log began
 * @cpu_changes_taken: and that one
 * @fork_at: the index of the last fork in its log
 * @fork_stack: and the stack pointer there
 * @nr_roots: in a flat log, how many roots have not returned
 * @stack: and the stack pointer at the first
 * @nr_user: how many user branches it has saved
 * @user_age: how many of its system calls have ended since then
 * @user_address: where it then entered the kernel
 * @page: the part of its log that has not been sent.  Its size is in @log until it is.
 */
struct thread {
	struct branch_log log;
	__u8 state;
	bool outside;
	bool sent;
	bool busy;
	bool thorough;
	__u8 side, drafted, noted;
	__u32 progress;
	int completed;
	__u64 completed_at;
	void *request, *dumper;
	__u32 fork_changes, cpu_changes_taken;
	__u32 fork_at;
	__u64 fork_stack;
	__u32 nr_roots;
	__u64 stack;
	__u32 nr_user;
	__u32 user_age;
	__u64 user_address;
	struct log_page page;
};

struct branches {
	struct perf_branch_entry entries[MAX_ENTRIES];
};

#define MAX_WALKED	1024
#define MAX_NOTE	128

enum { NOTED_WALK = 1, NOTED_MESSAGE = 2, NOTED_CHAIN = 4, NOTED_SIGNAL = 8 };

/* NOTES are what hooks have seen that will be gone by the time of a failure. */
struct notes {
	char walked[MAX_WALKED], message[MAX_NOTE], table[MAX_NOTE], chain[MAX_NOTE];
	bool in_link;
	int signal, code, syscall;
	__u64 address, callers[MAX_CALLERS];
};

#ifdef __TARGET_ARCH_powerpc
#define THREAD_MAP	BPF_MAP_TYPE_HASH
#define THREAD_KEY	__u64
#define MAX_THREADS	65536
#else
#define THREAD_MAP	BPF_MAP_TYPE_TASK_STORAGE
#define THREAD_KEY	int
#define MAX_THREADS	0
#endif

struct {
	__uint(type, THREAD_MAP);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_THREADS);
	__type(key, THREAD_KEY);
	__type(value, struct thread);
} threads SEC(".maps");

struct {
	__uint(type, THREAD_MAP);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_THREADS);
	__type(key, THREAD_KEY);
	__type(value, struct branches);
} user_branches SEC(".maps");

struct {
	__uint(type, THREAD_MAP);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_THREADS);
	__type(key, THREAD_KEY);
	__type(value, struct notes);
} thread_notes SEC(".maps");

#ifdef __TARGET_ARCH_powerpc
/* The first value in any table. */
__u64 zeros[sizeof(struct thread) / sizeof(__u64)];

static __always_inline void *storage_in(void *map, bool create)
{
	__u64 key = (__u64)bpf_get_current_task_btf();
	void *value = bpf_map_lookup_elem(map, &key);

	if (value || !create)
		return value;

	bpf_map_update_elem(map, &key, zeros, BPF_NOEXIST);
	return bpf_map_lookup_elem(map, &key);
}

SEC("tp_btf/sched_process_free")
int BPF_PROG(on_task_free, struct task_struct *task)
{
	__u64 key = (__u64)task;

	if (settings.tracer && !bpf_map_delete_elem(&threads, &key)) {
		bpf_map_delete_elem(&user_branches, &key);
		bpf_map_delete_elem(&thread_notes, &key);
	}
	return 0;
}
#else
static __always_inline void *storage_in(void *map, bool create)
{
	return bpf_task_storage_get(map, bpf_get_current_task_btf(), NULL,
				    create ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
}
#endif

static __always_inline struct thread *this_thread(bool create)
{
	return storage_in(&threads, create);
}

/* Tell the kernel what is to happen at the functions that are neither roots nor hooks. */
static __always_inline void set_log_mode(struct thread *thread)
{
	struct branch_log *log = &thread->log;

	if (!settings.branch_logs)
		return;

	log->offset = offsetof(struct thread, page.items);

	/* In some calls, more than a function's result decides whether it is important. */
	if (thread->state == CALL_LOGGED && !thread->page.lost)
		log->mode = !settings.kernel_branches || thread->fork_at || thread->request ||
			    thread->side == HOOK_PAGE ? LOG_BY_PROGRAM :
			    thread->thorough ? LOG_BY_KERNEL : LOG_BRIEFLY;
	else if (settings.user_branches && thread->state == CALL_NONE && !thread->outside)
		log->mode = LOG_BY_PROGRAM;
	else
		log->mode = LOG_BY_NOBODY;
}

#endif /* BRANCHSNAP_THREADS_BPF_H */
