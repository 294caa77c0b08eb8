/*
 * An event loop that parses one request in each turn, and compresses an earlier one's answer in the
 * next. Only parsing belongs to the URL that parse_request() was last called with.
 */
#include "../spin.h"

#include <sys/epoll.h>

KEEP void parse_request(const char *url);

void parse_request(const char *url)
{
	SPIN_MS(*url ? 3 : 0);
}

KEEP static void compress(void)
{
	SPIN_MS(3);
}

int main(int argc, char **argv)
{
	struct epoll_event event;
	int fd = epoll_create1(0);
	char url[] = "/a";

	/* With an argument, samples often fall just as the system call begins. */
	for (int turn = 0; argc > 1 && turn < 10000; turn++) {
		parse_request(argv[1]);
		epoll_wait(fd, &event, 1, 0);
	}
	for (int turn = 0; turn < 60; turn++) {
		url[1] = (char)('a' + turn % 2);
		parse_request(url);
		/* A busy loop finds events at once, and never leaves its CPU. */
		for (uint64_t until = THREAD_CPU_MS() + 3; THREAD_CPU_MS() < until;)
			for (int i = 0; i < 20; i++)
				epoll_wait(fd, &event, 1, 0);
		compress();
	}
	return 0;
}
