#!/usr/bin/env bats
# Code that is not an ELF file mapped in the usual way.
load helpers
load stacks

has() { [ "$(stacks "$1 | length >= 20")" = true ]; }

# record_until FILTER ARGUMENT...: records until the filter selects some samples.
record_until() {
	need_sampling
	rm -f prof.data
	start "$PROF" record -q -e cpu-clock "${@:2}" >out
	eventually has "$1"
	kill -INT "$PID"
	wait "$PID" || [ $? -eq 143 ]
}

build_moved() {
	build loaders/mover -shared -fPIC -o mover.so
	build loaders/moved ./mover.so "$@"
}

@test "text that is moved to anonymous memory keeps its names, lines and callers" {
	for layout in -pie '-no-pie -Wl,-z,noseparate-code'; do
		# shellcheck disable=SC2086
		build_moved $layout
		record ./moved anonymous 50
		same "$(paths work)" "work main: complete"
		same "$(stacks 'in_leaf("work") | map(user[-4:][] | select(.function == "main").line) | commonest')" \
			"$(line_of 'work(atoi' loaders/moved.c)"
	done
}

@test "text that was moved before prof attached, to anonymous memory or to a file, keeps its names" {
	need_root
	build_moved
	for memory in anonymous file; do
		start ./moved $memory 100000 >said
		eventually grep -q ready said
		record -p "$PID" --duration 0.2
		kill "$PID"
		rm said
		same "$(paths work)" "work main: complete"
	done
}

@test "a library without section headers has its exported names and its callers" {
	build unwind/library -shared -fPIC -o library.so
	build unwind/client ./library.so
	for hash in gnu sysv; do
		build unwind/library -shared -fPIC -o library.so -Wl,--hash-style=$hash
		llvm-objcopy --strip-sections library.so
		record ./client
		same "$(stacks 'in_file("library.so") | map(to_main) | commonest')" "? library_work use_library main"
	done
}

@test "an image that a program loads by itself, into memory or from an archive, has names and callers" {
	build loaders/loader
	build loaders/payload -shared -fPIC -nostdlib -e payload_entry -o payload.so
	{ head -c 65536 /dev/zero && cat payload.so; } >archive
	record_until 'under("payload_entry")' ./loader copy archive 65536
	same "$(stacks 'under("payload_entry") | map(to_main) | commonest')" "? payload_entry main"
	record_until 'under("payload_entry")' ./loader map archive 65536
	same "$(stacks 'under("payload_entry") | map(lines[0]) | commonest')" \
		"payload_local:$(line_of SPIN_STEPS loaders/payload.c)"
}

build_swapper() {
	build unwind/library -shared -fPIC -DENTRY=work_a -o a.so
	build unwind/library -shared -fPIC -DENTRY=work_b -o b.so
	build loaders/swapper
}

# Whether there are samples from after the swap, and whether any of them is said to be in a.so.
after_the_swap() { stacks "map(select(.time_ns > $(cat out))) | [length > 0, (in_file(\"a.so\") | length > 0)]"; }

@test "anonymous code at the address of an unloaded library does not get the library's names" {
	build_swapper
	record_until 'map(select(.stack[0].module == "[anon]"))' ./swapper anonymous
	same "$(after_the_swap)" '[true,false]'
}

@test "after mmap records are lost, the new library's code does not get the old one's names" {
	build_swapper
	record_until 'under("work_b")' taskset -c "$(cut -d ' ' -f 39 /proc/self/stat)" ./swapper lost
	contains "$(must prof report --stdio 2>&1)" "were lost"
	same "$(after_the_swap)" '[true,false]'
	same "$(stacks 'under("work_b") | in_file("b.so") | map(to_main) | commonest')" "hidden_spin work_b main"
}
