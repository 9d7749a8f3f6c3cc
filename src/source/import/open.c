#include "source/import/open.h"

#include <errno.h>

#include "rec/format.h"
#include "source/import/perf_data.h"
#include "source/import/sums.h"

#define REMEDY "name a recording with -i FILE, or make one with: sonde record -- COMMAND"

enum {
	HEAD_BYTES = FILE_HEADER_BYTES + MAGIC_BYTES
};

struct format {
	bool (*begins)(struct bytes head);
	/* May take the input over. */
	struct error *(*open)(struct input **input, struct recording **out);
};

static struct error *own_open(struct input **input, struct recording **out)
{
	TRY(input_finish(*input));
	return recording_open_fd((*input)->fd, (*input)->name, out);
}

static const struct format formats[] = {
	{ recording_begins, own_open },
	{ perf_data_begins, perf_data_open },
};

/* What users pass by mistake. */
static const struct {
	const char *magic, *what, *remedy;
} strangers[] = {
	{ "\x28\xb5\x2f\xfd", "compressed with zstd",
	  "unpack it on the way: zstdcat FILE | sonde report -i -" },
	{ "\3757zXZ", "compressed with xz", "unpack it on the way: xzcat FILE | sonde report -i -" },
	{ "\177ELF", "a program or a core dump", REMEDY },
};

static struct error *open_unmarked(struct input *input, struct bytes head, struct recording **out)
{
	const char *name = input->name;
	if (!head.size)
		return error_hint(error_new("%s is empty, not a sonde recording", name), REMEDY);
	for (size_t i = 0; i < COUNT_OF(strangers); i++) {
		size_t size = strlen(strangers[i].magic);
		if (head.size >= size && memcmp(head.data, strangers[i].magic, size) == 0)
			return error_hint(
				error_new("%s is not a sonde recording or a perf.data: by its mark at "
					  "offset 0 it is %s",
					  name, strangers[i].what),
				"%s", strangers[i].remedy);
	}
	struct error *err = sums_open(input, out);
	if (!err)
		return NULL;
	err = error_context(
		err, "%s is not a sonde recording or a perf.data: offset 0 has the mark of neither", name);
	return err->hint ? err : error_hint(err, REMEDY);
}

static struct error *with_remedy(struct error *err, const char *path)
{
	SCOPED(memory_drop) char *first_part = xasprintf("%s/data.0", path);
	if (access(first_part, F_OK) == 0)
		return error_hint(err,
				  "the folders of perf record --threads are not read: record without it");
	if (err->code == EACCES)
		return error_hint(err,
				  "a recording is private to the user who made it: use sudo, or chown it");
	return error_hint(err, REMEDY);
}

struct error *profile_file_open(const char *path, struct input_use use, struct recording **out)
{
	SCOPED(input_drop) struct input *input = NULL;
	struct error *err = input_open(path, &input);
	if (err)
		return with_remedy(err, path);
	input->use = use;
	if (use.progress)
		input->progress = progress_start(input->name);
	struct bytes head = input_read(input, 0, HEAD_BYTES);
	TRY(TAKE(input->failure));
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (formats[i].begins(head))
			return formats[i].open(&input, out);
	return open_unmarked(input, head, out);
}
