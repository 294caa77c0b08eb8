#!/usr/bin/env bats
# Reading the frames of Python, Ruby and PHP. interpreters-views.bats is about showing them.
load helpers
load interpreters

@test "Debian's python3, ruby and php have the right functions and lines, in code that is freed too" {
	names_all /usr/bin/python3 tree.py
	names_all /usr/bin/ruby tree.rb
	names_all /usr/bin/php tree.php
}

@test "so have Python 3.9 and 3.10, whose names lack their classes" {
	for version in 3.9 3.10; do
		toolchain python$version
		names_all "$TOOLCHAIN/bin/python3" tree.py --short-names
	done
}

@test "so have Python 3.12 to 3.15" {
	for version in 3.12 3.13 3.15; do
		toolchain python$version
		names_all "$TOOLCHAIN/bin/python3" tree.py
	done
}

@test "so have Ruby 3.2, and Ruby 4.0 without a symbol for its execution context" {
	toolchain ruby3.2
	names_all "$TOOLCHAIN/bin/ruby" tree.rb
	toolchain ruby4.0
	strip -o libruby.so.4.0 "$TOOLCHAIN/lib/libruby.so"
	serve env RUBYLIB="$("$TOOLCHAIN/bin/ruby" -e 'puts $:.join(":")')" \
		LD_LIBRARY_PATH="$TOOLCHAIN/lib" LD_PRELOAD="$PWD/libruby.so.4.0" "$TOOLCHAIN/bin/ruby" "$MANAGED/tree.rb"
	grep -q "$PWD/libruby" "/proc/$PID/maps"
	sample_until 500
	check_frames tree.rb
}

@test "so have PHP 8.0 and 8.5" {
	for version in 8.0 8.5; do
		toolchain php$version
		names_all "$TOOLCHAIN/bin/php" tree.php
	done
}

@test "the stored layouts are those that the runtimes' headers give" {
	local generate=$ROOT/lib/runtime/interpreter/generate-layout includes
	"$generate" --check python "-I$(/usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')"
	read -ra includes < <(/usr/bin/php-config --includes)
	"$generate" --check php -D_GNU_SOURCE "${includes[@]}"
	for version in 3.9 3.15; do
		toolchain python$version
		"$generate" --check python "-I$TOOLCHAIN/include/python$version"
	done
}

python_is_in_place() {
	serve "$1" "$MANAGED/tree.py"
	sample_until 500
	kill "$PID"
	has_stack 'tree.py [^;]*handle;.*libc.so.6 qsort.*;tree.py compare;.*tree.py spin'
	has_stack 'tree.py compress;.*libz[^;]* deflate'
	has_stack 'tree.py serve;.*tree.py fetch;.*tree.py spin'
	no_stack 'tree.py (compare|spin);.*qsort|qsort.*tree.py [^;]*handle|deflate.*tree.py'
}

@test "managed frames stand among the native ones, through callbacks and without the GIL" {
	python_is_in_place /usr/bin/python3
	has_stack ' _PyEval_EvalFrameDefault;tree.py <module>;tree.py Shop.handle'
	serve /usr/bin/ruby "$MANAGED/tree.rb"
	sample_until 500
	kill "$PID"
	has_stack 'tree.rb Work#compress;.*libz[^;]* deflate'
	has_stack 'tree.rb Store::Shop#handle;.* rb_yield.*;tree.rb block in Store::Shop#handle[^;]*;tree.rb Work.spin'
	serve /usr/bin/php "$MANAGED/tree.php"
	sample_until 500
	has_stack ' execute_ex;tree.php .main.;tree.php Store.*Shop::handle;.* zend_sort.* execute_ex;tree.php Store.*Shop::compare'
	has_stack ' zend_generator_resume.*;tree.php Store.*squares;tree.php Store.*spin'
	no_stack 'Shop::compare.*zend_sort'
	kill "$PID"
	for version in 3.9 3.15; do
		toolchain python$version
		python_is_in_place "$TOOLCHAIN/bin/python3"
	done
}

@test "1,500 frames are read, and a deeper stack is marked as cut" {
	deepest() { stacks --frames managed | awk -F ';' '{ most = NF > most ? NF : most } END { print most }'; }
	serve /usr/bin/python3 "$MANAGED/waits.py" 1500
	sample_until 50 499
	kill "$PID"
	same "$(deepest)" 1502
	serve /usr/bin/python3 "$MANAGED/waits.py" 5000
	sample_until 50 499
	same "$(deepest)" $((1536 + 1))
	has_stack '^.stack cut.;waits.py descend;' --frames managed
	contains "$(prof report 2>&1)" "are cut at the limit of 1,536"
}

@test "the first hit has all of 1,100 new functions" {
	need_root
	cat >deep.py <<-'EOF'
		import os, sys
		sys.setrecursionlimit(9999)
		for n in range(1100): exec(f"def f{n}():\n" + " x = 1\n" * 15 + f" f{n + 1}()")
		f1100 = os.getppid
		f0()
	EOF
	prof record -e func:getppid@libc /usr/bin/python3 deep.py
	same "$(samples 'map([.stack_end, (.stack | length)])' --frames managed)" '[["complete",1101]]'
}

@test "a function that is replaced by one with other lines at its start gets those lines" {
	need_root
	cat >replace.py <<-'EOF'
		def run(before):
		    scope = {}
		    exec("def f():" + "\n" * before + " sum(range(200000))" + "\n" * (30 - before) + " x = 1\n" * 100, scope)
		    scope.pop("f")()
		def early(): run(6)
		def late(): run(21)
		for _ in range(30): early(), late()
	EOF
	prof record -e cpu-clock /usr/bin/python3 replace.py
	lines_under() { samples 'map(.stack[0].line | select(1 < . and . < 30)) | unique' --frames managed --where sym=f --where "stack=$1"; }
	same "$(lines_under early) $(lines_under late)" '[7] [22]'
}

@test "a Ruby method that takes the place of an old one has its own name" {
	need_root
	cat >replace.rb <<-'EOF'
		def even(name) = send(name)
		def odd(name) = send(name)
		100.times do |turn|
		  name = "a_rather_long_generated_method_name_#{turn % 2}"
		  Object.class_eval "def #{name}; i = 0; i += 1 while i < 100000; end"
		  3.times { GC.start }
		  turn.even? ? even(name) : odd(name)
		  Object.send(:remove_method, name)
		  GC.start
		end
	EOF
	toolchain ruby4.0
	prof record -e cpu-clock "$TOOLCHAIN/bin/ruby" --disable-gems replace.rb
	has_stack 'odd;.*name_1' --frames managed
	no_stack 'even;.*name_1|odd;.*name_0' --frames managed
}

@test "a subinterpreter's frames come inside those of the code that calls it" {
	need_root
	cat >sub.py <<-'EOF'
		from concurrent import interpreters
		def outer(): interpreters.create().exec("def crunch(): sum(range(20000000))\ncrunch()")
		sum(range(2000000)), outer()
	EOF
	toolchain python3.15
	prof record -e cpu-clock "$TOOLCHAIN/bin/python3" sub.py
	has_stack 'sub.py outer;.* crunch' --frames managed
}

@test "JIT-compiled PHP has its functions, no stale line, and no advice to install debug files" {
	need_root
	# shellcheck disable=SC2016
	echo '<?php function f($n) { return $n < 2 ? $n : f($n - 1) + f($n - 2); } f(38);' >fib.php
	touch -d yesterday fib.php
	prof record -e cpu-clock /usr/bin/php -d opcache.enable_cli=1 -d opcache.jit=function -d opcache.jit_buffer_size=8M fib.php
	same "$(samples 'map(select(.stack_end == "managed_jit") | .stack[0] | [.function, .line]) | unique' --where sym=f)" '[["f",null]]'
	lacks "$(prof report 2>&1)" "debug file"
	no_stack 'stack cut.*fib.php' --frames managed
}

@test "the stacks of 1,000 sleeping threads take a number of reads that grows no faster than they do" {
	need_plain_build
	cat >idle.py <<-'EOF'
		import threading, time
		def idle(): time.sleep(1000)
		for _ in range(1000): threading.Thread(target=idle).start()
		time.sleep(0.2), print("ready", flush=True)
	EOF
	serve /usr/bin/python3 idle.py
	strace -c -e process_vm_readv -o calls "$PROF" record -p "$PID" --off-cpu --duration 0.1
	between "$(awk '$NF == "total" { print $4 }' calls)" 1000 100000
	at_least "$(report '.rows | length' --only-event off-cpu -s tid --where stack=idle)" 990
}

@test "off-CPU samples, markers, function probes and spans have the Python line" {
	local leaves='map(.stack[0] | "\(.function):\(.line)") | unique'
	serve /usr/bin/python3 "$MANAGED/waits.py" 0
	prof record -p "$PID" --duration 0.5 --off-cpu -e 'func:malloc(size=arg1),func:malloc(weight=arg1)/period=3000000,name=thinned/' \
		-e '%python:function__return(name=arg2:str)' --span func:clock_nanosleep@libc
	# One thread was asleep before the recording began.
	contains "$(samples "$leaves" --frames managed --only-event off-cpu --where label:off-cpu=blocked)" '"nap:12","sleeper:8"'
	same "$(samples "$leaves" --frames managed --where 'label:size>1000000')" '["allocate:16"]'
	contains "$(samples "$leaves" --frames managed --only-event thinned)" '"allocate:16"'
	same "$(samples "$leaves" --frames managed --only-event '*clock_nanosleep*')" '["nap:12"]'
	same "$(samples "$leaves" --frames managed --where label:name=allocate)" '["allocate:16"]'
}

@test "a launched interpreter has frames from its start, and so have its forks and later programs" {
	need_root
	cat >fork.py <<-'EOF'
		import os
		def child(): sum(range(5000000))
		os.waitpid(os.fork() or os._exit(child() or 0), 0)
	EOF
	# shellcheck disable=SC2016
	prof record -e cpu-clock sh -c '$0 fork.py && $0 fork.py' /usr/bin/python3
	same "$(samples 'map(select(names | index("child")) | .pid) | unique | length' --frames managed)" 2
	prof record -e cpu-clock /usr/bin/ruby --disable-gems -e 'def early = 300_000.times {}; early'
	has_stack ' Object#early'
	# shellcheck disable=SC2016
	prof record -e cpu-clock /usr/bin/php -n -r 'function early() { for ($i = 0; $i < 5000000; $i++); } early();'
	has_stack ' early'
}

@test "an interpreter in a container is read from the container's own file" {
	need_namespaces
	cp /usr/bin/python3 python3
	serve unshare -mpf --kill-child sh -c "mount --bind python3 /usr/bin/tac && rm python3 && exec /usr/bin/tac $MANAGED/tree.py"
	turn_to_child
	sample_until 500
	check_frames tree.py
}

@test "Python that is embedded is read, from a library or in a stripped program" {
	local version folder
	version=$(/usr/bin/python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')
	folder=$(/usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_config_var("LIBPL"))')
	build managed/embed "-lpython$version"
	serve ./embed "$MANAGED/tree.py"
	sample_until 500
	kill "$PID"
	check_frames tree.py
	build managed/embed -o static -s -no-pie "$folder/libpython$version.a" -lm -lz -lexpat
	printf 'def busy():\n print("ready", flush=True)\n while True: sum(range(1000))\nbusy()\n' >busy.py
	serve ./static busy.py
	sample_until 200
	at_least "$(samples 'share(names | index("busy"))' --frames managed)" 99
}

ask_fpm() { SCRIPT_FILENAME=$PWD/$1.php REQUEST_METHOD=GET cgi-fcgi -bind -connect "$PWD/socket" </dev/null; }

@test "php-fpm's workers name the code of each request, with and without the opcode cache" {
	need_root
	printf '[global]\nerror_log=log\n[www]\nuser=nobody\nlisten=%s/socket\npm=static\npm.max_children=2\n' "$PWD" >fpm.conf
	for name in aaaa bbbb; do
		# shellcheck disable=SC2016
		printf '<?php class C%s { static function %s() { for ($i = 0; $i < 500000; $i++); } }\nC%s::%s();' $name{,,,} >$name.php
	done
	touch -d yesterday ./*.php
	export -f ask_fpm
	for cache in 0 1; do
		start /usr/sbin/php-fpm8* -F -p "$PWD" -y fpm.conf -d opcache.enable=$cache
		eventually ask_fpm aaaa
		mapfile -t workers < <(pgrep -P "$PID")
		end_with_test "${workers[@]}"
		prof record -e cpu-clock --tree "$PID" -- bash -c 'for _ in {1..15}; do ask_fpm aaaa; ask_fpm bbbb; done' >/dev/null
		same "$(stacks --frames managed | sed -n '/::/s/ [0-9]*$//p' | xargs)" \
			"aaaa.php {main};aaaa.php Caaaa::aaaa bbbb.php {main};bbbb.php Cbbbb::bbbb"
		kill "$PID" && wait "$PID"
	done
}

# explains TEXT: the recording has only native frames, and one line with the cause.
explains() {
	contains "$(<err)" "$1"
	same "$(grep -c 'only native frames\|functions are not shown' err)" 1
	same "$(report '[.rows[].keys.dso] | join(" ")' --frames managed)" '[native]'
}

@test "an unknown version, a wrong layout or a free-threaded build gives native frames and the cause" {
	local tag
	tag=$(/usr/bin/python3 -c 'import sys; print(sys.implementation.cache_tag)')
	printf 'print("ready", flush=True)\nwhile True: sum(range(1000))\n' >busy.py
	sed "s/$tag/cpython-399/g" /usr/bin/python3 | install /dev/stdin python3
	serve ./python3 -B busy.py
	sample_until 300
	kill "$PID"
	explains "cannot read Python 3.99 in '$PWD/python3', as it knows only 3.9 to 3.15"
	sed "s/$tag/cpython-310/g" /usr/bin/python3 | install /dev/stdin python3
	serve ./python3 -B busy.py
	sample_until 300
	kill "$PID"
	explains "may be a patched or unusual build"
	toolchain python3.14t
	serve "$TOOLCHAIN/bin/python3" busy.py
	sample_until 300
	explains "it is a free-threaded build; start python with -X perf"
}

@test "a chain of frames that is damaged gives native frames and the cause" {
	cat >damage.py <<-'EOF'
		import ctypes
		def victim():
		    ctypes.c_void_p.from_address(id(victim.__code__) + 8).value = id(int)  # its type
		    print("ready", flush=True)
		    while True: pass
		victim()
	EOF
	serve /usr/bin/python3 damage.py
	sample_until 300
	explains "the chain of frames failed validation"
}

@test "without BPF, one line says what to grant, and none that debug symbols will help" {
	need_user_sampling
	# shellcheck disable=SC2016
	as_user prof record -e cpu-clock php -n -r 'for ($i = 0; $i < 100000000; $i++);' 2>err
	explains "PHP functions are not shown, only the interpreter's C frames: loading BPF programs needs CAP_BPF"
	rm prof.data
	as_user prof record -e cpu-clock ruby -e 'i = 0; i += 1 while i < 30_000_000' 2>err
	explains "Ruby functions are not shown"
	lacks "$(prof report 2>&1)" "debug symbols"
}

@test "no walker is loaded for a target without an interpreter, or with --no-managed-frames" {
	need_root
	need_plain_build
	strace -e bpf -o with "$PROF" record /usr/bin/python3 -c pass
	strace -e bpf -o without "$PROF" record sh -c :
	strace -e bpf -o unwanted "$PROF" record --no-managed-frames /usr/bin/python3 -c pass
	grep -q 'prog_name="on_sample"' with
	run -1 grep 'prog_name="on_sample"' without unwanted
}

# bats test_tags=guest
@test "the walkers of all three languages load, and find a frame" {
	need_root
	prof record -e cpu-clock -F 199 --var-label n=py:busy:n /usr/bin/python3 -S -c \
		$'from time import process_time as now\ndef busy(n, t):\n while now() < t + 0.3: pass\nbusy(1, now())'
	has_stack ' busy' --where label:n=1
	prof record -e cpu-clock -F 199 /usr/bin/ruby --disable-gems -e 'def busy(t) = (nil while Process.times.utime < t + 0.3); busy(Process.times.utime)'
	has_stack ' Object#busy'
	# shellcheck disable=SC2016
	prof record -e cpu-clock -F 199 /usr/bin/php -n -r 'function busy() { for ($t = microtime(true); microtime(true) < $t + 0.3;); } busy();'
	has_stack ' busy'
}
