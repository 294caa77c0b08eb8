#!/usr/bin/env bats
# make install, make deb and the build without clang. Nothing is installed outside the test's folder.
load helpers

# These tests use a copy of the object files, to avoid a full rebuild and not disturb other tests.
setup_file() {
	export OBJECTS=$BATS_FILE_TMPDIR/build
	mkdir "$OBJECTS"
	(cd "${PROF_BUILD:-$ROOT/build}" && cp -a bpf cmd lib sdt libprof.a "$OBJECTS")
	[ ! -d "$ROOT/build/man" ] || cp -a "$ROOT/build/man" "$OBJECTS"
	cp -a "$PROF" "$OBJECTS/prof"
}

make_prof() {
	MAKEFLAGS='' make -s -C "$ROOT" BUILD="$OBJECTS" PROGRAM="$OBJECTS/prof" "$@"
}

# does_its_job PREFIX: with only what is installed there, a labelled program is built and profiled.
does_its_job() {
	need_sampling
	cp "$ROOT/Documentation/examples/shop.c" .
	eval "gcc -O2 -o shop shop.c $(PKG_CONFIG_PATH=$1/share/pkgconfig pkg-config --cflags prof) ${2-}"
	PROF=$1/bin/prof
	prof record --duration 0.4 ./shop
	at_least "$(report '[.rows[].keys["label:tenant"] | values] | length' -s label:tenant)" 1
}

@test "install puts every file under a PREFIX with a space, and uninstall removes exactly those" {
	need_plain_build
	local prefix="$PWD/my tools"
	install -D /dev/null "$prefix/bin/other"
	make_prof install PREFIX="$prefix"
	same "$(cd "$prefix" && find . -type f ! -path '*/man/*' -printf '%P %m\n' | sort)" "bin/other 755
bin/prof 755
include/prof/labels.h 644
share/bash-completion/completions/prof 644
share/pkgconfig/prof.pc 644
share/zsh/site-functions/_prof 644"
	same "$(find "$prefix/share/man" -type f | wc -l)" "$(find "$ROOT/Documentation" -name 'prof*.adoc' | wc -l)"
	[ -s "$prefix/share/man/man1/prof-record.1" ]
	[ -s "$prefix/share/man/man7/prof-labels.7" ]
	same "prof $(PKG_CONFIG_PATH=$prefix/share/pkgconfig pkg-config --modversion prof)" "$(prof --version)"
	does_its_job "$prefix"
	make_prof uninstall PREFIX="$prefix"
	same "$(find "$prefix" -type f)" "$prefix/bin/other"
}

@test "the package depends on every library that prof links, and its prof works" {
	need_plain_build
	command -v dpkg-shlibdeps >/dev/null || skip "needs Debian's dpkg-dev"
	local depends library package
	make_prof deb
	dpkg -x "$OBJECTS"/prof_*.deb root
	same "$(dpkg -c "$OBJECTS"/prof_*.deb | awk '$2 != "root/root" || $1 ~ /^.....w|w.$/')" ""
	depends=" $(dpkg -f "$OBJECTS"/prof_*.deb Depends | sed 's/ ([^)]*)//g; s/,//g') "
	for library in $(objdump -p root/usr/bin/prof | awk '$1 == "NEEDED" { print $2 }'); do
		package=$(dpkg -S "*/$(gcc -dumpmachine)/$library")
		contains "$depends" " ${package%%:*} "
	done
	lacks "$depends" -dev
	contains "$(cat root/usr/share/pkgconfig/prof.pc)" includedir=/usr/include
	[ -s root/usr/share/zsh/vendor-completions/_prof ]
	[ -s root/usr/share/man/man1/prof.1.gz ]
	does_its_job "$PWD/root/usr" -Iroot/usr/include
}

@test "without clang prof builds without BPF and says so where that matters, until clang is installed" {
	need_plain_build
	need_root
	rm -r "$OBJECTS"/{bpf,prof,libprof.a}
	run -0 make_prof BPF_CC=no-such-clang
	contains "$output" "There is no no-such-clang, so prof is built without"
	PROF=$OBJECTS/prof
	contains "$(prof doctor)" "built without BPF; install clang"
	build labels/own
	run -0 prof record --duration 0.3 ./own
	contains "$output" "built without BPF; install clang"
	at_least "$(report .complete_stacks)" 1
	contains "$(make_prof -n)" "clang -target bpf"
}
