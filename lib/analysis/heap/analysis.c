/*
 * --heap: turns sampled allocations into samples of heap-alloc, each with a number of its own, and
 * their frees into samples that have only that number. lib/query/heap.c derives heap-live from
 * both.
 */
#include "lib/analysis/allocators/coverage.h"
#include "lib/analysis/allocators/frames.h"
#include "lib/analysis/allocators/size_classes.h"
#include "lib/analysis/analyses.h"
#include "lib/analysis/heap/install.h"
#include "lib/arch/host.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/process/memory.h"
#include "lib/profile/fieldset.h"
#include "lib/profile/heap.h"
#include "lib/profile/waits.h"

#include <math.h>

/* The blocks of a process that exits this close to the end of the recording count as its leaks. */
#define EXIT_GRACE_NS NS_PER_S

enum {
	DEEPEST_WRAPPER = 10
};

struct heap_process {
	struct map blocks; /* their numbers, by address */
	uint64_t go_mean;
	struct size_classes classes;
	uint64_t exit_ns;
};

struct heap_analysis {
	struct analysis analysis;
	struct analysis_context context;
	struct map processes;
	VEC(struct heap_process *) exited; /* in the order of their exits */
	struct map examined;		   /* the objects whose allocators have been looked at */
	uint64_t last_block, allocations;
	field_list arguments;
	struct sampler_coverage coverage;
};

struct block_event {
	uint64_t size;	  /* 0 if it is freed */
	uint64_t address; /* 0 if its free will not be seen */
	uint64_t mean;
	uint64_t counted; /* the bytes that it counted for in sampling, if not `size` */
};

static struct heap_analysis *state_of(struct analysis *analysis)
{
	return CONTAINER_OF(analysis, struct heap_analysis, analysis);
}

static uint32_t event_of_kind(const struct heap_analysis *h, enum profile_event_kind kind)
{
	return profile_find_event(h->context.profile, kind) - h->context.profile->events.items;
}

static void add_argument(struct heap_analysis *h, const char *key, uint64_t value)
{
	vec_push(&h->arguments,
		 (struct field){ .key = bytes_of(key), .kind = VALUE_UNSIGNED, .bits = value });
}

static struct error *emit_free(struct heap_analysis *h, uint64_t block, uint64_t time_ns)
{
	h->arguments.count = 0;
	add_argument(h, BLOCK_ARGUMENT, block);
	return h->context.sink->take(
		h->context.sink,
		&(struct sample){ .time_ns = time_ns,
				  .context = { .event = event_of_kind(h, PROFILE_HEAP_FREE),
					       .stack_end = STACK_NOT_RECORDED },
				  .arguments = fieldset_add_arguments(&h->context.profile->tables,
								      &h->arguments) });
}

static void process_free(struct heap_process *process)
{
	map_release(&process->blocks);
	size_classes_release(&process->classes);
	free(process);
}

/* The variable is read from the live process, and is at its default in nearly every program. */
static uint64_t read_go_mean(struct heap_analysis *h, const struct pending_sample *p)
{
	const struct mapping *code = space_find(p->thread->process->space, p->record.sample.ip);
	uint64_t elf_addr = code && object_is_readable(code->object)
				    ? heap_find_symbol(code->object->file, "runtime.MemProfileRate")
				    : 0;
	uint64_t mean = 0;

	if (elf_addr && memory_read(p->record.pid, elf_addr + code->bias, &mean, sizeof(mean)) &&
	    mean)
		return mean;
	notify(&h->context.notifier,
	       "Go's runtime.MemProfileRate could not be read, so the heap's bytes hold only if the program has left it at 512 KiB");
	return DEFAULT_HEAP_MEAN;
}

/* The arguments are size, address, jemalloc's rounded size or tcmalloc's bits, and rate. */
static struct block_event decode_own_sample(struct heap_analysis *h, const struct pending_sample *p,
					    struct size_classes *classes)
{
	const struct heap_sampler *sampler = &h->context.heap->sampler;
	const struct mapping *code = space_find(p->thread->process->space, p->record.sample.ip);
	const struct field *arguments = p->arguments->items;
	struct block_event event = { MAX(arguments[0].bits, 1), arguments[1].bits,
				     heap_sampler_mean(sampler->kind, arguments[3].bits),
				     arguments[2].bits };

	if (event.mean != sampler->mean)
		notify(&h->context.notifier,
		       "%s's sampling rate has changed, or differs between processes, so the heap's bytes hold but their margins do not",
		       sampler->name);
	if (sampler->kind == SAMPLER_JEMALLOC)
		return event;
	if (code && !classes->is_searched)
		size_classes_read(classes, p->record.pid,
				  (struct code_range){ sampler->class_data.start + code->bias,
						       sampler->class_data.end + code->bias });
	if (!classes->sizes.count)
		notify(&h->context.notifier,
		       "tcmalloc's size classes could not be read, as its process may have exited too soon, so bytes may be up to a quarter too high");
	event.counted = size_classes_round(classes, event.size);
	return event;
}

static bool decode(struct heap_analysis *h, const struct pending_sample *p,
		   struct heap_process *process, struct block_event *out)
{
	enum {
		RCX = 2,
		RDX,
		RSI,
		RDI
	};
	const struct record *record = &p->record;

	if (p->event->kind == EVENT_WATCHPOINT) {
		*out = (struct block_event){ .size = sample_register(record, RDI),
					     .address = sample_register(record, RSI),
					     .mean = sample_register(record, RDX) };
		return sample_register(record, RCX) == WATCH_MAGIC;
	}
	if (p->event->has_own_program) {
		struct cursor c = cursor_of(p->attachments.by_type[ATTACHMENT_HIT]);

		cursor_u64(&c);
		out->size = cursor_u64(&c);
		out->address = cursor_u64(&c);
		out->mean = h->context.heap->mean;
		return !c.overrun;
	}

	const struct field *arguments = p->arguments->items;

	if (bytes_equal(arguments[0].key, bytes_of("address"))) {
		*out = (struct block_event){ .address = arguments[0].bits };
		return true;
	}
	if (h->context.heap->method == HEAP_BY_SAMPLER) {
		*out = decode_own_sample(h, p, &process->classes);
		return true;
	}
	if (h->context.heap->method == HEAP_BY_GO)
		process->go_mean = process->go_mean ?: read_go_mean(h, p);
	*out = (struct block_event){ .size = arguments[0].bits,
				     .address = arguments[1].bits,
				     .mean = process->go_mean ?: arguments[2].bits };
	return out->size;
}

static struct error *on_sample(struct analysis *analysis, struct pending_sample *p)
{
	struct heap_analysis *h = state_of(analysis);
	struct block_event event = { 0 };

	if (p->event->analysis != ANALYSIS_HEAP)
		return NULL;
	p->is_consumed = true;

	struct heap_process *process = map_get_pointer(&h->processes, p->record.pid);

	if (!process)
		map_put_pointer(&h->processes, p->record.pid,
				process = xcalloc(1, sizeof(*process)));
	if (!decode(h, p, process, &event))
		return NULL;

	/* A new block at the address of an old one shows that the old one has been freed. */
	uint64_t old = event.address ? map_get(&process->blocks, event.address) : 0;

	if (old) {
		map_remove(&process->blocks, event.address);
		TRY(emit_free(h, old, p->record.time_ns));
	}
	if (!event.size || !event.mean || event.size > INT64_MAX / 2 || event.mean > UINT32_MAX)
		return NULL;
	h->allocations++;
	h->arguments.count = 0;
	add_argument(h, SIZE_ARGUMENT, event.size);
	if (event.address) {
		map_put(&process->blocks, event.address, ++h->last_block);
		add_argument(h, BLOCK_ARGUMENT, h->last_block);
	} else if (h->context.heap->sees_frees) {
		notify(&h->context.notifier,
		       "too many sampled blocks were allocated at once to follow them all, so heap-live is too low; give --heap more BYTES");
	}
	p->arguments = &h->arguments;
	p->sample.context.event = event_of_kind(h, PROFILE_HEAP_ALLOC);
	/* Each sample stands for the blocks like it that were not sampled. */
	p->sample.period = (uint64_t)llround(
		(double)event.size /
		-expm1(-(double)MAX(event.size, event.counted) / (double)event.mean));
	for (enum profile_event_kind kind = PROFILE_HEAP_ALLOC;
	     process->go_mean && kind <= PROFILE_HEAP_LIVE; kind++)
		profile_find_event(h->context.profile, kind)->sampling.period = event.mean;
	return resolver_emit(h->context.resolver, p);
}

static bool is_in_library(const struct unwound_frame *frame)
{
	return frame->mapping && text_starts_with(path_base(frame->mapping->object->identity.path),
						  HEAP_LIBRARY_PREFIX);
}

static bool is_in_sampler(const struct unwound_frame *frame, const struct unwound_frame *leaf)
{
	return frame->mapping && leaf->mapping && frame->mapping->object == leaf->mapping->object &&
	       sampler_owns_code(frame->mapping->object,
				 frame->runtime_addr - frame->mapping->bias);
}

/* Leaves out the allocator's frames. A virtual machine's frames are tied to their depths. */
static void on_stack(struct analysis *analysis, struct pending_sample *p)
{
	if (p->event->analysis != ANALYSIS_HEAP)
		return;
	for (size_t i = 0; i < p->depth; i++)
		if (p->frames[i].mapping &&
		    p->frames[i].mapping->object->identity.kind == OBJECT_ANONYMOUS)
			return;

	/* A probed allocator is sampled as it returns, perhaps from a function that it has jumped
	 * to. */
	size_t skipped = p->depth > 1 && p->event->has_own_program;

	/* The library's operator new calls the standard library's, which calls the library's
	 * malloc(). */
	for (size_t i = 0; i + 1 < MIN(p->depth, (size_t)DEEPEST_WRAPPER); i++)
		skipped = is_in_library(&p->frames[i]) ? i + 1 : skipped;
	while (state_of(analysis)->context.heap->method == HEAP_BY_SAMPLER &&
	       skipped + 1 < p->depth && is_in_sampler(&p->frames[skipped], &p->frames[0]))
		skipped++;
	p->frames += skipped;
	p->depth -= skipped;
}

/* Names the programs and runtimes whose memory does not all come from the allocator that is seen.
 */
static void on_mapping(struct analysis *analysis, const struct mapping *mapping)
{
	static const char *const runtimes[] = { "libjvm.", "node", "libnode.",
						"php",	   "ruby", "libruby" };
	struct heap_analysis *h = state_of(analysis);
	struct object *object = mapping->object;
	const char *name = path_base(object->identity.path);
	bool has_library = h->context.heap->method == HEAP_BY_LIBRARY;

	if (map_get(&h->examined, object->id) == object->serial || !object_is_readable(object))
		return;
	map_put(&h->examined, object->id, object->serial);
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (text_starts_with(name, runtimes[i]))
			notify(&h->context.notifier,
			       "%s keeps most of its language's objects in a heap of its own, which --heap does not see",
			       name);
	if (!has_library && !h->context.heap->python_uses_malloc &&
	    (text_starts_with(name, "python") || text_starts_with(name, "libpython")))
		notify(&h->context.notifier,
		       "%s has arenas of its own for objects of up to 512 bytes, which --heap does not see; start it with PYTHONMALLOC=malloc",
		       name);
	if (!has_library || !elf_file_is_program(object->file) || strstr(name, ".so"))
		return;

	const char *obstacle = elf_file_section_bytes(object->file, ".go.buildinfo").size
				       ? "is a Go program"
				       : heap_why_not_preloaded(object->file);

	if (obstacle)
		notify(&h->context.notifier,
		       "'%s' %s, so its allocations are missing; name it as the command, or attach with -p",
		       name, obstacle);
}

static struct error *free_blocks(struct heap_analysis *h, struct heap_process *process,
				 uint64_t time_ns)
{
	struct error *err = NULL;

	map_for(slot, &process->blocks)
		err = err ?: emit_free(h, slot->value, time_ns);
	process_free(process);
	return err;
}

static struct error *on_record(struct analysis *analysis, const struct record *record)
{
	struct heap_analysis *h = state_of(analysis);
	bool is_exec = record->kind == RECORD_COMM && record->comm.exec;

	if (h->context.heap->method == HEAP_BY_SAMPLER && !record_repeats_sideband(record))
		sampler_coverage_note(&h->coverage, &h->context.heap->sampler, record,
				      &h->context.notifier);
	if (record->kind == RECORD_EVENT_REMOVED &&
	    h->context.events->events.items[record->removed_event].analysis == ANALYSIS_HEAP)
		notify(&h->context.notifier,
		       "heap-live is as it was when the allocator's probes were removed");
	if (!is_exec && (record->kind != RECORD_EXIT || record_repeats_sideband(record)))
		return NULL;

	struct heap_process *process = map_get_pointer(&h->processes, record->pid);

	if (!process || (!is_exec && !resolver_is_last_thread(h->context.resolver, record)))
		return NULL;
	map_remove(&h->processes, record->pid);
	if (is_exec)
		return free_blocks(h, process, record->time_ns);
	process->exit_ns = record->time_ns;
	vec_push(&h->exited, process);
	return NULL;
}

static struct error *flush(struct analysis *analysis, uint64_t now_ns, bool at_end)
{
	struct heap_analysis *h = state_of(analysis);
	struct error *err = NULL;
	size_t kept = 0;

	vec_for(process, &h->exited) {
		if (!err && now_ns >= (*process)->exit_ns + EXIT_GRACE_NS)
			err = free_blocks(h, *process, now_ns);
		else
			h->exited.items[kept++] = *process;
	}
	h->exited.count = kept;
	if (at_end)
		sampler_coverage_finish(&h->coverage, &h->context.heap->sampler,
					&h->context.notifier);
	if (at_end && !h->allocations && h->context.heap->method == HEAP_BY_SAMPLER)
		notify(&h->context.notifier,
		       "%s took no sample: the target allocated much less than %s, or has turned its sampling off",
		       h->context.heap->sampler.name, format_size(h->context.heap->mean).text);
	else if (at_end && !h->allocations)
		notify(&h->context.notifier,
		       "no allocation was sampled: the target allocated much less than %s, or not through an allocator that prof sees; try a smaller --heap=BYTES",
		       format_size(h->context.heap->mean).text);
	return err;
}

static void analysis_free(struct analysis *analysis)
{
	struct heap_analysis *h = state_of(analysis);

	map_for(slot, &h->processes)
		process_free(slot->pointer);
	vec_for(process, &h->exited)
		process_free(*process);
	map_release(&h->processes);
	map_release(&h->examined);
	sampler_coverage_release(&h->coverage);
	vec_release(&h->exited);
	vec_release(&h->arguments);
	free(h);
}

struct analysis *heap_analysis_new(const struct analysis_context *context)
{
	static const struct analysis_ops ops = { .on_record = on_record,
						 .on_mapping = on_mapping,
						 .on_sample = on_sample,
						 .on_stack = on_stack,
						 .flush = flush,
						 .free = analysis_free };

	if (!context->heap || !context->heap->method)
		return NULL;

	struct heap_analysis *h = xmalloc(sizeof(*h));

	*h = (struct heap_analysis){ .analysis = { &ops }, .context = *context };
	return &h->analysis;
}
