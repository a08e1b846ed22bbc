// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: fuzz SEED RUNS KERNEL_DIR CAPTURE...
 *
 * Feeds changed copies of the captures to the reader and the explainer.  A run may refuse its
 * input, but not crash, exit, hang or leak.  The input of the run that does is left in
 * ./fuzz.capture.
 *
 * Runs go in groups, each in a child, as leaks are looked for only when a process exits.
 */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reader.h"
#include "tests/random.h"

#define GROUP_SIZE	250
#define MAX_SECONDS	20
#define LAST_INPUT	"fuzz.capture"

static struct capture *originals;
static int nr_originals;
static const char *kernel_dir;
static long seed;

static void explain(FILE *file, const struct options *options)
{
	struct explainer *explainer = explainer_new(options);
	enum read_status status = read_file_head(file);
	struct chunk *chunk;

	while (!status) {
		status = read_chunk(file, &chunk) ?: explain_chunk(explainer, chunk);
		if (!status && chance(5))
			explainer_flush(explainer, chance(50));
	}

	explainer_finish(explainer);
}

static void run(long number, FILE *file)
{
	const struct capture *original = &originals[number % nr_originals];
	struct options options = { .read = LAST_INPUT, .kernel_dir = kernel_dir };
	struct capture capture = {};

	seed_random(seed, number);
	options.json = chance(40);
	options.source = chance(70);
	options.branches = options.source;

	for (int i = 0; i < original->nr; i++)
		insert_chunk(&capture, i, clone_chunk(original->chunks[i]));
	mutate(&capture);

	rewind(file);
	save_capture(&capture, file);
	free_capture(&capture);
	if (ftruncate(fileno(file), chance(3) ? roll(ftell(file)) : ftell(file)))
		die_errno(LAST_INPUT);

	rewind(file);
	alarm(MAX_SECONDS);
	explain(file, &options);
}

/* Unless it is @loud, the tool's own messages are dropped.  Those of a sanitizer never are. */
static bool passes(long first, long end, bool loud)
{
	pid_t child = fork();
	int status;

	if (!child) {
		FILE *file = fopen(LAST_INPUT, "w+e");

		if (!file || !freopen("/dev/null", "w", stdout))
			die_errno(LAST_INPUT);
		if (!loud)
			stderr = stdout;

		for (long number = first; number < end; number++)
			run(number, file);
		fclose(file);
		exit(0);
	}

	if (child < 0 || waitpid(child, &status, 0) < 0)
		die_errno("cannot run a child");
	if (WIFSIGNALED(status))
		warnx("%s", WTERMSIG(status) == SIGALRM ? "a run hangs" : "a run has crashed");
	return !status;
}

static void blame(long first, long end)
{
	for (long number = first; number < end; number++)
		if (!passes(number, number + 1, true))
			errx(1, "run %ld of seed %ld fails: try -s or --json on " LAST_INPUT,
			     number, seed);

	errx(1, "runs %ld to %ld of seed %ld fail, but only together", first, end - 1, seed);
}

int main(int argc, char **argv)
{
	long runs;

	if (argc < 5)
		die("usage: fuzz SEED RUNS KERNEL_DIR CAPTURE...");

	seed = atol(argv[1]);
	runs = atol(argv[2]);
	kernel_dir = argv[3];
	nr_originals = argc - 4;
	originals = must(calloc(nr_originals, sizeof(*originals)));

	for (int i = 0; i < nr_originals; i++) {
		FILE *file = fopen(argv[4 + i], "re");

		if (!file)
			die_errno("%s", argv[4 + i]);
		load_capture(&originals[i], file);
		fclose(file);
	}

	for (long first = 0; first < runs; first += GROUP_SIZE) {
		long end = first + GROUP_SIZE < runs ? first + GROUP_SIZE : runs;

		if (!passes(first, end, false))
			blame(first, end);
	}

	return 0;
}
