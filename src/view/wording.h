/* How every view of a profile words the same things. Each word_ function appends text that is not yet
 * escaped. */
#pragma once

#include "model/profile_graph.h"
#include "out/output.h"
#include "out/text.h"

/* "1.42 s" for time, "1.5 MiB" for bytes, "2,000" for other counters. */
struct figure figure_weight(struct section section, uint64_t weight);
const char *measure_name(enum measure measure);
const char *node_kind_name(enum node_kind kind);
const char *branch_arrow(const struct branch *branch);

typedef VEC(int) indent_list;

/* For each branch of an outline in turn: further than its parent, unless it merely continues it. */
int branch_indent(indent_list *indents, const struct branch *branch, bool continues);

/* What was recorded: "xz -k data.tar". */
void word_target(struct buffer *into, const struct run_info *run);
/* How much the tree holds, "4.20 s on the CPU (4,196 samples of cpu-clock), ...", or why it is empty. */
void word_summary(struct buffer *into, const struct profile *profile, const struct tree *tree);
void word_branch(struct buffer *into, const struct branch *branch);
/* What a row has for one key. */
void word_cell(struct buffer *into, const struct row *row, enum sort_key key);

void put_notes(const struct output *out, const text_list *notes);
/* For views whose output is read by programs, these tell the person on stderr. */
void notify_gaps(const struct profile *profile, const section_list *sections);
void notify_emptiness(const struct profile *profile, struct section section);
