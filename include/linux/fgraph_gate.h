/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Users of the function graph that want only some tasks.
 *
 * Such a user sets fgraph_ops::ops.gated before it registers, and then opens its GATE for each
 * task that it wants.  While all users are gated, the trampoline returns in its first
 * instructions for a task that has no gate open.  That only saves time: the user's entryfunc
 * must still ask fgraph_gate_is_open().
 *
 * A new task has its parent's gates.  A user closes its own once it has unregistered.
 */
#ifndef _LINUX_FGRAPH_GATE_H
#define _LINUX_FGRAPH_GATE_H

#include <linux/ftrace.h>
#include <linux/sched.h>

/* What ftrace calls for all users of the function graph. */
extern struct ftrace_ops graph_ops;

#ifdef CONFIG_FUNCTION_GRAPH_GATE

static __always_inline bool fgraph_gate_is_open(const struct fgraph_ops *gops)
{
	return READ_ONCE(current->fgraph_gate) >> gops->idx & 1;
}

static inline void fgraph_set_gate(const struct fgraph_ops *gops, struct task_struct *task,
				   bool open)
{
	assign_bit(gops->idx, &task->fgraph_gate, open);
}

void fgraph_count_user(const struct fgraph_ops *gops, int delta);

#else

static inline void fgraph_count_user(const struct fgraph_ops *gops, int delta) { }

#endif

#endif /* _LINUX_FGRAPH_GATE_H */
