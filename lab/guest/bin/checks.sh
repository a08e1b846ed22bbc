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

# Start branchsnap in the background, as $tracer, and wait until it traces.
start() {
	: >$err
	branchsnap "$@" >$out 2>$err &
	tracer=$!
	until grep -q 'tracing;' $err; do usleep 10000; kill -0 $tracer || exit; done
}

# refuses NAME MESSAGE ARG...: branchsnap does.
refuses() {
	message=$2
	shift 2
	exits 125 branchsnap "$@"
	grep -q "$message" $err
}

# Make one line again of each that branchsnap has broken, and see that none was too long.
unwrap() {
	lacks '.\{101\}' $out
	awk '/^    / && (last ~ /->$/ || (/^      [^ ]/ && !/ \| /)) { sub(/^ */, ""); last = last " " $0; next }
	     NR > 1 { print last } { last = $0 } END { print last }' $out >/tmp/unwrapped
	mv /tmp/unwrapped $out
}

# Starting branchsnap is slow, so one check runs it and keeps the text, and others pick from that.
keep() {
	cp $out /tmp/kept
}

# pick PATTERN: leave the kept records whose first line matches in $out.  There must be one.
pick() {
	awk -v wanted="$1" '/^[^ ]/ { on = $0 ~ wanted } on && NF' /tmp/kept >$out
	[ -s $out ]
}
