// SPDX-License-Identifier: GPL-2.0
/*
 * Finding functions and tracepoints in BTF, and attaching to them.
 */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "branchsnap.h"
#include "branchsnap.skel.h"

#define TRACEPOINT_PREFIX	"btf_trace_"

struct probe *probes;

static int nr_probes;
static struct branchsnap *skel;

/* What became of the names that one pattern matched. */
struct outcome {
	int attached, refused, cannot_fail, error;
};

/* Return: the ring buffer's map. */
int load_programs(bool holds)
{
	DECLARE_LIBBPF_OPTS(bpf_test_run_opts, run);

	skel = branchsnap__open();
	if (!skel)
		die_errno("cannot open the BPF programs");

	skel->rodata->have_holds = holds;
	skel->rodata->whole_system = !options.command && !options.pid;
	skel->rodata->errors_only = options.errors_only;
	skel->rodata->wanted_errno = options.wanted_errno;

	bpf_program__set_autoload(skel->progs.on_return, options.trigger == ON_RETURN);
	bpf_program__set_autoload(skel->progs.on_entry, options.trigger == ON_ENTRY);
	bpf_program__set_autoload(skel->progs.on_tracepoint, options.trigger == ON_TRACEPOINT);
	bpf_program__set_autoload(skel->progs.follow_fork, options.command);
	bpf_program__set_autoload(skel->progs.follow_exec, options.command);
	bpf_program__set_autoattach(skel->progs.on_return, false);
	bpf_program__set_autoattach(skel->progs.on_entry, false);

	if (branchsnap__load(skel) ||
	    bpf_prog_test_run_opts(bpf_program__fd(skel->progs.learn_namespace), &run) ||
	    branchsnap__attach(skel))
		die_errno("cannot load the BPF programs, which need CONFIG_DEBUG_INFO_BTF");

	return bpf_map__fd(skel->maps.records);
}

void mark_process(pid_t pid, enum mark mark)
{
	int pidfd = syscall(SYS_pidfd_open, pid, 0);

	if (pidfd < 0 || bpf_map_update_elem(bpf_map__fd(skel->maps.marks), &pid, &mark, 0))
		die_errno("cannot follow %d, which must be a running process, not a thread", pid);
	close(pidfd);
}

static enum result_kind kind_of(const struct btf *btf, const struct btf_type *func)
{
	int id = btf__resolve_type(btf, btf__type_by_id(btf, func->type)->type);
	const struct btf_type *type = btf__type_by_id(btf, id);

	if (id <= 0 || btf_is_composite(type))
		return RESULT_NONE;
	if (btf_is_ptr(type) || type->size == sizeof(__u64))
		return RESULT_LONG;
	if (type->size == sizeof(bool))
		return RESULT_BOOL;
	if (btf_is_int(type) && !(btf_int_encoding(type) & BTF_INT_SIGNED))
		return RESULT_UNSIGNED;

	return RESULT_INT;
}

/* A tracing program is loaded for one function, so each gets a copy of the template. */
static int attach_function(int module_fd, int id, __u64 cookie)
{
	const struct bpf_program *template = options.trigger == ON_RETURN ? skel->progs.on_return :
									    skel->progs.on_entry;
	enum bpf_attach_type type = bpf_program__expected_attach_type(template);
	DECLARE_LIBBPF_OPTS(bpf_prog_load_opts, load, .expected_attach_type = type,
			    .attach_btf_id = id,
			    .attach_btf_obj_fd = module_fd);
	DECLARE_LIBBPF_OPTS(bpf_link_create_opts, create, .tracing.cookie = cookie);
	int program, link;

	program = bpf_prog_load(BPF_PROG_TYPE_TRACING, "branchsnap", "GPL",
				bpf_program__insns(template), bpf_program__insn_cnt(template),
				&load);
	if (program < 0)
		return program;

	link = bpf_link_create(program, 0, type, &create);
	close(program);
	return link;
}

static int attach_tracepoint(const char *name, __u64 cookie)
{
	LIBBPF_OPTS(bpf_raw_tp_opts, open, .tp_name = name, .cookie = cookie);

	return bpf_raw_tracepoint_open_opts(bpf_program__fd(skel->progs.on_tracepoint), &open);
}

/* The name of the function or tracepoint that @type stands for, if it is what we trace. */
static const char *name_of(const struct btf *btf, const struct btf_type *type)
{
	const char *name = btf__name_by_offset(btf, type->name_off);
	size_t skip = strlen(TRACEPOINT_PREFIX);

	if (options.trigger != ON_TRACEPOINT)
		return btf_is_func(type) ? name : NULL;

	return btf_is_typedef(type) && !strncmp(name, TRACEPOINT_PREFIX, skip) ? name + skip : NULL;
}

static const char *without_prefix(const char *pattern)
{
	return strchr(pattern, ':') ? strchr(pattern, ':') + 1 : pattern;
}

/* The prefix of a function is its module.  That of a tracepoint, its system, is not in BTF. */
static bool matches(const char *pattern, const char *module, const char *name)
{
	const char *glob = without_prefix(pattern);

	if (glob != pattern && options.trigger != ON_TRACEPOINT &&
	    (strncmp(pattern, module, glob - pattern - 1) || module[glob - pattern - 1]))
		return false;

	return !fnmatch(glob, name, 0);
}

static struct outcome attach_one(const struct btf *btf, int module_fd, int id, const char *name)
{
	struct probe probe = {};
	__u64 cookie;

	if (options.trigger == ON_RETURN)
		probe.kind = kind_of(btf, btf__type_by_id(btf, id));
	if (options.errors_only && probe.kind < RESULT_INT)
		return (struct outcome) { .cannot_fail = 1 };

	cookie = (__u64)probe.kind << COOKIE_KIND_SHIFT | nr_probes;
	probe.link = options.trigger == ON_TRACEPOINT ? attach_tracepoint(name, cookie) :
							attach_function(module_fd, id, cookie);
	if (probe.link == -EMFILE)
		die("too many functions match: narrow the glob, or raise 'ulimit -n'");
	if (probe.link < 0)
		return (struct outcome) { .refused = 1, .error = -probe.link };

	probe.name = must(strdup(name));
	probes = must(reallocarray(probes, nr_probes + 1, sizeof(probe)));
	probes[nr_probes++] = probe;
	return (struct outcome) { .attached = 1 };
}

static void attach_matches(const struct btf *btf, const char *module, int module_fd,
			   struct outcome *outcomes)
{
	const struct btf *base = btf__base_btf(btf);

	for (__u32 id = base ? btf__type_cnt(base) : 1; id < btf__type_cnt(btf); id++) {
		const char *name = name_of(btf, btf__type_by_id(btf, id));
		struct outcome one = {};
		bool tried = false;

		for (int i = 0; name && i < options.nr_patterns; i++) {
			if (!matches(options.patterns[i], module, name))
				continue;
			if (!tried)
				one = attach_one(btf, module_fd, id, name);
			tried = true;

			outcomes[i].attached += one.attached;
			outcomes[i].refused += one.refused;
			outcomes[i].cannot_fail += one.cannot_fail;
			outcomes[i].error = one.error ?: outcomes[i].error;
		}
	}
}

static void attach_in_modules(struct btf *vmlinux, struct outcome *outcomes)
{
	for (__u32 id = 0; !bpf_btf_get_next_id(id, &id);) {
		char name[64] = "";
		struct bpf_btf_info info = { .name = (uintptr_t)name, .name_len = sizeof(name) };
		int fd = bpf_btf_get_fd_by_id(id);
		__u32 size = sizeof(info);
		struct btf *btf = NULL;

		if (!bpf_btf_get_info_by_fd(fd, &info, &size) && info.kernel_btf &&
		    strcmp(name, "vmlinux"))
			btf = btf__load_from_kernel_by_id_split(id, vmlinux);
		if (btf)
			attach_matches(btf, name, fd, outcomes);

		btf__free(btf);
		close(fd);
	}
}

static void check_outcome(const char *pattern, const struct outcome *outcome)
{
	if (outcome->attached && outcome->refused)
		warnx("skipping %d matches of '%s' that cannot be traced", outcome->refused,
		      pattern);
	if (outcome->attached)
		return;

	if (outcome->refused)
		die("the kernel cannot trace '%s' (%s): trace its caller", pattern,
		    strerror(outcome->error));
	if (outcome->cannot_fail)
		die("'%s' does not return an errno: add --all to see every call", pattern);
	if (options.trigger == ON_TRACEPOINT)
		die("no tracepoint matches '%s': see 'perf list', or use --entry for a system call",
		    pattern);

	load_kallsyms();
	if (ksym_named(without_prefix(pattern), '.') || ksym_named(pattern, '\0'))
		die("'%s' cannot be traced, as it has no BTF: trace its caller", pattern);
	die("no kernel function matches '%s': %s", pattern,
	    "if it was inlined, trace its caller; if it is in a module, load that");
}

void attach_probes(void)
{
	struct outcome *outcomes = must(calloc(options.nr_patterns, sizeof(*outcomes)));
	struct btf *vmlinux = btf__load_vmlinux_btf();

	if (!vmlinux)
		die_errno("cannot read the kernel's BTF, which needs CONFIG_DEBUG_INFO_BTF");

	attach_matches(vmlinux, "vmlinux", 0, outcomes);
	attach_in_modules(vmlinux, outcomes);
	for (int i = 0; i < options.nr_patterns; i++)
		check_outcome(options.patterns[i], &outcomes[i]);

	btf__free(vmlinux);
	free(outcomes);
}

void detach_probes(void)
{
	for (int i = 0; i < nr_probes; i++)
		close(probes[i].link);
}

__u64 dropped_records(void)
{
	return skel->bss->dropped;
}
