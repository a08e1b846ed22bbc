// SPDX-License-Identifier: GPL-2.0-or-later
/* BRBE's system registers.  It has no timestamp, and records cannot be injected. */
#include "qemu/osdep.h"
#include "cpu.h"
#include "cpregs.h"
#include "internals.h"
#include "fields.h"

#define OPC1_EL1	1
#define OPC1_EL2	4
#define OPC1_EL12	5

static bool in_host_kernel(CPUARMState *env)
{
	return arm_current_el(env) == 2 && (env->cp15.hcr_el2 & HCR_E2H);
}

static uint64_t *control(CPUARMState *env, const ARMCPRegInfo *ri)
{
	struct lab_brbe_controls *written = &env->lab_brbe.written;

	env->lab_brbe.accesses++;
	if (ri->opc2)
		return &written->fcr;

	/* Under VHE, the host's BRBCR_EL1 is BRBCR_EL2. */
	if (ri->opc1 == OPC1_EL2 || (ri->opc1 == OPC1_EL1 && in_host_kernel(env)))
		return &written->cr_el2;

	return &written->cr_el1;
}

static uint64_t read_control(CPUARMState *env, const ARMCPRegInfo *ri)
{
	return *control(env, ri);
}

static void write_control(CPUARMState *env, const ARMCPRegInfo *ri, uint64_t value)
{
	*control(env, ri) = value & (ri->opc2 ? FCR_WRITABLE : CR_WRITABLE);
	if (!env_archcpu(env)->brbe.late)
		lab_brbe_synchronize(env);
}

static void invalidate(CPUARMState *env, const ARMCPRegInfo *ri, uint64_t value)
{
	env->lab_brbe.accesses++;
	env->lab_brbe.written.invalidate = true;
	if (!env_archcpu(env)->brbe.late)
		lab_brbe_synchronize(env);
}

static uint64_t read_record(CPUARMState *env, const ARMCPRegInfo *ri)
{
	struct lab_brbe *brbe = &env->lab_brbe;
	unsigned int bank = brbe->active.fcr >> FCR_BANK_SHIFT;
	unsigned int age = bank * BANK_SIZE + (ri->opc2 & 4) * 4 + ri->crm;

	brbe->accesses++;
	if (age >= env_archcpu(env)->brbe.records)
		return 0;

	return brbe->record[(brbe->newest - age) % LAB_BRBE_MAX_RECORDS][ri->opc2 & 3];
}

static uint64_t read_accesses(CPUARMState *env, const ARMCPRegInfo *ri)
{
	return env->lab_brbe.accesses;
}

static CPAccessResult under_vhe(CPUARMState *env, const ARMCPRegInfo *ri, bool isread)
{
	return in_host_kernel(env) ? CP_ACCESS_OK : CP_ACCESS_UNDEFINED;
}

#define REGISTER(text, op0, op1, n, m, op2)					\
	.name = (text), .state = ARM_CP_STATE_AA64, .type = ARM_CP_NO_RAW,	\
	.opc0 = (op0), .opc1 = (op1), .crn = (n), .crm = (m), .opc2 = (op2)
#define CONTROL(text, op1, op2) \
	REGISTER(text, 2, op1, 9, 0, op2), .readfn = read_control, .writefn = write_control

static const ARMCPRegInfo registers[] = {
	{ CONTROL("BRBCR_EL1", OPC1_EL1, 0), .access = PL1_RW },
	{ CONTROL("BRBCR_EL2", OPC1_EL2, 0), .access = PL2_RW },
	{ CONTROL("BRBCR_EL12", OPC1_EL12, 0), .access = PL2_RW, .accessfn = under_vhe },
	{ CONTROL("BRBFCR_EL1", OPC1_EL1, 1), .access = PL1_RW },
	{ REGISTER("BRB_IALL", 1, OPC1_EL1, 7, 2, 4), .access = PL1_W, .writefn = invalidate },
	/* Not on any hardware: this gives the benchmark the count of accesses to the others. */
	{ REGISTER("LAB_ACCESSES", 3, 3, 15, 15, 0), .access = PL0_R, .readfn = read_accesses },
};

void lab_brbe_define(ARMCPU *cpu)
{
	ARMCPRegInfo id = { REGISTER("BRBIDR0_EL1", 2, OPC1_EL1, 9, 2, 0), .access = PL1_R };

	lab_icntr_define(cpu);
	if (cpu->brbe.cores && CPU(cpu)->cpu_index >= cpu->brbe.cores) {
		cpu->brbe.records = 0;
		/* Translated code has the ID registers' values in it, so it cannot be shared. */
		CPU(cpu)->cluster_index = 1;
	}
	if (!cpu->brbe.records)
		return;

	cpu->isar.id_aa64dfr0 = FIELD_DP64(cpu->isar.id_aa64dfr0, ID_AA64DFR0, BRBE, 1);
	id.type = ARM_CP_CONST;
	id.resetvalue = IDR_FORMAT | cpu->brbe.records;
	define_one_arm_cp_reg(cpu, &id);
	define_arm_cp_regs(cpu, registers);

	for (int n = 0; n < BANK_SIZE; n++) {
		for (int part = INF; part <= TGT; part++) {
			define_one_arm_cp_reg(cpu, &(ARMCPRegInfo) {
				REGISTER("BRB_RECORD", 2, OPC1_EL1, 8, n % 16, n / 16 * 4 + part),
				.access = PL1_R, .readfn = read_record,
			});
		}
	}
}
