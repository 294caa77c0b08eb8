#include "lib/runtime/v8/v8.h"

#include "lib/base/text.h"
#include "lib/object/symtab.h"
#include "lib/runtime/jit/engines.h"
#include "lib/runtime/v8/step.h"
#include "lib/runtime/vm/scan.h"
#include "lib/runtime/vm/tracker.h"

enum {
	SMALLEST_V8 = 8 << 20, /* a smaller "node" only starts libnode.so */
	SMALLEST_BUILTINS = 256 << 10,
};

static bool inspect(struct object *object, void **build, const char **problem)
{
	const struct elf_file *file = object->file;
	struct v8_layout layout;

	if (file->image.size < SMALLEST_V8 ||
	    !(jit_engine_of(object->identity.path) == ENGINE_NODE ||
	      elf_file_mentions_symbol(file, "v8dbg_")))
		return false;
	*problem = file->header.e_machine == EM_X86_64 ? v8_read_layout(file, &layout)
						       : "it is not for x86-64";
	if (*problem)
		return true;

	/* The builtins, which include the interpreter, are generated code, and so have no FDEs. */
	struct code_range builtins = fde_index_largest_gap(object_fdes(object), file);

	if (builtins.end - builtins.start < SMALLEST_BUILTINS) {
		*problem = "V8's builtins cannot be found in it";
		return true;
	}
	object->interpreter_code = builtins;
	*build = xcopy(&layout, sizeof(layout));
	return true;
}

static const char *attach(struct vm *vm)
{
	struct v8 *v8 = vm_alloc(vm, sizeof(*v8));

	*v8 = (struct v8){ .vm = vm, .layout = vm->build };
	vm_word(vm,
		vm->bias + vm->object->interpreter_code.start); /* to learn whether we may read */
	vm->state = v8;
	return NULL;
}

static void detach(struct vm *vm)
{
	struct v8 *v8 = vm->state;
	struct map *maps[] = { &v8->types,	     &v8->scripts,	  &v8->scripts_by_id,
			       &v8->functions,	     &v8->bytecodes,	  &v8->sites,
			       &v8->failed_searches, &v8->interpreter_pcs };

	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		map_release(maps[i]);
	vec_release(&v8->codes.entries);
}

const struct vm_engine v8_engine = {
	.kind = MODULE_JAVASCRIPT,
	.unread_name = "[unread JavaScript function]",
	.map_flags = { "--perf-basic-prof", "--perf-prof" },
	.inspect = inspect,
	.attach = attach,
	.detach = detach,
	.step = v8_step,
	.add_leaf = v8_add_leaf,
};

static void *create(const struct runtime_context *context)
{
	return vm_tracker_new(context, &v8_engine);
}

static bool find_rule(struct object *object, uint64_t elf_addr, union rule *out)
{
	struct code_range builtins = object->interpreter_code;

	if (elf_addr < builtins.start || elf_addr >= builtins.end)
		return false;
	*out = (union rule){ .kind = RULE_EXTENSION,
			     .offset = 1,
			     .role = scan_frameless_size(NULL,
							 &(struct mapping){ .object = object },
							 builtins, elf_addr) };
	return true;
}

static bool step(void *state, struct walk *walk, union rule rule)
{
	return v8_step_builtin(vm_tracker_current(state), walk, rule.role);
}

static const struct unwind_extension extension = { .find_rule = find_rule,
						   .step = step,
						   VM_UNWIND_OPS };

const struct runtime_ops v8_runtime = { .create = create, .unwind = &extension, VM_RUNTIME_OPS };
