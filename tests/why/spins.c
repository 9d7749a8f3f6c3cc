/* Plants busy-poll: asks without pause for what is not ready. */
#include <poll.h>
#include <sched.h>

#include "sockets.h"

NAMED void check_for_reply(int server)
{
	struct pollfd watched = { server, POLLIN, 0 };
	while (poll(&watched, 1, 0) == 0)
		;
}

static void poll_without_waiting(void)
{
	int server = connect_to_server();
	REPEAT_FOR(RUN_MS)
	{
		send_message(server);
		check_for_reply(server);
		receive_message(server);
	}
}

NAMED void yield_until_due(void)
{
	REPEAT_FOR(RUN_MS)
	sched_yield();
}

static void linger(void)
{
	sleep_ms(RUN_MS);
}

NAMED void reap_helper(void)
{
	pid_t child = start_child(linger);
	while (waitpid(child, NULL, WNOHANG) == 0)
		;
}

int main(int argc, char **argv)
{
	static const struct plant plants[] = {
		{ "poll", poll_without_waiting },
		{ "yield", yield_until_due },
		{ "child", reap_helper },
		{ 0 },
	};
	return run_plant(plants, argc, argv);
}
