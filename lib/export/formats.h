/* Each is defined in the file or folder of its name. */
#pragma once

#include "lib/export/export.h"

extern const struct export_format folded_format;
extern const struct export_format pprof_format;
extern const struct export_format speedscope_format;
extern const struct export_format perfetto_format;
extern const struct export_format ctf_format;
extern const struct export_format otlp_format;
extern const struct export_format recording_format, firefox_format;
