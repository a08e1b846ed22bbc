// SPDX-License-Identifier: GPL-2.0
/*
 * Branch logs: what the kernel writes, and for which tasks.
 */
#include "branch_logs.h"
#include "branch_test.h"

#define AUTO		BPF_BRANCH_LOG_AUTO
#define KEPT		(AUTO | BPF_BRANCH_LOG_KEEP_ALL)
#define DECLARE_FD(name)	int (name) __attribute__((cleanup(close_fd))) = -1

enum { CALLER, TARGET };

/* The hits of one call of bpf_branches_caller(), if all stay. */
enum { IN_CALLER, CALLER_ARGUMENTS, IN_TARGET, TARGET_ARGUMENTS, OUT_TARGET, OUT_CALLER, NR_HITS };

static const char * const names[] = { "bpf_branches_caller", "bpf_branches_target" };
static struct branch_logs *skel;
static struct log_value value;
static const struct bpf_branch_log_hit *hits[LOG_ITEMS];

static void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static int attach(struct branch_logs *logs, __u64 caller, __u64 target)
{
	int link = link_logs(logs, map_of_logs(logs), 0, names,
			     (__u64 []) { caller | CALLER, target | TARGET }, 2);

	ASSERT_GE(link, 0, "link");
	ASSERT_EQ(follow_self(logs, true), 0, "follow");
	return link;
}

static struct bpf_branch_log log_in(enum bpf_branch_log_mode mode)
{
	return (struct bpf_branch_log) { mode, offsetof(struct log_value, items) };
}

static void set_log(struct branch_logs *logs, struct bpf_branch_log log)
{
	value = (struct log_value) { log };
	ASSERT_OK(copy_log(logs, &value, true), "write the log");
	logs->bss->runs = 0;
	logs->bss->returns = 0;
}

/* Return: how many hits the log has from its item @first on. */
static int read_hits(struct branch_logs *logs, int first)
{
	int nr = 0;

	ASSERT_OK(copy_log(logs, &value, false), "read the log");
	for (int i = first; i < value.log.nr && i < LOG_ITEMS; i += 1 + value.items[i].hit.nr)
		hits[nr++] = &value.items[i].hit;

	return nr;
}

static int call_with(struct bpf_branch_log log)
{
	set_log(skel, log);
	call_target(BRANCHES_IN_TASK);
	return read_hits(skel, log.nr);
}

static int index_of(const struct bpf_branch_log_hit *hit)
{
	return (const union bpf_branch_log_item *)hit - value.items;
}

/* Is @path before @hit, but for the call or the return and their thunks? */
static bool has_path(const struct bpf_branch_log_hit *hit, const struct branch_path *path)
{
	struct stack stack;

	stack_from(&stack, hit + 1, hit->nr * ENTRY_SIZE);
	return find_path(&stack, path) >= 0 && find_path(&stack, path) <= 3;
}

/* The caller takes few branches after the target's return, so that piece must reach back to it. */
static bool has_whole_path(void)
{
	const struct perf_branch_entry *last = (const void *)(hits[OUT_CALLER] + 1);

	return !machine.kernel ||
	       (has_path(hits[IN_TARGET], &machine.layout.caller) &&
		has_path(hits[OUT_TARGET], &machine.layout.target) && hits[OUT_CALLER]->nr &&
		last[hits[OUT_CALLER]->nr - 1].to == hits[IN_TARGET]->value);
}

/* Each of the two functions fills the recorder before its path, so no snapshot has both. */
static void whole_path(void)
{
	static const int kinds[] = {
		BPF_BRANCH_LOG_ENTRY, BPF_BRANCH_LOG_ARGUMENTS, BPF_BRANCH_LOG_ENTRY,
		BPF_BRANCH_LOG_ARGUMENTS, BPF_BRANCH_LOG_RETURN, BPF_BRANCH_LOG_RETURN
	};
	struct bpf_branch_log log = log_in(BPF_BRANCH_LOG_ON);
	int good = 0;
	DECLARE_FD(link);

	link = attach(skel, KEPT, KEPT);
	log.first = 1000;
	for (int i = 0; i < TRIES; i++) {
		if (!ASSERT_EQ(call_with(log), NR_HITS, "hits"))
			return;
		good += has_whole_path();
	}

	ASSERT_GE(good, GOOD_TRIES, "logs with both paths");
	ASSERT_EQ(skel->bss->runs, 0, "runs of the program");
	for (int i = 0; i < NR_HITS; i++) {
		ASSERT_EQ(hits[i]->kind, kinds[i], "kind");
		ASSERT_EQ(hits[i]->function, i >= IN_TARGET && i <= OUT_TARGET, "function");
	}

	ASSERT_EQ(hits[OUT_TARGET]->entry, 1000 + index_of(hits[IN_TARGET]), "entry of the target");
	ASSERT_EQ(hits[OUT_CALLER]->entry, 1000, "entry of the caller");
	ASSERT_TRUE(in_symbol(hits[IN_TARGET]->value, names[CALLER]), "return address");
}

/* The caller returns 0. */
static void folding(void)
{
	static const struct {
		__u64 keep;
		bool kept;
	} rules[] = {
		{ 0, false },
		{ BPF_BRANCH_LOG_KEEP_ERRNO | BPF_BRANCH_LOG_KEEP_ONE, false },
		{ BPF_BRANCH_LOG_KEEP_BOOL, true },
		{ BPF_BRANCH_LOG_KEEP_ERR_OR_NULL, true },
	};

	for (int i = 0; i < ARRAY_SIZE(rules); i++) {
		DECLARE_FD(link);

		link = attach(skel, AUTO | rules[i].keep, KEPT);
		if (ASSERT_EQ(call_with(log_in(BPF_BRANCH_LOG_ON)), rules[i].kept ? NR_HITS : 2,
			      "hits") && !rules[i].kept) {
			ASSERT_EQ(hits[1]->kind, BPF_BRANCH_LOG_FOLDED, "kind");
			ASSERT_EQ(hits[1]->nr, 0, "branches of a folded return");
		}
	}
}

static void modes(void)
{
	DECLARE_FD(link);

	link = attach(skel, KEPT, KEPT);
	ASSERT_EQ(call_with(log_in(BPF_BRANCH_LOG_OFF)), 0, "hits while off");
	ASSERT_EQ(skel->bss->runs, 0, "runs while off");
	ASSERT_EQ(call_with(log_in(BPF_BRANCH_LOG_PROGRAM)), 0, "hits for the program");
	ASSERT_EQ(skel->bss->runs, 4, "runs for the program");

	close_fd(&link);
	link = attach(skel, 0, KEPT);
	ASSERT_EQ(call_with(log_in(BPF_BRANCH_LOG_ON)), 3, "hits of the target");
	ASSERT_EQ(skel->bss->runs, 2, "runs for the caller");
}

static void brief(void)
{
	DECLARE_FD(link);

	link = attach(skel, AUTO, 0);
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(call_with(log_in(BPF_BRANCH_LOG_BRIEF)), 2, "hits");
		ASSERT_EQ(skel->bss->runs, 0, "runs inside the call");
	}

	call_with(log_in(BPF_BRANCH_LOG_ON));
	ASSERT_EQ(skel->bss->runs, 2, "runs in the other mode");

	close_fd(&link);
	link = attach(skel, KEPT, KEPT);
	ASSERT_EQ(call_with(log_in(BPF_BRANCH_LOG_BRIEF)), NR_HITS, "hits of calls that may stay");
}

/* What does not fit goes to the program, and nothing is written. */
static void full(void)
{
	const __u32 start = offsetof(struct log_value, items), room = LOG_ITEMS - machine.depth - 4;
	const struct {
		__u32 offset, first, nr;
	} logs[] = {
		{ start, 0, room + 1 }, { start, 0, -1 }, { -8, 0, 0 }, { start + 1, 0, 0 },
		{ start, 1 << 25, 0 },
	};
	struct bpf_branch_log log = log_in(BPF_BRANCH_LOG_ON);
	struct bpf_branch_log_call call;
	DECLARE_FD(link);

	link = attach(skel, KEPT, KEPT);
	for (int i = 0; i < ARRAY_SIZE(logs); i++) {
		log.offset = logs[i].offset;
		log.first = logs[i].first;
		log.nr = logs[i].nr;
		call_with(log);
		ASSERT_EQ(skel->bss->runs, 4, "runs");
		ASSERT_MEMEQ(&value, &(struct log_value) { log }, sizeof(value), "log");
	}

	log = log_in(BPF_BRANCH_LOG_ON);
	log.nr = room;
	ASSERT_EQ(call_with(log), 2, "hits of the last entry that fits");
	ASSERT_EQ(skel->bss->returns, 2, "returns that the program gets");
	memcpy(&call, &skel->bss->session, sizeof(call));
	ASSERT_EQ(call.entry + 0, room, "entry in the session cookie");
	ASSERT_EQ(call.resume, (__u32)hits[0]->value, "return address in the session cookie");
}

static void run_child(void)
{
	pid_t child = fork();

	if (!child)
		_exit(call_target(BRANCHES_IN_TASK));
	ASSERT_EQ(waitpid(child, NULL, 0), child, "child");
}

static void followers(void)
{
	DECLARE_LINK(other);
	DECLARE_FD(link);

	ASSERT_EQ(follow_self(skel, true), -ENOENT, "follow without a link");
	link = attach(skel, 0, 0);
	skel->bss->runs = 0;
	run_child();
	ASSERT_EQ(skel->bss->runs, 4, "runs for a child");

	ASSERT_EQ(follow_self(skel, false), 1, "stop following");
	call_target(BRANCHES_IN_TASK);
	run_child();
	ASSERT_EQ(skel->bss->runs, 4, "runs for bystanders");

	/* The gate must not keep a task from another user, nor that user open it. */
	other = bpf_program__attach(skel->progs.ungated);
	skel->bss->other_runs = 0;
	call_target(BRANCHES_IN_TASK);
	ASSERT_EQ(skel->bss->other_runs, 1, "runs of the other user");
	ASSERT_EQ(skel->bss->runs, 4, "runs beside the other user");
}

/* Return: how often the tracepoint has fired for a call of the target, and the read before it. */
static int count_exits(struct event *exits)
{
	__u64 before = event_read(exits).value;

	call_target(BRANCHES_IN_TASK);
	return event_read(exits).value - before;
}

static void system_calls(void)
{
	struct perf_event_attr attr = tracepoint_attr("bpf_branch_log/followed_sys_exit", 0);
	struct bpf_branch_log log = log_in(BPF_BRANCH_LOG_ON);
	DECLARE_EVENT(exits);
	DECLARE_FD(link);

	attr.sample_type = 0;
	attr.sample_period = 0;
	ASSERT_OK(event_open(&exits, attr), "open the tracepoint");
	link = attach(skel, KEPT, KEPT);
	set_log(skel, log);
	ASSERT_EQ(count_exits(&exits), 2, "exits");

	log.ignored_syscalls[__NR_ioctl / 64] = 1ULL << __NR_ioctl % 64;
	ASSERT_EQ(call_with(log), 0, "hits in an ignored call");
	ASSERT_EQ(count_exits(&exits), 1, "exits beside an ignored call");
	ASSERT_EQ(call_with(log_in(BPF_BRANCH_LOG_ON)), NR_HITS, "hits afterwards");

	follow_self(skel, false);
	ASSERT_EQ(count_exits(&exits), 0, "exits of a bystander");
}

static void traced_twice(void)
{
	struct branch_logs *second = load_logs(false, false);
	int good = 0, links[2];

	if (!ASSERT_OK_PTR(second, "load"))
		return;

	links[0] = attach(skel, KEPT, KEPT);
	links[1] = attach(second, KEPT, KEPT);
	for (int i = 0; i < TRIES; i++) {
		set_log(second, log_in(BPF_BRANCH_LOG_ON));
		good += call_with(log_in(BPF_BRANCH_LOG_ON)) == NR_HITS && has_whole_path() &&
			read_hits(second, 0) == NR_HITS && has_whole_path();
	}

	ASSERT_GE(good, GOOD_TRIES, "pairs of whole logs");
	close(links[0]);
	set_log(second, log_in(BPF_BRANCH_LOG_ON));
	call_target(BRANCHES_IN_TASK);
	ASSERT_EQ(read_hits(second, 0), NR_HITS, "hits once the first has gone");
	close(links[1]);
	branch_logs__destroy(second);
}

static void shared_map(void)
{
	int map = map_of_logs(skel);
	DECLARE_FD(first);
	DECLARE_FD(second);

	first = link_logs(skel, map, 0, &names[CALLER], &(__u64) { KEPT | CALLER }, 1);
	ASSERT_EQ(follow_self(skel, true), 0, "follow");
	second = link_logs(skel, map, 0, &names[TARGET], &(__u64) { KEPT | TARGET }, 1);
	ASSERT_EQ(call_with(log_in(BPF_BRANCH_LOG_ON)), NR_HITS, "hits of both links");
	ASSERT_EQ(link_logs(skel, map, 0, names, &(__u64) { KEPT }, 1), -EEXIST, "duplicate");

	close_fd(&first);
	ASSERT_EQ(call_with(log_in(BPF_BRANCH_LOG_ON)), 3, "hits of the second link");
}

static int try_map(enum bpf_map_type type, __u32 key_size, __u32 value_size, __u32 flags)
{
	LIBBPF_OPTS(bpf_map_create_opts, opts, .map_flags = flags);
	DECLARE_FD(map);

	map = bpf_map_create(type, NULL, key_size, value_size, 1, &opts);
	ASSERT_GE(map, 0, "map");
	return link_logs(skel, map, 0, names, &(__u64) { KEPT }, 1);
}

static void refusals(void)
{
	int map = map_of_logs(skel), size = sizeof(value);
	__u64 cookie = KEPT;

	ASSERT_EQ(try_map(BPF_MAP_TYPE_ARRAY, 4, size, 0), -EINVAL, "array");
	ASSERT_EQ(try_map(BPF_MAP_TYPE_HASH, 4, size, 0), -EINVAL, "short key");
	ASSERT_EQ(try_map(BPF_MAP_TYPE_HASH, 8, 8, 0), -EINVAL, "short value");
	ASSERT_EQ(try_map(BPF_MAP_TYPE_HASH, 8, size, BPF_F_RDONLY_PROG), -EPERM, "read-only");
	ASSERT_EQ(link_logs(skel, -1, 0, names, &cookie, 1), -EBADF, "no map");
	ASSERT_EQ(link_logs(skel, map, 0, names, NULL, 1), -EINVAL, "no cookies");
	ASSERT_EQ(link_logs(skel, map, BPF_F_KPROBE_MULTI_RETURN, names, &cookie, 1), -EINVAL,
		  "another flag");
}

void serial_test_branch_log(void)
{
	DECLARE_EVENT(recorder);

	if (!branch_test_begin())
		return;

	skel = load_logs(true, false);
	if (ASSERT_OK_PTR(skel, "load") && ASSERT_OK(branch_load_symbols(), "symbols") &&
	    ASSERT_OK(event_open(&recorder, software_attr(PERF_COUNT_SW_DUMMY, 0, BR_ALL)),
		      "dummy event")) {
		RUN(whole_path);
		RUN(folding);
		RUN(modes);
		RUN(brief);
		RUN(full);
		RUN(followers);
		RUN(system_calls);
		RUN(traced_twice);
		RUN(shared_map);
		RUN(refusals);
	}

	event_close(&recorder);
	branch_logs__destroy(skel);
	branch_teardown();
}
