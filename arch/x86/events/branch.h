/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What Intel's LBR and AMD's LBRv2 have in common.
 */
#ifndef _X86_EVENTS_BRANCH_H
#define _X86_EVENTS_BRANCH_H

#include <linux/perf_branch.h>

struct cpu_hw_events;

int x86_branch_sel(u64 filter);
bool x86_branch_add(struct perf_branch_reader *reader, struct perf_branch_entry entry, int type);
void x86_pmu_update_lbr(struct cpu_hw_events *cpuc);
struct perf_branch_reader x86_pmi_reader(struct cpu_hw_events *cpuc);
void x86_pmu_read_lbr(struct cpu_hw_events *cpuc);
struct perf_branch_stack *x86_pmu_lbr_view(struct perf_event *event, bool counters);

/* The parts of a struct perf_branch_recorder that do not depend on the vendor. */
void x86_recorder_wipe(void);
int x86_recorder_reserve(u64 filter, int cpu);
void x86_recorder_release(void);
struct pmu *x86_recorder_pmu(void);
bool x86_recorder_enters(u64 to, unsigned long func);
bool x86_recorder_in_thunk(u64 addr);
bool x86_recorder_in_entry(u64 addr);

void x86_lbr_enter_pmi(void);
void x86_lbr_leave_pmi(struct pt_regs *regs);
void x86_lbr_check_pebs(struct cpu_hw_events *cpuc);

bool x86_recorder_set_switch(u32 msr, u32 bit);
void x86_recorder_register(void);

void intel_recorder_init(void);
void intel_pmu_lbr_switch_task(struct task_struct *task, bool sched_in);
void intel_pmu_arch_lbr_read(struct perf_branch_reader *reader);
void intel_pmu_arch_lbr_read_xsave(struct perf_branch_reader *reader);

void amd_recorder_init(void);

static inline void x86_pmu_save_brstack(struct perf_sample_data *data, struct perf_event *event)
{
	if (has_branch_stack(event))
		perf_sample_save_brstack(data, event, x86_pmu_lbr_view(event, false), NULL);
}

#endif /* _X86_EVENTS_BRANCH_H */
