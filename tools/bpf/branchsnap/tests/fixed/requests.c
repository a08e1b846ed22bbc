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
	struct object *peer;
};

/* The recorder knows a request by this prefix, and takes its errno from the result. */
#define REQUEST(name)									\
	long sys_ring##name(struct object *obj, unsigned int cmd, int len, long pos,	\
			    unsigned long flags)					\
	{										\
		return obj->serve(obj) ?: obj->error == -ERESTARTSYS ? -EINTR : obj->error; \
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

static noinline int leaf_notrace(struct object *obj)
{
	if (!obj->limit)	/* case 16 sys_ringleaf 22 */
		return -EINVAL;
	obj->stamp++;
	return 0;
}

REQUEST(leaf)
{
	obj->error = leaf_notrace(obj);
	notify(obj, optional(obj));
	return 0;
}

static noinline int cmov_notrace(struct object *obj)
{
	return obj->limit ? 0 : -EINVAL;	/* case 17 sys_ringcmov 22 */
}

REQUEST(cmov)
{
	obj->error = cmov_notrace(obj);
	notify(obj, optional(obj));
	return 0;
}

REQUEST(fetched)
{
	notify(obj, optional(obj));
	obj->error = obj->last;	/* case 18 sys_ringfetched 22 */
	return 0;
}

static noinline void tidy_notrace(struct object *obj)
{
	if (optional(obj))
		obj->stamp++;
	touch(obj);
}

REQUEST(sockerr)
{
	tidy_notrace(obj);
	obj->error = -obj->last;	/* case 19 sys_ringsockerr 22 */
	return 0;
}

static noinline int inner(struct object *obj)
{
	if (obj->limit < 4)	/* case 20 sys_ringwrapped 22 */
		return -EINVAL;
	notify(obj, 5);
	return 0;
}

static noinline int wrap_notrace(struct object *obj)
{
	int err = inner(obj);

	touch(obj);
	return err;
}

REQUEST(wrapped)
{
	obj->error = wrap_notrace(obj);
	touch(obj);
	return 0;
}

static noinline int splice(struct object *obj)
{
	if (obj->limit < 5)	/* case 21 sys_ringspliced 22 */
		return -EINVAL;
	notify(obj, 6);
	return 0;
}

REQUEST(spliced)
{
	int ret;

	if (obj->mode) {
		ret = -EINVAL;
		goto done;
	}
	ret = splice(obj);
	touch(obj);
done:
	obj->error = ret;
	return 0;
}

static noinline int both(struct object *obj)
{
	if (obj->mode)		/* case 22 sys_ringnoted 22 */
		obj->error = -EINVAL;
	touch(obj);
	if (!obj->owner)
		return -EINVAL;
	touch(obj);
	return 0;
}

REQUEST(noted)
{
	if (both(obj))
		obj->stamp++;
	return 0;
}

REQUEST(flagged)
{
	obj->stamp = optional(obj) < 0;
	obj->error = -obj->last;	/* case 23 sys_ringflagged 22 */
	return 0;
}

REQUEST(masked)
{
	obj->last = optional(obj);
	obj->error = obj->mode ? -EINVAL : 0;	/* case 24 sys_ringmasked 22 */
	return 0;
}

static noinline int scale(struct object *obj)
{
	if (obj->limit < 6)	/* case 25 sys_ringpreset 22 */
		return -EINVAL;
	notify(obj, 7);
	return 0;
}

REQUEST(preset)
{
	obj->last = -EINVAL;
	touch(obj);
	obj->error = scale(obj);
	return 0;
}

static noinline int take(struct object *obj)
{
	touch(obj);
	return obj->last;	/* case 26 sys_ringtaken 22 */
}

REQUEST(taken)
{
	notify(obj, optional(obj));
	obj->error = take(obj);
	return 0;
}

static noinline int only_notrace(struct object *obj)
{
	if (!obj->limit)	/* case 27 sys_ringonly 22 */
		return -EINVAL;
	obj->stamp++;
	return 0;
}

REQUEST(only)
{
	obj->error = only_notrace(obj);
	touch(obj);
	return 0;
}

static noinline int made(struct object *obj)
{
	if (obj->limit < 7)	/* case 28 sys_ringswept 22 */
		return -EINVAL;
	notify(obj, 8);
	return 0;
}

REQUEST(swept)
{
	tidy_notrace(obj);
	obj->error = made(obj);
	return 0;
}

static noinline int third(struct object *obj)
{
	if (obj->limit < 8)	/* case 29 sys_ringerased 22 */
		return -EINVAL;
	notify(obj, 9);
	return 0;
}

REQUEST(erased)
{
	int ret;

	if (obj->mode)
		obj->last = -EINVAL;
	ret = third(obj);
	obj->error = ret;
	return 0;
}

REQUEST(closed)
{
	int ret = -EINVAL;

	touch(obj);
	if (obj->mode || !obj->owner) {	/* case 30 sys_ringclosed 22 */
		notify(obj, 1);
		goto err;
	}
	ret = optional(obj);
err:
	obj->error = ret;
	return 0;
}

REQUEST(second)
{
	int ret;

	if (obj->mode) {
		ret = -EINVAL;
		goto done;
	}
	touch(obj);
	if (!obj->owner) {	/* case 31 sys_ringsecond 22 */
		notify(obj, 1);
		obj->error = -EINVAL;
		return 0;
	}
	ret = 0;
done:
	obj->error = ret;
	return 0;
}

static noinline void fetch(struct object *obj)
{
	touch(obj);
	obj->error = -obj->last;	/* case 32 sys_ringcallee 22 */
}

REQUEST(callee)
{
	obj->stamp = optional(obj);
	fetch(obj);
	return 0;
}

noinline void lend(struct object *obj, int *errp)
{
	touch(obj);
	*errp = -obj->last;	/* case 33 sys_ringlent 22 */
}

REQUEST(lent)
{
	int err;

	obj->stamp = optional(obj);
	lend(obj, &err);
	obj->error = err;
	return 0;
}

REQUEST(over)
{
	obj->error = optional(obj);
	touch(obj);
	obj->error = -obj->last;	/* case 34 sys_ringover 22 */
	return 0;
}

REQUEST(peer)
{
	obj->peer->error = optional(obj);
	touch(obj);
	obj->error = -obj->last;	/* case 35 sys_ringpeer 22 */
	return 0;
}

noinline int positive(struct object *obj)
{
	int error = 0;

	if (obj->mode)		/* case 36 sys_ringnegated 22 */
		error = EINVAL;
	else
		touch(obj);
	return error;
}

REQUEST(negated)
{
	notify(obj, optional(obj));
	obj->error = -positive(obj);
	return 0;
}

static noinline void check_length(struct object *obj)
{
	touch(obj);
	if (obj->mode)		/* case 37 sys_ringtold 22 */
		obj->error = -EINVAL;
}

noinline void transfer(struct object *obj, int hint)
{
	obj->error = obj->limit;
	check_length(obj);
	obj->stamp += hint;
}

REQUEST(told)
{
	transfer(obj, optional(obj));
	return 0;
}

noinline struct object *pend(struct object *obj, int *errp)
{
	if (obj->last) {	/* case 38 sys_ringpending 22 */
		*errp = -obj->last;
		touch(obj);
	}
	if (!obj->owner)
		obj->stamp = -EINVAL;
	touch(obj);
	return NULL;
}

static noinline int receive(struct object *obj)
{
	int err;

	return pend(obj, &err) ? 0 : err;
}

REQUEST(pending)
{
	obj->error = receive(obj);
	return 0;
}

noinline unsigned int status(struct object *obj)
{
	touch(obj);
	return obj->last;	/* case 39 sys_ringreported 22 */
}

REQUEST(reported)
{
	obj->stamp = optional(obj);
	obj->error = status(obj);
	return 0;
}

noinline void lend_early(struct object *obj, int *errp)
{
	touch(obj);
	if (obj->mode)		/* case 40 sys_ringdropped 22 */
		*errp = -EINVAL;
}

REQUEST(dropped)
{
	int err = 0;

	obj->stamp = optional(obj);
	lend_early(obj, &err);
	obj->error = err;
	return 0;
}

REQUEST(replaced)
{
	if (!obj->owner)
		obj->error = -EINVAL;
	touch(obj);
	obj->error = -obj->last;	/* case 41 sys_ringreplaced 22 */
	return 0;
}

REQUEST(computed)
{
	obj->stamp = optional(obj);
	complete(obj, -obj->last);	/* case 42 sys_ringcomputed 22 */
	return 0;
}

static noinline int shadowed(struct object *obj)
{
	if (obj->limit < 11)	/* case 43 sys_ringshadow 22 */
		return -EINVAL;
	notify(obj, 11);
	return 0;
}

noinline int outer_early(struct object *obj, int *errp)
{
	*errp = shadowed(obj);
	return 0;
}

REQUEST(shadow)
{
	int err;

	outer_early(obj, &err);
	obj->stamp = optional(obj);
	obj->error = err;
	return 0;
}

static noinline void choose(struct object *obj)
{
	switch (obj->mode) {	/* case 44 sys_ringswitched 22 */
	case 1:
		obj->limit = 3;
		break;
	case 2:
		obj->stamp += 7;
		break;
	case 3:
		obj->last ^= 9;
		break;
	case 4:
		obj->owner <<= 2;
		break;
	case 5:
		obj->error = -EINVAL;
		break;
	case 6:
		obj->limit *= 5;
		break;
	case 7:
		obj->stamp *= 11;
		break;
	}
	touch(obj);
}

REQUEST(switched)
{
	obj->error = optional(obj);
	choose(obj);
	return 0;
}

noinline void put_error(struct object *obj, int *errp)
{
	touch(obj);
	*errp = -obj->last;	/* case 45 sys_ringpointed 22 */
}

REQUEST(pointed)
{
	obj->error = optional(obj);
	put_error(obj, &obj->error);
	return 0;
}

static noinline int lone(struct object *obj)
{
	if (obj->limit < 12)	/* case 46 sys_ringnested 22 */
		return -EINVAL;
	notify(obj, 12);
	return 0;
}

noinline bool level0(struct object *obj)
{
	touch(obj);
	return obj->mode;
}

/* The steps of each call without a probe include the call that comes next. */
#define LEVEL(n, next)					\
	noinline bool level##n(struct object *obj)	\
	{						\
		delay_notrace(1);			\
		delay_notrace(1);			\
		delay_notrace(1);			\
		delay_notrace(1);			\
		return level##next(obj) && obj->stamp;	\
	}

LEVEL(1, 0)
LEVEL(2, 1)
LEVEL(3, 2)
LEVEL(4, 3)
LEVEL(5, 4)
LEVEL(6, 5)
LEVEL(7, 6)
LEVEL(8, 7)

REQUEST(nested)
{
	obj->error = lone(obj);
	obj->stamp = level8(obj);
	return 0;
}

REQUEST(beneath)
{
	if (obj->mode)		/* case 47 sys_ringbeneath 22 */
		obj->error = -EINVAL;
	obj->stamp = level8(obj);
	return 0;
}

/* The errno is left over, or another CPU has stored it. */
REQUEST(stale)
{
	obj->last = optional(obj);
	return 0;		/* case 48 sys_ringstale 22 */
}

REQUEST(overruled)
{
	if (!obj->owner) {
		notify(obj, 1);
		obj->error = -EINVAL;
	}
	touch(obj);
	obj->error = -obj->last;	/* case 49 sys_ringoverruled 22 */
	return 0;
}

noinline void conclude(long *limit)
{
	struct object *obj = (void *)limit - __builtin_offsetof(struct object, limit);

	touch(obj);
	obj->error = -obj->last;	/* case 50 sys_ringcontained 22 */
}

REQUEST(contained)
{
	obj->error = optional(obj);
	conclude(&obj->limit);
	return 0;
}

noinline void wake_notrace(struct object *peer)
{
	peer->peer->error = -peer->last;	/* case 51 sys_ringwoken 22 */
}

REQUEST(woken)
{
	obj->peer->peer = obj;
	obj->error = optional(obj);
	wake_notrace(obj->peer);
	return 0;
}

static noinline int first_try(struct object *obj)
{
	if (obj->limit < 13)
		return -EINVAL;
	notify(obj, 13);
	return 0;
}

REQUEST(fallback)
{
	int ret = first_try(obj);

	if (ret && obj->mode)	/* case 52 sys_ringfallback 22 */
		ret = -EINVAL;
	else
		ret = obj->limit;
	touch(obj);
	obj->error = ret;
	return 0;
}

REQUEST(linked)
{
	obj->peer->error = optional(obj);
	touch(obj);
	return 0;		/* case 53 sys_ringlinked 22 */
}

REQUEST(unset)
{
	touch(obj);
	if (obj->mode) {	/* case 54 sys_ringunset 22 */
		obj->error = -EINVAL;
		obj->stamp = -1;
		return 0;
	}
	if (!obj->limit) {
		obj->error = -EINVAL;
		return 0;
	}
	notify(obj, 1);
	return 0;
}

REQUEST(skipped)
{
	int ret = optional(obj);

	if (obj->mode)
		obj->error = ret;
	touch(obj);
	return 0;		/* case 55 sys_ringskipped 22 */
}

noinline void rouse_notrace(struct object *peer)
{
	peer->peer->error = -peer->last;	/* case 56 sys_ringroused 22 */
}

noinline void kick_notrace(struct object *peer)
{
	rouse_notrace(peer);
	peer->stamp++;
}

REQUEST(roused)
{
	obj->peer->peer = obj;
	obj->error = optional(obj);
	kick_notrace(obj->peer);
	return 0;
}

noinline int wait_for(struct object *obj)
{
	if (obj->mode)	/* case 57 sys_ringwait 4, case 58 sys_ringlate 4, case 59 sys_ringor 4 */
		return -ERESTARTSYS;

	touch(obj);
	return 0;
}

noinline int interrupt(struct object *obj)
{
	if (!obj->owner)
		return -EINTR;

	touch(obj);
	return 0;
}

/* The request ends with EINTR, though that is not what its server has stored. */
REQUEST(wait)
{
	obj->error = wait_for(obj);
	return 0;
}

REQUEST(late)
{
	if (interrupt(obj))
		obj->stamp++;

	obj->error = wait_for(obj);
	return 0;
}

REQUEST(or)
{
	int ret = wait_for(obj);

	if (obj->limit)
		ret = -EINTR;

	obj->error = ret;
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
	INPUT(leaf),
	INPUT(cmov),
	INPUT(fetched, .last = -EINVAL),
	INPUT(sockerr, .last = EINVAL),
	INPUT(wrapped),
	INPUT(spliced),
	INPUT(noted, .mode = 1),
	INPUT(flagged, .last = EINVAL),
	INPUT(masked, .mode = 1),
	INPUT(preset),
	INPUT(taken, .last = -EINVAL),
	INPUT(only),
	INPUT(swept),
	INPUT(erased),
	INPUT(closed),
	INPUT(second),
	INPUT(callee, .last = EINVAL),
	INPUT(lent, .last = EINVAL),
	INPUT(over, .last = EINVAL),
	INPUT(peer, .last = EINVAL, .peer = &(struct object) {}),
	INPUT(negated, .mode = 1),
	INPUT(told, .mode = 1),
	INPUT(pending, .last = EINVAL),
	INPUT(reported, .last = -EINVAL),
	INPUT(dropped, .mode = 1),
	INPUT(replaced, .last = EINVAL),
	INPUT(computed, .last = EINVAL),
	INPUT(shadow),
	INPUT(switched, .mode = 5),
	INPUT(pointed, .last = EINVAL),
	INPUT(nested),
	INPUT(beneath, .mode = 1),
	INPUT(stale, .error = -EINVAL),
	INPUT(overruled, .last = EINVAL),
	INPUT(contained, .last = EINVAL),
	INPUT(woken, .peer = &(struct object) { .last = EINVAL }),
	INPUT(fallback, .mode = 1),
	INPUT(linked, .error = -EINVAL, .peer = &(struct object) {}),
	INPUT(unset, .mode = 1, .limit = 1),
	INPUT(skipped, .error = -EINVAL),
	INPUT(roused, .peer = &(struct object) { .last = EINVAL }),
	INPUT(wait, .mode = 1),
	INPUT(late, .mode = 1),
	INPUT(or, .mode = 1),
	{}
};
