/* The readers of HotSpot and V8 on hostile memory and stacks. */
#include "lib/arch/x86/registers.h"
#include "lib/runtime/jvm/jvm.h"
#include "lib/runtime/jvm/state.h"
#include "lib/runtime/v8/heap.h"
#include "lib/runtime/v8/translation.h"
#include "lib/runtime/v8/v8.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

enum {
	WORDS = 512,
	STACK_WORDS = 64, /* the last ones */
	MAX_STEPS = 8,
	TYPES = 16, /* the first words are V8 maps, and HotSpot's segment map */
	FIRST_TYPE = 128,
};

static uint64_t *heap;
static struct elf_file no_file;
static struct object anonymous = { .identity.kind = OBJECT_ANONYMOUS },
		     library = { .file = &no_file };
static struct address_space *space;
static const char *const blob_names[] = { "nmethod",	      "native nmethod",	    "Interpreter",
					  "I2C/C2I adapters", "DeoptimizationBlob", "stub" };

static void prepare(void)
{
	char *memory =
		mmap(NULL, 3UL * V8_PAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	heap = (uint64_t *)(memory + V8_PAGE_SIZE - (uint64_t)memory % V8_PAGE_SIZE);
	REQUIRE(!mprotect(heap, WORDS * sizeof(*heap), PROT_READ | PROT_WRITE));
	space = space_new();
	space_map(&space,
		  (struct mapping){ (uint64_t)heap, (uint64_t)&heap[WORDS], 0, &anonymous });
}

/* Three bytes of input make each word. */
static void fill_heap(struct cursor c)
{
	for (size_t i = 0; i < WORDS; i++) {
		uint8_t form = cursor_u8(&c);
		uint64_t n = cursor_u16(&c), addr = (uint64_t)&heap[n % WORDS];
		const uint64_t forms[] = { n,
					   addr,
					   addr + 1,
					   n << 32,
					   n << 32 | n >> 8,
					   (uint64_t)&heap[n % TYPES] + 1,
					   (uint64_t)blob_names[n % ARRAY_SIZE(blob_names)],
					   hash_u64(n) };

		heap[i] = forms[form % ARRAY_SIZE(forms)];
	}
}

static void walk_and_detach(const struct vm_engine *engine, struct vm *vm)
{
	const uint64_t *stack = &heap[WORDS - STACK_WORDS];
	struct walk walk = { .arch = &arch_x86_64,
			     .space = space,
			     .stack = { stack, STACK_WORDS * sizeof(*stack) },
			     .stack_addr = (uint64_t)stack,
			     .pc = stack[0],
			     .interrupted = stack[1] & 1 };

	for (unsigned int i = 0; i < X86_RIP; i++)
		registers_set(&walk.regs, i, stack[2 + i]);
	registers_set(&walk.regs, X86_RSP, walk.stack_addr);
	for (; walk.depth < MAX_STEPS && (walk.mapping = space_find(space, walk_address(&walk)));
	     walk.depth++) {
		vm->sample_ns = walk.depth % 2 ? clock_now_ns() : 0;
		if (engine->step(vm, &walk) != STEP_MOVED)
			break;
	}
	vec_for(added, &vm->frames)
		if (added->frame.function)
			fuzz_touch(bytes_of(added->frame.function->name));
	engine->detach(vm);
	vm_free_all(vm);
}

/* Any small offsets will do, since the memory is arbitrary too. */
static void read_as_jvm(uint8_t version)
{
	struct vm vm = { .pid = getpid(), .object = &library };
	struct jvm jvm = { .vm = &vm, .version = version % 2 ? 25 : 17 };
	SCOPED(buffer_release) struct buffer name = { 0 };

	for (size_t at = 0; at < sizeof(jvm.f); at += 8)
		memcpy((char *)&jvm.f + at, &(uint64_t){ at % 128 }, 8);
	jvm.f.nmethod_size = jvm.f.const_size = jvm.f.pool_size = 128;
	jvm.f.block_size = jvm.f.pc_desc_size = 16;
	jvm.f.block_used = 0;
	jvm.f.blob_mutable_data *= version % 2;
	jvm.f.interpreter = jvm.f.thread_list = jvm.f.thread_class = jvm.f.string_class =
		(uint64_t)&heap[TYPES];
	jvm.unload_counter = version & 2 ? (uint64_t)&heap[TYPES + 1] : 0;
	jvm.heaps[0] =
		(struct code_heap){ { (uint64_t)heap, (uint64_t)&heap[WORDS] }, (uint64_t)heap, 9 };
	vm.state = &jvm;
	vm.sample_ns = clock_now_ns();
	jvm_engine.name_thread(&vm, 0, &name);
	walk_and_detach(&jvm_engine, &vm);
}

static void read_as_v8(uint8_t version)
{
	struct v8_layout layout = {
		.version = 11 + version % 3,
		.first_nonstring = FIRST_TYPE,
		.bytecode_type = FIRST_TYPE,
		.code_type = FIRST_TYPE + 1,
		.shared_type = FIRST_TYPE + 2,
		.wrapper_type = FIRST_TYPE + 3,
		.script_type = FIRST_TYPE + 4,
		.scope_type = FIRST_TYPE + 5,
		.array_type = FIRST_TYPE + 6,
		.function_type = FIRST_TYPE + 7,
		.function_shared = 8,
		.shared_name = 16,
		.shared_script = 24,
		.script_source = 8,
		.script_name = 16,
		.script_line_ends = 32,
		.bytecode_positions = 16,
		.bytecode_data = 24,
		.code_data = 8,
		.code_positions = 16,
		.code_stream = 24,
		.code_start = 32,
		.code_size = 40,
		.code_flags = 48,
		.scope_first_local = 1,
		.deopt_shared = 1,
		.deopt_literals = 2,
		.deopt_inlinings = 3,
		.bytecode_count = 200,
	};
	struct vm vm = { .pid = getpid(), .object = &library, .build = &layout };

	memset(layout.bytecode_sizes, 2, sizeof(layout.bytecode_sizes));
	for (size_t i = 0; i < TYPES; i++)
		heap[i] = i < TYPES / 2 ? FIRST_TYPE + i : (i % 4) | (i & 4) << 1;
	v8_engine.attach(&vm);
	walk_and_detach(&v8_engine, &vm);
}

void fuzz(struct bytes input)
{
	struct cursor c = cursor_of(input);
	uint8_t version = cursor_u8(&c);
	SCOPED(drop_vec) translated_frames frames = { 0 };

	if (!heap)
		prepare();
	fill_heap(c);
	read_as_jvm(version);
	read_as_v8(version);
	v8_decode_translation(input, version, &frames);
	REQUIRE(frames.count <= input.size);
}
