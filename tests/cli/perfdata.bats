#!/usr/bin/env bats
load helpers
load inputs

need_public_files() {
	PUBLIC=$ROOT/../shared/perf-data
	[ -d "$PUBLIC" ] || skip "needs the public perf.data files in ../shared/perf-data"
}

counts() {
	prof_json report "$@" | jq -r '[.events[] | "\(.name) \(.samples)"] | join(", ")'
}

record_named() {
	need_sampling
	build named -DHOT=original
	perf_record --call-graph dwarf "$@" ./named 150 >/dev/null
}

# same_frames COMMAND...: prof and perf agree on 99.9% of the stacks that perf finishes.
same_frames() {
	local finished agreed
	need_sampling
	perf_record -N -F 199 --call-graph dwarf,65528 -- "$@" >/dev/null
	read -r finished agreed < <(/usr/bin/python3 "$BATS_TEST_DIRNAME/compare_frames.py" "$PROF" perf.data)
	at_least "$finished" 100
	at_least "$agreed / $finished" 0.999
}

@test "public perf.data files give their known counts, in time order, from a file or a pipe" {
	need_public_files
	while read -r file expected; do
		same "$(counts -i "$PUBLIC/$file.data")" "$expected"
		same "$(counts -i - < <(cat "$PUBLIC/$file.data"))" "$expected"
		same "$(samples 'map(.time_ns) | . == sort' -i "$PUBLIC/$file.data")" true
	done <<-END
		callgraph-3.8 cycles 1768
		i686-3.4 cycles 147, instructions 155, cache-references 116, cache-misses 89, branches 95, branch-misses 101
		armv7-3.14 cycles 700
		lost-samples-4.4 cycles:pp 97, instructions:pp 80, branch-instructions:pp 14
		branch-4.14 cycles:ppp 13
		pipe-group-6.8 cycles:u 11, instructions:u 10
		pipe-tracepoint probe_untitled1:main 1
		zstd-dwarf-sched-5.18 cycles 233, sched:sched_switch 9
		group-read-dwarf-6.6 cycles 34, instructions 34
		arm64-zstd-6.5 cycles:P 8
		pipe-zstd2-dwarf-6.16 cycles:P 547
	END
}

@test "lost samples are charged to their own events" {
	need_public_files
	same "$(prof report --format json -i "$PUBLIC/lost-samples-4.4.data" 2>/dev/null |
		jq -c '[.events[].lost]')" '[1,0,1]'
	lacks "$(must prof script -i "$PUBLIC/lost-samples-4.4.data" --only-event 'instr*' 2>&1 >/dev/null)" 'were lost'
	contains "$(prof script -i "$PUBLIC/lost-samples-4.4.data" --only-event 'cycles*' 2>&1 >/dev/null)" 'were lost'
}

@test "a file from another machine gets no names from this one, and says what to do" {
	need_public_files
	for file in "$PUBLIC"/*.data; do
		same "$(samples '[.[].stack[] | select(.module != "[bpf]") | .function | values]' -i "$file")" '[]'
	done
	contains "$(warnings -i "$PUBLIC/callgraph-3.8.data")" --symfs
}

@test "no cut or flipped byte of a public file makes prof crash" {
	need_public_files
	for file in pipe-group-6.8 pipe-tracepoint arm64-zstd-6.5 branch-4.14; do
		for at in 9 17 25 41 49 110 250 300 1000 4001 9000 12000; do
			head -c "$at" "$PUBLIC/$file.data" >cut.data
			{ cat cut.data && printf '\377\177' && tail -c "+$((at + 3))" "$PUBLIC/$file.data"; } >bad.data
			prof script -i cut.data &>/dev/null || same "$?" 1
			prof script -i bad.data &>/dev/null || same "$?" 1
		done
	done
}

@test "frames match perf's on Python" {
	same_frames /usr/bin/python3 "$WORKLOADS/interp.py" 30
}

@test "frames match perf's on clang" {
	same_frames clang++ -c "$WORKLOADS/templates.cc"
}

@test "plain, compressed, piped and threaded recordings give perf's count and whole stacks" {
	for mode in -N -z --threads; do
		record_named "$mode" -o "$mode.data"
		same "$(report .samples -i "./$mode.data")" "$(perf script -i "./$mode.data" -G -F event | wc -l)"
		same "$(callers_of original -i "./$mode.data")" '["main"]'
	done
	refuses 1 "name the folder" report -i ./--threads.data/data
	perf_record -z --call-graph dwarf -o - sh -c './named 150 >/dev/null' | cat >piped.data
	same "$(samples 'map(select(names[0] == "original").stack_end) | unique' -i - <piped.data)" '["complete"]'
}

@test "a group read by its leader gives perf's periods" {
	need_sampling
	build named
	HOME=$PWD perf record -q -o perf.data -e '{cpu-clock,page-faults}:S' ./named
	same "$(samples 'map("\(.period) \(.event):")[]' -i perf.data)" \
		"$(perf script -F event,period | awk '{ print $1, $2 }')"
}

@test "perf record -g gives call chains, --time takes percentages, and an unrecorded CPU is null" {
	need_sampling
	build named -fno-omit-frame-pointer
	perf_record -g ./named 200
	at_least "$(count_in main -i perf.data)" 100
	same "$(($(report .samples -i perf.data --time 0%,50%) + $(report .samples -i - --time 50%,100% < <(cat perf.data))))" \
		"$(report .samples -i perf.data)"
	same "$(report '[.rows[].keys.cpu]' -i perf.data -s cpu)" '[null]'
}

@test "a cut-off file gives its whole records and a warning" {
	record_named
	# perf's dump gives the offset of each sample in the file. The cut is inside the 100th.
	local offset
	offset=$(HOME=$PWD perf script -D -i perf.data | sed -nE 's/.* (0x[0-9a-f]+) \[0x[0-9a-f]+\]: PERF_RECORD_SAMPLE.*/\1/p' |
		xargs printf '%d\n' | sort -n | sed -n 100p)
	head -c "$((offset + 20))" perf.data >cut.data
	same "$(report .samples -i cut.data)" 99
	same "$(callers_of original -i cut.data)" '["main"]'
	contains "$(warnings -i cut.data)" incomplete
	lacks "$(warnings -i perf.data)" incomplete
	head -c 50 perf.data >cut.data
	refuses 1 "cut off" report -i cut.data
}

@test "big-endian files and hardware traces are refused by name" {
	printf '2ELIFREP\0\0\0\0\0\0\0\150' >big.data
	refuses 1 big-endian report -i big.data
	make_perf_data hardware_trace >trace.data
	refuses 1 "hardware trace" script -i trace.data
}

@test "a rebuilt program is found in perf's cache or under --symfs, and never taken for the new build" {
	record_named
	install -D named "root$PWD/named"
	build named -DHOT=rebuilt
	at_least "$(HOME=$PWD count_in original -i perf.data)" 75
	rm -r .debug
	same "$(HOME=$PWD samples '[.[] | names[] | select(. == "original" or . == "rebuilt")]' -i perf.data)" '[]'
	contains "$(HOME=$PWD warnings -i perf.data)" --symfs
	at_least "$(HOME=$PWD count_in original -i perf.data --symfs root)" 75
	refuses 1 "cannot use 'absent' for --symfs" report -i perf.data --symfs absent
}

@test "without build IDs, a file written since the recording is not trusted" {
	record_named -B
	at_least "$(count_in original -i perf.data)" 75
	install -D named "root$PWD/named"
	build named -DHOT=rebuilt -o other
	cat other >named
	same "$(count_in rebuilt -i perf.data)" 0
	at_least "$(count_in original -i perf.data --symfs root)" 75
}

@test "kernel frames have perf's names when this kernel ran" {
	need_root
	perf_record -N dd if=/dev/urandom of=/dev/null bs=1M count=100 status=none
	hottest=$(perf script -F ip,sym | awk '{ print $2 }' | sort | uniq -c | sort -rn | awk 'NR == 1 { print $2 }')
	same "$(report '.rows[0].keys.sym' -i perf.data -s sym --no-children)" "$hottest"
}

@test "another kernel is named only from its own kallsyms, at whatever address that boot loaded it" {
	id=0123456789012345678901234567890123456789
	export HOME=$PWD
	make_perf_data kernel "$id" >perf.data
	same "$(samples '.[0].stack | map([.module, .function])' -i perf.data)" \
		'[["[snd_hda]",null],["[kernel.kallsyms]",null]]'
	mkdir -p ".debug/.build-id/01/${id:2}"
	printf '%b\n' 'ffffffff81000000 T _text' 'ffffffff81300000 T theirs' 'ffffffff81300100 T next' \
		'ffffffff91000000 t moved\t[snd_hda]' >".debug/.build-id/01/${id:2}/kallsyms"
	same "$(samples '.[0] | names' -i perf.data)" '[null,"theirs"]'
}

@test "records are put in order across rounds" {
	same "$(make_perf_data late_mapping | samples 'map(.stack[0].module)' -i -)" '["/old","/new"]'
}

@test "a deferred call chain is joined to its sample" {
	same "$(make_perf_data deferred | samples 'map([.time_ns, (.stack[] | select(.module == "/app").address)])' -i -)" \
		'[[10,"0x1","0x10"],[20],[30,"0x3"]]'
}

@test "the untimed totals of perf record --off-cpu go at the end, and keep their process's mappings" {
	make_perf_data off_cpu >perf.data
	same "$(prof_json report perf.data | jq .duration_ns)" 2000000000
	same "$(samples 'map([.time_ns / 1e9, .period / 1e6, .comm, .stack[0].module] | join(" ")) | join(", ")' perf.data)" \
		"5 1 api /app, 6 1 api /app, 7 1000 api /app, 7 500 api /app"
	same "$(samples length perf.data --time 0%-25%)" 1
	contains "$(warnings perf.data)" "perf gave no time for 2 samples"
	lacks "$(must prof report perf.data --only-event offcpu-time)" " Hz"
}

@test "memory does not follow the size of the file" {
	need_plain_build
	same "$(make_perf_data huge | (ulimit -d 40000 && counts -i -))" "cpu-clock 8192"
}
