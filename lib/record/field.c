#include "lib/record/field.h"

static struct bytes append(char **end, struct bytes bytes)
{
	struct bytes copy = { *end, bytes.size };

	if (bytes.size)
		memcpy(*end, bytes.data, bytes.size);
	*end += bytes.size;
	return copy;
}

size_t fields_size(const struct field *fields, size_t count)
{
	size_t size = count * sizeof(*fields);

	for (size_t i = 0; i < count; i++)
		size += fields[i].key.size + fields[i].text.size;
	return size;
}

struct field *fields_copy_to(void *memory, const struct field *fields, size_t count)
{
	struct field *copies = memory;
	char *end = (char *)(copies + count);

	for (size_t i = 0; i < count; i++) {
		copies[i] = fields[i];
		copies[i].key = append(&end, fields[i].key);
		copies[i].text = append(&end, fields[i].text);
	}
	return copies;
}

struct field *fields_copy(const struct field *fields, size_t count)
{
	return fields_copy_to(xmalloc(fields_size(fields, count)), fields, count);
}
