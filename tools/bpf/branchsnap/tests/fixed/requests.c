// SPDX-License-Identifier: GPL-2.0
/*
 * Requests as io_uring serves them: a function behind a pointer stores the errno, and returns 0.
 * Most have a second source of the same errno.  The comments are as in ordinary.c.
 */
#include <linux/kernel.h>

struct object {
	unsigned int mode, owner, stamp;
	long limit;
	int error, last;
	int (*serve)(struct object *obj);
};

/* The recorder knows a request by this prefix, and takes its errno from the result. */
#define REQUEST(name)									\
	long sys_ring##name(struct object *obj, unsigned int cmd, int len, long pos,	\
			    unsigned long flags)					\
	{										\
		return obj->serve(obj) ?: obj->error;					\
	}										\
	static int name(struct object *obj)

static noinline int optional(struct object *obj)
{
	if (!obj->owner)
		return -EINVAL;

	touch(obj);
	return 0;
}

static noinline int measure(struct object *obj)
{
	if (!obj->limit)	/* case 1 sys_ringplain 22, case 2 sys_ringafter 22 */
		return -EINVAL;

	notify(obj, 0);
	return 0;
}

static noinline int weigh(struct object *obj)
{
	if (obj->limit < 1)	/* case 3 sys_ringtidied 22, case 4 sys_ringaside 22 */
		return -EINVAL;

	notify(obj, 1);
	return 0;
}

static noinline int count(struct object *obj)
{
	if (obj->limit < 2)	/* case 5 sys_ringgiven 22, case 6 sys_ringretried 22 */
		return -EINVAL;

	notify(obj, 2);
	return 0;
}

noinline void complete(struct object *obj, int error)
{
	obj->error = error;
	touch(obj);
}

static noinline void tidy(struct object *obj)
{
	if (optional(obj))
		obj->stamp++;
	touch(obj);
}

REQUEST(plain)
{
	obj->error = measure(obj);
	touch(obj);
	return 0;
}

REQUEST(after)
{
	obj->error = measure(obj);
	if (optional(obj))
		obj->stamp++;
	return 0;
}

REQUEST(tidied)
{
	obj->error = weigh(obj);
	tidy(obj);
	return 0;
}

REQUEST(aside)
{
	obj->error = weigh(obj);
	obj->last = optional(obj);
	return 0;
}

REQUEST(given)
{
	complete(obj, count(obj));
	tidy(obj);
	return 0;
}

REQUEST(retried)
{
	if (optional(obj))
		obj->error = count(obj);
	return 0;
}

REQUEST(own)
{
	tidy(obj);
	if (obj->mode)		/* case 7 sys_ringown 22 */
		obj->error = -EINVAL;
	touch(obj);
	return 0;
}

REQUEST(logged)
{
	if (obj->mode)		/* case 8 sys_ringlogged 22 */
		obj->error = -EINVAL;
	notify(obj, optional(obj));
	return 0;
}

REQUEST(passed)
{
	if (obj->mode)		/* case 9 sys_ringpassed 22 */
		complete(obj, -EINVAL);
	obj->last = optional(obj);
	return 0;
}

REQUEST(twice)
{
	if (obj->mode)		/* case 10 sys_ringtwice 22 */
		obj->error = -EINVAL;
	touch(obj);
	if (!obj->owner)
		obj->last = -EINVAL;
	touch(obj);
	return 0;
}

static noinline void verify(struct object *obj)
{
	touch(obj);
	if (obj->mode)		/* case 11 sys_ringdeep 22 */
		obj->error = -EINVAL;
}

static noinline void begin(struct object *obj)
{
	verify(obj);
	obj->stamp++;
}

REQUEST(deep)
{
	begin(obj);
	obj->last = optional(obj);
	return 0;
}

static noinline int measure_notrace(struct object *obj)
{
	if (!obj->limit)	/* case 12 sys_ringunprobed 22 */
		return -EINVAL;

	notify(obj, 3);
	return 0;
}

REQUEST(unprobed)
{
	obj->error = measure_notrace(obj);
	notify(obj, optional(obj));
	return 0;
}

REQUEST(copied)
{
	tidy(obj);
	obj->error = obj->last;	/* case 13 sys_ringcopied 22 */
	return 0;
}

static noinline int probe(struct object *obj)
{
	if (obj->limit < 3)	/* case 14 sys_ringhidden 22 */
		return -EINVAL;

	notify(obj, 4);
	return 0;
}

static noinline void step_notrace(struct object *obj)
{
	obj->error = probe(obj);
	touch(obj);
}

REQUEST(hidden)
{
	step_notrace(obj);
	obj->last = optional(obj);
	return 0;
}

static noinline void verify_notrace(struct object *obj)
{
	touch(obj);
	if (obj->mode)		/* case 15 sys_ringunseen 22 */
		obj->error = -EINVAL;
}

REQUEST(unseen)
{
	verify_notrace(obj);
	obj->last = optional(obj);
	return 0;
}

#define INPUT(name, fields...) \
	{ .syscall = sys_ring##name, .obj = &(struct object) { .serve = name, fields } }

const struct input inputs[] = {
	INPUT(plain),
	INPUT(after),
	INPUT(tidied),
	INPUT(aside),
	INPUT(given),
	INPUT(retried),
	INPUT(own, .mode = 1),
	INPUT(logged, .mode = 1),
	INPUT(passed, .mode = 1),
	INPUT(twice, .mode = 1),
	INPUT(deep, .mode = 1),
	INPUT(unprobed),
	INPUT(copied, .last = -EINVAL),
	INPUT(hidden),
	INPUT(unseen, .mode = 1),
	{}
};
