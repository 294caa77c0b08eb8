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
	contains "$output" "$([ "$(id -u)" -eq 0 ] && echo one_round || echo _PyEval_EvalFrameDefault)"
	same "$(report '.rows[0].keys[]' -s label:tenant build/demo/shop.data)" acme
}

# examples FILE...: each call of prof in a block or an indented line, from its command to the end of
# the line. The title of top's screen and the first line of the marker cache only look like calls.
examples() {
	awk 'FNR == 1 { on = 0 }
		/^(```[a-z]*|----)$/ { on = !on; next }
		/^ prof top  |^prof marker cache, / { next }
		on || (FILENAME ~ /\.adoc$/ && /^ (sudo )?prof /) {
			while (/\\$/ && (getline more) > 0) $0 = substr($0, 1, length - 1) more
			sub(/(^| )# .*/, "")
			while (match($0, /(^ *|sudo |[|&;$] )prof +/)) { $0 = substr($0, RSTART + RLENGTH); print }
		}' "$@"
}

# check_examples FILE...: prof knows the command and the options of each example.
check_examples() {
	local words word said
	while read -ra words; do
		prof "${words[0]}" --help >/dev/null || return
		for word in "${words[@]:1}"; do
			[[ $word != @(--|\||\&\&|\;) ]] || break
			[[ $word == -[-[:alpha:]]* ]] || continue
			# The help comes before anything could be run, unless it is taken for a value.
			said=$(prof "${words[0]}" "${word%%=*}" --help --help 2>&1 >/dev/null) || true
			lacks "$said" "unknown option" && lacks "$said" "prof lacks" || return
		done
	done < <(examples "$@" | sed -E 's/\$\([^)]*\)//g')
}

@test "every example in the manual has only commands and options that exist" {
	local pages=("$ROOT/README.md" "$ROOT"/Documentation/*.adoc)
	at_least "$(examples "${pages[@]}" | wc -l)" 70
	check_examples "${pages[@]}"
}

@test "the check of examples finds a misspelt command or option wherever it stands" {
	local example
	# shellcheck disable=SC2016
	for example in 'prof reprot' 'prof report --stdoi' 'sudo prof record -b' 'prof script | prof reprot' \
		'prof record -p "$(pgrep -o x)" --duratoin 1' $'prof record \\\n   --duratoin 1'; do
		echo " $example" >page.adoc
		run ! check_examples page.adoc
		printf '```sh\n%s\n```\n' "$example" >page.md
		run ! check_examples page.md
	done
}

@test "the commands of the guide to waits work" {
	runs Documentation/prof-waits.adoc
	contains "$output" 'cost per call'
}

@test "the commands of the guide to the heap work" {
	runs Documentation/prof-heap.adoc
	contains "$output" 'heap-live'
}
