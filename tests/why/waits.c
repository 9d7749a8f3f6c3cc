/* Plants pipe and network: waits, in each of the usual ways, for the other ends in outside.c. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>

#include "sockets.h"

/* Event loops also watch descriptors that never become ready; those are not the cause. */
static int quiet_descriptor(void)
{
	return must(eventfd(0, 0), "eventfd");
}

static void poll_fifo(void)
{
	int fifo = must(open("jobs.fifo", O_RDONLY), "jobs.fifo");
	struct pollfd watched[] = { { quiet_descriptor(), POLLIN, 0 }, { fifo, POLLIN, 0 } };
	do
		must(poll(watched, 2, 5000), "poll");
	while (receive_message(fifo));
}

static void fill_fifo(void)
{
	static const char block[65536];
	int fifo = must(open("jobs.fifo", O_WRONLY), "jobs.fifo");
	REPEAT_FOR(RUN_MS)
	must(write(fifo, block, sizeof block), "jobs.fifo");
}

static void select_socket(void)
{
	int quiet = quiet_descriptor(), server = connect_to_server();
	REPEAT_FOR(RUN_MS)
	{
		fd_set readable;
		FD_ZERO(&readable);
		FD_SET(quiet, &readable);
		FD_SET(server, &readable);
		send_message(server);
		must(select(server + 1, &readable, NULL, NULL, NULL), "select");
		receive_message(server);
	}
}

static void epoll_socket(void)
{
	int loop = must(epoll_create1(0), "epoll_create1"), server = connect_to_server();
	struct epoll_event event = { .events = EPOLLIN };
	must(epoll_ctl(loop, EPOLL_CTL_ADD, quiet_descriptor(), &event), "epoll_ctl");
	must(epoll_ctl(loop, EPOLL_CTL_ADD, server, &event), "epoll_ctl");
	REPEAT_FOR(RUN_MS)
	{
		send_message(server);
		must(epoll_wait(loop, &event, 1, 5000), "epoll_wait");
		receive_message(server);
	}
}

/* Still waiting when the diagnosis ends. */
static void hang_on_socket(void)
{
	ask(connect_to_server());
}

int main(int argc, char **argv)
{
	static const struct plant plants[] = {
		{ "poll", poll_fifo },     { "fill", fill_fifo },      { "select", select_socket },
		{ "epoll", epoll_socket }, { "hang", hang_on_socket }, { 0 },
	};
	return run_plant(plants, argc, argv);
}
