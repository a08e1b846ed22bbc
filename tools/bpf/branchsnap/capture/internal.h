/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the files of capture/ share.  start.c sets the tracing up.  A failed system call then
 * passes through these:
 *
 *	syscalls.bpf.h	logs its calls and branches in the kernel, and sends the log.
 *			flat.bpf.h does that on older kernels, and forks.bpf.h adds forks.
 *	details.bpf.h	sends its arguments, and what hooks.bpf.h has noted
 *	drain.c		reads the BPF ring buffer, through inbox.c
 *	logs.c		puts the log together, and makes its chunk with hits.c
 *	details.c	adds its facts, with arguments.c, signatures.c and names.c
 *	clues.c		remembers it, in case the program complains of it or dies
 *	symbols.c	replaces the real addresses, and makes the chunks of their symbols
 *	queue.c		keeps the chunks for the caller
 *
 * A call of a named function goes from probes.bpf.h through drain.c to snapshots.c, and so does
 * a deadly signal from signals.bpf.h.  Once the drain runs, only it uses any file but queue.c
 * and forks.c.
 */
#ifndef BRANCHSNAP_INTERNAL_H
#define BRANCHSNAP_INTERNAL_H

/* format.h has a struct branch_entry too. */
#include <search.h>
#include <string.h>

#include "arch/arch.h"
#include "capture/capture.h"
#include "capture/messages.h"

#define PRIVILEGES	(PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_KERNEL)
#define FOLLOWED_EXIT	"bpf_branch_log/followed_sys_exit"

#if defined(__x86_64__)
#define NATIVE_ARCH	ARCH_X86
#elif defined(__aarch64__)
#define NATIVE_ARCH	ARCH_ARM64
#else
#define NATIVE_ARCH	ARCH_POWERPC
#endif

/* Is @result too small to be an address, or half of one?  An unsigned errno is. */
static inline bool is_small(__s64 result)
{
	return result == sign_extend(result, 21) || (!(result >> 32) && is_errno((int)result));
}

static inline struct task task_in(const struct head *head)
{
	struct task task = { .pid = head->pid, .tid = head->tid };

	memcpy(task.comm, head->comm, strnlen(head->comm, sizeof(task.comm) - 1));
	return task;
}

/* queue.c */

void open_queue(void);
bool queue_has_room(enum chunk_type type, size_t size);
void queue_chunk(struct chunk *chunk);

/* mounts.c */

int open_in_tracefs(const char *path);
int open_in_sysfs(const char *path);
int open_in_securityfs(const char *path);
int tracepoint_id(const char *name);

/* access.c */

void check_lockdown(void);
[[noreturn]] void die_without(const char *what, const char *option);

/* registers.c */

extern const __u16 saved_arguments[NR_ARGUMENTS];
extern const __u8 argument_registers[NR_ARGUMENTS];

int tested_offset(const struct insn *insn, const __u8 *code);
bool is_taken(const struct insn *insn, __u64 tested);
void take_user_registers(struct stack_chunk *stack, const __u64 *words);

/* targets.c */

int mark_descendants(pid_t **pids, int nr);
int open_cgroup(const char *name);
int chosen_cgroup(void);
__u64 id_of_cgroup(void);
void choose_cgroup(void);
bool cgroup_has_gone(int events);

/* forks.c */

struct hit hit_of_fork(const struct raw_hit *raw, bool unsure);

/* programs.c */

extern struct branchsnap *skel;

void load_programs(const struct request *request, const struct settings *settings);
void mark_process(pid_t pid, enum mark mark);
void follow_targets(void);
size_t read_kernel(void *bytes, __u64 addr, size_t size);
__u64 count_misses(int program);
void close_tracepoints(void);
void detach_programs(void);

/* recorder.c */

bool kernel_has_holds(void);
const char *try_recorder(bool holds, bool *user);
void record_everywhere(__u64 filter);
void record_traced(const struct request *request, bool holds);
void record_cpu(int cpu);
int record_thread(pid_t tid);
void stop_recorder(void);

/* objects.c */

/**
 * struct kernel_object - the kernel, one load of a module, or all generated code
 * @kind: an enum object_kind
 * @number: in the capture, or 0 until a record needs it
 * @base: the real address of its offset 0
 * @id_size: 0 if the build ID is not known
 * @id: the build ID
 * @name: "vmlinux", a module's, or ""
 */
struct kernel_object {
	enum object_kind kind;
	__u32 number;
	__u64 base;
	__u32 id_size;
	__u8 id[32];
	char name[];
};

struct kernel_object *new_kernel_object(enum object_kind kind, const char *name, __u64 base);
struct kernel_object *generated_object(void);
__u32 number_of_object(struct kernel_object *object);
__u32 number_of_file(const char *path, pid_t pid, const __u8 *id, __u32 id_size);

/* kallsyms.c */

/**
 * struct ksym - a symbol of the running kernel's code
 * @addr: its start
 * @end: its end
 * @name: its name
 * @object: what it is in
 * @function: 1 + its index in functions[], or 0 if ftrace cannot see it
 * @offset: in @object, once it has been sent
 * @seen_in: the number of the last log in which its probe has fired
 * @sent: how much of it the capture has.  SENT_UNPROBED: the code of the functions without
 *	probes that it calls too.  SENT_CALLEES: that of all that it calls.
 */
struct ksym {
	__u64 addr, end;
	const char *name;
	struct kernel_object *object;
	__u32 function, offset, seen_in;
	enum { SENT_NOTHING, SENT_NAME, SENT_CODE, SENT_UNPROBED, SENT_CALLEES } sent;
};

void load_kallsyms(void);
bool is_symbol_name(const char *name);
void replace_ksyms(__u64 start, __u64 end, struct ksym *new, size_t nr);
unsigned long ksyms_version(void);
struct ksym *ksym_at(__u64 addr);
struct ksym *ksym_from(__u64 addr, const char *name, const char *object);
struct ksym *ksym_named(const char *prefix, char end, const struct ksym *after);

/* inbox.c */

void open_inbox(void);
void fill_inbox(void);
bool has_messages(void);
bool take_message(void (*take)(void *message));

/* roles.c */

enum role ksym_role(const struct ksym *ksym);
bool is_denied(const char *name, bool named);
bool is_beside_calls(const char *name);
bool serves_perf(const char *name);

/* functions.c */

/* A kernel function that ftrace can see. */
struct function {
	__u64 site;		/* the address of ftrace's call in it */
	const char *name;
	const char *module;	/* "vmlinux" if it is built in */
	enum result_kind kind;
	int btf_id, btf_fd;	/* 0 if BTF lacks it, or its name is not unique */
	int nr_arguments;
	int line;		/* in ftrace's list, from 1; or 0 if its module came later */
	bool named;		/* the user has named it, so its calls get logs */
	bool loading;		/* its module had not finished that when the tool started */
	bool is_void;		/* a RESULT_NONE can also be a structure */
	bool probed;		/* it has had a probe of ours since tracing began */
};

extern struct function *functions;
extern int nr_functions;

struct btf;
struct btf_type;
struct bpf_program;

void load_functions(void);
void add_function(__u64 site, const char *name, const char *module);
void describe_functions(int first, const char *module);
void join_functions(int first);
void find_sites(void);
__u64 probe_address(__u64 site);
void visit_btfs(void (*visit)(const struct btf *btf, const char *module, int fd));

/* tracers.c */

void learn_tracers(const struct btf *vmlinux);
enum tracer choose_tracer(void);
void check_return_probes(size_t nr);
void attach_everywhere(enum tracer tracer);
void attach_module(int first, int end);
void detach_everywhere(void);

/* events.c */

void open_function_events(void);
void switch_function_events(bool on);
void trace_cpu(int cpu);
void close_function_events(void);

/* probes.c */

/* A function or tracepoint that the user has named. */
struct probe {
	const char *name;
	enum result_kind kind;
	int function;		/* its index in functions[], or -1 for a tracepoint */
	int link;
	int program;		/* its own copy, if it has a trampoline */
};

extern struct probe *probes;

int attach_copy(struct bpf_program *template, const struct function *function, union cookie cookie,
		int *program);
void attach_probes(const struct request *request, enum tracer tracer);
__u64 count_probe_misses(void);
void detach_probes(void);

/* hooks.c */

enum hook hook_named(const char *name);
__u64 fault_handler(void);
void attach_hooks(void);
void detach_hooks(void);

/* syscalls.c */

const char *native_syscall_of(const char *function);
int number_of_syscall(const char *syscall);
bool names_syscalls(const struct request *request);
bool name_syscall(const struct log_page *page, char *name, size_t size);
void check_syscalls(void);
bool list_ignored_syscalls(__u64 *bits);
union cookie cookie_for(int function);

/* signatures.c */

/* What the kernel says of a system call.  Its @parameters end at one without a name. */
struct signature {
	const char *call;
	struct parameter {
		const char *name, *type;
	} parameters[NR_ARGUMENTS + 1];
	int nr;
	struct kinds kinds;
};

void load_signatures(void);
const struct signature *signature_with(__u32 key);

/* names.c */

enum kernel_enum { ENUM_ROUTING, ENUM_NFTABLES, ENUM_IO_URING, ENUM_BPF, ENUM_FSCONFIG, NR_ENUMS };

void learn_enum(const struct btf *btf, const struct btf_type *type);
bool print_named(FILE *out, const struct signature *signature, const __u64 *values, int index);
const char *name_in_enum(enum kernel_enum which, __u32 value);
const char *name_of_family(__u32 family);
const char *name_of_code(__u32 signal, __u32 code);

/* arguments.c */

void print_file(FILE *out, const struct detail_message *detail);
struct chunk *append_arguments(struct chunk *chunk, const struct detail_message *call,
			       const struct detail_message *const *read);

/* details.c */

#define MAX_DETAILS	24

/* Those of one failure. */
struct details {
	struct detail_message *all[MAX_DETAILS];
	int nr;
};

void take_detail(const struct detail_message *message);
void claim_details(struct details *details, const struct log_page *page);
void free_details(struct details *details);
const struct detail_message *find_detail(const struct details *details, enum detail kind);
struct chunk *append_time(struct chunk *chunk, __u64 time);
struct chunk *append_facts(struct chunk *chunk, const struct details *details,
			   const struct head *head);
void queue_user_stack(const struct details *details, pid_t pid);

/* clues.c */

void note_failure(const struct failure_chunk *failure, __u32 progress);
void take_exec(const struct head *head);
void take_text(const struct text_message *message);
void take_exit(const struct exit_message *message, bool is_command);

/* modules.c */

void take_module(const struct module_message *message, bool probe);
bool modules_are_current(void);
int open_module_file(const char *module, const char *file);

/* sideband.c */

int open_sideband(bool mappings);
void read_sideband(void);

/* mappings.c */

void take_mapping(const struct perf_event_header *header);
bool find_mapping(pid_t pid, __u64 addr, struct mapping *mapping);
__u32 list_mappings(pid_t pid, struct mapping **mappings);

/* symbols.c */

__u64 capture_address(__u64 addr);
void send_callees(struct ksym *ksym);
void send_unprobed(struct ksym *ksym, int depth);

/* hits.c */

struct excerpt;

struct chunk *chunk_of(const struct excerpt *excerpt, bool with_arguments);
struct chunk *chunk_of_callers(const __u64 *callers);
void replace_addresses(struct failure_chunk *failure);

/* repeats.c */

/* The items of a log from @start to @end, and the page in which it has failed. */
struct excerpt {
	const union item *items;
	__u32 start, end;
	const struct log_page *page;
};

struct chunk *without_log(enum log_state state, __u32 slot);
struct chunk *with_log(const struct excerpt *excerpt, __s64 result, const char *message);
struct chunk *with_callers(const __u64 *callers, __s64 result);

/* logs.c and snapshots.c */

/* What has become of a message. */
enum fate { NO_RECORD, QUEUED, DROPPED };

enum fate take_page(const struct log_page *page);
enum fate take_snapshot(const struct snapshot_message *message);

/* drain.c */

void follow_processes(const struct request *request);
void start_drain(const struct request *request, int sideband);

#endif /* BRANCHSNAP_INTERNAL_H */
