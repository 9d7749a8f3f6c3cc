/* Floods of cheap requests to the kernel. */
#include <sys/stat.h>

#include "plant.h"

/* Plants failed-lookups. */
NAMED void locate_plugin(void)
{
	static const char *const paths[] = { "plugins/codec.so", "/usr/lib/no-such-program/codec.so",
					     "/usr/share/no-such-program/codec.so" };
	struct stat status;
	REPEAT_FOR(RUN_MS)
	for (int i = 0; i < 300; i++)
		stat(paths[i % 3], &status);
}

/* Plants syscall-storm: the file exists. */
NAMED void reload_if_changed(void)
{
	struct stat status;
	close(create_file("settings.ini", 0));
	REPEAT_FOR(RUN_MS)
	for (int i = 0; i < 300; i++)
		must(stat("settings.ini", &status), "settings.ini");
}

NAMED void emit_tokens(int fd)
{
	REPEAT_FOR(RUN_MS)
	for (int i = 0; i < 300; i++)
		must(write(fd, "token\n", 6), "write");
}

/* Plants small-io: the reader takes all that there is, and is never the limit. */
static void trickle_into_pipe(void)
{
	static char block[65536];
	int ends[2];
	must(pipe(ends), "pipe");
	if (must(fork(), "fork") == 0) {
		close(ends[1]);
		while (read(ends[0], block, sizeof block) > 0)
			;
		return;
	}
	emit_tokens(ends[1]);
	close(ends[1]);
	wait(NULL);
}

/* Plants small-io, through stdio. */
NAMED void log_unbuffered(void)
{
	FILE *log = fdopen(create_file("debug.log", 0), "w");
	if (!log || setvbuf(log, NULL, _IONBF, 0))
		err(1, "debug.log");
	REPEAT_FOR(RUN_MS)
	for (int i = 0; i < 300; i++)
		fputs("step done\n", log);
	fclose(log);
}

static void do_nothing(void)
{
}

/* Plants spawn-storm, without exec. */
NAMED void isolate_each_item(void)
{
	REPEAT_FOR(RUN_MS)
	waitpid(start_child(do_nothing), NULL, 0);
}

int main(int argc, char **argv)
{
	static const struct plant plants[] = {
		{ "missing", locate_plugin },  { "existing", reload_if_changed },
		{ "pipe", trickle_into_pipe }, { "stdio", log_unbuffered },
		{ "fork", isolate_each_item }, { 0 },
	};
	return run_plant(plants, argc, argv);
}
