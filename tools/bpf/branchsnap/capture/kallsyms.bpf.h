/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The BPF program that lists the kernel's text symbols.  /proc/kallsyms has the same, but
 * printing and parsing it takes more than twice as long.
 */
#include "capture/details.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kallsym_iter {
	unsigned long value;
	char type;
	char name[MAX_SYMBOL_NAME];
	char module_name[MAX_MODULE_NAME];
	int show_value;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__ksym {
	struct bpf_iter_meta *meta;
	struct kallsym_iter *ksym;
};

#pragma clang attribute pop

static struct listed_symbol listed;
static char listed_names[MAX_SYMBOL_NAME + MAX_MODULE_NAME];

SEC("iter/ksym")
int list_symbols(struct bpf_iter__ksym *ctx)
{
	struct kallsym_iter *symbol = ctx->ksym;
	__u64 name_size, module_size = 0;
	bool is_code;
	char type;

	/* kernel.kptr_restrict holds for us as it does for /proc/kallsyms. */
	if (!symbol || !symbol->show_value)
		return 0;

	type = symbol->type | ('a' - 'A');
	is_code = type == 't' || type == 'w';
	if (!is_code && symbol->name[0] != 'a')
		return 0;

	name_size = bpf_probe_read_kernel_str(listed_names, MAX_SYMBOL_NAME, symbol->name);
	if (!is_code && !bpf_strncmp(listed_names, MAX_SYMBOL_NAME, "apparmor_blob_sizes"))
		apparmor_sizes = symbol->value;
	if (!is_code || name_size > MAX_SYMBOL_NAME)
		return 0;

	if (symbol->module_name[0])
		module_size = bpf_probe_read_kernel_str(listed_names + name_size, MAX_MODULE_NAME,
							symbol->module_name);
	if (module_size > MAX_MODULE_NAME)
		return 0;

	listed = (struct listed_symbol) { symbol->value, name_size, module_size };
	bpf_seq_write(ctx->meta->seq, &listed, sizeof(listed));
	bpf_seq_write(ctx->meta->seq, listed_names, name_size + module_size);
	return 0;
}
