/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a modelled x86 PMU holds, per CPU.  Part of QEMU's CPU state. */
#ifndef LAB_PMU_STATE_H
#define LAB_PMU_STATE_H

#define LAB_MAX_GENERAL	8
#define LAB_MAX_FIXED	4
#define LAB_MAX_DEPTH	32

enum lab_ring { LAB_KERNEL, LAB_USER, LAB_RINGS };

/* In the order of the filter bits of LBR_SELECT, on Intel and AMD alike. */
enum lab_branch {
	LAB_JCC,
	LAB_REL_CALL,
	LAB_IND_CALL,
	LAB_RET,
	LAB_IND_JMP,
	LAB_REL_JMP,
	LAB_FAR,
};

struct lab_entry {
	uint64_t from, to, info;
};

struct lab_pmu {
	const struct lab_model *model;		/* NULL: a CPU without a PMU */
	uint64_t accesses;			/* to its MSRs; XSAVES or XRSTORS is one */

	/* Translated code bumps @retired and calls out when it reaches @deadline. */
	uint64_t retired[LAB_RINGS];
	uint64_t deadline[LAB_RINGS];
	uint64_t counted[LAB_RINGS];		/* @retired, as the counters last saw it */

	/* The branch instructions among them, taken or not. */
	uint64_t branches[LAB_RINGS];
	uint64_t counted_branches[LAB_RINGS];

	uint64_t select[LAB_MAX_GENERAL];
	uint64_t general[LAB_MAX_GENERAL];
	int64_t unlogged[LAB_MAX_GENERAL];	/* counted, less what LBR entries have logged */
	uint64_t fixed[LAB_MAX_FIXED];
	uint64_t fixed_ctrl, global_ctrl, status, debugctl;
	uint64_t pmi_at;			/* in instructions; 0 if none is on its way */
	uint64_t pebs_enable, pebs_data_cfg, ds_area;

	uint64_t lbr_ctl;			/* LBR_CTL or DBG_EXTN_CFG */
	uint64_t lbr_select, depth, tos;
	uint64_t xss;				/* IA32_XSS */
	uint64_t last_entry_at;			/* in instructions */
	struct lab_entry entry[LAB_MAX_DEPTH];
};

#endif
