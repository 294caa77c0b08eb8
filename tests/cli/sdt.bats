#!/usr/bin/env bats
# The marker scan, its cache, and prof list.

load helpers
load markers

listed() { must prof list sdt --format json 2>/dev/null | jq -c '[.sites[].file | sub(".*/"; "")] | unique'; }

@test "a full scan finds the same sites as readelf in every program and library" {
	prof sdt --scan
	prof list sdt --format json | jq -r '.sites[] | [.file, .provider, .name, .address, .semaphore, .arguments] | join(" ")' | sort >ours
	IFS=: read -ra folders <<<"$PATH"
	{
		find "${folders[@]/%//}" -maxdepth 1 ! -type d 2>/dev/null || true
		/sbin/ldconfig --print-cache | sed -n 's/.* => //p'
	} | xargs -d '\n' realpath -qe | xargs -d '\n' stat -c '%d:%i %n' | awk '!seen[$1]++' | cut -d ' ' -f 2- >files
	{ xargs -d '\n' readelf -n -W --debug-dump=no-follow-links <files 2>/dev/null || true; } | awk '
		function hex(text) { sub(/,/, "", text); sub(/^0x0*/, "", text); return "0x" (text == "" ? 0 : text) }
		/^File: / { file = substr($0, 7) }
		/Provider: / { provider = $NF }
		$1 == "Name:" { name = $2 }
		$1 == "Location:" { address = hex($2); semaphore = hex($6) }
		$1 == "Arguments:" { sub(/^ *Arguments: ?/, ""); print file, provider, name, address, semaphore, $0 }' | sort >theirs
	grep -q 'libstdcxx throw' theirs
	diff ours theirs
}

@test "links count once, unchanged files are skipped, and bad files are counted" {
	mkdir -p tree/deep
	build markers/guarded -o tree/deep/guarded
	ln tree/deep/guarded tree/deep/hard
	ln -s deep/guarded tree/soft
	ln -s .. tree/deep/loop
	mkfifo tree/fifo
	echo text >tree/text
	head -c 3000 tree/soft >tree/cut
	printf '\10\0\0\0\4\0\0\0\3\0\0\0stapsdt\0oops' >note
	objcopy --add-section .note.stapsdt=note /bin/true tree/malformed
	install -m 0 /bin/true tree/secret
	run as_user prof sdt --scan tree
	contains "$output" 'Scanned 5 files (0 unchanged): 1 marker site in 1 file.'
	contains "$output" '1 unreadable, 1 malformed note.'
	contains "$(as_user prof sdt --scan tree)" '(4 unchanged)'
}

@test "list shows markers by file with their arguments, and says when to scan" {
	build_sites
	contains "$(prof list sdt 2>&1)" "prof sdt --scan"
	contains "$(prof list sdt sites)" '%bank:sale'
	[ ! -e cache/markers ]
	prof sdt --scan .
	run prof list sdt
	contains "$output" "$(pwd -P)/libsites.so:"
	[[ $output =~ %shop:sale\ +-8@ ]]
	contains "$(prof list)" '%shop:sale'
	contains "$(prof list)" cpu-clock
	same "$(prof list sdt sites --format json | jq -c '[.version, (.sites[0] | keys)]')" \
		'[1,["address","arguments","build_id","file","name","provider","semaphore"]]'
}

@test "entries are added, removed, purged, and follow their files" {
	build_sites
	build markers/guarded
	prof sdt --scan sites libsites.so
	prof sdt --scan guarded
	same "$(listed)" '["guarded","libsites.so","sites"]'
	refuses 2 'an empty path names nothing' sdt --remove ''
	prof sdt --remove libsites.so
	cp /bin/true guarded
	same "$(listed)" '["sites"]'
	prof sdt --purge
	same "$(listed)" '[]'
	refuses 1 'is not in the marker cache' sdt --remove sites
	refuses 1 "cannot scan 'absent'" sdt --scan absent
	refuses 2 'give one of' sdt
	refuses 1 'is not an ELF' list sdt /etc/passwd
}

@test "awkward file names survive the cache and stay text" {
	name=$'a b\t\\x41\nsite\033[2J'
	build markers/guarded -o "$name"
	prof sdt --scan .
	same "$(prof list sdt --format json | jq -r '.sites[].file')" "$(pwd -P)/$name"
	lacks "$(must prof list sdt)" $'\033'
	contains "$(prof sdt --scan .)" '(1 unchanged)'
}

@test "a damaged cache is rebuilt, and a newer one is left alone" {
	build markers/guarded
	prof sdt --scan guarded
	sed -i 's/\ttick\t/\ttock\t/' cache/markers
	run prof list sdt
	contains "$output" 'damaged'
	contains "$output" '%guard:tick'
	lacks "$(must prof list sdt 2>&1)" damaged

	echo 'prof marker cache, version 99' >cache/markers
	refuses 1 'newer prof' sdt --scan guarded
	refuses 1 'newer prof' sdt --remove guarded
	same "$(cat cache/markers)" 'prof marker cache, version 99'
}

@test "concurrent scans lose none of each other's files" {
	build markers/guarded
	for i in $(seq 12); do cp guarded "copy$i"; done
	for i in $(seq 12); do start "$PROF" sdt --scan "copy$i" >/dev/null; done
	wait "${STARTED[@]}"
	same "$(listed | jq length)" 12
	same "$(ls -A cache)" markers
}

@test "a lock on the cache's folder or file does not block a scan" {
	build markers/guarded
	prof sdt --scan /bin/true
	run -0 flock cache flock cache/markers timeout 60 "$PROF" sdt --scan guarded
	lacks "$output" waiting
	same "$(listed)" '["guarded"]'
}

@test "a scan says that it waits for another, and then goes on" {
	build markers/guarded
	mkdir cache
	exec 7>cache/markers.lock
	flock 7
	start "$PROF" sdt --scan guarded 2>said 7>&-
	eventually grep -q 'waiting up to 30 s for another process' said
	[ ! -e cache/markers ]
	exec 7>&-
	wait "$PID"
	same "$(listed)" '["guarded"]'
	same "$(ls -A cache)" markers
}

@test "a link or FIFO in place of the cache's lock is replaced" {
	mkdir cache
	ln -s ../made cache/markers.lock
	prof sdt --scan /bin/true
	mkfifo cache/markers.lock
	prof sdt --purge
	same "$(find . -mindepth 1)" ./cache
}
