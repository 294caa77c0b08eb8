# What the tests of function probes and tallies share.
# shellcheck shell=bash

# tally FILTER [OPTION...]: applies a jq filter to the tally's events, as an object by name.
tally() {
	local filter=$1
	shift
	prof_json tally "$@" | jq -c -r "INDEX(.events[]; .name | ltrimstr(\"func:\")) | $filter"
}

# Of each span event: its calls, and after a plus any that never closed.
# shellcheck disable=SC2120,SC2016
calls() {
	tally '[to_entries[] | .value as $e | "\(.key) \($e.calls)\(if $e.unclosed > 0 then "+\($e.unclosed)" else "" end)\(
		if $e.unopened + $e.lost > 0 then " unsure" else "" end)"] | join(", ")' "$@"
}

# alone COMMAND...: runs it without prof, on the machine that prof runs on.
alone() { ${PROF_TEST_MACHINE:+in-guest} "$@"; }

# time_calls PROGRAM FUNCTION...: records them as spans. The program must print what it does alone.
time_calls() {
	local program=$1 name spans=()
	shift
	for name in "$@"; do spans+=(--span "func:$name"); done
	prof record "${spans[@]}" -- "$program" >probed 2>said
	same "$(<probed)" "$(alone "$program" 2>/dev/null)"
}

# naps_agree FUNCTION: its p50 is within 10% of the median that the program has just measured.
naps_agree() {
	local own
	own=$(sed -n 's/^median //p' said)
	between "$(tally ".[\"$1\"].rows[0].p50_ns")" "$own * 0.9" "$own * 1.1"
}
