// SPDX-License-Identifier: GPL-2.0
/*
 * Failures that make the same calls, so that only their branches tell them apart, and two that
 * an errno set in advance could mislead about.
 */
#include <linux/kernel.h>

struct object {
	unsigned int mode, owner;
	long limit, size;
	struct object *directory;
};

long sys_open(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->directory)		/* case 1 sys_open 22 */
		return -EINVAL;
	if (obj->mode > 7)
		return -EINVAL;
	if (obj->owner)		/* case 2 sys_open 22 */
		return -EINVAL;
	if (obj->size < 0)
		return -EINVAL;
	if (obj->limit < pos)	/* case 3 sys_open 22 */
		return -EINVAL;

	touch(obj);
	return 0;
}

/* Not static, or the compiler would drop the store. */
noinline struct object *take_child(struct object *obj, int *err)
{
	if (!obj->owner) {			/* case 4 sys_accept 22 */
		*err = -EINVAL;
		return NULL;
	}

	touch(obj);
	return obj->directory;
}

/* The callee replaces the errno with the same one. */
long sys_accept(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = -EINVAL;

	obj = take_child(obj, &err);
	if (!obj)
		return err;

	notify(obj, len);
	return 0;
}

/* The check does not leave with the errno that is set before it. */
long sys_dup(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = -EBADF;

	if (obj->size == obj->limit)		/* case 5 sys_dup 22 */
		return -EINVAL;

	lock_object(obj);
	if (!obj->owner)
		goto out;

	touch(obj);
	err = 0;
out:
	unlock_object(obj);
	return err;
}

#define INPUT(call, ...) { .syscall = call, .pos = 9, .obj = &(struct object) { __VA_ARGS__ } }

static struct object root;

const struct input inputs[] = {
	INPUT(sys_open, .limit = 9),
	INPUT(sys_open, .directory = &root, .owner = 1),
	INPUT(sys_open, .directory = &root),
	INPUT(sys_accept),
	INPUT(sys_dup),
	{}
};
