// SPDX-License-Identifier: GPL-2.0
/*
 * branchsnap: from a bare errno to the line that returned it.  base/base.h has an overview.
 */
#include "cli/cli.h"

int main(int argc, char **argv)
{
	static struct options options;

	parse_options(&options, argc, argv);
	return options.read ? run_replay(&options) : run_live(&options);
}
