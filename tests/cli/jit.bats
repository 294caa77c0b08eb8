#!/usr/bin/env bats
load helpers
load inputs

JAVA_FLAGS=(-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit)

# Runs prof record, then deletes the perf maps and jitdumps: the recording must hold the names.
record() {
	need_sampling
	prof record "$@" >out 2>said
	rm -f jit-*.dump
	for pid in $(samples 'map(.pid) | unique[]'); do rm -f "/tmp/perf-$pid.map"; done
}

# record_with_map OWNER DATE: the program finds a map under its pid that it has not written.
record_with_map() {
	record sh -c "touch -d $2 names && install -p -o $1 names /tmp/perf-\$\$.map && exec ./jit none"
}

# whole_in PATTERN: most samples have a function that matches, and 99% of those are whole.
whole_in() {
	at_least "$(samples "map(select(names | any(. // \"\" | test(\"$1\")))) | length")" 100
	at_least "$(samples "map(select(names | any(. // \"\" | test(\"$1\")))) | share(.stack_end == \"complete\")")" 99
}

need_node() {
	toolchain node20
	NODE=$TOOLCHAIN/bin/node
}

@test "a map names JIT frames, even if it is written at exit or the stacks are unwound later" {
	build jit
	for mode in map at-exit; do
		for when in live later; do
			record --unwind "$when" ./jit "$mode"
			same "$(callers_of in_first)" '["made (at run time)"]'
			same "$(callers_of 'made (at run time)' --where stack=in_first -i - < <(cat prof.data))" '["main"]'
		done
	done
	at_least "$(report .samples --where 'stack~^made')" 100
}

@test "a jitdump tells apart two functions that had one address" {
	build jit
	record ./jit dump
	same "$(callers_of in_first)$(callers_of in_second)" '["first"]["second"]'
}

@test "a perf map makes up for a jitdump that ends within a record, and otherwise a warning says so" {
	build jit
	record ./jit cut+map
	same "$(callers_of in_first)" '["made (at run time)"]'
	lacks "$(cat said)" "ends within a record"
	record ./jit cut
	contains "$(warnings)" "ends within a record"
}

@test "a jitdump gives lines, and unwind tables for code without a frame pointer" {
	need_sampling
	need_x86_64
	build jit
	local call='map(.stack[] | select(.function == "first") | [.kind, .file, .line]) | unique'
	record ./jit tables
	same "$(samples "$call")" '[["jit","gen.dsl",11]]'
	perf_record -k mono --call-graph dwarf ./jit tables
	same "$(samples "$call" -i perf.data)" '[["jit","gen.dsl",11]]'
	same "$(callers_of first -i perf.data)" '["main"]'
}

@test "the lines of Node's jitdump are those that prof reads from the process" {
	need_node
	record "$NODE" --perf-prof "$WORKLOADS/calls.js" 400
	at_least "$(samples 'map(.stack | select(.[0].function == "inner" and .[1].line and (.[1].function | test("inner")))) | share(.[0].line == .[1].line)')" 95
}

@test "a jitdump's times are read on the clock of its process's time namespace" {
	need_root
	unshare -T --fork true || skip "needs time namespaces"
	build jit
	record unshare -T --monotonic 100000 --fork ./jit dump
	same "$(callers_of in_first)$(callers_of in_second)" '["first"]["second"]'
}

@test "perf.data gets its names from a map or a jitdump too" {
	need_sampling
	build jit
	perf_record -k mono --call-graph dwarf ./jit dump
	same "$(callers_of in_first -i perf.data)$(callers_of in_second -i perf.data)" '["first"]["second"]'
	pid=$(perf_record --call-graph dwarf ./jit map)
	callers=$(callers_of in_first -i perf.data)
	rm "/tmp/perf-$pid.map"
	same "$callers" '["made (at run time)"]'
}

@test "a perf map that another user owns, or that is older than the process, is ignored" {
	need_root
	build jit
	# Names for all the addresses at which the kernel puts mappings.
	printf '%x80000000 80000000 planted\n' {28672..32767} >names
	printf '%x00000000 80000000 planted\n' {28672..32767} >>names
	record_with_map root tomorrow
	same "$(callers_of in_first)" '["planted"]'
	record_with_map root yesterday
	same "$(callers_of in_first)" '[null]'
	record_with_map 65534 tomorrow
	same "$(callers_of in_first)" '[null]'
	contains "$(cat said)" "belongs to user 65534"
}

@test "root accepts a perf map that belongs to the user who runs the process" {
	need_root
	build jit
	record setpriv --reuid=65534 --regid=65534 --clear-groups ./jit at-exit linger
	same "$(callers_of in_first)" '["made (at run time)"]'
}

@test "Node has its script's names from a map and from a jitdump" {
	need_node
	for flag in --perf-basic-prof --perf-prof; do
		record --no-managed-frames "$NODE" "$flag" --interpreted-frames-native-stack "$WORKLOADS/calls.js" 400
		whole_in 'outer .*calls.js'
		whole_in '(inner|middle) .*calls.js'
		lacks "$(cat said)" "no names"
	done
}

@test "Java has its methods' names from the map that it writes at exit" {
	javac -d . "$WORKLOADS/Calls.java"
	record --no-managed-frames java "${JAVA_FLAGS[@]}" -Xbatch Calls 500
	whole_in 'Calls.(inner|middle)'
	at_least "$(count_in JavaMain)" 300
	lacks "$(cat said)" "start java"
}

@test "Python with -X perf has C frames above, between and below its own, in a forked child too" {
	toolchain python3.12
	record "$TOOLCHAIN/bin/python3" -X perf "$WORKLOADS/calls.py" 400 fork
	whole_in py::inner
	same "$(samples 'map(names | select(index("builtin_sum")) | map(values | sub(":/.*"; "") |
		select(test("^(py::(inner|outer|main|<module>)|builtin_sum|builtin_sorted|_start)$")))) |
		map(select(index("py::inner"))) | unique')" \
		'[["builtin_sum","py::inner","builtin_sorted","py::outer","py::main","py::<module>","_start"]]'
	lacks "$(cat said)" "-X perf"
	record --unwind later "$TOOLCHAIN/bin/python3" -X perf "$WORKLOADS/calls.py" 200 fork
	same "$(samples 'map(names | map(values | sub(":/.*"; "")) | select(index("py::inner")) | index("py::main") != null) | unique')" '[true]'
}

@test "for a JVM whose frames are not read, one line gives the cause and the flags" {
	javac -d . "$WORKLOADS/Calls.java"
	record --no-managed-frames java Calls 400
	contains "$(cat said)" -XX:+DumpPerfMapAtExit
	same "$(grep -c -e -XX: said)" 1
	grep -e '--no-managed-frames is given.*DumpPerfMapAtExit.*PreserveFramePointer' said
	contains "$(warnings)" -XX:+DumpPerfMapAtExit
}

@test "for Node whose frames are not read, one line gives the cause and the flags" {
	need_node
	record --unwind later "$NODE" "$WORKLOADS/calls.js" 400
	contains "$(cat said)" "--unwind later does not read the process; start node with --perf-basic-prof"
}

@test "for Python whose frames are not read, a warning names -X perf if the version has it" {
	if /usr/bin/python3 -c 'import sys; sys.exit(sys.version_info >= (3, 12))'; then
		record --unwind later /usr/bin/python3 "$WORKLOADS/calls.py" 300
		contains "$(warnings)" "only the interpreter's C frames"
		lacks "$(warnings)" "-X perf"
	fi
	toolchain python3.12
	record --unwind later "$TOOLCHAIN/bin/python3" "$WORKLOADS/calls.py" 300
	contains "$(warnings)" "start python with -X perf"
}

@test "a JVM that outlives the recording gets its names from a map written by jcmd" {
	need_sampling
	javac -d . "$WORKLOADS/Calls.java"
	start java -XX:+PreserveFramePointer -Xbatch Calls 600000
	eventually test -e "/tmp/hsperfdata_$(id -un)/$PID"
	record --no-managed-frames -p "$PID" -- sh -c "for try in \$(seq 60); do
			jcmd $PID Compiler.perfmap && grep -q Calls.inner /tmp/perf-$PID.map && break
		done
		sleep 0.2 && jcmd $PID Compiler.perfmap"
	at_least "$(report .samples --where 'stack~Calls.(inner|middle|outer)')" 1
}
