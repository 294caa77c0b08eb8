#!/usr/bin/env bats
# Filters match the names that people write, and say why when they can match nothing.
# shellcheck disable=SC2154 # `run` sets $stderr
load helpers
load stacks

# It has the labels build, tenant, phase and path, and the function serve in the program kept.
LABELLED=$ROOT/tests/formats/version-1-live.data

# hints OPTION...: the report's warnings about its filters, one a line.
hints() { prof_json report "$@" | jq -r '.warnings[] | select(test("^(no sample|each condition)"))'; }
labelled_hints() { hints -i "$LABELLED" "$@"; }

@test "a label that no sample has gets a warning, in whichever option it is used" {
	local expected="no sample has the label 'tennant'; did you mean 'tenant'?"
	same "$(labelled_hints --where label:tennant=acme)" "$expected"
	same "$(labelled_hints --where label:tennant!=acme)" "$expected"
	same "$(labelled_hints -s label:tennant --where label:tennant)" "$expected"
	same "$(labelled_hints -s label:tennant)" "$expected"
	same "$(labelled_hints --fold-literals label:tennant)" "$expected"
	contains "$(labelled_hints -s label:nosuch)" "the recording has 'build', "
	run -0 --separate-stderr prof script -i "$LABELLED" --where label:tennant=acme
	contains "$stderr" "$expected"
}

@test "a value or a time that no sample has gets a warning that lists what the recording does have" {
	same "$(labelled_hints --where label:tenant=acne)" "no sample matches 'label:tenant=acne'; did you mean 'acme'?"
	same "$(labelled_hints --where comm=postgres)" "no sample matches 'comm=postgres'; the recording has 'kept'"
	same "$(labelled_hints --where dso~^libz)" "no sample matches 'dso~^libz'; the recording has 'kept'"
	contains "$(labelled_hints --time +100s,+200s)" "no sample is within --time; the samples run from +"
	contains "$(labelled_hints -i "$ROOT/tests/formats/too-deep.data" --where comm=kept --where comm=bottomless)" \
		"no sample matches all of them"
	# A condition is not blamed for the samples that an earlier one has dropped.
	same "$(labelled_hints --where pid=0 --where comm=kept | cut -d ';' -f 1)" "no sample matches 'pid=0'"
}

@test "filters that match, or that merely exclude nothing, get no hint" {
	same "$(labelled_hints --where label:tenant=acme --where comm!=swapper -s label:path,sym)" ""
}

@test "a function matches without its template arguments, and with the code inlined into it" {
	build covariance
	record ./covariance
	local all inlined
	all=$(samples 'map(select(names | any(. // "" | test("covariance")))) | length')
	at_least "$all" 20
	same "$(report .samples --where stack=book::covariance)" "$all"
	same "$(report .samples --where 'stack=book::covariance<int>')" \
		"$(samples 'map(select(names | any(. // "" | test("covariance<int>")))) | length')"

	inlined=$(samples 'map(select(names[:2] | any(. // "" | test("settle")))) |
		map(select(.stack[0].inlined or (names[0] | test("settle")))) | length')
	at_least "$inlined" 20
	same "$(report .samples --where sym=book::ledger::settle)" "$inlined"
	same "$(report .samples --where 'sym~settle')" "$inlined"
	same "$(report ".samples + $inlined" --where sym!=book::ledger::settle)" "$(report .samples)"

	same "$(hints --where stack=covariance)" "no sample matches 'stack=covariance'; did you mean 'book::covariance'?"
	contains "$(hints --where sym=main)" "stack= matches its callers too"
}

@test "export, tally and top give the hints too" {
	local expected="no sample has the label 'nosuch'"
	run -0 --separate-stderr prof export --format folded -i "$LABELLED" --where label:nosuch!=1
	contains "$stderr" "$expected"
	run -0 --separate-stderr prof tally -i "$LABELLED" -s label:nosuch
	contains "$stderr" "$expected"
	need_sampling
	build covariance
	run -0 --separate-stderr prof top --stdio -s label:nosuch ./covariance
	contains "$stderr" "$expected"
}
