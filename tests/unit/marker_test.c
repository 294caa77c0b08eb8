/* Marker notes, operands, and the cache's text and lock. */
#include "sdt/cache.h"
#include "sdt/operand.h"
#include "tests/unit/check.h"

#include <elf.h>
#include <inttypes.h>

static void assert_operand(uint16_t machine, const char *text, const char *expected)
{
	static const char *const kinds[] = { "unreadable", "constant", "register", "memory" };
	SCOPED(drop_vec) sdt_operands operands = { 0 };
	SCOPED(buffer_release) struct buffer seen = { 0 };

	sdt_operands_parse(&operands, text, machine);
	vec_for(o, &operands) {
		buffer_printf(&seen, "%s%s", seen.size ? "; " : "", kinds[o->kind]);
		if (o->kind != OPERAND_UNREADABLE)
			buffer_printf(&seen, " %c%d %s%s %s%+" PRId64,
				      o->is_float    ? 'f'
				      : o->is_signed ? 's'
						     : 'u',
				      o->size, o->reg, o->is_high_byte ? "^" : "", o->symbol,
				      o->offset);
	}
	assert_string_equal(buffer_text(&seen), expected);
}

TEST(x86_operands_in_every_form)
{
	assert_operand(EM_X86_64, "-4@$-7 4@%eax -1@%dl",
		       "constant s4  -7; register u4 ax +0; register s1 dx +0");
	assert_operand(
		EM_X86_64, "1@%ah 1@%sil 2@%r10w %rdi",
		"register u1 ax^ +0; register u1 si +0; register u2 r10 +0; register u8 di +0");
	assert_operand(EM_X86_64, "-4@12(%rsi) 8f@-24(%rbp) 4@(%r8)",
		       "memory s4 si +12; memory f8 bp -24; memory u4 r8 +0");
	assert_operand(EM_X86_64, "4@g(%rip) 4@4+st(%rip) 4@st+4(%rip)",
		       "memory u4  g+0; memory u4  st+4; memory u4  st+4");
	assert_operand(EM_X86_64, "8@table(%rax) 8@$text",
		       "memory u8 ax table+0; constant u8  text+0");
}

TEST(an_operand_that_the_kernel_cannot_fetch_keeps_its_index)
{
	static const char *const forms[] = { "8@8(%rsi,%rax,4)",
					     "4@arr(,%rax,4)",
					     "4@%fs:tl@tpoff",
					     "8f@%xmm0",
					     "16@(%rdi)",
					     "3@%eax",
					     "8@",
					     "8@(",
					     "8@a-b(%rip)",
					     "8@%r16",
					     "8@%",
					     "8@4(%rip)" };

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		SCOPED(drop_memory) char *text = xasprintf("%s 8@%%rbx", forms[i]);

		assert_operand(EM_X86_64, text, "unreadable; register u8 bx +0");
	}
}

TEST(arm64_operands_in_every_form)
{
	assert_operand(EM_AARCH64, "-4@-7 4@x3 8@sp",
		       "constant s4  -7; register u4 x3 +0; register u8 sp +0");
	assert_operand(EM_AARCH64, "8@[x9] -4@[sp, 96] 4@[x0, #:lo12:g]",
		       "memory u8 x9 +0; memory s4 sp +96; memory u4 x0 g+0");
	assert_operand(EM_AARCH64, "8@[x1, x2] 8@[x1, x2, lsl 3] 8f@v0",
		       "unreadable; unreadable; unreadable");
}

TEST(a_note_is_shifted_only_by_a_real_base_and_refused_if_cut)
{
	SCOPED(buffer_release) struct buffer body = { 0 };
	struct sdt_site site;

	buffer_add(&body, (uint64_t[]){ 0x1000, 0x2000, 0x3000 }, 24);
	buffer_add(&body, "p\0n\0008@%rax", 11);
	assert_true(sdt_site_decode(buffer_bytes(&body), 8, 0x2010, &site));
	assert_int_equal(site.elf_addr, 0x1010);
	assert_int_equal(site.semaphore_addr, 0x3010);
	sdt_site_release(&site);
	assert_true(sdt_site_decode(buffer_bytes(&body), 8, 0, &site));
	assert_int_equal(site.elf_addr, 0x1000);
	sdt_site_release(&site);
	for (size_t size = 0; size < body.size; size++)
		if (size != 28) /* a note may end before its arguments */
			assert_false(
				sdt_site_decode((struct bytes){ body.data, size }, 8, 0, &site));
}

/* Written by version 1. Every later prof must read it. */
static const char version_1[] = "prof marker cache, version 1\n"
				"file\t/bin/a\\x09b\t9f2c\t1\t2\t3\t4\t5\n"
				"site\tshop\tsale\t0x10\t0x20\t-4@%eax 8@%rdi\n"
				"file\t/bin/plain\t-\t1\t6\t7\t8\t9\n"
				"end\t0xde15db13\n";

TEST(a_version_1_cache_keeps_its_entries_but_not_their_stamps)
{
	SCOPED(sdt_cache_release) struct sdt_cache cache = { 0 };
	SCOPED(buffer_release) struct buffer text = { 0 };

	sdt_cache_parse(&cache, bytes_of(version_1));
	assert_false(cache.is_damaged);
	sdt_cache_format(&text, &cache);
	assert_non_null(strstr(buffer_text(&text), "version 2\n"
						   "file\t/bin/a\\x09b\t9f2c\t0\t0\t0\t0\t0\n"
						   "site\tshop\tsale\t0x10\t0x20\t-4@%eax 8@%rdi\n"
						   "file\t/bin/plain\t-\t0\t0\t0\t0\t0\n"));
	assert_string_equal(cache.files.items[0].path, "/bin/a\tb");
}

TEST(any_cut_or_changed_byte_of_a_cache_is_noticed)
{
	for (size_t i = 0; i < sizeof(version_1) - 2; i++) {
		SCOPED(sdt_cache_release) struct sdt_cache cut = { 0 }, changed = { 0 };
		SCOPED(drop_memory) char *text = xstrdup(version_1);

		text[i] ^= 2;
		sdt_cache_parse(&cut, (struct bytes){ version_1, i });
		sdt_cache_parse(&changed, bytes_of(text));
		assert_true(cut.is_damaged);
		assert_true(changed.is_damaged || changed.is_newer);
	}
}

TEST(only_the_folders_owner_can_take_the_lock_and_waiting_for_it_times_out)
{
	SCOPED(drop_memory)
	char *folder = xasprintf("%s/prof-lock-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	struct sdt_lock first = { .folder = folder },
			second = { .folder = folder, .timeout_ns = 1 };
	uid_t owner = geteuid() ?: 65534;
	struct stat st;

	assert_non_null(mkdtemp(folder));
	assert_int_equal(chown(folder, owner, -1), 0);
	assert_ok(sdt_lock_take(&first));
	assert_int_equal(fstat(first.fd, &st), 0);
	assert_true(st.st_uid == owner && !(st.st_mode & 077));
	assert_fails(sdt_lock_take(&second), "another process still holds");
	sdt_lock_release(&second);
	sdt_lock_release(&first);
	assert_ok(sdt_lock_take(&second));
	sdt_lock_release(&second);
	assert_int_equal(rmdir(folder), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_operands_in_every_form),
		cmocka_unit_test(an_operand_that_the_kernel_cannot_fetch_keeps_its_index),
		cmocka_unit_test(arm64_operands_in_every_form),
		cmocka_unit_test(a_note_is_shifted_only_by_a_real_base_and_refused_if_cut),
		cmocka_unit_test(a_version_1_cache_keeps_its_entries_but_not_their_stamps),
		cmocka_unit_test(any_cut_or_changed_byte_of_a_cache_is_noticed),
		cmocka_unit_test(
			only_the_folders_owner_can_take_the_lock_and_waiting_for_it_times_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
