#include "lib/session/rotation/rotation.h"

#include "lib/base/units.h"

#include <sys/mman.h>

#define FLUSH_EVERY_NS (900 * NS_PER_MS)

static struct error *explain(const struct rotation *r, struct error *err)
{
	if (!err)
		return NULL;
	return error_advise(
		error_wrap(err, "cannot record to '%s.TIMESTAMP'", r->series.stem),
		"the files until then can be read; make room, or give --keep, which lets prof delete its oldest files");
}

static struct error *begin_piece(struct rotation *r, uint64_t start_ns)
{
	struct writer_options options = { .profile = &r->session->profile,
					  .described = &r->piece.shown };

	piece_begin(&r->piece, options.profile, start_ns);
	r->flushed_ns = start_ns;
	if (r->settings->last_ns) {
		options.fd = r->memory_fd = memfd_create("prof-last", MFD_CLOEXEC);
		if (options.fd < 0)
			return error_from_errno(errno, "cannot keep samples in memory");
	} else {
		TRY(series_start_file(&r->series, r->piece.shown.start_wall_ns));
		options.fd = r->series.current.fd;
		options.series = &r->series;
	}
	return writer_open_with(&options, &r->writer);
}

static struct error *end_piece(struct rotation *r, uint64_t end_ns)
{
	const struct profile *shown = &r->piece.shown;

	piece_update(&r->piece, &r->session->profile, end_ns, true);
	TRY(writer_flush(r->writer));

	uint64_t size = writer_size(r->writer);

	writer_free(MOVE(r->writer));
	r->bytes += size;
	if (r->settings->last_ns)
		return flight_add_segment(&r->flight,
					  (struct segment){ MOVE_FD(r->memory_fd), shown->start_ns,
							    shown->end_ns, size });
	series_end_file(&r->series, shown->start_wall_ns + (shown->end_ns - shown->start_ns));
	return NULL;
}

static struct error *rotation_take(struct sample_sink *sink, const struct sample *sample)
{
	struct rotation *r = CONTAINER_OF(sink, struct rotation, sink);
	struct sample_sink *file = writer_sink(r->writer);
	const struct profile_event *event =
		&r->session->profile.events.items[sample->context.event];
	const char *cause =
		r->settings->last_ns && !r->flight.cause && !profile_event_is_hidden(event)
			? triggers_test(&r->settings->triggers, sample)
			: NULL;

	if (cause)
		flight_trigger(&r->flight, cause, sample->time_ns);
	return explain(r, file->take(file, sample));
}

struct error *rotation_open(struct rotation *r, struct rotation_settings *settings,
			    const char *path, struct session *session, struct notifier remarks)
{
	*r = (struct rotation){ .sink = { rotation_take },
				.settings = settings,
				.session = session,
				.flight = { .last_ns = settings->last_ns,
					    .series = &r->series,
					    .warnings = session->objects.notifier,
					    .remarks = remarks },
				.memory_fd = -1,
				.next_ns = session->profile.start_ns + settings->every_ns };
	TRY(triggers_start(&settings->triggers, &session->profile, &session->objects));
	TRY(series_open(&r->series, path, settings->keep));
	return explain(r, begin_piece(r, session->profile.start_ns));
}

static bool is_piece_full(struct rotation *r, uint64_t now_ns)
{
	const struct rotation_settings *settings = r->settings;
	uint64_t size = writer_size(r->writer), signal_ns = r->session->switch_ns;

	r->session->switch_ns = 0;
	if (settings->last_ns) {
		if (signal_ns)
			flight_demand(&r->flight, "SIGUSR2", signal_ns);
		return flight_wants_segment(&r->flight, r->piece.shown.start_ns, now_ns, size);
	}
	r->due_ns = r->due_ns ?: signal_ns;
	if (settings->every_ns && now_ns >= r->next_ns) {
		r->next_ns =
			now_ns + settings->every_ns - (now_ns - r->next_ns) % settings->every_ns;
		return true;
	}
	return (r->due_ns && now_ns >= r->due_ns) ||
	       (settings->every_bytes && size >= settings->every_bytes);
}

static struct error *finish(struct rotation *r)
{
	const struct profile *run = &r->session->profile;

	session_update_profile(r->session);
	if (r->settings->last_ns)
		flight_demand(&r->flight, "at the end", run->end_ns);
	TRY(flight_collect(&r->flight, true));
	TRY(end_piece(r, run->end_ns));
	return flight_collect(&r->flight, true);
}

static struct error *advance(struct rotation *r)
{
	struct session *session = r->session;
	uint64_t now_ns = MAX(session->delivered_ns, r->piece.shown.start_ns);

	if (session_is_finished(session))
		return finish(r);
	TRY(flight_collect(&r->flight, false));
	if (!session->stopping && is_piece_full(r, now_ns)) {
		session_update_profile(session);
		TRY(end_piece(r, now_ns));
		session_start_afresh(session);
		r->due_ns = r->due_ns > now_ns ? r->due_ns : 0;
		return begin_piece(r, now_ns);
	}
	if (now_ns < r->flushed_ns + FLUSH_EVERY_NS && !writer_should_forget(r->writer))
		return NULL;
	r->flushed_ns = now_ns;
	session_update_profile(session);
	piece_update(&r->piece, &session->profile, now_ns, false);
	return writer_should_forget(r->writer) ? writer_forget(r->writer) : writer_flush(r->writer);
}

struct error *rotation_poll(struct rotation *r)
{
	TRY(explain(r, advance(r)));
	if (!dump_is_running(&r->flight.dump) && r->series.dropped_for_room)
		notify(&r->session->objects.notifier,
		       "the disk was full, so the oldest files of this run were deleted early; make room, or lower --keep");
	return NULL;
}

void rotation_release(struct rotation *r)
{
	if (!r->settings)
		return;
	flight_release(&r->flight);
	writer_free(r->writer);
	drop_fd(&r->memory_fd);
	piece_release(&r->piece);
	series_release(&r->series);
	triggers_release(&r->settings->triggers);
}
