#include "lib/event/expression.h"

#include "lib/base/text.h"

#include <ctype.h>

/* Returns NULL unless a name is next. */
static char *take_name(const char **text)
{
	const char *start = *text;

	while (isalnum((unsigned char)**text) || **text == '_' || (unsigned char)**text >= 0x80)
		++*text;
	return *text > start && !isdigit((unsigned char)*start) ? xstrndup(start, *text - start)
								: NULL;
}

static bool take_step(const char **text, struct expression_step *out)
{
	char *end;

	if (**text == '.' || text_starts_with(*text, "->")) {
		*text += **text == '.' ? 1 : 2;
		out->member = take_name(text);
		return out->member;
	}
	if (**text != '[')
		return false;
	out->index = strtoll(*text + 1, &end, 0);
	if (end == *text + 1 || *end != ']' || out->index < INT32_MIN || out->index > INT32_MAX)
		return false;
	*text = end + 1;
	return true;
}

bool expression_parse(const char *text, struct expression *out)
{
	size_t stars = strspn(text, "*");

	out->text = xstrdup(text);
	text += stars;
	out->root = take_name(&text);
	while (out->root && *text)
		if (!take_step(&text, vec_add(&out->steps)))
			return false;
	while (stars--)
		vec_add(&out->steps);
	return out->root;
}

void expression_release(struct expression *expression)
{
	vec_for(step, &expression->steps)
		free(step->member);
	vec_release(&expression->steps);
	free(expression->text);
	free(expression->root);
}
