// SPDX-License-Identifier: GPL-2.0
/*
 * Parsing and checking the command line.
 */
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"

static const char help[] =
"Usage: branchsnap [OPTION]... [SYSCALL]... -- COMMAND [ARG]...\n"
"       branchsnap [OPTION]... [SYSCALL]... {-p PID[,PID]... | -G CGROUP}\n"
"       branchsnap [OPTION]... FUNCTION... [-p PID | -G CGROUP | -- COMMAND [ARG]...]\n"
"       branchsnap [OPTION]... [NAME]... -r FILE\n"
"Name the kernel's check that made each system call fail, or only each SYSCALL.\n"
"Or show the last branches of each call of a kernel FUNCTION that returns an error;\n"
"without a branch recorder, name its check.\n"
"A FUNCTION is a name or a glob, with MODULE: in front to choose a module.\n"
"Traces COMMAND or each PID with its descendants, or a CGROUP, or else the whole system.\n"
"\n"
"  -e, --errno ERRNO       only calls that return this error, by name or number;\n"
"                          for a FUNCTION also NULL or false\n"
"  -p, --pid PID[,PID]...  only these processes and their descendants\n"
"  -G, --cgroup CGROUP     only this cgroup: its directory, or a systemd service\n"
"  -n, --count N           stop after N records\n"
"      --again             run COMMAND up to twice more, if that would settle an answer\n"
"  -b, --branches          print the branches that prove each answer\n"
"  -s, --source            print the branches with the source lines of their tests\n"
"  -u, --user-stack        print the program's stack at each failure\n"
"  -o, --output FILE       print the answers to FILE, apart from COMMAND's output\n"
"  -J, --json              print a line of JSON for each record\n"
"  -k, --kernel-dir DIR    the build directory, for vmlinux, modules and sources\n"
"  -w, --write FILE        also write a capture, which --read can explain elsewhere\n"
"  -r, --read FILE         explain that capture; this needs no root\n"
"  -h, --help              print this\n"
"  -V, --version           print the version\n"
"Only with a FUNCTION:\n"
"  -a, --all               all calls, whatever they return\n"
"  -E, --entry             the branches that led to the call, not to its return\n"
"  -t, --tracepoint        the names are tracepoints: show what led to them\n"
"  -j, --branch-filter F   a list from: any, any_call, any_ret, call, ind_call,\n"
"                          ind_jmp, cond, u, k (default: any,k)\n"
"\n"
"Examples:\n"
"  branchsnap -- mount --make-shared /etc\n"
"  branchsnap --again -- unshare --mount=/tmp true\n"
"  branchsnap -e EPERM -p 1234 setsockopt\n"
"  branchsnap -o answers -G nginx.service\n"
"  branchsnap -w ip.capture -- ip link add type none; branchsnap -s -r ip.capture\n"
"  branchsnap -e EINVAL -n 1 -s '*_map_alloc_check'\n"
"  branchsnap -t -n 5 sched:sched_switch\n";

enum { OPTION_AGAIN = 256 };

static const char short_options[] = "e:aEtp:G:n:j:bsuo:Jk:w:r:hV";

static const struct option long_options[] = {
	{ "errno",		required_argument,	NULL, 'e' },
	{ "all",		no_argument,		NULL, 'a' },
	{ "entry",		no_argument,		NULL, 'E' },
	{ "tracepoint",		no_argument,		NULL, 't' },
	{ "pid",		required_argument,	NULL, 'p' },
	{ "cgroup",		required_argument,	NULL, 'G' },
	{ "count",		required_argument,	NULL, 'n' },
	{ "again",		no_argument,		NULL, OPTION_AGAIN },
	{ "branch-filter",	required_argument,	NULL, 'j' },
	{ "branches",		no_argument,		NULL, 'b' },
	{ "source",		no_argument,		NULL, 's' },
	{ "user-stack",		no_argument,		NULL, 'u' },
	{ "output",		required_argument,	NULL, 'o' },
	{ "json",		no_argument,		NULL, 'J' },
	{ "kernel-dir",		required_argument,	NULL, 'k' },
	{ "write",		required_argument,	NULL, 'w' },
	{ "read",		required_argument,	NULL, 'r' },
	{ "help",		no_argument,		NULL, 'h' },
	{ "version",		no_argument,		NULL, 'V' },
	{}
};

static const struct filter_name {
	const char *name;
	__u64 bit;
} filter_names[] = {
	{ "any",	PERF_SAMPLE_BRANCH_ANY },
	{ "any_call",	PERF_SAMPLE_BRANCH_ANY_CALL },
	{ "any_ret",	PERF_SAMPLE_BRANCH_ANY_RETURN },
	{ "call",	PERF_SAMPLE_BRANCH_CALL },
	{ "ind_call",	PERF_SAMPLE_BRANCH_IND_CALL },
	{ "ind_jmp",	PERF_SAMPLE_BRANCH_IND_JUMP },
	{ "cond",	PERF_SAMPLE_BRANCH_COND },
	{ "u",		PERF_SAMPLE_BRANCH_USER },
	{ "k",		PERF_SAMPLE_BRANCH_KERNEL },
	{}
};

static __u64 parse_filter(char *list)
{
	const struct filter_name *known;
	__u64 filter = 0;
	char *name;

	while ((name = strsep(&list, ","))) {
		for (known = filter_names; known->name && strcmp(known->name, name); known++)
			;
		if (!known->name)
			die("'%s' is not a branch type: --help lists them", name);
		filter |= known->bit;
	}

	return filter;
}

static long parse_number(const char *option, const char *text, long max)
{
	char *end;
	long number;

	errno = 0;
	number = strtol(text, &end, 10);
	if (errno || *end || number < 1 || number > max)
		die("%s takes a number from 1 to %ld, not '%s'", option, max, text);

	return number;
}

static int parse_errno(const char *text)
{
	if (!strcasecmp(text, "NULL") || !strcasecmp(text, "false"))
		return WANT_ZERO;

	text += *text == '-';
	if (*text >= '0' && *text <= '9')
		return parse_number("--errno", text, MAX_ERRNO);
	if (!errno_named(text))
		die("'%s' is not an errno: give a name such as EINVAL, or a number", text);

	return errno_named(text);
}

static void set_mode(struct options *options, enum mode mode)
{
	if (options->mode != MODE_RETURN && options->mode != mode)
		die("--entry and --tracepoint exclude each other: choose one");
	options->mode = mode;
}

static void add_pid(struct options *options, pid_t pid)
{
	for (int i = 0; i < options->nr_pids; i++)
		if (options->pids[i] == pid)
			return;

	options->pids = grow(options->pids, options->nr_pids, sizeof(pid));
	options->pids[options->nr_pids++] = pid;
}

/* pidof puts spaces between them, and pgrep newlines. */
static void add_pids(struct options *options, const char *list)
{
	char *copy = must(strdup(list)), *word = strtok(copy, "\n, ");

	do
		add_pid(options, parse_number("--pid", word ?: "", INT_MAX));
	while ((word = strtok(NULL, "\n, ")));

	free(copy);
}

/* Do both name one file, which the output would replace? */
static bool are_one_file(const char *a, const char *b)
{
	struct stat x, y;

	if (!a || !b)
		return false;
	if (stat(a, &x) || stat(b, &y))
		return !strcmp(a, b);

	return S_ISREG(x.st_mode) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static void check_reading(const struct options *options, bool all)
{
	if (options->write)
		die("--read and --write exclude each other: choose one");
	if (options->again)
		die("--read runs nothing: drop --again");
	if (options->command || options->nr_pids || options->cgroup)
		die("--read traces nothing: drop the %s",
		    options->command ? "command" : options->cgroup ? "--cgroup" : "--pid");
	if (options->user_stack)
		die("--user-stack chooses what is captured: use it with --write, not --read");
	if (all || options->mode != MODE_RETURN || options->filter)
		die("-a, -E, -t and -j choose what is captured: use them with --write, not --read");
}

static void check_options(const struct options *options, bool all)
{
	if (options->read)
		check_reading(options, all);
	else if (!options->nr_patterns && !options->command && !options->nr_pids &&
		 !options->cgroup)
		die("give a command after --, a --pid, or a name to trace: --help has examples");
	if (options->command && !*options->command)
		die("a command must follow --");
	if (options->again && !options->command)
		die("--again needs a command: a running process is settled when it fails again");
	if (options->command && options->nr_pids)
		die("--pid and a command exclude each other: choose one");
	if (options->cgroup && (options->command || options->nr_pids))
		die("--cgroup excludes --pid and a command: choose one");
	if (are_one_file(options->output, options->read ?: options->write))
		die("--output would overwrite the capture: give it another name");
	if (options->json && options->source)
		die("--json and --source exclude each other: choose one");
	if (options->wanted && all)
		die("--errno and --all exclude each other: choose one");
	if (options->wanted && options->mode != MODE_RETURN)
		die("only a return has a result: drop --errno, or trace the function's return");
	if (options->kernel_dir && access(options->kernel_dir, R_OK | X_OK))
		die_errno("cannot read the --kernel-dir %s", options->kernel_dir);
}

void parse_options(struct options *options, int argc, char **argv)
{
	bool all = false;
	int option;

	/* getopt_long() changes the order of the words. */
	*options = (struct options) { .argc = argc, .mode = MODE_RETURN };
	options->argv = memcpy(must(calloc(argc + 1, sizeof(*argv))), argv, argc * sizeof(*argv));

	/* Options may follow the functions, but not the "--". */
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "--")) {
			options->command = argv + i + 1;
			argc = i;
		}
	}

	while ((option = getopt_long(argc, argv, short_options, long_options, NULL)) != -1) {
		switch (option) {
		case 'e':
			options->wanted = parse_errno(optarg);
			break;
		case 'a':
			all = true;
			break;
		case 'E':
			set_mode(options, MODE_ENTRY);
			break;
		case 't':
			set_mode(options, MODE_TRACEPOINT);
			break;
		case 'p':
			add_pids(options, optarg);
			break;
		case 'G':
			options->cgroup = optarg;
			break;
		case 'u':
			options->user_stack = true;
			break;
		case 'o':
			options->output = optarg;
			break;
		case 'n':
			options->count = parse_number("--count", optarg, LONG_MAX);
			break;
		case OPTION_AGAIN:
			options->again = true;
			break;
		case 'j':
			options->filter |= parse_filter(optarg);
			break;
		case 's':
			options->source = true;
			fallthrough;
		case 'b':
			options->branches = true;
			break;
		case 'J':
			options->json = true;
			break;
		case 'k':
			options->kernel_dir = realpath(optarg, NULL) ?: optarg;
			break;
		case 'w':
			options->write = optarg;
			break;
		case 'r':
			options->read = optarg;
			break;
		case 'h':
			fputs(help, stdout);
			exit(0);
		case 'V':
			puts("branchsnap " VERSION);
			exit(0);
		default:
			die("--help lists the options");
		}
	}

	options->patterns = argv + optind;
	options->nr_patterns = argc - optind;
	check_options(options, all);
	if (all)
		options->wanted = WANT_ALL;
}
