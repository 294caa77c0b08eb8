# Drives prof's screens in a tmux server of the test's own.
# shellcheck shell=bash

term() { tmux -u -S "$TEST_DIR/tmux" -f /dev/null "$@"; }
teardown_more() {
	local file
	for file in "$BATS_TEST_TMPDIR"/screen-status.*; do
		[ ! -s "$file" ] || fail_if_crashed "$(<"$file")" "prof on a terminal"
	done
	[ -S "$TEST_DIR/tmux" ] || return 0
	term kill-server 2>/dev/null || true
	[ -z "${PROF_PID:-}" ] || eventually is_gone "$PROF_PID"
}

is_gone() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

# open_screen ARGUMENT...: runs prof on a new 80x24 terminal, and sets PROF_PID. BEFORE may hold a
# line of shell to run first.
open_screen() {
	rm -f pid status
	cat >screen.sh <<-EOF
		trap : INT QUIT
		${BEFORE:-}
		stty -g >modes.before
		sh -c 'echo \$\$ >pid.new; mv pid.new pid; exec "\$@"' sh $(printf '%q ' "$PROF" "$@")
		echo \$? | tee "$BATS_TEST_TMPDIR/screen-status.\$\$" >status.new
		stty -g >modes.after
		mv status.new status
		exec sleep 600
	EOF
	SCREEN=$(term new-session -d -P -F '#{session_id}' -x 80 -y 24 -c "$PWD" bash screen.sh)
	eventually test -e pid
	PROF_PID=$(<pid)
}

screen() { term capture-pane -p -t "$SCREEN"; }
screen_in_color() { term capture-pane -e -p -t "$SCREEN"; }

# An Escape goes alone, or it would read as the start of a sequence.
press() {
	local key
	for key in "$@"; do
		term send-keys -t "$SCREEN" "$key"
		[ "$key" != Escape ] || sleep 0.1
	done
}
type_in() { term send-keys -t "$SCREEN" -l -- "$1"; }

has_lines() {
	local text pattern
	text=$(screen)
	for pattern in "$@"; do grep -qE -- "$pattern" <<<"$text" || return; done
}
lacks_line() { ! has_lines "$1"; }

# shows PATTERN...: waits until each matches a line of the screen. hides waits until none does.
shows() { eventually has_lines "$@" || { screen >&2; return 1; }; }
hides() { eventually lacks_line "$1" || { screen >&2; return 1; }; }

# The first percentage on the first line that matches.
share_of() { screen | grep -E -- "$1" | grep -oE '[0-9.]+%' | head -n 1 | tr -d %; }

# leaves STATUS: prof ends with that status, and leaves the terminal as it found it.
leaves() {
	eventually test -e status
	same "$(<status)" "$1"
	# This status was expected, even if it is that of a crash.
	rm -f "$BATS_TEST_TMPDIR/screen-status.$(term display-message -p -t "$SCREEN" '#{pane_pid}')"
	same "$(<modes.after)" "$(<modes.before)"
	eventually is_restored
}
is_restored() {
	[ "$(term display-message -p -t "$SCREEN" '#{alternate_on}#{mouse_any_flag}#{cursor_flag}')" = 001 ]
}
