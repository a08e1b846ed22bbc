// SPDX-License-Identifier: GPL-2.0
/*
 * Attaching to the functions and tracepoints that the user has named.
 */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fnmatch.h>
#include <unistd.h>

#include "capture/internal.h"
#include "branchsnap.skel.h"

#define TRACEPOINT_PREFIX	"btf_trace_"
/* A trampoline wastes fewer entries than kprobe.multi, but each takes a while to attach. */
#define MAX_TRAMPOLINES		500

struct probe *probes;

static const struct request *request;
static enum tracer tracer;
static int nr_probes;
static struct bpf_link *multi_link;

/* What became of the names that each pattern matched. */
static struct outcome {
	int attached, denied, cannot_fail, error;
	const char *loading;
} *outcomes;

static union cookie add_probe(const char *name, enum result_kind kind, int function)
{
	probes = grow(probes, nr_probes, sizeof(*probes));
	probes[nr_probes] = (struct probe) { name, kind, function, -1, -1 };
	return (union cookie) { .index = nr_probes++, .kind = kind };
}

static union cookie cookie_of(int probe)
{
	if (tracer)
		return cookie_for(probes[probe].function);

	return (union cookie) { .index = probe, .kind = probes[probe].kind };
}

/*
 * A tracing program is loaded for one function, so each gets a copy of the @template.
 *
 * Return: the file descriptor of its link.  That and the copy's, in @program, may be negative.
 */
int attach_copy(struct bpf_program *template, const struct function *function, union cookie cookie,
		int *program)
{
	enum bpf_attach_type type = bpf_program__expected_attach_type(template);

	LIBBPF_OPTS(bpf_prog_load_opts, load, .expected_attach_type = type,
		    .attach_btf_id = function->btf_id, .attach_btf_obj_fd = function->btf_fd);
	LIBBPF_OPTS(bpf_link_create_opts, create, .tracing.cookie = cookie.all);

#if LIBBPF_MAJOR_VERSION > 1 || LIBBPF_MINOR_VERSION >= 8
	*program = bpf_program__clone(template, &load);
#else
	*program = bpf_prog_load(BPF_PROG_TYPE_TRACING, bpf_program__name(template), "GPL",
				 bpf_program__insns(template), bpf_program__insn_cnt(template),
				 &load);
#endif
	return *program < 0 ? *program : bpf_link_create(*program, 0, type, &create);
}

/* kprobe.multi goes by address, so it also takes namesakes and the compiler's clones. */
static bool attach_the_rest(void)
{
	unsigned long *addrs = must(calloc(nr_probes + 1, sizeof(*addrs)));
	__u64 *cookies = must(calloc(nr_probes + 1, sizeof(*cookies)));

	LIBBPF_OPTS(bpf_kprobe_multi_opts, multi, .addrs = addrs, .cookies = cookies,
		    .retprobe = request->mode == MODE_RETURN);

	for (int i = 0; i < nr_probes; i++) {
		if (probes[i].link >= 0)
			continue;
		addrs[multi.cnt] = probe_address(functions[probes[i].function].site);
		cookies[multi.cnt++] = cookie_of(i).all;
	}

	if (multi.cnt && multi.retprobe)
		check_return_probes(multi.cnt);
	if (multi.cnt && tracer != TRACER_PERF)
		multi_link = bpf_program__attach_kprobe_multi_opts(multi.retprobe ?
								   skel->progs.on_returns :
								   skel->progs.on_entries,
								   NULL, &multi);

	free(addrs);
	free(cookies);
	return multi_link || !multi.cnt;
}

/* Return: how many probes are left without a trampoline. */
static int attach_trampolines(void)
{
	int left = 0;

	for (int i = 0; i < nr_probes; i++) {
		if (probes[i].link < 0 && functions[probes[i].function].btf_id)
			probes[i].link = attach_copy(request->mode == MODE_RETURN ?
						     skel->progs.on_return : skel->progs.on_entry,
						     &functions[probes[i].function], cookie_of(i),
						     &probes[i].program);
		left += probes[i].link < 0;
	}

	return left;
}

static const char *without_prefix(const char *pattern)
{
	return strchr(pattern, ':') ? strchr(pattern, ':') + 1 : pattern;
}

static bool matches_prefix(const char *pattern, const char *prefix)
{
	const char *rest = without_prefix(pattern);

	return rest == pattern || !fnmatch(strndupa(pattern, rest - pattern - 1), prefix, 0);
}

/* A function's name also stands for its clones, such as name.isra.0. */
static bool matches_function(const char *pattern, const struct function *function)
{
	const char *glob = without_prefix(pattern), *name = function->name;

	return matches_prefix(pattern, function->module) &&
	       (!fnmatch(glob, name, 0) ||
		(strchr(name, '.') && !fnmatch(glob, strndupa(name, strcspn(name, ".")), 0)));
}

static bool can_return_wanted(enum result_kind kind)
{
	if (request->mode != MODE_RETURN || request->wanted == WANT_ALL)
		return true;

	return request->wanted == WANT_ZERO ? kind != RESULT_NONE : kind >= RESULT_INT;
}

static void find_functions(void)
{
	for (struct function *function = functions; function < functions + nr_functions;
	     function++) {
		bool wanted = false;

		for (int i = 0; i < request->nr_names; i++) {
			if (!matches_function(request->names[i], function))
				continue;

			if (is_denied(function->name,
				      !tracer && !strpbrk(request->names[i], "*?["))) {
				outcomes[i].denied++;
			} else if (!can_return_wanted(function->kind)) {
				outcomes[i].cannot_fail++;
			} else if (function->loading) {
				outcomes[i].loading = function->module;
			} else {
				outcomes[i].attached++;
				wanted = true;
			}
		}

		if (wanted)
			add_probe(function->name,
				  request->mode == MODE_RETURN ? function->kind : RESULT_NONE,
				  function - functions);
	}
}

/* kprobe.session sees the returns of named functions as it does all others. */
static void attach_functions(void)
{
	int left = 0;

	find_functions();
	if (tracer != TRACER_SESSION && nr_probes <= MAX_TRAMPOLINES)
		attach_trampolines();
	if (tracer != TRACER_SESSION && !attach_the_rest())
		left = attach_trampolines();

	for (int i = 0; i < nr_probes; i++) {
		functions[probes[i].function].probed = !left || probes[i].link >= 0;
		functions[probes[i].function].named = tracer && (!left || probes[i].link >= 0);
	}

	if (left && left == nr_probes)
		die("the kernel cannot trace these functions: name a caller, or %s",
		    "boot a kernel that has CONFIG_FPROBE");
	if (left)
		warnx("skipping %d functions that the kernel cannot trace without CONFIG_FPROBE",
		      left);
}

/* BTF does not say which system a tracepoint is in. */
static bool matches_tracepoint(const char *pattern, const char *name)
{
	static char *events;
	static size_t size;

	if (fnmatch(without_prefix(pattern), name, 0))
		return false;
	if (without_prefix(pattern) == pattern)
		return true;

	if (!events) {
		FILE *file = fdopen(open_in_tracefs("available_events"), "r");

		if (!file || getdelim(&events, &size, '\0', file) < 0)
			die_errno("cannot list the tracepoints' systems");
		fclose(file);
	}

	/* SYSTEM:NAME */
	for (char *line = events, *colon; (colon = strchr(line, ':'));) {
		char *end = strchrnul(colon, '\n');

		if (end - colon - 1 == (long)strlen(name) &&
		    !strncmp(colon + 1, name, strlen(name)) &&
		    matches_prefix(pattern, strndupa(line, colon - line)))
			return true;
		line = end + !!*end;
	}

	return false;
}

static void attach_tracepoint(const char *name)
{
	struct probe *probe = NULL;

	for (int i = 0; i < request->nr_names; i++) {
		if (!matches_tracepoint(request->names[i], name))
			continue;

		if (!probe) {
			LIBBPF_OPTS(bpf_raw_tp_opts, open, .tp_name = name,
				    .cookie = add_probe(must(strdup(name)), RESULT_NONE, -1).all);
			int program = bpf_program__fd(skel->progs.on_tracepoint);

			probe = &probes[nr_probes - 1];
			probe->link = bpf_raw_tracepoint_open_opts(program, &open);
		}

		if (probe->link >= 0)
			outcomes[i].attached++;
		else
			outcomes[i].error = -probe->link;
	}
}

static void attach_tracepoints(const struct btf *btf, const char *module, int fd)
{
	const struct btf *base = btf__base_btf(btf);
	size_t skip = strlen(TRACEPOINT_PREFIX);

	for (__u32 id = base ? btf__type_cnt(base) : 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *name = btf__name_by_offset(btf, type->name_off);

		if (btf_is_typedef(type) && !strncmp(name, TRACEPOINT_PREFIX, skip))
			attach_tracepoint(name + skip);
	}
}

/* Only warn about functions that cannot be traced.  A misspelt name is fatal, lest it be missed. */
static void check_outcome(const char *pattern, const struct outcome *outcome)
{
	const struct ksym *ksym;
	const char *name;

	if (outcome->denied)
		warnx("skipping %d matches of '%s' that tracers themselves call: trace a caller",
		      outcome->denied, pattern);
	if (outcome->error)
		warnx("the kernel cannot trace some of '%s': %s", pattern,
		      strerror(outcome->error));
	if (outcome->loading)
		warnx("skipping '%s' in %s, which is still being loaded: try again after that",
		      pattern, outcome->loading);
	if (outcome->attached || outcome->denied || outcome->error || outcome->loading)
		return;

	if (outcome->cannot_fail)
		die("'%s' does not return %s: add --all to see every call", pattern,
		    request->wanted == WANT_ZERO ? "anything" : "an errno");
	if (request->mode == MODE_TRACEPOINT)
		die("no tracepoint matches '%s': see 'perf list', or use --entry for a system call",
		    pattern);

	name = without_prefix(pattern);
	ksym = ksym_named(name, '\0', NULL) ?: ksym_named(name, '.', NULL);
	if (!ksym || !matches_prefix(pattern, ksym->object->name))
		die("no kernel function matches '%s': %s", pattern,
		    "if it was inlined, trace its caller; if it is in a module, load that");

	warnx("ftrace cannot see '%s': trace its caller, or name no function", pattern);
}

/* With a tracer for @logs, the named functions become their roots. */
void attach_probes(const struct request *to_capture, enum tracer logs)
{
	int attached = 0;

	tracer = logs;
	request = to_capture;
	outcomes = must(calloc(request->nr_names, sizeof(*outcomes)));
	if (request->mode == MODE_TRACEPOINT)
		visit_btfs(attach_tracepoints);
	else
		attach_functions();

	for (int i = 0; i < request->nr_names; i++) {
		check_outcome(request->names[i], &outcomes[i]);
		attached += outcomes[i].attached;
	}
	if (!attached)
		die("nothing is left to trace");
}

/* The kernel can preempt these programs, and skips them for other tasks meanwhile. */
__u64 count_probe_misses(void)
{
	__u64 misses = count_misses(bpf_program__fd(skel->progs.on_tracepoint)) +
		       count_misses(bpf_program__fd(skel->progs.on_returns)) +
		       count_misses(bpf_program__fd(skel->progs.on_entries));

	for (int i = 0; i < nr_probes; i++)
		misses += count_misses(probes[i].program);

	return misses;
}

void detach_probes(void)
{
	for (int i = 0; i < nr_probes; i++)
		close(probes[i].link);
	bpf_link__destroy(multi_link);
}
