// SPDX-License-Identifier: GPL-2.0
/*
 * Failing functions whose code is easy to misread.  Writing a number to the
 * parameter "run" fails in that one, at the line that is marked.
 */
#include <linux/module.h>

#define FUNCTION	__attribute__((noipa))

struct request {
	int bad, rare, big;
};

static int sink;

static FUNCTION int work(void)
{
	return READ_ONCE(sink) + 2;
}

static FUNCTION void fill(int *value)
{
	*value = 0;
}

/* Cold code makes -1 out of whatever the last call has left. */
static FUNCTION int after_printk(struct request *request)
{
	if (request->bad) {	/* decides */
		pr_info("refused\n");
		return -EPERM;
	}

	return work() + 1;
}

/* The errno is on the stack, beside a variable that the clean-up hands on. */
static FUNCTION int beside_variable(struct request *request)
{
	struct { int cookie, err; } local;

	fill(&local.cookie);
	fill(&local.err);
	local.err = -EINVAL;
	if (request->bad)	/* decides */
		goto fail;

	return work();
fail:
	if (request->rare)
		fill(&local.cookie);
	return local.err;
}

/* The clean-up could have replaced the errno. */
static FUNCTION int other_errno(struct request *request)
{
	int err = -EINVAL;

	if (request->bad)	/* decides */
		goto fail;

	err = -ENOMEM;
	if (!work())
		goto fail;

	return 0;
fail:
	work();
	if (request->rare)
		return -EINTR;
	return err;
}

static FUNCTION int conditional_move(struct request *request)
{
	int size = work();

	if (request->big > 10)
		return -E2BIG;
	if (request->bad)	/* decides */
		return -EINVAL;

	return size;
}

static FUNCTION int computed(struct request *request)
{
	int size = work();

	if (request->bad) {	/* decides */
		work();
		return size - 24;
	}

	return 0;
}

static FUNCTION int compare(int a, int b)
{
	return a < b ? -1 : a > b;
}

/* The callee's -1 is no errno.  These two are for a test without debug info. */
static FUNCTION int compared(struct request *request)
{
	if (compare(request->big, 1))
		return -EDOM;

	return work();
}

static FUNCTION int forbidden(struct request *request)
{
	if (compare(request->big, 1))
		return -EPERM;

	return work();
}

static int (*const shapes[])(struct request *request) = {
	after_printk, beside_variable, other_errno, conditional_move, computed, compared, forbidden,
};

static int run(const char *text, const struct kernel_param *param)
{
	return shapes[(unsigned char)(*text - '0') % ARRAY_SIZE(shapes)](&(struct request) { 1 });
}

module_param_call(run, run, NULL, NULL, 0200);
MODULE_DESCRIPTION("Failing functions for branchsnap's tests");
MODULE_LICENSE("GPL");
