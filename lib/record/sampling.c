#include "lib/record/sampling.h"

#include <string.h>

enum unit unit_from_name(const char *name)
{
	if (!strcmp(name, "ns"))
		return UNIT_NS;
	if (!strcmp(name, "bytes"))
		return UNIT_BYTES;
	return strcmp(name, "hits") ? UNIT_OTHER : UNIT_HITS;
}
