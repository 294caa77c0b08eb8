#!/usr/bin/env bats
# Debug info, wherever it has been put and whatever state it is in.
load helpers
load stacks

# Moves the symbols and debug info of ./inlines to that file.
split_off() {
	mkdir -p "$(dirname "$1")"
	objcopy --only-keep-debug inlines "$1"
	strip inlines
}

by_build_id() {
	local id
	id=$(build_id inlines)
	echo "debug/.build-id/${id:0:2}/${id:2}.debug"
}

is_nameless() { same "$(stacks 'map(user[0] | [.function, .line]) | commonest')" '[null,null]'; }

# serve [stall]: starts a debuginfod server for the folder `served`, and points prof at it.
serve() {
	mkdir -p served
	start /usr/bin/python3 "$WORKLOADS/unwind/debug_server.py" served "$@" >requests 2>/dev/null
	eventually grep -q '^http' requests
	DEBUGINFOD_URLS=$(head -n 1 requests)
	export DEBUGINFOD_URLS DEBUGINFOD_CACHE_PATH=$TEST_DIR/downloads no_proxy=127.0.0.1
}

request_count() { grep -c '^/buildid' requests || true; }

@test "a debug file is found by build IDs of 8, 16 and 20 bytes" {
	for id in '-fuse-ld=lld -Wl,--build-id=fast' -Wl,--build-id=md5 -Wl,--build-id=sha1; do
		# shellcheck disable=SC2086
		build unwind/inlines $id
		split_off "$(by_build_id)"
		record ./inlines
		is_nameless
		same "$(PROF_DEBUG_DIRS=debug inlines_seen)" "$(inlines_expected)"
	done
}

@test "a debug link is followed, and a file from another build is refused with the reason" {
	for check in 'sha1:build ID' none:checksum; do
		build unwind/inlines "-Wl,--build-id=${check%:*}"
		split_off .debug/inlines.debug
		objcopy --add-gnu-debuglink=.debug/inlines.debug inlines
		record ./inlines
		same "$(inlines_seen)" "$(inlines_expected)"

		build unwind/inlines "-Wl,--build-id=${check%:*}" -DOUTER=other -o .debug/inlines.debug
		record ./inlines
		is_nameless
		run prof report --stdio
		contains "$output" "its ${check#*:} does not match"
	done
}

@test "MiniDebugInfo gives names" {
	build unwind/inlines
	split_off mini
	strip --strip-debug mini
	xz mini
	objcopy --add-section .gnu_debugdata=mini.xz inlines
	record ./inlines
	same "$(paths outer)" "outer main: complete"
}

@test "compressed sections are read" {
	for method in zlib zlib-gnu zstd; do
		build unwind/inlines
		objcopy --compress-debug-sections=$method inlines
		record ./inlines
		same "$(inlines_seen)" "$(inlines_expected)"
	done
}

@test "debug info that dwz has shared is read, and only from the right file" {
	build unwind/inlines
	build unwind/inlines -DOUTER=other -o other
	dwz -m shared.debug -M shared.debug inlines other
	record ./inlines
	same "$(inlines_seen)" "$(inlines_expected)"

	cp other shared.debug
	same "$(stacks 'map(lines[0]) | commonest')" outer:null
	run prof report --stdio
	contains "$output" "shared.debug': its build ID does not match"
}

@test "split DWARF is read from its .dwo files, and gives lines without them" {
	for compiler in 'gcc -gdwarf-4' 'gcc -gdwarf-5' clang; do
		$compiler -O2 -g -gsplit-dwarf -fno-optimize-sibling-calls -c "$WORKLOADS/unwind/inlines.c"
		gcc -o inlines inlines.o
		record ./inlines
		same "$(inlines_seen)" "$(inlines_expected)"
		rm inlines.dwo
		same "$(stacks 'map(lines[0]) | commonest')" "outer:$(line_of 'the loop' unwind/inlines.c)"
	done
}

@test "split DWARF is read from a .dwp package, and only from the program's own" {
	for tools in 'gcc -gdwarf-4:dwp' 'gcc -gdwarf-4:llvm-dwp' 'clang -gdwarf-5:llvm-dwp'; do
		${tools%:*} -O2 -g -gsplit-dwarf -fno-optimize-sibling-calls -c "$WORKLOADS"/unwind/{library,inlines}.c
		gcc -o inlines library.o inlines.o
		${tools#*:} -o inlines.dwp library.dwo inlines.dwo
		${tools#*:} -o other.dwp library.dwo
		rm ./*.dwo
		record ./inlines
		same "$(inlines_seen)" "$(inlines_expected)"
		mv other.dwp inlines.dwp
		mkfifo inlines.dwo
		same "$(stacks 'map(lines[0]) | commonest')" "outer:$(line_of 'the loop' unwind/inlines.c)"
		rm inlines.dwo
	done
}

@test "the line table and CFI of code that the linker discarded are not applied to live code" {
	local source=unwind/discarded.c
	gcc -O2 -g -ffunction-sections -fno-asynchronous-unwind-tables -fno-optimize-sibling-calls -c "$WORKLOADS/$source"
	for linker in bfd gold lld mold; do
		[ $linker = bfd ] || [ "$(machine)" = x86_64 ] || continue
		gcc -fuse-ld=$linker -pie -Wl,--gc-sections -o discarded discarded.o
		record ./discarded
		same "$(stacks 'in_leaf("live") | map(lines[:2] | join(" ")) | kinds')" \
			"live:$(line_of 'the only line' $source) main:$(line_of 'the call' $source)"
	done
}

@test "debuginfod gives the report names, lines and inlines, and is not asked while recording" {
	build unwind/inlines
	build unwind/inlines -DOUTER=other -o other
	dwz -m shared.debug -M /nowhere/shared.debug inlines other
	serve
	mv shared.debug "served/$(build_id shared.debug)"
	split_off "served/$(build_id inlines)"
	record ./inlines
	same "$(request_count)" 0
	same "$(inlines_seen)" "$(inlines_expected)"
}

@test "a debuginfod server that lacks the file, or has another build's, only leaves names missing" {
	build unwind/inlines
	strip inlines
	record ./inlines
	serve
	is_nameless
	at_least "$(request_count)" 1

	rm -r downloads
	build unwind/inlines -DOUTER=other -o "served/$(build_id inlines)"
	run -0 prof report --stdio
	contains "$output" "its build ID does not match"
	is_nameless
}

@test "a debuginfod server that stalls is waited for once, with a message, and the report is still made" {
	build unwind/library -shared -fPIC -s -o library.so
	build unwind/client -s ./library.so
	record ./client
	serve stall
	DEBUGINFOD_TIMEOUT=2 run -0 script -qec "'$PROF' report --stdio | cat" /dev/null </dev/null
	contains "$output" "waiting for debug info for"
	contains "$output" "gave up on the debuginfod servers"
	contains "$output" library_work
	same "$(request_count)" 1
}

# damage FILE SECTION SEED: overwrites some bytes of a section, or of the section headers.
damage() {
	/usr/bin/python3 - "$@" "$(readelf -hSW "$1")" <<-'END'
		import random, re, sys
		path, section, seed, headers = sys.argv[1:]
		data = bytearray(open(path, "rb").read())
		found = re.search(rf" {re.escape(section)} +\S+ +\S+ (\S+) (\S+)", headers)
		start = int(found[1], 16) if found else int(re.search(r"of section headers: +(\d+)", headers)[1])
		size = int(found[2], 16) if found else len(data) - start
		random.seed(seed)
		for _ in range(size // 8 + 1):
		    data[start + random.randrange(size)] = random.choice([0, 255, random.randrange(256)])
		open(path, "wb").write(data)
	END
}

@test "a damaged ELF file loses only its own symbols" {
	build unwind/library -shared -fPIC -o intact.so
	cp intact.so library.so
	build unwind/client ./library.so
	PROF_CACHE_SIZE=0 record --unwind later sh -c './client; ./client'
	local count
	count=$(report .samples)
	for section in headers .symtab .strtab .shstrtab .eh_frame .eh_frame_hdr .debug_{info,abbrev,line,str}; do
		cp intact.so library.so
		damage library.so "$section" "$section"
		same "$(stacks length)" "$count"
		[[ $section == .eh* ]] || contains "$(stacks 'map(to_main) | commonest')" "use_library main"
	done
	head -c 5000 intact.so >library.so
	same "$(stacks length)" "$count"
}
