// SPDX-License-Identifier: GPL-2.0
/*
 * From an address to its symbol, source line and inlined frames.
 */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <malloc.h>
#include <search.h>
#include <string.h>
#include <unistd.h>

#include "branchsnap.h"

/* libdw keeps the tables of each unit that it has looked at.  Start again past this. */
#define HEAP_LIMIT	(128 << 20)
#define KERNEL		"kernel"

/* The kernel, a module or a user space file, each laid out alone. */
struct object {
	struct object *next;
	char *name;
	Dwfl *dwfl;
	Dwfl_Module *module;	/* NULL if no file was found */
	__u64 slide;		/* of the running kernel, by KASLR */
};

static const Dwfl_Callbacks callbacks = {
	.find_elf		= dwfl_build_id_find_elf,
	.find_debuginfo		= dwfl_standard_find_debuginfo,
	.section_address	= dwfl_offline_section_address,
};

static struct object *objects;
static void *places;
static unsigned int new_places;
static size_t debug_info_heap;
static const char *wanted_module;

static size_t heap_size(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

static __u64 address_in(Dwfl_Module *module, const char *symbol)
{
	int nr = dwfl_module_getsymtab(module);
	GElf_Addr addr;
	GElf_Sym sym;

	for (int i = 1; i < nr; i++)
		if (!strcmp(dwfl_module_getsym_info(module, i, &sym, &addr, NULL, NULL, NULL) ?: "",
			    symbol))
			return addr;

	return 0;
}

/* The lines of another build would be worse than none. */
static bool is_running_kernel(Dwfl_Module *module)
{
	int fd = open("/sys/kernel/notes", O_RDONLY), length;
	const unsigned char *id;
	char notes[4096];
	ssize_t size = read(fd, notes, sizeof(notes));
	GElf_Addr addr;

	close(fd);
	dwfl_module_getelf(module, &addr);
	length = dwfl_module_build_id(module, &id, &addr);
	return size <= 0 || length <= 0 || memmem(notes, size, id, length);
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

static void check_kernel_object(struct object *object)
{
	const struct ksym *text = ksym_named("_stext", '\0');
	static bool warned;
	Dwarf_Addr bias;

	if (object->module && !strcmp(object->name, KERNEL)) {
		if (text && is_running_kernel(object->module))
			object->slide = text->addr - address_in(object->module, text->name);
		else
			object->module = NULL;
	}

	if (warned || (object->module && dwfl_module_getdwarf(object->module, &bias)))
		return;

	warned = true;
	warnx("no debug info for the running %s%s, so no source lines: %s",
	      strcmp(object->name, KERNEL) ? "module " : "", object->name,
	      "install the kernel's debug package, or give its build directory to --kernel-dir");
}

/* @name is KERNEL, a module's or a path. */
static struct object *object_named(const char *name)
{
	struct object *object;
	Dwarf_Addr bias;
	size_t before;

	for (object = objects; object; object = object->next)
		if (!strcmp(object->name, name))
			return object;

	before = heap_size();
	object = must(calloc(1, sizeof(*object)));
	object->name = must(strdup(name));
	object->dwfl = must(dwfl_begin(&callbacks));
	object->next = objects;
	objects = object;

	wanted_module = name;
	if (*name == '/')
		dwfl_report_offline(object->dwfl, name, name, -1);
	else
		dwfl_linux_kernel_report_offline(object->dwfl, options.kernel_dir, is_wanted);
	dwfl_report_end(object->dwfl, NULL, NULL);
	dwfl_getmodules(object->dwfl, take_module, object, 0);

	if (*name != '/')
		check_kernel_object(object);

	/* Compressed debug info is unpacked on the heap instead of being mapped. */
	if (object->module && dwfl_module_getdwarf(object->module, &bias))
		debug_info_heap += heap_size() - before;

	return object;
}

static void add_frame(struct place *place, const char *file, int line)
{
	size_t skip = place->directory ? strlen(place->directory) : 0;

	if (skip && !strncmp(file, place->directory, skip) && file[skip] == '/')
		file += skip + 1;
	if (!strncmp(file, "./", 2))
		file += 2;

	place->frames = must(reallocarray(place->frames, place->nr_frames + 1,
					  sizeof(struct frame)));
	place->frames[place->nr_frames++] = (struct frame) { .file = file, .line = line };
}

static Dwarf_Word number_of(Dwarf_Die *die, int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value = 0;

	dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
	return value;
}

/* Add a frame for each inlined call below @scope that has @pc, innermost first. */
static void add_inlined(struct place *place, Dwarf_Die *scope, Dwarf_Addr pc, Dwarf_Files *files)
{
	Dwarf_Die die;
	int end;

	for (end = dwarf_child(scope, &die); !end; end = dwarf_siblingof(&die, &die))
		if (dwarf_haspc(&die, pc) > 0)
			break;
	if (end)
		return;

	add_inlined(place, &die, pc, files);
	if (dwarf_tag(&die) != DW_TAG_inlined_subroutine)
		return;

	place->frames[place->nr_frames - 1].function = dwarf_diename(&die);
	add_frame(place, dwarf_filesrc(files, number_of(&die, DW_AT_call_file), NULL, NULL) ?: "?",
		  number_of(&die, DW_AT_call_line));
}

static void add_lines(struct place *place, Dwfl_Module *module, Dwarf_Addr addr)
{
	Dwfl_Line *row = dwfl_module_getsrc(module, addr);
	Dwarf_Files *files;
	const char *file;
	Dwarf_Addr bias;
	Dwarf_Die *unit;
	int line;

	file = row ? dwfl_lineinfo(row, NULL, &line, NULL, NULL, NULL) : NULL;
	if (!file)
		return;

	place->directory = dwfl_line_comp_dir(row);
	add_frame(place, file, line);

	unit = dwfl_module_addrdie(module, addr, &bias);
	if (unit && !dwarf_getsrcfiles(unit, &files, NULL))
		add_inlined(place, unit, addr - bias, files);
}

static void resolve_kernel(struct place *place)
{
	const struct ksym *ksym = ksym_at(place->addr);
	struct object *object;
	__u64 start;

	if (!ksym)
		return;

	place->symbol = ksym->name;
	place->offset = place->addr - ksym->addr;

	/* BPF programs and ftrace's trampolines pose as modules. */
	if (ksym->module &&
	    (!strcmp(ksym->module, "bpf") || !strncmp(ksym->module, "__builtin", 9)))
		return;

	object = object_named(ksym->module ?: KERNEL);
	if (!object->module)
		return;

	start = ksym->module ? address_in(object->module, ksym->name) : ksym->addr - object->slide;
	add_lines(place, object->module, start + place->offset);
}

static void resolve_user(struct place *place)
{
	Dwfl_Module *module = object_named(place->object)->module;
	GElf_Addr bias, addr;
	GElf_Phdr segment;
	GElf_Off offset;
	GElf_Sym sym;
	Elf *elf = module ? dwfl_module_getelf(module, &bias) : NULL;

	for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || place->addr - segment.p_offset >= segment.p_filesz)
			continue;

		addr = place->addr - segment.p_offset + segment.p_vaddr + bias;
		place->symbol = dwfl_module_addrinfo(module, addr, &offset, &sym, NULL, NULL, NULL);
		place->offset = offset;
		add_lines(place, module, addr);
	}
}

static int compare_places(const void *a, const void *b)
{
	const struct place *x = a, *y = b;

	if (x->addr != y->addr)
		return x->addr < y->addr ? -1 : 1;

	return strcmp(x->object ?: "", y->object ?: "");
}

const struct place *place_of(pid_t pid, __u64 addr)
{
	struct place key = { .addr = addr }, *place, **known;

	if (addr && !is_kernel(addr))
		key.object = mapping_at(pid, addr, &key.addr);

	known = tfind(&key, &places, compare_places);
	if (known)
		return *known;

	place = must(malloc(sizeof(*place)));
	*place = key;
	if (key.object) {
		place->object = must(strdup(key.object));
		if (*place->object == '/')
			resolve_user(place);
	} else {
		resolve_kernel(place);
	}

	must(tsearch(place, &places, compare_places));
	new_places++;
	return place;
}

static void free_place(void *data)
{
	struct place *place = data;

	free((void *)place->object);
	free(place->frames);
	free(place);
}

/* Forget everything if it has grown too big, or uses too many files. */
void limit_symbols(void)
{
	int files = 0;

	if (!new_places)
		return;
	new_places = 0;

	for (struct object *object = objects; object; object = object->next)
		files++;
	if (files < 200 && heap_size() < debug_info_heap + HEAP_LIMIT)
		return;

	tdestroy(places, free_place);
	places = NULL;
	debug_info_heap = 0;

	while (objects) {
		struct object *object = objects;

		objects = object->next;
		dwfl_end(object->dwfl);
		free(object->name);
		free(object);
	}
}
