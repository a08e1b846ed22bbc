// SPDX-License-Identifier: GPL-2.0
/*
 * Modules that come and go during the run.
 *
 * A module may be gone again before kallsyms has listed the kernel's own symbols.  So we
 * read a new module's symbols where the kernel keeps them, which takes a few system calls.
 */
#include <elf.h>
#include <sys/param.h>

#include "capture/internal.h"
#include "branchsnap.skel.h"

/* ftrace's call comes at most this far into a function.  Others are in dropped weak functions. */
#ifdef __x86_64__
#define MAX_SITE_OFFSET	4
#else
#define MAX_SITE_OFFSET	16
#endif

/* How many unloads the drain has come to. */
static __u32 unloads;

/* If the drain has not come to the latest unload, a module's memory may be another's by now. */
bool modules_are_current(void)
{
	return __atomic_load_n(&skel->bss->unloads, __ATOMIC_ACQUIRE) == unloads;
}

/* Open one of @module's files in sysfs.  Reads fail once it has gone, even if it comes again. */
int open_module_file(const char *module, const char *file)
{
	char path[128];

	snprintf(path, sizeof(path), "module/%s/%s", module, file);
	return open_in_sysfs(path);
}

/* Return: a copy of the kernel's memory, with zeros for what cannot be read and at the end. */
static void *copy_of(__u64 addr, size_t size)
{
	void *bytes = must(calloc(1, size + 1));

	read_kernel(bytes, addr, size);
	return bytes;
}

static void add_symbols(const struct module_message *message, struct kernel_object *object)
{
	Elf64_Sym *symbols = copy_of(message->symbols, message->nr_symbols * sizeof(*symbols));
	struct ksym *ksyms = must(calloc(message->nr_symbols + 1, sizeof(*ksyms)));
	size_t last_name = 0, nr = 0;
	char *strings = NULL;

	for (__u32 i = 0; i < message->nr_symbols; i++)
		last_name = MAX(last_name, symbols[i].st_name);
	if (modules_are_current())
		strings = copy_of(message->strings, last_name + MAX_SYMBOL_NAME);

	for (__u32 i = 0; strings && modules_are_current() && i < message->nr_symbols; i++) {
		const char *name = strings + symbols[i].st_name;

		if (symbols[i].st_value - message->text < message->text_size &&
		    is_symbol_name(name))
			ksyms[nr++] = (struct ksym) {
				.addr	= symbols[i].st_value,
				.name	= must(strdup(name)),
				.object	= object,
			};
	}

	/* If we are too late for the names, at least say whose code it was. */
	if (!nr)
		ksyms[nr++] = (struct ksym) {
			.addr = message->text, .name = must(strdup("")), .object = object
		};

	replace_ksyms(message->text, message->text + message->text_size, ksyms, nr);
	free(strings);
	free(ksyms);
	free(symbols);
}

/* Where ftrace's call is, for an address in the compiler's list of sites. */
static __u64 adjust_site(__u64 listed)
{
#ifdef __aarch64__
	/* The list may have two NOPs before the function.  The call follows a BTI and a MOV. */
	const struct ksym *ksym = ksym_at(listed + 8);
	const __u32 bti_c = 0xd503245f;
	__u32 first;

	if (!ksym || ksym->addr + 4 < listed || !read_kernel(&first, ksym->addr, sizeof(first)))
		return 0;

	return ksym->addr + (first == bti_c ? 8 : 4);
#else
	return listed;
#endif
}

static void add_functions(const struct module_message *message, const struct kernel_object *object)
{
	__u64 *sites = copy_of(message->sites, message->nr_sites * sizeof(*sites));
	int first = nr_functions;

	for (__u32 i = 0; modules_are_current() && i < message->nr_sites; i++) {
		__u64 site = adjust_site(sites[i]);
		const struct ksym *ksym = ksym_at(site);

		if (ksym && ksym->object == object && site - ksym->addr <= MAX_SITE_OFFSET)
			add_function(site, ksym->name, object->name);
	}

	describe_functions(first, object->name);
	join_functions(first);
	free(sites);
}

/*
 * With @probe, the functions of a module that the kernel has asked for get probes.  A probe
 * keeps its module from being unloaded.  Whoever loads a module by hand may well unload it
 * again, and we must not make that fail, so such a module gets none.  perf's do no harm.
 */
void take_module(const struct module_message *message, bool probe)
{
	struct kernel_object *object;
	int first = nr_functions;
	struct ksym none;

	unloads = MAX(unloads, message->head.number);
	if (!message->text_size)
		return;

	if (message->head.type == MESSAGE_UNLOAD) {
		replace_ksyms(message->text, message->text + message->text_size, &none, 0);
		return;
	}

	object = new_kernel_object(OBJECT_MODULE, message->name, message->text);
	if (!modules_are_current())
		object->id_size = 0;

	add_symbols(message, object);
	add_functions(message, object);
	if (probe && (message->on_demand || skel->rodata->settings.tracer == TRACER_PERF))
		attach_module(first, nr_functions);
}
