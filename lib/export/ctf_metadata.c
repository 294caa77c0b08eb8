#include "lib/export/ctf_metadata.h"

#include "lib/base/text.h"
#include "lib/base/units.h"

#include <inttypes.h>

static const char types[] =
	"/* CTF 1.8 */\n"
	"typealias integer { size = 32; align = 8; signed = false; } := u32;\n"
	"typealias integer { size = 32; align = 8; signed = true; } := s32;\n"
	"typealias integer { size = 64; align = 8; signed = false; } := u64;\n"
	"typealias integer { size = 64; align = 8; signed = true; } := s64;\n"
	"typealias integer { size = 64; align = 8; signed = false; base = 16; } := x64;\n"
	"typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := f64;\n"
	"trace {\n"
	"\tmajor = 1;\n"
	"\tminor = 8;\n"
	"\tbyte_order = le;\n"
	"\tpacket.header := struct { u32 magic; u32 stream_id; u64 stream_instance_id; };\n"
	"};\n";

static const char stream[] =
	"typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := ticks;\n"
	"stream {\n"
	"\tid = 0;\n"
	"\tpacket.context := struct {\n"
	"\t\tticks timestamp_begin; ticks timestamp_end;\n"
	"\t\tu64 content_size; u64 packet_size; s32 cpu_id;\n"
	"\t};\n"
	"\tevent.header := struct { u32 id; ticks timestamp; };\n"
	"\tevent.context := struct { u32 _pid; u32 _tid; string _procname; };\n"
	"};\n";

static const char *const type_names[VALUE_KIND_COUNT] = {
	[VALUE_TEXT] = "string", [VALUE_SIGNED] = "s64", [VALUE_UNSIGNED] = "u64",
	[VALUE_HEX] = "x64",	 [VALUE_FLOAT] = "f64",
};

static void add_setting(struct buffer *out, const char *key, const char *text)
{
	SCOPED(buffer_release) struct buffer escaped = { 0 };

	text_escape_utf8(&escaped, bytes_of(text ?: ""));
	buffer_printf(out, "\t%s = \"", key);
	for (const char *c = buffer_text(&escaped); *c; c++) {
		if (*c == '"' || *c == '\\')
			buffer_add_byte(out, '\\');
		buffer_add_byte(out, *c);
	}
	buffer_add_text(out, "\";\n");
}

/*
 * LTTng also uses the monotonic clock with an offset to the epoch, so a viewer can merge its traces
 * with ours.
 */
static void add_clock(struct buffer *out, const struct profile *profile)
{
	uint64_t offset_ns =
		profile->start_wall_ns - MIN(profile->start_ns, profile->start_wall_ns);

	buffer_printf(out,
		      "clock {\n\tname = monotonic;\n\tfreq = 1000000000;\n\tabsolute = true;\n"
		      "\toffset_s = %" PRIu64 ";\n\toffset = %" PRIu64 ";\n};\n",
		      offset_ns / NS_PER_S, offset_ns % NS_PER_S);
}

void ctf_describe_trace(struct buffer *out, const struct profile *profile)
{
	buffer_add_text(out, types);
	buffer_add_text(out, "env {\n\t" CTF_SIGNATURE "\n");
	add_setting(out, "hostname", profile->host);
	add_setting(out, "kernel_release", profile->kernel);
	add_setting(out, "target", profile->target);
	buffer_add_text(out, "};\n");
	add_clock(out, profile);
	buffer_add_text(out, stream);
}

/* Makes `key` a unique C identifier. CTF's leading underscore keeps it from being a keyword. */
static void add_field_name(struct buffer *out, struct bytes key, string_vec *taken)
{
	SCOPED(buffer_release) struct buffer name = { 0 };

	buffer_add(&name, key.data, key.size);
	for (uint8_t *c = name.data; c && c < name.data + name.size; c++)
		if ((*c < '0' || *c > '9') && ((*c | 0x20) < 'a' || (*c | 0x20) > 'z'))
			*c = '_';
	while (!name.size || string_vec_contains(taken, buffer_text(&name)))
		buffer_add_byte(&name, '_');
	vec_push(taken, xstrdup(buffer_text(&name)));
	buffer_printf(out, "_%s", buffer_text(&name));
}

static void add_set(struct buffer *out, const struct tables *tables, uint32_t set, const char *name)
{
	SCOPED(string_vec_release) string_vec taken = { 0 };
	struct values values = tables_set(tables, set);

	buffer_add_text(out, "\t\tstruct {");
	for (const struct value *v = values.items; v < values.items + values.count; v++) {
		if (v->kind == VALUE_NULL)
			continue;
		buffer_printf(out, " %s ", type_names[v->kind]);
		add_field_name(out, tables_string(tables, v->key), &taken);
		buffer_add_byte(out, ';');
	}
	buffer_printf(out, " } _%s;\n", name);
}

void ctf_describe_class(struct buffer *out, const struct export_job *job, uint32_t id,
			const struct timed_sample *example)
{
	const struct sample_context *context = export_context(job, example->bucket);

	buffer_printf(out, "event {\n\tid = %u;\n\tstream_id = 0;\n", id);
	add_setting(out, "name", export_event(job, context->event)->name);
	buffer_add_text(out, "\tfields := struct {\n\t\tu64 _period;\n");
	add_set(out, job->symbolizer->tables, example->arguments, "args");
	add_set(out, job->symbolizer->tables, context->labels, "labels");
	buffer_add_text(out, "\t\tstring _labels_state;\n"
			     "\t\tu32 _depth;\n"
			     "\t\tstring _stack[_depth];\n"
			     "\t};\n};\n");
}
