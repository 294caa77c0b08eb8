// Local functions that g++ inlines, and to which it gives no linkage name.
#include "../spin.h"

#define INLINE __attribute__((always_inline))

namespace shop
{
namespace
{
struct Cart {
	INLINE void step(const char *) const
	{
		SPIN_MS(25);
	}
};

template <class Item, int Size> struct Shelf {
	INLINE void step(Item &)
	{
		SPIN_MS(25);
	}
};
} // namespace
} // namespace shop

static inline INLINE void overloaded(unsigned long)
{
	SPIN_MS(25);
}

static inline INLINE void overloaded(int (*)(double))
{
	SPIN_MS(25);
}

template <class Function> static inline INLINE void apply(Function function)
{
	function(0);
	SPIN_MS(25);
}

int main()
{
	shop::Cart cart;

	apply([](int) INLINE { SPIN_MS(25); });
	apply([](int) INLINE { SPIN_MS(25); });
	cart.step("");
	shop::Shelf<shop::Cart, 3>().step(cart);
	overloaded(0UL);
	overloaded(nullptr);
}
