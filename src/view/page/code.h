/* The stacks, frames and functions that a page shows, numbered from 1 with callers first. 0 is none. */
#pragma once

#include "base/buffer.h"
#include "out/json.h"
#include "view/page/page.h"

struct page_code {
	struct map stacks, frames, functions, texts; /* Each from a pointer to its number. */
	bool hide_inlined;
};

struct page_code page_code_new(bool hide_inlined);
void page_code_free(struct page_code *code);
/* Accepts NULL. */
uint32_t page_code_stack(struct page_code *code, const struct stack *stack);

/* Once all are numbered: the members "functions" and "texts", and the tables of frames and stacks. */
void page_code_put(struct page_code *code, struct json *json, struct buffer *tables);
/* The member "source": the text of each hot line whose file is here and unchanged. */
void page_source_put(struct json *json, const struct html_page *page);
