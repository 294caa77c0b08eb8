#include "lib/bpf/attachments.h"

#include "lib/arch/host.h"

struct attachment attachment_of(const struct record *record)
{
	if (record->kind != RECORD_SAMPLE || record->layout->role != ROLE_ATTACHMENT)
		return (struct attachment){ 0 };

	struct cursor c = cursor_of(record->sample.raw);
	uint32_t type = cursor_u32(&c), cost_ns = cursor_u32(&c);

	return (struct attachment){ type < ATTACHMENT_TYPES ? type : ATTACHMENT_NONE,
				    cost_ns,
				    { c.pos, c.left } };
}

static void release_buffers(struct waiting_attachments *waiting)
{
	for (int type = 0; waiting && type < ATTACHMENT_TYPES; type++)
		buffer_release(&waiting->by_type[type]);
}

static void forget_thread(struct attachment_store *store, uint32_t tid)
{
	struct waiting_attachments *waiting = map_get_pointer(&store->by_thread, tid);

	release_buffers(waiting);
	free(waiting);
	map_remove(&store->by_thread, tid);
}

static void forget_threads(struct attachment_store *store)
{
	map_for(slot, &store->by_thread) {
		release_buffers(slot->pointer);
		free(slot->pointer);
	}
	map_release(&store->by_thread);
}

void attachment_store_release(struct attachment_store *store)
{
	vec_for(waiting, &store->by_cpu)
		release_buffers(waiting);
	vec_release(&store->by_cpu);
	forget_threads(store);
	deep_stacks_release(&store->deep_stacks);
	buffer_release(&store->extra_memory);
}

static void keep(struct attachment_store *store, const struct record *record,
		 struct attachment attachment)
{
	struct waiting_attachments *waiting;

	if (record->layout->kernel_event != OUTPUT_HITS)
		waiting = vec_at(&store->by_cpu, record->cpu);
	else if (!(waiting = map_get_pointer(&store->by_thread, record->tid)))
		map_put_pointer(&store->by_thread, record->tid,
				waiting = xcalloc(1, sizeof(*waiting)));

	bool is_for_same_sample = waiting->tid == record->tid && waiting->last_type &&
				  waiting->last_type < attachment.type;

	for (int type = 0; !is_for_same_sample && type < ATTACHMENT_TYPES; type++)
		waiting->by_type[type].size = 0;
	waiting->tid = record->tid;
	waiting->last_type = attachment.type;
	waiting->time_ns = record->time_ns;
	buffer_add(&waiting->by_type[attachment.type], attachment.data.data, attachment.data.size);
}

void attachment_store_apply(struct attachment_store *store, const struct record *record)
{
	struct attachment attachment = attachment_of(record);

	if (attachment.type == ATTACHMENT_STACK_PIECE) {
		deep_stacks_add(&store->deep_stacks, record, attachment.data);
	} else if (attachment.type > ATTACHMENT_CODE) {
		keep(store, record, attachment);
	} else if (record->kind == RECORD_LOST) {
		deep_stacks_drop(&store->deep_stacks, record->cpu);
		vec_at(&store->by_cpu, record->cpu)->last_type = ATTACHMENT_NONE;
	} else if (record->kind == RECORD_GAP) {
		forget_threads(store);
	} else if (record->kind == RECORD_EXIT) {
		forget_thread(store, record->tid);
	}
}

/* Appends a struct memory_piece with its bytes, unless it is cut off or does not end at `end`. */
static void add_memory(struct buffer *out, struct bytes piece, uint64_t end)
{
	struct cursor c = cursor_of(piece);
	uint64_t address = cursor_u64(&c), size = cursor_u64(&c);

	cursor_bytes(&c, size);
	if (!c.overrun && (!end || address + size == end))
		buffer_add(out, piece.data, sizeof(struct memory_piece) + size);
}

struct attachments attachment_store_take(struct attachment_store *store, struct record *record,
					 bool is_hit)
{
	struct waiting_attachments *waiting =
		is_hit ? map_get_pointer(&store->by_thread, record->tid)
		       : vec_at(&store->by_cpu, record->cpu);
	struct attachments taken = { 0 };

	if (!is_hit)
		deep_stacks_extend(&store->deep_stacks, record);
	if (!waiting || !waiting->last_type || waiting->tid != record->tid)
		return taken;
	waiting->last_type = ATTACHMENT_NONE;
	taken.time_ns = waiting->time_ns;
	for (int type = 0; type < ATTACHMENT_TYPES; type++)
		taken.by_type[type] = buffer_bytes(&waiting->by_type[type]);
	/*
	 * A hit that was dropped leaves its attachments behind, and the next hit may be of an event
	 * that runs no BPF program. The label message starts with the ip that it was read at.
	 */
	struct cursor labels = cursor_of(taken.by_type[ATTACHMENT_LABELS]);
	if (is_hit && cursor_u64(&labels) != record->sample.ip)
		taken.by_type[ATTACHMENT_SECOND_STACK].size = 0;

	if (record->sample.stack.size) {
		store->extra_memory.size = 0;
		add_memory(&store->extra_memory, taken.by_type[ATTACHMENT_SECOND_STACK], 0);
		add_memory(&store->extra_memory, taken.by_type[ATTACHMENT_RED_ZONE],
			   sample_register(record, HOST_REG_SP));
		record->sample.extra_memory = buffer_bytes(&store->extra_memory);
	}
	taken.by_type[ATTACHMENT_SECOND_STACK].size = taken.by_type[ATTACHMENT_RED_ZONE].size = 0;
	return taken;
}
