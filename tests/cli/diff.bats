#!/usr/bin/env bats
# prof diff: matching, verdicts, the gate and the formats.
load helpers
load compose

pair() {
	compose old.data <<-EOF
		0|cpu-clock|5000|1000000|api|main;parse|tenant=acme
		0|cpu-clock|3000|1000000|api|main;sort.constprop.0|tenant=globex
		0|cpu-clock|200|1000000|api|main;retired|tenant=globex
	EOF
	compose new.data <<-EOF
		0|cpu-clock|3020|1000000|api|main;sort.constprop.2.isra.0|tenant=globex
		0|cpu-clock|6000|1000000|api|main;parse|tenant=acme
		0|cpu-clock|3|1000000|api|main;=rare|tenant=globex
	EOF
}

# changes FILTER [OPTION...]: applies a jq filter to the first event of the comparison.
changes() {
	local filter=$1
	shift
	prof diff --format json "$@" | jq -c -r ".events[0] | $filter"
}

verdicts() { changes '[.rows[] | [.keys[], .verdict] | join(" ")] | join(", ")' "$@"; }

@test "rows are matched by name, and changes beyond noise come first" {
	pair
	same "$(verdicts old.data new.data)" "parse up, retired down, sort noise, =rare noise"
	same "$(verdicts new.data old.data)" "parse down, retired up, sort noise, =rare noise"
	same "$(verdicts old.data old.data)" "parse noise, sort noise, retired noise"
	same "$(verdicts old.data new.data -s label:tenant)" "acme up, globex noise"
	same "$(verdicts old.data new.data --children --percent-limit 50)" "parse up, main up"
	same "$(changes '.rows[0] | [.old.self, .new.self, .cost_change, .change_percent, (.old.share | round)]' \
		old.data new.data)" "[5000000000,6000000000,1000000000,20,61]"
	cp old.data prof.data.old
	cp new.data prof.data
	same "$(verdicts)" "$(verdicts - <old.data)"
	same "$(verdicts)" "$(verdicts old.data new.data)"
}

@test "text and CSV give costs and shares, and names stay text" {
	pair
	run -0 prof diff old.data new.data
	contains "$output" "# In all: 8.20 s -> 9.02 s, +10.0%."
	contains "$(tr -s ' ' <<<"$output")" "up +20.0% 5.00 s 6.00 s +1.00 s 60.98% 66.50% parse"
	contains "$(tr -s ' ' <<<"$output")" "down gone 200 ms 0 -200 ms 2.44% 0.00% retired"
	run -0 prof diff old.data new.data --format csv
	same "${lines[0]}" event,sym,old_cost,new_cost,old_share,new_share,change_percent,p_value,verdict
	contains "${lines[1]}" cpu-clock,parse,5000000000,6000000000,60.9756,66.4967,20.0000,
	contains "${lines[4]}" "cpu-clock,'=rare,0,3000000,"
	printf '0|cpu-clock|900|1000000|api|a\033[2Jb\303\n' | compose $'odd\033.data'
	run -1 prof diff old.data $'odd\033.data' --fail-above 1
	contains "$output" 'a\x1b[2Jb\xc3'
	lacks "$output" $'\033'
}

@test "--fail-above fails only for growth that is above it and beyond noise" {
	pair
	refuses 1 "the cost of parse in cpu-clock grew by 20.0%" diff old.data new.data --fail-above 15
	prof diff old.data new.data --fail-above 25
	refuses 1 "retired in cpu-clock is new" diff new.data old.data --fail-above 500
	prof diff new.data old.data --fail-above 0 --percent-limit 5
	same "$(prof diff old.data new.data --fail-above 5 --format json | jq .failed)" true
	refuses 2 "not a percentage" diff old.data new.data --fail-above much
}

@test "--fail-above sees a slowdown that is spread too thinly for any row" {
	seq 200 | sed 's/^/0|cpu-clock|50|1000|api|f/' | compose old.data
	seq 200 | sed 's/^/0|cpu-clock|60|1000|api|f/' | compose new.data
	refuses 1 "1 change is above --fail-above 10: the cost of all cpu-clock grew by 20.0%" \
		diff old.data new.data --fail-above 10
}

@test "of 20 seeded pairs, a slowdown of 10% is found in 19, with at most one false alarm" {
	local seed kind found=0 alarms=0
	/usr/bin/python3 -B "$ROOT/tests/cli/generate.py" pairs 20
	for seed in $(seq 20); do
		for kind in old same slow; do compose $kind.data <"$kind-$seed.txt"; done
		prof diff old.data slow.data --format csv >slow.csv
		prof diff old.data same.data --format csv >same.csv
		if grep -q '^cpu-clock,planted,.*,up$' slow.csv; then found=$((found + 1)); fi
		if grep -qE ',(up|down)$' same.csv; then alarms=$((alarms + 1)); fi
	done
	echo "# found $found, false alarms $alarms" >&3
	at_least $found 19
	between $alarms 0 1
}

@test "one sample with a large period counts as noise, and events are compared separately" {
	printf '0|cycles|5000|10|api|f\n0|faults|100|1|api|f\n0|misses|1|1|api|f\n' | compose old.data
	printf '0|faults|300|1|api|f\n0|cycles|5000|10|api|f\n0|cycles|1|25000|api|f\n' | compose new.data
	run -0 prof diff old.data new.data --format json
	same "$(jq -c '[.events[] | [.name, .rows[0].change_percent, .rows[0].verdict]]' <<<"${lines[0]}")" \
		'[["cycles",50,"noise"],["faults",200,"up"]]'
	contains "$output" "only the old side has misses"
}

@test "two parts of one recording are compared by share" {
	compose prof.data <<-EOF
		0|cpu-clock|8000|1000|api|main;parse|tenant=big
		0|cpu-clock|2000|1000|api|main;sort|tenant=big
		0|cpu-clock|390|1000|api|main;parse|tenant=like
		0|cpu-clock|109|1000|api|main;sort|tenant=like
		0|cpu-clock|1|1000|api|main;stray|tenant=like
		0|cpu-clock|400|1000|api|main;parse|tenant=odd
		0|cpu-clock|100|1000|api|main;sort|tenant=odd
		0|cpu-clock|60|1000|api|main;regex|tenant=odd
	EOF
	same "$(verdicts --old label:tenant=big --new label:tenant=like)" "parse noise, sort noise, stray noise"
	same "$(verdicts --old label:tenant=big --new label:tenant=odd)" "regex up, parse down, sort noise"
	same "$(changes '[.old.samples, .new.samples]' prof.data --new label:tenant=odd)" "[10500,560]"
	same "$(verdicts --old label:tenant=big --new label:tenant=like --by cost)" "parse down, sort down, stray noise"
	refuses 1 "the new side (label:tenant=nobody) has no samples" diff --new label:tenant=nobody
}

@test "with several runs, a change must stand out from their spread" {
	local name drifts steady
	while read -r name drifts steady; do
		printf '0|cpu-clock|%s|1000|api|%s\n' "$drifts" drifts "$steady" steady | compose "$name.data"
	done <<-EOF
		before1 4000 5000
		before2 6000 5050
		before3 5000 4950
		after1 5000 6000
		after2 7000 6000
	EOF
	same "$(verdicts before3.data after2.data)" "drifts up, steady up"
	contains "$(prof diff before3.data after2.data)" "changes in the machine's speed"
	same "$(verdicts -i ./*.data --old file~before --new file~after)" "steady up, drifts noise"
	same "$(changes '[.old.runs, .new.runs, .rows[0].change_percent]' -i ./*.data --new file~after)" "[3,2,20]"
	refuses 2 "not clear which recordings are old" diff ./*.data
}

@test "recordings that cannot be compared are refused" {
	pair
	echo '0|faults|10|1|api|f' | compose faults.data
	refuses 1 "no event in common" diff old.data faults.data
	refuses 2 "'faults.data': the recording has no event 'cpu-clock'" diff old.data faults.data --only-event cpu-clock
	refuses 1 "cannot open 'absent'" diff old.data absent
	refuses 2 "no trees" diff old.data new.data --callers
}

@test "two real builds are matched by name, and unnamed code by address only within one build" {
	need_sampling
	build record/split -o one
	build record/split -o two -O1 -no-pie
	prof record -e cpu-clock -o old.data -- ./one 80
	prof record -e cpu-clock -o new.data -- ./two 320
	same "$(changes '.rows[0] | [.keys.sym, .verdict, .old.samples > 0]' old.data new.data)" '["three","up",true]'
	strip one two
	prof record -e cpu-clock -o old.data -- ./one 40
	prof record -e cpu-clock -o new.data -- ./two 40
	same "$(changes '.rows | max_by(.self) | [.keys.sym, .old.samples > 0]' old.data new.data)" '["(no name)",true]'
	contains "$(changes '.rows | max_by(.self) | .keys.sym' old.data old.data)" "one+0x"
}
