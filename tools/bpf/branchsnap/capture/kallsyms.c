// SPDX-License-Identifier: GPL-2.0
/*
 * The running kernel's text symbols.
 */
#include <search.h>
#include <string.h>
#include <unistd.h>

#include "code.h"

#define EXPORT_PREFIX	"__ksymtab_"

static struct ksym *ksyms;
static size_t nr_ksyms;
/* Interned names.  They outlive ksyms[], and most are the same when it is read again. */
static void *names;
static void *exports;
static __u64 syscall_table, modules_sum;

static int by_address(const void *a, const void *b)
{
	const struct ksym *x = a, *y = b;

	/* ksym_at() takes the last alias, so put that with the fewest leading underscores last. */
	return compare(x->addr, y->addr) ?: compare(strspn(y->name, "_"), strspn(x->name, "_")) ?:
	       strcmp(x->name, y->name);
}

static int by_text(const void *a, const void *b)
{
	return strcmp(a, b);
}

static char *keep(void **tree, const char *name)
{
	char **known = tfind(name, tree, by_text);

	return *(known ?: (char **)must(tsearch(must(strdup(name)), tree, by_text)));
}

/* A function's name without the suffix of a clone. */
const char *source_name(const char *symbol)
{
	return symbol ? keep(&names, strndupa(symbol, strcspn(symbol, "."))) : "?";
}

/* A symbol ends at the next.  After the last of a module there is a hole, or unnamed code. */
static void find_ends(void)
{
	__u64 page = getpagesize();

	for (size_t i = nr_ksyms; i--;) {
		struct ksym *ksym = &ksyms[i], *next = i + 1 < nr_ksyms ? ksym + 1 : NULL;

		if (next && next->addr == ksym->addr)
			ksym->end = next->end;
		else if (!ksym->module && (!strcmp(ksym->name, "_etext") ||
					   !strcmp(ksym->name, "_einittext")))
			ksym->end = ksym->addr + 1;
		else if (next && next->module == ksym->module && next->addr - ksym->addr < 1 << 20)
			ksym->end = next->addr;
		else if (next && next->addr - ksym->addr < 2 * page - ksym->addr % page)
			ksym->end = next->addr;
		else
			ksym->end = (ksym->addr + (ksym->module ? 1024 : 0)) / page * page + page;
	}
}

/* ADDRESS TYPE NAME [MODULE] */
static void add_symbol(char *line, bool again)
{
	char *rest, *name, *module;
	__u64 addr = strtoull(line, &rest, 16);

	name = strtok(rest + 3, "\t\n");
	module = strtok(NULL, "[]\n");
	if (again && !module)
		return;

	if (!strncmp(name, EXPORT_PREFIX, strlen(EXPORT_PREFIX)))
		keep(&exports, name + strlen(EXPORT_PREFIX));
	if (!strcmp(name, "sys_call_table"))
		syscall_table = addr;
	if (!strchr("tTwW", rest[1]))
		return;

	ksyms = grow(ksyms, nr_ksyms, sizeof(*ksyms));
	ksyms[nr_ksyms++] = (struct ksym) {
		.addr	= addr,
		.name	= module ? keep(&names, name) : must(strdup(name)),
		.module	= module ? keep(&names, module) : NULL,
	};
}

static __u64 sum_of_modules(void)
{
	FILE *file = fopen("/proc/modules", "re");
	unsigned long long addr;
	char name[64];
	__u64 sum = 0;

	while (file && fscanf(file, "%63s %*s %*s %*s %*s %llx%*[^\n]", name, &addr) == 2) {
		for (char *c = name; *c; c++)
			sum = sum * 131 + *c;
		sum = sum * 131 + addr;
	}

	if (file)
		fclose(file);
	return sum;
}

void load_kallsyms(void)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	size_t size, kept = 0;
	bool again = nr_ksyms;
	char *line = NULL;

	if (!file)
		die_errno("cannot read /proc/kallsyms, which needs CONFIG_KALLSYMS");

	modules_sum = sum_of_modules();
	forget_code();
	forget_symbols();

	for (size_t i = 0; i < nr_ksyms; i++)
		if (!ksyms[i].module)
			ksyms[kept++] = ksyms[i];
	nr_ksyms = kept;

	while (getline(&line, &size, file) > 0)
		add_symbol(line, again);

	free(line);
	fclose(file);
	qsort(ksyms, nr_ksyms, sizeof(*ksyms), by_address);
	find_ends();

	if (!nr_ksyms || !ksyms[nr_ksyms - 1].addr)
		die("/proc/kallsyms hides its addresses: run as root, with kernel.kptr_restrict=1");
}

/*
 * Make update_kallsyms() read the symbols again.  Attaching probes creates trampolines,
 * which ksym_at() could otherwise take for the end of the module before them.
 */
void outdate_kallsyms(void)
{
	modules_sum = ~modules_sum;
}

/* Read the symbols if we have none, or a module has come or gone.  Pointers to them then dangle. */
void update_kallsyms(void)
{
	if (!nr_ksyms || sum_of_modules() != modules_sum)
		load_kallsyms();
}

const struct ksym *ksym_at(__u64 addr)
{
	size_t low = 0, high = nr_ksyms;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (ksyms[middle].addr <= addr)
			low = middle + 1;
		else
			high = middle;
	}

	return low && is_kernel(addr) && addr < ksyms[low - 1].end ? &ksyms[low - 1] : NULL;
}

/* The first symbol whose name is @prefix and goes on with @end. */
const struct ksym *ksym_named(const char *prefix, char end)
{
	size_t length = strlen(prefix);

	for (size_t i = 0; i < nr_ksyms; i++)
		if (!strncmp(ksyms[i].name, prefix, length) && ksyms[i].name[length] == end)
			return &ksyms[i];

	return NULL;
}

static bool is_cold_part(const struct ksym *part, const struct ksym *of)
{
	size_t length = strlen(of->name);

	return !strncmp(part->name, of->name, length) && !strncmp(part->name + length, ".cold", 5);
}

/* Are @a and @b in one function?  Its unlikely code may have a ".cold" symbol of its own. */
bool same_function(__u64 a, __u64 b)
{
	const struct ksym *x = ksym_at(a), *y;

	if (!x || b - x->addr < x->end - x->addr)
		return x;

	y = ksym_at(b);
	return y && (is_cold_part(x, y) || is_cold_part(y, x));
}

/* May modules call this function?  If kallsyms lists no exports (no KALLSYMS_ALL), assume so. */
bool is_exported(__u64 addr)
{
	const struct ksym *ksym = ksym_at(addr);

	return ksym && (!exports || tfind(ksym->name, &exports, by_text));
}

/* The function of a native system call, or 0. */
__u64 syscall_function(unsigned int number)
{
	__u64 addr = syscall_table + 8ULL * number, chunk[CODE_CHUNK / 8];

	if (!syscall_table || number >= 1024 || !read_kernel(addr - addr % CODE_CHUNK, chunk))
		return 0;

	return chunk[addr % CODE_CHUNK / 8];
}
