/* An LTTng-UST tracepoint that is an SDT marker too. It fires 25 times. */
#define LTTNG_UST_HAVE_SDT_INTEGRATION
#define LTTNG_UST_TRACEPOINT_DEFINE
#define LTTNG_UST_TRACEPOINT_PROBE_DYNAMIC_LINKAGE
#include <lttng/tracepoint.h>

LTTNG_UST_TRACEPOINT_EVENT(orders, placed, LTTNG_UST_TP_ARGS(int, number, const char *, item),
			   LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(int, number, number)))

int main(void)
{
	for (int i = 0; i < 25; i++)
		lttng_ust_tracepoint(orders, placed, i, "book");
	return 0;
}
