#!/usr/bin/env bats
# The arguments of function probes by name, retval, source lines and kernel functions.

load helpers
load markers
load probes

SECOND_CPU=/sys/devices/system/cpu/cpu1/online
teardown_more() { if is_guest; then echo 1 >"$SECOND_CPU"; fi; }

# args EVENT PROGRAM...: the distinct values of the event's arguments, as JSON arrays.
args() {
	must prof record -q -e "$1" -- "${@:2}" >/dev/null
	samples 'map(.args | del(.goroutine) | [.[]]) | unique'
}

check_members() {
	same "$(args 'func:serve(a=c->level, b=c->is_admin, c=c->debt, d=c->ratio, e=c->uri, f=c->words[1], g=step)' ./typed)" \
		'[[-3,1,-7,0.5,"/cart","id=7 HTTP/1.1",-2]]'
	same "$(args 'func:serve(name=c->command->name, run=c->command->run, tag=c->command->tag, data=c->counter:sym)' ./typed)" \
		'[["get","negate","tagged","requests"],["set","negate","tagged","requests"]]'
	same "$(by_key label:name)" '{"get":20,"set":10}'
	same "$(args 'func:serve(n=*c->counter, global=requests, new=is_new)' ./typed | jq -c '[.[0], .[29]]')" '[[0,0,1],[29,29,0]]'
	same "$(args 'func:widen(a=first, b=second:char[4])' ./typed)" '[[41,"/car"]]'
}

# bats test_tags=guest
@test "parameters and members have their types, from GCC and clang, with and without optimisation" {
	need_root
	for compiler in 'gcc -O2' 'gcc -O0 -gdwarf-3' 'clang -O2' 'clang -O0'; do
		$compiler -g -o typed "$WORKLOADS/probes/typed.c"
		check_members
	done
	build probes/typed
	same "$(args 'func:by_value(l=pair.left, r=pair.right, text=text, last=last)' ./typed)" '[[6,-9,"/cart",12]]'
	prof record -q -e 'func:serve(name=c->command->name)' --filter 'name == "set"' ./typed
	same "$(report .samples)" 10
}

@test "parameters are found in split DWARF" {
	need_root
	build probes/typed -gsplit-dwarf
	check_members
}

@test "retval is the result of each call, through tail calls, as a label, a weight or of a span" {
	need_root
	build probes/typed -foptimize-sibling-calls
	same "$(args 'func:look_up(i=index, name=retval->name)' ./typed | jq -c 'map(select(.[1]))')" '[[0,"get"],[1,"set"]]'
	same "$(report '[.samples, .period, .unit]')" '[30,30,"hits"]'
	same "$(samples 'map(names[:2]) | unique')" '[["look_up","main"]]'
	prof record -q -e 'func:negate(weight=retval)' ./typed
	same "$(report '[.samples, .period]')" '[30,90]'
	prof record -q --span 'func:negate(n=n, r=retval)' ./typed
	same "$(tally '.negate.rows | map([.keys[], .calls])' -s label:n,label:r)" '[[-3,3,30]]'
	build probes/calls -foptimize-sibling-calls -g0
	same "$(args 'func:is_even(n=arg1, r=retval)' ./calls | jq -c 'map(.[1]) | unique')" '[1]'
}

@test "the strings of C++, Rust and Go are read to their lengths" {
	need_root
	for compiler in g++ clang++; do
		$compiler -std=c++17 -O1 -g -o strings "$WORKLOADS/probes/strings.cc"
		same "$(args 'func:shop::Cart::add(item=item, n=count, owner=this->owner, id=this->id)' ./strings)" \
			"[[\"tea\",2,\"ann\",7],[\"$(printf 'x%.0s' {1..40})\",1,\"ann\",7]]"
		same "$(args 'func:shop::find(key=key)' ./strings)" '[["xxx"]]'
	done
	command -v rustc >/dev/null || skip "needs rustc"
	rustc --edition 2021 -O -g "$WORKLOADS/probes/panics.rs"
	same "$(args 'func:panics::price(item=item)' ./panics 2>/dev/null)" '[["tea"]]'
	command -v go >/dev/null || skip "needs go"
	(cd "$WORKLOADS/probes/gocalls" && CGO_ENABLED=0 GOFLAGS='' GOTOOLCHAIN=local go build -trimpath -buildvcs=false -o "$TEST_DIR/gocalls")
	same "$(args 'func:main.serve(tenant=tenant, depth=depth)' ./gocalls)" "$(args 'func:main.serve(tenant=arg1:str, depth=arg3)' ./gocalls)"
}

@test "a source line is hit once each time that it runs, with its local variables" {
	need_root
	line=$(grep -n 'the probed line' "$WORKLOADS/probes/typed.c" | cut -d: -f1)
	for compiler in 'gcc -O0' 'clang -O0' 'gcc -O1'; do
		$compiler -g -o typed "$WORKLOADS/probes/typed.c"
		same "$(args "func:probes/typed.c:$line(turn=turn)" ./typed)" '[[0],[1],[2],[3],[4]]'
		same "$(report .samples)" 5
	done
	refuses 2 "has no code; the nearest that have are $((line - 2)) and $line" record -e "func:typed.c:$((line - 1))" ./typed
	refuses 2 "names the source file 'yped.c'" record -e func:yped.c:3 ./typed
	refuses 2 'a line has no arg1' record -e "func:typed.c:$line(n=arg1)" ./typed
	refuses 2 'is never closed' record --span "func:typed.c:$line" ./typed
}

@test "what cannot be read is refused before the start, with what can" {
	need_root
	build probes/typed
	refuses 2 "serve has no parameter or global 'client' that can be read; there it has c, is_new, step" record -e 'func:serve(c=client)' ./typed
	refuses 2 "'c->command' has no member 'nmae'; it has name, run, tag" record -e 'func:serve(n=c->command->nmae)' ./typed
	refuses 1 "'load' is in a vector register" record -e 'func:serve(l=load)' ./typed
	refuses 1 "'dropped' is optimised away, or not yet in place, in forgetful; there it has kept" record -e 'func:forgetful(d=dropped)' ./typed
	refuses 2 "is a structure; choose one of its members: level," record -e 'func:serve(all=*c)' ./typed
	refuses 2 "'c->level' is not a structure" record -e 'func:serve(x=c->level.x)' ./typed
	refuses 2 'count_up returns nothing' record -e 'func:count_up(r=retval)' ./typed
	refuses 2 'returns a structure' record -e 'func:widen(r=retval)' ./typed
	refuses 2 "before 'r' is known" record -e 'func:negate(r=retval)' --filter 'r < 0' ./typed
	refuses 2 'retval is known only when a call returns' record --set-label 'func:negate(r=retval)' ./typed
	refuses 2 "'c' is not a value; write arg1" record -e '%a:b(x=c)' ./typed
	strip -g typed
	refuses 1 'typed has no debug info for serve' record -e 'func:serve(c=c)' ./typed
	[ ! -e prof.data ]
	build probes/typed
	contains "$(prof record -e 'func:serve(first=*c->words[2])' ./typed 2>&1)" "'first' was behind a null or bad pointer at every hit of func:serve"
}

@test "list func shows what can be probed, with its parameters" {
	build probes/typed
	same "$(prof list func serve typed | tail -1)" '  func:serve(double load [unavailable], client *c, _Bool is_new, signed char step) -> int'
	same "$(prof list func 'look*@./typed' --format json | jq -c '.functions | map([.name, .returns, .parameters[].name])')" '[["look_up","command *","index"]]'
	contains "$(prof list func 'getpi?')" '  func:getpid'
	start sleep 60
	eventually prof list func getpid -p "$PID"
	refuses 1 "no function in typed matches 'nothing'" list func nothing typed
}

# bats test_tags=guest
@test "a kernel function is counted and timed, with parameters from BTF, and leaves no probe" {
	build bench/counted
	need_root
	in_tracefs 'test -e kprobe_events' || in_guest
	# With two CPUs, QEMU 7.2 can crash or hang a kernel that patches its own code for a kprobe.
	if is_guest; then echo 0 >"$SECOND_CPU"; fi
	head -c 7777 /dev/zero >zeros
	read_it=(dd if=zeros of=/dev/null bs=1111 status=none)
	prof record -e 'func:vfs_read(n=count, name=file->f_path.dentry->d_name.name:str)' --filter 'n == 1111' -- "${read_it[@]}"
	same "$(by_key label:name)" '{"zeros":8}'
	same "$(samples 'map(names[0]) | unique')" '["vfs_read"]'
	prof record -e 'func:vfs_read(n=count, got=retval)@kernel' -- "${read_it[@]}"
	same "$(by_key label:got --where label:n=1111)" '{"0":1,"1111":7}'
	prof record --span 'func:vfs_read(n=arg3)@kernel' -- "${read_it[@]}"
	same "$(tally '.vfs_read.calls' --where label:n=1111)" 8
	same "$(prof stat --format json -o - -e func:__vm_munmap:k --filter 'comm == "counted"' ./counted | jq '.events[0].count >= 500')" true
	refuses 2 "vfs_read has no parameter 'size'; it has file, buf, count, pos" record -e 'func:vfs_read(n=size)@kernel' true
	contains "$(prof list func vfs_read@kernel)" 'func:vfs_read(struct file *file, char *buf, size_t count, loff_t *pos) -> ssize_t'
	same "$(in_tracefs 'grep -c prof_ kprobe_events')" 0
}
