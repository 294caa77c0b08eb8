/* Markers whose arguments the optimiser may put anywhere. Each fires once, with known values. */
#include "../spin.h"

#include <string.h>
#include <sys/sdt.h>

struct order {
	long id;
	const char *customer;
	char code[8];
	struct order *next;
};

static int counter = 41;
static __thread int per_thread = 5;
static char medium[3001], huge[6001];

static KEEP void numbers(const int *pointer, signed char small, unsigned short half)
{
	counter++;
	STAP_PROBE6(ops, numbers, *pointer, counter, -1, 0x7fedcba987654321L, small, half);
}

static KEEP void awkward(const long *array, long i)
{
	STAP_PROBE3(ops, awkward, array[i], per_thread, i);
}

static KEEP void floats(double wide, float narrow)
{
	STAP_PROBE2(ops, floats, wide, narrow);
}

static KEEP void structure(const struct order *order, void (*callback)(double, float))
{
	STAP_PROBE2(ops, structure, order, callback);
}

static KEEP void text(const char *string)
{
	STAP_PROBE2(ops, text, string, "after");
}

int main(void)
{
	struct order second = { 8, "globex", "XY", NULL },
		     first = { -7, "acme", "ABCDEFGH", &second };

	per_thread++;
	numbers(&(int){ -123456 }, -100, 65535);
	awkward((const long[]){ 10, 20, 30 }, 2);
	floats(0.1, -2.5F);
	structure(&first, floats);
	structure(&second, (void (*)(double, float))16);
	structure(NULL, NULL);

	/* A two-byte character lies across byte 2,000. */
	memset(medium, 'm', sizeof(medium) - 1);
	medium[1999] = (char)0xc3;
	medium[2000] = (char)0xa9;
	memset(huge, 'h', sizeof(huge) - 1);
	text("");
	text(NULL);
	text((const char *)64);
	text(medium + 1000);
	text(medium);
	text(huge);
	text("a\nb\033[2J\"");
	return 0;
}
