// SPDX-License-Identifier: GPL-2.0
/*
 * Which functions are system calls, and which of those the user wants.
 */
#include <asm/unistd.h>

#include "capture/internal.h"
#include "branchsnap.skel.h"

#define SYSCALL_MARK	"syscall:"

/* The native system calls by their numbers, from the headers that the tool was built with. */
static const char *const numbered[] = {
#include "syscall_names.h"
};

/* The system calls that the user has named. */
static char **names;
static int nr_names;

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

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(function, prefixes[i], strlen(prefixes[i])) && !strchr(function, '.'))
			return function + strlen(prefixes[i]);

	return NULL;
}

/* The same, but not for the calls of 32-bit programs. */
const char *native_syscall_of(const char *function)
{
	const char *syscall = *function == '_' || *function == 's' ? syscall_of(function) : NULL;

	return syscall && !strstr(function, "ia32_") && !strstr(function, "compat_") ? syscall :
	       NULL;
}

static bool is_wanted(const char *syscall)
{
	for (int i = 0; i < nr_names; i++)
		if (syscall_is_called(syscall, names[i]))
			return true;

	return !nr_names;
}

static bool is_syscall(const char *name)
{
	for (int i = 0; i < nr_functions; i++) {
		const char *syscall = syscall_of(functions[i].name);

		if (syscall && syscall_is_called(syscall, name))
			return true;
	}

	return false;
}

static bool is_function(const char *name)
{
	for (int i = 0; i < nr_functions; i++)
		if (!strcmp(functions[i].name, name))
			return true;

	return false;
}

/* The user may give the kernel's name for a call, or that in the headers. */
static bool has_name(size_t number, const char *name)
{
	return numbered[number] && (syscall_is_called(numbered[number], name) ||
				    syscall_is_called(name, numbered[number]));
}

/* The number of the call that the kernel knows as @syscall, or -1. */
int number_of_syscall(const char *syscall)
{
	int found = -1;

	for (size_t number = 0; number < ARRAY_SIZE(numbered); number++) {
		if (numbered[number] && !strcmp(syscall, numbered[number]))
			return number;
		if (numbered[number] && (*syscall == *numbered[number] || *syscall == 'n' ||
					 strstr(syscall, "64_")) &&
		    syscall_is_called(syscall, numbered[number]))
			found = number;
	}

	return found;
}

/* The kernel has functions for old calls, such as open, even if the architecture lacks them. */
static void warn_if_not_native(const char *name)
{
	for (size_t number = 0; number < ARRAY_SIZE(numbered); number++)
		if (has_name(number, name))
			return;

	warnx("64-bit programs have no system call '%s' here, unless it is new: %s", name,
	      "give its successor, as openat is for open, or no name");
}

/* Are the user's names, if any, those of system calls?  A few are functions' names too. */
bool names_syscalls(const struct request *request)
{
	bool any = !request->nr_names;

	if (request->mode == MODE_TRACEPOINT)
		return any;

	nr_names = request->nr_names;
	names = must(calloc(nr_names + 1, sizeof(*names)));
	for (int i = 0; i < nr_names; i++) {
		bool marked = !strncmp(request->names[i], SYSCALL_MARK, strlen(SYSCALL_MARK));

		names[i] = request->names[i] + (marked ? strlen(SYSCALL_MARK) : 0);
		any |= marked || (is_syscall(names[i]) && !is_function(names[i]));
	}

	for (int i = 0; i < nr_names; i++) {
		if (any && !is_syscall(names[i]))
			die("'%s' is no system call: %s", names[i],
			    "correct it, or trace functions in a run of their own");
		if (!any && is_syscall(names[i]))
			warnx("'%s' means the kernel's function: for the system call, say %s%s",
			      names[i], SYSCALL_MARK, names[i]);
	}

	return any;
}

/* Name the call whose failure @page has.  Return: false if the user does not want it. */
bool name_syscall(const struct log_page *page, char *name, size_t size)
{
	__u32 number = page->head.number;
	bool wanted = !nr_names;

	if (!skel->rodata->settings.syscalls) {
		snprintf(name, size, "%s", functions[number].name);
		return true;
	}

	if (page->via == VIA_IO_URING) {
		snprintf(name, size, "io_uring_enter");
		return is_wanted(name);
	}

	if (page->kind != PAGE_NO_LOG) {
		snprintf(name, size, "%s",
			 syscall_of(functions[page->root].name) ?: "io_uring_enter");
		return is_wanted(name);
	}

	if (page->via == VIA_SIGNAL && (int)number < 0)
		return true;

	if (page->compat || number >= ARRAY_SIZE(numbered) || !numbered[number]) {
		snprintf(name, size, "syscall_%u", number);
		return true;
	}

	for (int i = 0; i < nr_names; i++)
		wanted |= has_name(number, names[i]);

	snprintf(name, size, "%s", numbered[number]);
	return wanted;
}

static enum root root_for(const char *syscall)
{
	/* sigreturn() returns whatever the interrupted code had in that register. */
	if (strstr(syscall, "sigreturn"))
		return ROOT_IGNORED;
	/* These never return, so nothing would end their logs. */
	if (!strcmp(syscall, "exit") || !strcmp(syscall, "exit_group"))
		return ROOT_IGNORED;

	return is_wanted(syscall) ? ROOT_LOGGED : ROOT_IGNORED;
}

/* As is_important() has it in syscalls.bpf.h. */
static const __u8 important_results[] = {
	[RESULT_BOOL]		= KEEP_ALL,
	[RESULT_UNSIGNED]	= KEEP_ERRNO | KEEP_ONE,
	[RESULT_INT]		= KEEP_ERRNO | KEEP_ONE,
	[RESULT_LONG]		= KEEP_ERRNO | KEEP_ONE,
	[RESULT_POINTER]	= KEEP_ERR_OR_NULL,
	[RESULT_UNKNOWN]	= KEEP_ERRNO | KEEP_BOOL,
};

/* What the probe that logs the calls of functions[@index] has to know. */
union cookie cookie_for(int index)
{
	const struct function *function = &functions[index];
	const char *syscall = syscall_of(function->name);
	union cookie cookie = {
		.index	= index,
		.kind	= function->kind,
		.root	= function->named ? ROOT_LOGGED : ROOT_NONE,
		.hook	= hook_named(function->name),
	};

	/* One function stands for all missing calls, so leave those to their numbers. */
	if (skel->rodata->settings.syscalls && syscall && strcmp(syscall, "ni_syscall"))
		cookie.root = root_for(syscall);
	if (cookie.root && syscall && !strncmp(syscall, "io_uring_", strlen("io_uring_")))
		cookie.hook = HOOK_REQUESTS;
	/* A system call's function has aliases, and BTF knows only one of them. */
	if (syscall && function->kind == RESULT_UNKNOWN)
		cookie.kind = RESULT_LONG;
	if (!cookie.root && !cookie.hook)
		cookie.rule = KERNEL_LOGS | important_results[cookie.kind];

	return cookie;
}

/*
 * Set the bits of the calls that the user does not want.  A number can have another name than its
 * function, so go by the functions.  Return: true if there may be any.
 */
bool list_ignored_syscalls(__u64 *bits)
{
	/* io_uring completes requests on the way out of any call. */
	if (is_wanted("io_uring_enter"))
		return false;

	for (int i = 0; i < nr_functions; i++) {
		const char *syscall = native_syscall_of(functions[i].name);
		int number = syscall && !is_wanted(syscall) ? number_of_syscall(syscall) : -1;
		bool ignored = number >= 0 && number < 64 * SYSCALL_WORDS;

		for (int j = 0; j < nr_names && ignored; j++)
			ignored = !has_name(number, names[j]);
		if (ignored)
			bits[number / 64] |= 1ULL << number % 64;
	}

	return true;
}

void check_syscalls(void)
{
	for (int i = 0; i < nr_names; i++)
		warn_if_not_native(names[i]);
}
