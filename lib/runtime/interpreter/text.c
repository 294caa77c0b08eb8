#include "lib/runtime/interpreter/text.h"

#include "lib/base/text.h"
#include "lib/base/vec.h"
#include "lib/runtime/interpreter/walk_state.h"

#include <iconv.h>

void wide_text_to_utf8(struct buffer *out, struct bytes text, unsigned int width)
{
	SCOPED(buffer_release) struct buffer wide = { 0 };

	if (!width || width > sizeof(uint32_t)) {
		buffer_add(out, text.data, text.size);
		return;
	}
	for (struct cursor c = cursor_of(text); c.left >= width;) {
		uint32_t character = cursor_uint(&c, width);
		bool has_no_utf8 =
			(character >= 0xd800 && character <= 0xdfff) || character > 0x10ffff;

		buffer_add_uint(&wide, has_no_utf8 ? 0xfffd : character, sizeof(character));
	}

	iconv_t converter = iconv_open("UTF-8", "UCS-4LE");
	size_t unread = wide.size, left = wide.size;
	char *from = (char *)wide.data, *to = (char *)buffer_reserve(out, left);

	if (converter == (iconv_t)-1)
		return;
	iconv(converter, &from, &unread, &to, &left);
	iconv_close(converter);
	out->size += wide.size - left;
}

struct wanted_name wide_text_wanted(struct bytes utf8)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	SCOPED(drop_vec) id_vec characters = { 0 };
	uint32_t all = 0;

	for (struct cursor c = cursor_of(utf8); c.left;) {
		uint32_t character = *c.pos;

		cursor_take(&c, utf8_decode((struct bytes){ c.pos, c.left }, &character) ?: 1, 1);
		vec_push(&characters, character);
		all |= character;
	}

	unsigned int width = all < 0x80 ? 0 : all < 0x100 ? 1 : all < 0x10000 ? 2 : 4;

	vec_for(character, &characters)
		buffer_add_uint(&text, *character, width ?: 1);

	uint64_t hash = hash_start(text.size, width);

	for (struct cursor c = cursor_of(buffer_bytes(&text)); c.left;)
		hash = hash_step(hash, cursor_uint(&c, MIN(c.left, sizeof(uint64_t))));
	return (struct wanted_name){ hash | 1, text.size };
}
