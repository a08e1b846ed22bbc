// SPDX-License-Identifier: GPL-2.0
/*
 * What the tool knows about kernel functions by their names: which are the machinery of tracers,
 * mitigations and interrupts, which never return, and which must have no probe.
 */
#include <fnmatch.h>

#include "capture/internal.h"

static const char *const tracers[] = {
	"__bpf_prog_enter*", "__bpf_prog_exit*", "__bpf_tramp_e*", "bpf_branch_*", "*perf_branch_*",
	"bpf_trace_run*", "__bpf_trace_*", "fprobe_*", "ftrace_graph_func", "function_graph_enter*",
	"*ftrace_return_to_handler", "*ftrace_ops_list_func", "ftrace_ops_assist_func",
	"kprobe_multi_link_*", "branch_log_*", NULL
};

static const struct {
	enum role role;
	const char *globs[20];
} roles[] = {
	{ ROLE_PADDING, { "__pfx_*", "__cfi_*" } },
	{ ROLE_RETURN_THUNK, { "*_return_thunk", "srso*_safe_ret", "_restgpr0_*" } },
	{ ROLE_INDIRECT_THUNK, { "__x86_indirect_*thunk*" } },
	{ ROLE_SAVES_REGISTERS, { "*_thunk", "__raw_callee_save_*", "_savegpr*", "_restgpr1_*" } },
	{ ROLE_INTERRUPT, { "asm_exc_*", "asm_sysvec_*", "*_entries_start", "asm_fred_entrypoint_*",
			    "exc_virt_*", "exc_real_*", "vectors", "__bp_harden_el1_vectors*" } },
	{ ROLE_TRAMPOLINE, { "bpf_trampoline_[0-9]*", "ftrace_trampoline", "ftrace_call*",
			     "ftrace_regs_call*", "ftrace_ool_stub*", "ftrace_tramp_*",
			     "ftrace_stub_direct_tramp", "ftrace_no_trace", "return_to_handler",
			     "arch_rethook_trampoline" } },
	{ ROLE_FATAL, { "panic", "vpanic", "__stack_chk_fail", "fortify_panic", "__fortify_panic",
			"usercopy_abort", "skb_panic", "do_exit", "do_group_exit", "do_task_dead",
			"make_task_dead", "rewind_stack_and_make_dead", "kthread_exit",
			"kthread_do_exit", "kthread_complete_and_exit",
			"__module_put_and_kthread_exit", "__ubsan_handle_builtin_unreachable" } },
};

/*
 * These never get a probe.  On some, a probe would call itself until the stack overflows.
 * The others run where no probe may, as in the idle loop.
 */
static const char *const dangerous[] = {
	"rcu_read_*", "__rcu_read_*", "rcu_preempt_*", "rcu_is_watching", "*migrate_disable*",
	"*migrate_enable*", "preempt_count_*", "*preempt_schedule*", "arch_cpu_idle*",
	"default_idle*", "bpf_dispatcher_*", NULL
};

/* Each hit of our own probes calls these, and would pay for a probe on them again. */
static const char *const ours[] = {
	"rcu_*", "__rcu_*", "is_endbr", "bpf_kprobe_multi_*cmp", "bpf_kprobe_multi_cookie*",
	"bpf_get_attach_cookie*", "bpf_session_*", "bpf_get_current_task*", "bpf_get_*branch*",
	"bpf_get_smp_processor_id", "copy_from_kernel_nofault*",
	"bpf_task_pt_regs", "bpf_task_storage_get*", "perf_swevent_???_recursion_context",
	"bpf_ksym_find", "trace_return_hook_at", "x86_branch_*", "x86_recorder_*", "intel_lbr_*",
	"intel_pmu_*lbr_read*", "amd_lbr_*", "amd_pmu_lbr_read", "bhrb_*", "xsaves",
	"*raise_softirq_irqoff", "*brbe*", "get_brb*_reg", "brbinf_*",
	"bpf_current_task_under_cgroup", "bpf_ktime_get_boot_ns", "bpf_probe_read_*",
	"arch_ftrace_get_symaddr", "*_snapshot_branch_stack", "*_snapshot_arch_branch_stack", NULL
};

/* These run around each system call, and have no part in its result. */
static const char *const around_calls[] = {
	"trace_syscall_exit", "syscall_trace_exit", "fpregs_assert_state_consistent", NULL
};

/* Each hit of perf's ftrace:function calls these, on the way to our program or from it. */
static const char *const perfs[] = {
	"perf_swevent_???_recursion_context", "perf_swevent_event", "perf_tp_event",
	"perf_tp_event_match", "perf_tp_filter_match", "__rcu_read_lock", "__rcu_read_unlock",
	"migrate_disable", "migrate_enable", "preempt_count_add", "preempt_count_sub",
	"bpf_get_current_task_btf", "bpf_get_smp_processor_id", "bpf_task_pt_regs",
	"copy_from_kernel_nofault*", "bpf_task_storage_get*", "__bpf_task_storage_get",
	"bpf_task_storage_trylock", "bpf_local_storage_lookup", "__htab_map_lookup_elem",
	"htab_map_hash", "lookup_nulls_elem_raw", "bpf_current_task_under_cgroup", NULL
};

/*
 * This runs for every function and every glob, so spare fnmatch() the hopeless cases.
 * After a leading star, a glob must have four plain characters.
 */
static bool may_match(const char *glob, const char *name)
{
	const char *text = glob + 1;

	if (*glob != '*') {
		for (; *glob && *glob == *name; glob++)
			name++;
		return !*glob || *glob == '*' || *glob == '?' || *glob == '[';
	}

	for (name = strchr(name, *text); name; name = strchr(name + 1, *text))
		if (name[1] == text[1] && name[2] == text[2] && name[3] == text[3])
			return true;

	return false;
}

static bool matches_any(const char *const *globs, const char *name)
{
	for (; *globs; globs++)
		if ((**globs == *name || **globs == '*') && may_match(*globs, name) &&
		    !fnmatch(*globs, name, 0))
			return true;

	return false;
}

static enum role role_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (matches_any(roles[i].globs, name))
			return roles[i].role;

	return matches_any(tracers, name) ? ROLE_TRACER : ROLE_CODE;
}

enum role ksym_role(const struct ksym *ksym)
{
	enum role role = role_named(ksym->name);

	/* Our own BPF programs. */
	if (ksym->object->kind == OBJECT_GENERATED && role == ROLE_CODE &&
	    strstr(ksym->name, "_on_"))
		return ROLE_TRACER;

	return role;
}

/* Must this function stay without a probe?  If @named exactly, only a dangerous one must. */
bool is_denied(const char *name, bool named)
{
	return matches_any(dangerous, name) ||
	       (!named && (matches_any(ours, name) || matches_any(tracers, name)));
}

/* Is a probe on this function of no use to the log of a system call? */
bool is_beside_calls(const char *name)
{
	return matches_any(around_calls, name);
}

bool serves_perf(const char *name)
{
	return matches_any(perfs, name);
}
