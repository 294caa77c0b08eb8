#include "lib/probe/typed/arguments.h"

#include "lib/base/text.h"
#include "lib/probe/typed/types.h"
#include "lib/symbol/scopes.h"

#include <dwarf.h>

/* What the part of an expression that has been resolved so far stands for. */
struct typed_value {
	Dwarf_Die type;
	bool has_type;
	struct place place;
	uint32_t bit_offset, bit_size;
	struct buffer text; /* that part, for messages */
};

/* The function or inlined copy whose variables are visible, and then its blocks around the probe.
 */
struct visible_scopes {
	struct program_point point;
	debug_scopes dies;
};

static void typed_value_release(struct typed_value *value)
{
	buffer_release(&value->text);
}

static void visible_scopes_release(struct visible_scopes *scopes)
{
	vec_release(&scopes->dies);
}

/* A line's first instruction may be one of a call that was inlined there. */
static size_t choose_function(const debug_scopes *dies, uint32_t line)
{
	size_t best = 0;
	int best_line = 0, start;

	for (size_t i = 0; i < dies->count; i++) {
		if (dwarf_tag(&dies->items[i]) != DW_TAG_lexical_block &&
		    !dwarf_decl_line(&dies->items[i], &start) && start >= best_line &&
		    (uint32_t)start <= line) {
			best = i;
			best_line = start;
		}
	}
	return best;
}

static bool find_scopes(const struct argument_request *request, uint64_t elf_addr,
			struct visible_scopes *out)
{
	debug_scopes *dies = &out->dies;

	debuginfo_find_scopes(request->debuginfo, request->image->object, elf_addr, dies);
	if (!dies->count)
		return false;
	out->point = (struct program_point){ request->image, elf_addr, dies->items[0],
					     request->is_entry, request->follows_abi };

	size_t first = choose_function(dies, request->line), count = 1;

	while (request->line && first + count < dies->count &&
	       dwarf_tag(&dies->items[first + count]) == DW_TAG_lexical_block)
		count++;
	memmove(dies->items, dies->items + first, count * sizeof(*dies->items));
	dies->count = count;
	return true;
}

static bool is_variable(Dwarf_Die *die, bool only_parameters)
{
	int tag = dwarf_tag(die);

	return dwarf_diename(die) &&
	       (tag == DW_TAG_formal_parameter || (tag == DW_TAG_variable && !only_parameters));
}

/* Of several by that name, it prefers one that has a location to a mere declaration. */
static bool find_child(Dwarf_Die parent, const char *name, bool only_parameters, Dwarf_Die *out)
{
	bool is_found = false;

	for (Dwarf_Die storage, *die = die_first_child(&parent, &storage); die;
	     die = die_next(die)) {
		if (!is_variable(die, only_parameters) || strcmp(dwarf_diename(die), name) != 0 ||
		    (is_found && !dwarf_hasattr(die, DW_AT_location)))
			continue;
		*out = *die;
		is_found = true;
	}
	return is_found;
}

/* A copy of a function has no DIE at all for some of the variables that it has lost. */
static bool find_in_scope(Dwarf_Die scope, const char *name, bool only_parameters, Dwarf_Die *out)
{
	return find_child(scope, name, only_parameters, out) ||
	       find_child(die_origin(&scope), name, only_parameters, out);
}

static void list_available(const struct visible_scopes *scopes, struct buffer *out)
{
	struct place place;
	Dwarf_Die own;

	vec_for(scope, &scopes->dies) {
		Dwarf_Die origin = die_origin(scope);

		for (Dwarf_Die storage, *die = die_first_child(&origin, &storage); die;
		     die = die_next(die))
			if (is_variable(die, scopes->point.is_entry) &&
			    find_in_scope(*scope, dwarf_diename(die), false, &own) &&
			    place_of_variable(&scopes->point, &own, &place))
				buffer_printf(out, "%s%s", out->size ? ", " : "",
					      dwarf_diename(die));
	}
}

static struct error *advise_available(struct error *err, const struct visible_scopes *scopes)
{
	SCOPED(buffer_release) struct buffer names = { 0 };

	list_available(scopes, &names);
	if (!names.size)
		return error_advise(
			err,
			"nothing can be read by name there, so try a line of it, as func:FILE:LINE");
	return error_advise(err, "there it has %s", buffer_text(&names));
}

/* The program may have a copy of a library's exported variable, which is then the live one. */
static bool find_global(const struct visible_scopes *scopes, const char *name,
			struct typed_value *value)
{
	const struct program_point *point = &scopes->point;
	Dwarf_Die function = point->function, unit, variable;
	struct image_symbols symbols = image_symbols_of(point->image);
	GElf_Sym symbol;

	if (!dwarf_diecu(&function, &unit, NULL, NULL) || !find_child(unit, name, false, &variable))
		return false;
	value->has_type = type_of(&variable, &value->type);
	if (!dwarf_hasattr_integrate(&variable, DW_AT_external))
		return place_of_variable(point, &variable, &value->place);
	for (const char *found; image_symbols_next(&symbols, &symbol, &found);) {
		if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF ||
		    strcmp(found, name) != 0 || GELF_ST_BIND(symbol.st_info) == STB_LOCAL)
			continue;
		value->place = place_at_address(point, symbol.st_value);
		return elf_file_is_program(point->image->object->file);
	}
	return place_of_variable(point, &variable, &value->place);
}

static struct error *find_root(const struct argument_request *request, const char *name,
			       struct typed_value *value)
{
	SCOPED(visible_scopes_release) struct visible_scopes scopes = { 0 };
	Dwarf_Die variable;

	if (!find_scopes(request, request->elf_addr, &scopes))
		return error_new(
			ERROR_FAILED,
			"%s has no debug info for %s, so '%s' cannot be found; install its debug symbols, build it with -g, or write arg1, arg2 and so on",
			path_base(image_path(request->image)), request->function, name);
	for (size_t i = scopes.dies.count; i--;) {
		if (!find_in_scope(scopes.dies.items[i], name, request->is_entry, &variable))
			continue;
		value->has_type = type_of(&variable, &value->type);
		if (place_of_variable(&scopes.point, &variable, &value->place))
			return NULL;
		return advise_available(
			error_new(ERROR_FAILED, "'%s' is %s in %s", name,
				  value->has_type && type_is_float(&value->type)
					  ? "in a vector register, which the kernel cannot fetch,"
					  : "optimised away, or not yet in place,",
				  request->function),
			&scopes);
	}
	if (find_global(&scopes, name, value))
		return NULL;
	return advise_available(
		error_new(ERROR_USAGE, "%s has no %s '%s' that can be read", request->function,
			  request->is_entry ? "parameter or global" : "variable", name),
		&scopes);
}

static struct error *find_result(const struct argument_request *request, struct typed_value *value)
{
	SCOPED(visible_scopes_release) struct visible_scopes scopes = { 0 };
	Dwarf_Die unit;

	value->place = place_in_register(request->result_register);
	/* Go describes its results as parameters. */
	if (!find_scopes(request, request->entry_addr, &scopes) ||
	    dwarf_srclang(dwarf_diecu(&scopes.point.function, &unit, NULL, NULL)) == DW_LANG_Go)
		return NULL;
	value->has_type = type_of(&scopes.point.function, &value->type);

	SCOPED(scope_index_release) struct scope_index index = { 0 };

	/* Assembly, and code built with -g1, has no types. */
	if (!value->has_type && scope_index_has_types(&index, &scopes.point.function) &&
	    dwarf_srclang(&unit) != DW_LANG_Mips_Assembler)
		return error_new(ERROR_USAGE, "%s returns nothing; leave out retval",
				 request->function);
	if (value->has_type && (type_is_aggregate(&value->type) || type_is_float(&value->type)))
		return error_new(
			ERROR_USAGE,
			"%s returns a structure or a float, and only an integer or a pointer can be fetched; leave out retval",
			request->function);
	return NULL;
}

static struct error *cannot_reach(struct typed_value *value)
{
	return error_new(
		ERROR_FAILED,
		"'%s' is optimised away there, or behind more than %d pointers; read another value",
		buffer_text(&value->text), DEEPEST_DEREFERENCE);
}

static struct error *take_index(struct typed_value *value, int64_t index)
{
	bool is_array = dwarf_tag(&value->type) == DW_TAG_array_type;
	Dwarf_Die element, range;

	if ((!is_array && !type_is_pointer(&value->type)) || !type_of(&value->type, &element))
		return error_new(
			ERROR_USAGE,
			"'%s' is not an array or a pointer to a known type; leave out what follows it",
			buffer_text(&value->text));
	if (is_array && !dwarf_child(&value->type, &range) && !dwarf_siblingof(&range, &range))
		return error_new(ERROR_USAGE,
				 "'%s' has several dimensions; write +OFFSET(VALUE) instead",
				 buffer_text(&value->text));
	if (index && (!type_complete(&element) || !type_size(&element)))
		return error_new(
			ERROR_FAILED,
			"the size of what '%s' points to is not known; write +OFFSET(VALUE) instead",
			buffer_text(&value->text));

	uint64_t offset = index * type_size(&element);

	if (is_array)
		value->place.offset += offset;
	else if (!place_follow(&value->place, (int64_t)offset))
		return cannot_reach(value);
	value->type = element;
	return NULL;
}

static struct error *take_member(struct typed_value *value, const char *name)
{
	SCOPED(buffer_release) struct buffer names = { 0 };
	struct member member;

	if (type_is_pointer(&value->type))
		TRY(take_index(value, 0));
	if (!type_is_aggregate(&value->type))
		return error_new(ERROR_USAGE,
				 "'%s' is not a structure, so it has no '%s'; leave that out",
				 buffer_text(&value->text), name);
	if (!type_complete(&value->type))
		return error_new(
			ERROR_FAILED,
			"the debug info does not define the type of '%s'; write +OFFSET(VALUE), or with clang build with -fstandalone-debug",
			buffer_text(&value->text));
	if (!type_find_member(&value->type, name, &member)) {
		type_list_members(&value->type, &names);
		return error_new(ERROR_USAGE, "'%s' has no member '%s'; it has %s",
				 buffer_text(&value->text), name,
				 names.size ? buffer_text(&names) : "none");
	}
	value->type = member.type;
	value->place.offset += member.offset;
	value->bit_offset = member.bit_offset;
	value->bit_size = member.bit_size;
	return NULL;
}

/* Sets the spec to fetch `size` bytes at `offset` in the value. */
static struct error *set_route(struct typed_value *value, uint64_t offset, uint32_t size,
			       sdt_operands *operands, struct argument_spec *out)
{
	struct place place = value->place;
	struct route route;

	place.offset += offset;
	if (!place_route(&place,
			 value->bit_size ? (value->bit_offset + value->bit_size + 7) / 8 : size,
			 &route) ||
	    value->bit_offset + value->bit_size > 64)
		return cannot_reach(value);
	vec_push(operands, route.base);
	out->number = operands->count;
	out->depth = route.depth;
	memcpy(out->offsets, route.offsets, sizeof(out->offsets));
	out->bit_offset = 8 * route.shift + value->bit_offset;
	out->bit_size = value->bit_size ?: route.shift ? 8 * size : 0;
	return NULL;
}

/* A string type is shown as its text, even through a pointer, and a reference as its target. */
static struct error *look_through_pointer(struct typed_value *value, enum value_form wanted)
{
	struct counted_string string;
	Dwarf_Die target;

	if (!type_is_pointer(&value->type) || !type_of(&value->type, &target))
		return NULL;
	if ((dwarf_tag(&value->type) != DW_TAG_pointer_type && !type_is_aggregate(&target)) ||
	    ((!wanted || wanted == FORM_STRING) && type_is_counted_string(&target, &string)))
		return take_index(value, 0);
	return NULL;
}

static struct error *choose_type(struct typed_value *value, struct value_type *type)
{
	struct value_type natural = value->has_type ? type_natural_form(&value->type)
						    : (struct value_type){ FORM_SIGNED, 8 };
	SCOPED(buffer_release) struct buffer names = { 0 };
	bool is_array = value->has_type && dwarf_tag(&value->type) == DW_TAG_array_type;

	if (type->form == FORM_STRING && is_array)
		*type = (struct value_type){ FORM_CHARS, natural.size > 1 ? natural.size : 0 };
	if (type->form == FORM_CHARS && !is_array && !place_follow(&value->place, 0))
		return cannot_reach(value);
	/* The size in the debug info stands, so that a wider type reads no neighbour. */
	if (value->has_type && type->form && type->form <= FORM_HEX && natural.form && !is_array)
		type->size = MIN(type->size, natural.size);
	if (!type->form)
		*type = natural;
	if (type->form && type->size)
		return NULL;
	if (type_is_aggregate(&value->type) && type_complete(&value->type))
		type_list_members(&value->type, &names);
	if (names.size)
		return error_new(ERROR_USAGE, "'%s' is a structure; choose one of its members: %s",
				 buffer_text(&value->text), buffer_text(&names));
	return error_new(
		ERROR_USAGE,
		"'%s' has a type that cannot be shown; add an index, or a type such as :char[32] or :u64",
		buffer_text(&value->text));
}

static struct error *finish(struct typed_value *value, sdt_operands *operands,
			    struct argument_spec *out, struct argument_spec *length)
{
	struct counted_string string;

	if (value->has_type)
		TRY(look_through_pointer(value, out->type.form));
	if (value->has_type && (!out->type.form || out->type.form == FORM_STRING) &&
	    type_is_counted_string(&value->type, &string)) {
		*length = (struct argument_spec){ .type = { FORM_UNSIGNED, string.length_size } };
		out->type = (struct value_type){ FORM_STRING, 8 };
		out->length = length;
		TRY(set_route(value, string.length_offset, string.length_size, operands, length));
		return set_route(value, string.pointer_offset, sizeof(uint64_t), operands, out);
	}
	TRY(choose_type(value, &out->type));
	if (value->bit_size && !strcmp(out->key, WEIGHT_KEY))
		return error_new(ERROR_USAGE,
				 "a bit-field cannot be a weight; choose another value");
	if (out->type.form > FORM_HEX && !strcmp(out->key, WEIGHT_KEY))
		return error_new(ERROR_USAGE,
				 "a weight is an integer, and '%s' is not; choose another value",
				 buffer_text(&value->text));
	return set_route(value, 0, out->type.size, operands, out);
}

struct error *argument_resolve(const struct argument_request *request,
			       const struct argument_spec *given, sdt_operands *operands,
			       struct argument_spec *out, struct argument_spec *length)
{
	const struct expression *expression = &given->expression;
	SCOPED(typed_value_release) struct typed_value value = { 0 };

	*out = *given;
	TRY(expression_is_of_return(expression) ? find_result(request, &value)
						: find_root(request, expression->root, &value));
	buffer_add_text(&value.text, expression->root);
	vec_for(step, &expression->steps) {
		if (!value.has_type)
			return error_new(
				ERROR_FAILED,
				"no debug info gives the type of '%s' in %s; install its debug symbols, or write +OFFSET(%s)",
				expression->root, request->function, expression->root);

		const char *joint = type_is_pointer(&value.type) ? "->" : ".";

		TRY(step->member ? take_member(&value, step->member)
				 : take_index(&value, step->index));
		if (step->member)
			buffer_printf(&value.text, "%s%s", joint, step->member);
		else
			buffer_printf(&value.text, "[%lld]", (long long)step->index);
	}
	/* What +OFFSET() leads to has no known type. */
	for (uint32_t i = 0; i < given->depth; i++) {
		if (!place_follow(&value.place, given->offsets[i]))
			return cannot_reach(&value);
	}
	if (!given->depth)
		return finish(&value, operands, out, length);
	out->type = out->type.form ? out->type : (struct value_type){ FORM_UNSIGNED, 8 };
	value.bit_offset = value.bit_size = 0;
	return set_route(&value, 0, out->type.size, operands, out);
}

static char *type_name_of(Dwarf_Die *die)
{
	SCOPED(buffer_release) struct buffer name = { 0 };

	type_add_name(&name, die);
	return xstrdup(buffer_text(&name));
}

void signature_read(struct signature *out, const struct argument_request *request)
{
	SCOPED(visible_scopes_release) struct visible_scopes scopes = { 0 };
	struct place place;
	Dwarf_Die own;

	if (!find_scopes(request, request->elf_addr, &scopes))
		return;

	Dwarf_Die origin = die_origin(&scopes.point.function);

	out->result = type_name_of(&origin);
	for (Dwarf_Die storage, *die = die_first_child(&origin, &storage); die; die = die_next(die))
		if (is_variable(die, true))
			vec_push(&out->parameters,
				 (struct parameter){
					 xstrdup(dwarf_diename(die)), type_name_of(die),
					 find_in_scope(scopes.point.function, dwarf_diename(die),
						       true, &own) &&
						 place_of_variable(&scopes.point, &own, &place) });
}

void signature_release(struct signature *signature)
{
	vec_for(parameter, &signature->parameters) {
		free(parameter->name);
		free(parameter->type);
	}
	vec_release(&signature->parameters);
	free(signature->result);
}
