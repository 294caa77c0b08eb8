#include "lib/runtime/jvm/blobs.h"

#include "lib/base/text.h"

enum {
	MAX_HEADER_SIZE = 1024,
	FREE_SEGMENT = 0xff,
	SEGMAP_WINDOW = 1024,
	MAX_SEGMAP_READS = 256,
	LARGEST_FRAME = 1 << 20,
};

/* A blob's header as it is now. */
struct header {
	uint8_t data[MAX_HEADER_SIZE];
	struct bytes copy;
};

bool jvm_read_code_heaps(struct jvm *jvm)
{
	struct vm *vm = jvm->vm;
	const struct jvm_fields *f = &jvm->f;
	uint64_t list = vm_word(vm, f->heaps), items = vm_word(vm, list + f->growable_data);
	uint64_t count = vm_uint(vm, list + f->growable_length, 4);

	for (size_t i = 0; i < MIN(count, MAX_CODE_HEAPS); i++) {
		uint64_t heap = vm_word(vm, items + 8 * i), memory = heap + f->heap_memory;

		jvm->heaps[i] = (struct code_heap){
			{ vm_word(vm, memory + f->space_start),
			  vm_word(vm, memory + f->space_end) },
			vm_word(vm, heap + f->heap_segmap + f->space_start),
			vm_uint(vm, heap + f->heap_segment_log2, 4) % 32,
		};
	}
	return count;
}

static const struct code_heap *heap_of(const struct jvm *jvm, uint64_t addr)
{
	for (const struct code_heap *h = jvm->heaps; h < jvm->heaps + MAX_CODE_HEAPS; h++)
		if (addr >= h->range.start && addr < h->range.end)
			return h;
	return NULL;
}

bool jvm_is_in_code_cache(const struct jvm *jvm, uint64_t addr)
{
	return heap_of(jvm, addr);
}

/*
 * A code heap is divided into segments. Its segment map has a byte for each, which says how many
 * segments to go back towards the start of the block. Returns that start, or 0.
 */
static uint64_t find_block(struct jvm *jvm, const struct code_heap *heap, uint64_t addr)
{
	uint64_t segment = (addr - heap->range.start) >> heap->segment_log2;
	uint8_t window[SEGMAP_WINDOW];

	for (size_t reads = 0; reads < MAX_SEGMAP_READS; reads++) {
		uint64_t first = segment - MIN(segment, sizeof(window) - 1);

		if (!vm_read(jvm->vm, heap->segmap + first, window, segment - first + 1))
			return 0;
		for (uint8_t back; segment >= first; segment -= back) {
			back = window[segment - first];
			if (!back)
				return heap->range.start + (segment << heap->segment_log2);
			if (back == FREE_SEGMENT || back > segment)
				return 0;
		}
	}
	return 0;
}

/* False if the block that holds the blob is free. */
static bool read_header(struct jvm *jvm, uint64_t blob, struct header *out)
{
	const struct jvm_fields *f = &jvm->f;
	size_t wanted = MIN(f->block_size + f->nmethod_size, sizeof(out->data));
	size_t size = vm_read_some(jvm->vm, blob - f->block_size, out->data, wanted);

	if (size <= f->block_size ||
	    !copy_uint((struct bytes){ out->data, size }, f->block_used, 1))
		return false;
	out->copy = (struct bytes){ out->data + f->block_size, size - f->block_size };
	return true;
}

static bool is_nmethod(const struct blob *blob)
{
	return blob->kind <= BLOB_NATIVE_WRAPPER;
}

static bool is_unchanged(struct jvm *jvm, const struct blob *blob)
{
	const struct jvm_fields *f = &jvm->f;
	struct header h;

	return read_header(jvm, blob->code.range.start, &h) &&
	       copy_uint(h.copy, f->blob_name, 8) == blob->name_addr &&
	       copy_uint(h.copy, f->blob_size, 4) ==
		       blob->code.range.end - blob->code.range.start &&
	       (!is_nmethod(blob) || copy_uint(h.copy, f->nmethod_id, 4) == blob->compile_id);
}

bool jvm_blob_is_current(struct jvm *jvm, struct blob *blob, bool is_leaf)
{
	struct vm_code *code = &blob->code;

	if (code->is_dead)
		return jvm->vm->sample_ns <= code->seen.last_ns;
	if (is_leaf ? jvm->vm->sample_ns <= code->seen.last_ns
		    : !vm_must_check(jvm->vm, code->seen))
		return true;

	uint64_t before_ns = clock_now_ns();

	if (is_unchanged(jvm, blob))
		code->seen.last_ns = before_ns;
	else if (!jvm->vm->error)
		vm_code_retire(jvm->vm, code);
	return !code->is_dead;
}

static enum blob_kind kind_of(const char *name)
{
	static const struct {
		const char *part;
		enum blob_kind kind;
	} kinds[] = {
		{ "native nmethod", BLOB_NATIVE_WRAPPER },
		{ "I2C/C2I", BLOB_ADAPTERS },
		{ "vtable chunks", BLOB_FRAMELESS },
		{ "InlineCacheBuffer", BLOB_FRAMELESS },
		{ "MethodHandles adapters", BLOB_FRAMELESS },
		{ "DeoptimizationBlob", BLOB_DEOPTIMIZATION },
		{ "UncommonTrapBlob", BLOB_DEOPTIMIZATION },
		{ "continuation", BLOB_CONTINUATION },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strstr(name, kinds[i].part))
			return kinds[i].kind;
	return !strcmp(name, "nmethod")	      ? BLOB_NMETHOD
	       : !strcmp(name, "Interpreter") ? BLOB_INTERPRETER
					      : BLOB_STUB;
}

static struct bytes part_of(struct bytes all, uint64_t start, uint64_t end)
{
	struct cursor c = cursor_of(all);

	cursor_take(&c, start, 1);
	return cursor_bytes(&c, end - start);
}

/* Up to Java 22, the metadata, scopes and PcDescs follow the code, in that order. */
static void read_inner_tables(struct jvm *jvm, struct blob *blob, struct bytes header)
{
	const struct jvm_fields *f = &jvm->f;
	uint64_t start = blob->code.range.start + copy_uint(header, f->nmethod_metadata, 4);
	uint64_t scopes = copy_uint(header, f->nmethod_scopes, 8) - start;
	uint64_t pcs = blob->code.range.start + copy_uint(header, f->nmethod_pcs, 4) - start;
	uint64_t end = blob->code.range.start + copy_uint(header, f->nmethod_pcs_end, 4) - start;
	struct bytes all = vm_copy(jvm->vm, start, end);

	blob->body.start = copy_uint(header, f->blob_code_begin, 8);
	blob->deopt_handlers[0] = copy_uint(header, f->nmethod_deopt, 8);
	blob->deopt_handlers[1] = copy_uint(header, f->nmethod_deopt_mh, 8);
	blob->metadata = part_of(all, 0, scopes);
	blob->scopes = part_of(all, scopes, pcs);
	blob->pc_descs = part_of(all, pcs, end);
}

/* From Java 25 on, they are in two allocations outside the code cache. */
static void read_outer_tables(struct jvm *jvm, struct blob *blob, struct bytes header)
{
	const struct jvm_fields *f = &jvm->f;
	uint64_t start = blob->code.range.start, pcs = copy_uint(header, f->nmethod_pcs, 4);
	uint64_t scopes = copy_uint(header, f->nmethod_scopes, 4) - pcs;
	uint64_t relocations = copy_uint(header, f->blob_relocation_size, 4);
	struct bytes all = vm_copy(jvm->vm, copy_uint(header, f->nmethod_immutable, 8) + pcs,
				   copy_uint(header, f->nmethod_immutable_size, 4) - pcs);

	blob->body.start = start + copy_uint(header, f->blob_code_offset, 4);
	blob->deopt_handlers[0] = start + copy_uint(header, f->nmethod_deopt, 4);
	blob->deopt_handlers[1] = start + copy_uint(header, f->nmethod_deopt_mh, 4);
	blob->metadata = vm_copy(jvm->vm, copy_uint(header, f->blob_mutable_data, 8) + relocations,
				 copy_uint(header, f->blob_mutable_size, 4) - relocations);
	blob->pc_descs = part_of(all, 0, scopes);
	blob->scopes = part_of(all, scopes, all.size);
}

static void read_nmethod(struct jvm *jvm, struct blob *blob, struct bytes header)
{
	enum {
		C2_LEVEL = 4
	};
	const struct jvm_fields *f = &jvm->f;

	blob->compile_id = copy_uint(header, f->nmethod_id, 4);
	blob->method = copy_uint(header, f->nmethod_method, 8);
	blob->original_pc_at = copy_uint(header, f->nmethod_original_pc, 4);
	blob->body.end = blob->code.range.start + copy_uint(header, f->nmethod_stubs, 4);
	(f->blob_mutable_data ? read_outer_tables : read_inner_tables)(jvm, blob, header);
	if (blob->kind == BLOB_NATIVE_WRAPPER) {
		blob->name.name = "JNI wrapper";
		blob->body.end = blob->code.range.end;
	} else {
		blob->name.name =
			copy_uint(header, f->nmethod_level, 1) == C2_LEVEL ? "C2 code" : "C1 code";
	}
}

static const char *read_name(struct jvm *jvm, uint64_t addr)
{
	char text[64] = "";
	SCOPED(buffer_release) struct buffer name = { 0 };
	const char *constant = jvm_constant_text(jvm->vm, addr);

	if (!constant)
		vm_read_some(jvm->vm, addr, text, sizeof(text) - 1);
	buffer_add_text(&name, constant ?: text);
	return vm_keep_text(jvm->vm, &name);
}

static struct blob *read_blob(struct jvm *jvm, uint64_t addr)
{
	const struct jvm_fields *f = &jvm->f;
	const struct code_heap *heap = heap_of(jvm, addr);
	uint64_t start = heap ? find_block(jvm, heap, addr) + f->block_size : 0;
	struct header h;

	if (!read_header(jvm, start, &h) || addr - start >= copy_uint(h.copy, f->blob_size, 4))
		return NULL;

	struct blob *blob = vm_alloc(jvm->vm, sizeof(*blob));
	uint64_t frame_size = 8 * copy_uint(h.copy, f->blob_frame_words, 4);

	blob->code.range = (struct code_range){ start, start + copy_uint(h.copy, f->blob_size, 4) };
	blob->name_addr = copy_uint(h.copy, f->blob_name, 8);
	blob->name.name = read_name(jvm, blob->name_addr);
	blob->kind = kind_of(blob->name.name);
	blob->frame_size = frame_size <= LARGEST_FRAME ? frame_size : 0;
	if (is_nmethod(blob))
		read_nmethod(jvm, blob, h.copy);
	/* The blob may have been freed while its tables were read. */
	if (!*blob->name.name || !is_unchanged(jvm, blob))
		return NULL;
	blob->code.seen = sighting_now();
	code_index_add(jvm->vm, &jvm->blobs, &blob->code);
	return blob;
}

struct blob *jvm_find_blob(struct jvm *jvm, uint64_t addr, bool is_leaf)
{
	struct blob *blob = (struct blob *)code_index_find(&jvm->blobs, addr);

	return blob && jvm_blob_is_current(jvm, blob, is_leaf) ? blob : read_blob(jvm, addr);
}

struct pc_desc jvm_next_pc_desc(const struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
	const struct jvm_fields *f = &jvm->f;
	size_t low = 0, high = blob->pc_descs.size / MAX(f->pc_desc_size, 1);
	struct pc_desc found = { 0 };

	while (low < high) {
		size_t middle = low + (high - low) / 2, at = middle * f->pc_desc_size;
		int64_t offset = (int32_t)copy_uint(blob->pc_descs, at + f->pc_desc_offset, 4);

		if (offset < (int64_t)(pc - blob->body.start)) {
			low = middle + 1;
		} else {
			found = (struct pc_desc){ blob->body.start + offset,
						  copy_uint(blob->pc_descs, at + f->pc_desc_scope,
							    4) };
			high = middle;
		}
	}
	/* The first and the last PcDesc are sentinels. */
	return found.scope ? found : (struct pc_desc){ 0 };
}

struct scope jvm_read_scope(const struct jvm *jvm, const struct blob *blob, uint32_t offset)
{
	struct cursor c = cursor_of(blob->scopes);

	cursor_take(&c, offset, 1);

	uint32_t caller = jvm_take_uint(jvm, &c);
	uint64_t method_index = jvm_take_uint(jvm, &c);
	int64_t bci = (int64_t)jvm_take_uint(jvm, &c) - 1;

	/* A caller's scope is written before its callee's, so the chain cannot be a loop. */
	if (c.overrun || caller >= offset)
		return (struct scope){ 0 };
	return (struct scope){ caller, copy_uint(blob->metadata, 8 * (method_index - 1), 8), bci };
}
