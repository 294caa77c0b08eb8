#include "lib/runtime/v8/functions.h"

enum {
	SHARED_DATA_AT = 8,
	WRAPPER_SHARED_AT = 8,
	DEBUG_INFO_SCRIPT_AT = 24,
	INTERPRETER_BYTECODE_AT = 8,
	FEEDBACK_SHARED_AT = 24,
	MAX_INLINE_LOCALS = 75, /* a ScopeInfo with this many has one table for their names */
};

/*
 * After its locals, a ScopeInfo has the function's name and a number. That of a function then has
 * the name that V8 has inferred. The start position follows, or from V8 13 on precedes the locals.
 */
static bool read_scope(struct v8 *v8, const struct v8_object *scope, struct buffer *name,
		       int64_t *start)
{
	const struct v8_layout *layout = v8->layout;
	uint64_t locals = (uint32_t)v8_smi(v8_field(scope, 8 + 8 * layout->scope_local_count));
	uint64_t slot =
		layout->scope_first_local + locals + (locals < MAX_INLINE_LOCALS ? locals : 1);
	uint64_t tail[4];

	if (vm_read_some(v8->vm, scope->value - 1 + 8 + 8 * slot, tail, sizeof(tail)) <
	    sizeof(tail))
		return false;

	bool has_inferred = v8_is_object(tail[2]);

	*start = v8_smi(layout->version >= 13 ? v8_field(scope, 16 + 8 * layout->scope_local_count)
					      : tail[2 + has_inferred]);
	if (v8_is_object(tail[0]) && v8_is_smi(tail[1]) && !v8_read_text(v8, tail[0], name))
		return false;
	if (!name->size && has_inferred)
		v8_read_text(v8, tail[2], name);
	return true;
}

static struct v8_script *script_of(struct v8 *v8, uint64_t value)
{
	struct v8_object info;
	struct v8_script *script = v8_script(v8, value);

	if (script || v8_read(v8, value, &info) != v8->layout->debug_info_type)
		return script;
	return v8_script(v8, v8_field(&info, DEBUG_INFO_SCRIPT_AT));
}

/* A function's script was found at its address in this batch of samples, or is looked at again. */
static bool is_unchanged(struct v8 *v8, const struct v8_function *function,
			 const struct v8_object *shared)
{
	uint64_t script = v8_field(shared, v8->layout->shared_script);

	return function->scope == v8_field(shared, v8->layout->shared_name) &&
	       ((script == function->script->value &&
		 !vm_must_check(v8->vm, function->script->seen)) ||
		script_of(v8, script) == function->script);
}

static struct v8_function *read_function(struct v8 *v8, const struct v8_object *shared)
{
	const struct v8_layout *layout = v8->layout;
	SCOPED(buffer_release) struct buffer name = { 0 };
	struct v8_script *script = script_of(v8, v8_field(shared, layout->shared_script));
	struct v8_object scope;
	int64_t start = -1;

	if (!script ||
	    v8_read(v8, v8_field(shared, layout->shared_name), &scope) != layout->scope_type ||
	    !read_scope(v8, &scope, &name, &start))
		return NULL;

	struct v8_function *function = vm_alloc(v8->vm, sizeof(*function));

	*function = (struct v8_function){
		.function = { .name = name.size ? vm_keep_text(v8->vm, &name) : "(anonymous)",
			      .file = script->file,
			      .first_line = v8_script_line(script, start) },
		.script = script,
		.shared = shared->value,
		.scope = scope.value,
		.seen = sighting_now(),
	};
	return function;
}

struct v8_function *v8_function(struct v8 *v8, uint64_t value)
{
	struct v8_object shared;
	uint64_t before_ns = clock_now_ns();

	if (v8_read(v8, value, &shared) == v8->layout->wrapper_type)
		v8_read(v8, v8_field(&shared, WRAPPER_SHARED_AT), &shared);
	if (shared.type != v8->layout->shared_type)
		return NULL;

	struct v8_function *function = map_get_pointer(&v8->functions, shared.value);

	if (!function || !is_unchanged(v8, function, &shared))
		function = read_function(v8, &shared);
	if (!function)
		return NULL;
	function->data = v8_field(&shared, SHARED_DATA_AT);
	function->seen.last_ns = MAX(function->seen.last_ns, before_ns);
	map_put_pointer(&v8->functions, shared.value, function);
	return function;
}

uint64_t v8_closure_shared(struct v8 *v8, uint64_t closure)
{
	return v8_is_object(closure) ? vm_word(v8->vm, closure - 1 + v8->layout->function_shared)
				     : 0;
}

bool v8_may_name(const struct v8 *v8, const struct v8_function *function)
{
	return vm_may_trust(v8->vm, function->script->seen);
}

uint64_t v8_bytecode_in(struct v8 *v8, uint64_t data)
{
	struct v8_object object;

	if (v8_read(v8, data, &object) == v8->layout->code_type)
		v8_read(v8, v8_field(&object, v8->layout->code_data), &object);
	return object.type == v8->layout->interpreter_data_type
		       ? v8_field(&object, INTERPRETER_BYTECODE_AT)
		       : object.value;
}

static bool has_bytecode(struct v8 *v8, const struct v8_function *function, uint64_t bytecode)
{
	return function &&
	       (function->data == bytecode || v8_bytecode_in(v8, function->data) == bytecode);
}

static struct v8_function *find_owner(struct v8 *v8, uint64_t bytecode,
				      const struct v8_hints *hints)
{
	struct v8_function *function = v8_function(v8, v8_closure_shared(v8, hints->closure));

	for (size_t i = 0; !has_bytecode(v8, function, bytecode); i++) {
		if (i == ARRAY_SIZE(hints->feedback))
			return NULL;
		function = v8_is_object(hints->feedback[i])
				   ? v8_function(v8, vm_word(v8->vm, hints->feedback[i] - 1 +
									     FEEDBACK_SHARED_AT))
				   : NULL;
	}
	return function;
}

static struct v8_bytecode *add_bytecode(struct v8 *v8, const struct v8_object *array,
					struct v8_function *function)
{
	struct v8_bytecode *bytecode = map_get_pointer(&v8->bytecodes, array->value);
	uint64_t table = v8_field(array, v8->layout->bytecode_positions);

	if (bytecode && bytecode->function != function)
		vm_note_death(v8->vm, bytecode->seen.last_ns);
	if (!bytecode || bytecode->function != function || bytecode->table != table) {
		bytecode = vm_alloc(v8->vm, sizeof(*bytecode));
		*bytecode =
			(struct v8_bytecode){ .value = array->value,
					      .function = function,
					      .length = v8_smi(v8_field(array, V8_ARRAY_LENGTH_AT)),
					      .table = table,
					      .positions = v8_copy_array(v8, table, 1),
					      .seen = sighting_now() };
		vm_note_discovery(v8->vm);
		map_put_pointer(&v8->bytecodes, array->value, bytecode);
	}
	bytecode->seen.last_ns = MAX(bytecode->seen.last_ns, function->seen.last_ns);
	return bytecode;
}

struct v8_bytecode *v8_bytecode(struct v8 *v8, uint64_t value, const struct v8_hints *hints)
{
	struct v8_bytecode *known = map_get_pointer(&v8->bytecodes, value);
	struct v8_object array;

	if (known && !(hints->closure == known->checked_with ? vm_must_check_pair
							     : vm_must_check)(v8->vm, known->seen))
		return known;
	if (v8_read(v8, value, &array) != v8->layout->bytecode_type)
		return v8->vm->error ? known : NULL;

	struct v8_function *function = find_owner(v8, value, hints);

	/* A dead function may look unchanged, but its successor's bytecode would not. */
	if (!function && known &&
	    known->table == v8_field(&array, v8->layout->bytecode_positions) &&
	    known->length == (uint32_t)v8_smi(v8_field(&array, V8_ARRAY_LENGTH_AT)) &&
	    v8_function(v8, known->function->shared) == known->function &&
	    has_bytecode(v8, known->function, value))
		function = known->function;
	if (!function)
		return NULL;
	known = add_bytecode(v8, &array, function);
	known->checked_with = hints->closure;
	return known;
}

struct v8_bytecode *v8_bytecode_of(struct v8 *v8, struct v8_function *function)
{
	struct v8_object object;

	return v8_read(v8, v8_bytecode_in(v8, function->data), &object) == v8->layout->bytecode_type
		       ? add_bytecode(v8, &object, function)
		       : NULL;
}

/* Bit 0 marks a position outside JavaScript. The two numbers above it are stored plus 1. */
struct v8_position v8_position_of(uint64_t encoded)
{
	return (struct v8_position){ encoded & 1 ? -1 : (int64_t)(encoded >> 1 & 0x3fffffff) - 1,
				     (int32_t)(encoded >> 31 & 0xffff) - 1 };
}

/* The table has pairs of differences. The sign of the first only tells statements apart. */
struct v8_position v8_find_position(struct bytes table, int64_t code_offset)
{
	uint64_t at = -1, position = 0, found = 0;

	for (struct cursor c = cursor_of(table); cursor_more(&c);) {
		int64_t step = cursor_zigzag(&c);

		at += step < 0 ? ~step : step;
		position += cursor_zigzag(&c);
		if ((int64_t)at > code_offset)
			break;
		found = position;
	}
	return v8_position_of(found);
}

uint32_t v8_bytecode_line(struct v8_bytecode *bytecode, int64_t offset)
{
	if (!bytecode->line || offset != bytecode->line_offset) {
		bytecode->line =
			v8_script_line(bytecode->function->script,
				       v8_find_position(bytecode->positions, offset).offset);
		bytecode->line_offset = offset;
	}
	return bytecode->line;
}
