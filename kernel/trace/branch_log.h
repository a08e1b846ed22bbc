/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Branch logs.  branch_log.c writes them, branch_log_tasks.c chooses the tasks, and
 * branch_log_link.c sets both up for a BPF link.
 */
#ifndef _KERNEL_TRACE_BRANCH_LOG_H
#define _KERNEL_TRACE_BRANCH_LOG_H

#include <linux/bpf_local_storage.h>
#include <linux/fgraph_gate.h>
#include <linux/fprobe.h>
#include <linux/hash.h>
#include <linux/rculist.h>

#include <uapi/linux/bpf_branch_log.h>

/**
 * struct branch_logger - what the links that have one map share
 * @gops: has the functions of them all, so that they take one place in the function graph
 * @map: has each task's log
 * @node: in branch_loggers
 * @links: each a struct branch_log_link
 * @started: it has had a place in the function graph
 * @serial: tells it from earlier ones that had its place in the function graph
 * @depth: the most branches that a hit gets
 */
struct branch_logger {
	struct fgraph_ops	gops;
	struct bpf_map		*map;
	struct list_head	node;
	struct list_head	links;
	bool			started;
	u32			serial;
	unsigned int		depth;
};

/* An @ip of 0 is a free slot. */
struct branch_log_site {
	unsigned long	ip;
	u64		cookie;
};

/**
 * struct branch_log_link - the functions of one kprobe.session link
 * @node: in its logger's links
 * @logger: that logger
 * @fp: its handlers run the link's program.  It is not registered.
 * @bits: the size of @sites, as a power of 2
 * @sites: a hash table, which is at most half full
 */
struct branch_log_link {
	struct list_head	node;
	struct branch_logger	*logger;
	struct fprobe		*fp;
	unsigned int		bits;
	struct branch_log_site	sites[];
};

#ifdef CONFIG_PERF_BRANCH_LOG

/* Read under RCU. */
extern struct list_head branch_loggers;

static __always_inline bool branch_log_follows(const struct branch_logger *logger,
					       const struct task_struct *task)
{
	return READ_ONCE(task->bpf_branch_followers) >> logger->gops.idx & 1;
}

/* The slot that has @ip, or else the free one for it. */
static __always_inline struct branch_log_site *branch_log_slot(struct branch_log_link *link,
							       unsigned long ip)
{
	u32 i = hash_long(ip, link->bits);

	while (link->sites[i].ip != ip && link->sites[i].ip)
		i = (i + 1) & (BIT(link->bits) - 1);

	return &link->sites[i];
}

/* The link that has the function at @ip, or NULL. */
static __always_inline struct branch_log_link *branch_log_find(struct branch_logger *logger,
							       unsigned long ip, u64 *cookie)
{
	struct branch_log_link *link;

	list_for_each_entry_rcu(link, &logger->links, node) {
		struct branch_log_site *site = branch_log_slot(link, ip);

		*cookie = site->cookie;
		if (site->ip)
			return link;
	}

	return NULL;
}

/* The current task's log, or NULL.  Programs and user space can change it at any time. */
static __always_inline struct bpf_branch_log *branch_log_of_current(struct bpf_map *map)
{
	struct bpf_local_storage_data *data = NULL;
	struct bpf_local_storage *storage;

	if (map->map_type == BPF_MAP_TYPE_HASH)
		return map->ops->map_lookup_elem(map, &(u64) { (unsigned long)current });

	storage = rcu_dereference(current->bpf_storage);
	if (storage)
		data = bpf_local_storage_lookup(storage, (void *)map, false);

	return data ? (struct bpf_branch_log *)data->data : NULL;
}

int branch_log_entry(struct ftrace_graph_ent *trace, struct fgraph_ops *gops,
		     struct ftrace_regs *fregs);
void branch_log_return(struct ftrace_graph_ret *trace, struct fgraph_ops *gops,
		       struct ftrace_regs *fregs);

int branch_log_watch_tasks(void);
void branch_log_unwatch_tasks(void);
void branch_log_leave_tasks(struct branch_logger *logger);

struct branch_log_link *branch_log_attach(int map_fd, struct fprobe *fp, unsigned long *addrs,
					  const u64 *cookies, u32 cnt);
void branch_log_detach(struct branch_log_link *link, unsigned long *addrs, u32 cnt);

#else

static inline struct branch_log_link *
branch_log_attach(int map_fd, struct fprobe *fp, unsigned long *addrs, const u64 *cookies, u32 cnt)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static inline void branch_log_detach(struct branch_log_link *link, unsigned long *addrs, u32 cnt)
{
}

#endif /* CONFIG_PERF_BRANCH_LOG */

#endif /* _KERNEL_TRACE_BRANCH_LOG_H */
