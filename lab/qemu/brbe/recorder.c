// SPDX-License-Identifier: GPL-2.0-or-later
/* Which branches BRBE records, and when it freezes.  The CPU has EL2, but no EL3. */
#include "qemu/osdep.h"
#include "cpu.h"
#include "internals.h"
#include "exec/helper-proto.h"
#include "fields.h"

static uint64_t control_of(CPUARMState *env, int el)
{
	return el == 2 ? env->lab_brbe.active.cr_el2 : env->lab_brbe.active.cr_el1;
}

static bool allowed(CPUARMState *env, int el)
{
	if (env->lab_brbe.active.fcr & FCR_PAUSED)
		return false;
	if (el)
		return control_of(env, el) & CR_OWN_LEVEL;

	return control_of(env, env->cp15.hcr_el2 & HCR_TGE ? 2 : 1) & CR_LEVEL_0;
}

/* An overflow flag freezes it for as long as the flag is set, but only where it records. */
static void freeze_if_due(CPUARMState *env, int el)
{
	uint64_t flags = env->cp15.c9_pmovsr & ~BIT_ULL(31);	/* not the cycle counter's */
	uint64_t first_range = (BIT_ULL(env->cp15.mdcr_el2 & MDCR_HPMN) - 1) | LAB_ICNTR;
	struct lab_brbe *brbe = &env->lab_brbe;

	if (!(brbe->active.cr_el1 & CR_FREEZE))
		flags &= ~first_range;
	if (!(brbe->active.cr_el2 & CR_FREEZE))
		flags &= first_range;

	if (flags && allowed(env, el)) {
		brbe->active.fcr |= FCR_PAUSED;
		brbe->written.fcr |= FCR_PAUSED;
	}
}

void lab_brbe_check_overflow(CPUARMState *env)
{
	if (env->cp15.c9_pmovsr)
		freeze_if_due(env, arm_current_el(env));
}

void lab_brbe_synchronize(CPUARMState *env)
{
	struct lab_brbe *brbe = &env->lab_brbe;

	if (brbe->written.invalidate)
		memset(brbe->record, 0, sizeof(brbe->record));
	brbe->written.invalidate = false;
	brbe->active = brbe->written;
	lab_brbe_check_overflow(env);
}

/* Eight bits of mantissa, and an exponent above them. */
static uint64_t cycles_field(struct lab_brbe *brbe)
{
	uint64_t cycles = brbe->retired - brbe->recorded_at;
	int exponent = MAX(0, 56 - clz64(cycles));

	if (!brbe->recorded_at || !(brbe->active.cr_el1 & brbe->active.cr_el2 & CR_CYCLES))
		return INF_CYCLES_UNKNOWN;

	if (cycles >= BIT(20))
		cycles = 0x3fff;
	else if (exponent)
		cycles = exponent << 8 | (uint8_t)(cycles >> (exponent - 1));

	return cycles << INF_CYCLES_SHIFT;
}

/* The side that is in a prohibited level is left out. */
static void record(CPUARMState *env, enum lab_brbe_type type, int from_el, uint64_t from,
		   int to_el, uint64_t to)
{
	bool source = allowed(env, from_el), target = allowed(env, to_el);
	struct lab_brbe *brbe = &env->lab_brbe;
	uint64_t *record;

	if (!source)
		brbe->recorded_at = 0;
	if (!source && !target)
		return;

	record = brbe->record[++brbe->newest % LAB_BRBE_MAX_RECORDS];
	record[SRC] = source ? from : 0;
	record[TGT] = target ? to : 0;
	record[INF] = type << INF_TYPE_SHIFT | cycles_field(brbe) |
		      (source ? INF_SOURCE_VALID : 0) |
		      (target ? INF_TARGET_VALID | to_el << INF_LEVEL_SHIFT : 0);
	brbe->recorded_at = brbe->retired;
}

void helper_lab_branch(CPUARMState *env, uint64_t from, uint64_t to, uint32_t type, uint32_t el)
{
	static const uint64_t filters[] = {
		[LAB_DIRECT]		= FCR_DIRECT,
		[LAB_INDIRECT]		= FCR_INDIRECT,
		[LAB_DIRECT_CALL]	= FCR_DIRECT_CALL,
		[LAB_INDIRECT_CALL]	= FCR_INDIRECT_CALL,
		[LAB_RETURN]		= FCR_RETURN,
		[LAB_CONDITIONAL]	= FCR_CONDITIONAL,
	};
	uint64_t fcr = env->lab_brbe.active.fcr;

	if (!(fcr & filters[type]) != !(fcr & FCR_INVERT))
		record(env, type, el, from, el, to);
}

void helper_lab_isb(CPUARMState *env, uint64_t pc)
{
	lab_brbe_synchronize(env);
	if (env_archcpu(env)->brbe.isb)
		helper_lab_branch(env, pc, pc + 4, LAB_DIRECT, arm_current_el(env));
}

static enum lab_brbe_type exception_type(CPUARMState *env)
{
	switch (env_cpu(env)->exception_index) {
	case EXCP_IRQ: case EXCP_VIRQ: case EXCP_NMI: case EXCP_VINMI:
		return LAB_IRQ;
	case EXCP_FIQ: case EXCP_VFIQ: case EXCP_VFNMI:
		return LAB_FIQ;
	case EXCP_VSERR:
		return LAB_SERROR;
	}

	switch (syn_get_ec(env->exception.syndrome)) {
	case EC_AA64_SVC: case EC_AA64_HVC: case EC_AA64_SMC:
		return LAB_SYSTEM_CALL;
	case EC_INSNABORT: case EC_INSNABORT_SAME_EL: case EC_BTITRAP:
		return LAB_INSN_FAULT;
	case EC_DATAABORT: case EC_DATAABORT_SAME_EL: case EC_PACFAIL:
		return LAB_DATA_FAULT;
	case EC_PCALIGNMENT: case EC_SPALIGNMENT:
		return LAB_ALIGNMENT;
	case EC_BREAKPOINT: case EC_BREAKPOINT_SAME_EL: case EC_AA64_BKPT:
	case EC_SOFTWARESTEP: case EC_SOFTWARESTEP_SAME_EL:
		return LAB_INSN_DEBUG;
	case EC_WATCHPOINT: case EC_WATCHPOINT_SAME_EL:
		return LAB_DATA_DEBUG;
	default:
		return LAB_TRAP;
	}
}

/* The CPU is at its vector.  @from is where the exception would return to. */
void lab_brbe_exception(CPUARMState *env, int from_el, uint64_t from)
{
	int el = arm_current_el(env);

	if (control_of(env, el) & CR_EXCEPTION)
		record(env, exception_type(env), from_el, from, el, env->pc);
	lab_brbe_synchronize(env);
}

void lab_brbe_exception_return(CPUARMState *env, int from_el, uint64_t from)
{
	lab_brbe_synchronize(env);
	if (control_of(env, from_el) & CR_ERET)
		record(env, LAB_ERET, from_el, from, arm_current_el(env), env->pc);
}
