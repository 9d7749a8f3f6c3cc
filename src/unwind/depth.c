#include "unwind/depth.h"

#include "base/map.h"
#include "sym/extents.h"
#include "unwind/instruction.h"

enum {
	INSTRUCTIONS_MAX = 20000
};

struct path {
	size_t at;
	struct frame_shape shape;
};

struct search {
	struct bytes code;
	size_t goal;
	struct map depths; /* Offset to the depth there; 0 where paths disagree. */
	VEC(struct path) pending;
	int32_t found;
};

/* False if the path brings nothing new. One that disagrees goes on, and makes what follows unknown. */
static bool visit(struct search *search, struct path *path)
{
	bool fresh;
	int32_t *depth = map_put(&search->depths, &path->at, &fresh);
	if (!fresh && (!*depth || *depth == path->shape.sp))
		return false;
	*depth = path->shape.sp = fresh ? path->shape.sp : 0;
	return true;
}

static void follow(struct search *search, struct path path)
{
	while (path.at < search->code.size && search->depths.count < INSTRUCTIONS_MAX &&
	       visit(search, &path)) {
		int32_t depth = path.shape.has_frame_pointer ? path.shape.sp : 0;
		struct instruction next = instruction_apply(search->code, path.at, &path.shape);
		if (search->goal >= path.at && search->goal < next.end)
			search->found = depth;
		if (next.flow == FLOW_RETURN || next.flow == FLOW_TRAP || next.flow == FLOW_INVALID)
			return;
		if (next.flow == FLOW_BRANCH)
			VEC_PUSH(&search->pending, { next.target, path.shape });
		path.at = next.flow == FLOW_JUMP ? next.target : next.end;
	}
}

int32_t frame_depth(const struct image *image, struct file_off off)
{
	SCOPED(extents_free) struct extents extents = extents_of(image);
	struct link_addr address;
	struct span function;
	if (!image_link_addr(image, off, &address) || !extents_find(&extents, address, &function))
		return 0;
	struct search search = { .goal = address.value - function.start, .depths = MAP_OF(size_t, int32_t) };
	struct cursor file = cursor_over(image_bytes(image));
	cursor_seek(&file, off.value - search.goal);
	search.code = cursor_bytes(&file, function.size);

	VEC_PUSH(&search.pending, { .shape.sp = sizeof(uint64_t) });
	while (search.pending.count)
		follow(&search, search.pending.items[--search.pending.count]);
	bool complete = search.depths.count < INSTRUCTIONS_MAX;
	map_free(&search.depths);
	VEC_FREE(&search.pending);
	return complete ? search.found : 0;
}
