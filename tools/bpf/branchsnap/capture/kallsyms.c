// SPDX-License-Identifier: GPL-2.0
/*
 * The running kernel's text symbols.
 *
 * Listing them takes long, and longer once every function has a probe.  So they are listed
 * once, and modules.c and sideband.c then keep the table up to date.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include "capture/internal.h"
#include "branchsnap.skel.h"

#define MAX_SYMBOL_SIZE	(1024 * 1024)

/* In the order of their addresses. */
static struct ksym *ksyms;
static size_t nr_ksyms;
static unsigned long version;

static int by_address(const void *a, const void *b)
{
	const struct ksym *x = a, *y = b;

	/* ksym_at() takes the last alias, so put that with the fewest leading underscores last. */
	return compare(x->addr, y->addr) ?: compare(strspn(y->name, "_"), strspn(x->name, "_")) ?:
	       strcmp(x->name, y->name);
}

/* A symbol ends at the next.  After the last of a module there is a hole, or unnamed code. */
static __u64 guess_end(const struct ksym *ksym, const struct ksym *next)
{
	bool built_in = ksym->object->kind == OBJECT_KERNEL;
	__u64 page = getpagesize();

	if (next && next->addr == ksym->addr)
		return next->end;
	if (built_in && (!strcmp(ksym->name, "_etext") || !strcmp(ksym->name, "_einittext")))
		return ksym->addr + 1;
	if (next && next->addr - ksym->addr < (next->object == ksym->object ? MAX_SYMBOL_SIZE :
					       2 * page - ksym->addr % page))
		return next->addr;

	return (ksym->addr + (built_in ? 0 : 1024)) / page * page + page;
}

/* A module's table also has the assembler's local labels, and its marks for code and data. */
bool is_symbol_name(const char *name)
{
	return *name && *name != '$' && strncmp(name, ".L", 2);
}

/* The object for the symbol at @addr, which kallsyms lists under @module after those of @last. */
static struct kernel_object *object_for(struct kernel_object *last, const char *module, __u64 addr)
{
	/* BPF programs and ftrace's trampolines pose as modules. */
	if (!strcmp(module, "bpf") || !strncmp(module, "__builtin", strlen("__builtin")))
		return generated_object();
	if (strcmp(module, last->name))
		return new_kernel_object(OBJECT_MODULE, module, addr);

	if (addr < last->base)
		last->base = addr;
	return last;
}

static void list_symbols(struct kernel_object *kernel)
{
	FILE *file = fdopen(bpf_iter_create(bpf_link__fd(skel->links.list_symbols)), "r");
	char name[MAX_SYMBOL_NAME + MAX_MODULE_NAME];
	struct kernel_object *object = kernel;
	struct listed_symbol symbol;

	if (!file)
		die_errno("cannot list the kernel's symbols");

	while (fread_unlocked(&symbol, sizeof(symbol), 1, file) &&
	       fread_unlocked(name, symbol.name_size + symbol.module_size, 1, file)) {
		if (!is_kernel(symbol.addr) || !is_symbol_name(name))
			continue;
		/* When the list ends, the kernel shows the last symbol again, under any module. */
		if (nr_ksyms && symbol.addr == ksyms[nr_ksyms - 1].addr &&
		    !strcmp(name, ksyms[nr_ksyms - 1].name))
			continue;

		if (symbol.module_size)
			object = object_for(object, name + symbol.name_size, symbol.addr);

		ksyms = grow(ksyms, nr_ksyms, sizeof(*ksyms));
		ksyms[nr_ksyms++] = (struct ksym) {
			.addr = symbol.addr, .name = must(strdup(name)), .object = object
		};
	}

	if (ferror(file))
		die_errno("cannot list the kernel's symbols");
	fclose(file);
}

void load_kallsyms(void)
{
	struct kernel_object *kernel = new_kernel_object(OBJECT_KERNEL, "vmlinux", 0);
	const struct ksym *stext;

	list_symbols(kernel);
	qsort(ksyms, nr_ksyms, sizeof(*ksyms), by_address);
	for (size_t i = nr_ksyms; i--;)
		ksyms[i].end = guess_end(&ksyms[i], i + 1 < nr_ksyms ? &ksyms[i + 1] : NULL);

	stext = ksym_named("_stext", '\0', NULL);
	if (!stext)
		die("kallsyms hides its addresses: run as root, with kernel.kptr_restrict=1");

	/* These two take the first numbers, so that no lack of numbers can touch them. */
	kernel->base = stext->addr - STEXT_OFFSET;
	number_of_object(kernel);
	number_of_object(generated_object());
}

/* How many symbols start at or before @addr. */
static size_t count_up_to(__u64 addr)
{
	size_t low = 0, high = nr_ksyms;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (ksyms[middle].addr <= addr)
			low = middle + 1;
		else
			high = middle;
	}

	return low;
}

/*
 * The code from @start to @end now has the @nr symbols in @new, which need no ends.  Their
 * names must be from malloc().  Pointers to any symbol dangle after this.
 */
void replace_ksyms(__u64 start, __u64 end, struct ksym *new, size_t nr)
{
	size_t first = count_up_to(start - 1), last = count_up_to(end - 1);

	qsort(new, nr, sizeof(*new), by_address);
	for (size_t i = nr; i--;)
		new[i].end = i + 1 == nr ? end : guess_end(&new[i], &new[i + 1]);

	/* The end of the symbol before was a guess.  Once the capture has it, it must stay. */
	for (size_t i = first; i-- && ksyms[i].end > start && ksyms[i].sent == SENT_NOTHING;)
		ksyms[i].end = start;
	for (size_t i = first; i < last; i++)
		free((char *)ksyms[i].name);

	ksyms = must(reallocarray(ksyms, nr_ksyms + nr, sizeof(*ksyms)));
	memmove(ksyms + first + nr, ksyms + last, (nr_ksyms - last) * sizeof(*ksyms));
	memcpy(ksyms + first, new, nr * sizeof(*ksyms));
	nr_ksyms += nr - (last - first);
	version++;
}

/* This changes whenever an address may have got another meaning. */
unsigned long ksyms_version(void)
{
	return version;
}

struct ksym *ksym_at(__u64 addr)
{
	size_t nr = count_up_to(addr);

	return nr && addr < ksyms[nr - 1].end ? &ksyms[nr - 1] : NULL;
}

/* The first symbol, or the next one @after that, whose name is @prefix and goes on with @end. */
struct ksym *ksym_named(const char *prefix, char end, const struct ksym *after)
{
	size_t length = strlen(prefix);

	for (size_t i = after ? after - ksyms + 1 : 0; i < nr_ksyms; i++)
		if (!strncmp(ksyms[i].name, prefix, length) && ksyms[i].name[length] == end)
			return &ksyms[i];

	return NULL;
}

/* The first symbol from @addr on that has this @name, and is in the @object of that name. */
struct ksym *ksym_from(__u64 addr, const char *name, const char *object)
{
	for (size_t i = addr ? count_up_to(addr - 1) : 0; i < nr_ksyms; i++)
		if (!strcmp(ksyms[i].name, name) && !strcmp(ksyms[i].object->name, object))
			return &ksyms[i];

	return NULL;
}
