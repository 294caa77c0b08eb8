#!/usr/bin/env bats
# Whole stacks, whatever the compiler and the linker have done.
load helpers
load stacks

@test "every linker and layout gives the same stack" {
	for linker in bfd lld mold; do
		build unwind/library -fuse-ld=$linker -shared -fPIC -o library.so
		for layout in '-fPIE -pie' '-fno-PIE -no-pie'; do
			# shellcheck disable=SC2086
			build unwind/client -fuse-ld=$linker $layout ./library.so
			record ./client
			same "$(paths hidden_spin)" "hidden_spin library_work use_library main: complete"
		done
	done
}

@test "a stack deeper than the copy is marked, counted, and right as far as it goes" {
	build unwind/shapes
	record --call-graph dwarf,16384 ./shapes deep
	same "$(stacks 'in_leaf("spin") | map(.stack_end) | kinds')" cut
	same "$(stacks 'in_leaf("spin") | map(calls[1:][]) | kinds')" recurse
	between "$(stacks 'in_leaf("spin") | map(calls | length) | min')" 14 18
	at_least "$(report '.samples - .complete_stacks')" "$(stacks 'in_leaf("spin") | length')"
	run prof report --stdio
	contains "$output" "are cut"
}

@test "rules come from .debug_frame, and from .eh_frame without its index" {
	build unwind/shapes -fno-asynchronous-unwind-tables -fno-unwind-tables
	contains "$(readelf -S shapes)" .debug_frame
	record ./shapes plain
	same "$(paths spin)" "spin middle plain main: complete"

	build unwind/shapes -static -Wl,--no-eh-frame-hdr
	lacks "$(readelf -S shapes)" .eh_frame_hdr
	record ./shapes plain
	same "$(paths spin)" "spin middle plain main: complete"
}

@test ".debug_frame serves a frame that nothing else could unwind" {
	need_x86_64
	{ echo '.cfi_sections .debug_frame'; cat "$WORKLOADS/unwind/odd_frames.S"; } >odd.S
	build unwind/odd_frames odd.S
	record ./odd_frames
	contains "$(paths spin)" "spin by_expression main: complete"
}

@test "a call that is a function's last instruction has that function's unwind rule, name and line" {
	build unwind/shapes -Os
	record ./shapes noreturn
	same "$(paths spin)" "spin spin_and_exit ends_in_call main: complete"
	same "$(stacks 'in_leaf("spin") | map(user[] | select(.function == "ends_in_call").line) | kinds')" \
		"$(line_of 'the last call' unwind/shapes.c)"
}

@test "a sampled address is that of an instruction" {
	build unwind/shapes
	record ./shapes tiny
	objdump -d shapes | sed -n 's/^ *\([0-9a-f]*\):.*/0x\1/p' >instructions
	stacks 'in_leaf("tiny") | map(user[0].address) | unique[]' >sampled
	[ -s sampled ]
	same "$(grep -vxFf instructions sampled)" ""
}

@test "a frameless leaf keeps its caller" {
	build unwind/shapes -fno-omit-frame-pointer -momit-leaf-frame-pointer
	record ./shapes tiny
	same "$(paths tiny)" "tiny calls_tiny main: complete"
}

@test "--call-graph fp follows frame pointers, and does not call the stack whole where they end" {
	build unwind/shapes -O0 -fno-omit-frame-pointer
	record --call-graph fp ./shapes plain
	same "$(stacks 'in_leaf("spin") | map(to_main) | commonest')" "spin middle plain main"
	same "$(stacks 'in_leaf("spin") | map(select(calls[-1] != "_start").stack_end) - ["frame_pointer"]')" "[]"
}

without_trampoline() { sed 's/handler [^ ]* interrupted/handler interrupted/'; }

@test "a stack goes on through a signal handler into the interrupted function" {
	build unwind/shapes
	record --unwind later ./shapes signal
	for unwinder in libdw libunwind; do
		same "$(paths spin --unwinder "$unwinder" | without_trampoline)" \
			"spin handler interrupted in_handler main: complete"
	done
}

@test "a stack on an alternate signal stack reaches the interrupted function, and is marked" {
	build unwind/shapes
	record ./shapes altstack
	same "$(paths spin | without_trampoline)" "spin handler interrupted: off_stack"
}

@test "samples in the vDSO have all their callers" {
	build unwind/shapes
	record ./shapes clock
	local in_vdso='map(select(user[0].module == "[vdso]"))'
	at_least "$(stacks "$in_vdso | length")" 10
	same "$(stacks "$in_vdso"' | map("\(to_main | split(" ")[-2:] | join(" ")): \(.stack_end)") | kinds')" \
		"reads_clock main: complete"
}

@test "CFI expressions and odd registers are followed, and gaps are bridged or marked" {
	need_x86_64
	build unwind/odd_frames "$WORKLOADS/unwind/odd_frames.S"
	record --unwind later ./odd_frames
	local common="spin by_expression main: complete | spin clobbers_register by_register main: complete"
	common+=" | spin gap_with_frame_pointer main: complete | spin gap_with_nothing: no_unwind_info"
	same "$(paths spin)" "$common | spin return_in_register main: complete"
	# libunwind 1.6 restores the register before it reads the return address from it.
	contains "$(paths spin --unwinder libunwind)" "$common"
}

@test "a frame that realigns the stack is unwound" {
	build unwind/shapes
	record ./shapes realigned
	same "$(paths spin)" "spin middle realigned main: complete"
}

@test "code without CFI or frame pointers is unwound by its instructions" {
	build unwind/shapes -g0 -fno-asynchronous-unwind-tables -fno-unwind-tables
	record ./shapes plain
	same "$(paths spin)" "spin middle plain main: complete"
	record ./shapes tiny
	same "$(paths tiny)" "tiny calls_tiny main: complete"
	record ./shapes alloca
	same "$(paths spin)" "spin middle variable_size main: complete"
}

@test "the two unwinders agree on a thread that uses the C library" {
	build unwind/shapes
	record --unwind later ./shapes thread 300
	local filter='under("uses_libc") | map([.time_ns, .stack_end, .stack[].address])'
	same "$(stacks "$filter" --unwinder libunwind | cksum)" "$(stacks "$filter" | cksum)"
	at_least "$(stacks 'map(select(.tid != .pid)) | whole')" 99
}

@test "the two unwinders agree frame for frame on Python and clang" {
	echo '#include <map>' >input.cc
	record --unwind later sh -c \
		'/usr/bin/python3 -c "import json; [json.dumps(list(range(999))) for _ in range(5000)]"
		clang++ -c input.cc'
	for unwinder in libdw libunwind; do
		prof script --format json --unwinder "$unwinder" 2>/dev/null |
			jq -r '[.stack_end, (.stack[] | .address)] | join(",")' >"$unwinder.txt"
	done
	read -r all both agreeing < <(paste libdw.txt libunwind.txt |
		awk '$1 ~ /^complete/ && $2 ~ /^complete/ { both++; same += $1 == $2 } END { print NR, both, same }')
	at_least "$both" 100
	at_least "100 * $both / $all" 90
	at_least "100 * $agreeing / $both" 99.9
}

# A static program in which no function has CFI.
musl_build() {
	need_x86_64
	musl-gcc -static -O2 -fomit-frame-pointer -fno-optimize-sibling-calls \
		-fno-asynchronous-unwind-tables -o shapes "$WORKLOADS/unwind/shapes.c"
}

@test "musl: a static program has whole stacks without CFI or frame pointers" {
	musl_build
	record ./shapes libc 400
	at_least "$(stacks 'whole')" 99
	same "$(stacks 'copied | under("fmt_fp") | map(to_main | sub(".*fmt_fp"; "")) | kinds')" \
		" printf_core vfprintf vsnprintf snprintf uses_libc main"
	record ./shapes noreturn
	same "$(paths spin)" "spin spin_and_exit ends_in_call main: complete"
	record ./shapes alloca
	same "$(paths spin)" "spin middle variable_size main: complete"
	record ./shapes signal
	same "$(paths spin)" "spin handler __restore_rt interrupted in_handler main: complete"
}

@test "musl: threads of a stripped program are whole, and every caller really calls its callee" {
	musl_build
	strip -o stripped shapes
	record ./stripped thread 400
	at_least "$(stacks 'whole')" 99
	stacks 'copied | map(select(.tid != .pid and (user | length) > 4) | user[-4:][].address) | unique[]' |
		addr2line -f -e shapes | grep -v : | sort -u >outermost
	same "$(xargs <outermost)" "__clone start thread_main uses_libc"
}

@test "rules derived from instructions give the stacks that CFI gives" {
	need_x86_64
	build unwind/shapes -static
	record --unwind later ./shapes libc 400
	local addresses='map([.stack_end, user[].address] | join(","))[]'
	stacks "$addresses" >with
	# Blank the CFI in place: the build ID stays, so the recording still accepts the file.
	read -r offset size < <(readelf -SW shapes | sed -n 's/.* \.eh_frame  *[A-Z_0-9]*  *[0-9a-f]* \([0-9a-f]*\) \([0-9a-f]*\) .*/\1 \2/p')
	head -c $((0x$size)) /dev/zero | dd of=shapes seek=$((0x$offset)) oflag=seek_bytes conv=notrunc status=none
	stacks "$addresses" >without
	read -r all whole wrong < <(paste with without |
		awk '$2 ~ /^complete/ { whole++; wrong += $1 != $2 } END { print NR, whole, wrong }')
	at_least "100 * $whole / $all" 90
	same "$wrong" 0
}

@test "a 32-bit process keeps its samples and names, and says why its stacks stop" {
	need_x86_64
	cat >small.c <<-'END'
		void _start(void)
		{
			for (volatile int i = 0; i < 100000000; i++)
				continue;
			__asm__ volatile("int $0x80" : : "a"(1), "b"(0));
		}
	END
	gcc -m32 -nostdlib -static -o small small.c
	./small || skip "needs a kernel that runs 32-bit programs"
	record ./small
	same "$(paths _start)" "_start: unsupported"
	run prof report --stdio
	contains "$output" "32-bit"
}
