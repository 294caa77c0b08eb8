#include "lib/runtime/jvm/threads.h"

#include "lib/runtime/interpreter/text.h"
#include "lib/runtime/jvm/methods.h"

enum {
	MAX_THREADS = 1 << 16,
	LONGEST_NAME = 512,
	ARRAY_DATA_AT = 4, /* in HotSpot's own Array<T>, after its length */
};

struct jvm_object_layout {
	uint32_t thread_name, string_value, string_coder, array_length, array_data;
	bool has_narrow_references, has_colored_references;
};

static bool is_named(struct jvm *jvm, uint64_t pool, uint64_t index, const char *wanted)
{
	SCOPED(buffer_release) struct buffer name = { 0 };

	return jvm_read_pool_symbol(jvm, pool, index, &name) && !strcmp(buffer_text(&name), wanted);
}

/* Up to Java 20, a field is six 16-bit numbers. The low two bits of its offset are a tag. */
static uint32_t find_in_array(struct jvm *jvm, uint64_t pool, struct cursor c, const char *name)
{
	while (cursor_more(&c)) {
		struct bytes field = cursor_bytes(&c, 12);

		if (is_named(jvm, pool, copy_uint(field, 2, 2), name))
			return copy_uint(field, 8, 4) >> 2;
	}
	return 0;
}

/* Later, its flags say which of three optional numbers follow its first five. */
static uint32_t find_in_stream(struct jvm *jvm, uint64_t pool, struct cursor c, const char *name)
{
	enum {
		OPTIONAL_FLAGS = 1 << 0 | 1 << 2 | 1 << 4
	};
	uint32_t count = jvm_take_uint(jvm, &c);

	jvm_take_uint(jvm, &c); /* the number of fields that the JVM has added */
	while (count-- && cursor_more(&c)) {
		uint32_t numbers[5];

		for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
			numbers[i] = jvm_take_uint(jvm, &c);
		if (is_named(jvm, pool, numbers[0], name))
			return numbers[2];
		for (int i = __builtin_popcount(numbers[4] & OPTIONAL_FLAGS); i; i--)
			jvm_take_uint(jvm, &c);
	}
	return 0;
}

static uint32_t field_offset(struct jvm *jvm, uint64_t class_variable, const char *name)
{
	struct vm *vm = jvm->vm;
	const struct jvm_fields *f = &jvm->f;
	uint64_t klass = vm_word(vm, class_variable), pool = vm_word(vm, klass + f->class_pool);
	uint64_t fields = vm_word(vm, klass + (f->class_fields ?: f->class_field_stream));
	uint64_t size = (uint16_t)vm_uint(vm, fields, 4) * (f->class_fields ? 2UL : 1UL);
	struct cursor c = cursor_of(vm_copy(vm, fields + ARRAY_DATA_AT, size));

	return (f->class_fields ? find_in_array : find_in_stream)(jvm, pool, c, name);
}

static const struct jvm_object_layout *object_layout(struct jvm *jvm)
{
	struct vm *vm = jvm->vm;
	const struct jvm_fields *f = &jvm->f;

	if (jvm->objects)
		return jvm->objects;

	uint32_t header = jvm_has_flag(vm, f, "UseCompactObjectHeaders")      ? 8
			  : jvm_has_flag(vm, f, "UseCompressedClassPointers") ? 12
									      : 16;

	jvm->objects = vm_alloc(vm, sizeof(*jvm->objects));
	*jvm->objects = (struct jvm_object_layout){
		.thread_name = field_offset(jvm, f->thread_class, "name"),
		.string_value = field_offset(jvm, f->string_class, "value"),
		.string_coder = field_offset(jvm, f->string_class, "coder"),
		.array_length = header,
		.array_data = header == 16 && jvm->version < 23 ? 24 : header + 4,
		.has_narrow_references = jvm_has_flag(vm, f, "UseCompressedOops"),
		.has_colored_references =
			jvm_has_flag(vm, f, "UseZGC") &&
			(jvm->version >= 24 || jvm_has_flag(vm, f, "ZGenerational")),
	};
	return jvm->objects;
}

/* Generational ZGC keeps an address above the highest of four bits, 12 to 15, one of which is set.
 */
static uint64_t read_wide_reference(struct jvm *jvm, uint64_t addr)
{
	uint64_t word = vm_word(jvm->vm, addr), remap_bits = word & 0xf000;

	if (!jvm->objects->has_colored_references || !remap_bits)
		return word;
	return word >> (__builtin_ctzll(remap_bits) + 1);
}

static uint64_t read_field(struct jvm *jvm, uint64_t object, uint32_t offset)
{
	struct vm *vm = jvm->vm;

	if (!jvm->objects->has_narrow_references)
		return read_wide_reference(jvm, object + offset);
	return vm_word(vm, jvm->f.oop_base) +
	       (vm_uint(vm, object + offset, 4) << vm_uint(vm, jvm->f.oop_shift, 4) % 32);
}

static uint32_t thread_id(struct jvm *jvm, uint64_t thread)
{
	return vm_uint(jvm->vm, vm_word(jvm->vm, thread + jvm->f.thread_os) + jvm->f.os_thread_id,
		       4);
}

static void list_threads(struct jvm *jvm)
{
	struct vm *vm = jvm->vm;
	const struct jvm_fields *f = &jvm->f;
	uint64_t list = vm_word(vm, f->thread_list),
		 items = vm_word(vm, list + f->thread_list_items);
	uint64_t count = list ? vm_uint(vm, list + f->thread_list_length, 4) : MAX_THREADS;
	uint64_t next = list ? items : f->first_thread;

	map_release(&jvm->threads);
	jvm->threads_read_ns = clock_now_ns();
	for (uint64_t i = 0, thread; i < MIN(count, MAX_THREADS) && (thread = vm_word(vm, next));
	     i++) {
		map_put(&jvm->threads, thread_id(jvm, thread), thread);
		next = list ? next + 8 : thread + f->thread_next;
	}
}

bool jvm_name_thread(struct vm *vm, uint32_t tid, struct buffer *out)
{
	struct jvm *jvm = vm->state;
	uint64_t thread = map_get(&jvm->threads, tid);

	if (!thread && jvm->threads_read_ns <= vm->sample_ns) {
		list_threads(jvm);
		thread = map_get(&jvm->threads, tid);
	}
	if (!thread || thread_id(jvm, thread) != tid) {
		map_remove(&jvm->threads, tid);
		return false;
	}

	const struct jvm_object_layout *layout = object_layout(jvm);
	uint64_t slot = thread + jvm->f.thread_object;
	uint64_t object = read_wide_reference(jvm, jvm->version > 15 ? vm_word(vm, slot) : slot);
	uint64_t string = read_field(jvm, object, layout->thread_name);
	uint64_t array = read_field(jvm, string, layout->string_value);
	uint8_t text[LONGEST_NAME];
	uint64_t size = MIN(vm_uint(vm, array + layout->array_length, 4), sizeof(text));

	if (!vm_read(vm, array + layout->array_data, text, size))
		return false;
	wide_text_to_utf8(out, (struct bytes){ text, size },
			  vm_uint(vm, string + layout->string_coder, 1) ? 2 : 1);
	return true;
}
