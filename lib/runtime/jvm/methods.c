#include "lib/runtime/jvm/methods.h"

#include "lib/base/text.h"

enum {
	MAX_STRUCT_SIZE = 128,
	USUAL_SYMBOL_SIZE = 128,
	MAX_LINE_TABLE = 256 << 10,
	MAX_COUNTER_BYTES = 256 << 10,
	MAX_LOADERS_AT_START = 4096,
	MAX_CLASSES = 1 << 18,
	HAS_LINE_TABLE = 1, /* in a ConstMethod's flags */
};

/* A class by which a class loader is recognised again, since another may get its address. */
struct jvm_loader {
	uint64_t witness;
	const char *witness_name;
	struct sighting seen;
};

static bool read_symbol(struct jvm *jvm, uint64_t addr, struct buffer *out)
{
	uint8_t start[USUAL_SYMBOL_SIZE];
	struct bytes copy = { start, vm_read_some(jvm->vm, addr, start, sizeof(start)) };
	size_t length = copy_uint(copy, jvm->f.symbol_length, 2), body = jvm->f.symbol_body;
	uint8_t *text = buffer_reserve(out, length);

	if (body + length <= copy.size)
		memcpy(text, start + body, length);
	else if (!vm_read(jvm->vm, addr + body, text, length))
		return false;
	/* Modified UTF-8 has no zero bytes, and freed memory is full of them. */
	if (!length || memchr(text, 0, length))
		return false;
	out->size += length;
	return true;
}

bool jvm_read_pool_symbol(struct jvm *jvm, uint64_t pool, uint64_t index, struct buffer *out)
{
	return index &&
	       read_symbol(jvm, vm_word(jvm->vm, pool + jvm->f.pool_size + 8 * index), out);
}

static bool read_class_name(struct jvm *jvm, uint64_t klass, struct buffer *out)
{
	return klass && read_symbol(jvm, vm_word(jvm->vm, klass + jvm->f.class_name), out);
}

static bool has_class_name(struct jvm *jvm, uint64_t klass, const char *expected)
{
	SCOPED(buffer_release) struct buffer name = { 0 };

	return read_class_name(jvm, klass, &name) && !strcmp(buffer_text(&name), expected);
}

static void note_loader(struct jvm *jvm, uint64_t addr, uint64_t klass, const char *name)
{
	struct jvm_loader *loader = vm_alloc(jvm->vm, sizeof(*loader));

	*loader = (struct jvm_loader){ klass, name, sighting_now() };
	map_put_pointer(&jvm->loaders, addr, loader);
}

static uint64_t find_counter(struct jvm *jvm, const char *name)
{
	const struct jvm_fields *f = &jvm->f;
	uint64_t start = vm_word(jvm->vm, f->counters_start);
	uint64_t size = MIN(vm_word(jvm->vm, f->counters_top) - start, MAX_COUNTER_BYTES);
	struct bytes all = vm_copy(jvm->vm, start, size);
	uint64_t at = copy_uint(all, f->counters_first, 4);

	for (uint64_t length; (length = copy_uint(all, at + f->counter_size, 4)); at += length) {
		struct cursor c = cursor_of(all);

		cursor_take(&c, at + copy_uint(all, at + f->counter_name, 4), 1);
		if (!strcmp(cursor_string(&c), name))
			return start + at + copy_uint(all, at + f->counter_value, 4);
	}
	return 0;
}

void jvm_methods_init(struct jvm *jvm)
{
	struct vm *vm = jvm->vm;
	uint64_t loader = vm_word(vm, jvm->f.loaders);
	SCOPED(buffer_release) struct buffer name = { 0 };

	jvm->unload_counter = find_counter(jvm, "java.cls.unloadedClasses");
	jvm->unloaded = vm_word(vm, jvm->unload_counter);
	jvm->unloaded_read_ns = clock_now_ns();
	jvm->last_unload_ns = jvm->unloaded ? jvm->unloaded_read_ns : 0;
	for (size_t i = 0; loader && i < MAX_LOADERS_AT_START; i++) {
		uint64_t klass = vm_word(vm, loader + jvm->f.loader_classes);

		name.size = 0;
		if (read_class_name(jvm, klass, &name))
			note_loader(jvm, loader, klass, vm_keep_text(vm, &name));
		loader = vm_word(vm, loader + jvm->f.loader_next);
	}
}

/* With -XX:-UsePerfData there is no count, and unloading shows only when a class is found gone. */
static void read_unload_count(struct jvm *jvm)
{
	uint64_t before_ns = clock_now_ns(), unloaded = vm_word(jvm->vm, jvm->unload_counter);

	if (jvm->vm->error)
		return;
	jvm->unloaded_read_ns = before_ns;
	if (unloaded != jvm->unloaded)
		jvm->last_unload_ns = clock_now_ns();
	jvm->unloaded = unloaded;
}

/*
 * Unloading leaves a class's memory as it was, until another class gets it. Only a sample from
 * after the unloading shows that what is read there is alive.
 */
static bool must_check(const struct jvm *jvm, struct sighting seen, uint64_t used_ns)
{
	if (!jvm->unload_counter || jvm->vm->error)
		return vm_must_check(jvm->vm, seen);
	return used_ns <= jvm->last_unload_ns && seen.last_ns < jvm->vm->sample_ns;
}

/* "a/b/C" becomes "a.b.C". A hidden class's name ends in its address, which is cut off. */
static void format_class_name(struct buffer *out, const char *name)
{
	const char *address = strstr(name, "+0x");

	for (const char *c = name; *c && c != address; c++)
		buffer_add_byte(out, *c == '/' ? '.' : *c);
}

static bool is_hidden_class(const char *name)
{
	return strstr(name, "$$Lambda") || text_starts_with(name, "java/lang/invoke/LambdaForm$") ||
	       (text_starts_with(name, "java/lang/invoke/") && text_ends_with(name, "$Holder"));
}

/* The source file's path starts with the package, as it does in a source tree. */
static const char *read_source_path(struct jvm *jvm, const struct jvm_class *class, uint64_t klass)
{
	const struct jvm_fields *f = &jvm->f;
	uint64_t index_at = f->pool_source ? class->pool + f->pool_source : klass + f->class_source;
	SCOPED(buffer_release) struct buffer path = { 0 };

	buffer_add(&path, class->name, path_base(class->name) - class->name);
	if (!jvm_read_pool_symbol(jvm, class->pool, vm_uint(jvm->vm, index_at, 2), &path))
		return "[no source file]";
	return vm_keep_text(jvm->vm, &path);
}

static struct jvm_class *class_of_pool(struct jvm *jvm, uint64_t pool)
{
	struct vm *vm = jvm->vm;
	struct jvm_class *class = map_get_pointer(&jvm->classes, pool);
	SCOPED(buffer_release) struct buffer name = { 0 };

	if (class && jvm->unload_counter && class->used_ns > jvm->last_unload_ns)
		return class;

	uint64_t before_ns = clock_now_ns(), klass = vm_word(vm, pool + jvm->f.pool_holder);

	if (!read_class_name(jvm, klass, &name))
		return NULL;
	if (class && !strcmp(class->name, buffer_text(&name))) {
		class->seen.last_ns = before_ns;
		class->used_ns = vm->sample_ns;
		class->pool_cache = vm_word(vm, pool + jvm->f.pool_cache);
		return class;
	}
	class = vm_alloc(vm, sizeof(*class));
	*class = (struct jvm_class){ .pool = pool,
				     .pool_cache = vm_word(vm, pool + jvm->f.pool_cache),
				     .loader = vm_word(vm, klass + jvm->f.class_loader),
				     .name = vm_keep_text(vm, &name),
				     .is_hidden = is_hidden_class(buffer_text(&name)) };
	class->file = read_source_path(jvm, class, klass);
	class->seen = sighting_now();
	class->used_ns = vm->sample_ns;
	if (vm->error)
		return NULL;
	map_put_pointer(&jvm->classes, pool, class);
	if (!map_get(&jvm->loaders, class->loader))
		note_loader(jvm, class->loader, klass, class->name);
	return class;
}

static int64_t take_int(const struct jvm *jvm, struct cursor *c)
{
	uint32_t value = jvm_take_uint(jvm, c);

	return (int32_t)((value >> 1) ^ -(value & 1));
}

/* The table is a list of differences. Most take one byte: five bits of index, and three of line. */
uint32_t jvm_method_line(const struct jvm *jvm, const struct jvm_method *method, int64_t bci)
{
	struct cursor c = cursor_of(method->lines);
	int64_t start = 0, line = 0, best_start = -1, best_line = 0;

	for (uint8_t byte; (byte = cursor_u8(&c));) {
		start += byte == 0xff ? take_int(jvm, &c) : byte >> 3;
		line += byte == 0xff ? take_int(jvm, &c) : byte & 7;
		if (start <= MAX(bci, 0) && start > best_start) {
			best_start = start;
			best_line = line;
		}
	}
	return (uint16_t)best_line;
}

static struct jvm_method *read_method(struct jvm *jvm, uint64_t addr, struct jvm_method *known)
{
	struct vm *vm = jvm->vm;
	const struct jvm_fields *f = &jvm->f;
	uint8_t header[MAX_STRUCT_SIZE];
	struct bytes copy = { header, MIN(f->const_size, sizeof(header)) };
	uint64_t before_ns = clock_now_ns(), const_method = vm_word(vm, addr + f->method_const);

	if (!vm_read(vm, const_method, header, copy.size))
		return NULL;

	struct jvm_class *holder = class_of_pool(jvm, copy_uint(copy, f->const_pool, 8));
	uint16_t name_index = copy_uint(copy, f->const_name, 2);
	uint64_t code = const_method + f->const_size;
	uint64_t code_end = code + copy_uint(copy, f->const_code_size, 2);
	uint64_t end = const_method + 8 * copy_uint(copy, f->const_words, 4);
	SCOPED(buffer_release) struct buffer name = { 0 };

	if (!holder || end < code_end)
		return NULL;
	if (known && known->holder == holder && known->const_method == const_method &&
	    known->name_index == name_index && known->bytecode.end == code_end) {
		known->seen.last_ns = before_ns;
		known->used_ns = vm->sample_ns;
		return known;
	}
	format_class_name(&name, holder->name);
	buffer_add_byte(&name, '.');
	if (!jvm_read_pool_symbol(jvm, holder->pool, name_index, &name))
		return NULL;

	struct jvm_method *method = vm_alloc(vm, sizeof(*method));

	*method = (struct jvm_method){ .function = { .name = vm_keep_text(vm, &name),
						     .file = holder->file },
				       .holder = holder,
				       .const_method = const_method,
				       .name_index = name_index,
				       .bytecode = { code, code_end } };
	if (copy_uint(copy, f->const_flags, 2) & HAS_LINE_TABLE)
		method->lines = vm_copy(vm, code_end, MIN(end - code_end, MAX_LINE_TABLE));
	method->function.first_line = jvm_method_line(jvm, method, 0);
	method->seen = sighting_now();
	method->used_ns = vm->sample_ns;
	vm_note_discovery(vm);
	map_put_pointer(&jvm->methods, addr, method);
	return method;
}

/* A class that has been unloaded may look unchanged, so the witness must be in the loader's list.
 */
static bool has_witness(struct jvm *jvm, uint64_t addr, struct jvm_loader *loader)
{
	uint64_t newest = vm_word(jvm->vm, addr + jvm->f.loader_classes), klass = newest;
	SCOPED(buffer_release) struct buffer name = { 0 };

	for (size_t i = 0; klass && klass != loader->witness && i < MAX_CLASSES; i++)
		klass = vm_word(jvm->vm, klass + jvm->f.class_next);
	if (klass != loader->witness || !has_class_name(jvm, klass, loader->witness_name))
		return false;
	if (newest != klass && read_class_name(jvm, newest, &name)) {
		loader->witness = newest;
		loader->witness_name = vm_keep_text(jvm->vm, &name);
	}
	return true;
}

/* Classes are unloaded only with their loader, so those of a loader that is older are safe. */
static bool has_older_loader(struct jvm *jvm, const struct jvm_class *class)
{
	struct jvm_loader *loader = map_get_pointer(&jvm->loaders, class->loader);

	if (!loader || loader->seen.first_ns > jvm->vm->sample_ns)
		return false;
	if (loader->seen.last_ns >= jvm->last_unload_ns)
		return true;
	loader->seen.last_ns = clock_now_ns();
	if (has_witness(jvm, class->loader, loader))
		return true;
	note_loader(jvm, class->loader, vm_word(jvm->vm, class->pool + jvm->f.pool_holder),
		    class->name);
	return false;
}

struct jvm_method *jvm_method(struct jvm *jvm, uint64_t addr)
{
	struct vm *vm = jvm->vm;
	struct jvm_method *known = map_get_pointer(&jvm->methods, addr), *method = known;

	if (jvm->unloaded_read_ns < vm->sample_ns)
		read_unload_count(jvm);
	if (!known || must_check(jvm, known->seen, known->used_ns)) {
		read_unload_count(jvm);
		method = read_method(jvm, addr, known);
		read_unload_count(jvm);
		if (known && method != known && vm->error)
			return known;
		if (known && method != known)
			vm_note_death(vm, known->seen.last_ns);
	}
	if (!method || method->seen.first_ns <= vm->sample_ns)
		return method;
	if (!jvm->unload_counter)
		return vm_may_trust(vm, method->seen) ? method : NULL;
	if (jvm->last_unload_ns <= vm->sample_ns || has_older_loader(jvm, method->holder))
		return method;
	vm_note_death(vm, vm->sample_ns);
	return vm_may_trust(vm, method->seen) && vm->turnover_until_ns > vm->sample_ns ? method
										       : NULL;
}
