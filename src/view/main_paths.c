#include "view/main_paths.h"

#include "view/wording.h"

enum {
	/* A call that takes this much of its caller's cost stays on its caller's line. */
	PASSES_THROUGH_PERCENT = 90,
	LEAST_PART = 50,
};

/* Which names of a line are kept first. */
enum worth {
	WORTH_MAIN,
	WORTH_OWN_CODE,
	WORTH_PLUMBING,
	WORTH_UNNAMED,
	WORTH_COUNT
};

static const char arrow[] = " > ", gap[] = "... > ";

static bool passes_through(const struct branch *branch)
{
	return branch->depth && branch->last && branch[-1].depth + 1 == branch->depth &&
	       percent_of(branch->cost.weight, branch->parent_weight) >= PASSES_THROUGH_PERCENT;
}

/* With as much detail as fits. */
static branch_list outline_within(const struct tree *tree, size_t most_lines)
{
	for (uint64_t least = tree->total.weight / LEAST_PART + 1;; least += least / 4 + 1) {
		branch_list outline = graph_outline(tree, graph_of_tree(tree, TO_CALLEES),
						    (struct outline_limits){ .min_weight = least });
		size_t lines = 0;
		VEC_EACH(branch, &outline)
			lines += !passes_through(branch);
		if (lines <= most_lines)
			return outline;
		branches_free(&outline);
	}
}

static enum worth worth_of(const struct branch *branch)
{
	const char *name = branch->function->name;
	if (branch->function->flags & FUNCTION_UNNAMED)
		return WORTH_UNNAMED;
	if (strcmp(name, "main") == 0 || branch->kind == NODE_CUT)
		return WORTH_MAIN;
	return branch->kind == NODE_KERNEL || name[0] == '_' ? WORTH_PLUMBING : WORTH_OWN_CODE;
}

/* Keeps the last name, and of the others the worthiest and innermost that fit. */
static void choose_names(const struct branch *path, size_t count, size_t room, bool *kept)
{
	size_t used = text_width(path[count - 1].function->name) + (count > 1 ? strlen(gap) : 0);
	kept[count - 1] = true;
	for (enum worth worth = 0; worth < WORTH_COUNT; worth++) {
		for (size_t i = count - 1; i-- > 0;) {
			/* The name takes the place of a gap, and leaves one on each side that is still
			 * hidden. */
			size_t gaps = (i && !kept[i - 1]) + !kept[i + 1];
			size_t wanted = used - strlen(gap) + gaps * strlen(gap) + strlen(arrow) +
					text_width(path[i].function->name);
			if (!kept[i] && worth_of(&path[i]) == worth && wanted <= room) {
				kept[i] = true;
				used = wanted;
			}
		}
	}
}

static void word_path(struct buffer *into, const struct branch *path, size_t count, size_t room)
{
	SCOPED(memory_drop) bool *kept = xcalloc(count, sizeof *kept);
	choose_names(path, count, room, kept);
	for (size_t i = 0; i < count; i++) {
		if (kept[i])
			buffer_printf(into, "%s%s", path[i].function->name, i + 1 < count ? arrow : "");
		else if (!i || kept[i - 1])
			buffer_put(into, gap, strlen(gap));
	}
}

path_list main_paths_of(const struct tree *tree, size_t lines, size_t columns)
{
	SCOPED(branches_free) branch_list outline = outline_within(tree, lines);
	SCOPED(vec_drop) indent_list indents = { 0 };
	path_list paths = { 0 };
	for (size_t i = 0, count; i < outline.count && outline.count > 1; i += count) {
		const struct branch *path = &outline.items[i];
		int indent = branch_indent(&indents, path, false);
		for (count = 1; i + count < outline.count && passes_through(&path[count]); count++)
			branch_indent(&indents, &path[count], true);

		/* The share is that of the whole path, down to its last name. */
		SCOPED(buffer_free) struct buffer line = { 0 };
		buffer_printf(&line, "%6.1f%%  %*s",
			      percent_of(path[count - 1].cost.weight, tree->total.weight), indent, "");
		word_path(&line, path, count, columns - MIN(line.size, columns));
		VEC_PUSH(&paths, xstrdup(buffer_text(&line)));
	}
	return paths;
}

void main_paths_free(path_list *paths)
{
	VEC_EACH(line, paths)
		free(*line);
	VEC_FREE(paths);
}
