#include "lib/profile/period.h"

#include "lib/base/text.h"

struct short_text format_amount(const struct profile_event *event, uint64_t period)
{
	if (event->unit == UNIT_NS)
		return format_duration(period);
	return event->unit == UNIT_BYTES ? format_size(period) : format_count(period);
}

char *format_period(const struct profile_event *event, uint64_t period)
{
	struct buffer text = { 0 };

	buffer_add_text(&text, format_amount(event, period).text);
	if (!strchr(buffer_text(&text), ' ')) {
		buffer_add_byte(&text, ' ');
		text_escape(&text, bytes_of(event->unit_name));
	}
	return buffer_text(&text);
}
