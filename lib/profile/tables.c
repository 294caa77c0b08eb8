#include "lib/profile/tables.h"

#include <inttypes.h>

void tables_init(struct tables *t)
{
	*t = (struct tables){ 0 };
	table_init(&t->modules, sizeof(struct module));
	table_init(&t->functions, sizeof(struct function));
	table_init(&t->frames, sizeof(struct frame));
	table_init(&t->stacks, sizeof(struct stack_node));
	table_init(&t->threads, sizeof(struct thread_name));
	table_init(&t->durations, sizeof(struct span_duration));
}

void tables_release(struct tables *t)
{
	interner_release(&t->strings);
	table_release(&t->modules);
	table_release(&t->functions);
	table_release(&t->frames);
	table_release(&t->stacks);
	table_release(&t->threads);
	table_release(&t->durations);
	interner_release(&t->sets);
	interner_release(&t->layouts);
}

void tables_reset(struct tables *t)
{
	uint32_t generation = t->generation;

	tables_release(t);
	tables_init(t);
	t->generation = generation + 1;
}

size_t tables_memory(const struct tables *t)
{
	return interner_memory(&t->strings) + table_memory(&t->modules) +
	       table_memory(&t->functions) + table_memory(&t->frames) + table_memory(&t->stacks) +
	       table_memory(&t->threads) + table_memory(&t->durations) + interner_memory(&t->sets) +
	       interner_memory(&t->layouts);
}

const char *module_frame_kind(enum module_kind kind)
{
	static const char *const names[MODULE_KIND_COUNT] = {
		[MODULE_ANONYMOUS] = "jit", [MODULE_KERNEL] = "kernel", [MODULE_PYTHON] = "python",
		[MODULE_RUBY] = "ruby",	    [MODULE_PHP] = "php",	[MODULE_JAVA] = "java",
		[MODULE_JAVASCRIPT] = "js",
	};

	return names[kind] ?: "native";
}

uint32_t tables_add_object(struct tables *t, const struct object *object)
{
	const struct object_identity *identity = &object->identity;
	struct module module = {
		.size = identity->size,
		.mtime_ns = identity->mtime_ns,
		.path = tables_add_text(t, identity->path),
		.build_id = interner_add(&t->strings, build_id_bytes(&identity->build_id)),
		.kind = identity->kind,
		.is_interpreter = object->is_interpreter,
		.problem = object->file ? OBJECT_FINE : object->problem,
	};

	return table_add(&t->modules, &module);
}

uint32_t tables_add_placeholder(struct tables *t, const char *module, const char *function)
{
	struct module nowhere = { .path = tables_add_text(t, module), .kind = MODULE_UNKNOWN };
	struct function named = { .module = table_add(&t->modules, &nowhere),
				  .name = tables_add_text(t, function) };
	struct frame frame = { .function = table_add(&t->functions, &named) };

	return tables_push_frame(t, 0, table_add(&t->frames, &frame));
}

bool tables_module_identity(const struct tables *t, uint32_t id, struct object_identity *out)
{
	const struct module *module = tables_module(t, id);

	*out = (struct object_identity){
		.kind = module->kind < MODULE_KERNEL ? (enum object_kind)module->kind : OBJECT_FILE,
		.path = tables_text(t, module->path),
		.build_id = build_id_of(tables_string(t, module->build_id)),
		.size = module->size,
		/*
		 * The addresses of an unreadable module are file offsets, not ELF addresses. An
		 * impossible mtime ensures that no file is matched to it later.
		 */
		.mtime_ns = module->problem ? UINT64_MAX : module->mtime_ns,
	};
	return module->kind < MODULE_KERNEL && !module->problem;
}

/* Prints the fewest digits that strtod() parses back to the same double. */
static void add_float(struct buffer *out, uint64_t bits)
{
	char text[32];
	double number;

	memcpy(&number, &bits, sizeof(number));
	for (int digits = 15; digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, number);
		if (strtod(text, NULL) == number)
			break;
	}
	buffer_add_text(out, text);
}

void value_format(struct buffer *out, const struct tables *t, const struct value *value)
{
	if (value->kind == VALUE_TEXT) {
		struct bytes text = tables_string(t, value->bits);

		buffer_add(out, text.data, text.size);
	} else if (value->kind == VALUE_SIGNED) {
		buffer_printf(out, "%" PRId64, (int64_t)value->bits);
	} else if (value->kind == VALUE_FLOAT) {
		add_float(out, value->bits);
	} else if (value->kind != VALUE_NULL) {
		buffer_printf(out, value->kind == VALUE_HEX ? "0x%" PRIx64 : "%" PRIu64,
			      value->bits);
	}
	if (value->cut)
		buffer_add_text(out, "...");
}

const struct value *values_find(struct values values, uint32_t key)
{
	for (size_t i = 0; i < values.count; i++)
		if (values.items[i].key == key)
			return &values.items[i];
	return NULL;
}
