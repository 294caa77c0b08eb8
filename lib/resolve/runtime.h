/* The language runtimes that can name their code for a profiler, and how to ask each to. */
#pragma once

enum runtime {
	RUNTIME_NONE,
	RUNTIME_JVM,
	RUNTIME_NODE,
	RUNTIME_PYTHON,
	RUNTIME_OLD_PYTHON, /* it has no way to */
};

/* The runtime that a mapped file is, going by its name. */
enum runtime runtime_of(const char *path);

/* What to tell the user whose process has written no names. */
const char *runtime_advice(enum runtime runtime);
