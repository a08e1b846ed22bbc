# syscall: accept4
# errno: EINVAL
# file: net/ipv4/inet_connection_sock.c
# line: if (sk->sk_state != TCP_LISTEN)
# shellcheck shell=bash disable=SC2016 # for Perl
explain perl -e 'socket S, 2, 1, 0; accept C, S or die "accept: $!\n"'
