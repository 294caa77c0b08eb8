#!/usr/bin/env bats
# Flags that perf users type, and that prof acts on.

load helpers
load markers

weighted() { "$PROGRAMS/weighted" >prof.data; }

@test "--callers=FUNCTION and --callees=FUNCTION print that one tree" {
	need_sampling
	build shop
	prof record -q -e cpu-clock:u ./shop 40 >/dev/null
	same "$(report '.rows | map([.keys.sym, .callers[0].function])' --callers=hecksu)" '[["checksum","take_order"]]'
	same "$(report '.rows | map([.keys.sym, .callees[0].function])' --callees=take_order)" '[["take_order","checksum"]]'
	lacks "$(prof report --callers=checksum)" 'more row'
	same "$(prof report --callers prof.data)" "$(prof report --callers)"
	same "$(prof report -G)" "$(prof report --callees)"
	same "$(by_key srcfile --no-children --where sym=checksum | jq -r 'keys[]')" "$WORKLOADS/shop.c"
	same "$(report .samples --where srcfile=shop.c --where sym=checksum)" "$(report .samples --where sym=checksum)"
	refuses 1 "did you mean 'checksum'" report --callers=checksun
	refuses 2 'add sym to -s' report --callers=main -s comm
	refuses 2 "use --where 'stack=main'" export --callers=main --format folded
}

@test "--percentage absolute gives shares of all samples, and -q only the table" {
	weighted
	share() { prof report -q -s comm "$@" | awk '$NF == "worker" { print $1 }'; }
	same "$(share --where comm=worker)" 100.00%
	same "$(share --where comm=worker --percentage absolute)" "$(share)"
	lacks "$(share)" 100
	lacks "$(prof report -q --where comm=nobody 2>&1)" warning
	same "$(prof report -q -s comm)" "$(prof report -s comm 2>/dev/null | tail -n +2)"
}

@test "a sampled total is marked as an estimate, and a counted one is not" {
	need_root
	build bench/counted
	prof record -q -e page-faults/period=100/,%counted:round ./counted
	same "$(prof_json report | jq -c '[.events[].estimated]')" '[true,false]'
	same "$(prof report | grep -c ', estimated)')" 1
}

@test "script -F prints the chosen fields" {
	weighted
	same "$(prof script -F comm,tid | sort -u | tr -s ' ' | paste -sd ,)" 'api 10,loader 20,worker 11'
	same "$(prof script -F sym --where sym=heavy | sed -n 2p)" $'\t heavy'
	same "$(prof script -F -cpu,+cpu)" "$(prof script)"
	refuses 2 "unknown field 'brstack'; use comm, pid" script -F brstack
}

@test "record takes -k mono, --all-user and -D" {
	need_sampling
	build shop
	cp shop early
	prof record -q -k mono --all-user -e cpu-clock -D 300 -- sh -c './early 1; sleep 3; exec ./shop 20' >/dev/null
	same "$(report .name)" cpu-clock:u
	at_least "$(report .samples --where comm=shop)" 10
	same "$(report .samples --where comm=early)" 0
	contains "$(prof report)" '# sh -c ./early'
	refuses 1 'the command ended during the delay' record -D 60s true
	refuses 2 'always CLOCK_MONOTONIC' record -k realtime true
}

@test "record -d labels each page fault with its address and variable" {
	need_sampling
	cat >touch.c <<-'END'
		#include <stdio.h>
		_Alignas(65536) volatile char ledger[10 << 16];
		int main(void)
		{
			for (int i = 0; i < 10; i++)
				ledger[i << 16] = 1;
			return printf("%p\n", (void *)ledger) < 0;
		}
	END
	gcc -O1 -o touch touch.c
	first=$(prof record -q -d -e page-faults:u -c 1 --call-graph none ./touch)
	same "$(report .samples --where label:data=ledger)" 10
	same "$(samples '.[0].labels.addr' --where label:data=ledger)" "$first"
	same "$(prof script -F addr --where label:data=ledger | head -1 | xargs)" "${first#0x}"
}

@test "diff --fail-status tells a regression from an error, and a failed command is warned of" {
	need_sampling
	build shop
	run -3 prof record -o old -- sh -c './shop 1; exit 3'
	prof record -q -o new ./shop 150
	run -7 prof diff --fail-above 5 --fail-status 7 old new
	contains "$output" 'old: the command exited with status 3, so it may not have done all its work'
	run -1 prof diff --fail-above 5 --fail-status 7 old missing
	run -0 prof diff --fail-above 5 --fail-status 7 new old
	refuses 2 'applies to --fail-above' diff --fail-status 3 old new
}
