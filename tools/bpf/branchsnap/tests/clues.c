// SPDX-License-Identifier: GPL-2.0
/*
 * Play what some processes do to capture/clues.c, and print its clues.  Each line of the input is
 * one of these, and process 1 is the command.  All are called mount:
 *
 *	PID fails SYSCALL ERRNO [PATH [WALKED]]
 *	PID says TEXT		to stderr, with | for a newline
 *	PID mutters TEXT	the same, but that is /dev/null
 *	PID works COUNT		that many calls get something
 *	PID execs
 *	PID exits STATUS	its parent is the process PID / 10
 *	PID dies SIGNAL
 */
#include "capture/internal.h"

#define MAX_PID		1000

static __u32 progress[MAX_PID];

bool queue_has_room(enum chunk_type type, size_t size)
{
	return true;
}

void queue_chunk(struct chunk *chunk)
{
	static const char *const names[] = { "", "reported", "fatal", "unexplained" };
	const struct clue_chunk *clue = (void *)chunk->data;

	printf("%s %u\n", names[clue->clue], clue->number);
	free(chunk);
}

static void fail(__u32 pid, char *words)
{
	struct failure_chunk failure = { .task = { pid, pid, "mount" } };
	const char *path, *walked;
	struct chunk *chunk;

	snprintf(failure.syscall, sizeof(failure.syscall), "%s", strtok(words, " "));
	failure.result = -errno_named(strtok(NULL, " "));
	path = strtok(NULL, " ");
	walked = strtok(NULL, " ");

	chunk = append(new_chunk(CHUNK_FAILURE, 0), &failure, sizeof(failure));
	if (path)
		chunk = append_fact(chunk, FACT_STRING, "filename=%s", path);
	if (walked)
		chunk = append_fact(chunk, FACT_WALKED, "%s", walked);
	((struct failure_chunk *)chunk->data)->facts_size = chunk->size - sizeof(failure);
	note_failure((void *)chunk->data, progress[pid]);
	free(chunk);
}

static void say(struct head head, const char *text, bool discarded)
{
	struct text_message message = { head, progress[head.pid], discarded, "" };

	message.head.number = 2;
	for (; *text; text++)
		message.text[message.head.result++] = *text == '|' ? '\n' : *text;
	take_text(&message);
}

int main(void)
{
	char line[MAX_TEXT], verb[8];
	unsigned int pid;
	int rest;

	while (fgets(line, sizeof(line), stdin)) {
		struct head head = {};

		line[strcspn(line, "\n")] = '\0';
		if (sscanf(line, "%3u %7s %n", &pid, verb, &rest) != 2)
			die("cannot read '%s'", line);

		head.pid = pid;
		head.tid = pid;
		if (!strcmp(verb, "fails")) {
			fail(pid, line + rest);
		} else if (!strcmp(verb, "says") || !strcmp(verb, "mutters")) {
			say(head, line + rest, *verb == 'm');
		} else if (!strcmp(verb, "works")) {
			progress[pid] += atoi(line + rest);
		} else if (!strcmp(verb, "execs")) {
			take_exec(&head);
		} else {
			head.number = pid / 10;
			head.result = atoi(line + rest) << (strcmp(verb, "dies") ? 8 : 0);
			take_exit(&(struct exit_message) { head, 1, progress[pid], true },
				  pid == 1);
		}
	}

	return 0;
}
