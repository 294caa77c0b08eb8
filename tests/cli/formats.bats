#!/usr/bin/env bats
# The files in tests/formats were written by earlier versions of prof, and must always open.
# shellcheck disable=SC2154 # `run` sets $stderr
load helpers

@test "a recording of every format version gives all its samples, with no warning of damage" {
	local version file newest frames
	newest=$(sed -n 's/.*FORMAT_VERSION = \([0-9]*\).*/\1/p' "$ROOT/lib/file/format.h")
	at_least "$newest" 1
	for ((version = 1; version <= newest; version++)); do
		for file in "$ROOT/tests/formats/version-$version"-*.data; do
			file=${file%.data} frames=all
			[[ $file != *-managed && $file != *-vms ]] || frames=managed
			same "$(od -An -j 8 -N 4 -t u4 "$file.data" | xargs)" "$version"
			run -0 --separate-stderr prof script --format json --frames "$frames" "$file.data"
			diff "$file.jsonl" <(jq -c -f "$ROOT/tests/formats/facts.jq" <<<"$output")
			lacks "$stderr" "the recording"
			prof report --callers "$file.data"
		done
	done
}

@test "a recording of waits still gives its lock and holder" {
	same "$(prof_json locks "$ROOT/tests/formats/waits-3.data" | jq -c '.locks[0] | [.name, .holders[0].stack[0].function]')" \
		'["cache_mu","refresh"]'
}

@test "a recording of the heap still gives its leak" {
	same "$(report '.rows[0] | [.keys.sym, .trend]' --only-event heap-live "$ROOT/tests/formats/heap-3.data")" \
		'["remember_session","growing"]'
}

@test "rotated files still read as one run" {
	same "$(report '[.samples, .rows[0].keys.sym]' "$ROOT/tests/formats/rotated-3" --only-event %spike:request)" '[500,"handle"]'
	same "$(report '.rows | length' "$ROOT/tests/formats/rotated-3" -s file --time +0s,+100ms)" 1
}

@test "a marker cache of every version is read as it is, not rebuilt" {
	local version newest
	newest=$(sed -n 's/.*CACHE_VERSION = \([0-9]*\).*/\1/p' "$ROOT/sdt/cache_text.c")
	at_least "$newest" 1
	for ((version = 1; version <= newest; version++)); do
		install -D "$ROOT/tests/formats/version-$version.markers" cache/markers
		run -0 prof sdt --scan /bin/true
		lacks "$output" damaged
		install -D "$ROOT/tests/formats/version-$version.markers" cache/markers
		same "$(prof sdt --remove /opt/kept)" "Removed 1 file with markers from the cache."
	done
}
