#!/usr/bin/env bats
# How long names and inlined functions read in text and in the browser.
load helpers
load compose
load screen

@test "piped rows fit in 100 columns and stay distinct; JSON and --full-names have whole names" {
	local kind name arguments='std::vector<shop::Item, std::allocator<shop::Item> >'
	for kind in Price Weight Name; do
		name="void std::__introsort_loop<$arguments, $arguments, shop::By$kind>($arguments, long)"
		echo "0|cpu-clock|10|1000000|api|main;$name"
	done >rows
	compose prof.data <rows
	prof report --no-children >text
	between "$(wc -L <text)" 60 100
	same "$(grep -o 'introsort_loop.*' text | sort -u | wc -l)" 3
	contains "$(<text)" ByWeight
	between "$(prof report --callers | wc -L)" 60 100
	contains "$(prof report --full-names)" "$name"
	contains "$(report '.rows[].keys.sym')" "$name"
}

record_inlined() {
	need_sampling
	cat >inlined.c <<-'EOF'
		static volatile long sum;
		static inline __attribute__((always_inline)) void add_up(void) { for (long i = 0; i < 100000000; i++) sum += i; }
		__attribute__((noipa)) static void aggregate(void) { add_up(); }
		int main(void) {
			aggregate();
			return 0;
		}
	EOF
	gcc -O2 -g -o inlined inlined.c
	prof record -q -e cpu-clock:u ./inlined
}

@test "an inlined function names the function that holds it" {
	record_inlined
	run -0 prof report
	contains "$output" 'add_up [in aggregate]'
	contains "$output" '--no-inline charges it'
	contains "$(prof report --callees=main)" 'add_up [inlined]'
	same "$(report '.rows[0] | [.keys.sym, .inlined_into]')" '["add_up","aggregate"]'
	lacks "$(prof report --no-inline)" '[in'
}

@test "x folds inlined code in the browser, and Enter on a source line shows what it called" {
	record_inlined
	open_screen report
	shows 'add_up \[in aggregate\]'
	press x
	hides add_up
	shows '(100|9[0-9])\.[0-9]+% .* aggregate'
	press / m a i n '$' BSpace Enter a
	shows 'inlined\.c' '% .*aggregate\(\);'
	press Enter
	shows 'inlined\.c:5' '% .*aggregate$'
}
