#!/usr/bin/env bats
load helpers
load inputs

two_builds() {
	need_sampling
	build named -DHOT=outside "$@"
	build named -DHOT=inside -o inner "$@"
}

# Starts a command that says "ready", and samples it for a while.
attach() {
	start "$@" >out
	eventually grep -q ready out
}

has_samples_in() {
	prof record -q --tree "$PID" --duration 0.2 && [ "$(count_in "$1")" -gt 0 ]
}

@test "names come from the container's file, not from the host's file at the same path" {
	need_namespaces
	for id in sha1 none; do
		two_builds "-Wl,--build-id=$id"
		attach unshare -rm sh -c 'mount --bind inner named && exec ./named 100000'
		eventually has_samples_in inside
		same "$(callers_of inside)" '["main"]'
		same "$(count_in outside)" 0
		kill "$PID"
	done
}

@test "short-lived programs in a container are named after they have gone" {
	need_namespaces
	for id in sha1 none; do
		two_builds "-Wl,--build-id=$id"
		prof record unshare -rm sh -c 'mount --bind inner named && ./named 10 && ./named 10 && sleep 1'
		at_least "$(count_in inside)" 5
		same "$(count_in outside)" 0
	done
}

@test "a debug file that only the container has is used" {
	need_namespaces
	two_builds
	mkdir .debug theirs
	objcopy --only-keep-debug inner theirs/inner.debug
	objcopy --strip-all --add-gnu-debuglink=theirs/inner.debug inner
	attach unshare -rm sh -c 'mount --bind theirs .debug && exec ./inner 100000'
	eventually has_samples_in inside
}

@test "a running program that has been deleted or replaced keeps its own names" {
	two_builds
	attach ./inner 100000
	rm inner
	eventually has_samples_in inside
	mv named inner
	eventually has_samples_in inside
	same "$(count_in outside)" 0
}

@test "a program in a memfd is read through the process" {
	two_builds
	attach /usr/bin/python3 -c 'import os
fd = os.memfd_create("app")
os.write(fd, open("inner", "rb").read())
os.execve(fd, ["app", "100000"], {})'
	eventually has_samples_in inside
}

@test "a container's JIT map is found by the pid in its namespace, in a /tmp that disappears with it" {
	need_sampling
	need_namespaces
	build jit
	for mode in map at-exit; do
		prof record unshare -rmpf sh -c "mount -t tmpfs none /tmp && exec ./jit $mode linger" >out
		same "$(cat out)" 1
		same "$(callers_of in_first)" '["made (at run time)"]'
	done
}

@test "samples have the control group of their thread" {
	need_sampling
	build named
	prof record ./named
	ours=$(sed -n 's/^[0-9]*:[^:]*perf_event[^:]*://p; s/^0:://p' /proc/self/cgroup | head -1)
	same "$(report '[.rows[].keys.cgroup]' -s cgroup)" "[\"$ours\"]"
}

@test "cgroup is a key to sort and filter by" {
	make_perf_data cgroups >perf.data
	same "$(report '[.rows[] | [.keys.cgroup, .samples]]' -i perf.data -s cgroup)" '[["/web",3],["/db",2],["#1",1]]'
	same "$(report .samples -i perf.data --where cgroup=/db)" 2
	contains "$(prof report -i perf.data -s cgroup --stdio)" /web
}
