/* Labels and arguments as JSON. */
#pragma once

#include "lib/base/json.h"
#include "lib/profile/tables.h"

/* An integer that JavaScript would round becomes a string. */
void json_value(struct json *json, const struct tables *tables, const struct value *value);

/* Adds a member to the open object for each value of a set. */
void json_set_members(struct json *json, const struct tables *tables, uint32_t set);
