// SPDX-License-Identifier: GPL-2.0
/*
 * Printing what was asked of the kernel, and who has refused it.
 */
#include "output/output.h"

/* How much of a string is shown in text, and in a line of its own. */
#define MAX_SHOWN	256
#define MAX_BRIEFLY	48

const char *via_name(enum via via)
{
	static const char *const names[NR_VIAS] = {
		[VIA_NETLINK] = "netlink", [VIA_IO_URING] = "io_uring", [VIA_SOCKET] = "socket",
		[VIA_SECCOMP] = "seccomp",
	};

	return names[via];
}

/* In the order of their numbers. */
const char *capability_name(int number)
{
	static const char *const names[64] = {
		"CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_DAC_READ_SEARCH", "CAP_FOWNER", "CAP_FSETID",
		"CAP_KILL", "CAP_SETGID", "CAP_SETUID", "CAP_SETPCAP", "CAP_LINUX_IMMUTABLE",
		"CAP_NET_BIND_SERVICE", "CAP_NET_BROADCAST", "CAP_NET_ADMIN", "CAP_NET_RAW",
		"CAP_IPC_LOCK", "CAP_IPC_OWNER", "CAP_SYS_MODULE", "CAP_SYS_RAWIO",
		"CAP_SYS_CHROOT", "CAP_SYS_PTRACE", "CAP_SYS_PACCT", "CAP_SYS_ADMIN",
		"CAP_SYS_BOOT", "CAP_SYS_NICE", "CAP_SYS_RESOURCE", "CAP_SYS_TIME",
		"CAP_SYS_TTY_CONFIG", "CAP_MKNOD", "CAP_LEASE", "CAP_AUDIT_WRITE",
		"CAP_AUDIT_CONTROL", "CAP_SETFCAP", "CAP_MAC_OVERRIDE", "CAP_MAC_ADMIN",
		"CAP_SYSLOG", "CAP_WAKE_ALARM", "CAP_BLOCK_SUSPEND", "CAP_AUDIT_READ",
		"CAP_PERFMON", "CAP_BPF", "CAP_CHECKPOINT_RESTORE",
	};

	return names[number] ?: "a capability that has no name here";
}

bool is_argument(const char *fact)
{
	return *fact >= FACT_NUMBER && *fact <= FACT_OBJECT && strchr(fact, '=');
}

const char *value_in(const char *argument)
{
	return strchr(argument, '=') + 1;
}

/* The end of a path tells most, so a long one loses its start. */
static void print_value(FILE *out, const char *value, bool quoted, size_t limit)
{
	size_t skip = strlen(value) > limit ? strlen(value) - limit : 0;

	fputs(!quoted ? "" : skip ? "...\"" : "\"", out);
	if (skip && !quoted)
		fprintf(out, "%.*s...", (int)strspn(value, "0123456789<{"), value);

	for (value += skip; *value; value++) {
		if (*value == '\\' || (quoted && *value == '"'))
			fputc('\\', out);
		fputc(*value, out);
	}

	fputs(quoted ? "\"" : "", out);
}

/* The argument that says most: the first path, or else the last file or address.  Or NULL. */
const char *main_argument(struct facts facts)
{
	const char *found = NULL;

	for (const char *fact = NULL; next_fact(facts, &fact);)
		if (is_argument(fact) && *fact >= FACT_STRING && (!found || *found != FACT_STRING))
			found = fact;

	return found;
}

/* The call with its arguments, or @briefly with just its paths or its main one.  free() it. */
char *describe_call(const struct failure *failure, bool briefly)
{
	const char *request = find_fact(failure->facts, FACT_REQUEST), *before = "";
	char *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	if (failure->via == VIA_NETLINK || failure->via == VIA_IO_URING)
		fprintf(out, "%s %s", via_name(failure->via), request ?: "request");
	else
		fputs(failure->syscall, out);

	fputs(failure->via == VIA_NETLINK ? "" : "(", out);
	for (const char *fact = NULL; next_fact(failure->facts, &fact);) {
		if (!is_argument(fact) ||
		    (briefly && *fact != FACT_STRING && fact != main_argument(failure->facts)))
			continue;

		fputs(before, out);
		print_value(out, value_in(fact), *fact == FACT_STRING,
			    briefly ? MAX_BRIEFLY : MAX_SHOWN);
		before = ", ";
	}

	fputs(failure->via == VIA_NETLINK ? "" : ")", out);
	fclose(out);
	return text;
}

/* These three facts are of the last such thing in the call, which need not be what has failed. */

const char *component_of(const struct failure *failure)
{
	return failure->explanation->verdict.witnesses.in_walk ?
	       find_fact(failure->facts, FACT_WALKED) : NULL;
}

const char *profile_of(const struct failure *failure)
{
	return !strcmp(failure->explanation->verdict.witnesses.module ?: "", "AppArmor") ?
	       find_fact(failure->facts, FACT_PROFILE) : NULL;
}

const char *chain_of(const struct failure *failure)
{
	return !strcmp(failure->explanation->verdict.witnesses.firewall ?: "", "nftables") ?
	       find_fact(failure->facts, FACT_CHAIN) : NULL;
}

static void print_quoted(FILE *out, const char *before, const char *value)
{
	char *text;
	size_t size;
	FILE *quoted = must(open_memstream(&text, &size));

	print_value(quoted, value, true, MAX_SHOWN);
	fclose(quoted);
	print_wrapped(out, "  ", "%s%s", before, text);
	free(text);
}

void print_others(struct printer *printer, const struct failure *failure)
{
	const char *own = main_argument(failure->facts);

	for (int i = 0; own && failure->varies && i < MAX_OTHERS && failure->others[i]; i++)
		if (*failure->others[i] == FACT_STRING && strcmp(failure->others[i], own))
			print_quoted(printer->out, "likewise for ", value_in(failure->others[i]));
}

static void print_capabilities(FILE *out, const struct witnesses *witnesses)
{
	const char *before = "";
	char *text;
	size_t size;
	FILE *list = must(open_memstream(&text, &size));

	for (int i = 0; i < 64; i++) {
		if (witnesses->capabilities >> i & 1) {
			fprintf(list, "%s%s", before, capability_name(i));
			before = " and ";
		}
	}

	fclose(list);
	if (size)
		print_wrapped(out, "  ", "%s %s", witnesses->module ? "denied" : "lacks", text);
	free(text);
}

void print_circumstances(struct printer *printer, const struct failure *failure)
{
	const struct witnesses *witnesses = &failure->explanation->verdict.witnesses;
	const char *message = find_fact(failure->facts, FACT_MESSAGE);
	const char *component = component_of(failure), *code = find_fact(failure->facts, FACT_CODE);
	FILE *out = printer->out;

	if (message && failure->via == VIA_NETLINK)
		print_quoted(out, "the kernel says ", message);
	if (component && *component)
		print_quoted(out, "the lookup stopped at ", component);
	else if (component)
		fputs("  the lookup stopped in the target of a symbolic link\n", out);

	if (failure->via == VIA_SECCOMP || (code && !strcmp(code, "SYS_SECCOMP")))
		fputs("  refused by a seccomp filter\n", out);
	if (profile_of(failure))
		print_quoted(out, "refused by AppArmor, under the profile ", profile_of(failure));
	else if (witnesses->module)
		fprintf(out, "  refused by the security module %s\n", witnesses->module);
	print_capabilities(out, witnesses);

	if (chain_of(failure))
		print_quoted(out, "dropped by the firewall, nftables, in the base chain ",
			     chain_of(failure));
	else if (witnesses->firewall)
		fprintf(out, "  dropped by the firewall, %s\n", witnesses->firewall);
}

void print_user_stack(struct printer *printer, struct facts facts)
{
	if (find_fact(facts, FACT_FRAME))
		fputs("  the program's stack:\n", printer->out);

	for (const char *fact = NULL; next_fact(facts, &fact);) {
		char *place = *fact != FACT_FRAME ? NULL :
			      describe_place(printer, strtoull(fact + 1, NULL, 16), true, "");

		if (place)
			print_wrapped(printer->out, "    ", "%s", place);
		free(place);
	}
}

/* Lines mean nothing without it, so the first answer says it. */
void print_release(struct printer *printer)
{
	if (!printer->introduced)
		print_wrapped(printer->out, "  ", "on Linux %s", printer->release);
	printer->introduced = true;
}
