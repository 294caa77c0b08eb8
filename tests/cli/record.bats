#!/usr/bin/env bats
# prof record on a command: what is sampled, how often, and where it goes.
# shellcheck disable=SC2016,SC2154 # the target's shell expands $PPID; `run` sets $stderr
load helpers
load record

@test "a 3:1 split is reported as 75% and 25%, with whole stacks" {
	need_sampling
	workload split
	run -0 --separate-stderr prof record ./split 800
	same "$output" ""
	# A busy machine may add a warning about the overhead.
	[[ $(grep -v 'prof slows the target' <<<"$stderr") =~ ^prof:\ [0-9,]+\ samples,\ [0-9.]+%\ whole\ stacks,\ 0\ lost,\ overhead\ about\ [0-9.]+%,\ [0-9.]+\ k?B\ in\ prof.data$ ]]
	between "$(total_share three)" 70 80
	between "$(total_share one)" 20 30
	same "$(report '[.rows[:2][].keys.sym] | join(" ")')" "three one"
	same "$(samples 'map(select(names[0] == "three") | [.stack_end, names[:3], names[-1]]) | unique')" \
		'[["complete",["three","work","main"],"_start"]]'
}

@test "an ordinary user gets the same split, without kernel frames" {
	need_user_sampling
	workload split
	as_user prof record ./split 800
	between "$(total_share three)" 70 80
	between "$(total_share one)" 20 30
	at_least "$(samples 'share(.stack_end == "complete")')" 99
	if [ "$(paranoia)" -eq 2 ]; then
		contains "$(as_user prof report)" "user code only"
		lacks "$(must prof script)" "[kernel"
	fi
}

@test "root gets named kernel frames on top of the user stack" {
	need_root
	prof record dd if=/dev/zero of=/dev/null bs=1M count=3000
	at_least "$(samples 'share(.stack[0].module == "[kernel.kallsyms]" and (names | any(. == "vfs_read" or . == "ksys_read"))
		and (.stack[-1].module | endswith("/dd")))')" 50
}

@test "at least 99.5% of the stacks of Debian's python3 are whole" {
	need_sampling
	prof record /usr/bin/python3 "$WORKLOADS/interp.py" 40
	at_least "$(report '100 * .complete_stacks / .samples')" 99.5
	at_least "$(total_share Py_BytesMain --frames native)" 99
}

@test "at least 96% of clang's stacks are whole, and the rest are marked" {
	need_sampling
	prof record clang++ -std=c++17 -O2 -c "$WORKLOADS/templates.cc" -o /dev/null
	at_least "$(report '100 * .complete_stacks / .samples')" 96
	# The claim is checked from outside too: a whole stack has reached the C library's start-up code.
	at_least "$(prof report --format json --where 'stack~^(__libc_start_main|_dl_start|_start)' 2>/dev/null |
		jq '.events[0].samples')" "$(report '0.995 * .complete_stacks')"
	same "$(prof script 2>/dev/null | grep -c '^# stack is not whole')" "$(report '.samples - .complete_stacks')"
}

@test "a command's threads and children are sampled, each under its own name" {
	need_sampling
	workload family
	prof record sh -c './family 100; true'
	same "$(samples 'map([(names[] | select(IN("in_main", "in_child"))), .comm] | select(length == 2)) | unique')" \
		'[["in_child","child"],["in_main","family"]]'
	at_least "$(report .samples --where comm=worker --where stack=in_thread)" 20
	same "$(samples 'map(.time_ns) | . == sort')" true
}

@test "a child that never calls exec has named, whole stacks after its parent has gone" {
	need_sampling
	workload orphan
	prof record ./orphan
	at_least "$(report .samples --where sym=in_orphan)" 100
	same "$(samples 'map([.stack_end, names[1], names[-1]]) | unique' --where sym=in_orphan)" \
		'[["complete","main","_start"]]'
}

@test "a command that ends at once leaves a readable recording" {
	need_sampling
	prof record true
	run -0 prof report
	contains "$output" "# true, for"
	lacks "$output" "incomplete"
}

@test "the command keeps its arguments, streams and signal mask, and gets no descriptor of ours" {
	need_sampling
	local probe='cat; echo "$@"; grep -E "^Sig(Blk|Ign)" /proc/self/status; ls /proc/self/fd'
	same "$(echo in | prof record -q sh -c "$probe" sh -F 'a b')" "$(echo in | sh -c "$probe" sh -F 'a b')"
}

@test "the default is cycles or else cpu-clock, at 999 Hz, and the report names it" {
	need_sampling
	prof record true
	[[ $(prof report) =~ \#\ (cycles|cpu-clock)\ at\ 999\ Hz ]]
}

@test "-F and -c set the rate" {
	need_sampling
	workload split
	prof record -e cpu-clock -F 250 ./split 200
	same "$(samples 'map(.period) | unique')" "[4000000]"
	between "$(report .samples)" 30 100
	prof record -e cpu-clock -c 500k ./split 200
	same "$(samples 'map(.period) | unique')" "[500000]"
	between "$(report .samples)" 250 800
}

@test "a rate beyond the kernel's limit is lowered, with a warning" {
	need_sampling
	run -0 prof record -F 10M --call-graph none true
	contains "$output" "kernel.perf_event_max_sample_rate"
}

@test "several events each get their own terms and their own section" {
	need_sampling
	workload split
	prof record -e 'cpu-clock/freq=500/,page-faults/period=1,call-graph=none/' -e 'task-clock/period=4M,name=slow/' ./split 200
	same "$(prof report --format json | jq -c '[.events[] | [.name, .samples > 10]]')" \
		'[["cpu-clock",true],["page-faults",true],["slow",true]]'
	same "$(samples 'map([.event, .period]) | unique')" '[["cpu-clock",2000000],["page-faults",1],["slow",4000000]]'
	same "$(samples 'map([.stack_end, (.stack | map(select(.inlined | not)) | length)]) | unique' --only-event page-faults)" \
		'[["not_recorded",1]]'
	same "$(prof report | grep -cE '^# (cpu-clock|page-faults|slow)')" 3
}

@test "a small stack copy cuts stacks, and the report says so" {
	need_sampling
	workload split
	prof record --call-graph dwarf,64 ./split 120
	same "$(samples 'map(.stack_end) | unique' --where sym=three)" '["cut"]'
	run -0 --separate-stderr prof report
	contains "$stderr" "are cut"
}

@test "--duration ends the recording and the command" {
	need_sampling
	workload split
	prof record --duration 300ms sh -c 'echo $$ >pid; exec ./split 600000'
	run ! kill -0 "$(cat pid)"
	at_least "$(prof report --format json | jq .duration_ns)" 300000000
	lacks "$(must prof report 2>&1)" "incomplete"
}

@test "--unwind later keeps raw stacks, from which report gets the same stacks" {
	need_sampling
	workload faults
	# Page faults, unlike a clock, stop a program at the same places in both runs.
	local take=(record -e page-faults:u -c 1 -m 8M --call-graph "dwarf,65528") stacks='map([.stack_end, .stack])'
	prof "${take[@]}" -o live.data ./faults
	prof "${take[@]}" -o later.data --unwind later ./faults
	same "$(samples 'map(.stack_end) | join(" ")' -i live.data --where sym=touch)" \
		"complete complete cut complete complete complete complete"
	same "$(samples "$stacks" -i later.data --where sym=touch)" "$(samples "$stacks" -i live.data --where sym=touch)"
	same "$(prof report -i later.data --stats --format json | jq -c '[.stats.record, .stats.report | .rule_misses > 0]')" \
		"[false,true]"
}

@test "--unwind later keeps the whole of a stack that is deeper than the kernel's copy" {
	need_root
	workload faults
	prof record -e page-faults:u -c 1 -m 8M --unwind later ./faults
	same "$(samples 'map(.stack_end) | unique | join(" ")' --where sym=touch)" complete
	same "$(samples 'map(.stack | map(select(.function == "descend")) | length) | max' --where sym=touch)" 101
}

@test "a recording goes through a pipe, and the command's output stays out of it" {
	need_sampling
	workload split
	prof record -o - sh -c 'echo noise; ./split 120' 2>said | prof report -i - --format json >report.json
	same "$(jq -c '[.events[0].rows[0].keys.sym, (.warnings | map(select(test("damaged|incomplete"))))]' report.json)" '["three",[]]'
	contains "$(cat said)" noise
	[ ! -e prof.data ]
}

@test "an output that names one of our descriptors is written there, and nothing is renamed" {
	need_user_sampling
	echo before >log
	as_user prof record -q -o /dev/stderr true 2>>log
	as_user prof record -q -o /dev/fd/7 true 7>seven.data
	same "$(head -c 15 log)" $'before\nPROFDATA'
	prof report -i seven.data
}

@test "the file is private, and the one before it is kept as prof.data.old" {
	need_sampling
	prof record true first
	prof record true second
	same "$(stat -c %a prof.data)" 600
	contains "$(prof report)" "true second"
	contains "$(prof report -i prof.data.old)" "true first"
	same "$(ls -A)" $'prof.data\nprof.data.old'
}

@test "the file reads the same once the binary is gone" {
	need_sampling
	workload split
	prof record ./split 120
	local before
	before=$(prof report --format csv --no-inline)
	rm split
	same "$(prof report --format csv --no-inline)" "$before"
	contains "$before" three
}

@test "a terminal gets a progress line, which the closing line replaces" {
	need_sampling
	workload split
	screen() { tmux -S "$TEST_DIR/tmux" capture-pane -p; }
	shows() { screen | grep -qE "$1"; }
	teardown_more() { tmux -S "$TEST_DIR/tmux" kill-server; }
	tmux -S "$TEST_DIR/tmux" -f /dev/null new-session -d -x 120 -y 10 \
		"trap : INT; '$PROF' record ./split 60000; sleep 60" 3>&-
	eventually shows '[1-9][0-9,]* samples, .* whole stacks, 0 lost, .*Ctrl-C stops'
	tmux -S "$TEST_DIR/tmux" send-keys C-c
	eventually shows 'whole stacks, .* in prof.data'
	lacks "$(screen)" "Ctrl-C stops"
	has_samples 1
}

@test "a log gets no progress line, and -q leaves out the closing line too" {
	need_sampling
	same "$(prof record sleep 0.4 2>&1 | tr '\r' '\n' | wc -l)" 1
	same "$(must prof record -q true 2>&1)" ""
}
