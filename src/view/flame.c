#include "view/flame.h"

#include <math.h>

#include "model/profile_gaps.h"
#include "view/diff.h"
#include "view/flame_assets.h"
#include "view/wording.h"

/* Lengths are in pixels. Frames are placed in percent, so the graph fills any window without a script. */
enum {
	USUAL_WIDTH = 1200,
	MARGIN = 10,
	LEVEL_HEIGHT = 17,
	LINE_HEIGHT = 18,
	LEGEND_STEP = 90,
};

/* These bound the size of the file. */
enum {
	FRAMES_MAX = 20000,
	LEVELS_MAX = 8000,
	NAME_CHARACTERS_MAX = 400,
	NARROWEST_PART = 20000,
};

#define LABELLED_PERCENT 1.5

struct picture {
	FILE *out;
	const struct flame *flame;
	const struct profile *profile;
	struct tree tree;
	branch_list frames;
	struct outline_limits limits;
	struct gaps gaps;
	size_t levels; /* With the one for the whole. */
	unsigned kinds;
	bool pruned;
};

static void put_text(FILE *out, const char *text)
{
	for (size_t length, count = 0; *text; text += MAX(length, 1)) {
		if (++count > NAME_CHARACTERS_MAX) {
			fputs("...", out);
			return;
		}
		length = text_printable(text);
		if (!length)
			fprintf(out, "\\x%02x", (unsigned char)*text);
		else if (strchr("<>&", *text))
			fprintf(out, "&#%d;", *text);
		else
			fwrite_unlocked(text, 1, length, out);
	}
}

/* Gives up narrow frames, and then deep ones, until the rest are few enough. */
static void choose_frames(struct picture *p)
{
	uint64_t whole = p->tree.total.weight;
	enum direction direction = p->flame->inverted ? TO_CALLERS : TO_CALLEES;
	p->limits = (struct outline_limits){ .min_weight = whole / NARROWEST_PART + 1,
					     .max_depth = LEVELS_MAX,
					     .max_count = FRAMES_MAX,
					     .by_name = true };
	for (;;) {
		p->frames = graph_outline(&p->tree, graph_of_tree(&p->tree, direction), p->limits);
		if (p->frames.count < FRAMES_MAX)
			return;
		branches_free(&p->frames);
		if (p->limits.min_weight <= whole / 100)
			p->limits.min_weight *= 2;
		else
			p->limits.max_depth /= 2;
	}
}

static void survey_frames(struct picture *p)
{
	uint64_t drawn = 0;
	VEC_EACH(frame, &p->frames) {
		p->levels = MAX(p->levels, frame->depth + 2);
		p->kinds |= 1U << frame->kind;
		drawn += frame->ending.weight;
	}
	p->pruned = drawn < p->tree.total.weight;
	if (p->pruned)
		gaps_add(&p->gaps,
			 "frames under %.2g%% are not drawn or searched; their callers include them",
			 percent_of(p->limits.min_weight, p->tree.total.weight));
	if (p->levels > p->limits.max_depth)
		gaps_add(&p->gaps, "stacks are drawn to %s levels", figure_count(p->limits.max_depth).text);
}

/* The title, the summary, the notes, the legend and the line of details. */
static size_t header_height(const struct picture *p)
{
	return MARGIN + (4 + p->gaps.sentences.count) * LINE_HEIGHT + MARGIN;
}

static size_t level_top(const struct picture *p, size_t level)
{
	return header_height(p) + (p->flame->inverted ? level : p->levels - 1 - level) * LEVEL_HEIGHT;
}

static void put_tooltip(const struct picture *p, const struct branch *frame, struct change change)
{
	struct section section = p->tree.section;
	const char *module = text_basename(frame->function->module->path);
	fputs("<title>", p->out);
	put_text(p->out, frame->function->name);
	fprintf(p->out, "\n%.2f%%, %s", percent_of(frame->cost.weight, p->tree.total.weight),
		figure_weight(section, frame->cost.weight).text);
	if (section.measure == MEASURE_WALL)
		fprintf(p->out, ", %s off the CPU", figure_weight(section, frame->cost.off_cpu).text);
	else if (!(recording_run(p->profile->rec)->flags & RUN_TALLIED))
		fprintf(p->out, ", %s %s%s", figure_count(frame->cost.count).text,
			section.measure == MEASURE_CPU ? "sample" : "wait", plural(frame->cost.count));
	if (frame->kind < NODE_CUT) {
		fputs(frame->kind == NODE_INLINED ? ", inlined in " : ", in ", p->out);
		put_text(p->out, module);
		if (frame->function->line)
			fprintf(p->out, ":%u", frame->function->line);
	}
	if (p->flame->comparison)
		fprintf(p->out, ", %s from %s%s", figure_change(section, change_size(change)).text,
			figure_weight(section, (uint64_t)change.weight[BEFORE]).text,
			change.variance && !change_is_real(change, p->frames.count) ? " (noise)" : "");
	fputs("</title>", p->out);
}

/* Beside running code, what did nothing but wait is coloured as waiting. */
static enum node_kind colour_of(const struct picture *p, const struct branch *frame)
{
	bool only_waits =
		p->tree.section.measure == MEASURE_WALL && frame->cost.off_cpu == frame->cost.weight;
	return only_waits && frame->kind < NODE_CUT ? NODE_WAITING : frame->kind;
}

/* A class, and how strongly it is coloured, in percent. */
struct paint {
	const char *class;
	int strength;
};

static struct paint paint_of(const struct picture *p, const struct branch *frame, struct change change)
{
	const char *name = frame->function->name;
	if (!p->flame->comparison)
		return (struct paint){ node_kind_name(colour_of(p, frame)),
				       (int)(60 + hash_bytes(name, strlen(name)) % 40) };
	if (!change_is_real(change, p->frames.count))
		return (struct paint){ "same", 99 };
	double part = fabs(change_size(change)) / MAX(change.weight[BEFORE], change.weight[AFTER]);
	return (struct paint){ change_size(change) > 0 ? "more" : "less", 35 + (int)(64 * part) };
}

/* Each frame is an <svg> of its own, which clips its label. */
static void put_frame(const struct picture *p, const struct branch *frame, size_t level, uint64_t left,
		      struct change change)
{
	struct paint paint = paint_of(p, frame, change);
	const char *name = frame->function->name;
	double width = percent_of(frame->cost.weight, p->tree.total.weight);
	fprintf(p->out, "<svg class=\"%s\" x=\"%.6f%%\" width=\"%.6f%%\" y=\"%zu\" height=\"%d\">",
		paint.class, percent_of(left, p->tree.total.weight), width, level_top(p, level),
		LEVEL_HEIGHT - 1);
	put_tooltip(p, frame, change);
	fprintf(p->out, "<rect width=\"100%%\" height=\"100%%\" fill-opacity=\".%d\"/>", paint.strength);
	if (width >= LABELLED_PERCENT) {
		fputs("<text x=\"3\" y=\"12\">", p->out);
		put_text(p->out, name);
		fputs("</text>", p->out);
	}
	fputs("</svg>\n", p->out);
}

static void put_frames(const struct picture *p)
{
	const struct function all = { .name = "all", .module = &(const struct module){ .path = "" } };
	SCOPED(memory_drop) uint64_t *next_left = xcalloc(p->levels + 1, sizeof *next_left);
	SCOPED(memory_drop) uint32_t *paths = xcalloc(p->levels + 1, sizeof *paths);
	struct comparison *comparison = p->flame->comparison;
	struct change change = comparison ? comparison->total : (struct change){ 0 };
	fprintf(p->out, "<svg id=\"frames\" x=\"1%%\" width=\"98%%\"%s%s>\n",
		p->pruned ? " data-pruned=\"\"" : "", p->flame->inverted ? " data-inverted=\"\"" : "");
	put_frame(p, &(struct branch){ &all, NODE_LABEL, .cost = p->tree.total }, 0, 0, change);
	VEC_EACH(frame, &p->frames) {
		uint64_t left = next_left[frame->depth + 1] = next_left[frame->depth];
		next_left[frame->depth] += frame->cost.weight;
		paths[frame->depth + 1] = paths[frame->depth];
		if (comparison)
			change = comparison_follow(comparison, &paths[frame->depth + 1], frame->function,
						   frame->cost);
		put_frame(p, frame, frame->depth + 1, left, change);
	}
	fputs("</svg>\n", p->out);
}

static size_t baseline(size_t line)
{
	return MARGIN + line * LINE_HEIGHT + 13;
}

static void put_line(FILE *out, const char *attributes, size_t line, const char *text)
{
	fprintf(out, "<text %s x=\"1%%\" y=\"%zu\">", attributes, baseline(line));
	put_text(out, text);
	fputs("</text>\n", out);
}

static void put_legend(const struct picture *p, size_t line)
{
	SCOPED(vec_drop) text_list classes = { 0 };
	static const char *const changes[] = { "more", "less", "same" };
	for (size_t i = 0; p->flame->comparison && i < COUNT_OF(changes); i++)
		VEC_PUSH(&classes, changes[i]);
	for (enum node_kind kind = 0; !p->flame->comparison && kind < NODE_LABEL; kind++)
		if (p->kinds & 1U << kind)
			VEC_PUSH(&classes, node_kind_name(kind));

	fprintf(p->out, "<svg id=\"legend\" x=\"1%%\" y=\"%zu\">", baseline(line) - 10);
	for (size_t i = 0; i < classes.count; i++)
		fprintf(p->out,
			"<g class=\"%s\"><rect x=\"%zu\" width=\"12\" height=\"12\"/>"
			"<text x=\"%zu\" y=\"10\">%s</text></g>",
			classes.items[i], i * LEGEND_STEP, i * LEGEND_STEP + 16, classes.items[i]);
	fputs("</svg>\n", p->out);
}

static void put_header(const struct picture *p, const char *title)
{
	SCOPED(buffer_free) struct buffer summary = { 0 };
	word_summary(&summary, p->profile, &p->tree);

	size_t line = 0;
	fprintf(p->out, "<g id=\"header\"><rect class=\"paper\" width=\"100%%\" height=\"%zu\"/>\n",
		header_height(p) - 2);
	put_line(p->out, "id=\"title\"", line++, title);
	put_line(p->out, "id=\"summary\"", line++, buffer_text(&summary));
	VEC_EACH(sentence, &p->gaps.sentences)
		put_line(p->out, "class=\"note\"", line++, *sentence);
	put_legend(p, line++);
	put_line(p->out, "id=\"details\"", line, "");
	fputs("</g>\n", p->out);
}

static void put_document(const struct picture *p)
{
	SCOPED(buffer_free) struct buffer target = { 0 };
	word_target(&target, recording_run(p->profile->rec));
	const char *title = p->flame->title ? p->flame->title : buffer_text(&target);
	fprintf(p->out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\">\n<title>",
		USUAL_WIDTH, header_height(p) + p->levels * LEVEL_HEIGHT + MARGIN);
	put_text(p->out, title);
	fputs("</title>\n<style><![CDATA[\n" FLAME_CSS "]]></style>\n"
	      "<rect class=\"paper\" width=\"100%\" height=\"100%\"/>\n",
	      p->out);
	if (p->frames.count)
		put_frames(p);
	put_header(p, title);
	if (p->frames.count)
		fputs("<script><![CDATA[\n" FLAME_JS "]]></script>\n", p->out);
	fputs("</svg>\n", p->out);
}

static bool has_several_comms(const struct profile *profile, struct section section)
{
	const char *first = NULL;
	MAP_EACH(struct cost, cost, &profile->costs) {
		const struct profile_key *key = map_key_of(&profile->costs, cost);
		if (!key->comm || !section_holds(section, key))
			continue;
		if (first && first != key->comm)
			return true;
		first = key->comm;
	}
	return false;
}

bool flame_write(FILE *out, const struct flame *flame, const struct profile *profile, struct section section)
{
	struct tree_shape shape = { .hide_inlined = flame->hide_inlined,
				    .comm_roots = !flame->comparison && has_several_comms(profile, section),
				    .only_matching = true };
	struct picture p = { .out = out,
			     .flame = flame,
			     .profile = profile,
			     .tree = tree_build(profile, section, shape),
			     .gaps = gaps_find(profile, &(section_list){ &section, 1, 1 }) };
	choose_frames(&p);
	survey_frames(&p);
	put_document(&p);
	bool drawn = p.frames.count > 0;
	branches_free(&p.frames);
	gaps_free(&p.gaps);
	tree_free(&p.tree);
	return drawn;
}
