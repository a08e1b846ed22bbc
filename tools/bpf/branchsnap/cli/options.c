// SPDX-License-Identifier: GPL-2.0
/*
 * Parsing and checking the command line.
 */
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "branchsnap.h"

struct options options;

static const char help[] =
"Usage: branchsnap [OPTION]... [SYSCALL]... -- COMMAND [ARG]...\n"
"       branchsnap [OPTION]... [SYSCALL]... -p PID\n"
"       branchsnap [OPTION]... FUNCTION... [-p PID | -- COMMAND [ARG]...]\n"
"Name the kernel's check that made each system call fail, or only each SYSCALL.\n"
"Or show the last branches of each call of a kernel FUNCTION that returns an error.\n"
"A FUNCTION is a name or a glob, with MODULE: in front to choose a module.\n"
"Traces COMMAND and its children, or PID, or else the whole system.\n"
"\n"
"  -e, --errno ERRNO       only calls that return this error, by name or number;\n"
"                          for a FUNCTION also NULL or false\n"
"  -p, --pid PID           only this process\n"
"  -n, --count N           stop after N records\n"
"  -b, --branches          print the branches that prove each answer\n"
"  -s, --source            print the branches with the source lines of their tests\n"
"  -J, --json              print a line of JSON for each record\n"
"  -k, --kernel-dir DIR    the build directory, for vmlinux, modules and sources\n"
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
"  branchsnap -e EPERM -p 1234 setsockopt\n"
"  branchsnap -e EINVAL -n 1 -s '*_map_alloc_check'\n"
"  branchsnap -t -n 5 sched:sched_switch\n";

static const struct option long_options[] = {
	{ "errno",		required_argument,	NULL, 'e' },
	{ "all",		no_argument,		NULL, 'a' },
	{ "entry",		no_argument,		NULL, 'E' },
	{ "tracepoint",		no_argument,		NULL, 't' },
	{ "pid",		required_argument,	NULL, 'p' },
	{ "count",		required_argument,	NULL, 'n' },
	{ "branch-filter",	required_argument,	NULL, 'j' },
	{ "branches",		no_argument,		NULL, 'b' },
	{ "source",		no_argument,		NULL, 's' },
	{ "json",		no_argument,		NULL, 'J' },
	{ "kernel-dir",		required_argument,	NULL, 'k' },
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

/* Print @filter in the syntax of -j. */
void print_filter(FILE *out, __u64 filter)
{
	const char *comma = "";

	if (filter & PERF_SAMPLE_BRANCH_ANY)
		filter &= PERF_SAMPLE_BRANCH_ANY | PRIVILEGES | PERF_SAMPLE_BRANCH_CALL_STACK;

	for (const struct filter_name *known = filter_names; known->name; known++) {
		if (filter & known->bit) {
			fprintf(out, "%s%s", comma, known->name);
			comma = ",";
		}
	}
	if (filter & PERF_SAMPLE_BRANCH_CALL_STACK)
		fprintf(out, "%sstack", comma);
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

static void set_trigger(enum trigger trigger)
{
	if (options.trigger != ON_RETURN && options.trigger != trigger)
		die("--entry and --tracepoint exclude each other: choose one");
	options.trigger = trigger;
}

static void check_options(bool all)
{
	if (!options.nr_patterns && !options.command && !options.pid)
		die("give a command after --, a --pid, or a name to trace: --help has examples");
	if (options.command && !*options.command)
		die("a command must follow --");
	if (options.command && options.pid)
		die("--pid and a command exclude each other: choose one");
	if (options.json && options.source)
		die("--json and --source exclude each other: choose one");
	if (options.wanted && all)
		die("--errno and --all exclude each other: choose one");
	if (options.wanted && options.trigger != ON_RETURN)
		die("only a return has a result: drop --errno, or trace the function's return");
	if (options.kernel_dir && access(options.kernel_dir, R_OK | X_OK))
		die_errno("cannot read the --kernel-dir %s", options.kernel_dir);
}

void parse_options(int argc, char **argv)
{
	bool all = false;
	int option;

	/* Options may follow the functions, but not the "--". */
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "--")) {
			options.command = argv + i + 1;
			argc = i;
		}
	}

	while ((option = getopt_long(argc, argv, "e:aEtp:n:j:bsJk:hV", long_options, NULL)) != -1) {
		switch (option) {
		case 'e':
			options.wanted = parse_errno(optarg);
			break;
		case 'a':
			all = true;
			break;
		case 'E':
			set_trigger(ON_ENTRY);
			break;
		case 't':
			set_trigger(ON_TRACEPOINT);
			break;
		case 'p':
			options.pid = parse_number("--pid", optarg, INT_MAX);
			break;
		case 'n':
			options.count = parse_number("--count", optarg, LONG_MAX);
			break;
		case 'j':
			options.filter |= parse_filter(optarg);
			break;
		case 's':
			options.source = true;
			fallthrough;
		case 'b':
			options.branches = true;
			break;
		case 'J':
			options.json = true;
			break;
		case 'k':
			options.kernel_dir = realpath(optarg, NULL) ?: optarg;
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

	options.patterns = argv + optind;
	options.nr_patterns = argc - optind;
	check_options(all);
	if (all)
		options.wanted = WANT_ALL;
}

/* Finish the options, once the kernel has told us whether the names are of system calls. */
void choose_mode(bool explain)
{
	options.explain = explain;
	if (explain && (options.trigger != ON_RETURN || options.wanted < 0 || options.filter))
		die("-a, -E, -t, -j and -e NULL are for kernel functions: %s",
		    "name one, such as '*_sys_mount', or drop the option");

	if (explain)
		options.filter = PRIVILEGES;
	if (!(options.filter & ~PRIVILEGES))
		options.filter |= PERF_SAMPLE_BRANCH_ANY;
	if (!(options.filter & PRIVILEGES))
		options.filter |= PERF_SAMPLE_BRANCH_KERNEL;
}
