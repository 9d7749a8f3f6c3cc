/* Four threads queue for a mutex whose holder is held up by something else, which is the cause. */
#include "sockets.h"

static pthread_mutex_t cache_mutex = PTHREAD_MUTEX_INITIALIZER;
static void (*while_holding)(void);
static long deadline;
static int fd;

static void worker(void)
{
	for (bool more = true; more;) {
		pthread_mutex_lock(&cache_mutex);
		more = now_ms() < deadline;
		if (more)
			while_holding();
		pthread_mutex_unlock(&cache_mutex);
	}
}

static void run(void (*work)(void))
{
	while_holding = work;
	deadline = now_ms() + RUN_MS;
	run_threads(4, worker);
}

NAMED void wait_for_quota(void)
{
	sleep_ms(25);
}

NAMED void flush_journal(void)
{
	send_message(fd);
	must(fsync(fd), "journal.log");
}

NAMED void refresh_entry(void)
{
	ask(fd);
}

NAMED void rebuild_index(void)
{
	compute_ms(50);
}

static void holder_sleeps(void)
{
	run(wait_for_quota);
}

static void holder_syncs(void)
{
	fd = create_file("journal.log", 0);
	run(flush_journal);
}

static void holder_asks(void)
{
	fd = connect_to_server();
	run(refresh_entry);
}

static void holder_computes(void)
{
	run(rebuild_index);
}

int main(int argc, char **argv)
{
	static const struct plant plants[] = {
		{ "sleeps", holder_sleeps },
		{ "syncs", holder_syncs },
		{ "asks", holder_asks },
		{ "computes", holder_computes },
		{ 0 },
	};
	return run_plant(plants, argc, argv);
}
