#include "cmd/tui/link.h"

#include <sys/eventfd.h>

void summary_release(struct summary *summary)
{
	free(summary->target);
	free(summary->event);
	free(summary->where);
	string_vec_release(&summary->label_keys);
	string_vec_release(&summary->warnings);
	*summary = (struct summary){ 0 };
}

static void reply_free(struct reply *reply)
{
	if (!reply)
		return;
	summary_release(&reply->summary);
	sheet_free(reply->sheet);
	free(reply);
}

void ui_commands_release(struct ui_commands *commands)
{
	query_release(&commands->query);
	free(MOVE(commands->save_path));
}

void ui_updates_release(struct ui_updates *updates)
{
	reply_free(MOVE(updates->reply));
	free(MOVE(updates->notice));
}

struct error *link_init(struct link *link)
{
	*link = (struct link){ .lock = PTHREAD_MUTEX_INITIALIZER,
			       .commands_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
			       .updates_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	if (link->commands_fd < 0 || link->updates_fd < 0)
		return error_from_errno(errno, "cannot create an eventfd");
	return NULL;
}

void link_release(struct link *link)
{
	ui_commands_release(&link->commands);
	ui_updates_release(&link->updates);
	drop_fd(&link->commands_fd);
	drop_fd(&link->updates_fd);
}

void link_send_commands(struct link *link, struct ui_commands commands)
{
	struct ui_commands *waiting = &link->commands;

	pthread_mutex_lock(&link->lock);
	if (commands.query.serial) {
		query_release(&waiting->query);
		waiting->query = commands.query;
	}
	if (commands.save_path) {
		free(waiting->save_path);
		waiting->save_path = commands.save_path;
	}
	waiting->reset |= commands.reset;
	waiting->quit |= commands.quit;
	pthread_mutex_unlock(&link->lock);
	eventfd_write(link->commands_fd, 1);
}

void link_send_updates(struct link *link, struct ui_updates updates)
{
	struct ui_updates *waiting = &link->updates;

	pthread_mutex_lock(&link->lock);
	if (updates.reply) {
		reply_free(waiting->reply);
		waiting->reply = updates.reply;
	}
	if (updates.notice) {
		free(waiting->notice);
		waiting->notice = updates.notice;
	}
	waiting->close |= updates.close;
	pthread_mutex_unlock(&link->lock);
	eventfd_write(link->updates_fd, 1);
}

struct ui_commands link_receive_commands(struct link *link)
{
	eventfd_t count;

	eventfd_read(link->commands_fd, &count);
	pthread_mutex_lock(&link->lock);

	struct ui_commands commands = link->commands;

	link->commands = (struct ui_commands){ 0 };
	pthread_mutex_unlock(&link->lock);
	return commands;
}

struct ui_updates link_receive_updates(struct link *link)
{
	eventfd_t count;

	eventfd_read(link->updates_fd, &count);
	pthread_mutex_lock(&link->lock);

	struct ui_updates updates = link->updates;

	link->updates = (struct ui_updates){ 0 };
	pthread_mutex_unlock(&link->lock);
	return updates;
}
