// SPDX-License-Identifier: GPL-2.0
/*
 * Checks whose errno is hidden in a macro, each before one that names the same errno and asks an
 * inlined helper.  The comments are as in ordinary.c.
 */
#include <linux/kernel.h>

struct object {
	unsigned int mode;
	long limit;
};

#define DENIED			(-EACCES)
#define ERRNO(name)		(-E##name)
#define denied(obj)		(-EACCES)
#define refusal			(-EACCES)

static inline bool is_bad(struct object *obj)
{
	return obj->mode & 4;
}

long sys_arguments(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)		/* case 1 sys_arguments 13 */
		return ERRNO(ACCES);
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_lower(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)		/* case 2 sys_lower 13 */
		return denied(obj);
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_word(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)		/* case 3 sys_word 13 */
		return refusal;
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_cast(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)		/* case 4 sys_cast 13 */
		return (long)DENIED;
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_choice(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)		/* case 5 sys_choice 13 */
		return len ? -ENOENT : DENIED;
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_noted(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit) {		/* case 6 sys_noted 13 */
		notify(obj, 0);
		return DENIED;
	}
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_assigned(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = 0;

	if (!obj->limit) {		/* case 7 sys_assigned 13 */
		err = ERRNO(ACCES);
		goto out;
	}
	if (is_bad(obj)) {
		err = -EACCES;
		goto out;
	}

	touch(obj);
out:
	notify(obj, 0);
	return err;
}

long sys_preset(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = DENIED;

	if (!obj->limit)		/* case 8 sys_preset 13 */
		return err;
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

static noinline struct object *get(struct object *obj)
{
	if (!obj->limit)		/* case 9 sys_pointer 13 */
		return ERR_PTR(DENIED);
	if (is_bad(obj))
		return ERR_PTR(-EACCES);

	touch(obj);
	return obj;
}

long sys_pointer(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	obj = get(obj);
	if (IS_ERR(obj))
		return PTR_ERR(obj);

	touch(obj);
	return 0;
}

const struct input inputs[] = {
	{ .syscall = sys_arguments, .obj = &(struct object) {} },
	{ .syscall = sys_lower, .obj = &(struct object) {} },
	{ .syscall = sys_word, .obj = &(struct object) {} },
	{ .syscall = sys_cast, .obj = &(struct object) {} },
	{ .syscall = sys_choice, .obj = &(struct object) {} },
	{ .syscall = sys_noted, .obj = &(struct object) {} },
	{ .syscall = sys_assigned, .obj = &(struct object) {} },
	{ .syscall = sys_preset, .obj = &(struct object) {} },
	{ .syscall = sys_pointer, .obj = &(struct object) {} },
	{}
};
