// SPDX-License-Identifier: GPL-2.0
/*
 * Writing a task's branch log, at the entry and the return of each function.
 *
 * Whatever is out of the ordinary, a full log included, goes to the link's program.  A log is
 * in a map, so each of its numbers is read once and checked.
 */
#include <linux/perf_branch_hold.h>

#include "branch_log.h"

#define BRANCH_LOG_MAX_INDEX	(BIT(25) - 1)
#define BRANCH_LOG_KEEP		(BPF_BRANCH_LOG_KEEP_ALL | BPF_BRANCH_LOG_KEEP_ERRNO |		\
				 BPF_BRANCH_LOG_KEEP_ONE | BPF_BRANCH_LOG_KEEP_ERR_OR_NULL |	\
				 BPF_BRANCH_LOG_KEEP_BOOL)

/* The program has run at the entry, and so runs at the return. */
#define BRANCH_LOG_BY_PROGRAM	BIT_ULL(0)
/* The task is left alone until the return. */
#define BRANCH_LOG_CLOSES_GATE	BIT_ULL(1)
#define BRANCH_LOG_FLAG_BITS	2

/**
 * struct branch_log_frame - what a call's entry leaves for its return
 * @tag: its logger's serial number, above those flags.  The top bit is clear, because fprobe
 *	may inherit a frame, and takes a first word with that bit for its own.
 * @call: if the kernel has logged the entry
 * @session: if the program has run.  It is also what the program sees of @call.
 * @cookie: the function's
 */
struct branch_log_frame {
	u64	tag;
	union {
		struct bpf_branch_log_call	call;
		u64				session;
	};
	u64	cookie;
};

/* The function graph has disabled preemption.  That makes an RCU reader if this is true. */
static __always_inline bool branch_log_rcu_watches(void)
{
	return IS_ENABLED(CONFIG_ARCH_WANTS_NO_INSTR) || likely(rcu_is_watching());
}

/* Close the gate during a hit, as the functions that a tracer calls may have probes too. */
static __always_inline void branch_log_begin_hit(const struct branch_logger *logger)
{
	fgraph_set_gate(&logger->gops, current, false);
	rcu_lock_acquire(&rcu_lock_map);
}

static __always_inline void branch_log_end_hit(const struct branch_logger *logger, bool open)
{
	rcu_lock_release(&rcu_lock_map);
	if (open)
		fgraph_set_gate(&logger->gops, current, true);
}

/* Where a hit goes that comes after @nr items, or NULL if it might not fit. */
static __always_inline union bpf_branch_log_item *
branch_log_item(const struct branch_logger *logger, struct bpf_branch_log *log, u32 nr)
{
	/* A hit with its branches, and one with the arguments. */
	u64 items = (u64)nr + 1 + logger->depth + 3, offset = READ_ONCE(log->offset);
	u64 end = offset + items * sizeof(union bpf_branch_log_item);

	if (unlikely(end > logger->map->value_size || !IS_ALIGNED(offset, sizeof(u64))))
		return NULL;

	return (union bpf_branch_log_item *)((void *)log + offset) + nr;
}

static __always_inline bool branch_log_write_entry(const struct branch_logger *logger,
						   struct bpf_branch_log *log, u64 cookie,
						   struct ftrace_regs *fregs,
						   struct bpf_branch_log_call *call)
{
	unsigned long return_address = ftrace_regs_get_return_address(fregs);
	u32 nr = READ_ONCE(log->nr), index = READ_ONCE(log->first) + nr, branches;
	union bpf_branch_log_item *item = branch_log_item(logger, log, nr);
	u32 cpu = smp_processor_id();

	if (unlikely(!item || index >= BRANCH_LOG_MAX_INDEX))
		return false;

	branches = perf_branch_read_piece(fregs, &item[1].branch, logger->depth, log->resume);
	item->hit = (struct bpf_branch_log_hit) {
		return_address, cookie, 0, BPF_BRANCH_LOG_ENTRY, 0, branches, cpu
	};

	item += 1 + branches;
	item->hit = (struct bpf_branch_log_hit) {
		0, cookie, 0, BPF_BRANCH_LOG_ARGUMENTS, 0, 2, cpu
	};
#pragma GCC unroll 6
	for (int i = 0; i < 6; i++)
		item[1 + i / 3].arguments[i % 3] = ftrace_regs_get_argument(fregs, i);

	log->nr = nr + 1 + branches + 3;
	log->resume = ftrace_regs_get_instruction_pointer(fregs);
	*call = (struct bpf_branch_log_call) { index, branches, return_address };
	return true;
}

static __always_inline bool branch_log_keeps(u64 cookie, unsigned long result)
{
	return (cookie & BPF_BRANCH_LOG_KEEP_ALL) ||
	       ((cookie & BPF_BRANCH_LOG_KEEP_ERRNO) && IS_ERR_VALUE((long)(int)result)) ||
	       ((cookie & BPF_BRANCH_LOG_KEEP_ONE) && (int)result == 1) ||
	       ((cookie & BPF_BRANCH_LOG_KEEP_ERR_OR_NULL) && IS_ERR_OR_NULL((void *)result)) ||
	       ((cookie & BPF_BRANCH_LOG_KEEP_BOOL) && (u8)result <= 1);
}

static __always_inline bool branch_log_write_return(const struct branch_logger *logger,
						    struct bpf_branch_log *log, u64 cookie,
						    struct ftrace_regs *fregs,
						    struct bpf_branch_log_call call)
{
	unsigned long result = ftrace_regs_get_return_value(fregs);
	u32 first = READ_ONCE(log->first), nr = READ_ONCE(log->nr), branches = 0;
	bool keep = branch_log_keeps(cookie, result);
	union bpf_branch_log_item *item;

	/* Go back to the end of the entry's branches, even if the program has taken those out. */
	if (!keep) {
		u32 end = call.entry + 1 + call.nr;

		first = min(first, end);
		nr = end - first;
	}

	item = branch_log_item(logger, log, nr);
	if (unlikely(!item))
		return false;

	if (keep)
		branches = perf_branch_read_piece(fregs, &item[1].branch, logger->depth,
						  log->resume);
	item->hit = (struct bpf_branch_log_hit) {
		result, cookie, call.entry, keep ? BPF_BRANCH_LOG_RETURN : BPF_BRANCH_LOG_FOLDED,
		0, branches, smp_processor_id()
	};

	log->first = first;
	log->nr = nr + 1 + branches;
	log->resume = call.resume;
	return true;
}

/*
 * Count as a program, so that none runs in the middle of a hit, nor a hit in that of a program.
 * Return: the current task's log, if there is one and nothing else is counted.
 */
static __always_inline struct bpf_branch_log *branch_log_get(const struct branch_logger *logger,
							     unsigned long *missed)
{
	if (likely(__this_cpu_inc_return(bpf_prog_active) == 1))
		return branch_log_of_current(logger->map);

	if (missed)
		++*missed;
	return NULL;
}

static __always_inline void branch_log_put(void)
{
	__this_cpu_dec(bpf_prog_active);
}

static __always_inline bool branch_log_is_on(u32 mode)
{
	return mode == BPF_BRANCH_LOG_ON || mode == BPF_BRANCH_LOG_BRIEF;
}

/*
 * Log an entry, or leave it to the program, as for a @log of NULL.
 * Return: its frame, or NULL to ignore the call.
 */
static __always_inline struct branch_log_frame *
branch_log_enter(struct branch_log_link *link, struct bpf_branch_log *log, u64 cookie,
		 struct ftrace_regs *fregs)
{
	u32 mode = log ? READ_ONCE(log->mode) : BPF_BRANCH_LOG_PROGRAM;
	struct branch_log_frame *frame;
	u64 flags = 0;

	if (!branch_log_is_on(mode) && mode != BPF_BRANCH_LOG_PROGRAM)
		return NULL;

	frame = fgraph_reserve_data(link->logger->gops.idx, sizeof(*frame));
	if (unlikely(!frame)) {
		link->fp->nmissed++;
		return NULL;
	}

	frame->cookie = cookie;
	if (mode == BPF_BRANCH_LOG_PROGRAM ||
	    !branch_log_write_entry(link->logger, log, cookie, fregs, &frame->call))
		flags = BRANCH_LOG_BY_PROGRAM;
	else if (mode == BPF_BRANCH_LOG_BRIEF && !(cookie & BRANCH_LOG_KEEP))
		flags = BRANCH_LOG_CLOSES_GATE;

	frame->tag = (u64)link->logger->serial << BRANCH_LOG_FLAG_BITS | flags;
	return frame;
}

/* Return: the frame of the call of @func, or NULL if its return is of no interest. */
static __always_inline struct branch_log_frame *
branch_log_call(struct branch_logger *logger, unsigned long func, struct ftrace_regs *fregs)
{
	struct branch_log_frame *frame;
	struct branch_log_link *link;
	struct bpf_branch_log *log;
	u64 cookie;

	link = branch_log_find(logger, func, &cookie);
	if (unlikely(!link))
		return NULL;

	if (likely(cookie & BPF_BRANCH_LOG_AUTO)) {
		log = branch_log_get(logger, &link->fp->nmissed);
		frame = log ? branch_log_enter(link, log, cookie, fregs) : NULL;
		branch_log_put();
	} else {
		frame = branch_log_enter(link, NULL, cookie, fregs);
	}

	if (!frame || likely(!(frame->tag & BRANCH_LOG_BY_PROGRAM)))
		return frame;

	frame->session = 0;
	return link->fp->entry_handler(link->fp, func, ftrace_regs_get_return_address(fregs), fregs,
				       &frame->session) ? NULL : frame;
}

int branch_log_entry(struct ftrace_graph_ent *trace, struct fgraph_ops *gops,
		     struct ftrace_regs *fregs)
{
	struct branch_logger *logger = container_of(gops, struct branch_logger, gops);
	struct branch_log_frame *frame;

	/* A hit can open the gate again just after the task has been let go. */
	if (!fgraph_gate_is_open(gops) || unlikely(!branch_log_follows(logger, current)) ||
	    !branch_log_rcu_watches())
		return 0;

	branch_log_begin_hit(logger);
	frame = branch_log_call(logger, trace->func, fregs);
	branch_log_end_hit(logger, !frame || !(frame->tag & BRANCH_LOG_CLOSES_GATE));
	return !!frame;
}

/* Log the return of a call whose entry the kernel has logged.  Return: true for the program to. */
static __always_inline bool branch_log_leave(const struct branch_logger *logger,
					     struct ftrace_regs *fregs,
					     const struct branch_log_frame *frame)
{
	struct bpf_branch_log *log = branch_log_get(logger, NULL);
	u32 mode = log ? READ_ONCE(log->mode) : BPF_BRANCH_LOG_OFF;
	bool program = mode == BPF_BRANCH_LOG_PROGRAM;

	if (likely(branch_log_is_on(mode)))
		program = !branch_log_write_return(logger, log, frame->cookie, fregs, frame->call);

	branch_log_put();
	return program;
}

void branch_log_return(struct ftrace_graph_ret *trace, struct fgraph_ops *gops,
		       struct ftrace_regs *fregs)
{
	struct branch_logger *logger = container_of(gops, struct branch_logger, gops);
	struct branch_log_frame *frame;
	struct branch_log_link *link;
	u64 cookie;
	bool open;
	int size;

	/* The call may be older than the logger, and its frame that of a user that has gone. */
	frame = fgraph_retrieve_data(gops->idx, &size);
	if (unlikely(!frame || size != sizeof(*frame) ||
		     frame->tag >> BRANCH_LOG_FLAG_BITS != logger->serial))
		return;

	open = ((frame->tag & BRANCH_LOG_CLOSES_GATE) || fgraph_gate_is_open(gops)) &&
	       branch_log_follows(logger, current);
	branch_log_begin_hit(logger);

	if (branch_log_rcu_watches() &&
	    unlikely((frame->tag & BRANCH_LOG_BY_PROGRAM) ||
		     branch_log_leave(logger, fregs, frame))) {
		link = branch_log_find(logger, trace->func, &cookie);
		if (link)
			link->fp->exit_handler(link->fp, trace->func,
					       ftrace_regs_get_instruction_pointer(fregs), fregs,
					       &frame->session);
	}

	branch_log_end_hit(logger, open);
}
