/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the BPF programs and the tool agree on.
 */
#ifndef BRANCHSNAP_RECORD_H
#define BRANCHSNAP_RECORD_H

#include <linux/perf_event.h>
#include <linux/types.h>

#define MAX_ENTRIES	32
#define MAX_ERRNO	4095

/* BPF_F_BRANCH_SNAPSHOT_TRIGGER, which installed headers may lack. */
#define SNAPSHOT_TRIGGER	1

/* How to read a function's result. */
enum result_kind { RESULT_NONE, RESULT_BOOL, RESULT_UNSIGNED, RESULT_INT, RESULT_LONG };

/* A probe's cookie is its index, and above that its function's result_kind. */
#define COOKIE_KIND_SHIFT	32

/* The mark of a process.  All IDs are those of the tool's PID namespace. */
enum mark { MARK_NONE, MARK_IGNORE, MARK_AFTER_EXEC, MARK_FOLLOW };

struct record {
	__s64 result;
	__u32 probe;
	__u32 pid;
	__u32 tid;
	char comm[16];
	/* Newest first, and zero after the last. */
	struct perf_branch_entry entries[MAX_ENTRIES];
};

#endif /* BRANCHSNAP_RECORD_H */
