// Usage: throw COUNT [PER_SECOND]
// Two threads throw COUNT exceptions in all: 50% of one type, 30% of another and 20% of a third.
#include "../spin.h"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <thread>

namespace shop
{
struct OutOfStock {
};
} // namespace shop

KEEP void parse_order()
{
	throw std::runtime_error("bad order");
}

KEEP void reserve_item()
{
	throw shop::OutOfStock();
}

KEEP void charge_card()
{
	throw 402;
}

KEEP void serve(long count, long per_second)
{
	auto start = std::chrono::steady_clock::now();

	for (long i = 0; i < count; i++) {
		// At a steady pace, and with no catching up after a pause.
		if (per_second && i % 10 == 0) {
			std::this_thread::sleep_until(
				start + std::chrono::microseconds(10000000 / per_second));
			start = std::chrono::steady_clock::now();
		}
		try {
			(i % 10 < 5 ? parse_order : i % 10 < 8 ? reserve_item : charge_card)();
		} catch (...) {
		}
	}
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? atol(argv[1]) : 100000, rate = argc > 2 ? atol(argv[2]) : 0;
	std::thread first(serve, count / 2, rate / 2), second(serve, count / 2, rate / 2);

	first.join();
	second.join();
	return 0;
}
