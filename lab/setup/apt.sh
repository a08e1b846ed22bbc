# shellcheck shell=bash
# Sourced, in the toolchain root, by the scripts that fetch from Debian.
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

apt=(-o Dir::State::Lists=/tmp/lists -o Dir::Cache=/tmp -o APT::Sandbox::User=root
	-o APT::Architectures::=amd64 -o APT::Architectures::=ppc64el -o APT::Architectures::=arm64)
mkdir -p /tmp/lists/partial
apt-get "${apt[@]}" update --error-on=any
