#!/usr/bin/env bats
# Labels from markers.

load helpers
load labels
load markers

# bats test_tags=guest
@test "--set-label holds until the next hit, and a null string clears it" {
	need_root
	build labels/spans
	prof record --set-label '%shop:status(tenant=arg1:str)' ./spans
	labels_hold tenant
	same "$(prof report --format json | jq -c '[.events[].name | sub("cycles"; "cpu-clock")]')" '["cpu-clock"]'
}

# bats test_tags=guest
@test "a span holds until any of its --until markers; a second opening replaces it, except with --nest" {
	need_root
	build labels/spans
	prof record --span '%shop:begin(tenant=arg1:str)' --until %shop:commit --until %shop:abort ./spans
	labels_hold tenant
	same "$(labels_in after_inner .labels.tenant)" '[null]'
	prof record --span '%shop:begin(tenant=arg1:str)' --until %shop:commit,%shop:abort --nest ./spans
	labels_hold tenant
	same "$(labels_in after_inner .labels.tenant)" '["globex"]'
}

@test "of two markers that set one key, the later hit wins" {
	need_root
	build labels/spans
	prof record --set-label '%shop:begin(tenant=arg1:str)' --set-label '%shop:status(tenant=arg1:str)' ./spans
	labels_hold tenant
	refuses 2 'would outlast' record --set-label '%shop:status(tenant=arg1:str)' --filter 'tenant == "acme"' ./spans
}

# record_flood [OPTION...]
record_flood() {
	build labels/flood
	# shellcheck disable=SC2016
	run no_crash taskset -c "$(cut -d ' ' -f 39 /proc/self/stat)" "$PROF" record -m 64 --call-graph none \
		--set-label '%shop:status(tenant=arg1:str)@flood' "$@" -- sh -c 'exec ./flood $PPID'
}

# bats test_tags=guest
@test "a lone --set-label writes no record for a hit, so a flood of hits loses nothing" {
	need_root
	record_flood
	lacks "$output" 'were lost'
	same "$(labels_in for_globex .labels.tenant)$(labels_in for_acme .labels.tenant)" '["globex"]["acme"]'
}

# bats test_tags=guest
@test "a label that is set between samples may be long, and ends at exec" {
	need_root
	build labels/lengths
	prof record --set-label '%shop:status(tenant=arg1:str)' ./lengths
	same "$(labels_in with_short '.labels.tenant | length')" '[10]'
	same "$(labels_in with_long '.labels.tenant | length')" '[1500]'
	same "$(labels_in with_short_again '.labels.tenant | length')" '[20]'
	same "$(labels_in after_exec .labels.tenant)" '[null]'
}

@test "after lost hits the label is unread, not stale, until the next hit" {
	need_root
	record_flood --set-label '%shop:status(again=arg1:str)@flood' # with two, each hit is a record
	contains "$output" 'hits of %shop:status were lost'
	same "$(labels_in for_globex '[.labels, .labels_state]')" '[[{},"unread"]]'
	same "$(labels_in for_acme '.labels.tenant // "acme"')" '["acme"]'
}

@test "a million distinct values fit in bounded memory and report" {
	need_root
	build labels/requests
	prof record -e '%shop:request(id=arg1:str)/call-graph=none/' ./requests
	(
		[ -n "${PROF_SANITIZER:-}" ] || ulimit -v 1000000 # a sanitizer reserves terabytes
		same "$(report '.samples + .lost' -s label:id --percent-limit 1)" 1000000
		[[ $(prof report) =~ \([0-9]{3},[0-9]{3}\ more\) ]]
		same "$(report '[.rows[].keys[]]' -s label:id --fold-literals label:id)" '["request-?"]'
	)
}

@test "mistakes in label options get one line with the remedy" {
	refuses 2 'write KEY=VALUE' record --label tenant true
	refuses 2 'needs a named argument' record --set-label %shop:status true
	refuses 2 'add --until' record --span %shop:begin true
	refuses 2 'add --span' record --nest true
	refuses 2 'put it after one' record --until %shop:end true
	refuses 2 'write KEY=s/REGEX/TEXT/' report --rewrite label:a=x
}
