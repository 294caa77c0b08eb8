#!/usr/bin/env bats
# Time off the CPU, and stacks beyond the kernel's copy.

load helpers
load labels

# Threads that take turns on a CPU share its timer, so chance decides which of them a tick falls to.
# Over one second that moves a thread's total by 1% at 999 Hz, and by an eighth of that at this rate.
RATE=4999

# Each thread's wall-clock total is within 2% of the lifetime that it printed. It may also lack the
# time that prof reports as unsampled, since no timer ticks while a hypervisor holds the CPU.
matches_lifetimes() {
	local tid ns unsampled
	same "$(wc -l <lifetimes)" 3
	unsampled=$(report '.unsampled // 0' --only-event cpu-clock)
	while read -r tid ns; do
		between "$(report .period --wall-clock --where "tid=$tid") / $ns" \
			"$(jq -n "${1:-0.98} - $unsampled / $ns")" 1.02
	done < <(jq -r '"\(.tid) \(.ns)"' lifetimes)
}

@test "blocked time has its stack and labels, and each thread's total is its lifetime" {
	need_root
	build waits
	prof record -F $RATE --off-cpu ./waits >lifetimes
	same "$(prof report --format json | jq -c '[.events[] | .name, .unit]')" '["cpu-clock","ns","off-cpu","ns"]'
	matches_lifetimes
	at_least "$(report .period --only-event off-cpu --where stack=nap --where label:off-cpu=blocked \
		--where label:tenant=acme --where label:waits_for=timer)" 990000000
	at_least "$(report .period --only-event off-cpu --where stack=worker --where label:off-cpu=preempted)" 500000000
	at_least "$(samples 'share(.stack_end == "complete")' --only-event off-cpu)" 90
	same "$(report '[.name, .unit]' --wall-clock)" '["wall-clock","ns"]'
}

@test "an ordinary user gets the times, and is told why there are no stacks" {
	need_user_sampling
	[ "$(paranoia)" -eq 2 ] || skip "needs kernel.perf_event_paranoid 2"
	build waits
	as_user prof record -F $RATE --call-graph fp --off-cpu ./waits >lifetimes 2>said
	contains "$(cat said)" 'off-CPU time has no stacks'
	contains "$(prof report 2>&1)" 'off-CPU time has no stacks'
	matches_lifetimes 0.95 # an ordinary user cannot sample time in the kernel
	same "$(report '[.rows[].keys.sym] | sort' --only-event off-cpu -s sym)" '["[blocked]","[preempted]"]'
}

@test "a thread that sleeps through the whole recording is seen where it sleeps" {
	need_root
	build waits
	mkfifo pipe
	start ./waits pipe
	eventually grep -qE '^(257|56) ' "/proc/$PID/syscall"
	eventually grep -q wait_for_partner "/proc/$PID/wchan"
	prof record --off-cpu -p "$PID" --duration 1.2
	same "$(samples 'map([any(names[]; . == "await_writer"), .stack_end]) | unique')" '[[true,"complete"]]'
	between "$(prof report --wall-clock --format json | jq '.events[0].period / .duration_ns')" 0.98 1.02
}

@test "after a ring overflows, sleeping threads keep their time, and none is made up" {
	need_root
	build dozing
	# The rings must hold the stacks of all threads as they start, even if prof is slow to read them.
	prof record --off-cpu -m 512 ./dozing >slept
	contains "$(prof report 2>&1)" "lost because the ring buffers were full"
	slept_in() { report .period --only-event off-cpu --where "stack=$1"; }
	between "$(slept_in sleep_through) / $(jq .through slept)" 0.97 1.01
	between "$(slept_in sleep_before)" 0.9e9 "$(jq .before slept) * 1.01"
	between "$(slept_in sleep_after)" 1.5e9 "$(jq .after slept)"
}

@test "the wall-clock view needs off-CPU time" {
	need_sampling
	prof record /usr/bin/python3 -c 'sum(range(3000000))'
	refuses 2 'record with --off-cpu' report --wall-clock
	refuses 2 'add --off-cpu' top --stdio --wall-clock true
	refuses 2 'leave out either' report --wall-clock --only-event cpu-clock
	refuses 2 'leave out either' top --stdio --off-cpu --only-event off-cpu --wall-clock true
}

# bats test_tags=guest
@test "with BPF, stacks of over 1 MB and stacks with an untouched page are whole" {
	need_root
	build abyss -fno-stack-clash-protection
	local run=(-F 200 ./abyss)
	[ -z "${PROF_TEST_MACHINE:-}" ] || run=(-F 50 ./abyss emulated)
	for when in live later; do
		prof record --unwind $when "${run[@]}"
		same "$(samples 'map(select(any(names[]; . == "at_the_bottom") and .stack_end == "complete")
			| [.pid == .tid, (names | map(select(. == "descend")) | length)]) | unique')" '[[false,100],[true,100]]'
		at_least "$(samples 'map(select(.pid != .tid)) | share(.stack_end == "complete")' --where stack=at_the_bottom)" 80
		same "$(labels_in under_the_gap '[.stack_end, any(names[]; . == "explore")]')" '[["complete",true]]'
	done
}

@test "very deep stacks are moved to a larger ring" {
	need_root
	build abyss -fno-stack-clash-protection
	start "$PROF" record -- sh -c 'while [ ! -e stop ]; do ./abyss; done; cp abyss last; ./last'
	has_widened() { grep -B1 '^Size: *65540 kB' "/proc/$PID/smaps" | grep -q perf_event; }
	eventually has_widened
	touch stop
	wait "$PID"
	at_least "$(samples 'share(.stack_end == "complete")' --where comm=last --where stack=at_the_bottom)" 50
}

@test "a coroutine's stack is not taken for the thread's, with the heap above it copied too" {
	need_root
	build coroutine
	prof record --unwind later ./coroutine
	at_least "$(samples 'map(select(names[0] == "in_coroutine") | .tid) | unique | length')" 2
	# The workload's heap holds random bytes, which would not compress.
	between "$(stat -c %s prof.data)" 1 3000000
}

@test "without BPF, or with a stack size given, deep stacks stay marked as cut" {
	need_sampling
	build abyss -fno-stack-clash-protection
	prof record --call-graph dwarf,65528 ./abyss
	same "$(labels_in at_the_bottom .stack_end)" '["cut"]'
	contains "$(labels_in under_the_gap .stack_end)" cut_at_gap
}
