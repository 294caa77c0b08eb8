#!/usr/bin/env bats
# --var-label KEY=py:FUNCTION:VARIABLE
load helpers
load interpreters

labels_tasks() {
	need_root
	printf '%s\n' '# Paths, and a variable that a closure has captured.' py:Shop.handle:user.name \
		'id = py:Shop.handle:user.number' city=py:Shop.handle:request.headers.x-städte py:Shop.handle:captured >list
	prof record -e cpu-clock --var-label tenant=py:Shop.handle:tenant --var-labels list "$1" "$MANAGED/tenants.py" 0.4 2>err
	local acme='{"captured":"Köln","city":"Köln","id":"4611686018427387904","name":"Ann","tenant":"acme"}'
	local globex='{"captured":"東京","city":"東京","id":-5,"name":"Bob","tenant":"globex"}'
	same "$(samples 'map(.labels) | unique[]' --frames managed --where stack=work_for_acme)" "$acme"
	same "$(samples 'map(.labels) | unique[]' --frames managed --where stack=work_for_globex)" "$globex"
	same "$(samples 'map(.labels) | unique[]' --frames managed --where 'stack!~handle$')" '{}'
}

@test "two asyncio tasks each have their own labels, through keys, attributes and cells" {
	labels_tasks /usr/bin/python3
	lacks "$(<err)" "label"
	for version in 3.12 3.13 3.15 3.10 3.9; do
		toolchain python$version
		labels_tasks "$TOOLCHAIN/bin/python3"
	done
	contains "$(<err)" "Python 3.9 does not record which class a function is in"
}

@test "the innermost frame gives the value, and a long one is cut" {
	need_root
	cat >nested.py <<-'EOF'
		def f(v, deeper):
		    f("x" * 300, False) if deeper else sum(range(5000000))
		f("outer", True)
	EOF
	prof record -e cpu-clock --var-label py:f:v /usr/bin/python3 nested.py
	same "$(samples 'map(select((names | indices("f") | length) == 2) | [(.labels.v | length), .labels_state]) | unique')" '[[259,"cut"]]'
}

@test "a tuple is not taken for a cell, and an int may use all 64 bits" {
	need_root
	cat >values.py <<-'EOF'
		def f(v): sum(range(2000000))
		def text(): f("\udc80x")
		def tuples(): [f((0,) * size) for size in range(9)]
		def large(): f(2**64 - 1), f(-2**63)
		def too_large(): f(2**64), f(-2**63 - 1)
		text(), tuples(), large(), too_large()
	EOF
	prof record -e cpu-clock --var-label py:f:v /usr/bin/python3 values.py
	values() { samples 'map(.labels.v // .labels_state) | unique' --frames managed --where stack=f --where "stack=$1"; }
	same "$(values tuples) $(values too_large)" '["unread"] ["unread"]'
	same "$(values text)" '["�x"]'
	same "$(values large)" '["-9223372036854775808","18446744073709551615"]'
}

@test "a variable that gives no label is explained" {
	need_root
	prof record -e cpu-clock --var-label a=py:Shop.handel:tenant --var-label b=py:Shop.handle:tennant \
		--var-label c=py:Shop.handle:user --var-label d=py:Shop.handle:nothing /usr/bin/python3 "$MANAGED/tenants.py" 0.3 2>err
	contains "$(<err)" "no sample was in a Python function 'Shop.handel'"
	contains "$(<err)" "'Shop.handle' has no argument or local variable 'tennant'"
	contains "$(<err)" "the label 'c' is unread where 'user' is not a str or a 64-bit int"
	contains "$(<err)" "'nothing' was always absent or None"
	same "$(samples 'map([.labels, .labels_state]) | unique' --frames managed --where stack=work_for_acme)" '[[{},"unread"]]'
}

@test "a badly written Python variable is refused" {
	refuses 2 "write [KEY=]py:FUNCTION:VARIABLE" record --var-label py:f: true
	refuses 2 "write [KEY=]py:FUNCTION:VARIABLE" record --var-label k=py:f:a..b true
	refuses 2 "write [KEY=]py:FUNCTION:VARIABLE" record --var-label py:f:a:str true
	refuses 2 "as in tenant=py:Shop.handle:tenant" record --var-label py:tenant true
	refuses 2 "only Python's local variables" record --var-label rb:Shop#total:id true
	refuses 2 "at most 4 keys or attributes" record --var-label py:f:a.b.c.d.e.f true
	refuses 2 "leave out --no-managed-frames" record --no-managed-frames --var-label py:f:a true
	refuses 2 "at most 8 Python variables" record --var-label=py:f:{a..i} true
}
