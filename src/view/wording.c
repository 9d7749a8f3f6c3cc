#include "view/wording.h"

#include "model/profile_gaps.h"

struct figure figure_weight(struct section section, uint64_t weight)
{
	if (!weight)
		return (struct figure){ "0" };
	if (section_is_bytes(section))
		return figure_bytes(weight);
	return section_is_time(section) ? figure_duration(weight) : figure_count(weight);
}

const char *measure_name(enum measure measure)
{
	static const char *const names[] = {
		[MEASURE_CPU] = "on-cpu", [MEASURE_OFF_CPU] = "off-cpu", [MEASURE_WALL] = "wall"
	};
	return names[measure];
}

const char *node_kind_name(enum node_kind kind)
{
	static const char *const names[] = {
		[NODE_USER] = "user",   [NODE_KERNEL] = "kernel",   [NODE_INLINED] = "inlined",
		[NODE_CUT] = "cut",     [NODE_WAITING] = "waiting", [NODE_PREEMPTED] = "preempted",
		[NODE_LABEL] = "label",
	};
	return names[kind];
}

const char *branch_arrow(const struct branch *branch)
{
	return branch->origin ? "" : branch->direction == TO_CALLERS ? "<- " : "-> ";
}

int branch_indent(indent_list *indents, const struct branch *branch, bool continues)
{
	enum {
		INDENT_MAX = 30
	};
	indents->count = MIN(indents->count, branch->depth);
	VEC_PUSH(indents, indents->count ? *VEC_LAST(indents) + (continues ? 0 : 2) : 0);
	return MIN(*VEC_LAST(indents), INDENT_MAX);
}

void word_target(struct buffer *into, const struct run_info *run)
{
	if (run->flags & RUN_MACHINE) {
		buffer_printf(into, "The whole machine");
		return;
	}
	for (uint32_t i = 0; i < run->command_count; i++) {
		buffer_put(into, " ", i > 0);
		text_shell_word(into, run->command[i]);
	}
	if (run->flags & RUN_ATTACHED && run->pid_count)
		buffer_printf(into, " (process %u%s)", run->pids[0], run->pid_count > 1 ? " and others" : "");
}

static void word_amount(struct buffer *into, const struct profile *profile, const struct tree *tree)
{
	struct section section = tree->section;
	struct cost total = tree->total;
	buffer_printf(into, "%s ", figure_weight(section, total.weight).text);
	if (section.measure == MEASURE_WALL)
		buffer_printf(into, "of wall time (%.0f%% running, %.0f%% waiting, %.0f%% preempted)",
			      percent_of(total.weight - total.off_cpu, total.weight),
			      percent_of(total.off_cpu - tree->preempted, total.weight),
			      percent_of(tree->preempted, total.weight));
	else if (section.measure == MEASURE_OFF_CPU)
		buffer_printf(into, "off the CPU (%s wait%s, %.0f%% of the time preempted)",
			      figure_count(total.count).text, plural(total.count),
			      percent_of(tree->preempted, total.weight));
	else if (section_is_time(section))
		buffer_printf(into, "on the CPU (%s sample%s of %s)", figure_count(total.count).text,
			      plural(total.count), section.counter);
	else if (profile_counts_samples(profile, section))
		buffer_printf(into, "%s (%s sample%s)", section.counter, figure_count(total.count).text,
			      plural(total.count));
	else
		buffer_printf(into, "%s", section.counter);
	if (!(recording_run(profile->rec)->flags & RUN_SUMS))
		buffer_printf(into, ", %s %s thread%s", tree->threads > 1 ? "summed over" : "in",
			      figure_count(tree->threads).text, plural(tree->threads));
}

static void word_emptiness(struct buffer *into, const struct profile *profile, struct section section)
{
	bool samples = section.measure == MEASURE_CPU;
	struct figure length = figure_duration(profile_length(profile));
	bool narrowed = filter_narrows_samples(profile->filter) || filter_narrows_code(profile->filter);
	if (profile->live && !profile_length(profile))
		buffer_printf(into, "Measuring...");
	else if (recording_run(profile->rec)->flags & RUN_SUMS)
		buffer_printf(into, "%s",
			      narrowed ? "Nothing matches the filters." : "The profile is empty.");
	else if (narrowed && (section.counter || !samples))
		buffer_printf(into, "Nothing in these %s matches the filters.", length.text);
	else if (recording_run(profile->rec)->flags & RUN_HEAP)
		buffer_printf(into, "No %s were seen in these %s.", section.counter, length.text);
	else if (!samples)
		buffer_printf(into, "No thread was seen to leave its CPU in these %s.", length.text);
	else if (profile->live)
		buffer_printf(into,
			      "No samples were taken in these %s: the target was waiting. --off-cpu, or the "
			      "key w, shows where.",
			      length.text);
	else
		buffer_printf(
			into,
			"No samples were taken in these %s: the target ended too soon, or it was waiting. "
			"%s shows waits.",
			length.text,
			recording_run(profile->rec)->flags & RUN_SWITCHES ? "--off-cpu"
									  : "sonde record --off-cpu");
}

void word_summary(struct buffer *into, const struct profile *profile, const struct tree *tree)
{
	if (!tree_has_rows(tree)) {
		word_emptiness(into, profile, tree->section);
		return;
	}
	if (recording_run(profile->rec)->flags & RUN_HEAP)
		buffer_printf(into, "%s %s%s in %s process%s",
			      figure_weight(tree->section, tree->total.weight).text,
			      section_is_bytes(tree->section) ? "of " : "", tree->section.counter,
			      figure_count(tree->threads).text, tree->threads > 1 ? "es" : "");
	else
		word_amount(into, profile, tree);
	if (profile_length(profile)) /* Samples of perf may have no times. */
		buffer_printf(into, ", during %s", figure_duration(profile_length(profile)).text);
	if (filter_narrows_samples(profile->filter) ||
	    (tree->shape.only_matching && filter_narrows_code(profile->filter)))
		buffer_printf(into, ", filtered");
}

void word_branch(struct buffer *into, const struct branch *branch)
{
	buffer_printf(into, "%s%s%s", branch->function->name,
		      branch->kind == NODE_INLINED ? " (inlined)" : "",
		      branch->recursive ? " (recursive)" : "");
}

static void word_function(struct buffer *into, const struct row *row)
{
	buffer_printf(into, "%s", row->key.function->name);
	if (row->host)
		buffer_printf(into, " (inlined in %s)", row->host->name);
	else if (row->kind == NODE_INLINED)
		buffer_printf(into, " (inlined)");
}

void word_cell(struct buffer *into, const struct row *row, enum sort_key key)
{
	switch (key) {
	case SORT_SYMBOL:
		word_function(into, row);
		break;
	case SORT_MODULE:
		buffer_printf(into, "%s", text_basename(row->key.module->path));
		break;
	case SORT_LINE:
		if (row->key.file)
			buffer_printf(into, "%s:%u", text_basename(row->key.file), row->key.line);
		else
			buffer_printf(into, "%s", row->key.function->name);
		break;
	case SORT_COMM:
		buffer_printf(into, "%s", row->key.comm);
		break;
	case SORT_PID:
	case SORT_TID:
		buffer_printf(into, "%u:%s", key == SORT_PID ? row->key.pid : row->key.tid, row->comm);
		break;
	case SORT_FIELDS:
		buffer_printf(into, "%s", row->key.fields ? row->key.fields : "N/A");
		break;
	case SORT_CPU:
		buffer_printf(into, "%03u", row->key.cpu);
		break;
	}
}

void put_notes(const struct output *out, const text_list *notes)
{
	VEC_EACH(sentence, notes) {
		output_style(out, STYLE_WARNING);
		int indent = fprintf(out->file, "Note: ");
		output_style(out, STYLE_PLAIN);
		text_wrap(out->file, *sentence, indent, out->fancy ? out->columns : SIZE_MAX);
	}
}

void notify_gaps(const struct profile *profile, const section_list *sections)
{
	SCOPED(gaps_free) struct gaps gaps = gaps_find(profile, sections);
	VEC_EACH(sentence, &gaps.sentences)
		notice("%s", *sentence);
}

void notify_emptiness(const struct profile *profile, struct section section)
{
	SCOPED(buffer_free) struct buffer reason = { 0 };
	word_emptiness(&reason, profile, section);
	notice("%s", buffer_text(&reason));
}
