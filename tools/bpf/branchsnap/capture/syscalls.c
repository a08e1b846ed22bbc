// SPDX-License-Identifier: GPL-2.0
/*
 * Probing every function, and collecting the logs of failed system calls.
 */
#include <bpf/libbpf.h>
#include <search.h>
#include <string.h>

#include "explain.h"
#include "branchsnap.skel.h"

#define MAX_ITEMS	(1024 * 1024)
#define SYSCALL_MARK	"syscall:"
#define REASON_NO_LOG \
	"its function did not run: seccomp or a debugger has refused it, there is no such call, or it began before the tracing"

/* The log of one thread's system call, as far as its pages have come. */
struct log {
	__u64 task;
	union item *items;
	__u32 nr;
	bool lost;
};

static void *logs;
static const char *no_lines;
static struct bpf_link *links[2];

/* The system call that @function stands for, or NULL. */
static const char *syscall_of(const char *function)
{
	static const char *const prefixes[] = {
#ifdef __x86_64__
		"__x64_sys_", "__ia32_sys_", "__ia32_compat_sys_", "__x64_compat_sys_", "__do_sys_",
#elif defined(__aarch64__)
		"__arm64_sys_", "__arm64_compat_sys_",
#else
		"sys_", "compat_sys_", "__se_sys_", "__se_compat_sys_",
#endif
	};

	for (size_t i = 0; i < sizeof(prefixes) / sizeof(*prefixes); i++)
		if (!strncmp(function, prefixes[i], strlen(prefixes[i])) && !strchr(function, '.'))
			return function + strlen(prefixes[i]);

	return NULL;
}

/* Is the kernel's @syscall the one that users call @name?  A few differ, such as newuname. */
static bool is_called(const char *syscall, const char *name)
{
	size_t length = strlen(name);

	/* An architecture may wrap a call in one of its own, such as arm64_personality. */
	if ((!strncmp(syscall, "arm64_", 6) || !strncmp(syscall, "ppc64_", 6)) &&
	    !strcmp(syscall + 6, name))
		return true;

	return (!strncmp(syscall, name, length) &&
		(!syscall[length] || !strcmp(syscall + length, "64"))) ||
	       (!strncmp(syscall, "new", 3) && !strcmp(syscall + 3, name)) ||
	       (!strcmp(syscall, "umount") && !strcmp(name, "umount2"));
}

static bool is_wanted(const char *syscall)
{
	for (int i = 0; i < options.nr_patterns; i++)
		if (is_called(syscall, options.patterns[i]))
			return true;

	return !options.nr_patterns;
}

static bool is_syscall(const char *name)
{
	for (int i = 0; i < nr_functions; i++)
		if (syscall_of(functions[i].name) && is_called(syscall_of(functions[i].name), name))
			return true;

	return false;
}

/* The kernel has functions for old calls, such as open, even if the architecture lacks them. */
static void warn_if_not_native(const char *name)
{
	__u64 function;

	for (int number = 0; (function = syscall_function(number)); number++) {
		const struct ksym *ksym = ksym_at(function);

		/* The table has ended. */
		if (!ksym && number)
			break;
		if (ksym && syscall_of(ksym->name) && is_called(syscall_of(ksym->name), name))
			return;
	}

	if (syscall_function(0))
		warnx("64-bit programs have no system call '%s' here: %s", name,
		      "give its successor, as openat is for open, or no name");
}

static bool is_function(const char *name)
{
	for (int i = 0; i < nr_functions; i++)
		if (!strcmp(functions[i].name, name))
			return true;

	return false;
}

/* Are the user's names, if any, those of system calls?  A few are functions' names too. */
bool names_syscalls(void)
{
	bool any = !options.nr_patterns;

	if (options.trigger == ON_TRACEPOINT)
		return any;

	for (int i = 0; i < options.nr_patterns; i++) {
		bool marked = !strncmp(options.patterns[i], SYSCALL_MARK, strlen(SYSCALL_MARK));

		options.patterns[i] += marked ? strlen(SYSCALL_MARK) : 0;
		any |= marked ||
		       (is_syscall(options.patterns[i]) && !is_function(options.patterns[i]));
	}

	for (int i = 0; i < options.nr_patterns; i++) {
		const char *name = options.patterns[i];

		if (any && !is_syscall(name))
			die("'%s' is no system call: %s", name,
			    "correct it, or trace functions in a run of their own");
		if (!any && is_syscall(name))
			warnx("'%s' means the kernel's function: for the system call, say %s%s",
			      name, SYSCALL_MARK, name);
	}

	return any;
}

/* @reason is why there will be no branches, or NULL. */
void attach_syscalls(const char *reason)
{
	unsigned long *addrs = must(calloc(nr_functions, sizeof(*addrs)));
	__u64 *cookies = must(calloc(nr_functions, sizeof(*cookies)));

	LIBBPF_OPTS(bpf_kprobe_multi_opts, multi, .addrs = addrs, .cookies = cookies,
		    .session = true);

	for (int i = 0; i < nr_functions; i++) {
		struct function *function = &functions[i];
		const char *syscall = syscall_of(function->name);
		union cookie cookie = {
			.index	= i,
			.kind	= function->kind,
			.resume	= function->site + convention.probe_size,
		};

		/* sigreturn() returns whatever the interrupted code had in that register. */
		function->logged = !is_denied(function->name, false) &&
				   !(syscall && strstr(syscall, "sigreturn"));
		if (!function->logged)
			continue;

		/* A system call's function has aliases, and BTF knows only one of them. */
		if (syscall) {
			cookie.root = is_wanted(syscall) ? ROOT_LOGGED : ROOT_IGNORED;
			cookie.kind = function->kind == RESULT_UNKNOWN ? RESULT_LONG :
				      function->kind;
		}

		addrs[multi.cnt] = probe_address(function->site);
		cookies[multi.cnt++] = cookie.all;
	}

	for (int i = 0; i < options.nr_patterns; i++)
		warn_if_not_native(options.patterns[i]);

	no_lines = reason;
	check_return_probes(multi.cnt);
	links[0] = bpf_program__attach_kprobe_multi_opts(skel->progs.on_function, NULL, &multi);
	links[1] = links[0] ? bpf_program__attach(skel->progs.on_syscall_exit) : NULL;
	if (!links[1])
		die_errno("cannot probe the kernel's functions, which needs CONFIG_FPROBE");

	free(addrs);
	free(cookies);
}

void detach_syscalls(void)
{
	bpf_link__destroy(links[1]);
	bpf_link__destroy(links[0]);
}

static int compare_logs(const void *a, const void *b)
{
	return compare(((const struct log *)a)->task, ((const struct log *)b)->task);
}

static struct log *add_page(const struct log_page *page)
{
	struct log key = { .task = page->task }, **known = tfind(&key, &logs, compare_logs), *log;

	log = known ? *known : must(calloc(1, sizeof(*log)));
	log->task = page->task;
	must(tsearch(log, &logs, compare_logs));

	/* If the last page of the task's previous log was dropped, the rest of that is here. */
	if (!page->first)
		log->nr = 0;

	log->lost = page->lost || page->first > log->nr || page->first > MAX_ITEMS;
	if (!log->lost && page->nr) {
		log->nr = page->first + page->nr;
		log->items = must(reallocarray(log->items, log->nr, sizeof(union item)));
		memcpy(log->items + page->first, page->items, page->nr * sizeof(union item));
	}

	return log;
}

/* Return: false if the system call's function is not known, so that it has only a number. */
static bool name_syscall(struct failure *failure, const struct log *log, bool compat)
{
	const struct ksym *ksym = compat ? NULL : ksym_at(syscall_function(failure->head.number));
	const char *function = log->nr ? functions[log->items->hit.function].name :
			       ksym ? ksym->name : "";
	const char *name = syscall_of(function);

	if (name && strcmp(name, "ni_syscall"))
		snprintf(failure->syscall, sizeof(failure->syscall), "%s", name);
	else
		snprintf(failure->syscall, sizeof(failure->syscall), "syscall_%d",
			 (int)failure->head.number);

	return name;
}

static void explain_log(struct answer *answer, const struct head *head, const struct log *log)
{
	struct trace trace = {};

	if (!log->nr && !log->lost)
		answer->reason = REASON_NO_LOG;
	else if (log->lost || !trace_of(&trace, log->items, log->nr))
		answer->reason = "a part of its log was lost, as there was too much to keep";

	if (!answer->reason)
		explain(answer, &trace, head->result);

	if (head->filter)
		note_filter(&answer->path, head->filter);

	if (answer->depth && !trace.recorded) {
		answer->nr_checks = 0;
		answer->test.addr = 0;
		answer->reason = no_lines ?:
				 head->filter ? "another user has the branch recorder" :
				 REASON_OFF;
	}

	free(trace.steps);
}

/* Return: true if @page has ended the log of a failure that is reported. */
bool take_page(const struct log_page *page)
{
	struct log *log = add_page(page);
	bool wanted = false;

	if (page->kind == PAGE_MORE)
		return false;

	/* Skip sigreturn(), whose number is gone and whose result is the interrupted code's. */
	if (page->kind == PAGE_FAILED && (log->nr || (int)page->head.number >= 0)) {
		struct failure *failure = must(calloc(1, sizeof(*failure)));

		update_kallsyms();
		failure->head = page->head;
		wanted = !name_syscall(failure, log, page->compat) || is_wanted(failure->syscall);
		if (wanted) {
			explain_log(&failure->answer, &page->head, log);
			report_failure(failure);
		} else {
			free(failure);
		}
	}

	tdelete(log, &logs, compare_logs);
	free(log->items);
	free(log);
	return wanted;
}
