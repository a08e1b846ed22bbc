/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The paths through one call's instructions, as a graph of forks.  With all its branches, a
 * call has one path.  A gap can allow several.
 */
#ifndef BRANCHSNAP_GRAPH_H
#define BRANCHSNAP_GRAPH_H

#include "infer/machine.h"
#include "infer/trace.h"

/* How far a path has come, and what is known there.  Compared as bytes, so it has no padding. */
struct state {
	const struct insn *insn;
	long point;		/* the next waypoint */
	struct machine machine;
};

/**
 * struct handed - what some moves have put in memory, or have given to a callee that could
 * @constant: the source of a constant that is the visit's errno, or 0
 * @several: there is another such constant
 * @access: for one move, 1 + the index of its access to the cell, or 0
 */
struct handed {
	__s32 constant;
	bool several;
	int access;
};

/*
 * An instruction at @addr that may change the visit's cell.  A store has one value, and may be
 * @certain to be to the cell.  If it makes a @call, the @values are the arguments.
 */
struct access {
	__u64 addr;
	int call;
	bool certain;
	struct value values[MAX_ARGUMENTS];
};

static inline int nr_constants(struct handed handed)
{
	return !!handed.constant + handed.several;
}

/* An instruction that a path has run, and the index of the call that it made, or -1. */
struct move {
	const struct insn *insn;
	int call, point;
	struct handed handed;
};

/**
 * struct edge - one direction out of a fork, as far as the next
 * @fork: where it begins, or NULL at the function's start
 * @taken: the outcome of the fork's condition
 * @first: where its moves begin in the graph's.  The fork's own instruction is not among them.
 * @end: where they end
 */
struct edge {
	struct fork *fork;
	bool taken;
	int first, end;
};

/* A FORK is where a path could have gone in another direction: a test, or an access that faults. */
struct fork {
	struct state state;
	struct edge *edges;	/* those that lead to it */
	int nr_edges;
	int round[2];		/* for each edge out, the last search that has come by */
	bool settled[2];	/* and whether that has found a check */
	int index;		/* among the forks of the graph */
	int distance;		/* for plan.c: 1 + how many forks come after it, or 0 */
};

/*
 * The end of a path: its last edge, what the function returns there, its last stored errno, and
 * what it has handed to a tail call.
 */
struct ending {
	struct edge edge;
	struct value result, stored;
	struct handed handed;
};

/*
 * @known finds a fork by its state.  A gap can hide unlikely things: a callee without a probe
 * behind a pointer, or a WARN().  A @strict graph leaves out such paths, and any other may be
 * @strained by them.  The @loose_ends are paths up to a jump whose target is not known.
 */
struct graph {
	struct visit *visit;
	const struct outcome *outcome;
	struct fork **forks;
	struct ending *endings;
	struct edge *loose_ends;
	struct move *moves;
	struct access *accesses;
	struct load *loads;	/* of errnos, from variables that a callee may have got */
	int nr_forks, nr_endings, nr_loose_ends, nr_moves, nr_accesses, nr_loads, room;
	bool saved;		/* a pointer to the cell has been put in memory */
	__u64 escape;		/* an instruction that has put one where it is not followed, or 0 */
	void *known;
	bool strict, strained;
	bool lenient;		/* a recorded branch overrules what the machine has worked out */
	bool incomplete;	/* there are paths that could not be followed */
};

/*
 * What a function has given: an @error, or else a bool.  It may have @stored that, not returned.
 * If the source has no errno for it, @word is what stands there instead.  It is @sunk if the
 * function has given it to a sink.
 */
struct outcome {
	__s64 result;
	int error;
	bool stored;
	const char *word;
	bool sunk;
};

static inline struct outcome outcome_for(__s64 result)
{
	return (struct outcome) { (int)result, is_errno((int)result) ? (int)result : 0, false,
				  NULL, false };
}

static inline int result_register(const struct arch *arch, const struct outcome *outcome)
{
	return outcome && outcome->stored ? HANDED_OVER : arch->result;
}

/* graph.c */

void find_paths(struct graph *graph, struct visit *visit, const struct outcome *outcome);
void find_likely_paths(struct graph *graph, struct visit *visit, const struct outcome *outcome);
void free_graph(struct graph *graph);
struct fork *fork_at(struct graph *graph, const struct state *state, bool *fresh);
const struct value *tested_at(const struct fork *fork);
bool is_fault(const struct visit *visit, const struct state *state);
void come_to_fork(struct graph *graph, const struct state *state, struct edge edge);

/* calls.c */

enum callee_kind callee_kind(const struct image *image, const struct insn *insn);
bool allow_unlikely(struct graph *graph);
int unseen_call(struct graph *graph, const struct state *state);
bool may_reach(const struct visit *visit, const struct insn *insn, int index);
void give_arguments(const struct graph *graph, const struct insn *insn, struct call *call,
		    const struct machine *machine);
const struct hit *arguments_of(const struct visit *visit);
struct value result_of_call(struct visit *visit, int index, const struct machine *machine);
bool is_sink(const struct visit *visit, const struct insn *insn);
int sink_register(const struct arch *arch);
struct value given_to_sink(const struct visit *visit, const struct machine *machine);
void run_call(struct graph *graph, const struct insn *insn, int index, struct machine *machine);

/* handed.c */

struct handed note_handed(struct graph *graph, const struct insn *insn,
			  const struct machine *machine, const struct call *callee);
struct handed handed_in(const struct graph *graph);

/* cells.c */

/**
 * struct sources - where the errno in a cell can be from
 * @writer: a callee with a probe that has returned it, if @writer.probed
 * @others: there is any other source, such as a second callee or a constant
 * @placed: a store that may be of the errno is certain to be to the cell
 * @possible: the call may have left the errno there at all
 * @certain: each of its paths stores something there
 * @unknown: the address of an instruction that may have put any value there, or 0
 */
struct sources {
	struct call writer;
	bool others, placed, possible, certain;
	__u64 unknown;
};

int note_access(struct graph *graph, const struct insn *insn, const struct machine *machine,
		const struct call *callee);
struct cell cell_of(const struct value *value);
bool pass_back(const struct graph *graph, bool (*stops)(void *data, const struct access *access),
	       void *data);
struct sources sources_of(struct visit *caller, const struct call *call, struct cell cell);

/* rivals.c */

struct search;

void note_loads(struct graph *graph, const struct insn *insn, const struct machine *machine);
void add_rivals(struct search *search);

/* switches.c */

bool may_switch(const struct visit *visit, const struct state *state);
void guess_cases(struct graph *graph, struct state state, struct edge edge);

/* results.c */

struct trail;

int returned_argument(struct visit *caller, const struct call *call);
bool has_only_loaded(struct visit *caller, const struct call *call);
const struct op *last_write_of(const struct trail *trail, int reg, int *first);
void learn_result(struct visit *caller, struct call *call, int depth);
bool can_pass_on(struct visit *caller, int index);

/* prospects.c */

/* What a path that was not taken could have led to. */
enum prospect {
	SAME_RESULT = 1,
	OTHER_ERRNO = 2,
	SUCCESS = 4,		/* or any result that is not known */
	SAME_CALL = 8,		/* it makes the call that was asked about */
	UNCLEAR = 16,		/* it could not be followed to its end */
};

struct refusals;

unsigned int prospects_of(struct visit *visit, struct edge instead_of, const struct value *result,
			  const struct refusals *refusals, __u64 call);

#endif /* BRANCHSNAP_GRAPH_H */
