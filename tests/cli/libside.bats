#!/usr/bin/env bats
# libside events as markers.
load helpers

is_enabled() { grep -qsx "$1" enabled; }

@test "list and scan find libside events, and count those of an unknown version" {
	build side/events
	run -0 prof list sdt ./events
	contains "$output" 'libside id:s32 wide:unreadable item:str price:f64 paid:bool at:x64 size:enum'
	contains "$output" '%shop:refund'
	lacks "$output" newer
	contains "$(prof sdt --scan ./events 2>&1)" '1 malformed'
	contains "$(prof list sdt)" '%shop:order'
}

@test "a scan finds the events in a file that a version 1 cache lists without them" {
	build side/events
	prof sdt --scan ./events
	sed -e '/^site\|^end/d' -e '1s/version 2/version 1/' cache/markers >old
	printf 'end\t0x%s\n' "$(gzip <old | tail -c 8 | od -An -N4 -tx4 | xargs)" | cat old - >cache/markers
	lacks "$(must prof sdt --scan ./events 2>&1)" damaged
	contains "$(prof list sdt)" '%shop:order'
}

@test "every event arrives with its typed fields as labels" {
	need_root
	for flag in -pie -no-pie; do
		build side/events $flag
		prof record -e '%shop:*' ./events 1000
		same "$(samples 'map(.labels) == [range(1000) | {id: (0 - .), item: ["rice", "tea"][. % 2], price: (. + 0.5),
			paid: (. % 2 == 1 | tostring), at: "0x1000", size: ["small", "large", "large", 3][. % 4]}]' --only-event %shop:order)" true
		same "$(samples 'map(.labels.id) | [length, add]' --only-event %shop:refund)" '[100,-49500]'
	done
	same "$(samples '.[0].args | [has("wide"), .wide]' --only-event %shop:order)" '[true,null]'
	prof record -e '%shop:order(what=arg3,n=arg1)' --filter 'n > -3' ./events 1000
	same "$(samples 'map([.labels.n, .labels.what])')" '[[0,"rice"],[-1,"tea"],[-2,"rice"]]'
	ITEM=$(printf %05000d 0) prof record -e %shop:order ./events 3
	same "$(samples length)" 3
	refuses 2 'one whole field' record -e '%shop:order(n=arg8)' ./events 1
}

@test "an event is disabled again after prof exits or is killed" {
	need_root
	build side/events
	start ./events 0 enabled
	local target=$PID signal
	eventually is_enabled 0
	for signal in INT KILL; do
		start "$PROF" record -e %shop:order -p "$target"
		eventually is_enabled 1
		kill -$signal "$PID"
		eventually is_enabled 0
	done
}
