/* Field order follows the comments of enum perf_event_type in <linux/perf_event.h>. */
#include "lib/record/record.h"

#include <sys/mman.h>

enum {
	HEADER_SIZE = sizeof(struct perf_event_header),
	/* Newer than the kernel headers that we may be built with. */
	BRANCH_HAS_COUNTERS = 1 << 19,
	TYPE_DEFERRED_CHAIN = 22,
};

struct record_layout record_layout_of(const struct perf_event_attr *attr)
{
	return (struct record_layout){
		.sample_type = attr->sample_type,
		.read_format = attr->read_format,
		.regs_mask = attr->sample_regs_user,
		.interrupt_regs_mask = attr->sample_regs_intr,
		.branch_type = attr->branch_sample_type,
		.fixed_period = attr->freq ? 1 : attr->sample_period,
		.max_chain = attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH,
		.sample_id_all = attr->sample_id_all,
	};
}

static uint64_t optional_u64(struct cursor *c, uint64_t present)
{
	return present ? cursor_u64(c) : 0;
}

static struct bytes take_words(struct cursor *c, uint64_t count)
{
	const void *words = cursor_take(c, count, sizeof(uint64_t));

	return (struct bytes){ words, words ? count * sizeof(uint64_t) : 0 };
}

static void take_thread(struct cursor *c, struct record *out)
{
	out->pid = cursor_u32(c);
	out->tid = cursor_u32(c);
}

/* Reads the fields from PERF_SAMPLE_TID to PERF_SAMPLE_CPU, which samples and sample_id share. */
static void take_identity(struct cursor *c, uint64_t type, struct record *out)
{
	if (type & PERF_SAMPLE_TID)
		take_thread(c, out);
	out->time_ns = optional_u64(c, type & PERF_SAMPLE_TIME);
	if (type & PERF_SAMPLE_ADDR)
		out->sample.addr = cursor_u64(c);
	if (type & PERF_SAMPLE_ID)
		out->id = cursor_u64(c);
	optional_u64(c, type & PERF_SAMPLE_STREAM_ID);
	out->cpu = (uint32_t)optional_u64(c, type & PERF_SAMPLE_CPU);
}

static void skip_times(struct cursor *c, uint64_t format)
{
	optional_u64(c, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	optional_u64(c, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
}

static struct bytes take_reads(struct cursor *c, uint64_t format)
{
	struct cursor start = *c;
	uint64_t members = format & PERF_FORMAT_GROUP ? cursor_u64(c) : 1;
	size_t words = 1 + !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST);

	skip_times(c, format);
	cursor_take(c, members, words * sizeof(uint64_t));
	return cursor_bytes(&start, start.left - c->left);
}

struct counter_reads counter_reads_of(const struct record *sample)
{
	struct counter_reads reads = { cursor_of(sample->sample.reads), sample->layout->read_format,
				       1 };

	if (reads.format & PERF_FORMAT_GROUP) {
		reads.left = cursor_u64(&reads.cursor);
		skip_times(&reads.cursor, reads.format);
	}
	return reads;
}

bool counter_reads_next(struct counter_reads *reads, uint64_t *id, uint64_t *value)
{
	struct cursor *c = &reads->cursor;

	if (!reads->left)
		return false;
	reads->left--;
	*value = cursor_u64(c);
	if (!(reads->format & PERF_FORMAT_GROUP))
		skip_times(c, reads->format);
	*id = optional_u64(c, reads->format & PERF_FORMAT_ID);
	optional_u64(c, reads->format & PERF_FORMAT_LOST);
	return !c->overrun;
}

static void skip_branches(struct cursor *c, uint64_t branch_type)
{
	uint64_t count = cursor_u64(c);

	optional_u64(c, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	cursor_take(c, count, sizeof(struct perf_branch_entry));
	take_words(c, branch_type & BRANCH_HAS_COUNTERS ? count : 0);
}

static void take_user_stack(struct cursor *c, struct record_sample *s)
{
	uint64_t room = cursor_u64(c);

	if (!room)
		return;
	s->stack = cursor_bytes(c, room);

	uint64_t used = cursor_u64(c);

	s->stack_full = used >= room;
	s->stack.size = MIN(s->stack.size, used);
}

/* Skips the unused fields that precede PERF_SAMPLE_CGROUP, and returns the cgroup id. */
static uint64_t take_cgroup(struct cursor *c, const struct record_layout *layout)
{
	uint64_t type = layout->sample_type;

	optional_u64(c, type & PERF_SAMPLE_WEIGHT_TYPE);
	optional_u64(c, type & PERF_SAMPLE_DATA_SRC);
	optional_u64(c, type & PERF_SAMPLE_TRANSACTION);
	if (optional_u64(c, type & PERF_SAMPLE_REGS_INTR))
		take_words(c, __builtin_popcountll(layout->interrupt_regs_mask));
	optional_u64(c, type & PERF_SAMPLE_PHYS_ADDR);
	return cursor_u64(c);
}

static void decode_sample(struct cursor *c, uint16_t misc, struct record *out)
{
	const struct record_layout *layout = out->layout;
	uint64_t type = layout->sample_type;
	struct record_sample *s = &out->sample;

	s->in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	s->in_guest = (misc & PERF_RECORD_MISC_CPUMODE_MASK) >= PERF_RECORD_MISC_HYPERVISOR;
	out->id = optional_u64(c, type & PERF_SAMPLE_IDENTIFIER);
	s->ip = optional_u64(c, type & PERF_SAMPLE_IP);
	take_identity(c, type, out);
	s->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(c) : layout->fixed_period;
	if (type & PERF_SAMPLE_READ)
		s->reads = take_reads(c, layout->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		s->chain = take_words(c, cursor_u64(c));
	if (type & PERF_SAMPLE_RAW)
		s->raw = cursor_bytes(c, cursor_u32(c));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(c, layout->branch_type);
	s->regs_abi = optional_u64(c, type & PERF_SAMPLE_REGS_USER);
	if (s->regs_abi)
		s->regs = take_words(c, __builtin_popcountll(layout->regs_mask));
	if (type & PERF_SAMPLE_STACK_USER)
		take_user_stack(c, s);
	if (type & PERF_SAMPLE_CGROUP)
		s->cgroup = take_cgroup(c, layout);
}

/* Reads the sample_id at the end of a non-sample record, and shortens `c` to exclude it. */
static void take_sample_id(struct cursor *c, struct record *out)
{
	uint64_t type = out->layout->sample_type &
			(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
	size_t size = __builtin_popcountll(type) * sizeof(uint64_t);

	if (!out->layout->sample_id_all)
		return;
	if (size > c->left) {
		c->overrun = true;
		return;
	}
	c->left -= size;

	struct cursor sample_id = { .pos = c->pos + c->left, .left = size };

	take_identity(&sample_id, type, out);
	if (type & PERF_SAMPLE_IDENTIFIER)
		out->id = cursor_u64(&sample_id);
}

static void take_file_identity(struct cursor *c, uint16_t misc, struct record_mmap *m)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		size_t size = cursor_u32(c) & 0xff;
		struct bytes id = cursor_bytes(c, BUILD_ID_MAX);

		id.size = MIN(id.size, size);
		m->build_id = build_id_of(id);
		return;
	}
	cursor_u64(c); /* maj and min, which are unreliable on overlayfs and btrfs subvolumes */
	m->inode = cursor_u64(c);
	m->generation = cursor_u64(c);
}

static void decode_mmap(struct cursor *c, const struct perf_event_header *header,
			struct record *out)
{
	struct record_mmap *m = &out->mmap;

	take_thread(c, out);
	m->start = cursor_u64(c);
	m->size = cursor_u64(c);
	m->file_offset = cursor_u64(c);
	m->in_kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	m->executable = !(header->misc & PERF_RECORD_MISC_MMAP_DATA);
	if (header->type == PERF_RECORD_MMAP2) {
		take_file_identity(c, header->misc, m);
		m->executable = cursor_u32(c) & PROT_EXEC;
		cursor_u32(c); /* flags */
	}
	m->path = bytes_of(cursor_string(c));
}

static void decode_task(struct cursor *c, struct record *out)
{
	out->pid = cursor_u32(c);
	out->task.parent_pid = cursor_u32(c);
	out->tid = cursor_u32(c);
	out->task.parent_tid = cursor_u32(c);

	uint64_t time_ns = cursor_u64(c);

	out->time_ns = out->time_ns ?: time_ns;
}

static enum record_kind decode_kernel_symbol(struct cursor *c, struct record *out)
{
	out->named.number = cursor_u64(c);
	out->named.size = cursor_u32(c);
	cursor_u16(c); /* ksym_type */

	bool is_gone = cursor_u16(c) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;

	out->named.name = bytes_of(cursor_string(c));
	return is_gone ? RECORD_OTHER : RECORD_KERNEL_SYMBOL;
}

static enum record_kind decode_sideband(struct cursor *c, const struct perf_event_header *header,
					struct record *out)
{
	take_sample_id(c, out);
	switch (header->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		decode_mmap(c, header, out);
		return RECORD_MMAP;
	case PERF_RECORD_COMM:
		take_thread(c, out);
		out->comm.name = bytes_of(cursor_string(c));
		out->comm.exec = header->misc & PERF_RECORD_MISC_COMM_EXEC;
		return RECORD_COMM;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		decode_task(c, out);
		out->task.is_old = header->misc & PERF_RECORD_MISC_FORK_EXEC;
		return header->type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
	case PERF_RECORD_LOST:
		/* The id of the next event to write, not of the event that lost records. */
		cursor_u64(c);
		out->lost = cursor_u64(c);
		return RECORD_LOST;
	case PERF_RECORD_LOST_SAMPLES:
		out->lost = cursor_u64(c);
		return RECORD_LOST;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		out->context_switch.is_out = header->misc & PERF_RECORD_MISC_SWITCH_OUT;
		out->context_switch.was_preempted =
			header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
		return RECORD_SWITCH;
	case PERF_RECORD_THROTTLE:
		return RECORD_THROTTLE;
	case PERF_RECORD_CGROUP:
		out->named.number = cursor_u64(c);
		out->named.name = bytes_of(cursor_string(c));
		return RECORD_CGROUP;
	case PERF_RECORD_KSYMBOL:
		return decode_kernel_symbol(c, out);
	case TYPE_DEFERRED_CHAIN:
		out->chain.cookie = cursor_u64(c);
		out->chain.addresses = take_words(c, cursor_u64(c));
		return RECORD_CHAIN;
	default:
		return RECORD_OTHER;
	}
}

struct error *record_decode(struct bytes bytes, const struct record_layout *layout,
			    struct record *out)
{
	struct cursor c = cursor_of(bytes);
	struct perf_event_header header;

	header.type = cursor_u32(&c);
	header.misc = cursor_u16(&c);
	header.size = cursor_u16(&c);
	memset(out, 0, sizeof(*out));
	out->layout = layout;
	if (header.type == PERF_RECORD_SAMPLE) {
		out->kind = RECORD_SAMPLE;
		decode_sample(&c, header.misc, out);
	} else {
		out->kind = decode_sideband(&c, &header, out);
	}
	if (c.overrun)
		return error_new(ERROR_CORRUPT, "a record of type %u ends before its fields do",
				 header.type);
	return NULL;
}

uint64_t record_identifier(struct bytes bytes)
{
	struct cursor c = cursor_of(bytes);
	bool is_sample = cursor_u32(&c) == PERF_RECORD_SAMPLE;

	if (bytes.size < HEADER_SIZE + sizeof(uint64_t))
		return 0;
	return load_u64((const char *)bytes.data +
			(is_sample ? HEADER_SIZE : bytes.size - sizeof(uint64_t)));
}

uint64_t sample_register(const struct record *record, unsigned int number)
{
	uint64_t mask = record->layout ? record->layout->regs_mask : 0;
	struct cursor c = cursor_of(record->sample.regs);

	cursor_take(&c, __builtin_popcountll(mask & ((UINT64_C(1) << number) - 1)),
		    sizeof(uint64_t));
	return mask >> number & 1 ? cursor_u64(&c) : 0;
}
