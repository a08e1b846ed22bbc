// SPDX-License-Identifier: GPL-2.0
/*
 * Programs that nest, sleep, spin or make tail calls while the recorder is held for
 * them.
 */
#include <vmlinux.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "../test_kmods/bpf_test_branches.h"

char _license[] SEC("license") = "GPL";

/* BPF_F_BRANCH_SNAPSHOT_TRIGGER, spelled out so that this builds for any kernel. */
#define TRIGGER	1

struct snapshot outer, inner, second;

int action;
__u64 variable_flags;
bool waiting, may_go, preempted;
int masked, unmasked;

static __always_inline int take(struct snapshot *snapshot, __u64 flags)
{
	snapshot->result = bpf_get_branch_snapshot(snapshot->entries, sizeof(snapshot->entries),
						   flags);
	return 0;
}

SEC("fexit/bpf_branches_target")
int acting(void *ctx)
{
	bpf_branches_act(action);
	return take(&outer, TRIGGER);
}

SEC("fexit/bpf_branches_inner")
int nested(void *ctx)
{
	take(&second, 0);
	return take(&inner, TRIGGER);
}

SEC("kprobe.multi/bpf_branches_inner")
int nested_kprobe(void *ctx)
{
	return take(&inner, TRIGGER);
}

/* acting_tracepoint() runs first and hits the tracepoint again, so the nested run comes first. */
SEC("raw_tp/bpf_branches_event")
int nested_tracepoint(void *ctx)
{
	return take(inner.result ? &second : &inner, TRIGGER);
}

SEC("kprobe/perf_branch_begin_search")
int during_a_read(void *ctx)
{
	if (bpf_branches_masked())
		masked++;
	else
		unmasked++;
	return 0;
}

SEC("fexit.s/bpf_branches_target")
int sleeping(void *ctx)
{
	take(&outer, TRIGGER);
	bpf_branches_sleep();
	return take(&second, TRIGGER);
}

/* Spin inside the hold until the test sets may_go, and note whether the task was preempted. */
SEC("fexit/bpf_branches_target")
int spinning(void *ctx)
{
	__u64 before = bpf_get_current_task_btf()->nivcsw;

	waiting = true;
	bpf_repeat(5000) {
		bpf_branches_act(BRANCHES_SPIN);
		if (may_go)
			break;
	}

	preempted = bpf_get_current_task_btf()->nivcsw != before;
	return take(&outer, TRIGGER);
}

/* A kretprobe cannot be preempted, so stay in the hold for a fixed time while the test acts. */
SEC("kretprobe/bpf_branches_target")
int lingering(void *ctx)
{
	__u64 end = bpf_ktime_get_ns() + 50 * 1000 * 1000;

	waiting = true;
	bpf_repeat(BPF_MAX_LOOPS) {
		if (bpf_ktime_get_ns() > end)
			break;
	}

	return take(&outer, TRIGGER);
}

SEC("fexit/bpf_branches_target")
int variable(void *ctx)
{
	return take(&outer, variable_flags);
}

SEC("fmod_ret/bpf_branches_target")
int refusing(void *ctx)
{
	take(&outer, TRIGGER);
	return action;
}

SEC("fexit/bpf_branches_target")
int after_refusing(void *ctx)
{
	return take(&second, TRIGGER);
}

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, int);
	__type(value, int);
} targets SEC(".maps");

SEC("raw_tp")
int tail_target(void *ctx)
{
	return take(&inner, TRIGGER);
}

SEC("raw_tp/bpf_branches_event")
int tail_with_hold(void *ctx)
{
	take(&outer, TRIGGER);
	bpf_tail_call(ctx, &targets, 0);
	return 0;
}

SEC("raw_tp")
int tail_without_hold(void *ctx)
{
	bpf_tail_call(ctx, &targets, 0);
	return 0;
}

SEC("tp_btf/bpf_branches_event")
int acting_tracepoint(void *ctx)
{
	bpf_branches_act(action);
	return take(&outer, TRIGGER);
}

__noinline int replaceable(int value)
{
	barrier_var(value);
	return value;
}

SEC("raw_tp/bpf_branches_event")
int extended_with_hold(void *ctx)
{
	take(&outer, TRIGGER);
	return replaceable(action);
}

SEC("raw_tp/bpf_branches_event")
int extended_without_hold(void *ctx)
{
	return replaceable(action);
}

SEC("?freplace")
int replacement(int value)
{
	return take(&inner, TRIGGER);
}

SEC("tracepoint/raw_syscalls/sys_enter")
int any_system_call(void *ctx)
{
	return take(&outer, TRIGGER);
}

SEC("tracepoint/syscalls/sys_enter_getpgid")
int one_system_call(void *ctx)
{
	return take(&inner, TRIGGER);
}

SEC("?fentry.multi/bpf_test_branches:bpf_branches_ta*")
int many_entries(void *ctx)
{
	return take(&outer, TRIGGER);
}

SEC("?fexit.multi/bpf_test_branches:bpf_branches_ta*")
int many_exits(void *ctx)
{
	return take(&outer, TRIGGER);
}

SEC("lsm/task_getpgid")
int security_hook(void *ctx)
{
	return take(&outer, TRIGGER);
}

SEC("perf_event")
int overflow(void *ctx)
{
	take(&second, 0);
	take(&inner, TRIGGER);
	return 1;
}
