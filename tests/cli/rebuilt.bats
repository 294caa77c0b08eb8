#!/usr/bin/env bats
# The build-ID cache: a recording reports the same after its program has been rebuilt.
load helpers
load stacks

build_version() { build unwind/inlines -DMILLISECONDS=50 -DOUTER="$1" "${@:2}"; }

everything() { must prof script --format json 2>&1; }

cached_builds() { find cache -mindepth 2 -maxdepth 2 -type d -printf '%f\n'; }

@test "a recording is the same after its program is rebuilt, overwritten in place, stripped or removed" {
	local before
	for id in sha1 none; do
		build_version outer "-Wl,--build-id=$id"
		build_version other "-Wl,--build-id=$id" -o other
		record ./inlines
		same "$(inlines_seen)" "$(inlines_expected)"
		before=$(everything)
		strip inlines
		same "$(everything)" "$before"
		cat other >inlines
		same "$(everything)" "$before"
		rm inlines
		same "$(everything)" "$before"
		contains "$(must prof annotate innermost 2>&1)" "the loop"
	done
}

@test "a program that is overwritten while it is being recorded never enters the cache as another build" {
	build_version first -o first
	build_version second -o second
	cp first inlines
	# shellcheck disable=SC2016
	record sh -c 'for build in first second first; do cat $build >inlines && ./inlines; done; ./first'
	for build in first second; do
		copy=cache/builds-$(id -u)/$(build_id $build)/unstripped
		[ ! -e "$copy" ] || cmp $build "$copy"
	done
	cmp first "cache/builds-$(id -u)/$(build_id first)/unstripped"
}

@test "a few samples in the distribution's programs leave the cache alone" {
	need_sampling
	prof record -q -e page-faults -c 5 true
	at_least "$(report .samples)" 1
	[ ! -e cache ]
}

@test "raw stacks are unwound after a rebuild" {
	build_version outer
	record --unwind later ./inlines
	build_version other -O0
	same "$(paths outer)" "outer main: complete"
}

@test "debug files, dwz files, .dwo files and .dwp packages are kept with their program" {
	with_debug_link() {
		build_version "$1"
		build_version "$1_too" -o other
		dwz -m shared.debug -M shared.debug inlines other
		objcopy --only-keep-debug inlines inlines.debug
		objcopy --strip-all --add-gnu-debuglink=inlines.debug inlines
	}
	with_dwo() {
		gcc -O2 -g -gsplit-dwarf -gdwarf-4 -fno-optimize-sibling-calls -DOUTER="$1" -c "$WORKLOADS/unwind/inlines.c"
		gcc -o inlines inlines.o
	}
	with_dwp() { with_dwo "$1" && dwp -o inlines.dwp inlines.dwo && rm inlines.dwo; }
	for make in with_debug_link with_dwo with_dwp; do
		rm -rf cache
		$make outer
		record ./inlines
		$make other
		same "$(inlines_seen)" "$(inlines_expected)"
	done
}

@test "diff finds no new or lost function after a rebuild" {
	build_version outer
	record ./inlines
	build_version outer -DMILLISECONDS=51 -w
	record ./inlines
	run -0 --separate-stderr prof diff --format json
	same "$(jq -c '.events[0].rows | max_by(.self) | [.keys.sym, .old.samples > 9, .new.samples > 9]' <<<"$output")" \
		'["innermost",true,true]'
	lacks "$output" "debug info"
}

@test "the cache keeps to its size by evicting the build that was used longest ago" {
	local name
	head -c 1M /dev/zero >padding
	for name in one two three; do
		build_version $name -static -o $name
		objcopy --add-section .padding=padding $name
	done
	export PROF_CACHE_SIZE=$(($(stat -c %s one) * 5 / 2))
	record ./one
	record ./two
	touch -d yesterday cache/builds-*/"$(build_id two)"
	record ./three
	same "$(cached_builds | grep -Fx -e "$(build_id one)" -e "$(build_id two)" -e "$(build_id three)" | sort)" \
		"$({ build_id one && build_id three; } | sort)"
	PROF_CACHE_SIZE=1M record ./two
	lacks "$(cached_builds)" "$(build_id two)"
}

@test "in a shared cache folder, a subfolder or link of another user is neither written nor read" {
	need_root
	build_version outer
	cp inlines original
	install -d -m 1777 cache
	as_user mkdir -p elsewhere "cache/builds-0/$(build_id inlines)"
	record ./inlines
	same "$(find cache -type f)" ""
	contains "$(must prof doctor)" "is not a folder that only you can write"
	as_user cp original "cache/builds-0/$(build_id inlines)/unstripped"
	rm inlines
	same "$(stacks 'map(lines[0]) | commonest')" outer:null

	rm -r cache/builds-0
	as_user ln -s ../elsewhere cache/builds-0
	record ./original
	same "$(ls -A elsewhere)" ""
}

@test "root's copy of a program can be read by the program's owner, and by nobody else" {
	need_root
	build_version outer
	build_version other -o private
	chown 65534 inlines
	record sh -c './inlines; ./private'
	run ! as_user cat "cache/builds-0/$(build_id private)/unstripped"
	run ! as_user ls cache/builds-0
	[[ $(stat -f -c %T .) =~ ^(ext|xfs|btrfs) ]] || skip "needs a file system with ACLs"
	rm inlines
	chown 65534 prof.data
	contains "$(must as_user prof report --stdio)" innermost
}
