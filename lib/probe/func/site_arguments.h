/* Where the arguments of a function probe are at one of its sites. */
#pragma once

#include "lib/probe/func/plan.h"

struct site_arguments {
	/* First those that the calling convention gives to argN, and then those found by name. */
	sdt_operands operands;
	size_t numbered;
	struct event_spec
		spec; /* a shallow copy, in which every argument has a number or is unreadable */
	struct argument_spec *lengths;
};

void site_arguments_init(struct site_arguments *out, const struct event_spec *spec,
			 const struct planned_site *site, struct debuginfo *debuginfo);
void site_arguments_release(struct site_arguments *arguments);

/* Fails if an argument given by name cannot be read at any site, and warns if only at some. */
struct error *site_arguments_check(const struct event_spec *spec, const planned_sites *sites,
				   struct debuginfo *debuginfo, const struct notifier *notifier);
