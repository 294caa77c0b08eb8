/* A symbol's name in any language. */
#include "lib/symbol/demangle.h"
#include "tests/fuzz/fuzz.h"

void fuzz(struct bytes input)
{
	SCOPED(drop_memory) char *symbol = xstrndup(input.data, input.size);
	SCOPED(buffer_release) struct buffer out = { 0 };

	demangle_ada(&out, symbol);
	out.size = 0;
	demangle(&out, symbol);

	const char *name = buffer_text(&out);

	REQUIRE(name_without_parameters(name) <= name_without_suffix(name));
	REQUIRE(name_without_clone_marks(name) <= out.size);
}
