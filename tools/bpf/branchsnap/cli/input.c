// SPDX-License-Identifier: GPL-2.0
/*
 * Giving each run of the command the same input.  With less, as "tee FILE" would get from a pipe
 * that has been read, it could destroy what the first run has written.
 */
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"

static struct input input_now(void)
{
	struct input input = { .offset = lseek(STDIN_FILENO, 0, SEEK_CUR), .copy = -1 };
	struct pollfd fd = { .fd = STDIN_FILENO, .events = POLLRDHUP };
	struct stat status;

	if (!fstat(STDIN_FILENO, &status) &&
	    (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))) {
		ioctl(STDIN_FILENO, FIONREAD, &input.waiting);
		input.complete = poll(&fd, 1, 0) > 0;
	}

	return input;
}

/* Call this just before the first run.  It copies a pipe whose writer has finished. */
void note_input(struct input *input)
{
	int ends[2];

	*input = input_now();
	if (!input->complete || !input->waiting || pipe2(ends, O_CLOEXEC))
		return;

	if (tee(STDIN_FILENO, ends[1], input->waiting, SPLICE_F_NONBLOCK) == input->waiting)
		input->copy = ends[0];
	close(ends[1]);
}

/* Return: false if the input cannot be as it was. */
bool restore_input(const struct input *input)
{
	struct input now = input_now();
	int pipe;

	if (input->offset >= 0)
		return lseek(STDIN_FILENO, input->offset, SEEK_SET) >= 0;

	if (input->copy >= 0 && !now.waiting) {
		pipe = open("/proc/self/fd/0", O_WRONLY | O_CLOEXEC);
		tee(input->copy, pipe, input->waiting, SPLICE_F_NONBLOCK);
		close(pipe);
		now = input_now();
	}

	/* A writer that is still there may have made up for what was read. */
	return now.waiting == input->waiting && now.complete == input->complete &&
	       (now.complete || !now.waiting);
}
