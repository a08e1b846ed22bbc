// SPDX-License-Identifier: GPL-2.0
/*
 * An errno that goes through memory, in a function where another callee has returned the same.
 * The comments are as in ordinary.c.
 */
#include <linux/kernel.h>

struct object {
	unsigned int mode, owner, stamp;
	long limit;
	int error, last, errors[4];
	struct object *peer;
	long size;
	int *errp;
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

noinline void keep_first(struct object *obj, int error)
{
	if (!obj->error)
		obj->error = error;
	touch(obj);
}

noinline void relax(void)
{
	delay_notrace(1);
}

static noinline void verify_logged(struct object *obj)
{
	touch(obj);
	if (obj->mode)	/* case 14 sys_logged 22 */
		obj->error = -EINVAL;
}

long sys_logged(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	verify_logged(obj);
	notify(obj, optional(obj));
	touch(obj);
	return obj->error;
}

static noinline void verify_first(struct object *obj)
{
	touch(obj);
	if (obj->mode)	/* case 15 sys_first 22 */
		obj->error = -EINVAL;
}

long sys_first(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	verify_first(obj);
	keep_first(obj, optional(obj));
	touch(obj);
	return obj->error;
}

long sys_oldlogged(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	notify(obj, optional(obj));
	touch(obj);
	return obj->error;	/* case 16 sys_oldlogged 22 */
}

static noinline void verify_stale(struct object *obj)
{
	touch(obj);
	if (obj->mode)	/* case 17 sys_stale 22 */
		obj->error = -EINVAL;
}

long sys_stale(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	verify_stale(obj);
	if (optional(obj))
		relax();
	touch(obj);
	return obj->error;
}

static noinline void verify_peer(struct object *obj)
{
	touch(obj);
	if (obj->mode)	/* case 18 sys_peer 22 */
		obj->error = -EINVAL;
}

long sys_peer(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	verify_peer(obj);
	obj->peer->error = optional(obj);
	touch(obj);
	return obj->error;
}

long sys_oldpeer(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	obj->peer->error = optional(obj);
	touch(obj);
	return obj->error;	/* case 19 sys_oldpeer 22 */
}

static noinline void verify_unprobed_notrace(struct object *obj)
{
	touch(obj);
	if (obj->mode)	/* case 20 sys_unprobed 22 */
		obj->error = -EINVAL;
}

long sys_unprobed(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	obj->error = optional(obj);
	touch(obj);
	obj->error = 0;
	verify_unprobed_notrace(obj);
	touch(obj);
	return obj->error;
}

long sys_copied(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	obj->error = optional(obj);
	touch(obj);
	obj->error = obj->last;
	touch(obj);
	return obj->error;	/* case 21 sys_copied 22 */
}

static noinline int measure_indexed(struct object *obj)
{
	if (!obj->limit)	/* case 22 sys_indexed 22 */
		return -EINVAL;

	notify(obj, 0);
	return 0;
}

long sys_indexed(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	obj->errors[cmd & 3] = measure_indexed(obj);
	obj->last = optional(obj);
	touch(obj);
	return obj->errors[len & 3];
}

long sys_again(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	obj->error = optional(obj);
	touch(obj);
	obj->error = 0;
	if (obj->mode)	/* case 23 sys_again 22 */
		complete(obj, -EINVAL);
	touch(obj);
	return obj->error;
}

long sys_twolit(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	notify(obj, optional(obj));
	if (obj->mode)	/* case 24 sys_twolit 22 */
		obj->error = -EINVAL;
	touch(obj);
	obj->last = -EBUSY;
	touch(obj);
	return obj->error;
}

static noinline void verify_otherlit(struct object *obj)
{
	touch(obj);
	if (obj->mode)	/* case 25 sys_otherlit 22 */
		obj->error = -EINVAL;
}

long sys_otherlit(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	verify_otherlit(obj);
	if (!obj->owner)
		obj->last = -EINVAL;
	touch(obj);
	return obj->error;
}

static noinline int measure_otherfield(struct object *obj)
{
	if (!obj->limit)	/* case 26 sys_otherfield 22 */
		return -EINVAL;

	notify(obj, 0);
	return 0;
}

long sys_otherfield(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	obj->error = measure_otherfield(obj);
	touch(obj);
	if (!obj->owner)
		obj->last = -EINVAL;
	touch(obj);
	return obj->error;
}

static noinline void verify_notedaside(struct object *obj)
{
	touch(obj);
	if (obj->mode)	/* case 27 sys_notedaside 22 */
		obj->error = -EINVAL;
}

static noinline int aside_notedaside(struct object *obj)
{
	if (!obj->owner) {
		obj->last = -EINVAL;
		return -EINVAL;
	}
	touch(obj);
	return 0;
}

long sys_notedaside(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	verify_notedaside(obj);
	if (aside_notedaside(obj))
		obj->stamp++;
	touch(obj);
	return obj->error;
}

static noinline int measure_wrapped(struct object *obj)
{
	if (!obj->limit)	/* case 28 sys_wrapped 22 */
		return -EINVAL;

	notify(obj, 0);
	return 0;
}

static noinline void step_wrapped(struct object *obj)
{
	obj->error = measure_wrapped(obj);
	touch(obj);
}

long sys_wrapped(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	step_wrapped(obj);
	notify(obj, optional(obj));
	touch(obj);
	return obj->error;
}

static noinline void verify_inner(struct object *obj)
{
	touch(obj);
	if (obj->mode)	/* case 29 sys_inner 22 */
		obj->error = -EINVAL;
}

static noinline void step_inner(struct object *obj)
{
	verify_inner(obj);
	obj->last = optional(obj);
	touch(obj);
}

long sys_inner(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	step_inner(obj);
	touch(obj);
	return obj->error;
}

static noinline void step_innerlit(struct object *obj)
{
	obj->last = optional(obj);
	touch(obj);
	if (obj->mode)	/* case 30 sys_innerlit 22 */
		obj->error = -EINVAL;
	touch(obj);
}

long sys_innerlit(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	step_innerlit(obj);
	touch(obj);
	return obj->error;
}

long sys_positive(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	obj->last = optional(obj);
	touch(obj);
	if (obj->mode)	/* case 31 sys_positive 22 */
		obj->error = EINVAL;
	touch(obj);
	return -obj->error;
}

static noinline void verify_derived(struct object *obj)
{
	touch(obj);
	if (obj->mode)	/* case 32 sys_derived 22 */
		obj->error = -EINVAL;
}

long sys_derived(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	verify_derived(obj);
	obj->peer->error += !!optional(obj);
	notify(obj, optional(obj) < 0);
	touch(obj);
	return obj->error;
}

static noinline void verify_voidaside(struct object *obj)
{
	touch(obj);
	if (obj->mode)	/* case 33 sys_voidaside 22 */
		obj->error = -EINVAL;
}

static noinline void other_voidaside(struct object *obj)
{
	touch(obj);
	if (!obj->owner)
		obj->last = -EINVAL;
}

long sys_voidaside(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	verify_voidaside(obj);
	other_voidaside(obj);
	return obj->error;
}

static noinline int measure_innerunprobed_notrace(struct object *obj)
{
	if (!obj->limit)	/* case 34 sys_innerunprobed 22 */
		return -EINVAL;

	notify(obj, 0);
	return 0;
}

static noinline void step_x(struct object *obj)
{
	obj->error = measure_innerunprobed_notrace(obj);
	touch(obj);
}

long sys_innerunprobed(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	obj->error = optional(obj);
	step_x(obj);
	touch(obj);
	return obj->error;
}

noinline struct object *seek_lentlogged(struct object *obj, int *errp)
{
	if (obj->mode) {	/* case 35 sys_lentlogged 22 */
		*errp = -EINVAL;
		return NULL;
	}
	touch(obj);
	return obj;
}

noinline struct object *get_lentlogged(struct object *obj, int *errp)
{
	struct object *found = seek_lentlogged(obj, errp);

	obj->last = optional(obj);
	return found;
}

long sys_lentlogged(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	return get_lentlogged(obj, &err) ? 0 : err;
}

static noinline int measure_default(struct object *obj)
{
	if (!obj->limit)	/* case 36 sys_default 22 */
		return -EINVAL;

	notify(obj, 0);
	return 0;
}

long sys_default(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	obj->error = -EINVAL;
	touch(obj);
	complete(obj, measure_default(obj));
	touch(obj);
	return obj->error;
}

static noinline int measure_cleared(struct object *obj)
{
	if (!obj->limit)	/* case 37 sys_cleared 22 */
		return -EINVAL;

	notify(obj, 0);
	return 0;
}

long sys_cleared(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (!obj->owner)
		obj->error = -EINVAL;
	touch(obj);
	obj->error = measure_cleared(obj);
	touch(obj);
	return obj->error;
}

static noinline int try_notrace(struct object *obj)
{
	if (!obj->owner)
		return -EINVAL;

	notify(obj, 3);
	return 0;
}

long sys_dropped(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (try_notrace(obj))
		obj->stamp++;
	touch(obj);
	return obj->error;	/* case 38 sys_dropped 22 */
}

static noinline int measure_both(struct object *obj)
{
	if (!obj->limit)	/* case 39 sys_both 22 */
		return -EINVAL;

	notify(obj, 0);
	return 0;
}

noinline struct object *step_both(struct object *obj, int *errp)
{
	*errp = measure_both(obj);
	obj->last = optional(obj);
	return obj->peer;
}

long sys_both(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	return step_both(obj, &err) ? 0 : err;
}

noinline struct object *seek_lits(struct object *obj, int *errp)
{
	if (obj->mode)		/* case 40 sys_lits 22 */
		*errp = -EINVAL;
	touch(obj);
	if (!obj->owner)
		obj->last = -EINVAL;
	touch(obj);
	return obj->peer;
}

long sys_lits(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	return seek_lits(obj, &err) ? 0 : err;
}

noinline struct object *seek_aside(struct object *obj)
{
	if (!obj->owner)
		obj->last = -EINVAL;
	touch(obj);
	return obj->peer;
}

long sys_outdone(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (obj->mode)		/* case 41 sys_outdone 22 */
		complete(obj, -EINVAL);

	return seek_aside(obj) ? 0 : obj->error;
}

noinline struct object *recv_one(struct object *obj, int *errp)
{
	if (obj->mode) {
		*errp = -EINVAL;
		return NULL;
	}
	touch(obj);
	if (!obj->limit) {	/* case 42 sys_received 22 */
		notify(obj, 1);
		*errp = -EINVAL;
		return NULL;
	}
	touch(obj);
	return obj;
}

long sys_received(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	return recv_one(obj, &err) ? 0 : err;
}

static noinline int limited(struct object *obj)
{
	if (obj->limit < 9)	/* case 43 sys_leaf 22, case 44 sys_relent 22 */
		return -EINVAL;
	notify(obj, 9);
	return 0;
}

noinline struct object *leaf_find(struct object *obj, int *errp)
{
	*errp = limited(obj);
	return NULL;
}

long sys_leaf(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	return leaf_find(obj, &err) ? 0 : err;
}

noinline struct object *outer_find(struct object *obj, int *errp)
{
	struct object *found;
	int err = -EINVAL;

	if (obj->mode) {
		*errp = err;
		return NULL;
	}
	found = leaf_find(obj, errp);
	touch(obj);
	return found;
}

long sys_relent(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	return outer_find(obj, &err) ? 0 : err;
}

noinline struct object *pend(struct object *obj, int *errp)
{
	if (obj->last) {	/* case 45 sys_pend 22 */
		*errp = -obj->last;
		touch(obj);
	}
	if (!obj->owner)
		obj->error = -EINVAL;
	touch(obj);
	return NULL;
}

long sys_pend(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	return pend(obj, &err) ? 0 : err;
}

noinline struct object *take_pending(struct object *obj, int *errp)
{
	touch(obj);
	*errp = -obj->last;	/* case 46 sys_inpend 22 */
	return NULL;
}

noinline struct object *outer_pending(struct object *obj, int *errp)
{
	struct object *found;

	obj->error = optional(obj);
	found = take_pending(obj, errp);
	touch(obj);
	return found;
}

long sys_inpend(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	return outer_pending(obj, &err) ? 0 : err;
}

noinline struct object *default_pending(struct object *obj, int *errp)
{
	if (!obj->owner)
		*errp = -EINVAL;
	touch(obj);
	if (obj->last) {	/* case 47 sys_overpend 22 */
		*errp = -obj->last;
		touch(obj);
	}
	return NULL;
}

long sys_overpend(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	return default_pending(obj, &err) ? 0 : err;
}

noinline struct object *give_up(struct object *obj, int *errp, int error)
{
	obj->last = optional(obj);
	*errp = error;
	return NULL;
}

long sys_argued(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	return give_up(obj, &err, -obj->last) ? 0 : err;	/* case 48 sys_argued 22 */
}

noinline struct object *wait_pending(struct object *obj, int *errp)
{
	if (!obj->owner) {
		notify(obj, 1);
		*errp = -EINVAL;
	}
	touch(obj);
	if (obj->last) {	/* case 49 sys_waited 22 */
		*errp = -obj->last;
		touch(obj);
	}
	return NULL;
}

long sys_waited(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	return wait_pending(obj, &err) ? 0 : err;
}

struct result {
	long value;
	int error;
};

noinline struct object *resolve(long *key, struct result *result, struct object *obj)
{
	obj->stamp = optional(obj);
	result->error = -obj->last;	/* case 50 sys_adjacent 22 */
	result->value = *key;
	return NULL;
}

long sys_adjacent(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	long key = pos;
	struct result result;

	return resolve(&key, &result, obj) ? 0 : result.error;
}

noinline struct object *resolve_back(struct result *result, long *key, struct object *obj)
{
	obj->stamp = optional(obj);
	result->error = -obj->last;	/* case 51 sys_beside 22 */
	result->value = *key;
	return NULL;
}

long sys_beside(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	long key = pos;
	struct result result;

	return resolve_back(&result, &key, obj) ? 0 : result.error;
}

noinline struct object *leave_alone(struct object *obj, int *errp)
{
	obj->stamp = optional(obj);
	if (obj->mode)
		*errp = 0;
	return NULL;
}

long sys_untouched(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = -obj->last;	/* case 52 sys_untouched 22 */

	return leave_alone(obj, &err) ? 0 : err;
}

struct context {
	struct object *obj;
	int *errp;
};

noinline void in_context(struct context *context)
{
	touch(context->obj);
	*context->errp = -context->obj->last;	/* case 53 sys_context 22 */
}

noinline struct object *with_context(struct object *obj, int *errp)
{
	struct context context = { obj, errp };

	*errp = optional(obj);
	in_context(&context);
	return NULL;
}

long sys_context(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	return with_context(obj, &err) ? 0 : err;
}

noinline struct object *pend_field(struct object *obj)
{
	obj->stamp = optional(obj);
	obj->error = -obj->last;	/* case 54 sys_heap 22 */
	return NULL;
}

long sys_heap(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	return pend_field(obj) ? 0 : obj->error;
}

noinline long fetch_one(struct object *obj, int which)
{
	touch(obj);
	return obj->size + which;
}

#define SPILL(variable)	({ asm volatile("" : "+m" (variable)); })

/* More values are spilled than the machine has variables, and errp is the first. */
noinline struct object *crowd(struct object *obj, int *errp)
{
	long a, b, c, d, e, f, g, h;
	int *kept = errp;

	SPILL(kept);
	a = fetch_one(obj, 2);
	SPILL(a);
	b = fetch_one(obj, 3);
	SPILL(b);
	c = fetch_one(obj, 4);
	SPILL(c);
	d = fetch_one(obj, 5);
	SPILL(d);
	e = fetch_one(obj, 6);
	SPILL(e);
	f = fetch_one(obj, 7);
	SPILL(f);
	g = fetch_one(obj, 8);
	SPILL(g);
	h = fetch_one(obj, 9);
	SPILL(h);
	SPILL(kept);
	obj->size = a + b + c + d + e + f + g + h;
	touch(obj);
	if (obj->last) {	/* case 55 sys_crowded 22 */
		*kept = -obj->last;
		touch(obj);
	}
	obj->stamp = optional(obj);
	return NULL;
}

long sys_crowded(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	return crowd(obj, &err) ? 0 : err;
}

noinline struct object *refill(struct object *obj, int *errp, int error)
{
	if (!obj->owner) {
		notify(obj, 1);
		*errp = -EINVAL;
	}
	touch(obj);
	*errp = error;
	return NULL;
}

long sys_refilled(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	return refill(obj, &err, -obj->last) ? 0 : err;	/* case 56 sys_refilled 22 */
}

struct lookup {
	long key;
	struct result result;
};

noinline struct object *try_result(struct object *obj, struct result *result)
{
	result->error = optional(obj);
	touch(obj);
	return NULL;
}

noinline struct object *try_error(struct object *obj, int *errp)
{
	*errp = optional(obj);
	touch(obj);
	return NULL;
}

noinline struct object *try_lookup(struct object *obj, struct lookup *lookup)
{
	if (obj->mode) {	/* case 57 sys_nearer 22, case 58 sys_nearest 22 */
		lookup->result.error = -EINVAL;
		notify(obj, 1);
		return NULL;
	}
	lookup->result.error = 0;
	touch(obj);
	return obj;
}

long sys_nearer(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	struct lookup lookup;

	if (try_result(obj, &lookup.result))
		return 0;
	return try_lookup(obj, &lookup) ? 0 : lookup.result.error;
}

long sys_nearest(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	struct lookup lookup;

	if (try_error(obj, &lookup.result.error))
		return 0;
	return try_lookup(obj, &lookup) ? 0 : lookup.result.error;
}

noinline struct object *tell_peer(struct object *obj)
{
	if (!obj->owner) {
		obj->peer->error = -EINVAL;
		notify(obj, 1);
		return NULL;
	}
	touch(obj);
	return obj;
}

long sys_told(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	return tell_peer(obj) ? 0 : obj->error;	/* case 59 sys_told 22 */
}

noinline struct object *tell(struct object *obj)
{
	if (!obj->owner) {
		obj->error = -EINVAL;
		notify(obj, 1);
		return NULL;
	}
	return obj;
}

long sys_retold(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (tell(obj))
		return 0;
	obj->error = -obj->last;	/* case 60 sys_retold 22 */
	touch(obj);
	return obj->error;
}

noinline int settle(struct object *obj)
{
	touch(obj);
	obj->error = -obj->last;	/* case 61 sys_settled 22, case 62 sys_quiet 22 */
	return obj->limit;
}

long sys_settled(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	if (tell(obj))
		return 0;
	obj->stamp = settle(obj);
	return obj->error;
}

noinline struct object *try_and_settle(struct object *obj)
{
	obj->error = optional(obj);
	obj->stamp = settle(obj);
	return NULL;
}

long sys_quiet(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	return try_and_settle(obj) ? 0 : obj->error;
}

noinline void put_parked(struct object *obj)
{
	touch(obj);
	*obj->errp = -obj->last;	/* case 63 sys_parked 22 */
}

noinline struct object *park(struct object *obj, int *errp)
{
	obj->errp = errp;
	*errp = optional(obj);
	put_parked(obj);
	return NULL;
}

long sys_parked(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	return park(obj, &err) ? 0 : err;
}

noinline struct object *put_reloaded(struct object *obj, int *errp)
{
	obj->errp = errp;
	asm volatile("" ::: "memory");
	*obj->errp = -obj->last;	/* case 64 sys_reloaded 22 */
	return NULL;
}

noinline struct object *lend_member(struct object *obj, struct result *result)
{
	result->error = optional(obj);
	obj->peer = put_reloaded(obj, &result->error);
	return NULL;
}

long sys_reloaded(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	struct result result;

	return lend_member(obj, &result) ? 0 : result.error;
}

noinline struct object *put_last(struct object *obj, int *errp)
{
	*errp = -obj->last;	/* case 65 sys_spilt 22 */
	return NULL;
}

noinline struct object *lend_spilt(struct object *obj, struct result *result)
{
	int *errp = &result->error;

	result->error = optional(obj);
	asm volatile("" : "+m" (errp));
	touch(obj);
	obj->peer = put_last(obj, errp);
	return NULL;
}

long sys_spilt(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	struct result result;

	return lend_spilt(obj, &result) ? 0 : result.error;
}

noinline struct object *open_first(struct object *obj, int *errp)
{
	if (!obj->owner) {	/* case 66 sys_left 22, case 67 sys_right 22, case 68 sys_stay 22 */
		*errp = -EINVAL;
		notify(obj, 1);
		return NULL;
	}
	touch(obj);
	return obj;
}

noinline struct object *read_stamp(struct object *obj, int *stamp)
{
	*stamp = obj->stamp;
	touch(obj);
	return obj;
}

/* In one of these two, the other variable is just below the errno. */
long sys_left(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int stamp, err;
	struct object *found = open_first(obj, &err);

	obj->peer = read_stamp(obj, &stamp);
	return found ? 0 : err;
}

long sys_right(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err, stamp;
	struct object *found = open_first(obj, &err);

	obj->peer = read_stamp(obj, &stamp);
	return found ? 0 : err;
}

noinline struct object *open_second(struct object *obj, int *errp)
{
	if (obj->mode)
		*errp = -EINVAL;
	touch(obj);
	return NULL;
}

long sys_stay(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;

	if (open_first(obj, &err))
		return 0;
	return open_second(obj, &err) ? 0 : err;
}

long sys_computed(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err = -obj->last;	/* case 69 sys_computed 22 */

	return open_second(obj, &err) ? 0 : err;
}

noinline struct object *redo(struct object *obj, struct lookup *lookup)
{
	if (obj->mode) {	/* case 70 sys_moved 22, case 71 sys_tried 22, case 72 sys_set 22 */
		lookup->result.error = -EINVAL;
		notify(obj, 1);
		return NULL;
	}
	touch(obj);
	return obj;
}

long sys_moved(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	struct lookup lookup;
	int err = 0;

	obj->peer = open_first(obj, &err);
	lookup.result.error = err;
	return redo(obj, &lookup) ? 0 : lookup.result.error;
}

long sys_tried(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	struct lookup lookup;

	lookup.result.error = optional(obj);
	return redo(obj, &lookup) ? 0 : lookup.result.error;
}

long sys_set(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	struct lookup lookup = {};

	if (!obj->owner) {
		touch(obj);
		lookup.result.error = -EINVAL;
	}
	return redo(obj, &lookup) ? 0 : lookup.result.error;
}

struct waiter {
	void (*queue)(struct object *obj, struct waiter *waiter);
	long queued;
	int error;
};

static void queue_once(struct object *obj, struct waiter *waiter)
{
	if (waiter->queued++) {	/* case 73 sys_polled 22 */
		waiter->error = -EINVAL;
		return;
	}
	waiter->error = 0;
	touch(obj);
}

noinline unsigned int poll_both(struct object *obj, struct waiter *waiter)
{
	waiter->queue(obj, waiter);
	waiter->queue(obj, waiter);
	return obj->mode;
}

/* The store is two calls down, behind a pointer, and no call fails. */
long sys_polled(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	struct waiter waiter = { queue_once, 0, -EINVAL };
	unsigned int ready = poll_both(obj, &waiter);

	if (ready) {
		touch(obj);
		waiter.error = 0;
	}
	unlock_object(obj);
	return waiter.error;
}

noinline void overrule(struct object *obj, struct lookup *lookup)
{
	lookup->result.error = 0;
	touch(obj);
	if (obj->mode)		/* case 74 sys_between 22 */
		lookup->result.error = -EINVAL;
	touch(obj);
}

noinline void release(struct object *obj, struct lookup *lookup)
{
	obj->limit = lookup->key;
	touch(obj);
}

long sys_between(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	struct lookup lookup;

	if (!try_result(obj, &lookup.result))
		overrule(obj, &lookup);
	release(obj, &lookup);
	return lookup.result.error;
}

struct errand {
	int *errp;
	struct object *obj;
};

noinline struct object *run_errand(struct errand *errand)
{
	if (errand->obj->mode) {	/* case 75 sys_errand 22 */
		*errand->errp = -EINVAL;
		notify(errand->obj, 1);
		return NULL;
	}
	return errand->obj;
}

long sys_errand(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int err;
	struct errand errand = { &err, obj };

	if (open_first(obj, &err))
		return 0;
	return run_errand(&errand) ? 0 : err;
}

/* x86 passes the seventh argument on the stack. */
noinline struct object *seventh(struct object *obj, long a, long b, long c, long d, int *sum,
				int *errp)
{
	*sum = a + b + c + d;
	if (obj->mode) {	/* case 76 sys_seventh 22 */
		*errp = -EINVAL;
		notify(obj, 1);
		return NULL;
	}
	return obj;
}

long sys_seventh(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	int sum, err;

	if (open_first(obj, &err))
		return 0;
	return seventh(obj, cmd, len, pos, flags, &sum, &err) ? 0 : err;
}

struct pair {
	int count, error;
};

/* One store sets both. */
noinline void reset_pair(struct object *obj, struct pair *pair)
{
	touch(obj);
	if (obj->mode) {	/* case 77 sys_wide 22 */
		pair->count = 0;
		pair->error = -EINVAL;
	}
}

long sys_wide(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	struct pair pair;

	if (open_first(obj, &pair.error))
		return 0;
	reset_pair(obj, &pair);
	return pair.error;
}

noinline bool toy_signal_pending(struct object *obj)
{
	touch(obj);
	return obj->last;
}

enum { GIVEN_UP = -4 };

noinline int resign(struct object *obj)
{
	touch(obj);
	return GIVEN_UP;
}

/* The test for a signal has nothing to do with it. */
long sys_resigned(struct object *obj, unsigned int cmd, int len, long pos, unsigned long flags)
{
	long ret = 0;

	if (toy_signal_pending(obj))
		notify(obj, 2);
	if (obj->mode)		/* case 78 sys_resigned 4 */
		ret = resign(obj);
	touch(obj);
	return ret;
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
	INPUT(sys_logged, .mode = 1),
	INPUT(sys_first, .mode = 1),
	INPUT(sys_oldlogged, .error = -EINVAL),
	INPUT(sys_stale, .mode = 1),
	INPUT(sys_peer, .mode = 1, .peer = &(struct object) {}),
	INPUT(sys_oldpeer, .error = -EINVAL, .peer = &(struct object) {}),
	INPUT(sys_unprobed, .mode = 1),
	INPUT(sys_copied, .last = -EINVAL),
	INPUT(sys_indexed),
	INPUT(sys_again, .mode = 1),
	INPUT(sys_twolit, .mode = 1),
	INPUT(sys_otherlit, .mode = 1),
	INPUT(sys_otherfield),
	INPUT(sys_notedaside, .mode = 1),
	INPUT(sys_wrapped),
	INPUT(sys_inner, .mode = 1),
	INPUT(sys_innerlit, .mode = 1),
	INPUT(sys_positive, .mode = 1),
	INPUT(sys_derived, .mode = 1, .peer = &(struct object) {}),
	INPUT(sys_voidaside, .mode = 1),
	INPUT(sys_innerunprobed),
	INPUT(sys_lentlogged, .mode = 1),
	INPUT(sys_default),
	INPUT(sys_cleared),
	INPUT(sys_dropped, .error = -EINVAL),
	INPUT(sys_both),
	INPUT(sys_lits, .mode = 1),
	INPUT(sys_outdone, .mode = 1),
	INPUT(sys_received),
	INPUT(sys_leaf),
	INPUT(sys_relent),
	INPUT(sys_pend, .last = EINVAL),
	INPUT(sys_inpend, .last = EINVAL),
	INPUT(sys_overpend, .last = EINVAL),
	INPUT(sys_argued, .last = EINVAL),
	INPUT(sys_waited, .last = EINVAL),
	INPUT(sys_adjacent, .last = EINVAL),
	INPUT(sys_beside, .last = EINVAL),
	INPUT(sys_untouched, .last = EINVAL),
	INPUT(sys_context, .last = EINVAL),
	INPUT(sys_heap, .last = EINVAL),
	INPUT(sys_crowded, .last = EINVAL),
	INPUT(sys_refilled, .last = EINVAL),
	INPUT(sys_nearer, .mode = 1),
	INPUT(sys_nearest, .mode = 1),
	INPUT(sys_told, .error = -EINVAL, .peer = &(struct object) {}),
	INPUT(sys_retold, .last = EINVAL),
	INPUT(sys_settled, .last = EINVAL),
	INPUT(sys_quiet, .last = EINVAL),
	INPUT(sys_parked, .last = EINVAL),
	INPUT(sys_reloaded, .last = EINVAL),
	INPUT(sys_spilt, .last = EINVAL),
	INPUT(sys_left),
	INPUT(sys_right),
	INPUT(sys_stay),
	INPUT(sys_computed, .last = EINVAL),
	INPUT(sys_moved, .mode = 1),
	INPUT(sys_tried, .mode = 1),
	INPUT(sys_set, .mode = 1),
	INPUT(sys_polled),
	INPUT(sys_between, .mode = 1),
	INPUT(sys_errand, .mode = 1),
	INPUT(sys_seventh, .mode = 1),
	INPUT(sys_wide, .mode = 1),
	INPUT(sys_resigned, .mode = 1),
	{}
};
