#include "lib/runtime/v8/step.h"

#include "lib/arch/x86/registers.h"
#include "lib/runtime/v8/code.h"

/* Offsets from rbp. */
enum {
	CONTEXT_AT = -8,
	CLOSURE_AT = -16,
	BYTECODE_AT = -32,
	OFFSET_AT = -40, /* the interpreter's position; baseline code has feedback there */
	FEEDBACK_AT = -48,
};

enum {
	MAX_HIDDEN_WORDS = 128, /* that code without a frame may have pushed */
	FUNCTION_TYPES = 20,	/* JSFunction has subtypes, for constructors */
	LARGEST_FRAME = 8 << 20,
};

/* The frame that rbp points to. A slot that has yet to be pushed is 0. */
struct js_frame {
	uint64_t fp, bytecode, offset;
	struct v8_hints hints;
};

static uint64_t read_slot(const struct walk *walk, int offset)
{
	uint64_t addr = walk->regs.value[X86_RBP] + offset, value = 0;

	if (addr >= walk->regs.value[X86_RSP])
		walk_peek(walk, addr, &value);
	return value;
}

/* False if the frame is not a function's. */
static bool read_frame(const struct walk *walk, struct js_frame *out)
{
	*out = (struct js_frame){
		.fp = walk->regs.value[X86_RBP],
		.bytecode = read_slot(walk, BYTECODE_AT),
		.offset = read_slot(walk, OFFSET_AT),
		.hints = { read_slot(walk, CLOSURE_AT),
			   { read_slot(walk, FEEDBACK_AT), read_slot(walk, OFFSET_AT) } },
	};
	return walk_knows(walk, X86_RBP) && v8_is_object(read_slot(walk, CONTEXT_AT)) &&
	       v8_is_object(out->hints.closure);
}

static void add_function(struct v8 *v8, size_t depth, struct v8_function *function, uint32_t line)
{
	bool is_named = function && v8_may_name(v8, function);

	vm_add_frame(v8->vm, depth,
		     is_named ? (struct vm_frame){ .function = &function->function, .line = line }
			      : (struct vm_frame){ 0 });
}

static bool has_added_function(const struct vm *vm)
{
	vec_for(added, &vm->frames)
		if (!added->frame.function || added->frame.function->file)
			return true;
	return false;
}

static bool is_closure_of(struct v8 *v8, struct v8_code *code, uint64_t closure)
{
	if (code->closure == closure || v8_closure_shared(v8, closure) == code->function->shared) {
		code->closure = closure;
		return true;
	}
	return false;
}

/* Code that was first seen after the sample may have replaced the code that was sampled. */
static bool was_sampled(struct v8 *v8, struct v8_code *code, uint64_t closure)
{
	struct vm *vm = v8->vm;

	if (code->code.seen.first_ns <= vm->sample_ns)
		return vm->sample_ns <= code->code.seen.last_ns ||
		       (closure && is_closure_of(v8, code, closure)) || v8_check_code(v8, code);
	if (closure && is_closure_of(v8, code, closure))
		return v8_may_name(v8, code->function);
	if (closure && !vm->error && !v8_is_young(v8, closure)) {
		vm_note_death(vm, vm->sample_ns);
		return false;
	}
	/* With nothing to confirm it, the code gets half the usual benefit of the doubt. */
	return vm_may_trust(
		vm, (struct sighting){ .first_ns = 2 * code->code.seen.first_ns - vm->sample_ns });
}

static void add_optimized(struct v8 *v8, size_t depth, const struct v8_site *site, uint64_t closure)
{
	if (!was_sampled(v8, site->code, closure)) {
		add_function(v8, depth, NULL, 0);
		return;
	}
	if (site->lacks_inlined && has_added_function(v8->vm))
		add_function(v8, depth, NULL, 0);
	for (size_t i = 0; i < site->count; i++)
		vm_add_frame(v8->vm, depth, site->frames[i]);
}

static struct v8_bytecode *frame_bytecode(struct v8 *v8, const struct js_frame *frame)
{
	return v8_is_object(frame->bytecode) ? v8_bytecode(v8, frame->bytecode, &frame->hints)
					     : NULL;
}

/*
 * A builtin's frame may hold a pointer to bytecode that an earlier frame has left there. The
 * closure settles that, unless it has moved. Then only the code of a sampled builtin is presumed
 * frameless.
 */
static bool owns_bytecode(struct v8 *v8, const struct walk *walk, const struct js_frame *frame,
			  const struct v8_bytecode *bytecode)
{
	return bytecode &&
	       (v8_closure_shared(v8, frame->hints.closure) == bytecode->function->shared ||
		(walk->interrupted && v8_is_young(v8, frame->hints.closure)));
}

/* For a frame that is known to have had bytecode, which has not been found. */
static void add_lost_bytecode(struct v8 *v8, size_t depth, const struct js_frame *frame)
{
	struct v8_object object;

	if (v8_read(v8, frame->bytecode, &object) != v8->layout->bytecode_type && !v8->vm->error)
		vm_note_death(v8->vm, v8->vm->sample_ns);
	add_function(v8, depth, NULL, 0);
}

/* Adds the frame's functions and returns true, if the site is in the code that the frame runs. */
static bool add_compiled(struct v8 *v8, size_t depth, const struct js_frame *frame,
			 struct v8_site *site, uint64_t addr)
{
	if (site->code->function) {
		add_optimized(v8, depth, site, frame->hints.closure);
		return true;
	}
	if (site->code->tier != TIER_BASELINE ||
	    !v8_is_baseline_of(v8, site->code, frame->bytecode))
		return false;

	struct v8_bytecode *bytecode = frame_bytecode(v8, frame);

	if (bytecode)
		add_function(v8, depth, bytecode->function,
			     v8_baseline_line(v8, site, addr, bytecode));
	else
		add_lost_bytecode(v8, depth, frame);
	return true;
}

/* The interpreter counts its position from the tagged pointer to the bytecode. */
static int64_t bytecode_offset(const struct v8 *v8, int64_t position)
{
	return position - (v8->layout->bytecode_data - 1);
}

/* `live_position` is that in a register, if a bytecode handler was sampled; else 0. */
static bool add_interpreted(struct v8 *v8, const struct walk *walk, const struct js_frame *frame,
			    uint64_t live_position)
{
	int64_t offset = bytecode_offset(v8, v8_smi(frame->offset));
	bool is_known = map_get(&v8->interpreter_pcs, walk->pc);

	if (!v8_is_smi(frame->offset) || offset < -1)
		return false;

	struct v8_bytecode *bytecode = frame_bytecode(v8, frame);

	if (!bytecode && is_known)
		add_lost_bytecode(v8, walk->depth, frame);
	if (!bytecode)
		return is_known;
	if (!is_known && !owns_bytecode(v8, walk, frame, bytecode)) {
		bool is_in_doubt = v8_is_young(v8, frame->hints.closure);

		if (is_in_doubt)
			add_function(v8, walk->depth, NULL, 0);
		return is_in_doubt;
	}
	if (!is_known && !walk->interrupted)
		map_put(&v8->interpreter_pcs, walk->pc, true);
	if ((uint64_t)bytecode_offset(v8, (int64_t)live_position) < bytecode->length)
		offset = bytecode_offset(v8, (int64_t)live_position);
	add_function(v8, walk->depth, bytecode->function, v8_bytecode_line(bytecode, offset));
	return true;
}

/*
 * A builtin without a frame may have pushed other words after its return address. The frame is then
 * its caller's, and the first address on the stack that is in that function's code is the right
 * one.
 */
static bool add_hidden_caller(struct v8 *v8, const struct walk *walk, const struct js_frame *frame)
{
	uint64_t sp = walk->regs.value[X86_RSP], pc;
	uint64_t end = MIN(frame->fp + CLOSURE_AT, sp + 8UL * MAX_HIDDEN_WORDS);

	for (uint64_t at = sp; at < end && walk_peek(walk, at, &pc); at += sizeof(pc)) {
		const struct mapping *mapping = space_find(walk->space, pc);
		struct v8_site *site = mapping && mapping->object->identity.kind == OBJECT_ANONYMOUS
					       ? v8_site(v8, mapping, pc, false, 0)
					       : NULL;

		if (site &&
		    (site->code->function
			     ? is_closure_of(v8, site->code, frame->hints.closure)
			     : owns_bytecode(v8, walk, frame, frame_bytecode(v8, frame))) &&
		    add_compiled(v8, walk->depth, frame, site, pc - 1))
			return true;
	}
	return false;
}

/* The last resort, which gives no line and no inlined functions. Builtins have no script. */
static void add_by_closure(struct v8 *v8, const struct walk *walk, const struct js_frame *frame,
			   bool is_javascript)
{
	struct v8_object closure;
	struct v8_bytecode *bytecode = frame_bytecode(v8, frame);
	uint64_t shared = v8_closure_shared(v8, frame->hints.closure);
	bool is_stable = !v8_is_young(v8, frame->hints.closure) &&
			 v8_read(v8, frame->hints.closure, &closure) - v8->layout->function_type <
				 FUNCTION_TYPES;
	struct v8_function *function = bytecode && bytecode->function->shared == shared
					       ? bytecode->function
				       : is_stable ? v8_function(v8, shared)
						   : NULL;

	/* Without its inlined functions, a caller would seem to have made their calls itself. */
	if (function && has_added_function(v8->vm))
		add_function(v8, walk->depth, NULL, 0);
	if (function || is_javascript)
		add_function(v8, walk->depth, function, 0);
}

/* Steps out of code that has no frame, unless the word that should be a return address is none. */
static bool return_without_frame(struct walk *walk, uint32_t size)
{
	uint64_t cfa = walk->regs.value[X86_RSP] + size, pc, callee;

	return walk->interrupted && size && walk_peek(walk, cfa - 8, &pc) &&
	       walk_follows_call(walk, pc, &callee) && walk_return(walk, cfa, -8, 0);
}

static bool leave_frame(struct walk *walk)
{
	uint64_t fp = walk->regs.value[X86_RBP];

	if (!walk_knows(walk, X86_RBP) || fp % 8 || fp - walk->regs.value[X86_RSP] > LARGEST_FRAME)
		return walk_stop(walk, STACK_NO_UNWIND_INFO);
	walk->has_followed_fp = true;
	return walk_return(walk, fp + 16, -8, -16);
}

bool v8_step_builtin(struct vm *vm, struct walk *walk, uint32_t frameless_size)
{
	struct v8 *v8 = vm ? vm->state : NULL;
	struct js_frame frame;

	if (v8 && !walk->depth)
		v8->live_position = 0;
	if (!v8 || !read_frame(walk, &frame))
		return return_without_frame(walk, frameless_size) || leave_frame(walk);
	/* The frame's copy of the interpreter's position is updated only at calls. */
	if (walk->interrupted && walk->regs.value[X86_R12] == frame.bytecode)
		v8->live_position = walk->regs.value[X86_R9];
	if (return_without_frame(walk, frameless_size))
		return true;

	uint64_t live_position = v8->live_position;

	v8->live_position = 0;
	if (!add_interpreted(v8, walk, &frame, live_position) && !has_added_function(vm) &&
	    !add_hidden_caller(v8, walk, &frame))
		add_by_closure(v8, walk, &frame, false);
	return leave_frame(walk);
}

/* Baseline code starts by calling a builtin that pushes its frame. */
static bool is_in_baseline_prologue(const struct v8_site *site, uint64_t pc)
{
	struct cursor lengths = cursor_of(site->code->positions);

	return site->code->tier == TIER_BASELINE &&
	       pc - site->code->code.range.start <= cursor_varint(&lengths);
}

enum step_result v8_step(struct vm *vm, struct walk *walk)
{
	struct v8 *v8 = vm->state;
	size_t depth = walk->depth;
	struct js_frame frame;
	bool is_function = read_frame(walk, &frame);
	struct v8_site *site = v8_site(v8, walk->mapping, walk->pc, walk->interrupted,
				       is_function ? frame.hints.closure : 0);

	v8->live_position = 0;
	/* It may be WebAssembly, or a copy of the builtins, or the code of some other compiler. */
	if (!site && !is_function)
		return STEP_DECLINED;
	if (site && return_without_frame(walk, site->frameless_size)) {
		if (site->code->function)
			add_optimized(v8, depth, site, 0);
		vm_add_frame(vm, depth, (struct vm_frame){ .function = &site->code->name });
		return STEP_MOVED;
	}
	if (site && site->code->function && !is_function) {
		add_optimized(v8, depth, site, 0); /* it has pushed only part of its frame */
	} else if (is_function &&
		   !(site && add_compiled(v8, depth, &frame, site, walk_address(walk))) &&
		   !add_interpreted(v8, walk, &frame, 0) && !add_hidden_caller(v8, walk, &frame)) {
		if (!vm->error && !(site && (is_in_baseline_prologue(site, walk->pc) ||
					     site->code->tier == TIER_OTHER)))
			vm_note_death(vm, vm->sample_ns);
		add_by_closure(v8, walk, &frame, true);
	}
	if (site)
		vm_add_frame(vm, depth, (struct vm_frame){ .function = &site->code->name });
	return leave_frame(walk) ? STEP_MOVED : STEP_STOPPED;
}

void v8_add_leaf(struct vm *vm, const struct mapping *mapping, uint64_t pc)
{
	struct v8_site *site = v8_site(vm->state, mapping, pc, true, 0);

	if (site && site->code->function)
		add_optimized(vm->state, 0, site, 0);
	if (site)
		vm_add_frame(vm, 0, (struct vm_frame){ .function = &site->code->name });
}
