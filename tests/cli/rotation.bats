#!/usr/bin/env bats
# Leaving prof running: rotated files, the flight recorder, clock times and releasing what is unused.
# shellcheck disable=SC2016 # jq and the inner shells expand them
load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build record/spike
	! can_sample || "$PROF" record -q --rotate 300ms -o run/ ./spike 2500
}

use_run() {
	need_sampling
	cp -a "$BATS_FILE_TMPDIR/run" "$BATS_FILE_TMPDIR/spike" .
	FILES=(run/*)
}

files_in() { find "$1" -type f -name 'prof.data.*Z' | wc -l; }
has_files() { [ "$(files_in "$1")" -ge "$2" ]; }
start_of() { prof_json report "$@" | jq -r .start; }

@test "rotated files have every hit once, and each stands alone" {
	need_root
	use_run
	prof record -e 'cpu-clock,%spike:request(n=arg1)' --rotate 200ms -o hits/ ./spike 2000
	at_least "$(files_in hits)" 4
	same "$(samples 'map(.labels.n) == [range(2000)]' --only-event %spike:request hits)" true
	rm -r spike cache
	local file sum=0
	for file in hits/*; do
		same "$(samples 'map(select(names | index("main") | not)) | length' --only-event %spike:request "$file")" 0
		sum=$((sum + $(report .samples --only-event %spike:request "$file")))
	done
	same "$sum" 2000
	between "$(report '.period + .unsampled' hits)" 1.9e9 6e9
}

@test "each file has the names of its JIT code, which the runtime wrote only once" {
	need_sampling
	cat >jit.py <<-'END'
		import ctypes, mmap, os, platform, time
		code = bytes.fromhex("554889e5ffd75dc3" if platform.machine() == "x86_64" else "fd7bbfa9fd03009100003fd6fd7bc1a8c0035fd6")
		page = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, 7)
		page.write(code)
		address = ctypes.addressof(ctypes.c_char.from_buffer(page))
		with open(f"/tmp/perf-{os.getpid()}.map", "w") as names:
		    print(f"{address:x} 20 compiled", file=names)
		def spin():
		    while time.process_time() < 1.5: sum(range(9999))
		ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address)(ctypes.CFUNCTYPE(None)(spin))
		time.sleep(1)
		os.unlink(names.name)
	END
	local mode
	for mode in live later; do
		prof record -F 199 --unwind $mode --rotate 400ms -o $mode/ /usr/bin/python3 jit.py
		same "$(samples 'map(select(.stack | any(.kind == "jit" and .function != "compiled"))) | length' $mode)" 0
		at_least "$(report '.rows | length' -s file --where stack=compiled $mode)" 3
	done
}

@test "--keep deletes the oldest files of its own run, and no others" {
	use_run
	echo mine >run/prof.data.20200101T000000.000Z
	local before
	before=$(files_in run)
	prof record --rotate 100ms --keep 2 -o run ./spike 1500
	same "$(files_in run)" $((before + 2))
	prof record --rotate 1K --keep 3KB -F 4k -o sized/ ./spike 3500 2>said
	grep -qE 'wrote ([3-9]|[0-9]{2,}) files' said
	between "$(files_in sized)" 1 3
	prof record --switch-output=200ms --keep 300ms -o aged/ ./spike 2000
	between "$(files_in aged)" 1 4
}

@test "on a full disk, --keep makes room, and otherwise prof stops with the remedy" {
	use_run
	need_namespaces
	mkdir small
	cat >fill <<-END
		mount -t tmpfs -o size=40k none small
		echo mine >small/other
		"$PROF" record --rotate 100ms --keep 1000 -o small ./spike 3000 2>kept
		echo \$? >status
		cp -a small first
		rm small/prof.data.*
		"$PROF" record --rotate 100ms -o small ./spike 3000 2>stopped
		echo \$? >>status
		cp -a small second
	END
	unshare -rm sh fill 3>&-
	same "$(xargs <status) $(cat first/other)" "0 1 mine"
	contains "$(cat kept)" "the disk was full, so the oldest files of this run were deleted early"
	lacks "$(prof report --stdio first 2>&1)" damaged
	contains "$(cat stopped)" "make room, or give --keep"
}

@test "a trigger catches a spike at a random time, in one small file" {
	need_root
	use_run
	local slow=$((1500 + RANDOM % 1000)) files
	prof record --last 1s --span func:handle --trigger 'duration>590ms' -o caught/ ./spike 4500 $slow 2>said
	files=(caught/*)
	same "${#files[@]}" 2
	contains "$(cat said)" "duration>590ms: "
	at_least "$(report .samples --only-event cpu-clock --where stack=rebuild_index "${files[0]}")" 100
	same "$(samples 'map(.period > 59e7) | [(map(select(.)) | length), last]' --only-event func:handle "${files[0]}")" '[1,false]'
	same "$(report .samples --where stack=rebuild_index "${files[1]}")" 0
	between "$(stat -c %s "${files[0]}")" 1000 100000
	prof record --last 1s -e cpu-clock,%spike:rebuild --trigger %spike:rebuild -o marked/ ./spike 1000 300 2>said
	contains "$(cat said)" "%spike:rebuild: "
}

@test "dumps are rate-limited, and never repeat a sample" {
	need_root
	use_run
	SECONDS=0
	prof record --last 1s -e '%spike:request(n=arg1)' --trigger 'label:n>=0' -o dumps/ ./spike 2500
	between "$(files_in dumps)" 2 $((SECONDS + 3))
	same "$(samples 'map(.labels.n) == [range(2500)]' dumps)" true
}

@test "--last writes nothing until SIGUSR2, which also rotates" {
	use_run
	for option in --overwrite --switch-output; do
		rm -rf out
		start "$PROF" record $option -o out/ sh -c 'touch out/started; exec ./spike 600000'
		eventually test -e out/started
		[ $option != --overwrite ] || same "$(files_in out)" 0
		local before
		before=$(files_in out)
		kill -USR2 "$PID"
		eventually has_files out $((before + 1))
		kill -TERM "$PID"
		wait "$PID"
		same "$(files_in out)" 2
		lacks "$(prof report --stdio out 2>&1)" incomplete
	done
}

@test "--time takes clock times and dates, and opens only the files that it needs" {
	use_run
	local from to expected spelling
	from=$(start_of "${FILES[-3]}") to=$(start_of "${FILES[-2]}")
	expected=$(report .samples "${FILES[-3]}")
	at_least "$expected" 10
	for spelling in "$from,$to" "${from#*T},${to#*T}" "${from/T/ }, ${to#*T}" \
		"$(date -d "$from" +%T.%N),$(date -d "$to" +%T.%N)"; do
		between "$(report .samples --time "$spelling" run)" $((expected - 2)) $((expected + 2))
	done
	between "$(TZ=XXX-5:30 report .samples --time "$(TZ=XXX-5:30 date -d "$from" +%T.%N),$to" run)" $((expected - 2)) $((expected + 2))
	LSAN_OPTIONS=detect_leaks=0 strace -f -e trace=openat -o calls "$PROF" report --time "$(start_of "${FILES[-1]}")," run >/dev/null 2>&1
	contains "$(cat calls)" "${FILES[-1]}"
	lacks "$(cat calls)" "${FILES[0]}"
	# Offsets and percentages count in the whole run, not in each file.
	same $(($(report .samples --time 0%,50% run) + $(report .samples --time 50%,100% run))) "$(report .samples run)"
	same "$(report '.rows | length' -s file --time +0s,+100ms run)" 1
	contains "$(prof report --stdio run)" "# It started at $(date -d "$(start_of run)" -Is)."
}

@test "a clock time that is ambiguous, or outside the recording, is refused with the range" {
	use_run
	local first
	first=$(start_of run)
	refuses 2 "the recording runs from $(date -d "$first" -Is)" report run --time 2020-01-01,2020-01-02
	refuses 2 "the recording runs from" report run --time "$(date -d '+3 hours' +%R),$(date -d '+4 hours' +%R)"
	cp "${FILES[0]}" "run/prof.data.$(date -u -d '-2 days' +%Y%m%dT%H%M%S.000Z)"
	refuses 2 "is ambiguous, as the recording runs from $(date -d '-2 days' +%F)" report run --time "$(date +%R),"
	TZ=CET-1CEST,M3.5.0,M10.5.0/3 refuses 2 "add its zone" report run --time 2026-10-25T02:30,
	for text in 25:00 12:5x 2027-02-30 2027-01-02,2027-01-01; do refuses 2 "bad time range" report run --time $text; done
	refuses 2 "choose times with --time" report run --where time=1
}

@test "-s time has a row for each interval, in order" {
	use_run
	same "$(report '[(.rows | map(.samples) | add) == .samples, (.rows | map(.keys.time) | . == sort)]' -s time run)" '[true,true]'
	between "$(report '.rows | length' -s time run)" 5 25
	contains "$(prof report -s time,sym run)" " Interval "
	local from to count
	read -r from to count < <(report '"\(.rows[1].keys.time) \(.rows[2].keys.time) \(.rows[1].samples)"' -s time --time-quantum 500ms run)
	same "$(report .samples --time "$from,$to" run)" "$count"
}

@test "export --format prof cuts out the chosen samples, and nothing of the others" {
	need_root
	use_run
	prof record -e 'cpu-clock,%spike:request(n=arg1)' --rotate 300ms -o hits/ ./spike 1000 900
	prof export --where 'label:n<100' -o cut.data hits
	same "$(prof_json script cut.data | cksum)" "$(prof_json script --where 'label:n<100' hits | cksum)"
	same "$(samples length cut.data)" 100
	prof export --format prof --only-event cpu-clock --time +200ms,+400ms hits >cut.data
	same "$(prof_json report cut.data | jq -c '[.events[].name, .duration_ns <= 2e8]')" '["cpu-clock",true]'
	same "$(report .samples cut.data)" "$(report .samples --time +200ms,+400ms hits)"
	refuses 2 "a recording keeps samples as they are" export -s comm -o cut.data hits
}

@test "a block that is freed in a later file is not live" {
	need_root
	echo '#include <stdlib.h>
		#include <unistd.h>
		void *volatile block;
		__attribute__((noinline)) void borrow(void) { block = malloc(50 << 20); }
		__attribute__((noinline)) void keep(void) { block = malloc(60 << 20); }
		int main(void) { borrow(); sleep(1); free(block); keep(); sleep(1); }' | gcc -O1 -x c -o holder -
	TMPDIR=$TEST_DIR prof record --heap --rotate 200ms -o heap/ ./holder
	same "$(report '[.rows[] | select(.self > 1e7) | .keys.sym]' --only-event heap-live heap)" '["keep"]'
	prof export -o cut.data --where sym!=main heap
	same "$(report '[.rows[] | select(.self > 1e7) | .keys.sym]' --only-event heap-live cut.data)" '["keep"]'
}

# By inode, since prof's own mount of tracefs also shows as a link to "/".
holds_no_root() { [ -z "$(find -L "/proc/$1/fd" -maxdepth 1 -samefile /)" ]; }

@test "binaries and containers that have gone are released, and later ones get their own names" {
	use_run
	need_namespaces
	build record/split
	mkfifo go
	exec 5<>go
	start "$PROF" record sh -c 'for i in $(seq 140); do cp spike gone-$i; unshare -rm ./gone-$i 3; done
		sleep 1; rm gone-*; touch done; read -r _ <go; for i in $(seq 5); do cp split new-$i; ./new-$i 20; done'
	eventually test -e "done"
	eventually sh -c "! grep -q /gone- /proc/$PID/maps"
	eventually holds_no_root "$PID"
	echo >&5
	wait "$PID"
	same "$(samples 'map(select(.comm | test("^new-")) | names[] | select(. == "handle" or . == "three")) | unique')" '["three"]'
	same "$(samples 'map(select(.comm | test("^gone-")) | names[] | select(. == "handle" or . == "three")) | unique')" '["handle"]'
}

@test "any number of workers gives the same stacks" {
	need_sampling
	prof record -F 5k --unwind later /usr/bin/python3 -c 'import json; [json.loads(json.dumps([[i] for i in range(999)])) for _ in range(999)]'
	same "$(prof_json script --workers 4 | cksum)" "$(prof_json script --workers 1 | cksum)"
	command -v perf >/dev/null || skip "needs perf"
	HOME=$PWD perf record -q -N -F 5000 -m 16M --call-graph dwarf,8192 "$BATS_FILE_TMPDIR/spike" 500
	same "$(prof_json script --workers 4 perf.data | cksum)" "$(prof_json script --workers 1 perf.data | cksum)"
}

@test "a default rate that prof cannot keep up with is lowered, with a warning" {
	need_sampling
	echo '#include "spin.h"
		static KEEP int down(int n) { if (n) return down(n - 1) + 1; SPIN_MS(600000); return 0; }
		int main(void) { return down(3900); }' | gcc -O1 -I"$WORKLOADS" -x c -o deep -
	start ./deep
	local deep=$PID
	start "$PROF" record --unwinder libunwind -p "$deep" 2>said
	eventually grep -q 'faster than prof could unwind them, so it lowered the rate' said
}

@test "options that make no sense are refused before the command runs" {
	need_sampling
	refuses 2 "give a time of at least 100ms, such as 10m, or a size" record --rotate 10 touch ran
	refuses 2 "choose one" record --rotate 1m --last 1m touch ran
	refuses 2 "add one of those" record --keep 3 touch ran
	refuses 2 "as in --last 30s" record --trigger comm=a touch ran
	refuses 2 "as in --span" record --last 1m --trigger 'duration>1ms' touch ran
	refuses 2 "finished recording" record --last 1m --trigger 'duration>p99' touch ran
	refuses 2 "add it with -e" record --last 1m --trigger %a:b touch ran
	refuses 2 "name a file or a folder with -o" record --rotate 1m -o - touch ran
	refuses 1 "choose another place with -o" record --last 1m -o nowhere/prof.data touch ran
	seq -f 'v%.0f:u64' 200000 >variables
	refuses 2 "at most 1024 variables" record --var-labels variables touch ran
	[ ! -e ran ]
}

@test "the systemd unit's options are accepted" {
	use_run
	local words
	read -ra words < <(sed -n 's/^Environment="PROF_OPTIONS=\(.*\)"/\1/p' "$ROOT/Documentation/examples/prof.service")
	prof record "${words[@]}" -o unit/ ./spike 200
	same "$(files_in unit)" 1
}
