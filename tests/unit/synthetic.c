#include "tests/unit/synthetic.h"

#include <zlib.h>

void synthetic_add_event(struct profile *profile, const char *name, const char *unit)
{
	profile_add_event(profile, (struct profile_event){ .name = xstrdup(name),
							   .unit_name = xstrdup(unit),
							   .format = xstrdup("") });
}

static uint32_t add_frame(struct tables *tables, const char *name)
{
	struct module module = { .path = tables_add_text(tables, "[made up]"),
				 .kind = MODULE_ANONYMOUS };
	struct function function = {
		.start = crc32(0, (const uint8_t *)name, strlen(name)),
		.module = table_add(&tables->modules, &module),
		.name = tables_add_text(tables, name),
	};

	return table_add(&tables->frames,
			 &(struct frame){ .function = table_add(&tables->functions, &function) });
}

uint32_t synthetic_stack(struct tables *tables, const char *path)
{
	SCOPED(string_vec_release) string_vec names = { 0 };
	uint32_t stack = 0;

	string_vec_split(&names, path, ";");
	vec_for(name, &names)
		stack = tables_push_frame(tables, stack, add_frame(tables, *name));
	return stack;
}

uint32_t synthetic_thread(struct tables *tables, uint32_t pid, uint32_t tid, const char *comm)
{
	struct thread_name thread = { .pid = pid,
				      .tid = tid,
				      .comm = tables_add_text(tables, comm) };

	return table_add(&tables->threads, &thread);
}
