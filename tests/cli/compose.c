/*
 * Usage: compose [HOST [CLOCK_S [WALL_S]]] <TEXT >RECORDING
 *
 * Writes the recording that the text describes. It starts at CLOCK_S on its own clock, which is
 * WALL_S on the wall clock. Each line is some samples, in fields with tabs between them:
 *
 *   MILLISECOND  EVENT  COUNT  PERIOD  COMM  ROOT;...;LEAF  [KEY=VALUE]...
 *
 * An event whose name holds "clock" is in nanoseconds. The samples are a microsecond apart.
 */
#include "lib/base/units.h"
#include "lib/file/writer.h"
#include "lib/profile/fieldset.h"
#include "tests/unit/synthetic.h"

enum {
	TIME,
	EVENT,
	COUNT,
	PERIOD,
	COMM,
	STACK,
	FIRST_LABEL
};

struct batch {
	struct sample sample;
	uint64_t count;
};

typedef VEC(struct batch) batch_list;

static uint64_t number(const char *text)
{
	return strtoull(text, NULL, 10);
}

static uint32_t event_named(struct profile *profile, const char *name)
{
	for (uint32_t i = 0; i < profile->events.count; i++)
		if (!strcmp(profile->events.items[i].name, name))
			return i;
	synthetic_add_event(profile, name, strstr(name, "clock") ? "ns" : name);
	return profile->events.count - 1;
}

static struct batch parse_line(struct profile *profile, const string_vec *words)
{
	char **word = words->items;
	SCOPED(drop_vec) field_list labels = { 0 };
	struct sample sample = {
		.time_ns = profile->start_ns + number(word[TIME]) * NS_PER_MS,
		.period = number(word[PERIOD]),
		.context = { .event = event_named(profile, word[EVENT]),
			     .thread = synthetic_thread(&profile->tables, 10, 10, word[COMM]),
			     .stack = synthetic_stack(&profile->tables, word[STACK]) },
	};

	for (size_t i = FIRST_LABEL; i < words->count; i++) {
		char *value = word[i];
		const char *key = strsep(&value, "=");

		vec_push(&labels, (struct field){ .key = bytes_of(key),
						  .kind = VALUE_TEXT,
						  .text = bytes_of(value ?: "") });
	}
	fieldset_add_labels(&profile->tables, &labels, &sample.context);
	return (struct batch){ sample, number(word[COUNT]) };
}

static struct error *parse_text(struct profile *profile, batch_list *batches)
{
	SCOPED(drop_memory) char *line = NULL;

	for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
		SCOPED(string_vec_release) string_vec words = { 0 };

		string_vec_split(&words, line, "\t\n");
		if (words.count < FIRST_LABEL)
			return error_new(ERROR_USAGE, "too few fields in '%s'", line);
		vec_push(batches, parse_line(profile, &words));
	}
	return NULL;
}

static struct error *compose(struct profile *profile)
{
	SCOPED(drop_vec) batch_list batches = { 0 };
	SCOPED(drop_writer) struct writer *writer = NULL;

	TRY(parse_text(profile, &batches));
	TRY(writer_open(STDOUT_FILENO, profile, &writer));
	vec_for(batch, &batches) {
		for (; batch->count--; batch->sample.time_ns += 1000)
			TRY(writer_sink(writer)->take(writer_sink(writer), &batch->sample));
		profile->end_ns = MAX(profile->end_ns, batch->sample.time_ns);
	}
	profile->finished = true;
	return writer_flush(writer);
}

int main(int argc, char **argv)
{
	SCOPED(profile_release) struct profile profile;

	profile_init(&profile);
	profile.target = xstrdup("composed");
	profile.host = xstrdup(argc > 1 ? argv[1] : "host");
	profile.start_ns = profile.end_ns = (argc > 2 ? number(argv[2]) : 100) * NS_PER_S;
	profile.start_wall_ns = (argc > 3 ? number(argv[3]) : 1700000000) * NS_PER_S;

	SCOPED(drop_error) struct error *err = compose(&profile);

	if (err)
		fprintf(stderr, "%s\n", err->message);
	return err != NULL;
}
