/* Turning names into addresses or ids: inside a resolver or NSS, or waiting for a name server. */
#include <fnmatch.h>
#include <sys/syscall.h>

#include "analysis/cause.h"

enum {
	NAMES_LISTED = 5
};

static bool is_name_server(const char *object)
{
	return object && fnmatch("[ut][dc]p *:53", object, 0) == 0 && !strstr(object, "listener");
}

static bool awaits_server(const struct moment *is)
{
	return is->object_kind == OBJECT_SOCKET && is_name_server(is->object_name);
}

static bool claims(const struct scene *scene, const struct moment *is)
{
	(void)scene;
	return (is_running(is) || is_waiting(is)) && (awaits_server(is) || idiom_lookup(is->stack));
}

static const void *key_server(const struct piece *piece)
{
	return is_waiting(&piece->is) && piece->is.object_kind == OBJECT_SOCKET ? piece->is.object_name
										: NULL;
}

static const void *key_entry(const struct piece *piece)
{
	const struct stack *entry = idiom_lookup(piece->is.stack);
	return entry ? entry->frame->function->name : NULL;
}

static const void *key_timed_out(const struct piece *piece)
{
	return piece->is.state == PIECE_BLOCKED && piece->is.ending == WAIT_TIMED_OUT && piece->is.idiom
		       ? ""
		       : NULL;
}

static int most_first(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	return a->time != b->time ? COMPARE(b->time, a->time) : strcmp(a->key, b->key);
}

/* The names that were sent to the server, with their counts in place of times. Returns all that was sent. */
static uint64_t find_questions(const struct scene *scene, const char *server, ranking *names)
{
	const char *lead = SAY(scene, "%s" OBJECT_QUESTION, server);
	SCOPED(map_free) struct map counts = MAP_OF(const char *, struct ranked);
	uint64_t sent = 0;
	MAP_EACH(struct call_total, total, &scene->timeline->calls) {
		const struct call_key *key = &total->key;
		bool sends = syscall_traits(key->call) & CALL_WRITES || key->call == SYS_sendmmsg;
		if (!sends || !key->object || key->error)
			continue;
		bool named = text_starts(key->object, lead);
		sent += named || key->object == server ? total->count : 0;
		if (named) {
			struct ranked *name = map_put(&counts, &key->object, NULL);
			name->key = key->object + strlen(lead);
			name->time += total->count;
		}
	}
	MAP_EACH(struct ranked, name, &counts)
		VEC_PUSH(names, *name);
	VEC_SORT(names, most_first);
	return sent;
}

static void explain_server(const struct scene *scene, struct finding *finding, const char *server)
{
	piece_list pieces = pieces_with(scene, &finding->pieces, key_server, server),
		   timed_out = pieces_with(scene, &pieces, key_timed_out, "");
	struct ranked waits = total_of(scene, &pieces);
	SCOPED(vec_drop) ranking names = { 0 };
	uint64_t sent = find_questions(scene, server, &names);

	fact_text(finding, "server", server);
	finding->summary = SAY(scene, "Looking up %s at %s: %s", list_keys(scene, names) ?: "names", server,
			       finding_waits(scene, finding, &waits));
	if (sent) {
		fact_count(finding, "requests", sent);
		VEC_PUSH(&finding->details, SAY(scene, "%s request%s went to that server",
						figure_count(sent).text, plural(sent)));
	}
	fact_mark(finding, FACT_LIST, "names");
	for (size_t i = 0; i < MIN(names.count, NAMES_LISTED); i++)
		fact_text(finding, NULL, names.items[i].key);
	fact_mark(finding, FACT_LIST_END, NULL);

	uint64_t unanswered = total_of(scene, &timed_out).time;
	fact_seconds(finding, "timed_out_seconds", unanswered);
	if (unanswered >= waits.time / 2 || waits.top->is.ending == WAIT_OPEN)
		finding->advice =
			"No answer came: check that the server is up, and that /etc/resolv.conf is right.";
}

static void explain(const struct scene *scene, struct finding *finding)
{
	ranking servers = rank(scene, &finding->pieces, key_server),
		entries = rank(scene, &finding->pieces, key_entry);
	const char *entry = entries.count ? entries.items[0].key : NULL;
	fact_text(finding, "function", entry);
	finding->advice = "Keep the answers once they are known, or use a cache on this machine.";
	if (servers.count && servers.items[0].time >= finding->time / 3)
		explain_server(scene, finding, servers.items[0].key);
	else
		finding->summary = SAY(scene, "Looking up names%s%s", entry ? " in " : "", entry ?: "");
	finding_locate(scene, finding, &finding->pieces);
	finding->next = SAY(scene, "sonde trace -T -e network,file %s", target_words(scene));
}

const struct cause cause_name_lookup = {
	.name = "name-lookup",
	.claims = claims,
	.explain = explain,
};
