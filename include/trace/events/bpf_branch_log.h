/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM bpf_branch_log

#if !defined(_TRACE_BPF_BRANCH_LOG_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_BPF_BRANCH_LOG_H

#include <linux/tracepoint.h>

/* raw_syscalls:sys_exit, for only the tasks and system calls that some branch log follows. */
TRACE_EVENT(followed_sys_exit,
	    TP_PROTO(long id, long ret),
	    TP_ARGS(id, ret),
	    TP_STRUCT__entry(__field(long, id) __field(long, ret)),
	    TP_fast_assign(__entry->id = id; __entry->ret = ret;),
	    TP_printk("NR %ld = %ld", __entry->id, __entry->ret));

#endif /* _TRACE_BPF_BRANCH_LOG_H */

#include <trace/define_trace.h>
