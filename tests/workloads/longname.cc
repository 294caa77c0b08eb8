// Spends its time in a function whose name takes several lines.
#include "spin.h"

#include <map>
#include <string>
#include <vector>

namespace warehouse
{
template <typename Key, typename Value> struct shelf {
	KEEP void count_stock(const std::map<Key, Value> &)
	{
		SPIN_MS(100);
	}
};
} // namespace warehouse

int main()
{
	warehouse::shelf<std::string, std::vector<std::string>>().count_stock({});
}
