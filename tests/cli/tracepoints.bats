#!/usr/bin/env bats
# The fields of tracepoints as labels, and tracepoints as spans.

load helpers
load markers
load probes

# Seven reads of 1,111 bytes and one at the end, on descriptor 0; seven writes on descriptor 1.
record_copy() {
	head -c 7777 /dev/zero >zeros
	must prof record -q "$@" -- dd if=zeros of=/dev/null bs=1111 status=none
}

@test "fields are labels for -s, --where, script, diff and exports, also in a released recording" {
	old=$ROOT/tests/formats/version-1-live.data
	same "$(by_key label:__syscall_nr -i "$old" --only-event 'syscalls:*')" '{"110":2}'
	need_root
	record_copy -e syscalls:sys_enter_read,syscalls:sys_enter_openat
	same "$(by_key label:fd --where 'label:count>1100' --where 'label:count<1200')" '{"0":8}'
	same "$(by_key label:dfd --only-event '*openat' | jq -c keys)" '["-100"]'
	same "$(samples 'map(select(.args.count == 1111)) | length')" 8
	contains "$(prof report)" '# Group by a field with -s label:NAME: fd, buf, count'
	contains "$(prof report -s label:cuont 2>&1)" "'count'"
	contains "$(prof export --format folded -s label:count -o - --only-event '*read')" 1111
	same "$(prof_json diff --old label:count=1111 --new 'label:count!=1111' -i prof.data --only-event '*read' | jq '.events | length')" 1
	record_copy -e 'syscalls:sys_enter_write(weight=count, to=fd)/unit=bytes/'
	same "$(report '[.period, .unit]' --where label:to=1)" '[7777,"bytes"]'
}

@test "raw_syscalls spans give each system call's count and latency by name" {
	need_root
	record_copy --span raw_syscalls:sys_enter --until 'raw_syscalls:sys_exit(result=ret)'
	same "$(tally '.[].rows[] | select(.keys["label:span"] == "write") | .calls')" 7
	same "$(tally '.[].rows | map([.keys[], .calls])' -s label:syscall --where label:result=1111 | jq -c sort)" '[["read",7],["write",7]]'
	prof record -q --span raw_syscalls:sys_enter --until raw_syscalls:sys_exit -- sleep 0.2
	between "$(tally '.[].rows[] | select(.keys["label:span"] == "clock_nanosleep") | .p50_ns')" 195e6 60e9
	record_copy --span syscalls:sys_enter_read --until syscalls:sys_exit_read
	same "$(tally '.[].rows | map([.keys[], .calls])' -s label:fd --where label:count=1111)" '[[0,8]]'
	refuses 2 'must be a field of raw_syscalls:sys_exit, without a type; it has id, ret' record -e 'raw_syscalls:sys_exit(r=result)' true
}

@test "a report of many events starts with their counts, and leaves out the empty ones" {
	need_root
	record_copy -e 'syscalls:sys_enter_[rw]*' --call-graph none
	run -0 prof report
	[[ $output =~ Samples\ \ Event.\ +[0-9]+\ \ syscalls:sys_enter_read.\ +7\ \ syscalls:sys_enter_write ]]
	contains "$output" 'events without samples are left out'
	lacks "$output" sys_enter_reboot
	contains "$(prof_json report)" sys_enter_reboot
}
