/* The list of formats. */
#include "lib/export/formats.h"
#include "lib/base/text.h"
#include "lib/export/flame/flame.h"

static const struct export_format *const formats[] = {
	&flamegraph_format, &folded_format, &pprof_format, &speedscope_format, &firefox_format,
	&perfetto_format,   &ctf_format,    &otlp_format,  &recording_format,
};

struct error *export_format_find(const char *name, const struct export_format **out)
{
	SCOPED(buffer_release) struct buffer names = { 0 };
	struct suggestion near = { .word = name };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!strcmp(name, formats[i]->name)) {
			*out = formats[i];
			return NULL;
		}
		suggestion_offer(&near, formats[i]->name);
		buffer_printf(&names, "%s%s", i ? ", " : "", formats[i]->name);
	}
	if (near.best)
		return error_new(ERROR_USAGE, "unknown format '%s'; did you mean '%s'?", name,
				 near.best);
	return error_new(ERROR_USAGE, "unknown format '%s'; use one of %s", name,
			 buffer_text(&names));
}

const struct export_format *export_format_guess(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		for (const char *const *suffix = formats[i]->suffixes; *suffix; suffix++)
			if (text_ends_with(path, *suffix))
				return formats[i];
	return NULL;
}
