/* SPDX-License-Identifier: GPL-2.0 */
/*
 * BPF programs as readers of a hold on the branch recorder.
 *
 * A program may read the hold whose id is in bpf_run_ctx::trigger.  By default that
 * is the address of the run context, which a trampoline uses as its id.  The code
 * that runs programs for other triggers sets the id with bpf_branch_set_trigger().
 */
#ifndef _LINUX_BPF_BRANCH_H
#define _LINUX_BPF_BRANCH_H

#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/perf_branch.h>
#include <linux/perf_branch_hold.h>

struct bpf_insn_aux_data;
struct fprobe;
struct uprobe_consumer;

#define BPF_BRANCH_HOLD	(IS_ENABLED(CONFIG_PERF_BRANCH_HOLD) && IS_ENABLED(CONFIG_BPF_EVENTS))

/* Does attaching @prog ask for holds? */
static inline bool bpf_prog_holds_branches(const struct bpf_prog *prog)
{
	return BPF_BRANCH_HOLD && prog->branch_hold;
}

/* bpf_get_branch_snapshot() with @flags that ask for neither a plain snapshot nor a hold. */
static inline long bpf_branch_other_snapshot(void *buf, u32 size, u64 flags)
{
	if (flags == BPF_F_BRANCH_SNAPSHOT_CALL_STACK)
		return perf_branch_snapshot_stack(buf, size);

	memset(buf, 0, size);
	return -EINVAL;
}

void bpf_branch_fixup_call(struct bpf_prog *prog, struct bpf_insn *insn,
			   const struct bpf_insn_aux_data *aux);
void bpf_branch_use_fprobe(const struct fprobe *fp, bool use);
void bpf_branch_use_uprobe(const struct uprobe_consumer *consumer, loff_t offset, bool use);

/* After bpf_set_run_ctx(): the programs in @run_ctx may read the hold @id. */
static __always_inline void bpf_branch_set_trigger(struct bpf_run_ctx *run_ctx, const void *id)
{
#ifdef CONFIG_PERF_BRANCH_HOLD
	run_ctx->trigger = id;
#endif
}

/* A trace event that has fired.  For a probe, @ctx is the pt_regs, and the id of its hold. */
struct bpf_branch_hit {
	struct trace_event_call	*call;
	const void		*ctx;
};

/* bpf_prog_run(), for bpf_prog_run_array() with a struct bpf_branch_hit as the context. */
static __always_inline u32 bpf_branch_run_hit(const struct bpf_prog *prog, const void *arg)
{
	const struct bpf_branch_hit *hit = arg;

#if defined(CONFIG_PERF_BRANCH_HOLD) && defined(CONFIG_BPF_EVENTS)
	if (unlikely(perf_branch_holder()))
		bpf_branch_set_trigger(current->bpf_ctx,
				       (const void *)trace_event_tracepoint(hit->call) ?: hit->ctx);
#endif
	return bpf_prog_run(prog, hit->ctx);
}

/* A call for the JIT to emit: @func(run_ctx, @args[0], @args[1]), or none if @func is NULL. */
struct bpf_branch_hook {
	void		*func;
	unsigned long	args[2];
};

/**
 * struct bpf_branch_hooks - where a trampoline takes and releases holds
 * @entry: as soon as the arguments are saved
 * @call: before the traced function is called
 * @ret: as soon as its result is saved
 * @exit: after the last program
 */
struct bpf_branch_hooks {
	struct bpf_branch_hook entry, call, ret, exit;
};

#if defined(CONFIG_PERF_BRANCH_HOLD) && defined(CONFIG_BPF_EVENTS) && defined(CONFIG_BPF_JIT)

struct bpf_branch_hooks bpf_branch_hooks(struct bpf_tramp_image *im, struct bpf_tramp_nodes *tnodes,
					 u32 flags, void *func_addr);
void bpf_branch_image_init(struct bpf_tramp_image *im, struct bpf_tramp_nodes *tnodes,
			   unsigned long site);
void bpf_branch_image_exit(struct bpf_tramp_image *im);
unsigned long bpf_branch_return_hook_at(u64 addr);

/* For the JIT: the traced function will return to @addr. */
static inline void bpf_branch_set_return(struct bpf_tramp_image *im, void *addr)
{
	im->after_call = addr;
}

#else

static inline struct bpf_branch_hooks
bpf_branch_hooks(struct bpf_tramp_image *im, struct bpf_tramp_nodes *tnodes, u32 flags, void *func)
{
	return (struct bpf_branch_hooks) { };
}

static inline void bpf_branch_image_init(struct bpf_tramp_image *im, struct bpf_tramp_nodes *tnodes,
					 unsigned long site)
{
}

static inline void bpf_branch_image_exit(struct bpf_tramp_image *im) { }
static inline unsigned long bpf_branch_return_hook_at(u64 addr) { return 0; }
static inline void bpf_branch_set_return(struct bpf_tramp_image *im, void *addr) { }

#endif

#endif /* _LINUX_BPF_BRANCH_H */
