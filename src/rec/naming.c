#include "rec/naming.h"

/* The frames at a site, the real function first. */
struct named_site {
	const struct frame **frames;
	uint32_t count;
};

static struct named_site name_site(struct naming *naming, struct site site)
{
	struct names *names = &naming->names;
	struct site_names found;
	naming->source->name(naming->source, site, &found);
	struct module module = { .kind = site.module->kind,
				 .path = strpool_intern(&names->strings, site.module->path),
				 .build_id = strpool_intern(&names->strings, site.module->build_id) };
	struct named_site named = { arena_alloc(&names->arena, found.count * sizeof *named.frames),
				    found.count };
	for (uint32_t i = 0; i < found.count; i++) {
		const struct site_name *name = &found.names[found.count - 1 - i];
		struct function function = { .name = strpool_intern(&names->strings, name->function),
					     .module = names_module(names, module),
					     .flags = found.unoptimised ? FUNCTION_UNOPTIMISED : 0 };
		struct frame frame = {
			.function = names_function(names, function, site.address - found.symbol_offset),
			.file = strpool_intern(&names->strings, name->file),
			.line = name->line,
			.address = site.address,
			.symbol_offset = found.symbol_offset,
			.inlined = i > 0,
		};
		named.frames[i] = names_frame(names, frame);
	}
	return named;
}

static struct named_site find_site(struct naming *naming, struct site site)
{
	bool fresh;
	struct named_site *named = map_put(&naming->sites, &site, &fresh);
	if (fresh)
		*named = name_site(naming, site);
	return *named;
}

static void share_names(struct namer *namer, struct site site, struct site_names *out)
{
	struct naming *naming = CONTAINER_OF(namer, struct naming, shared);
	pthread_mutex_lock(&naming->lock);
	struct named_site named = find_site(naming, site);
	out->count = named.count;
	for (uint32_t i = 0; i < named.count; i++) {
		const struct frame *frame = named.frames[named.count - 1 - i];
		const struct function *function = frame->function;
		out->names[i] =
			(struct site_name){ function->flags & FUNCTION_UNNAMED ? NULL : function->name,
					    frame->file, frame->line };
		out->symbol_offset = frame->symbol_offset;
		out->unoptimised = function->flags & FUNCTION_UNOPTIMISED;
	}
	pthread_mutex_unlock(&naming->lock);
}

static const char *no_warning(struct namer *namer)
{
	(void)namer;
	return NULL;
}

void naming_init(struct naming *naming, struct namer *source)
{
	*naming = (struct naming){
		.shared = { share_names, no_warning },
		.source = source,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.sites = MAP_OF(struct site, struct named_site),
	};
	names_init(&naming->names);
}

void naming_free(struct naming *naming)
{
	names_free(&naming->names);
	map_free(&naming->sites);
}

const struct stack *naming_stack(struct naming *naming, const struct trail *trail)
{
	pthread_mutex_lock(&naming->lock);
	const struct stack *stack = trail->cut ? names_cut_mark(&naming->names) : NULL;
	for (size_t i = trail->count; i--;) {
		struct named_site named = find_site(naming, trail->sites[i]);
		for (uint32_t level = 0; level < named.count; level++)
			stack = names_stack(&naming->names, stack, named.frames[level]);
	}
	pthread_mutex_unlock(&naming->lock);
	return stack;
}

const char *naming_warning(struct naming *naming)
{
	return naming->source->next_warning(naming->source);
}
