// SPDX-License-Identifier: GPL-2.0
/*
 * bpf_get_branch_snapshot() in programs that get holds.
 */
#include <linux/bpf_branch.h>
#include <linux/bpf_verifier.h>
#include <linux/filter.h>
#include <linux/fprobe.h>
#include <linux/perf_branch_probe.h>
#include <linux/sysctl.h>
#include <linux/uprobes.h>

static int sysctl_bpf_branch_snapshot_hold __read_mostly;

static const struct ctl_table bpf_branch_sysctls[] = {
	{
		.procname	= "bpf_branch_snapshot_hold",
		.data		= &sysctl_bpf_branch_snapshot_hold,
		.maxlen		= sizeof(sysctl_bpf_branch_snapshot_hold),
		.mode		= 0644,
		.proc_handler	= proc_dointvec_minmax,
		.extra1		= SYSCTL_ZERO,
		.extra2		= SYSCTL_ONE,
	},
};

static int __init bpf_branch_sysctl_init(void)
{
	register_sysctl_init("kernel", bpf_branch_sysctls);
	return 0;
}
late_initcall(bpf_branch_sysctl_init);

/* Asynchronous callbacks have no run context. */
static __always_inline const void *bpf_branch_trigger(void)
{
	return likely(current->bpf_ctx) ? current->bpf_ctx->trigger : NULL;
}

/* Test @flags at run time, as one call instruction may be reached with different constants. */
static __always_inline long bpf_branch_snapshot(const void *id, void *buf, u32 size, u64 flags)
{
	if (!flags)
		return static_call(perf_snapshot_branch_stack)(buf, size);

	if (flags == BPF_F_BRANCH_SNAPSHOT_TRIGGER)
		return perf_branch_snapshot_held(id, buf, size);

	return bpf_branch_other_snapshot(buf, size, flags);
}

BPF_CALL_3(bpf_get_held_branches, void *, buf, u32, size, u64, flags)
{
	return bpf_branch_snapshot(bpf_branch_trigger(), buf, size, flags);
}

/* For a program type with no run context.  current->bpf_ctx is then an interrupted program's. */
BPF_CALL_3(bpf_get_unheld_branches, void *, buf, u32, size, u64, flags)
{
	return bpf_branch_snapshot(NULL, buf, size, flags);
}

/* For a program that was loaded with the sysctl on. */
BPF_CALL_3(bpf_get_best_branches, void *, buf, u32, size, u64, flags)
{
	const void *id = bpf_branch_trigger();

	if (unlikely(perf_branch_holder() == id) && !flags) {
		long ret = perf_branch_snapshot_held(id, buf, size);

		if (ret > 0)
			return ret;
	}

	return bpf_branch_snapshot(id, buf, size, flags);
}

/* Do programs of this type get a run context, and can their triggers hold? */
static bool bpf_branch_type_holds(enum bpf_prog_type type)
{
	switch (type) {
	case BPF_PROG_TYPE_KPROBE:
	case BPF_PROG_TYPE_TRACEPOINT:
	case BPF_PROG_TYPE_RAW_TRACEPOINT:
	case BPF_PROG_TYPE_RAW_TRACEPOINT_WRITABLE:
	case BPF_PROG_TYPE_TRACING:
	case BPF_PROG_TYPE_LSM:
		return perf_branch_can_hold();
	default:
		return false;
	}
}

/**
 * bpf_branch_fixup_call - redirect a call of bpf_get_branch_snapshot() that may read a hold
 * @prog: the program, which has passed the verifier
 * @insn: the call.  It is left as it is if the plain helper will do.
 * @aux: what the verifier has seen of its flags
 */
void bpf_branch_fixup_call(struct bpf_prog *prog, struct bpf_insn *insn,
			   const struct bpf_insn_aux_data *aux)
{
	bool asked = aux->snapshot_trigger && !aux->snapshot_variable;

	if (!bpf_branch_type_holds(resolve_prog_type(prog))) {
		if (asked)
			insn->imm = BPF_CALL_IMM(bpf_get_unheld_branches);
	} else if (READ_ONCE(sysctl_bpf_branch_snapshot_hold)) {
		prog->branch_hold = 1;
		insn->imm = BPF_CALL_IMM(bpf_get_best_branches);
	} else if (asked) {
		prog->branch_hold = 1;
		insn->imm = BPF_CALL_IMM(bpf_get_held_branches);
	}
}

static void bpf_branch_use(enum perf_branch_trigger trigger, bool use)
{
	if (use)
		perf_branch_arm_all(trigger, NULL);
	else
		perf_branch_disarm_all(trigger, NULL);
}

static void bpf_branch_use_sites(const struct fprobe *fp, enum perf_branch_trigger trigger,
				 bool use)
{
	for (int i = 0; i < fp->hlist_array->size; i++)
		perf_branch_count_site(trigger, fp->hlist_array->array[i].addr, use ? 1 : -1);
	bpf_branch_use(trigger, use);
}

/* Count a kprobe.multi link that asks for holds.  @fp must be registered. */
void bpf_branch_use_fprobe(const struct fprobe *fp, bool use)
{
	if (fp->entry_handler)
		bpf_branch_use_sites(fp, PERF_BRANCH_AT_FPROBE, use);
	if (fp->exit_handler)
		bpf_branch_use_sites(fp, PERF_BRANCH_AT_FRETPROBE, use);
}

/* Count one probe of a uprobe.multi link that asks for holds. */
void bpf_branch_use_uprobe(const struct uprobe_consumer *consumer, loff_t offset, bool use)
{
	if (consumer->handler)
		perf_branch_count_site(PERF_BRANCH_AT_UPROBE, perf_branch_uprobe_site(offset),
				       use ? 1 : -1);
	if (consumer->ret_handler)
		perf_branch_count_site(PERF_BRANCH_AT_UPROBE, perf_branch_uprobe_site(0),
				       use ? 1 : -1);
	bpf_branch_use(PERF_BRANCH_AT_UPROBE, use);
}
