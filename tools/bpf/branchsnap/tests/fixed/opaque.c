// SPDX-License-Identifier: GPL-2.0
/*
 * System calls with an instruction that a decoder does not follow, between the making of the
 * errno and its return.  The comments are as in ordinary.c.
 */
#include <linux/kernel.h>

/* The errno passes through the instruction. */
long sys_keep(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = -EINVAL;

	if (cmd > 8)			/* case 1 sys_keep 22 */
		goto out;
	touch(obj);
	if (len < 0)			/* case 2 sys_keep 22 */
		goto out;
	err = 0;
out:
	err = opaque_replace(0, err);
	if (flags & 1)
		touch(obj);
	return err;
}

/* The instruction wipes one errno, and a later check makes the same one. */
long sys_wipe(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = 0;

	if (cmd > 8) {
		touch(obj);
		err = -EINVAL;
	}

	err = opaque_replace(err, 0);
	if (len < 0) {			/* case 3 sys_wipe 22 */
		notify(obj, 0);
		err |= -EINVAL;
	}

	return err;
}

/* The instruction puts one errno in the place of another that is equal to it. */
long sys_swap(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int kept = 0, dropped = 0;

	if (cmd > 8) {			/* case 4 sys_swap 22 */
		touch(obj);
		kept = -EINVAL;
	}
	if (len < 0) {
		notify(obj, 0);
		dropped = -EINVAL;
	}

	return opaque_replace(dropped, kept);
}

const struct input inputs[] = {
	{ .syscall = sys_keep, .cmd = 9, .flags = 1 },
	{ .syscall = sys_keep, .len = -1 },
	{ .syscall = sys_wipe, .cmd = 9, .len = -1 },
	{ .syscall = sys_swap, .cmd = 9, .len = -1 },
	{}
};
