/*
 * The part of reading a probe's arguments that is left to BPF, where that is allowed.
 *
 * Thinning by weight must decide at the hit, before the stack is copied, so BPF reads the weight.
 *
 * The kernel gives nothing of a string of 4 KB or more, so a fetch plan also asks for each string's
 * first bytes, as an array of words. But the kernel tries every word of that array even if the
 * pointer is null, and takes a page fault on each. BPF checks the pointer first, and sends those
 * bytes only for a long string. They are then appended to the hit's record, where the plan expects
 * them.
 *
 * A --set-label marker may fire a hundred times between two samples, and only its last hit matters.
 * So BPF stores the labels with the thread, and sends them just ahead of the thread's next sample.
 * That spares the kernel's fetch and a record. A hit that BPF cannot read becomes a record after
 * all.
 */
#pragma once

#include "lib/probe/fetch.h"
#include "lib/probe/hit_abi.h"

struct hit_program_site {
	uint64_t file_offset;
	struct hit_site reads;
};

typedef VEC(struct hit_program_site) hit_program_sites;

/* Tells BPF how to read the argument at `position`. `out->size` stays 0 if it is unreadable. */
void hit_locate_argument(const struct fetch_plan *plan, size_t position, struct hit_location *out);

/* Whether the plan has strings, and no more of them than the program can read. */
bool hit_plan_has_strings(const struct fetch_plan *plan);

/* Makes BPF, rather than the kernel's fetch, read the first bytes of the plan's strings. */
void hit_take_over_prefixes(struct fetch_plan *plan, struct hit_site *site);

/* Sets the offsets of the prefixes that BPF reads. Call it after fetch_plan_locate(). */
void hit_locate_prefixes(struct fetch_plan *plan);

/* Sets `out` to the record, followed by the first bytes of strings from a message. */
void hit_append_prefixes(struct buffer *out, struct bytes record, struct bytes message);

/* Has BPF store the first `count` arguments as labels, or if it cannot, record each hit. */
void hit_store_labels(const struct fetch_plan *plan, size_t count, struct hit_site *site);

/* Appends the labels in a struct hit_labels, which borrow from it and from the plan. */
void hit_labels_decode(const struct fetch_plan *plan, size_t count, struct bytes message,
		       field_list *out);

/* Whether `site` has the same hit_site_key() as one of `sites` but must be read differently. */
bool hit_sites_clash(const hit_program_sites *sites, const struct hit_program_site *site);
