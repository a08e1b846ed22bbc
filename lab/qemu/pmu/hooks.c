// SPDX-License-Identifier: GPL-2.0-or-later
/* Routes QEMU's hooks to the model that "-cpu ...,lab-pmu=NAME" chose. */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "lbr-state.h"
#include "exec/helper-proto.h"

/* Not on any hardware: this leaf gives the benchmark the count of MSR accesses. */
#define LAB_CPUID_ACCESSES	0x4c414200

static const struct lab_model *const models[] = {
	&lab_broadwell, &lab_skylake, &lab_broken, &lab_arch_lbr, &lab_zen4,
};

void lab_pmu_reset(X86CPU *cpu)
{
	struct lab_pmu *pmu = &cpu->env.lab_pmu;

	pmu->deadline[LAB_KERNEL] = UINT64_MAX;
	pmu->deadline[LAB_USER] = UINT64_MAX;
	if (!cpu->lab_pmu_name)
		return;

	for (size_t i = 0; i < ARRAY_SIZE(models); i++)
		if (!strcmp(cpu->lab_pmu_name, models[i]->name))
			pmu->model = models[i];
	if (!pmu->model) {
		error_report("lab-pmu must be broadwell, skylake, broken, arch-lbr or zen4");
		exit(1);
	}
	pmu->depth = pmu->model->depth;
	pmu->global_ctrl = MAKE_64BIT_MASK(0, pmu->model->nr_general);
}

void lab_pmu_cpuid(CPUX86State *env, uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx)
{
	uint32_t regs[] = { *eax, *ebx, *ecx, *edx }, leaf = env->regs[R_EAX];
	struct lab_pmu *pmu = &env->lab_pmu;

	if (!pmu->model)
		return;

	if (leaf == LAB_CPUID_ACCESSES)
		regs[EAX] = pmu->accesses;
	else
		pmu->model->cpuid(pmu->model, leaf, env->regs[R_ECX], regs);
	if (pmu->model->xsaves)
		lab_lbr_state_cpuid(env, leaf, env->regs[R_ECX], regs);
	*eax = regs[EAX];
	*ebx = regs[EBX];
	*ecx = regs[ECX];
	*edx = regs[EDX];
}

enum lab_access lab_pmu_msr(CPUX86State *env, uint64_t *val, bool write)
{
	struct lab_msr msr = { .index = env->regs[R_ECX], .write = write, .val = *val };
	struct lab_pmu *pmu = &env->lab_pmu;
	enum lab_access result;

	if (!pmu->model)
		return LAB_NOT_OURS;

	/* Not one of the PMU's own registers, so not counted as an access. */
	if (msr.index == MSR_IA32_XSS && pmu->model->xsaves) {
		result = lab_register(&msr, &pmu->xss, XSTATE_ARCH_LBR_MASK);
		*val = msr.val;
		return result;
	}

	lab_counters_advance(env);
	lab_counters_deliver_pmi(env);
	result = pmu->model->recorder_msr(pmu, &msr);
	if (result == LAB_NOT_OURS)
		result = pmu->model->counter_msr(pmu, &msr);
	lab_counters_set_deadline(pmu);

	pmu->accesses += result != LAB_NOT_OURS;
	*val = msr.val;
	return result;
}

/* False if ECX names no counter. */
bool lab_pmu_rdpmc(CPUX86State *env)
{
	uint32_t index = env->regs[R_ECX], fixed = index - BIT(30);
	struct lab_pmu *pmu = &env->lab_pmu;
	uint64_t val;

	helper_lab_deadline(env);
	if (index < pmu->model->nr_general)
		val = pmu->general[index];
	else if (fixed < pmu->model->nr_fixed)
		val = pmu->fixed[fixed];
	else
		return false;

	env->regs[R_EAX] = (uint32_t)val;
	env->regs[R_EDX] = val >> 32;
	return true;
}

void helper_lab_deadline(CPUX86State *env)
{
	lab_counters_advance(env);
	lab_counters_set_deadline(&env->lab_pmu);
}

/* The CPU is already in the ring where the branch ends. */
static void record(CPUX86State *env, uint64_t from, int from_cpl, uint64_t to,
		   enum lab_branch type)
{
	struct lab_pmu *pmu = &env->lab_pmu;

	if (!pmu->model || (pmu->status & STATUS_LBR_FROZEN))
		return;

	pmu->model->record(pmu, &(struct lab_transfer) {
		.from = from,
		.to = to,
		.from_ring = from_cpl ? LAB_USER : LAB_KERNEL,
		.to_ring = env->hflags & HF_CPL_MASK ? LAB_USER : LAB_KERNEL,
		.type = type,
	});
}

void helper_lab_near(CPUX86State *env, target_ulong from, target_ulong to, uint32_t type)
{
	record(env, from, env->hflags & HF_CPL_MASK, to, type);
}

void helper_lab_far(CPUX86State *env, target_ulong from, uint32_t from_cpl)
{
	record(env, from, from_cpl, env->eip, LAB_FAR);
}

void lab_pmu_interrupt(CPUX86State *env, uint64_t from, int from_cpl, bool debug)
{
	struct lab_pmu *pmu = &env->lab_pmu;

	if (debug && pmu->model)
		pmu->model->debug_exception(pmu);
	helper_lab_far(env, from, from_cpl);
}
