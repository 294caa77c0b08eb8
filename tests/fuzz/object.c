/* An ELF file as a process might map it: Go's tables, symbols, the PLT, FDEs and label notes. */
#include "lib/label/provider.h"
#include "tests/fuzz/fuzz.h"

static void ask_go(const struct go_table *table, uint64_t elf_addr)
{
	struct go_function function;

	if (!go_table_find(table, elf_addr, &function))
		return;

	struct go_location location = go_location_at(table, &function, elf_addr);

	REQUIRE(go_frame_size(table, &function, elf_addr) >= 0);
	fuzz_touch(bytes_of(location.function));
	fuzz_touch(bytes_of(location.file ?: ""));
}

static void ask_about(struct object *object, uint64_t elf_addr)
{
	struct object_function function;

	if (object_find_function(object, elf_addr, &function))
		fuzz_touch(function.name);
	object_is_plt(object, elf_addr);
	ask_go(object_go_table(object), elf_addr);
}

static void find_providers(struct object *object)
{
	SCOPED(variable_labels_release) variable_labels variables = { 0 };
	SCOPED(drop_vec) provider_list providers = { 0 };

	error_free(variable_labels_add(&variables, "shard:u32"));
	providers_find(&(struct provider_search){ .object = object,
						  .variables = &variables,
						  .notifier = &(struct notifier){ 0 },
						  .out = &providers });
	vec_for(provider, &providers) {
		fuzz_touch(provider->key);
		fuzz_touch(provider->enum_names);
	}
}

void fuzz(struct bytes input)
{
	SCOPED(object_store_release) struct object_store store = { 0 };
	struct object *object = fuzz_object(&store, fuzz_file(input)->path);
	struct code_range range;

	if (!object_is_readable(object))
		return;
	for (uint64_t step = 0; step < 64; step += 3)
		ask_about(object, object->file->header.e_entry - 16 + step);
	object_find_go_function(object, "main.work", &range);
	find_providers(object);
}
