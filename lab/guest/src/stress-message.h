/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A snapshot, as stress.bpf.c sends it to the process that it was taken in.
 */
#ifndef LAB_STRESS_MESSAGE_H
#define LAB_STRESS_MESSAGE_H

#define ENTRIES	16

/* The function that the probe is in. */
enum function { ANYWHERE, TARGET, CALLER, TRACER, SYSTEM_CALL, SECURITY_HOOK, SCHEDULER, TIMER };

struct message {
	struct perf_branch_entry entries[ENTRIES];
	__u32 function, held;
};

#endif
