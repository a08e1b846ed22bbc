// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the files of a capture's kernel, modules and programs.  The lines of another build
 * would be worse than none, so each must have the right build ID.
 */
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "image/files.h"

/* libdw keeps the tables of each unit that it has read.  Past these limits, close all files. */
#define HEAP_LIMIT	(96 << 20)
#define MAX_FILES	200

static const Dwfl_Callbacks callbacks = {
	.find_elf		= dwfl_build_id_find_elf,
	.find_debuginfo		= dwfl_standard_find_debuginfo,
	.section_address	= dwfl_offline_section_address,
};

/* libdw's predicate takes no argument of ours. */
static const char *wanted_module;

static size_t heap_size(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

/* 0 unless exactly one symbol has this name. */
Dwarf_Addr address_in(Dwfl_Module *module, const char *symbol)
{
	int nr = dwfl_module_getsymtab(module);
	GElf_Addr addr, found = 0;
	GElf_Sym sym;

	for (int i = 1; i < nr; i++) {
		const char *name = dwfl_module_getsym_info(module, i, &sym, &addr, NULL, NULL,
							   NULL);

		if (!name || strcmp(name, symbol))
			continue;
		if (found && found != addr)
			return 0;
		found = addr;
	}

	return found;
}

static bool has_id(Dwfl_Module *module, const struct object_chunk *object)
{
	const unsigned char *id;
	GElf_Addr addr;
	int size;

	dwfl_module_getelf(module, &addr);
	size = dwfl_module_build_id(module, &id, &addr);
	return size > 0 && size == (int)object->id_size && !memcmp(id, object->id, size);
}

static int is_wanted(const char *module, const char *file)
{
	return !strcmp(module, wanted_module);
}

static int take_module(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr at, void *arg)
{
	((struct debug_file *)arg)->module = module;
	return DWARF_CB_ABORT;
}

static void restart(struct debug_file *file)
{
	dwfl_end(file->dwfl);
	file->dwfl = must(dwfl_begin(&callbacks));
	file->module = NULL;
}

/* Look in a build directory, or where a release is installed. */
static void try_kernel(struct debug_file *file, const struct object_chunk *object,
		       const char *where)
{
	restart(file);
	wanted_module = object->kind == OBJECT_KERNEL ? "kernel" : object->name;
	dwfl_linux_kernel_report_offline(file->dwfl, where, is_wanted);
	dwfl_report_end(file->dwfl, NULL, NULL);
	dwfl_getmodules(file->dwfl, take_module, file, 0);
}

static void try_file(struct debug_file *file, const char *path, int fd)
{
	restart(file);
	file->module = dwfl_report_offline(file->dwfl, path, path, fd);
	dwfl_report_end(file->dwfl, NULL, NULL);
}

/* Look in /usr/lib/debug/.build-id, and ask debuginfod if the user has set that up. */
static void try_build_id(struct debug_file *file, const struct object_chunk *object)
{
	Dwfl *dwfl = must(dwfl_begin(&callbacks));
	Dwfl_Module *module = must(dwfl_report_module(dwfl, object->name, 0, 1));
	char *path = NULL;
	int fd;

	dwfl_module_report_build_id(module, object->id, object->id_size, 0);
	fd = dwfl_standard_find_debuginfo(module, NULL, object->name, 0, NULL, NULL, 0, &path);
	dwfl_end(dwfl);

	if (fd < 0)
		path = ask_debuginfod(object, NULL);
	if (fd >= 0 || path)
		try_file(file, path ?: object->name, fd);
	free(path);
}

/* libdw unpacks compressed debug info on the heap.  That does not count towards HEAP_LIMIT. */
static bool has_debug_info(struct finder *finder, struct debug_file *file,
			   const struct object_chunk *object)
{
	size_t before = heap_size();
	Dwarf_Addr bias;
	bool found = file->module && (!object->id_size || has_id(file->module, object)) &&
		     dwfl_module_getdwarf(file->module, &bias);

	finder->base_heap += heap_size() - before;
	return found;
}

/* libdw does not get from a compressed module to its file in the debug package. */
static void try_installed(struct finder *finder, struct debug_file *file,
			  const struct object_chunk *object)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/usr/lib/debug/lib/modules/%s", finder->release);
	if (object->kind == OBJECT_MODULE)
		try_kernel(file, object, path);
	if (!has_debug_info(finder, file, object))
		try_kernel(file, object, finder->release);
}

static void give_up(struct debug_file *file, const char *what, const char *kind, const char *name,
		    const char *cure)
{
	restart(file);
	if (asprintf(&file->trouble, "%s %s%s: %s", what, kind, name, cure) < 0)
		die("out of memory");
}

static void open_kernel(struct finder *finder, struct debug_file *file,
			const struct object_chunk *object)
{
	const char *kind = finder->live ? "the running " : "the capture's ", *name = "kernel";
	bool elsewhere;

	if (object->kind == OBJECT_MODULE) {
		kind = finder->live ? "the running module " : "the capture's module ";
		name = object->name;
	}

	if (!object->id_size)
		return give_up(file, "no debug info can be matched with", kind, name,
			       "its build ID could not be read, which needs /sys");

	if (finder->kernel_dir)
		try_kernel(file, object, finder->kernel_dir);

	/*
	 * That directory may have only the sources.  libdw takes a release with a slash for a
	 * path, and a capture may not choose one.
	 */
	elsewhere = !file->module;
	if (elsewhere && !strchr(finder->release, '/'))
		try_installed(finder, file, object);
	if (elsewhere && !has_debug_info(finder, file, object))
		try_build_id(file, object);

	if (file->module && !has_id(file->module, object))
		give_up(file, "the debug info is of another build than", kind, name,
			"give the right build directory to --kernel-dir");
	else if (!has_debug_info(finder, file, object))
		give_up(file, "there is no debug info for", kind, name,
			"install the kernel's debug package, or give its build directory to --kernel-dir");
	else if (object->kind == OBJECT_KERNEL)
		file->stext = address_in(file->module, "_stext");

	/* Where the kernel has debug info, a module without it is not the distribution's. */
	finder->lacks_debug |= file->trouble && object->kind == OBJECT_KERNEL;
}

static bool try_program(struct debug_file *file, const struct object_chunk *object,
			const char *path)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;

	/* A path under /proc goes with its process, and the unwinder may need the file later. */
	if (file->fd >= 0)
		close(file->fd);
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	try_file(file, path, -1);
	return file->module && (!object->id_size || has_id(file->module, object));
}

/* Look under the process's own root first: in a container, our paths name other files. */
static void open_program(struct finder *finder, struct debug_file *file,
			 const struct object_chunk *object)
{
	char path[PATH_MAX];

	if (!finder->live || *object->name != '/' || object->name[1] == '/')
		return;

	snprintf(path, sizeof(path), "/proc/%u/root%s", object->pid, object->name);
	if (try_program(file, object, path) ||
	    (object->id_size && try_program(file, object, object->name)))
		has_debug_info(finder, file, object);
	else
		give_up(file, "there are no symbols for", "", object->name,
			"the process has gone, and its file is not the one at that path here");
}

/* Valid until the next call. */
const struct debug_file *file_of(struct finder *finder, const struct object_chunk *object)
{
	struct debug_file *file;
	int nr = 0;

	if (finder->files && heap_size() > finder->base_heap + HEAP_LIMIT)
		finder_close(finder);

	for (file = finder->files; file; file = file->next, nr++)
		if (file->object == object->number)
			return file;

	if (nr == MAX_FILES)
		finder_close(finder);
	if (!finder->files)
		finder->base_heap = heap_size();

	file = must(calloc(1, sizeof(*file)));
	file->object = object->number;
	file->fd = -1;
	file->next = finder->files;
	finder->files = file;

	if (object->kind == OBJECT_USER)
		open_program(finder, file, object);
	else if (object->kind != OBJECT_GENERATED)
		open_kernel(finder, file, object);

	return file;
}

void finder_close(struct finder *finder)
{
	forget_sources(finder);

	while (finder->files) {
		struct debug_file *file = finder->files;

		finder->files = file->next;
		dwfl_end(file->dwfl);
		if (file->fd >= 0)
			close(file->fd);
		free(file->trouble);
		free(file);
	}
}
