/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The BPF programs that show what led to a deadly signal.  By the time that it is delivered,
 * the kernel's branches have filled the recorder.  So each thread saves its user branches
 * whenever it enters the kernel.  Why the kernel has sent it is a failure of its own.
 */
#include "capture/hooks.bpf.h"

/* SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV and SIGSYS. */
#define DEADLY_SIGNALS	(0x1f << 4 | 1 << 11 | 1U << 31)

#define SIGBUS		7
#define SIGSEGV		11
#define SIGSYS		31

/* The start of a kernel_siginfo, for a fault or for seccomp. */
struct siginfo_fields {
	int signal, error, code;
	__u64 address;
	int syscall;
};

/* One for each CPU is enough, as programs on probes and on perf events do not nest. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, int);
	__type(value, struct branches);
} scratch SEC(".maps");

static __always_inline struct branches *scratch_branches(void)
{
	int key = 0;

	return bpf_map_lookup_elem(&scratch, &key);
}

static __always_inline __u64 user_address(void)
{
	return address_in(user_registers());
}

/*
 * Save @new as the thread's last user branches.  A later snapshot of the same entry into the
 * kernel reaches less far back, so unless @first is set, it replaces the saved one only if it
 * has more user branches.
 */
static __noinline void keep_user_branches(struct thread *thread, struct branches *new, bool first)
{
	struct branches *saved = storage_in(&user_branches, true);
	__u32 nr = 0;

	for (int i = 0; i < MAX_ENTRIES; i++)
		nr += (-new->entries[i].from & ~(new->entries[i].from | new->entries[i].to)) >> 63;

	if (!saved || (!first && !thread->user_age && thread->user_address == user_address() &&
		       nr <= thread->nr_user))
		return;

	bpf_probe_read_kernel(saved, sizeof(*saved), new);
	thread->nr_user = nr;
	thread->user_age = 0;
	thread->user_address = user_address();
}

/* Save the user branches from the hold of a function's probe. */
static __always_inline void look_back(struct thread *thread)
{
	struct branches *new = scratch_branches();

	if (!new)
		return;

	bpf_get_branch_snapshot(new, sizeof(*new), SNAPSHOT_TRIGGER);
	keep_user_branches(thread, new, false);
}

/* Save the user branches at a page fault, whose hold begins before that of any function. */
SEC("?perf_event")
int on_page_fault(void *ctx)
{
	struct thread *thread = settings.user_branches && wanted_task() ? this_thread(true) : NULL;
	struct branches *new = scratch_branches();

	if (!new || !thread)
		return 0;

	set_log_mode(thread);
	for (int i = 0; i < MAX_ENTRIES; i++) {
		new->entries[i].from = 0;
		new->entries[i].to = 0;
	}

	if (bpf_read_branch_records(ctx, new, sizeof(*new), 0) >= 0)
		keep_user_branches(thread, new, true);
	return 0;
}

static __always_inline bool is_deadly(__u32 signal)
{
	return signal <= 31 && DEADLY_SIGNALS & 1U << signal;
}

SEC("?raw_tp/signal_generate")
int BPF_PROG(on_signal_sent, int signal, const void *info, struct task_struct *task)
{
	struct siginfo_fields fields;
	struct thread *thread;
	struct notes *notes;

	if (!is_deadly(signal) || task != bpf_get_current_task_btf() || !wanted_task())
		return 0;

	/* A program's own signals have no positive code. */
	bpf_probe_read_kernel(&fields, sizeof(fields), info);
	thread = fields.code > 0 ? this_thread(true) : NULL;
	notes = thread ? notes_for(thread, NOTED_SIGNAL) : NULL;
	if (!notes)
		return 0;

	notes->signal = signal;
	notes->code = fields.code;
	notes->address = fields.address;
	notes->syscall = fields.syscall;
	bpf_get_stack(ctx, notes->callers, sizeof(notes->callers), 0);
	return 0;
}

/* Send why the kernel has raised @signal, if it has. */
static __always_inline void send_cause(struct thread *thread, int signal)
{
	struct notes *notes = thread->noted & NOTED_SIGNAL ? storage_in(&thread_notes, false) :
			      NULL;
	bool drafted = (signal == SIGSYS && thread->drafted == HOOK_FILTER) ||
		       (signal == SIGBUS && thread->drafted == HOOK_PAGE) ||
		       (signal == SIGSEGV && thread->drafted == HOOK_BAD_AREA);
	struct parcel *parcel;
	struct head head;

	if (!notes || notes->signal != signal)
		return;

	fill_head(&head, MESSAGE_PAGE, signal == SIGSYS ? notes->syscall : -1, -signal);
	send_notes(&head, 0);
	if (signal == SIGSYS)
		send_arguments(&head, BY_NUMBER | notes->syscall);

	parcel = parcel_for(&head);
	if (!parcel)
		return;

	*(__u64 *)parcel->bytes = notes->address;
	send_parcel(parcel, DETAIL_SIGNAL, notes->code, sizeof(notes->address));
	if (!drafted)
		send_callers(parcel, notes->callers);
	send_without_log(&head, VIA_SIGNAL, drafted ? (__u64)bpf_get_current_task_btf() : 0, false);
}

/* The fields of the tracepoint, as its format file in tracefs has them. */
struct signal_deliver_fields {
	__u64 common;
	__u32 signal, error, code;
	__u64 handler;
};

SEC("?tracepoint")
int on_signal(struct signal_deliver_fields *fields)
{
	struct snapshot_message *message;
	struct branches *saved;
	struct thread *thread;

	if (!is_deadly(fields->signal) || !wanted_task())
		return PASS_ON;

	thread = this_thread(false);
	if (thread && !fields->handler)
		send_cause(thread, fields->signal);
	if (thread) {
		thread->drafted = HOOK_NONE;
		thread->noted = 0;
	}
	if (fields->handler)
		return PASS_ON;

	saved = storage_in(&user_branches, false);
	message = bpf_ringbuf_reserve(&messages, sizeof(*message), 0);
	if (!message) {
		count_dropped();
		return PASS_ON;
	}

	fill_head(&message->head, MESSAGE_SIGNAL, fields->signal, user_address());
	message->error = recorder_error();
	message->entries[0].from = 0;
	message->entries[0].to = 0;

	/* Ignore stale branches.  An age of 1 is fine: abort() signals with a system call. */
	if (thread && saved && thread->user_age <= 1 && thread->user_address == user_address())
		bpf_probe_read_kernel(message->entries, sizeof(message->entries), saved);

	/* The drain must read the process's mappings before they go. */
	bpf_ringbuf_submit(message, BPF_RB_FORCE_WAKEUP);
	return PASS_ON;
}
