#!/usr/bin/env bats
# The right name for each address, or none.
load helpers
load stacks

@test "inlined functions are frames, each with its file and line" {
	for compiler in gcc clang; do
		$compiler -O2 -g -fno-optimize-sibling-calls -o inlines "$WORKLOADS/unwind/inlines.c"
		record ./inlines
		same "$(inlines_seen)" "$(inlines_expected)"
		same "$(stacks 'in_leaf("outer") | map(user[0].file) | commonest')" "$WORKLOADS/unwind/inlines.c"
	done
}

@test "stripped code is shown by its function's offset, not by its neighbour's name" {
	build unwind/library -shared -fPIC -fno-toplevel-reorder -o library.so
	build unwind/client ./library.so
	local start
	start=$(nm library.so | sed -n 's/^0*\(.*\) t hidden_spin$/\1/p')
	strip library.so
	record ./client
	same "$(stacks 'in_file("library.so") | map(to_main) | commonest')" "? library_work use_library main"
	same "$(report '[.rows[].keys.sym | select(startswith("library.so+"))][0]' -s sym)" \
		"library.so+0x$start"
	lacks "$(stacks 'map(calls[]) | kinds')" library_idle
}

@test "a PLT stub is named after its target and keeps its callers" {
	build unwind/library -shared -fPIC -o library.so
	for options in -fuse-ld=bfd -fuse-ld=lld -fuse-ld=mold '-fcf-protection -Wl,-z,ibtplt'; do
		[ "$options" = -fuse-ld=bfd ] || [ "$(machine)" = x86_64 ] || continue
		# shellcheck disable=SC2086
		build unwind/client $options ./library.so
		record -F 5000 ./client often
		same "$(paths library_idle@plt)" "library_idle@plt call_often main: complete"
	done
}

@test "each sample uses the library that was at its address at the time" {
	build unwind/library -shared -fPIC -DENTRY=work_a -o a.so
	build unwind/library -shared -fPIC -DENTRY=work_b -o b.so
	build unwind/plugins
	record ./plugins ./a.so work_a ./b.so work_b
	same "$(grep '^at ' record.log | uniq | wc -l)" 1
	# shellcheck disable=SC2016
	same "$(stacks 'in_leaf("hidden_spin") | map("\(calls[1]) \(user[0].module | split("/")[-1])") |
		reduce .[] as $s ([]; if .[-1] == $s then . else . + [$s] end) | join(", ")')" \
		"work_a a.so, work_b b.so"
}

@test "short-lived processes keep their names after the program is rebuilt" {
	build unwind/inlines -fPIE -pie -DMILLISECONDS=20
	# shellcheck disable=SC2016
	PROF_CACHE_SIZE=0 record sh -c 'for i in $(seq 100); do ./inlines; done'
	build unwind/inlines -fPIE -pie -DOUTER=rebuilt
	same "$(stacks 'under("outer") | map(.pid) | unique | length')" 100
	same "$(stacks 'map(names[]) | map(select(. == "rebuilt" or . == "inner")) | length')" 0
}

@test "raw stacks are not unwound with another build's rules" {
	build unwind/inlines
	PROF_CACHE_SIZE=0 record --unwind later ./inlines
	build unwind/inlines -DOUTER=rebuilt
	same "$(paths outer)" "outer: no_file"
	run prof report --stdio
	contains "$output" "has changed"
}

@test "Rust names are readable in both manglings, inlined or not, and stacks are whole" {
	for scheme in legacy v0; do
		local flags=(-C symbol-mangling-version=v0)
		[ $scheme = v0 ] || flags=()
		rustc --edition 2021 -O -g "${flags[@]}" "$WORKLOADS/unwind/generic.rs"
		record ./generic 500
		[[ $(stacks 'map(user[0].function // empty | select(test("mix"))) | commonest') =~ ^generic::mix(::\<u32\>)?$ ]]
		[[ $(stacks 'map(calls[0] // empty | select(test("Summer"))) | commonest') =~ ^\<?generic::Summer\<(T|u32)\>\>?::sum$ ]]
		same "$(stacks 'map(names[] // empty | select(test("^_[RZ]|[$]LT[$]|::h[0-9a-f]{16}$"))) | kinds')" ""
		at_least "$(stacks 'whole')" 99
	done
}
