/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM bpf_test_branches

#if !defined(_BPF_TEST_BRANCHES_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define _BPF_TEST_BRANCHES_EVENTS_H

#include <linux/tracepoint.h>

DECLARE_EVENT_CLASS(bpf_branches, TP_PROTO(int value), TP_ARGS(value),
		    TP_STRUCT__entry(__field(int, value)),
		    TP_fast_assign(__entry->value = value;),
		    TP_printk("value=%d", __entry->value));

DEFINE_EVENT(bpf_branches, bpf_branches_event, TP_PROTO(int value), TP_ARGS(value));
DEFINE_EVENT(bpf_branches, bpf_branches_inner_event, TP_PROTO(int value), TP_ARGS(value));

#endif /* _BPF_TEST_BRANCHES_EVENTS_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE bpf_test_branches_events
#include <trace/define_trace.h>
