#!/usr/bin/env bats
# Faults of the machine and the target, and links or FIFOs that other users put in root's paths.
# shellcheck disable=SC2016,SC2154 # the target's shell expands them; `run` sets $stderr
load helpers
load record
load markers

# whole_in FUNCTION: the number of whole stacks that have it.
whole_in() { samples "map(select(.stack_end == \"complete\" and (names | index(\"$1\")))) | length"; }

# A command that goes on until it is told to stop, and then says that it ended well.
FAITHFUL='echo $$ >pid; until [ -e stop ]; do ./split 40; done; touch ended'
ends_well() { end_with_test "$(<pid)" && touch stop && eventually test -e ended; }

as_planter() { setpriv --reuid=65534 --regid=65534 --clear-groups "$@"; }

@test "a recording is read while it is written, a kill loses little of it, and the command runs on" {
	need_sampling
	workload split
	start "$PROF" record sh -c "$FAITHFUL"
	eventually has_samples 100
	contains "$(prof report 2>&1)" "still being written"
	local seen
	seen=$(report .samples)
	eventually has_samples $((seen + 1))
	kill -KILL "$PID"
	ends_well
	has_samples $((seen + 1))
	# A kill loses the samples since the last data chunk. Check the time that each covers.
	between "$(prof report --format json 2>/dev/null | jq .duration_ns) / $(($(grep -aoP 'PRFC\x02\x00' prof.data | wc -l)))" 1 2e9
}

@test "when the disk fills, the samples so far are kept and the command runs on" {
	need_namespaces
	need_user_sampling
	workload split
	mkdir small
	cat >fill <<-END
		mount -t tmpfs -o size=64k none small
		"$PROF" record -F 4k -o small/prof.data sh -c '$FAITHFUL' 2>said >/dev/null &
		until "$PROF" report small/prof.data 2>/dev/null | grep -q three; do sleep 0.1; done
		cat /dev/zero >small/rest 2>/dev/null
		wait \$!
		echo \$? >status
		cp small/prof.data .
	END
	unshare -rm sh fill 3>&-
	ends_well
	same "$(<status)" 1
	contains "$(<said)" "no space left on device; what was written until then can be read"
	at_least "$(whole_in three)" 1
	contains "$(prof report 2>&1)" "the recording is incomplete"
}

@test "when the pipe closes, the recorder says so and the command runs on" {
	need_sampling
	workload split
	{ prof record -o - sh -c "$FAITHFUL" 2>said 3>&- || echo $? >status; } | { eventually test -s pid && head -c 16 >/dev/null; }
	ends_well
	same "$(<status)" 1
	contains "$(<said)" "broken pipe"
}

@test "samples keep their names across an exec" {
	need_sampling
	workload restless split
	prof record ./restless exec ./split 80
	at_least "$(whole_in before)" 20
	at_least "$(whole_in three)" 20
	same "$(samples 'map(select(names | index("before", "three")) | [.pid, .comm]) | unique | [.[0][0] == .[1][0], .[][1]]')" '[true,"restless","split"]'
}

@test "thousands of forks lose no mapping, and need no descriptors" {
	need_sampling
	workload restless
	prlimit --nofile=$((80 + 20 * $(nproc --all))) "$PROF" record ./restless forks 3000
	same "$(samples 'map(select(.stack_end == "complete" and (names | index("in_child"))) | .pid) | group_by(.) | map(select(length > 4)) | length >= 6')" true
	at_least "$(whole_in after)" 20
	lacks "$(must prof report 2>&1)" "mmap, comm or fork records"
}

@test "a target that changes its user is still sampled" {
	need_root
	workload restless
	prof record ./restless user
	at_least "$(whole_in before)" 20
	at_least "$(whole_in after)" 20
}

@test "at every descriptor limit that is too low, prof fails with one line and leaves nothing behind" {
	need_sampling
	workload restless
	local limit
	for ((limit = 9; ; limit += 1 + $(nproc) / 4)); do
		run prlimit --nofile=$limit "$PROF" record -q ./restless forks 0
		[ "$status" -ne 0 ] || break
		same "$status ${#lines[@]} $(ls -A)" "1 1 restless"
		[[ $output == *"raise 'ulimit -"* || $output == *"too many open files" ]]
	done
	at_least "$(whole_in after)" 20
	run -0 prof record sh -c 'prlimit --pid $PPID --nofile=12; ./restless forks 0'
	contains "$output" "warning: too few descriptors are left"
	start ./restless threads 200 >out
	eventually grep -q ready out
	run -1 prlimit --nofile=$((limit + 50)) "$PROF" record -p "$PID"
	contains "$output" "each thread takes $((2 * $(lscpu -ap=CPU | grep -vc '^#'))) descriptors, 2 on each CPU"
	contains "$output" "raise 'ulimit -Hn' or name fewer threads"
	kill -0 "$PID"
}

@test "the command inherits no descriptor, signal state, limit or mount of ours, even with probes" {
	need_root
	build markers/guarded
	# The higher signals include two that the C library keeps for its threads.
	local probe='ls /proc/self/fd; sed -nE "s/^SigIgn:.{10}//p; /^(SigBlk|Umask|Cap|NoNew|Cpus_allowed:)/p" /proc/self/status; cat /proc/self/{limits,mountinfo}; readlink /proc/self/ns/*; nice'
	local odd=(prlimit --nofile=500: env --ignore-signal=CHLD --block-signal=USR1)
	same "$(no_crash "${odd[@]}" "$PROF" record -q --off-cpu -e %guard:tick@guarded bash -c "$probe")" "$("${odd[@]}" bash -c "$probe")"
}

@test "root follows no symlink and writes to no FIFO that another user has put in the path" {
	need_root
	mkdir -m 700 secret
	echo precious >secret/file
	as_planter ln -s secret/file prof.data
	as_planter ln -s secret/file prof.data.old
	as_planter ln -s secret folder
	as_planter mkfifo fifo
	ln -s folder ours
	prof record true
	refuses 1 "'folder' is a symbolic link owned by user 65534, which root does not follow; choose another" record -o folder/file true
	refuses 1 "'folder' is a symbolic link owned by user 65534" export -o ours/file --format folded
	refuses 1 "FIFO or device owned by user 65534" record -o fifo true
	PROF_CACHE_DIR=folder/below refuses 1 "'folder' is a symbolic link owned by user 65534" sdt --scan /bin/true
	PROF_CACHE_DIR=ours refuses 1 "'folder' is a symbolic link owned by user 65534" sdt --purge
	as_planter mkdir cache
	as_planter ln -s ../secret/file cache/markers
	prof sdt --scan /bin/true
	same "$(ls -A secret) $(<secret/file)" "file precious"
	SUDO_UID=65534 prof record -o ours/mine true
	[ -s secret/mine ]
}

@test "a FIFO or device in place of a mapped file, a JIT map or the cache is never opened" {
	need_root
	workload split
	build jit
	mkdir cache
	mkfifo cache/markers
	prof record --unwind later ./split 40
	for kind in p 'c 1 5'; do
		rm split
		# shellcheck disable=SC2086 # a kind and its numbers
		mknod split $kind
		contains "$(must timeout 60 "$PROF" report 2>&1)" three
	done
	for kind in p 'c 1 5'; do
		timeout 60 "$PROF" record sh -c "echo \$\$ >pid; mknod /tmp/perf-\$\$.map $kind; exec ./jit none"
		rm "/tmp/perf-$(<pid).map"
		at_least "$(whole_in in_first)" 20
	done
	timeout 60 "$PROF" sdt --scan .
}

@test "no name of a file, marker, argument or event can inject a line into tracefs" {
	need_root
	local file=$'odd #;\np:injected' name=$'\np:x'
	build markers/guarded
	sed 's/tick\x00/\np:x\x00/g' guarded >"$file"
	chmod +x "$file"
	start "./$file" stop >out
	eventually test -s out
	start "$PROF" record -p "$PID" -e "%guard:*(a${name}y=arg1)/name=b$name/@$file"
	eventually grep -q 1 out
	same "$(probes_of "$PID")" 3 # the marker, and the two with which prof measures a hit's cost
	same "$(in_tracefs 'grep -cE "^p:(uprobes/)?(injected|x)" uprobe_events')" 0
	eventually has_samples 1
	touch stop
	wait "$PID"
	same "$(samples '.[0] | [.event, .args]')" '["b\np:x",{"a\np:xy":1}]'
}
