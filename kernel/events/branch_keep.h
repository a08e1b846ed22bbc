/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The last branches, between a failure and its report.
 */
#ifndef _KERNEL_EVENTS_BRANCH_KEEP_H
#define _KERNEL_EVENTS_BRANCH_KEEP_H

#include <linux/perf_event.h>

#define PERF_BRANCH_NOT_KEPT	"they were not kept for this report"

/**
 * struct perf_branch_kept - a record
 * @task: whose failure it is; NULL while the record is unused or being filled
 * @regs: the failure's registers, or NULL for a call
 * @ip: their instruction pointer, as another exception may have its registers at @regs
 * @cpu: where it has happened
 * @shown: it has been printed
 * @why_none: if there are no entries, the reason
 * @filter: what they were recorded with
 * @nr: how many there are
 * @entries: newest first
 */
struct perf_branch_kept {
	struct task_struct		*task;
	struct pt_regs			*regs;
	unsigned long			ip;
	int				cpu;
	bool				shown;
	const char			*why_none;
	u64				filter;
	unsigned int			nr;
	struct perf_branch_entry	entries[];
};

int perf_branch_start_keeping(void);
struct perf_branch_kept *perf_branch_find_kept(struct pt_regs *regs);
bool perf_branch_still_for(const struct perf_branch_kept *kept, struct pt_regs *regs);

#endif /* _KERNEL_EVENTS_BRANCH_KEEP_H */
