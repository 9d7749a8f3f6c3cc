/* The slow other ends that run outside the traced tree. */
#include "sockets.h"

static void serve(int family, int delay_ms)
{
	int client = must(accept(listen_on(family), NULL, NULL), "accept");
	while (receive_message(client)) {
		sleep_ms(delay_ms);
		send_message(client);
	}
}

static void tcp_server(void)
{
	serve(AF_INET, 100);
}

static void unix_server(void)
{
	serve(AF_UNIX, 100);
}

static void mute_server(void)
{
	serve(AF_INET, 9000);
}

static void fifo_writer(void)
{
	int fd = must(open("jobs.fifo", O_WRONLY), "jobs.fifo");
	REPEAT_FOR(RUN_MS)
	{
		sleep_ms(100);
		send_message(fd);
	}
}

static void fifo_reader(void)
{
	static char block[65536];
	int fd = must(open("jobs.fifo", O_RDONLY), "jobs.fifo");
	while (read(fd, block, sizeof block) > 0)
		sleep_ms(100);
}

int main(int argc, char **argv)
{
	static const struct plant plants[] = {
		{ "tcp", tcp_server },     { "unix", unix_server },   { "mute", mute_server },
		{ "writer", fifo_writer }, { "reader", fifo_reader }, { 0 },
	};
	return run_plant(plants, argc, argv);
}
