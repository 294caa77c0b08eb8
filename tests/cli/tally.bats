#!/usr/bin/env bats
# prof tally, and the tally in top.

load helpers
load probes
load screen

setup_file() {
	[ "$(id -u)" -eq 0 ] || return 0
	cd "$BATS_FILE_TMPDIR" || return
	build probes/calls -foptimize-sibling-calls
	prof record --span 'func:fib(n=arg1:s32)' --span func:nap/call-graph=dwarf/ --span func:jumpy -- ./calls
}

use_recording() {
	need_root
	cp "$BATS_FILE_TMPDIR"/{calls,prof.data} .
}

@test "the figures are those of the samples, in every format" {
	use_recording
	expected=$(samples 'map(.period) | sort | [length, add, (add / length | floor), .[0], .[88], .[175], .[-1]]' --only-event func:fib)
	same "$(tally '.fib.rows[0] | [.calls, .total_ns, .mean_ns, .min_ns, .p50_ns, .p99_ns, .max_ns]')" "$expected"
	same "$(prof tally --format csv | awk -F , '$1 == "func:fib" { print "[" $3 "," $4 "," $5 "," $6 "," $7 "," $9 "," $10 "]" }')" "$expected"
	text=$(prof tally)
	contains "$text" 'Calls    Total   Share     Mean      Min      p50      p99      Max  Span'
	contains "$text" '25 never closed, 0 never opened, 0 lost'
	contains "$text" '# The probes cost about '
	at_least "$(tally '.nap.probe_cost_ns - .nap.probe_cost_inside_ns')" 1
}

@test "rows are grouped by label, --where selects calls, and several recordings add up" {
	use_recording
	same "$(tally '.fib.rows | sort_by(.keys[]) | map(.calls)' -s label:n)" '[34,55,34,21,13,8,5,3,2,1,1]'
	between "$(tally '.fib.rows | map(.share) | add' -s label:n)" 99.99 100.01
	same "$(calls --where 'label:n>7' --only-event func:fib)" "fib 4"
	cp prof.data again.data
	same "$(calls --only-event func:jumpy prof.data again.data)" "jumpy 150+50"
}

@test "the histogram has every call, and the slowest are listed with their stacks" {
	use_recording
	same "$(tally 'map(.rows[0].histogram | map(.calls) | add)' --histogram)" '[177,11,75]'
	same "$(tally '.fib | [(.slowest | length), .slowest[0].duration_ns == .rows[0].max_ns, .slowest[0].labels.n]' --slowest 3)" '[3,true,10]'
	text=$(prof tally --histogram --slowest 1 --only-event func:nap)
	contains "$text" ' ms to '
	contains "$text" '<- main'
}

@test "a call labels the samples taken in it, and is a slice of the timeline" {
	use_recording
	same "$(prof export --format perfetto -o - | jq '[.traceEvents[] | select(.name == "func:nap" and .ph == "B")] | length')" 11
	prof record -e cpu-clock --span 'func:jumpy(jumped=arg1)' --span 'func:spin_for(ns=arg1)' ./calls
	# A sample may fall in the probe's own trap, just outside the span.
	same "$(samples 'map(.labels | del(.span)) | [unique - [{}], share(has("ns")) > 90]' --only-event cpu-clock --where stack=spin_for)" \
		'[[{"ns":30000000}],true]'
}

@test "marker spans are timed, and those that never closed or never opened are counted" {
	need_root
	build labels/spans
	# Each round begins twice, commits and aborts.
	prof record -e %shop:commit/call-graph=none/ --span %shop:begin --until %shop:commit,%shop:abort \
		--span %shop:begin/name=nested/ --until %shop:commit,%shop:abort --nest ./spans
	rounds=$(report .samples)
	same "$(tally 'map([.calls, .unclosed, .unopened])')" "[[$rounds,$rounds,$rounds],[$((2 * rounds)),0,0]]"
}

@test "lost hits give a warning that the figures are unreliable" {
	need_root
	build labels/flood
	# shellcheck disable=SC2016
	prof record -m 64 --call-graph none --span %shop:status@flood --until func:exit -- sh -c 'exec ./flood $PPID'
	contains "$(prof tally 2>&1)" 'were lost, so its figures are unsure'
}

@test "top shows the tally live, and as text" {
	use_recording
	prof top --stdio --span func:jumpy -- ./calls >text
	contains "$(sed -n '/^# Totals/,$p' text)" '# func:jumpy: 75 calls ('
	open_screen top -d 0.1 --span 'func:fib(n=arg1:s32)' --span func:nap --span func:jumpy -- ./calls
	shows ENDED ' Calls +Total +Mean +p50 +p99 +Max +Span' '^ +177 .* func:fib' '^ +11 .* ms +func:nap' \
		'func:jumpy so far: 25 never closed' 'the probes cost about' ' 1Functions .* 9Tally'
	press G C-u
	type_in label:n
	press Enter
	shows '^ +55 .* func:fib +1$'
	press 1
	shows 'cpu-clock|cycles'
	press q
	leaves 0
}

@test "each of top's tables counts the calls of its own interval" {
	use_recording
	prof top --stdio -d 0.1 --span "func:jumpy@$PWD/calls" -- sh -c './calls; sleep 1' >text
	contains "$(sed '/^# Totals/,$d' text | grep '^# func:jumpy' | tail -n 1)" ': 0 calls (0 ns), 0 never closed'
	contains "$(sed -n '/^# Totals/,$p' text)" '# func:jumpy: 75 calls ('
}

@test "a tally without spans, or with trees, gets one line with the remedy" {
	need_sampling
	prof record true
	refuses 1 'record some with --span func:NAME' tally
	refuses 2 'use --format json' tally --format csv --histogram
	refuses 2 'a tally has no trees' tally --callers
	refuses 2 'not a number of calls' tally --slowest many
}
