/*
 * Usage: blocks sizes|forms|rounded|retuned|trend|forks|tenants [wait]
 * Each function allocates a known number of bytes, and leaks a known part of them. With "wait", it
 * first reads a line, so that prof can attach.
 */
#include "../spin.h"

#include <prof/labels.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <new>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

/* NOLINTBEGIN(clang-analyzer-*): the leaks are the point. */
static void *volatile kept;

static void *keep(void *block)
{
	kept = block;
	return block;
}

/* Allocates BYTES in blocks of SIZE, and leaks every fourth block. It lets prof keep up. */
#define ALLOCATES(name, bytes, size, allocate, release)        \
	extern "C" KEEP void name()                            \
	{                                                      \
		for (long i = 0; i < (bytes) / (size); i++) {  \
			void *block = keep(allocate(size));    \
			if ((i + 1) * (size) % (1 << 20) == 0) \
				usleep(2000);                  \
			if (i % 4)                             \
				release(block);                \
		}                                              \
	}

ALLOCATES(size_16, 64L << 20, 16, malloc, free)
ALLOCATES(size_17, 16L << 20, 17, malloc, free) /* which allocators round up to 32 */
ALLOCATES(size_1k, 64L << 20, 1024, malloc, free)
ALLOCATES(size_64k, 64L << 20, 64 << 10, malloc, free)
ALLOCATES(size_64m, 1L << 30, 64 << 20, malloc, free)

#define FORM(name, allocate, release) ALLOCATES(name, 16L << 20, 4096, allocate, release)
#define CALLOC(size) calloc((size) / 8, 8)
#define REALLOC(size) realloc(keep(nullptr), size)
#define RESIZE(size) realloc(keep(malloc(1)), size)
#define ALIGNED(size) aligned_alloc(64, size)
#define MEMALIGN(size) memalign(256, size)
#define NEW(size) operator new(size)
#define NEW_ARRAY(size) operator new[](size, std::nothrow)
#define NEW_ALIGNED(size) operator new(size, std::align_val_t(128))
#define DELETE_SIZED(block) operator delete(block, 4096)
#define DELETE_ALIGNED(block) operator delete(block, std::align_val_t(128))

static inline __attribute__((always_inline)) void *posix(size_t size)
{
	void *block = nullptr;

	return posix_memalign(&block, 64, size) ? nullptr : block;
}

FORM(by_malloc, malloc, free)
FORM(by_calloc, CALLOC, free)
FORM(by_realloc, REALLOC, free)
FORM(by_resizing, RESIZE, free)
FORM(by_aligned_alloc, ALIGNED, free)
FORM(by_memalign, MEMALIGN, free)
FORM(by_posix_memalign, posix, free)
FORM(by_new, NEW, DELETE_SIZED)
FORM(by_new_array, NEW_ARRAY, operator delete[])
FORM(by_new_aligned, NEW_ALIGNED, DELETE_ALIGNED)

/* One thread allocates 16 MiB, and another frees it all. */
extern "C" KEEP void by_handing_over()
{
	static void *blocks[4096];

	for (void *&block : blocks)
		block = malloc(4096);
	std::thread([] {
		for (void *block : blocks)
			free(block);
	}).join();
}

static void use_every_form()
{
	for (auto *form : { by_malloc, by_calloc, by_realloc, by_resizing, by_aligned_alloc,
			    by_memalign, by_posix_memalign, by_new, by_new_array, by_new_aligned })
		std::thread(form).join();
	by_handing_over();
	try {
		keep(operator new(size_t(1) << 60));
	} catch (const std::bad_alloc &) {
		puts("caught");
	}
}

extern "C" KEEP void remember_session()
{
	keep(malloc(64 << 10));
}

extern "C" KEEP void fill_cache(int turn)
{
	static void *cache[100];

	free(cache[turn % 100]);
	cache[turn % 100] = malloc(256 << 10);
}

static void grow()
{
	for (int turn = 0; turn < 1000; turn++) {
		remember_session();
		fill_cache(turn);
		usleep(1000);
	}
}

/* The first child exits long before the end. The second runs this program again. */
static void fork_children(char *program)
{
	if (!fork()) {
		by_calloc();
		_exit(0);
	}
	wait(nullptr);
	usleep(1500000);
	if (!fork()) {
		by_realloc();
		execl(program, program, "tenants", nullptr);
	}
	wait(nullptr);
}

extern "C" __attribute__((weak)) int mallctl(const char *, void *, size_t *, void *, size_t);

/* Makes jemalloc sample far less often, while prof has yet to read the earlier samples. */
static void change_rate()
{
	size_t log2 = 24;

	by_malloc();
	mallctl("prof.reset", nullptr, nullptr, &log2, sizeof(log2));
	size_64m();
}

static void serve_tenants()
{
	for (const char *tenant : { "acme", "acme", "acme", "globex" }) {
		PROF_SCOPE_STR("tenant", tenant);
		by_malloc();
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (argc > 2)
		getchar();
	if (!strcmp(mode, "sizes"))
		for (auto *size : { size_16, size_1k, size_64k, size_64m })
			size();
	if (!strcmp(mode, "forms"))
		use_every_form();
	/* tcmalloc does not sample the main thread at first. */
	if (!strcmp(mode, "rounded"))
		for (auto *part : { size_17, use_every_form })
			std::thread(part).join();
	if (!strcmp(mode, "retuned"))
		change_rate();
	if (!strcmp(mode, "trend"))
		grow();
	if (!strcmp(mode, "forks"))
		fork_children(argv[0]);
	if (!strcmp(mode, "tenants"))
		serve_tenants();
	return 0;
}
/* NOLINTEND(clang-analyzer-*) */
