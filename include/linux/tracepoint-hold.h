/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A tracepoint's hold on the branch recorder: see <linux/perf_branch_hold.h>,
 * which is too heavy to include wherever a tracepoint is defined.
 */
#ifndef _LINUX_TRACEPOINT_HOLD_H
#define _LINUX_TRACEPOINT_HOLD_H

#include <linux/cleanup.h>
#include <linux/tracepoint-defs.h>

#if defined(CONFIG_PERF_BRANCH_HOLD) && defined(CONFIG_TRACEPOINTS)

void tracepoint_use_holds(struct tracepoint *tp, bool use);
bool perf_branch_hold_tracepoint(struct tracepoint *tp);
void perf_branch_release_tracepoint(void);

static __always_inline bool tracepoint_has_holds(struct tracepoint *tp)
{
	return READ_ONCE(tp->branch_holds);
}

#else

static inline void tracepoint_use_holds(struct tracepoint *tp, bool use) { }
static inline bool perf_branch_hold_tracepoint(struct tracepoint *tp) { return false; }
static inline void perf_branch_release_tracepoint(void) { }
static inline bool tracepoint_has_holds(struct tracepoint *tp) { return false; }

#endif

DEFINE_CLASS(tracepoint_hold, bool, if (unlikely(_T)) perf_branch_release_tracepoint(),
	     unlikely(tracepoint_has_holds(tp)) && perf_branch_hold_tracepoint(tp),
	     struct tracepoint *tp)

#endif /* _LINUX_TRACEPOINT_HOLD_H */
