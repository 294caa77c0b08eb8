#include "cmd/tui/save.h"

#include "lib/base/io.h"
#include "lib/base/output.h"
#include "lib/file/writer.h"
#include "lib/profile/copier.h"

struct saver {
	struct profile profile; /* owns its tables and notes, and borrows everything else */
	struct table_copier copier;
	struct output output;
	struct writer *writer;
};

static void saver_release(struct saver *s)
{
	writer_free(s->writer);
	output_release(&s->output);
	copier_release(&s->copier);
	tables_release(&s->profile.tables);
	string_vec_release(&s->profile.notes);
}

static void describe(struct profile *copy, const struct query *query, const struct dataset *dataset)
{
	SCOPED(buffer_release) struct buffer note = { 0 };

	*copy = *dataset->profile;
	tables_init(&copy->tables);
	copy->start_wall_ns += dataset->start_ns - MIN(copy->start_ns, dataset->start_ns);
	copy->start_ns = dataset->start_ns;
	copy->end_ns = dataset->end_ns;
	copy->finished = true;
	copy->notes = (string_vec){ 0 };
	buffer_add_text(
		&note,
		"this recording was saved from prof top, which keeps only sums: its samples have no timestamps or unnamed arguments, and its lost counts cover the whole run; use prof record for full detail");
	profile_add_note(copy, buffer_text(&note));
	note.size = 0;
	vec_for(condition, &dataset->view->rules.conditions)
		buffer_printf(&note, "%s%s",
			      note.size ? ", " : "this recording holds only the samples with ",
			      condition->text);
	vec_for(filter, &query->filters)
		buffer_printf(&note, "%s%s",
			      note.size ? ", " : "this recording holds only the samples with ",
			      filter->shown);
	if (note.size)
		profile_add_note(copy, buffer_text(&note));
	vec_for(earlier, &dataset->profile->notes)
		profile_add_note(copy, *earlier);
}

/* Writes each bucket as separate samples, whose periods add up to exactly the bucket's period. */
static struct error *write_slice(struct saver *s, const struct slice *slice)
{
	struct sample_sink *sink = writer_sink(s->writer);

	vec_for(bucket, &slice->buckets) {
		struct weight left = slice->aggregate->weights.items[*bucket];
		struct sample sample = {
			.time_ns = s->profile.start_ns,
			.context = copier_copy_context(
				&s->copier, aggregate_context(slice->aggregate, *bucket)),
		};

		for (; left.samples; left.samples--, left.period -= sample.period) {
			sample.period = left.period / left.samples;
			TRY(sink->take(sink, &sample));
		}
	}
	return NULL;
}

struct error *query_save(const struct query *query, const struct dataset *dataset, const char *path,
			 uint64_t *samples)
{
	SCOPED(saver_release)
	struct saver s = { .copier = copier_of(&dataset->profile->tables, &s.profile.tables) };
	struct query each = *query;
	struct stat st;

	describe(&s.profile, query, dataset);
	/* A FIFO would block, and the terminal is in use. */
	if (!strcmp(path, "-") || (!stat(path, &st) && !S_ISREG(st.st_mode)))
		return error_new(ERROR_USAGE, "it is not a regular file");
	TRY(output_open(&s.output, path, 0600));
	TRY(writer_open(s.output.fd, &s.profile, &s.writer));
	for (each.event = 0; each.event < s.profile.events.count; each.event++) {
		SCOPED(slice_release) struct slice slice = { 0 };

		if (dataset_event_from(dataset, each.event) != each.event)
			continue;
		each.keeps_all_frames = true;
		query_slice(&each, dataset, &slice);
		*samples += slice.weight.samples;
		TRY(write_slice(&s, &slice));
	}
	TRY(writer_flush(s.writer));
	return output_publish(&s.output, true);
}
