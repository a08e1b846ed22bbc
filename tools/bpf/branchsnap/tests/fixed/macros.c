// SPDX-License-Identifier: GPL-2.0
/*
 * Checks whose errno is hidden in a macro, beside one that could be taken for them.  The comments
 * are as in ordinary.c.
 */
#include <linux/kernel.h>

struct object {
	unsigned int mode;
	long limit, size;
};

#define DENIED			(-EACCES)
#define ERRNO(name)		(-E##name)
#define denied()		(-EACCES)
#define refusal			(-EACCES)
#define complain()		(notify(obj, 1), -EACCES)
#define whisper()		({ if (obj->size) notify(obj, 2); -EACCES; })
#define leave(name)		({ return -E##name; })
#define REQUIRE(term, name)	({ if (!(term)) return -E##name; })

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
		return denied();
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

long sys_complain(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)		/* case 10 sys_complain 13 */
		return complain();
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_whisper(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)		/* case 11 sys_whisper 13 */
		return whisper();
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_leave(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)		/* case 12 sys_leave 13 */
		leave(ACCES);
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_require(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	REQUIRE(obj->limit, ACCES);	/* case 13 sys_require 13 */
	if (obj->mode & 4)
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_count(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = 0;

	if (!obj->limit) {		/* case 14 sys_count 13 */
		err = DENIED;
		goto out;
	}
	if (is_bad(obj)) {
		err = -EACCES;
		goto out;
	}

	touch(obj);
out:
	notify(obj, 0);
	return err ?: len;
}

long sys_copy(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = 0, ret;

	if (!obj->limit) {		/* case 15 sys_copy 13 */
		ret = DENIED;
		err = ret;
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

long sys_tested(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	if (!obj->limit) {		/* case 16 sys_tested 13 */
		err = denied();
		if (err)
			return err;
	}
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

static inline int check(struct object *obj)
{
	if (!obj->limit)		/* case 17 sys_helper 13 */
		return DENIED;

	return 0;
}

long sys_helper(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = check(obj);

	if (err < 0)
		goto out;
	if (is_bad(obj)) {
		err = -EACCES;
		goto out;
	}

	touch(obj);
out:
	notify(obj, 0);
	return err;
}

static inline bool is_ok(struct object *obj)
{
	return obj->limit && obj->size > 3;
}

long sys_predicate(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!is_ok(obj))		/* case 18 sys_predicate 13 */
		return DENIED;
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

/* Clang has one branch for the two tests, here and in the next. */
long sys_merged(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (len < 0)
		return -EACCES;
	if (pos > 7)			/* case 19 sys_merged 13 */
		return DENIED;

	touch(obj);
	return 0;
}

long sys_unnamed(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (flags & 1)
		return DENIED;
	if (flags & 2)			/* case 20 sys_unnamed 13 */
		return DENIED;

	touch(obj);
	return 0;
}

/* This returns at its closing brace. */
static inline void grow_size(struct object *obj)
{
	if (obj->size)
		obj->size++;
}

long sys_void(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit) {		/* case 21 sys_void 13 */
		grow_size(obj);
		return DENIED;
	}
	if (is_bad(obj))
		return -EACCES;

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
	{ .syscall = sys_complain, .obj = &(struct object) {} },
	{ .syscall = sys_whisper, .obj = &(struct object) {} },
	{ .syscall = sys_leave, .obj = &(struct object) {} },
	{ .syscall = sys_require, .obj = &(struct object) {} },
	{ .syscall = sys_count, .obj = &(struct object) {} },
	{ .syscall = sys_copy, .obj = &(struct object) {} },
	{ .syscall = sys_tested, .obj = &(struct object) {} },
	{ .syscall = sys_helper, .obj = &(struct object) {} },
	{ .syscall = sys_predicate, .obj = &(struct object) {} },
	{ .syscall = sys_merged, .obj = &(struct object) {}, .pos = 9 },
	{ .syscall = sys_unnamed, .obj = &(struct object) {}, .flags = 2 },
	{ .syscall = sys_void, .obj = &(struct object) {} },
	{}
};
