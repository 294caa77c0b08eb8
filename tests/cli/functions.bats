#!/usr/bin/env bats
# Function probes, and the timing of calls.

load helpers
load markers
load probes

# Unlike the other workloads, this one is built with tail calls, which these tests need.
build_calls() { build probes/calls -foptimize-sibling-calls "$@"; }

# bats test_tags=guest
@test "C: counts are exact through recursion, loops, switches, cold parts, tail calls and longjmp" {
	need_root
	build_calls
	time_calls ./calls nap '[fces][ihmp][bipo]*@calls' 'is_*@calls' jumpy
	same "$(tally '.["[fces][ihmp][bipo]*"].rows | map("\(.keys[] | ltrimstr("func:")) \(.calls)") | sort | join(", ")')" \
		"chilly 114, choose 100, empty 100, fib 177, spin_for 1, spiral 100"
	same "$(calls)" "nap 11, [fces][ihmp][bipo]* 592, is_* 121, jumpy 75+25"
	naps_agree nap
	same "$(tally 'map(.unfollowed) | add')" 0
}

@test "clang's code, with its conditional tail calls, and stripped code are timed too" {
	need_root
	clang -Os -o calls "$WORKLOADS/probes/calls.c"
	time_calls ./calls 'is_*@calls' nap
	same "$(calls)" "is_* 121, nap 11"
	build_calls -rdynamic -fcf-protection -s || build_calls -rdynamic -s
	time_calls ./calls 'ch*@calls'
	same "$(calls)" "ch* 214"
}

@test "C++: exceptions pass through, and overloads, instances and destructors go by their names" {
	need_root
	build probes/throwing -foptimize-sibling-calls
	time_calls ./throwing shop::price 'shop::price(char const*,char)' shop::careful 'shop::twice<short>' \
		shop::Cart::~Cart shop::nap
	same "$(calls)" "shop::price 82+20, shop::price(char const*,char) 1, shop::careful 100, shop::twice<short> 100, shop::Cart::~Cart 100, shop::nap 11"
	naps_agree shop::nap
}

@test "Rust: panics pass through in both manglings, and label nothing that follows" {
	need_root
	command -v rustc >/dev/null || skip "needs rustc"
	rustc --edition 2021 -O "$WORKLOADS/probes/panics.rs"
	time_calls ./panics 'panics::price(item=arg2:str)' panics::twice panics::nap
	same "$(calls)" "panics::price 80+20, panics::twice 200, panics::nap 11"
	naps_agree panics::nap
	same "$(tally 'map([.rows[].keys[]])' -s label:item)" '[["tea"],[null],[null]]'
	rustc --edition 2021 -O -C symbol-mangling-version=v0 "$WORKLOADS/probes/panics.rs"
	prof record -e 'func:panics::twice<u16>,func:panics::Cart::total' ./panics
	same "$(samples 'group_by(.event) | map(length)')" '[100,100]'
}

check_go() {
	(cd "$WORKLOADS/probes/gocalls" && CGO_ENABLED=0 GOFLAGS='' GOTOOLCHAIN=local \
		"$1" build "${@:2}" -trimpath -buildvcs=false -ldflags='-s -w' -o "$TEST_DIR/gocalls")
	time_calls ./gocalls main.grow 'main.serve(tenant=arg1:str, depth=arg3)' 'main.(*cart).price' main.careful \
		'main.twice(value=arg1:s16)' main.nap
	same "$(calls)" "main.grow 400, main.serve 4, main.(*cart).price 80+20, main.careful 100, main.twice 200, main.nap 11"
	naps_agree main.nap
	same "$(tally '.["main.serve"].rows | map([.keys[], .calls]) | sort' -s label:tenant,label:depth)" \
		'[["acme",99,2],["globex",99,2]]'
	same "$(samples 'map(.args.value) | add' --only-event func:main.twice)" 10100
	# Each of them has changed threads by then.
	same "$(samples 'map(.labels.tenant) | unique - ["acme", "globex"]' --where sym=main.spin)" '[]'
	at_least "$(samples 'map(.labels.tenant | strings) | length' --where sym=main.spin)" 1
}

@test "Go: stripped, with growing stacks, changing threads and panics" {
	need_root
	command -v go >/dev/null || skip "needs go"
	check_go go
	prof record -e func:main.grow ./gocalls
	same "$(samples 'map(names[0]) | [length, unique]')" '[400,["main.grow"]]'
	at_least "$(samples 'map(select(names[-1] == "runtime.goexit")) | length')" 4
	# On arm64 the deepest of them outgrow the copy.
	[ "$(machine)" != x86_64 ] ||
		same "$(samples 'map(select(.stack_end != "dropped") | names | [index("main.serve") > 0, .[-1]]) | unique')" \
			'[[true,"runtime.goexit"]]'
	refuses 1 'inlined into all its callers' record -e func:main.small ./gocalls
}

@test "Go 1.26 as well, as a PIE" {
	need_root
	toolchain go1.26
	check_go "$(find "$TOOLCHAIN" -path '*bin/go' | head -n 1)" -buildmode=pie
}

@test "arguments come from registers and the stack, and filters and periods apply to calls" {
	need_root
	build_calls
	prof record -e 'func:eight(a=arg1:s32, b=arg2:str, g=arg7, h=arg8)' -e func:chilly --filter 'arg1 >= 90' \
		-e func:empty/period=10/,func:spiral ./calls
	same "$(samples 'map([.args, names[:2]])' --only-event func:eight)" '[[{"a":-1,"b":"two","g":7,"h":8},["eight","main"]]]'
	same "$(samples 'map(.args.arg1) | add' --only-event func:chilly)" 945
	between "$(samples 'map(.period) | add' --only-event func:empty)" "100 - 10 * $(nproc)" "90 + 10 * $(nproc)"
	same "$(samples length --only-event func:spiral)" 100
}

@test "indirect functions are probed in every implementation" {
	need_root
	build_calls
	prof record -e 'func:memset(size=arg3)@libc' --filter 'size == 777' \
		--span 'func:memcpy(size=arg3)@libc' --filter 'size == 777' ./calls >probed
	same "$(<probed)" "$(alone ./calls)"
	same "$(report .samples) $(calls)" "100 memcpy 100"
}

@test "an allocation profile is exact to the byte, by stack, by label and in exports" {
	need_root
	build probes/allocates
	prof record -e 'func:malloc(weight=arg1)' ./allocates
	same "$(report '[.unit, .period, .samples]' --where stack=serve)" '["bytes",4000520,80]'
	same "$(report '[.rows[] | [.keys[], .self]]' -s label:tenant --where stack=small)" '[["globex",465],["acme",55]]'
	same "$(prof export --format folded -o - --where stack=serve | sed 's/.*;serve;//' | sort | xargs)" \
		"large;malloc 4000000 small;malloc 520"
	prof record --span func:large ./allocates
	same "$(tally '.large.rows | map([.keys[], .calls]) | sort' -s label:tenant)" '[["acme",10],["globex",30]]'
}

# bats test_tags=guest
@test "samples in the uprobe trap and in the XOL area keep their stacks" {
	need_root
	need_x86_64
	build probes/hot
	prof record -e cpu-clock -F 4k --span 'func:[tf][ir][na]*@hot' ./hot 8000
	callers='map(select(.stack_end == "complete") | names | map(select(IN("tiny", "framed", "drive", "main"))) | join(" "))'
	same "$(samples "$callers | unique - [\"drive main\", \"main\", \"\"]" --only-event cpu-clock)" \
		'["framed drive main","tiny framed drive main"]'
	at_least "$(samples 'share(.stack_end == "complete")' --only-event cpu-clock)" 97
	same "$(samples 'length' --where 'dso=[uprobes]')" 0
	# The filter hides every hit of the entry.
	prof record -e cpu-clock -F 4k --span func:tiny@hot --filter 'arg1 < 0' ./hot 8000
	at_least "$(samples 'share(.stack_end == "complete")')" 97
}

@test "a sample in the XOL area has its callers although it is not known which probe was hit" {
	need_root
	need_x86_64
	build probes/churns -fno-builtin -static
	prof record -F 4k --heap ./churns
	at_least "$(samples 'share(.stack_end == "complete")' --only-event cpu-clock)" 97
	between "$(samples 'share(names | index("main") | not)' --only-event cpu-clock --where 'dso=[uprobes]')" 0 50
}

@test "hand-written code is probed where that is safe, and refused with the reason where not" {
	need_root
	need_x86_64
	build probes/odd_code "$WORKLOADS/probes/odd_code.S"
	time_calls ./odd_code with_table by_table sometimes vector_first
	same "$(calls)" "with_table 20, by_table 20, sometimes 20, vector_first $(grep -qw avx /proc/cpuinfo && echo 20 || echo 0)"
	at_least "$(samples 'map(select(.period >= 2000000)) | length' --only-event func:sometimes)" 10
	refuses 1 'both a switch and data' record --span func:by_own_table ./odd_code
	refuses 1 'instructions that overlap' record --span func:overlapping ./odd_code
	prof record -e func:overlapping --span func:sometimes/no-tail-calls/ ./odd_code
	same "$(report .samples) $(tally '.sometimes | [.calls, .unfollowed]')" '20 [20,10]'
	contains "$(prof tally 2>&1)" '10 calls of func:sometimes ended in a tail call that was not followed'
}

@test "every probe on a real library is at the start of an instruction, as objdump has them" {
	need_root
	need_x86_64
	library=$(realpath "$(gcc -print-file-name=libc.so.6)")
	objdump -d --no-show-raw-insn "$library" | awk -F '[:\t ]+' '/^ +[0-9a-f]+:/ { print $2 }' | sort >starts
	# shellcheck disable=SC2016
	prof record --span "func:*str[a-n]*@$library" -- unshare -m sh -c \
		'mount -t tracefs none /sys/kernel/tracing; grep "^p:prof_${PPID}_.* _f0=[^%]" /sys/kernel/tracing/uprobe_events' |
		sed -E 's/^[^ ]* [^ ]*:0x0*([0-9a-f]+) .*/\1/' | sort -u >sites
	at_least "$(wc -l <sites)" 300
	same "$(comm -23 sites starts)" ""
}

@test "zlib's calls under Debian's python3 match the script's" {
	need_root
	prof record --span 'func:crc32(bytes=arg3:u32)@libz' --span func:deflate --span func:inflateEnd -- \
		/usr/bin/python3 -I "$WORKLOADS/probes/zipping.py"
	same "$(calls)" "crc32 250, deflate 250, inflateEnd 250"
	same "$(samples 'map(.args.bytes) | add' --only-event func:crc32)" 31375
}

@test "missed inlined calls, unknown functions and functions that never return are reported" {
	need_root
	build_calls
	contains "$(prof record -e func:halved ./calls 2>&1)" 'func:halved was inlined in 1 place in calls, and those calls are missed'
	refuses 1 "'vanished' was inlined into all its callers" record -e func:vanished@calls ./calls
	refuses 2 "did you mean 'chilly'" record -e func:chily@calls ./calls
	refuses 1 'it never returns; count its calls with -e' record --span func:finish@calls ./calls
	refuses 2 'narrow it' record -e 'func:*' ./calls
	refuses 2 'vector register' record -e 'func:fib(x=arg1:f64)' ./calls
	refuses 2 'applies only to a weight argument' record -e func:fib/unit=bytes/ ./calls
	refuses 2 'no-tail-calls is for --span' record -e func:fib/no-tail-calls/ ./calls
	refuses 2 'a weight is an integer' record -e 'func:fib(weight=arg1:str)' ./calls
	refuses 1 'name a 64-bit program' record -e "func:fib@$WORKLOADS/probes/nap.h" ./calls
	[ "$(machine)" != x86_64 ] || refuses 1 'in the vDSO' record -e func:time@libc ./calls
}

@test "a watchpoint shows which threads and stacks write a variable" {
	need_sampling
	need_x86_64
	who='[.rows[] | "\(.keys.comm) \(.keys.sym) \(.self)"] | sort | join(", ")'
	for layout in -no-pie -pie; do
		build probes/writers "$layout"
		# Small copies, so that the rings hold all hits however late they are read.
		prof record --call-graph dwarf,2k -e mem:balance:w,mem:ledger+16:w/len=8/,mem:balance:rw ./writers
		same "$(report "$who" -s comm,sym --no-children)" "teller withdraw 30, writers deposit 70"
		same "$(samples 'map(names[:2]) | [length, unique]' --only-event 'mem:ledger*' --where dso=writers)" '[70,[["deposit","main"]]]'
		same "$(report .samples --only-event mem:balance:rw --where sym=audit)" 70
	done
	if [ "$(paranoia)" -le 2 ]; then
		as_user prof record -o user.data --call-graph dwarf,2k -e mem:balance:w ./writers
		same "$(report .samples -i user.data)" 100
	fi
	refuses 1 'is thread-local' record -e mem:own:w ./writers
	refuses 2 'no variable' record -e mem:balanse:w ./writers
	refuses 2 'cannot watch for' record -e mem:balance:x ./writers
	contains "$(prof record -e mem:0x1000:w/len=16/ true 2>&1)" 'only the first 8 of 16 bytes'
	contains "$(prof record -e mem:balance:w -- env ./writers 2>&1)" 'is not watched'
}

@test "probes and watchpoints attach to a running process, and are gone afterwards" {
	need_root
	need_x86_64
	build probes/writers
	mkfifo go
	start sh -c 'exec ./writers wait <>go'
	target=$PID
	eventually grep -q 'libc\.so' "/proc/$target/maps"
	eventually grep -qx writers "/proc/$target/comm"
	start "$PROF" record -p "$target" --call-graph dwarf,2k -e mem:balance:w --span func:withdraw
	eventually test -e prof.data
	echo >go
	wait "$PID"
	same "$(report .samples) $(calls)" "100 withdraw 30"
	same "$(probes_of "$PID")" 0
}
