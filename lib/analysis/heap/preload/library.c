/*
 * The library that `prof record --heap` preloads. It wraps the program's allocator, and counts
 * bytes down to each thread's next sample. Only for a sampled block, and when that is freed, does
 * it call one of two functions that prof has probed or watches. Without prof, those do nothing.
 *
 * It is linked with no C library, so that it loads with any version of glibc, and with musl.
 */
#include "lib/analysis/heap/abi.h"
#include "lib/arch/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))
#define USUALLY(condition) __builtin_expect(!!(condition), 1)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define RARE __attribute__((noinline, cold))
#define PER_THREAD static __thread __attribute__((tls_model("initial-exec")))

enum {
	BUCKET_BITS = 17,
	SLOTS = 8,
};

PER_THREAD int64_t bytes_left; /* until the next sample */
PER_THREAD uint64_t seed;      /* 0 until the thread has drawn its first gap */
static uint64_t mean = DEFAULT_HEAP_MEAN;
static volatile char *watched;
static bool has_started;

/* The set of sampled blocks. The usual free() reads only one byte, which is 0. */
static uint8_t used_slots[1 << BUCKET_BITS];
static void *slots[1 << BUCKET_BITS][SLOTS];

ALWAYS_INLINE void report(size_t size, void *block, uint64_t gap)
{
	if (watched)
		HOST_WRITE_WITH_ARGUMENTS(watched, size, block, gap, WATCH_MAGIC);
	__asm__ volatile("" : : "r"(size), "r"(block), "r"(gap) : "memory");
}

void prof_heap_allocated(size_t size, void *block, uint64_t gap);
void prof_heap_freed(void *block);

EXPORTED __attribute__((noinline, weak)) void prof_heap_allocated(size_t size, void *block,
								  uint64_t gap)
{
	__asm__ volatile(HOST_ASM_EMULATED_NOP);
	report(size, block, gap);
}

EXPORTED __attribute__((noinline, weak)) void prof_heap_freed(void *block)
{
	__asm__ volatile(HOST_ASM_EMULATED_NOP);
	report(0, block, 0);
}

ALWAYS_INLINE size_t bucket_of(const void *block)
{
	return (uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS);
}

static bool remember(void *block)
{
	size_t bucket = bucket_of(block);

	/* It may have been freed in a way that is not wrapped. */
	for (int i = 0; i < SLOTS; i++)
		if (__atomic_load_n(&slots[bucket][i], __ATOMIC_RELAXED) == block)
			return true;
	for (int i = 0; i < SLOTS; i++) {
		void *empty = NULL;

		if (__atomic_compare_exchange_n(&slots[bucket][i], &empty, block, false,
						__ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
			__atomic_fetch_or(&used_slots[bucket], 1 << i, __ATOMIC_RELEASE);
			return true;
		}
	}
	return false;
}

RARE static void forget(void *block)
{
	size_t bucket = bucket_of(block);

	for (int i = 0; block && i < SLOTS; i++) {
		if (__atomic_load_n(&slots[bucket][i], __ATOMIC_RELAXED) != block)
			continue;
		__atomic_fetch_and(&used_slots[bucket], ~(1 << i), __ATOMIC_RELAXED);
		__atomic_store_n(&slots[bucket][i], NULL, __ATOMIC_RELEASE);
		prof_heap_freed(block);
		return;
	}
}

static int64_t draw_gap(void)
{
	/* SplitMix64 */
	uint64_t random = seed += UINT64_C(0x9e3779b97f4a7c15);

	random = (random ^ random >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	random = (random ^ random >> 27) * UINT64_C(0x94d049bb133111eb);
	return (int64_t)heap_draw_gap(mean, random >> 32);
}

RARE static void sample(void *block, size_t size)
{
	if (!seed) {
		struct timespec now = { 0 };

		/* A sanitizer allocates while it starts, before its clock_gettime() works. */
		if (has_started)
			clock_gettime(CLOCK_MONOTONIC, &now);
		seed = ((uint64_t)now.tv_nsec << 32 ^ (uintptr_t)&now) | 1;
		bytes_left = draw_gap() - (int64_t)size;
		if (bytes_left > 0)
			return;
	}
	bytes_left = draw_gap();
	if (size)
		prof_heap_allocated(size, remember(block) ? block : NULL, mean);
}

ALWAYS_INLINE void *count(void *block, size_t size)
{
	if (USUALLY(block) && !USUALLY((bytes_left -= (int64_t)size) > 0))
		sample(block, size);
	return block;
}

/* This comes before the real free(), after which another thread may get the same address. */
ALWAYS_INLINE void discount(void *block)
{
	if (!USUALLY(!__atomic_load_n(&used_slots[bucket_of(block)], __ATOMIC_ACQUIRE)))
		forget(block);
}

/* A child must not repeat its parent's samples. */
static void reseed(void)
{
	seed = bytes_left = 0;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): glibc's pthread_atfork() is not in libc.so. */
int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *) __attribute__((weak));
int pthread_atfork(void (*)(void), void (*)(void), void (*)(void)) __attribute__((weak));

__attribute__((constructor)) static void start(void)
{
	const char *text = getenv(HEAP_VARIABLE);
	uint64_t given = 0;
	int errnum = errno;

	for (; text && *text >= '0' && *text <= '9'; text++)
		given = given * 10 + (*text - '0');
	mean = given && !(given >> 32) ? given : mean;
	if (text && *text) {
		void *page = mmap((void *)WATCHED_ADDRESS, 1, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

		watched = page == (void *)WATCHED_ADDRESS ? page : NULL;
	}
	if (__register_atfork)
		__register_atfork(NULL, NULL, reseed, NULL);
	else if (pthread_atfork)
		pthread_atfork(NULL, NULL, reseed);
	reseed();
	has_started = true;
	errno = errnum;
}

/* Before glibc 2.34, dlsym() itself calls calloc(), and copes with a failure. */
RARE static void *find_next(void **next, const char *name)
{
	PER_THREAD volatile bool is_finding;

	if (is_finding)
		return NULL;
	is_finding = true;

	void *found = dlsym(RTLD_NEXT, name);

	is_finding = false;
	__atomic_store_n(next, found, __ATOMIC_RELAXED);
	return found;
}

/* The allocator's own function of that name, or NULL. */
#define NEXT(name)                                                                          \
	({                                                                                  \
		static void *next_;                                                         \
		void *known_ = __atomic_load_n(&next_, __ATOMIC_RELAXED);                   \
		(__typeof__(&(name)))(USUALLY(known_) ? known_ : find_next(&next_, #name)); \
	})

#define WRAP(name, parameters, arguments, bytes)                            \
	void *name parameters;                                              \
	EXPORTED void *name parameters                                      \
	{                                                                   \
		__auto_type next = NEXT(name);                              \
		return USUALLY(next) ? count(next arguments, bytes) : NULL; \
	}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-redundant-declaration)
 */
WRAP(malloc, (size_t size), (size), size)
WRAP(calloc, (size_t items, size_t size), (items, size), items *size)
WRAP(valloc, (size_t size), (size), size)
WRAP(memalign, (size_t alignment, size_t size), (alignment, size), size)

/* Some allocators, such as musl, call one of these functions from another. */
#define COUNT_ONCE(call, size)                                        \
	({                                                            \
		int64_t before_ = bytes_left;                         \
		void *block_ = (call);                                \
		bytes_left == before_ ? count(block_, size) : block_; \
	})

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
	__auto_type next = NEXT(aligned_alloc);

	return next ? COUNT_ONCE(next(alignment, size), size) : NULL;
}

EXPORTED int posix_memalign(void **out, size_t alignment, size_t size)
{
	__auto_type next = NEXT(posix_memalign);
	int errnum = ENOMEM;

	COUNT_ONCE(next && !(errnum = next(out, alignment, size)) ? *out : NULL, size);
	return errnum;
}

EXPORTED void *realloc(void *block, size_t size)
{
	__auto_type next = NEXT(realloc);

	discount(block);
	return USUALLY(next) ? COUNT_ONCE(next(block, size), size) : NULL;
}

EXPORTED void free(void *block)
{
	__auto_type next = NEXT(free);

	discount(block);
	if (USUALLY(next))
		next(block);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-redundant-declaration)
 */

/*
 * CPython takes objects of up to 512 bytes from arenas, and larger ones from malloc(). Its own
 * interface for hooks lets both be counted, and keeps the speed of the arenas.
 */
struct python_allocator {
	void *context;
	void *(*allocate)(void *context, size_t size);
	void *(*allocate_zeroed)(void *context, size_t items, size_t size);
	void *(*resize)(void *context, void *block, size_t size);
	void (*release)(void *context, void *block);
};

void PyMem_GetAllocator(int domain, struct python_allocator *out) __attribute__((weak));
void PyMem_SetAllocator(int domain, struct python_allocator *hooks) __attribute__((weak));

static void *python_malloc(void *context, size_t size)
{
	const struct python_allocator *next = context;

	return COUNT_ONCE(next->allocate(next->context, size), size);
}

static void *python_calloc(void *context, size_t items, size_t size)
{
	const struct python_allocator *next = context;

	return COUNT_ONCE(next->allocate_zeroed(next->context, items, size), items * size);
}

static void *python_realloc(void *context, void *block, size_t size)
{
	const struct python_allocator *next = context;

	discount(block);
	return COUNT_ONCE(next->resize(next->context, block, size), size);
}

static void python_free(void *context, void *block)
{
	const struct python_allocator *next = context;

	discount(block);
	next->release(next->context, block);
}

__attribute__((constructor)) static void hook_python(void)
{
	enum {
		MEMORY_DOMAIN = 1,
		OBJECT_DOMAIN = 2
	};
	static struct python_allocator own[OBJECT_DOMAIN + 1];

	if (!PyMem_GetAllocator || !PyMem_SetAllocator)
		return;
	for (int domain = MEMORY_DOMAIN; domain <= OBJECT_DOMAIN; domain++) {
		PyMem_GetAllocator(domain, &own[domain]);
		PyMem_SetAllocator(domain, &(struct python_allocator){
						   &own[domain], python_malloc, python_calloc,
						   python_realloc, python_free });
	}
}

/*
 * C++'s operators. The standard library's call malloc() and free(), which count. Those of jemalloc
 * and tcmalloc do not, so the block is counted here unless the thread's count has moved.
 *
 * A C++ library that a C program has loaded with dlopen() binds to these too, but RTLD_NEXT does
 * not find the operators that it would have used. They are looked up through the caller's own
 * library.
 */
RARE static void *find_operator(void **next, const char *name, void *caller)
{
	void *found = dlsym(RTLD_NEXT, name), *library = NULL;
	Dl_info info;

	if (!found && dladdr(caller, &info))
		library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	found = found ?: library ? dlsym(library, name) : NULL;
	if (library)
		dlclose(library);
	/* The caller may have jumped here, from a library that is not the one found. */
	for (int i = 0; !found && i < 2; i++) {
		library = dlopen(i ? "libc++.so.1" : "libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
		found = library ? dlsym(library, name) : NULL;
	}
	if (found && dladdr(found, &info))
		dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
	if (!found)
		abort();
	dlerror();
	__atomic_store_n(next, found, __ATOMIC_RELAXED);
	return found;
}

#define NEXT_OPERATOR(name)                                                                  \
	({                                                                                   \
		static void *next_;                                                          \
		void *known_ = __atomic_load_n(&next_, __ATOMIC_RELAXED);                    \
		(__typeof__(&(name)))(USUALLY(known_)                                        \
					      ? known_                                       \
					      : find_operator(&next_, #name,                 \
							      __builtin_return_address(0))); \
	})

/* Each form has up to two more arguments, all integers or pointers, which are passed on as they
 * are. */
#define WRAP_NEW(name)                                              \
	void *name(size_t size, void *second, void *third);         \
	EXPORTED void *name(size_t size, void *second, void *third) \
	{                                                           \
		__auto_type next = NEXT_OPERATOR(name);             \
		return COUNT_ONCE(next(size, second, third), size); \
	}

#define WRAP_DELETE(name)                                          \
	void name(void *block, void *second, void *third);         \
	EXPORTED void name(void *block, void *second, void *third) \
	{                                                          \
		discount(block);                                   \
		NEXT_OPERATOR(name)(block, second, third);         \
	}

#define WRAP_FORMS(wrap, stem)                                            \
	wrap(stem) wrap(stem##RKSt9nothrow_t) wrap(stem##St11align_val_t) \
		wrap(stem##St11align_val_tRKSt9nothrow_t)

/* NOLINTBEGIN(bugprone-reserved-identifier) */
WRAP_FORMS(WRAP_NEW, _Znwm)
WRAP_FORMS(WRAP_NEW, _Znam)
WRAP_FORMS(WRAP_DELETE, _ZdlPv)
WRAP_FORMS(WRAP_DELETE, _ZdaPv)
WRAP_DELETE(_ZdlPvm)
WRAP_DELETE(_ZdaPvm)
WRAP_DELETE(_ZdlPvmSt11align_val_t)
WRAP_DELETE(_ZdaPvmSt11align_val_t)
/* NOLINTEND(bugprone-reserved-identifier) */
