#!/usr/bin/env bats
# Several recordings read as one.
load helpers
load compose

# Host b booted long after host a, and began to record a second later.
fleet() {
	compose a.data a 5000 1700000000 <<-EOF
		0|cpu-clock|10|1000|api|main;parse|tenant=acme
		2000|cpu-clock|20|1000|api|main;sort|tenant=globex
		3000|faults|5|1|api|main;parse
	EOF
	compose b.data b 70 1700000001 <<-EOF
		0|faults|1|1|api|main;parse
		500|cpu-clock|1|50000|api|main;parse|tenant=acme
		2500|cycles|3|7|api|main;spin
	EOF
}

rows() { report '[.rows[] | [.keys[], .self] | join(" ")] | join(", ")' "$@"; }

@test "events of the same name are added up by period, and others stay separate" {
	fleet
	same "$(rows -i a.data -i b.data -s sym)" "parse 60000, sort 20000, main 0"
	same "$(rows a.data b.data -s label:tenant)" "acme 60000, globex 20000"
	same "$(prof report a.data b.data --format json | jq -c '[.events[] | [.name, .period]]')" \
		'[["cpu-clock",80000],["faults",6],["cycles",21]]'
	same "$(rows a.data b.data --only-event cycles -s file)" "b.data 21"
	contains "$(prof report a.data b.data)" "# 2 recordings of composed, for 3.50 s"
}

@test "host and file are keys and conditions, of one recording too" {
	fleet
	same "$(rows a.data b.data -s host,file)" "b b.data 50000, a a.data 30000"
	same "$(rows a.data b.data -s sym --no-children --where host=a)" "sort 20000, parse 10000"
	same "$(rows "$PWD/a.data" - -s host --where file!=a.data <b.data)" "b 50000"
	same "$(rows a.data b.data -s host --rewrite 'host=s/.*/web/')" "web 80000"
	same "$(rows b.data -s host,file --only-event cpu-clock)" "b b.data 50000"
}

@test "samples of two hosts come in the order of their wall clocks" {
	fleet
	same "$(samples 'map("\(.host) \(.time_ns / 1e8 | floor)") | unique_by(.[2:]) | join(", ")' b.data a.data)" \
		"a 50000, b 50010, b 50015, a 50020, a 50030, b 50035"
	same "$(samples 'map(.time_ns) | . == sort' b.data a.data)" true
	contains "$(prof script a.data b.data)" "# from b.data on b"
}

@test "--time counts from the start of each recording" {
	fleet
	same "$(rows a.data b.data -s host --time ,+1s)" "b 50000, a 10000"
	same "$(samples 'map(.host + " " + .event) | unique' a.data b.data --time 90%,100%)" '["a faults","b cycles"]'
}

@test "a warning or an error names its recording, and a recording that is given twice is refused" {
	fleet
	head -c -3 b.data >cut.data
	contains "$(prof report a.data cut.data 2>&1 >/dev/null)" "cut.data: the recording is incomplete"
	refuses 1 "cannot open 'absent'" report -i a.data -i absent
	refuses 2 "'./a.data' is named twice" report -i a.data -i ./a.data
}

@test "real recordings merge, with raw stacks, perf's own, and source lines" {
	need_sampling
	build record/split
	prof record -o live.data -- ./split 60
	prof record --unwind later -o raw.data -- ./split 60
	local files=(-i live.data -i raw.data) sum=0 file
	if command -v perf >/dev/null; then
		perf record -N -q -e cpu-clock --call-graph dwarf -F 999 -o perf.data -- ./split 60
		files+=(-i perf.data)
	fi
	count() { prof report --format json --where stack=main "$@" | jq '[.events[].samples] | add'; }
	for file in *.data; do
		at_least "$(count -i "$file")" 10
		sum=$((sum + $(count -i "$file")))
	done
	same "$(count "${files[@]}")" "$sum"
	contains "$(prof annotate "${files[@]}" three)" "split.c"
}

@test "--wall-clock adds up every recording, and refuses one without time off the CPU" {
	need_sampling
	prof record --off-cpu -e cpu-clock -o a.data -- sleep 0.05
	prof record --off-cpu -e cpu-clock -o b.data -- sleep 0.05
	same "$(report .period --wall-clock a.data b.data)" \
		"$(($(report .period --wall-clock a.data) + $(report .period --wall-clock b.data)))"
	echo '0|cpu-clock|1|1000|api|main' | compose c.data
	refuses 2 "cannot read 'c.data': --wall-clock" report --wall-clock a.data c.data
}
