/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The BPF programs that send what a process does after its failures: what it prints, and how it
 * ends.  clues.c works out from that which failure has mattered.
 */
#include "capture/details.bpf.h"

#define MAX_VECTORS		4
#define NULL_DEVICE		0x100003
#define PF_SIGNALED		0x400
#define SIGNAL_GROUP_EXIT	4

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct signal_struct {
	struct {
		int counter;
	} live;
	int group_exit_code;
	unsigned int flags;
};

#pragma clang attribute pop

__noinline int send_text(__u32 fd, __u64 text, __u64 size, __u32 progress)
{
	struct file *file = (void *)file_numbered(fd);
	struct text_message *message;

	/* A long write to stdout is data.  And failures need the ring more. */
	if (!size || (size > MAX_TEXT && fd == 1) || sixteenths_in_use() >= 4)
		return 0;

	message = bpf_ringbuf_reserve(&messages, sizeof(*message), 0);
	if (!message)
		return 0;

	barrier_var(size);
	if (size > MAX_TEXT)
		size = MAX_TEXT;
	fill_head(&message->head, MESSAGE_TEXT, fd, size);
	message->progress = progress;
	message->discarded = BPF_CORE_READ(file, f_inode, i_rdev) == NULL_DEVICE;
	bpf_probe_read_user(message->text, size, (void *)text);
	bpf_ringbuf_submit(message, wakeup_for(fd == 2));
	return 0;
}

/* The system call @number has got something. */
static __always_inline void note_progress(struct thread *thread, long number, long result)
{
	struct arguments arguments;
	__u64 *values = arguments.values, vector[2];

	if (number != settings.nr_write && number != settings.nr_writev) {
		thread->progress++;
		return;
	}

	read_saved_arguments(&arguments);
	if ((*values != 1 && *values != 2) || in_compat_call(bpf_get_current_task_btf()))
		return;

	if (number == settings.nr_write)
		send_text(*values, values[1], result, thread->progress);
	for (int i = 0; number == settings.nr_writev && i < MAX_VECTORS && i < values[2]; i++)
		if (!bpf_probe_read_user(vector, sizeof(vector),
					 (void *)values[1] + i * sizeof(vector)))
			send_text(*values, vector[0], vector[1], thread->progress);
}

/* The caller of exit_group() speaks for its process.  After a signal, the last thread does. */
static __always_inline bool ends_process(const struct task_struct *task)
{
	if (task->signal->group_exit_code & 0x7f)
		return !task->signal->live.counter;

	return task->signal->flags & SIGNAL_GROUP_EXIT && !(task->flags & PF_SIGNALED);
}

SEC("?tracepoint")
int on_task_exit(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct exit_message message = {};
	struct thread *thread;

	if (!wanted_task() || !ends_process(task))
		return PASS_ON;

	thread = this_thread(false);
	fill_head(&message.head, MESSAGE_EXIT, id_of(task->real_parent->group_leader),
		  task->signal->group_exit_code);
	message.progress = thread ? thread->progress : 0;
	message.began = task->group_leader->start_time;
	message.has_run = *mark_of(task) != MARK_BEFORE_EXEC;
	bpf_ringbuf_output(&messages, &message, sizeof(message), wakeup_for(message.head.result));
	return PASS_ON;
}
