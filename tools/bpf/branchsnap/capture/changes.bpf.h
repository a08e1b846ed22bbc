/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The BPF programs that tell of modules and CPUs as they come and go.  Their messages share
 * the ring buffer with the records, so the drain sees each record with the modules of its time.
 */
#include "capture/common.bpf.h"

#define PF_KTHREAD	0x00200000
#define MOD_TEXT	0

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct module_memory {
	void *base;
	unsigned int size;
};

struct mod_kallsyms {
	void *symtab;
	unsigned int num_symtab;
	char *strtab;
};

struct module {
	char name[56];
	struct module_memory mem[1];
	struct mod_kallsyms core_kallsyms;
	unsigned int num_ftrace_callsites;
	unsigned long *ftrace_callsites;
};

/* Before Linux 6.4. */
struct module_layout {
	void *base;
	unsigned int text_size;
};

struct module___old {
	struct module_layout core_layout;
};

#pragma clang attribute pop

/* How many modules have been freed. */
__u32 unloads;

static __always_inline int send_module(const struct module *module, enum message_type type)
{
	struct module_message message = { .head = { .type = type, .number = unloads } };
	const struct module___old *old = (void *)module;

	BPF_CORE_READ_STR_INTO(&message.name, module, name);
	if (bpf_core_field_exists(module->mem)) {
		message.text = (__u64)BPF_CORE_READ(module, mem[MOD_TEXT].base);
		message.text_size = BPF_CORE_READ(module, mem[MOD_TEXT].size);
	} else {
		message.text = (__u64)BPF_CORE_READ(old, core_layout.base);
		message.text_size = BPF_CORE_READ(old, core_layout.text_size);
	}

	message.symbols = (__u64)BPF_CORE_READ(module, core_kallsyms.symtab);
	message.nr_symbols = BPF_CORE_READ(module, core_kallsyms.num_symtab);
	message.strings = (__u64)BPF_CORE_READ(module, core_kallsyms.strtab);
	message.on_demand = bpf_get_current_task_btf()->real_parent->flags & PF_KTHREAD;

	if (bpf_core_field_exists(module->ftrace_callsites)) {
		message.sites = (__u64)BPF_CORE_READ(module, ftrace_callsites);
		message.nr_sites = BPF_CORE_READ(module, num_ftrace_callsites);
	}

	bpf_ringbuf_output(&messages, &message, sizeof(message), BPF_RB_FORCE_WAKEUP);
	return 0;
}

SEC("?raw_tp/module_load")
int BPF_PROG(on_module_load, const struct module *module)
{
	return send_module(module, MESSAGE_LOAD);
}

SEC("?raw_tp/module_free")
int BPF_PROG(on_module_free, const struct module *module)
{
	__sync_fetch_and_add(&unloads, 1);
	return send_module(module, MESSAGE_UNLOAD);
}

/* This fires after each of the steps by which a CPU comes online or goes offline. */
SEC("?raw_tp/cpuhp_exit")
int BPF_PROG(on_cpu_step, unsigned int cpu)
{
	struct head head = { .type = MESSAGE_CPU, .number = cpu };

	/* A new CPU lacks them. */
	nr_breakpoints = 0;
	__sync_fetch_and_add(&fork_changes, 2);
	if (!bpf_ringbuf_output(&messages, &head, sizeof(head), BPF_RB_FORCE_WAKEUP))
		__sync_fetch_and_add(&cpu_changes, 1);
	return 0;
}
