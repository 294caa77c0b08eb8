#include "lib/profile/code_kind.h"

#include "lib/base/text.h"

enum box_kind box_kind_of(const struct tables *tables, const struct module *module)
{
	const char *name = path_base(tables_text(tables, module->path));

	if (module->kind == MODULE_KERNEL || module->kind == MODULE_VDSO)
		return BOX_KERNEL;
	if (module_is_managed(module))
		return BOX_MANAGED;
	if (module->kind != MODULE_FILE)
		return module->kind == MODULE_ANONYMOUS ? BOX_JIT : BOX_OTHER;
	return text_ends_with(name, ".so") || strstr(name, ".so.") ? BOX_LIBRARY : BOX_PROGRAM;
}
