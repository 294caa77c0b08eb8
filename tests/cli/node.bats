#!/usr/bin/env bats
# Reading the frames of a Node that has no flags.
load helpers
load inputs
load vms

# See the note on churn in java.bats.
is_right_in() {
	use_node "$1"
	node_is_right 95 "$MANAGED/tree.js"
	lacks "$(cat err)" --perf-basic-prof
	node_is_right 60 "$MANAGED/tree.js" churn
}

@test "Node 20 has the right functions and lines, also as code is deoptimized and freed" { is_right_in 20; }
@test "so has Node 22" { is_right_in 22; }
@test "so has Node 24" { is_right_in 24; }

@test "interpreted, baseline and Maglev frames are each right alone" {
	use_node 24
	node_is_right 95 --jitless "$MANAGED/tree.js" 2>/dev/null
	has_stack 'Builtins_InterpreterEntryTrampoline;tree.js handle'
	no_stack Builtins_ --frames mixed --where stack=handle
	node_is_right 95 --max-lazy --no-opt --no-maglev "$MANAGED/tree.js"
	has_stack '.jit. Sparkplug code;tree.js spin'
	node_is_right 95 --no-turbofan "$MANAGED/tree.js"
	has_stack '.jit. Maglev code;tree.js (handle|work|spin)'
}

@test "a builtin stands between its caller and its callback, and a collection under the function that allocates" {
	use_node 22
	node_is_right 95 --no-opt "$MANAGED/tree.js"
	has_stack 'tree.js render;[^;]* Builtins_ArrayPrototypeSort;.*tree.js compare'
	has_stack 'tree.js (render|format|handle);.*CollectGarbage' --frames mixed
}

@test "modules, classes, async functions, workers and names outside Latin-1 are read" {
	use_node 24
	mkdir 'my app'
	printf '%s\r\n' \
		'import { Worker, isMainThread } from "node:worker_threads";' \
		'class Shop { async 勘定(n) { await null; let v = 0; while (n--) v = (v * 31 + n) | 0; return v; } }' \
		'const api = {};' \
		'api.serve = async function () { for (;;) await new Shop().勘定(1e6); };' \
		'if (isMainThread) new Worker(new URL(import.meta.url)); else console.log("ready"), await new Promise((go) => setTimeout(go, 50));' \
		'if (!isMainThread) api.serve();' >'my app/shop.mjs'
	serve_vm "$NODE" 'my app/shop.mjs'
	sample_until 1000
	same "$(samples 'map(.stack[0] | [.kind, .function, .file, .line]) | group_by(.) | max_by(length)[0]' --frames managed --where "tid!=$PID")" \
		"[\"js\",\"勘定\",\"$PWD/my app/shop.mjs\",2]"
}

@test "a blocked thread and the hits of a probe have JavaScript frames" {
	need_root
	use_node 20
	echo 'function nap() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20); }
		function ask() { return process.ppid; }
		console.log("ready"); for (;;) nap(), ask();' >wait.js
	serve_vm "$NODE" wait.js
	prof record --off-cpu -e func:getppid@libc -p "$PID" --duration 0.4 2>err
	has_stack 'wait.js .anonymous.;wait.js nap [0-9]+$' --frames managed --only-event off-cpu
	has_stack 'wait.js .anonymous.;wait.js ask [0-9]+$' --frames managed --only-event 'func:*'
}

@test "an ordinary user reads the JavaScript frames of a command" {
	need_user_sampling
	use_node 22
	# The toolchain may be in a folder that only its owner can enter.
	ldd "$NODE" | awk -v from="$TOOLCHAIN" 'index($3, from) == 1 { print $3 }' | xargs cp -L -t . "$NODE"
	cp "$MANAGED/tree.js" .
	chmod 777 .
	local seconds working
	# On a busy machine, Node needs longer to start.
	for seconds in 1 3 10; do
		as_user env LD_LIBRARY_PATH=. OPENSSL_CONF=/dev/null prof record --duration $seconds -F 1999 \
			-- timeout $seconds.5 ./node tree.js >out 2>err
		working=$(samples 'map(select(names | index("work"))) | length')
		[ "$working" -lt 300 ] || break
	done
	at_least "$working" 300
	has_stack 'tree.js handle;tree.js parse;tree.js digest;tree.js spin' --frames managed
}

@test "a Node that exits at once leaves its last frames unread, and counted" {
	need_sampling
	use_node 20
	echo 'function last() { const end = Date.now() + 300; while (Date.now() < end); process.kill(process.pid, "SIGKILL"); }
		process.kill(process.ppid, "SIGSTOP"); last();' >last.js
	echo "\"\$1\" record -F 1999 \"\$2\" last.js & sleep 2; kill -CONT \$!; wait" >run.sh
	sh run.sh "$PROF" "$NODE" 2>err
	no_stack 'last.js last'
	contains "$(warnings)" exited
}

@test "the TypeScript compiler has whole stacks" {
	need_sampling
	use_node 24
	[ -f /usr/share/nodejs/typescript/lib/tsc.js ] || skip "needs the optional package node-typescript"
	echo 'export const answer: number = 42;' >answer.ts
	prof record "$NODE" /usr/share/nodejs/typescript/lib/tsc.js --lib es5,dom answer.ts 2>err
	at_least "$(samples 'share(.stack_end == "complete")')" 90
	has_stack 'tsc.js executeCommandLine;.*tsc.js createProgram;.*tsc.js parseSourceFile' --frames managed
}
