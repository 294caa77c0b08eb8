# What the tests of Python, Ruby and PHP frames share.
# shellcheck shell=bash
MANAGED=$WORKLOADS/managed

# serve COMMAND...: starts a workload, and waits until it says "ready".
serve() {
	need_root
	rm -f out
	start "$@" >out
	eventually grep -qs ready out
}

turn_to_child() { PID=$(pgrep -P "$PID"); }

# sample_until COUNT [FREQUENCY]: attaches to the workload until there are that many samples.
sample_until() {
	local seconds
	for seconds in 0.4 1 3 10; do
		prof record -e cpu-clock -F "${2:-1999}" -p "$PID" --duration $seconds 2>err
		[ "$(report ".samples >= $1" -s pid)" != true ] || return 0
	done
	return 1
}

# check_frames SOURCE [--short-names]: the managed frames are those that the source's comments give.
check_frames() {
	prof_json script --frames managed | /usr/bin/python3 -B "$ROOT/tests/cli/managed_frames.py" "$MANAGED/$1" "${@:2}"
}

# names_all INTERPRETER SOURCE [--short-names]: in the usual mode, and with code that is freed.
names_all() {
	local mode
	for mode in '' churn; do
		serve "$1" "$MANAGED/$2" $mode
		sample_until 500
		kill "$PID"
		check_frames "${@:2}"
	done
}

# stacks [OPTION...]: each distinct stack, outermost frame first, as "MODULE FUNCTION;... COUNT".
stacks() { must prof export --format folded -s dso,sym --no-inline "$@" 2>/dev/null; }

# has_stack REGEX [OPTION...]
has_stack() { stacks "${@:2}" | grep -E "$1" >/dev/null || { echo "no stack matches $1" >&2; return 1; }; }
no_stack() { ! stacks "${@:2}" | grep -E "$1"; }
