#!/usr/bin/env bats
# Flame graphs. flame_page.py looks at them in a browser, which is started only once.
load helpers
load compose

known() {
	compose prof.data <<-EOF
		0|cpu-clock|300|1000000|api|main;parse|tenant=acme
		1000|cpu-clock|100|1000000|api|main;parse;alloc|tenant=globex
		1200|cpu-clock|100|1000000|worker|main;sort(int);alloc|tenant=globex
		2000|cpu-clock|1|500000000|api|main;heavy
		2000|faults|10|7|api|main;load
	EOF
}

awkward() {
	local name=$'</script><img src=x onerror=alert(1)> & "é" \033\303'
	compose awkward.data <<-EOF
		0|cpu-clock|3|1000000|$(printf 'a <&\001 \342\202')|main;$name|<b>key=$name
		0|cpu-clock|1|1000000|]]>|main;$(printf '\357\277\277')
	EOF
	LC_ALL=C prof export awkward.data -o awkward.html
	LC_ALL=C prof export awkward.data -o awkward.svg -s 'comm,label:<b>key'
}

comparisons() {
	local by
	printf '0|cpu-clock|%s|1000000|api|main;%s\n' 5000 grows 3000 wavers 300 leaves | compose old.data
	printf '0|cpu-clock|%s|1000000|api|main;%s\n' 5400 grows 3120 wavers | compose new.data
	prof diff old.data new.data --format flamegraph >diff.html
	prof diff old.data new.data --output diff.svg
	# Functions with ever larger changes, and unequal periods.
	for n in $(seq 12); do echo "0|cycles|$((900 + 10 * n))|$((10 + n % 3))|api|f$n"; done | compose old.data
	for n in $(seq 12); do echo "0|cycles|$((200 + 30 * n))|$((20 + n % 4))|api|f$n"; done | compose new.data
	for by in cost share; do
		prof diff old.data new.data --by $by --output $by.html
		prof diff old.data new.data --by $by --format json >$by.json
	done
}

hard_cases() {
	echo '0|cpu-clock|7|1000000|api|main;other;parse|tenant=initech
		0|cpu-clock|7|1000000|api|main;parse|tenant=globex' | tr -d '\t' | compose later.data
	printf '0|cpu-clock|%s|1000000|api|main;%s\n' 60 'operator new(unsigned long)' 1 'Less::operator()(int)' \
		13 'shop::(anonymous namespace)::Catalog::reindex(int, char const*)' \
		13 'shop::(anonymous namespace)::Catalog::compact(int, char const*)' \
		13 'void std::__introsort_loop<shop::Item*, std::less<shop::Item> >(shop::Item*, long)' | compose names.data
	{
		echo "0|cpu-clock|4000|1000000|api|main;$(printf 'long%.0s' {1..200})$(printf ';deep%s' {1..80})"
		seq -f '0|cpu-clock|1|1000000|api|main;tiny%.0f' 4000
	} | compose wide.data
	for name in later names wide; do prof export $name.data -o $name.html; done
	prof export -o pruned.html --callers --percent-limit 25 --where 'comm!=x'
}

real() {
	can_sample || return 0
	gcc "${WORKLOAD_FLAGS[@]}" -o shop "$ROOT/Documentation/examples/shop.c"
	prof record -e cpu-clock -o real.data -- ./shop
	prof export real.data -o real.html
	prof report real.data -s label:tenant --format json >real.json
	rm shop real.data
}

@test "pages and pictures show the right figures in Chromium, and answer the mouse and keys" {
	command -v chromium >/dev/null || skip "needs chromium"
	known
	prof export --format flamegraph >known.html
	prof export -o known.svg
	prof export -o viewed.html -s label:tenant --callers --where label:tenant
	prof export -o empty.html --where comm=nobody
	prof export "$ROOT/tests/formats/version-2-managed.data" -o managed.html --where comm=php
	hard_cases
	awkward
	comparisons
	real
	/usr/bin/python3 -B "$ROOT/tests/cli/flame_page.py"
}

@test "pages work in Firefox too" {
	command -v firefox-esr >/dev/null || skip "needs firefox-esr"
	known
	prof export -o known.html
	hard_cases
	comparisons
	HOME=$PWD /usr/bin/python3 -B "$ROOT/tests/cli/flame_firefox.py"
}

@test "the SVG has one event and no script, and follows the view options" {
	known
	run -0 prof export -o flame.svg -s label:tenant --callers
	contains "$output" "shows only 'cpu-clock'"
	contains "$(cat flame.svg)" "<title>tenant=globex (200 ms, 20.00%)"
	contains "$(cat flame.svg)" "<title>alloc (200 ms, 20.00%)"
	lacks "$(cat flame.svg)" "<script"
	prof export -o flame.svg --only-event faults
	contains "$(cat flame.svg)" "<title>load (70 faults, 100.00%)"
}

@test "a diff flame graph still honours --fail-above, and never overwrites a recording" {
	known
	echo '0|cpu-clock|900|1000000|api|main;parse' | compose new.data
	refuses 1 "cannot open 'absent'" diff prof.data absent --output flame.html
	same "$(echo ./*)" "./new.data ./prof.data"
	run -1 prof diff prof.data new.data --output flame.html --fail-above 10
	contains "$output" "parse in cpu-clock grew by 200.0%"
	contains "$(head -1 flame.html)" "<!doctype html>"
	refuses 2 "is the recording itself" diff prof.data new.data --format flamegraph --output new.data
	refuses 2 "--output is for a flame graph" diff prof.data new.data --output changes.txt
}
