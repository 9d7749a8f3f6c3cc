/* What the causes about many cheap system calls share. */
#include "analysis/cause.h"

/* The processor takes no sample while it enters or leaves the kernel, and takes it in the wrapper instead. */
static bool in_wrapper(const struct moment *is)
{
	if (!is->stack || is->state != PIECE_USER || !frame_in_runtime(is->stack->frame))
		return false;
	const struct stack *real = is->stack;
	while (real->frame->inlined && real->caller)
		real = real->caller;
	const char *name = real->frame->function->name;
	/* libc's names differ from the kernel's at the edges: open64 for openat, fstatat for newfstatat. */
	size_t length = strcspn(name, "6");
	for (size_t call = 0; length >= 4 && call < CALL_NUMBERS; call++)
		if (syscall_table[call].name &&
		    memmem(syscall_table[call].name, strlen(syscall_table[call].name), name, length))
			return true;
	return strcmp(name, "syscall") == 0;
}

void floods_survey(struct scene *scene)
{
	VEC_EACH(piece, &scene->path->pieces) {
		const struct moment *is = &piece->is;
		if (!is_running(is) || is->pace != PACE_FLOOD)
			continue;
		scene->flood_time += piece->time;
		if (call_is_plain(is->call) && (is->in_call || in_wrapper(is)))
			scene->flood_call_time += piece->time;
	}
}

/* Between the calls of a flood, a program mostly prepares the next one, and that ends with the flood. This
 * holds only where the calls themselves are a large part of it. */
bool pays_for_call(const struct scene *scene, const struct moment *is)
{
	if (!is_running(is) || is->pace == PACE_SLOW || is->call == NO_CALL)
		return false;
	if (is->in_call || in_wrapper(is))
		return true;
	return is->pace == PACE_FLOOD && call_is_plain(is->call) &&
	       scene->flood_call_time >= scene->flood_time * 3 / 10;
}

struct call_total calls_like(const struct scene *scene, const piece_list *pieces, bool by_object)
{
	SCOPED(map_free) struct map kinds = MAP_OF(struct call_key, bool);
	VEC_EACH(piece, pieces) {
		const struct moment *is = &(*piece)->is;
		map_put(&kinds,
			&(struct call_key){ by_object ? is->object_name : NULL, is->call, is->outcome,
					    is->error },
			NULL);
	}
	struct call_total sum = { 0 };
	MAP_EACH(struct call_total, total, &scene->timeline->calls) {
		struct call_key key = total->key;
		key.object = by_object ? key.object : NULL;
		if (map_find(&kinds, &key)) {
			sum.count += total->count;
			sum.bytes += total->bytes;
		}
	}
	return sum;
}

void finding_split_flood(const struct scene *scene, struct finding *finding)
{
	uint64_t between = 0;
	VEC_EACH(piece, &finding->pieces)
		between += is_running(&(*piece)->is) && !(*piece)->is.in_call && !in_wrapper(&(*piece)->is)
				   ? (*piece)->time
				   : 0;
	fact_seconds(finding, "between_calls_seconds", between);
	if (between >= finding->time / 4)
		VEC_PUSH(&finding->details,
			 SAY(scene, "%s of it is in the calls, and %s in the code between them",
			     figure_duration(finding->time - between).text, figure_duration(between).text));
}
