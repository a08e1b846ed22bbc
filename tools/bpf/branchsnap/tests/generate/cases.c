// SPDX-License-Identifier: GPL-2.0
/*
 * The cases of the system call that is being written, and their errnos.
 */
#include <string.h>

#include "generate.h"

struct test_case *cases;
int nr_cases;

/* What it takes to reach the statement that is being written. */
static struct test_case path;

struct test_case *with(struct test_case *test, struct setting setting)
{
	if (test->nr_settings == MAX_SETTINGS)
		die("a case needs more than %d settings", MAX_SETTINGS);

	test->settings[test->nr_settings++] = setting;
	return test;
}

/* Until leave(), all new cases have @setting. */
void enter(struct setting setting)
{
	with(&path, setting);
}

void leave(void)
{
	path.nr_settings--;
}

struct test_case *add_case(const char *shape, int error, struct mark label)
{
	cases = grow(cases, nr_cases, sizeof(*cases));
	cases[nr_cases] = path;
	cases[nr_cases].shape = shape;
	cases[nr_cases].error = error;
	cases[nr_cases].label = label;
	return &cases[nr_cases++];
}

/* The failures of the cases from @first on pass through @shape on their way out. */
void pass_through(int first, const char *shape)
{
	for (int i = first; i < nr_cases; i++)
		cases[i].shape = text("%s/%s", shape, cases[i].shape);
}

/* Never EINTR, ESTALE or EADDRINUSE, which shapes keep for errnos that must stand out. */
int any_errno(void)
{
	static const int others[] = {
		EPERM, ENOENT, E2BIG, EBADF, EAGAIN, ENOMEM, EACCES, EFAULT, EBUSY, EEXIST, ENODEV,
		EOPNOTSUPP,
	};

	return chance(40) ? EINVAL : others[roll(ARRAY_SIZE(others))];
}

const char *minus(int error)
{
	return text("-%s", strerrorname_np(error));
}
