// SPDX-License-Identifier: GPL-2.0
/*
 * The names and types of the system calls' arguments, from the kernel's descriptions of its
 * tracepoints.  Those also decide what the programs read from the caller's memory.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fnmatch.h>
#include <limits.h>
#include <unistd.h>

#include "capture/internal.h"
#include "branchsnap.skel.h"

static void *signatures;

static bool matches(const char *name, const char *glob)
{
	return !fnmatch(glob, name, FNM_EXTMATCH);
}

static bool is_pointer(const struct parameter *parameter)
{
	return strchr(parameter->type, '*');
}

/*
 * Only names and paths are read.  Any other string may be a secret, as mount()'s data can.  And
 * one that comes with its length need not end in a NUL.
 */
static enum argument_kind kind_of(const char *call, const struct parameter *parameter)
{
	const struct parameter *next = parameter + 1;
	const char *name = parameter->name;

	/* That descriptor is another process's. */
	if (!strcmp(call, "pidfd_getfd") && !strcmp(name, "fd"))
		return ARG_NUMBER;
	if (!is_pointer(parameter))
		return (strstr(name, "fd") && !matches(name, "@(nfds|max_fd)")) ||
		       !strcmp(name, "fildes") ? ARG_FD : ARG_NUMBER;

	if (strstr(parameter->type, "struct sockaddr"))
		return next->name && !is_pointer(next) ? ARG_ADDRESS : ARG_NUMBER;
	if (strstr(parameter->type, "struct user_msghdr"))
		return strstr(call, "send") ? ARG_MESSAGE : ARG_NUMBER;

	return strstr(parameter->type, "char") &&
	       strchr(parameter->type, '*') == strrchr(parameter->type, '*') &&
	       matches(name, "@(*name|*path|special*|new_root|put_old|type|_type)") &&
	       !(next->name && !strcmp(next->name, "len")) ? ARG_STRING : ARG_NUMBER;
}

/* Each argument has a line that begins "\tfield:TYPE NAME;".  Return: NULL if there is no file. */
static struct signature *read_signature(const char *call)
{
	char path[PATH_MAX], text[4096], *field, *end, *name;
	struct signature *signature;
	ssize_t size;
	int fd;

	snprintf(path, sizeof(path), "events/syscalls/sys_enter_%s/format", call);
	fd = open_in_tracefs(path);
	if (fd < 0)
		return NULL;

	size = read(fd, text, sizeof(text) - 1);
	close(fd);
	text[size < 0 ? 0 : size] = '\0';
	signature = must(calloc(1, sizeof(*signature)));
	signature->call = call;

	for (field = strstr(text, "__syscall_nr;"); field && signature->nr < NR_ARGUMENTS &&
	     (field = strstr(field, "field:")) && (end = strchr(field, ';')); field = end + 1) {
		field += strlen("field:");
		name = memrchr(field, ' ', end - field);
		if (!name || !strncmp(field, "__data_loc", strlen("__data_loc")))
			break;

		signature->parameters[signature->nr++] = (struct parameter) {
			must(strndup(name + 1, end - name - 1)), must(strndup(field, name - field))
		};
	}

	for (int i = 0; i < signature->nr; i++)
		signature->kinds.kinds[i] = kind_of(call, &signature->parameters[i]);
	return signature;
}

struct known_signature {
	__u32 key;
	const struct signature *signature;
};

static int compare_keys(const void *a, const void *b)
{
	return compare(*(const __u32 *)a, *(const __u32 *)b);
}

static void add_signature(__u32 key, const struct signature *signature)
{
	struct known_signature *known = must(malloc(sizeof(*known)));

	*known = (struct known_signature) { key, signature };
	must(tsearch(known, &signatures, compare_keys));
	bpf_map_update_elem(bpf_map__fd(skel->maps.signatures), &key, &signature->kinds, BPF_ANY);
}

/* Without CONFIG_FTRACE_SYSCALLS there are none, and calls are shown without arguments. */
void load_signatures(void)
{
	for (int i = 0; i < nr_functions; i++) {
		const char *call = native_syscall_of(functions[i].name);
		const struct signature *signature = call ? read_signature(call) : NULL;

		if (signature)
			add_signature(i, signature);
		if (signature && number_of_syscall(call) >= 0)
			add_signature(BY_NUMBER | number_of_syscall(call), signature);
	}
}

/* @key is as for a struct kinds. */
const struct signature *signature_with(__u32 key)
{
	struct known_signature **known = tfind(&key, &signatures, compare_keys);

	return known ? (*known)->signature : NULL;
}
