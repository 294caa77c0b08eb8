/*
 * Finds the providers that are located by an ELF symbol: Polar Signals' custom labels,
 * OpenTelemetry's thread context and --var-label.
 */
#include "lib/label/provider.h"

#include "lib/base/text.h"
#include "lib/bpf/variable.h"
#include "lib/symbol/demangle.h"

const char *provider_kind_name(enum provider_kind kind)
{
	static const char *const names[] = {
		[PROVIDER_OWN] = "thread labels",
		[PROVIDER_VARIABLE] = "--var-label variables",
		[PROVIDER_POLAR] = "Polar Signals custom labels",
		[PROVIDER_OTEL] = "OpenTelemetry thread context",
		[PROVIDER_GO] = "Go pprof labels",
	};

	return names[kind];
}

static bool is_named(const char *symbol, const char *wanted)
{
	SCOPED(buffer_release) struct buffer readable = { 0 };
	size_t length = strlen(wanted);
	const char *last_part = strrchr(wanted, ':');

	if (!strncmp(symbol, wanted, length) && (!symbol[length] || symbol[length] == '@'))
		return true;
	if (*symbol != '_' || !strstr(symbol, last_part ? last_part + 1 : wanted))
		return false;
	demangle(&readable, symbol);
	return !strcmp(buffer_text(&readable), wanted);
}

/* How many different variables have that name. `out` and `symbol_name` get one of them. */
static int count_variables(const struct elf_file *file, const char *wanted, GElf_Sym *out,
			   const char **symbol_name)
{
	struct symbol_walk walk = symbol_walk_of(file);
	const char *name;
	GElf_Sym symbol;
	int count = 0;

	while (file && symbol_walk_next(&walk, &symbol, &name)) {
		int type = GELF_ST_TYPE(symbol.st_info);

		if ((type != STT_OBJECT && type != STT_TLS) || !is_named(name, wanted))
			continue;
		count += !count || symbol.st_value != out->st_value;
		*out = symbol;
		*symbol_name = name;
	}
	return count;
}

static bool add_at_symbol(const struct provider_search *search, struct label_provider provider,
			  const GElf_Sym *symbol, const char *name)
{
	const struct elf_file *file = search->object->file;

	if (GELF_ST_TYPE(symbol->st_info) != STT_TLS) {
		provider.label_var.at.location = AT_ADDRESS;
		provider.label_var.at.address = symbol->st_value;
	} else if (!tls_locate(file, name, symbol->st_value, &provider.label_var.at)) {
		notify(search->notifier,
		       "the thread-local '%s' in '%s' cannot be located, as the file has no TLS relocation for it; its labels are left out",
		       name, search->object->identity.path);
		return false;
	}
	vec_push(search->out, provider);
	return true;
}

static void find_polar(const struct provider_search *search)
{
	static const char *const sets[] = { "custom_labels_thread_local_data",
					    "custom_labels_current_set" };
	const struct elf_file *file = search->object->file;
	const char *name;
	GElf_Sym symbol;

	if (!elf_file_mentions_symbol(file, "custom_labels_abi_version") ||
	    !count_variables(file, "custom_labels_abi_version", &symbol, &name))
		return;

	/* A version of 0 may be in .bss, and then reads as 0 here too. */
	struct cursor c = cursor_of(elf_file_bytes_at(file, symbol.st_value));
	uint32_t version = cursor_u32(&c);

	if (version >= ARRAY_SIZE(sets))
		notify(search->notifier,
		       "'%s' has custom labels of ABI version %u, and prof reads 0 and 1; they are left out",
		       search->object->identity.path, version);
	else if (count_variables(file, sets[version], &symbol, &name))
		add_at_symbol(search,
			      (struct label_provider){ .kind = PROVIDER_POLAR,
						       .label_var.reader = version ? READ_POLAR_1
										   : READ_POLAR_0 },
			      &symbol, name);
}

static void find_otel(const struct provider_search *search)
{
	static const char context[] = "otel_thread_ctx_v1";
	const char *name;
	GElf_Sym symbol;

	if (elf_file_mentions_symbol(search->object->file, context) &&
	    count_variables(search->object->file, context, &symbol, &name))
		add_at_symbol(search,
			      (struct label_provider){ .kind = PROVIDER_OTEL,
						       .label_var.reader = READ_OTEL },
			      &symbol, name);
}

static void find_variable(const struct provider_search *search, struct variable_label *variable)
{
	const char *path = search->object->identity.path, *name;
	bool is_pointer =
		variable->type.form == FORM_STRING || variable->type.form == FORM_DEMANGLE;
	GElf_Sym symbol;

	if (variable->function || !variable_label_wants_file(variable, path))
		return;

	int count = count_variables(search->object->file, variable->symbol, &symbol, &name)
			    ?: count_variables(object_debug_file(search->object), variable->symbol,
					       &symbol, &name);

	if (!count)
		return;
	variable->was_found = true;
	if (count > 1)
		notify(search->notifier,
		       "'%s' has several variables named '%s', so --var-label ignores them; give the one that you mean a unique name",
		       path, variable->symbol);
	else if (symbol.st_size && (is_pointer ? symbol.st_size != variable->type.size
					       : symbol.st_size < variable->type.size))
		notify(search->notifier,
		       "'%s' has %lu bytes, which does not match its --var-label type, so it is ignored; use %s",
		       variable->symbol, symbol.st_size,
		       is_pointer ? "char[N] for an array" : "a type of that size");
	else
		add_at_symbol(
			search,
			(struct label_provider){
				.kind = PROVIDER_VARIABLE,
				.label_var = { .reader = is_pointer ? READ_STRING : READ_BYTES,
					       .size = MIN(variable->type.size, LONGEST_ITEM) },
				.key = bytes_of(variable->key),
				.variable = variable,
			},
			&symbol, name);
}

void providers_find(const struct provider_search *search)
{
	const struct elf_file *file = search->object->file;
	size_t first = search->out->count;

	if (file->header.e_ident[EI_CLASS] != ELFCLASS64) {
		if (search->variables->count && tls_is_main_module(file))
			notify(search->notifier,
			       "'%s' is 32-bit code, whose thread labels prof cannot read; use a marker with --set-label",
			       search->object->identity.path);
		return;
	}
	if (elf_file_segment(file, PT_TLS)) {
		providers_find_own(search);
		find_polar(search);
		find_otel(search);
	}
	providers_find_go(search);
	vec_for(variable, search->variables)
		find_variable(search, variable);
	for (size_t i = first; i < search->out->count; i++) {
		search->out->items[i].in_program = tls_is_main_module(file);
		if (!search->out->items[i].in_program)
			variable_set_guard(&search->out->items[i].label_var.at, file);
	}
}
