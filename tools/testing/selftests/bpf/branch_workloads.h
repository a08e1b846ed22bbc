/* SPDX-License-Identifier: GPL-2.0 */
/*
 * User space code with known branches.
 */
#ifndef _BRANCH_WORKLOADS_H
#define _BRANCH_WORKLOADS_H

#include <linux/types.h>

#include "test_kmods/bpf_test_branches.h"

/*
 * Each function takes the path named after it, and then makes its store, system call or
 * call with no other branch in between.
 */
extern struct branch_path user_store_path, user_other_store_path, user_syscall_path;
extern struct branch_path user_call_path;
extern struct branch_path user_stray_call_path, user_stray_jump_path, user_stray_return_path;

void user_store(char *addr);
void user_other_store(char *addr);
long user_syscall(long nr, long arg1, long arg2, long arg3);
void user_call(void);		/* calls user_callee() */
void user_callee(void);

/* These take their path and then branch to @addr.  They do not return. */
void user_stray_call(unsigned long addr);
void user_stray_jump(unsigned long addr);
void user_stray_return(unsigned long addr);

enum spin_branch {
	SPIN_CALL,
	SPIN_IND_CALL,
	SPIN_RETURN,
	SPIN_IND_JUMP,
	SPIN_JUMP,
	SPIN_COND,
	SPIN_BRANCHES
};

/* user_spin() loops over one branch of each type.  The return has two targets, so its .to is 0. */
extern struct branch user_spin_branches[SPIN_BRANCHES];
extern char user_spin_start[], user_spin_end[];

void user_spin(unsigned long iterations);

#endif /* _BRANCH_WORKLOADS_H */
