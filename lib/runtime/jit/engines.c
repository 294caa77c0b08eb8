#include "lib/runtime/jit/engines.h"

#include "lib/base/text.h"
#include "lib/process/procfs.h"

enum {
	FIRST_PYTHON_WITH_NAMES = 12
};

enum jit_engine jit_engine_of(const char *path)
{
	const char *name = path_base(path);

	if (!strcmp(name, "libjvm.so"))
		return ENGINE_JVM;
	if (!strcmp(name, "node") || !strcmp(name, "nodejs") ||
	    text_starts_with(name, "libnode.so"))
		return ENGINE_NODE;
	if (text_starts_with(name, "lib"))
		name += strlen("lib");
	if (text_starts_with(name, "python2."))
		return ENGINE_OLD_PYTHON;
	if (!text_starts_with(name, "python3."))
		return ENGINE_NONE;

	unsigned long minor = strtoul(name + strlen("python3."), NULL, 10);

	if (!minor)
		return ENGINE_NONE; /* libpython3.so is only a stub for the stable ABI */
	return minor < FIRST_PYTHON_WITH_NAMES ? ENGINE_OLD_PYTHON : ENGINE_PYTHON;
}

const char *jit_engine_advice(enum jit_engine engine)
{
	static const char *const advice[] = {
		[ENGINE_JVM] =
			"Java methods have no names; start java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run 'jcmd PID Compiler.perfmap' before sampling ends",
		[ENGINE_NODE] =
			"JavaScript functions have no names; start node with --perf-basic-prof --interpreted-frames-native-stack",
		[ENGINE_PYTHON] =
			"Python functions are not shown, only the interpreter's C frames; start python with -X perf, or set PYTHONPERFSUPPORT=1",
		[ENGINE_OLD_PYTHON] =
			"this version of Python can show only C frames; to see Python functions, use 3.12 or later with -X perf",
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
