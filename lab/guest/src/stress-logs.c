// SPDX-License-Identifier: GPL-2.0
/*
 * The load on branch logs: tasks that fork, exec, migrate and exit while two links log them.
 */
#include <stdlib.h>
#include <sys/wait.h>

#include "branch_logs.h"
#include "stress.h"

#define CHILDREN	3

/* The program runs at the first, and starts the log afresh. */
static const char * const names[] = {
	"bpf_branches_caller", "bpf_branches_target", "begin_new_exec", "do_exit", "exit_files",
	"schedule", "handle_mm_fault", "sched_setaffinity", "wake_up_new_task", "hrtimer_interrupt",
};

static int attach(struct branch_logs *skel)
{
	__u64 cookies[ARRAY_SIZE(names)] = { 0 };
	int link;

	for (int i = 1; i < ARRAY_SIZE(names); i++)
		cookies[i] = i | BPF_BRANCH_LOG_AUTO | (i % 2 ? BPF_BRANCH_LOG_KEEP_ALL : 0);

	link = link_logs(skel, map_of_logs(skel), 0, names, cookies, ARRAY_SIZE(names));
	if (link < 0 || follow_self(skel, true))
		errx(1, "cannot make a link that keeps logs");
	return link;
}

static void check_log(struct branch_logs *skel)
{
	static struct log_value value;
	const struct bpf_branch_log_hit *hit = &value.items->hit;
	struct stack stack;

	/* An interrupt can add to the log while it is copied, so look only at the first hit. */
	call_target(BRANCHES_IN_TASK);
	if (copy_log(skel, &value, false) || value.log.first || !value.log.nr || hit->function != 1)
		return;
	if (hit->kind != BPF_BRANCH_LOG_ENTRY || hit->nr > machine.depth)
		errx(1, "a log begins with a wrong hit");

	stack_from(&stack, hit + 1, hit->nr * ENTRY_SIZE);
	check_stack("log", &stack, BR_ALL, true);
	count(totals->logs, 1);
}

/* Its links go while it still runs, so it must not keep them open. */
static void be_logged(const int *links)
{
	close(links[0]);
	close(links[1]);
	for (int i = pick(20); i; i--) {
		call_target(BRANCHES_IN_TASK + pick(3));
		migrate();
	}

	if (pick(2))
		execlp("true", "true", NULL);
	_exit(0);
}

void log_branches(void)
{
	struct branch_logs *skels[] = { load_logs(true, true), load_logs(false, true) };
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_DUMMY, 0, BR_ALL);
	struct event event;
	int links[2];

	attr.inherit = 1;
	if (!skels[0] || !skels[1] || event_open(&event, attr))
		errx(1, "cannot load the programs for logs, or start the recorder");

	links[0] = attach(skels[0]);
	links[1] = attach(skels[1]);
	while (running()) {
		int which = pick(2);

		for (int i = 0; i < CHILDREN; i++) {
			srandom(random());
			if (!fork())
				be_logged(links);
		}

		for (int i = 0; i < 10; i++)
			check_log(skels[i % 2]);

		/* A child may not have closed its copy yet, and the link then goes later. */
		close(links[which]);
		while (wait(NULL) > 0)
			;
		links[which] = attach(skels[which]);
		migrate();
		rest(100);
	}
}
