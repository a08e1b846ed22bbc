/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the BPF programs do at hooks: keep notes, and catch the errors that no system call returns.
 *
 * Netlink answers in the call that has brought the request, so its failures go at once.  io_uring
 * and signals tell the program later, perhaps in another thread, so their logs go as drafts.
 */
#ifndef BRANCHSNAP_HOOKS_BPF_H
#define BRANCHSNAP_HOOKS_BPF_H

#include "capture/logs.bpf.h"

#define ECANCELED	125
#define EIOCBQUEUED	529
#define VM_FAULT_SIGBUS	2
/* In a nameidata, that no component has been reached. */
#define LAST_ROOT	1

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct filename {
	const char *name;
};

struct nameidata {
	struct qstr last;
	struct filename *name;
	int last_type;
};

struct nameidata___enum {
	enum last_type { LAST_NORM } last_type;
};

struct nft_table {
	const char *name;
};

struct nft_chain {
	struct nft_table *table;
	const char *name;
};

struct socket {
	struct file *file;
};

struct sock {
	int sk_err;
	__u16 sk_protocol;
	struct socket *sk_socket;
};

struct sk_buff {
	struct sock *sk;
};

struct nlmsghdr {
	__u16 nlmsg_type;
};

struct netlink_ext_ack {
	const char *_msg;
};

struct netlink_sock {
	bool cb_running;
	int dump_done_errno;
};

struct io_cqe {
	__s32 res;
};

struct io_kiocb {
	struct file *file;
	__u8 opcode;
	struct io_cqe cqe;
};

#pragma clang attribute pop

static __always_inline struct notes *notes_for(struct thread *thread, int what)
{
	struct notes *notes = storage_in(&thread_notes, true);

	if (notes)
		thread->noted |= what;
	return notes;
}

static __always_inline int last_type_in(struct nameidata *walk)
{
	struct nameidata___enum *newer = (void *)walk;

	return bpf_core_field_exists(walk->last_type) ? BPF_CORE_READ(walk, last_type) :
							BPF_CORE_READ(newer, last_type);
}

/* The text of a link may have been freed by now, so only that of the path itself is read. */
__noinline int note_walk(struct thread *thread)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct nameidata *walk = BPF_CORE_READ(task, nameidata);
	const char *path = BPF_CORE_READ(walk, name, name);
	__u64 start = BPF_CORE_READ(walk, last.name) - path;
	__u64 size = start + BPF_CORE_READ(walk, last.len) + 1;
	struct notes *notes;

	if (!thread)
		return 0;

	thread->noted &= ~NOTED_WALK;
	if (!path || last_type_in(walk) == LAST_ROOT || (start < MAX_DETAIL && size > MAX_WALKED))
		return 0;

	notes = notes_for(thread, NOTED_WALK);
	if (!notes)
		return 0;

	notes->in_link = start >= MAX_DETAIL;
	barrier_var(size);
	bpf_probe_read_kernel_str(notes->walked, size <= MAX_WALKED ? size : 1, path);
	return 0;
}

static __always_inline void note_chain(struct thread *thread, const struct nft_chain *chain)
{
	struct notes *notes;

	if (!bpf_core_field_exists(chain->table))
		return;

	notes = notes_for(thread, NOTED_CHAIN);
	if (notes) {
		bpf_probe_read_kernel_str(notes->table, MAX_NOTE,
					  BPF_CORE_READ(chain, table, name));
		bpf_probe_read_kernel_str(notes->chain, MAX_NOTE, BPF_CORE_READ(chain, name));
	}
}

static __always_inline void note_message(struct thread *thread, const char *message)
{
	struct notes *notes = message ? notes_for(thread, NOTED_MESSAGE) : NULL;

	if (notes)
		bpf_probe_read_kernel_str(notes->message, sizeof(notes->message), message);
	else
		thread->noted &= ~NOTED_MESSAGE;
}

/* Send the failure that has been set, as that of @request to @socket.  A dump has freed its. */
static __always_inline void send_netlink(struct thread *thread, const struct sock *socket,
					 const struct nlmsghdr *request)
{
	struct parcel *parcel = parcel_for(&thread->page.head);

	if (parcel && bpf_core_field_exists(request->nlmsg_type))
		send_parcel(parcel, DETAIL_NETLINK, BPF_CORE_READ(socket, sk_protocol) << 16 |
						    BPF_CORE_READ(request, nlmsg_type), 0);
	send_failure(thread, PAGE_INNER);
	thread->noted &= ~NOTED_MESSAGE;
}

static __always_inline void on_ack(struct thread *thread, __u32 function, const __u64 *arguments)
{
	const struct netlink_ext_ack *extack = (void *)arguments[3];
	const struct sk_buff *skb = (void *)arguments[0];
	int error = arguments[2];

	if (!bpf_core_field_exists(extack->_msg) || !is_errno(error) || !wanted_result(error))
		return;

	note_message(thread, BPF_CORE_READ(extack, _msg));
	set_failure(thread, function, error, VIA_NETLINK, END_PASSES);
	send_netlink(thread, BPF_CORE_READ(skb, sk), (void *)arguments[1]);
}

/* Send the failure that has been set.  @request is NULL if the draft is the thread's own. */
static __always_inline void send_draft(struct thread *thread, enum hook hook, void *request)
{
	thread->page.draft = (__u64)(request ?: bpf_get_current_task_btf());
	if (!request)
		thread->drafted = hook;
	send_failure(thread, PAGE_DRAFT);
}

__noinline int end_side_log(struct thread *thread)
{
	struct head head;

	if (!thread)
		return 0;

	if (thread->completed) {
		fill_head(&head, MESSAGE_PAGE, 0, thread->completed);
		head.time = thread->completed_at;
		send_without_log(&head, VIA_IO_URING, 0, false);
		thread->completed = 0;
	}

	drop_log(thread);
	thread->state = CALL_NONE;
	thread->side = HOOK_NONE;
	return 0;
}

/* Begin a log at this hook, if it is outside of any other.  Return: true if so. */
static __always_inline bool begin_side_log(struct thread *thread, union cookie cookie)
{
	struct raw_hit handler = { .function = FAULT_HANDLER, .kind = HIT_ENTRY };

	/* A filter begins a system call.  The kernel does not tell of the end of an ignored one. */
	if (settings.ignores_calls && cookie.hook == HOOK_FILTER && thread->state != CALL_LOGGED)
		thread->state = CALL_NONE;

	if (cookie.hook < HOOK_SUBMIT || thread->state != CALL_NONE)
		return false;

	begin_log(thread, cookie.index, cookie.hook);
	if (cookie.hook >= HOOK_SEARCH)
		log_hit(thread, &handler, NULL);
	return true;
}

/* The errno that io_uring's @request, which may be NULL, has been given so far.  Or else 0. */
static __always_inline int request_error(const struct io_kiocb *request)
{
	int result = bpf_core_field_exists(request->cqe) && request ?
		     BPF_CORE_READ(request, cqe.res) : 0;

	return is_errno(result) ? result : 0;
}

/* As set_failure(), for a request that has been taken from its ring. */
static __always_inline void set_request_failure(struct thread *thread, __u32 function, int error,
						enum log_end end)
{
	struct io_kiocb *request = NULL;

	set_failure(thread, function, error, VIA_IO_URING, end);
	if (bpf_core_field_exists(request->cqe))
		thread->page.field = bpf_core_field_offset(request->cqe.res);
}

/* The entry of a hook has been logged.  @given is NULL if its arguments are not known yet. */
__noinline int on_hook(struct thread *thread, __u64 all, const struct arguments *given)
{
	union cookie cookie = { .all = all };
	const __u64 *arguments;
	int error;

	if (!thread)
		return 0;

	if (cookie.hook == HOOK_WALKED)
		note_walk(thread);
	if (cookie.hook == HOOK_REQUESTS)
		thread->thorough = true;
	if (cookie.hook == HOOK_FOUND && thread->side >= HOOK_SEARCH)
		end_side_log(thread);
	if (!given)
		return 0;

	arguments = given->values;
	switch (cookie.hook) {
	case HOOK_CHAIN:
		note_chain(thread, (void *)arguments[1]);
		break;
	case HOOK_EXTACK:
		note_message(thread, (void *)*arguments);
		break;
	case HOOK_ACK:
		on_ack(thread, cookie.index, arguments);
		break;
	case HOOK_DUMP:
		thread->dumper = (void *)*arguments;
		break;
	case HOOK_ISSUE:
		thread->request = (void *)*arguments;
		thread->noted = 0;
		break;
	case HOOK_BAD_REQUEST:
		thread->noted = 0;
		set_failure(thread, cookie.index, (int)arguments[2], VIA_IO_URING, END_PASSES);
		send_draft(thread, cookie.hook, (void *)arguments[1]);
		break;
	case HOOK_FALLBACK:
		thread->noted = 0;
		error = request_error((void *)*arguments);
		set_request_failure(thread, cookie.index, error, END_LEAVES);

		/* If a request of a chain is bad, this gets the first, which is only cancelled. */
		if (error && error != -ECANCELED)
			send_draft(thread, cookie.hook, (void *)*arguments);
		break;
	case HOOK_BAD_AREA:
		if (thread->side < HOOK_SEARCH)
			break;

		/* Another function handles the kernel's addresses. */
		set_failure(thread, cookie.index, 0, VIA_SIGNAL, END_REACHES);
		if ((__s64)arguments[2] >= 0)
			send_draft(thread, cookie.hook, NULL);
		end_side_log(thread);
		break;
	}

	return 0;
}

static __always_inline bool on_issued(struct thread *thread, const struct raw_hit *hit)
{
	int result = hit->value, stored = request_error(thread->request);
	bool returned = is_errno(result) && result != -EAGAIN && result > -EIOCBQUEUED;
	void *request = thread->request;

	thread->request = NULL;
	if (!request || !wanted_failure(returned ? result : stored))
		return false;

	log_hit(thread, hit, NULL);
	set_request_failure(thread, hit->function, returned ? result : stored,
			    returned ? END_RETURNS : END_STORES);
	if (!thread->completed || thread->completed != thread->page.head.result) {
		send_draft(thread, HOOK_ISSUE, request);
		return true;
	}

	thread->page.head.time = thread->completed_at;
	thread->completed = 0;
	send_failure(thread, PAGE_INNER);
	return true;
}

static __always_inline bool on_dumped(struct thread *thread, const struct raw_hit *hit)
{
	const struct netlink_sock *socket = thread->dumper;
	int error;

	if (!bpf_core_field_exists(socket->cb_running) || hit->value ||
	    BPF_CORE_READ(socket, cb_running))
		return false;

	error = BPF_CORE_READ(socket, dump_done_errno);
	if (!is_errno(error) || !wanted_result(error))
		return false;

	log_hit(thread, hit, NULL);
	set_failure(thread, hit->function, error, VIA_NETLINK, END_STORES);
	send_netlink(thread, (void *)socket, NULL);
	return true;
}

/* @hit is the return of a hook.  Return: true if it has failed, and has been logged. */
__noinline bool on_hook_return(struct thread *thread, __u64 all, const struct raw_hit *hit)
{
	union cookie cookie = { .all = all };
	bool refused;

	if (!thread || !hit)
		return false;
	if (cookie.hook == HOOK_ISSUE)
		return on_issued(thread, hit);
	if (cookie.hook == HOOK_DUMP)
		return on_dumped(thread, hit);

	if (cookie.hook == HOOK_FILTER)
		refused = cookie.kind == RESULT_BOOL ? !hit->value : hit->value;
	else
		refused = cookie.hook == HOOK_PAGE && hit->value & VM_FAULT_SIGBUS;
	if (!refused || thread->side != cookie.hook)
		return false;

	log_hit(thread, hit, NULL);
	set_failure(thread, hit->function, 0, VIA_SIGNAL, END_DECIDES);
	send_draft(thread, cookie.hook, NULL);
	return true;
}

/* The fields of the tracepoint, as its format file in tracefs has them. */
struct io_uring_complete_fields {
	__u64 common, ring, request, user_data;
	int result;
};

SEC("?tracepoint")
int on_completion(struct io_uring_complete_fields *fields)
{
	const struct io_kiocb *request = (void *)fields->request;
	struct thread *thread;
	struct parcel *parcel;
	struct head head;

	if (!is_errno(fields->result) || !wanted_result(fields->result) || !wanted_task())
		return PASS_ON;

	fill_head(&head, MESSAGE_PAGE, 0, fields->result);
	parcel = parcel_for(&head);
	if (parcel && request && bpf_core_field_exists(request->opcode)) {
		send_parcel(parcel, DETAIL_OPERATION, BPF_CORE_READ(request, opcode), 0);
		send_pending(parcel, send_file(parcel, 0, (__u64)BPF_CORE_READ(request, file)),
			     fields->result);
	}

	/* A worker completes a request before it has finished with it, and so before its draft. */
	thread = this_thread(false);
	if (thread && request && thread->state == CALL_LOGGED && thread->side == HOOK_ISSUE &&
	    !thread->completed) {
		thread->completed = fields->result;
		thread->completed_at = head.time;
	} else {
		send_without_log(&head, VIA_IO_URING, (__u64)request, false);
	}

	return PASS_ON;
}

struct io_uring_cqe_overflow_fields {
	__u64 common, ring, user_data;
	int result;
};

/* A completion that finds the ring full comes only here, and without its request. */
SEC("?tracepoint")
int on_overflow(struct io_uring_cqe_overflow_fields *fields)
{
	struct head head;

	if (is_errno(fields->result) && wanted_result(fields->result) && wanted_task()) {
		fill_head(&head, MESSAGE_PAGE, 0, fields->result);
		send_without_log(&head, VIA_IO_URING, 0, false);
	}

	return PASS_ON;
}

/* This mostly runs in an interrupt of some other task. */
SEC("?raw_tp/inet_sk_error_report")
int BPF_PROG(on_socket_error, const struct sock *socket)
{
	struct pending_error error = { .result = -BPF_CORE_READ(socket, sk_err) };
	__u64 inode = BPF_CORE_READ(socket, sk_socket, file, f_inode, i_ino);

	if (error.result && inode) {
		bpf_get_stack(ctx, error.callers, sizeof(error.callers), 0);
		bpf_map_update_elem(&pending_errors, &inode, &error, BPF_ANY);
	}

	return 0;
}

#endif /* BRANCHSNAP_HOOKS_BPF_H */
