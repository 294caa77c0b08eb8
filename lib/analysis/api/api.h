/* An API whose calls --api times and checks. Each is a table, in a file of its own. */
#pragma once

#include "lib/bpf/programs.h"
#include "lib/event/event.h"

/*
 * `parameters` has a word for each, in order: "-" to leave it out, or NAME:ROLE. A role is one of
 *
 *   u, n, x  a number of 64 or 32 bits, or in hex; the one named "bytes" is also a label
 *   s        a string: the name of the kernel that the call creates
 *   h        a handle that the call uses; NAME is its kind
 *   l        the same for the kernel that it launches
 *   +, -     a handle that it retains or releases
 *   *        a list of handles of that kind that it releases, so that none is known to leak
 *   o        a pointer to where it puts a new handle
 *   k        the same for a kernel that needs no release
 *   e        a pointer to where it puts its status
 *
 * `returns` is NULL for a status, the kind of a handle, "" for another pointer that is NULL on
 * failure, or "-" for anything else.
 */
struct api_function {
	const char *pattern; /* for fnmatch() with FNM_EXTMATCH; the first that matches counts */
	const char *parameters;
	const char *returns;
};

struct api_status {
	int32_t code;
	const char *name;
};

struct api {
	const char *name, *library, *functions;
	const struct api_function *table;  /* its last pattern is "*" */
	const struct api_status *statuses; /* they end with no name; 0 is success */
	int32_t not_ready;		   /* another status that is no failure, or 0 */
};

extern const struct api opencl_api, cuda_api;

#define API_PROBLEM_EVENT "api-problem"

/* NULL if there is none of that name. */
const struct api *api_find(struct bytes name);

/* Adds the span, with that number, and the probes that read kernels' names. */
struct error *api_add_events(const struct api *api, const char *library, event_specs *specs,
			     uint32_t span);

/* Loads and attaches the program that reads what calls write through their pointers. */
struct error *api_attach(struct programs *programs, const struct event_list *events,
			 struct bpf_object **out);
