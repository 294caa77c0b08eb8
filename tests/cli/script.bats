#!/usr/bin/env bats
# prof script. tests/cli/weighted.c lists what `weighted` records.
load helpers
load record

@test "JSON has one sample a line, with the documented members and the leaf first" {
	need_sampling
	workload split
	prof record -e cpu-clock ./split 80
	same "$(prof script --format json | wc -l)" "$(report .samples)"
	same "$(samples '.[0] | {event, period, comm, labels, labels_state, args, stack_end}' --where sym=three)" \
		'{"event":"cpu-clock","period":1001001,"comm":"split","labels":{},"labels_state":"complete","args":{},"stack_end":"complete"}'
	same "$(samples '.[0] | [.time_ns, .pid, .tid, .cpu] | map(type) | unique')" '["number"]'
	same "$(samples '.[0].stack[0] | [.function, .module, .build_id, (.file | split("/")[-1]), .line, .inlined] | join(" ")' --where sym=three)" \
		"three $(pwd -P)/split $(build_id split) split.c 9 false"
	same "$(addr2line -f -e split "$(samples '.[0].stack[1].address' --where sym=three)" | head -1)" work
}

@test "text has perf's layout" {
	weighted
	run -0 prof script --where comm=worker
	[[ ${lines[0]} =~ ^worker\ +10/11\ +\[001\]\ +103\.000000:\ +1000\ cycles:$ ]]
	[[ ${lines[1]} =~ ^$'\t'\ *[0-9a-f]+\ heavy\+0x0\ \(\[made\ up\]\)$ ]]
	[[ ${lines[2]} =~ ^$'\t'\ *[0-9a-f]+\ main\+0x0\ \(\[made\ up\]\)$ ]]
	same "${#lines[@]}" 3
}

@test "a reader of perf script's text finds the same stacks" {
	need_sampling
	toolchain gprof2dot
	workload split
	prof record -e cpu-clock ./split 200
	prof script | "$TOOLCHAIN/bin/gprof2dot" -f perf --total callstacks --node-label total-time-percentage >graph.dot
	contains "$(cat graph.dot)" '"work:'
	local theirs
	theirs=$(sed -nE 's/.*label="split\\nthree\\n([0-9.]+)%.*/\1/p' graph.dot)
	between "$theirs - $(total_share three)" -0.01 0.01
}

@test "the view options choose samples" {
	weighted
	same "$(samples 'map(.time_ns)' --only-event faults --time 104.75,)" "[104800000000,104900000000]"
	same "$(samples 'map(names)' --where cpu=1)" '[["heavy","main"]]'
}

@test "a reader that stops early causes no complaint" {
	weighted
	same "$({ prof script --format json | true; } 2>&1)" ""
}

@test "CSV is refused with the formats that there are" {
	weighted
	refuses 2 "use text or json" script --format csv
}
