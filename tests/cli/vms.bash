# What the tests of Java and JavaScript frames share. They need no root.
# shellcheck shell=bash
load interpreters

# The classes are compiled once for the whole file, for the oldest Java.
compile_classes() {
	CLASSES=$BATS_FILE_TMPDIR/classes
	[ -d "$CLASSES" ] || javac --release 11 -Xlint:all -Werror -d "$CLASSES" "$MANAGED"/*.java
}

# use_java VERSION and use_node VERSION set JAVA and NODE. Java 17 is Debian's.
use_java() {
	need_x86_64
	compile_classes
	JAVA=$(echo /usr/lib/jvm/java-17-openjdk-*/bin/java)
	[ "$1" != 17 ] || return 0
	toolchain "java$1"
	JAVA=$TOOLCHAIN/bin/java
}

use_node() {
	need_x86_64
	toolchain "node$1"
	NODE=$TOOLCHAIN/bin/node
}

# serve_vm COMMAND...: starts a workload, and waits until it says "ready".
serve_vm() {
	need_sampling
	rm -f out
	start "$@" >out
	eventually grep -qs ready out
}

# check_chains SOURCE WHERE LEAST: that percentage of those samples is right, and none is wrong.
check_chains() {
	prof_json script --frames managed --where "$2" |
		/usr/bin/python3 -B "$ROOT/tests/cli/managed_frames.py" "$MANAGED/$1" --least "$3"
}

# java_is_right LEAST ARGUMENT... and node_is_right LEAST ARGUMENT... attach to the workload.
java_is_right() {
	serve_vm "$JAVA" -cp "$CLASSES" "${@:2}"
	sample_until 1500
	kill "$PID"
	check_chains Tree.java comm=request-handler-of-the-shop-1 "$1"
}

node_is_right() {
	serve_vm "$NODE" --expose-gc "${@:2}"
	sample_until 1000
	kill "$PID"
	check_chains tree.js "tid=$PID" "$1"
}
