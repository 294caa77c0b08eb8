#!/usr/bin/env bats
# OTLP within the rules of Pyroscope and of the specification, on recordings with exact figures.
load helpers
load compose
load export

# compact [OPTION...]: exports the recording that standard input describes to a.otlp.
compact() {
	compose prof.data
	prof export --otlp-detail compact -o a.otlp "$@" 2>said
}

@test "every kind of event keeps Pyroscope's rules and its total, in both levels of detail" {
	toolchain otlp
	"$PROGRAMS/varied" >prof.data
	for detail in compact full; do
		prof export --otlp-detail $detail -o a.otlp
		same "$(otlp pyroscope_faults a.otlp)" '[]'
		same "$(otlp 'group_by(.profile_type)[] | "\(.[0].profile_type) \(sum)"' a.otlp)" \
			"lock:nanoseconds:lock:nanoseconds 3000000
request:nanoseconds:request:nanoseconds 11000000
samples:count:cpu:nanoseconds 31000000
shop_order:count:shop_order:count 1"
	done
	refuses 2 "do not apply to pprof" export --otlp-detail full -o a.pprof
}

@test "events whose names differ only in punctuation stay apart" {
	toolchain otlp
	compact <<-END
		1|a-b|1|3|api|main
		2|%a:b|1|5|api|main
		3|9%|1|7|api|main
		4|掃|1|9|api|main
	END
	same "$(otlp 'map("\(.profile["prof.event"]) \(.type) \(.values[])") | join(", ")' a.otlp)" \
		"a-b a_b 3, %a:b a_b_2 5, 9% _9 7, 掃 event 9"
}

@test "label names become identifiers, and stay apart" {
	toolchain otlp
	compact <<<'1|cpu-clock|1|1000|api|main|a-b=dash|a_b=own|a b=space|7up=digit|http.route=dot'
	same "$(otlp '.[].attributes' a.otlp)" \
		'{"_7up":"digit","a_b_":"space","a_b__":"dash","a_b":"own","http.route":"dot","thread.name":"api"}'
}

@test "a clock whose period keeps changing is sent in nanoseconds" {
	toolchain otlp
	seq 20 | awk '{ print $1 "|cpu-clock|1|" $1 "|api|main" }' | compact
	same "$(otlp 'map([.profile_type, .values])' a.otlp)" '[["cpu:nanoseconds:cpu:nanoseconds",[210]]]'
}

@test "a sum that does not fit in a signed value stays positive" {
	toolchain otlp
	compact <<<'1|bytes|3|4611686018427387904|api|main'
	same "$(otlp 'map(.values[] > 9e18)' a.otlp)" '[true]'
}

@test "a large profile is split by time, into parts with different start times" {
	toolchain otlp
	seq 17000 | awk '{ print $1 "|bytes|1|2|api|main" }' | compose prof.data
	prof export -o a.otlp
	same "$(otlp '[pyroscope_faults, sum, (map(.start) | unique | length), (map(.profile_number) | unique | length)]' a.otlp)" \
		'[[],34000,2,2]'
	# These 3 MB of names would never pass Pyroscope's rate limiter in one profile.
	seq 3000 | awk '{ printf "%d|cpu-clock|1|1000|api|main;f%01000d\n", $1, $1 }' | compact
	between "$(otlp 'group_by(.profile_number) | map(length) | max' a.otlp)" 500 1050
	same "$(otlp sum a.otlp)" 3000000
}

@test "a stack deeper than Pyroscope's limit keeps its innermost frames" {
	toolchain otlp
	compact <<<"1|cpu-clock|1|1000|api|$(seq -f f%g -s ';' 1500)"
	same "$(otlp '.[0].stack | [length, .[0].function, .[-2].function, .[-1].function]' a.otlp)" \
		'[1000,"f1500","f502","[stack cut]"]'
}

@test "labels that are too long or too many are cut, and the sample says so" {
	toolchain otlp
	local escapes
	escapes=$(printf '\001掃%.0s' {1..400})
	compact <<-END
		1|cpu-clock|1|1000|api|long|query=$escapes|tenant=acme
		2|cpu-clock|1|1000|api|many|$(seq -f 'k%02g=v' -s '|' 28)
		3|cpu-clock|1|1000|api|plain|tenant=acme
	END
	same "$(otlp pyroscope_faults a.otlp)" '[]'
	same "$(otlp 'map(.attributes | [.labels_state, .tenant, .query[-3:], (keys | map(select(test("^k"))) | length)])' a.otlp)" \
		'[["cut","acme","...",0],["cut",null,null,22],[null,"acme",null,0]]'
}

@test "a label with too many values becomes (other), while the other labels and the links stay exact" {
	toolchain otlp
	seq 3000 | awk '{ printf "%d|cpu-clock|1|1000|api|main|request=%d|tenant=t%d|trace_id=%032x|span_id=%016x\n", $1, $1, $1 % 3, $1, $1 }' | compact
	contains "$(cat said)" "attribute 'request' has too many values for the limit of 1,000 series"
	same "$(otlp '[(map(series) | unique | length), (group_by(.attributes.tenant) | map(sum)), (map(.link) | unique | length),
		(map(select(.attributes.request == "(other)").attributes.labels_state) | [length, unique])]' a.otlp)" \
		'[753,[1000000,1000000,1000000],3000,[2250,["cut"]]]'
	prof export --otlp-detail compact --otlp-max-series 0 -o a.otlp
	same "$(otlp 'map(series) | unique | length' a.otlp)" 3000
}

@test "labels that make too many series only together are bounded too, in each ten minutes" {
	toolchain otlp
	seq 0 1023 | awk '{ printf "%d|cpu-clock|1|1000|api|main", $1; for (i = 0; i < 10; i++) printf "|k%d=%d", i, int($1 / 2 ^ i) % 2; print "" }
		END { print "700000|cpu-clock|1|1000|api|later|k0=new" }' | compact --otlp-max-series 40
	same "$(otlp 'map(select(.stack[0].function == "main")) | [(map(series) | unique | length), sum]' a.otlp)" '[41,1024000]'
	same "$(otlp 'map(select(.stack[0].function == "later").attributes.k0)' a.otlp)" '["new"]'
}

@test "a file without a GNU build ID has the hash of its head, tail and length" {
	toolchain otlp
	need_sampling
	build named -Wl,--build-id=none
	prof record -q -e cpu-clock ./named 50
	prof export -o a.otlp
	same "$(otlp 'map(.stack[] | select(.function == "main")["process.executable.build_id.htlhash"]) | unique[]' a.otlp)" \
		"$({ head -c 4096 named; tail -c 4096 named; printf %016X "$(stat -c %s named)" | basenc -d --base16; } | sha256sum | head -c 32)"
}
