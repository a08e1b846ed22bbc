// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the files of the running kernel and of processes.  The lines of another
 * build would be worse than none, so each must have the right build ID.
 */
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "branchsnap.h"

/* libdw keeps the tables of each unit that it has read.  Past these limits, drop all objects. */
#define HEAP_LIMIT	(96 << 20)
#define MAX_FILES	200
#define KERNEL		"kernel"

static const Dwfl_Callbacks callbacks = {
	.find_elf		= dwfl_build_id_find_elf,
	.find_debuginfo		= dwfl_standard_find_debuginfo,
	.section_address	= dwfl_offline_section_address,
};

static struct object *objects;
static size_t debug_info_heap, base_heap;
static const char *wanted_module;

static size_t heap_size(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

/* 0 unless exactly one symbol has this name. */
__u64 address_in(const struct object *object, const char *symbol)
{
	int nr = dwfl_module_getsymtab(object->module);
	GElf_Addr addr, found = 0;
	GElf_Sym sym;

	for (int i = 1; i < nr; i++) {
		const char *name = dwfl_module_getsym_info(object->module, i, &sym, &addr, NULL,
							   NULL, NULL);

		if (name && !strcmp(name, symbol) && found && found != addr)
			return 0;
		if (name && !strcmp(name, symbol))
			found = addr;
	}

	return found;
}

/* Is the module's build ID somewhere in @notes?  Without @notes, any module passes. */
static bool has_id(Dwfl_Module *module, const void *notes, ssize_t size)
{
	const unsigned char *id;
	GElf_Addr addr;
	int length;

	dwfl_module_getelf(module, &addr);
	length = dwfl_module_build_id(module, &id, &addr);
	return size <= 0 || (length > 0 && memmem(notes, size, id, length));
}

static bool is_running(const struct object *object)
{
	char path[PATH_MAX] = "/sys/kernel/notes", notes[4096];
	ssize_t size;
	int fd;

	if (strcmp(object->name, KERNEL))
		snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id",
			 object->name);

	fd = open(path, O_RDONLY);
	size = read(fd, notes, sizeof(notes));
	close(fd);
	return has_id(object->module, notes, size);
}

static int is_wanted(const char *module, const char *file)
{
	return !strcmp(module, wanted_module);
}

static int take_module(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr at, void *arg)
{
	((struct object *)arg)->module = module;
	return DWARF_CB_ABORT;
}

static struct object *new_object(const char *name)
{
	struct object *object = must(calloc(1, sizeof(*object)));

	if (!objects)
		base_heap = heap_size();

	object->name = must(strdup(name));
	object->dwfl = must(dwfl_begin(&callbacks));
	object->next = objects;
	objects = object;
	return object;
}

/* libdw unpacks compressed debug info on the heap.  That does not count towards HEAP_LIMIT. */
static bool load_debug_info(struct object *object)
{
	size_t before = heap_size();
	Dwarf_Addr bias;
	bool found = object->module && dwfl_module_getdwarf(object->module, &bias);

	debug_info_heap += heap_size() - before;
	return found;
}

static void describe_trouble(struct object *object, const char *what, const char *cure)
{
	bool module = strcmp(object->name, KERNEL) && !object->mapping.file;

	if (asprintf(&object->trouble, "%s %s%s: %s", what,
		     object->mapping.file ? "" : module ? "the running module " : "the running ",
		     object->name, cure) < 0)
		die("out of memory");
}

/* @module is NULL for vmlinux. */
const struct object *kernel_object(const char *module)
{
	struct object *object;

	wanted_module = module ?: KERNEL;
	for (object = objects; object; object = object->next)
		if (!object->mapping.file && !strcmp(object->name, wanted_module))
			return object;

	object = new_object(wanted_module);
	dwfl_linux_kernel_report_offline(object->dwfl, options.kernel_dir, is_wanted);
	dwfl_report_end(object->dwfl, NULL, NULL);
	dwfl_getmodules(object->dwfl, take_module, object, 0);

	if (object->module && !is_running(object)) {
		object->module = NULL;
		describe_trouble(object, "the debug info is of another build than",
				 "give the right build directory to --kernel-dir");
	} else if (!load_debug_info(object)) {
		object->module = NULL;
		describe_trouble(object, "there is no debug info for",
				 "install the kernel's debug package, or give its build directory to --kernel-dir");
	} else if (!module) {
		object->slide = ksym_named("_stext", '\0')->addr - address_in(object, "_stext");
	}

	return object;
}

static void try_file(struct object *object, const char *path)
{
	struct stat status;

	if (object->module || stat(path, &status) || !S_ISREG(status.st_mode))
		return;

	dwfl_report_begin(object->dwfl);
	object->module = dwfl_report_offline(object->dwfl, path, path, -1);
	dwfl_report_end(object->dwfl, NULL, NULL);

	if (object->module && !has_id(object->module, object->id, object->mapping.id_size))
		object->module = NULL;
}

/* Look under the process's own root first: in a container, our paths name other files. */
const struct object *user_object(const struct mapping *mapping)
{
	struct object *object;
	char path[PATH_MAX];

	for (object = objects; object; object = object->next)
		if (object->mapping.file && !strcmp(object->name, mapping->file) &&
		    object->mapping.id_size == mapping->id_size &&
		    (mapping->id_size ? !memcmp(object->id, mapping->id, mapping->id_size) :
					object->mapping.pid == mapping->pid))
			return object;

	object = new_object(mapping->file);
	object->mapping = *mapping;
	object->mapping.file = object->name;
	memcpy(object->id, mapping->id, mapping->id_size);
	if (*object->name != '/' || object->name[1] == '/')
		return object;

	snprintf(path, sizeof(path), "/proc/%d/root%s", mapping->pid, object->name);
	try_file(object, path);
	if (mapping->id_size)
		try_file(object, object->name);

	load_debug_info(object);
	if (!object->module)
		describe_trouble(object, "there are no symbols for",
				 "the process has gone, and its file is not the one at that path here");
	return object;
}

bool objects_too_big(void)
{
	int files = 0;

	for (struct object *object = objects; object; object = object->next)
		files++;

	return files >= MAX_FILES || heap_size() > base_heap + debug_info_heap + HEAP_LIMIT;
}

void forget_objects(void)
{
	debug_info_heap = 0;

	while (objects) {
		struct object *object = objects;

		objects = object->next;
		dwfl_end(object->dwfl);
		free(object->trouble);
		free(object->name);
		free(object);
	}
}
