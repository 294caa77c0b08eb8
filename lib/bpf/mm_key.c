#include "lib/bpf/mm_key.h"

#include "lib/base/units.h"

static bool read_key_of_thread(uint32_t pid, uint32_t tid, struct mm_key *out)
{
	enum {
		FIRST_FIELD_AFTER_NAME = 3,
		START_CODE = 26,
		START_STACK = 28
	};
	SCOPED(drop_memory) char *path = xasprintf("/proc/%u/task/%u/stat", pid, tid);
	SCOPED(buffer_release) struct buffer text = { 0 };
	SCOPED(string_vec_release) string_vec fields = { 0 };
	const char *rest = io_read_file(path, &text) ? strrchr(buffer_text(&text), ')') : NULL;
	uint64_t code, stack;

	string_vec_split(&fields, rest ? rest + 1 : "", " ");
	if (fields.count <= START_STACK - FIRST_FIELD_AFTER_NAME ||
	    !parse_uint(fields.items[START_CODE - FIRST_FIELD_AFTER_NAME], &code) ||
	    !parse_uint(fields.items[START_STACK - FIRST_FIELD_AFTER_NAME], &stack))
		return false;
	*out = (struct mm_key){ .start_code = code, .start_stack = stack };
	return stack;
}

bool mm_key_of_process(uint32_t pid, struct mm_key *out)
{
	if (read_key_of_thread(pid, pid, out))
		return true;

	/* The stat file of a main thread that has exited lacks these fields, so try other threads.
	 */
	SCOPED(drop_memory) char *path = xasprintf("/proc/%u/task", pid);
	SCOPED(drop_dir) DIR *dir = opendir(path);

	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		if (read_key_of_thread(pid, strtoul(entry->d_name, NULL, 10), out))
			return true;
	return false;
}
