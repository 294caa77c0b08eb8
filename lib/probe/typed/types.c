#include "lib/probe/typed/types.h"

#include "lib/base/text.h"
#include "lib/symbol/scopes.h"

#include <dwarf.h>

/* Damaged debug info may have cycles, so every walk has a limit. */
enum {
	MAX_NESTING = 10,
	MAX_VISITS = 20000,
	MAX_LISTED_MEMBERS = 200,
	LARGEST_STRING_TYPE = 32,
};

static bool follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *out)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), out);
}

static uint64_t number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value = 0;

	dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value);
	return value;
}

bool type_of(Dwarf_Die *die, Dwarf_Die *out)
{
	Dwarf_Die named;

	if (!follow(die, DW_AT_type, &named) || dwarf_peel_type(&named, out))
		return false;
	if (follow(out, DW_AT_signature, &named))
		*out = named;
	return true;
}

Dwarf_Die die_origin(const Dwarf_Die *die)
{
	Dwarf_Die origin = *die, next;
	Dwarf_Attribute attribute;

	for (int i = 0;
	     i < MAX_NESTING &&
	     dwarf_formref_die(dwarf_attr(&origin, DW_AT_abstract_origin, &attribute), &next);
	     i++)
		origin = next;
	return origin;
}

uint64_t type_size(Dwarf_Die *type)
{
	Dwarf_Word size;

	return dwarf_aggregate_size(type, &size) ? 0 : size;
}

bool type_is_aggregate(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool type_is_pointer(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	       tag == DW_TAG_rvalue_reference_type;
}

bool type_is_float(Dwarf_Die *type)
{
	uint64_t encoding = number_of(type, DW_AT_encoding);

	return encoding == DW_ATE_float || encoding == DW_ATE_complex_float;
}

static bool has_name(Dwarf_Die *die, const char *name)
{
	return !strcmp(dwarf_diename(die) ?: "", name);
}

/* Appends the namespaces that the type is in, innermost first. */
static void add_scopes(struct buffer *out, struct scope_index *scopes, Dwarf_Die die)
{
	for (int i = 0; i < MAX_NESTING && scope_index_parent(scopes, &die, &die); i++)
		buffer_printf(out, "%s ", dwarf_diename(&die) ?: "");
}

struct definition_search {
	Dwarf_Die declared, found;
	struct scope_index scopes;
	struct buffer wanted_scopes;
	bool is_found, is_ambiguous;
};

static void find_definitions(struct definition_search *s, Dwarf_Die *parent, int depth)
{
	const char *name = dwarf_diename(&s->declared);

	for (Dwarf_Die storage, *die = die_first_child(parent, &storage); die;
	     die = die_next(die)) {
		if (dwarf_tag(die) == DW_TAG_namespace && depth < MAX_NESTING)
			find_definitions(s, die, depth + 1);
		if (!type_is_aggregate(die) || dwarf_hasattr(die, DW_AT_declaration) ||
		    !has_name(die, name))
			continue;

		SCOPED(buffer_release) struct buffer scopes = { 0 };

		if (depth)
			add_scopes(&scopes, &s->scopes, *die);
		if (!bytes_equal(buffer_bytes(&scopes), buffer_bytes(&s->wanted_scopes)))
			continue;
		/* Two C files may each have a structure of their own by that name. */
		s->is_ambiguous |=
			s->is_found &&
			(dwarf_bytesize(die) != dwarf_bytesize(&s->found) ||
			 number_of(die, DW_AT_decl_line) != number_of(&s->found, DW_AT_decl_line));
		s->found = *die;
		s->is_found = true;
	}
}

bool type_complete(Dwarf_Die *type)
{
	struct definition_search s = { .declared = *type };
	Dwarf_Die root;

	if (!dwarf_hasattr(type, DW_AT_declaration))
		return true;
	add_scopes(&s.wanted_scopes, &s.scopes, *type);
	for (Dwarf_CU *unit = NULL;
	     dwarf_diename(type) &&
	     !dwarf_get_units(dwarf_cu_getdwarf(type->cu), unit, &unit, NULL, NULL, &root, NULL);)
		find_definitions(&s, &root, 0);
	scope_index_release(&s.scopes);
	buffer_release(&s.wanted_scopes);
	if (s.is_found && !s.is_ambiguous)
		*type = s.found;
	return s.is_found && !s.is_ambiguous;
}

/* False for a static member, and for a virtual base, whose offset is computed at run time. */
static bool read_member(Dwarf_Die *die, uint64_t base, struct member *out)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset = 0;
	int tag = dwarf_tag(die);

	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
	    dwarf_hasattr(die, DW_AT_declaration) ||
	    (dwarf_attr(die, DW_AT_data_member_location, &attribute) &&
	     dwarf_formudata(&attribute, &offset)) ||
	    !type_of(die, &out->type))
		return false;

	uint64_t bits = number_of(die, DW_AT_data_bit_offset);

	out->bit_size = number_of(die, DW_AT_bit_size);
	/* Before DWARF 4, the bits were counted from the top of their storage unit. */
	if (dwarf_hasattr(die, DW_AT_bit_offset))
		bits = 8 * (number_of(die, DW_AT_byte_size) ?: type_size(&out->type)) -
		       number_of(die, DW_AT_bit_offset) - out->bit_size;
	out->offset = base + offset + bits / 8;
	out->bit_offset = bits % 8;
	return true;
}

struct member_walk {
	/* Returns whether to go into the member. Bases and anonymous ones are always entered. */
	bool (*visit)(struct member_walk *walk, const char *name, struct member *member);
	size_t visits;
};

static void walk_members(struct member_walk *walk, Dwarf_Die *aggregate, uint64_t base, int depth)
{
	/* Its own members come first, since they hide those of its bases. */
	for (int pass = 0; pass < 2 && depth < MAX_NESTING; pass++) {
		for (Dwarf_Die storage, *die = die_first_child(aggregate, &storage);
		     die && walk->visits < MAX_VISITS; die = die_next(die), walk->visits++) {
			const char *name = dwarf_diename(die);
			struct member member;

			if (pass == !name && read_member(die, base, &member) &&
			    (!name || walk->visit(walk, name, &member)) &&
			    type_is_aggregate(&member.type) && type_complete(&member.type))
				walk_members(walk, &member.type, member.offset, depth + 1);
		}
	}
}

struct member_search {
	struct member_walk walk;
	const char *name;
	struct member *found; /* NULL once it has been filled in */
};

static bool visit_for_name(struct member_walk *walk, const char *name, struct member *member)
{
	struct member_search *search = CONTAINER_OF(walk, struct member_search, walk);

	if (search->found && !strcmp(name, search->name))
		*MOVE(search->found) = *member;
	return false;
}

bool type_find_member(Dwarf_Die *aggregate, const char *name, struct member *out)
{
	struct member_search search = { { visit_for_name, 0 }, name, out };

	walk_members(&search.walk, aggregate, 0, 0);
	return !search.found;
}

struct member_list {
	struct member_walk walk;
	struct buffer *text;
	size_t count;
};

static bool visit_for_list(struct member_walk *walk, const char *name, struct member *member UNUSED)
{
	struct member_list *list = CONTAINER_OF(walk, struct member_list, walk);

	if (list->count <= MAX_LISTED_MEMBERS)
		buffer_printf(list->text, "%s%s", list->count ? ", " : "",
			      list->count < MAX_LISTED_MEMBERS ? name : "...");
	list->count++;
	return false;
}

void type_list_members(Dwarf_Die *aggregate, struct buffer *out)
{
	struct member_list list = { { visit_for_list, 0 }, out, 0 };

	walk_members(&list.walk, aggregate, 0, 0);
}

static bool is_listed(const char *words, const char *name)
{
	SCOPED(drop_memory) char *word = xasprintf(" %s ", name);

	return strstr(words, word);
}

static bool is_byte(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_base_type && dwarf_bytesize(type) == 1 &&
	       number_of(type, DW_AT_encoding) != DW_ATE_boolean;
}

struct string_search {
	struct member_walk walk;
	struct counted_string found;
	size_t pointers, lengths;
	bool has_other_pointer;
};

static bool visit_for_string(struct member_walk *walk, const char *name, struct member *member)
{
	struct string_search *s = CONTAINER_OF(walk, struct string_search, walk);
	Dwarf_Die target;

	if (type_is_pointer(&member->type)) {
		s->has_other_pointer |=
			!type_of(&member->type, &target) || !is_byte(&target) ||
			!is_listed(
				" data data_ data_ptr ptr ptr_ pointer p s str string text buf base bytes chars array _M_p _M_str __data_ ",
				name);
		s->found.pointer_offset = member->offset;
		s->pointers++;
	} else if (dwarf_tag(&member->type) == DW_TAG_base_type && !member->bit_size &&
		   is_listed(" len len_ length length_ size size_ _M_len _M_string_length __size_ ",
			     name)) {
		s->found.length_offset = member->offset;
		s->found.length_size = type_size(&member->type);
		s->lengths++;
	}
	return true;
}

/* clang leaves the definition of std::string to libstdc++'s own debug info. Its layout is ABI. */
static bool is_libstdcxx_string(Dwarf_Die *type)
{
	SCOPED(scope_index_release) struct scope_index scopes = { 0 };
	Dwarf_Die parent;

	return text_starts_with(dwarf_diename(type) ?: "",
				"basic_string<char, std::char_traits<char>, std::allocator<") &&
	       scope_index_parent(&scopes, type, &parent) && has_name(&parent, "__cxx11");
}

bool type_is_counted_string(Dwarf_Die *type, struct counted_string *out)
{
	struct string_search s = { .walk = { visit_for_string, 0 } };
	const char *name = dwarf_diename(type) ?: "";

	if (is_libstdcxx_string(type)) {
		*out = (struct counted_string){ 0, 8, 8 };
		return true;
	}
	/* libc++ keeps short text inside the object, and only a Rust Vec<u8> holds bytes. */
	if (!type_is_aggregate(type) || dwarf_tag(type) == DW_TAG_union_type ||
	    type_size(type) > LARGEST_STRING_TYPE || text_starts_with(name, "basic_string<") ||
	    (text_starts_with(name, "Vec<") && !text_starts_with(name, "Vec<u8,")))
		return false;
	walk_members(&s.walk, type, 0, 0);
	*out = s.found;
	return s.pointers == 1 && s.lengths == 1 && !s.has_other_pointer && out->length_size &&
	       out->length_size <= 8;
}

struct value_type type_natural_form(Dwarf_Die *type)
{
	uint32_t size = MIN(type_size(type), LONGEST_PROBE_STRING);
	uint64_t encoding = number_of(type, DW_AT_encoding);
	Dwarf_Die target;
	bool has_target = type_of(type, &target);
	bool has_text = has_target && is_byte(&target) && has_name(&target, "char");

	if (type_is_pointer(type))
		return (struct value_type){ has_text ? FORM_STRING
					    : has_target && dwarf_tag(&target) ==
								    DW_TAG_subroutine_type
						    ? FORM_SYMBOL
						    : FORM_HEX,
					    8 };
	if (dwarf_tag(type) == DW_TAG_array_type)
		return (struct value_type){ has_text && size > 1 ? FORM_CHARS : FORM_NATURAL,
					    size };
	if (dwarf_tag(type) == DW_TAG_enumeration_type)
		encoding = has_target ? number_of(&target, DW_AT_encoding) : DW_ATE_signed;
	if (!encoding || !size || size > 8 || (size & (size - 1)) ||
	    encoding == DW_ATE_complex_float || (encoding == DW_ATE_float && size < 4))
		return (struct value_type){ 0 };
	return (struct value_type){ encoding == DW_ATE_float ? FORM_FLOAT
				    : encoding == DW_ATE_signed || encoding == DW_ATE_signed_char
					    ? FORM_SIGNED
					    : FORM_UNSIGNED,
				    size };
}

static void add_name(struct buffer *out, Dwarf_Die *owner, int depth)
{
	Dwarf_Die type;

	if (depth == MAX_NESTING || !follow(owner, DW_AT_type, &type)) {
		buffer_add_text(out, "void");
		return;
	}

	int tag = dwarf_tag(&type);

	if (dwarf_diename(&type) || type_is_aggregate(&type) || tag == DW_TAG_enumeration_type) {
		buffer_add_text(out, dwarf_diename(&type) ?: "(unnamed)");
		return;
	}
	buffer_add_text(out, tag == DW_TAG_const_type && depth ? "const " : "");
	add_name(out, &type, depth + 1);
	buffer_add_text(out, tag == DW_TAG_pointer_type
				     ? (text_ends_with(buffer_text(out), "*") ? "*" : " *")
			     : type_is_pointer(&type)	     ? " &"
			     : tag == DW_TAG_array_type	     ? "[]"
			     : tag == DW_TAG_subroutine_type ? "()"
							     : "");
}

void type_add_name(struct buffer *out, Dwarf_Die *die)
{
	add_name(out, die, 0);
}
