/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The BPF programs of the probes on forks.  They log the register that the fork is about to test.
 */
#include "capture/flat.bpf.h"

/* Return: the thread, now busy, if its log takes a fork. */
static __always_inline struct thread *thread_at_fork(void)
{
	struct thread *thread = wanted_task() ? this_thread(false) : NULL;

	if (!thread || thread->state != CALL_LOGGED || thread->busy || thread->page.lost)
		return NULL;

	thread->busy = true;
	return thread;
}

static __always_inline void log_fork(struct thread *thread, __u32 index, __u64 tested, __u64 stack)
{
	struct raw_hit hit = { .value = tested, .function = index, .kind = HIT_FORK };

	if (settings.tracer == TRACER_SESSION || is_with_root(thread, stack)) {
		thread->fork_at = log_hit(thread, &hit, NULL);
		thread->fork_stack = stack;
		set_log_mode(thread);
	}

	thread->busy = false;
}

SEC("?kprobe")
int on_fork(struct pt_regs *regs)
{
	struct thread *thread = thread_at_fork();
	union fork_cookie cookie;
	__u64 tested;

	if (!thread)
		return 0;

	cookie.all = bpf_get_attach_cookie(regs);
	bpf_probe_read_kernel(&tested, sizeof(tested), (void *)regs + cookie.offset);
	log_fork(thread, cookie.index, tested, stack_in(regs));
	return 0;
}

/* The verifier allows only constant offsets in this context. */
SEC("?perf_event")
int on_breakpoint(const __u64 *words)
{
	struct thread *thread = thread_at_fork();
	union fork_cookie cookie;
	__u64 tested = 0;

	if (!thread)
		return 0;

	cookie.all = bpf_get_attach_cookie((void *)words);
#pragma unroll
	for (int i = 0; i < NR_WORDS; i++) {
		__u64 word = words[i];

		barrier_var(word);
		if (cookie.offset == i * sizeof(word))
			tested = word;
	}

	log_fork(thread, cookie.index, tested, words[STACK_WORD]);
	return 0;
}
