#!/usr/bin/env bats
# The limits of prof-limits(7), with 600 MB of address space and, against hangs, a minute of CPU time.
load helpers

oversized() { "$PROGRAMS/oversized" "$@" >prof.data; }

# A sanitizer reserves terabytes for its own use.
prof() {
	local cap=(--as=600000000)
	no_crash prlimit --cpu=60 "${cap[@]:${PROF_SANITIZER:-0}}" "$PROF" "$@"
}

@test "a small recording cannot make prof allocate gigabytes, with any kind of section" {
	for kind in strings sets samples names; do
		oversized $kind
		between "$(stat -c %s prof.data)" 1 100000
		refuses 1 "would take more memory than the limit, 256 MB plus 1,000 times their size" report
	done
}

@test "a small compressed perf.data cannot make prof allocate gigabytes" {
	/usr/bin/python3 "$BATS_TEST_DIRNAME/make_perf_data.py" bomb >perf.data
	refuses 1 "would take more memory than the limit" report perf.data
}

@test "the deepest stack is shown by every view, and a deeper one is refused" {
	oversized stack 131072
	same "$(prof script | grep -c again)" 131072
	same "$(report '.rows[0].total' --callers --callees)" 1
	contains "$(prof report --callers --callees)" again
	for format in $(prof export --format none 2>&1 | sed 's/.*; use\( one of\)\?//; s/,\| or / /g'); do
		prof export --format "$format" -o "deep.$format"
	done
	oversized stack 131073
	refuses 1 "deeper than the limit of 131,072 frames" report
}

@test "very many deep stacks get a flat report, but trees and exports of them are refused" {
	oversized ladder 131072
	same "$(report '.rows | map(.total) | sort')" '[131071,131072]'
	cp prof.data other.data
	for command in 'report --callers' 'export -o deep.pb.gz' 'diff other.data prof.data --format flamegraph'; do
		# shellcheck disable=SC2086 # it is several words
		refuses 1 "8,590,000,128 frames in all, more than the limit" $command
	done
}

@test "a short mangled name that demangles to a huge one is cut" {
	local name=_Z1f1AIiiE previous
	# Each parameter is a pair of the one before it.
	for previous in {0..9} {A..Z} 1{0..9} 1{A..Z}; do name+="S_IS${previous}_S${previous}_E"; done
	oversized function "$name"
	same "$(report '.rows[0].keys.sym | [.[:14], length]')" '["f(A<int, int>,",16384]'
}

@test "a tracepoint whose print format would crash or hang shows its plain fields" {
	local print_fmt
	hit() { /usr/bin/python3 "$BATS_TEST_DIRNAME/make_perf_data.py" everything | prof script -i - 2>/dev/null | sed -n 's/.*seed:seed: //p'; }
	same "$(hit)" "api /a 1"
	for print_fmt in '"%d", 1 / 0' '"%d", REC->pair[900000000]' '"%999999999d", 1' '"%*d", 999999999, 1' \
		'"%s", __print_hex(REC->comm, 900000000)'; do
		same "$(PRINT_FMT=$print_fmt hit)" 'comm="api" path="/a" pair="[0x1,0x2]"'
	done
}

@test "a file full of false chunk headers is refused instead of being checksummed again and again" {
	oversized stack 1
	printf 'PRFC\2\0\0\0\0\0\0\0\0\0\20\0\0\0\0\0\0\0\0\0%.0s' {1..100000} >>prof.data
	refuses 1 "too many invalid chunk headers" report
}

@test "an endless file is refused wherever one can be named" {
	refuses 1 "not a prof recording" report /dev/zero
	refuses 1 "file too large" record --var-labels /dev/zero true
}

@test "an endless JIT map only leaves names missing" {
	need_sampling
	build jit
	# shellcheck disable=SC2016 # the target's shell expands it
	run -0 prlimit --cpu=60 "$PROF" record sh -c 'echo $$ >pid; truncate -s 1T /tmp/perf-$$.map; touch -d tomorrow /tmp/perf-$$.map; exec ./jit none'
	rm "/tmp/perf-$(<pid).map"
	contains "$output" "beyond 4 GiB or 64 MiB an entry"
	at_least "$(report .complete_stacks)" 50
}
