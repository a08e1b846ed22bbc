// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: edit OPERATION [NUMBER] <CAPTURE >OUTPUT
 *
 * Makes the captures that a toy kernel's run does not.  operations[] has the list.
 */
#include <signal.h>
#include <string.h>
#include <zlib.h>

#include "reader.h"

#define USER_OBJECT	2
#define USER_START	0x400000

static struct capture capture;

static void *first_of(enum chunk_type type)
{
	for (int i = 0; i < capture.nr; i++)
		if (capture.chunks[i]->type == type)
			return capture.chunks[i]->data;

	die("the capture has no chunk of type %d", type);
}

static void add_before_end(struct chunk *chunk)
{
	insert_chunk(&capture, capture.nr - 1, chunk);
}

static void drop_id(long unused)
{
	struct object_chunk *kernel = first_of(CHUNK_OBJECT);

	kernel->id_size = 0;
	memset(kernel->id, 0, sizeof(kernel->id));
}

static void change_id(long unused)
{
	struct object_chunk *kernel = first_of(CHUNK_OBJECT);

	kernel->id[kernel->id_size - 1] ^= 1;
}

static void keep_case(long number)
{
	for (int i = capture.nr - 1; i >= 0; i--) {
		const struct failure_chunk *failure = (void *)capture.chunks[i]->data;

		if (capture.chunks[i]->type == CHUNK_FAILURE && failure->task.tid != number)
			free(take_chunk(&capture, i));
	}
}

static void drop_last(long number)
{
	for (int i = capture.nr - 1; i >= 0; i--) {
		const struct failure_chunk *failure = (void *)capture.chunks[i]->data;

		if (capture.chunks[i]->type == CHUNK_FAILURE && failure->task.tid == number)
			return free(take_chunk(&capture, i));
	}
}

/* Give each failure an argument that its code does not read, and that grows with each run. */
static void add_arguments(long step)
{
	struct hit argument = { .entry = 9, .kind = HIT_ARGUMENT };
	size_t head = sizeof(struct failure_chunk) + sizeof(argument);

	for (int i = 0; i < capture.nr; i++) {
		struct chunk *old = capture.chunks[i], *chunk;
		struct failure_chunk *failure = (void *)old->data;

		argument.value += old->type == CHUNK_RUN ? step : 0;
		if (old->type != CHUNK_FAILURE)
			continue;

		argument.function = failure->hits->function;
		for (__u32 j = 0; j < failure->nr_hits; j++)
			failure->hits[j].entry += failure->hits[j].kind != HIT_FORK &&
						  failure->hits[j].entry;
		failure->nr_hits++;

		chunk = append(new_chunk(CHUNK_FAILURE, 0), old->data, head);
		chunk = append(chunk, &argument, sizeof(argument));
		capture.chunks[i] = append(chunk, old->data + head, old->size - head);
		free(old);
	}
}

/* Add a failure like the first, but with no log of its own. */
static void add_failure(enum log_state state)
{
	struct failure_chunk failure = *(struct failure_chunk *)first_of(CHUNK_FAILURE);

	failure.state = state;
	failure.nr_hits = 0;
	failure.nr_entries = 0;
	add_before_end(append(new_chunk(CHUNK_FAILURE, 0), &failure, sizeof(failure)));
}

static void repeat(long times)
{
	while (--times > 0)
		add_failure(LOG_REPEAT);
}

static void add_signal(void)
{
	struct object_chunk object = {
		.number = USER_OBJECT, .kind = OBJECT_USER, .id_size = 20, .id = { 1, 2, 3 }
	};
	struct snapshot_chunk snapshot = {
		.task = { 1, 1, "toy" }, .result = USER_START + 0x50, .signal = SIGSEGV,
		.nr_entries = 2, .nr_mappings = 1,
	};
	struct branch_entry entries[] = {
		{ USER_START + 0x30, USER_START + 0x40 }, { USER_START + 0x10, USER_START + 0x20 },
	};
	struct mapping mapping = { USER_START, USER_START + 0x1000, 0, USER_OBJECT };
	struct chunk *chunk = append(new_chunk(CHUNK_OBJECT, 0), &object, sizeof(object));

	add_before_end(append_string(chunk, "/nonexistent/toy"));
	chunk = append(new_chunk(CHUNK_SNAPSHOT, 0), &snapshot, sizeof(snapshot));
	chunk = append(chunk, entries, sizeof(entries));
	chunk = append(chunk, &mapping, sizeof(mapping));
	add_before_end(append_string(chunk, ""));
}

static void add_other_records(long unused)
{
	add_failure(LOG_REPEAT);
	add_failure(LOG_NONE);
	add_failure(LOG_LOST);
	add_signal();
}

/* Give each failure facts, with text that could do harm.  The one with this @number was fatal. */
static void add_facts(long number)
{
	for (int i = 0, nr = 0; i < capture.nr; i++) {
		struct chunk *chunk = capture.chunks[i];
		size_t size = chunk->size;

		if (chunk->type != CHUNK_FAILURE)
			continue;

		chunk = append_fact(chunk, FACT_TIME, "1000000000123456789");
		chunk = append_fact(chunk, FACT_NUMBER, "count=%d", ++nr);
		chunk = append_fact(chunk, FACT_STRING, "filename=/a\"\033[2J\n\xff\\");
		((struct failure_chunk *)chunk->data)->facts_size = chunk->size - size;
		capture.chunks[i] = chunk;
	}

	add_before_end(append(new_chunk(CHUNK_CLUE, 0), &(struct clue_chunk) {
		number ? CLUE_FATAL : CLUE_UNEXPLAINED, number ?: 3
	}, sizeof(struct clue_chunk)));
}

/* Each failure's log ends in the way that has this number. */
static void change_ends(long end)
{
	for (int i = 0; i < capture.nr; i++) {
		struct failure_chunk *failure = (void *)capture.chunks[i]->data;

		if (capture.chunks[i]->type == CHUNK_FAILURE) {
			failure->via = VIA_IO_URING;
			failure->end = end;
		}
	}
}

static struct chunk *snapshot_of(const struct failure_chunk *failure)
{
	const struct branch_entry *entries = (void *)(failure->hits + failure->nr_hits);
	const struct hit *last = &failure->hits[failure->nr_hits - 1];
	struct snapshot_chunk snapshot = {
		.task = failure->task, .result = failure->result, .function = last->function,
		.kind = RESULT_LONG, .nr_entries = last->nr,
	};
	struct chunk *chunk = append(new_chunk(CHUNK_SNAPSHOT, 0), &snapshot, sizeof(snapshot));

	chunk = append(chunk, entries + failure->nr_entries - last->nr,
		       last->nr * sizeof(*entries));
	return append_string(chunk, failure->syscall);
}

static void make_snapshots(long unused)
{
	((struct session_chunk *)first_of(CHUNK_SESSION))->mode = MODE_RETURN;

	for (int i = 0; i < capture.nr; i++) {
		struct chunk *chunk = capture.chunks[i];

		if (chunk->type == CHUNK_FAILURE) {
			capture.chunks[i] = snapshot_of((void *)chunk->data);
			free(chunk);
		}
	}
}

static void write_later_version(long unused)
{
	struct file_head head = { .version = CAPTURE_VERSION + 1 };

	memcpy(head.magic, CAPTURE_MAGIC, sizeof(head.magic));
	head.crc = crc32(0, (void *)&head, offsetof(struct file_head, crc));
	fwrite(&head, sizeof(head), 1, stdout);
	for (int i = 0; i < capture.nr; i++)
		write_chunk(stdout, capture.chunks[i]);
}

static void write_oversized(long size)
{
	struct chunk_head head = { .type = CHUNK_SYMBOL, .size = size };

	free(take_chunk(&capture, capture.nr - 1));
	save_capture(&capture, stdout);
	head.crc = crc32(0, (void *)&head, offsetof(struct chunk_head, crc));
	fwrite(&head, sizeof(head), 1, stdout);
}

static void write_flipped(long offset)
{
	size_t size;
	char *bytes;
	FILE *file = must(open_memstream(&bytes, &size));

	save_capture(&capture, file);
	fclose(file);
	bytes[offset % size] ^= 0x10;
	fwrite(bytes, 1, size, stdout);
	free(bytes);
}

static void list_record_ends(long unused)
{
	size_t end = sizeof(struct file_head);

	for (int i = 0; i < capture.nr; i++) {
		const struct chunk *chunk = capture.chunks[i];

		end += sizeof(struct chunk_head) + chunk->size;
		if (chunk->type == CHUNK_FAILURE || chunk->type == CHUNK_SNAPSHOT)
			printf("%zu\n", end);
	}
}

static const struct {
	const char *name;
	void (*run)(long number);
	bool writes;
} operations[] = {
	{ "no-id", drop_id, false },
	{ "other-id", change_id, false },
	{ "only", keep_case, false },		/* the failure of case NUMBER */
	{ "drop-last", drop_last, false },	/* the last failure of that case */
	{ "arguments", add_arguments, false },
	{ "repeat", repeat, false },		/* the first failure comes NUMBER times in all */
	{ "mixed", add_other_records, false },
	{ "facts", add_facts, false },
	{ "log-ends", change_ends, false },
	{ "snapshots", make_snapshots, false },
	{ "later", write_later_version, true },
	{ "oversized", write_oversized, true },	/* the last chunk claims NUMBER bytes */
	{ "flip", write_flipped, true },	/* a bit at the offset NUMBER */
	{ "ends", list_record_ends, true },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(operations); i++) {
		if (strcmp(argv[1], operations[i].name))
			continue;

		load_capture(&capture, stdin);
		operations[i].run(argc > 2 ? atol(argv[2]) : 0);
		if (!operations[i].writes)
			save_capture(&capture, stdout);
		return 0;
	}

	die("usage: edit OPERATION [NUMBER] <CAPTURE >OUTPUT");
}
