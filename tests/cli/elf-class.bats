#!/usr/bin/env bats
# 32-bit programs, and systems that have each library for several ELF classes.
load helpers

# Builds ./narrow32 and ./narrow64, and their libnarrow.so in 32/ and in 64/.
build_both() {
	local bits flags
	need_root
	need_x86_64
	[ -f /usr/lib32/crt1.o ] || skip "needs the 32-bit C library: libc6-dev-i386"
	[ -f "$(gcc -print-file-name=32/crtbegin.o)" ] || skip "needs the 32-bit runtime of GCC: lib32gcc-12-dev"
	for bits in 32 64; do
		flags=("-m$bits" -idirafter /usr/include/x86_64-linux-gnu)
		mkdir "$bits"
		build markers/narrow "${flags[@]}" -DLIBRARY -shared -fPIC -o "$bits/libnarrow.so"
		build markers/narrow "${flags[@]}" -L"$bits" -lnarrow -o "narrow$bits"
	done
	export LD_LIBRARY_PATH=$PWD/32:$PWD/64
	./narrow32 || skip "needs a kernel that runs 32-bit programs"
}

@test "a library is looked up by the ELF class of the program that needs it" {
	build_both
	prof record -e func:library_step ./narrow64
	same "$(report .samples)" 1
	LD_LIBRARY_PATH=$PWD/64:$PWD/32 prof record -e %narrow:library ./narrow32
	same "$(samples 'map(.stack[0].module) | join(" ")')" "$PWD/32/libnarrow.so"

	# The 32-bit C library in the loader's cache is not among a 64-bit program's files.
	run -0 prof record -e func:strdup ./narrow64
	lacks "$output" 32-bit
	at_least "$(report .samples)" 1
	prof record -e cpu-clock ./narrow64
	prof report --stats --format json >report.json
	between "$(jq .stats.record.objects_opened report.json)" 4 5
}

@test "function probes in a 32-bit program are refused, or give a warning if it starts later" {
	build_both
	for event in func:malloc func:malloc@libc func:cos@libm func:main mem:environ; do
		refuses 1 "is 32-bit code" record -e "$event" ./narrow32
	done
	for launcher in env "sh -c exec\${IFS}\$0"; do
		# shellcheck disable=SC2086
		run -0 prof record -e func:malloc $launcher ./narrow32
		same "$(grep -c "'$PWD/narrow32' is 32-bit code, so func:malloc has no hits" <<<"$output")" 1
	done
	run -2 prof record -e func:library_step env ./narrow32
	contains "$output" "is 32-bit code, and was not searched"
}

@test "a 32-bit marker's values have 4-byte words, and half of a 64-bit one is unreadable" {
	build_both
	prof record -e '%narrow:registers(quantity=+4(arg1), wide=arg2)' ./narrow32
	same "$(samples '.[0].args')" '{"quantity":12,"wide":null}'
}

@test "a library after an @ is not just the first of that name in the loader's cache" {
	build_both
	[ -e /usr/libx32/libm.so.6 ] || skip "needs the x32 C library, which is listed first: libc6-x32"
	prof record -e func:cos@libm ./narrow64
}

@test "a marker that exists only in a file of the other ELF class gives a warning" {
	build_both
	run -0 prof record -e %narrow:library@64/libnarrow.so ./narrow32
	contains "$output" "which a 32-bit target cannot load"
	run -0 prof record -e %narrow:library@32/libnarrow.so ./narrow32
	lacks "$output" "cannot load"
}

@test "a 32-bit marker's string is read if it is a constant, and never guessed" {
	build_both
	prof record -e '%narrow:stack(text=arg1:str)' -e '%narrow:registers(text=+0(arg1):str)' ./narrow32
	same "$(samples 'map("\(.args.text) \(.labels_state)") | join(", ")')" \
		"constant complete, null complete, null unread, bolts complete"
}

@test "a variable label in a 32-bit program is refused with the cause" {
	build_both
	run -0 prof record --var-label environ:u32 ./narrow32
	contains "$output" "is 32-bit code, whose thread labels prof cannot read"
}
