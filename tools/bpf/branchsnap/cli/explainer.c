// SPDX-License-Identifier: GPL-2.0
/*
 * The explainer takes a capture's chunks, from the kernel or from a file, and prints its records.
 * It gets the debug info that the analysis wishes for, and with --write it passes all of that
 * on to a file, so that the file gives the same answers anywhere.
 */
#include <errno.h>
#include <search.h>
#include <string.h>

#include "cli/cli.h"
#include "image/finder.h"

/* Past these, what has been worked out so far is dropped. */
#define MAX_KNOWN	4096
#define MAX_DEBUG	(32 << 20)

/* A @stack waits for its failure, and the @cause of a signal, with its @known, for its snapshot. */
struct explainer {
	const struct options *options;
	struct chunk *session, *end, *stack;
	struct failure cause;
	struct known *known_cause;
	struct image image;
	struct setting setting;
	struct finder finder;
	struct printer printer;
	struct report report;
	struct copy *copy;
	struct doubts doubts;
	struct runs runs;
	bool again;
	struct known *slots[MAX_SLOTS];
	void *known;
	int nr_known;
	unsigned long records;
	__u32 failures;
	int output_error, unexplained;
	bool warned, advised;
};

struct explainer *explainer_new(const struct options *options)
{
	struct explainer *explainer = must(calloc(1, sizeof(*explainer)));

	explainer->options = options;
	explainer->copy = options->write ? copy_create(options->write) : NULL;
	explainer->finder.kernel_dir = options->kernel_dir;
	explainer->finder.live = !options->read;
	explainer->finder.user_sources = options->source;
	explainer->printer = (struct printer) {
		.out = stdout, .image = &explainer->image, .json = options->json,
		.branches = options->branches, .source = options->source,
	};
	explainer->report.printer = &explainer->printer;
	return explainer;
}

/* The tool's command line, which is the strings from @word to @end, with --again. */
static char *command_again(const char *word, const char *end)
{
	char *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	for (bool first = true; word < end; word += strlen(word) + 1, first = false) {
		fputs(first ? "" : " ", out);
		print_word(out, word);
		fputs(first ? " --again" : "", out);
	}

	fclose(out);
	return text;
}

static void take_session(struct explainer *explainer, struct chunk *chunk)
{
	const struct session_chunk *session = (void *)chunk->data;
	const char *no_kernel = strchr(session->strings, '\0') + 1;
	const char *no_user = strchr(no_kernel, '\0') + 1;

	explainer->session = chunk;
	explainer->image.arch = arch_with(session->arch);
	explainer->finder.release = session->strings;
	explainer->printer.mode = session->mode;
	explainer->printer.release = session->strings;
	explainer->report.narrowed = session->flags & SESSION_NARROWED ||
				     explainer->options->nr_patterns || explainer->options->wanted;
	explainer->setting = (struct setting) {
		&explainer->image, session->mode, session->filter, session->flags & SESSION_HELD,
		session->flags & SESSION_FLAT, *no_kernel ? no_kernel : NULL,
		*no_user ? no_user : NULL
	};

	explainer->again = session->flags & SESSION_AGAIN;
	explainer->printer.waits = !(session->flags & SESSION_COMMAND);
	if (!explainer->again && !explainer->printer.waits)
		explainer->printer.settle = command_again(strchr(no_user, '\0') + 1,
							  (char *)chunk->data + chunk->size);
}

/* Debug info is part of the capture, unless there is none: another machine may have it. */
static void fetch_debug(struct explainer *explainer, __u64 addr)
{
	struct chunk *chunk;

	if (debug_at(&explainer->image, addr))
		return;

	chunk = find_debug(&explainer->finder, &explainer->image, addr);
	if (((struct debug_chunk *)chunk->data)->nr_rows || !is_kernel(addr))
		copy_chunk(explainer->copy, chunk);
	if (image_add(&explainer->image, chunk))
		die("the debug info takes more than %d MB: trace fewer calls", MAX_IMAGE >> 20);
}

/* Return: false if there were none. */
static bool grant(struct explainer *explainer, const struct wishes *wishes)
{
	for (int i = 0; i < wishes->nr; i++)
		fetch_debug(explainer, wishes->symbols[i]);

	return wishes->nr;
}

/* Return: why @addr has no source line, if the user can do something about that. */
static const char *fetch_place(struct explainer *explainer, const struct snapshot_chunk *snapshot,
			       __u64 addr)
{
	const struct symbol *symbol = symbol_at(&explainer->image, addr);
	__u64 key = key_of(snapshot, addr);
	struct place place;

	if (symbol || (!is_kernel(key) && object_numbered(&explainer->image, key >> 48)))
		fetch_debug(explainer, symbol ? symbol->addr : key);

	find_place(&explainer->image, key, &place);
	return place.trouble;
}

static void fetch_listing(struct explainer *explainer, const struct branch_list *list,
			  struct listing *listing)
{
	struct wishes wishes = {};

	/* A file must serve any options. */
	while (explainer->options->source || explainer->copy) {
		list_lines(&explainer->image, list, listing, &wishes);
		if (!grant(explainer, &wishes))
			return;
		free(listing->lines);
	}
}

static int compare_known(const void *a, const void *b)
{
	return compare(*(const __u64 *)a, *(const __u64 *)b);
}

static void forget_known(struct explainer *explainer)
{
	tdestroy(explainer->known, put_known);
	explainer->known = NULL;
	explainer->nr_known = 0;
}

static struct known *explain_log(struct explainer *explainer, const struct failure_chunk *failure)
{
	__u64 fingerprint = fingerprint_of(&explainer->setting, failure);
	struct known **found = tfind(&fingerprint, &explainer->known, compare_known), *known;
	const struct options *options = explainer->options;
	struct branch_list *proof;
	struct wishes wishes;

	if (found)
		return *found;
	if (explainer->nr_known++ == MAX_KNOWN)
		forget_known(explainer);

	known = must(calloc(1, sizeof(*known)));
	known->fingerprint = fingerprint;
	known->users = 1;
	must(tsearch(known, &explainer->known, compare_known));

	do
		explain_failure(&explainer->setting, failure, &known->explanation.verdict, &wishes);
	while (grant(explainer, &wishes));

	proof = &known->explanation.verdict.proof;
	for (int i = 0; (options->branches || options->json || explainer->copy) && i < proof->nr;
	     i++) {
		fetch_place(explainer, NULL, proof->branch[i].from);
		fetch_place(explainer, NULL, proof->branch[i].to);
	}

	fetch_listing(explainer, proof, &known->explanation.listing);
	return known;
}

/* Return: false if the user has not asked for this record. */
static bool count_record(struct explainer *explainer, const char *object, const char *name,
			 __s64 result)
{
	const struct options *options = explainer->options;

	if (options->read &&
	    (!is_selected(options, explainer->setting.mode, object, name, result) ||
	     (options->count && explainer->records == options->count)))
		return false;

	explainer->records++;
	return true;
}

static void print_record(void *data, const struct failure *failure)
{
	struct explainer *explainer = data;

	if (!count_record(explainer, NULL, failure->syscall, failure->result) ||
	    explainer->output_error)
		return;

	if (explainer->printer.json)
		json_failure(&explainer->printer, failure);
	else
		report_failure(&explainer->report, failure);
}

/* Return: the @chunk of a failure, with the frames of the stack that has come before it. */
static struct chunk *add_user_stack(struct explainer *explainer, struct chunk *chunk)
{
	__u64 keys[MAX_USER_FRAMES];
	size_t before = chunk->size;
	int nr = unwind(&explainer->finder, &explainer->image, explainer->stack, keys);

	for (int i = 0; i < nr; i++)
		chunk = append_fact(chunk, FACT_FRAME, "%llx", (unsigned long long)keys[i]);
	((struct failure_chunk *)chunk->data)->facts_size += chunk->size - before;
	free(explainer->stack);
	explainer->stack = NULL;
	return chunk;
}

static void fetch_frames(struct explainer *explainer, struct facts facts)
{
	for (const char *fact = NULL; next_fact(facts, &fact);) {
		__u64 key = *fact == FACT_FRAME ? strtoull(fact + 1, NULL, 16) : 0;

		if (!is_kernel(key) && key >> 48 && object_numbered(&explainer->image, key >> 48))
			fetch_debug(explainer, key);
	}
}

static void drop_cause(struct explainer *explainer)
{
	free((char *)explainer->cause.facts.text);
	put_known(explainer->known_cause);
	explainer->cause = (struct failure) {};
	explainer->known_cause = NULL;
}

static enum read_status take_failure(struct explainer *explainer, const struct chunk *chunk)
{
	const struct failure_chunk *about = (void *)chunk->data;
	struct known **slot = &explainer->slots[about->slot], *known = *slot;
	struct failure failure = {
		.task = about->task, .result = about->result, .via = about->via,
		.facts = facts_of(about), .number = ++explainer->failures
	};

	if (about->state != LOG_REPEAT)
		known = explain_log(explainer, about);
	if (!known)
		return READ_DAMAGED;

	if (about->state == LOG_WHOLE) {
		known->users++;
		put_known(*slot);
		*slot = known;
	}

	fetch_frames(explainer, failure.facts);
	copy_chunk(explainer->copy, chunk);
	memcpy(failure.syscall, about->syscall, sizeof(about->syscall));
	failure.explanation = &known->explanation;
	if (failure.via == VIA_SIGNAL) {
		known->users++;
		drop_cause(explainer);
		explainer->cause = failure;
		explainer->cause.facts = copy_facts(failure.facts);
		explainer->known_cause = known;
		return READ_OK;
	}

	if (!explainer->options->read && !explainer->runs.ended)
		note_doubt(&explainer->doubts, &failure);

	if ((explainer->again && keep_failure(&explainer->runs, &failure, known)) ||
	    explainer->runs.ended)
		return READ_OK;

	if (explainer->runs.nr_first) {
		warnx("there are too many failures for --again: give -e or a system call's name");
		release_failures(&explainer->runs, print_record, explainer);
	}

	print_record(explainer, &failure);
	return READ_OK;
}

static void take_clue(struct explainer *explainer, const struct clue_chunk *clue)
{
	if (clue->clue == CLUE_UNEXPLAINED) {
		explainer->unexplained = clue->number;
		explainer->report.unexplained = true;
		return;
	}

	note_mattered(&explainer->doubts, clue->number);
	keep_clue(&explainer->runs, clue->number, clue->clue);
	report_clue(&explainer->report, clue->number, clue->clue);
}

static void note_trouble(struct explainer *explainer, struct sighting *sighting, __u64 addr)
{
	const char *trouble = fetch_place(explainer, sighting->snapshot, addr);

	if (!trouble)
		return;

	add_note(&sighting->list, trouble);
	if (is_kernel(addr) && !explainer->warned) {
		print_warning(trouble);
		explainer->warned = true;
	}
}

/* The name of the module that @snapshot's function is in, or NULL if it has none. */
static const char *module_of(const struct explainer *explainer,
			     const struct snapshot_chunk *snapshot)
{
	const struct object_chunk *object;

	object = object_numbered(&explainer->image, object_number(snapshot->function));
	return !object ? NULL : object->kind == OBJECT_KERNEL ? "vmlinux" : object->name;
}

static void take_snapshot(struct explainer *explainer, const struct chunk *chunk)
{
	const struct snapshot_chunk *snapshot = (void *)chunk->data;
	struct sighting *sighting = must(calloc(1, sizeof(*sighting)));

	sighting->snapshot = snapshot;
	sighting->facts.text = strchr(name_of_snapshot(snapshot), '\0') + 1;
	sighting->facts.size = (const char *)chunk->data + chunk->size - sighting->facts.text;
	if (explainer->known_cause && explainer->cause.task.tid == snapshot->task.tid &&
	    explainer->cause.result == -(__s64)snapshot->signal)
		sighting->cause = &explainer->cause;

	sighting->result = !(snapshot->flags & SNAPSHOT_HIDDEN) ? snapshot->result :
			   explainer->options->read ? RESULT_LARGE : (__s64)chunk->secret;
	explain_snapshot(&explainer->setting, snapshot, &sighting->list);

	if (snapshot->signal)
		fetch_place(explainer, snapshot, snapshot->result);
	for (int i = 0; i < sighting->list.nr; i++) {
		note_trouble(explainer, sighting, sighting->list.branch[i].from);
		note_trouble(explainer, sighting, sighting->list.branch[i].to);
	}
	fetch_listing(explainer, &sighting->list, &sighting->listing);

	copy_chunk(explainer->copy, chunk);
	if (count_record(explainer, module_of(explainer, snapshot), name_of_snapshot(snapshot),
			 snapshot->kind == RESULT_NONE ? RESULT_LARGE : sighting->result) &&
	    !explainer->output_error)
		print_sighting(&explainer->printer, sighting);

	free(sighting->listing.lines);
	free(sighting);
	drop_cause(explainer);

	/* Verdicts point into the debug info, but a capture of named functions has none. */
	if (!explainer->known && explainer->image.debug_size > MAX_DEBUG)
		image_forget_debug(&explainer->image);
}

/* Debug info that was found here is as good, and without its source the capture's is worse. */
static bool is_needless(struct explainer *explainer, const struct debug_chunk *debug)
{
	struct chunk *own;

	if (debug_at(&explainer->image, debug->addr))
		return true;
	if (!symbol_at(&explainer->image, debug->addr) ||
	    !(debug->flags & (DEBUG_NO_SOURCE | DEBUG_DIFFERS)))
		return false;

	own = find_debug(&explainer->finder, &explainer->image, debug->addr);
	if (((struct debug_chunk *)own->data)->nr_rows)
		return !image_add(&explainer->image, own);

	free(own);
	return false;
}

enum read_status explain_chunk(struct explainer *explainer, struct chunk *chunk)
{
	enum read_status status = READ_OK;

	if (explainer->end || (chunk->type == CHUNK_SESSION ? !!explainer->session :
							     !explainer->session)) {
		status = READ_DAMAGED;
	} else if (chunk->type == CHUNK_FAILURE) {
		chunk = explainer->stack ? add_user_stack(explainer, chunk) : chunk;
		status = take_failure(explainer, chunk);
	} else if (chunk->type == CHUNK_STACK) {
		free(explainer->stack);
		explainer->stack = chunk;
		return READ_OK;
	} else if (chunk->type == CHUNK_CLUE) {
		copy_chunk(explainer->copy, chunk);
		if (!explainer->runs.ended)
			take_clue(explainer, (void *)chunk->data);
	} else if (chunk->type == CHUNK_SNAPSHOT) {
		if (!explainer->runs.ended)
			take_snapshot(explainer, chunk);
	} else if (chunk->type == CHUNK_RUN) {
		if (!explainer->again || explainer->runs.ended == MAX_RUNS)
			status = READ_DAMAGED;
		copy_chunk(explainer->copy, chunk);
		end_run(&explainer->runs);
	} else if (chunk->type != CHUNK_DEBUG || !is_needless(explainer, (void *)chunk->data)) {
		copy_chunk(explainer->copy, chunk);
		if (chunk->type == CHUNK_SESSION)
			take_session(explainer, chunk);
		else if (chunk->type == CHUNK_END)
			explainer->end = chunk;
		else
			return image_add(&explainer->image, chunk);
		return READ_OK;
	}

	free(chunk);
	return status;
}

void explainer_forks(struct explainer *explainer, bool harmless, struct forks *forks)
{
	forks_of_doubts(&explainer->doubts, explainer->report.narrowed, harmless, forks);
}

bool explainer_wants_run(struct explainer *explainer, struct forks *forks)
{
	return plan_run(&explainer->runs, &explainer->doubts, explainer->report.narrowed, forks);
}

const struct image *explainer_image(const struct explainer *explainer)
{
	return &explainer->image;
}

static void flush_output(struct explainer *explainer)
{
	if (!explainer->output_error && (fflush(stdout) || ferror(stdout)))
		explainer->output_error = errno ?: EIO;
}

/* The command stays on one line, to be copied. */
static void advise(struct explainer *explainer)
{
	char *command = explainer->advised ? NULL : install_command(&explainer->finder);

	if (command)
		warnx("to get this kernel's %s, run as root:\n  %s",
		      explainer->finder.lacks_debug ? "debug info" : "sources", command);
	explainer->advised |= !!command;
	free(command);
}

bool explainer_flush(struct explainer *explainer, bool all)
{
	if (!explainer->output_error)
		report_pending(&explainer->report, all);
	flush_output(explainer);
	advise(explainer);

	return copy_flush(explainer->copy) || !explainer->output_error;
}

static void sum_up(const struct explainer *explainer)
{
	const struct session_chunk *session = (void *)explainer->session->data;
	const struct end_chunk *end = (void *)explainer->end->data;

	if (end->dropped)
		warnx("%u records came too fast and were dropped: trace fewer calls", end->dropped);
	if (end->missed)
		warnx("the results of %u system calls were missed, and any may have failed",
		      end->missed);
	if (end->skipped)
		warnx("the kernel skipped %u hits of a busy probe: calls may be missing",
		      end->skipped);
	if (end->forks)
		warnx("the kernel skipped our program at a fork, so a child may be untraced");

	if (explainer->records || explainer->output_error || end->dropped || end->missed ||
	    end->skipped || end->forks)
		return;

	if (session->mode == MODE_SYSCALLS)
		warnx("no %ssystem call failed", explainer->report.narrowed ? "such " : "");
	else if (session->mode == MODE_RETURN && session->wanted != WANT_ALL)
		warnx("no such call failed: --all shows the others");
	else
		warnx("nothing was called");
}

bool explainer_finish(struct explainer *explainer)
{
	bool written = copy_close(explainer->copy);

	if (explainer->unexplained && !explainer->report.narrowed)
		fprintf(explainer->printer.json ? stderr : stdout,
			"The command failed with status %d, and nothing that was seen explains that.\n",
			explainer->unexplained);

	release_failures(&explainer->runs, print_record, explainer);
	report_repeats(&explainer->report);
	flush_output(explainer);
	advise(explainer);
	if (explainer->end)
		sum_up(explainer);

	if (explainer->output_error && explainer->output_error != EPIPE) {
		warnx("cannot write the output: %s", strerror(explainer->output_error));
		written = false;
	}

	drop_cause(explainer);
	free(explainer->stack);
	free_doubts(&explainer->doubts);
	free(explainer->printer.settle);
	forget_known(explainer);
	for (int i = 0; i < MAX_SLOTS; i++)
		put_known(explainer->slots[i]);
	finder_close(&explainer->finder);
	image_free(&explainer->image);
	free(explainer->session);
	free(explainer->end);
	free(explainer);
	return written;
}
