/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The TOY KERNEL is a static program for QEMU's user mode.  It makes one "system call" for
 * each input, and exits.  A function whose name has "notrace" in it gets no probe.
 */
#ifndef TOY_KERNEL_H
#define TOY_KERNEL_H

#include <asm/opaque.h>
#include <linux/err.h>

struct object;

struct control {
	long progress;
	int error;
};

struct input {
	long (*syscall)(struct object *obj, unsigned int cmd, int len, long pos,
			unsigned long flags);
	struct object *obj;
	unsigned int cmd;
	int len;
	long pos;
	unsigned long flags, caps;
};

/* The last one has no system call. */
extern const struct input inputs[];

bool capable(int cap);

/* These only do work, and never fail. */
void lock_object(struct object *obj);
void unlock_object(struct object *obj);
void touch(struct object *obj);
void notify(struct object *obj, int event);
void account(struct object *obj, int pages);
void delay_notrace(int turns);
void finish(struct control *control);
void __cold warn(int what);
int prepare(struct object *obj);
bool is_even(int number);

#endif /* TOY_KERNEL_H */
