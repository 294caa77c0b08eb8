#!/usr/bin/env bats
# prof annotate --asm.

load helpers
load screen

listing() { prof_json annotate --asm "${@:2}" | jq -c -r "$1"; }

record_shop() {
	need_sampling
	build shop "$@"
	must prof record -q -e cpu-clock:u ./shop 40 >/dev/null
}

@test "instruction boundaries are objdump's in all of libc and libcrypto" {
	local file said
	for name in libc.so.6 libcrypto.so.3; do
		file=$(gcc -print-file-name=$name)
		[ -e "$file" ] || skip "needs $name"
		said=$(must /usr/bin/python3 "$BATS_TEST_DIRNAME/compare_boundaries.py" "$PROGRAMS/boundaries" "$file")
		same "$(tail -n +2 <<<"$said")" ''
		at_least "${said% *}" 200000
		[ "$(machine)" != x86_64 ] || at_least "${said#* }" 100
	done
}

@test "instructions have objdump's addresses and lines, and costs that add up to the function's" {
	record_shop
	for function in checksum main; do
		same "$(listing '.instructions[].address' $function)" \
			"$(objdump -d --no-show-raw-insn --disassemble=$function shop | sed -nE 's/^ +([0-9a-f]+):\t.*/0x\1/p')"
		same "$(listing '.instructions | [(map(.samples) | add), (map(.self) | add), (map(.total) | add)]' $function)" \
			"$(report ".rows[] | select(.keys.sym == \"$function\") | [.samples, .self, .total]")"
	done
	read -r address place < <(listing '.instructions | max_by(.self) | "\(.address) \(.file):\(.line)"' checksum)
	same "$place" "$(addr2line -e shop "$address" | cut -d ' ' -f 1)"
}

@test "the text has source lines, loops and the names of callees, for a part of a name" {
	record_shop
	run -0 prof annotate --asm hecks
	contains "$output" 'SPIN_STEPS(3000000); /* the long loop */'
	contains "$output" '┌>'
	contains "$output" '└─'
	contains "$(LC_ALL=C prof annotate --asm -s checksum)" ',>'
	contains "$(prof annotate --asm main)" '<puts@plt>'
	same "$(prof_json annotate checksum | jq '[.lines[].self] | add')" "$(listing .self checksum)"
	refuses 1 "functions have 'ma' in their names; choose one of '" annotate ma
}

@test "code without lines or symbols is shown as instructions by default, and never from another build" {
	record_shop -s -fno-plt
	run -0 prof annotate
	contains "$output" 'Total Address'
	contains "$output" '┌>'
	function=$(listing .function)
	contains "$function" shop+0x
	same "$(listing '.instructions[0].address')" "${function#shop+}"
	build shop -s -O1
	rm -rf "$PROF_CACHE_DIR"
	run -1 prof annotate --asm
	contains "$output" 'has changed since it ran (build mismatch); restore the build'
	same "$(prof annotate --asm --format json 2>/dev/null | jq -c .instructions)" '[]'
}

@test "an inlined function's instructions are listed in its caller, and a long listing is shortened" {
	need_sampling
	need_x86_64
	cat >long.c <<-'END'
		static inline __attribute__((always_inline)) void inner(void)
		{
			for (volatile long i = 0; i < 100000000; i++)
				continue;
		}
		int main(void)
		{
			__asm__(".rept 1000\nnop\n.endr");
			inner();
			return 0;
		}
	END
	gcc -O1 -g -o long long.c
	prof record -q -e cpu-clock:u ./long
	contains "$(prof annotate --asm inner)" 'inlined into main, in'
	between "$(listing '.instructions | length' inner)" 4 20
	same "$(listing '[.instructions[].self] | add' inner)" "$(report '.rows[] | select(.keys.sym == "inner") | .self')"
	between "$(prof annotate --asm main | grep -c ' nop$')" 1 40
	same "$(prof annotate --asm --percent-limit 0 main | grep -c ' nop$')" 1000
}

@test "i switches the browser's Source view between lines and instructions" {
	record_shop
	open_screen report
	shows checksum
	press a
	shows 'Line +checksum'
	press i
	shows 'Address +checksum' '┌>' 'shop.c:[0-9]+'
	press i
	shows 'Line +checksum'
	press q
	leaves 0
}

# fake_vmlinux BUILD_ID FUNCTION OFFSET: a kernel in which that function is 4,096 nops.
fake_vmlinux() {
	printf '_text: .skip %s\n.type %s, STT_FUNC\n%s: .rept 4096\nnop\n.endr\n.size %s, . - %s\n' "$3" "$2" "$2" "$2" "$2" |
		gcc -x assembler - -nostdlib -static -Wl,-e,0,-Ttext=0x10000000,--build-id="0x$1" -o vmlinux
}

@test "the kernel's instructions come from a vmlinux, but only from one of the same build" {
	need_root
	prof record -q -e cpu-clock:k -- dd if=/dev/zero of=/dev/null bs=4k count=400000 status=none
	id=$(samples 'map(.stack[] | select(.function == "vfs_read"))[0].build_id // ""')
	[ -n "$id" ] || skip "needs a kernel with a build ID and symbols"
	read -r address offset < <(prof script | sed -nE 's/^\s*([0-9a-f]+) vfs_read\+(0x[0-9a-f]+) .*/0x\1 \2/p' | tail -1)
	fake_vmlinux "$id" vfs_read $((address - offset))
	same "$(listing '.instructions[0] | "\(.address) \(.text)"' -k vmlinux vfs_read)" "$(printf '%#x nop' $((0x10000000 + address - offset)))"
	same "$(listing '[.instructions[].self] | add' -k vmlinux vfs_read)" "$(report '.rows[] | select(.keys.sym == "vfs_read") | .self')"
	fake_vmlinux "00$id" vfs_read $((address - offset))
	run -1 prof annotate --asm -k vmlinux vfs_read
	contains "$output" "'vmlinux' is not the ELF file of the kernel that was profiled"
	lacks "$output" nop
	refuses 1 "cannot read 'nowhere'" annotate -k nowhere
}

# bats test_tags=guest
@test "the kernel's instructions come from /proc/kcore" {
	in_guest
	prof record -q -e cpu-clock:k -- dd if=/dev/zero of=/dev/null bs=4k count=20000 status=none
	same "$(listing '.instructions[0].address' vfs_read)" "0x$(awk '$3 == "vfs_read" { print $1 }' /proc/kallsyms)"
	same "$(listing '[.instructions[].total] | add' vfs_read)" "$(report '.rows[] | select(.keys.sym == "vfs_read") | .total')"
	contains "$(prof annotate vfs_read)" '<rw_verify_area>'
}
