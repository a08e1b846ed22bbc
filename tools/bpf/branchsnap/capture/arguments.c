// SPDX-License-Identifier: GPL-2.0
/*
 * A system call's arguments as text, in the forms that strace has made familiar.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/param.h>
#include <sys/un.h>

#include "capture/internal.h"

#define PIDFS_MAGIC	0x50494446

/* What the files of a file system are that have only numbers, or NULL. */
static const char *kind_of_file(__u64 magic)
{
	switch (magic) {
	case SOCKFS_MAGIC:
		return "socket";
	case PIPEFS_MAGIC:
		return "pipe";
	case NSFS_MAGIC:
		return "namespace";
	case PIDFS_MAGIC:
		return "pidfd";
	default:
		return NULL;
	}
}

/* The file in a DETAIL_FILE. */
void print_file(FILE *out, const struct detail_message *detail)
{
	const struct file_name *file = (const void *)(detail + 1);
	const char *end = (const char *)file + detail->size, *name;

	if (file->pseudo && kind_of_file(file->magic)) {
		fprintf(out, "%s:[%llu]", kind_of_file(file->magic),
			(unsigned long long)file->inode);
	} else if (file->pseudo && end > file->names) {
		fprintf(out, "%s%s", file->magic == ANON_INODE_FS_MAGIC ? "anon_inode:" : "",
			file->names);
	} else {
		fputs(!file->whole ? "..." : end > file->names ? "" : "/", out);
		for (; end > file->names; end = name) {
			name = memrchr(file->names, '\0', end - 1 - file->names);
			name = name ? name + 1 : file->names;
			fprintf(out, "/%s", name);
		}
	}
}

static void print_address(FILE *out, const struct detail_message *detail)
{
	union {
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
		struct sockaddr_un un;
		char bytes[sizeof(struct sockaddr_storage) + 1];
	} address = {};
	int family;
	char text[INET6_ADDRSTRLEN];

	memcpy(&address, detail + 1, MIN(detail->size, sizeof(address) - 1));
	family = address.in.sin_family;
	if (name_of_family(family))
		fprintf(out, "{%s", name_of_family(family));
	else
		fprintf(out, "{%d", family);

	if (family == AF_INET && detail->size >= sizeof(address.in))
		fprintf(out, " %s:%u", inet_ntop(family, &address.in.sin_addr, text, sizeof(text)),
			ntohs(address.in.sin_port));
	if (family == AF_INET6 && detail->size >= offsetof(struct sockaddr_in6, sin6_scope_id))
		fprintf(out, " [%s]:%u",
			inet_ntop(family, &address.in6.sin6_addr, text, sizeof(text)),
			ntohs(address.in6.sin6_port));
	if (family == AF_UNIX)
		fprintf(out, " %s%s", *address.un.sun_path ? "" : "@",
			address.bytes + offsetof(struct sockaddr_un, sun_path) +
			!*address.un.sun_path);
	fputc('}', out);
}

static bool is_wide(const char *type)
{
	return strstr(type, "long") || strstr(type, "64") || strstr(type, "size_t") ||
	       strstr(type, "off_t") || strstr(type, "context_t");
}

static void print_number(FILE *out, const struct parameter *parameter, __u64 value)
{
	const char *name = parameter->name, *type = parameter->type;
	bool bits = strstr(name, "flag") || strstr(name, "mask") || !strcmp(name, "cmd");

	if (!is_wide(type))
		value = bits || strstr(type, "unsigned") || strstr(type, "u32") ? (__u32)value :
										  (__u64)(int)value;

	if (strstr(type, "umode_t"))
		fprintf(out, "%#03o", (__u16)value);
	else if ((bits && value > 9) || !strcmp(name, "addr") || !strcmp(name, "start") ||
		 ((__s64)value > 0 && value >> 40))
		fprintf(out, "%#llx", (unsigned long long)value);
	else
		fprintf(out, "%lld", (long long)value);
}

static void print_string(FILE *out, const struct parameter *parameter,
			 const struct detail_message *detail)
{
	const char *text = (const char *)(detail + 1), *host = strrchr(text, '@');

	/* The source of a network mount may have a password before its host. */
	if (!strcmp(parameter->name, "dev_name") && host && text + strcspn(text, ":%") < host)
		fprintf(out, "...%s", host);
	else
		fprintf(out, "%s%s", text, detail->size == MAX_DETAIL ? "..." : "");
}

/* @detail is what the programs have read for it, or NULL.  Return: its kind of fact. */
static enum fact_kind print_argument(FILE *out, const struct signature *signature,
				     const __u64 *values, int index,
				     const struct detail_message *detail)
{
	const struct parameter *parameter = &signature->parameters[index];
	enum argument_kind kind = signature->kinds.kinds[index];
	__u64 value = values[index];

	if (kind == ARG_STRING && detail) {
		print_string(out, parameter, detail);
		return FACT_STRING;
	}

	if (kind >= ARG_ADDRESS && detail && detail->size >= sizeof(sa_family_t)) {
		print_address(out, detail);
		return FACT_OBJECT;
	}

	if (kind == ARG_FD && detail) {
		fprintf(out, "%d<", (int)value);
		print_file(out, detail);
		fputc('>', out);
		return FACT_OBJECT;
	}

	if (strchr(parameter->type, '*') || strstr(parameter->type, "cap_user")) {
		fprintf(out, value ? "%#llx" : "NULL", (unsigned long long)value);
		return FACT_POINTER;
	}

	if (kind == ARG_FD && (int)value == AT_FDCWD && strstr(parameter->name, "dfd"))
		fputs("AT_FDCWD", out);
	else if (kind == ARG_FD)
		fprintf(out, "%d", (int)value);
	else if (!print_named(out, signature, values, index))
		print_number(out, parameter, value);
	return FACT_NUMBER;
}

/* open() looks at its mode only if it makes a file.  Otherwise programs leave anything there. */
static bool is_unused(const struct signature *signature, const __u64 *values, int index)
{
	return index && !strncmp(signature->call, "open", strlen("open")) &&
	       !strcmp(signature->parameters[index].name, "mode") &&
	       !(values[index - 1] & (O_CREAT | (O_TMPFILE & ~O_DIRECTORY)));
}

/* Append the facts of a DETAIL_CALL.  @read has the details of its arguments, or NULLs. */
struct chunk *append_arguments(struct chunk *chunk, const struct detail_message *call,
			       const struct detail_message *const *read)
{
	const struct signature *signature = signature_with(call->number);
	const __u64 *values = (const void *)(call + 1);

	for (int i = 0; signature && i < signature->nr && !is_unused(signature, values, i); i++) {
		char *text;
		size_t size;
		FILE *out = must(open_memstream(&text, &size));
		enum fact_kind kind = print_argument(out, signature, values, i, read[i]);

		fclose(out);
		chunk = append_fact(chunk, kind, "%s=%s", signature->parameters[i].name, text);
		free(text);
	}

	return chunk;
}
