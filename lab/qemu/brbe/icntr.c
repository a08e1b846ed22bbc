// SPDX-License-Identifier: GPL-2.0-or-later
/* The PMU's fixed instruction counter, FEAT_PMUv3_ICNTR.  It has 64 bits. */
#include "qemu/osdep.h"
#include "cpu.h"
#include "cpregs.h"
#include "internals.h"

#define DFR1_PMICNTR	BIT_ULL(36)

static bool counts(CPUARMState *env)
{
	uint64_t filter = env->lab_brbe.icfiltr;
	const bool at_level[] = {
		!(filter & PMXEVTYPER_U), !(filter & PMXEVTYPER_P), filter & PMXEVTYPER_NSH
	};

	return (env->cp15.c9_pmcr & PMCRE) && (env->cp15.c9_pmcnten & LAB_ICNTR) &&
	       at_level[arm_current_el(env)];
}

/* Add what has retired since the last call.  Return true at an overflow. */
bool lab_icntr_advance(CPUARMState *env)
{
	struct lab_brbe *brbe = &env->lab_brbe;
	uint64_t events = counts(env) ? brbe->retired - brbe->icounted : 0;

	brbe->icounted = brbe->retired;
	if (!uadd64_overflow(brbe->icntr, events, &brbe->icntr))
		return false;

	env->cp15.c9_pmovsr |= LAB_ICNTR;
	return true;
}

void lab_icntr_set_deadline(CPUARMState *env)
{
	if (counts(env))
		lab_counter_overflows_in(env, -env->lab_brbe.icntr ?: UINT64_MAX);
}

static uint64_t *register_of(CPUARMState *env, const ARMCPRegInfo *ri)
{
	return ri->crm == 4 ? &env->lab_brbe.icntr : &env->lab_brbe.icfiltr;
}

static uint64_t read_register(CPUARMState *env, const ARMCPRegInfo *ri)
{
	pmu_op_start(env);
	pmu_op_finish(env);
	return *register_of(env, ri);
}

static void write_register(CPUARMState *env, const ARMCPRegInfo *ri, uint64_t value)
{
	pmu_op_start(env);
	*register_of(env, ri) = value;
	pmu_op_finish(env);
}

#define REGISTER(text, m)								\
	.name = (text), .state = ARM_CP_STATE_AA64, .type = ARM_CP_NO_RAW | ARM_CP_IO,	\
	.opc0 = 3, .opc1 = 3, .crn = 9, .crm = (m), .access = PL1_RW,			\
	.readfn = read_register, .writefn = write_register

void lab_icntr_define(ARMCPU *cpu)
{
	static const ARMCPRegInfo registers[] = {
		{ REGISTER("PMICNTR_EL0", 4) },
		{ REGISTER("PMICFILTR_EL0", 6) },
	};

	cpu->isar.id_aa64dfr1 |= DFR1_PMICNTR;
	define_arm_cp_regs(cpu, registers);
}
