/* Allocation that exits on failure, and cleanup attributes that free resources at scope exit. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define CONTAINER_OF(ptr, type, member) ((type *)((char *)(ptr)-offsetof(type, member)))
#define PRINTF(string, first) __attribute__((format(printf, string, first)))
#define UNUSED __attribute__((unused))

/* Calls `fn` with the variable's address when its scope ends. */
#define SCOPED(fn) __attribute__((cleanup(fn), unused))

/* Evaluates to the pointer and sets the variable to NULL, to transfer ownership. */
#define MOVE(p)                             \
	({                                  \
		__typeof__(p) moved_ = (p); \
		(p) = NULL;                 \
		moved_;                     \
	})
#define MOVE_FD(fd)                \
	({                         \
		int moved_ = (fd); \
		(fd) = -1;         \
		moved_;            \
	})

/* Defines drop_NAME(), a SCOPED handler that calls `release` on a `TYPE *` unless it is NULL. */
#define DEFINE_DROP(name, type, release)                     \
	static inline void drop_##name(__typeof__(type) **p) \
	{                                                    \
		if (*p)                                      \
			release(*p);                         \
	}

DEFINE_DROP(file, FILE, fclose)

static inline void drop_memory(void *pointer_to_pointer)
{
	void *memory;

	memcpy(&memory, pointer_to_pointer, sizeof(memory));
	free(memory);
}

static inline void drop_fd(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* These end the program when memory runs out. */
void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
void *xcopy(const void *data, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));
