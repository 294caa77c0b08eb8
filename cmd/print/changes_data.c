/* A comparison as JSON and as CSV. */
#include "cmd/print/changes.h"

#include <math.h>

static const struct row no_row;

static void json_figures(struct json *json, const struct change *change)
{
	json_double(json_key(json, "cost_change"), change->cost[SIDE_NEW] - change->cost[SIDE_OLD]);
	json_double(json_key(json, "share_change"),
		    change->share[SIDE_NEW] - change->share[SIDE_OLD]);
	if (isfinite(change->growth))
		json_double(json_key(json, "change_percent"), change->growth);
	else
		json_null(json_key(json, "change_percent"));
	json_double(json_key(json, "p_value"), change->p_value);
	json_string(json_key(json, "verdict"), verdict_name(change->verdict));
}

static void json_change(struct json *json, const struct changes *c, const struct change *change)
{
	enum side named = change->rows[SIDE_NEW] ? SIDE_NEW : SIDE_OLD;

	json_open(json, '{');
	json_row_keys(json, &c->sections[named], change->rows[named]);
	json_row_weights(json, change->rows[SIDE_NEW] ?: &no_row);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		json_open(json_key(json, side_name(side)), '{');
		json_row_weights(json, change->rows[side] ?: &no_row);
		json_double(json_key(json, "cost"), change->cost[side]);
		json_double(json_key(json, "share"), change->share[side]);
		json_close(json, '}');
	}
	json_figures(json, change);
	json_close(json, '}');
}

void json_changes(struct json *json, const struct changes *c, FILE *out)
{
	json_open(json, '{');
	json_section_totals(json, &c->sections[SIDE_NEW]);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		json_open(json_key(json, side_name(side)), '{');
		json_section_totals(json, &c->sections[side]);
		json_uint(json_key(json, "runs"), c->sides->of[side].runs.count ?: 1);
		json_close(json, '}');
	}
	json_figures(json, &c->comparison.whole);
	json_open(json_key(json, "rows"), '[');
	vec_for(change, &c->comparison.changes) {
		if (change_is_shown(c, change))
			json_change(json, c, change);
		json_flush(json, out);
	}
	json_close(json, ']');
	json_close(json, '}');
}

void print_changes_csv(FILE *out, const struct changes *c, bool with_header)
{
	if (with_header) {
		print_csv_keys(out, &c->sections[SIDE_NEW], NULL);
		fputs(",old_cost,new_cost,old_share,new_share,change_percent,p_value,verdict\n",
		      out);
	}
	vec_for(change, &c->comparison.changes) {
		enum side named = change->rows[SIDE_NEW] ? SIDE_NEW : SIDE_OLD;

		if (!change_is_shown(c, change))
			continue;
		print_csv_keys(out, &c->sections[named], change->rows[named]);
		fprintf(out, ",%.15g,%.15g,%.4f,%.4f,", change->cost[SIDE_OLD],
			change->cost[SIDE_NEW], change->share[SIDE_OLD], change->share[SIDE_NEW]);
		if (isfinite(change->growth))
			fprintf(out, "%.4f", change->growth);
		fprintf(out, ",%.3g,%s\n", change->p_value, verdict_name(change->verdict));
	}
}
