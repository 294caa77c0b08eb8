/* The strings and classes of C++, for probes that name them. */
#include <string>
#include <string_view>

namespace shop
{

struct Account {
	std::string owner;
	long id = 7;
};

struct Cart : Account {
	int items = 3;

	__attribute__((noinline)) long add(const std::string &item, const int &count)
	{
		items += count;
		return static_cast<long>(item.size());
	}
};

__attribute__((noinline)) long find(std::string_view key)
{
	return key.back();
}

} // namespace shop

int main(int argc, char **)
{
	shop::Cart cart;
	std::string item(static_cast<size_t>(argc) * 40, 'x');

	cart.owner = "ann";
	long sum = cart.add("tea", argc + 1);

	sum += cart.add(item, argc);
	return sum + shop::find(std::string_view(item).substr(0, argc + 2)) == 0;
}
