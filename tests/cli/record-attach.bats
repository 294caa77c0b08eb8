#!/usr/bin/env bats
# prof record on processes that already run.
# shellcheck disable=SC2154 # `run` sets $stderr
load helpers
load record

start_family() {
	need_sampling
	workload family
	start ./family 600000
	FAMILY=$PID
	eventually test -e ready
}

# Records until there are samples enough to have caught every thread that spins.
record_a_while() {
	start "$PROF" record "$@" 2>said
	eventually has_samples 150
	kill -INT "$PID"
	wait "$PID"
}

@test "-p samples every thread, warns of the child that it leaves out, and leaves the target running" {
	start_family
	record_a_while -p "$FAMILY"
	same "$(spinners)" "in_main in_thread"
	contains "$(cat said)" "-p leaves out 1 running child process"
	contains "$(cat said)" "--tree $FAMILY"
	at_least "$(samples 'share(.stack_end == "complete")')" 98
	same "$(samples 'map(.comm) | unique')" '["family","worker"]'
	kill -0 "$FAMILY"
}

@test "--tree takes the running child too" {
	start_family
	record_a_while --tree "$FAMILY"
	same "$(spinners)" "in_child in_main in_thread"
	lacks "$(cat said)" "leaves out"
}

@test "-t samples one thread" {
	start_family
	local tid
	tid=$(ps -T -p "$FAMILY" -o tid=,comm= | awk '$2 == "worker" { print $1 }')
	record_a_while -t "$tid"
	same "$(spinners)" in_thread
	same "$(samples 'map([.pid, .tid]) | unique')" "[[$FAMILY,$tid]]"
}

@test "with -p, a command or --duration only says how long to record" {
	start_family
	workload split
	prof record -p "$FAMILY" ./split 200
	same "$(samples 'map(.pid) | unique')" "[$FAMILY]"
	prof record -p "$FAMILY" --duration 100ms
	kill -0 "$FAMILY"
}

@test "-p follows later children, and ends when its target does" {
	need_sampling
	workload split
	mkfifo go
	start sh -c 'read -r word <go; ./split 200; true'
	start "$PROF" record -p "$PID"
	eventually test -e prof.data
	echo >go
	wait "$PID"
	at_least "$(report .samples --where comm=split --where stack=three)" 75
}

@test "threads that start during the attach are sampled exactly once" {
	need_sampling
	workload spawner
	start ./spawner >count
	# Without a pause, so that the attach falls among the starts.
	until [ -e ready ]; do kill -0 "$PID"; done
	prof record -p "$PID" -e page-faults -c 1 --call-graph none sh -c "kill -USR1 $PID; exec sleep 60"
	same "$(report '[.lost, (.rows | length), (.rows | map(.samples) | unique)]' -s tid --where sym=touch)" \
		"[0,$(cat count),[5]]"
}

@test "a process of another user is refused with the remedy" {
	need_root
	need_user_sampling
	start sleep 60
	run -1 --separate-stderr as_user prof record -p "$PID"
	contains "$stderr" "use sudo"
	same "${#stderr_lines[@]}" 1
	[ ! -e prof.data ]
}
