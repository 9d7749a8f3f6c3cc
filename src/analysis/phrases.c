/* The words that findings share. */
#include <math.h>

#include "analysis/cause.h"
#include "base/clock.h"

enum {
	SHORT_PATH = 16,
	LISTED_MAX = 3,
	COMMAND_SHOWN_MAX = 400
};

const char *short_name(const char *name)
{
	bool virtual = text_starts(name, "/proc/") || text_starts(name, "/sys/") ||
		       text_starts(name, "/dev/");
	return name[0] == '/' && !virtual && strlen(name) > SHORT_PATH ? text_basename(name) : name;
}

const char *list_keys(const struct scene *scene, ranking keys)
{
	const char *names[LISTED_MAX + 1], *text = NULL;
	size_t count = 0;
	VEC_EACH(key, &keys) {
		if (count > LISTED_MAX || key->time < keys.items[0].time / 20)
			break;
		/* Files in different folders can read the same. */
		size_t same = 0;
		names[count] = short_name(key->key);
		while (strcmp(names[same], names[count]) != 0)
			same++;
		count += same == count;
	}
	for (size_t i = 0; i < MIN(count, LISTED_MAX); i++)
		text = text ? SAY(scene, "%s%s%s", text, i + 1 == count ? " and " : ", ", names[i])
			    : names[i];
	return count > LISTED_MAX ? SAY(scene, "%s and others", text) : text;
}

const char *thread_label(const struct scene *scene, const struct thread *thread)
{
	if (thread->process->thread_count == 1)
		return SAY(scene, "%s (pid %u)", thread->process->name, thread->tid);
	return SAY(scene, "%s (thread %u)", thread->name, thread->tid);
}

const char *place_label(const struct scene *scene, const struct stack *stack)
{
	const struct stack *own = stack_own_part(stack);
	return own && !frame_is_nameless_jit(own->frame) ? frame_label(scene->arena, own->frame) : NULL;
}

const char *lock_label(const struct scene *scene, const char *name)
{
	return lock_is_nameless(name) ? name : SAY(scene, "the lock %s", name);
}

const char *call_label(const struct scene *scene, int32_t call)
{
	return call == NO_CALL ? NULL : SAY(scene, "%s", syscall_name(call).text);
}

const char *errno_label(int code)
{
	return strerrorname_np(code) ? strerrorname_np(code) : "an unknown error";
}

const char *target_words(const struct scene *scene)
{
	const struct run_info *run = scene->timeline->run;
	SCOPED(buffer_free) struct buffer words = { 0 };
	if (run->flags & RUN_ATTACHED) {
		for (uint32_t i = 0; i < run->pid_count; i++)
			buffer_printf(&words, "%s%u", i ? "," : "-p ", run->pids[i]);
		return SAY(scene, "%s --duration 5", buffer_text(&words));
	}
	if (!scene->path->root_ended)
		buffer_printf(&words, "--duration %.0f ", ceil(seconds_of(scene->path->wall)));
	for (uint32_t i = 0; i < run->command_count; i++) {
		buffer_printf(&words, "%s", i ? " " : "");
		text_shell_word(&words, run->command[i]);
	}
	return words.size > COMMAND_SHOWN_MAX || strchr(buffer_text(&words), '\n')
		       ? "COMMAND"
		       : SAY(scene, "%s", buffer_text(&words));
}

const char *next_reading(const struct scene *scene, const char *reader)
{
	bool needs_waits = strstr(reader, "--off-cpu") || strstr(reader, "--wall");
	/* Without eBPF, record has no stacks for waits, and may not work at all. */
	if (!scene->saved_as && scene_is_inferred(scene))
		return SAY(scene, "sonde why --save sonde.data %s; sonde %s", target_words(scene), reader);
	if (!scene->saved_as)
		return SAY(scene, "sonde record %s%s; sonde %s", needs_waits ? "--off-cpu " : "",
			   target_words(scene), reader);
	SCOPED(buffer_free) struct buffer file = { 0 };
	text_shell_word(&file, scene->saved_as);
	return SAY(scene, "sonde %s -i %s", reader, buffer_text(&file));
}

const char *next_calls(const struct scene *scene)
{
	return SAY(scene, "sonde trace -c %s", target_words(scene));
}
