// SPDX-License-Identifier: GPL-2.0
/*
 * Last chances with several terms, as chown() has.  The comments are as in ordinary.c.
 */
#include <linux/kernel.h>

struct object {
	unsigned int owner, orphan;
	long heir;
};

static noinline int may_give(struct object *obj)
{
	if (obj->owner)
		return 0;
	if (obj->orphan &&		/* case 1 sys_give 1 */
	    capable(3))
		return 0;

	notify(obj, 0);
	return -EPERM;
}

long sys_give(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = may_give(obj);

	if (err)
		return err;

	touch(obj);
	return 0;
}

static noinline int may_take(struct object *obj)
{
	if ((obj->heir ||
	     obj->orphan) &&		/* case 2 sys_take 1 */
	    capable(3))
		return 0;

	notify(obj, 0);
	return -EPERM;
}

long sys_take(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = may_take(obj);

	if (err)
		return err;

	touch(obj);
	return 0;
}

const struct input inputs[] = {
	{ .syscall = sys_give, .obj = &(struct object) {} },
	{ .syscall = sys_take, .obj = &(struct object) {} },
	{}
};
