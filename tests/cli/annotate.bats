#!/usr/bin/env bats
# prof annotate.

load helpers

record_shop() {
	need_sampling
	mkdir src
	cp "$WORKLOADS"/{shop.c,spin.h} src/
	gcc "${WORKLOAD_FLAGS[@]}" -o shop src/shop.c "$@"
	prof record -q -F 2000 -- ./shop 50 >/dev/null
}

figure() { grep -F -- "$1" <<<"$output" | grep -oE '[0-9.]+%' | sed -n "${2:-1}p" | tr -d %; }

# A line's Self column is blank unless a sample fell on the line itself, so Total is the last figure.
total() { figure "$1" '$'; }

@test "lines carry their own cost, and calls that of their callees" {
	record_shop
	run -0 prof annotate checksum
	between "$(figure 'long loop') / $(figure 'short loop')" 2 4.5
	between "$(figure '# checksum in shop') - $(report '100 * .rows[0].self / .period')" -0.01 0.01
	same "$(grep 'long loop' <<<"$output" | awk '{ print $3 }')" "$(grep -n 'long loop' src/shop.c | cut -d: -f1)"
	same "$(prof annotate 2>&1)" "$output"
	run -0 prof annotate main
	between "$(total 'price_order();') / $(total 'ship_order();')" 2 4.5
	run -0 prof annotate --where stack=ship_order main
	same "$(figure 'ship_order();') $(figure 'price_order();')" '100.00 '
}

@test "a source that has changed or moved is said to have, and can be pointed to" {
	record_shop
	mkdir elsewhere
	mv src elsewhere/
	run -0 prof annotate checksum
	contains "$output" 'was not found; name a folder that has it in PROF_SOURCE_DIRS'
	lacks "$output" 'long loop'
	export PROF_SOURCE_DIRS=elsewhere
	run -0 prof annotate checksum
	contains "$output" 'long loop'
	lacks "$output" 'is newer'
	sed -i 's/long loop/long \x1b[2J loop/' elsewhere/src/shop.c
	run -0 prof annotate checksum
	contains "$output" 'is newer than the program'
	contains "$output" 'long \x1b[2J loop'
}

@test "no debug info and no such function each get their remedy" {
	record_shop -g0
	run -0 prof annotate checksum
	contains "$output" 'Total Address'
	contains "$output" 'build it with -g'
	run -1 prof annotate chekcsum
	contains "$output" "did you mean 'checksum'?"
	run -2 prof annotate -s comm checksum
}
