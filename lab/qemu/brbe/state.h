/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The state of the Arm models.  Included by cpu.h. */
#ifndef LAB_BRBE_STATE_H
#define LAB_BRBE_STATE_H

#define LAB_BRBE_MAX_RECORDS	64

/* A record's TYPE field. */
enum lab_brbe_type {
	LAB_DIRECT = 0x00,
	LAB_INDIRECT = 0x01,
	LAB_DIRECT_CALL = 0x02,
	LAB_INDIRECT_CALL = 0x03,
	LAB_RETURN = 0x05,
	LAB_ERET = 0x07,
	LAB_CONDITIONAL = 0x08,
	LAB_SYSTEM_CALL = 0x22,
	LAB_TRAP = 0x23,
	LAB_SERROR = 0x24,
	LAB_INSN_DEBUG = 0x26,
	LAB_DATA_DEBUG = 0x27,
	LAB_ALIGNMENT = 0x2a,
	LAB_INSN_FAULT = 0x2b,
	LAB_DATA_FAULT = 0x2c,
	LAB_IRQ = 0x2e,
	LAB_FIQ = 0x2f,
};

/* What the architecture leaves to an implementation.  These are "-cpu ...,brbe-NAME=". */
struct lab_brbe_choices {
	uint32_t records;	/* 0 for no BRBE */
	uint32_t cores;		/* if not 0, the cores from this one on have no BRBE */
	bool isb;		/* an ISB is recorded as a branch */
	bool late;		/* a write waits for the next context synchronization event */
};

struct lab_brbe_controls {
	uint64_t cr_el1, cr_el2, fcr;
	bool invalidate;
};

struct lab_brbe {
	struct lab_brbe_controls written;	/* what a read returns */
	struct lab_brbe_controls active;	/* what the recorder obeys */
	uint64_t record[LAB_BRBE_MAX_RECORDS][3];	/* BRBINF, BRBSRC and BRBTGT */
	unsigned int newest;
	uint64_t recorded_at;	/* the cycle of the newest record, or 0 after a gap */
	uint64_t accesses;

	/* What the PMU's counters count, and when one of them may next overflow. */
	uint64_t retired, branches, deadline;

	/* The instruction counter, its filter, and @retired as it last saw that. */
	uint64_t icntr, icfiltr, icounted;
};

#endif
