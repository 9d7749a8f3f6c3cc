/* A client waits on a socket for a server inside the traced tree. The cause is what the server does. */
#include <sys/epoll.h>

#include "sockets.h"

static int listener;
static void (*handle_request)(void);

NAMED void render_page(void)
{
	compute_ms(20);
}

NAMED void throttle_request(void)
{
	sleep_ms(50);
}

static void serve(void)
{
	int loop = must(epoll_create1(0), "epoll_create1"),
	    client = must(accept(listener, NULL, NULL), "accept");
	struct epoll_event event = { .events = EPOLLIN };
	must(epoll_ctl(loop, EPOLL_CTL_ADD, listener, &event), "epoll_ctl");
	must(epoll_ctl(loop, EPOLL_CTL_ADD, client, &event), "epoll_ctl");
	while (epoll_wait(loop, &event, 1, -1) > 0 && receive_message(client)) {
		handle_request();
		send_message(client);
	}
}

static void run(int family, void (*handler)(void))
{
	listener = listen_on(family);
	handle_request = handler;
	pid_t child = start_child(serve);
	int server = connect_to_server();
	REPEAT_FOR(RUN_MS)
	ask(server);
	close(server);
	waitpid(child, NULL, 0);
}

static void tcp_busy(void)
{
	run(AF_INET, render_page);
}

static void tcp_sleepy(void)
{
	run(AF_INET, throttle_request);
}

static void unix_busy(void)
{
	run(AF_UNIX, render_page);
}

static void unix_sleepy(void)
{
	run(AF_UNIX, throttle_request);
}

int main(int argc, char **argv)
{
	static const struct plant plants[] = {
		{ "tcp-busy", tcp_busy },
		{ "tcp-sleepy", tcp_sleepy },
		{ "unix-busy", unix_busy },
		{ "unix-sleepy", unix_sleepy },
		{ 0 },
	};
	return run_plant(plants, argc, argv);
}
