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

void orders_release(struct orders *orders)
{
	query_release(&orders->query);
	free(MOVE(orders->save_path));
}

void news_release(struct news *news)
{
	reply_free(MOVE(news->reply));
	free(MOVE(news->notice));
}

struct error *link_init(struct link *link)
{
	*link = (struct link){ .lock = PTHREAD_MUTEX_INITIALIZER,
			       .orders_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
			       .news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	if (link->orders_fd < 0 || link->news_fd < 0)
		return error_from_errno(errno, "cannot create an event descriptor");
	return NULL;
}

void link_release(struct link *link)
{
	orders_release(&link->orders);
	news_release(&link->news);
	drop_fd(&link->orders_fd);
	drop_fd(&link->news_fd);
}

void link_order(struct link *link, struct orders orders)
{
	struct orders *waiting = &link->orders;

	pthread_mutex_lock(&link->lock);
	if (orders.query.serial) {
		query_release(&waiting->query);
		waiting->query = orders.query;
	}
	if (orders.save_path) {
		free(waiting->save_path);
		waiting->save_path = orders.save_path;
	}
	waiting->reset |= orders.reset;
	waiting->quit |= orders.quit;
	pthread_mutex_unlock(&link->lock);
	eventfd_write(link->orders_fd, 1);
}

void link_tell(struct link *link, struct news news)
{
	struct news *waiting = &link->news;

	pthread_mutex_lock(&link->lock);
	if (news.reply) {
		reply_free(waiting->reply);
		waiting->reply = news.reply;
	}
	if (news.notice) {
		free(waiting->notice);
		waiting->notice = news.notice;
	}
	waiting->close |= news.close;
	pthread_mutex_unlock(&link->lock);
	eventfd_write(link->news_fd, 1);
}

struct orders link_take_orders(struct link *link)
{
	eventfd_t count;

	eventfd_read(link->orders_fd, &count);
	pthread_mutex_lock(&link->lock);

	struct orders orders = link->orders;

	link->orders = (struct orders){ 0 };
	pthread_mutex_unlock(&link->lock);
	return orders;
}

struct news link_take_news(struct link *link)
{
	eventfd_t count;

	eventfd_read(link->news_fd, &count);
	pthread_mutex_lock(&link->lock);

	struct news news = link->news;

	link->news = (struct news){ 0 };
	pthread_mutex_unlock(&link->lock);
	return news;
}
