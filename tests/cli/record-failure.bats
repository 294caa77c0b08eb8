#!/usr/bin/env bats
# prof record when something goes wrong: its input, its target, its rings or its file.
# shellcheck disable=SC2016,SC2154 # the target's shell expands $PPID; `run` sets $stderr
load helpers
load record

@test "bad options get one line with the remedy" {
	refuses 2 "did you mean '--output'" record --outptu x true
	refuses 2 "prof record --help" record -Y true
	refuses 2 "--freq HZ" record -F
	refuses 2 "takes no value" record --quiet=yes true
	refuses 2 "such as 999" record -F fast true
	refuses 2 "such as 999" record -F 0 true
	refuses 2 "events per sample" record -c -1 true
	refuses 2 "number of pages" record -m 0 true
	refuses 2 "1m30s" record --duration soon true
	refuses 2 "dwarf,BYTES, fp or none" record --call-graph lbr true
	refuses 2 "8 to 65528" record --call-graph dwarf,1M true
	refuses 2 "live or later" record --unwind never true
	refuses 2 "list of process ids" record -p nginx
	refuses 2 "-p PID" record
	same "$(ls -A)" ""
}

@test "a run that fails to start loses no recording and never runs the command" {
	need_sampling
	echo recent >prof.data
	echo older >prof.data.old
	mkdir folder
	refuses 2 "did you mean 'cpu-clock'" record -e cpu-clok touch ran
	refuses 2 "given twice" record -e cpu-clock,cpu-clock touch ran
	refuses 1 "check its name and your PATH" record no-such-command
	refuses 1 "a program that you may run" record ./prof.data
	refuses 1 "there is no process 2147483647" record -p 2147483647
	refuses 1 "there is no thread 2147483647" record -t 2147483647
	refuses 1 "choose another place with -o" record -o missing/prof.data touch ran
	refuses 1 "choose another place with -o" record -o folder touch ran
	same "$(cat prof.data prof.data.old)" $'recent\nolder'
	same "$(ls -A)" $'folder\nprof.data\nprof.data.old'
}

@test "a recording that cannot be moved aside stops the run before the command starts" {
	need_sampling
	echo recent >prof.data
	mkdir prof.data.old
	refuses 1 "choose another place with -o" record touch ran
	same "$(cat prof.data)" recent
	same "$(ls -A)" $'prof.data\nprof.data.old'
}

@test "a folder that the user may not write to is refused with the remedy" {
	need_user_sampling
	mkdir -m 555 closed
	run -1 as_user prof record -o closed/prof.data true
	same "$output" "prof: cannot write 'closed/prof.data': permission denied; choose another place with -o"
}

@test "default rings shrink to the locked-memory limit, and a given size names the limit" {
	need_user_sampling
	[ "$(paranoia)" -ge 0 ] || skip "kernel.perf_event_paranoid lifts the locked-memory limit"
	workload split
	# The kernel's locked-memory limit for rings is per user, and other tests may be using some.
	local alone=(as_user)
	[ "$(id -u)" -ne 0 ] || alone=(setpriv --reuid=$((2000000 + $$)) --regid=65534 --clear-groups)
	cp "$PROF" prof
	"${alone[@]}" sh -c 'ulimit -l 0; ./prof record ./split 200'
	at_least "$(report .complete_stacks)" 20
	run -1 "${alone[@]}" sh -c 'ulimit -l 0; ./prof record -m 64M ./split 200'
	contains "$output" "ulimit -l"
	same "${#lines[@]}" 1
}

@test "the command's failure is told apart from ours, and its recording is complete" {
	need_sampling
	workload split
	ulimit -c 0
	run -3 prof record ./split 120 3
	contains "$output" "the command exited with status 3; the recording is complete"
	contains "$(prof report)" "exited with status 3"
	has_samples 60
	run -134 "$PROF" record ./split 120 abort
	contains "$output" "SIGABRT"
	has_samples 60
	lacks "$(must prof report 2>&1)" incomplete
}

@test "SIGINT and SIGTERM end the recording in good order" {
	need_sampling
	workload split
	for signal in INT TERM; do
		prof record sh -c "./split 120; kill -$signal \$PPID; exec sleep 60"
		has_samples 60
		lacks "$(must prof report 2>&1)" incomplete
	done
}

@test "what a killed recorder had written is reported, with a warning" {
	need_sampling
	workload split
	start ./split 600000
	start "$PROF" record -p "$PID"
	eventually has_samples 50
	kill -KILL "$PID"
	wait "$PID" || true
	run -0 --separate-stderr prof report
	contains "$output" three
	contains "$stderr" "the recording is incomplete"
}

@test "a write that fails is an error, and what came before can be read" {
	need_sampling
	run -1 prlimit --fsize=1000 "$PROF" record /usr/bin/python3 "$WORKLOADS/interp.py" 2
	contains "$output" "file too large"
	contains "$output" "choose another place with -o"
	run -0 prof report
	contains "$output" "the recording is incomplete"
	refuses 1 "no space left on device" record -o /dev/full touch ran
	[ ! -e ran ]
}

@test "a copy cut at any length gives a warning or one line of error" {
	weighted
	local size length said
	size=$(stat -c %s prof.data)
	for ((length = 0; length < size; length += 13)); do
		head -c "$length" prof.data >cut.data
		if said=$(prof report -i cut.data 2>&1); then
			contains "$said" "the recording is incomplete"
		else
			refuses 1 "cannot read 'cut.data'" report -i cut.data
		fi
	done
}

@test "samples lost while the recorder was stopped are counted, by record and in the report" {
	need_sampling
	workload split
	run -0 prof record -e cpu-clock -m 32 sh -c 'kill -STOP $PPID; ./split 400; kill -CONT $PPID; ./split 120'
	[[ $output =~ \ ([1-9][0-9,]*)\ lost\ \([0-9.]+%\;\ raise\ -m ]]
	same "$(report .lost)" "${BASH_REMATCH[1]//,/}"
	at_least "$(report .lost)" 300
	between "$(report '.lost + .samples')" 400 1000
	run -0 --separate-stderr prof report
	[[ $output =~ [1-9][0-9,]*\ lost\ \([0-9.]+%\) ]]
	contains "$stderr" "were lost because the ring buffers were full; raise -m"
}

@test "a reader that stalls causes no lost samples" {
	need_sampling
	# Raw stacks fill the pipe at the first flush, and nothing reads it until the command has ended.
	prof record --unwind later -o - sh -c '/usr/bin/python3 "$0" 30; touch ended' "$WORKLOADS/interp.py" |
		{ eventually test -e ended && cat >prof.data; }
	at_least "$(stat -c %s prof.data)" 131072
	same "$(report .lost)" 0
	at_least "$(report '100 * .complete_stacks / .samples')" 98
}
