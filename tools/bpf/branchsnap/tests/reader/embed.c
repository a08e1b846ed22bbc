// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: embed KERNEL_DIR FILE <CAPTURE
 *
 * Feeds a capture to the explainer as a live run with --write FILE would, so that FILE has the
 * debug info and the source text too.
 */
#include "reader.h"

int main(int argc, char **argv)
{
	struct options options = { .read = "stdin", .json = true };
	struct explainer *explainer;
	struct capture capture;

	if (argc != 3)
		die("usage: embed KERNEL_DIR FILE <CAPTURE");

	options.kernel_dir = argv[1];
	options.write = argv[2];
	load_capture(&capture, stdin);

	explainer = explainer_new(&options);
	for (int i = 0; i < capture.nr; i++)
		if (explain_chunk(explainer, clone_chunk(capture.chunks[i])))
			die("the explainer refuses chunk %d", i);

	free_capture(&capture);
	return explainer_finish(explainer) ? 0 : EXIT_TOOL;
}
