// SPDX-License-Identifier: GPL-2.0
/*
 * The functions that ftrace can see, and what BTF says of their results.
 */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <stdint.h>
#include <unistd.h>

#include "capture/internal.h"

/* What ftrace calls the site of a weak function that the linker has dropped. */
#define INVALID		"__ftrace_invalid_address__"

/* Cookies have indices in this, so the functions of a module that has gone stay in it. */
struct function *functions;
int nr_functions;

/* Those that describe() looks at. */
static struct function **by_name;
static int nr_by_name;

/* A module's file descriptor stays open, for programs that are loaded against its BTF. */
void visit_btfs(void (*visit)(const struct btf *btf, const char *module, int fd))
{
	struct btf *vmlinux = btf__load_vmlinux_btf();

	if (!vmlinux)
		die_without("read the kernel's BTF in /sys", "DEBUG_INFO_BTF");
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

static void describe(const struct btf *btf, const char *module, int fd)
{
	const struct btf *base = btf__base_btf(btf);

	if (!base)
		learn_tracers(btf);

	for (__u32 id = base ? btf__type_cnt(base) : 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		struct function key, *wanted = &key, **first, **end, *exact = NULL;
		int namesakes = 0;

		if (btf_is_enum(type))
			learn_enum(btf, type);

		key.name = (char *)btf__name_by_offset(btf, type->name_off);
		first = btf_is_func(type) ? bsearch(&wanted, by_name, nr_by_name,
						    sizeof(*by_name), compare_names) : NULL;
		if (!first)
			continue;

		while (first > by_name && !compare_names(first - 1, &wanted))
			first--;

		for (end = first; end < by_name + nr_by_name && !compare_names(end, &wanted);) {
			struct function *function = *end++;

			if (strcmp(function->module, module))
				continue;

			function->nr_arguments = btf_vlen(btf__type_by_id(btf, type->type));

			/* A ".part" is split off a function, and may not return its result. */
			if (!strstr(function->name, ".part")) {
				function->kind = kind_of(btf, type);
				function->is_void = !btf__type_by_id(btf, type->type)->type;
			}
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

static void describe_module(const char *module)
{
	struct btf *vmlinux = btf__load_vmlinux_btf();
	struct btf *btf = vmlinux ? btf__load_module_btf(module, vmlinux) : NULL;

	if (btf)
		describe(btf, module, 0);

	btf__free(btf);
	btf__free(vmlinux);
}

/* Ask BTF about the functions from @first on.  They are all in @module, unless that is NULL. */
void describe_functions(int first, const char *module)
{
	nr_by_name = nr_functions - first;
	by_name = must(calloc(nr_by_name + 1, sizeof(*by_name)));
	for (int i = 0; i < nr_by_name; i++)
		by_name[i] = &functions[first + i];
	qsort(by_name, nr_by_name, sizeof(*by_name), compare_names);

	if (module)
		describe_module(module);
	else
		visit_btfs(describe);
	free(by_name);
}

/* Keeps a pointer to @module. */
void add_function(__u64 site, const char *name, const char *module)
{
	functions = grow(functions, nr_functions, sizeof(*functions));
	functions[nr_functions++] = (struct function) {
		.site = site, .name = must(strdup(name)), .module = module, .kind = RESULT_UNKNOWN
	};
}

/* Where the code is that @module has only until its initialization has ended, or 0. */
static __u64 init_text_of(const char *module)
{
	int fd = open_module_file(module, "sections/.init.text");
	char text[32] = "";
	bool found = read(fd, text, sizeof(text) - 1) > 0;

	close(fd);
	return found ? strtoull(text, NULL, 16) : 0;
}

/* The kernel takes no probes yet on a module that is loading, and none on code that is to go. */
static void note_changing_modules(void)
{
	FILE *file = fopen("/proc/modules", "re");
	char name[64], state[16];
	__u64 text;

	/* NAME SIZE USERS DEPENDENTS STATE ADDRESS ... */
	while (file &&
	       fscanf(file, "%63s %*s %*s %*s %15s %llx%*[^\n]", name, state, &text) == 3) {
		bool loading = !strcmp(state, "Loading");
		__u64 init = loading ? init_text_of(name) : 0;
		int nr = 0;

		if (!strcmp(state, "Live"))
			continue;

		for (struct function *at = functions; at < functions + nr_functions; at++) {
			bool ours = !strcmp(at->module, name);

			at->loading |= ours;
			/* A site is in the part that begins the nearest below it. */
			if (!ours || (loading && (!at->site || at->site - text < at->site - init)))
				functions[nr++] = *at;
		}
		nr_functions = nr;
	}

	if (file)
		fclose(file);
}

/* Before Linux 6.5 the list has no addresses, and find_sites() must work those out. */
void load_functions(void)
{
	int fd = open_in_tracefs("available_filter_functions_addrs");
	FILE *file = fdopen(fd < 0 ? open_in_tracefs("available_filter_functions") : fd, "r");
	const char *module = "vmlinux";
	static char buffer[256 << 10];
	char *line = NULL;
	size_t size;

	if (!file)
		die_without("list the kernel's functions", "DYNAMIC_FTRACE");

	/* ftrace goes through its list from the start for each read. */
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));

	/* [ADDRESS] NAME [MODULE] */
	for (int number = 1; getline(&line, &size, file) > 0; number++) {
		char *rest = line, *name, *in;
		__u64 site = fd < 0 ? 0 : strtoull(line, &rest, 16);

		name = strtok(rest, "\n ");
		in = strtok(NULL, "[]\n") ?: "vmlinux";
		if (strcmp(in, module))
			module = must(strdup(in));
		if (!strncmp(name, INVALID, strlen(INVALID)))
			continue;

		add_function(site, name, module);
		functions[nr_functions - 1].line = number;
	}

	free(line);
	fclose(file);
	note_changing_modules();
	describe_functions(0, NULL);
}

/* Where ftrace's call is in the function at @addr: after an ENDBR, or after a BTI and a MOV. */
static __u64 site_in(__u64 addr)
{
	static __u8 page[MAX_READ];
	static __u64 cached;
	const __u8 *code = page + addr % MAX_READ;
	struct insn first;

	if (cached != addr - addr % MAX_READ) {
		cached = addr - addr % MAX_READ;
		read_kernel(page, cached, MAX_READ);
	}

	if (NATIVE_ARCH == ARCH_ARM64)
		return addr + (memcmp(code, "\x5f\x24\x03\xd5", 4) ? 4 : 8);

	return decode(arch_with(NATIVE_ARCH), &first, addr, code, page + MAX_READ - code) &&
	       first.size == 4 ? addr + 4 : addr;
}

/* ftrace lists functions in the order of their addresses, which tells namesakes apart. */
void find_sites(void)
{
	__u64 next = 0;

	for (struct function *function = functions; function < functions + nr_functions;
	     function++) {
		const struct ksym *ksym;

		if (function->site)
			return;
		if (NATIVE_ARCH == ARCH_POWERPC)
			die("this kernel does not say where its functions are: boot 6.5 or later");

		if (function > functions && function->module != function[-1].module)
			next = 0;
		ksym = ksym_from(next, function->name, function->module) ?:
		       ksym_from(0, function->name, function->module);
		function->site = ksym ? site_in(ksym->addr) : 0;
		next = ksym ? ksym->addr + 1 : next;
	}
}

/* Tell their symbols of the functions from @first on.  The first site in a symbol is its own. */
void join_functions(int first)
{
	for (int i = first; i < nr_functions; i++) {
		struct ksym *ksym = ksym_at(functions[i].site);

		if (ksym && (!ksym->function ||
			     functions[ksym->function - 1].site > functions[i].site))
			ksym->function = i + 1;
	}
}

/* What to give kprobe.multi for the function that has ftrace's call at @site. */
__u64 probe_address(__u64 site)
{
	const struct ksym *ksym = ksym_at(site);

	return arch_with(NATIVE_ARCH)->probes_by_symbol && ksym ? ksym->addr : site;
}
