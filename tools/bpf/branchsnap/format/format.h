/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The capture: all that the tool has learnt from a kernel, as a stream of CHUNKS.
 *
 * The RECORDER is the CPU's ring of its last taken branches, and a SNAPSHOT is a copy of its
 * entries.  In a HOLD, the kernel stops the recorder as soon as a probe fires, so that the
 * tracer's branches do not overwrite those of the traced code.
 *
 * A HIT is a probe firing at a function's entry or return, and its PIECE is the entries since
 * the previous hit.  The LOG of a system call is its hits with their pieces.  A call is
 * UNIMPORTANT if its result cannot explain a failure, and the hits inside it are left out.
 *
 * Without a recorder, a log has what else a probe can see: the ARGUMENTS at an entry, and the
 * direction of each FORK, or conditional instruction, that the tool WATCHES: with a kprobe, or
 * where the kernel allows none, with one of the CPU's few breakpoints.  A FLAT log comes from a
 * kernel that can probe every function's entry, but not its return.
 *
 * A FACT is a string that tells more about one record, such as an argument of its call.  A CLUE
 * tells what a program has made of an earlier failure.
 *
 * A RECORD is a chunk that the user gets to see: a failure or a snapshot.  The first chunk is
 * the session.  Objects, symbols and debug info come before the first record that needs them.
 *
 * A file is a struct file_head, and then a struct chunk_head and the data of each chunk.
 * Numbers are in the byte order of the machine that wrote it, and padding is zero.
 */
#ifndef BRANCHSNAP_FORMAT_H
#define BRANCHSNAP_FORMAT_H

#include <stdio.h>
#include <string.h>

#include "base/base.h"

#define CAPTURE_MAGIC		"BRSNAP\r\n"
#define CAPTURE_VERSION		1

#define MAX_CHUNK		(64 << 20)
#define MAX_OBJECTS		0x7fff
#define MAX_SLOTS		4096
#define MAX_SNAPSHOT		64
#define MAX_ARGUMENTS		8
#define MAX_BREAKPOINTS		4
#define MAX_LINE		0x1000000

struct file_head {
	char magic[8];
	__u32 version;
	__u32 crc;		/* of the above */
};

struct chunk_head {
	__u32 type, size;
	__u32 data_crc;
	__u32 crc;		/* of the above */
};

enum chunk_type {
	CHUNK_SESSION = 1, CHUNK_OBJECT, CHUNK_SYMBOL, CHUNK_DEBUG, CHUNK_FAILURE, CHUNK_SNAPSHOT,
	CHUNK_END, CHUNK_RUN, CHUNK_CLUE, CHUNK_STACK
};

/**
 * struct chunk - a chunk in memory
 * @type: an enum chunk_type, which says which structure @data has
 * @size: of @data
 * @secret: what a live run may print, but no file may hold.  For an object of the kernel, the
 *	real address of its offset 0.  For a snapshot with SNAPSHOT_HIDDEN, the result.
 * @data: the structure, and what follows it
 */
struct chunk {
	__u32 type, size;
	__u64 secret;
	__u8 data[];
};

/*
 * A capture has no real address of the kernel.  It has the number of an object and an offset
 * in that, in a form for which is_kernel() holds.  User addresses are real.
 */
static inline __u64 kernel_address(__u32 object, __u32 offset)
{
	return 0xffffULL << 48 | (__u64)object << 32 | offset;
}

static inline __u32 object_number(__u64 addr)
{
	return addr >> 32 & 0xffff;
}

/* The offset of _stext in the kernel's object. */
#define STEXT_OFFSET		0x10000000

enum mode { MODE_SYSCALLS, MODE_RETURN, MODE_ENTRY, MODE_TRACEPOINT };

/* Which results the user wants.  A positive value asks for that one errno. */
enum { WANT_ERRORS = 0, WANT_ALL = -1, WANT_ZERO = -2 };

/*
 * SESSION_NARROWED: only some calls or errnos were traced.  SESSION_AGAIN: the command may be run
 * several times, and an empty CHUNK_RUN ends each run.  SESSION_COMMAND: there is a command.
 */
enum {
	SESSION_HELD = 1, SESSION_NARROWED = 2, SESSION_FLAT = 4, SESSION_AGAIN = 8,
	SESSION_COMMAND = 16
};

/**
 * struct session_chunk - how and where the capture was made
 * @arch: an enum arch_id
 * @mode: an enum mode
 * @filter: the branch_sample_type that the tool has asked for
 * @wanted: an errno, or WANT_*
 * @flags: SESSION_*
 * @strings: each ends in a NUL.  The kernel's release; why the kernel's branches are not
 *	recorded, or ""; the same for those of user space; and the tool's command line.
 */
struct session_chunk {
	__u32 arch, mode;
	__u64 filter;
	__s32 wanted;
	__u32 flags;
	char strings[];
};

/* OBJECT_GENERATED is code that no file has, such as a BPF program or a trampoline. */
enum object_kind { OBJECT_KERNEL, OBJECT_MODULE, OBJECT_GENERATED, OBJECT_USER };

/**
 * struct object_chunk - the kernel, one load of a module, or a file in user space
 * @number: objects are numbered in their order, from 1
 * @kind: an enum object_kind
 * @pid: for a user's file, a process that has it, under whose root it is looked for
 * @id_size: 0 if the build ID is not known
 * @id: the build ID
 * @name: a module's name, or a file's path
 */
struct object_chunk {
	__u32 number, kind, pid, id_size;
	__u8 id[32];
	char name[];
};

/* A ROLE says what a symbol's code is for: ordinary code, or machinery to see through. */
enum role {
	ROLE_CODE,
	ROLE_PADDING,		/* before a function; calls may enter there */
	ROLE_RETURN_THUNK,
	ROLE_INDIRECT_THUNK,
	ROLE_SAVES_REGISTERS,	/* called from inline assembly; clobbers no register */
	ROLE_INTERRUPT,		/* an entry stub for interrupts or exceptions */
	ROLE_TRAMPOLINE,	/* a tracer's code, which traced code enters */
	ROLE_TRACER,		/* what trampolines call */
	ROLE_FATAL,		/* it never returns, as panic() does not */
	NR_ROLES
};

/* How to read a function's result.  RESULT_UNKNOWN is for a function without BTF. */
enum result_kind {
	RESULT_NONE, RESULT_BOOL, RESULT_UNSIGNED, RESULT_INT, RESULT_LONG, RESULT_POINTER,
	RESULT_UNKNOWN
};

/* SYMBOL_TRACEABLE: ftrace can see it.  SYMBOL_PROBED: it has had a probe of ours all along. */
enum { SYMBOL_TRACEABLE = 1, SYMBOL_PROBED = 2 };

/* The direct branch at @offset in a symbol leaves it, for @target. */
struct link {
	__u64 offset, target;
};

/**
 * struct symbol_chunk - a symbol of the kernel's code
 * @addr: its start
 * @size: its size
 * @code_size: @size, or 0 if its code is left out
 * @nr_links: how many @links there are
 * @resume: if it is traceable, the offset at which it goes on after ftrace's call
 * @role: an enum role
 * @kind: an enum result_kind
 * @flags: SYMBOL_*
 * @unused: 0
 * @links: in the order of their offsets.  The concealed code follows, and then the name.
 *
 * Each kernel address in a record or in a link has a symbol, if need be one of a single byte
 * with no name.  So has the address after a ROLE_PADDING.  Those of a record have their code,
 * unless it is generated, and so have the other parts of their functions, such as ".cold".
 * A symbol without code may come again with it.
 */
struct symbol_chunk {
	__u64 addr;
	__u32 size, code_size, nr_links, resume;
	__u8 role, kind, flags, unused[5];
	struct link links[];
};

/* In a debug chunk, each name, file and source is an offset in its text. */

/* The code from @offset on is FILED under this position.  A statement may have no code. */
struct debug_row {
	__u32 offset, file, line;
	__u16 column, begins_statement;
};

/* The first SCOPE is the function.  The others are its inlined calls, each after its parent. */
struct debug_scope {
	__u32 name, parent;
	__u32 file, line;			/* of the function's definition */
	__u32 call_file, call_line, call_column;
	__u32 source;				/* its text from @line to its end, or "" */
};

/* The last range that has an offset tells its innermost scope. */
struct debug_range {
	__u32 start, end, scope;
};

/* A source file was not found (DEBUG_NO_SOURCE), or is not what was compiled (DEBUG_DIFFERS). */
enum { DEBUG_CLANG = 1, DEBUG_DIFFERS = 2, DEBUG_NO_SOURCE = 4 };

/**
 * struct debug_chunk - the debug info and the source text of one symbol
 * @addr: the symbol's start.  For user space, the object's number << 48 | an offset in its
 *	file, and the chunk then describes just that byte.
 * @name: for user space, the name of the symbol that the byte is in, or ""
 * @offset: and how far into that symbol it is
 * @trouble: why there are no rows, or ""
 * @flags: DEBUG_*
 * @nr_rows: how many @rows there are
 * @nr_scopes: how many struct debug_scope follow those
 * @nr_ranges: how many struct debug_range follow those
 * @text_size: the size of the text that ends the chunk.
 * @rows: in the order of their offsets
 */
struct debug_chunk {
	__u64 addr;
	__u32 name, offset, trouble, flags;
	__u32 nr_rows, nr_scopes, nr_ranges, text_size;
	struct debug_row rows[];
};

static inline const struct debug_scope *scopes_of(const struct debug_chunk *debug)
{
	return (const void *)(debug->rows + debug->nr_rows);
}

static inline const struct debug_range *ranges_of(const struct debug_chunk *debug)
{
	return (const void *)(scopes_of(debug) + debug->nr_scopes);
}

static inline const char *text_of(const struct debug_chunk *debug, __u32 name)
{
	return (const char *)(ranges_of(debug) + debug->nr_ranges) + name;
}

struct branch_entry {
	__u64 from, to;
};

struct task {
	__u32 pid, tid;
	char comm[16];
};

/*
 * The arguments of a call follow its entry.  A HIT_SAVED_ARGUMENT is in the registers of user
 * space, to which the first argument of a system call's function points.
 */
enum hit_kind {
	HIT_ENTRY, HIT_RETURN, HIT_UNIMPORTANT_RETURN, HIT_FORK, HIT_ARGUMENT, HIT_SAVED_ARGUMENT
};

/*
 * FORK_UNSURE: the tool changed its probes during the call, so other hits may be missing.
 * FORK_ARMED is no hit, but says that the fork has had a breakpoint all along.
 */
enum direction { FORK_NOT_TAKEN, FORK_TAKEN, FORK_UNSURE, FORK_ARMED };

/* Stands for a result of more than 20 bits, which could be an address. */
#define RESULT_LARGE		0x4000000000000000LL

/**
 * struct hit - a function's entry or return in a log, an argument, or a fork
 * @function: its symbol's address, or that of the fork
 * @value: at the entry, the return address; at the return, the result or RESULT_LARGE; an
 *	argument's value; the target of a fork that is an indirect jump
 * @entry: at the return, the index of the entry's hit; at the entry in a flat log, how many
 *	bytes of stack are in use since the first; an argument's register, or its offset among
 *	the saved ones; a fork's enum direction
 * @kind: an enum hit_kind
 * @nr: how many entries its piece has.  An unimportant return has none.
 * @cpu: the CPUs are numbered in the order in which the log meets them
 */
struct hit {
	__u64 function, value;
	__u32 entry;
	__u8 kind, nr;
	__u16 cpu;
};

/*
 * LOG_WHOLE: the log follows.  LOG_REPEAT: it is the last whole one that had this slot.
 * LOG_NONE: the system call's function never ran.  LOG_LOST: there was no room for the log.
 */
enum log_state { LOG_WHOLE, LOG_REPEAT, LOG_NONE, LOG_LOST };

/*
 * How the program has learnt of a failure.  VIA_SOCKET is a socket's pending error.  A failure
 * VIA_SIGNAL is no record, but belongs to the snapshot that comes next.
 */
enum via { VIA_RESULT, VIA_NETLINK, VIA_IO_URING, VIA_SOCKET, VIA_SECCOMP, VIA_SIGNAL, NR_VIAS };

/*
 * What the log shows of the failure.  Its first function has returned the errno (END_RETURNS), has
 * left that in a structure (END_STORES), or has returned a code of its own (END_DECIDES).
 *
 * Or the last entry is that of a SINK: a function that is given the errno in its third argument
 * (END_PASSES) or in a structure (END_LEAVES), or that sends the signal (END_REACHES).  Then the
 * last hit ends all calls.  With END_REACHES, no probe has seen the first function begin.
 *
 * With END_STACK there is no log.  The hits are entries with the return addresses of the code that
 * has set the error or sent the signal, innermost first.
 */
enum log_end {
	END_RETURNS, END_STORES, END_DECIDES, END_PASSES, END_LEAVES, END_REACHES, END_STACK
};

/**
 * struct failure_chunk - a system call, a request, or a call of a named function, that has failed
 * @task: whose it was
 * @result: the negative errno.  For a signal, its negative number.
 * @syscall: the kernel's name for the call, "syscall_NUMBER", or for a signal perhaps ""
 * @state: an enum log_state
 * @via: an enum via
 * @end: an enum log_end
 * @field: 0, or for a request of io_uring the offset of the result in its structure
 * @slot: below MAX_SLOTS.  Failures that share a log have the same @result too.
 * @facts_size: the size of the facts, which end the chunk
 * @nr_hits: how many @hits there are
 * @nr_entries: how many struct branch_entry follow those: each hit's piece in turn, newest first
 * @hits: the log.  It begins with the entry of the call's function, and ends with its return.
 */
struct failure_chunk {
	struct task task;
	__s64 result;
	char syscall[48];
	__u8 state, via, end, field;
	__u16 slot, facts_size;
	__u32 nr_hits, nr_entries;
	struct hit hits[];
};

/*
 * A fact is one of these bytes, and a string.  The first four are arguments, in their order, as
 * NAME=VALUE.  That of a FACT_STRING has the program's bytes as they are.
 */
enum fact_kind {
	FACT_NUMBER = 1, FACT_POINTER, FACT_STRING,
	FACT_OBJECT,		/* a descriptor with its file, or a socket's address */
	FACT_TIME,		/* nanoseconds since 1970 */
	FACT_REQUEST,		/* the name of a netlink message or of an io_uring operation */
	FACT_MESSAGE,		/* what the kernel has told the program */
	FACT_WALKED,		/* the last path, as far as it was looked up; "" if into a link */
	FACT_PROFILE,		/* the task's AppArmor profile */
	FACT_CHAIN,		/* the last base chain of nftables that has run */
	FACT_CODE,		/* a signal's si_code */
	FACT_ADDRESS,		/* and its si_addr */
	FACT_FRAME,		/* a caller in user space, as for a debug chunk, in hexadecimal */
};

struct facts {
	const char *text;
	size_t size;
};

/* Move @fact on to the next, or from NULL to the first.  Return: false after the last. */
static inline bool next_fact(struct facts facts, const char **fact)
{
	*fact = *fact ? strchr(*fact, '\0') + 1 : facts.text;
	return facts.size && *fact < facts.text + facts.size;
}

/* The string of the first fact of this @kind, or NULL. */
static inline const char *find_fact(struct facts facts, enum fact_kind kind)
{
	for (const char *fact = NULL; next_fact(facts, &fact);)
		if (*fact == (char)kind)
			return fact + 1;

	return NULL;
}

static inline struct facts facts_of(const struct failure_chunk *failure)
{
	const struct branch_entry *entries = (const void *)(failure->hits + failure->nr_hits);

	return (struct facts) { (void *)(entries + failure->nr_entries), failure->facts_size };
}

/*
 * The program has printed the failure's error (CLUE_REPORTED), or has then ended with a bad status
 * (CLUE_FATAL).  CLUE_UNEXPLAINED: the command has ended so, and no failure accounts for that.
 */
enum clue { CLUE_NONE, CLUE_REPORTED, CLUE_FATAL, CLUE_UNEXPLAINED };

/* How many failures back a clue can reach. */
#define MAX_RECENT	1024

/* @number is the failure's place among all in the capture, from 1; or else the exit status. */
struct clue_chunk {
	__u32 clue, number;
};

/* The user addresses from @start to @end were @object's file, from @offset on. */
struct mapping {
	__u64 start, end, offset, object;
};

/* SNAPSHOT_HIDDEN: the result could be an address of the kernel, and is the chunk's secret. */
enum { SNAPSHOT_HIDDEN = 1 };

/**
 * struct snapshot_chunk - a call of a named function, a tracepoint, or a deadly signal
 * @task: whose it was
 * @result: what the function has returned, or where the signal has come
 * @function: the address of the function's symbol, or 0
 * @signal: the signal, or 0
 * @kind: an enum result_kind
 * @flags: SNAPSHOT_*
 * @error: the errno with which the kernel has refused the snapshot, or 0
 * @nr_entries: how many @entries there are, up to MAX_SNAPSHOT
 * @nr_mappings: how many struct mapping follow those.  After them comes the name of the
 *	function or tracepoint, or for a signal "", and then any facts.
 * @entries: newest first
 */
struct snapshot_chunk {
	struct task task;
	__s64 result;
	__u64 function;
	__u32 signal, kind, flags, error, nr_entries, nr_mappings;
	struct branch_entry entries[];
};

static inline const struct mapping *mappings_of(const struct snapshot_chunk *snapshot)
{
	return (const void *)(snapshot->entries + snapshot->nr_entries);
}

static inline const char *name_of_snapshot(const struct snapshot_chunk *snapshot)
{
	return (const char *)(mappings_of(snapshot) + snapshot->nr_mappings);
}

#define NR_USER_REGISTERS	32

/**
 * struct stack_chunk - a user stack, for the next failure.  It has secrets, so no file has one.
 * @pc: where the thread was
 * @link: Power's link register
 * @start: the address of the stack's first byte
 * @registers: by their numbers in DWARF
 * @nr_registers: how many of those the CPU has
 * @nr_mappings: how many @mappings there are.  The bytes follow them.
 * @mappings: the process's code
 */
struct stack_chunk {
	__u64 pc, link, start, registers[NR_USER_REGISTERS];
	__u32 nr_registers, nr_mappings;
	struct mapping mappings[];
};

/**
 * struct end_chunk - the last chunk of a capture that is complete
 * @dropped: how many records there was no room for
 * @missed: how often the kernel did not run our program at the end of a traced system call,
 *	whose result is then not known
 * @skipped: the same at a named function or tracepoint
 * @forks: the same at a fork, whose child may then be untraced
 *
 * The counts stop at UINT_MAX.
 */
struct end_chunk {
	__u32 dropped, missed, skipped, forks;
};

/* chunk.c */

/* A chunk with @size bytes of zeros.  free() it. */
struct chunk *new_chunk(enum chunk_type type, size_t size);
/* Return: @chunk, which may have moved, with @size more bytes. */
struct chunk *append(struct chunk *chunk, const void *bytes, size_t size);
struct chunk *append_string(struct chunk *chunk, const char *string);
[[gnu::format(printf, 3, 4)]] struct chunk *append_fact(struct chunk *chunk, enum fact_kind kind,
							const char *format, ...);
struct facts copy_facts(struct facts facts);

/* check.c */

bool is_well_formed(const struct chunk *chunk);

/* file.c */

/* Return: false, with errno set, if the write fails. */
bool write_file_head(FILE *file);
bool write_chunk(FILE *file, const struct chunk *chunk);

enum read_status { READ_OK, READ_CUT, READ_FAILED, READ_FOREIGN, READ_BYTE_ORDER, READ_LATER,
		   READ_DAMAGED, READ_OVERSIZED };

enum read_status read_file_head(FILE *file);
enum read_status read_chunk(FILE *file, struct chunk **chunk);

#endif /* BRANCHSNAP_FORMAT_H */
