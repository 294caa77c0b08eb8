#!/usr/bin/env bats
# prof stat.

load helpers

# counts OPTION... -- COMMAND...: the counts, as a JSON array.
counts() {
	must prof stat --format json -o counts.json "$@" >/dev/null
	jq -c '[.events[].count]' counts.json
}

has_counter() { [ "$(counts -e "$1" true)" != '[null]' ]; }

# bats test_tags=guest
@test "markers and functions are counted exactly, through loops, forks, filters and semaphores" {
	need_root
	build probes/calls -foptimize-sibling-calls
	same "$(counts -e func:spiral,func:fib,func:chilly -e 'func:is_*@calls' ./calls)" '[100,177,114,121]'
	build markers/siblings
	same "$(counts -e %siblings:turn ./siblings)" '[4000]'
	build bench/counted
	same "$(counts -e %counted:round -e %counted:round --filter 'arg1 >= 100' -e syscalls:sys_enter_munmap --filter "len == $((40 * $(getconf PAGESIZE)))" ./counted)" '[500,100,500]'
}

@test "a semaphore in an lld-linked file is raised, and a variable's writes are counted" {
	need_root
	need_x86_64
	build markers/guarded -fuse-ld=lld
	same "$(counts -e %guard:tick ./guarded)" '[1]'
	build probes/writers -pie
	same "$(counts -e mem:balance:w:u ./writers)" '[100]'
}

@test "software counts are within 2% of perf stat's in the same run, and of the known ones" {
	need_root
	command -v perf >/dev/null || skip "needs perf"
	build bench/counted
	mkfifo go
	start ./counted go 2>said
	target=$PID
	eventually grep -q ready said
	# The inner tool's command lets the target run, so both count all of its work.
	perf stat -x, -o perf.csv -e task-clock,page-faults,context-switches -p "$target" -- \
		"$PROF" stat -x, -o prof.csv -e task-clock,page-faults,context-switches -p "$target" -- \
		sh -c ": >go; tail --pid $target -s 0.05 -f /dev/null"
	count() { grep ",$2," "$1.csv" | cut -d, -f1; }
	between "$(count prof page-faults)" 20000 20400
	at_least "$(count prof context-switches)" 500
	for event in task-clock page-faults context-switches; do
		between "$(count prof $event) / $(count perf $event)" 0.98 1.02
	done
}

@test "the default set has perf's layout, the command's times and its exit status" {
	need_sampling
	build bench/counted
	run -3 --separate-stderr prof stat -- sh -c './counted; echo out; exit 3'
	same "$output" out
	# shellcheck disable=SC2154
	for text in "Performance counter stats for 'sh -c" ' msec task-clock' 'CPUs utilized' context-switches \
		cpu-migrations '20,' K/sec cycles instructions branch-misses 'seconds time elapsed' 'seconds user' 'seconds sys'; do
		contains "$stderr" "$text"
	done
	prof stat --format json -o - ./counted >counts.json
	same "$(jq -c '[.version, .user_ns + .system_ns > 0, .elapsed_ns > 12500000]' counts.json)" '[1,true,true]'
	between "$(jq '.events[] | select(.name == "page-faults") | .count' counts.json)" 20000 20400
}

@test "-r gives means with their spread, and -I the counts of each interval" {
	need_sampling
	build bench/counted
	# The first run takes 20,000 page faults and the second none, so the mean's error is the mean.
	prof stat -r 2 -e '{faults,task-clock}' --format json -o - -- sh -c '[ -e ran ] || ./counted; : >ran' >counts.json
	between "$(jq '.events[0].count' counts.json)" 10000 10400
	between "$(jq '.events[0].spread_percent' counts.json)" 95 100
	contains "$(prof stat -r 3 true 2>&1)" '(3 runs)'
	prof stat -I 10 -x ';' -e faults -o counts.csv ./counted
	at_least "$(wc -l <counts.csv)" 2
	between "$(awk -F ';' '{ sum += $2 } END { print sum }' counts.csv)" 20000 20400
	same "$(prof stat --format csv -o - -e faults true | head -1)" count,unit,event,running_ns,running_percent,metric,metric_unit
}

@test "-p counts all threads and ends with them; a signal ends the run with its counts" {
	need_root
	build bench/counted
	mkfifo go
	start ./counted go 2>said
	target=$PID
	eventually grep -q ready said
	start "$PROF" stat -I 20 --format json -o counts.json -e %counted:round -p "$target"
	eventually test -s counts.json
	: >go
	wait "$PID"
	same "$(jq -s 'map(.events[0].count) | add' counts.json)" 500

	start "$PROF" stat -r 5 -o stopped -- sh -c 'echo $$ >pid; exec sleep 100'
	eventually test -s pid
	kill -TERM "$PID"
	wait "$PID"
	contains "$(<stopped)" '(1 run)'
	run ! kill -0 "$(<pid)"
}

@test "a counter that is missing or forbidden is marked, and the others are counted" {
	need_user_sampling
	same "$(counts -e software/config=999/,cpu_none/event=1/,software/config=2/ true | jq -c 'map(type)')" '["null","null","number"]'
	contains "$(prof stat -e software/config=999/ true 2>&1)" '<not supported>'
	[ "$(paranoia)" -eq 2 ] || skip "needs kernel.perf_event_paranoid=2"
	run -0 as_user prof stat true
	contains "$output" '<not permitted>      context-switches'
	contains "$output" 'page-faults:u'
}

@test "cycles and instructions give IPC" {
	need_sampling
	has_counter instructions || skip "needs hardware counters"
	build bench/counted
	prof stat --format json -o - -e '{cycles,instructions}:u' ./counted >counts.json
	same "$(jq -c '.events | [.[1].metric_unit, (.[1].metric * .[0].count / .[1].count * 1000 | round)]' counts.json)" '["insn per cycle",1000]'
}

@test "hardware counts are scaled and marked when counters are too few" {
	need_sampling
	has_counter cycles || skip "needs hardware counters"
	build shop
	counts -e cycles:u ./shop 60 >alone
	counts -e "$(printf 'cycles:u,%.0s' {1..24})task-clock" ./shop 60 >shared
	same "$(jq -r '.events[0].status' counts.json)" scaled
	between "$(jq '.[:24] | add / 24' shared) / $(jq '.[0]' alone)" 0.6 1.6
	refuses 1 'so split it' stat -e "{$(printf 'cycles:u,%.0s' {1..24})cycles:u}" true
}

@test "events in a group are sampled, and cycles fall back to the clock without counters" {
	need_sampling
	build bench/counted
	prof record -e '{cpu-clock,page-faults/period=100/}:u' ./counted
	same "$(prof_json report | jq -c '[.events[].name]')" '["cpu-clock:u","page-faults:u"]'
	between "$(report .samples --only-event page-faults:u)" 150 250
	run -0 prof record -e cycles ./counted
	has_counter cycles || contains "$output" 'sampling cpu-clock instead'
}

@test "mistakes get one line with the remedy, and an old output file is kept" {
	need_sampling
	echo old >kept
	refuses 2 'nothing to count' stat
	refuses 2 "did you mean 'cycles'" stat -o kept -e cylces true
	refuses 1 "cannot run 'no-such-program'" stat -o kept no-such-program
	refuses 2 'name one after --' stat -r 2 -p 1
	refuses 2 'choose one of the two' stat -r 2 -I 100 true
	refuses 2 'not an interval' stat -I 0 true
	refuses 2 'cannot add up a weight' stat -e 'func:malloc(weight=arg1)' true
	refuses 1 "no PMU 'cpux'" stat -e cpux/event=1/ true
	refuses 1 'there is no process' stat -p 4194000
	same "$(<kept)" old
}
