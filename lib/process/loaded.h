/*
 * ELF images that no mapped file stands for. A packer such as UPX, or a program's own loader, puts
 * one in anonymous memory, and a library that is stored in an archive is mapped from the middle of
 * a file. Either way its ELF header is in memory, shortly before its code.
 */
#pragma once

#include "lib/object/store.h"
#include "lib/process/space.h"

/* If a live process's code at that address is part of such an image, sets `out` to its mapping. */
bool loaded_image_find(struct object_store *objects, uint32_t pid, uint64_t runtime_addr,
		       struct mapping *out);
