#!/usr/bin/env bats
# prof report. tests/cli/weighted.c lists what `weighted` records.
# shellcheck disable=SC2154 # `run` sets $stderr
load helpers
load record

# rows OPTION...: the first event's rows, as KEYS=SELF/TOTAL.
rows() { report '[.rows[] | "\([.keys[] | tostring] | join(","))=\(.self)/\(.total)"] | join(" ")' "$@"; }

# counts OPTION...: the number of samples of each event.
counts() { prof report --format json "$@" | jq -c '[.events[].samples]'; }

@test "shares follow periods, and events are never added together" {
	weighted
	same "$(prof report --format json | jq -c '[.version, (.events[] | [.name, .unit, .samples, .period, .lost, .complete_stacks])]')" \
		'[1,["cycles","cycles",101,1100,0,101],["faults","faults",10,70,0,10]]'
	same "$(rows -s sym)" "heavy=1000/1000 light=100/100 main=0/1100 parse=0/100"
	same "$(rows -s sym --only-event faults)" "light=70/70 main=0/70"
	same "$(prof report -s sym | awk '/ (heavy|light)$/ { print $1, $3, $4 }')" \
		$'90.91% 1 heavy\n9.09% 100 light\n100.00% 10 light'
	same "$(prof report --format csv -s comm)" "event,comm,samples,self,total
cycles,worker,1,1000,1000
cycles,api,100,100,100
faults,loader,10,70,70"
}

@test "-s groups by any keys: pid by process and tid by thread" {
	weighted
	same "$(rows -s pid)" "10=1100/1100"
	same "$(rows -s tid)" "11=1000/1000 10=100/100"
	same "$(rows -s cpu,comm)" "1,worker=1000/1000 0,api=100/100"
	same "$(rows -s dso)" "[made up]=1100/1100"
	same "$(report '.rows[0].keys' -s label:tenant)" '{"label:tenant":null}'
}

@test "--children orders by total cost, and --no-children leaves callers out" {
	weighted
	same "$(rows -s sym --children)" "main=0/1100 heavy=1000/1000 light=100/100 parse=0/100"
	same "$(rows -s sym --no-children)" "heavy=1000/1000 light=100/100"
	lacks "$(must prof report --no-children)" Total
}

@test "--percent-limit hides small rows and says so" {
	weighted
	run -0 prof report -s sym --only-event cycles --percent-limit 10
	contains "$output" heavy
	lacks "$output" light
	contains "$output" "--percent-limit 0 shows all"
}

@test "--where supports every operator, and repeated conditions must all hold" {
	weighted
	same "$(counts --where comm=api)" "[100,0]"
	same "$(counts --where 'comm!=api')" "[1,10]"
	same "$(counts --where 'comm~^(w|l)')" "[1,10]"
	same "$(counts --where 'tid>10')" "[1,10]"
	same "$(counts --where 'tid<11')" "[100,0]"
	same "$(counts --where 'tid>9')" "[101,10]"
	same "$(counts --where 'tid>=11' --where 'pid<=10')" "[1,0]"
	same "$(counts --where 'cpu = 1')" "[1,0]"
	same "$(counts --where sym=parse)" "[0,0]"
	same "$(counts --where stack=parse)" "[100,0]"
	same "$(counts --where 'stack!=parse')" "[1,10]"
	same "$(counts --where label:tenant)" "[0,0]"
	same "$(counts --where '!label:tenant')" "[101,10]"
	contains "$(prof report --where comm=api)" "100 of 101 samples"
}

@test "labels_state tells labels that are unread from those that are not there" {
	"$PROGRAMS/varied" >prof.data
	same "$(report .period --where '!label:shard' --where labels_state=unread)" 20000000
	same "$(report .period --where '!label:shard' --where 'labels_state!=unread')" 2000000
	same "$(report '[.rows[] | select(.keys["label:shard"] == null) | [.labels_unread, .self]]' -s label:shard)" \
		'[[true,20000000],[null,2000000]]'
	same "$(report '.rows | length' -s cgroup)" 1
	refuses 2 'complete, cut or unread' report --where labels_state=unreed
	refuses 2 'for --where only' report -s labels_state
}

@test "--time takes seconds, offsets from the start and percentages" {
	weighted
	same "$(counts --time 101.5,103)" "[51,0]"
	same "$(counts --time 103,)" "[1,10]"
	same "$(counts --time ,101.095)" "[10,0]"
	same "$(counts --time +1500ms,+4.05s)" "[51,1]"
	same "$(counts --time 50%,100%)" "[1,10]"
	same "$(counts --time 50%/1)" "[100,0]"
	same "$(counts --time 0%-10%,90%-100%)" "[39,4]"
	same "$(counts --time '101,101.015 103,103')" "[3,0]"
	same "$(counts --time 50%,100% -i - < <(cat prof.data))" "[1,10]"
}

@test "trees show callers and callees with their periods" {
	weighted
	local tree='def tree: [.function, .period] + [(.callers // .callees)[] | tree];'
	same "$(report "$tree"' .rows[] | select(.keys.sym == "light") | .callers | map(tree)' --callers)" \
		'[["parse",100,["main",100]]]'
	same "$(report "$tree"' .rows[] | select(.keys.sym == "main") | .callees | map(tree)' --callees)" \
		'[["heavy",1000],["parse",100,["light",100]]]'
	contains "$(prof report --callers)" "9.09% <- parse"
	contains "$(prof report --callees --children)" "90.91% -> heavy"
	same "$(must prof report -g graph,0.5,callee)" "$(prof report --callers)"
	same "$(must prof report -g none)" "$(prof report)"
}

@test "a function counts once per sample, however often it is on the stack" {
	need_sampling
	build record/recursive -O0
	prof record ./recursive
	at_least "$(samples 'map(names | map(select(. == "fibonacci")) | length) | max')" 15
	for name in fibonacci ping pong; do
		between "$(total_share $name)" 35 65
		same "$(report ".rows[] | select(.keys.sym == \"$name\") | .total")" \
			"$(samples "map(select(names | index(\"$name\")) | .period) | add")"
	done
	# Nor can the branches of a row weigh more than the row.
	same "$(report '[.rows[] | .total >= ([.callers[].period] | add) and .total >= ([.callees[].period] | add)] | all' \
		--callers --callees)" true
}

@test "the plain report has a short header, then the hottest functions with self and total" {
	need_sampling
	workload split
	prof record ./split 200
	run -0 --separate-stderr prof report
	[[ ${lines[0]} == "# ./split 200, for "* ]]
	[[ ${lines[2]} == "# The target used "* ]]
	[[ ${lines[3]} =~ samples.*whole\ stacks,\ 0\ lost ]]
	[[ ${lines[4]} =~ ^\ +Self\ +Total\ +Samples\ +Module\ +Function$ ]]
	[[ ${lines[5]} =~ ^\ +[0-9.]+%\ +[0-9.]+%\ +[0-9]+\ +split\ +three$ ]]
	[[ $(report '.rows[0].keys.srcline' -s srcline) == */record/split.c:9 ]]
	same "$(report .samples --where srcline=split.c:9)" "$(report '.rows[0].samples' -s srcline)"
	# A sample may fall on the function's first or last line.
	between "$(report .samples --where sym=three) - $(report .samples --where srcline=split.c:9)" 0 5
}

@test "missing symbols get a warning with the remedy" {
	need_sampling
	build record/split -s
	prof record ./split 120
	run -0 --separate-stderr prof report
	contains "$output" "split+0x"
	contains "$stderr" "stripped functions of split"
	contains "$stderr" "install its debug symbols"
}

@test "--stats shows that processes share objects and rules, and why stacks ended" {
	need_sampling
	workload split
	prof record sh -c 'for i in 1 2 3 4 5; do ./split 40; done'
	prof report --stats --format json >report.json
	between "$(jq .stats.record.objects_opened report.json)" 3 8
	at_least "$(jq .stats.record.objects_reused report.json)" 12
	at_least "$(jq '.stats.record | .rule_hits / .rule_misses' report.json)" 2
	same "$(jq '.stats.stack_ends | add' report.json)" "$(report .samples)"
	run -0 prof report --stats
	for words in "ELF objects opened" "ELF objects reused" "rule cache hits" "Why stacks ended"; do
		contains "$output" "$words"
	done
}

@test "awkward bytes in names stay text in every format" {
	need_sampling
	workload renamed
	prof record ./renamed 'a b <&>' $'esc\e[2J' $'half\xe2\x82' $'two\nlines' 'say "x",y' '=1+1' '# no'
	{ prof report -s comm --callers && prof report -s comm --format csv && prof script; } >shown 2>&1
	run -1 grep -aP '[\x00-\x08\x0b-\x1f\x7f]' shown
	iconv -f UTF-8 -t UTF-8 shown >/dev/null
	contains "$(cat shown)" 'esc\x1b[2J'
	same "$(report '[.rows[].keys.comm] - ["renamed"] | sort' -s comm)" \
		'["# no","=1+1","a b <&>","esc\u001b[2J","half��","say \"x\",y","two\nlines"]'
	same "$(prof report -s comm --format csv | /usr/bin/python3 -c 'import csv, json, sys
print(json.dumps(sorted({row["comm"] for row in csv.DictReader(sys.stdin)} - {"renamed"})))')" \
		'["# no", "'\''=1+1", "a b <&>", "esc\\x1b[2J", "half\\xe2\\x82", "say \"x\",y", "two\nlines"]'
}

@test "bad view options get one line with the remedy" {
	weighted
	refuses 2 "comm" report -s colour
	refuses 2 "did you mean '--sort'" report --srot sym
	refuses 2 "text, json or csv" report --format xml
	refuses 2 "bad condition 'colour=red'" report --where colour=red
	refuses 2 "bad condition 'sym~('" report --where 'sym~('
	refuses 2 "use comm" report --where pid=api
	refuses 2 "write KEY, !KEY" report --where '!comm=api'
	refuses 2 "rising order" report --time +5s,+2s
	refuses 2 "rising order" report --time ' '
	refuses 2 "0 to 100" report --percent-limit 200
	refuses 2 "it has cycles, faults" report --only-event misses
	refuses 2 "use --format json" report --format csv --callers
}

@test "a file that is not a recording gets one line with the remedy" {
	refuses 1 "make a recording with 'prof record'" report
	refuses 1 "not a prof recording" report -i "$PROF"
	refuses 1 "cannot read '.'" report -i .
	touch empty
	refuses 1 "it is empty" script -i empty
	weighted
	printf '\143\0\0\0\142' | dd of=prof.data bs=1 seek=8 conv=notrunc
	refuses 1 "format version 99" report
}

@test "output that cannot be written is a failure" {
	weighted
	for command in report script; do
		run -1 sh -c "'$PROF' $command >/dev/full"
		contains "$output" "cannot write to standard output"
	done
}

@test "a tree in JSON says where it is cut" {
	need_sampling
	{
		echo 'int f100(void) { for (volatile long i = 0; i < 100000000; i++); return 0; }'
		for i in {99..1}; do echo "int f$i(void) { return f$((i + 1))(); }"; done
		echo 'int main(void) { return f1(); }'
	} >chain.c
	gcc -O0 chain.c -o chain
	prof record -q ./chain
	same "$(report '[.rows[] | select(.keys.sym == "f100") | .. | select(.cut?) | .function]' --callers)" '["f20"]'
}
