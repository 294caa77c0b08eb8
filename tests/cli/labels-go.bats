#!/usr/bin/env bats
# Go's pprof labels, with real toolchains on both sides of the change in 1.24.

load helpers
load labels

# build_pprof CGO [FLAG...]: a stripped ./pprof, with the Go that GO names.
build_pprof() {
	local cgo=$1 here=$PWD
	shift
	(cd "$WORKLOADS/labels/pprof" && env -u GOROOT GOFLAGS= GOTOOLCHAIN=local \
		CC=gcc CGO_ENABLED="$cgo" "$GO" build -trimpath -ldflags '-s -w' -o "$here/pprof" "$@")
}

# prof and the runtime's own profiler, on one run, give acme the same share of the labelled time.
agrees_with_runtime() {
	local tags count share error
	prof record ./pprof own.pprof
	labels_hold tenant
	same "$(labels_in main.for_globex 'select(.labels_state == "complete") | [(.labels | length), .labels.key26]')" '[[27,"26"]]'
	tags=$(/usr/bin/go tool pprof -symbolize=none -sample_index=samples -tags own.pprof | sed -n '/tenant:/,/^$/p')
	count=$(sed -nE 's/.*tenant: Total ([0-9]+).*/\1/p' <<<"$tags")
	share=$(sed -nE 's/.*\( *([0-9.]+)%\): acme/\1/p' <<<"$tags")
	at_least "$count" 20
	# Five standard errors of the runtime's few samples.
	error="(250 / ($count | sqrt))"
	between "$(samples 'share(.labels.tenant == "acme")' --where label:tenant)" "$share - $error" "$share + $error"
}

with_toolchain() {
	need_root
	toolchain "$1"
	GO=$TOOLCHAIN/bin/go
}

@test "Debian's Go, which stores labels in a map: pure Go, as a PIE and with cgo" {
	need_root
	GO=/usr/bin/go
	for way in 0 "0 -buildmode=pie" 1; do
		# shellcheck disable=SC2086
		build_pprof $way
		agrees_with_runtime
	done
}

@test "Go 1.17, as a PIE, linked by Go and by lld" {
	with_toolchain go1.17
	build_pprof 0 -buildmode=pie
	agrees_with_runtime
	build_pprof 1 -buildmode=pie -ldflags '-s -w -extldflags=-fuse-ld=lld'
	prof record ./pprof # this runtime's own profiler loses the labels of calls into C
	labels_hold tenant
}

@test "Go 1.23, the last release that stores labels in a map" {
	with_toolchain go1.23
	build_pprof 0
	agrees_with_runtime
}

@test "Go 1.24, the first release that stores labels in a slice" {
	with_toolchain go1.24
	build_pprof 0
	agrees_with_runtime
}

@test "Go 1.26, as a PIE with cgo" {
	with_toolchain go1.26
	build_pprof 1 -buildmode=pie
	agrees_with_runtime
}
