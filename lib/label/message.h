/* Turns the items that BPF sent for one provider into labels. */
#pragma once

#include "lib/label/otel.h"
#include "lib/label/provider.h"
#include "lib/process/space.h"

/* The state of decoding one sample's labels. */
struct label_reading {
	const struct address_space *space;
	uint32_t pid;
	struct otel_process *otel;
	field_list *labels; /* they borrow from the message, from files, and from `texts` */
	string_vec *texts;

	bool is_cut, is_unread;
};

/* Finds the items of the label variable with that id. Returns false if the message has none. */
bool message_find(struct bytes message, uint64_t variable_id, struct cursor *items);

/* Whether BPF ran out of room for the message. */
bool message_is_full(struct bytes message);

/* Adds all of the provider's labels or, if any of them cannot be read, none. */
void message_decode(struct label_reading *reading, const struct label_provider *provider,
		    struct cursor items);
