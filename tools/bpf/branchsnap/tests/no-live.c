// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for the live loop, so that the tests need neither libbpf nor a kernel.
 */
#include "cli/cli.h"

int run_live(const struct options *options)
{
	die("this build only explains captures: use --read");
}
