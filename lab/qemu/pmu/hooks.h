/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where QEMU calls the PMU models. */
#ifndef LAB_PMU_HOOKS_H
#define LAB_PMU_HOOKS_H

enum lab_access { LAB_NOT_OURS, LAB_DONE, LAB_FAULT };

void lab_pmu_reset(X86CPU *cpu);
void lab_pmu_cpuid(CPUX86State *env, uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx);
enum lab_access lab_pmu_msr(CPUX86State *env, uint64_t *val, bool write);
bool lab_pmu_rdpmc(CPUX86State *env);
void lab_pmu_interrupt(CPUX86State *env, uint64_t from, int from_cpl, bool debug);

#endif
