#include "lib/export/otlp/sender.h"

#include "lib/base/gzip.h"
#include "lib/base/map.h"
#include "lib/base/units.h"
#include "lib/export/otlp/http.h"

#include <pthread.h>

#define FIRST_BACKOFF_NS NS_PER_S
#define LONGEST_BACKOFF_NS (30 * NS_PER_S)

struct request {
	struct buffer body;
	uint64_t batch, samples;
	bool is_compressed;
};

struct otlp_sender {
	const struct otlp_endpoint *endpoint;
	struct otlp_client *client;
	pthread_t thread;
	bool has_thread;

	pthread_mutex_t lock; /* for all below */
	pthread_cond_t changed;
	VEC(struct request) queue; /* oldest first; excludes the request being sent */
	struct otlp_tally tally;
	uint64_t deadline_ns; /* UINT64_MAX until it is closed */
	uint64_t next_try_ns, backoff_ns;
	enum otlp_outcome last_outcome;
	unsigned int reported; /* a bit for each outcome reported since the last clean success */
	string_vec problems;
};

static struct request take_oldest(struct otlp_sender *s)
{
	struct request oldest = s->queue.items[0];

	memmove(s->queue.items, s->queue.items + 1, --s->queue.count * sizeof(oldest));
	return oldest;
}

static void settle(struct otlp_sender *s, struct request request, uint64_t *count)
{
	s->tally.waiting -= request.samples;
	*count += request.samples;
	buffer_release(&request.body);
}

static void trim_queue(struct otlp_sender *s)
{
	size_t bytes = 0;

	vec_for(request, &s->queue)
		bytes += request->body.size;
	while (s->queue.count > 1 &&
	       (bytes > OTLP_MAX_WAITING_BYTES ||
		vec_last(&s->queue).batch - s->queue.items[0].batch >= OTLP_MAX_WAITING_BATCHES)) {
		bytes -= s->queue.items[0].body.size;
		settle(s, take_oldest(s), &s->tally.dropped);
	}
}

static bool is_overdue(void *sender)
{
	struct otlp_sender *s = sender;

	pthread_mutex_lock(&s->lock);

	bool overdue = clock_now_ns() >= s->deadline_ns;

	pthread_mutex_unlock(&s->lock);
	return overdue;
}

static struct otlp_answer post(struct otlp_sender *s, struct request *request)
{
	if (s->endpoint->compresses && !request->is_compressed) {
		struct buffer packed = { 0 };

		gzip_add(&packed, buffer_bytes(&request->body));
		buffer_release(&request->body);
		request->body = packed;
		request->is_compressed = true;
	}
	return otlp_client_post(s->client, buffer_bytes(&request->body));
}

/*
 * Exponential backoff with jitter, so that many clients do not all retry at once. `asked_ns` is the
 * server's Retry-After, which takes precedence.
 */
static void back_off(struct otlp_sender *s, uint64_t asked_ns)
{
	uint64_t now_ns = clock_now_ns();

	s->backoff_ns = MIN(2 * s->backoff_ns ?: FIRST_BACKOFF_NS, LONGEST_BACKOFF_NS);
	s->next_try_ns =
		now_ns + (asked_ns ?: s->backoff_ns / 2 + hash_u64(now_ns) % (s->backoff_ns / 2));
}

static void note_problem(struct otlp_sender *s, struct otlp_answer *answer)
{
	if (!answer->problem)
		s->reported = 0;
	else if (!(s->reported & 1U << answer->outcome) && clock_now_ns() < s->deadline_ns)
		vec_push(&s->problems, xstrdup(answer->problem));
	s->reported |= answer->problem ? 1U << answer->outcome : 0;
	free(MOVE(answer->problem));
}

static void send_oldest(struct otlp_sender *s)
{
	struct request request = take_oldest(s);

	pthread_mutex_unlock(&s->lock);

	struct otlp_answer answer = post(s, &request);

	pthread_mutex_lock(&s->lock);
	note_problem(s, &answer);
	s->last_outcome = answer.outcome;
	if (answer.outcome == OTLP_BUSY || answer.outcome == OTLP_ABSENT) {
		/* Put the request back at the front of the queue. */
		vec_add(&s->queue);
		memmove(s->queue.items + 1, s->queue.items, (s->queue.count - 1) * sizeof(request));
		s->queue.items[0] = request;
		trim_queue(s);
		back_off(s, answer.retry_after_ns);
		/* After otlp_sender_close(), do not wait for an unreachable server. */
		if (answer.outcome == OTLP_ABSENT && s->deadline_ns != UINT64_MAX)
			s->deadline_ns = 0;
		return;
	}
	s->backoff_ns = 0;
	settle(s, request,
	       answer.outcome == OTLP_ACCEPTED	 ? &s->tally.sent
	       : answer.outcome == OTLP_REJECTED ? &s->tally.dropped
						 : &s->tally.in_doubt);
}

static void drop_all(struct otlp_sender *s)
{
	while (s->queue.count)
		settle(s, take_oldest(s), &s->tally.dropped);
}

static void *deliver(void *sender)
{
	struct otlp_sender *s = sender;

	pthread_mutex_lock(&s->lock);
	while (s->queue.count || s->deadline_ns == UINT64_MAX) {
		struct timespec next_try = { s->next_try_ns / NS_PER_S, s->next_try_ns % NS_PER_S };
		uint64_t now_ns = clock_now_ns();

		if (!s->queue.count)
			pthread_cond_wait(&s->changed, &s->lock);
		else if (MAX(now_ns, s->next_try_ns) >= s->deadline_ns)
			drop_all(s);
		else if (now_ns < s->next_try_ns)
			pthread_cond_clockwait(&s->changed, &s->lock, CLOCK_MONOTONIC, &next_try);
		else
			send_oldest(s);
	}
	pthread_mutex_unlock(&s->lock);
	return NULL;
}

struct error *otlp_sender_open(const struct otlp_endpoint *endpoint, struct otlp_sender **out)
{
	SCOPED(drop_memory) struct otlp_sender *s = xcalloc(1, sizeof(*s));

	*s = (struct otlp_sender){ .endpoint = endpoint,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER,
				   .deadline_ns = UINT64_MAX };
	TRY(otlp_client_open(endpoint, is_overdue, s, &s->client));
	*out = MOVE(s);
	return NULL;
}

/*
 * The thread starts with the first request, not at open, so that it inherits the recorder's blocked
 * signals and does not yet exist when the command is forked.
 */
static void start_thread(struct otlp_sender *s)
{
	int errnum = pthread_create(&s->thread, NULL, deliver, s);

	s->has_thread = !errnum;
	if (errnum) {
		vec_push(
			&s->problems,
			xasprintf(
				"cannot start a thread to send OTLP: %s; raise the limit on processes",
				strerror(errnum)));
		drop_all(s);
	}
}

void otlp_sender_add(struct otlp_sender *s, struct buffer *request, uint64_t batch,
		     uint64_t samples)
{
	pthread_mutex_lock(&s->lock);
	vec_push(&s->queue,
		 (struct request){ .body = *request, .batch = batch, .samples = samples });
	*request = (struct buffer){ 0 };
	s->tally.waiting += samples;
	trim_queue(s);
	if (!s->has_thread)
		start_thread(s);
	pthread_cond_signal(&s->changed);
	pthread_mutex_unlock(&s->lock);
}

void otlp_sender_close(struct otlp_sender *s, uint64_t within_ns)
{
	uint64_t deadline_ns = clock_now_ns() + within_ns;

	pthread_mutex_lock(&s->lock);
	s->deadline_ns = MIN(s->deadline_ns, deadline_ns);
	/* One last try, unless the server itself has asked for a pause. */
	if (s->last_outcome == OTLP_ABSENT)
		s->next_try_ns = 0;
	pthread_cond_signal(&s->changed);
	pthread_mutex_unlock(&s->lock);
}

struct otlp_tally otlp_sender_poll(struct otlp_sender *s, const struct notifier *notifier)
{
	pthread_mutex_lock(&s->lock);

	SCOPED(string_vec_release) string_vec problems = s->problems;
	struct otlp_tally tally = s->tally;

	s->problems = (string_vec){ 0 };
	pthread_mutex_unlock(&s->lock);
	vec_for(problem, &problems)
		notify(notifier, "%s", *problem);
	return tally;
}

void otlp_sender_free(struct otlp_sender *s)
{
	if (!s)
		return;
	otlp_sender_close(s, 0);
	if (s->has_thread)
		pthread_join(s->thread, NULL);
	otlp_client_free(s->client);
	string_vec_release(&s->problems);
	vec_release(&s->queue);
	free(s);
}
