/* Each stage waits for the next. The cause is what the last one does. */
#include "plant.h"

enum {
	STAGES = 3,
	ROUNDS = 20
};

static pthread_mutex_t turn_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_came[STAGES] = { PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER,
					    PTHREAD_COND_INITIALIZER };
static int turn;

static void await_turn(int stage)
{
	pthread_mutex_lock(&turn_mutex);
	while (turn != stage)
		pthread_cond_wait(&turn_came[stage], &turn_mutex);
	pthread_mutex_unlock(&turn_mutex);
}

static void give_turn(int stage)
{
	pthread_mutex_lock(&turn_mutex);
	turn = stage;
	pthread_mutex_unlock(&turn_mutex);
	pthread_cond_signal(&turn_came[stage]);
}

NAMED void pace_device(void)
{
	sleep_ms(RUN_MS / ROUNDS);
}

static void last_stage(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		await_turn(2);
		pace_device();
		give_turn(1);
	}
}

static void middle_stage(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		await_turn(1);
		give_turn(2);
		await_turn(1);
		give_turn(0);
	}
}

/* Plants sleep, two condition variables away. */
static void through_conditions(void)
{
	pthread_t last = start_thread(last_stage), middle = start_thread(middle_stage);
	for (int i = 0; i < ROUNDS; i++) {
		give_turn(1);
		await_turn(0);
	}
	pthread_join(middle, NULL);
	pthread_join(last, NULL);
}

NAMED void encode_chunk(void)
{
	compute_ms(RUN_MS / ROUNDS);
}

/* Plants cpu, three pipes away: every process relays what its child writes. */
static void through_pipes(void)
{
	int from_child = -1, to_parent = must(open("/dev/null", O_WRONLY), "/dev/null");
	for (int stage = 0; stage < STAGES && from_child < 0; stage++) {
		int ends[2];
		must(pipe(ends), "pipe");
		if (must(fork(), "fork"))
			from_child = ends[0];
		else
			to_parent = ends[1];
	}
	for (int i = 0; i < ROUNDS; i++) {
		if (from_child < 0)
			encode_chunk();
		else
			receive_message(from_child);
		send_message(to_parent);
	}
	wait(NULL);
}

NAMED void await_licence(void)
{
	sleep_ms(RUN_MS);
}

static void join_sleeper(void)
{
	run_threads(1, await_licence);
}

static void wait_for_grandchild(void)
{
	waitpid(start_child(join_sleeper), NULL, 0);
}

/* Plants sleep, in a thread of a grandchild. */
static void through_children(void)
{
	waitpid(start_child(wait_for_grandchild), NULL, 0);
}

int main(int argc, char **argv)
{
	static const struct plant plants[] = {
		{ "conditions", through_conditions },
		{ "pipes", through_pipes },
		{ "children", through_children },
		{ 0 },
	};
	return run_plant(plants, argc, argv);
}
