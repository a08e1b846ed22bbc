// SPDX-License-Identifier: GPL-2.0
/*
 * The tasks that a branch logger follows.
 *
 * task_struct::bpf_branch_followers has a bit for each such logger, the same as its gate has.
 * The gate of a followed task is closed from a system call that its log ignores until one that it
 * does not, during a hit, and during a call whose inside is left out.
 */
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/compat.h>
#include <linux/sched/signal.h>
#include <linux/seccomp.h>

#include <asm/syscall.h>
#include <asm/unistd.h>

#include <trace/events/bpf_branch_log.h>
#include <trace/events/syscalls.h>
#include <trace/events/task.h>

#include "branch_log.h"

/* Return: true if @logger has followed @task until now. */
static bool branch_log_follow(struct branch_logger *logger, struct task_struct *task, bool follow)
{
	unsigned long *followers = &task->bpf_branch_followers;
	bool followed = follow ? test_and_set_bit(logger->gops.idx, followers) :
				 test_and_clear_bit(logger->gops.idx, followers);

	if (followed != follow)
		fgraph_set_gate(&logger->gops, task, follow);

	return followed;
}

void branch_log_leave_tasks(struct branch_logger *logger)
{
	struct task_struct *process, *task;

	guard(rcu)();

	for_each_process_thread(process, task) {
		branch_log_follow(logger, task, false);
		fgraph_set_gate(&logger->gops, task, false);
	}
}

/* @task was copied from its parent before anybody could find it, and may have missed a change. */
static void branch_log_new_task(void *unused, struct task_struct *task, u64 clone_flags)
{
	struct branch_logger *logger;

	guard(rcu)();

	/* Either we see the parent followed, or its follower finds @task.  Pairs with the bitop. */
	smp_mb();

	list_for_each_entry_rcu(logger, &branch_loggers, node) {
		if (branch_log_follows(logger, current)) {
			branch_log_follow(logger, task, true);
			fgraph_set_gate(&logger->gops, task, true);
		}
	}
}

/* The current task may have given a seccomp filter to its other threads. */
static void branch_log_open_siblings(struct branch_logger *logger)
{
	struct task_struct *task;

	for_other_threads(current, task)
		if (branch_log_follows(logger, task))
			fgraph_set_gate(&logger->gops, task, true);
}

static bool branch_log_ignores(struct branch_logger *logger, unsigned long id)
{
	struct bpf_branch_log *log = branch_log_of_current(logger->map);

	return log && id < BITS_PER_TYPE(log->ignored_syscalls) && !in_compat_syscall() &&
	       log->ignored_syscalls[id / 64] & BIT_ULL(id % 64);
}

/*
 * Set the gates of the current task, which is at the start or the @end of the system call @id.
 * Return: true if any of its loggers wants that call.
 */
static noinline bool branch_log_set_gates(long id, bool end)
{
	/* The next call may be one that is wanted, and seccomp comes before its tracepoint. */
	bool filtered = end && seccomp_mode(&current->seccomp);
	struct branch_logger *logger;
	bool wanted = false;

	guard(rcu)();

	list_for_each_entry_rcu(logger, &branch_loggers, node) {
		bool wants;

		if (!branch_log_follows(logger, current))
			continue;

		wants = !branch_log_ignores(logger, id);
		if ((wants || filtered) != fgraph_gate_is_open(&logger->gops))
			fgraph_set_gate(&logger->gops, current, wants || filtered);
		if (filtered && id == __NR_seccomp)
			branch_log_open_siblings(logger);
		wanted |= wants;
	}

	return wanted;
}

static void branch_log_sys_enter(void *unused, struct pt_regs *regs, long id)
{
	if (unlikely(READ_ONCE(current->bpf_branch_followers)))
		branch_log_set_gates(id, false);
}

static void branch_log_sys_exit(void *unused, struct pt_regs *regs, long ret)
{
	if (unlikely(READ_ONCE(current->bpf_branch_followers)) &&
	    branch_log_set_gates(syscall_get_nr(current, regs), true))
		trace_followed_sys_exit(syscall_get_nr(current, regs), ret);
}

/* For the first logger. */
int branch_log_watch_tasks(void)
{
	int err;

	err = register_trace_task_newtask(branch_log_new_task, NULL);
	if (err)
		return err;

	err = register_trace_sys_exit(branch_log_sys_exit, NULL);
	if (err)
		goto no_exit;

	err = register_trace_sys_enter(branch_log_sys_enter, NULL);
	if (!err)
		return 0;

	unregister_trace_sys_exit(branch_log_sys_exit, NULL);
no_exit:
	unregister_trace_task_newtask(branch_log_new_task, NULL);
	return err;
}

void branch_log_unwatch_tasks(void)
{
	unregister_trace_sys_enter(branch_log_sys_enter, NULL);
	unregister_trace_sys_exit(branch_log_sys_exit, NULL);
	unregister_trace_task_newtask(branch_log_new_task, NULL);
}

__bpf_kfunc_start_defs();

/**
 * bpf_branch_log_follow - choose a task for the links that keep branch logs in a map
 * @logs__map: that map
 * @task: a thread.  Those that it starts from now on are followed too.
 * @follow: false to undo that for @task
 *
 * Return: 1 if @task was followed before, 0 if not, or -ENOENT if no link has the map.
 */
__bpf_kfunc int bpf_branch_log_follow(struct bpf_map *logs__map, struct task_struct *task,
				      bool follow)
{
	struct branch_logger *logger;

	guard(rcu)();

	list_for_each_entry_rcu(logger, &branch_loggers, node)
		if (logger->map == logs__map)
			return branch_log_follow(logger, task, follow);

	return -ENOENT;
}

__bpf_kfunc_end_defs();

BTF_KFUNCS_START(branch_log_kfunc_ids)
BTF_ID_FLAGS(func, bpf_branch_log_follow, KF_RCU)
BTF_KFUNCS_END(branch_log_kfunc_ids)

static const struct btf_kfunc_id_set branch_log_kfuncs = {
	.owner	= THIS_MODULE,
	.set	= &branch_log_kfunc_ids,
};

static int __init branch_log_kfuncs_init(void)
{
	return register_btf_kfunc_id_set(BPF_PROG_TYPE_TRACING, &branch_log_kfuncs) ?:
	       register_btf_kfunc_id_set(BPF_PROG_TYPE_KPROBE, &branch_log_kfuncs);
}
late_initcall(branch_log_kfuncs_init);
