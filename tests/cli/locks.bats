#!/usr/bin/env bats
# What waits are for, who ends them, contended locks, and the slow calls alone.
# shellcheck disable=SC2154 # `run` sets $stderr
load helpers
load screen

# lock NAME FILTER [OPTION...]: applies a jq filter to the lock whose name matches.
lock() {
	prof_json locks "${@:3}" | jq -c -r "def has(f): any(.stack[]; .function // \"\" | test(f));
		def time(role; f): [.[role][] | select(f) | .wait_ns] | add // 0;
		first(.locks[] | select(.name | test(\"$1\"))) | $2"
}

# blames NAME FUNCTION: the lock's wait is what the program measured, and is charged to the function.
blames() {
	between "$(lock "$1" .wait_ns) / $(<waited)" 0.95 1.05
	# On a busy machine, a woken waiter also holds up the others while it is in the run queue.
	at_least "$(lock "$1" "(time(\"holders\"; has(\"$2\")) + 7 * .run_queue_ns) / .wait_ns")" 0.9
	contains "$(lock "$1" '.holders[0].stack[0].function')" "$2"
}

record_contended() {
	need_root
	build locks/contended -foptimize-sibling-calls
	prof record --off-cpu "${@:2}" ./contended "$1" >waited
}

# bats test_tags=guest
@test "a mutex is named, and its wait is charged to the function that held it" {
	record_contended mutex
	blames cache_mu refresh
	same "$(lock . '[.name, .holders[0].stack[0].function, .waiters[0].stack[0].function]')" \
		'["cache_mu","refresh","cache_get"]'
	same "$(lock . '.pairs[0] | [.key, .waiter, .holder]')" '["tenant","acme","globex"]'
	between "$(lock . 'time("meanwhile"; .wait == "sleep" and has("flush_to_disk"))')" 3e8 "$(<waited)"
	between "$(lock . 'time("meanwhile"; .wait == null and has("rebuild_index"))')" 1e8 "$(<waited)"
	same "$(lock . '.wait_ns - .unknown_holder_ns - time("holders"; true)')" 0
	between "$(lock . .waits)" 12 200
	lacks "$(prof locks --format json | jq -c '[.locks[].name]')" has_work

	run -0 prof locks
	contains "$output" 'tenant=acme waited for tenant=globex'
	contains "$(prof locks --format csv)" ',holders,'
	same "$(prof_json locks --where label:tenant=globex | jq '[.locks[].wait_ns] | add // 0 | . < 2e8')" true
	same "$(report '.rows[0].keys.sym' --only-event lock-holder)" refresh
	# Merged recordings keep their locks apart.
	cp prof.data copy.data
	same "$(lock cache_mu .wait_ns prof.data copy.data)" "$(lock cache_mu .wait_ns)"
}

@test "the default report shows the lock before the idle threads, in the program's own function" {
	record_contended mutex
	run -0 prof report --only-event off-cpu
	[[ $output == *' lock '*'cache_get'*'waits for work to arrive'*' condition '*'idle_in_pool'* ]]
	same "$(report '.rows[0].keys.sym' --only-event off-cpu --where label:wait=lock)" cache_get
	same "$(report '.rows[0].keys.dso' --only-event off-cpu --where label:wait=lock --frames all)" '[kernel.kallsyms]'
	same "$(samples 'map(.labels.wait) | unique' --only-event off-cpu --where stack=idle_in_pool --where label:idle)" '["condition"]'
}

@test "the timeline shows the workers stalling, and a chosen stretch filters the other views" {
	record_contended mutex
	open_screen report
	shows 'whole stacks'
	press v
	shows 'Thread +\|0' '[0-9]+ .*xx' 'x lock wait'
	press Home + Right Right Right Right Right Right Right Right Right Right Right Right Right Right Right Enter L
	shows '^ Only \+0 ns to ' cache_mu refresh
	press P
	shows "Event +Samples" "^ cpu-clock +[0-9]" "^ off-cpu +[0-9]"
}

@test "--time and -s time cut a wait at their edges, and filters see its own function" {
	need_root
	echo '#include <unistd.h>
		int main(void) { return sleep(2); }' | gcc -x c -o sleeper -
	prof record --off-cpu ./sleeper
	local from
	from=$(samples 'map(select(.period > 4e8))[0].time_ns / 1e9' --only-event off-cpu)
	between "$(report .period --only-event off-cpu --time "$(jq -rn "$from | \"\(. - 0.2),\(. - 0.1)\"")")" 99.9e6 100.1e6
	same "$(report '[.rows[].self] | [max, (map(select(. == 1e8)) | length > 17)]' --only-event off-cpu -s time --time-quantum 100ms)" '[100000000,true]'
	prof export --where sym=main -o cut.data
	at_least "$(report .period --only-event off-cpu cut.data)" 1.9e9
	contains "$(must prof record --off-cpu --last 1s --trigger sym=main -o dumps/ ./sleeper 2>&1)" 'sym=main: '
}

@test "a reader-writer lock, and a mutex on the heap" {
	record_contended rwlock
	blames '^table_lock$' refresh_table
	record_contended heap
	blames '^0x' refresh
	contains "$(prof locks 2>&1)" ', taken in cache_get'
}

@test "waits that time out, or last for seconds, still find their holder" {
	record_contended timed
	between "$(lock cache_mu .wait_ns) / $(<waited)" 0.95 1.05
	# Each of the six holds is unknown if a kernel omits a timer's wake-up in it, as some do, or
	# if its release comes between two attempts. The last attempts alone would give about 0.06.
	at_least "$(lock cache_mu 'time("holders"; has("refresh")) / .wait_ns')" 0.4
	at_least "$(lock cache_mu '(time("holders"; has("refresh")) + .unknown_holder_ns + 7 * .run_queue_ns) / .wait_ns')" 0.9
	record_contended long
	blames cache_mu refresh
	between "$(lock cache_mu .waits)" 4 50
	same "$(prof_json tally | jq '.events[0].rows[] | select(.keys["label:wait"] == "lock")
		| .max_ns > 2e9 and (.histogram | map(.calls) | add) == .calls')" true
}

@test "a holder is found although its wake-up goes to a waiter that has timed out already" {
	need_root
	# With no symbols for the C library, nothing but the futex's value shows that it is a mutex.
	build locks/absorbed -static
	objcopy --wildcard --strip-symbol='*pthread*' --strip-symbol='*futex*' --strip-symbol='*lll_*' absorbed
	run prof record --off-cpu ./absorbed
	[ "$status" -ne 77 ] || skip "needs the right to use a real-time priority"
	same "$status" 0
	# The scheduler reports none of these releases. prof looks for them after the first timeout.
	at_least "$(lock cache_mu 'time("holders"; has("refresh")) / .wait_ns')" 0.4
	same "$(lock cache_mu 'time("holders"; has("refresh") | not)')" 0
}

@test "a holder in another process is found if that is in the target, and is otherwise unknown" {
	record_contended shared
	between "$(lock '^0x' 'time("holders"; has("refresh")) / .wait_ns')" 0.5 1
	start ./contended shared >/dev/null
	eventually grep -q '^Threads:.9' "/proc/$PID/status"
	prof record --off-cpu -p "$PID" --duration 1
	between "$(lock '^0x' '.unknown_holder_ns / .wait_ns')" 0.4 1
	same "$(lock '^0x' 'time("holders"; has("refresh"))')" 0
	contains "$(prof locks 2>&1)" '[unknown holder]'
}

@test "when short waits are thinned out, long ones stay exact and totals stay right" {
	need_root
	build locks/contended -foptimize-sibling-calls
	build bench/switching
	local one_cpu=(taskset -c "$(taskset -cp $$ | grep -o '[0-9]*$')")
	run -0 prof record --off-cpu "${one_cpu[@]}" sh -c '(for _ in 1 2 3; do ./switching 20000; done) & ./contended rwlock >waited; wait'
	contains "$output" 'short waits were sampled and weighted'
	between "$(lock table_lock .wait_ns) / $(<waited)" 0.85 1.15
	between "$(lock table_lock 'time("holders"; has("refresh_table")) / .wait_ns')" 0.6 1
	same "$(lock table_lock '.pairs[0] | [.waiter, .holder]')" '["acme","globex"]'
	at_least "$(samples 'share(.args.length and .stack_end == "complete")' --only-event off-cpu --where stack=take_turns)" 1
	# This thread blocks once, while samples are being deferred.
	at_least "$(report .period --only-event off-cpu --where stack=idle_in_pool)" 4e9

	prof record --off-cpu "${one_cpu[@]}" ./contended hot >waited
	between "$(lock cache_mu .wait_ns) / $(<waited)" 0.7 1.3
	same "$(lock cache_mu '.holders[0].stack[0].function')" hammer

	build locks/napping
	prof record --off-cpu ./napping
	between "$(lock busy_mu 'time("meanwhile"; true) / .wait_ns')" 0.25 3
}

# bats test_tags=guest
@test "each wait has its kind, and its waker's stack and labels" {
	record_contended kinds
	same "$(samples 'map(select(.period > 5e7 and .labels.wait != "run queue")
		| "\(.stack[0].function) \(.labels.wait)") | unique | join(", ")' --only-event off-cpu --frames mixed)" \
		'await_child child, poll_nothing poll, read_pipe pipe, read_socket network, wait_in_every_way sleep'
	same "$(samples 'map(select(.period > 5e7 and .labels.wait != "child")
		| "\(.stack[0].function) \(.labels.wait) \(.labels.tenant) \(.stack_end)") | join(", ")' \
		--only-event wakeup --frames mixed)" 'feed_pipe pipe globex complete, feed_socket network globex complete'
	same "$(samples 'map(.args.waker | numbers)' --only-event off-cpu --where stack=read_pipe)" \
		"$(samples 'map(.tid)' --only-event wakeup --where stack=feed_pipe)"
	# Some kernels omit a few timers' wake-ups, so it polls three times.
	same "$(samples 'map([.labels.wait, .args.waker]) | unique - [["poll", "unknown"]]' --only-event off-cpu \
		--where stack=poll_nothing --where label:off-cpu=blocked)" '[["poll","interrupt"],["run queue",null]]'
}

@test "a thread that was asleep before the recording has the kind of its wait" {
	need_root
	mkfifo pipe
	start sh -c 'exec cat <>pipe'
	eventually grep -q pipe_read "/proc/$PID/wchan"
	prof record --off-cpu -p "$PID" --duration 0.3
	same "$(samples 'map(.labels.wait) | unique' --only-event off-cpu)" '["pipe"]'
}

@test "the slow calls differ from the usual ones in the lock and the slow path" {
	record_contended mutex --span func:handle_request
	run -0 --separate-stderr prof diff --old 'duration<p50' --new 'duration>20ms' --wall-clock --where 'label:wait!=run queue' --format json
	same "$(jq -c '[.by, (.events[0].rows[:2][] | [.keys.sym, .verdict])]' <<<"$output")" \
		'["call",["cache_get","up"],["slow_path","up"]]'

	local calls
	calls=$(samples 'map(.period) | sort' --only-event func:handle_request)
	same "$(report .samples --only-event func:handle_request --where 'duration>p99')" \
		"$(jq '.[(length * 0.99 | ceil) - 1] as $p99 | map(select(. > $p99)) | length' <<<"$calls")"
	same "$(report .samples --only-event func:handle_request --where 'duration<=10ms')" \
		"$(jq 'map(select(. <= 1e7)) | length' <<<"$calls")"
	same "$(report .samples --where stack=slow_path --where 'duration<20ms')" 0
	same "$(report .samples --where stack=rebuild_index --where duration)" 0
	local slow
	slow=$(report .samples --where stack=slow_path --where 'duration>20ms')
	same "$(report .samples --where stack=slow_path --where 'duration>20ms' -i - <prof.data)" "$slow"
	# The span ends at a probe in slow_path, and a sample can fall in the rest of that probe's trap.
	between "$slow / $(report .samples --where stack=slow_path)" 0.95 1
	contains "$(report '[.rows[].keys.duration]' -s duration --wall-clock)" ' ms to '

	same "$(prof_json tally --slowest 9999 | jq -c '[.events[0].slowest[] | select(.duration_ns > 2e7) | .parts[]
		| select(.ns > 1.5e7 and .wait != "run queue") | [.function, .wait, .lock]] | unique')" \
		'[["cache_get","lock","cache_mu"],["slow_path",null,null]]'
	contains "$(prof tally --slowest 9999 2>&1)" 'lock cache_mu in cache_get'
	blames cache_mu refresh
	between "$(lock cache_mu .wait_ns --where 'duration>5ms') / $(<waited)" 0.8 1.05
}

@test "a duration needs a unit, a span and a recording; locks need waits" {
	need_sampling
	prof record true
	refuses 2 'duration>50ms' report --where 'duration>50'
	refuses 2 'duration>p99' report --where 'duration>p101'
	refuses 2 "use 'prof record'" top --where 'duration>1ms' true
	refuses 1 'record with --span' diff --old 'duration<p50' --new 'duration>p99'
	refuses 1 'prof record --off-cpu' locks
	refuses 2 'use comm or label:NAME' locks -s sym
	refuses 2 'needs a Go program' record --goroutines true
}

@test "an ordinary user is told what locks need" {
	need_user_sampling
	as_user prof record --off-cpu sleep 0.1
	refuses 1 'sudo prof record --off-cpu' locks
}

goroutines_hold() {
	need_root
	CGO_ENABLED=0 "$1" build -trimpath -o contended "$WORKLOADS/locks/contended.go"
	prof record --goroutines --span func:main.cacheGet ./contended >waited
	blames '^main.cacheMu$' main.refresh
	same "$(lock . '.pairs | map(select(.key == "tenant"))[0] | [.waiter, .holder]')" '["acme","globex"]'
	same "$(lock . '.waiters[0] | [.stack_end, (.stack | map(select(.function == "main.handle")) | length)]')" '["complete",21]'
	between "$(lock . 'time("meanwhile"; .wait == "sleep" and has("main.refresh")) / .wait_ns')" 0.4 1
	between "$(report .period --wall-clock --where 'duration>5ms') / $(<waited)" 0.85 1.05
	prof record --goroutines ./contended rw >waited
	blames '^main.tableMu$' main.refresh
}

@test "goroutines' waits have stacks and labels, and Go's mutexes their holders" {
	command -v go >/dev/null || skip "needs Go"
	goroutines_hold go
	contains "$(prof record --off-cpu ./contended 2>&1)" 'add --goroutines'
}

@test "the same with Go 1.26" {
	toolchain go1.26
	goroutines_hold "$TOOLCHAIN/bin/go"
}

@test "Rust's locks are told from its condition variables" {
	need_root
	command -v rustc >/dev/null || skip "needs Rust"
	rustc --edition 2021 -O -g -o contended "$WORKLOADS/locks/contended.rs"
	prof record --off-cpu ./contended
	same "$(prof_json locks | jq -c '[.locks[] | select(.wait_ns > 1e8) | [.name, .holders[0].stack[0].function]] | sort')" \
		'[["contended::CACHE","contended::refresh"],["contended::TABLE","contended::refresh"]]'
	same "$(report '.rows[0].keys.sym' --only-event off-cpu --where label:wait=lock)" contended::serve
}

# bats test_tags=guest
@test "Python's GIL and locks have their holders' Python frames" {
	need_root
	prof record --off-cpu /usr/bin/python3 "$WORKLOADS/locks/contended.py"
	between "$(lock GIL 'time("holders"; has("hog")) / time("holders"; true)')" 0.8 1
	same "$(lock '^0x' '[.holders[0].stack[0].function, .waiters[0].stack[0].function]')" '["refresh","serve"]'
	same "$(samples 'map(select(.period > 1e8) | .labels.wait) | unique' --only-event off-cpu --where stack=idle)" '["condition"]'
}

@test "a label can end when its thread next waits for events, and prof warns of one that does not" {
	need_root
	build locks/event_loop
	urls() { samples 'map(.labels.url) | unique' --where "stack=$1"; }
	run -0 prof record --set-label 'func:parse_request(url=arg1:str)' ./event_loop
	contains "$output" "the label 'url' stays on a thread that waits for events"
	same "$(urls compress)" '["/a","/b"]'
	run -0 prof record -F 10k -m 32M --set-label 'func:parse_request(url=arg1:str)' --until poll ./event_loop ''
	lacks "$output" 'stays on a thread'
	same "$(urls compress)" '[null]'
	contains "$(urls parse_request)" '"/a","/b"]'
}

@test "the browser and top show locks" {
	record_contended mutex --span func:handle_request
	open_screen report
	shows Functions
	press L
	shows 'cache_mu' 'Holders' ' refresh <- ' 'tenant=acme waited for tenant=globex'
	press 1 Tab
	shows '[0-9][0-9]\.[0-9]+% .*idle_in_pool'
	press I
	hides '[0-9][0-9]\.[0-9]+% .*idle_in_pool'
	press "\\"
	type_in 'duration>20ms'
	press Enter
	shows 'duration>20ms' cache_get
	press q
	leaves 0
	open_screen top --off-cpu ./contended long
	shows Functions
	press L
	shows cache_mu ' refresh <- '
}
