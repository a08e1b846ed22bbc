// SPDX-License-Identifier: GPL-2.0
/*
 * The objects of the capture, with their numbers and build IDs.
 */
#include <elf.h>
#include <limits.h>
#include <sys/param.h>
#include <unistd.h>

#include "capture/internal.h"

/* The numbers that user space may not take, so that modules still find some. */
#define KEPT_FOR_MODULES	4096

static __u32 nr_objects;
/* The chunks of the user's files. */
static void *files;

/* Find the build ID among the ELF notes in the file of sysfs at @path. */
static void read_build_id(struct kernel_object *object, const char *path)
{
	int fd = open_in_sysfs(path);
	FILE *file = fd < 0 ? NULL : must(fdopen(fd, "r"));
	char text[4096];
	Elf64_Nhdr note;

	while (file && fread(&note, sizeof(note), 1, file)) {
		size_t name_size = roundup((size_t)note.n_namesz, 4);
		size_t size = name_size + roundup((size_t)note.n_descsz, 4);

		if (size > sizeof(text) || fread(text, 1, size, file) != size)
			break;

		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(text, ELF_NOTE_GNU, note.n_namesz) &&
		    note.n_descsz <= sizeof(object->id)) {
			object->id_size = note.n_descsz;
			memcpy(object->id, text + name_size, note.n_descsz);
			break;
		}
	}

	if (file)
		fclose(file);
}

/* Reads the build ID now, as another module may have the name by the time of a record. */
struct kernel_object *new_kernel_object(enum object_kind kind, const char *name, __u64 base)
{
	struct kernel_object *object = must(calloc(1, sizeof(*object) + strlen(name) + 1));
	char path[PATH_MAX];

	object->kind = kind;
	object->base = base;
	strcpy(object->name, name);

	snprintf(path, sizeof(path), "module/%s/notes/.note.gnu.build-id", name);
	if (kind != OBJECT_GENERATED)
		read_build_id(object, kind == OBJECT_KERNEL ? "kernel/notes" : path);

	return object;
}

/* One object has all generated code, however much of it comes and goes. */
struct kernel_object *generated_object(void)
{
	static struct kernel_object *object;

	if (!object)
		object = new_kernel_object(OBJECT_GENERATED, "", 0);

	return object;
}

static struct chunk *object_chunk(enum object_kind kind, const char *name, pid_t pid,
				  const __u8 *id, __u32 id_size)
{
	struct chunk *chunk = new_chunk(CHUNK_OBJECT, sizeof(struct object_chunk));
	struct object_chunk *object = (void *)chunk->data;

	object->number = nr_objects + 1;
	object->kind = kind;
	object->pid = pid;
	object->id_size = id_size;
	memcpy(object->id, id, id_size);
	return append_string(chunk, name);
}

/* Queues the object's chunk the first time.  Return: 0 if the numbers have run out. */
__u32 number_of_object(struct kernel_object *object)
{
	struct chunk *chunk;

	if (object->number || nr_objects == MAX_OBJECTS)
		return object->number;

	chunk = object_chunk(object->kind, object->name, 0, object->id, object->id_size);
	chunk->secret = object->base;
	queue_chunk(chunk);
	object->number = ++nr_objects;
	return object->number;
}

/* Without a build ID, one path may name different files in different processes. */
static int compare_files(const void *a, const void *b)
{
	const struct object_chunk *x = (void *)((const struct chunk *)a)->data;
	const struct object_chunk *y = (void *)((const struct chunk *)b)->data;

	return strcmp(x->name, y->name) ?: compare(x->id_size, y->id_size) ?:
	       x->id_size ? memcmp(x->id, y->id, x->id_size) : compare(x->pid, y->pid);
}

/* The same for a file that the process @pid has mapped. */
__u32 number_of_file(const char *path, pid_t pid, const __u8 *id, __u32 id_size)
{
	struct chunk *chunk = object_chunk(OBJECT_USER, path, pid, id, id_size);
	struct chunk **known = tfind(chunk, &files, compare_files);

	if (known || nr_objects >= MAX_OBJECTS - KEPT_FOR_MODULES) {
		free(chunk);
		return known ? ((struct object_chunk *)(*known)->data)->number : 0;
	}

	must(tsearch(chunk, &files, compare_files));
	queue_chunk(object_chunk(OBJECT_USER, path, pid, id, id_size));
	return ++nr_objects;
}
