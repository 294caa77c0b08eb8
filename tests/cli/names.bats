#!/usr/bin/env bats
# Each function has a readable name, and no two share one.
load helpers
load stacks

# hot [OPTION...]: the functions of the program that have ten samples or more of their own.
hot() {
	report '[.rows[] | select(.samples >= 10 and (.keys.dso | test("^\\[|\\.so") | not)) | .keys.sym] | sort[]' "$@"
}

# build_twins FIRST SECOND [FLAG...]: links two copies of one source, compiled under those paths.
build_twins() {
	install -D "$WORKLOADS/names/twin.c" "$1"
	install -D "$WORKLOADS/names/twin.c" "$2"
	gcc "${WORKLOAD_FLAGS[@]}" -I"$WORKLOADS/names" "${@:3}" -c -DENTRY=first -o first.o "$1"
	gcc "${WORKLOAD_FLAGS[@]}" -I"$WORKLOADS/names" "${@:3}" -c -DENTRY=second -o second.o "$2"
	build names/twins first.o second.o "${@:3}"
}

@test "inlined lambdas and local functions get the names that g++'s symbols for them have" {
	sed 's/__attribute__((always_inline))//' "$WORKLOADS/names/lambdas.cc" >plain.cc
	g++ -O0 -I"$WORKLOADS/names" -o plain plain.cc
	record -F 2000 ./plain
	local expected
	expected=$(hot)
	contains "$expected" 'main::{lambda(int)#2}::operator()(int) const'
	same "$(wc -l <<<"$expected")" 8
	build names/lambdas
	record -F 2000 ./lambdas
	same "$(hot)" "$expected"
}

@test "static functions of one name are told apart by where they are defined" {
	local called inlined
	called=$(line_of 'the called twin' names/twin.c) inlined=$(line_of 'the inlined twin' names/twin.c)
	build_twins a.c b.c
	record -F 2000 ./twins
	same "$(hot | paste -sd ,)" "called [a.c:$called],called [b.c:$called],inlined [a.c:$inlined],inlined [b.c:$inlined]"
	same "$(hot --where "sym=called [a.c:$called]")" "called [a.c:$called]"
	same "$(hot --where sym=called | wc -l)" 2
	contains "$(must prof export --format folded -o - 2>&1)" ";first;called [a.c:$called] "

	mv prof.data old.data
	build_twins a.c b.c -O1
	record -F 2000 ./twins
	same "$(prof_json diff old.data prof.data | jq -r '[.events[0].rows[] |
		select(.old.samples > 9 and .new.samples > 9) | .keys.sym] | sort | join(",")')" \
		"called [a.c],called [b.c],inlined [a.c],inlined [b.c]"

	build_twins a/x.c b/x.c
	record -F 2000 ./twins
	contains "$(hot)" "called [$PWD/b/x.c:$called]"
}

@test "without debug info they are told apart by address, and copies from one source stay one" {
	build_twins a.c b.c -g0
	record -F 2000 ./twins
	same "$(hot | grep called)" "$(nm -n twins | sed -n 's/^0*\(.*\) t called$/called [0x\1]/p')"
	build_twins x.c sub/../x.c
	record -F 2000 ./twins
	same "$(hot | paste -sd ,)" called,inlined
}

@test "OCaml and D names are demangled, and Ada's only where the code is known to be Ada" {
	build names/symbols
	record -F 2000 ./symbols
	same "$(hot | paste -sd ,)" "Work.outer,work.outer(int),work__outer_loop"
	build names/symbols -g0 -DWITH_GNAT_RUNTIME
	record -F 2000 ./symbols
	same "$(hot | paste -sd ,)" "Work.outer,work.outer(int),work.outer_loop"
}

@test "diff compares sides with unequal debug info at the level that both have, and says so" {
	heaviest() {
		prof_json diff "$@" | jq -r '(.events[0].rows | max_by(.old.self + .new.self) |
			"\(.keys.sym) \(.old.samples > 9) \(.new.samples > 9)"), .warnings[]'
	}
	build unwind/inlines -DMILLISECONDS=50
	cp inlines renamed
	record -o full.data ./inlines
	mkdir symbols stripped
	build unwind/inlines -DMILLISECONDS=51 -g0 -o symbols/inlines
	build unwind/inlines -DMILLISECONDS=52 -s -o stripped/inlines
	record -o symbols.data symbols/inlines
	record -o stripped.data stripped/inlines
	record -o renamed.data ./renamed
	for sides in 'full.data symbols.data' 'symbols.data renamed.data' '-i full.data -i symbols.data --new file~symbols'; do
		# shellcheck disable=SC2086
		run -0 heaviest $sides
		same "${lines[0]}" "outer true true"
		contains "$output" "only one side has full debug info"
	done
	run -0 heaviest full.data stripped.data
	same "${lines[0]}" "(no name) true true"
	contains "$output" "only one side has symbols for inlines"
	run -0 heaviest full.data renamed.data
	same "${lines[0]}" "innermost true true"
	lacks "$output" "only one side"
}
