/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A tracepoint's hold on the branch recorder: see <linux/perf_branch_hold.h>,
 * which is too heavy to include wherever a tracepoint is defined.
 */
#ifndef _LINUX_TRACEPOINT_HOLD_H
#define _LINUX_TRACEPOINT_HOLD_H

#include <linux/cleanup.h>
#include <linux/tracepoint-defs.h>

struct tracepoint_holds;

#if defined(CONFIG_PERF_BRANCH_HOLD) && defined(CONFIG_TRACEPOINTS)

void tracepoint_set_holds(struct tracepoint *tp, struct tracepoint_holds *holds);
bool perf_branch_hold_tracepoint(struct tracepoint_holds *holds);
void perf_branch_release_tracepoint(void);

/* NULL unless @tp wants holds.  The result is freed after the same grace period as its probes. */
static __always_inline struct tracepoint_holds *tracepoint_holds(struct tracepoint *tp)
{
	return READ_ONCE(tp->branch_holds);
}

#else

static inline bool perf_branch_hold_tracepoint(struct tracepoint_holds *holds) { return false; }
static inline void perf_branch_release_tracepoint(void) { }
static inline struct tracepoint_holds *tracepoint_holds(struct tracepoint *tp) { return NULL; }

#endif

DEFINE_CLASS(tracepoint_hold, bool, if (unlikely(_T)) perf_branch_release_tracepoint(),
	     unlikely(holds) && perf_branch_hold_tracepoint(holds),
	     struct tracepoint_holds *holds)

#endif /* _LINUX_TRACEPOINT_HOLD_H */
