// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Cycle, instruction and branch counters, and the PMI.
 *
 * No other event counts.  An instruction takes one cycle.  An overflow is noticed
 * when a translation block starts, and freezes the LBR at once.  The PMI is raised
 * SKID instructions later, or at the next access to a PMU register.  It is taken when
 * that block ends, so it can arrive after the counters were stopped.
 */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "model.h"
#include "hw/i386/apic.h"

#define SELECT_USER		BIT_ULL(16)
#define SELECT_KERNEL		BIT_ULL(17)
#define SELECT_PMI		BIT_ULL(20)
#define SELECT_ENABLE		BIT_ULL(22)
#define EVENT_INSTRUCTIONS	0xc0

#define SKID			60

#define FIXED_KERNEL		BIT(0)
#define FIXED_USER		BIT(1)
#define FIXED_PMI		BIT(3)
#define FIXED_SLOTS		3	/* the first that counts none of our events */

struct counter {
	uint64_t *value;
	bool counts_in[LAB_RINGS];
	bool pmi;
	bool branches;		/* and not instructions */
	bool logs;
};

/* Describe the counter behind @bit of the global registers; false if it stands still. */
static bool running_counter(struct lab_pmu *pmu, int bit, struct counter *c)
{
	uint64_t ctl, event;

	if (pmu->status & STATUS_PMC_FROZEN)
		return false;

	if (bit >= FIRST_FIXED) {
		bit -= FIRST_FIXED;
		ctl = pmu->fixed_ctrl >> 4 * bit;
		*c = (struct counter) {
			&pmu->fixed[bit], { ctl & FIXED_KERNEL, ctl & FIXED_USER }, ctl & FIXED_PMI
		};
		return bit < FIXED_SLOTS;
	}

	ctl = pmu->select[bit];
	event = ctl & pmu->model->event_mask;
	*c = (struct counter) {
		.value = &pmu->general[bit],
		.counts_in = { ctl & SELECT_KERNEL, ctl & SELECT_USER },
		.pmi = ctl & SELECT_PMI,
		.branches = event == pmu->model->branches_event,
		/* Only precise events are logged, and cycles are not one. */
		.logs = bit < pmu->model->nr_logged && (ctl & SELECT_LOG) &&
			event != pmu->model->cycles_event,
	};
	return (ctl & SELECT_ENABLE) &&
	       (c->branches || event == EVENT_INSTRUCTIONS || event == pmu->model->cycles_event);
}

/* The events that lab_counters_advance() has yet to add to @c. */
static uint64_t uncounted(const struct lab_pmu *pmu, const struct counter *c)
{
	const uint64_t *now = c->branches ? pmu->branches : pmu->retired;
	const uint64_t *counted = c->branches ? pmu->counted_branches : pmu->counted;
	uint64_t events = 0;

	for (int ring = 0; ring < LAB_RINGS; ring++)
		if (c->counts_in[ring])
			events += now[ring] - counted[ring];
	return events;
}

/* The legacy freeze clears the enable bits themselves, and software must set them again. */
static void freeze(struct lab_pmu *pmu)
{
	bool legacy = pmu->model->legacy_freeze;

	if (pmu->debugctl & DEBUGCTL_FREEZE_LBR) {
		if (legacy)
			pmu->debugctl &= ~DEBUGCTL_LBR;
		else
			pmu->status |= STATUS_LBR_FROZEN;
	}
	if (pmu->debugctl & DEBUGCTL_FREEZE_PMC) {
		if (legacy)
			pmu->global_ctrl = 0;
		else
			pmu->status |= STATUS_PMC_FROZEN;
	}
}

/* Raise the PMI that is on its way, if there is one. */
void lab_counters_deliver_pmi(CPUX86State *env)
{
	struct lab_pmu *pmu = &env->lab_pmu;
	CPUState *cs = env_cpu(env);
	bool can_do_io = cs->neg.can_do_io;

	if (!pmu->pmi_at)
		return;
	pmu->pmi_at = 0;

	/* -icount wants interrupts raised at the end of a block; ours may wait for it. */
	BQL_LOCK_GUARD();
	cs->neg.can_do_io = true;
	apic_deliver_pmi(env_archcpu(env)->apic_state, pmu->model->pmi_masks_lvt);
	cs->neg.can_do_io = can_do_io;
}

/* Add what has retired since the last call to the running counters. */
void lab_counters_advance(CPUX86State *env)
{
	struct lab_pmu *pmu = &env->lab_pmu;
	struct counter c;
	bool pmi = false;

	for (uint64_t bits = pmu->global_ctrl; bits; bits &= bits - 1) {
		if (!running_counter(pmu, ctz64(bits), &c))
			continue;

		*c.value += uncounted(pmu, &c);
		if (c.logs)
			pmu->unlogged[ctz64(bits)] += uncounted(pmu, &c);
		if (*c.value <= COUNTER_MASK)
			continue;

		*c.value &= COUNTER_MASK;
		if (pmu->pebs_enable & BIT_ULL(ctz64(bits))) {
			pmi |= lab_pebs_record(env, ctz64(bits), c.value);
		} else {
			pmu->status |= BIT_ULL(ctz64(bits));
			pmi |= c.pmi;
		}
	}
	memcpy(pmu->counted, pmu->retired, sizeof(pmu->counted));
	memcpy(pmu->counted_branches, pmu->branches, sizeof(pmu->counted_branches));
	if (pmi) {
		freeze(pmu);
		pmu->pmi_at = pmu->pmi_at ?: lab_retired(pmu) + SKID;
	}
	if (lab_retired(pmu) >= pmu->pmi_at)
		lab_counters_deliver_pmi(env);
}

/* The events of general counter @i since the last call, for a new LBR entry. */
uint64_t lab_counters_take_unlogged(struct lab_pmu *pmu, int i)
{
	uint64_t events = pmu->unlogged[i], early = 0;
	struct counter c;

	/* Advancing the counters here could raise a PMI in the middle of a branch. */
	if ((pmu->global_ctrl & BIT_ULL(i)) && running_counter(pmu, i, &c) && c.logs)
		early = uncounted(pmu, &c);
	pmu->unlogged[i] = -early;
	return events + early;
}

/* Ask for a call no later than the next overflow or PMI.  An instruction is at most one event. */
void lab_counters_set_deadline(struct lab_pmu *pmu)
{
	uint64_t room = pmu->pmi_at ? pmu->pmi_at - lab_retired(pmu) : COUNTER_MASK;
	struct counter c;

	for (uint64_t bits = pmu->global_ctrl; bits; bits &= bits - 1)
		if (running_counter(pmu, ctz64(bits), &c))
			room = MIN(room, COUNTER_MASK - *c.value);

	/* Either ring may use half of the room before the other is looked at. */
	for (int ring = 0; ring < LAB_RINGS; ring++)
		pmu->deadline[ring] = pmu->retired[ring] + room / 2 + 1;
}
