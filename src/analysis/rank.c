/* Groups pieces by one thing that they have in common. */
#include "analysis/cause.h"

static int by_time(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	return a->time != b->time ? COMPARE(b->time, a->time) : COMPARE(a->top, b->top);
}

ranking rank(const struct scene *scene, const piece_list *pieces, piece_key key_of)
{
	SCOPED(map_free) struct map groups = MAP_OF(const void *, struct ranked);
	VEC_EACH(item, pieces) {
		const struct piece *piece = *item;
		const void *key = key_of(piece);
		if (!key)
			continue;
		struct ranked *group = map_put(&groups, &key, NULL);
		group->key = key;
		group->time += piece->time;
		group->faults += piece->faults;
		if (piece->is.state == PIECE_BLOCKED) {
			group->waits += piece->count;
			group->span += piece->span;
			group->longest = MAX(group->longest, piece->longest);
		}
		if (!group->top || piece->time > group->top->time)
			group->top = piece;
	}
	ranking ranked = { .items = arena_alloc(scene->arena, groups.count * sizeof(struct ranked)) };
	MAP_EACH(struct ranked, group, &groups)
		ranked.items[ranked.count++] = *group;
	VEC_SORT(&ranked, by_time);
	return ranked;
}

piece_list pieces_with(const struct scene *scene, const piece_list *pieces, piece_key key, const void *value)
{
	piece_list chosen = { .items = arena_alloc(scene->arena, pieces->count * sizeof(void *)) };
	VEC_EACH(piece, pieces)
		if (key(*piece) == value)
			chosen.items[chosen.count++] = *piece;
	return chosen;
}

static const void *key_all(const struct piece *piece)
{
	(void)piece;
	return "";
}

const void *key_program(const struct piece *piece)
{
	return piece->is.program;
}

const void *key_object(const struct piece *piece)
{
	return piece->is.object_name;
}

const void *key_other(const struct piece *piece)
{
	return piece->is.other_name;
}

const void *key_call(const struct piece *piece)
{
	int32_t call = piece->is.call;
	if (call == NO_CALL)
		return NULL;
	return call >= 0 && call < CALL_NUMBERS && syscall_table[call].name ? syscall_table[call].name
									    : "unlisted calls";
}

const void *key_current_call(const struct piece *piece)
{
	return piece->is.in_call ? key_call(piece) : NULL;
}

const void *key_own_frame(const struct piece *piece)
{
	return piece->own ? piece->own->frame : NULL;
}

const void *key_own_function(const struct piece *piece)
{
	const struct frame *frame = key_own_frame(piece);
	return frame ? frame->function : NULL;
}

struct ranked total_of(const struct scene *scene, const piece_list *pieces)
{
	ranking all = rank(scene, pieces, key_all);
	return all.count ? all.items[0] : (struct ranked){ 0 };
}

/* One line has many addresses. */
static const void *key_own_line(const struct piece *piece)
{
	const struct frame *frame = key_own_frame(piece);
	return frame && frame->line ? (const char *)frame->function + frame->line : (const void *)frame;
}

static const void *key_stack(const struct piece *piece)
{
	const struct stack *user = stack_user_part(piece->is.stack);
	return user ? user : piece->is.stack;
}

const struct stack *telling_stack(const struct scene *scene, const piece_list *pieces)
{
	static const piece_key narrowing[] = { key_own_function, key_own_line, key_stack };
	piece_list chosen = *pieces;
	ranking ranked = { 0 };
	for (size_t i = 0; i < COUNT_OF(narrowing); i++) {
		ranked = rank(scene, &chosen, narrowing[i]);
		if (ranked.count)
			chosen = pieces_with(scene, &chosen, narrowing[i], ranked.items[0].key);
	}
	return ranked.count ? ranked.items[0].key : NULL;
}
