#pragma once

#include "lib/base/text.h"

/* Returns `utf8` in a UTF-8 locale, and `ascii` otherwise. */
static inline const char *glyph(const char *utf8, const char *ascii)
{
	return text_is_utf8() ? utf8 : ascii;
}
