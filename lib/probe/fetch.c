#include "lib/probe/fetch.h"

#include "lib/base/text.h"

#include <ctype.h>
#include <elf.h>
#include <inttypes.h>

enum {
	LONG_STRING_PREFIX = 128,
	LARGEST_ARRAY = 64 * 8,
	LONGEST_FIELD_NAME = 30,
	/* The kernel allows 63, with the type and one more dereference. */
	LONGEST_EXPRESSION = 48,
};

/* A fetch argument for uprobe_events, such as "+8(%di)", while it is being built. */
struct access {
	struct buffer text;
	unsigned int derefs;
	bool may_fail;
};

static void access_release(struct access *access)
{
	buffer_release(&access->text);
}

static void access_follow(struct access *access, int64_t offset, bool may_fail)
{
	struct buffer outer = { 0 };

	buffer_printf(&outer, "%+" PRId64 "(%s)", offset, buffer_text(&access->text));
	buffer_release(&access->text);
	access->text = outer;
	access->derefs++;
	access->may_fail |= may_fail;
}

static bool access_operand(struct access *access, const struct sdt_operand *operand,
			   const struct fetch_request *request)
{
	uint64_t symbol = 0;

	if (operand->kind == OPERAND_UNREADABLE ||
	    (*operand->symbol && !request->find_symbol(request->context, operand->symbol, &symbol)))
		return false;

	uint64_t number =
		(operand->offset + symbol) & (operand->is_page_offset ? 0xfff : UINT64_MAX);

	if (operand->kind == OPERAND_CONSTANT) {
		buffer_printf(&access->text, "\\%" PRId64, (int64_t)number);
	} else if (*operand->reg) {
		buffer_printf(&access->text, "%%%s", operand->reg);
	} else {
		/*
		 * The load bias is unknown, but the variable is at a fixed distance from the probe.
		 */
		buffer_add_text(&access->text, request->machine == EM_AARCH64 ? "%pc" : "%ip");
		number -= request->site_addr;
		if (!symbol)
			return false;
	}
	if (operand->kind == OPERAND_MEMORY)
		access_follow(access, (int64_t)number,
			      *operand->reg && strcmp(operand->reg, "sp") != 0);
	return true;
}

/* --filter refers to a field by name, so use the user's key if the kernel accepts it as a name. */
static char *field_name(const char *key, size_t position)
{
	bool is_plain = isalpha((unsigned char)*key) && strlen(key) <= LONGEST_FIELD_NAME &&
			!text_starts_with(key, "common_");

	for (const char *s = key; *s; s++)
		is_plain &= isalnum((unsigned char)*s) || *s == '_';
	return is_plain ? xstrdup(key) : xasprintf("_f%zu", position);
}

static uint32_t add_field(struct fetch_plan *plan, const char *key, char *expression, char *type)
{
	vec_push(&plan->fields,
		 (struct fetch_field){ field_name(key, plan->fields.count), expression, type,
				       .is_string = !strcmp(type, "ustring") });
	return plan->fields.count;
}

static uint32_t add_check(struct fetch_plan *plan, const char *expression)
{
	vec_push(&plan->checks,
		 (struct fetch_field){ xasprintf("_c%zu", plan->checks.count), xstrdup(expression),
				       xstrdup("ustring"), .is_string = true });
	return plan->checks.count;
}

/* Fetches `count` bytes at `offset` from `pointer`, as consecutive x64[] fields. */
static void add_bytes(struct fetch_plan *plan, struct fetch_argument *argument, const char *pointer,
		      int64_t offset, uint32_t count)
{
	argument->first_bytes = plan->fields.count + 1;
	argument->byte_count = count;
	for (uint32_t at = 0; at < count; at += LARGEST_ARRAY)
		add_field(plan, "", xasprintf("%+" PRId64 "(%s)", offset + at, pointer),
			  xasprintf("x64[%u]", (MIN(count - at, LARGEST_ARRAY) + 7) / 8));
}

/* The type with which the kernel takes some bits out of a word. `*size` becomes that word's. */
static char *bit_field_type(uint32_t bit_offset, uint32_t bit_size, uint8_t *size)
{
	for (*size = 1; 8U * *size < bit_offset + bit_size;)
		*size *= 2;
	return xasprintf("b%u@%u/%u", bit_size, bit_offset, 8 * *size);
}

/* `type` is allocated, or NULL for the argument's own. */
static void add_value(struct fetch_plan *plan, struct fetch_argument *argument,
		      struct access *access, const char *key, char *type)
{
	const char *text = buffer_text(&access->text);

	argument->is_deep = access->derefs > 1;
	argument->value = add_field(
		plan, key, xstrdup(text),
		type ?: xasprintf("%c%d", argument->is_signed ? 's' : 'u', 8 * argument->size));
	if (access->may_fail)
		argument->check = add_check(plan, text);
}

static void add_string(struct fetch_plan *plan, struct fetch_argument *argument,
		       struct access *access)
{
	add_value(plan, argument, access, "", NULL);
	add_bytes(plan, argument, buffer_text(&access->text), 0, LONG_STRING_PREFIX);
	argument->text =
		add_field(plan, argument->key, xasprintf("+0(%s)", buffer_text(&access->text)),
			  xstrdup("ustring"));
}

/* Fetches a char[N]: at the last +OFFSET() if there is one, else where the argument points. */
static void add_chars(struct fetch_plan *plan, struct fetch_argument *argument,
		      struct access *access, int64_t offset)
{
	add_bytes(plan, argument, buffer_text(&access->text), offset, argument->type.size);
	access_follow(access, offset, true);
	argument->is_deep = access->derefs > 1;
	argument->check = add_check(plan, buffer_text(&access->text));
}

static void choose_type(struct fetch_argument *argument, const struct argument_spec *spec,
			const struct sdt_operand *operand, uint8_t word_size)
{
	struct value_type natural = { operand->is_float	   ? FORM_FLOAT
				      : operand->is_signed ? FORM_SIGNED
							   : FORM_UNSIGNED,
				      operand->size };

	argument->type = spec->type.form ? spec->type
			 : spec->depth	 ? (struct value_type){ FORM_UNSIGNED, word_size }
					 : natural;
	if (argument->type.form == FORM_STRING || argument->type.form == FORM_DEMANGLE ||
	    argument->type.form == FORM_SYMBOL)
		argument->type.size = word_size;
	/* An operand is fetched with its own size and sign, even if it is shown as a wider type. */
	if (!spec->depth && operand->size < argument->type.size) {
		argument->size = operand->size;
		argument->is_signed = operand->is_signed;
	} else {
		argument->size = MIN(argument->type.size, 8);
		argument->is_signed = argument->type.form == FORM_SIGNED;
	}
}

/* In Go and Rust, a string's length is in the register or the word after its pointer. */
static struct argument_spec next_word(struct argument_spec spec)
{
	if (spec.depth)
		spec.offsets[spec.depth - 1] += sizeof(uint64_t);
	else
		spec.number++;
	spec.type = (struct value_type){ FORM_UNSIGNED, sizeof(uint64_t) };
	return spec;
}

static void add_length(struct fetch_plan *plan, struct fetch_argument *argument,
		       const struct fetch_request *request, struct argument_spec spec)
{
	SCOPED(access_release) struct access access = { 0 };

	if (spec.number > request->operands->count ||
	    !access_operand(&access, &request->operands->items[spec.number - 1], request))
		return;
	for (uint32_t i = 0; i < spec.depth; i++)
		access_follow(&access, spec.offsets[i], true);
	argument->length =
		add_field(plan, "", xstrdup(buffer_text(&access.text)),
			  spec.type.size == sizeof(uint64_t)
				  ? xstrdup("u64")
				  : xasprintf("b%u@%u/64", 8 * spec.type.size, spec.bit_offset));
}

static void add_argument(struct fetch_plan *plan, const struct fetch_request *request,
			 const struct argument_spec *spec)
{
	struct fetch_argument *argument = vec_add(&plan->arguments);
	SCOPED(access_release) struct access access = { 0 };

	argument->key = xstrdup(spec->key);
	for (size_t i = 0; spec->names && i < spec->names->count; i++) {
		struct value_name name = spec->names->items[i];

		name.text = xstrdup(name.text);
		vec_push(&argument->names, name);
	}
	if (!spec->number || spec->number > request->operands->count)
		return;

	const struct sdt_operand *operand = &request->operands->items[spec->number - 1];

	if (!access_operand(&access, operand, request))
		return;
	choose_type(argument, spec, operand, request->machine == EM_386 ? 4 : 8);

	enum value_form form = argument->type.form;
	uint32_t derefs = spec->depth - (form == FORM_CHARS && spec->depth);

	for (uint32_t i = 0; i < derefs; i++)
		access_follow(&access, spec->offsets[i], true);
	if (access.text.size > LONGEST_EXPRESSION)
		return;
	if (spec->length)
		add_length(plan, argument, request, *spec->length);
	else if (form == FORM_STRING && request->has_counted_text && !spec->expression.root)
		add_length(plan, argument, request, next_word(*spec));
	argument->bit_size = spec->bit_size;
	if (form == FORM_CHARS)
		add_chars(plan, argument, &access, spec->depth ? spec->offsets[derefs] : 0);
	else if (form == FORM_STRING || form == FORM_DEMANGLE)
		add_string(plan, argument, &access);
	else if (spec->bit_size)
		add_value(plan, argument, &access, argument->key,
			  bit_field_type(spec->bit_offset, spec->bit_size, &argument->size));
	else
		add_value(plan, argument, &access, argument->key,
			  operand->is_high_byte && !spec->depth ? xstrdup("b8@8/16") : NULL);
}

void fetch_plan_init(struct fetch_plan *plan, const struct fetch_request *request)
{
	const struct event_spec *spec = request->spec;
	bool wants_all = !spec->arguments.count && !request->wants_none;
	char key[16];

	*plan = (struct fetch_plan){ 0 };
	vec_for(argument, &spec->arguments)
		add_argument(plan, request, argument);
	for (uint32_t number = 1; number <= request->operands->count - request->hidden_operands;
	     number++) {
		bool is_wanted = true;

		snprintf(key, sizeof(key), "arg%u", number);
		vec_for(argument, &spec->arguments)
			is_wanted &= strcmp(argument->key, key) != 0;
		if (is_wanted && (wants_all || filter_mentions(spec->filter, key)))
			add_argument(plan, request,
				     &(struct argument_spec){ .key = key, .number = number });
	}
}

void fetch_plan_add_word(struct fetch_plan *plan, const char *expression)
{
	uint32_t field = add_field(plan, "", xstrdup(expression), xstrdup("u64"));

	plan->first_word = plan->first_word ?: field;
}

void fetch_plan_add_filter_text(struct fetch_plan *plan, const char *name, char *expression)
{
	vec_push(&plan->fields, (struct fetch_field){ xstrdup(name), expression, xstrdup("ustring"),
						      true, .is_first = true });
}

static size_t field_count(const struct fetch_plan *plan)
{
	return plan->fields.count + plan->checks.count;
}

static struct fetch_field *field_at(const struct fetch_plan *plan, size_t i)
{
	return i < plan->fields.count ? &plan->fields.items[i]
				      : &plan->checks.items[i - plan->fields.count];
}

void fetch_plan_release(struct fetch_plan *plan)
{
	vec_for(argument, &plan->arguments) {
		vec_for(name, &argument->names)
			free(name->text);
		vec_release(&argument->names);
		free(argument->key);
	}
	for (size_t i = 0; i < field_count(plan); i++) {
		free(field_at(plan, i)->name);
		free(field_at(plan, i)->expression);
		free(field_at(plan, i)->type);
	}
	vec_release(&plan->arguments);
	vec_release(&plan->fields);
	vec_release(&plan->checks);
}

void fetch_plan_define(const struct fetch_plan *plan, struct buffer *out)
{
	for (int is_first = 1; is_first >= 0; is_first--)
		for (size_t i = 0; i < field_count(plan); i++)
			if (field_at(plan, i)->is_first == is_first)
				buffer_printf(out, " %s=%s:%s", field_at(plan, i)->name,
					      field_at(plan, i)->expression,
					      field_at(plan, i)->type);
}

bool fetch_plans_agree(const struct fetch_plan *a, const struct fetch_plan *b)
{
	if (a->arguments.count != b->arguments.count || field_count(a) != field_count(b))
		return false;
	for (size_t i = 0; i < a->arguments.count; i++) {
		const struct fetch_argument *x = &a->arguments.items[i],
					    *y = &b->arguments.items[i];

		if (x->type.form != y->type.form || x->type.size != y->type.size ||
		    x->is_deep != y->is_deep || x->is_signed != y->is_signed ||
		    x->value != y->value || x->check != y->check)
			return false;
	}
	for (size_t i = 0; i < field_count(a); i++)
		if (strcmp(field_at(a, i)->name, field_at(b, i)->name) != 0 ||
		    strcmp(field_at(a, i)->type, field_at(b, i)->type) != 0)
			return false;
	return true;
}

bool fetch_plan_locate(struct fetch_plan *plan, const struct trace_format *format)
{
	bool found = true;

	for (size_t i = 0; i < field_count(plan); i++) {
		struct fetch_field *field = field_at(plan, i);

		field->offset = trace_format_offset(format, field->name);
		found &= field->offset != 0;
	}
	return found;
}
