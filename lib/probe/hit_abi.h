/* What prof and the BPF program that reads a probe's arguments agree on. */
#pragma once

#include "lib/event/strata.h"

enum {
	HIT_MAX_PROBES = 1024, /* the program handles only lower probe numbers */
	HIT_MAX_STRINGS = 4,
	HIT_MAX_DEREFS = 9,
	HIT_PREFIX_SIZE = 128,
	HIT_MAX_LABELS = 4,
	HIT_LABEL_ROOM = 1024, /* for all labels' text; task storage is limited to a page */
};

/* A register or a constant, and then the pointers to follow from it. */
struct hit_location {
	__u8 size; /* of the value; 0 if there is none */
	__u8 is_signed;
	__u8 shift;	  /* 8 for a register such as %ah */
	__u8 is_constant; /* else `base` is an offset in struct pt_regs */
	__u32 derefs;
	__s64 base;
	__s64 offsets[HIT_MAX_DEREFS]; /* innermost first */
};

enum hit_labelling {
	HIT_SETS_NO_LABELS,
	HIT_RECORDS_LABELS, /* each hit is a record */
	HIT_STORES_LABELS,  /* kept in task storage until the next sample, if possible */
};

/* What to read at one site. */
struct hit_site {
	struct strata_rate rate; /* its `interval` is 0 if every hit is kept */
	__u8 always_sends;
	__u8 labelling;
	__u8 label_count;
	__u8 text_labels;    /* a bit for each label that is a pointer to text */
	__u32 makes_samples; /* so the late programs run at the hits that are kept */
	struct hit_location labels[HIT_MAX_LABELS];
	struct hit_location weight;
	struct hit_location strings[HIT_MAX_STRINGS];
};

/*
 * The key of the `sites` map. Files are mapped at page boundaries, so the low 12 bits of a site's
 * address are the same in every process, and equal those of its file offset.
 */
static inline __attribute__((always_inline)) __u32 hit_site_key(__u32 probe, __u64 addr)
{
	return probe << 12 | (addr & 0xfff);
}

/* The data of an ATTACHMENT_HIT. It ends after `period` unless a string is long. */
struct hit_message {
	__u64 key;
	__u64 period; /* 0 if the hit was not thinned */
	char prefixes[HIT_MAX_STRINGS][HIT_PREFIX_SIZE + 8];
};

struct hit_settings {
	__u32 pc_at; /* in struct pt_regs */
	__u32 mm_at; /* in struct task_struct */
};

/* The labels that a thread's last hit has set. */
struct hit_labels {
	__u64 key;
	__u64 values[HIT_MAX_LABELS];
	__u64 text_size;
	char text[HIT_LABEL_ROOM]; /* each with its NUL; null pointers have none */
};
