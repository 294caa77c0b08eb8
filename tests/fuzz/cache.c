/* The marker cache. What is salvaged from one is written as a sound cache that says the same. */
#include "sdt/cache.h"

#include "tests/fuzz/fuzz.h"

void fuzz(struct bytes input)
{
	SCOPED(sdt_cache_release) struct sdt_cache salvaged = { 0 }, again = { 0 };
	SCOPED(buffer_release) struct buffer first = { 0 }, second = { 0 };

	sdt_cache_parse(&salvaged, input);
	sdt_cache_format(&first, &salvaged);
	sdt_cache_parse(&again, buffer_bytes(&first));
	sdt_cache_format(&second, &again);
	REQUIRE(!again.is_damaged && bytes_equal(buffer_bytes(&first), buffer_bytes(&second)));
}
