# syscall: wait4
# errno: ECHILD
# file: kernel/exit.c
# line: wo->notask_error = -ECHILD;
# shellcheck shell=bash disable=SC2016 # for Perl
explain perl -e 'wait > 0 or die "wait: $!\n"'
