#!/usr/bin/env bats
# Tests that change the machine's settings. tests/guest/run runs them; elsewhere they only compile.
# bats file_tags=guest
# shellcheck disable=SC2016 # the inner shell expands them

load ../cli/helpers

teardown_more() {
	is_guest || return 0
	echo 1 >/sys/devices/system/cpu/cpu1/online
	echo 3 >/proc/sys/kernel/perf_event_paranoid
}

@test "a CPU that goes offline costs no samples, and one that comes online is sampled" {
	build record/split
	in_guest
	local switch=/sys/devices/system/cpu/cpu1/online
	run -0 prof record -F 199 sh -c "taskset -c 1 ./split 80; echo 0 >$switch; ./split 80"
	same "$(samples 'map(select(names[0] == "three") | .cpu) | [first, last]')" '[1,0]'
	run -0 prof record -F 199 sh -c "echo 1 >$switch; taskset -c 1 ./split 80"
	same "$(samples 'map(select(names[0] == "three") | .cpu) | unique')" '[1]'
	for before in 0 1; do
		echo $before >$switch
		run -0 prof record -a -F 99 sh -c "echo 0 >$switch; echo 1 >$switch; sleep 3; taskset -c 1 ./split 200"
		same "$(samples 'map(select(names[0] == "three") | [.cpu, (names | index("main") > 0)]) | unique')" '[[1,true]]'
	done
}

@test "doctor's commands enable what they say" {
	in_guest
	run -1 as_user prof doctor
	contains "$output" "kernel.perf_event_paranoid is 3"
	sed -nE 's/^ +\$ sudo (sysctl|prlimit)/\1/p' <<<"$output" >commands
	same "$(sh -c '. ./commands >/dev/null; exec setpriv --reuid=65534 .bin/prof doctor --format json' |
		jq -c '.checks | map_values(select(.works | not)) | keys')" '["bpf","counters","probes"]'
}
