/* execsnoop's events, whose arguments come before them in pieces. */
#include "view/snoop.h"

enum {
	PIECE_THREAD,
	PIECE_INDEX,
	PIECE_BYTES,
	PIECE_PARTS
};

struct command_line {
	const char *path;
	text_list words;
	bool cut;
};

/* After a piece that was dropped, the rest are left out. */
static void add_piece(struct snoop_view *view, const struct datum *parts)
{
	struct arguments *arguments =
		map_put(&view->arguments, &(uint64_t){ datum_word(parts[PIECE_THREAD]) }, NULL);
	struct datum piece = parts[PIECE_BYTES];
	uint64_t index = datum_word(parts[PIECE_INDEX]), size;
	if (index == 0)
		arguments->pieces = arguments->bytes.size = 0;
	if (index != arguments->pieces)
		return;
	arguments->pieces++;
	if (piece.type->kind == TYPE_STRING)
		return buffer_put(&arguments->bytes, piece.bytes, strlen((const char *)piece.bytes) + 1);
	memcpy(&size, piece.bytes, sizeof size);
	buffer_put(&arguments->bytes, piece.bytes + sizeof size, size);
}

static void put_word(struct snoop_view *view, const char *word)
{
	const char *quote = view->style.quote ? "\"" : "";
	buffer_printf(&view->command, "%s%s", view->command.size ? " " : "", quote);
	for (; *word; word++) {
		if (*quote && (*word == '"' || *word == '\\'))
			put_text(&view->command, "\\");
		buffer_put(&view->command, word, 1);
	}
	put_text(&view->command, quote);
}

/* The path stands for the first word. Before a script's own arguments, the kernel has put its interpreter. */
static void spell_command(struct snoop_view *view, const struct command_line *line, bool interpreted)
{
	size_t first = 0;
	while (interpreted && first < line->words.count && strcmp(line->words.items[first], line->path) != 0)
		first++;
	view->command.size = 0;
	put_word(view, line->path);
	for (size_t i = first + 1; i < line->words.count; i++)
		put_word(view, line->words.items[i]);
	put_text(&view->command, line->cut ? " ..." : "");
}

static void put_json(struct snoop_view *view, const struct datum *parts, const struct command_line *line)
{
	struct json json = json_record(view->out, "exec");
	snoop_put_members(view, &json, parts);
	json_strings(&json, "argv", line->words.items, line->words.count);
	json_bool(&json, "cut", line->cut);
	json_object_end(&json);
}

static void show_exec(struct snoop_view *view, const struct datum *parts, struct arguments *arguments)
{
	struct command_line line = { (const char *)parts[EXEC_PATH].bytes,
				     .cut = datum_word(parts[EXEC_CUT]) ||
					    arguments->pieces != datum_word(parts[EXEC_PIECES]) };
	const char *bytes = buffer_text(&arguments->bytes);
	for (size_t at = 0; at < arguments->bytes.size; at += strlen(bytes + at) + 1)
		VEC_PUSH(&line.words, bytes + at);
	if (view->style.words_max && line.words.count > view->style.words_max) {
		line.words.count = view->style.words_max;
		line.cut = true;
	}
	spell_command(view, &line, datum_word(parts[EXEC_INTERPRETED]));
	if (snoop_row_wanted(view, parts) && pattern_matches(&view->line, buffer_text(&view->command))) {
		if (view->style.json)
			put_json(view, parts, &line);
		else
			snoop_put_row(view, parts);
	}
	VEC_FREE(&line.words);
}

static void show_value(struct presenter *presenter, struct datum value)
{
	struct snoop_view *view = snoop_view_of(presenter);
	struct datum parts[ROW_PARTS_MAX];
	if (snoop_parts(value, parts) == PIECE_PARTS)
		return add_piece(view, parts);
	uint64_t thread = datum_word(parts[EXEC_THREAD]);
	struct arguments *arguments = map_put(&view->arguments, &thread, NULL);
	show_exec(view, parts, arguments);
	buffer_free(&arguments->bytes);
	map_remove(&view->arguments, &thread);
}

void snoop_view_execs(struct snoop_view *view, const struct column *columns)
{
	view->columns = columns;
	view->arguments = MAP_OF(uint64_t, struct arguments);
	view->presenter.value = show_value;
}
