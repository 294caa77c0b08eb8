// Spends its time beneath a function template, in code that is inlined into a member function.
#include "spin.h"

namespace book
{
struct ledger {
	void settle(int rounds) const;
};

static inline __attribute__((always_inline)) void add_up()
{
	SPIN_STEPS(500000);
}

KEEP void ledger::settle(int rounds) const
{
	for (uint64_t until = THREAD_CPU_MS() + rounds; THREAD_CPU_MS() < until;)
		add_up();
}

template <typename T> KEEP T covariance(const T &rounds)
{
	ledger().settle(static_cast<int>(rounds));
	return rounds;
}
} // namespace book

int main()
{
	return book::covariance(40) + book::covariance(40.0) != 80;
}
