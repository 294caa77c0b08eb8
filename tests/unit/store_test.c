/* Drives the object store with synthetic mmap records for small ELF files in a temporary folder. */
#include "lib/base/units.h"
#include "lib/object/cache.h"
#include "lib/object/image.h"
#include "lib/object/store.h"
#include "tests/unit/check.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/fsuid.h>

enum {
	/* Above PID_MAX_LIMIT, so that the store finds nothing under /proc/PID. */
	PID = 1 << 30,
	NOBODY = 65534,
};

struct fixture {
	char folder[32];
	char *path; /* of the mapped file */
	struct object_store store;
};

static int set_up(void **state)
{
	struct fixture *f = *state = xcalloc(1, sizeof(*f));

	snprintf(f->folder, sizeof(f->folder), "/tmp/prof-store-XXXXXX");
	assert_non_null(mkdtemp(f->folder));
	f->path = xasprintf("%s/lib.so", f->folder);
	/* Keep the user's own caches out of the test. */
	setenv("PROF_CACHE_DIR", f->folder, 1);
	setenv("PERF_BUILDID_DIR", f->folder, 1);
	unsetenv("PROF_CACHE_SIZE");
	unsetenv("SUDO_UID");
	return 0;
}

static int remove_entry(const char *path, const struct stat *st UNUSED, int type UNUSED,
			struct FTW *position UNUSED)
{
	return remove(path);
}

static int tear_down(void **state)
{
	SCOPED(drop_memory) struct fixture *f = *state;

	object_store_release(&f->store);
	free(f->path);
	return nftw(f->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#define STORE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

/* Writes the file in place if it exists. */
static void write_file(const char *path, struct bytes contents)
{
	SCOPED(drop_fd) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	assert_true(io_write(fd, contents));
}

/* An empty `build_id` gives a file without the note. */
static void write_elf(const char *path, const char *build_id)
{
	SCOPED(buffer_release) struct buffer note = { 0 }, image = { 0 };
	const Elf64_Nhdr header = { sizeof("GNU"), strlen(build_id), NT_GNU_BUILD_ID };

	buffer_add(&note, &header, sizeof(header));
	buffer_add(&note, "GNU", sizeof("GNU"));
	buffer_add_text(&note, build_id);
	elf_image_write(&image,
			&(struct image_section){ ".note.gnu.build-id", buffer_bytes(&note) },
			*build_id ? 1 : 0);
	write_file(path, buffer_bytes(&image));
}

/* Renames a new file over the old one, as a package upgrade does, so the inode differs. */
static void replace_elf(const char *path, const char *build_id)
{
	SCOPED(drop_memory) char *temporary = xasprintf("%s.new", path);

	write_elf(temporary, build_id);
	assert_int_equal(rename(temporary, path), 0);
}

static void set_mtime(const char *path, uint64_t wall_ns)
{
	const struct timespec time = { (time_t)(wall_ns / NS_PER_S), (long)(wall_ns % NS_PER_S) };

	assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){ time, time }, 0), 0);
}

/* As in PERF_RECORD_MMAP2, the record has either a build ID or the file's current inode number. */
static struct record_mmap mmap_of(const char *path, const char *build_id)
{
	struct stat st;

	return (struct record_mmap){ .start = UINT64_C(0x7f0000000000),
				     .size = 4096,
				     .inode = *build_id || stat(path, &st) ? 0 : st.st_ino,
				     .build_id = build_id_of(bytes_of(build_id)),
				     .executable = true,
				     .path = bytes_of(path) };
}

static struct object *map(struct fixture *f, struct record_mmap mmap)
{
	return object_store_map(&f->store, PID, 0, &mmap);
}

static struct object *find(struct fixture *f, const char *build_id)
{
	return object_store_find(
		&f->store, &(struct object_identity){
				   .path = f->path, .build_id = build_id_of(bytes_of(build_id)) });
}

static void assert_build(struct object *object, const char *build_id)
{
	assert_int_equal(object->problem, OBJECT_FINE);
	assert_true(object_is_readable(object));
	assert_bytes(object->file->build_id, build_id);
	assert_bytes(build_id_bytes(&object->identity.build_id), build_id);
}

static void assert_problem(struct object *object, enum object_problem problem)
{
	assert_int_equal(object->problem, problem);
	assert_null(object->file);
	assert_false(object_is_readable(object));
}

TEST(mappings_and_processes_share_one_object)
{
	struct fixture *f = *state;

	write_elf(f->path, "build one");

	/* One record identifies the file by build ID, and the other by inode. */
	struct record_mmap records[] = { mmap_of(f->path, "build one"), mmap_of(f->path, "") };
	struct object *object = map(f, records[0]);

	assert_build(object, "build one");
	assert_string_equal(object->identity.path, f->path);
	for (uint32_t i = 0; i < 6; i++) {
		struct record_mmap *mmap = &records[i % 2];

		mmap->start += mmap->size;
		mmap->file_offset += mmap->size;
		assert_ptr_equal(object_store_map(&f->store, PID + i / 2, 0, mmap), object);
	}
	assert_int_equal(f->store.objects.count, 1);
	assert_int_equal(f->store.opened, 1);
	assert_int_equal(f->store.reused, 6);
}

TEST(a_replaced_file_is_a_new_object_and_the_old_one_stays_readable)
{
	struct fixture *f = *state;
	SCOPED(drop_memory) char *deleted = xasprintf("%s (deleted)", f->path);

	write_elf(f->path, "build one");

	struct object *old = map(f, mmap_of(f->path, "build one"));

	replace_elf(f->path, "build two");

	struct object *new = map(f, mmap_of(f->path, "build two"));

	assert_build(old, "build one");
	assert_build(new, "build two");
	assert_int_equal(old->id, 1);
	assert_int_equal(new->id, 2);
	assert_ptr_equal(map(f, mmap_of(deleted, "build one")), old);
}

TEST(a_file_with_another_build_id_or_inode_is_rejected)
{
	struct fixture *f = *state;

	write_elf(f->path, "build one");

	struct record_mmap by_inode = mmap_of(f->path, "");

	replace_elf(f->path, "build two");
	assert_problem(map(f, mmap_of(f->path, "build one")), OBJECT_CHANGED);
	assert_problem(map(f, by_inode), OBJECT_CHANGED);
	assert_int_equal(f->store.opened, 0);
}

TEST(a_file_written_after_the_mmap_is_rejected_although_its_inode_matches)
{
	struct fixture *f = *state;

	write_elf(f->path, "");

	struct record_mmap mmap = mmap_of(f->path, "");

	set_mtime(f->path, clock_wall_ns() - NS_PER_S);
	assert_problem(object_store_map(&f->store, PID, clock_now_ns() - 2 * NS_PER_S, &mmap),
		       OBJECT_CHANGED);
	assert_build(object_store_map(&f->store, PID, clock_now_ns(), &mmap), "");
}

TEST(a_file_overwritten_in_place_stops_being_readable)
{
	struct fixture *f = *state;
	const char *const build_ids[] = { "build one", "" };

	for (size_t i = 0; i < ARRAY_SIZE(build_ids); i++) {
		replace_elf(f->path, build_ids[i]);

		struct object *object = map(f, mmap_of(f->path, build_ids[i]));

		assert_build(object, build_ids[i]);
		write_elf(f->path, "build two");
		assert_false(object_is_readable(object));
		assert_int_equal(object->problem, OBJECT_CHANGED);
	}
}

TEST(a_missing_file_keeps_its_identity_and_is_opened_once_it_appears)
{
	struct fixture *f = *state;
	struct object *missing = map(f, mmap_of(f->path, "build one"));

	assert_problem(missing, OBJECT_MISSING);
	assert_string_equal(missing->identity.path, f->path);
	assert_bytes(build_id_bytes(&missing->identity.build_id), "build one");
	assert_ptr_equal(map(f, mmap_of(f->path, "build one")), missing);
	write_elf(f->path, "build one");
	assert_build(map(f, mmap_of(f->path, "build one")), "build one");
}

TEST(text_files_and_fifos_are_not_elf)
{
	struct fixture *f = *state;
	SCOPED(drop_memory) char *fifo = xasprintf("%s/fifo", f->folder);

	write_file(f->path, bytes_of("#!/bin/sh\n"));
	assert_problem(map(f, mmap_of(f->path, "")), OBJECT_NOT_ELF);
	assert_int_equal(mkfifo(fifo, 0600), 0);
	assert_problem(map(f, mmap_of(fifo, "")), OBJECT_NOT_ELF);
}

TEST(a_file_without_read_permission_is_forbidden)
{
	struct fixture *f = *state;

	write_elf(f->path, "build one");
	assert_int_equal(chmod(f->path, 0), 0);
	/* This takes CAP_DAC_OVERRIDE away from root, and does nothing for other users. */
	setfsuid(NOBODY);

	SCOPED(drop_fd) int fd = open(f->path, O_RDONLY | O_CLOEXEC);
	struct object *object = map(f, mmap_of(f->path, "build one"));

	setfsuid(geteuid());
	if (fd >= 0)
		skip(); /* root in a user namespace that maps no other user */
	assert_problem(object, OBJECT_FORBIDDEN);
}

TEST(anonymous_memory_has_no_file_and_no_problem)
{
	static const char *const paths[] = { "", "/dev/zero (deleted)", "/anon_hugepage (deleted)",
					     "/SYSV00000000 (deleted)", "/memfd:jit (deleted)" };
	struct fixture *f = *state;
	struct object *anon = map(f, mmap_of("//anon", "")), *heap = map(f, mmap_of("[heap]", ""));

	assert_int_equal(anon->identity.kind, OBJECT_ANONYMOUS);
	assert_string_equal(anon->identity.path, "[anon]");
	assert_problem(anon, OBJECT_FINE);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		assert_ptr_equal(map(f, mmap_of(paths[i], "")), anon);
	assert_int_equal(heap->identity.kind, OBJECT_ANONYMOUS);
	assert_string_equal(heap->identity.path, "[heap]");
	assert_ptr_equal(object_store_find(&f->store, &heap->identity), heap);
}

TEST(a_recorded_identity_finds_only_the_same_build)
{
	struct fixture *f = *state;

	assert_problem(find(f, "never built"), OBJECT_MISSING);
	write_elf(f->path, "build one");
	assert_build(find(f, "build one"), "build one");
	assert_ptr_equal(map(f, mmap_of(f->path, "build one")), find(f, "build one"));
	assert_problem(find(f, "build two"), OBJECT_CHANGED);
}

TEST(without_a_build_id_the_identity_is_size_and_mtime)
{
	struct fixture *f = *state;
	SCOPED(object_store_release) struct object_store report = { 0 };

	write_elf(f->path, "");

	const struct object_identity recorded = map(f, mmap_of(f->path, ""))->identity;
	struct object_identity larger = recorded, newer = recorded;

	larger.size++;
	newer.mtime_ns++;
	assert_build(object_store_find(&report, &recorded), "");
	assert_problem(object_store_find(&report, &larger), OBJECT_CHANGED);
	assert_problem(object_store_find(&report, &newer), OBJECT_CHANGED);
}

TEST(a_rebuilt_file_is_found_in_the_build_id_cache)
{
	struct fixture *f = *state;
	struct object_store recorder = { 0 };
	struct record_mmap mmap = mmap_of(f->path, "build one");
	struct build_cache cache;
	struct cache_entry entry;

	write_elf(f->path, "build one");

	const struct object *ran = object_store_map(&recorder, PID, 0, &mmap);

	assert_ok(build_cache_open(&cache));
	assert_true(cache_entry_open(&entry, &cache, &ran->identity));
	assert_true(cache_entry_add(&entry, CACHED_STRIPPED, ran->file, NULL));
	cache_entry_close(&entry);
	build_cache_close(&cache);
	object_store_release(&recorder);

	write_elf(f->path, "build two");
	assert_build(find(f, "build one"), "build one");
	assert_true(find(f, "build one")->is_cached_copy);
}

TEST(a_file_from_another_host_needs_a_build_id_or_symfs)
{
	static const struct recording_origin origin = { .other_host = true,
							.written_ns = UINT64_MAX };
	struct fixture *f = *state;

	write_elf(f->path, "build one");
	f->store.origin = &origin;
	assert_problem(map(f, mmap_of(f->path, "")), OBJECT_MISSING);
	assert_build(map(f, mmap_of(f->path, "build one")), "build one");
	f->store.symfs = f->folder;
	assert_build(map(f, mmap_of("/lib.so", "")), "build one");
	assert_problem(map(f, mmap_of("/lib.so", "build two")), OBJECT_CHANGED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(mappings_and_processes_share_one_object),
		STORE_TEST(a_replaced_file_is_a_new_object_and_the_old_one_stays_readable),
		STORE_TEST(a_file_with_another_build_id_or_inode_is_rejected),
		STORE_TEST(a_file_written_after_the_mmap_is_rejected_although_its_inode_matches),
		STORE_TEST(a_file_overwritten_in_place_stops_being_readable),
		STORE_TEST(a_missing_file_keeps_its_identity_and_is_opened_once_it_appears),
		STORE_TEST(text_files_and_fifos_are_not_elf),
		STORE_TEST(a_file_without_read_permission_is_forbidden),
		STORE_TEST(anonymous_memory_has_no_file_and_no_problem),
		STORE_TEST(a_recorded_identity_finds_only_the_same_build),
		STORE_TEST(without_a_build_id_the_identity_is_size_and_mtime),
		STORE_TEST(a_rebuilt_file_is_found_in_the_build_id_cache),
		STORE_TEST(a_file_from_another_host_needs_a_build_id_or_symfs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
