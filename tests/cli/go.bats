#!/usr/bin/env bats
# Names, lines and stacks of stripped Go programs.
load helpers
load stacks

# go_build VERSION [FLAG...]: builds ./gostacks, stripped, with that toolchain or the system's.
go_build() {
	local go=go
	if [ "$1" != system ]; then
		toolchain "go$1"
		go=$TOOLCHAIN/go/bin/go
		[ -x "$go" ] || go=$TOOLCHAIN/bin/go
	fi
	shift
	mkdir -p source
	cp -r "$WORKLOADS/gostacks" "$WORKLOADS/spin.h" source
	# Without cgo, Go takes the C file for a mistake.
	[ "${CGO_ENABLED:-1}" = 1 ] || rm source/gostacks/native.c
	(cd source/gostacks && CC=gcc CGO_ENABLED=${CGO_ENABLED:-1} GOFLAGS='' GOTOOLCHAIN=local \
		"$go" build -trimpath -o ../../gostacks "$@")
	strip gostacks
}

# The callers of the Go or C function that spins, without those in the runtime or made by cgo.
own_paths() {
	stacks "under(\"$1\") | map(select(calls[0] | test(\"^(main.leaf|[?])$\"))) |
		map(\"\(calls | map(select(test(\"^main[.][a-z]|goexit\"))) | join(\" \")): \(.stack_end)\") | kinds" "${@:2}"
}

check_plain_go() {
	local source=gostacks/main.go
	record ./gostacks 150 plain runtime
	same "$(paths main.leaf)" "main.leaf main.plain main.main runtime.main runtime.goexit: complete"
	same "$(stacks 'map(select(user[0].function == "main.mix") | lines[:3] | join(" ")) | kinds')" \
		"main.mix:$(line_of 'inlined line' $source)* main.leaf:$(line_of 'call of mix' $source) main.plain:$(line_of 'call of leaf' $source)"
	same "$(stacks 'in_leaf("main.leaf") | map(user[0].file) | kinds')" gostacks/main.go
	# The collector works on the thread's own stack, for a goroutine.
	[ "$(machine)" = x86_64 ] || return 0
	same "$(stacks 'under("runtime.gcDrain") | map(calls[-1]) | commonest')" runtime.goexit
}

@test "Go 1.17: a PIE linked by lld" {
	go_build 1.17 -buildmode=pie -ldflags='-extldflags=-fuse-ld=lld'
	check_plain_go
}

@test "the system's Go: plain, and linked externally" {
	go_build system -ldflags=-linkmode=internal
	check_plain_go
	go_build system -ldflags=-linkmode=external
	check_plain_go
}

@test "Go 1.23: linked externally" {
	go_build 1.23
	check_plain_go
}

@test "Go 1.24: a PIE linked by Go" {
	CGO_ENABLED=0 go_build 1.24 -buildmode=pie
	check_plain_go
	# The command is a shell, so prof cannot tell in advance that a Go program will run.
	[ "$(machine)" = x86_64 ] || return 0
	record sh -c './gostacks 400 plain runtime'
	same "$(stacks 'under("runtime.gcDrain") | map(.stack_end) | commonest')" complete
	# The collector often moves the stack of a worker while that is at work.
	between "$(stacks 'under("runtime.gcDrain") | .[-40:] | map(select(.stack_end != "complete")) | length')" 0 1
}

@test "Go 1.26: a PIE linked by lld" {
	go_build 1.26 -buildmode=pie -ldflags='-extldflags=-fuse-ld=lld'
	check_plain_go
}

@test "cgo: without BPF the kernel's call chain leads from C to Go, and incomplete stacks are marked" {
	need_x86_64
	need_user_sampling
	go_build 1.26 -buildmode=pie
	for when in live later; do
		as_user prof record -e cpu-clock --unwind $when ./gostacks 100 c busy-c callback
		contains "$(own_paths main.callC)" "main.callC main.main runtime.goexit: complete"
		same "$(own_paths main.leaf)" \
			"main.leaf main.plain main.calledBack main.callThroughC main.main runtime.goexit: skips_frames"
		same "$(stacks 'map(select(calls[-1] == "runtime.asmcgocall").stack_end) | kinds')" off_stack
	done
}

@test "cgo: as root, stacks go from Go to C and back with no frame missing" {
	need_root
	for version in system '1.26 -buildmode=pie'; do
		# shellcheck disable=SC2086
		go_build $version
		record ./gostacks 100 runtime busy-c callback
		same "$(own_paths main.callBusyC)" "main.callBusyC main.main runtime.goexit: complete"
		same "$(own_paths main.leaf)" \
			"main.leaf main.plain main.calledBack main.callThroughC main.main runtime.goexit: complete"
		# The C frames of a callback are between the Go frames.
		same "$(stacks 'in_leaf("main.leaf") | map(calls | map(select(test("cgocall$|crosscall2"))) | join(" ")) | kinds')" \
			"crosscall2 runtime.asmcgocall runtime.cgocall"
		same "$(stacks 'under("main.callC") | map(calls | map(select(. == "runtime.cgocall")) | length) | commonest')" 2
		# Under emulation, signals and starting threads cut off a larger share of stacks.
		[ -n "${PROF_TEST_MACHINE:-}" ] || at_least "$(stacks whole)" 97
	done
}
