// SPDX-License-Identifier: GPL-2.0
/*
 * Which functions are hooks.  kprobe.session serves those as it does all others.  Flat logs have
 * no results and perhaps no arguments, so there a hook that needs them gets a trampoline.
 */
#include <bpf/libbpf.h>
#include <unistd.h>

#include "capture/internal.h"
#include "branchsnap.skel.h"

enum need { NEEDS_NOTHING, NEEDS_ARGUMENTS, NEEDS_RESULT };

/* A kernel has only some of these.  Those for @signals serve nothing else. */
static const struct {
	const char *name;
	enum hook hook;
	enum need need;
	bool signals;
} hooks[] = {
	{ "terminate_walk",		HOOK_WALKED,		NEEDS_NOTHING,		false },
	{ "nft_do_chain",		HOOK_CHAIN,		NEEDS_ARGUMENTS,	false },
	{ "netlink_sendmsg",		HOOK_REQUESTS,		NEEDS_NOTHING,		false },
	{ "do_trace_netlink_extack",	HOOK_EXTACK,		NEEDS_ARGUMENTS,	false },
	{ "netlink_ack",		HOOK_ACK,		NEEDS_ARGUMENTS,	false },
	{ "netlink_dump",		HOOK_DUMP,		NEEDS_RESULT,		false },
	{ "io_submit_fail_init",	HOOK_BAD_REQUEST,	NEEDS_ARGUMENTS,	false },
	{ "io_queue_sqe_fallback",	HOOK_FALLBACK,		NEEDS_ARGUMENTS,	false },
	{ "io_submit_sqes",		HOOK_SUBMIT,		NEEDS_RESULT,		false },
	{ "io_issue_sqe",		HOOK_ISSUE,		NEEDS_RESULT,		false },
	{ "io_poll_issue",		HOOK_ISSUE,		NEEDS_RESULT,		false },
	{ "__seccomp_filter",		HOOK_FILTER,		NEEDS_RESULT,		false },
	{ "__do_fault",			HOOK_PAGE,		NEEDS_RESULT,		true },
	{ "do_page_mkwrite",		HOOK_PAGE,		NEEDS_RESULT,		true },
	{ "hugetlb_fault",		HOOK_PAGE,		NEEDS_RESULT,		true },
#ifdef __x86_64__
	{ "handle_mm_fault",		HOOK_FOUND,		NEEDS_NOTHING,		true },
	{ "lock_mm_and_find_vma",	HOOK_SEARCH,		NEEDS_NOTHING,		true },
	{ "bad_area_nosemaphore",	HOOK_BAD_AREA,		NEEDS_ARGUMENTS,	true },
	{ "bad_area_access_error",	HOOK_BAD_AREA,		NEEDS_ARGUMENTS,	true },
	{ "bad_area",			HOOK_BAD_AREA,		NEEDS_ARGUMENTS,	true },
#endif
};

static int links[ARRAY_SIZE(hooks)], nr_links;

/* Return: its place in hooks[], or -1.  The compiler's clones may take other arguments. */
static int find_hook(const char *name)
{
	const struct settings *settings = &skel->rodata->settings;

	for (size_t i = 0; settings->syscalls && i < ARRAY_SIZE(hooks); i++) {
		if (*name != *hooks[i].name || strcmp(name, hooks[i].name))
			continue;

		if (hooks[i].hook == HOOK_FALLBACK && ksym_named("io_submit_fail_init", '\0', NULL))
			return -1;
		return !hooks[i].signals || settings->clues ? (int)i : -1;
	}

	return -1;
}

enum hook hook_named(const char *name)
{
	return find_hook(name) < 0 ? HOOK_NONE : hooks[find_hook(name)].hook;
}

/* The address of the function that FAULT_HANDLER stands for, or 0. */
__u64 fault_handler(void)
{
	static __u64 addr;
	const struct ksym *ksym = addr ? NULL : ksym_named("do_user_addr_fault", '\0', NULL);

	if (ksym)
		addr = ksym->addr;
	return addr;
}

/* Only for flat logs. */
void attach_hooks(void)
{
	for (int i = 0; i < nr_functions && nr_links < (int)ARRAY_SIZE(links); i++) {
		int hook = find_hook(functions[i].name), program;

		if (hook < 0 || !hooks[hook].need)
			continue;

		links[nr_links++] = attach_copy(hooks[hook].need == NEEDS_RESULT ?
						skel->progs.on_flat_hook_return :
						skel->progs.on_flat_hook,
						&functions[i], cookie_for(i), &program);
		close(program);
		if (links[nr_links - 1] < 0)
			warnx("cannot probe %s(), so the errors that pass it are not seen: %s",
			      functions[i].name, "boot Linux 6.14 or later");
	}
}

void detach_hooks(void)
{
	while (nr_links)
		close(links[--nr_links]);
}
