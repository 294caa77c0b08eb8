#!/usr/bin/env bats
# prof export: each format as its own consumer reads it, and what all formats share.
load helpers
load compose
load inputs
load export

FORMATS=(folded pprof speedscope perfetto ctf otlp)
ESCAPED='a <b>&"\;\n\x1b[2J\xc3'

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	"$PROGRAMS/varied" >varied.data
	"$PROGRAMS/weighted" >weighted.data
	export VARIED=$PWD/varied.data WEIGHTED=$PWD/weighted.data REAL=$PWD/real.data
	can_sample || return 0
	build labels/scopes
	prof record -q -e cpu-clock -o real.data ./scopes
}

folded() { must prof export --format folded "$@" 2>/dev/null | LC_ALL=C sort | paste -s -d '|'; }
pprof() { go tool pprof -nodefraction=0 "$@"; }
timeline() { jq -c -r -L "$EXPORT" "include \"slices\"; $1" "${2:-t.perfetto.json}"; }

# These print "VALUE PERIOD" lines, sorted.
reported() { report ".rows[] | select(.keys[] != null and .self > 0) | \"\(.keys[]) \(.self)\"" -s "$@" | sort; }
added_up() { awk '{ n = $NF; sub(/ [^ ]*$/, ""); sum[$0] += n } END { for (k in sum) if (sum[k]) printf "%s %.0f\n", k, sum[k] }' | sort; }
pprof_flat() { pprof -top -unit=ns "$@" | sed -nE 's/ \((partial-)?inline\)$//; s/^ *([0-9]+)ns( +[^ ]+){4} +(.*)/\3 \1/p' | added_up; }
pprof_tag() { pprof -tags -unit=ns -tagshow="^$1\$" "$2" | sed -nE 's/^ *([0-9]+)(\.0)?ns \(.*%\): (.*)/\3 \1/p' | sort; }

@test "folded stacks have the report's totals, by function and by label" {
	need_sampling
	at_least "$(reported label:tenant "$REAL" | wc -l)" 2
	prof export "$REAL" -s label:tenant -o a.folded
	same "$(sed 's/.*;//' a.folded | added_up)" "$(reported sym "$REAL")"
	same "$(sed -nE '/^tenant=\(/d; s/^tenant=([^;]*);.* /\1 /p' a.folded | added_up)" \
		"$(reported label:tenant "$REAL")"
}

@test "go tool pprof finds the report's totals, by function and by label" {
	need_sampling
	prof export "$REAL" -o a.pprof
	same "$(pprof_flat a.pprof)" "$(reported sym "$REAL")"
	same "$(pprof_tag tenant a.pprof)" "$(reported label:tenant "$REAL")"
	contains "$(pprof -top -sample_index=samples a.pprof)" "of $(report .samples "$REAL") total"
}

@test "pprof has numbers as numeric tags, even 0, and says what is not known" {
	prof export "$VARIED" -o a.pb.gz
	same "$(pprof_flat -tagfocus=shard=0 a.pb.gz | paste -s)" $'lex 2000000\tparse 3000000'
	same "$(pprof_flat -tagfocus=shard=:-1 a.pb.gz)" "render 4000000"
	same "$(pprof_flat -tagfocus=labels_state=unread -focus='stack cut' a.pb.gz)" "deep 20000000"
	same "$(pprof_flat -tagfocus=comm=worker a.pb.gz)" "deep 20000000"
	contains "$(pprof_tag trace_id a.pb.gz)" "18446744073709551615 2000000"
	contains "$(pprof -comments a.pb.gz)" "labels that could not be read"
}

@test "pprof keeps user, kernel and inlined frames when the binaries are gone" {
	need_root
	build unwind/inlines
	prof record -q -e cpu-clock sh -c './inlines; dd if=/dev/zero of=/dev/null bs=1M count=1000 status=none'
	local functions line build_id kernel
	functions=$(reported sym)
	line=$(grep -n 'the call of innermost' "$WORKLOADS/unwind/inlines.c" | cut -d : -f 1)
	build_id=$(build_id inlines)
	kernel=$(samples 'map(.stack[] | select(.module | startswith("[kernel")).function | strings)[0]')
	prof export -o a.pprof
	rm inlines prof.data
	same "$(pprof_flat a.pprof)" "$functions"
	run -0 pprof -top -lines a.pprof
	contains "$output" "inlines.c:$line (inline)"
	contains "$output" " $kernel"
	contains "$(pprof -raw a.pprof)" "$PWD/inlines $build_id"
}

@test "pprof's first mapping is the program, so that it can be disassembled" {
	need_sampling
	build named
	# The first samples are in the kernel, the shell and the dynamic loader.
	prof record -q -e cpu-clock -F 5000 sh -c 'ls -R /usr/include/linux >/dev/null; ./named 200'
	prof export -o a.pprof
	same "$(pprof -raw a.pprof | awk 'on { print $3; exit } /^Mappings/ { on = 1 }')" "$PWD/named"
	mv named moved
	[[ $(pprof -disasm hot moved a.pprof) =~ ROUTINE\ =+\ hot ]]
}

speedscope() {
	/usr/bin/python3 -m jsonschema -i "$2" "$EXPORT/speedscope/file-format-schema.json" &&
		jq -c -r "def stacks(\$i): .shared.frames as \$frames | .profiles[\$i]
			| [.samples, .weights] | transpose[] | {names: [\$frames[.[0][]].name], weight: .[1]};
			$1" "$2"
}

@test "speedscope's schema accepts the file, which has the report's totals" {
	need_sampling
	prof export "$REAL" -s label:tenant -o a.speedscope.json
	speedscope 'stacks(0) | [.names[0], .names[-1], .weight] | @tsv' a.speedscope.json >stacks
	same "$(cut -f 2,3 --output-delimiter ' ' stacks | added_up)" "$(reported sym "$REAL")"
	same "$(cut -f 1,3 --output-delimiter ' ' stacks | sed '/=(/d; s/^tenant=//' | added_up)" \
		"$(reported label:tenant "$REAL")"
	same "$(jq -c '.profiles[0] | [.unit, .endValue]' a.speedscope.json)" \
		"$(report '["nanoseconds", .period]' "$REAL")"
}

@test "the Firefox profile has the report's samples, with lines, labels and markers" {
	need_sampling
	prof export "$REAL" -o a.firefox.json
	same "$(jq -r '.threads[] as $t | $t.samples.data[] | $t.stringTable[$t.frameTable.data[$t.stackTable.data[.[0]][1]][0]]
		| sub(" \\([^(]*\\)$"; " 1")' a.firefox.json | added_up)" \
		"$(report '.rows[] | select(.self > 0) | "\(.keys.sym) \(.samples)"' -s sym "$REAL" | sort)"
	at_least "$(jq '[.threads[].frameTable.data[][4] | numbers] | length' a.firefox.json)" 3
	contains "$(jq -c '[.threads[].markers.data[][5].labels] | unique' a.firefox.json)" tenant=

	prof export "$VARIED" -o b.firefox.json
	same "$(jq '[.threads[] as $t | $t.markers.data[] | select($t.stringTable[.[0]] == "%shop:order")] | length' b.firefox.json)" \
		"$(report .samples --only-event %shop:order "$VARIED")"
}

@test "babeltrace2 finds the report's totals, and each sample's time" {
	need_sampling
	prof export "$REAL" -o a.ctf
	babeltrace2 --clock-cycles --no-delta a.ctf >text
	same "$(sed -E 's/.*period = ([0-9]+).*\[0\] = "([^"]*)".*/\2 \1/' text | added_up)" "$(reported sym "$REAL")"
	same "$(sed -nE 's/.*period = ([0-9]+).*tenant = "([^"]*)".*/\2 \1/p' text | added_up)" \
		"$(reported label:tenant "$REAL")"
	same "$(sed -E 's/^\[0*([0-9]+).*/\1/' text)" \
		"$(prof script --format json "$REAL" | grep -oP '^\{"time_ns": \K\d+')"
}

@test "CTF has typed arguments and labels, and merges with another trace by the wall clock" {
	prof export "$VARIED" --only-event '%shop:order' -o markers.ctf
	prof export "$VARIED" --only-event cpu-clock -o samples.ctf
	babeltrace2 --clock-seconds --no-delta markers.ctf samples.ctf >text
	same "$(sed -n 6p text)" '[1700000000.016000000] alpha %shop:order: { cpu_id = 1 }, { pid = 10, tid = 10, procname = "api" }, { period = 1, args = { item = "tea", price = 2.5, struct = 0xFF }, labels = { }, labels_state = "complete", depth = 2, stack = [ [0] = "order", [1] = "main" ] }'
	contains "$(sed -n 7p text)" 'shard = -7'
}

@test "a tracepoint's fields are its arguments" {
	need_root
	prof record -q -e sched:sched_process_exec /bin/true
	prof export -o a.ctf
	contains "$(babeltrace2 a.ctf)" 'filename = "/bin/true"'
	prof export -o t.perfetto.json
	same "$(timeline 'slices[].args.arguments.filename')" /bin/true
}

@test "protoc reads OTLP by its own descriptors, and finds the report's totals" {
	need_sampling
	toolchain otlp
	prof export "$REAL" -o a.otlp
	same "$(otlp '.[] | "\(.stack[0].function) \([.] | sum)"' a.otlp | added_up)" "$(reported sym "$REAL")"
	same "$(otlp '.[] | "\(.attributes.tenant | strings) \([.] | sum)"' a.otlp | added_up)" \
		"$(reported label:tenant "$REAL")"
	same "$(otlp 'map(.stack[] | select(.function == "main")
		| [.["profile.frame.type"], .["process.executable.build_id.gnu"], .line > 0]) | unique[]' a.otlp)" \
		"[\"native\",\"$(build_id "$BATS_FILE_TMPDIR/scopes")\",true]"
}

@test "OTLP has trace and span ids as links, and a resource for each host" {
	toolchain otlp
	"$PROGRAMS/varied" beta >beta.data
	OTEL_SERVICE_NAME=shop OTEL_RESOURCE_ATTRIBUTES='service.name=no, zone = a%2Cb,' \
		prof export -i "$VARIED" -i beta.data -o a.otlp
	same "$(otlp 'map(select(.link))[0] | [.link, .attributes, .times[0], .type, .unit]' a.otlp)" \
		'[["30313233343536373839616263646566","7370616e7370616e"],{"shard":-7,"tenant":"globex","process.pid":10,"thread.id":10,"thread.name":"api"},"1700000000031000000","cpu","nanoseconds"]'
	same "$(otlp 'map(select(.type == "cpu")) | group_by(.resource)[] | [.[0].resource, sum]' a.otlp)" \
		'[{"service.name":"shop","zone":"a,b","host.name":"alpha"},31000000]
[{"service.name":"shop","zone":"a,b","host.name":"beta"},31000000]'
}

@test "the timeline has the report's totals, by function and by label" {
	need_sampling
	prof export "$REAL" -o t.perfetto.json
	same "$(timeline 'slices[] | select(.path == "cpu-clock") | "\(.args.labels.tenant | strings) \(.args.period)"' | added_up)" \
		"$(reported label:tenant "$REAL")"
	same "$(timeline 'slices | map(select(.name == "for_acme").args.period) | add')" \
		"$(report '.rows[] | select(.keys.sym == "for_acme").total' "$REAL")"
}

@test "the timeline nests stacks and markers in spans, and gives an overlapping span its own track" {
	prof export "$VARIED" -o t.perfetto.json
	same "$(timeline 'slices[] | select(.tid == 10) | "\(.ts / 1000 - 100000)+\((.dur // 0) / 1000) \(.path)"')" \
		"13+2 request;cpu-clock;main;parse;lex
10+5 request;cpu-clock;main;parse
10+5 request;cpu-clock;main
10+5 request;cpu-clock
16+0 request;%shop:order
17+1 request;request
10+10 request
30+4 cpu-clock;main;render
30+4 cpu-clock;main
30+4 cpu-clock"
	same "$(timeline '.traceEvents[] | select(.name == "lock") | [.ph, .ts + 0, .id]' | paste -s)" \
		$'["b",100019000,"0x9"]\t["e",100022000,"0x9"]'
	same "$(timeline 'slices[] | select(.ph == "i").args')" \
		'{"period":1,"arguments":{"item":"tea","price":2.5,"struct":"0xff","gone":null},"stack":["main","order"]}'
	same "$(timeline 'slices[] | select(.path == "request").args.labels.tenant')" acme
	same "$(timeline '.traceEvents[] | select(.name == "process_name").args.name')" api
}

# The deepest nesting in the timeline, and the names of the first sample's slices from the outside in.
nesting() {
	jq -c '.traceEvents | [([foreach .[] as $e (0; . + ({B: 1, E: -1}[$e.ph] // 0); . + ({i: 1}[$e.ph] // 0))] | max),
		(map(select(.ph == "B").name) | .[:4] + .[-1:])]' t.perfetto.json
}

@test "the timeline is no deeper than Perfetto shows, and keeps the leaf end of a stack" {
	compose prof.data <<-END
		10|cpu-clock|1|5000000|api|$(seq -f f%g -s ';' 600)
		12|hit|1|1|api|$(seq -f f%g -s ';' 600)
		15|cpu-clock|1|5000000|api|$(seq -f f%g -s ';' 600)
	END
	contains "$(prof export -s comm -o t.perfetto.json 2>&1)" "deeper stacks keep only their innermost frames"
	same "$(nesting)" '[512,["cpu-clock","comm=api","[stack cut]","f93","f600"]]'
	same "$(jq '.traceEvents[] | select(.ph == "i").args.stack | length' t.perfetto.json)" 601
	prof export --callers -o t.perfetto.json
	same "$(nesting)" '[512,["cpu-clock","f600","f599","f598","[stack cut]"]]'
}

@test "spans that nest too deep for the timeline get their own track" {
	need_root
	cat >deep.c <<-'END'
		__attribute__((noinline)) void descend(int depth)
		{
			if (depth)
				descend(depth - 1);
			for (volatile int i = 0; !depth && i < 30000000; i++)
				continue;
		}
		int main(void) { descend(299); }
	END
	gcc -O0 -g -o deep deep.c
	prof record -q -e cpu-clock --span func:descend --nest ./deep
	prof export -o t.perfetto.json
	between "$(nesting | jq '.[0]')" 511 512
	same "$(jq -c '.traceEvents | map(select(.cat == "span").ph) | [(map(select(. == "B")) | length), (map(select(. == "b")) | length)]' t.perfetto.json)" \
		'[256,44]'
}

@test "hosts have their own tracks, and a sample with no room for a slice is drawn as an instant" {
	"$PROGRAMS/varied" beta >beta.data
	local both=("$VARIED" beta.data --where label:tenant=globex -o t.perfetto.json)
	prof export "${both[@]}"
	same "$(timeline '.traceEvents[] | select(.name == "process_name") | "\(.pid) \(.args.name)"')" \
		$'10 api on alpha\n10000010 api on beta'
	prof export "${both[@]}" --rewrite 'host=s/.*/one/' --rewrite 'file=s/.*/one/'
	same "$(timeline 'slices | map(select(.name == "cpu-clock")) | group_by(.ph)[] | "\(.[0].ph) \(map(.args.period) | add)"')" \
		$'B 4000000\ni 4000000'
}

@test "real spans, and time off the CPU, are slices of their threads" {
	need_root
	build labels/spans
	prof record -q -e cpu-clock --off-cpu --span '%shop:begin(tenant=arg1:str)' --until %shop:commit,%shop:abort --nest ./spans
	prof export -o t.perfetto.json --no-children
	timeline slices >slices.json
	prof report --format json -s label:tenant >report.json
	same "$(jq -c 'map(select(.cat == "span")) | [length, (map(.args.period) | add), all(.dur * 1000 - .args.period | fabs < 1000)]' slices.json)" \
		"$(jq -c '.events[] | select(.name | contains("begin")) | [.samples, .period, true]' report.json)"
	same "$(jq -c 'map(select(.name == "off-cpu").args.period) | add' slices.json)" \
		"$(jq -c '.events[] | select(.name == "off-cpu").period' report.json)"
	same "$(jq -c 'map(select(.name == "for_acme").path | sub("%?shop:"; ""; "g")) | unique' slices.json)" \
		'["begin;begin;cpu-clock;for_acme"]'
}

@test "every format weighs by period, and keeps events apart" {
	run -0 --separate-stderr prof export "$WEIGHTED" --format folded
	same "$output" $'main;parse;light 100\nmain;heavy 1000'
	# shellcheck disable=SC2154
	contains "$stderr" "only 'cycles'; choose another, such as 'faults', with --only-event"
	same "$(folded "$WEIGHTED" --only-event faults)" "main;light 70"
	for name in a.pprof a.speedscope.json t.perfetto.json a.ctf; do prof export "$WEIGHTED" -o $name; done
	same "$(pprof -top a.pprof | awk '$6 ~ /light|heavy/ { print $6, $1, $2 }' | paste -s)" $'heavy 1000 90.91%\tlight 100 9.09%'
	same "$(pprof -top -sample_index=faults a.pprof | awk '$6 ~ /light|heavy/ { print $6, $1, $2 }')" 'light 70 100%'
	same "$(speedscope '[.profiles[] | [.name, .weights]]' a.speedscope.json)" '[["cycles",[100,1000]],["faults",[70]]]'
	same "$(timeline '.traceEvents[] | select(.ph == "i") | "\(.name) \(.args.period)"' | added_up | paste -s)" $'cycles 1100\tfaults 70'
	same "$(babeltrace2 a.ctf | sed -E 's/.* ([a-z]+): .*period = ([0-9]+).*/\1 \2/' | added_up | paste -s)" $'cycles 1100\tfaults 70'
	toolchain otlp
	prof export "$WEIGHTED" -o a.otlp
	same "$(otlp 'group_by(.type) | map([.[0].type, sum])' a.otlp)" '[["cycles",1100],["faults",70]]'
}

@test "awkward names load in every consumer, as text, whatever the locale" {
	for format in "${FORMATS[@]}"; do
		LC_ALL=C prof export "$VARIED" -s comm,label:a.b. --format "$format" -o "$format" 2>>said
	done
	grep -qxF "comm=${ESCAPED/;/:};a.b.=掃;main;"'f<a &"\>\n\x1b[2J\xc3 2000000' folded
	pprof -traces pprof >>said
	contains "$(cat said)" "comm=$ESCAPED"
	contains "$(pprof_tag tenant pprof)" "$ESCAPED 2000000"
	babeltrace2 ctf >>said
	contains "$(tail -n 1 said)" 'labels = { a_b_ = "", a_b__ = "掃", tenant = "a <b>&\"\\;\\n\\x1b[2J\\xc3"'
	same "$(speedscope '[stacks(0)][-1].names[:2]' speedscope)" '["comm=a <b>&\"\\;\n\u001b[2J�","a.b.=掃"]'
	same "$(timeline '[.traceEvents[] | select(.name == "thread_name" and .tid == 12).args.name]' perfetto)" \
		'["a <b>&\"\\;\n\u001b[2J�"]'
	iconv -f UTF-8 -t UTF-8 said folded speedscope perfetto >all
	run -1 grep -P '[\x00-\x08\x0b-\x1f\x7f]' all
	toolchain otlp
	same "$(otlp '.[].attributes | select(.["thread.id"] == 12)["thread.name"]' otlp)" "$ESCAPED"
}

@test "view options shape the stacks" {
	local api=("$VARIED" --only-event cpu-clock --where comm=api)
	same "$(folded "${api[@]}" -s label:tenant,cpu)" \
		"tenant=acme;cpu=0;main;parse 3000000|tenant=acme;cpu=1;main;parse;lex 2000000|tenant=globex;cpu=0;main;render 4000000"
	same "$(folded "${api[@]}" -s label:tenant --callers --time ,+20ms)" \
		"tenant=acme;lex;parse;main 2000000|tenant=acme;parse;main 3000000"
	same "$(folded "${api[@]}" --no-children)" "lex 2000000|parse 3000000|render 4000000"
	same "$(folded "${api[@]}" --percent-limit 45)" "main 4000000|main;parse 5000000"
	same "$(folded "${api[@]}" --percent-limit 45 -s label:tenant)" "(other) 4000000|tenant=acme;main;parse 5000000"
	same "$(folded "${api[@]}" -s dso)" "[made up] 9000000"
	same "$(folded "${api[@]}" --rewrite 'sym=s/parse|render/work/' --where 'sym!=lex')" "main;work 7000000"
	same "$(folded "$VARIED" --where comm=worker -s label:tenant)" "tenant=(unread);[stack cut];lost;deep 20000000"
	same "$(folded "$WEIGHTED" --where comm=worker -s label:tenant)" "tenant=(none);main;heavy 1000"
	refuses 2 "choose --callers or --callees" export "$VARIED" --format folded --callers --callees
}

@test "a perf.data file that has neither CPUs nor a wall clock" {
	need_sampling
	build named
	perf_record --no-buildid-cache --no-bpf-event ./named
	prof export perf.data -o a.ctf
	same "$(babeltrace2 a.ctf | grep -c 'cpu_id = -1')" "$(report .samples perf.data)"
	same "$(folded perf.data -s cpu --where sym=hot)" "cpu=(none);hot $(report .period perf.data --where sym=hot)"
}

@test "a perf.data file without a wall clock is dated by its file, or else by the present" {
	make_perf_data off_cpu >perf.data
	touch -d @1700000000 perf.data
	contains "$(prof export perf.data -o a.ctf 2>&1)" "dated as if it ended when its file was last written"
	same "$(babeltrace2 --clock-seconds a.ctf | cut -d ' ' -f 1 | uniq | xargs)" \
		'[1699999998.000000000] [1699999999.000000000] [1700000000.000000000]'
	toolchain otlp
	prof export perf.data -o a.otlp
	same "$(otlp 'map(.times[]) | [min, max]' a.otlp)" '["1699999998000000000","1700000000000000000"]'
	local before=$EPOCHSECONDS
	touch -d @1 perf.data
	prof export perf.data -o reset.otlp
	make_perf_data off_cpu | prof export -i - -o piped.otlp
	for file in reset.otlp piped.otlp; do
		between "$(otlp 'map(.times[]) | max[:10]' $file)" "$before" $((EPOCHSECONDS + 1))
	done
}

@test "with no samples left, each format is still valid and a warning says so" {
	for format in "${FORMATS[@]}"; do
		contains "$(prof export "$WEIGHTED" --where comm=nobody --format "$format" -o "$format" 2>&1)" "no samples"
	done
	same "$(cat folded && babeltrace2 ctf && timeline slices perfetto)" "[]"
	contains "$(pprof -raw pprof)" "cycles/count"
	same "$(speedscope '.profiles[].weights' speedscope)" "[]"
}

@test "an ambiguous format is refused, and binary formats are not written to a terminal" {
	refuses 2 "no format is named" export "$VARIED"
	refuses 2 "'a.json' does not tell the format" export "$VARIED" -o a.json
	refuses 2 "did you mean 'pprof'" export "$VARIED" --format ppof
	refuses 2 "name one with -o" export "$VARIED" --format ctf
	run -2 script -qec "'$PROF' export '$VARIED' --format pprof" /dev/null
	contains "$output" "pprof is not text"
	same "$(ls -A)" ""
	prof export "$WEIGHTED" --format pprof -o a.folded
	gzip -t <a.folded
}

@test "an export is private, and a failed one leaves the old one as it was" {
	for format in "${FORMATS[@]}"; do
		prof export "$WEIGHTED" --format "$format" -o "$format" 2>/dev/null
		same "$(find "$format" -perm /077)" ""
	done
	local before
	before=$(ls -AR && find . -type f -exec cksum {} +)
	for format in "${FORMATS[@]}"; do
		refuses 1 "cannot open 'absent'" export absent --format "$format" -o "$format"
		run -1 prlimit --fsize=20 "$PROF" export "$VARIED" --format "$format" -o "$format"
		contains "$output" "too large"
	done
	same "$(ls -AR && find . -type f -exec cksum {} +)" "$before"
	refuses 1 "space left" export "$WEIGHTED" --format speedscope -o /dev/full
}

has_unfinished() { [ -n "$(find . -name '.out.*')" ]; }

@test "an interrupted export leaves nothing behind" {
	mkfifo slow
	for format in pprof ctf; do
		start "$PROF" export slow --format $format -o out
		exec 7>slow
		eventually has_unfinished
		kill "$PID"
		status=0
		wait "$PID" || status=$?
		same $status 143
		exec 7>&-
		same "$(ls -A)" slow
	done
}

@test "an interrupted export leaves nothing in another folder either" {
	mkfifo slow
	mkdir elsewhere
	for format in pprof ctf; do
		start "$PROF" export slow --format $format -o elsewhere/out
		exec 7>slow
		eventually has_unfinished
		kill "$PID"
		wait "$PID" || same $? 143
		exec 7>&-
		same "$(ls -A elsewhere)" ""
	done
}

# slow_trace PATH: starts an export that waits for its recording on descriptor 7.
slow_trace() {
	mkfifo slow
	start "$PROF" export slow --format ctf -o "$1"
	exec 7>slow
	eventually has_unfinished
}

@test "a CTF trace is written where its path first resolved, even if a symlink is swapped in later" {
	mkdir -p shared/traces other
	slow_trace shared/traces/out
	mkdir "other/$(ls -A shared/traces)"
	mv shared/traces shared/moved
	ln -s ../other shared/traces
	cat "$WEIGHTED" >&7
	exec 7>&-
	wait "$PID"
	same "$(find other shared -type f -printf '%h\n' | uniq)" shared/moved/out
}

@test "a folder that is created under the name of an unfinished CTF trace keeps its files" {
	slow_trace out
	local name
	name=$(echo .out.*)
	mv "$name" moved
	mkdir "$name"
	touch "$name/precious"
	kill "$PID"
	wait "$PID" || same $? 143
	same "$(ls -A "$name")" precious
}

@test "an export replaces an earlier trace, but not a recording or someone else's folder" {
	prof export "$WEIGHTED" -o a.ctf
	prof export "$WEIGHTED" --only-event faults -o a.ctf/
	same "$(echo a.ctf/* && babeltrace2 a.ctf | wc -l && ls -A)" $'a.ctf/metadata a.ctf/stream_0\n10\na.ctf'
	touch a.ctf/notes
	refuses 1 "holds 'notes'" export "$WEIGHTED" -o a.ctf
	mkdir lttng
	echo '/* CTF 1.8 */' >lttng/metadata
	refuses 1 "holds 'metadata'" export "$WEIGHTED" --format ctf -o lttng
	cp "$WEIGHTED" prof.data
	refuses 2 "is the recording itself" export --format pprof -o ./prof.data
	cmp "$WEIGHTED" prof.data
}
