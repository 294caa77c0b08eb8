#include "lib/symbol/qualify.h"

#include "lib/base/text.h"
#include "lib/symbol/demangle.h"

#include <dwarf.h>
#include <inttypes.h>

/* Type references can form cycles in a corrupt file, so both depth and total work are bounded. */
enum {
	MAX_DEPTH = 64,
	MAX_VISITS = 4000,
};

struct printer {
	struct buffer *out;
	struct scope_index *scopes;
	int depth, visits;
};

static void print_type(struct printer *p, Dwarf_Die *type);
static void print_name(struct printer *p, Dwarf_Die *die);

static bool follow(Dwarf_Die *die, int name, Dwarf_Die *out)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr(die, name, &attribute), out);
}

Dwarf_Die die_declaration(Dwarf_Die *die)
{
	Dwarf_Die at = *die, next;

	for (int i = 0; i < MAX_DEPTH && (follow(&at, DW_AT_abstract_origin, &next) ||
					  follow(&at, DW_AT_specification, &next));
	     i++)
		at = next;
	return at;
}

const char *die_linkage_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(
		dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute)
			?: dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));
}

static int unit_language(Dwarf_Die *die)
{
	Dwarf_Die unit;

	return dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

int die_language(Dwarf_Die *die)
{
	Dwarf_Die declaration = die_declaration(die);
	int language = unit_language(&declaration);

	/* The partial units of dwz have no language. */
	return language >= 0 ? language : unit_language(die);
}

static bool is_cxx(int language)
{
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == DW_LANG_ObjC_plus_plus;
}

static void print(struct printer *p, const char *text)
{
	buffer_add_text(p->out, text);
}

/* Prints the DIE's DW_AT_type. */
static void print_type_of(struct printer *p, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die type;

	if (dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &type))
		print_type(p, &type);
	else
		print(p, "void");
}

static bool is_tagged_type_of(Dwarf_Die *die, int tag, Dwarf_Die *out)
{
	Dwarf_Die type;

	if (!follow(die, DW_AT_type, &type) || dwarf_peel_type(&type, out))
		return false;
	return dwarf_tag(out) == tag;
}

static bool is_const_method(Dwarf_Die *function)
{
	Dwarf_Die pointer, object;

	for (Dwarf_Die storage, *parameter = die_first_child(function, &storage); parameter;
	     parameter = die_next(parameter))
		if (dwarf_tag(parameter) == DW_TAG_formal_parameter)
			return dwarf_hasattr(parameter, DW_AT_artificial) &&
			       is_tagged_type_of(parameter, DW_TAG_pointer_type, &pointer) &&
			       follow(&pointer, DW_AT_type, &object) &&
			       dwarf_tag(&object) == DW_TAG_const_type;
	return false;
}

static void print_separator(struct printer *p, size_t list_start)
{
	if (p->out->size > list_start)
		print(p, ", ");
}

/* Omits top-level const and volatile, which are not part of the function's type. */
static void print_parameter(struct printer *p, Dwarf_Die *parameter)
{
	Dwarf_Die at = die_declaration(parameter), type;

	for (int i = 0;
	     i < MAX_DEPTH && follow(&at, DW_AT_type, &type) &&
	     (dwarf_tag(&type) == DW_TAG_const_type || dwarf_tag(&type) == DW_TAG_volatile_type);
	     i++)
		at = type;
	print_type_of(p, &at);
}

static void print_parameter_list(struct printer *p, Dwarf_Die *parent, size_t start, bool is_pack)
{
	for (Dwarf_Die storage, *child = die_first_child(parent, &storage); child;
	     child = die_next(child)) {
		int tag = dwarf_tag(child);

		if (tag == DW_TAG_GNU_formal_parameter_pack && !is_pack) {
			print_parameter_list(p, child, start, true);
		} else if (tag == DW_TAG_unspecified_parameters) {
			print_separator(p, start);
			print(p, "...");
		} else if (tag == DW_TAG_formal_parameter &&
			   !dwarf_hasattr_integrate(child, DW_AT_artificial)) {
			print_separator(p, start);
			print_parameter(p, child);
		}
	}
}

static void print_parameters(struct printer *p, Dwarf_Die *function)
{
	print(p, "(");
	print_parameter_list(p, function, p->out->size, false);
	print(p, ")");
}

static const char *base_type_name(Dwarf_Die *type)
{
	static const char *const spellings[][2] = {
		{ "short int", "short" },
		{ "short unsigned int", "unsigned short" },
		{ "long int", "long" },
		{ "long unsigned int", "unsigned long" },
		{ "long long int", "long long" },
		{ "long long unsigned int", "unsigned long long" },
		{ "__int128 unsigned", "unsigned __int128" },
	};
	const char *name = dwarf_diename(type) ?: "?";

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		if (!strcmp(name, spellings[i][0]))
			return spellings[i][1];
	return name;
}

/* Returns false if the value is not an integer constant, such as a function's address. */
static bool print_template_value(struct printer *p, Dwarf_Die *parameter)
{
	static const char *const suffixes[][2] = {
		{ "int", "" },	       { "unsigned int", "u" },
		{ "long", "l" },       { "unsigned long", "ul" },
		{ "long long", "ll" }, { "unsigned long long", "ull" },
	};
	Dwarf_Attribute attribute;
	Dwarf_Word value;
	Dwarf_Die type;

	if (dwarf_formudata(dwarf_attr(parameter, DW_AT_const_value, &attribute), &value))
		return false;

	const char *name =
		is_tagged_type_of(parameter, DW_TAG_base_type, &type) ? base_type_name(&type) : "";
	const char *suffix = NULL;

	if (!strcmp(name, "bool")) {
		print(p, value ? "true" : "false");
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (!strcmp(name, suffixes[i][0]))
			suffix = suffixes[i][1];
	if (!suffix) {
		print(p, "(");
		print_parameter(p, parameter);
		print(p, ")");
	}
	buffer_printf(p->out, *name == 'u' ? "%" PRIu64 "%s" : "%" PRId64 "%s", value,
		      suffix ?: "");
	return true;
}

static bool print_template_arguments(struct printer *p, Dwarf_Die *parent, size_t start,
				     bool is_pack)
{
	Dwarf_Attribute name;

	for (Dwarf_Die storage, *child = die_first_child(parent, &storage); child;
	     child = die_next(child)) {
		int tag = dwarf_tag(child);

		if (tag == DW_TAG_GNU_template_parameter_pack && !is_pack) {
			if (!print_template_arguments(p, child, start, true))
				return false;
		} else if (tag == DW_TAG_template_type_parameter) {
			print_separator(p, start);
			print_type_of(p, child);
		} else if (tag == DW_TAG_template_value_parameter) {
			print_separator(p, start);
			if (!print_template_value(p, child))
				return false;
		} else if (tag == DW_TAG_GNU_template_template_param) {
			print_separator(p, start);
			print(p, dwarf_formstring(dwarf_attr(child, DW_AT_GNU_template_name, &name))
					 ?: "?");
		}
	}
	return true;
}

/* The length of a name without its template arguments. g++ writes "operator<< <T>" with a space. */
static size_t template_name_length(const char *name)
{
	size_t length = strlen(name), depth = 0;

	if (!length || name[length - 1] != '>')
		return length;
	for (size_t i = length; i-- > 1;) {
		depth += name[i] == '>';
		if (name[i] == '<' && !--depth)
			return (i == 1 && *name == '~') || !strcmp(name, "operator<=>") ? length
											: i;
	}
	return length;
}

static size_t count_template_arguments(const char *arguments)
{
	size_t count = 1;
	int depth = 0;

	for (const char *at = arguments; *at; at++) {
		depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
		/* "<," is an empty parameter pack. */
		count += *at == ',' && depth == 1 && at[-1] != '<';
	}
	return count;
}

/*
 * Prints the unqualified name with template arguments taken from the DIE's children. The arguments
 * in DW_AT_name are ambiguous, as different lambdas all appear as "<lambda(int)>", so they are used
 * only if g++ left some arguments out of the children.
 */
static void print_own_name(struct printer *p, Dwarf_Die *die, const char *name)
{
	size_t length = template_name_length(name), start = p->out->size + length + 1;

	buffer_add(p->out, name, length);
	if (!name[length])
		return;
	print(p, "<");
	if (print_template_arguments(p, die, start, false) && p->out->size > start) {
		print(p, p->out->data[p->out->size - 1] == '>' ? " >" : ">");
		if (count_template_arguments(buffer_text(p->out) + start - 1) >=
		    count_template_arguments(name + length))
			return;
	}
	p->out->size = start - 1;
	print(p, name + length);
}

static void print_unnamed_type(struct printer *p, Dwarf_Die *type)
{
	Dwarf_Die call;

	if (die_is_lambda(type, &call)) {
		print(p, "{lambda");
		print_parameters(p, &call);
	} else {
		print(p, "{unnamed type");
	}
	buffer_printf(p->out, "#%u}", scope_index_number(p->scopes, type));
}

/* Whether the function has an unmangled symbol, as main and extern "C" functions do. */
static bool has_c_linkage(Dwarf_Die *function)
{
	return dwarf_hasattr_integrate(function, DW_AT_external) && !die_linkage_name(function);
}

/* `die` is a declaration. */
static void print_scoped_name(struct printer *p, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);
	int tag = dwarf_tag(die);
	Dwarf_Die parent;
	bool has_parent = scope_index_parent(p->scopes, die, &parent);

	if (has_parent) {
		print_name(p, &parent);
		print(p, "::");
	}
	if (name && text_ends_with(name, " __va_list_tag"))
		print(p, "__va_list_tag"); /* g++ calls it "typedef __va_list_tag __va_list_tag" */
	else if (name)
		print_own_name(p, die, name);
	else if (tag == DW_TAG_namespace)
		print(p, "(anonymous namespace)");
	else
		print_unnamed_type(p, die);
	if (tag != DW_TAG_subprogram || !scope_index_has_types(p->scopes, die) ||
	    (!has_parent && has_c_linkage(die) && name && !strchr(name, '<')))
		return;
	print_parameters(p, die);
	if (is_const_method(die))
		print(p, " const");
}

static bool enter(struct printer *p)
{
	if (p->depth == MAX_DEPTH || p->visits == MAX_VISITS) {
		print(p, "?");
		return false;
	}
	p->depth++;
	p->visits++;
	return true;
}

static void print_name(struct printer *p, Dwarf_Die *die)
{
	const char *linkage_name = die_linkage_name(die);
	Dwarf_Die declaration = die_declaration(die), in_type_unit;

	if (!enter(p))
		return;
	if (follow(&declaration, DW_AT_signature, &in_type_unit))
		print_name(p, &in_type_unit);
	else if (linkage_name && dwarf_tag(&declaration) == DW_TAG_subprogram)
		demangle(p->out, linkage_name);
	else if (linkage_name && !dwarf_diename(die) && *linkage_name != '<')
		demangle_type(p->out, linkage_name); /* typedef struct { ... } name; */
	else
		print_scoped_name(p, &declaration);
	p->depth--;
}

static void print_dimensions(struct printer *p, Dwarf_Die *array)
{
	Dwarf_Attribute attribute;
	Dwarf_Word last;

	print(p, " ");
	for (Dwarf_Die storage, *range = die_first_child(array, &storage); range;
	     range = die_next(range)) {
		if (dwarf_formudata(dwarf_attr(range, DW_AT_upper_bound, &attribute), &last))
			print(p, "[]");
		else
			buffer_printf(p->out, "[%" PRIu64 "]", last + 1);
	}
}

static void print_pointer(struct printer *p, Dwarf_Die *pointer, const char *sign)
{
	Dwarf_Die target;

	if (is_tagged_type_of(pointer, DW_TAG_subroutine_type, &target)) {
		print_type_of(p, &target);
		buffer_printf(p->out, " (%s)", sign);
		print_parameters(p, &target);
	} else if (is_tagged_type_of(pointer, DW_TAG_array_type, &target)) {
		print_type_of(p, &target);
		buffer_printf(p->out, " (%s)", sign);
		print_dimensions(p, &target);
	} else {
		print_type_of(p, pointer);
		print(p, sign);
	}
}

static void print_member_pointer(struct printer *p, Dwarf_Die *pointer)
{
	Dwarf_Die owner, method;
	bool is_method = is_tagged_type_of(pointer, DW_TAG_subroutine_type, &method);

	print_type_of(p, is_method ? &method : pointer);
	print(p, is_method ? " (" : " ");
	if (follow(pointer, DW_AT_containing_type, &owner))
		print_type(p, &owner);
	print(p, is_method ? "::*)" : "::*");
	if (is_method)
		print_parameters(p, &method);
	if (is_method && is_const_method(&method))
		print(p, " const");
}

static void print_type(struct printer *p, Dwarf_Die *type)
{
	if (!enter(p))
		return;
	switch (dwarf_tag(type)) {
	case DW_TAG_base_type:
	case DW_TAG_unspecified_type:
		print(p, base_type_name(type));
		break;
	case DW_TAG_typedef:
	case DW_TAG_restrict_type:
		print_type_of(p, type);
		break;
	case DW_TAG_const_type:
	case DW_TAG_volatile_type:
		print_type_of(p, type);
		print(p, dwarf_tag(type) == DW_TAG_const_type ? " const" : " volatile");
		break;
	case DW_TAG_pointer_type:
		print_pointer(p, type, "*");
		break;
	case DW_TAG_reference_type:
		print_pointer(p, type, "&");
		break;
	case DW_TAG_rvalue_reference_type:
		print_pointer(p, type, "&&");
		break;
	case DW_TAG_ptr_to_member_type:
		print_member_pointer(p, type);
		break;
	case DW_TAG_array_type:
		print_type_of(p, type);
		print_dimensions(p, type);
		break;
	case DW_TAG_subroutine_type:
		print_type_of(p, type);
		print(p, " ");
		print_parameters(p, type);
		break;
	default:
		print_name(p, type);
	}
	p->depth--;
}

bool function_needs_qualifying(struct scope_index *scopes, Dwarf_Die *function)
{
	Dwarf_Die declaration = die_declaration(function), parent;
	const char *name = dwarf_diename(function);

	if (!name || die_linkage_name(function) || !is_cxx(die_language(function)))
		return false;
	return !has_c_linkage(function) || strchr(name, '<') ||
	       (scope_index_parent(scopes, &declaration, &parent) &&
		dwarf_tag(&parent) != DW_TAG_namespace);
}

void function_qualify(struct buffer *out, struct scope_index *scopes, Dwarf_Die *function)
{
	print_name(&(struct printer){ .out = out, .scopes = scopes }, function);
}
