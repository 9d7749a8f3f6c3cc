/* One function of a profile, with what each of its source lines and instructions costs. */
#pragma once

#include "base/strpool.h"
#include "model/profile.h"
#include "sym/machine_code.h"

/* Both have the code that was inlined there. `total` adds all that is called from there. */
struct share {
	struct cost self, total;
};

struct place {
	const char *file; /* Or NULL. */
	uint32_t line;
};

struct annotated_line {
	struct place place;
	const char *text; /* NULL if the file was not found. */
	struct share share;
};

struct annotated_instruction {
	uint64_t address; /* As in `struct frame`. */
	uint64_t linked;
	uint64_t offset;         /* From the start of its symbol. */
	struct disassembly code; /* Its length is 0 if only the address is known. */
	uint8_t bytes[X86_INSTRUCTION_MAX];
	const char *target;                       /* The name of what it leads or refers to, or NULL. */
	const struct annotated_instruction *jump; /* Where it jumps to, if that is in the annotation. */
	const char *host;       /* The real function, if the annotated one is inlined here. */
	struct place own;       /* In the annotated function. */
	const char *inlined;    /* The innermost function inlined into that, or NULL. */
	struct place inner;     /* In `inlined`, or the same as `own`. */
	const char *inner_text; /* Or NULL. */
	struct share share;
};

/* It has its own copy of every text but the targets, which are the store's; so it outlives its profile. */
struct annotation {
	const struct function *function;
	struct section section;
	uint64_t whole; /* The section's weight. */
	struct share share;
	VEC(struct annotated_instruction) instructions; /* By address. */
	VEC(struct annotated_line) lines;               /* By file and number, with their neighbours. */
	bool disassembled;
	bool exact;      /* Its weights were counted, and the number of samples means nothing. */
	bool self_only;  /* It is not known which lines and instructions made the calls. */
	text_list notes; /* Why a part is missing, or may be wrong. */
	struct strpool strings;
};

enum syntax {
	SYNTAX_ATT,
	SYNTAX_INTEL
};

/* Where code and source are looked for. */
struct annotator {
	const char *code_folder; /* Or NULL. */
	text_list source_folders;
	int syntax;               /* enum syntax */
	struct code_store *store; /* Made when it is first needed. */
};

/* Frees the store. */
void annotator_free(struct annotator *annotator);

/* The profile's function of this name in such a module, or NULL if no stack of the section holds it. A NULL
 * `module` is any. */
const struct function *annotation_find(const struct profile *profile, struct section section,
				       const char *name, const struct module *module);
struct annotation annotation_of(struct annotator *annotator, const struct profile *profile,
				struct section section, const struct function *function);
void annotation_free(struct annotation *annotation);

/* Whether what it calls costs enough, 1%, to be worth a column. */
static inline bool annotation_has_callees(const struct annotation *annotation)
{
	struct share share = annotation->share;
	return percent_of(share.total.weight - share.self.weight, share.total.weight) >= 1;
}

static inline uint64_t annotation_count(const struct annotation *annotation, struct cost cost)
{
	return annotation->exact ? cost.weight : cost.count;
}

static inline bool same_place(struct place a, struct place b)
{
	return a.file == b.file && a.line == b.line;
}
