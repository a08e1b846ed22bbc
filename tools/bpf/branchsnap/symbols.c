// SPDX-License-Identifier: GPL-2.0
/*
 * From an address to its symbol, source line and inlined frames.
 */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <limits.h>
#include <search.h>
#include <string.h>

#include "branchsnap.h"

/* The DWARF entries of a compilation unit that have code.  They are a few among thousands. */
struct unit {
	const void *id;
	Dwarf_Die *functions;
	size_t nr_functions;
};

static void *places, *units;
static unsigned int new_places;

static const char *relative(const struct place *place, const char *file)
{
	size_t skip = place->directory ? strlen(place->directory) : 0;

	if (skip && !strncmp(file, place->directory, skip) && file[skip] == '/')
		file += skip + 1;

	return strncmp(file, "./", 2) ? file : file + 2;
}

static void add_frame(struct place *place, const char *file, int line, int column)
{
	place->frames = grow(place->frames, place->nr_frames, sizeof(struct frame));
	place->frames[place->nr_frames++] = (struct frame) {
		NULL, relative(place, file), line, column
	};
}

static Dwarf_Word number_of(Dwarf_Die *die, int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value = 0;

	dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
	return value;
}

static int compare_units(const void *a, const void *b)
{
	return compare((long)((struct unit *)a)->id, (long)((struct unit *)b)->id);
}

static struct unit *unit_of(Dwarf_Die *root)
{
	struct unit key = { .id = root->addr }, *unit;
	struct unit **known = tfind(&key, &units, compare_units);
	Dwarf_Die die;

	if (known)
		return *known;

	unit = must(malloc(sizeof(*unit)));
	*unit = key;
	for (int end = dwarf_child(root, &die); !end; end = dwarf_siblingof(&die, &die)) {
		if (!dwarf_hasattr(&die, DW_AT_low_pc) && !dwarf_hasattr(&die, DW_AT_ranges))
			continue;

		unit->functions = grow(unit->functions, unit->nr_functions, sizeof(die));
		unit->functions[unit->nr_functions++] = die;
	}

	must(tsearch(unit, &units, compare_units));
	return unit;
}

/* The function in the compilation unit @root that has @pc, or NULL. */
static Dwarf_Die *function_with(Dwarf_Die *root, Dwarf_Addr pc)
{
	struct unit *unit = unit_of(root);

	for (size_t i = 0; i < unit->nr_functions; i++)
		if (dwarf_haspc(&unit->functions[i], pc) > 0)
			return &unit->functions[i];

	return NULL;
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
		  number_of(&die, DW_AT_call_line), number_of(&die, DW_AT_call_column));
}

static void add_lines(struct place *place, Dwfl_Module *module, Dwarf_Addr addr)
{
	Dwfl_Line *row = dwfl_module_getsrc(module, addr);
	Dwarf_Die *unit, *function;
	Dwarf_Files *files;
	const char *file;
	Dwarf_Addr bias;
	int line, column;

	file = row ? dwfl_lineinfo(row, NULL, &line, &column, NULL, NULL) : NULL;
	if (!file)
		return;

	place->directory = dwfl_line_comp_dir(row);
	place->module = module;
	place->pc = addr;
	add_frame(place, file, line, column);

	unit = dwfl_module_addrdie(module, addr, &bias);
	function = unit ? function_with(unit, addr - bias) : NULL;
	if (function && !dwarf_getsrcfiles(unit, &files, NULL))
		add_inlined(place, function, addr - bias, files);
}

static void resolve_kernel(struct place *place)
{
	const struct ksym *ksym = ksym_at(place->addr);
	const struct object *object;
	__u64 start;

	if (!ksym)
		return;

	place->symbol = ksym->name;
	place->offset = place->addr - ksym->addr;

	/* BPF programs and ftrace's trampolines pose as modules. */
	if (ksym->module &&
	    (!strcmp(ksym->module, "bpf") || !strncmp(ksym->module, "__builtin", 9)))
		return;

	object = kernel_object(ksym->module);
	place->trouble = object->trouble;
	if (!object->module)
		return;

	start = ksym->module ? address_in(object, ksym->name) : ksym->addr - object->slide;
	if (start)
		add_lines(place, object->module, start + place->offset);
}

static void resolve_user(struct place *place)
{
	Dwfl_Module *module = place->in->module;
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

	return compare(x->addr, y->addr) ?: compare((long)x->in, (long)y->in);
}

const struct place *place_of(pid_t pid, __u64 addr)
{
	struct place key = { .addr = addr }, *place, **known;
	struct mapping mapping;

	if (addr && !is_kernel(addr) && mapping_at(pid, addr, &mapping)) {
		key.in = user_object(&mapping);
		key.object = key.in->name;
		key.trouble = key.in->trouble;
		key.addr = mapping.offset;
	}

	known = tfind(&key, &places, compare_places);
	if (known)
		return *known;

	place = must(malloc(sizeof(*place)));
	*place = key;
	if (key.in)
		resolve_user(place);
	else
		resolve_kernel(place);

	must(tsearch(place, &places, compare_places));
	new_places++;
	return place;
}

static Dwarf_Addr address_of(Dwarf_Lines *rows, size_t i)
{
	Dwarf_Addr addr = 0;

	dwarf_lineaddr(dwarf_onesrcline(rows, i), &addr);
	return addr;
}

/* The rows of a line table that belong to a range of the kernel's code. */
struct rows {
	const struct place *place;
	Dwarf_Lines *all;
	size_t next, end;
};

static size_t first_row_from(Dwarf_Lines *rows, size_t nr, Dwarf_Addr addr)
{
	size_t low = 0, high = nr;

	while (low < high) {
		if (address_of(rows, (low + high) / 2) < addr)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	}

	return low;
}

static struct rows rows_of(__u64 start, __u64 end)
{
	struct rows rows = { .place = place_of(0, start) };
	Dwarf_Addr bias;
	Dwarf_Die *unit = rows.place->module ?
			  dwfl_module_addrdie(rows.place->module, rows.place->pc, &bias) : NULL;
	size_t nr;

	if (unit && !dwarf_getsrclines(unit, &rows.all, &nr)) {
		rows.next = first_row_from(rows.all, nr, rows.place->pc - bias);
		rows.end = first_row_from(rows.all, nr, rows.place->pc - bias + end - start);
	}

	return rows;
}

/* The next row at which a statement begins in @file, within @distance of @line, or NULL. */
static Dwarf_Line *next_statement(struct rows *rows, const char *file, int line, int distance)
{
	while (rows->next < rows->end) {
		Dwarf_Line *row = dwarf_onesrcline(rows->all, rows->next++);
		bool begins = false;
		int at = 0;

		dwarf_linebeginstatement(row, &begins);
		dwarf_lineno(row, &at);
		if (begins && abs(at - line) <= distance &&
		    !strcmp(relative(rows->place, dwarf_linesrc(row, NULL, NULL) ?: ""), file))
			return row;
	}

	return NULL;
}

/*
 * Find the statements of @file that begin in the kernel's code from @start to @end, within
 * @distance of @line.  The line table has a row even for one without an instruction.
 *
 * Return: how many line numbers were put in @lines.
 */
int statements_in(__u64 start, __u64 end, const char *file, int line, int distance, int *lines,
		  int room)
{
	struct rows rows = rows_of(start, end);
	Dwarf_Line *row;
	int nr = 0;

	while (nr < room && (row = next_statement(&rows, file, line, distance))) {
		bool new = true;

		dwarf_lineno(row, &lines[nr]);
		for (int i = 0; i < nr; i++)
			new &= lines[i] != lines[nr];
		nr += new;
	}

	return nr;
}

/* Is @frame, of a @place in the kernel, at the column where its line's first statement begins? */
bool begins_statement(const struct place *place, const struct frame *frame)
{
	const struct ksym *ksym = ksym_at(place->addr);
	struct rows rows = rows_of(ksym->addr, ksym->end);
	int first = INT_MAX, column;
	Dwarf_Line *row;

	while ((row = next_statement(&rows, frame->file, frame->line, 0)))
		if (!dwarf_linecol(row, &column) && column < first)
			first = column;

	return frame->column == first;
}

static bool declares(const struct place *place, Dwarf_Die *scope, const char *file, int line)
{
	Dwarf_Die die;
	int at;

	if (dwarf_tag(scope) != DW_TAG_label && !dwarf_decl_line(scope, &at) && at == line &&
	    !strcmp(relative(place, dwarf_decl_file(scope) ?: ""), file))
		return true;

	for (int end = dwarf_child(scope, &die); !end; end = dwarf_siblingof(&die, &die))
		if (declares(place, &die, file, line))
			return true;

	return false;
}

/* Does the function that has @place declare something at @line? */
bool is_declaration(const struct place *place, const char *file, int line)
{
	Dwarf_Addr bias;
	Dwarf_Die *unit = dwfl_module_addrdie(place->module, place->pc, &bias);
	Dwarf_Die *function = unit ? function_with(unit, place->pc - bias) : NULL;

	return function && declares(place, function, file, line);
}

static void free_unit(void *unit)
{
	free(((struct unit *)unit)->functions);
	free(unit);
}

static void free_place(void *place)
{
	free(((struct place *)place)->frames);
	free(place);
}

void forget_symbols(void)
{
	tdestroy(places, free_place);
	tdestroy(units, free_unit);
	places = NULL;
	units = NULL;
	forget_objects();
}

void limit_symbols(void)
{
	if (new_places && objects_too_big())
		forget_symbols();
	new_places = 0;
}
