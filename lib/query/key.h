/* The keys that views sort (-s) and filter (--where) by. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/vec.h"

#define KEY_NAMES \
	"comm, pid, tid, cpu, cgroup, host, file, dso, sym, srcline, srcfile, duration, time or label:NAME"

enum key_kind {
	KEY_COMM,
	KEY_PID,
	KEY_TID,
	KEY_CPU,
	KEY_CGROUP,
	KEY_HOST,
	KEY_FILE,
	KEY_TIME,
	KEY_LABEL,
	KEY_DURATION,
	KEY_LABELS_STATE, /* for conditions only */
	/* Frame keys: from here on, the value depends on a frame, not on the sample's context. */
	KEY_DSO,
	KEY_SYM,
	KEY_SRCLINE,
	KEY_SRCFILE,
	KEY_STACK, /* any frame's function; for conditions only */
};

struct key {
	enum key_kind kind;
	char *name; /* in its usual spelling: "sym", "label:tenant" */
};

typedef VEC(struct key) key_list;

struct error *key_parse(const char *text, struct key *out);
void key_release(struct key *key);

/* Appends the keys of a comma-separated list, skipping duplicates. */
struct error *key_list_parse(key_list *keys, const char *text);
void key_list_release(key_list *keys);
bool key_list_has(const key_list *keys, enum key_kind kind);
bool key_list_has_frame_key(const key_list *keys);
bool key_list_has_source_key(const key_list *keys);
bool key_list_has_thread_key(const key_list *keys);

/* The NAME of label:NAME. */
const char *key_label(const struct key *key);

static inline bool key_is_of_source(const struct key *key)
{
	return key->kind == KEY_SRCLINE || key->kind == KEY_SRCFILE;
}

static inline bool key_is_of_path(const struct key *key)
{
	return key_is_of_source(key) || key->kind == KEY_FILE || key->kind == KEY_CGROUP;
}

static inline bool key_is_of_frame(const struct key *key)
{
	return key->kind >= KEY_DSO;
}
