#!/usr/bin/env bats
# Markers and tracepoints as events.

load helpers
load markers

# bats test_tags=guest
@test "every site fires, in threads, children and libraries, and providers stay apart" {
	need_root
	build_sites
	prof record -e '%shop:sale(amount=arg1,where=arg2:str)' -e %bank:sale -- ./sites
	same "$(prof report --format json | jq -c '[.events[] | [.name, .samples, .lost]]')" \
		'[["%shop:sale",1200,0],["%bank:sale",21,0]]'
	same "$(samples 'map([.args.where, .args.amount]) | group_by(.) | map(.[0] + [length])' --only-event %shop:sale)" \
		'[["first",1,300],["library",4000000000,300],["second",-2,300],["third",3,300]]'
	same "$(samples 'map(.tid) | unique | length')" 3
	same "$(samples 'map(select(.labels.where == "third" and .stack_end != "dropped") | names[:3]) | unique')" '[["sale","third","fire"]]'
	same "$(samples 'map(.args.arg1) | unique' --only-event %bank:sale)" '[0,1,2,3,4,5,6]'
}

# bats test_tags=guest
@test "operands have the right width and sign, with gcc and clang at -O0 and -O2" {
	need_root
	for compiler in "gcc -O2" "gcc -O0" "gcc -O2 -no-pie -fno-pic" "clang -O2" "clang -O0"; do
		$compiler -g "$WORKLOADS/markers/operands.c" -o operands
		prof record -e %ops:numbers,%ops:awkward,%ops:floats -- ./operands
		same "$compiler $(samples '[.[0].args[]], [.[2].args[] + 0]' | xargs)" \
			"$compiler [-123456,42,-1,9218247941278745377,-100,65535] [0.1,-2.5]"
		# The kernel cannot fetch indexed or thread-local operands, so null is accepted.
		same "$(samples '.[1].args | [.arg1 // 30, .arg2 // 6, .arg3]')" '[30,6,2]'
	done
}

# bats test_tags=guest
@test "a child that exits takes no probe away from its siblings" {
	need_root
	build markers/siblings
	prof record -e %siblings:turn/call-graph=none/ -- ./siblings
	same "$(report .samples)" 4000
}

@test "an argument that the kernel cannot fetch is shown as unreadable" {
	need_root
	need_x86_64
	build markers/operands
	contains "$(prof list sdt operands)" ',%rsi,8)'
	prof record -e %ops:awkward -- ./operands
	contains "$(prof script)" 'arg1=(unreadable)'
	same "$(samples '.[0].args | [.arg1, .arg3]')" '[null,2]'
}

# bats test_tags=guest
@test "arguments are dereferenced and typed, and a bad pointer gives null rather than a value" {
	need_root
	build markers/operands
	prof record -e '%ops:structure(id=+0(arg1):s64,who=+8(arg1):str,code=+16(arg1):char[8],next-id=+0(+24(arg1)):u8,next-who=+8(+24(arg1)):str,call=arg2:sym)' -- ./operands
	same "$(samples '.[0].args')" '{"id":-7,"who":"acme","code":"ABCDEFGH","next-id":8,"next-who":"globex","call":"floats"}'
	same "$(samples '.[1].args')" '{"id":8,"who":"globex","code":"XY","next-id":null,"next-who":null,"call":"0x10"}'
	same "$(samples '.[2].args')" '{"id":null,"who":null,"code":null,"next-id":null,"next-who":null,"call":"0x0"}'
	same "$(samples 'map(.labels_state)')" '["complete","unread","unread"]'
}

# bats test_tags=guest
@test "strings are whole up to 2,000 bytes, visibly cut beyond, and stay text" {
	need_root
	build markers/operands
	prof record -e '%ops:text(s=arg1:str,t=arg2:str)' -- ./operands
	same "$(samples 'map(.args.s) | .[:3] + .[6:]')" '["",null,null,"a\nb\u001b[2J\""]'
	same "$(samples '.[3:6] | map(.args.s | [utf8bytelength, endswith("...")])')" '[[2000,false],[2002,true],[131,true]]'
	same "$(samples 'map(.labels_state)')" '["complete","complete","unread","complete","cut","cut","complete"]'
	same "$(samples 'map(.args.t) | unique')" '["after"]'
	lacks "$(must prof script; must prof report -s label:s)" $'\033'
}

semaphore_is() { [ "$(tail -n 1 said)" = "$1" ]; }

# bats test_tags=guest
@test "a semaphore is raised only while recording, even if the recorder is killed" {
	need_root
	for flags in "-pie -fPIE" "-no-pie -fno-pic" "-pie -fPIE -fuse-ld=lld" "-no-pie -fno-pic -fuse-ld=lld"; do
		# shellcheck disable=SC2086
		build markers/guarded $flags
		same "$(./guarded)" 0
		same "$(prof record -e %guard:tick -- ./guarded)" 1
		same "$(report .samples)" 1

		start ./guarded never >said
		target=$PID
		eventually semaphore_is 0
		start "$PROF" record -e %guard:tick -p "$target"
		eventually semaphore_is 1
		kill -KILL "$PID"
		eventually semaphore_is 0
		kill "$target"
		wait "$target" || true
	done
}

@test "a semaphore that the kernel misplaces in an lld-linked file is raised in a child too, and lowered again" {
	need_root
	build markers/guarded -fuse-ld=lld
	prof sdt --scan guarded
	start "$PROF" record -e %guard:tick -- sh -c './guarded go >said & wait' 2>log
	eventually semaphore_is 1
	kill -KILL "$PID"
	eventually semaphore_is 0
	touch go
}

@test "marker addresses stay right when the linker discards .stapsdt.base" {
	need_root
	clang -O2 -fuse-ld=lld -Wl,--gc-sections "$WORKLOADS/markers/guarded.c" -o guarded
	contains "$(readelf -n guarded)" 'Base: 0x0000000000000000'
	same "$(prof record -e %guard:tick -- ./guarded)" 1
	same "$(samples 'map(names[0])')" '["main"]'
}

@test "100,000 exceptions at full speed are counted exactly by type, with who threw them" {
	need_root
	build markers/throw
	prof record -e '%libstdcxx:throw(type=+8(arg2):demangle)' -- ./throw 100000
	same "$(by_key label:type)" '{"int":20000,"shop::OutOfStock":30000,"std::runtime_error":50000}'
	same "$(report .lost)" 0
	run prof report
	contains "$output" '<- parse_order()'
	contains "$output" '<- reserve_item()'
	contains "$output" 'shop::OutOfStock'
	same "$(by_key label:type --where stack=charge_card | jq -c keys)" '["int"]'
}

@test "at 5,000 hits a second every hit has a whole stack" {
	need_root
	build markers/throw
	prof record -e %libstdc++:throw -- ./throw 5000 5000
	same "$(report '[.name, .samples, .complete_stacks]')" '["%libstdcxx:throw",5000,5000]'
}

@test "a shortage of room for stacks loses no hits, and the report says what share had a stack" {
	need_root
	build markers/throw
	# The recorder is stopped while 2,000 stack copies go to a ring that holds a few hundred.
	# shellcheck disable=SC2016
	prof record -e %libstdcxx:throw -- sh -c 'kill -STOP $PPID; ./throw 2000; kill -CONT $PPID'
	same "$(report '[.samples, .lost]')" '[2000,0]'
	between "$(report .complete_stacks)" 1 1999
	same "$(samples 'map(select(.stack_end != "complete") | [.stack_end, (names | last)]) | unique')" '[["dropped","__cxa_throw"]]'
	contains "$(prof report 2>&1)" 'of the hits have a stack'
}

@test "lost hits and kept ones add up to the kernel's count" {
	need_root
	build markers/throw
	# shellcheck disable=SC2016
	prof record -m 32 -e %libstdcxx:throw -- sh -c 'kill -STOP $PPID; ./throw 20000; kill -CONT $PPID'
	at_least "$(report .lost)" 1
	same "$(report '.samples + .lost')" 20000
}

@test "Python's function returns are counted exactly, by name" {
	need_root
	prof record -e '%python:function__return(name=arg2:str)' -- /usr/bin/python3 "$WORKLOADS/markers/counted.py"
	same "$(by_key label:name | jq -c '[.often, .seldom]')" '[20000,200]'
}

@test "an LTTng-UST tracepoint is a marker too" {
	need_root
	build markers/lttng -ldl
	prof record -e '%orders:placed(number=arg1,item=arg2:str)' -- ./lttng
	same "$(samples '[length, (map(.args.number) | add), .[0].args.item]')" '[25,300,"book"]'
}

@test "globs, a file's name, @FILE and the spellings of perf and DTrace find a marker" {
	need_root
	build_sites
	totals() { prof record -e "$@" 2>/dev/null && prof report --format json | jq -c '[.events[] | .name, .samples]'; }
	same "$(totals '%*:sal?' ./sites)" '["%bank:sale",21,"%shop:sale",1200]'
	same "$(totals %libsites:sale ./sites)" '["%shop:sale",300]'
	same "$(totals sdt_bank:sale ./sites)" '["%bank:sale",21]'
	mkdir 'a b'
	cp sites libsites.so 'a b'
	same "$(totals '%shop:sale@a b/sites' 'a b/sites')" '["%shop:sale",900]'
	contains "$(totals %python:gc-start /usr/bin/python3 -c 'import gc; gc.collect()')" '%python:gc__start'
	contains "$(prof record -e %shop:sale ./sites 2>&1)" "is in 2 of the target's files"
}

@test "terms and filters thin hits out, and -F does not" {
	need_root
	build_sites
	prof record -F 10 -e '%shop:sale(where=arg2:str)' --filter 'where == "third" || arg1 < 0' -- ./sites
	same "$(by_key label:where)" '{"second":300,"third":300}'
	prof record -e '%shop:sale/call-graph=none,name=sales/' -- ./sites
	same "$(samples 'map([.event, .stack_end]) | [length, unique]')" '[1200,[["sales","not_recorded"]]]'
	prof record -e '%libsites:sale/period=10/' -- ./sites
	between "$(report .samples)" 20 30
	same "$(report '.period / .samples')" 10
	refuses 2 "refuses the filter 'nothing > 1'" record -e %bank:sale --filter 'nothing > 1' ./sites
}

@test "the cache finds markers for children and late libraries, and never at a stale offset" {
	need_root
	build_sites
	build markers/late
	prof sdt --scan .
	prof record -e %shop:sale -- sh -c ./sites
	same "$(report .samples)" 1200
	build markers/sites -DLIBRARY -shared -fPIC -O0 -falign-functions=4096 -o libsites.so
	prof record -e %shop:sale -- ./late ./libsites.so
	same "$(samples 'map([names[0], .args.arg1])')" '[["in_library",0],["in_library",1],["in_library",2],["in_library",3],["in_library",4]]'
}

@test "a marker in a file for another architecture is ignored" {
	need_root
	build markers/guarded
	# Patch in the other architecture's e_machine, and one of its registers as the argument.
	/usr/bin/python3 - <<-'END'
		import re
		code = bytearray(open("guarded", "rb").read())
		code[18], operand = (183, b"8@x0") if code[18] == 62 else (62, b"8@%ax")
		start, end = re.search(rb"guard\0tick\0([^\0]+)", code).span(1)
		code[start:end] = operand.ljust(end - start)
		open("foreign", "wb").write(code)
	END
	prof sdt --scan foreign
	prof record -e %guard:tick ./guarded
	same "$(report .samples)" 1
	refuses 1 "'./foreign' is for another kind of processor" record -e %guard:tick@./foreign ./guarded
}

@test "a marker that is named without its provider may have a weight" {
	need_root
	build_sites
	prof record -e '%sale(weight=arg1)' ./sites
	same "$(report '[.unit, .period]' --only-event %bank:sale)" '["units",63]'
}

@test "a marker that is not found starts one scan, and root under sudo reuses the user's scan" {
	need_root
	mkdir bin
	build markers/guarded -o bin/guarded
	PATH=$PWD/bin:/usr/bin run prof record -e %guard:tick -- sh -c 'guarded >/dev/null'
	contains "$output" 'scanning PATH'
	same "$(report .samples)" 1

	prof sdt --purge
	as_user env -u PROF_CACHE_DIR -u XDG_CACHE_HOME prof sdt --scan bin
	HOME=$TEST_DIR SUDO_UID=65534 run prof record -e %guard:tick -- sh -c 'bin/guarded >/dev/null'
	lacks "$output" scanning
	same "$(report .samples)" 1
}

# bats test_tags=guest
@test "a running process is probed in what it has mapped, even if that is deleted" {
	need_root
	build_sites
	start ./sites go
	target=$PID
	eventually grep -q libsites "/proc/$target/maps"
	rm sites libsites.so
	start "$PROF" record -e %shop:sale -p "$target"
	eventually test -e prof.data
	touch go
	wait "$PID"
	same "$(report .samples)" 1200
	same "$(samples 'map(.stack_end) - ["dropped"] | unique')" '["complete"]'
}

@test "probes are removed however prof exits, and the mount table is untouched" {
	need_root
	build markers/guarded
	mounts=$(grep -c tracefs /proc/self/mounts || true)
	for signal in INT TERM HUP QUIT; do
		start "$PROF" record -e %guard:tick -o "$signal.data" -- ./guarded never >/dev/null
		eventually test -e "$signal.data"
		has_probes "$PID"
		same "$(grep -c tracefs "/proc/$PID/mounts" || true)" "$mounts"
		kill "-$signal" "$PID"
		wait "$PID"
		same "$(probes_of "$PID")" 0
	done
	for failure in "-o /nowhere/x" "-e %guard:nothing" "-e cpu-clock,cpu-clock"; do
		# shellcheck disable=SC2086
		start "$PROF" record -e %guard:tick $failure ./guarded
		if wait "$PID"; then false; fi
		same "$(probes_of "$PID")" 0
	done
}

teardown_more() {
	[ -z "${FOREIGN:-}" ] || in_tracefs "echo '-:$FOREIGN' >>uprobe_events"
}

# bats test_tags=guest
@test "the next run removes a killed run's probes, and not a live run's or another tool's" {
	need_root
	build markers/guarded
	FOREIGN=prof_other_$$/tick
	in_tracefs "echo 'p:$FOREIGN $PWD/guarded:0x1000' >>uprobe_events"
	start ./guarded never >/dev/null
	target=$PID
	start "$PROF" record -e %guard:tick -o live.data -p "$target"
	live=$PID
	start "$PROF" record -e %guard:tick -o dead.data -p "$target"
	eventually test -e live.data -a -e dead.data
	has_probes "$PID"
	kill -KILL "$PID"
	wait "$PID" || true
	prof record true
	same "$(probes_of "$PID")" 0
	has_probes "$live"
	in_tracefs "grep -q $FOREIGN uprobe_events"
	kill "$live"
	wait "$live"
}

# bats test_tags=guest
@test "a kernel tracepoint has its fields and both stacks, and reads without tracefs" {
	need_root
	contains "$(prof list tracepoint)" syscalls:sys_enter_write
	prof record -e syscalls:sys_enter_write --filter 'count == 123' -- dd if=/dev/zero of=/dev/null bs=123 count=50
	chmod 644 prof.data
	same "$(as_user prof script --format json | jq -c '[.args.fd, .args.count, .stack_end]' | uniq -c | xargs)" '50 [1,123,complete]'
	prof record -e 'sched:sched_process_e*' -- sh -c 'exec /bin/true'
	contains "$(prof script)" 'sched:sched_process_exec: filename=/bin/true pid='
	same "$(samples 'last.args.filename' --only-event sched:sched_process_exec)" /bin/true
}

@test "a tracepoint that passes its own count to perf still has a period of 1 for each hit" {
	need_root
	prof record -e sched:sched_stat_runtime -- sleep 0.01
	same "$(report '.samples > 0 and .period == .samples')" true
}

@test "mistakes in markers get one line with the remedy, before the command starts" {
	need_root
	build_sites
	prof sdt --scan . >/dev/null
	run prof record -e %shop:sael -- touch ran
	same "$status" 2
	contains "$output" 'did you mean %shop:sale'
	refuses 2 'has 1 argument, so there is no arg2' record -e '%bank:sale(x=arg2)' touch ran
	refuses 2 "unknown type 'int'" record -e '%bank:sale(x=arg1:int)' touch ran
	refuses 2 "cannot compare a float such as 'x'" record -e '%bank:sale(x=arg1:f32)' --filter 'x > 1' touch ran
	refuses 1 'has no markers' record -e %bank:sale@/bin/true touch ran
	refuses 1 "cannot read 'absent/file'" record -e %bank:sale@absent/file touch ran
	refuses 2 "did you mean 'sched:sched_switch'" record -e sched:sched_swich touch ran
	run as_user prof record -e %bank:sale -- touch ran
	same "$status" 1
	contains "$output" 'use sudo'
	[ ! -e ran ]
}
