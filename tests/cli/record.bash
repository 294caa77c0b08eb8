# For the tests of record, report and script.
# shellcheck shell=bash

# weighted: writes ./prof.data with the figures that tests/cli/weighted.c lists.
weighted() { "$PROGRAMS/weighted" >prof.data; }

# workload NAME...: copies in tests/workloads/record/NAME, which is built once per file of tests.
workload() {
	local name
	for name; do
		[ -e "$BATS_FILE_TMPDIR/$name" ] || build "record/$name" -o "$BATS_FILE_TMPDIR/$name"
		cp "$BATS_FILE_TMPDIR/$name" .
	done
}

# total_share FUNCTION: the percentage of the first event's cost that is in it or its callees.
total_share() { report "100 * (.rows[] | select(.keys.sym == \"$1\") | .total) / .period" "${@:2}"; }

# spinners: which of the three functions of the workload "family" were sampled.
spinners() { samples '[.[] | names[] | select(IN("in_main", "in_thread", "in_child"))] | unique | join(" ")'; }
