#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Which failure is taken to have ended a command.  clues.c describes the lines of a story.
# Usage: clues.sh PROGRAMS
# shellcheck source-path=SCRIPTDIR disable=SC2317 # check() calls the functions
. "$(dirname "$0")/lib.sh"

loader=('1 fails access ENOENT /etc/ld.so.preload' '1 works 9')
locale=('1 fails openat ENOENT /locale/en_US/libc.mo' '1 fails openat ENOENT /locale/en/libc.mo')
missing='No such file or directory'

# ends CLUE LINE...: that is the story's last clue.
ends() {
	printf '%s\n' "${@:2}" | clues >out && tail -n 1 out | diff <(echo "$1") -
}

check "the file that is named leads, not the search for a translation" ends 'fatal 2' \
	"${loader[@]}" '1 fails openat ENOENT /a' "${locale[@]}" \
	'1 says cat: ' '1 says /a' "1 says : $missing|" '1 exits 1'
check "so it does if the message is translated" ends 'fatal 1' \
	'1 fails openat ENOENT /a' "${locale[@]}" '1 works 2' '1 says cat: /a: nicht gefunden|' \
	'1 exits 1'
check "a routine errno that is printed beats a rare one that is not" ends 'fatal 1' \
	'1 fails read EAGAIN' '1 fails close EBADF' '1 says resource temporarily unavailable|' \
	'1 exits 1'
check "the loader's search explains no message" ends 'unexplained 1' \
	"${loader[@]}" "1 says plugin: $missing|" '1 exits 1'
check "nor does a probe after which the program has gone on" ends 'unexplained 2' \
	'1 fails mkdir EEXIST /tmp' '1 works 40' '1 says bad input|' '1 exits 2'
check "a complaint in other words goes to the failure just before it" ends 'fatal 1' \
	'1 fails fsconfig EINVAL' '1 works 3' '1 fails mkdir EEXIST /run/mount' \
	'1 says mount: wrong fs type|' '1 says see dmesg after a failed mount|' '1 exits 32'
check "a program may give up in silence" ends 'fatal 2' \
	"${loader[@]}" '1 fails stat ENOENT /a' '1 exits 1'
check "a shell's last wait is not its reason" ends 'unexplained 3' \
	'10 exits 0' '1 works 1' '1 fails wait4 ECHILD' '1 exits 3'
check "a parent's bad exit goes back to its child" ends 'fatal 1' \
	'10 fails mmap EINVAL' '10 says Invalid argument|' '10 exits 1' '1 fails kill ESRCH' \
	'1 exits 2'
check "not if that was silenced, and the status is another" ends 'unexplained 2' \
	'10 fails mmap EINVAL' '10 mutters Invalid argument|' '10 exits 1' '1 says bad syntax|' \
	'1 exits 2'
check "a write that is too large kills by a signal" ends 'fatal 1' \
	'10 fails write EFBIG' '10 dies 25' '1 exits 153'
check "but not to one before the last" ends 'unexplained 1' \
	'10 fails mmap EINVAL' '10 exits 1' '11 exits 1' '1 exits 1'
check "a parent may tell of its child's exec" ends 'fatal 1' \
	'10 fails execve ENOENT /app /lib64' '10 exits 0' '1 works 99' \
	'1 fails rmdir ENOENT /run/c' "1 says exec /app: $missing|" '1 exits 1'
check "in a search along PATH, the exec that has found its file leads" ends 'fatal 2' \
	'1 fails execve ENOENT /a/run /a' '1 fails execve ENOENT /b/run /no' \
	'1 fails execve ENOENT /c/run /c/run' "1 says env: run: $missing|" '1 exits 127'
check "a search that ends in a program is forgotten" ends 'unexplained 1' \
	'1 fails execve ENOENT /a/run /a' '1 execs' '1 exits 1'
check "a second thread's exit changes nothing" ends 'fatal 1' \
	'1 fails mmap EINVAL' '1 says Invalid argument|' '1 exits 1' '1 exits 1'
check "a warning from long ago gives way to the last failure" ends 'fatal 2' \
	'1 fails openat ENOENT /x.conf' "1 says x.conf: $missing|" '1 works 99' \
	'1 fails bind EACCES' '1 exits 1'
check "and is not why the program was killed" ends 'unexplained 137' \
	'1 fails openat ENOENT /x.conf' "1 says x.conf: $missing|" '1 works 99' '1 dies 9'
check "a broken pipe does not hide its cause" ends 'fatal 1' \
	'11 fails mmap EINVAL' '11 exits 1' '10 dies 13' '1 exits 1'
check "one message may begin as another does" ends 'reported 1' \
	'1 fails ioctl ENXIO' '1 fails ioctl ENODEV' '1 says No such device or address|'
