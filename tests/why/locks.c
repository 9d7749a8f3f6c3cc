/* Plants lock and file-lock. The cases named hold-* run outside the traced tree. */
#include <sys/mman.h>

#include "plant.h"

static pthread_rwlock_t routes_rwlock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

NAMED void update_route(bool write)
{
	if (write)
		pthread_rwlock_wrlock(&routes_rwlock);
	else
		pthread_rwlock_rdlock(&routes_rwlock);
	mix(20);
	pthread_rwlock_unlock(&routes_rwlock);
}

static void router(void)
{
	REPEAT_FOR(RUN_MS)
	for (int i = 0; i < 1000; i++)
		update_route(i % 2);
}

/* Fighting over the lock costs many times the work under it. Needs two free CPUs. */
static void contend_rwlock(void)
{
	run_threads(6, router);
}

/* Keeps a lock for a second after the waiter has arrived, which it shows by making a file. */
static void keep_lock(void)
{
	close(create_file("held", 0));
	await_file("wanted");
	sleep_ms(RUN_MS);
}

static void arrive(void)
{
	await_file("held");
	close(create_file("wanted", 0));
}

static pthread_mutex_t *shared_mutex(void)
{
	int fd = create_file("segment.shm", 0);
	must(ftruncate(fd, sizeof(pthread_mutex_t)), "segment.shm");
	void *mutex = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mutex == MAP_FAILED)
		err(1, "segment.shm");
	return mutex;
}

static void hold_mutex(void)
{
	pthread_mutex_t *mutex = shared_mutex();
	pthread_mutexattr_t shared;
	pthread_mutexattr_init(&shared);
	pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(mutex, &shared);
	pthread_mutex_lock(mutex);
	keep_lock();
	pthread_mutex_unlock(mutex);
}

NAMED void enter_segment(void)
{
	arrive();
	pthread_mutex_lock(shared_mutex());
}

static void lock_records(void)
{
	struct flock whole = { .l_type = F_WRLCK };
	must(fcntl(create_file("accounts.db", 0), F_SETLKW, &whole), "accounts.db");
}

static void hold_records(void)
{
	lock_records();
	keep_lock();
}

static void want_records(void)
{
	arrive();
	lock_records();
}

int main(int argc, char **argv)
{
	static const struct plant plants[] = {
		{ "rwlock", contend_rwlock },     { "hold-mutex", hold_mutex }, { "mutex", enter_segment },
		{ "hold-records", hold_records }, { "records", want_records },  { 0 },
	};
	return run_plant(plants, argc, argv);
}
