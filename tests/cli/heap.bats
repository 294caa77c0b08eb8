#!/usr/bin/env bats
# --heap: who allocates, and who leaks.
load helpers
load screen

MIB=1048576
FORMS=(malloc calloc realloc resizing aligned_alloc memalign posix_memalign new new_array new_aligned)

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build heap/blocks -std=c++17
}

use_blocks() {
	cp "$BATS_FILE_TMPDIR/blocks" .
	export TMPDIR=$TEST_DIR
}

jemalloc() {
	JEMALLOC=$(gcc -print-file-name=libjemalloc.so.2)
	[ -e "$JEMALLOC" ] || skip "needs libjemalloc2"
}

# weighs EVENT FUNCTIONS BYTES: each row is within five standard errors of that, for 64 KiB between samples.
weighs() {
	local rows name bytes
	rows=$(report .rows --only-event "$1" --no-inline)
	for name in $2; do
		bytes=$(jq "map(select(.keys.sym == \"$name\").self) | add // 0" <<<"$rows")
		between "$bytes" "$3 - 5 * ($3 * 65536 | sqrt)" "$3 + 5 * ($3 * 65536 | sqrt)" || { echo "$1 of $name" >&2; return 1; }
	done
}

forms_hold() {
	weighs heap-alloc "${FORMS[*]/#/by_} by_handing_over" $((16 * MIB))
	weighs heap-live "${FORMS[*]/#/by_}" $((4 * MIB))
	weighs heap-live by_handing_over 0
	at_least "$(report '.complete_stacks / .samples' --only-event heap-alloc)" 0.99
}

# attach_to COMMAND MODE [OPTION]: records the whole of a mode of a workload that is already running.
attach_to() {
	[ -e go ] || mkfifo go
	exec 5<>go
	start sh -c "exec env $1 $2 wait <go"
	eventually grep -q pipe_read "/proc/$PID/wchan"
	prof record "${3:---heap=64K}" -m 128M -p "$PID" -- sh -c "echo >go; while grep -qs '^State:.[^Z]' /proc/$PID/status; do sleep 0.05; done" 2>err
}

sizes_hold() {
	prof record --heap=64K -m 128M ./blocks sizes
	weighs heap-alloc 'size_16 size_1k size_64k' $((64 * MIB))
	weighs heap-live 'size_16 size_1k size_64k' $((16 * MIB))
	same "$(report '.rows[0] | [.keys.sym, .self]' --only-event heap-live)" "[\"size_64m\",$((256 * MIB))]"
	same "$(prof record --heap=64K -m 128M ./blocks forms)" caught
	forms_hold
}

@test "allocated and leaked bytes are right for every size and form, with glibc" {
	need_root
	use_blocks
	sizes_hold
}

@test "the same with jemalloc" {
	need_root
	need_plain_build
	use_blocks
	jemalloc
	LD_PRELOAD=$JEMALLOC sizes_hold
}

@test "an ordinary user gets the same through a watchpoint" {
	need_user_sampling
	need_x86_64
	use_blocks
	as_user prof record --heap=1M ./blocks trend
	between "$(report '.rows[0].self' --only-event heap-live --where sym=remember_session)" 2e7 1.1e8
	between "$(report '.period' --only-event heap-live --where sym=fill_cache)" 1 6e7
	between "$(report '.period' --only-event heap-alloc --where sym=fill_cache)" 1.5e8 3.5e8
}

@test "a leak is seen to grow, and a cache to level off, up to the end of --time" {
	need_root
	use_blocks
	prof record --heap=16K ./blocks trend
	same "$(report '.rows[:2] | map([.keys.sym, .trend, .growth[-1] == .self])' --only-event heap-live)" \
		'[["remember_session","growing",true],["fill_cache","level",true]]'
	run -0 prof report --only-event heap-live
	[[ $output == *'+/-'*'growing'*remember_session*'level'*fill_cache* ]]
	same "$(report .period --only-event heap-live --where sym=remember_session --time 40%,50%)" \
		"$(report .period --only-event heap-alloc --where sym=remember_session --time 0%,50%)"
	between "$(report .period --only-event heap-live --where sym=fill_cache --time ,50%)" 2.5e7 2.7e7
}

@test "children are followed through fork and exec, and live bytes are split by label" {
	need_root
	use_blocks
	prof record --heap=64K -m 128M ./blocks forks
	weighs heap-alloc by_calloc $((16 * MIB))
	weighs heap-live by_calloc 0
	weighs heap-alloc by_realloc $((16 * MIB))
	weighs heap-live by_realloc 0
	between "$(report '.rows | map({(.keys["label:tenant"] // "none"): .self}) | add | .acme / .globex' \
		--only-event heap-live -s label:tenant)" 1.4 8
}

@test "a static program is probed, and so is a running one with either allocator" {
	need_root
	need_plain_build
	use_blocks
	build heap/blocks -std=c++17 -static -o static
	run -0 prof record --heap=64K -m 128M ./static forms
	contains "$output" "'static' is linked statically"
	contains "$output" 'each allocation will cost the target about'
	forms_hold
	contains "$(prof record --heap sh -c './sta""tic; true' 2>&1)" "'static' is linked statically, so its allocations are missing"

	jemalloc
	attach_to ./blocks forms
	forms_hold
	attach_to "LD_PRELOAD=$JEMALLOC ./blocks" forms
	forms_hold
}

# own_samples_hold ALLOCATOR: the recording of "blocks rounded" is from that allocator's samples.
own_samples_hold() {
	contains "$(cat err)" "uses $1's own samples, one for every 65.5 kB allocated"
	lacks "$(cat err)" 'will cost the target'
	forms_hold
	# A process that exits before prof has read its size classes gets a warning, but 17 is still right.
	weighs heap-alloc size_17 $((16 * MIB))
}

@test "jemalloc's own samples are used if they are on, in a command that contains it and a running process" {
	need_root
	need_plain_build
	[ -e "$(gcc -print-file-name=libjemalloc.a)" ] || skip "needs libjemalloc-dev"
	build heap/blocks -std=c++17 -l:libjemalloc.a
	prof record --heap -m 128M env MALLOC_CONF=prof:true,lg_prof_sample:16 ./blocks rounded 2>err
	own_samples_hold jemalloc
	MALLOC_CONF=prof:true,lg_prof_sample:16 prof record --heap -m 128M ./blocks retuned 2>err
	weighs heap-alloc by_malloc $((16 * MIB))
	contains "$(cat err)" "jemalloc's sampling rate has changed"
	attach_to 'MALLOC_CONF=prof:true,lg_prof_sample:16 ./blocks' tenants --heap
	contains "$(cat err)" "jemalloc's own samples"
	weighs heap-live by_malloc $((16 * MIB))
	between "$(report .period --only-event heap-alloc --where label:tenant=globex)" 1.1e7 2.3e7
	lacks "$(cat err)" 'samples the same bytes again'
	start env MALLOC_CONF=prof:true sh -c './blocks none wait <go; true'
	eventually pgrep -P "$PID" -x blocks >child
	end_with_test "$(<child)"
	eventually grep -q pipe_read "/proc/$(<child)/wchan"
	run -0 prof record --heap --tree "$PID" --duration 0.1
	contains "$output" "jemalloc's own samples, one for every 524 kB"
	contains "$output" "some of the target's processes do not have the jemalloc of 'blocks'"
	echo >go
	wait "$PID"
	attach_to 'MALLOC_CONF=prof:true,prof_active:false ./blocks' none --heap
	contains "$(cat err)" 'start the target with MALLOC_CONF=prof:true,prof_active:true'
}

@test "so are tcmalloc's, in a stripped library" {
	need_root
	need_plain_build
	use_blocks
	local library
	library=$(gcc -print-file-name=libtcmalloc.so.4)
	[ -e "$library" ] || skip "needs libgoogle-perftools4"
	attach_to "TCMALLOC_SAMPLE_PARAMETER=65536 LD_PRELOAD=$library ./blocks" rounded --heap
	own_samples_hold tcmalloc
	contains "$(cat err)" 'samples the same bytes again in each new thread'
	lacks "$(cat err)" 'allocations are missing'
	attach_to "TCMALLOC_SAMPLE_PARAMETER=65536 LD_PRELOAD=$library ./blocks" none
	contains "$(cat err)" 'used only for --heap without BYTES'
	attach_to "TCMALLOC_SAMPLE_PARAMETER=65536 /usr/bin/python3 -c 'import ctypes; ctypes.CDLL(\"$library\"); input()'" none --heap
	contains "$(cat err)" 'probes every call'
	attach_to "LD_PRELOAD=$library ./blocks" none
	contains "$(cat err)" 'start the target with TCMALLOC_SAMPLE_PARAMETER='
}

@test "a child built with AddressSanitizer runs, and Python's development mode gets a warning" {
	need_sampling
	need_x86_64
	need_plain_build
	echo 'int main(void) { return 0; }' | gcc -x c -fsanitize=address -o sanitized - || skip "needs GCC's libasan"
	./sanitized || skip "needs a kernel on which AddressSanitizer works"
	prof record --heap sh -c './sani""tized && touch ran'
	[ -e ran ]
	contains "$(must prof record --heap /usr/bin/python3 -X dev -c pass 2>&1)" PYTHONMALLOC=malloc
	prof export --time 50%, -o cut.data
	contains "$(prof report cut.data 2>&1)" 'heap-live lacks the blocks'
}

@test "--max-overhead takes the probes out of an allocator" {
	need_root
	build bench/allocating -static
	run -0 prof record --heap --max-overhead 20 ./allocating 300
	contains "$output" "heap-live is as it was when the allocator's probes were removed"
}

go_heap_holds() {
	need_root
	CGO_ENABLED=0 "$1" build -trimpath -o leak "$WORKLOADS/heap/leak.go"
	prof record --heap ./leak own.pprof
	own() { go tool pprof -top -unit=B -sample_index="$2" "$1" 2>/dev/null | awk -v f="$3" '$6 == f { print $1 + 0; n++ } END { if (!n) print 0 }'; }
	# What the runtime allocates as it starts a collection is charged to its caller only by prof.
	prof export --frames mixed --where 'stack!~runtime.gcStart' -o ours.pprof
	for index in alloc_space alloc_objects inuse_space inuse_objects; do
		between "$(own ours.pprof $index main.remember) / $(own own.pprof $index main.remember)" 0.99 1.01
	done
	between "$(report .period --only-event heap-alloc --where sym=main.churn)" 2e8 3.4e8
	between "$(report .period --only-event heap-live --where sym=main.churn)" 0 2e6
}

@test "Go's own samples give the figures of Go's own profile" {
	command -v go >/dev/null || skip "needs Go"
	go_heap_holds go
}

@test "the same with Go 1.26" {
	command -v go >/dev/null || skip "needs Go"
	toolchain go1.26
	go_heap_holds "$TOOLCHAIN/bin/go"
}

@test "a leak through a Python list has its line, and programs give the same output" {
	need_root
	use_blocks
	printf '%s\n' 'import os' 'sessions = []' 'def remember(i):' '    sessions.append("x" * 100 + str(i))' \
		'for i in range(400000):' '    remember(i)' '    "y" * 1000 + str(i)' 'print(len(sessions), flush=True)' 'os._exit(0)' >leak.py
	same "$(prof record --heap /usr/bin/python3 leak.py)" 400000
	same "$(report '.rows[0].keys.srcline' --only-event heap-live -s srcline)" "$PWD/leak.py:4"
	between "$(report '.rows[0].self' --only-event heap-live -s srcline)" 4e7 1e8
	same "$(prof record --heap clang -O2 -S -o - "$WORKLOADS/jit.c" | cksum)" "$(clang -O2 -S -o - "$WORKLOADS/jit.c" | cksum)"
	at_least "$(report .samples --only-event heap-alloc)" 5
	# Python is C, so the C++ operators of this library are not among the program's own.
	echo 'extern "C" long count() { return *new long(42); }' | g++ -shared -fPIC -x c++ -o libcount.so -
	same "$(prof record --heap /usr/bin/python3 -c 'import ctypes; print(ctypes.CDLL("./libcount.so").count())')" 42
}

@test "PostgreSQL gives the same output" {
	need_user_sampling
	need_x86_64
	local bin=/usr/lib/postgresql/15/bin
	[ -x $bin/postgres ] || skip "needs Debian's postgresql-15"
	export TMPDIR=$TEST_DIR
	as_user $bin/initdb -D data -A trust --no-sync >/dev/null
	echo "select md5(string_agg(md5(n::text), '' order by md5(n::text))) from generate_series(1, 50000) n" >query
	as_user $bin/postgres --single -D data -c fsync=off postgres <query >plain
	as_user prof record --heap=64K $bin/postgres --single -D data -c fsync=off postgres <query >profiled
	contains "$(cat plain)" 'md5 = "'
	cmp plain profiled
	at_least "$(report .period --only-event heap-alloc)" 3e6
}

@test "the program runs on if prof is killed" {
	need_root
	use_blocks
	mkfifo go
	exec 5<>go
	start "$PROF" record --heap=4K sh -c 'echo >started; read -r _ <go; ./blocks forms >said'
	eventually test -e started
	kill -KILL "$PID"
	echo >go
	eventually grep -qs caught said
	prof record true # which removes the probes that were left
}

@test "every view and export has both events" {
	need_root
	use_blocks
	prof record -o old.data --heap=16K ./blocks tenants
	prof record --heap=16K ./blocks trend
	same "$(prof_json diff old.data prof.data --only-event heap-live | jq -c '.events[0].rows[0] | [.keys.sym, .verdict]')" \
		'["remember_session","up"]'
	contains "$(prof export --format folded --only-event heap-live 2>&1)" 'remember_session '
	lacks "$(must prof export --format folded --only-event heap-alloc)" 'prof_heap'
	for format in pprof speedscope perfetto otlp flamegraph; do
		prof export --format "$format" -o out
	done
	same "$(samples 'map(.args.size) | unique' --only-event heap-live --where sym=remember_session --frames mixed)" '[65536]'
	contains "$(prof annotate --only-event heap-live remember_session 2>&1)" 'keep(malloc(64 << 10))'
	between "$(report .period --only-event heap-live old.data prof.data) / ($(report .period --only-event heap-live old.data) + $(report .period --only-event heap-live))" 1 1

	# The live heap is not added up from one interval to the next.
	run -0 prof top --heap=16K --stdio -d 0.2 --only-event heap-live ./blocks trend
	between "$(awk '/fill_cache/ { bytes = $3 } END { print bytes }' <<<"$output")" 25 27
	open_screen report --only-event heap-live
	shows Bytes remember_session
}

@test "what --heap cannot see is refused or named" {
	need_root
	use_blocks
	refuses 2 'write --heap=64K' record --heap=lots true
	refuses 2 'use -p or --tree' record --heap -C 0 true
	build bench/allocating -static -s
	refuses 1 'cannot see its allocator' record --heap ./allocating
	contains "$(prof record --heap true 2>&1)" 'no allocation was sampled'
	chmod u+s blocks
	run -1 as_user prof record --heap ./blocks
	contains "$output" "'blocks' is set-uid or set-gid"
	mkdir -m 777 "unsafe" unsafe/prof-0
	TMPDIR=$PWD/unsafe refuses 1 'set TMPDIR to another folder' record --heap true
}
