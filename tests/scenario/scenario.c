#include "scenario.h"

#include "base/clock.h"
#include "base/strpool.h"
#include "rec/writer.h"

#define SITE_SPACING 0x100
#define SITE_OFFSET 0x10
#define KERNEL_BASE 0xffffffff81000000

struct scenario {
	struct namer namer;
	struct run_info run;
	struct writer *writer;
	struct event now; /* The time, the thread and the counter. */
	bool killed;
	struct strpool strings, sites;
	struct map modules;
	VEC(struct site) stack;
	struct arena scratch; /* The namer's. */
};

static char *unescape(char *text)
{
	char *to = text;
	for (const char *from = text; *from; from++) {
		bool escaped = *from == '%';
		*to++ = (char)(escaped ? strtol((char[]){ from[1], from[2], 0 }, NULL, 16) : *from);
		from += escaped ? 2 : 0;
	}
	*to = 0;
	return text;
}

static void name_site(struct namer *namer, struct site site, struct site_names *out)
{
	struct scenario *s = CONTAINER_OF(namer, struct scenario, namer);
	const char *text = s->sites.strings.items[(site.address & ~KERNEL_BASE) / SITE_SPACING - 1];
	char *names = arena_printf(&s->scratch, "%s", text);
	*out = (struct site_names){ .symbol_offset = SITE_OFFSET,
				    .unoptimised = strcmp(site.module->path, "/bin/debug") == 0 };
	for (bool more = true; more;) {
		char *arrow = strrchr(names, '>'), *line = arrow ? arrow + 1 : names;
		more = arrow != NULL;
		if (arrow)
			*arrow = 0;
		char *name = unescape(strsep(&line, ":"));
		out->names[out->count++] =
			(struct site_name){ strcmp(name, "?") != 0 ? name : NULL, line ? "/src/prog.c" : NULL,
					    line ? strtoul(line, NULL, 10) : 0 };
	}
}

static const char *no_warning(struct namer *namer)
{
	(void)namer;
	return NULL;
}

static const struct module *module_named(struct scenario *s, const char *name)
{
	bool kernel = strcmp(name, "k") == 0;
	name = strpool_intern(&s->strings, name);
	struct module **module = map_put(&s->modules, &name, NULL);
	if (!*module) {
		*module = ARENA_NEW(&s->strings.arena, struct module);
		**module = (struct module){
			.id = s->modules.count - 1,
			.kind = kernel ? MODULE_KERNEL : MODULE_FILE,
			.path = kernel ? "[kernel.kallsyms]"
				       : arena_printf(&s->strings.arena, "/bin/%s", name),
		};
	}
	return *module;
}

static const char *take_text(struct scenario *s, char **rest)
{
	char *word = strsep(rest, " ");
	return strpool_intern(&s->strings, word ? unescape(word) : "");
}

static uint64_t take_number(char **rest)
{
	const char *word = strsep(rest, " ");
	return word ? strtoull(word, NULL, 10) : 0;
}

static void push_site(struct scenario *s, char *word)
{
	const char *module = strchr(word, '!') ? unescape(strsep(&word, "!")) : "prog";
	const char *names = strsep(&word, "*");
	struct site site = { .module = module_named(s, module) };
	site.address = (strpool_number(&s->sites, names, strlen(names)) + 1ULL) * SITE_SPACING + SITE_OFFSET;
	site.address |= site.module->kind == MODULE_KERNEL ? KERNEL_BASE : 0;
	for (uint64_t left = word ? take_number(&word) : 1; left; left--)
		VEC_PUSH(&s->stack, site);
}

static struct trail take_trail(struct scenario *s, char *rest)
{
	bool cut = rest && strncmp(rest, "... ", 4) == 0;
	s->stack.count = 0;
	for (char *space; rest && (space = strrchr(rest, ' ')); *space = 0)
		push_site(s, space + 1);
	if (rest && !cut)
		push_site(s, rest);
	return (struct trail){ s->stack.items, s->stack.count, cut };
}

static struct error *add(struct scenario *s, struct event event, char *stack, uint64_t times)
{
	struct trail trail = take_trail(s, stack);
	event.cpu = s->now.cpu;
	event.pid = s->now.pid;
	event.tid = s->now.tid;
	event.comm = s->now.comm;
	event.call = NO_CALL;
	for (; times; times--) {
		event.time = s->now.time;
		TRY(writer_add(s->writer, &event, trail.count ? &trail : NULL));
		s->now.time += event.kind == EVENT_SAMPLE ? MILLISECOND : 0;
	}
	return NULL;
}

static struct error *play_event(struct scenario *s, const char *verb, char *rest)
{
	struct event event = { 0 };
	uint64_t times = 1;
	if (strcmp(verb, "sample") == 0) {
		event = (struct event){ EVENT_SAMPLE, .sample = s->now.sample };
		times = take_number(&rest);
	} else if (strcmp(verb, "leave") == 0) {
		event = (struct event){ EVENT_LEAVE, .leave.reason = LEAVE_SLEEP };
	} else if (strcmp(verb, "preempt") == 0) {
		event = (struct event){ EVENT_LEAVE, .leave.reason = LEAVE_PREEMPTED };
	} else if (strcmp(verb, "enter") == 0) {
		event.kind = EVENT_ENTER;
	} else if (strcmp(verb, "exit") == 0) {
		event.kind = EVENT_EXIT;
	} else if (strcmp(verb, "task") == 0) {
		event.kind = EVENT_TASK;
	} else if (strcmp(verb, "exec") == 0) {
		event = (struct event){ EVENT_EXEC, .exec.old_tid = take_number(&rest) };
	} else if (strcmp(verb, "lose") == 0) {
		event = (struct event){ EVENT_LOSS, .loss = { "samples", take_number(&rest) } };
	} else if (strcmp(verb, "note") == 0) {
		event = (struct event){ EVENT_NOTE, .note.text = strpool_intern(&s->strings, TAKE(rest)) };
	} else {
		return error_new("a scenario has no '%s'", verb);
	}
	return add(s, event, rest, times);
}

static struct error *play(struct scenario *s, char *rest)
{
	const char *verb = strsep(&rest, " ");
	if (strcmp(verb, "switches") == 0) {
		s->run.flags |= RUN_SWITCHES;
	} else if (strcmp(verb, "thread") == 0) {
		s->now.pid = take_number(&rest);
		s->now.tid = take_number(&rest);
		s->now.comm = take_text(s, &rest);
	} else if (strcmp(verb, "counter") == 0) {
		s->now.sample.counter = take_text(s, &rest);
		s->now.sample.period = take_number(&rest);
	} else if (strcmp(verb, "cpu") == 0) {
		s->now.cpu = take_number(&rest);
	} else if (strcmp(verb, "pass") == 0) {
		s->now.time += take_number(&rest) * MILLISECOND;
	} else if (strcmp(verb, "kill") == 0) {
		s->killed = true;
	} else if (strcmp(verb, "flush") == 0) {
		return writer_flush(s->writer);
	} else if (*verb) {
		return play_event(s, verb, rest);
	}
	return NULL;
}

static void scenario_drop(struct scenario *s)
{
	writer_drop(&s->writer);
	strpool_free(&s->strings);
	strpool_free(&s->sites);
	map_free(&s->modules);
	VEC_FREE(&s->stack);
	arena_free(&s->scratch);
}

struct error *scenario_write(int fd, FILE *text)
{
	enum {
		SITES_MAX = 1 << 20
	};
	static const char *const command[] = { "./prog", "an argument" };
	SCOPED(scenario_drop)
	struct scenario s = {
		.namer = { name_site, no_warning },
		.run = { RUN_KERNEL, .hz = 1000, .cpus = 2, .start = 1000 * SECOND, .kernel_release = "6.1.0",
			 .command = command, .command_count = COUNT_OF(command) },
		.now = { .time = 1000 * SECOND,
			 .pid = 100,
			 .tid = 100,
			 .comm = "prog",
			 .sample = { "cpu-clock", MILLISECOND } },
		.modules = MAP_OF(const char *, struct module *),
	};
	VEC_RESERVE(&s.sites.strings, SITES_MAX); /* The writer's thread reads them, so they must not move. */
	TRY(writer_open(fd, "the scenario", &s.run, &s.namer, &s.writer));

	SCOPED(memory_drop) char *line = NULL;
	for (size_t size = 0; getline(&line, &size, text) > 0;) {
		line[strcspn(line, "\n")] = 0;
		TRY(play(&s, line));
	}
	if (!s.killed)
		TRY(add(&s, (struct event){ .kind = EVENT_END }, NULL, 1));
	return writer_sync(s.writer);
}
