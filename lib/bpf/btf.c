#include "lib/bpf/btf.h"

#include "lib/base/io.h"

#include <sys/mman.h>

struct btf *kernel_types_open(const char *path)
{
	struct stat st;
	SCOPED(drop_fd) int fd = io_open_regular(path, &st);
	void *image = fd < 0 ? MAP_FAILED : mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (image == MAP_FAILED) /* the file cannot be mapped before Linux 6.16 */
		return btf__parse_raw(path);

	struct btf *types = btf__new(image, st.st_size);

	munmap(image, st.st_size);
	return types;
}

static bool find_member(const struct btf *types, int id, const char *field, uint32_t *offset)
{
	const struct btf_type *type = id > 0 ? btf__type_by_id(types, id) : NULL;
	size_t length = strcspn(field, ".");

	for (uint32_t i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const char *name = btf__name_by_offset(types, member->name_off);
		/*
		 * The members of an anonymous struct or union count as members of the outer type.
		 */
		const char *rest = !*name ? field : field[length] ? field + length + 1 : NULL;
		uint32_t within = 0;

		if ((*name && (strncmp(name, field, length) != 0 || name[length])) ||
		    (rest && !find_member(types, (int)member->type, rest, &within)))
			continue;
		*offset = btf_member_bit_offset(type, i) / 8 + within;
		return true;
	}
	return false;
}

bool kernel_types_find(const struct btf *types, const struct kernel_field *fields, size_t count)
{
	uint64_t missing = (UINT64_C(1) << count) - 1;

	for (uint32_t id = 1; types && missing && id < btf__type_cnt(types); id++) {
		const struct btf_type *type = btf__type_by_id(types, id);
		const char *name =
			btf_is_struct(type) ? btf__name_by_offset(types, type->name_off) : NULL;

		for (size_t i = 0, length; name && i < count; i++)
			if ((missing >> i & 1) && *name == *fields[i].name &&
			    !strncmp(name, fields[i].name, length = strlen(name)) &&
			    fields[i].name[length] == '.' &&
			    find_member(types, (int)id, fields[i].name + length + 1,
					fields[i].offset))
				missing &= ~(UINT64_C(1) << i);
	}
	return !missing;
}
