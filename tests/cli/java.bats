#!/usr/bin/env bats
# Reading the frames of a JVM that has no flags.
load helpers
load vms

# How much of the code that churn frees is read in time depends on the machine's load, so those
# runs ask for less. None may have a wrong name.
is_right_in() {
	use_java "$1"
	java_is_right 98 Tree
	lacks "$(cat err)" -XX:
	java_is_right 60 Tree churn
}

@test "Java 11 has the right methods and lines, also as code is deoptimized and unloaded" { is_right_in 11; }
@test "so has Java 17" { is_right_in 17; }
@test "so has Java 21" { is_right_in 21; }
@test "so has Java 25" { is_right_in 25; }

@test "interpreted, C1 and C2 frames are each right alone, and --frames native tells which ran" {
	use_java 17
	java_is_right 98 -Xint Tree
	has_stack 'call_stub|StubRoutines[^;]*;.jit. Interpreter;' --frames native
	java_is_right 98 -XX:TieredStopAtLevel=1 -Xbatch Tree
	has_stack ';.jit. C1 code [0-9]+$' --frames native
	no_stack 'C2 code|Tree' --frames native
}

@test "inlined methods are marked, and --no-inline leaves them out" {
	use_java 21
	java_is_right 98 -XX:-TieredCompilation -Xbatch -XX:CompileCommand=quiet '-XX:CompileCommand=inline,Tree::spin' \
		'-XX:CompileCommand=inline,Tree::digest' '-XX:CompileCommand=dontinline,Tree::parse' -XX:CompileThreshold=50 Tree
	local in_parse='map(.stack | select(.[0].function == "Tree.spin" and .[0].inlined) | .[:4] | map([.kind, .function, .inlined])) | group_by(.) | max_by(length)[0]'
	same "$(samples "$in_parse")" \
		'[["java","Tree.spin",true],["java","Tree.digest",true],["java","Tree.parse",false],["jit","C2 code",false]]'
	at_least "$(report .samples --no-inline --where sym=Tree.parse)" 100
}

@test "JNI frames stand between Java's, and threads have their whole names" {
	cc -O2 -shared -fPIC -o libnative.so "$MANAGED/native.c"
	for options in '11 -Xint' '25 -XX:+UseZGC' '25 -XX:+UseCompactObjectHeaders' '17 -XX:-UseCompressedOops'; do
		use_java "${options% *}"
		serve_vm "$JAVA" "${options#* }" -cp "$CLASSES" Native "$PWD/libnative.so" 2>/dev/null
		prof record --off-cpu -p "$PID" --duration 0.4 2>err
		kill "$PID"
		has_stack 'Native.main;Native.java Native.descend;libnative.so Java_Native_descend;Native.java Native.callback;Native.java Native.crunch;libnative.so Java_Native_crunch' --frames mixed
		has_stack 'Native.nap;Thread.java java.lang.Thread.sleep' --frames managed --only-event off-cpu --where comm=napper-with-a-long-näme
		has_stack 'libjvm.so' --frames mixed --only-event off-cpu --where 'comm=VM Thread'
	done
}

@test "the hits of a probe have Java frames and labels" {
	need_root
	use_java 17
	cc -O2 -shared -fPIC -o libnative.so "$MANAGED/native.c"
	serve_vm "$JAVA" -cp "$CLASSES" Native "$PWD/libnative.so"
	prof record -e "func:Java_Native_crunch(count=arg3:s32)@$PWD/libnative.so" -p "$PID" --duration 0.3 2>err
	same "$(samples 'map([.labels.count // .args.count, names]) | group_by(.) | max_by(length)[0]' --frames managed)" \
		'[100000,["Native.crunch","Native.callback","Native.descend","Native.main"]]'
}

@test "an ordinary user reads the Java frames of a command" {
	need_user_sampling
	use_java 17
	cp -r "$CLASSES" classes
	chmod 777 .
	as_user prof record --duration 1.5 -F 1999 -- timeout 2 "$JAVA" -XX:-UsePerfData -cp classes Tree >out 2>err
	check_chains Tree.java comm=request-handler-of-the-shop-1 90
}

@test "a JVM in a container has its frames and the names of its threads" {
	need_root
	need_namespaces
	use_java 21
	serve_vm unshare -mpf --mount-proc --kill-child "$JAVA" -XX:+PerfDisableSharedMem -cp "$CLASSES" Tree
	turn_to_child
	end_with_test "$PID"
	sample_until 1000
	kill -KILL "$PID"
	check_chains Tree.java comm=request-handler-of-the-shop-1 98
}

@test "javac has whole stacks, and the views and exports show its methods" {
	need_sampling
	use_java 21
	prof record "${JAVA}c" -d . "$MANAGED"/*.java 2>err
	at_least "$(samples 'share(.stack_end == "complete")')" 90
	has_stack 'Main.java com.sun.tools.javac.Main.main;.*JavaCompiler.compile'
	same "$(samples 'map(.stack[] | select(.function == "com.sun.tools.javac.Main.main") | .file) | unique')" '["com/sun/tools/javac/Main.java"]'
	contains "$(prof report --children --full-names)" com.sun.tools.javac.main.JavaCompiler.compile
	prof export -o page.html
	contains "$(prof export --format pprof -o - | zcat | strings)" com/sun/tools/javac/Main.java
}

@test "annotate shows the lines of a Java method, from the source tree" {
	use_java 17
	java_is_right 98 -Xint Tree
	cp "$MANAGED/Tree.java" .
	prof annotate Tree.spin | grep -E '[0-9]%.*value = value \* 31'
}

@test "a JVM that is not HotSpot falls back, with one line that says so" {
	need_sampling
	need_x86_64
	echo 'int not_hotspot(void) { return 0; }' | cc -shared -fPIC -x c -o libjvm.so -
	build jit
	LD_PRELOAD=$PWD/libjvm.so prof record -F 4999 ./jit none >out 2>err
	grep "Java methods have no names: prof cannot read '$PWD/libjvm.so', as it does not export HotSpot's VMStructs tables; start java with" err
}
