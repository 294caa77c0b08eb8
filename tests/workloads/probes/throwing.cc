/* Exceptions pass through probed functions, which have overloads and instances. */
#include "nap.h"

#include <stdexcept>

namespace shop
{

static volatile long sink;

APART void check(long n)
{
	if (n % 5 == 0)
		throw std::runtime_error("refused");
}

struct Guard {
	~Guard()
	{
		sink++;
	}
};

APART long price(long n)
{
	Guard guard;

	check(n);
	return n * 2;
}

APART long price(const char *name, char grade)
{
	return price(*name + grade);
}

/* It returns from its handler too. */
APART long careful(long n)
{
	try {
		return price(n);
	} catch (const std::runtime_error &) {
		return -1;
	}
}

template <typename T> APART T twice(T value)
{
	sink++;
	return value + value;
}

struct Cart {
	APART virtual ~Cart()
	{
		sink++;
	}
};

APART void nap()
{
	Guard guard;

	usleep(10000);
}

} // namespace shop

int main() // NOLINT(bugprone-exception-escape): careful() catches what is thrown
{
	long sum = 0;

	for (long n = 1; n <= 100; n++) {
		shop::Cart *volatile cart = new shop::Cart;

		sum += shop::careful(n) + shop::twice(n) + shop::twice((short)n);
		delete cart;
	}
	sum += shop::price("a", 1);
	time_naps(shop::nap);
	printf("%ld %ld\n", sum, shop::sink);
}
