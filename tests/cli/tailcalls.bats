#!/usr/bin/env bats
# What following a tail call may cost other callers, and what a tally says that its probes cost.
load helpers
load probes

build_helpers() { build probes/helpers -foptimize-sibling-calls; }

@test "a helper that a timed function calls in a loop is not probed" {
	need_root
	build_helpers
	prof record --span 'func:op_[pl]*' ./helpers 100
	same "$(tally '.[] | [.calls, .unfollowed]')" '[200,100]'
	prof record -o alone.data --span func:op_list ./helpers 100
	# With probes on the helper, a call would have 500 hits on average, where it has two.
	between "$(tally '.[] | .probe_cost_ns') / $(tally '.[] | .probe_cost_ns' alone.data)" 0 20
	contains "$(prof tally 2>&1)" "100 calls of func:op_[pl]* ended in a tail call that was not followed"
	prof record --span func:op_ping ./helpers 1
	same "$(tally '.[] | [.calls, .unfollowed]')" '[1,0]'
}

@test "the probes on a helper that other code keeps calling are removed, and no others" {
	need_root
	build_helpers
	# With the probes left in, this would take 40 million hits.
	run -0 prof record --span 'func:op_[sf]*' ./helpers 20000
	contains "$output" "the probes that follow the tail calls of func:op_[sf]* were removed"
	between "$(tally '.[] | .unfollowed')" 19000 20000
	between "$(tally '.[] | .calls')" 39900 40000
	same "$(tally '.[] | .lost')" 0
}

@test "the reported probe cost inside a span includes the hits of every event in it" {
	need_root
	build_helpers
	prof record --span func:op_list -e func:reply/call-graph=none/ ./helpers 20
	at_least "$(tally '.op_list | .probe_cost_inside_ns / .probe_cost_ns')" 20
	contains "$(prof tally 2>&1)" "with nested hits"
	prof record --span func:op_list ./helpers 20
	between "$(tally '.op_list | .probe_cost_inside_ns / .probe_cost_ns')" 0.01 0.99
}

# The calls that threw end at their jumps once the next begins, as does the one through a pointer.
dispatch_is_timed() {
	same "$(prof record --span 'func:dispatch(result=retval:s64)' ./dispatch)" 2116
	same "$(tally '.[] | [.calls, .unfollowed, .unclosed]')" '[10,3,0]'
	same "$(samples 'map(select(.args.result) | [.args.result, .period >= 2e6])' --only-event func:dispatch)" \
		'[[100,true],[200,true],[300,true],[400,true],[500,true],[7,true],[7,true]]'
}

@test "a tail call through a pointer is timed whole, and an exception passes through it" {
	need_root
	build probes/dispatch -foptimize-sibling-calls
	dispatch_is_timed
	# One call throws, and another enters the function four more times by tail calls.
	prof record --span func:dispatch ./dispatch again
	same "$(tally '.[] | [.calls, .unfollowed, .unclosed]')" '[5,4,1]'
	prof record --span 'func:d[io][s_][pr]*@dispatch' ./dispatch
	same "$(tally '.[] | [.calls, .unfollowed, .unclosed]')" '[16,3,0]'
	build probes/dispatch -foptimize-sibling-calls -DLIBRARY -shared -fPIC -o libdispatch.so
	for linking in -fplt -fno-plt; do
		[ $linking = -fplt ] || [ "$(machine)" = x86_64 ] || continue
		build probes/dispatch -DCALLER $linking "$PWD/libdispatch.so"
		dispatch_is_timed
	done
}
