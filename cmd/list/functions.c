#include "cmd/list/functions.h"

#include "cmd/message.h"
#include "lib/base/json.h"
#include "lib/base/text.h"
#include "lib/capture/files.h"
#include "lib/probe/func/plan.h"
#include "lib/probe/kernel/btf_arguments.h"
#include "lib/symbol/demangle.h"

#include <bpf/btf.h>

struct function_list {
	bool as_json;
	struct json json;
	const char *file, *last_file;
	size_t count;

	struct marker_search markers;
	struct images images;
	struct function_search search;
	struct debuginfo *debuginfo;
};

static void function_list_release(struct function_list *l)
{
	json_release(&l->json);
	debuginfo_free(l->debuginfo);
	function_search_release(&l->search);
	images_release(&l->images);
	marker_search_release(&l->markers);
}

static void json_function(struct function_list *l, const char *name,
			  const struct signature *signature)
{
	struct json *json = &l->json;

	json_open(json, '{');
	json_string(json_key(json, "name"), name);
	json_string(json_key(json, "file"), l->file);
	json_string(json_key(json, "returns"), signature->result);
	json_open(json_key(json, "parameters"), '[');
	vec_for(parameter, &signature->parameters) {
		json_open(json, '{');
		json_string(json_key(json, "name"), parameter->name);
		json_string(json_key(json, "type"), parameter->type);
		json_bool(json_key(json, "available"), parameter->is_available);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

static void print_escaped(struct buffer *line)
{
	SCOPED(buffer_release) struct buffer safe = { 0 };

	text_escape(&safe, buffer_bytes(line));
	puts(buffer_text(&safe));
	line->size = 0;
}

static void print_function(void *list, const char *name, const struct signature *signature)
{
	struct function_list *l = list;
	SCOPED(buffer_release) struct buffer line = { 0 };

	l->count++;
	if (l->as_json) {
		json_function(l, name, signature);
		return;
	}
	if (l->file != l->last_file) {
		buffer_printf(&line, "%s:", l->last_file = l->file);
		print_escaped(&line);
	}
	buffer_printf(&line, "  func:%.*s%s",
		      (int)(signature->result ? name_without_parameters(name) : strlen(name)), name,
		      signature->result ? "(" : "");
	vec_for(parameter, &signature->parameters)
		buffer_printf(
			&line, "%s%s%s%s%s", parameter == signature->parameters.items ? "" : ", ",
			parameter->type,
			strpbrk(parameter->type + strlen(parameter->type) - !!*parameter->type,
				"*&")
				? ""
				: " ",
			parameter->name, parameter->is_available ? "" : " [unavailable]");
	if (signature->result)
		buffer_printf(&line, ") -> %s", signature->result);
	print_escaped(&line);
}

static void list_target_files(void *target, target_files *out)
{
	if (target_is_named(target))
		target_list_files(target, NULL, out);
}

static struct error *list_in_files(struct function_list *l, const char *pattern, const char *file,
				   const struct target *target)
{
	l->markers = marker_search_of(list_target_files, (void *)target, message_notifier);
	l->debuginfo = debuginfo_new();
	images_init(&l->images, &l->markers);
	function_search_init(&l->search, pattern, demangle, &warning_notifier);
	TRY(images_choose(&l->images, file, &l->search.images));
	TRY(function_search_list(&l->search));
	vec_for(function, &l->search.found) {
		SCOPED(signature_release) struct signature signature = { 0 };
		struct planned_site entry;
		uint64_t loop_addr;
		SCOPED(drop_error) struct error *unsafe = plan_entry(function, &entry, &loop_addr);

		if (unsafe)
			continue;

		struct argument_request request = argument_request_at(&entry, l->debuginfo);

		signature_read(&signature, &request);
		l->file = image_path(entry.image);
		print_function(l, function->readable, &signature);
	}
	return NULL;
}

static void list_in_kernel(struct function_list *l, const char *pattern)
{
	struct btf *types = kernel_types_load();

	l->file = KERNEL_FILE;
	if (types)
		kernel_functions_list(types, pattern, print_function, l);
	btf__free(types);
}

struct error *list_functions(const char *given, const char *file, const struct target *target,
			     bool as_json)
{
	SCOPED(function_list_release) struct function_list l = { .as_json = as_json };
	SCOPED(drop_memory)
	char *copy = xstrdup(given + (text_starts_with(given, "func:") ? strlen("func:") : 0));
	char *at = copy;
	const char *pattern = strsep(&at, "@");

	file = file ?: at;

	bool has_place = file || target_is_named(target),
	     is_kernel = file && !strcmp(file, KERNEL_FILE);

	json_open(&l.json, '{');
	json_uint(json_key(&l.json, "version"), 1);
	json_open(json_key(&l.json, "functions"), '[');
	if (!is_kernel)
		TRY(list_in_files(&l, pattern, has_place ? file : "libc.so.6", target));
	if (is_kernel || !has_place)
		list_in_kernel(&l, pattern);
	if (!l.count)
		return error_new(ERROR_FAILED, "no function in %s matches '%s'; %s",
				 file
					 ?: has_place ? "the target"
						      : "the C library or the kernel",
				 pattern,
				 has_place ? "put * around a part of its name"
					   : "name a program or library after it, or use -p PID");
	json_close(&l.json, ']');
	json_close(&l.json, '}');
	if (as_json)
		json_end_line(&l.json, stdout);
	return NULL;
}
