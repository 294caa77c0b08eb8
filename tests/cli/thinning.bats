#!/usr/bin/env bats
# Thinning with a period must not keep picking the same one of two sites that alternate.
# shellcheck disable=SC2016 # the target's shell expands them
load helpers

# weight_in FUNCTION: the period of the samples that have it in their stack.
weight_in() { report .period --where "stack=$1"; }

# Probes need CAP_SYS_ADMIN, which also allows BPF, so the system call itself is refused.
# LeakSanitizer does not work in a process that is traced.
without_bpf() {
	LSAN_OPTIONS=detect_leaks=0 strace -f -o /dev/null --seccomp-bpf -e trace=bpf -e inject=bpf:error=EPERM "$@"
}

@test "a weighted probe is thinned in proportion to its weight, with BPF and without" {
	need_root
	build probes/turns
	for wrapper in env without_bpf; do
		for rate in period=100 freq=2000; do
			$wrapper "$PROF" record -m 64M -e "func:take(weight=arg1)/$rate,stack-size=1k/" ./turns 20000
			between "$(weight_in big) / (20000 * 4096)" 0.9 1.1
			between "$(weight_in small) / (20000 * 4096)" 0 0.06
			same "$(weight_in rare)" 40000000
		done
		$wrapper "$PROF" record -e 'func:take(weight=arg1)/period=100,unit=bytes/' ./turns 20000
		between "$(report .samples)" 200 900
		contains "$(prof report)" "func:take every 100 hits"
	done
	# BPF drops hits before they cost a record, so that no ring can overflow.
	prof record -m 128 -e 'func:take(weight=arg1)/period=100,call-graph=none/@turns' \
		sh -c 'kill -STOP $PPID; ./turns 20000; kill -CONT $PPID'
	same "$(report .lost) $(report '.samples > 200')" "0 true"
}

@test "probes without a weight, tracepoints and page faults are thinned fairly too, and each sample has the period" {
	need_root
	build probes/turns
	halves() {
		between "$(weight_in big)" 14000 26000
		between "$(weight_in big) + $(weight_in small)" 37500 42500
		same "$(samples 'map(.period) | unique')" "[$1]"
	}
	for event in func:take syscalls:sys_enter_getppid page-faults; do
		for period in 4 100; do
			prof record -m 32M -e "$event/period=$period,stack-size=512/" ./turns 20000
			halves $period
		done
	done
	without_bpf "$PROF" record -e func:take/period=100,stack-size=512/ ./turns 20000
	halves 100
}

@test "hits that a filter rejects do not set the rate at which the others are thinned" {
	need_root
	build probes/turns
	prof record -e 'func:take(weight=arg1)/period=10,stack-size=512/' --filter 'weight == 16' ./turns 20000
	between "$(report .period)" 310000 330000
	between "$(report .samples)" 1000 4000
	prof record -e 'func:take(size=arg1)/freq=1000/' --filter 'size > 5000' ./turns 20000
	at_least "$(report .samples)" 1
}

@test "weights that would overflow are left out with a warning, not wrapped" {
	need_root
	build probes/turns
	run -0 prof record -e 'func:take(weight=arg1)' ./turns 0
	contains "$output" "add up to more than 2^63, so some hits count as 0"
	contains "$(prof report --format json)" '"samples": 5, "period": 4611686018427387904,'
}
