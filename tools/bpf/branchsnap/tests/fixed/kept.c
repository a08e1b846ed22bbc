// SPDX-License-Identifier: GPL-2.0
/*
 * An errno that goes through memory, in a function where another callee has returned the same.
 * The comments are as in ordinary.c.
 */
#include <linux/kernel.h>

struct object {
	unsigned int mode, owner, stamp;
	long limit;
	int error, last;
};

static noinline int optional(struct object *obj)
{
	if (!obj->owner)
		return -EINVAL;

	touch(obj);
	return 0;
}

static noinline int measure_notrace(struct object *obj)
{
	if (!obj->limit)	/* case 1 sys_lent 22, case 2 sys_field 22, case 3 sys_twice 22 */
		return -EINVAL;

	notify(obj, 0);
	return 0;
}

noinline struct object *find(struct object *obj, int *errp)
{
	int err;

	if (optional(obj))
		obj->stamp++;

	err = measure_notrace(obj);
	unlock_object(obj);
	if (err) {
		*errp = err;
		return NULL;
	}

	return obj;
}

long sys_lent(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	return find(obj, &err) ? 0 : err;
}

long sys_field(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (optional(obj))
		obj->stamp++;

	obj->error = measure_notrace(obj);
	touch(obj);
	return obj->error;
}

/* The first errno is stored too, and then replaced. */
long sys_twice(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	obj->error = optional(obj);
	touch(obj);
	obj->error = measure_notrace(obj);
	touch(obj);
	return obj->error;
}

long sys_own(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (optional(obj))
		obj->stamp++;

	if (obj->mode)			/* case 4 sys_own 22 */
		obj->error = -EINVAL;

	touch(obj);
	return obj->error;
}

noinline struct object *search(struct object *obj, int *errp)
{
	if (obj->mode) {		/* case 5 sys_nested 22 */
		*errp = -EINVAL;
		return NULL;
	}

	touch(obj);
	return obj;
}

noinline struct object *look_up(struct object *obj, int *errp)
{
	struct object *found;

	if (optional(obj))
		obj->stamp++;

	found = search(obj, errp);
	obj->stamp++;
	return found;
}

long sys_nested(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	return look_up(obj, &err) ? 0 : err;
}

static noinline void verify(struct object *obj)
{
	touch(obj);
	if (obj->mode)			/* case 6 sys_void 22, case 13 sys_deep 22 */
		obj->error = -EINVAL;
}

long sys_void(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (optional(obj))
		obj->stamp++;

	verify(obj);
	return obj->error;
}

static noinline int measure(struct object *obj)
{
	if (!obj->limit)	/* case 7 sys_before 22, case 8 sys_given 22, case 9 sys_aside 22 */
		return -EINVAL;

	notify(obj, 0);
	return 0;
}

long sys_before(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	obj->error = measure(obj);
	if (optional(obj))
		obj->stamp++;

	touch(obj);
	return obj->error;
}

noinline void complete(struct object *obj, int error)
{
	obj->error = error;
	touch(obj);
}

long sys_given(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	complete(obj, measure(obj));
	return obj->error;
}

/* The last errno to be stored goes elsewhere. */
long sys_aside(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	obj->error = measure(obj);
	obj->last = optional(obj);
	touch(obj);
	return obj->error;
}

long sys_passed(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (optional(obj))
		obj->stamp++;

	if (obj->mode)			/* case 10 sys_passed 22 */
		complete(obj, -EINVAL);

	return obj->error;
}

/* An earlier call has left the errno. */
long sys_old(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (optional(obj))
		obj->stamp++;

	touch(obj);
	return obj->error;		/* case 11 sys_old 22 */
}

static noinline int note(struct object *obj)
{
	if (obj->mode) {		/* case 12 sys_noted 22 */
		obj->error = -EINVAL;
		return -EINVAL;
	}

	touch(obj);
	return 0;
}

/* The result is dropped, but the callee has stored it as well. */
long sys_noted(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (note(obj))
		obj->stamp++;

	touch(obj);
	return obj->error;
}

static noinline int deeper(struct object *obj)
{
	verify(obj);
	if (obj->limit)
		return -ENOMEM;

	touch(obj);
	return 0;
}

long sys_deep(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	obj->last = optional(obj);
	if (deeper(obj))
		return -ENOMEM;

	return obj->error;
}

#define INPUT(call, fields...) { .syscall = call, .obj = &(struct object) { fields } }

const struct input inputs[] = {
	INPUT(sys_lent),
	INPUT(sys_field),
	INPUT(sys_twice),
	INPUT(sys_own, .mode = 1),
	INPUT(sys_nested, .mode = 1),
	INPUT(sys_void, .mode = 1),
	INPUT(sys_before),
	INPUT(sys_given),
	INPUT(sys_aside),
	INPUT(sys_passed, .mode = 1),
	INPUT(sys_old, .error = -EINVAL),
	INPUT(sys_noted, .mode = 1),
	INPUT(sys_deep, .mode = 1),
	{}
};
