#include "lib/profile/json.h"

void json_value(struct json *json, const struct tables *tables, const struct value *value)
{
	const uint64_t exact = UINT64_C(1) << 53;
	SCOPED(buffer_release) struct buffer text = { 0 };
	double number;

	if (value->kind == VALUE_NULL) {
		json_null(json);
	} else if (value->kind == VALUE_SIGNED && value->bits + exact <= 2 * exact) {
		json_int(json, (int64_t)value->bits);
	} else if (value->kind == VALUE_UNSIGNED && value->bits <= exact) {
		json_uint(json, value->bits);
	} else if (value->kind == VALUE_FLOAT) {
		memcpy(&number, &value->bits, sizeof(number));
		json_double(json, number);
	} else {
		value_format(&text, tables, value);
		json_bytes(json, buffer_bytes(&text));
	}
}

void json_set_members(struct json *json, const struct tables *tables, uint32_t set)
{
	struct values values = tables_set(tables, set);

	for (const struct value *v = values.items; v < values.items + values.count; v++)
		json_value(json_key_bytes(json, tables_string(tables, v->key)), tables, v);
}
