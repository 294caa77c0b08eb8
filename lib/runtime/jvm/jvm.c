#include "lib/runtime/jvm/jvm.h"

#include "lib/runtime/jit/engines.h"
#include "lib/runtime/jvm/blobs.h"
#include "lib/runtime/jvm/interpreted.h"
#include "lib/runtime/jvm/methods.h"
#include "lib/runtime/jvm/step.h"
#include "lib/runtime/jvm/threads.h"
#include "lib/runtime/vm/tracker.h"

enum {
	OLDEST_VERSION = 11,
	NEWEST_VERSION = 25,
};

static bool inspect(struct object *object, void **build, const char **problem)
{
	struct jvm_build tables;

	if (jit_engine_of(object->identity.path) != ENGINE_JVM)
		return false;
	object->is_interpreter = true;
	if (object->file->header.e_machine != EM_X86_64)
		*problem = "it is not for x86-64";
	else if (!jvm_find_tables(object->file, &tables))
		*problem = "it does not export HotSpot's VMStructs tables";
	else
		*build = xcopy(&tables, sizeof(tables));
	return true;
}

static const char *attach(struct vm *vm)
{
	const struct jvm_build *build = vm->build;
	struct jvm *jvm = vm_alloc(vm, sizeof(*jvm));
	const struct jvm_fields *f = &jvm->f;

	/* Until the library's constructors have run, the tables may be incomplete. */
	if (!vm_word(vm, vm->bias + build->types.stride))
		return NULL;

	bool has_fields = jvm_read_fields(vm, &jvm->f);

	jvm->vm = vm;
	jvm->call_stub_return = vm_word(vm, f->call_stub_return);
	if (!jvm->call_stub_return)
		return NULL;
	jvm->version = vm_uint(vm, f->major_version, 4);
	if (jvm->version < OLDEST_VERSION || jvm->version > NEWEST_VERSION || !has_fields ||
	    !(f->blob_mutable_data || (f->blob_code_begin && f->nmethod_metadata)))
		return "only Java 11 to 22 and 25 are supported";
	if (jvm_read_code_heaps(jvm)) {
		jvm_methods_init(jvm);
		vm->state = jvm;
	}
	return NULL;
}

static void detach(struct vm *vm)
{
	struct jvm *jvm = vm->state;

	vec_release(&jvm->blobs.entries);
	vec_release(&jvm->codelets);
	map_release(&jvm->sites);
	map_release(&jvm->methods);
	map_release(&jvm->classes);
	map_release(&jvm->loaders);
	map_release(&jvm->threads);
}

const struct vm_engine jvm_engine = {
	.kind = MODULE_JAVA,
	.unread_name = "[unread Java method]",
	.map_flags = { "+DumpPerfMapAtExit" },
	.inspect = inspect,
	.attach = attach,
	.detach = detach,
	.step = jvm_step,
	.add_leaf = jvm_add_leaf,
	.name_thread = jvm_name_thread,
};

static void *create(const struct runtime_context *context)
{
	return vm_tracker_new(context, &jvm_engine);
}

static const struct unwind_extension extension = { VM_UNWIND_OPS };

const struct runtime_ops jvm_runtime = { .create = create, .unwind = &extension, VM_RUNTIME_OPS };
