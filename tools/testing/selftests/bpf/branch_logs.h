/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeping a branch log with progs/branch_logs.c.
 */
#ifndef _BRANCH_LOGS_H
#define _BRANCH_LOGS_H

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../../../include/uapi/linux/bpf_branch_log.h"
#include "branch_helpers.h"
#include "branch_logs.skel.h"

/* A probe gets no more than 4 kB of task storage, and on Power none.  64 entries need more. */
#ifdef __x86_64__
#define LOG_ITEMS	160
#else
#define LOG_ITEMS	320
#endif

/* A task's value, as the programs have it too. */
struct log_value {
	struct bpf_branch_log log;
	union bpf_branch_log_item items[LOG_ITEMS];
};

static inline struct branch_logs *load_logs(bool stored, bool recycles)
{
	struct branch_logs *skel = branch_logs__open();

	if (!skel)
		return NULL;

	skel->rodata->stored = stored && sizeof(struct log_value) < 4096;
	skel->rodata->recycles = recycles;
	if (!branch_logs__load(skel))
		return skel;

	branch_logs__destroy(skel);
	return NULL;
}

static inline int map_of_logs(struct branch_logs *skel)
{
	return bpf_map__fd(skel->rodata->stored ? skel->maps.storage : skel->maps.table);
}

/* Return: the link's file descriptor, or a negative errno. */
static inline int link_logs(struct branch_logs *skel, int map, __u32 flags,
			    const char * const *names, const __u64 *cookies, int nr)
{
	LIBBPF_OPTS(bpf_link_create_opts, opts, .kprobe_multi = {
		.flags = flags | BPF_F_KPROBE_MULTI_BRANCH_LOG, .cnt = nr,
		.syms = (const char **)names, .cookies = cookies
	});

	return bpf_link_create(bpf_program__fd(skel->progs.at_function), map,
			       BPF_TRACE_KPROBE_SESSION, &opts);
}

/* Return: as bpf_branch_log_follow() does. */
static inline int follow_self(struct branch_logs *skel, __u64 on)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &on, .ctx_size_in = sizeof(on));

	return bpf_prog_test_run_opts(bpf_program__fd(skel->progs.follow), &run) ?: (int)run.retval;
}

/* Read or @write the value of the task that has last called follow_self(). */
static inline int copy_log(struct branch_logs *skel, struct log_value *value, bool write)
{
	int pidfd = syscall(SYS_pidfd_open, getpid(), 0), map = map_of_logs(skel), err;
	const void *key = skel->rodata->stored ? &pidfd : (void *)&skel->bss->follower;

	err = write ? bpf_map_update_elem(map, key, value, BPF_ANY) :
		      bpf_map_lookup_elem(map, key, value);
	close(pidfd);
	return err;
}

#endif /* _BRANCH_LOGS_H */
