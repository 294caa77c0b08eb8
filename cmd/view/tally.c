#include "cmd/view/tally.h"

void tally_init(struct tally *t, struct section_request request, const timing_list *exact)
{
	bool is_of_waits = request.profile->events.items[request.event].kind == PROFILE_OFF_CPU;

	*t = (struct tally){ .view = *request.view, .is_of_waits = is_of_waits };
	error_free(
		key_list_parse(&t->default_keys, is_of_waits ? "label:" WAIT_LABEL : TALLY_KEYS));
	if (!t->view.keys.count)
		t->view.keys = t->default_keys;
	t->view.self_only = true;
	t->view.by_total = t->view.any_tree = false;
	t->view.trees = TREES_NONE;
	request.view = &t->view;
	section_init(&t->section, &request);
	latencies_init(&t->latencies, &t->section.grouping, &t->section.slice, exact);
	t->cost = span_cost_of(t->section.event, request.seen);
}

void tally_release(struct tally *t)
{
	latencies_release(&t->latencies);
	section_release(&t->section);
	key_list_release(&t->default_keys);
}
