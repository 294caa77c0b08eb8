/*
 * Usage: jit map|at-exit|dump|cut|cut+map|tables|none [linger]
 * The smallest JIT compiler: it runs "first" and then, at the same address, "second", and says so
 * in a perf map, in one written at the end, in a buffered jitdump, or not at all. A jitdump that is
 * "cut" ends within its first record, as that of .NET 10 does. With "tables", the code keeps no
 * frame pointer, and the jitdump has its lines and unwind table.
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

/* push %rbp; xor %ebp,%ebp; nop; call *%rdi; pop %rbp; ret */
static const uint8_t frameless[] = { 0x55, 0x31, 0xed, 0x90, 0xff, 0xd7, 0x5d, 0xc3 };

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

static void add_record(FILE *dump, uint32_t kind, const void *body, size_t size)
{
	const uint32_t header[4] = { kind, sizeof(header) + size };

	fwrite(header, sizeof(header), 1, dump);
	fwrite(body, size, 1, dump);
}

static void describe_in_dump(FILE *dump, uint64_t start)
{
	const struct __attribute__((packed)) {
		uint64_t start, count;
		struct __attribute__((packed)) {
			uint64_t addr;
			uint32_t line, column;
			char file[8];
		} entries[3];
	} lines = { start,
		    3,
		    { { start, 10, 0, "gen.dsl" },
		      { start + 4, 11, 0, "gen.dsl" },
		      { start + 6, 12, 0, "gen.dsl" } } };
	/* A CIE, and an FDE for the 8 bytes before the table, with rbp pushed after the first. */
	const struct {
		uint64_t size, header_size, mapped_size;
		uint8_t cie[24], fde[24], end[8];
	} table = { 56,
		    0,
		    0,
		    { 20, 0, 0,	   0,  0, 0,	0,    0, 1, 'z',  'R',
		      0,  1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1 },
		    { 20,   0, 0, 0, 28, 0, 0,	  0,	0xd8, 0xff, 0xff,
		      0xff, 8, 0, 0, 0,	 0, 0x41, 0x0e, 16,   0x86, 2 },
		    { 0 } };

	add_record(dump, 2, &lines, sizeof(lines));
	add_record(dump, 4, &table, sizeof(table));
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
	int has_tables = !strcmp(mode, "tables"), is_cut = !strncmp(mode, "cut", 3);
	FILE *dump = !strcmp(mode, "dump") || has_tables || is_cut ? open_dump() : NULL;

	memcpy(memory, code, sizeof(code));
	if (has_tables) {
		memcpy(memory, frameless, sizeof(frameless));
		describe_in_dump(dump, (uintptr_t)memory);
	}
	if (is_cut)
		fwrite((const uint32_t[]){ 0, 65622 }, 8, 1, dump);
	__builtin___clear_cache(memory, memory + sizeof(code));
	if (dump)
		announce_in_dump(dump, (uintptr_t)memory, "first");
	if (strstr(mode, "map"))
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
