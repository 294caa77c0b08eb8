#!/usr/bin/env bats
# The whole machine, CPUs and cgroups. tests/guest/run runs these; anywhere else they only compile.
# bats file_tags=guest

load ../cli/helpers
load ../cli/markers
load ../cli/record
load ../cli/screen

# Starts a copy of ./shop under that name, behind any other words, and waits until it is at work.
open_shop() {
	local name=$1
	shift
	cp shop "$name"
	start nice -n 19 "$@" "./$name" >"$name.out"
	eventually grep -q 'is open' "$name.out"
}

# A plain scan, on a system of one library: the host's thousands of files come over an emulated bus.
scan_small_system() {
	local library=/usr/lib/x86_64-linux-gnu/libstdc++.so.6
	install -D "$library" "small$library"
	mkdir small/etc
	ldconfig -r small
	mount --bind small/etc/ld.so.cache /etc/ld.so.cache
	PATH=$PWD "$PROF" sdt --scan
	umount /etc/ld.so.cache
}

commands() { report '[.rows[].keys.comm | select(test("^shop"))] | sort | join(" ")' -s comm; }

@test "after a scan, top with no target shows a library's marker in old and new processes" {
	build throws
	in_guest
	cp throws early
	cp throws late
	start ./early
	scan_small_system
	open_screen top -e %libstdcxx:throw -s comm
	shows 'the whole machine' '%libstdcxx:throw: [0-9,]+ hits' 'Hits/s' '% .* early$'
	hides late
	start ./late
	shows '% .* late$' '% .* early$'
	press g Enter
	shows __cxa_throw give_up
	has_probes "$PROF_PID"
	press q
	leaves 0
	same "$(probes_of "$PROF_PID")" 0
}

@test "-a sees old and new processes with whole stacks, and no idle time" {
	build shop
	in_guest
	open_shop shop-old
	prof record -a -F 199 -- ./shop 4
	kill "$PID"
	same "$(commands)" "shop shop-old"
	same "$(samples '[(map(select(.pid == 0)) | length),
		(map(select(names[0] == "checksum") | [.comm, .stack_end, names[1]]) | unique)]')" \
		'[0,[["shop","complete","take_order"],["shop-old","complete","take_order"]]]'
}

@test "-C keeps to its CPUs, and -G to its cgroup" {
	build shop
	in_guest
	open_shop shop-0 taskset -c 0
	open_shop shop-1 taskset -c 1
	prof record -C 1 -F 199 --duration 1
	mkdir /sys/fs/cgroup/inner
	echo "${STARTED[0]}" >/sys/fs/cgroup/inner/cgroup.procs
	renice -n 0 "${STARTED[0]}"
	run -0 prof top -G inner -F 199 -s comm --duration 1
	kill "${STARTED[@]}"
	same "$(commands) $(report '[.rows[].keys.cpu]' -s cpu)" 'shop-1 [1]'
	contains "$output" 'cgroup inner'
	contains "$output" shop-0
	lacks "$output" shop-1
	refuses 1 nowhere top -G nowhere
}

@test "--per-cpu-timers sees threads that live less than a period, and only the target's" {
	build shop
	workload brief
	in_guest
	open_shop shop-other
	prof record --per-cpu-timers -F 49 ./brief 200 12000 >cpu
	same "$(report '[.rows[].keys.comm]' -s comm)" '["brief"]'
	between "$(report .period) / $(<cpu)" 0.75 1.25
	# Starting the threads takes a share too, which under emulation varies widely.
	between "$(total_share request) / $(total_share background)" 3 30
	at_least "$(samples 'share(.stack_end == "complete")' --where stack=request)" 95

	local other=$PID
	start sh -c 'while :; do ./brief 10 12000 >/dev/null; done'
	prof record --per-cpu-timers -F 49 --tree "$PID" --duration 2
	kill "$PID" "$other"
	at_least "$(report .samples --where stack=request)" 10
	same "$(report '[.rows[].keys.comm] - ["brief", "sh"]' -s comm)" '[]'
}

@test "an ordinary user is told what stands in the way, and how to name a process" {
	in_guest
	run -1 as_user prof top
	contains "$output" 'kernel.perf_event_paranoid is 3'
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	run as_user prof top
	echo 3 >/proc/sys/kernel/perf_event_paranoid
	same "$status" 1
	contains "$output" 'name a process with -p PID'
}

@test "stat counts on the whole machine, on a CPU and in a cgroup" {
	build bench/counted
	in_guest
	rounds() { prof stat --format json -o - -e %counted:round@counted "$@" | jq '.events[0].count'; }
	same "$(rounds -a ./counted)" 500
	same "$(rounds -C 1 taskset -c 1 ./counted) $(rounds -C 0 taskset -c 1 ./counted)" "500 0"
	mkdir /sys/fs/cgroup/counted
	same "$(rounds -G counted sh -c './counted; echo $$ >/sys/fs/cgroup/counted/cgroup.procs; ./counted')" 500
	contains "$(prof stat -a true 2>&1)" "msec cpu-clock"
}
