/*
 * The part of a frame walker that all languages share. A walker is compiled twice: as BPF, after
 * environment.bpf.h, and into the recorder, after environment.h. The recorder runs it for a thread
 * that is asleep, and for code whose description BPF could not complete.
 *
 * A WALK_FUNCTION is a BPF global function, which the verifier checks once rather than on every
 * path to it. It must therefore test its pointer, and bound every index that it takes from memory.
 * It must also use every parameter, since clang does not pass one that it ignores.
 * Linux 6.1 allows only eight nested calls, of which step_walk() is the fourth.
 * The target's memory is untrusted, and any read of it may fail.
 */
#pragma once

#include "lib/bpf/variable.bpf.h"

/* Each language defines these five. The first three return false if the walk cannot go on. */

/* Sets `frame` to the thread's innermost frame, or leaves it 0 if the thread has none. */
WALK_FUNCTION int begin_walk(struct frame_walk *w);

/* Adds `frame` if it is one that users should see, and moves to its caller. */
WALK_FUNCTION int step_walk(struct frame_walk *w);

/* Checks the code at `address`, and sets `fields`, `first_line`, `flags` and the range in `code`.
 */
WALK_FUNCTION int find_fields(struct frame_walk *w, __u64 address);

/*
 * Returns a number that stays the same only while the code at `address` does, for at least
 * STAMP_LIFETIME_NS; or 0 if the interpreter gives no such assurance. `object` holds the frame.
 */
static __always_inline __u64 code_stamp(struct frame_walk *w, __u64 address);

/* Reads the values of the variables whose frames step_walk() has put in `scopes`. */
static __always_inline void read_variables(struct frame_walk *w);

#define LAYOUT(w, type) ((const type *)(w)->config.layout)

/* 0 if it cannot be read. */
static __always_inline __u64 user_word(__u64 address)
{
	__u64 word;

	return read_user(&word, sizeof(word), address) ? word : 0;
}

/* Copies the start of a struct, for the three functions below. */
static __always_inline bool read_object(struct frame_walk *w, __u64 address, __u64 size)
{
	KEEP_BOUND(size);
	return size <= OBJECT_ROOM && address % 8 == 0 && read_user(w->object, size, address);
}

static __always_inline __u64 object_word(const struct frame_walk *w, __u64 offset)
{
	return *(const __u64 *)(w->object + (offset & (OBJECT_ROOM - 8)));
}

static __always_inline __u32 object_u32(const struct frame_walk *w, __u64 offset)
{
	return *(const __u32 *)(w->object + (offset & (OBJECT_ROOM - 4)));
}

static __always_inline __u8 object_byte(const struct frame_walk *w, __u64 offset)
{
	return w->object[offset & (OBJECT_ROOM - 1)];
}

/* Points a field at an object's bytes. False if it has them already, from an inner frame. */
static __always_inline bool field_changes(struct field_source *field, __u64 object)
{
	if (field->object == object)
		return false;
	*field = (struct field_source){ .object = object };
	return true;
}

/* Adds up to HASHED_BYTES at `address` to the field's hash. */
WALK_FUNCTION int hash_piece(struct frame_walk *w, struct field_source *field, __u64 address,
			     __u64 size)
{
	if (!w || !field)
		return 0;

	__u64 hash = field->hash;

	KEEP_BOUND(size);
	if (size > HASHED_BYTES)
		size = HASHED_BYTES;
	w->words[(size - 1) / 8 % (HASHED_BYTES / 8)] = 0;
	if (!read_user(w->words, size, address))
		field->is_absent = true;
	for (__u64 i = 0; i < HASHED_BYTES / 8 && 8 * i < size; i++)
		hash = hash_step(hash, w->words[i]);
	field->hash = hash;
	return 0;
}

/* Of a field beyond 4 KB, such as a large module's line table, the address stands for the rest. */
WALK_FUNCTION int hash_field(struct frame_walk *w, struct field_source *field)
{
	if (!w || !field || field->hash)
		return 0;
	field->hash = hash_start(field->size, field->width);
	for (__u64 at = 0; at < LONGEST_HASHED && at < field->size; at += HASHED_BYTES)
		hash_piece(w, field, field->address + at, field->size - at);
	if (field->size > LONGEST_HASHED)
		field->hash = hash_step(field->hash, field->address);
	/* A page that this process has not touched holds nothing that it has freed and reused. */
	if (field->is_absent)
		field->hash = hash_step(hash_step(1, field->object), w->pid);
	field->hash |= 1;
	return 0;
}

/* Appends the nth field to the description at `start`, which so far ends at `out->size`. */
WALK_FUNCTION int describe_field(struct frame_walk *w, __u64 start, __u64 n)
{
	struct descriptions *out = w ? descriptions_of(w) : NULL;
	__u64 end = out ? out->size : 0;

	if (!out || start > DESCRIPTIONS_SENT_AT || n >= CODE_FIELDS ||
	    end > sizeof(out->bytes) - LARGEST_LINE_TABLE)
		return false;

	struct code_description *description = (struct code_description *)(out->bytes + start);
	const struct field_source *field = &w->fields[n];
	__u64 room = n < FIELD_LINES ? LONGEST_NAME : LARGEST_LINE_TABLE, size = field->size;

	KEEP_BOUND(size);
	if (size > room)
		size = room;
	if (field->is_absent || !read_user(out->bytes + end, size, field->address))
		size = 0;
	description->partial_fields |= (field->is_absent || size != field->size) << n;
	description->sizes[n] = size;
	description->widths[n] = field->width;
	out->size = end + size;
	return true;
}

/* Appends the description of `w->code`. The caller has made sure that there is room for one. */
WALK_FUNCTION int describe_code(struct frame_walk *w)
{
	struct descriptions *out = w ? descriptions_of(w) : NULL;
	__u64 start = out ? out->size : 0;

	if (!out || start > DESCRIPTIONS_SENT_AT)
		return false;
	*(struct code_description *)(out->bytes + start) = (struct code_description){
		.id = w->code.id,
		.address = w->code.address,
		.owner = w->code.owner,
		.first_line = w->first_line,
		.flags = w->flags,
	};
	out->size += sizeof(struct code_description);
	for (int i = 0; i < CODE_FIELDS; i++)
		describe_field(w, start, i);
	out->size = (out->size + 7) & -8;
	return true;
}

/* Reads and hashes the code's fields, which takes 10 to 30 reads, and describes it if it is new. */
static __always_inline bool identify_code(struct frame_walk *w, __u64 address, __u64 owner)
{
	w->code = (struct code_summary){ .address = address, .owner = owner };
	if (!find_fields(w, address)) {
		for (int i = 0; i < CODE_FIELDS; i++)
			w->fields[i] = (struct field_source){ 0 };
		return false;
	}

	__u64 id = hash_step(w->first_line, (__u64)w->flags << 32);

	for (int i = 0; i < CODE_FIELDS; i++) {
		hash_field(w, &w->fields[i]);
		id = hash_step(id, w->fields[i].hash);
	}
	w->code.id = id;
	w->code.name_hash = w->fields[FIELD_NAME].hash;
	return !mark_described(id) || describe_code(w);
}

/* Sets `w->code` for the code at `address`. */
WALK_FUNCTION int find_code(struct frame_walk *w, __u64 address, __u64 owner)
{
	if (!w)
		return false;

	__u64 slot = hash_step(0, address) % RECENT_CODES;
	struct code_summary *recent = &w->recent[slot];

	if (w->recent_mask >> slot & 1 && recent->address == address && recent->owner == owner) {
		w->code = *recent;
		return true;
	}

	__u64 stamp = KEEPS_SUMMARIES ? code_stamp(w, address) : 0;
	__u64 key = hash_step(hash_step(hash_step(w->process_key, address), owner), stamp);

	if (!stamp || !recall_summary(w, key)) {
		if (!identify_code(w, address, owner))
			return false;
		if (stamp)
			keep_summary(w, key);
	}
	*recent = w->code;
	w->recent_mask |= 1ULL << slot;
	return true;
}

/* Adds a frame of `w->code`. */
static __always_inline bool add_frame(struct frame_walk *w, __u32 position, __u32 entry)
{
	__u64 count = w->head.count;

	if (count >= MAX_MANAGED_FRAMES) {
		w->head.state = FRAMES_CUT;
		w->frame = 0;
		return true;
	}
	w->frames[count] = (struct managed_frame){ w->code.id, position, entry };
	w->head.count++;
	return true;
}

/* Makes the last frame an entry frame of the call whose native frame holds `address`. */
static __always_inline void mark_entry(struct frame_walk *w, __u64 address)
{
	__u64 last = w->head.count - 1ULL;

	KEEP_BOUND(last);
	if (last < MAX_MANAGED_FRAMES && !w->frames[last].entry)
		w->frames[last].entry = (__u32)address | 2;
}

static __always_inline void forget_frames(struct frame_walk *w)
{
	w->head.count = 0;
	for (int i = 0; i < MAX_LOCAL_VARIABLES; i++)
		w->scopes[i].frame = 0;
}

/* Starts a walk. The caller has set `config`, the thread's ids and the addresses in `head`. */
WALK_FUNCTION int start_walk(struct frame_walk *w)
{
	if (!w)
		return false;
	w->frame = w->last_frame = w->recent_mask = 0;
	__builtin_memset(w->saved, 0, sizeof(w->saved));
	w->first_line = w->flags = 0;
	for (int i = 0; i < CODE_FIELDS; i++)
		w->fields[i] = (struct field_source){ 0 };
	forget_frames(w);
	w->state = variable_address(&w->config.state, w->thread_pointer, w->config.has_musl);
	if (w->state == UNREADABLE || (w->state != NO_VARIABLE && !begin_walk(w))) {
		w->head.state = FRAMES_INVALID;
		w->frame = 0;
	}
	return true;
}

/* The verifier checks each turn of a loop, so three short loops load far faster than a long one. */
enum {
	STEPS_PER_RUN = 20,
	RUNS_PER_ROUND = 6,
	WALK_ROUNDS = 64,
};

/* Takes one step. False if the walk is over, or the descriptions must be sent first. */
static __always_inline bool take_step(struct frame_walk *w, const struct descriptions *descriptions)
{
	if (!w->frame || descriptions->size > DESCRIPTIONS_SENT_AT)
		return false;
	if (!step_walk(w)) {
		w->head.state = FRAMES_INVALID;
		w->frame = 0;
	}
	return true;
}

WALK_FUNCTION int take_steps(struct frame_walk *w)
{
	const struct descriptions *descriptions = w ? descriptions_of(w) : NULL;

	for (int i = 0; i < STEPS_PER_RUN; i++)
		if (!descriptions || !take_step(w, descriptions))
			return false;
	return true;
}

/* Takes as many steps as one message of descriptions allows. False once the walk is over. */
WALK_FUNCTION int walk_round(struct frame_walk *w)
{
	for (int i = 0; i < RUNS_PER_ROUND && take_steps(w); i++)
		continue;
	return w && w->frame;
}

/* Settles the state of a walk that has had all its rounds. */
static __always_inline void end_walk(struct frame_walk *w)
{
	if (w->frame)
		w->head.state = FRAMES_CUT;
	if (w->head.state == FRAMES_INVALID)
		forget_frames(w);
	read_variables(w);
}
