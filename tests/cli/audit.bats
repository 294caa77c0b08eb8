#!/usr/bin/env bats
# The CPU time that no sample stands for, and what prof costs its target.
# shellcheck disable=SC2154 # `run` sets $stderr
load helpers
load record
load screen

@test "threads that live less than a period are counted as unsampled, with the remedy" {
	need_sampling
	workload brief
	prof record -e cpu-clock -F 99 ./brief 200 3000 >cpu 2>said
	between "$(report '.period + .unsampled') / $(<cpu)" 0.95 1.15
	at_least "$(report .unsampled) / $(<cpu)" 0.6
	contains "$(<said)" "--per-cpu-timers"
	run -0 --separate-stderr prof report
	[[ $output =~ ms\ unsampled\ \([0-9.]+%\) ]]
	contains "$stderr" "is in no sample of cpu-clock, because"
	contains "$stderr" "ended within a sampling period"
	cp prof.data copy.data
	prof record -e cpu-clock -F 99 ./brief 100 3000 >/dev/null
	same "$(report .unsampled prof.data copy.data)" "$(($(report .unsampled) + $(report .unsampled copy.data)))"
}

@test "short-lived children of a running shell count as unsampled, and a busy thread has almost no unsampled time" {
	need_root
	workload split
	start sh -c 'while :; do /bin/true; done'
	prof record -e cpu-clock -F 49 -p "$PID" --duration 1
	kill "$PID"
	at_least "$(report '.unsampled / (.period + .unsampled)')" 0.3
	prof record -e cpu-clock ./split 400
	between "$(report '.unsampled / .period')" 0 0.1
	lacks "$(prof report 2>&1)" "in no sample"
	prof record -e page-faults ./split 4
	same "$(report .unsampled)" null
}

@test "an ordinary user is warned about unsampled kernel time, not about debug symbols; :u gives no warning" {
	need_root
	[ "$(paranoia)" -eq 2 ] || skip "needs kernel.perf_event_paranoid 2"
	local copy=(dd if=/dev/urandom of=/dev/null bs=1M count=150 status=none)
	as_user prof record -e cpu-clock "${copy[@]}"
	run -0 --separate-stderr prof report
	contains "$stderr" "because this user may not sample the kernel; record with sudo"
	lacks "$stderr" "debug symbols"
	prof record -e cpu-clock:u "${copy[@]}"
	at_least "$(report '.unsampled / (.period + .unsampled)')" 0.5
	lacks "$(prof report 2>&1)" "in no sample"
}

@test "--per-cpu-timers is refused without BPF, and for single threads" {
	need_user_sampling
	run -1 as_user prof record --per-cpu-timers true
	contains "$output" "--per-cpu-timers needs BPF, but loading BPF programs needs CAP_BPF and CAP_PERFMON; use sudo"
	refuses 2 "use -p in place of -t" record --per-cpu-timers -t $$
}

@test "a costly probe's overhead is shown in the closing line, the header and top, with a cheaper alternative" {
	need_root
	build probes/hot
	run -0 prof record -e func:framed@hot ./hot 200000
	[[ ${lines[-1]} =~ overhead\ (about|over)\ [0-9]+% ]]
	same "$(grep -c 'prof slows the target by .* mostly with func:framed; take fewer stacks' <<<"$output")" 1
	run -0 --separate-stderr prof report
	[[ $output =~ prof\ slowed\ it\ by\ (about|over)\ [0-9]+% ]]
	contains "$stderr" "--max-overhead sets a limit"
	run -0 prof top --stdio -d 0.3 --duration 1.5 -e func:framed@hot ./hot 2000000000
	contains "$output" ", and slows the target by "
}

@test "the browser shows the overhead, and warns of unsampled time" {
	need_sampling
	workload brief
	open_screen top -e cpu-clock -F 99 sh -c './brief 1 300000; ./brief 100000 3000'
	shows '^ prof top .* overhead (under )?[0-9.]+% ' 'o [0-9]+ warning'
	press o
	shows 'is in no sample'
	press q
	leaves 0
}

@test "hits that a filter drops count towards the overhead" {
	need_root
	build probes/hot
	run -0 prof record -e func:framed@hot --filter 'arg1 == -12345' ./hot 300000
	same "$(report .samples)" 0
	contains "$output" "mostly with func:framed"
}

@test "--max-overhead removes the costliest probe, says so, and leaves the other events" {
	need_root
	build probes/hot
	# With the probe, this many calls would take hours.
	prof record --max-overhead 20 -F 99 -e cpu-clock --span func:framed@hot ./hot 600000000
	contains "$(prof report 2>&1)" "so --max-overhead 20% removed func:framed, which has no samples after that"
	between "$(report .samples --only-event func:framed)" 1 10000000
	# Once the span's probes are removed, later samples have unread labels.
	same "$(samples '.[-3:] | map(.labels_state) | unique' --only-event cpu-clock)" '["unread"]'
	refuses 2 "is not a percentage" record --max-overhead 0 true
}

@test "--max-overhead lowers the rate for existing and new threads, and their time still adds up" {
	need_sampling
	workload brief
	for rate in "-F 10k" "-c 100k"; do
		# shellcheck disable=SC2086
		prof record --max-overhead 0.5 -e cpu-clock $rate ./brief 3 600000 >cpu
		contains "$(prof report 2>&1)" "so --max-overhead 0.5% "
		between "$(report .period) / $(<cpu)" 0.75 1.1
		same "$(samples 'map(select(names | index("request"))) | group_by(.tid) | map(.[-1].period > 150000)')" \
			'[true,true,true]'
	done
}

@test "the header says which samples a filtered report's percentages refer to" {
	weighted
	lacks "$(prof report)" "Percentages"
	contains "$(prof report -S "$(report '.rows[0].keys.sym')")" "Percentages are of the samples that the filters keep"
}
