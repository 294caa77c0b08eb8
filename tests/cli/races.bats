#!/usr/bin/env bats
# prof races, on planted races and on their corrected twins.
load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build races/planted
	build races/undisturbed
	g++ -O2 -g -pthread -o containers "$WORKLOADS/races/containers.cc"
}

need_races() {
	need_x86_64
	need_sampling
}

# hunt SECONDS PROGRAM MODE racy|fixed [OPTION...]: writes the report to found.json.
hunt() {
	prof races --format json -o found.json --max-overhead 60 --duration "$1" "${@:5}" -- "$2" "$3" "$4" 600 || [ $? -eq 66 ]
}
has() { jq -e "$1" found.json >/dev/null; }
holds_some() { prof races --format json -o found.json --max-overhead 60 "$@" && has '.holds > 0'; }

# has_states PID STATES: each thread's state and tracer.
has_states() { [ "$(awk '/^(State|TracerPid):/ { print $2 }' /proc/"$1"/task/*/status | xargs)" = "$2" ]; }

# until_it FILTER PROGRAM...: a busy machine allows fewer trials, so it gets longer runs.
until_it() {
	local seconds
	for seconds in 0.7 2 6 30; do
		hunt $seconds "${@:2}"
		! has "$1" || return 0
	done
	cat found.json
	return 1
}

twins() {
	until_it '.races != []' "$1" "$2" racy
	until_it '.holds > 15' "$1" "$2" fixed
	same "$(jq -c .races found.json)" '[]'
}

@test "races in C are found, and their twins give no report" {
	need_races
	for mode in counter flag lazy heap array box; do twins "$BATS_FILE_TMPDIR/planted" $mode; done
}

@test "the same in C++" {
	need_races
	for mode in vector map flag; do twins "$BATS_FILE_TMPDIR/containers" $mode; done
}

@test "the same in Rust" {
	need_races
	command -v rustc >/dev/null || skip "needs rustc"
	rustc --edition 2021 -O -g "$WORKLOADS/races/shared.rs"
	for mode in static boxed; do twins ./shared $mode; done
}

@test "a race has its variable, both stacks and its threads, and can be suppressed" {
	need_races
	until_it '.races != []' "$BATS_FILE_TMPDIR/planted" counter racy
	same "$(jq -c '.races | map([.variable, (.accesses | map(.stack[:2] | map(.function)), map(.labels.tenant) - [null] - ["acme", "globex"],
		(map(.tid) | unique | length))])' found.json)" '[["hits",[["count","work"],["count","work"]],[],2]]'
	same "$(jq '.races[0].accesses[0].stack[0].line' found.json)" "$(grep -n 'hits++' "$WORKLOADS/races/planted.c" | cut -d : -f 1)"
	printf '# known\r\nrace:^hit*$\r\ndeadlock:x\r\n' >known
	until_it '.left_out > 0' "$BATS_FILE_TMPDIR/planted" counter racy --suppressions known
	has '.races == []'
	echo hits >known
	refuses 2 'write race:PATTERN' races --suppressions known true
	refuses 2 'whole processes' races -a
}

@test "a running program is left as it was when prof is killed" {
	need_root
	need_races
	start "$BATS_FILE_TMPDIR/planted" counter racy 600
	local target=$PID pause
	for pause in 0.4 0.5 0.6; do
		start "$PROF" races --max-overhead 100 -p "$target"
		sleep $pause
		kill -KILL "$PID"
		wait "$PID" || true
	done
	sleep 0.1
	eventually has_states "$target" 'R 0 R 0'
}

@test "a thread that blocks every signal is held too, and runs on if prof is killed meanwhile" {
	need_root
	need_races
	start "$BATS_FILE_TMPDIR/undisturbed" blocked 0
	local target=$PID pause
	for pause in 0.31 0.37 0.43 0.47; do
		start "$PROF" races --max-overhead 100 -p "$target"
		sleep $pause
		kill -KILL "$PID"
		wait "$PID" || true
		eventually has_states "$target" 'S 0 R 0'
	done
	eventually holds_some -p "$target" --duration 1
}

@test "the target's system calls and signal mask are as they would be without prof" {
	need_races
	for mask in blocked open; do
		eventually holds_some -- "$BATS_FILE_TMPDIR/undisturbed" $mask 50 >>said
	done
	same "$(cat said)" ''
}

@test "an ordinary user finds a race, and a real program's output is unchanged" {
	need_races
	need_user_sampling
	cp "$BATS_FILE_TMPDIR/planted" .
	finds() { as_user prof races --duration 2 -- ./planted counter racy 600 >found || [ $? -eq 66 ] && grep -q 'race on hits' found; }
	eventually finds
	seq 400000 >numbers
	eventually holds_some -- sh -c 'xz -T2 --block-size=1M <numbers >packed; sort --parallel=2 -S 99M -R numbers | sort -n >sorted'
	same "$(jq -c .races found.json)" '[]'
	xz -d <packed | cmp - numbers
	cmp sorted numbers
}

@test "memcached under load gives only right answers" {
	need_root
	need_races
	command -v memcached >/dev/null || skip "needs memcached"
	start memcached -u nobody -t 4 -s "$PWD/socket"
	local server=$PID
	eventually test -S socket
	start /usr/bin/python3 -B "$WORKLOADS/races/cache_load.py" socket >answers
	is_held() { prof races --format json -o found.json --duration 1.5 -p "$server" || [ $? -eq 66 ] && has '.holds > 0'; }
	eventually is_held
	touch stop
	wait "$PID"
	read -r right wrong <answers
	at_least "$right" 1000
	same "$wrong" 0
}

@test "a target that is being traced is refused, and one that has a single thread is explained" {
	need_root
	need_races
	start /usr/bin/python3 -c 'import ctypes, os, time
child = os.fork() or os._exit(time.sleep(99) or 0)
ctypes.CDLL(None).ptrace(0x4206, child, 0, 0) # PTRACE_SEIZE
print(child, flush=True)
time.sleep(99)' >traced
	eventually test -s traced
	end_with_test "$(<traced)"
	refuses 1 "already being traced by process $PID" races -p "$(<traced)"
	contains "$(must prof races true)" 'No access could be tried'
}

@test "a machine without watchpoints is refused with the cause, before the command starts" {
	need_races
	need_plain_build
	refused_as() {
		build races/no_watchpoints -shared -fPIC "${@:2}"
		run -1 env LD_PRELOAD="$PWD/no_watchpoints" "$PROF" races touch started
		contains "$output" "races needs hardware watchpoints, but $1"
		[ ! -e started ]
	}
	refused_as 'this kernel or virtual machine has none' -DERROR=ENOENT
	refused_as 'other tools have taken all the debug registers' -DERROR=ENOSPC
	refused_as 'this machine accepts them, but they never fire'
}
