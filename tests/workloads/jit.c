/*
 * Usage: jit map|at-exit|dump|none [linger]
 * The smallest JIT compiler: it runs "first" and then, at the same address, "second", and says so
 * in a perf map, in one written at the end, in a buffered jitdump, or not at all.
 */
#include "spin.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Sets up a frame, calls its argument and returns. */
#ifdef __aarch64__
static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#else
static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#endif

static KEEP void in_first(void)
{
	SPIN_MS(100);
}

static KEEP void in_second(void)
{
	SPIN_MS(100);
}

static FILE *open_dump(void)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 0, 0, getpid() };
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	FILE *dump = fopen(path, "w+");

	fwrite(header, sizeof(header), 1, dump);
	return mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED
		       ? NULL
		       : dump;
}

static void announce_in_dump(FILE *dump, uint64_t start, const char *name)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);

	uint64_t fields[] = {
		0, now.tv_sec * UINT64_C(1000000000) + now.tv_nsec, 0, start, start, sizeof(code), 0
	};

	fields[0] = (sizeof(fields) + strlen(name) + 1 + sizeof(code)) << 32;
	fwrite(fields, sizeof(fields), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(code, sizeof(code), 1, dump);
}

static void announce_in_map(uint64_t start, const char *name)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "a");

	fprintf(map, "not a symbol\n%lx %zx %s\n", start, sizeof(code), name);
	fclose(map);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "none";
	char *memory = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void (*run)(void (*)(void)) = (void (*)(void (*)(void)))memory;
	FILE *dump = strcmp(mode, "dump") != 0 ? NULL : open_dump();

	memcpy(memory, code, sizeof(code));
	__builtin___clear_cache(memory, memory + sizeof(code));
	if (dump)
		announce_in_dump(dump, (uintptr_t)memory, "first");
	if (!strcmp(mode, "map"))
		announce_in_map((uintptr_t)memory, "made (at run time)");
	run(in_first);
	if (dump)
		announce_in_dump(dump, (uintptr_t)memory, "second");
	run(in_second);
	if (argc > 2)
		sleep(1);
	if (!strcmp(mode, "at-exit"))
		announce_in_map((uintptr_t)memory, "made (at run time)");
	printf("%d\n", getpid());
	return 0;
}
