/*
 * --goroutines: the waits of goroutines. A parked goroutine is on no thread, so the kernel knows
 * nothing of it. Function probes in Go's scheduler show when it parks, is woken, and runs again.
 */
#pragma once

#include "lib/event/syntax.h"

/* Appends the probes that the analysis needs. */
struct error *goroutine_probes_add(event_specs *specs);
