// Usage: containers vector|map|flag racy|fixed SECONDS
// Two threads share a container or an object. No race frees memory, so none can crash.
#include "../spin.h"

#include <atomic>
#include <ctime>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

struct Shared {
	std::vector<long> slots = std::vector<long>(2);
	std::map<long, long> counts{ { 0, 0 }, { 1, 0 } };
	std::atomic<long> atomic_state{ 0 };
	long state = 0;
	std::mutex mutex;
};

KEEP static long touch(Shared &shared, char mode, bool is_fixed, long turn)
{
	if (mode == 'f' && is_fixed) {
		shared.atomic_state.store(turn, std::memory_order_release);
		return shared.atomic_state.load();
	}

	std::unique_lock<std::mutex> lock(shared.mutex, std::defer_lock);

	if (is_fixed)
		lock.lock();
	if (mode == 'f')
		return shared.state = turn;
	return mode == 'v' ? shared.slots[turn % 2]++ : shared.counts.find(turn % 2)->second++;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	auto shared = std::make_unique<Shared>();
	const time_t end = time(nullptr) + strtol(argv[3], nullptr, 10);
	auto work = [&] {
		for (long turn = 0; time(nullptr) < end; turn++) {
			SPIN_STEPS(20000);
			touch(*shared, *argv[1], *argv[2] == 'f', turn);
		}
	};
	std::thread other(work);

	work();
	other.join();
}
