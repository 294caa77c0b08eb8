#!/usr/bin/env bats
# Scope labels, thread labels and variables.

load helpers
load labels
load markers

# bats test_tags=guest
@test "scope labels need no privilege, nest, and do not outlive a longjmp" {
	need_sampling
	build labels/scopes
	if [ "$(paranoia)" -le 2 ]; then as_user prof record ./scopes; else prof record ./scopes; fi
	labels_hold tenant
	labels_hold shard 1 -2
}

@test "scope labels hold with clang, at -O0, in a library, and with --unwind later" {
	need_sampling
	clang -O2 -g -fuse-ld=lld -Wl,--gc-sections -I"$ROOT/lib/include" -o scopes "$WORKLOADS/labels/scopes.c"
	prof record ./scopes
	labels_hold tenant
	build_library scopes -O0
	prof record --unwind later --label host=web1 ./late ./libwork.so
	labels_hold tenant
	same "$(samples 'map(.labels.host) | unique')" '["web1"]'
}

@test "scope labels are unread, not absent, when there is no stack copy to search" {
	need_sampling
	build labels/scopes
	ROTATE_MS=30 prof record --call-graph none ./scopes
	same "$(labels_in for_acme '[.labels, .labels_state]')" '[[{},"unread"]]'
	contains "$(prof report -s label:tenant 2>&1)" '(unread)'
}

@test "scope labels are found in perf's stack dumps" {
	need_sampling
	build labels/scopes
	perf record -q --no-buildid-cache -e cpu-clock:u -F 999 --call-graph dwarf -o prof.data ./scopes
	labels_hold tenant
}

@test "the Rust example's scope labels are read" {
	need_sampling
	rustc -O -C strip=symbols "$ROOT/Documentation/examples/scope_label.rs"
	prof record ./scope_label
	same "$(report '[.rows[:2][].keys[]]' -s label:tenant)" '["acme","globex"]'
}

@test "the header compiles cleanly as C and C++ with gcc and clang, and adds nothing that runs" {
	cat >use.c <<-'END'
		#include <prof/labels.h>
		PROF_DECLARE_INT(a); PROF_DECLARE_STR(b); PROF_DECLARE_ENUM(c); PROF_DECLARE_MAP(d);
		PROF_DEFINE_INT(a);
		PROF_DEFINE_STR(b);
		PROF_DEFINE_ENUM(c, "x", "y");
		PROF_DEFINE_MAP(d);
		PROF_DECLARE_INT(elsewhere);
		void use(const char *text, const struct prof_label *pairs);
		void use(const char *text, const struct prof_label *pairs)
		{
			PROF_SCOPE_STR("e", text); PROF_SCOPE_INT("f", 1);
			PROF_SET(a, 1); PROF_SET(b, "literal"); PROF_SET(c, 1); PROF_SET(d, pairs, 2);
			PROF_CLEAR(b); PROF_SET(elsewhere, 2);
		}
	END
	printf '#include <prof/labels.h>\nPROF_DEFINE_INT(elsewhere);\nint main(void) { PROF_SCOPE_INT("g", 1); return 0; }\n' >main.c
	for compiler in "gcc -std=c99" "clang -std=c11" "g++ -x c++ -std=c++11" "clang++ -x c++ -std=c++20"; do
		for level in -O0 -O2; do
			$compiler $level -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wcast-qual -Werror -I"$ROOT/lib/include" -c use.c main.c
			g++ use.o main.o
			./a.out
			same "$(nm -u use.o | grep -vE 'prof_|memcpy|_GLOBAL_OFFSET_TABLE_|_Unwind_Resume|__gxx_personality|__stack_chk|terminate|__cxa_begin_catch')" ''
			lacks "$(readelf -SW use.o)" init_array
		done
	done
}

# bats test_tags=guest
@test "thread labels of every type are right in threads and children, and none lingers" {
	need_root
	build labels/own
	prof record -F 3000 ./own
	labels_hold tenant
	labels_hold shard 1 -2
	labels_hold plan
	labels_hold request-id
	labels_hold long '"text that must not linger"' null
	same "$(labels_in for_nobody .labels)" '[{}]'
	same "$(samples 'map(select(.labels.tenant) | .tid) | unique | length')" 3
}

@test "thread labels survive strip, static linking, lld and clang" {
	need_root
	for compiler in "gcc -static" "gcc -static-pie" "gcc -no-pie" "clang -fuse-ld=lld -Wl,--gc-sections" "clang++ -x c++" musl-gcc; do
		$compiler -O2 -s -I"$ROOT/lib/include" -o own "$WORKLOADS/labels/own.c" -pthread
		ROTATE_MS=40 prof record ./own
		same "$compiler $(samples 'map(.labels | [.tenant, .plan, .shard, .["request-id"]]) | group_by(.) | map(select(length > 5)[0])')" \
			"$compiler "'[[null,null,null,null],["acme","acme",1,"acme"],["globex","globex",-2,"globex"]]'
	done
}

# bats test_tags=guest
@test "thread labels are read in a linked library, with every TLS model" {
	need_root
	for model in $(tls_models); do
		build_library own "$model"
		ROTATE_MS=60 prof record -F 3000 ./linked
		labels_hold tenant
	done
}

@test "thread labels are read in a dlopened library, static or dynamic, with glibc and musl" {
	need_root
	read -r classic descriptors _ < <(tls_models)
	for way in "gcc $classic" "gcc $descriptors" "gcc $descriptors -DBALLAST=8000" "musl-gcc $classic" "musl-gcc $descriptors"; do
		read -ra words <<<"$way"
		COMPILER=${words[0]} build_library variables "${words[@]:1}"
		ROTATE_MS=600 prof record --var-label tenant:str --var-label 'code:char[8]' ./late ./libwork.so
		LATE=1 labels_hold tenant
		LATE=1 labels_hold code '"acme"' '"globex"' '""'
	done
	build_library own "$descriptors" -fuse-ld=lld
	ROTATE_MS=600 prof record ./late ./libwork.so
	LATE=1 labels_hold tenant
}

@test "labels are read after an exec, behind a wrapper, and in a running process" {
	need_root
	build labels/own
	ROTATE_MS=700 prof record sh -c 'exec ./own'
	LATE=1 labels_hold tenant
	ROTATE_MS=60 prof record -F 3000 env ./own
	labels_hold tenant
	ROTATE_MS=60000 start setsid ./own
	eventually pgrep -P "$PID"
	end_with_test "$(pgrep -P "$PID")"
	prof record --tree "$PID" --duration 1 -F 3000
	labels_hold tenant
}

@test "a program's first sample has its labels even if it is in the kernel" {
	need_root
	build labels/zeros
	prof record -e cpu-clock -F 20 ./zeros
	same "$(labels_in read_zeros .labels.tenant)" '["acme"]'
}

@test "variables and markers are found in a process whose main thread has exited" {
	need_root
	build labels/orphaned
	start ./orphaned
	eventually grep -q '^State:.Z' "/proc/$PID/status"
	prof record -p "$PID" -e cpu-clock,%shop:tick --var-label shard:s32 --duration 0.5
	same "$(samples 'map(select(.labels.shard == 7).event) | unique')" '["%shop:tick","cpu-clock"]'
}

@test "Polar Signals labels of both ABIs are read, in the program and in a library" {
	need_root
	read -r _ descriptors _ < <(tls_models)
	for abi in 0 1; do
		build labels/polar -DABI=$abi
		ROTATE_MS=60 prof record -F 3000 ./polar
		labels_hold tenant
		build_library polar -DABI=$abi "$descriptors"
		ROTATE_MS=60 prof record -F 3000 ./linked
		labels_hold tenant
	done
	build labels/polar -DABI=2
	contains "$(ROTATE_MS=1 prof record ./polar 2>&1)" 'ABI version 2'
}

@test "Polar Signals labels are read in a multi-threaded Rust program" {
	need_root
	gcc -O2 -c "$WORKLOADS/labels/polar_shim.c"
	rustc --edition 2021 -O -C link-arg=polar_shim.o "$WORKLOADS/labels/polar.rs"
	prof record ./polar
	labels_hold tenant
}

@test "OpenTelemetry's thread context gives ids and attributes, named by the process context" {
	need_root
	build_library otel
	ROTATE_MS=600 prof record ./linked
	labels_hold tenant
	labels_hold route '"/a"' null
	labels_hold trace_id '"ac000000000000000000000000000001"' '"61000000000000000000000000000002"'
	labels_hold span_id '"000000000000000a"' '"000000000000000b"'
	same "$(labels_in for_acme '.labels["service.name"]')" '["shop"]'
}

# bats test_tags=guest
@test "variables become labels: thread-local, static and global" {
	need_root
	build labels/variables
	prof record --var-label tenant:str --var-label id=shard:s16 --var-label 'code:char[8]@variables' --var-label version:f64 ./variables
	labels_hold tenant
	labels_hold id 1 -2 0
	labels_hold code '"acme"' '"globex"' '""'
	labels_hold version 1.5 1.5 1.5
}

@test "a list of variables may have comments, CRLF and a byte-order mark, and errors give the line" {
	need_root
	build labels/variables
	printf '\xef\xbb\xbf# who\r\n\r\n  tenant : str  # inline\r\n\tid = shard:s16' >windows
	printf 'tenant:str\rid=shard:s16\r' | iconv -t UTF-16 >wide
	for list in windows wide; do
		ROTATE_MS=20 prof record --var-labels $list ./variables
		same "$(labels_in for_acme .labels)" '[{"id":1,"tenant":"acme"}]'
	done
	printf '# one\n\nshard\n' >bad
	refuses 2 "'bad': line 3: bad variable label 'shard': it has no type" record --var-labels bad true
	refuses 2 'names no variable' record --var-labels /dev/null true
	refuses 1 "cannot read 'absent'" record --var-labels absent true
	contains "$(ROTATE_MS=1 prof record --var-label tenent:str ./variables 2>&1)" "no variable 'tenent' was found"
	contains "$(ROTATE_MS=1 prof record --var-label shard:u64 ./variables 2>&1)" "'shard' has 2 bytes"
}

# bats test_tags=guest
@test "labels over the limits are marked and cut at a character boundary, and garbage gives unread labels" {
	need_root
	build labels/limits
	prof record ./limits
	same "$(labels_in most '[.labels_state, (.labels | length), (.labels | to_entries[0][] | length)]')" '[["complete",64,64,256]]'
	same "$(labels_in too_many '[.labels_state, (.labels | length)]')" '[["cut",64]]'
	same "$(labels_in longest '[.labels_state, (.labels.text | length)]')" '[["complete",256]]'
	for function in too_long too_long_in_scope; do
		same "$(labels_in $function '[.labels_state, .labels.text[254:]]')" '[["cut","v..."]]'
	done
	for function in wild_pointer huge_count wild_entry half_written; do
		same "$function $(labels_in $function '[.labels_state, .labels]')" "$function "'[["unread",{}]]'
	done
	same "$(labels_in nameless_enum .labels)" '[{"phase":7}]'
	prof script | iconv -f UTF-8 -t UTF-8 >/dev/null
}

# hits_have_labels [WRAPPER...]
hits_have_labels() {
	cat >hits.c <<-'END'
		#include <prof/labels.h>
		#include <sys/sdt.h>
		#include <unistd.h>
		PROF_DEFINE_INT(turn);
		int main(void) {
			for (int i = 0; i < 300; i++) {
				if (i == 100) usleep(10000);
				PROF_SET(turn, i);
				STAP_PROBE1(shop, tick, i);
			}
		}
	END
	gcc -O2 -I"$ROOT/lib/include" -o hits hits.c
	prof record -e %shop:tick "$@" ./hits
	# On arm64, labels may be unread until the first sleep, but not silently absent.
	local excused=0
	[ "$(machine)" != aarch64 ] || excused=100
	same "$(samples "map(select(.labels.turn == .args.arg1 or (.args.arg1 < $excused and .labels_state == \"unread\"))) | length")" 300
}

@test "a marker's hits carry the thread's labels" {
	need_root
	hits_have_labels env
}

@test "hits keep their labels after another thread or process has exited" {
	need_root
	# strace forks children that exit at once, to test what the kernel can do.
	hits_have_labels strace -o /dev/null
}

@test "without the privilege, recording goes on and one line says what to grant" {
	need_user_sampling
	build labels/own
	ROTATE_MS=50 run as_user prof record ./own
	same "$status" 0
	same "$(grep -c 'thread labels in .*own.* cannot be read.*CAP_BPF' <<<"$output")" 1
	same "$(labels_in for_acme '[.labels, .labels_state]')" '[[{},"unread"]]'
	same "$(report '[.rows[] | select(.labels_unread)] | length' -s label:tenant)" 1
}

@test "CAP_BPF and CAP_PERFMON are enough" {
	need_root
	build labels/own
	as_user true
	ROTATE_MS=60 setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon .bin/prof record -F 3000 ./own
	labels_hold tenant
}

@test "the label program is loaded only for a program that has labels" {
	need_root
	build labels/own
	programs() { grep -l '^prog_type:' /proc/"$1"/fdinfo/* | wc -l; }
	start "$PROF" record -o plain.data sleep 60
	eventually test -e plain.data
	same "$(programs "$PID")" 3 # the heads of the two chains, and one for kernel names
	kill "$PID"
	wait "$PID"
	start "$PROF" record -o labelled.data -- env ROTATE_MS=1 sh -c './own; exec sleep 60' ./own
	eventually test -e labelled.data
	same "$(programs "$PID")" 4
	kill "$PID"
	wait "$PID"
}

@test "the default report lists the keys, and rows without a key make the shares add up" {
	need_sampling
	build labels/scopes
	prof record --label run=7 --label build=007 ./scopes
	run prof report
	contains "$output" '-s label:tenant'
	[[ $output =~ %\ +[0-9]+\ \ globex ]]
	contains "$output" '(none)'
	# Now and then a sample lands in the scope that longjmp is about to leave.
	same "$(report '[([.rows[].self] | add) == .period, ([.rows[].keys[]] - ["abandoned"] | unique)]' -s label:tenant)" '[true,[null,"acme","globex"]]'
	same "$(samples 'map(.labels | [.run, .build]) | unique')" '[[7,"007"]]'
	same "$(by_key label:tenant --where 'label:shard<0' --where stack~for_ | jq -c keys)" '["globex"]'
	same "$(by_key label:tenant --where label:tenant --where stack~for_ --rewrite 'label:tenant=s/^(.).*/\1-corp/' | jq -c keys)" '["a-corp","g-corp"]'
}
