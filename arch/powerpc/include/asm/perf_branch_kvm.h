/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A guest of PR KVM runs in problem state, so the BHRB records it as the host's user space.
 */
#ifndef _ASM_POWERPC_PERF_BRANCH_KVM_H
#define _ASM_POWERPC_PERF_BRANCH_KVM_H

#ifdef CONFIG_PERF_BRANCH_CORE
void bhrb_enter_pr_guest(void);
void bhrb_leave_pr_guest(void);
#else
static inline void bhrb_enter_pr_guest(void) { }
static inline void bhrb_leave_pr_guest(void) { }
#endif

#endif /* _ASM_POWERPC_PERF_BRANCH_KVM_H */
