// SPDX-License-Identifier: GPL-2.0
/*
 * A plain -1 beside a real -EPERM, or beside another errno.  Some of these can have no line.
 * The comments are as in ordinary.c.
 */
#include <linux/kernel.h>

struct object {
	unsigned int mode, owner;
	long limit;
	int error;
	int (*check)(struct object *obj);
};

static noinline int find(struct object *obj)
{
	if (!obj->limit)
		return -1;

	touch(obj);
	return 0;
}

static noinline int admit(struct object *obj)
{
	if (!obj->owner) {		/* case 1 sys_admit 13 */
		if (find(obj) >= 0)
			notify(obj, 0);
		return -EPERM;
	}

	touch(obj);
	return 0;
}

long sys_admit(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (admit(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_both(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)		/* case 2 sys_both 1 */
		return -1;
	if (obj->mode)			/* case 3 sys_both 1 */
		return -EPERM;

	touch(obj);
	return 0;
}

static noinline int reserve(struct object *obj)
{
	if (obj->mode)
		return -1;
	if (!obj->limit)		/* case 4 sys_reserve 22 */
		return -ENOMEM;

	touch(obj);
	return 0;
}

long sys_reserve(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (reserve(obj) < 0)
		return -EINVAL;

	touch(obj);
	return 0;
}

static noinline int claim(struct object *obj)
{
	if (!obj->limit)		/* case 5 sys_claim 22 */
		return -ENOMEM;
	if (obj->mode)
		return -1;

	touch(obj);
	return 0;
}

long sys_claim(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (claim(obj) < 0)
		return -EINVAL;

	touch(obj);
	return 0;
}

static noinline int kept(struct object *obj)
{
	touch(obj);
	return obj->error;		/* case 6 sys_either 22 */
}

static noinline int either(struct object *obj)
{
	int found = find(obj), error = kept(obj);

	return obj->mode ? found : error;
}

long sys_either(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (either(obj) < 0)
		return -EINVAL;

	touch(obj);
	return 0;
}

static noinline int check_notrace(struct object *obj)
{
	if (!obj->owner)		/* case 7 sys_ask 13 */
		return -EPERM;

	return 0;
}

static noinline int ask(struct object *obj)
{
	int error;

	if (find(obj) >= 0)
		notify(obj, 0);

	error = obj->check(obj);
	delay_notrace(100);
	return error;
}

long sys_ask(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int error = ask(obj);

	if (error)
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_assign(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = 0;

	if (!obj->limit) {		/* case 8 sys_assign 1 */
		err = (-1);
		goto out;
	}
	if (obj->mode) {
		err = -EPERM;
		goto out;
	}

	touch(obj);
out:
	notify(obj, 0);
	return err;
}

long sys_preset(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = -1;

	if (!obj->limit)		/* case 9 sys_preset 1 */
		goto out;
	err = -EPERM;
	if (obj->mode)			/* case 10 sys_preset 1 */
		goto out;

	touch(obj);
	err = 0;
out:
	notify(obj, 0);
	return err;
}

static inline int pick(struct object *obj)
{
	if (!obj->limit)		/* case 11 sys_passed 1 */
		return -1;

	return obj->owner & 7;
}

long sys_passed(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int slot = pick(obj);

	if (slot < 0)
		return slot;
	if (obj->mode)			/* case 12 sys_passed 1 */
		return -EPERM;

	notify(obj, slot);
	return 0;
}

/* Neither -1 can be the result here. */
long sys_index(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int slot = pick(obj), spare = 3;

	if (slot < 0)			/* case 13 sys_index 2 */
		return -ENOENT;
	if (obj->error)
		spare = -1;
	if (obj->mode)			/* case 14 sys_index 1 */
		return -EPERM;

	notify(obj, slot + spare);
	return 0;
}

/* As ext4 does when it has no inode left.  Only another value of the variable is returned. */
long sys_reuse(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int ret;

	if (obj->mode)
		return -EPERM;

	ret = pick(obj);
	if (ret == -1)			/* case 15 sys_reuse 12 */
		return -ENOMEM;

	touch(obj);
	return ret;
}

static inline int spare(struct object *obj)
{
	if (!obj->owner)		/* case 16 sys_copy 1 */
		return (int)-1UL;

	return obj->limit & 7;
}

long sys_copy(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int slot = spare(obj), err = 0;

	if (slot < 0) {
		err = slot;
		goto out;
	}
	if (obj->mode) {
		err = -EPERM;
		goto out;
	}

	notify(obj, slot);
out:
	touch(obj);
	return err ?: len;
}

/* The source does not show these two as -EPERM, so its only -EPERM is not the only candidate. */
#define FAILURE	(-1)

long sys_named(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)		/* case 17 sys_named 1 */
		return FAILURE;
	if (obj->mode)
		return -EPERM;

	touch(obj);
	return 0;
}

static inline int choose(struct object *obj)
{
	if (!obj->limit)		/* case 18 sys_first 1 */
		return -1;

	return obj->owner & 7;
}

static inline int permit(struct object *obj)
{
	if (obj->mode)
		return -EPERM;

	touch(obj);
	return 0;
}

long sys_first(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	return choose(obj) ?: permit(obj);
}

static noinline void fill(struct object *obj, int *slot)
{
	*slot = obj->owner;
}

/* The call replaces the preset. */
long sys_lent(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int slot = -1;

	if (obj->error)
		goto out;

	fill(obj, &slot);
	if (obj->mode)			/* case 19 sys_lent 1 */
		return -EPERM;
out:
	return slot;
}

/* What is likely is no errno. */
long sys_count(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int nr = obj->limit;

	touch(obj);
	if (likely(nr))			/* case 20 sys_count 1 */
		return nr;

	return -EPERM;
}

static inline bool is_bad(struct object *obj)
{
	return obj->mode & 4;
}

/* The compiler could have known the helper's result after the first test, but has not. */
long sys_ahead(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)		/* case 21 sys_ahead 1 */
		return FAILURE;
	if (is_bad(obj))
		return -EPERM;

	touch(obj);
	return 0;
}

#define INPUT(call, fields...) { .syscall = call, .obj = &(struct object) { fields } }

const struct input inputs[] = {
	INPUT(sys_admit),
	INPUT(sys_both),
	INPUT(sys_both, .limit = 1, .mode = 1),
	INPUT(sys_reserve),
	INPUT(sys_claim),
	INPUT(sys_either, .error = -EPERM),
	INPUT(sys_ask, .check = check_notrace),
	INPUT(sys_assign),
	INPUT(sys_preset),
	INPUT(sys_preset, .limit = 1, .mode = 1),
	INPUT(sys_passed),
	INPUT(sys_passed, .limit = 1, .mode = 1),
	INPUT(sys_index),
	INPUT(sys_index, .limit = 1, .mode = 1, .error = 1),
	INPUT(sys_reuse),
	INPUT(sys_copy),
	INPUT(sys_named),
	INPUT(sys_first),
	INPUT(sys_lent, .mode = 1),
	INPUT(sys_count),
	INPUT(sys_ahead),
	{}
};
