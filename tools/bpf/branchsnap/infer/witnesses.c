// SPDX-License-Identifier: GPL-2.0
/*
 * Who has had a part in a refusal, going by the names of the functions that it has come through.
 */
#include <fnmatch.h>

#include "infer/causes.h"

struct owner {
	const char *functions, *name;
};

/* The functions that the hooks of security modules and of netfilter call. */
static const struct owner modules[] = {
	{ "apparmor_*", "AppArmor" }, { "selinux_*", "SELinux" }, { "smack_*", "Smack" },
	{ "tomoyo_*", "TOMOYO" }, { "yama_*", "Yama" }, { "hook_*", "Landlock" },
	{ "lockdown_*", "lockdown" }, { "safesetid_*", "SafeSetID" }, { "loadpin_*", "LoadPin" },
	{ "ima_*", "IMA" }, { "evm_*", "EVM" }, { "ipe_*", "IPE" }, { "bpf_lsm_*", "BPF" }, {}
};

static const struct owner firewalls[] = {
	{ "nft_do_chain*", "nftables" }, { "@(ipt|ip6t|iptable|ip6table)_*", "iptables" },
	{ "*conntrack*", "connection tracking" }, { "*", "netfilter" }, {}
};

static const char *name_of(const struct visit *visit, __u64 function)
{
	const struct symbol *symbol = symbol_at(visit->inquiry->image, function);

	return symbol ? symbol->name : "";
}

static const char *owner_of(const struct owner *owners, const char *function)
{
	while (owners->name && fnmatch(owners->functions, function, FNM_EXTMATCH))
		owners++;

	return owners->name;
}

/* The last function that the call which begins with the step @entry has called, or "". */
static const char *last_callee(const struct visit *visit, int entry)
{
	const struct step *steps = visit->inquiry->trace->steps;
	__u64 last = 0;

	for (int i = entry + 1; i < steps[entry].other; i++) {
		if (steps[i].kind != STEP_ENTRY)
			continue;

		/* An interrupt may have come after it. */
		if (steps[i].is_tail_call ||
		    same_function(visit->inquiry->image, steps[entry].to, steps[i].from - 1))
			last = steps[i].to;
		i = steps[i].other;
	}

	return name_of(visit, last);
}

static void note_capability(struct witnesses *witnesses, const struct visit *visit, int entry)
{
	const struct step *steps = visit->inquiry->trace->steps, *end = &steps[steps[entry].other];
	const struct hit *hit = steps[entry].arguments;

	if (!end->unseen && !is_errno((int)end->result))
		return;

	witnesses->module = owner_of(modules, last_callee(visit, entry)) ?: witnesses->module;
	for (; hit && hit->kind >= HIT_ARGUMENT; hit++)
		if ((int)hit->entry == sink_register(visit->inquiry->image->arch) &&
		    hit->value < 64)
			witnesses->capabilities |= 1ULL << hit->value;
}

/*
 * The check of @visit has tested what @call has returned.  Without results, only a callee that
 * asks nothing else shows that it was the capability that was refused.
 */
void note_callee(struct witnesses *witnesses, const struct visit *visit, const struct call *call)
{
	const struct symbol *symbol = symbol_at(visit->inquiry->image, call->function);
	const struct step *steps = visit->inquiry->trace->steps;

	if (!symbol || (call->probed ? has_returned(call, (int)call->result) : !call->alone) ||
	    (visit->inquiry->trace->flat &&
	     fnmatch("?(ns_|file_ns_|sockopt_|sockopt_ns_)capable?(_noaudit|_setid)", symbol->name,
		     FNM_EXTMATCH)))
		return;

	for (int i = call->first; i < call->end; i++)
		if (steps[i].kind == STEP_ENTRY &&
		    !strcmp(name_of(visit, steps[i].to), "security_capable"))
			note_capability(witnesses, visit, i);
}

/* @visit has refused for want of a right.  Its last questions may have been last chances. */
void note_last_callees(struct witnesses *witnesses, const struct visit *visit)
{
	for (int i = visit->nr_calls; !visit->inquiry->trace->flat && i--;) {
		const struct call *call = &visit->calls[i];

		if (!call->probed || call->unimportant)
			continue;
		if (!call->has_result || call->result)
			break;
		note_callee(witnesses, visit, call);
	}
}

/* The failure has come back from @visit. */
void note_function(struct witnesses *witnesses, const struct visit *visit)
{
	const char *name = name_of(visit, visit->call.function);
	int entry = visit->call.first - 1;

	if (!visit->call.probed)
		return;

	if (!strcmp(name, "security_capable"))
		note_capability(witnesses, visit, entry);
	else if (!strncmp(name, "security_", strlen("security_")))
		witnesses->module = owner_of(modules, last_callee(visit, entry)) ?:
				    witnesses->module;

	if (!fnmatch("path_@(openat|lookupat|parentat)*", name, FNM_EXTMATCH))
		witnesses->in_walk = true;

	for (int i = visit->nr_calls; !strcmp(name, "nf_hook_slow") && i--;) {
		const struct insn *site = insn_in(visit->function, visit->calls[i].site);

		if (visit->calls[i].probed && site &&
		    !same_function(visit->inquiry->image, visit->calls[i].function, site->target)) {
			witnesses->firewall = owner_of(firewalls,
						       name_of(visit, visit->calls[i].function));
			break;
		}
	}
}

/* Where results are not known, a witness counts only if each possible cause has it. */
void keep_common(struct witnesses *witnesses, const struct witnesses *other)
{
	witnesses->module = witnesses->module == other->module ? other->module : NULL;
	witnesses->firewall = witnesses->firewall == other->firewall ? other->firewall : NULL;
	witnesses->capabilities &= other->capabilities;
	witnesses->in_walk &= other->in_walk;
}
