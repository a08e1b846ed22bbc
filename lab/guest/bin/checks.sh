# shellcheck shell=dash
# Sourced by the guest's test scripts.  Each check prints "PASS name" or "FAIL name".

out=/tmp/out
err=/tmp/err

# check FUNCTION [ARG...]: the first command that fails in it fails the check.
check() {
	local name="${0##*/test-}/$1${2:+-$2}"

	: >$out
	: >$err
	(
		set -ex
		"$@"
	) >/tmp/check.log 2>&1
	# shellcheck disable=SC2181 # in a condition, set -e would do nothing
	if [ $? = 0 ]; then
		echo "PASS $name"
	else
		tail -n 8 /tmp/check.log
		head -n 40 $out $err
		echo "FAIL $name"
	fi
}

# exits STATUS COMMAND...: run it into $out and $err.
exits() {
	local expected="$1" status=0
	shift

	"$@" >$out 2>$err || status=$?
	[ $status = "$expected" ]
}

lacks() {
	! grep -q "$@"
}

is_cpu() {
	grep -q "^cpu.*$1" /proc/cpuinfo
}
