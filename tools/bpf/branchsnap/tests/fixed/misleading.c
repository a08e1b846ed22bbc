// SPDX-License-Identifier: GPL-2.0
/*
 * Idioms of Linux in which a later test, or a callee's -1, looks like the decision.
 */
#include <linux/kernel.h>

struct object {
	struct object *next, *item;
	unsigned int mode, owner;
	long limit;
};

static noinline unsigned int map_id(struct object *obj)
{
	for (; obj; obj = obj->next)
		if (obj->owner)
			return obj->owner;

	return -1;
}

long sys_unshare(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (map_id(obj) == -1U)		/* case 1 sys_unshare 1 */
		return -EPERM;

	touch(obj);
	return 0;
}

static int error_for(unsigned long flags)
{
	if (flags & 2) {
		warn(1);
		return -EPERM;
	}

	return -EACCES;
}

long sys_label(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!capable(3))		/* case 2 sys_label 1 */
		return error_for(flags);

	touch(obj);
	return 0;
}

static noinline struct object *search(struct object *obj)
{
	if (!obj->item)			/* case 3 sys_search 2 */
		return ERR_PTR(-EAGAIN);

	touch(obj);
	return obj->item;
}

long sys_search(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	struct object *item = search(obj);
	long ret = 0;

	if (IS_ERR(item)) {
		ret = PTR_ERR(item);
		if (ret == -EAGAIN) {
			notify(obj, 1);
			ret = -ENOENT;
		}
	}

	unlock_object(obj);
	return ret;
}

static noinline struct object *dequeue(struct object *obj)
{
	touch(obj);
	return obj->item;
}

static noinline struct object *try_receive(struct object *obj)
{
	struct object *item;

	do {
		item = dequeue(obj);
		if (item)		/* case 4 sys_receive 11 */
			return item;
		if (!obj->limit)
			break;
		account(obj, 1);
	} while (obj->mode);

	return ERR_PTR(-EAGAIN);
}

long sys_receive(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	struct object *item = try_receive(obj);

	return IS_ERR(item) ? PTR_ERR(item) : 0;
}

static noinline int compare(unsigned long a, unsigned long b)
{
	if (a == b)
		return 0;

	touch(NULL);
	return a < b ? -1 : 1;
}

long sys_name(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (compare(obj->mode, flags))	/* case 5 sys_name 1 */
		return -EPERM;

	touch(obj);
	return 0;
}

long sys_type(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (compare(obj->mode, flags))	/* case 6 sys_type 22 */
		return -EINVAL;

	touch(obj);
	return 0;
}

static noinline int parse(struct object *obj)
{
	if (!obj->limit)
		return -1;

	touch(obj);
	return 0;
}

long sys_parse(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (parse(obj) < 0)		/* case 8 sys_parse 22 */
		return -EINVAL;

	touch(obj);
	return 0;
}

long sys_order(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	return compare(obj->mode, flags) < 0 ? -EPERM : 0;	/* case 7 sys_order 1 */
}

#define INPUT(call) { .syscall = call, .flags = 2, .obj = &(struct object) {} }

const struct input inputs[] = {
	INPUT(sys_unshare),
	INPUT(sys_label),
	INPUT(sys_search),
	INPUT(sys_receive),
	INPUT(sys_name),
	INPUT(sys_type),
	INPUT(sys_order),
	INPUT(sys_parse),
	{}
};
