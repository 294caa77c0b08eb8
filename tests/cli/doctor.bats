#!/usr/bin/env bats
# prof doctor. The commands that change a setting are tried in tests/guest/faults.bats.
load helpers

# check NAME.MEMBER [COMMAND...]: what doctor says, when run behind those words.
check() { no_crash "${@:2}" "${DOCTOR:-$PROF}" doctor --format json | jq -r ".checks.$1"; }

# verdict COMMAND...: whether it succeeds, in JSON's words.
verdict() { if "$@" >/dev/null 2>&1; then echo true; else echo false; fi; }

@test "what doctor says is what record finds" {
	need_user_sampling
	DOCTOR=prof
	same "$(check sampling.works as_user)" "$(verdict as_user prof record true)"
	same "$(check kernel_stacks.works as_user)" "$(verdict as_user prof record -e cpu-clock:k true)"
	same "$(check probes.works as_user)" "$(verdict as_user prof record -e sched:sched_switch true)"
	DOCTOR=$PROF
	same "$(check counters.works)" "$(verdict prof record -e instructions true)"
	same "$(check probes.works)" "$(verdict prof record -e sched:sched_switch true)"
}

@test "the text has a line for each check and one for each command, and nothing is changed" {
	need_user_sampling
	local before
	before=$(cat /proc/self/mountinfo /proc/sys/kernel/{perf_event_paranoid,kptr_restrict})
	prof doctor
	run -0 as_user prof doctor
	same "$(grep -cE '^[A-Z][A-Za-z ]{18}(yes|no ) ' <<<"$output")" 8
	contains "$output" "$ sudo setcap cap_bpf,cap_perfmon=ep $TEST_DIR/.bin/prof"
	same "$(cat /proc/self/mountinfo /proc/sys/kernel/{perf_event_paranoid,kptr_restrict})" "$before"
	same "$(ls -A)" .bin
}

@test "the command for BPF enables it, whatever prof's path" {
	need_root
	[ -e /sys/kernel/btf/vmlinux ] || skip "needs a kernel with BTF"
	same "$(check bpf.works)" true
	DOCTOR="$PWD/it's here/prof"
	install -D "$PROF" "$DOCTOR"
	same "$(check bpf.works as_user)" false
	sh -c "$(check bpf.command as_user | sed 's/^sudo //')"
	same "$(check bpf.works as_user)" true
}

@test "rings that the locked-memory limit would shrink get the command that raises it" {
	need_root
	[ "$(paranoia)" -ge 0 ] || skip "kernel.perf_event_paranoid lifts the locked-memory limit"
	same "$(check locked_memory.command)" null
	contains "$(check locked_memory.command setpriv --bounding-set -ipc_lock prlimit --memlock=0)" --memlock=
}

@test "root in a container is told which capabilities to add" {
	need_root
	local contained=(setpriv --bounding-set '-sys_admin,-bpf,-perfmon')
	same "$(check bpf.command "${contained[@]}")" "docker run --cap-add BPF --cap-add PERFMON ..."
	[ "$(paranoia)" -le 0 ] || contains "$(check whole_machine.command "${contained[@]}")" --cap-add
}
