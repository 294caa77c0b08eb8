#!/usr/bin/env bats
# The commands in the README and the guides, as they are written, and the programs in the examples.
load helpers

# sh_blocks FILE: its blocks of shell, in Markdown or AsciiDoc.
sh_blocks() {
	awk '/^\[source,sh\]$/ { getline; on = 1; next } /^```sh$/ { on = 1; next } /^(```|----)$/ { on = 0 } on' "$ROOT/$1"
}

# What the examples call. Long recordings are cut short, the whole machine is left alone,
# and make only checks that it has the goal.
write_stand_ins() {
	mkdir bin
	cat >bin/prof <<-END
		#!/bin/bash
		for ((i = 1; i <= \$#; i++)); do
			[ "\${!i}" != --duration ] || set -- "\${@:1:i}" 0.3 "\${@:i+2}"
			case \${!i} in -a | -C | -G) exit ;; esac
		done
		echo "prof \$*" >>"$PWD/commands"
		exec "$PROF" "\$@" </dev/null
	END
	# shellcheck disable=SC2016
	printf '#!/bin/sh\nfor goal; do case $goal in *=*) ;; *) grep -q "^$goal:" %s || exit; esac; done\n' \
		"$(printf '%q ' "$ROOT"/Makefile "$ROOT"/{cmd,tests}/*/*.mk)" >bin/make
	printf '#!/bin/sh\nexec "$@"\n' >bin/sudo
	chmod +x bin/*
}

# runs FILE: every command of its blocks succeeds, and no view is empty. Sets `output`.
runs() {
	need_root
	[ -e "$BATS_FILE_TMPDIR/server" ] || build server -o "$BATS_FILE_TMPDIR/server"
	cp "$BATS_FILE_TMPDIR/server" .
	write_stand_ins
	sh_blocks "$1" >script
	# shellcheck disable=SC2016
	! grep -qE '\$(postmaster|pid|PID)' script || start ./server 100000
	run -0 env PATH="$PWD/bin:/usr/bin:/bin" postmaster="${PID-}" pid="${PID-}" PID="${PID-}" bash -eu -o pipefail script
	same "$(wc -l <commands)" "$(grep -oE '(^|sudo |\| )prof [a-z]' script | wc -l)"
	lacks "$output" "no samples"
}

@test "the README's commands work" {
	runs README.md
	contains "$output" checksum
	contains "$output" /search
	contains "$output" std::invalid_argument
}

@test "the commands of the guide to markers work" {
	runs Documentation/prof-markers.adoc
	contains "$output" "%app:request__start"
	contains "$output" /cart
}

@test "the commands of the guide for perf's users work" {
	runs Documentation/prof-from-perf.adoc
	contains "$output" handle_request
	same "$(head -n 1 flame.html)" "<!doctype html>"
}

@test "the demo runs, and its shop is slow for the tenant that it says" {
	need_sampling
	mkdir -p Documentation tests/workloads
	cp -r "$ROOT/Documentation/examples" Documentation
	ln -s "$PROF" "$ROOT/lib" .
	ln -s "$WORKLOADS/interp.py" tests/workloads
	run -0 Documentation/examples/demo
	contains "$output" _PyEval_EvalFrameDefault
	same "$(report '.rows[0].keys[]' -s label:tenant build/demo/shop.data)" acme
}

@test "every example in the manual has only options that exist" {
	local line words count=0
	while read -r line; do
		read -ra words <<<"${line#*prof }"
		prof "${words[0]}" --help >help 2>/dev/null || continue
		for word in "${words[@]}"; do
			[[ $word != @(--|\||\&\&|\#|\"\$\(*) ]] || break
			# The help comes before anything could be run.
			[[ $word != -[-[:alpha:]]* ]] || lacks "$("$PROF" "${words[0]}" "${word%%=*}" --help --help 2>&1 >/dev/null)" "unknown option"
		done
		count=$((count + 1))
	done < <(grep -hE '^ ?(sudo )?prof [a-z]+ ' "$ROOT"/README.md "$ROOT"/Documentation/*.adoc | grep -v '^ prof top  ')
	at_least $count 40
}
