// SPDX-License-Identifier: GPL-2.0
/*
 * The functions that ftrace can see, and what BTF says of their results.
 */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "code.h"

#define MAX_PROBE_MB	256

/* In the order of their addresses. */
struct function *functions;
int nr_functions;

static struct function **by_name;

/* Mount tracefs for ourselves, as containers seldom have it mounted. */
int open_tracefs(void)
{
	static int root;
	int fs;

	if (root)
		return root;

	fs = fsopen("tracefs", FSOPEN_CLOEXEC);
	root = fs < 0 || fsconfig(fs, FSCONFIG_CMD_CREATE, NULL, NULL, 0) ? -1 :
	       fsmount(fs, FSMOUNT_CLOEXEC, 0);
	if (root < 0)
		die_errno("cannot mount tracefs, which needs root and CONFIG_FTRACE");

	close(fs);
	return root;
}

/* A module's file descriptor stays open, for programs that are loaded against its BTF. */
void visit_btfs(void (*visit)(const struct btf *btf, const char *module, int fd))
{
	struct btf *vmlinux = btf__load_vmlinux_btf();

	if (!vmlinux)
		die_errno("cannot read the kernel's BTF, which needs CONFIG_DEBUG_INFO_BTF");
	visit(vmlinux, "vmlinux", 0);

	for (__u32 id = 0; !bpf_btf_get_next_id(id, &id);) {
		char name[64] = "";
		struct bpf_btf_info info = { .name = (uintptr_t)name, .name_len = sizeof(name) };
		int fd = bpf_btf_get_fd_by_id(id);
		__u32 size = sizeof(info);
		struct btf *btf = NULL;

		if (!bpf_btf_get_info_by_fd(fd, &info, &size) && info.kernel_btf &&
		    strcmp(name, "vmlinux"))
			btf = btf__load_from_kernel_by_id_split(id, vmlinux);
		if (btf)
			visit(btf, name, fd);
		else
			close(fd);

		btf__free(btf);
	}

	btf__free(vmlinux);
}

static enum result_kind kind_of(const struct btf *btf, const struct btf_type *func)
{
	int id = btf__resolve_type(btf, btf__type_by_id(btf, func->type)->type);
	const struct btf_type *type = btf__type_by_id(btf, id);

	if (id <= 0 || btf_is_composite(type))
		return RESULT_NONE;
	if (btf_is_ptr(type))
		return RESULT_POINTER;
	if (type->size == sizeof(__u64))
		return RESULT_LONG;
	if (type->size == sizeof(bool))
		return RESULT_BOOL;
	if (btf_is_int(type) && !(btf_int_encoding(type) & BTF_INT_SIGNED))
		return RESULT_UNSIGNED;

	return RESULT_INT;
}

/* The compiler's clones of a function have a suffix, and the same result. */
static int compare_stems(const char *a, const char *b)
{
	for (; *a == *b && *a && *a != '.'; a++)
		b++;

	return (*a == '.' ? 0 : *a) - (*b == '.' ? 0 : *b);
}

static int compare_names(const void *a, const void *b)
{
	return compare_stems((*(struct function **)a)->name, (*(struct function **)b)->name);
}

static int compare_sites(const void *a, const void *b)
{
	return compare(((struct function *)a)->site, ((struct function *)b)->site);
}

static void describe(const struct btf *btf, const char *module, int fd)
{
	const struct btf *base = btf__base_btf(btf);

	for (__u32 id = base ? btf__type_cnt(base) : 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		struct function key, *wanted = &key, **first, **end, *exact = NULL;
		int namesakes = 0;

		key.name = (char *)btf__name_by_offset(btf, type->name_off);
		first = btf_is_func(type) ? bsearch(&wanted, by_name, nr_functions,
						    sizeof(*by_name), compare_names) : NULL;
		if (!first)
			continue;

		while (first > by_name && !compare_names(first - 1, &wanted))
			first--;

		for (end = first; end < by_name + nr_functions && !compare_names(end, &wanted);) {
			struct function *function = *end++;

			if (strcmp(function->module, module))
				continue;

			/* A ".part" is split off a function, and may not return its result. */
			if (!strstr(function->name, ".part"))
				function->kind = kind_of(btf, type);
			if (!strcmp(function->name, key.name)) {
				exact = function;
				namesakes++;
			}
		}

		if (namesakes == 1) {
			exact->btf_id = id;
			exact->btf_fd = fd;
		}
	}
}

void load_functions(void)
{
	FILE *file = fdopen(openat(open_tracefs(), "available_filter_functions_addrs",
				   O_RDONLY | O_CLOEXEC), "r");
	const char *module = "vmlinux";
	char *line = NULL;
	size_t size;

	if (!file)
		die_errno("cannot list the kernel's functions, which needs CONFIG_DYNAMIC_FTRACE");

	/* ADDRESS NAME [MODULE] */
	while (getline(&line, &size, file) > 0) {
		char *rest, *name, *in;
		__u64 site = strtoull(line, &rest, 16);

		name = strtok(rest, "\n ");
		in = strtok(NULL, "[]\n") ?: "vmlinux";
		if (strcmp(in, module))
			module = must(strdup(in));

		functions = grow(functions, nr_functions, sizeof(*functions));
		functions[nr_functions++] = (struct function) {
			site, must(strdup(name)), module, RESULT_UNKNOWN, 0, 0, false
		};
	}

	free(line);
	fclose(file);
	qsort(functions, nr_functions, sizeof(*functions), compare_sites);

	by_name = must(calloc(nr_functions, sizeof(*by_name)));
	for (int i = 0; i < nr_functions; i++)
		by_name[i] = &functions[i];
	qsort(by_name, nr_functions, sizeof(*by_name), compare_names);
	visit_btfs(describe);
	free(by_name);
}

/* The function that contains @addr, or NULL.  With @site, @addr must be ftrace's call in it. */
const struct function *function_at(__u64 addr, bool site)
{
	const struct ksym *ksym = ksym_at(addr);
	int low = 0, high = nr_functions;

	while (ksym && low < high) {
		int middle = (low + high) / 2;

		if (functions[middle].site < ksym->addr)
			low = middle + 1;
		else
			high = middle;
	}

	if (!ksym || low == nr_functions || functions[low].site >= ksym->end ||
	    (site && functions[low].site != addr))
		return NULL;

	return &functions[low];
}

/*
 * Before Linux 6.14, return probes get two instances for each function and CPU,
 * and each CPU gets room for a pointer to all of them.  Refuse if that is too much.
 */
void check_return_probes(size_t nr)
{
	size_t cpus = libbpf_num_possible_cpus(), megabytes = 2 * nr * cpus * cpus * 8 >> 20;

	if (megabytes > MAX_PROBE_MB && !ksym_named("fprobe_fgraph_entry", '\0'))
		die("this kernel would take %zu MB to probe %zu functions on %zu CPUs: %s",
		    megabytes, nr, cpus,
		    "name a few kernel functions, or boot Linux 6.14 or later");
}

/* What to give kprobe.multi for the function that has ftrace's call at @site. */
__u64 probe_address(__u64 site)
{
	return convention.probes_by_symbol && ksym_at(site) ? ksym_at(site)->addr : site;
}
