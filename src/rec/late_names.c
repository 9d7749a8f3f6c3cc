#include "rec/late_names.h"

#include "rec/format.h"

enum {
	SITES_MAX = 1 << 18,
	TEXT_BYTES_MAX = CHUNK_BYTES_MAX / 2,
};

static void name_and_remember(struct namer *namer, struct site site, struct site_names *out)
{
	struct late_namer *late = CONTAINER_OF(namer, struct late_namer, namer);
	late->source->name(late->source, site, out);
	if (site.module->kind == MODULE_JIT && site_is_nameless(site, out) && late->unnamed.count < SITES_MAX)
		map_put(&late->unnamed, &site, NULL);
}

static const char *next_warning(struct namer *namer)
{
	struct namer *source = CONTAINER_OF(namer, struct late_namer, namer)->source;
	return source->next_warning(source);
}

struct late_namer late_namer_of(struct namer *source)
{
	return (struct late_namer){ { name_and_remember, next_warning }, source, MAP_OF(struct site, char) };
}

void late_namer_add(struct late_namer *late, struct chunk *chunk)
{
	size_t text_bytes = 0;
	MAP_EACH(char, member, &late->unnamed) {
		struct site site = *(const struct site *)map_key_of(&late->unnamed, member);
		struct site_names found;
		late->source->name(late->source, site, &found);
		if (site_is_nameless(site, &found))
			continue;
		struct event event = {
			.kind = EVENT_LATE_NAME,
			.time = chunk->time,
			.late_name = { site.module->path, site.address, found.symbol_offset,
				       found.names[0].function },
		};
		size_t known = chunk->strings.strings.count;
		chunk_add(chunk, &event, NULL);
		text_bytes += chunk->strings.strings.count > known ? strlen(event.late_name.function) : 0;
		if (text_bytes > TEXT_BYTES_MAX)
			break;
	}
}

void late_namer_free(struct late_namer *late)
{
	map_free(&late->unnamed);
}
