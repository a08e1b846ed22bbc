/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Holds on the branch recorder at the probes that do not know their own site.
 */
#ifndef _LINUX_PERF_BRANCH_PROBE_H
#define _LINUX_PERF_BRANCH_PROBE_H

#include <linux/kprobes.h>
#include <linux/perf_branch_hold.h>
#include <linux/sched.h>

struct perf_branch_probe;

/* Each of these calls perf_branch_add_site() for all the probes of the event @call. */
void trace_kprobe_branch_sites(struct trace_event_call *call, struct perf_branch_probe *probe);
void trace_fprobe_branch_sites(struct trace_event_call *call, struct perf_branch_probe *probe);
void trace_uprobe_branch_sites(struct trace_event_call *call, struct perf_branch_probe *probe);
void perf_branch_add_site(struct perf_branch_probe *probe, enum perf_branch_trigger trigger,
			  unsigned long addr);

#if defined(CONFIG_PERF_BRANCH_HOLD) && defined(CONFIG_KRETPROBES)

static __always_inline void perf_branch_note_kretprobe(struct kretprobe_instance *ri,
						       struct kprobe *kp)
{
	ri->site = kp->addr;
}

/* The current task has returned to the kretprobe trampoline.  From which probe's function? */
static __always_inline void *perf_branch_kretprobe_site(void)
{
#ifdef CONFIG_KRETPROBE_ON_RETHOOK
	return llist_entry(current->rethooks.first, struct kretprobe_instance, node.llist)->site;
#else
	return llist_entry(current->kretprobe_instances.first, struct kretprobe_instance,
			   llist)->site;
#endif
}

#else

static inline void perf_branch_note_kretprobe(struct kretprobe_instance *ri, struct kprobe *kp) { }
static __always_inline void *perf_branch_kretprobe_site(void) { return NULL; }

#endif

static __always_inline bool perf_branch_kretprobe_armed(void)
{
	return perf_branch_armed_at(PERF_BRANCH_AT_KRETPROBE, perf_branch_kretprobe_site());
}

/* An fprobe event is about to give perf a copy of @fregs, the id of its hold. */
static __always_inline void perf_branch_note_fprobe(const void *fregs)
{
#ifdef CONFIG_PERF_BRANCH_HOLD
	raw_cpu_write(perf_branch_held.fprobe, fregs);
#endif
}

/*
 * A uprobe has another address in each process, so its site is its place in a page.  @offset
 * is its address, or its offset in the file.  Uretprobes fire at the start of a page.
 */
static __always_inline unsigned long perf_branch_uprobe_site(unsigned long offset)
{
	return offset | PAGE_MASK;
}

static __always_inline bool perf_branch_uprobe_armed(unsigned long addr)
{
	return perf_branch_armed_at(PERF_BRANCH_AT_UPROBE, perf_branch_uprobe_site(addr));
}

/* Does the kprobe or uprobe whose breakpoint is at @addr want holds? */
static __always_inline bool perf_branch_breakpoint_armed(unsigned long addr)
{
	return perf_branch_armed_at(PERF_BRANCH_AT_KPROBE, addr) || perf_branch_uprobe_armed(addr);
}

/*
 * A breakpoint's handler is done.  A uprobe keeps its hold, as it runs on the way back to user
 * space.  uprobe_notify_resume() releases that.
 */
static __always_inline void perf_branch_leave_breakpoint(struct pt_regs *regs)
{
#ifdef CONFIG_PERF_BRANCH_HOLD
	if (unlikely(perf_branch_holder() == regs) &&
	    !(user_mode(regs) && (read_thread_flags() & _TIF_UPROBE)))
		perf_branch_release(regs);
#endif
}

#endif /* _LINUX_PERF_BRANCH_PROBE_H */
