#include "lib/resolve/stack_builder.h"

#include "lib/object/cache_writer.h"

static void forget_ids(struct stack_builder *b)
{
	vec_for(object, &b->objects) {
		map_release(&object->frames);
		map_release(&object->functions);
	}
	vec_release(&b->objects);
	map_release(&b->kernel_frames);
	vec_release(&b->path);
}

void stack_builder_release(struct stack_builder *b)
{
	forget_ids(b);
	kernel_names_release(&b->kernel);
}

void stack_builder_forget(struct stack_builder *b, const struct object *object)
{
	struct object_frames *known = vec_at(&b->objects, object->id);

	map_release(&known->frames);
	map_release(&known->functions);
	known->module = 0;
	b->path.count = 0;
}

static void follow_generation(struct stack_builder *b)
{
	if (b->generation != b->tables->generation)
		forget_ids(b);
	b->generation = b->tables->generation;
}

static uint32_t add_frame(struct tables *tables, uint32_t module, uint64_t start, struct bytes name,
			  uint64_t addr)
{
	if (addr - start > UINT32_MAX)
		start = addr;

	struct function function = { start, module, interner_add(&tables->strings, name) };

	return table_add(&tables->frames,
			 &(struct frame){ table_add(&tables->functions, &function), addr - start });
}

static uint32_t unknown_frame(struct tables *tables, uint64_t runtime_addr)
{
	struct module module = { .path = tables_add_text(tables, "[unknown]"),
				 .kind = MODULE_UNKNOWN };

	return add_frame(tables, table_add(&tables->modules, &module), runtime_addr, bytes_of(""),
			 runtime_addr);
}

uint32_t stack_builder_module(struct stack_builder *b, struct object *object)
{
	follow_generation(b);

	struct object_frames *known = vec_at(&b->objects, object->id);

	if (object->cache_writer)
		cache_writer_add(object->cache_writer, object);
	return known->module = known->module ?: tables_add_object(b->tables, object);
}

/* The part of a file that only runs managed code is a module of its own, which views can hide. */
static uint32_t module_at(struct stack_builder *b, struct object *object, uint64_t elf_addr)
{
	uint32_t whole = stack_builder_module(b, object);
	struct module part = *tables_module(b->tables, whole);

	if (elf_addr < object->interpreter_code.start || elf_addr >= object->interpreter_code.end)
		return whole;
	part.is_interpreter = true;
	return table_add(&b->tables->modules, &part);
}

/* C++ names are long, so each is looked up once and not for every address in its function. */
static uint32_t frame_in_function(struct stack_builder *b, struct object *object,
				  const struct object_function *function, uint64_t elf_addr)
{
	uint32_t module = module_at(b, object, elf_addr);
	struct map *functions = &b->objects.items[object->id].functions;
	uint64_t start = function->range.start;
	uint32_t known = map_get(functions, start);

	if (known && elf_addr - start <= UINT32_MAX &&
	    !tables_function(b->tables, known)->name == !function->name.size)
		return table_add(&b->tables->frames, &(struct frame){ known, elf_addr - start });

	uint32_t frame = add_frame(b->tables, module, start, function->name, elf_addr);

	if (elf_addr - start <= UINT32_MAX)
		map_put(functions, start, tables_frame(b->tables, frame)->function);
	return frame;
}

static uint32_t user_frame(struct stack_builder *b, struct object *object, uint64_t elf_addr)
{
	if (!object)
		return unknown_frame(b->tables, elf_addr);

	uint32_t frame = map_get(&vec_at(&b->objects, object->id)->frames, elf_addr);
	struct object_function function;

	if (frame)
		return frame;
	if (object_find_function(object, elf_addr, &function))
		frame = frame_in_function(b, object, &function, elf_addr);
	else
		frame = add_frame(b->tables, module_at(b, object, elf_addr), elf_addr, bytes_of(""),
				  elf_addr);
	map_put(&b->objects.items[object->id].frames, elf_addr, frame);
	return frame;
}

static void prefetch_frames(const struct stack_builder *b, const struct unwound_frame *frames,
			    size_t depth)
{
	for (const struct unwound_frame *f = frames; depth--; f++)
		if (f->mapping && f->mapping->object->id < b->objects.count)
			map_prefetch(&b->objects.items[f->mapping->object->id].frames,
				     f->runtime_addr - f->mapping->bias);
}

/* Returns the stack that has the path's first `level` frames and then this one. */
static inline uint32_t extend_path(struct stack_builder *b, size_t level, struct object *object,
				   uint64_t elf_addr, uint32_t runtime_frame)
{
	if (level >= b->path.count || b->path.items[level].elf_addr != elf_addr ||
	    b->path.items[level].object != object ||
	    b->path.items[level].runtime_frame != runtime_frame) {
		uint32_t stack =
			tables_push_frame(b->tables, level ? b->path.items[level - 1].stack : 0,
					  runtime_frame ?: user_frame(b, object, elf_addr));

		b->path.count = level;
		vec_push(&b->path, (struct path_frame){ object, elf_addr, stack, runtime_frame });
	}
	return b->path.items[level].stack;
}

uint32_t stack_builder_user(struct stack_builder *b, const struct unwound_frame *frames,
			    size_t depth, const inserted_frames *inserted)
{
	uint32_t stack = 0;

	follow_generation(b);
	prefetch_frames(b, frames, depth);
	for (size_t native = 0, added = 0, level = 0; native < depth || added < inserted->count;
	     level++) {
		if (added < inserted->count &&
		    (inserted->items[added].callers <= native || native == depth)) {
			native += inserted->items[added].replaces && native < depth;
			stack = extend_path(b, level, NULL, 0, inserted->items[added++].frame);
			continue;
		}

		const struct unwound_frame *frame = &frames[depth - ++native];
		struct object *object = frame->mapping ? frame->mapping->object : NULL;
		uint64_t elf_addr =
			frame->runtime_addr - (frame->mapping ? frame->mapping->bias : 0);
		uint32_t named = object && object->identity.kind == OBJECT_ANONYMOUS
					 ? runtimes_name_frame(b->runtimes, elf_addr)
					 : 0;

		stack = extend_path(b, level, object, elf_addr, named);
	}
	return stack;
}

static uint32_t kernel_frame(struct stack_builder *b, uint64_t runtime_addr)
{
	struct tables *tables = b->tables;
	struct kernel_function function = kernel_names_find(&b->kernel, runtime_addr);
	uint64_t base = b->kernel.base;
	struct module module = {
		.path = tables_add_text(tables, function.module ?: "[kernel.kallsyms]"),
		.build_id = function.module ? 0
					    : interner_add(&tables->strings,
							   build_id_bytes(&b->kernel.build_id)),
		.kind = MODULE_KERNEL,
	};

	return add_frame(tables, table_add(&tables->modules, &module), function.start - base,
			 bytes_of(function.name), runtime_addr - base);
}

uint32_t stack_builder_kernel(struct stack_builder *b, uint32_t stack, struct bytes addresses)
{
	follow_generation(b);
	for (size_t i = addresses.size / sizeof(uint64_t); i--;) {
		uint64_t addr = load_u64((const uint64_t *)addresses.data + i) - (i > 0);
		uint32_t frame = map_get(&b->kernel_frames, addr);

		if (!frame) {
			frame = kernel_frame(b, addr);
			map_put(&b->kernel_frames, addr, frame);
		}
		stack = tables_push_frame(b->tables, stack, frame);
	}
	return stack;
}
