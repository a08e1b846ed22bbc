// SPDX-License-Identifier: GPL-2.0
/*
 * Holds on the branch recorder in BPF trampolines.  A JIT only emits the calls.
 *
 * A trampoline's hold has its run context as the id.  When an fmod_ret program
 * skips the traced function, the trampoline jumps past the hooks around the call,
 * so its fexit programs have the entry's hold.
 */
#include <linux/bpf_branch.h>
#include <linux/ftrace.h>

/*
 * The id of a hold while ftrace hands it to the trampoline of the call site @ip.  An
 * interrupt may run the same trampoline first, so the id includes the interrupt level.
 */
static __always_inline const void *bpf_branch_in_transit(unsigned long ip)
{
	return (const void *)(ip + interrupt_context_level());
}

static noinstr void bpf_branch_hold_entry(struct bpf_tramp_run_ctx *run_ctx, unsigned long site,
					  unsigned long size)
{
	const void *id = &run_ctx->run_ctx;

	if (unlikely(!perf_branch_hold(id, perf_branch_leaving(site, size, bpf_branch_hold_entry))))
		perf_branch_inherit(bpf_branch_in_transit(site), id);
}

static noinstr void bpf_branch_hold_exit(struct bpf_tramp_run_ctx *run_ctx,
					 struct bpf_tramp_image *im)
{
	perf_branch_hold(&run_ctx->run_ctx,
			 perf_branch_returning(im->after_call, bpf_branch_hold_exit));
}

static notrace void bpf_branch_release(struct bpf_tramp_run_ctx *run_ctx)
{
	perf_branch_release(&run_ctx->run_ctx);
}

static bool bpf_branch_any_holds(const struct bpf_tramp_nodes *nodes)
{
	for (int i = 0; i < nodes->nr_nodes; i++)
		if (bpf_prog_holds_branches(nodes->nodes[i]->link->prog))
			return true;

	return false;
}

static bool bpf_branch_holds_at_entry(const struct bpf_tramp_nodes *tnodes)
{
	return bpf_branch_any_holds(&tnodes[BPF_TRAMP_FENTRY]) ||
	       bpf_branch_any_holds(&tnodes[BPF_TRAMP_MODIFY_RETURN]);
}

/* The code of @func that branches to its trampoline: ftrace's call site, or a BPF program. */
static struct bpf_branch_hook bpf_branch_entry_hook(unsigned long func)
{
	struct bpf_branch_hook hook = { bpf_branch_hold_entry, { ftrace_location(func), 1 } };
	struct bpf_ksym *ksym;

	if (!hook.args[0]) {
		guard(rcu)();

		ksym = bpf_ksym_find(func + 1);
		hook.args[0] = func;
		hook.args[1] = ksym ? ksym->end - func : 1;
	}

	return hook;
}

/**
 * bpf_branch_hooks - the calls that a trampoline must make for its programs' holds
 * @im: the trampoline.  Its JIT must also call bpf_branch_set_return().
 * @tnodes: its programs
 * @flags: its BPF_TRAMP_F_* flags
 * @func_addr: the traced function
 *
 * Return: the calls, of which there are none unless a program asks for holds.
 */
struct bpf_branch_hooks bpf_branch_hooks(struct bpf_tramp_image *im, struct bpf_tramp_nodes *tnodes,
					 u32 flags, void *func_addr)
{
	struct bpf_branch_hooks hooks = { };

	if (bpf_branch_holds_at_entry(tnodes)) {
		hooks.entry = bpf_branch_entry_hook((unsigned long)func_addr);
		if (flags & BPF_TRAMP_F_CALL_ORIG)
			hooks.call.func = bpf_branch_release;
		hooks.exit.func = bpf_branch_release;
	}

	if (bpf_branch_any_holds(&tnodes[BPF_TRAMP_FEXIT])) {
		hooks.ret.func = bpf_branch_hold_exit;
		hooks.ret.args[0] = (unsigned long)im;
		hooks.exit.func = bpf_branch_release;
	}

	return hooks;
}

static void bpf_branch_count_entry(struct bpf_tramp_image *im, int delta)
{
	if (im->entry_site) {
		perf_branch_count_all(PERF_BRANCH_AT_FENTRY, NULL, delta);
		perf_branch_count_site(PERF_BRANCH_AT_FENTRY, im->entry_site, delta);
	}
}

/* Arm ftrace's list for @im: if the call site @site has other tracers too, they run before @im. */
void bpf_branch_image_init(struct bpf_tramp_image *im, struct bpf_tramp_nodes *tnodes,
			   unsigned long site)
{
	im->entry_site = bpf_branch_holds_at_entry(tnodes) ? site : 0;
	bpf_branch_count_entry(im, 1);
}

void bpf_branch_image_exit(struct bpf_tramp_image *im)
{
	bpf_branch_count_entry(im, -1);
}

/*
 * The trampoline that @addr is in, or NULL.  Preemption must be off, so that it is not
 * freed.  @addr must not be its first byte, which bpf_ksym_find() may take for the end
 * of the symbol before it.
 */
static struct bpf_tramp_image *bpf_branch_image_at(unsigned long addr)
{
	struct bpf_ksym *ksym = bpf_ksym_find(addr);

	/* Dispatchers and struct_ops have such symbols too. */
	if (!ksym || ksym->prog || !strstarts(ksym->name, "bpf_trampoline_"))
		return NULL;

	return container_of(ksym, struct bpf_tramp_image, ksym);
}

/* ftrace will jump from the call site @ip to @trampoline.  Keep the hold @id until then. */
void bpf_branch_pass_hold(const void *id, unsigned long ip, unsigned long trampoline)
{
	struct bpf_tramp_image *im = bpf_branch_image_at(trampoline + 1);

	if (im && im->entry_site)
		perf_branch_bequeath(id, bpf_branch_in_transit(ip));
}

/* If @addr is in a trampoline, the address to which its traced function returns, or else 0. */
unsigned long bpf_branch_return_hook_at(u64 addr)
{
	struct bpf_tramp_image *im = bpf_branch_image_at(addr);

	return im ? (unsigned long)im->after_call : 0;
}
