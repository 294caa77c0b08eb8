/* Parameters, members and results of every kind of type, for probes that name them. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

typedef struct {
	size_t len;
	unsigned char *data;
} text_t;

struct command {
	const char *name;
	int (*run)(int);
	char tag[8];
};

struct client {
	int16_t level;
	unsigned int is_admin : 1;
	int debt : 5;
	union {
		double ratio;
		uint64_t bits;
	};
	text_t uri;
	struct command *command;
	const char *words[3];
	long *counter;
};

struct pair {
	int left, right;
};

struct big {
	long words[4];
};

long requests;
static volatile long sink;
static struct command commands[2];

APART int negate(int n)
{
	return -n;
}

APART int serve(double load, struct client *c, bool is_new, signed char step)
{
	sink = (long)load + is_new + step;
	requests++;
	return c->command->run(c->level);
}

APART struct big widen(int first, const char *second)
{
	return (struct big){ { first, (long)strlen(second) } };
}

APART long by_value(struct pair pair, text_t text, int last)
{
	return (long)pair.left * pair.right + text.data[text.len - 1] + last;
}

APART struct command *look_up(long index)
{
	return index < 2 ? &commands[index] : NULL;
}

__attribute__((noinline)) static long forgetful(long kept, long dropped __attribute__((unused)))
{
	return sink += kept;
}

APART void count_up(int limit)
{
	for (int turn = 0; turn < limit; turn++) {
		int square = turn * turn;

		sink = square; /* the probed line */
	}
}

int main(int argc, char **argv)
{
	char line[] = "/cart?id=7 HTTP/1.1";
	struct client c = { .level = -3,
			    .is_admin = 1,
			    .debt = -7,
			    .ratio = 0.5,
			    .uri = { 5, (unsigned char *)line },
			    .words = { line + 11, line + 6, NULL },
			    .counter = &requests };
	char names[2][4] = { "get", "set" };

	for (int i = 0; i < 30; i++) {
		c.command = &commands[i % 3 == 0];
		*c.command = (struct command){ names[i % 3 == 0], negate, "tagged" };
		serve(1.5, &c, i == 0, -2);
		look_up(i % 3);
	}
	sink = widen(41, line).words[0] + by_value((struct pair){ 6, -9 }, c.uri, 12);
	sink = forgetful(argc, (long)argv) + forgetful(sink, sink);
	count_up(argc + 4);
	printf("%ld\n", requests);
	return 0;
}
