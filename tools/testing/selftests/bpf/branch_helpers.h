/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Opening branch events, reading their samples and finding known branches.
 */
#ifndef _BRANCH_HELPERS_H
#define _BRANCH_HELPERS_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/types.h>

#include "branch_workloads.h"

#define BR_USER		PERF_SAMPLE_BRANCH_USER
#define BR_KERNEL	PERF_SAMPLE_BRANCH_KERNEL
#define BR_ANY		PERF_SAMPLE_BRANCH_ANY
#define USER_ANY	(BR_USER | BR_ANY)
#define BR_ALL		(BR_ANY | BR_USER | BR_KERNEL)
#define ENTRY_SIZE	((long)sizeof(struct perf_branch_entry))
#define MAX_ENTRIES	(2048 / ENTRY_SIZE)

/* An interrupt can overwrite the recorder, so a test may try this often to find a path. */
#define ATTEMPTS	5

/* A check that an interrupt can spoil runs TRIES times, and must pass GOOD_TRIES of them. */
#define TRIES		100
#define GOOD_TRIES	95

/* What this machine has.  Valid between branch_setup() and branch_teardown(). */
extern struct branch_machine {
	bool recorder;
	bool kernel;		/* it can record kernel branches */
	bool always_kernel;	/* and does so under a user-only filter too, beside a counter */
	bool mitigated;		/* thunks may add branches */
	bool trap_probes;	/* each kprobe is an exception, and none goes through ftrace */
	bool counters;		/* it can log counts with each branch */
	int depth;
	int device;
	struct branches_layout layout;
} machine;

bool file_has(const char *path, const char *text);

/* Load the module and pin the caller to CPU 0. */
int branch_setup(void);
void branch_teardown(void);
int branch_load_symbols(void);
int pin_to_cpu(int cpu);

struct stack {
	__u64 ip;
	__u32 pid, tid;
	__u64 hw_idx;
	int nr;
	struct perf_branch_entry entry[MAX_ENTRIES];
};

struct event {
	int fd;
	bool hw_index, counters;
	struct perf_event_mmap_page *ring;
};

#define NO_EVENT	((struct event) { .fd = -1 })

/* A @period of 0 makes a counting event. */
struct perf_event_attr branch_attr(__u32 type, __u64 config, __u64 period, __u64 filter);
struct perf_event_attr cycles_attr(__u64 period, __u64 filter);
struct perf_event_attr software_attr(__u64 config, __u64 period, __u64 filter);
struct perf_event_attr tracepoint_attr(const char *name, __u64 filter);
struct perf_event_attr kprobe_attr(const char *func, bool on_return, __u64 filter);
struct perf_event_attr uprobe_attr(void *func, __u64 filter);
struct perf_event_attr watchpoint_attr(void *addr, __u64 filter);

/* These return 0 or a negative errno.  A sampling event gets a ring if it can have one. */
int event_open_at(struct event *event, struct perf_event_attr attr, pid_t pid, int cpu,
		  int group, unsigned long flags);
int event_open(struct event *event, struct perf_event_attr attr);	/* this task */
int event_open_cpu(struct event *event, struct perf_event_attr attr);	/* CPU 0 */
void event_close(struct event *event);

/* 1 for a sample, 0 for none, -EBADMSG if a record's size or an entry is wrong. */
int event_next(struct event *event, struct stack *stack);

struct event_count {
	__u64 value, enabled, running;
};

struct event_count event_read(struct event *event);

/* Each of these enters the kernel right after a known path of branch_workloads.h. */
long call_target(enum branches_context context);
void hit_tracepoint(void);
void fault_through(void (*store)(char *addr));
void sleep_briefly(void);

bool is_kernel(__u64 addr);
bool in_spin(__u64 addr);
const char *symbol_of(__u64 addr);
bool in_symbol(__u64 addr, const char *name);

/* Fill @stack with the valid entries that a BPF helper wrote to @buf.  It returned @result. */
void stack_from(struct stack *stack, const void *buf, long result);
void print_stack(const struct stack *stack);
bool has_kernel_address(const struct stack *stack);

/* These return the index of the newest match, or -1. */
int find_path(const struct stack *stack, const struct branch_path *path);
int find_between(const struct stack *stack, const char *from, const char *to);
int find_spin(const struct stack *stack);

/* Drain @event: how many samples have @path?  Negative for a bad record. */
int count_path(struct event *event, const struct branch_path *path);

#endif /* _BRANCH_HELPERS_H */
