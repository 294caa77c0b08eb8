/* An output that is a folder of files. Like an output file, it appears whole or not at all. */
#pragma once

#include "lib/base/error.h"

struct folder {
	char *path;
	char *temporary; /* write the files here; NULL once published */
};

/* Only its owner may enter it. A zeroed `folder` may be released. */
struct error *folder_open(struct folder *folder, const char *path);

/* A folder that has the name is deleted with its files, so make sure that it may be. */
struct error *folder_publish(struct folder *folder);

/* Removes it if it was never published. */
void folder_release(struct folder *folder);

/* Removes a folder and the files in it. A signal handler may call this. */
void folder_remove(const char *path);
