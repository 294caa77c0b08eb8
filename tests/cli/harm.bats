#!/usr/bin/env bats
# What becomes of the target, and of the recording, when prof is stopped, killed or kept waiting.
# shellcheck disable=SC2016 # the target's shell expands them
load helpers
load record
load markers
load screen

# A command that, when told to, prints far more than a pipe holds and then reports that it is done.
CHATTY='echo $$ >target; for step in 1 2; do until [ -e go$step ]; do sleep 0.05; done; seq 200000 || exit; touch done$step; done'

@test "a command that prints runs on while top is stopped, and after top is killed" {
	need_sampling
	open_screen top sh -c "$CHATTY"
	shows 'prof top'
	eventually test -s target
	end_with_test "$(<target)"
	kill -STOP "$PROF_PID"
	touch go1
	eventually test -e done1
	kill -KILL "$PROF_PID"
	eventually is_gone "$PROF_PID"
	touch go2
	eventually test -e done2
}

is_armed() { [ "$(tail -n 1 out)" = 1 ]; }
is_disarmed() { [ "$(tail -n 1 out)" = 0 ]; }

fill_pipe() { dd if=/dev/zero of=pipe bs=1 count=1M oflag=nonblock 2>/dev/null || true; }

# stall ARGUMENT...: runs prof on a marker of a new process, with its output in a pipe that is full.
stall() {
	build markers/guarded
	start ./guarded stop >out
	eventually test -s out
	rm -f pipe
	mkfifo pipe
	exec {PIPE}<>pipe
	start "$PROF" "$@" -p "$PID" -e %guard:tick >pipe
	eventually is_armed
	eventually read -r -t 0 -u "$PIPE"
	fill_pipe
}

@test "--duration removes the probes while the reader stalls, and the recording stays complete" {
	need_root
	stall record -o - --duration 2
	eventually is_disarmed
	kill -0 "$PID"
	cat pipe >prof.data {PIPE}>&- &
	wait "$PID"
	at_least "$(report .samples)" 10
	lacks "$(prof report 2>&1)" incomplete
}

@test "a signal ends record and top while the reader stalls, and leaves no probe" {
	need_root
	for command in "record -o -" "top --stdio -d 0.1"; do
		# shellcheck disable=SC2086
		stall $command
		kill -TERM "$PID"
		eventually is_disarmed
		status=0
		wait "$PID" || status=$?
		same "$status $(probes_of "$PID")" "143 0"
		kill "${STARTED[-2]}"
	done
}

@test "an output that stalls or has no reader from the start leaves no probe in the target" {
	need_root
	build markers/guarded
	start ./guarded stop >out
	local target=$PID
	eventually test -s out
	mkfifo pipe
	start "$PROF" record -p "$target" -e %guard:tick -o pipe
	eventually grep -q wait_for_partner "/proc/$PID/wchan"
	same "$(probes_of "$PID") $(<out)" '0 0'
	kill -TERM "$PID"
	eventually is_gone "$PID"

	exec {PIPE}<>pipe
	fill_pipe
	start "$PROF" record -p "$target" -e %guard:tick -o - --duration 0.5 >pipe 2>said
	eventually grep -q 1 out
	eventually is_disarmed
	start cat pipe >/dev/null
	wait "${STARTED[-2]}"
	contains "$(<said)" 'output was blocked'
}

@test "a blocked standard error does not make a recording lose samples" {
	need_sampling
	workload split
	mkfifo pipe
	exec {PIPE}<>pipe
	fill_pipe
	start "$PROF" record sh -c './split 80; touch ready; exec sleep 60' 2>pipe
	eventually test -e ready
	kill -TERM "$PID"
	wait "$PID"
	at_least "$(report .samples)" 40
	lacks "$(prof report 2>&1)" incomplete
}

@test "SIGUSR1 and SIGUSR2 leave the recorder running" {
	need_sampling
	workload split
	run -0 prof record sh -c 'kill -USR1 $PPID; kill -USR2 $PPID; exec ./split 80'
	at_least "$(report .samples)" 40
	lacks "$(prof report 2>&1)" incomplete
}

@test "a probed process that is being traced gets a warning, and no other does" {
	need_root
	build markers/guarded
	start ./guarded stop >out
	local target=$PID
	eventually test -s out
	lacks "$(prof record -p "$target" -e %guard:tick --duration 0.2 2>&1)" traced
	start strace -o /dev/null -p "$target"
	eventually grep -q "^TracerPid:.$PID" "/proc/$target/status"
	contains "$(prof record -p "$target" -e %guard:tick --duration 0.2 2>&1)" \
		"process $target is probed by prof and traced by strace ($PID)"
	lacks "$(prof record -p "$target" --duration 0.2 2>&1)" traced
}

@test "a recording that is still being written is never replaced, and moving it gives a warning" {
	need_sampling
	workload split
	prof record -o earlier.data ./split 20
	start "$PROF" record sh -c 'echo $$ >pid; until [ -e stop ]; do ./split 40; done' 2>said
	eventually has_samples 10
	end_with_test "$(<pid)"
	refuses 1 "another prof is still recording to 'prof.data'; choose another place" record touch ran
	refuses 1 "another prof is still recording to 'prof.data'" export --format folded -o prof.data earlier.data
	[ ! -e ran ]
	[ ! -e prof.data.old ]
	mv prof.data moved.data
	touch stop
	wait "$PID"
	contains "$(<said)" "'prof.data' was moved while it was written, and is now '$(pwd -P)/moved.data'"
	lacks "$(prof report moved.data 2>&1)" incomplete
	prof record -o moved.data true
}

@test "in a time namespace, samples lie within the run, and waits have their length" {
	need_root
	unshare -T --fork true || skip "needs time namespaces"
	workload split
	for offset in 100000 -5; do
		unshare -T --monotonic "$offset" --fork "$PROF" record --off-cpu sh -c './split 40; exec sleep 0.5'
		same "$(report .samples --time 0%,100%)" "$(report .samples)"
		at_least "$(report .samples)" 20
		between "$(report .period --only-event off-cpu --where comm=sleep)" 4.9e8 \
			"$(prof report --format json | jq .duration_ns)"
	done
}

@test "a chunk that is repeated counts once, and an appended recording is not mixed in" {
	need_sampling
	workload split
	prof record -o other.data ./split 20
	prof record ./split 40
	local samples last
	samples=$(report .samples)
	last=$(grep -aobP 'PRFC\x02\x00' prof.data | tail -n 1 | cut -d: -f1)
	{ cat prof.data; tail -c "+$((last + 1))" prof.data; } >repeated.data
	cat prof.data other.data >joined.data
	same "$(report .samples repeated.data) $(report .samples joined.data)" "$samples $samples"
	contains "$(prof report repeated.data 2>&1)" "repeats 1 chunk, whose samples are counted once"
	contains "$(prof report joined.data 2>&1)" "another recording is appended"
}
