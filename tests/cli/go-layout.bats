#!/usr/bin/env bats
# Go's runtime structures are checked against each binary. In a PIE the loader rewrites every
# pointer, so one can be changed in the file to imitate another release, and the program still runs.
load helpers
load labels
load stacks

# build_pie WORKLOAD: builds it as ./program with Go 1.26.
build_pie() {
	local here=$PWD
	toolchain go1.26
	mkdir source
	cp -r "$WORKLOADS/$1"/. source
	rm -f source/*.c
	(cd source && env -u GOROOT GOFLAGS= GOTOOLCHAIN=local CGO_ENABLED=0 \
		"$TOOLCHAIN/bin/go" build -trimpath -buildmode=pie -ldflags=-w -o "$here/program")
}

# copy_word FROM TO: within runtime.firstmoduledata. The source -1 stands for a null pointer.
copy_word() {
	local offset
	offset=$((0x$(objdump -h program | awk '$2 == ".go.module" { print $6 }')))
	if [ "$1" -lt 0 ]; then head -c 8 /dev/zero; else tail -c +$((offset + 8 * $1 + 1)) program | head -c 8; fi >word
	dd if=word of=program bs=1 seek=$((offset + 8 * $2)) conv=notrunc status=none
}

# replace_text OLD NEW: everywhere in ./program. They must be equally long.
replace_text() { LC_ALL=C sed -i "s/$1/$2/g" program; }

leaf_lines() { stacks 'in_leaf("main.leaf") | map(lines[:2] | join(" ")) | kinds'; }

@test "inlined Go calls are found when gofunc has moved within moduledata, as in Go 1.27" {
	build_pie gostacks
	copy_word 40 42
	copy_word 39 40
	record ./program 100 plain
	contains "$(leaf_lines)" \
		"main.mix:$(line_of 'inlined line' gostacks/main.go)* main.leaf:$(line_of 'call of mix' gostacks/main.go)"
	run -0 prof report --stdio
	lacks "$output" "layout"
}

@test "without a valid gofunc, inlined Go calls and their lines are left out with a warning" {
	build_pie gostacks
	copy_word 39 40
	record ./program 100 plain
	contains "$(leaf_lines)" "main.leaf:null main.plain:$(line_of 'call of leaf' gostacks/main.go)"
	lacks "$(leaf_lines)" ":$(line_of 'inlined line' gostacks/main.go)"
	run -0 prof report --stdio
	contains "$output" "its inlined calls and their lines are not shown"
}

@test "a Go function table that contradicts its moduledata is ignored with a warning" {
	build_pie gostacks
	copy_word -1 22
	record ./program 100 plain
	run -0 prof report --stdio
	contains "$output" "come only from its symbols and debug info"
}

@test "Go 1.27 has its labels read, but not a later Go or one whose g is not as expected" {
	need_root
	build_pie labels/pprof
	replace_text 'go1\.26' go1.27
	prof record ./program
	labels_hold tenant

	replace_text 'go1\.27' go1.28
	run -0 prof record ./program
	contains "$output" "prof supports Go 1.17 to 1.27"

	replace_text 'go1\.28' go1.27
	replace_text '\x04curg' '\x04gruc'
	run -0 prof record ./program
	contains "$output" "is not laid out as prof expects, so its labels are not read"
	same "$(samples 'map(.labels) | unique')" '[{}]'
}
