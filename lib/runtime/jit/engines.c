#include "lib/runtime/jit/engines.h"

#include "lib/base/text.h"
#include "lib/process/procfs.h"

enum jit_engine jit_engine_of(const char *path)
{
	const char *name = path_base(path);

	if (!strcmp(name, "libjvm.so"))
		return ENGINE_JVM;
	if (!strcmp(name, "node") || !strcmp(name, "nodejs") ||
	    text_starts_with(name, "libnode.so"))
		return ENGINE_NODE;
	return ENGINE_NONE;
}

const char *jit_engine_functions(enum jit_engine engine)
{
	return engine == ENGINE_JVM ? "Java methods" : "JavaScript functions";
}

const char *jit_engine_advice(enum jit_engine engine)
{
	static const char *const advice[] = {
		[ENGINE_JVM] =
			"start java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run 'jcmd PID Compiler.perfmap' before sampling ends",
		[ENGINE_NODE] =
			"start node with --perf-basic-prof --interpreted-frames-native-stack",
	};

	return advice[engine];
}

static bool has_v8(const char *path)
{
	static const char *const programs[] = { "chrome", "chromium", "d8", "deno", "electron" };

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		if (!strcmp(path_base(path), programs[i]))
			return true;
	return jit_engine_of(path) == ENGINE_NODE;
}

bool jit_engine_keeps_frame_pointers(const struct address_space *space)
{
	vec_for(mapping, &space->mappings) {
		const struct object_identity *identity = &mapping->object->identity;

		if (identity->kind == OBJECT_FILE &&
		    (has_v8(identity->path) || jit_engine_of(identity->path) == ENGINE_JVM))
			return true;
	}
	return false;
}

bool jit_engine_lacks_frame_pointer_flag(enum jit_engine engine, uint32_t pid)
{
	return engine == ENGINE_JVM && procfs_lacks_setting(pid, "+PreserveFramePointer");
}
