#include "lib/probe/kernel/btf_arguments.h"

#include "lib/base/text.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fnmatch.h>
#include <inttypes.h>

struct kernel_value {
	const struct btf *types;
	const struct btf_type *type; /* NULL if it is not known */
	uint32_t number;	     /* N of $argN, or 0 for $retval */
	VEC(int64_t) offsets;	     /* of the loads that lead to it */
	uint32_t bit_offset, bit_size;
};

struct btf *kernel_types_load(void)
{
	libbpf_set_print(NULL);
	return btf__parse_raw("/sys/kernel/btf/vmlinux");
}

static const struct btf_type *peel(const struct btf *types, uint32_t id)
{
	return btf__type_by_id(types, MAX(btf__resolve_type(types, id), 0));
}

static const char *name_of(const struct kernel_value *v, uint32_t offset)
{
	return btf__name_by_offset(v->types, offset);
}

static struct error *find_root(struct kernel_value *v, const char *function, const char *name)
{
	SCOPED(buffer_release) struct buffer names = { 0 };
	int id = v->types ? btf__find_by_name_kind(v->types, function, BTF_KIND_FUNC) : -1;
	bool is_result = !strcmp(name, RETURN_VALUE_NAME);

	if (id < 0)
		return is_result
			       ? NULL
			       : error_new(
					 ERROR_FAILED,
					 "the kernel's BTF does not describe %s, so '%s' cannot be found; write arg1, arg2 and so on",
					 function, name);

	const struct btf_type *prototype =
		btf__type_by_id(v->types, btf__type_by_id(v->types, id)->type);

	v->type = peel(v->types, prototype->type);
	if (is_result)
		return prototype->type
			       ? NULL
			       : error_new(ERROR_USAGE, "%s returns nothing; leave out retval",
					   function);
	for (uint32_t i = 0; i < btf_vlen(prototype); i++) {
		const struct btf_param *parameter = &btf_params(prototype)[i];

		v->type = peel(v->types, parameter->type);
		v->number++;
		if (!strcmp(name_of(v, parameter->name_off), name))
			return NULL;
		v->number += btf_is_composite(v->type) && v->type->size > sizeof(uint64_t);
		buffer_printf(&names, "%s%s", i ? ", " : "", name_of(v, parameter->name_off));
	}
	return error_new(ERROR_USAGE, "%s has no parameter '%s'; it has %s", function, name,
			 names.size ? buffer_text(&names) : "none");
}

/* Moves `v` to the member, or else appends the names of all members to `names`. */
static bool find_member(struct kernel_value *v, const struct btf_type *aggregate, const char *name,
			uint64_t bits, struct buffer *names)
{
	for (uint32_t i = 0; i < btf_vlen(aggregate); i++) {
		const struct btf_member *member = &btf_members(aggregate)[i];
		const struct btf_type *type = peel(v->types, member->type);
		const char *own = name_of(v, member->name_off);
		uint64_t at = bits + btf_member_bit_offset(aggregate, i);

		if (!*own && btf_is_composite(type) && find_member(v, type, name, at, names))
			return true;
		if (*own)
			buffer_printf(names, "%s%s", names->size ? ", " : "", own);
		if (strcmp(own, name) != 0)
			continue;
		v->type = type;
		vec_last(&v->offsets) += (int64_t)(at / 8);
		v->bit_offset = at % 8;
		v->bit_size = btf_member_bitfield_size(aggregate, i);
		return true;
	}
	return false;
}

static struct error *take_step(struct kernel_value *v, const struct expression_step *step,
			       const char *text)
{
	SCOPED(buffer_release) struct buffer names = { 0 };
	bool is_pointer = v->type && btf_is_ptr(v->type);

	if (is_pointer || (v->type && btf_is_array(v->type) && v->offsets.count)) {
		uint32_t element = is_pointer ? v->type->type : btf_array(v->type)->type;

		if (is_pointer)
			vec_push(&v->offsets, 0);
		vec_last(&v->offsets) += step->index * MAX(btf__resolve_size(v->types, element), 0);
		v->type = peel(v->types, element);
		if (!step->member)
			return NULL;
	}
	if (!step->member || !v->type || !btf_is_composite(v->type) || !v->offsets.count)
		return error_new(
			ERROR_USAGE,
			"'%s' goes into a value that is not a known structure or array in memory; shorten it",
			text);
	if (find_member(v, v->type, step->member, 0, &names))
		return NULL;
	return error_new(ERROR_USAGE, "'%s' has no member '%s'; it has %s",
			 name_of(v, v->type->name_off), step->member, buffer_text(&names));
}

static bool is_char(const struct kernel_value *v, uint32_t id)
{
	return !strcmp(name_of(v, peel(v->types, id)->name_off), "char");
}

static struct value_type natural_form(const struct kernel_value *v)
{
	const struct btf_type *type = v->type;

	if (!type)
		return (struct value_type){ v->offsets.count ? FORM_UNSIGNED : FORM_SIGNED, 8 };
	if (btf_is_ptr(type))
		return (struct value_type){ is_char(v, type->type) ? FORM_STRING : FORM_HEX, 8 };
	if (btf_is_array(type) && is_char(v, btf_array(type)->type))
		return (struct value_type){ FORM_CHARS, btf_array(type)->nelems };
	if ((!btf_is_int(type) && !btf_is_any_enum(type)) || type->size > sizeof(uint64_t))
		return (struct value_type){ 0 };

	bool is_signed =
		btf_is_int(type) ? btf_int_encoding(type) & BTF_INT_SIGNED : btf_kflag(type);

	return (struct value_type){ is_signed ? FORM_SIGNED : FORM_UNSIGNED, type->size };
}

static struct error *define(struct kernel_value *v, const char *function,
			    const struct argument_spec *argument, struct buffer *out)
{
	const struct expression *expression = &argument->expression;

	if (expression->root)
		TRY(find_root(v, function, expression->root));
	vec_for(step, &expression->steps)
		TRY(take_step(v, step, expression->text));
	for (uint32_t i = 0; i < argument->depth; i++) {
		vec_push(&v->offsets, argument->offsets[i]);
		v->type = NULL;
	}

	struct value_type type = argument->type.form ? argument->type : natural_form(v);
	bool is_text = type.form == FORM_STRING || type.form == FORM_CHARS;

	if (!type.form || type.form == FORM_FLOAT || type.form > FORM_CHARS)
		return error_new(
			ERROR_USAGE,
			"'%s' of a kernel function is not an integer, a pointer or a string; choose a member, or a type such as :x64",
			argument->key);
	/* The kernel takes a string's last offset as the place of its text. */
	if (is_text &&
	    !(v->type ? btf_is_array(v->type) : type.form == FORM_CHARS && v->offsets.count))
		vec_push(&v->offsets, 0);
	for (size_t i = v->offsets.count; i--;)
		buffer_printf(out, "%+" PRId64 "(", v->offsets.items[i]);
	if (v->number)
		buffer_printf(out, "$arg%u", v->number);
	else
		buffer_add_text(out, "$retval");
	for (size_t i = 0; i < v->offsets.count; i++)
		buffer_add_byte(out, ')');
	if (is_text)
		buffer_add_text(out, ":string");
	else if (v->bit_size)
		buffer_printf(out, ":b%u@%u/64", v->bit_size, v->bit_offset);
	else
		buffer_printf(out, ":%c%u",
			      type.form == FORM_SIGNED ? 's'
			      : type.form == FORM_HEX  ? 'x'
						       : 'u',
			      8 * type.size);
	return NULL;
}

struct error *kernel_argument_define(const struct btf *types, const char *function,
				     const struct argument_spec *argument, struct buffer *out)
{
	struct kernel_value value = { .types = types, .number = argument->number };
	struct error *err = define(&value, function, argument, out);

	vec_release(&value.offsets);
	return err;
}

static char *type_name(const struct btf *types, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(types, id);

	if (!id || btf_is_func_proto(type))
		return xstrdup(id ? "function" : "void");
	if (!btf_is_ptr(type) && !btf_is_mod(type))
		return xasprintf("%s%s", btf_is_struct(type) ? "struct " : "",
				 btf__name_by_offset(types, type->name_off));

	SCOPED(drop_memory) char *inner = type_name(types, type->type);

	return xasprintf("%s%s", inner,
			 !btf_is_ptr(type)	      ? ""
			 : text_ends_with(inner, "*") ? "*"
						      : " *");
}

void kernel_functions_list(const struct btf *types, const char *pattern,
			   void (*visit)(void *context, const char *name,
					 const struct signature *signature),
			   void *context)
{
	for (uint32_t id = 1; id < btf__type_cnt(types); id++) {
		const struct btf_type *function = btf__type_by_id(types, id);
		const char *name = btf__name_by_offset(types, function->name_off);

		if (!btf_is_func(function) || fnmatch(pattern, name, 0))
			continue;

		const struct btf_type *prototype = btf__type_by_id(types, function->type);
		SCOPED(signature_release)
		struct signature signature = { .result = type_name(types, prototype->type) };

		for (const struct btf_param *p = btf_params(prototype);
		     p < btf_params(prototype) + btf_vlen(prototype); p++)
			if (p->type)
				vec_push(&signature.parameters,
					 (struct parameter){
						 xstrdup(btf__name_by_offset(types, p->name_off)),
						 type_name(types, p->type), true });
		visit(context, name, &signature);
	}
}
