/* Does what the probes' records ask for. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "lang/run/runtime.h"

enum {
	READ_STEP = 4096
};

static void read_all(int fd, size_t most, struct buffer *into)
{
	for (ssize_t size = 1; size > 0 && into->size < most;) {
		size_t room = MIN(READ_STEP, most - into->size);
		size = TEMP_FAILURE_RETRY(read(fd, buffer_extend(into, room), room));
		into->size -= room - MAX(size, 0);
	}
}

/* Replaces the path in `script->text` with the file's contents. */
static void read_file(struct script *script, const struct action *action)
{
	SCOPED(memory_drop) char *path = xstrdup(buffer_text(&script->text));
	SCOPED(fd_drop) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	size_t most = script->checked.settings.cat_bytes;
	script->text.size = 0;
	if (fd < 0)
		return unit_warn(&script->unit, action->where, "cannot read %s: %m", path);
	read_all(fd, most + 1, &script->text);
	if (script->text.size > most)
		unit_warn(&script->unit, action->where,
			  "only %zu bytes of %s are shown; max_cat_bytes sets that", most, path);
	script->text.size = MIN(script->text.size, most);
}

/* Replaces the command in `script->text` with its output. It gets the signals that sonde holds back. */
static struct error *run_command(struct script *script)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_errno(errno, "cannot run a command");
	SCOPED(fd_drop) int output = ends[0];
	SCOPED(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t files;
	SCOPED(posix_spawnattr_destroy) posix_spawnattr_t attributes;
	sigset_t signals;
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigaddset(&signals, SIGPIPE);
	posix_spawnattr_setsigdefault(&attributes, &signals);

	pid_t child;
	char *words[] = { "sh", "-c", (char *)buffer_text(&script->text), NULL };
	script->presenter->flush(script->presenter);
	int code = posix_spawn(&child, "/bin/sh", &files, &attributes, words, environ);
	close(ends[1]);
	if (code)
		return error_errno(code, "cannot run /bin/sh");
	script->text.size = 0;
	read_all(output, SIZE_MAX, &script->text);
	waitpid(child, NULL, 0);
	return NULL;
}

static struct error *present_text(struct script *script, const struct action *action, struct datum arguments)
{
	struct buffer *text = &script->text;
	text->size = 0;
	if (action->format)
		format_apply(action->format, arguments, text);
	else
		datum_spell(datum_part(arguments, 0, NULL), text);
	if (action->kind == ACTION_CAT)
		read_file(script, action);
	if (action->kind == ACTION_SYSTEM)
		TRY(run_command(script));
	buffer_text(text);
	if (script->presenter->text)
		script->presenter->text(script->presenter, action->kind, buffer_bytes(text));
	return NULL;
}

struct error *present_map(struct script *script, const struct script_map *map, bool emptying, uint64_t top,
			  uint64_t divisor)
{
	struct live_map live = live_map_of(script, map);
	SCOPED(map_snapshot_free) struct map_snapshot snapshot = { 0 };
	TRY(map_snapshot_take(&live, emptying, &snapshot));
	map_snapshot_trim(&snapshot, top, divisor);
	if (script->presenter->map)
		script->presenter->map(script->presenter, &snapshot);
	return NULL;
}

static struct error *perform(struct script *script, const struct action *action, struct datum arguments)
{
	struct live_map live = action->map ? live_map_of(script, action->map) : (struct live_map){ 0 };
	switch (action->kind) {
	case ACTION_VALUE:
		if (script->presenter->value)
			script->presenter->value(script->presenter, datum_part(arguments, 0, NULL));
		return NULL;
	case ACTION_PRINT:
		return present_map(script, action->map, action->clears,
				   datum_word(datum_part(arguments, 0, NULL)),
				   datum_word(datum_part(arguments, 1, NULL)));
	case ACTION_CLEAR:
		return live_map_clear(&live);
	case ACTION_ZERO:
		return live_map_zero(&live);
	default:
		return present_text(script, action, arguments);
	}
}

/* A flood must not keep the reader from its signals, so a round ends at its deadline. */
int action_arrived(void *context, void *data, size_t size)
{
	enum {
		RECORDS_BETWEEN_LOOKS = 256
	};
	struct script *script = context;
	uint64_t number = *(const uint64_t *)data;
	(void)size;
	if (number >= script->checked.actions.count)
		return 0;
	const struct action *action = script->checked.actions.items[number];
	if (script->discarding && action->kind < ACTION_PRINT) {
		script->globals->counters[script->checked.maps.count + TROUBLE_DROPPED]++;
		return 0;
	}
	script->failure = perform(
		script, action,
		(struct datum){ action->arguments, (const uint8_t *)data + sizeof number, &script->speller });
	bool looks = ++script->round_records % RECORDS_BETWEEN_LOOKS == 0 || action->kind != ACTION_PRINTF;
	return script->failure || (looks && clock_now() > script->round_end) ? -1 : 0;
}
