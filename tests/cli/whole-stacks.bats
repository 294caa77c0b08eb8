#!/usr/bin/env bats
# Stacks through hand-written assembly, fibers and JIT code, and those at the limits.
load helpers
load stacks

build_handwritten() {
	need_x86_64
	build unwind/handwritten "$WORKLOADS/unwind/handwritten.S"
}

# usual_path LEAF [OPTION...]: the commonest path from there, for code with a prologue and epilogue.
usual_path() { stacks "in_leaf(\"$1\") | map(\"\(to_main): \(.stack_end)\") | commonest" "${@:2}"; }

@test "without BPF, a stack whose CFI reads the red zone says so" {
	build_handwritten
	record --call-graph dwarf,8192 ./handwritten red-zone
	same "$(usual_path sp_in_red_zone)" "sp_in_red_zone: red_zone"
	run -0 prof report --stdio
	contains "$output" "read the red zone"
	lacks "$output" "signal stack"
}

@test "helpers that a wrong FDE covers are unwound by their instructions" {
	build_handwritten
	record ./handwritten wrong-fde
	local callers="interpreter interpret with_frame_pointer main: complete"
	same "$(paths leaf_helper)" "leaf_helper $callers"
	same "$(paths spin)" "spin calling_helper $callers"
}

@test "a makecontext stack is whole at its root" {
	build coroutine
	record --unwind later ./coroutine
	for unwinder in libdw libunwind; do
		same "$(stacks 'copied | in_leaf("in_coroutine") | map("\(calls | length) \(.stack_end)") | kinds' \
			--unwinder "$unwinder")" "2 complete"
	done
}

@test "a fiber is whole at a trampoline or a null return address, but not at a pointer to a function" {
	build_handwritten
	local body="spin with_frame_pointer fiber_body"
	record ./handwritten returns
	same "$(paths spin)" "$body exiting_trampoline: complete"
	record ./handwritten calls
	same "$(paths spin)" "$body calling_trampoline: complete"
	record ./handwritten null
	same "$(paths spin)" "$body: complete"
	record ./handwritten pointer
	same "$(paths spin)" "$body: bad_frame"
}

@test "JIT code that leaves rbp alone has its frames, or says that it lacks some" {
	build_handwritten
	local in_jit='map(select(.stack[0].module == "[anon]") |
		"\(names | map(. // "?") | .[:index("main") + 1] | join(" ")): \(.stack_end)") | commonest'
	record --unwind later ./handwritten jit </dev/null
	same "$(stacks "$in_jit")" "? run_jit main: skips_frames"

	# The program stays until the recorder has unwound some of its samples.
	rm prof.data
	record ./handwritten jit < <(eventually has_samples 40 3>&-)
	same "$(stacks "$in_jit")" "? ? with_frame_pointer run_jit main: complete"
}

@test "a stack of over 65,536 frames ends as too_deep, and the program is not blamed" {
	need_root
	build unwind/bottomless
	record -F 49 ./bottomless 70000 150
	prof report --stats --format json >report.json
	at_least "$(jq .stats.stack_ends.too_deep report.json)" 1
	same "$(jq '.stats.stack_ends.bad_frame // 0' report.json)" 0
}

@test "a frame-pointer chain that the kernel truncates ends as too_deep, not as broken" {
	[ "$(</proc/sys/kernel/perf_event_max_stack)" -eq 127 ] || skip "needs the default kernel.perf_event_max_stack"
	build unwind/bottomless -fno-omit-frame-pointer
	record --call-graph fp ./bottomless 200 50
	same "$(stacks 'in_leaf("at_the_bottom") | map(.stack_end) | kinds')" too_deep
}

@test "recorded red zones and the newer stack ends are read" {
	local kept=$ROOT/tests/formats
	contains "$(samples 'map(.stack_end)' -i "$kept/red-zone.data")" red_zone
	contains "$(samples 'map(.stack_end)' -i "$kept/too-deep.data")" too_deep
	same "$(samples 'map(names[0]) | unique | join(" ")' -i "$kept/red-zone-later.data")" \
		"fp_in_red_zone sp_in_red_zone"
}

@test "with BPF, CFI may read the red zone" {
	need_root
	build_handwritten
	for when in live later; do
		record --unwind "$when" ./handwritten red-zone
		for leaf in sp_in_red_zone fp_in_red_zone; do
			same "$(paths "$leaf")" "$leaf with_frame_pointer main: complete"
		done
	done
}
