/* Loads hits.bpf.c, the program that lib/probe/hit_program.h describes, and connects it. */
#pragma once

#include "lib/bpf/programs.h"
#include "lib/probe/probes.h"

/* The program is loaded only if a probe needs it. */
struct hit_program {
	struct programs *programs;
	struct bpf_object *object;
	bool has_tried;
};

void hit_program_init(struct hit_program *program, struct programs *programs);

/* Loads the program at the first call. Returns false without BPF; probes then work without it. */
bool hit_program_load(struct hit_program *program);

/*
 * Chains the program that sends stored labels before each sample. Call it before events are opened.
 */
void hit_program_send_stored_labels(struct hit_program *program);

/* Once the events are open: tells the program what to read at each site, and attaches it. */
void hit_program_attach(struct hit_program *program, const struct probe_set *probes);

void hit_program_release(struct hit_program *program);
