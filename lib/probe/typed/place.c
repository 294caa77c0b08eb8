#include "lib/probe/typed/place.h"

#include "lib/arch/host.h"
#include "lib/probe/typed/types.h"
#include "lib/symbol/scopes.h"

#include <dwarf.h>

enum {
	LARGEST_IN_REGISTERS = 16
};

/* What a DWARF expression has computed so far: the route's value, plus `sum`. */
struct evaluation {
	const struct program_point *point;
	Dwarf_Attribute *attribute;
	struct route route;
	int64_t sum;
	bool is_value; /* rather than the value's address */
};

static bool is_arm64(const struct program_point *point)
{
	return point->image->object->file->header.e_machine == EM_AARCH64;
}

static struct route route_from(const char *reg)
{
	struct route route = { .base = { .kind = OPERAND_REGISTER, .size = 8 } };

	snprintf(route.base.reg, sizeof(route.base.reg), "%s", reg);
	return route;
}

static bool set_register(struct evaluation *e, uint64_t number, int64_t sum)
{
	static const char *const x86[] = { "ax", "dx", "cx", "bx", "si", "di", "bp", "sp" };
	char name[8];

	if (number >= (is_arm64(e->point) ? 32 : 16))
		return false;
	snprintf(name, sizeof(name), "%c%u", is_arm64(e->point) ? 'x' : 'r', (uint8_t)number);
	e->route = route_from(number == 31			  ? "sp"
			      : !is_arm64(e->point) && number < 8 ? x86[number]
								  : name);
	e->sum = sum;
	return true;
}

static bool set_constant(struct evaluation *e, uint64_t value)
{
	e->route = (struct route){
		.base = { .kind = OPERAND_CONSTANT, .size = 8, .offset = (int64_t)value }
	};
	e->sum = 0;
	return true;
}

/* The load bias is unknown, but a variable is at a fixed distance from the probe. */
static bool set_address(struct evaluation *e, uint64_t elf_addr)
{
	e->route = route_from(is_arm64(e->point) ? "pc" : "ip");
	e->sum = (int64_t)(elf_addr - e->point->elf_addr);
	return elf_addr;
}

static bool route_load(struct route *route, int64_t offset)
{
	if (route->depth == DEEPEST_DEREFERENCE || route->shift ||
	    route->base.kind != OPERAND_REGISTER)
		return false;
	route->offsets[route->depth++] = offset;
	return true;
}

static bool set_cfa(struct evaluation *e)
{
	struct image *image = e->point->image;
	SCOPED(drop_memory) Dwarf_Frame *frame = NULL;
	Dwarf_Op *ops;
	size_t count;

	if (e->point->is_entry)
		return set_register(e, HOST_DWARF_SP, HOST_CALL_FRAME_SIZE);
	image->cfi = image->cfi ?: dwarf_getcfi_elf(image->object->file->elf);
	if (dwarf_cfi_addrframe(image->cfi, e->point->elf_addr, &frame) &&
	    dwarf_cfi_addrframe(dwarf_getcfi(object_dwarf(image->object)), e->point->elf_addr,
				&frame))
		return false;
	return !dwarf_frame_cfa(frame, &ops, &count) && count == 1 && ops->atom == DW_OP_bregx &&
	       set_register(e, ops->number, (int64_t)ops->number2);
}

/* Handles the operations that name a register, with or without an offset. */
static bool take_register(struct evaluation *e, const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
		return set_register(e, op->atom - DW_OP_reg0, 0);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return set_register(e, op->atom - DW_OP_breg0, (int64_t)op->number);
	return (op->atom == DW_OP_regx || op->atom == DW_OP_bregx) &&
	       set_register(e, op->number, op->atom == DW_OP_bregx ? (int64_t)op->number2 : 0);
}

static bool set_frame_base(struct evaluation *e, int64_t offset)
{
	Dwarf_Die function = e->point->function;
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_getlocation_addr(dwarf_attr(&function, DW_AT_frame_base, &attribute),
				   e->point->elf_addr, &ops, &count, 1) != 1 ||
	    count != 1)
		return false;
	/* At the entry, a frame register is still the caller's, and the frame is yet to be filled.
	 */
	if (e->point->is_entry && (ops->atom != DW_OP_call_frame_cfa || offset < 0))
		return false;
	if (!(ops->atom == DW_OP_call_frame_cfa ? set_cfa(e) : take_register(e, ops)))
		return false;
	e->sum += offset;
	return true;
}

static bool take_entry_value(struct evaluation *e, const Dwarf_Op *op)
{
	Dwarf_Attribute inner;
	Dwarf_Op *ops;
	size_t count;

	return e->point->is_entry && !dwarf_getlocation_attr(e->attribute, op, &inner) &&
	       !dwarf_getlocation(&inner, &ops, &count) && count == 1 && take_register(e, ops);
}

/* The operation that an expression starts with. No later one may push a second value. */
static bool take_first(struct evaluation *e, const Dwarf_Op *op)
{
	Dwarf_Attribute inner;
	Dwarf_Addr addr;

	switch (op->atom) {
	case DW_OP_reg0 ... DW_OP_reg31:
	case DW_OP_regx:
		e->is_value = true;
		return take_register(e, op);
	case DW_OP_lit0 ... DW_OP_lit31:
		return set_constant(e, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return set_constant(e, op->number);
	case DW_OP_addr:
		return set_address(e, op->number);
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return !dwarf_getlocation_attr(e->attribute, op, &inner) &&
		       !dwarf_formaddr(&inner, &addr) && set_address(e, addr);
	case DW_OP_fbreg:
		return set_frame_base(e, (int64_t)op->number);
	case DW_OP_call_frame_cfa:
		return set_cfa(e);
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return take_entry_value(e, op);
	default:
		return take_register(e, op);
	}
}

static bool evaluate(struct evaluation *e, const Dwarf_Op *op, const Dwarf_Op *end)
{
	if (op == end || !take_first(e, op))
		return false;
	while (++op < end) {
		if (op->atom == DW_OP_stack_value)
			e->is_value = true;
		else if (op->atom == DW_OP_plus_uconst)
			e->sum = (int64_t)(e->sum + op->number);
		else if (op->atom == DW_OP_deref && route_load(&e->route, e->sum))
			e->sum = 0;
		else
			return false;
	}
	return e->is_value ? !e->sum : route_load(&e->route, e->sum);
}

static struct place place_of_route(struct route route)
{
	return (struct place){ .count = 1, .pieces = { { .size = UINT64_MAX, .route = route } } };
}

static bool read_location(const struct program_point *point, Dwarf_Attribute *attribute,
			  struct place *out)
{
	uint64_t start = 0;
	Dwarf_Op *ops;
	size_t count;

	*out = (struct place){ 0 };
	if (dwarf_getlocation_addr(attribute, point->elf_addr, &ops, &count, 1) != 1)
		return false;
	for (size_t first = 0, end; first < count && out->count < MAX_PIECES; first = end + 1) {
		struct evaluation e = { .point = point, .attribute = attribute };

		for (end = first; end < count && ops[end].atom != DW_OP_piece;)
			if (ops[end++].atom == DW_OP_bit_piece)
				return out->count;

		uint64_t size = end < count ? ops[end].number : UINT64_MAX;

		if (evaluate(&e, ops + first, ops + end))
			out->pieces[out->count++] = (struct piece){ start, size, e.route };
		start += size;
	}
	return out->count;
}

struct place place_in_register(const char *name)
{
	return place_of_route(route_from(name));
}

struct place place_at_address(const struct program_point *point, uint64_t elf_addr)
{
	struct evaluation e = { .point = point };

	set_address(&e, elf_addr);
	route_load(&e.route, e.sum);
	return place_of_route(e.route);
}

/* Appends the registers of the C ABI's integer arguments, by their names in uprobe_events. */
static void list_argument_registers(const struct program_point *point, string_vec *out)
{
	SCOPED(drop_vec) sdt_operands operands = { 0 };
	SCOPED(string_vec_release) string_vec names = { 0 };

	string_vec_split(&names, HOST_C_ARGUMENTS, " ");
	vec_for(name, &names) {
		SCOPED(drop_memory) char *text = xasprintf("8@%s", *name);

		sdt_operands_parse(&operands, text, point->image->object->file->header.e_machine);
		vec_push(out, xstrdup(vec_last(&operands).reg));
	}
}

/* How many registers the address of a returned structure takes, or -1 if that is not known. */
static int count_hidden_arguments(const struct program_point *point)
{
	Dwarf_Die function = point->function, type, unit;

	if (!type_of(&function, &type) || !type_is_aggregate(&type) || is_arm64(point))
		return 0;
	if (dwarf_bytesize(&type) > LARGEST_IN_REGISTERS)
		return 1;

	/* A small C++ class is returned in memory too if it has a destructor, which may not show.
	 */
	int language = dwarf_srclang(dwarf_diecu(&function, &unit, NULL, NULL));

	return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
			       language == DW_LANG_C11
		       ? 0
		       : -1;
}

/*
 * Without optimisation, debug info gives a parameter's place only from the end of the prologue. So
 * this counts the integers before it, and gives up at a structure that is passed by value.
 */
static bool place_by_abi(const struct program_point *point, Dwarf_Die *parameter, struct place *out)
{
	SCOPED(string_vec_release) string_vec registers = { 0 };
	Dwarf_Die function = die_origin(&point->function), wanted = die_origin(parameter), type;
	int number = count_hidden_arguments(point);

	list_argument_registers(point, &registers);
	for (Dwarf_Die storage, *die = die_first_child(&function, &storage); die && number >= 0;
	     die = die_next(die)) {
		if (dwarf_tag(die) != DW_TAG_formal_parameter)
			continue;
		if (!type_of(die, &type) || type_is_aggregate(&type) || type_size(&type) > 8)
			return false;
		if (die->addr != wanted.addr) {
			number += !type_is_float(&type);
			continue;
		}
		if (type_is_float(&type) || (size_t)number >= registers.count)
			return false;
		*out = place_in_register(registers.items[number]);
		return true;
	}
	return false;
}

/* Whether a location that claims to hold in the whole function does so before its prologue. */
static bool holds_at_entry(const struct program_point *point, const struct place *place)
{
	SCOPED(string_vec_release) string_vec registers = { 0 };

	list_argument_registers(point, &registers);
	for (const struct piece *piece = place->pieces; piece < place->pieces + place->count;
	     piece++) {
		const struct sdt_operand *base = &piece->route.base;

		if (base->kind == OPERAND_REGISTER && strcmp(base->reg, "sp") != 0 &&
		    !string_vec_contains(&registers, base->reg))
			return false;
	}
	return true;
}

bool place_of_variable(const struct program_point *point, Dwarf_Die *variable, struct place *out)
{
	Dwarf_Attribute storage, *attribute = dwarf_attr(variable, DW_AT_location, &storage);
	bool is_incoming = point->is_entry && dwarf_tag(variable) == DW_TAG_formal_parameter;
	struct evaluation e = { .point = point };
	Dwarf_Block block;
	Dwarf_Word value;

	if (is_incoming && point->follows_abi && place_by_abi(point, variable, out))
		return true;
	if (attribute && is_incoming && !dwarf_formblock(attribute, &block)) {
		Dwarf_Op *ops;
		size_t count;

		/* An offset from the stack pointer would be from its value after the prologue. */
		return !dwarf_getlocation(attribute, &ops, &count) && count &&
		       ops->atom != DW_OP_breg0 + HOST_DWARF_SP &&
		       read_location(point, attribute, out) && holds_at_entry(point, out);
	}
	if (attribute)
		return read_location(point, attribute, out);
	if (dwarf_formudata(dwarf_attr_integrate(variable, DW_AT_const_value, &storage), &value))
		return false;
	set_constant(&e, value);
	*out = place_of_route(e.route);
	return true;
}

bool place_route(const struct place *place, uint64_t size, struct route *out)
{
	for (const struct piece *piece = place->pieces; piece < place->pieces + place->count;
	     piece++) {
		uint64_t offset = place->offset - piece->start;

		if (piece->size != UINT64_MAX &&
		    (offset >= piece->size || size > piece->size - offset))
			continue;
		*out = piece->route;
		if (out->depth) {
			out->offsets[out->depth - 1] =
				(int64_t)(out->offsets[out->depth - 1] + offset);
			return true;
		}
		out->shift = offset;
		return offset < 8 && size <= 8 - offset;
	}
	return false;
}

bool place_follow(struct place *place, int64_t offset)
{
	struct route route;

	if (!place_route(place, sizeof(uint64_t), &route) || !route_load(&route, offset))
		return false;
	*place = place_of_route(route);
	return true;
}
