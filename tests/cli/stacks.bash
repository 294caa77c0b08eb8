# What the tests of stacks and names share.
# shellcheck shell=bash

# The user frames that are not inlined, leaf first, as far as main.
# shellcheck disable=SC2016
STACK_FILTERS='
	def user: [.stack[] | select(.module | test("^\\[(kernel|[a-z0-9_]+\\]$)") and . != "[vdso]" | not)];
	def calls: [user[] | select(.inlined | not) | .function // "?"];
	def to_main: calls | .[:(index("main") // length) + 1] | join(" ");
	def under($name): map(select(calls | index($name)));
	def in_leaf($name): map(select(calls[0] == $name));
	def in_file($name): map(select(user[0].module // "" | endswith("/" + $name)));
	def copied: map(select(.stack_end != "no_user_stack" and .stack_end != "cut_at_gap"));
	def whole: copied | share(.stack_end == "complete");
	def lines: [user[] | "\(.function):\(.line)\(if .inlined then "*" else "" end)"];
	def commonest: group_by(.) | max_by(length) | .[0];
	def kinds: unique | join(" | ");'

# stacks FILTER [OPTION...]: as `samples`, with the definitions above.
stacks() { samples "$STACK_FILTERS $1" "${@:2}"; }

# paths LEAF [OPTION...]: each distinct path from that function to main, and how its stack ended.
paths() { stacks "in_leaf(\"$1\") | map(\"\(to_main): \(.stack_end)\") | kinds" "${@:2}"; }

# record ARGUMENT...: records by the clock, which every machine has, and says nothing if all is well.
record() {
	need_sampling
	prof record -e cpu-clock "$@" 2>record.log || { cat record.log >&2; return 1; }
}

# line_of TEXT FILE: the number of the line of a workload that holds the text.
line_of() { grep -nF -- "$1" "$WORKLOADS/$2" | head -n 1 | cut -d : -f 1; }

# The stack of unwind/inlines.c in its loop, as the filter `lines` gives it.
inlines_expected() {
	local source=unwind/inlines.c
	echo "innermost:$(line_of 'the loop' $source)*" "inner:$(line_of 'of innermost' $source)*" \
		"outer:$(line_of 'of inner ' $source)" "main:$(line_of 'of outer' $source)"
}

inlines_seen() { stacks 'in_file("inlines") | map(lines[:4] | join(" ")) | commonest'; }
