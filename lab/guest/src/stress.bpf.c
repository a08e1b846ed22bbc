// SPDX-License-Identifier: GPL-2.0
/*
 * Snapshots from every kind of probe, each checked where it is taken.  Those of full
 * length also go to the current process, which checks them against its own code.
 */
#include <vmlinux.h>
#include <bpf/bpf_helpers.h>

#include "stress-message.h"
#include "test_kmods/bpf_test_branches.h"

#define TRIGGER	1
#define ENOENT	2
#define RING_SIZE	(128 * 1024)

enum place { IN_TASK, ON_RETURN, AT_SWITCH, AT_TIMER };

char LICENSE[] SEC("license") = "GPL";

const int ring_size = RING_SIZE;
struct branch known[PATH_HOPS];
__u64 snapshots, refusals, faults, pmis;

struct {
	__uint(type, BPF_MAP_TYPE_HASH_OF_MAPS);
	__uint(max_entries, 64);
	__type(key, int);
	__array(values, struct {
		__uint(type, BPF_MAP_TYPE_RINGBUF);
		__uint(max_entries, RING_SIZE);
	});
} rings SEC(".maps");

static __always_inline void send(struct message *message, __u64 flags, enum function function)
{
	int pid = bpf_get_current_pid_tgid();
	void *ring = bpf_map_lookup_elem(&rings, &pid);

	message->held = flags;
	message->function = function;
	if (ring)
		bpf_ringbuf_output(ring, message, sizeof(*message), BPF_RB_NO_WAKEUP);
}

static __always_inline void check(__u64 flags, enum place place, enum function function)
{
	/* Most snapshots are short, as decoding the entries takes nearly all of the time. */
	int i = 0, nr = bpf_get_prandom_u32() % 16 ? 2 : ENTRIES;
	struct message message;
	struct perf_branch_entry *entries = message.entries;
	long result = bpf_get_branch_snapshot(entries, nr * sizeof(*entries), flags);
	bool wrong = result != nr * sizeof(*entries) && result != -ENOENT;

	/* Valid entries, and then only zeroes. */
	while (i < nr && result > 0 && (entries[i].from | entries[i].to))
		i++;
	while (i < nr && !(entries[i].from | entries[i].to))
		i++;
	wrong |= i < nr;

	/* In a held snapshot, entry 1 is the path's last hop.  Its source and target must agree. */
	if (place == ON_RETURN && entries[1].from == known[PATH_HOPS - 1].from)
		wrong |= entries[1].to != known[PATH_HOPS - 1].to;

	if (nr == ENTRIES && result > 0)
		send(&message, flags, function);

	__sync_fetch_and_add(wrong ? &faults : result > 0 ? &snapshots : &refusals, 1);
}

static __always_inline int hit(__u64 flags, enum place place, enum function function)
{
	/*
	 * Check one in eight context switches and timers.  The load does not pace them,
	 * and they would take most of a slow guest's time.
	 */
	if (place < AT_SWITCH || !(bpf_get_prandom_u32() % 8))
		check(flags, place, function);
	return 0;
}

#define PROBES(name, section, place, function)					\
	SEC(section) int name(void *ctx) { return hit(0, place, function); }	\
	SEC(section) int name##_held(void *ctx) { return hit(TRIGGER, place, function); }

PROBES(fexit, "fexit/bpf_branches_target", ON_RETURN, TARGET)
PROBES(fentry, "fentry/bpf_branches_target", IN_TASK, TARGET)
PROBES(kprobe, "kprobe/bpf_branches_target", IN_TASK, TARGET)
PROBES(kretprobe, "kretprobe/bpf_branches_target", ON_RETURN, TARGET)
PROBES(multi, "kprobe.multi/bpf_branches_caller", IN_TASK, CALLER)
PROBES(multi_return, "kretprobe.multi/bpf_branches_caller", IN_TASK, CALLER)
PROBES(tracepoint, "tp_btf/bpf_branches_event", IN_TASK, TRACER)
PROBES(system_call, "tracepoint/syscalls/sys_enter_getpgid", IN_TASK, SYSTEM_CALL)
PROBES(security_hook, "lsm/task_getpgid", IN_TASK, SECURITY_HOOK)
PROBES(on_switch, "raw_tp/sched_switch", AT_SWITCH, SCHEDULER)
PROBES(in_timer, "tracepoint/timer/hrtimer_start", AT_TIMER, TIMER)

SEC("perf_event")
int overflow(void *ctx)
{
	__sync_fetch_and_add(&pmis, 1);
	check(TRIGGER, IN_TASK, ANYWHERE);
	check(0, IN_TASK, ANYWHERE);
	return 1;
}
