// SPDX-License-Identifier: GPL-2.0
/*
 * As macros.c, but with the hidden errno in other places of a test's arm.
 */
#include <linux/kernel.h>

struct object {
	unsigned int mode, stamp;
	long limit;
	int error, last, errors[4];
};

enum { E_DENIED = -EACCES };
#define DENIED		(-EACCES)
#define DENY		EACCES
#define leave(name)	({ return -E##name; })
#define BAIL		leave(ACCES)
#define FAIL(name)	do { err = -E##name; goto out; } while (0)
#define SET(name)	(err = -E##name)
#define NEED(x)		do { if (!(x)) FAIL(ACCES); } while (0)
#define CHECK(x)	((x) ? 0 : -EACCES)

static inline bool is_bad(struct object *obj)
{
	return obj->mode & 4;
}

long sys_enum(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)	/* case 1 sys_enum 13 */
		return E_DENIED;
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_minus(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)	/* case 2 sys_minus 13 */
		return -DENY;
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_bail(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)	/* case 3 sys_bail 13 */
		BAIL;
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_fail(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = 0;

	if (!obj->limit)	/* case 4 sys_fail 13 */
		FAIL(ACCES);
	if (is_bad(obj)) {
		err = -EACCES;
		goto out;
	}

	touch(obj);
out:
	notify(obj, 0);
	return err;
}

long sys_set(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = 0;

	if (!obj->limit) {	/* case 5 sys_set 13 */
		SET(ACCES);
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

long sys_need(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = 0;

	NEED(obj->limit);	/* case 6 sys_need 13 */
	if (is_bad(obj)) {
		err = -EACCES;
		goto out;
	}

	touch(obj);
out:
	notify(obj, 0);
	return err;
}

long sys_late(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit) {	/* case 7 sys_late 13 */
		obj->stamp++;
		leave(ACCES);
	}
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_latecall(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit) {	/* case 8 sys_latecall 13 */
		notify(obj, 1);
		leave(ACCES);
	}
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_latefail(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = 0;

	if (!obj->limit) {	/* case 9 sys_latefail 13 */
		notify(obj, 1);
		FAIL(ACCES);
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

long sys_check(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = CHECK(obj->limit);	/* case 10 sys_check 13 */

	if (err)
		return err;
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_chain(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = 0;

	if (!obj->limit) {	/* case 11 sys_chain 13 */
		obj->last = (err = DENIED);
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

long sys_decl(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int n = 0, err = DENIED;

	if (!obj->limit)	/* case 12 sys_decl 13 */
		goto out;
	err = n;
	if (is_bad(obj)) {
		err = -EACCES;
		goto out;
	}

	touch(obj);
out:
	notify(obj, 0);
	return err;
}

long sys_switch(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	switch (obj->limit) {	/* case 13 sys_switch 13 */
	case 0:
		return DENIED;
	case 5:
		touch(obj);
	}
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_loop(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = 0;

	for (int i = 0; i < len; i++) {
		if (!obj->errors[i]) {	/* case 14 sys_loop 13 */
			err = DENIED;
			break;
		}
		if (is_bad(obj)) {
			err = -EACCES;
			break;
		}
		touch(obj);
	}
	return err;
}

static inline int to_errno_conv(int code)
{
	return -code;
}

long sys_conv(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)	/* case 15 sys_conv 13 */
		return to_errno_conv(DENY);
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

static inline int pass_pass(struct object *obj, int err)
{
	if (err > 0)
		err = 0;
	return err;
}

long sys_pass(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)	/* case 16 sys_pass 13 */
		return pass_pass(obj, DENIED);
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

static inline int stub_stub(struct object *obj)
{
	return DENIED;
}

long sys_stub(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)	/* case 17 sys_stub 13 */
		return stub_stub(obj);
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

static inline bool ok_lend(struct object *obj, int *errp)
{
	if (!obj->limit) {	/* case 18 sys_lend 13 */
		*errp = DENIED;
		return false;
	}
	return true;
}

long sys_lend(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = 0;

	if (!ok_lend(obj, &err))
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

noinline struct object *get_outarg(struct object *obj, int *errp)
{
	if (!obj->limit) {	/* case 19 sys_outarg 13 */
		*errp = DENIED;
		return NULL;
	}
	if (is_bad(obj)) {
		*errp = -EACCES;
		return NULL;
	}
	touch(obj);
	return obj;
}

long sys_outarg(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	return get_outarg(obj, &err) ? 0 : err;
}

noinline void set_member(struct object *obj)
{
	if (!obj->limit) {	/* case 20 sys_member 13 */
		obj->error = DENIED;
		return;
	}
	if (is_bad(obj)) {
		obj->error = -EACCES;
		return;
	}
	touch(obj);
}

long sys_member(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	set_member(obj);
	return obj->error;
}

long sys_retested(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = 0;

	if (!obj->limit) {	/* case 21 sys_retested 13 */
		err = DENIED;
		goto out;
	}
	if (is_bad(obj)) {
		err = -EACCES;
		goto out;
	}

	touch(obj);
out:
	if (err)
		notify(obj, 0);
	return err;
}

long sys_presettested(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = DENIED;

	if (len && err)
		touch(obj);
	if (!obj->limit)	/* case 22 sys_presettested 13 */
		return err;
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

static noinline int get_param(struct object *obj, int err)
{
	if (!obj->limit)	/* case 23 sys_param 13 */
		return err;
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_param(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	return get_param(obj, DENIED);
}

long sys_ored(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = 0;

	if (!obj->limit) {	/* case 24 sys_ored 13 */
		err |= DENIED;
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

long sys_shared(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)	/* case 25 sys_shared 13 */
		goto denied;
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
denied:
	notify(obj, 1);
	leave(ACCES);
}

long sys_twoconv(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->limit)	/* case 26 sys_twoconv 13 */
		return PTR_ERR(ERR_PTR(DENIED));
	if (is_bad(obj))
		return -EACCES;

	touch(obj);
	return 0;
}

long sys_second(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (is_bad(obj))
		return -EACCES;
	if (!obj->limit)	/* case 27 sys_second 13 */
		BAIL;

	touch(obj);
	return 0;
}

long sys_else(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = 0;

	if (!obj->limit)	/* case 28 sys_else 13 */
		err = DENIED;
	else if (is_bad(obj))
		err = -EACCES;
	if (err)
		return err;
	touch(obj);
	return 0;
}

long sys_turns(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	for (int i = 0; i < len; i++) {
		if (!obj->errors[i])	/* case 29 sys_turns 13 */
			return DENIED;
		if (is_bad(obj))
			return -EACCES;
		touch(obj);
	}

	return 0;
}

#define INPUT(call, fields...) { .syscall = call, .obj = &(struct object) { fields } }

const struct input inputs[] = {
	INPUT(sys_enum),
	INPUT(sys_minus),
	INPUT(sys_bail),
	INPUT(sys_fail),
	INPUT(sys_set),
	INPUT(sys_need),
	INPUT(sys_late),
	INPUT(sys_latecall),
	INPUT(sys_latefail),
	INPUT(sys_check),
	INPUT(sys_chain),
	INPUT(sys_decl),
	INPUT(sys_switch),
	{ .syscall = sys_loop, .obj = &(struct object) {}, .len = 2 },
	INPUT(sys_conv),
	INPUT(sys_pass),
	INPUT(sys_stub),
	INPUT(sys_lend),
	INPUT(sys_outarg),
	INPUT(sys_member),
	INPUT(sys_retested),
	INPUT(sys_presettested),
	INPUT(sys_param),
	INPUT(sys_ored),
	INPUT(sys_shared),
	INPUT(sys_twoconv),
	INPUT(sys_second),
	INPUT(sys_else),
	{ .syscall = sys_turns, .obj = &(struct object) {}, .len = 2 },
	{}
};
