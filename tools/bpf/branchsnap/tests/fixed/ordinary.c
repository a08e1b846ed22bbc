// SPDX-License-Identifier: GPL-2.0
/*
 * A few ordinary system calls for the toy kernel.  The comment on each deciding line gives the
 * case's number, its system call and its errno.
 */
#include <linux/kernel.h>

struct object {
	struct object *directory;
	unsigned int mode, owner;
	long limit;
};

static noinline int may_read(struct object *obj)
{
	if (!(obj->mode & 4))		/* case 1 sys_open 13, case 2 sys_open 13 */
		return -EACCES;

	touch(obj);
	return 0;
}

static noinline struct object *walk_path(struct object *obj)
{
	int err = may_read(obj->directory);

	return err ? ERR_PTR(err) : obj;
}

long sys_open(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	obj = walk_path(obj);
	if (IS_ERR(obj))
		return PTR_ERR(obj);

	return may_read(obj);
}

static int may_own(struct object *obj)
{
	if (obj->owner &&
	    !capable(3))		/* case 3 sys_resize 1 */
		return -EPERM;

	return 0;
}

long sys_resize(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = may_own(obj);

	if (err)
		return err;

	lock_object(obj);
	err = -E2BIG;
	if (pos > obj->limit)		/* case 4 sys_resize 7 */
		goto out;

	notify(obj, len);
	err = 0;
out:
	unlock_object(obj);
	return err;
}

#define INPUT(call, ...) { .syscall = call, .pos = 9, .obj = &(struct object) { __VA_ARGS__ } }

static struct object public = { .mode = 4 }, private;

const struct input inputs[] = {
	INPUT(sys_open, .directory = &private, .mode = 4),
	INPUT(sys_open, .directory = &public),
	INPUT(sys_resize, .owner = 1),
	INPUT(sys_resize, .limit = 8),
	{}
};
