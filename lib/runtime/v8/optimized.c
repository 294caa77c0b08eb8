#include "lib/runtime/v8/optimized.h"

#include "lib/runtime/v8/translation.h"
#include "lib/runtime/vm/scan.h"

enum {
	INLINING_SIZE = 16, /* the position of the call, and the index of the callee's literal */
	EXIT_SIZE = 4,	    /* an exit to the deoptimizer is one call *OFFSET(%r13) */
	LONGEST_SCAN = 48,

	/* Indexes in the deoptimization data of V8 13. */
	TRANSLATIONS_AT = 0,
	FIRST_EXIT_AT = 9,
	FIRST_ENTRY_AT = 12,
	ENTRY_ITEMS = 3, /* a bytecode offset, an offset in the translations, and a pc */
};

typedef VEC(struct vm_frame) frame_list;

static struct v8_function *literal_function(struct v8 *v8, const struct v8_code *code,
					    int64_t index)
{
	uint64_t literals = v8_read_item(v8, code->data, v8->layout->deopt_literals);

	/* The literals are weak references, which have bit 1 set. */
	return v8_function(v8, v8_read_item(v8, literals, index) & ~UINT64_C(2));
}

bool v8_read_optimized(struct v8 *v8, struct v8_code *code)
{
	const struct v8_layout *layout = v8->layout;

	code->optimization_id = v8_read_item(v8, code->data, layout->deopt_shared - 1);
	code->function = v8_function(v8, v8_read_item(v8, code->data, layout->deopt_shared));
	code->inlinings =
		v8_copy_array(v8, v8_read_item(v8, code->data, layout->deopt_inlinings), 1);
	code->inlined = vm_alloc(v8->vm, code->inlinings.size / INLINING_SIZE *
						 sizeof(struct v8_function *));
	return code->function;
}

static struct v8_function *inlined_function(struct v8 *v8, struct v8_code *code, size_t inlining)
{
	int32_t literal = (int32_t)copy_uint(code->inlinings, inlining * INLINING_SIZE + 8, 4);

	if (!code->inlined[inlining])
		code->inlined[inlining] =
			literal < 0 ? code->function : literal_function(v8, code, literal);
	return code->inlined[inlining];
}

/* The entry of a call in the safepoint table, which follows the instructions. */
struct safepoint {
	int64_t offset, deopt_index, trampoline; /* each -1 if there is none */
};

/* Finds the call that returns to `offset`, or whose trampoline is there. */
static struct safepoint find_safepoint(struct v8 *v8, struct v8_code *code, int64_t offset)
{
	bool is_maglev = code->tier == TIER_MAGLEV, is_new = v8->layout->version >= 13;
	uint64_t table = code->code.range.end + (is_new ? 4 : 0);

	if (!code->safepoint_format)
		code->safepoint_format = vm_uint(v8->vm, table + 4, 4);

	uint32_t format = code->safepoint_format;
	size_t pc_size = format >> 4 & 7, index_size = format >> 7 & 7;
	size_t entry_size = 2 * pc_size + index_size + is_maglev + (format >> 1 & 7);

	/* Bit 0 says that the entries have deoptimization data. */
	if (!code->safepoints.size && (format & 1))
		code->safepoints = vm_copy(v8->vm,
					   table + (!is_maglev ? 8
						    : is_new   ? 12
							       : 16),
					   vm_uint(v8->vm, table, 4) * entry_size);
	for (struct cursor c = cursor_of(code->safepoints); cursor_more(&c);) {
		struct bytes entry = cursor_bytes(&c, entry_size);
		struct safepoint found = {
			(int64_t)copy_uint(entry, 0, pc_size),
			(int64_t)copy_uint(entry, pc_size, index_size) - 1,
			(int64_t)copy_uint(entry, pc_size + index_size, pc_size) - 1
		};

		if (found.offset == offset || found.trampoline == offset)
			return found;
	}
	return (struct safepoint){ -1, -1, -1 };
}

static bool is_at_exit(struct v8 *v8, uint64_t pc, bool interrupted)
{
	uint8_t bytes[EXIT_SIZE + 3];

	return vm_read(v8->vm, pc - EXIT_SIZE, bytes, sizeof(bytes)) &&
	       (!memcmp(bytes + EXIT_SIZE, "\x41\xff\x55", 3) ||
		(!interrupted && !memcmp(bytes, "\x41\xff\x55", 3)));
}

static struct vm_frame frame_at(struct v8_function *function, int64_t position)
{
	/* Dead code may refer to an address that another script's function has taken. */
	if (!function || position > function->script->length)
		return (struct vm_frame){ 0 };
	/* The code that sets up a call has no position. */
	return (struct vm_frame){ .function = &function->function,
				  .line = position < 0
						  ? function->function.first_line
						  : v8_script_line(function->script, position) };
}

static bool add_by_position(struct v8 *v8, struct v8_code *code, uint64_t pc, bool interrupted,
			    frame_list *frames)
{
	size_t inlinings = code->inlinings.size / INLINING_SIZE;
	int64_t offset = (int64_t)(pc - code->code.range.start);

	/* To deoptimize a frame later, V8 replaces its return address with that of an exit. */
	if (is_at_exit(v8, pc, interrupted))
		offset = find_safepoint(v8, code, offset).offset;
	if (offset < 0 || !code->positions.size)
		return false;

	struct v8_position at = v8_find_position(code->positions, offset - !interrupted);

	while (at.inlining >= 0) {
		if ((size_t)at.inlining >= inlinings || frames->count >= inlinings)
			return false;
		vec_push(frames, frame_at(inlined_function(v8, code, at.inlining), at.offset));
		at = v8_position_of(
			copy_uint(code->inlinings, (size_t)at.inlining * INLINING_SIZE, 8));
	}
	vec_push(frames, frame_at(code->function, at.offset));
	return true;
}

/* The index of the next call or check that can deoptimize, or -1. */
static int64_t next_deopt_index(struct v8 *v8, struct v8_code *code, uint64_t pc)
{
	struct code_range range = code->code.range;
	uint64_t exits = range.start + v8_smi(v8_read_item(v8, code->data, FIRST_EXIT_AT));
	struct scan s = { .vm = v8->vm, .range = { range.start, exits }, .next = pc };
	int64_t index = find_safepoint(v8, code, (int64_t)(pc - range.start)).deopt_index;

	while (index < 0 && s.count < LONGEST_SCAN && scan_next(&s) &&
	       (s.insn.flow == FLOW_JUMP || insn_continues(&s.insn))) {
		if (s.insn.flow == FLOW_JUMP && s.insn.target >= exits && s.insn.target < range.end)
			index = (int64_t)(s.insn.target - exits) / EXIT_SIZE;
		else if (s.insn.flow == FLOW_CALL)
			index = find_safepoint(v8, code, (int64_t)(s.next - range.start))
					.deopt_index;
	}
	return index;
}

static bool add_by_translation(struct v8 *v8, struct v8_code *code, uint64_t pc, frame_list *frames)
{
	int64_t index = next_deopt_index(v8, code, pc);
	SCOPED(drop_vec) translated_frames translated = { 0 };

	if (index < 0)
		return false;
	if (!code->translations.size)
		code->translations =
			v8_copy_array(v8, v8_read_item(v8, code->data, TRANSLATIONS_AT), 1);
	if (!v8_decode_translation(
		    code->translations,
		    v8_smi(v8_read_item(v8, code->data, FIRST_ENTRY_AT + ENTRY_ITEMS * index + 1)),
		    &translated))
		return false;
	for (size_t i = translated.count; i--;) {
		struct v8_function *function =
			i ? literal_function(v8, code, translated.items[i].literal)
			  : code->function;
		struct v8_bytecode *bytecode = function ? v8_bytecode_of(v8, function) : NULL;

		vec_push(frames,
			 (struct vm_frame){
				 .function = function ? &function->function : NULL,
				 .line = bytecode ? v8_bytecode_line(
							    bytecode,
							    translated.items[i].bytecode_offset)
						  : 0 });
	}
	return frames->count;
}

void v8_describe_optimized(struct v8 *v8, struct v8_site *site, uint64_t pc, bool interrupted)
{
	struct v8_code *code = site->code;
	SCOPED(drop_vec) frame_list frames = { 0 };
	bool uses_translation = !code->positions.size && v8->layout->version == 13;

	if (site->frameless_size) {
		vec_push(&frames, frame_at(code->function, -1));
	} else if (uses_translation ? !add_by_translation(v8, code, pc, &frames)
				    : !add_by_position(v8, code, pc, interrupted, &frames)) {
		frames.count = 0;
		vec_push(&frames, (struct vm_frame){ .function = &code->function->function });
		site->lacks_inlined = code->inlinings.size;
	}
	site->readings++;
	site->count = frames.count;
	site->frames = vm_alloc(v8->vm, frames.count * sizeof(*site->frames));
	for (size_t i = 0; i < frames.count; i++) {
		site->frames[i] = frames.items[i];
		site->frames[i].is_inlined = i + 1 < frames.count;
	}
}
