/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the tool's files share.  A failed system call passes through them in this order:
 *
 *	syscalls.bpf.h	logs its calls and branches in the kernel, and sends the log
 *	main.c		reads the BPF ring buffer
 *	syscalls.c	puts the log together
 *	explain.c	finds the check that failed, with the files listed in explain.h
 *	report.c	chooses when to print the failure, and in how much detail
 *	answer.c	prints it, with the source lines that lines.c finds
 *
 * A call of a function that the user has named goes from probes.bpf.h through main.c and
 * path.c to print.c or json.c.  A deadly signal does the same from syscalls.bpf.h.  The
 * other files set up the tracing, or look up code, symbols and debug info.
 *
 * Read record.h first: it defines recorder, hold, record, log and page.
 */
#ifndef BRANCHSNAP_H
#define BRANCHSNAP_H

#include <err.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>

#include "record.h"

#define VERSION			"1.1"

/* The statuses of env(1) and timeout(1), which a command is unlikely to use itself. */
#define EXIT_TOOL		125
#define EXIT_CANNOT_RUN		126
#define EXIT_NOT_FOUND		127

#define die(...)		errx(EXIT_TOOL, __VA_ARGS__)
#define die_errno(...)		err(EXIT_TOOL, __VA_ARGS__)

#define fallthrough		__attribute__((__fallthrough__))

#define COLUMNS			100

#define REASON_OFF \
	"the branch recorder was off, as it is in a setuid program and on a core that has none"

static inline void *must(void *allocated)
{
	if (!allocated)
		die("out of memory");
	return allocated;
}

/* Make room for one more in an array of @nr elements, which only grow() may allocate. */
static inline void *grow(void *array, size_t nr, size_t size)
{
	return nr & (nr - 1) ? array : must(reallocarray(array, 2 * nr + 1, size));
}

static inline int compare(__u64 a, __u64 b)
{
	return (a > b) - (a < b);
}

/* options.c */

enum trigger { ON_RETURN, ON_ENTRY, ON_TRACEPOINT };

extern struct options {
	char **patterns;
	int nr_patterns;
	char **command;
	pid_t pid;
	enum trigger trigger;
	bool explain;		/* trace system calls; the patterns, if any, name them */
	int wanted;		/* an errno, or WANT_* */
	unsigned long count;
	__u64 filter;
	const char *kernel_dir;
	bool branches;
	bool source;
	bool json;
} options;

void parse_options(int argc, char **argv);
void choose_mode(bool explain);
void print_filter(FILE *out, __u64 filter);

/* errnos.c */

const char *errno_name(__s64 result);
int errno_named(const char *name);
bool is_routine(__s64 result);

/* recorder.c */

bool kernel_has_holds(void);
void start_recorder(void);
const char *try_recorder(bool holds, bool *user);
void record_process(pid_t pid, int program);

/* programs.c */

extern struct branchsnap *skel;

int load_programs(bool holds, bool lines, bool faults);
void mark_process(pid_t pid, enum mark mark);
bool read_kernel(__u64 addr, void *chunk);
void start_programs(void);
void stop_programs(void);
__u64 dropped_records(void);

/* kallsyms.c */

struct ksym {
	__u64 addr, end;
	char *name;
	const char *module;	/* NULL for vmlinux */
	int role;		/* a cache for ksym_role() */
};

void load_kallsyms(void);
void outdate_kallsyms(void);
void update_kallsyms(void);
const struct ksym *ksym_at(__u64 addr);
const struct ksym *ksym_named(const char *prefix, char end);
const char *source_name(const char *symbol);
bool same_function(__u64 a, __u64 b);
bool is_exported(__u64 addr);
__u64 syscall_function(unsigned int number);

/* roles.c */

/* A ROLE says what a symbol's code is for: ordinary code, or machinery to see through. */
enum role {
	ROLE_CODE = 1,
	ROLE_PADDING,		/* before a function; calls may enter there */
	ROLE_RETURN_THUNK,
	ROLE_INDIRECT_THUNK,
	ROLE_SAVES_REGISTERS,	/* called from inline assembly; clobbers no register */
	ROLE_INTERRUPT,		/* an entry stub for interrupts or exceptions */
	ROLE_TRAMPOLINE,	/* a tracer's code, which traced code enters */
	ROLE_TRACER,		/* what trampolines call */
};

enum role ksym_role(const struct ksym *ksym);
bool is_denied(const char *name, bool named);

/* code.c */

enum role role_of(__u64 addr);
bool is_thunk(__u64 addr);

/* functions.c */

/* A kernel function that ftrace can see. */
struct function {
	__u64 site;		/* the address of ftrace's call in it */
	char *name;
	const char *module;	/* "vmlinux" if it is built in */
	enum result_kind kind;
	int btf_id, btf_fd;	/* 0 if BTF lacks it, or its name is not unique */
	bool logged;		/* its calls are in the logs of system calls */
};

extern struct function *functions;
extern int nr_functions;

struct btf;

void load_functions(void);
const struct function *function_at(__u64 addr, bool site);
void check_return_probes(size_t nr);
__u64 probe_address(__u64 site);
void visit_btfs(void (*visit)(const struct btf *btf, const char *module, int fd));
int open_tracefs(void);

/* probes.c */

/* A function or tracepoint that the user has named. */
struct probe {
	const char *name;
	enum result_kind kind;
	const struct function *function;	/* NULL for a tracepoint */
	int link;
};

extern struct probe *probes;

void attach_probes(void);
bool is_probed(__u64 addr);
void detach_probes(void);

/* syscalls.c */

bool names_syscalls(void);
void attach_syscalls(const char *reason);
bool take_page(const struct log_page *page);
void detach_syscalls(void);

/* mappings.c */

struct mapping {
	const char *file;
	pid_t pid;
	__u64 offset;		/* of the address that was asked for */
	int id_size;		/* 0 if its build ID is not known */
	const __u8 *id;
};

int watch_mappings(void);
void update_mappings(void);
bool mapping_at(pid_t pid, __u64 addr, struct mapping *mapping);

/* objects.c */

/* An OBJECT is the kernel, a module or a user space file.  Each has its own libdw session. */
struct object {
	struct object *next;
	char *name;
	struct mapping mapping;		/* for a user space file, with its build ID in @id */
	__u8 id[20];
	struct Dwfl *dwfl;
	struct Dwfl_Module *module;	/* NULL if the right file was not found */
	__u64 slide;			/* of the running kernel, by KASLR */
	char *trouble;			/* why it has no source lines */
};

const struct object *kernel_object(const char *module);
const struct object *user_object(const struct mapping *mapping);
__u64 address_in(const struct object *object, const char *symbol);
bool objects_too_big(void);
void forget_objects(void);

/* symbols.c */

/* A source position.  Inlined code has one FRAME for each level of inlining. */
struct frame {
	const char *function;	/* NULL for the outermost, which is the symbol */
	const char *file;
	int line, column;
};

/* A PLACE is an address with its symbol and frames.  Valid until the next limit_symbols(). */
struct place {
	const struct object *in;	/* for a user space address */
	struct Dwfl_Module *module;	/* set if it has frames; @pc is its address there */
	__u64 pc;
	const char *object;	/* a user space file, or NULL */
	__u64 addr;		/* the kernel address, or the offset in that file */
	const char *symbol;
	__u64 offset;
	const char *trouble;	/* why it has no frames, if the user can do something */
	const char *directory;	/* the build directory, which the files are relative to */
	int nr_frames;
	struct frame *frames;	/* innermost first */
};

const struct place *place_of(pid_t pid, __u64 addr);
bool begins_statement(const struct place *place, const struct frame *frame);
int statements_in(__u64 start, __u64 end, const char *file, int line, int distance, int *lines,
		  int room);
bool is_declaration(const struct place *place, const char *file, int line);
void limit_symbols(void);
void forget_symbols(void);

/* path.c */

struct branch {
	__u64 from, to;
	enum {
		AFTER_GAP = 1,		/* branches before it are missing */
		AFTER_INTERRUPT = 2,	/* only an interrupt's branches are left out before it */
		IS_INTERRUPT = 4,
		VIA_THUNK = 8,		/* a return through a thunk; @from is just the callee */
		AFTER_CALLEE = 16,	/* a callee's branches are left out before it */
	} marks;
};

/* Stands for the traced function's caller.  0 can be a real target, and Arch LBR uses -1. */
#define THE_CALLER	(-2ULL)

#define MAX_BRANCHES	256
#define MAX_NOTES	8

/* A PATH is what gets printed: the traced code's branches, oldest first, and notes on them. */
struct path {
	__u64 filter;
	int nr, nr_notes;
	bool ends_in_gap;	/* the next branch to be added gets AFTER_GAP */
	struct branch branch[MAX_BRANCHES];
	char notes[MAX_NOTES][256];
};

void add_note(struct path *path, const char *note);
void note_filter(struct path *path, __u64 filter);
int join_thunks(struct branch *branches, const struct perf_branch_entry *entries, int nr);
bool is_resumption(const struct branch *branch);
void path_of_call(struct path *path, const struct record *record, bool held);
void path_of_signal(struct path *path, const struct record *record, const char *reason);

/* print.c and json.c */

void print_text(FILE *out, const char *text);
[[gnu::format(printf, 2, 3)]] void print_wrapped(const char *indent, const char *format, ...);
void print_task(const struct head *head);
void print_result(FILE *out, __s64 result, enum result_kind kind);
void print_notes(const struct path *path);
void print_path(pid_t pid, const struct path *path);
void print_record(const struct head *head, struct path *path);

void json_member(const char *before, const char *name, const char *text);
void json_begin(const char *member, const char *name, const struct head *head, bool result);
void json_place(pid_t pid, __u64 addr, bool exact);
void json_end(pid_t pid, const struct path *path);
void json_record(const struct head *head, const struct path *path);

/* source.c */

const char *source_line(const struct place *place, const char *file, int line);
void print_source(pid_t pid, __u64 start, __u64 end);
bool is_switch_line(const char *text);
void print_statement(const struct place *place, const char *file, int line);

/* report.c */

int report_timeout(void);
void report_pending(void);
void report_repeats(void);

#endif /* BRANCHSNAP_H */
