/* Loads hits.bpf.c, the program that lib/probe/hit_program.h describes, and connects it. */
#pragma once

#include "lib/bpf/programs.h"
#include "lib/probe/probes.h"

/* The caller sets `programs`. */
struct hit_program {
	struct programs *programs;
	struct bpf_object *object;
	bool has_tried;
};

/* Loads it at the first call. False if BPF is not available; probes then do without it. */
bool hit_program_load(struct hit_program *program);

/* Has stored labels sent ahead of each sample. Call it before the events are opened. */
void hit_program_send_stored_labels(struct hit_program *program);

/* Once the events are open: tells the program what to read at each site, and attaches it. */
void hit_program_attach(struct hit_program *program, const struct probe_set *probes);

void hit_program_release(struct hit_program *program);
