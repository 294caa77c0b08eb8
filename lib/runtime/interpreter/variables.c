#include "lib/runtime/interpreter/variables.h"

#include "lib/base/text.h"
#include "lib/runtime/interpreter/text.h"

_Static_assert((int)MAX_LOCAL_VARIABLES == (int)MAX_LOCAL_LABELS &&
		       (int)MAX_VARIABLE_PATH == (int)MAX_LOCAL_PATH,
	       "the option accepts what the walker can read");

void variable_reader_release(struct variable_reader *r)
{
	for (size_t i = 0; i < ARRAY_SIZE(r->texts); i++)
		buffer_release(&r->texts[i]);
}

void variables_configure(struct interpreter_build *build, const variable_labels *variables,
			 const struct notifier *notifier)
{
	vec_for(variable, variables) {
		if (!variable->function)
			continue;

		struct wanted_variable *wanted =
			&build->config.variables[build->config.variable_count++];
		const char *dot = build->has_short_names ? strrchr(variable->function, '.') : NULL;

		if (dot && !build->problem)
			notify(notifier,
			       "%s does not record which class a function is in, so the label '%s' is read in every function named '%s'",
			       build->version, variable->key, dot + 1);
		wanted->function = wide_text_wanted(bytes_of(dot ? dot + 1 : variable->function));
		for (size_t i = 0; i < variable->path.count; i++)
			wanted->path[i] = wide_text_wanted(bytes_of(variable->path.items[i]));
	}
}

enum labels_state variables_read(struct variable_reader *r, struct bytes message, bool is_whole,
				 field_list *out)
{
	enum labels_state result = LABELS_COMPLETE;
	struct cursor c = cursor_of(message);
	size_t n = 0;

	vec_for(variable, r->variables) {
		if (!variable->function)
			continue;

		struct variable_value value;
		const void *sent = cursor_take(&c, 1, sizeof(value));
		struct field label = { .key = bytes_of(variable->key) };
		struct buffer *text = &r->texts[n];

		if (!sent)
			return LABELS_UNREAD;
		memcpy(&value, sent, sizeof(value));
		value.state = value.state < VARIABLE_STATES ? value.state : VARIABLE_UNREADABLE;
		r->seen[n++] |= 1U << value.state;
		if (value.state == VARIABLE_INTEGER || value.state == VARIABLE_UNSIGNED) {
			label.kind =
				value.state == VARIABLE_INTEGER ? VALUE_SIGNED : VALUE_UNSIGNED;
			label.bits = value.integer;
			vec_push(out, label);
		} else if (value.state == VARIABLE_TEXT) {
			text->size = 0;
			wide_text_to_utf8(
				text, (struct bytes){ value.text, MIN(value.size, LONGEST_VALUE) },
				value.width);
			label.kind = VALUE_TEXT;
			label.text = buffer_bytes(text);
			label.cut = value.is_cut;
			vec_push(out, label);
			result = MAX(result, value.is_cut ? LABELS_CUT : LABELS_COMPLETE);
		} else if (value.state == VARIABLE_WRONG_TYPE ||
			   value.state == VARIABLE_UNREADABLE ||
			   (value.state == VARIABLE_NOT_IN_SCOPE && !is_whole)) {
			result = LABELS_UNREAD;
		}
	}
	return result;
}

void variables_explain(const struct variable_reader *r, bool has_run,
		       const struct notifier *notifier)
{
	const unsigned int *seen = r->seen;

	vec_for(variable, r->variables) {
		if (!variable->function)
			continue;

		unsigned int states = *seen++;

		if (!has_run)
			notify(notifier, "no sample has the label '%s', as none has Python frames",
			       variable->key);
		else if (states & 1U << VARIABLE_WRONG_TYPE)
			notify(notifier,
			       "the label '%s' is unread where '%s' is not a str or a 64-bit int; name a key or an attribute of it, as in %s.id, that is not in __slots__",
			       variable->key, variable->symbol, variable->symbol);
		else if (states >> VARIABLE_UNREADABLE) /* or any later state */
			continue;
		else if (states & 1U << VARIABLE_UNSET)
			notify(notifier,
			       "no sample has the label '%s', as '%s' was always absent or None; a property cannot be read, so name the attribute that stores its value",
			       variable->key, variable->symbol);
		else if (states & 1U << VARIABLE_UNKNOWN)
			notify(notifier,
			       "the Python function '%s' has no argument or local variable '%s'; check its spelling, and note that globals cannot be read",
			       variable->function, variable->path.items[0]);
		else
			notify(notifier,
			       "no sample was in a Python function '%s', so none has the label '%s'; write the name as 'prof report' shows it, with its class but without its module",
			       variable->function, variable->key);
	}
}
