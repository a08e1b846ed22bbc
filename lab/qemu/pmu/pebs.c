// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Adaptive PEBS, format 4.  An overflow writes a record and reloads its counter, and there is
 * no PMI until the buffer reaches its threshold.  A record has whatever is in the LBR's
 * registers, even if that is stopped.  Its memory and XMM groups are zero.
 */
#include "qemu/osdep.h"
#include "model.h"
#include "exec/cpu_ldst.h"

#define PEBS_ENABLE		0x3f1
#define PEBS_DATA_CFG		0x3f2
#define DS_AREA			0x600

#define CFG_MEMORY		BIT_ULL(0)
#define CFG_REGISTERS		BIT_ULL(1)
#define CFG_XMM			BIT_ULL(2)
#define CFG_LBR			BIT_ULL(3)
#define CFG_LBR_SHIFT		24
#define CFG_BITS		(0xf | (LAB_MAX_DEPTH - 1) << CFG_LBR_SHIFT)

#define BASIC_WORDS		4
#define MEMORY_WORDS		4
#define XMM_WORDS		32
#define MAX_WORDS		(BASIC_WORDS + MEMORY_WORDS + 18 + XMM_WORDS + 3 * LAB_MAX_DEPTH)

/* The words of the debug store. */
enum { DS_INDEX = 5, DS_MAXIMUM, DS_THRESHOLD, DS_GENERAL_RESET, DS_FIXED_RESET = 16 };

enum lab_access lab_pebs_msr(struct lab_pmu *pmu, struct lab_msr *msr, uint64_t counters)
{
	if (msr->index != PEBS_ENABLE && msr->index != PEBS_DATA_CFG && msr->index != DS_AREA)
		return LAB_NOT_OURS;
	if (!pmu->model->pebs)
		return LAB_FAULT;

	if (msr->index == PEBS_ENABLE)
		return lab_register(msr, &pmu->pebs_enable, counters);
	if (msr->index == PEBS_DATA_CFG)
		return lab_register(msr, &pmu->pebs_data_cfg, CFG_BITS);
	return lab_register(msr, &pmu->ds_area, UINT64_MAX);
}

/* The CPU reaches these with the kernel's rights, in whichever ring it is. */
static uint64_t load(CPUX86State *env, int word)
{
	return cpu_ldq_mmuidx_ra(env, env->lab_pmu.ds_area + 8 * word, MMU_KNOSMAP64_IDX, 0);
}

static void store(CPUX86State *env, uint64_t addr, uint64_t value)
{
	cpu_stq_mmuidx_ra(env, addr, value, MMU_KNOSMAP64_IDX, 0);
}

/* Return how many words there are in the record for the counter @bit. */
static int fill(CPUX86State *env, int bit, uint64_t *record)
{
	struct lab_pmu *pmu = &env->lab_pmu;
	bool adaptive = bit < FIRST_FIXED ? pmu->select[bit] & SELECT_ADAPTIVE :
					    pmu->fixed_ctrl & FIXED_ADAPTIVE(bit - FIRST_FIXED);
	uint64_t groups = adaptive ? pmu->pebs_data_cfg : 0;
	int words = BASIC_WORDS + (groups & CFG_MEMORY ? MEMORY_WORDS : 0);

	if (groups & CFG_REGISTERS) {
		record[words++] = cpu_compute_eflags(env);
		record[words++] = env->eip;
		for (int i = 0; i < 16; i++)
			record[words++] = env->regs[i];
	}

	words += groups & CFG_XMM ? XMM_WORDS : 0;
	for (int i = 0; (groups & CFG_LBR) && i <= groups >> CFG_LBR_SHIFT; i++) {
		record[words++] = pmu->entry[i].from;
		record[words++] = pmu->entry[i].to;
		record[words++] = pmu->entry[i].info;
	}

	record[0] = groups | (uint64_t)(8 * words) << 48;
	record[1] = env->eip;
	record[2] = BIT_ULL(bit);
	return words;
}

/* @counter has overflowed.  Return true if a PMI must follow. */
bool lab_pebs_record(CPUX86State *env, int bit, uint64_t *counter)
{
	int reset = bit < FIRST_FIXED ? DS_GENERAL_RESET + bit : DS_FIXED_RESET + bit - FIRST_FIXED;
	uint64_t record[MAX_WORDS] = { }, index = load(env, DS_INDEX);
	CPUState *cs = env_cpu(env);
	bool can_do_io = cs->neg.can_do_io;
	int words = fill(env, bit, record);

	/* -icount lets only the last instruction of a block read the clock. */
	cs->neg.can_do_io = true;
	record[3] = cpu_get_tsc(env) + env->tsc_offset;
	cs->neg.can_do_io = can_do_io;

	if (index + 8 * words <= load(env, DS_MAXIMUM)) {
		for (int i = 0; i < words; i++, index += 8)
			store(env, index, record[i]);
		store(env, env->lab_pmu.ds_area + 8 * DS_INDEX, index);
	}

	*counter = load(env, reset) & COUNTER_MASK;
	if (index < load(env, DS_THRESHOLD))
		return false;

	env->lab_pmu.status |= STATUS_PEBS_FULL;
	return true;
}
