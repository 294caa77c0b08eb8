#include "lib/runtime/v8/code.h"

#include "lib/runtime/v8/optimized.h"
#include "lib/runtime/vm/scan.h"

enum {
	STREAM_CODE_AT = 8,
	LARGEST_CODE = 4 << 20,
	FIRST_SEARCH = 2048,
	LONGEST_SEARCH = 64 << 10,
	CODE_KIND_MASK = 15,
	MAX_READINGS = 64,
};

/* Code is told from its successor at the same addresses by its tables, and by its serial number. */
static bool is_unchanged(struct v8 *v8, const struct v8_code *code)
{
	const struct v8_layout *layout = v8->layout;
	struct v8_object object;

	/* A dead Code object may look unchanged while its instructions are overwritten. */
	return vm_word(v8->vm, code->stream - 1 + STREAM_CODE_AT) == code->value &&
	       v8_read(v8, code->value, &object) == layout->code_type &&
	       v8_field(&object, layout->code_start) == code->code.range.start &&
	       v8_uint(&object, layout->code_size, 4) ==
		       code->code.range.end - code->code.range.start &&
	       v8_field(&object, layout->code_data) == code->data &&
	       v8_field(&object, layout->code_positions) == code->positions_value &&
	       (!code->function ||
		v8_read_item(v8, code->data, layout->deopt_shared - 1) == code->optimization_id);
}

bool v8_check_code(struct v8 *v8, struct v8_code *code)
{
	uint64_t before_ns = clock_now_ns();

	if (is_unchanged(v8, code))
		code->code.seen.last_ns = before_ns;
	else if (!v8->vm->error)
		vm_code_retire(v8->vm, &code->code);
	return !code->code.is_dead;
}

static bool is_current(struct v8 *v8, struct v8_code *code, uint64_t closure)
{
	if (code->code.is_dead)
		return v8->vm->sample_ns <= code->code.seen.last_ns;
	if (!(closure && closure == code->checked_with ? vm_must_check_pair
						       : vm_must_check)(v8->vm, code->code.seen))
		return true;
	code->checked_with = closure;
	return v8_check_code(v8, code);
}

static struct v8_code *read_code(struct v8 *v8, const struct v8_object *object, uint64_t addr)
{
	static const char *const names[] = { "Sparkplug code", "Maglev code", "Turbofan code",
					     "regular expression or stub" };
	const struct v8_layout *layout = v8->layout;
	uint64_t start = v8_field(object, layout->code_start);
	uint64_t size = v8_uint(object, layout->code_size, 4);
	uint32_t tier =
		(v8_uint(object, layout->code_flags, 1) & CODE_KIND_MASK) - layout->baseline_kind;

	if (addr - start >= size || size > LARGEST_CODE)
		return NULL;

	struct v8_code *code = vm_alloc(v8->vm, sizeof(*code));

	*code = (struct v8_code){ .code.range = { start, start + size },
				  .tier = MIN(tier, TIER_OTHER),
				  .name.name = names[MIN(tier, TIER_OTHER)],
				  .value = object->value,
				  .stream = v8_field(object, layout->code_stream),
				  .data = v8_field(object, layout->code_data),
				  .positions_value = v8_field(object, layout->code_positions) };
	if (code->tier != TIER_OTHER)
		code->positions = v8_copy_array(v8, code->positions_value, 1);
	if (((code->tier == TIER_MAGLEV || code->tier == TIER_TURBOFAN) &&
	     !v8_read_optimized(v8, code)) ||
	    !is_unchanged(v8, code))
		return NULL;
	code->code.seen = sighting_now();
	code_index_add(v8->vm, &v8->codes, &code->code);
	return code;
}

/* A header is a map and a pointer to a Code object that points back to it. */
static bool find_header(struct v8 *v8, const uint64_t *words, size_t count, uint64_t addr,
			struct v8_object *code)
{
	for (size_t i = count; i-- > 1;)
		if (v8_is_object(words[i - 1]) && v8_is_object(words[i]) &&
		    v8_read(v8, words[i], code) == v8->layout->code_type &&
		    v8_field(code, v8->layout->code_stream) == addr + 8 * i - STREAM_CODE_AT + 1)
			return true;
	return false;
}

/*
 * WebAssembly and V8's copy of its builtins have no headers, so a failed search is remembered for
 * the page. But a page that the collector has emptied has none either, until it gets new code a few
 * milliseconds later. The time to the next search therefore grows with the run of failures.
 */
struct failed_search {
	uint64_t highest_addr; /* there may be code above it */
	uint64_t first_ns, retry_ns;
};

static void note_failed_search(struct v8 *v8, uint64_t key, uint64_t addr)
{
	struct failed_search *failed = map_get_pointer(&v8->failed_searches, key);
	uint64_t now_ns = v8->vm->sample_ns;

	if (!failed)
		map_put_pointer(&v8->failed_searches, key,
				failed = vm_alloc(v8->vm, sizeof(*failed)));
	if (now_ns > failed->retry_ns + NS_PER_S || !failed->highest_addr)
		*failed = (struct failed_search){ .first_ns = now_ns };
	failed->highest_addr = MAX(failed->highest_addr, addr);
	failed->retry_ns = now_ns + MIN((now_ns - failed->first_ns) / 2, NS_PER_S);
}

/*
 * Searches backwards for the header. An address without a closure may be a stale one from the
 * stack, so its failures are kept apart from those of functions' frames.
 */
static struct v8_code *search_code(struct v8 *v8, const struct mapping *mapping, uint64_t addr,
				   bool has_closure)
{
	uint64_t key = addr / V8_PAGE_SIZE << 1 | has_closure;
	struct failed_search *failed = map_get_pointer(&v8->failed_searches, key);
	uint64_t limit = addr - MIN(addr - mapping->start, LARGEST_CODE), end = addr & -UINT64_C(8);
	SCOPED(drop_memory) uint64_t *words = xmalloc(LONGEST_SEARCH);
	struct v8_object object;

	if (failed && addr <= failed->highest_addr && v8->vm->sample_ns <= failed->retry_ns)
		return NULL;
	for (uint64_t size = FIRST_SEARCH; end > limit + 8; size = MIN(4 * size, LONGEST_SEARCH)) {
		/* Reads stop at the start of a page of V8's, before which there may be no memory.
		 */
		uint64_t start =
			MAX(end - MIN(size, end - limit), (end - 16) & -(uint64_t)V8_PAGE_SIZE) &
			-UINT64_C(8);

		if (!vm_read(v8->vm, start, words, end - start))
			return NULL;
		if (find_header(v8, words, (end - start) / 8, start, &object)) {
			if (failed && addr <= failed->highest_addr)
				failed->highest_addr = 0;
			return read_code(v8, &object, addr);
		}
		end = start % V8_PAGE_SIZE ? start + 8 : start;
	}
	note_failed_search(v8, key, addr);
	return NULL;
}

/* An inlined function cannot be read while the collector is moving its name, but can be later. */
static bool may_read_more(struct v8 *v8, struct v8_site *site)
{
	for (size_t i = 0; i < site->count; i++)
		if (!site->frames[i].function)
			return site->readings < MAX_READINGS && !v8->vm->error &&
			       !site->code->code.is_dead && v8_check_code(v8, site->code);
	return false;
}

struct v8_site *v8_site(struct v8 *v8, const struct mapping *mapping, uint64_t pc, bool interrupted,
			uint64_t closure)
{
	uint64_t key = pc << 1 | interrupted, addr = pc - !interrupted;
	struct v8_site *site = map_get_pointer(&v8->sites, key);

	if (site && is_current(v8, site->code, closure)) {
		if (may_read_more(v8, site))
			v8_describe_optimized(v8, site, pc, interrupted);
		return site;
	}

	struct v8_code *code = (struct v8_code *)code_index_find(&v8->codes, addr);

	if (!code || !is_current(v8, code, closure))
		code = search_code(v8, mapping, addr, closure);
	if (!code)
		return NULL;
	site = vm_alloc(v8->vm, sizeof(*site));
	site->code = code;
	if (interrupted)
		site->frameless_size = scan_frameless_size(v8->vm, NULL, code->code.range, pc);
	if (code->function)
		v8_describe_optimized(v8, site, pc, interrupted);
	map_put_pointer(&v8->sites, key, site);
	return site;
}

bool v8_is_baseline_of(struct v8 *v8, const struct v8_code *code, uint64_t bytecode)
{
	return code->data == bytecode || v8_bytecode_in(v8, code->data) == bytecode;
}

/* The length of the bytecode at the cursor. The first four opcodes are prefixes that widen another.
 */
static size_t take_bytecode(const struct v8_layout *layout, struct cursor *c)
{
	uint8_t opcode = cursor_u8(c);
	size_t scale = opcode < 4 ? 1 + (opcode & 1) : 0;

	opcode = scale ? cursor_u8(c) : opcode;

	size_t size = opcode < layout->bytecode_count
			      ? layout->bytecode_sizes[scale * layout->bytecode_count + opcode]
			      : 0;

	cursor_take(c, size - 1, 1);
	return size + !!scale;
}

/* Baseline code's table has the length of the prologue, and then of the code for each bytecode. */
uint32_t v8_baseline_line(struct v8 *v8, struct v8_site *site, uint64_t pc,
			  struct v8_bytecode *bytecode)
{
	if (site->line_owner == bytecode)
		return site->line;

	size_t length = MIN(bytecode->length, LARGEST_CODE);
	SCOPED(drop_memory) uint8_t *copy = xmalloc(length + 1);
	struct cursor lengths = cursor_of(site->code->positions);
	struct cursor c = cursor_of((struct bytes){
		copy, vm_read_some(v8->vm, bytecode->value - 1 + v8->layout->bytecode_data, copy,
				   length) });
	uint64_t end = site->code->code.range.start + cursor_varint(&lengths);
	int64_t offset = -1;

	for (int64_t next = 0; end <= pc && cursor_more(&lengths) && !c.overrun;) {
		offset = next;
		end += cursor_varint(&lengths);
		next += (int64_t)take_bytecode(v8->layout, &c);
	}
	site->line_owner = bytecode;
	return site->line = c.overrun ? 0 : v8_bytecode_line(bytecode, offset);
}
