/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The BPF programs that make flat logs, where kprobe.session is missing or too large.
 *
 * Only the root's result is seen: at the end of the system call, or by a probe of its own on the
 * return of a named function.  The stack pointer tells where each call ends, and keeps out
 * interrupts, which have their own stack.
 */
#ifndef BRANCHSNAP_FLAT_BPF_H
#define BRANCHSNAP_FLAT_BPF_H

#include "capture/hooks.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct perf_event_attr___ours {
	__u64 config1;
};

struct perf_event {
	struct perf_event_attr___ours attr;
};

struct perf_raw_frag {
	void *data;
};

struct perf_raw_record {
	struct perf_raw_frag frag;
};

struct perf_sample_data {
	struct perf_raw_record *raw;
};

#pragma clang attribute pop

/* The fields of ftrace:function, as its format file in tracefs has them. */
struct function_fields {
	__u64 common, site, returns_to;
};

/* The cookie of each function, by the address of ftrace's call in it. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, __u64);
} cookies SEC(".maps");

/* Is the code whose stack pointer is @stack not an interrupt of the root's? */
static __always_inline bool is_with_root(const struct thread *thread, __u64 stack)
{
	return is_on_task_stack(stack) == is_on_task_stack(thread->stack);
}

static __always_inline void add_flat_entry(struct thread *thread, union cookie cookie,
					   __u64 returns_to, __u64 stack, struct pt_regs *regs)
{
	struct raw_hit hit = { .value = returns_to };

	if (thread->state == CALL_LOGGED && !is_with_root(thread, stack))
		return;

	/* The root has returned, though the program that says so may not have run. */
	if (thread->state == CALL_LOGGED &&
	    (stack > thread->stack ||
	     (stack == thread->stack && cookie.index == thread->page.root)))
		thread->state = CALL_WAITING;

	if (thread->side && (cookie.root || thread->state != CALL_LOGGED))
		end_side_log(thread);

	/* The handler of page faults is at the top of the stack. */
	if (begin_side_log(thread, cookie))
		thread->stack = cookie.hook >= HOOK_SEARCH ? (__u64)user_registers() - 1 : stack;

	if (cookie.root == ROOT_IGNORED && thread->state != CALL_LOGGED)
		thread->state = CALL_IGNORED;

	if (cookie.root == ROOT_LOGGED && thread->state != CALL_LOGGED) {
		begin_log(thread, cookie.index, HOOK_NONE);
		thread->stack = stack;
		thread->nr_roots = 0;
	}

	thread->nr_roots += !!cookie.root;
	hit.entry = thread->stack - stack;
	if (thread->state == CALL_LOGGED && !thread->page.lost)
		log_entry(thread, &hit, cookie, regs);
	if (thread->state == CALL_LOGGED && cookie.hook)
		on_hook(thread, cookie.all, NULL);
}

static __always_inline void on_flat_entry(union cookie cookie, __u64 returns_to, __u64 stack,
					  struct pt_regs *regs)
{
	struct thread *thread = this_thread(cookie.root || cookie.hook >= HOOK_SUBMIT);

	if (!thread && cookie.root)
		lacked_memory = true;
	if (!thread || thread->busy)
		return;

	thread->busy = true;
	add_flat_entry(thread, cookie, returns_to, stack, regs);
	thread->busy = false;
}

/* A named @function has returned @result.  @stack is any address on the present stack. */
static __always_inline void on_flat_return(__u32 function, __s64 result, __u64 stack)
{
	struct raw_hit hit = { .value = result, .function = function, .kind = HIT_RETURN };
	struct thread *thread = this_thread(false);
	struct head head;

	if (thread && thread->busy && is_with_root(thread, stack))
		return;

	if (!thread || thread->state != CALL_LOGGED || !is_with_root(thread, stack)) {
		fill_head(&head, MESSAGE_PAGE, function, result);
		if (wanted_result(result))
			send_without_log(&head, VIA_RESULT, 0, true);
		return;
	}

	thread->busy = true;
	if (--thread->nr_roots) {
		log_hit(thread, &hit, NULL);
		if (wanted_result(result))
			send_inner(thread, &hit);
	} else {
		end_log(thread, &hit);
		thread->state = CALL_NONE;
	}
	thread->busy = false;
}

/* Return: the thread, now busy, if a hook on this @stack belongs to its log. */
static __always_inline struct thread *thread_at_hook(__u64 stack)
{
	struct thread *thread = wanted_task() ? this_thread(false) : NULL;

	if (!thread || thread->state != CALL_LOGGED || thread->busy || !is_with_root(thread, stack))
		return NULL;

	thread->busy = true;
	return thread;
}

/* These two are templates for the hooks whose arguments or results are needed. */
SEC("?fentry/vfs_read")
int on_flat_hook(void *ctx)
{
	struct arguments arguments = {};
	struct thread *thread = thread_at_hook((__u64)&arguments);

	if (!thread)
		return 0;

	for (int i = 0; i < 4; i++)
		bpf_get_func_arg(ctx, i, &arguments.values[i]);
	on_hook(thread, bpf_get_attach_cookie(ctx), &arguments);
	thread->busy = false;
	return 0;
}

SEC("?fexit/vfs_read")
int on_flat_hook_return(void *ctx)
{
	union cookie cookie = { .all = bpf_get_attach_cookie(ctx) };
	struct raw_hit hit = { .function = cookie.index, .kind = HIT_RETURN };
	struct thread *thread = thread_at_hook((__u64)&hit);
	__u64 first = 0;

	if (!thread)
		return 0;

	bpf_get_func_arg(ctx, 0, &first);
	bpf_get_func_ret(ctx, &hit.value);
	hit.value = narrow(hit.value, cookie.kind);
	thread->dumper = (void *)first;
	thread->request = cookie.hook == HOOK_ISSUE ? (void *)first : NULL;
	on_hook_return(thread, cookie.all, &hit);
	if (thread->side && thread->page.root == cookie.index)
		end_side_log(thread);
	thread->busy = false;
	return 0;
}

SEC("?kprobe.multi")
int on_any_entry(struct pt_regs *regs)
{
	if (wanted_task())
		on_flat_entry((union cookie) { .all = bpf_get_attach_cookie(regs) },
			      return_address_in(regs), stack_in(regs), regs);
	return 0;
}

/* No program can attach to ftrace:function itself, so this runs where perf counts that event. */
SEC("?fentry/perf_swevent_event")
int BPF_PROG(on_perf_function, struct perf_event *event, __u64 count, struct perf_sample_data *data,
	     struct pt_regs *regs)
{
	struct function_fields fields;
	union cookie *cookie;

	if (event->attr.config1 != settings.tag || !wanted_task())
		return 0;

	bpf_probe_read_kernel(&fields, sizeof(fields), data->raw->frag.data);
	cookie = bpf_map_lookup_elem(&cookies, &fields.site);
	if (cookie)
		on_flat_entry(*cookie, fields.returns_to, stack_in(regs), NULL);
	return 0;
}

#endif /* BRANCHSNAP_FLAT_BPF_H */
