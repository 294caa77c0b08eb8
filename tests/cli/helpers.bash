# What every command test shares. A test runs in an empty folder of its own.
# shellcheck shell=bash
bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
WORKLOADS=$ROOT/tests/workloads
PROF=${PROF:-$ROOT/prof}
# The programs that write recordings with known contents.
export PROGRAMS=${PROF_BUILD:-$ROOT/build}/tests/cli
# Keeps a small program's functions apart, and gives it no frame pointers.
WORKLOAD_FLAGS=(-O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls -fno-ipa-icf -D_GNU_SOURCE
	-I"$ROOT/lib/include" -pthread)
export LC_ALL=C.UTF-8
unset DEBUGINFOD_URLS
# For recordings made in setup_file, which must not fill the user's own cache either.
export PROF_CACHE_DIR=${BATS_FILE_TMPDIR:-$BATS_RUN_TMPDIR}/cache

setup() {
	# Outside bats's own folder, which an ordinary user could not enter.
	TEST_DIR=$(mktemp -d)
	chmod 777 "$TEST_DIR"
	cd "$TEST_DIR" || return
	export PROF_CACHE_DIR=$TEST_DIR/cache
	STARTED=()
	STARTED_PROF=()
}

teardown() {
	local pid status
	if declare -F teardown_more >/dev/null; then teardown_more; fi
	for pid in "${STARTED[@]}"; do
		kill -KILL "$pid" 2>/dev/null || true
		status=0
		wait "$pid" 2>/dev/null || status=$?
		[ -z "${STARTED_PROF[pid]:-}" ] || fail_if_crashed "$status" "${STARTED_PROF[pid]}"
	done
	cd / && rm -rf "$TEST_DIR"
	[ ! -s "$BATS_TEST_TMPDIR/failures" ] || { cat "$BATS_TEST_TMPDIR/failures" >&2; return 1; }
}

# The shell drops the status of a command in a pipeline or in "$(...)", so a check for something
# absent would pass on the empty output of a crash. Such failures go to a file that teardown reads.
fail_at_teardown() { echo "$*" >>"${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}/failures"; }

# fail_if_crashed STATUS DESCRIPTION: the statuses are those of a death by a fault or by abort().
fail_if_crashed() {
	case $1 in 13[2-6] | 139 | 159) fail_at_teardown "crashed with SIG$(kill -l "$1"): $2" ;; esac
}

# no_crash COMMAND...: runs it and returns its status. The test fails if it crashes.
no_crash() {
	local status=0
	"$@" || status=$?
	fail_if_crashed "$status" "$*"
	return "$status"
}

# must COMMAND...: the test fails unless it succeeds, even in a pipeline or in "$(...)". Inside
# `eventually`, a failure that is not a crash only leads to the next attempt.
must() {
	local status=0
	"$@" || status=$?
	[ "$status" -eq 0 ] || [ -n "${RETRYING:-}" ] || fail_at_teardown "failed with status $status: $*"
	return "$status"
}

# prof record passes on its command's status, so use "$PROF" to record a command that should crash.
prof() { no_crash "$PROF" "$@"; }

# prof_json COMMAND [OPTION...]: its JSON. If it fails, so does the test, and so does the jq that
# reads this output, which would otherwise take no output for an empty list.
prof_json() { must prof "$1" --format json "${@:2}" 2>/dev/null || echo "prof $1 failed"; }

# build NAME [FLAG...]: compiles tests/workloads/NAME.c or NAME.cc to ./NAME, or to what -o says.
build() {
	local name=$1 source=$WORKLOADS/$1.c compiler=gcc
	shift
	[ -f "$source" ] || { source=${source}c compiler=g++; }
	"$compiler" "${WORKLOAD_FLAGS[@]}" -o "${name##*/}" "$source" "$@"
}

# start COMMAND...: runs a program in the background until the test ends, and sets PID.
start() {
	"$@" 3>&- &
	PID=$!
	end_with_test "$PID"
	[[ " $* " != *" $PROF "* ]] || STARTED_PROF[PID]=$*
}

end_with_test() { STARTED+=("$@"); }

# eventually COMMAND...: waits until it succeeds. The limit is generous, as it only ends a failure.
eventually() {
	local deadline=$((SECONDS + ${PROF_TEST_PATIENCE:-60})) RETRYING=1
	until "$@"; do
		[ "$SECONDS" -lt "$deadline" ] || { echo "never succeeded: $*" >&2; return 1; }
		sleep 0.05
	done
}

# samples FILTER [OPTION...]: applies a jq filter to the array of all samples.
samples() {
	local filter=$1
	shift
	prof_json script "$@" | jq -c -r -s "def names: [.stack[].function];
		def share(f): if length == 0 then 0 else 100 * (map(select(f)) | length) / length end;
		$filter"
}

# report FILTER [OPTION...]: applies a jq filter to the first event of the report.
report() {
	local filter=$1
	shift
	prof_json report "$@" | jq -c -r ".events[0] | $filter"
}

# has_samples COUNT: whether prof.data, which may still be growing, holds that many.
has_samples() { [ "$(report ".samples >= $1")" = true ]; }

build_id() { readelf -n "$1" 2>/dev/null | sed -n 's/.*Build ID: //p'; }

# Assertions that say what they saw.
same() { [ "$1" = "$2" ] || { printf 'got:      %s\nexpected: %s\n' "$1" "$2" >&2; return 1; }; }
contains() { [[ $1 == *"$2"* ]] || { printf 'no "%s" in:\n%s\n' "$2" "$1" >&2; return 1; }; }
lacks() { [[ $1 != *"$2"* ]] || { printf '"%s" in:\n%s\n' "$2" "$1" >&2; return 1; }; }
between() {
	jq -en "($1) as \$n | (\$n | type) == \"number\" and \$n >= $2 and \$n <= $3" >/dev/null ||
		{ echo "$1 is not between $2 and $3" >&2; return 1; }
}
at_least() { between "$1" "$2" infinite; }

# refuses STATUS TEXT ARGUMENT...: prof fails with that status and one line that holds the text.
refuses() {
	local expected=$1 text=$2 said status=0
	shift 2
	said=$(prof "$@" 2>&1 >/dev/null) || status=$?
	contains "$said" "$text" && same "$status" "$expected" && same "$(wc -l <<<"$said")" 1
}

paranoia() { cat /proc/sys/kernel/perf_event_paranoid; }

need_root() { [ "$(id -u)" -eq 0 ] || skip "needs root"; }

can_sample() { [ "$(id -u)" -eq 0 ] || [ "$(paranoia)" -le 2 ]; }
need_sampling() { can_sample || skip "needs root, as kernel.perf_event_paranoid is above 2"; }

need_user_sampling() {
	[ "$(paranoia)" -le 2 ] || skip "kernel.perf_event_paranoid lets no ordinary user sample"
}

need_namespaces() { unshare -rmpf true 2>/dev/null || skip "needs user namespaces"; }
need_plain_build() { [ -z "${PROF_SANITIZER:-}" ] || skip "needs a build without sanitizers"; }

# The machine that prof runs on, which may be an emulated one.
machine() { echo "${PROF_TEST_MACHINE:-$(uname -m)}"; }
need_x86_64() { [ "$(machine)" = x86_64 ] || skip "needs an x86-64 machine"; }

is_guest() { grep -qw prof_test_guest /proc/cmdline; }
in_guest() { is_guest || skip "needs the guest: run tests/guest/run"; }

# as_user COMMAND...: runs it as an ordinary user, with a copy of prof on its PATH.
as_user() {
	local become=()
	[ -e "$TEST_DIR/.bin/prof" ] || install -D -m 755 "$PROF" "$TEST_DIR/.bin/prof"
	[ "$(id -u)" -ne 0 ] || become=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	PATH=$TEST_DIR/.bin:/usr/bin:/bin HOME=$TEST_DIR no_crash "${become[@]}" "$@"
}

# toolchain NAME: sets TOOLCHAIN to the folder of an optional toolchain, or skips.
toolchain() {
	# A skip ends only its own subshell. This shows that mistake even where the toolchain is installed.
	[ "$BASHPID" = $$ ] || fail_at_teardown "call 'toolchain $1' outside any pipeline or subshell"
	TOOLCHAIN=${PROF_TOOLCHAINS:-${XDG_CACHE_HOME:-$HOME/.cache}/prof-toolchains}/$1
	[ -d "$TOOLCHAIN" ] || skip "needs the optional toolchain $1: run tests/install-toolchains"
}
