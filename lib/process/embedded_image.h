/*
 * Finds ELF images that are not mapped as files of their own. A packer such as UPX, or a custom
 * loader, puts an image in anonymous memory; a library stored in an archive is mapped from the
 * middle of the archive. In both cases the ELF header is in memory shortly before the code, so the
 * preceding mappings are searched for it, and the image is copied from the archive or the process.
 */
#pragma once

#include "lib/object/store.h"
#include "lib/process/space.h"

/* If `runtime_addr` in a live process is in the code of an embedded image, sets its mapping. */
bool embedded_image_find(struct object_store *objects, uint32_t pid, uint64_t runtime_addr,
			 struct mapping *out);
