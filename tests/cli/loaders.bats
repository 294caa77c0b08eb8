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

@test "so does text that was moved before prof attached, to anonymous memory or to a file" {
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
