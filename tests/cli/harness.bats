#!/usr/bin/env bats
# The helpers themselves: a test must fail when prof crashes, wherever the shell hides the status.
# shellcheck disable=SC2016 # the inner tests expand them
load helpers

# outcomes SCRIPT CHECK...: runs each check as a test, with that script in place of prof, and prints
# "ok" or "failed" for each.
outcomes() {
	local check number=0
	printf '#!/bin/sh\nulimit -c 0\n%s\n' "$1" >stand-in
	chmod 755 stand-in
	printf 'load %q\n' "$BATS_TEST_DIRNAME"/{helpers,screen} >inner.bats
	for check in "${@:2}"; do printf '@%s "check %d" {\n%s\n}\n' test $((++number)) "$check"; done >>inner.bats
	env -i PATH="${PATH#"$BATS_LIBEXEC:"}" PROF="$PWD/stand-in" bats --tap inner.bats 3>&- |
		sed -n 's/^ok .*/ok/p; s/^not ok .*/failed/p' | xargs
}

@test "a crash of prof fails the test, wherever prof was called" {
	local checks=('lacks "$(prof report)" x' 'prof script | cat' 'run prof report' 'run as_user prof report'
		'start "$PROF" record; wait "$PID" || true' 'open_screen report; eventually test -e status')
	same "$(outcomes 'exit 0' "${checks[@]}")" "ok ok ok ok ok ok"
	same "$(outcomes 'kill -SEGV $$' "${checks[@]}")" "failed failed failed failed failed failed"
}

@test "a failure of prof is not taken for a recording without samples" {
	local checks=('same "$(samples length)" 0' 'same "$(report .rows)" ""' 'lacks "$(must prof report)" x')
	same "$(outcomes 'exit 0' "${checks[@]}")" "ok ok ok"
	same "$(outcomes 'exit 1' "${checks[@]}")" "failed failed failed"
}

@test "eventually tries again after a failure, but a crash still fails the test" {
	local later='[ ! -e tried ] || exec echo "{\"events\": [{\"samples\": 1}]}"; touch tried'
	same "$(outcomes "$later; exit 1" 'eventually has_samples 1')" ok
	same "$(outcomes "$later; kill -ABRT \$\$" 'eventually has_samples 1')" failed
}
