# What the tests of markers share.
# shellcheck shell=bash

# Builds ./sites and the ./libsites.so that it links.
build_sites() {
	build markers/sites -DLIBRARY -shared -fPIC -o libsites.so
	# shellcheck disable=SC2016
	build markers/sites -L. -lsites -Wl,-rpath,'$ORIGIN' "$@"
}

# in_tracefs COMMAND: runs it in tracefs, mounted where nobody else sees it.
in_tracefs() {
	unshare -m sh -c "mount -t tracefs none /sys/kernel/tracing 2>/dev/null; cd /sys/kernel/tracing && $1"
}

# probes_of PID: how many probe sites that run of prof has defined.
probes_of() { in_tracefs "grep -c '^p:prof_$1_' uprobe_events" || true; }
has_probes() { [ "$(probes_of "$1")" -gt 0 ]; }

# by_key KEY [OPTION...]: an object with the samples of each value of that key.
by_key() {
	local key=$1
	shift
	report "[.rows[] | {key: (.keys[\"$key\"] | tostring), value: .samples}] | sort_by(.key) | from_entries" -s "$key" "$@"
}
