// SPDX-License-Identifier: GPL-2.0
/*
 * Attaching a kprobe.session link that keeps branch logs.
 */
#include <linux/file.h>
#include <linux/perf_branch_hold.h>
#include <linux/slab.h>

#include "branch_log.h"

#define CREATE_TRACE_POINTS
#include <trace/events/bpf_branch_log.h>

LIST_HEAD(branch_loggers);

/* Protects that, and each logger's links. */
static DEFINE_MUTEX(branch_log_mutex);

static int branch_log_check_map(const struct bpf_map *map)
{
	/* Not every CPU can give a task storage in a probe, so a hash table is an alternative. */
	if (map->map_type != BPF_MAP_TYPE_TASK_STORAGE &&
	    (map->map_type != BPF_MAP_TYPE_HASH || map->key_size != sizeof(u64)))
		return -EINVAL;

	/* A log could overwrite a lock, a timer or a pointer. */
	if (map->value_size < sizeof(struct bpf_branch_log) || !IS_ERR_OR_NULL(map->record))
		return -EINVAL;

	return map->map_flags & (BPF_F_RDONLY_PROG | BPF_F_WRONLY_PROG) || map->excl_prog_sha ?
	       -EPERM : 0;
}

static struct branch_logger *branch_log_get_logger(struct bpf_map *map)
{
	struct branch_logger *logger;
	static u32 serial;

	list_for_each_entry(logger, &branch_loggers, node)
		if (logger->map == map)
			return logger;

	logger = kzalloc_obj(*logger);
	if (!logger)
		return NULL;

	bpf_map_inc(map);
	logger->map = map;
	logger->serial = ++serial;
	logger->gops.entryfunc = branch_log_entry;
	logger->gops.retfunc = branch_log_return;
	logger->gops.ops.gated = 1;
	logger->depth = perf_branch_depth();
	INIT_LIST_HEAD(&logger->links);
	return logger;
}

/* Wait for the hits that are running, and free @logger if it has no links. */
static void branch_log_put_logger(struct branch_logger *logger)
{
	synchronize_rcu();
	if (!list_empty(&logger->links))
		return;

	/* Only now can nothing open its gates again.  No other logger has got its bit meanwhile. */
	if (logger->started)
		branch_log_leave_tasks(logger);

	/* ftrace has failed to let go of it. */
	if (logger->gops.ops.flags & FTRACE_OPS_FL_ENABLED)
		return;

	ftrace_free_filter(&logger->gops.ops);
	bpf_map_put(logger->map);
	kfree(logger);
}

static int branch_log_start(struct branch_logger *logger)
{
	bool first = list_empty(&branch_loggers);
	int err = first ? branch_log_watch_tasks() : 0;

	if (err)
		return err;

	err = register_ftrace_graph(&logger->gops);
	if (err) {
		if (first)
			branch_log_unwatch_tasks();
		return err;
	}

	/* A task that was being copied when an earlier logger left may still have its bits. */
	branch_log_leave_tasks(logger);
	logger->started = true;
	list_add_tail_rcu(&logger->node, &branch_loggers);
	perf_branch_arm_all(PERF_BRANCH_AT_FPROBE, NULL);
	perf_branch_arm_all(PERF_BRANCH_AT_FRETPROBE, NULL);
	return 0;
}

static void branch_log_stop(struct branch_logger *logger)
{
	perf_branch_disarm_all(PERF_BRANCH_AT_FPROBE, NULL);
	perf_branch_disarm_all(PERF_BRANCH_AT_FRETPROBE, NULL);

	list_del_rcu(&logger->node);
	unregister_ftrace_graph(&logger->gops);
	if (list_empty(&branch_loggers))
		branch_log_unwatch_tasks();
}

static int branch_log_fill_sites(struct branch_log_link *link, const unsigned long *addrs,
				 const u64 *cookies, u32 cnt)
{
	for (u32 i = 0; i < cnt; i++) {
		unsigned long ip = ftrace_location(addrs[i]);
		struct branch_log_site *site = branch_log_slot(link, ip);
		u64 cookie;

		if (!ip)
			return -ENOENT;

		scoped_guard(rcu)
			if (site->ip || branch_log_find(link->logger, ip, &cookie))
				return -EEXIST;

		*site = (struct branch_log_site) { ip, cookies[i] };
		cond_resched();
	}

	return 0;
}

static void branch_log_count_sites(const struct branch_log_link *link, int delta)
{
	for (u32 i = 0; i < BIT(link->bits); i++) {
		if (!link->sites[i].ip)
			continue;

		perf_branch_count_site(PERF_BRANCH_AT_FPROBE, link->sites[i].ip, delta);
		perf_branch_count_site(PERF_BRANCH_AT_FRETPROBE, link->sites[i].ip, delta);
	}
}

/**
 * branch_log_attach - in place of register_fprobe_ips(), for BPF_F_KPROBE_MULTI_BRANCH_LOG
 * @map_fd: the map that has the logs
 * @fp: whose handlers run the program
 * @addrs: the functions, whose modules must stay until branch_log_detach()
 * @cookies: theirs
 * @cnt: how many there are
 *
 * Return: what branch_log_detach() needs, or an ERR_PTR().
 */
struct branch_log_link *branch_log_attach(int map_fd, struct fprobe *fp, unsigned long *addrs,
					  const u64 *cookies, u32 cnt)
{
	struct branch_log_link *link __free(kvfree) = NULL;
	unsigned int bits = order_base_2(cnt) + 1;
	struct branch_logger *logger;
	struct bpf_map *map;
	int err;

	CLASS(fd, file)(map_fd);
	map = __bpf_map_get(file);
	if (IS_ERR(map))
		return ERR_CAST(map);

	err = branch_log_check_map(map);
	if (err)
		return ERR_PTR(err);

	link = kvzalloc_flex(*link, sites, BIT(bits), GFP_KERNEL_ACCOUNT);
	if (!link)
		return ERR_PTR(-ENOMEM);

	guard(mutex)(&branch_log_mutex);

	logger = branch_log_get_logger(map);
	if (!logger)
		return ERR_PTR(-ENOMEM);

	link->logger = logger;
	link->fp = fp;
	link->bits = bits;
	err = branch_log_fill_sites(link, addrs, cookies, cnt) ?:
	      ftrace_set_filter_ips(&logger->gops.ops, addrs, cnt, 0, 0);
	if (!err && list_empty(&logger->links))
		err = branch_log_start(logger);
	if (err) {
		branch_log_put_logger(logger);
		return ERR_PTR(err);
	}

	branch_log_count_sites(link, 1);
	list_add_tail_rcu(&link->node, &logger->links);
	return_ptr(link);
}

void branch_log_detach(struct branch_log_link *link, unsigned long *addrs, u32 cnt)
{
	struct branch_logger *logger = link->logger;

	guard(mutex)(&branch_log_mutex);

	list_del_rcu(&link->node);
	branch_log_count_sites(link, -1);

	/* An empty filter would mean all functions.  One that is too wide only costs time. */
	if (list_empty(&logger->links))
		branch_log_stop(logger);
	else
		ftrace_set_filter_ips(&logger->gops.ops, addrs, cnt, 1, 0);

	branch_log_put_logger(logger);
	kvfree(link);
}
