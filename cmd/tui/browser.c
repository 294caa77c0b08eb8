/* The UI thread: it waits for keys, replies and the command's output, and draws the screen. */
#include "cmd/tui/browser.h"

#include "cmd/tui/actions.h"
#include "cmd/tui/frame.h"
#include "cmd/tui/navigation.h"

#include <poll.h>
#include <signal.h>

#define NOTICE_NS (8 * NS_PER_S)
#define OUTPUT_EVERY_NS (200 * NS_PER_MS)

enum {
	MAX_OUTPUT_LINES = 500,
	LONGEST_OUTPUT_LINE = 1000,
	IDLE_MS = 1000,
};

static void end_output_line(struct browser *b)
{
	if (b->output.count == MAX_OUTPUT_LINES) {
		free(b->output.items[0]);
		memmove(b->output.items, b->output.items + 1, --b->output.count * sizeof(char *));
	}
	vec_push(&b->output, xstrdup(buffer_text(&b->partial_line)));
	b->partial_line.size = 0;
}

/* Reads what the profiled command has written. Returns false if there was nothing. */
static bool read_output(struct browser *b)
{
	char data[65536];
	ssize_t size = b->options.output_fd ? read(b->options.output_fd, data, sizeof(data)) : -1;

	if (!size)
		b->options.output_fd = 0;
	for (ssize_t i = 0; i < size; i++) {
		if (data[i] == '\n')
			end_output_line(b);
		else if (b->partial_line.size < LONGEST_OUTPUT_LINE)
			buffer_add_byte(&b->partial_line,
					data[i] == '\t' || !data[i] ? ' ' : data[i]);
	}
	return size > 0;
}

static void replay_postponed(struct browser *b)
{
	SCOPED(drop_memory) enum request *moves = MOVE(b->postponed.items);
	size_t count = b->postponed.count;

	vec_release(&b->postponed);
	for (size_t i = 0; i < count; i++)
		browser_act(b, moves[i]);
}

static void apply_updates(struct browser *b)
{
	SCOPED(ui_updates_release) struct ui_updates updates = link_receive_updates(&b->link);

	b->is_done |= updates.close;
	if (updates.notice)
		browser_notify(b, "%s", updates.notice);
	if (updates.reply)
		nav_accept_reply(b, updates.reply);
	replay_postponed(b);
	if (b->opening && current_level(b)->pane.cursor) {
		browser_act(b, b->opening);
		b->opening = REQUEST_NONE;
	}
}

/*
 * Waits briefly for the reply to a pending query, so that keys that were typed ahead apply to the
 * view that they were meant for.
 */
static void await_sheet(struct browser *b)
{
	struct pollfd updates = { b->link.updates_fd, POLLIN, 0 };

	while (b->asked_ns && !b->is_done) {
		uint64_t waited_ms = (clock_now_ns() - b->asked_ns) / NS_PER_MS;

		if (waited_ms >= SLOW_ANSWER_MS ||
		    poll(&updates, 1, (int)(SLOW_ANSWER_MS - waited_ms)) <= 0)
			return;
		apply_updates(b);
	}
}

static void take_strokes(struct browser *b)
{
	for (struct stroke stroke; !b->is_done && screen_read(&stroke);) {
		browser_stroke(b, &stroke);
		await_sheet(b);
	}
}

/*
 * Waits until there is something new to draw. If only the command's output changes, the screen is
 * redrawn at most every OUTPUT_EVERY_NS.
 */
static void await_change(struct browser *b)
{
	uint64_t start_ns = clock_now_ns();
	struct pollfd fds[] = { { screen_fd(), POLLIN, 0 },
				{ b->link.updates_fd, POLLIN, 0 },
				{ -1, POLLIN, 0 } };
	int ready;

	do {
		fds[2].fd = b->options.output_fd ?: -1;
		ready = poll(fds, ARRAY_SIZE(fds), b->asked_ns ? SLOW_ANSWER_MS : IDLE_MS);
		if (ready > 0 && fds[2].revents)
			read_output(b);
	} while (ready == 1 && fds[2].revents && clock_now_ns() - start_ns < OUTPUT_EVERY_NS);
	b->is_done |= ready > 0 && (fds[0].revents & (POLLHUP | POLLERR | POLLNVAL));
}

static void mask_terminal_signals(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGWINCH);
	sigaddset(&set, SIGTSTP);
	pthread_sigmask(how, &set, NULL);
}

static void *browser_run(void *context)
{
	struct browser *b = context;

	pthread_setname_np(pthread_self(), "prof-screen");
	mask_terminal_signals(SIG_UNBLOCK);
	nav_start(b);
	await_sheet(b);
	while (!b->is_done) {
		if (b->notice && clock_now_ns() - b->notice_ns > NOTICE_NS)
			free(MOVE(b->notice));
		nav_compose(b);
		frame_draw(b);
		await_change(b);
		apply_updates(b);
		take_strokes(b);
	}
	mask_terminal_signals(SIG_BLOCK);
	screen_close();
	link_send_commands(&b->link, (struct ui_commands){ .quit = true });
	return NULL;
}

static char *keys_of(const struct view_settings *view)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	vec_for(key, &view->keys)
		buffer_printf(&text, "%s%s", text.size ? "," : "", key->name);
	return xstrdup(text.size ? buffer_text(&text) : DEFAULT_KEYS);
}

static void browser_free(struct browser *b)
{
	screen_close();
	nav_release(b);
	vec_release(&b->postponed);
	query_release(&b->query);
	summary_release(&b->summary);
	link_release(&b->link);
	string_vec_release(&b->output);
	buffer_release(&b->partial_line);
	buffer_release(&b->prompt.text);
	free(b->first_keys);
	free(b->notice);
	free(b);
}
DEFINE_DROP(browser, struct browser, browser_free)

struct error *browser_open(const struct browser_options *options, struct browser **out)
{
	SCOPED(drop_browser) struct browser *b = xcalloc(1, sizeof(*b));
	unsigned int trees = view_trees(options->view);

	b->options = *options;
	b->first_keys = keys_of(options->view);
	b->query.keys = xstrdup(b->first_keys);
	b->query.event = options->event;
	b->query.no_inlines = options->view->no_inlines;
	b->query.frames = options->view->rules.frames;
	b->opening = trees & TREES_CALLERS ? REQUEST_CALLERS
		     : trees		   ? REQUEST_CALLEES
					   : REQUEST_NONE;
	TRY(link_init(&b->link));
	if (options->view->keys.count > MAX_COLUMNS)
		return error_new(
			ERROR_USAGE,
			"the browser can group by at most %d keys; give -s fewer, or use --stdio",
			MAX_COLUMNS);
	/* ncurses handles SIGWINCH and SIGTSTP, which is safe only in the thread that draws. */
	mask_terminal_signals(SIG_BLOCK);
	TRY(screen_open());

	int errnum = pthread_create(&b->thread, NULL, browser_run, b);

	if (errnum)
		return error_from_errno(errnum, "cannot start a thread");
	*out = MOVE(b);
	return NULL;
}

struct link *browser_link(struct browser *b)
{
	return &b->link;
}

void browser_close(struct browser *b, string_vec *output)
{
	link_send_updates(&b->link, (struct ui_updates){ .close = true });
	pthread_join(b->thread, NULL);
	read_output(b);
	if (b->partial_line.size)
		end_output_line(b);
	for (size_t i = 0; output && i < b->output.count; i++)
		vec_push(output, MOVE(b->output.items[i]));
	browser_free(b);
}
