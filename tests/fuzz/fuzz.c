#include "tests/fuzz/fuzz.h"

#include <sanitizer/lsan_interface.h>
#include <sys/mman.h>
#include <zlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz((struct bytes){ data, size });
	return 0;
}

/* libtraceevent leaks a little of each format that it refuses. */
const char *__lsan_default_suppressions(void)
{
	return "leak:libtraceevent.so";
}

void fuzz_touch(struct bytes bytes)
{
	void *volatile copy = xcopy(bytes.data, bytes.size);

	free(copy);
}

void fuzz_touch_fields(const field_list *fields)
{
	vec_for(field, fields) {
		REQUIRE(field->kind < VALUE_KIND_COUNT);
		fuzz_touch(field->key);
		if (field->kind == VALUE_TEXT)
			fuzz_touch(field->text);
	}
}

const struct fuzz_file *fuzz_file(struct bytes bytes)
{
	static struct fuzz_file file;

	file.fd = file.fd ?: memfd_create("input", MFD_CLOEXEC);
	snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	REQUIRE(!ftruncate(file.fd, 0) && !lseek(file.fd, 0, SEEK_SET) &&
		pwrite(file.fd, bytes.data, bytes.size, 0) == (ssize_t)bytes.size);
	return &file;
}

struct object *fuzz_object(struct object_store *store, const char *path)
{
	SCOPED(drop_elf_file) struct elf_file *file = elf_file_open(path);
	struct object_identity identity = { .path = path };

	if (file && file->build_id.size) {
		identity.build_id = build_id_of(file->build_id);
	} else if (file) {
		identity.size = file->stat.st_size;
		identity.mtime_ns = stat_mtime_ns(&file->stat);
	}
	return object_store_find(store, &identity);
}

void fuzz_commands(struct bytes recording)
{
	static const struct {
		command_fn *run;
		const char *words;
	} commands[] = {
		{ cmd_report, "report --stdio --stats --callers --callees" },
		{ cmd_report, "report --format json -s pid,tid,cpu,cgroup,srcline --time 1%,99%" },
		{ cmd_report,
		  "report --format csv -s label:tenant,dso --fold-literals label:tenant" },
		{ cmd_script, "script --where stack!~^x" },
		{ cmd_script, "script --format json" },
		{ cmd_annotate, "annotate" },
		{ cmd_tally, "tally" },
		{ cmd_diff, "diff --new label:tenant" },
		{ cmd_export, "export --format flamegraph" },
		{ cmd_export, "export --format pprof" },
		{ cmd_export, "export --format speedscope" },
		{ cmd_export, "export --format perfetto" },
		{ cmd_export, "export --format otlp" },
	};
	size_t choice = crc32_z(0, recording.data, recording.size) % ARRAY_SIZE(commands);
	SCOPED(string_vec_release) string_vec words = { 0 };
	int status = 0;

	unsetenv("DEBUGINFOD_URLS");
	string_vec_split(&words, commands[choice].words, " ");
	vec_push(&words, xasprintf("--input=%s", fuzz_file(recording)->path));
	vec_add(&words);
	error_free(commands[choice].run((int)words.count - 1, words.items, &status));
}
