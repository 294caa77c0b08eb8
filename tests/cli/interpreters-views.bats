#!/usr/bin/env bats
# Managed frames in the views and exports.
load helpers
load interpreters
load export
load screen

setup_file() {
	[ "$(id -u)" -eq 0 ] || return 0
	cd "$BATS_FILE_TMPDIR" || return
	serve /usr/bin/python3 "$MANAGED/web.py"
	sample_until 500 || true
	kill "$PID"
}

web() { need_root && cp "$BATS_FILE_TMPDIR/prof.data" .; }
kinds() { samples '[.[].stack[].kind] | unique - ["kernel"]' "$@"; }

@test "the default report has the slow Python function first, and library frames but not the interpreter's" {
	web
	same "$(report '.rows[0].keys | [.dso, .sym]')" '["web.py","slow_price_lookup"]'
	at_least "$(report '[.rows[] | select(.keys.dso | startswith("libz")) | .samples] | add')" 5
	run -0 prof export --format folded --frames mixed --where stack=slow_price_lookup
	contains "$output" "Handler.do_GET;slow_price_lookup "
	lacks "$output" "_PyEval"
}

@test "--frames chooses the frames, and script has all by default" {
	web
	same "$(kinds)" '["native","python"]'
	same "$(kinds --frames native)" '["native"]'
	same "$(kinds --frames managed --where stack=Handler.do_GET)" '["python"]'
	has_stack ' _PyEval_EvalFrameDefault;[a-z]*.py '
	same "$(report '.rows[0].keys.sym' --frames managed --where 'stack~^deflate')" compress_body
	same "$(samples 'map(.stack[0].file) | unique[]' --frames managed --where sym=slow_price_lookup)" "$MANAGED/web.py"
	contains "$(prof script --where sym=slow_price_lookup)" " slow_price_lookup ($MANAGED/web.py:13)"
	refuses 2 "use mixed, all, native or managed" report --frames python
	contains "$(prof report --frames managed -i "$ROOT/tests/formats/version-1-live.data" 2>&1)" "no sample has"
}

@test "annotate lists a Python function's source" {
	web
	run -0 prof annotate slow_price_lookup
	grep -E '^ *[5-9][0-9]\.[0-9]+% .* 13 .*total \+= \(i \* i\) % 7' <<<"$output"
	run -1 prof annotate _PyEval_EvalFrameDefault
	contains "$output" "add --frames all"
}

@test "functions of one name in files of one name stay apart, and moved lines are no change" {
	need_root
	mkdir a b
	echo 'def f(): sum(range(5000000))' | tee a/__init__.py >b/__init__.py
	prof record -e cpu-clock -o old.data /usr/bin/python3 -B -c 'import a, b; a.f(); b.f()'
	same "$(report '[.rows[].keys.sym | select(startswith("f "))] | sort | join(",")' old.data)" \
		"f [$PWD/a/__init__.py:1],f [$PWD/b/__init__.py:1]"
	sed -i '1i pass' a/__init__.py b/__init__.py
	prof record -e cpu-clock -o new.data /usr/bin/python3 -B -c 'import a, b; a.f(); b.f()'
	same "$(prof diff old.data new.data --format csv | grep -c 'f \[')" 2
}

@test "pprof, speedscope and OTLP have the functions, lines and frame types" {
	web
	prof export -o out.pb.gz
	contains "$(go tool pprof -lines -top -cum out.pb.gz 2>&1)" "slow_price_lookup $MANAGED/web.py:13"
	prof export --format speedscope | jq -e '.shared.frames | any(.name == "slow_price_lookup" and (.file | endswith("web.py")))'
	toolchain otlp
	prof export --format otlp -o out.otlp
	same "$(otlp '[.[].stack[] | select(.function == "slow_price_lookup") | .["profile.frame.type"]] | unique' out.otlp)" '["cpython"]'
}

@test "the browser's m key goes through the choices of frames" {
	web
	open_screen report
	shows 'mixed frames' 'web.py +slow_price_lookup'
	press m
	shows 'all frames' 'python3[.0-9]* +'
	press m
	shows 'native frames'
	hides slow_price_lookup
	press m
	shows 'managed frames' compress_body
	hides libz
	press q
	leaves 0
}

@test "top shows Python functions live" {
	serve /usr/bin/python3 "$MANAGED/web.py"
	open_screen top -p "$PID"
	shows 'web.py +slow_price_lookup'
	press q
	leaves 0
	contains "$(prof top --stdio -p "$PID" --duration 0.5 2>&1)" slow_price_lookup
}
