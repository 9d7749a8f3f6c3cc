/* What computing was for, where no hot function says it: imports, calls on files, or data sent through the
 * disk. */
#include "analysis/cause.h"

enum {
	SHOWN = 3,
	MANY_FILES = 12
};

/* The innermost module that is being imported, by its top level or its compiled code; or "" if it is still
 * being looked for. */
static const void *key_import(const struct piece *piece)
{
	const struct function *module = NULL;
	bool importing = false;
	STACK_EACH(level, piece->is.stack && piece->is.stack->folded ? piece->is.stack : NULL) {
		const struct function *function = level->frame->function;
		if (text_starts(function->module->path, "<frozen importlib")) {
			if (module)
				return module->module->path;
			importing = true;
		} else if (!module && (frame_in_script(level->frame)
					       ? strcmp(function->name, "<module>") == 0
					       : strstr(function->module->path, "-packages/") != NULL)) {
			module = function;
		}
	}
	return importing ? "" : NULL;
}

/* "email" for /usr/lib/python3.11/email/mime/text.py. Outside a library's folder, the file's own name. */
static const char *package_of(struct strpool *names, const char *path)
{
	const char *folder = strstr(path, "-packages/") ?: strstr(path, "/python3");
	const char *slash = folder ? strchr(folder + 1, '/') : NULL,
		   *name = slash ? slash + 1 : text_basename(path);
	uint32_t number = strpool_number(names, name, strcspn(name, "/."));
	return names->strings.items[number];
}

static bool add_imports(const struct scene *scene, struct finding *finding)
{
	ranking modules = rank(scene, &finding->pieces, key_import);
	SCOPED(strpool_free) struct strpool names = { 0 };
	SCOPED(map_free) struct map packages = MAP_OF(const char *, uint64_t);
	uint64_t time = 0;
	VEC_EACH(module, &modules) {
		const char *package = package_of(&names, module->key);
		time += module->time;
		if (*package && *package != '<')
			*(uint64_t *)map_put(&packages, &package, NULL) += module->time;
	}
	if (time < finding->time / 3)
		return false;
	const char *text = SAY(scene, "%s of it is importing modules", figure_duration(time).text);
	fact_seconds(finding, "import_seconds", time);
	fact_mark(finding, FACT_LIST, "imports");
	for (size_t i = 0; i < SHOWN && packages.count; i++) {
		const char *package = NULL;
		uint64_t most = 0;
		MAP_EACH(uint64_t, each, &packages) {
			if (package && *each <= most)
				continue;
			package = *(const char *const *)map_key_of(&packages, each);
			most = *each;
		}
		text = SAY(scene, "%s%s %s (%s)", text, i ? "," : ":", package, figure_duration(most).text);
		fact_mark(finding, FACT_ROW, NULL);
		fact_text(finding, "package", SAY(scene, "%s", package));
		fact_seconds(finding, "seconds", most);
		fact_mark(finding, FACT_ROW_END, NULL);
		map_remove(&packages, &package);
	}
	fact_mark(finding, FACT_LIST_END, NULL);
	VEC_PUSH(&finding->details, text);
	finding->advice = "Import the heavy packages only where they are used.";
	return true;
}

struct traffic {
	uint64_t read, written;
};

/* Data that is written to files and read back, as by a sort whose buffer is too small. */
static bool add_spill(const struct scene *scene, struct finding *finding)
{
	SCOPED(map_free) struct map files = MAP_OF(const char *, struct traffic);
	MAP_EACH(struct call_total, total, &scene->timeline->calls) {
		const char *name = total->key.object;
		uint32_t traits = syscall_traits(total->key.call);
		if (!name || name[0] != '/' || text_starts(name, "/dev/") || !(traits & CALL_MOVES_DATA))
			continue;
		struct traffic *file = map_put(&files, &name, NULL);
		*(traits & CALL_WRITES ? &file->written : &file->read) += total->bytes;
	}
	uint64_t count = 0, bytes = 0, time = 0;
	MAP_EACH(struct traffic, file, &files) {
		count += file->read && file->written;
		bytes += MIN(file->read, file->written);
	}
	const char *example = NULL;
	VEC_EACH(piece, &finding->pieces) {
		const struct traffic *file = map_find(&files, &(*piece)->is.object_name);
		if (file && file->read && file->written && (*piece)->is.in_call) {
			time += (*piece)->time;
			example = (*piece)->is.object_name;
		}
	}
	if (!example || time < finding->time / 8 || bytes < 1 << 20 || scene_is_inferred(scene))
		return false;
	fact_count(finding, "spilled_bytes", bytes);
	fact_count(finding, "spill_files", count);
	VEC_PUSH(&finding->details,
		 SAY(scene, "It wrote %s to %s file%s (%s%s) and read it back; those calls took %s",
		     figure_bytes(bytes).text, figure_count(count).text, plural(count),
		     count > 1 ? "such as " : "", example, figure_duration(time).text));
	finding->advice = "If those files are temporary, a larger buffer in memory would spare them.";
	return true;
}

static const void *key_file(const struct piece *piece)
{
	const struct moment *is = &piece->is;
	return is->in_call && (is->object_kind == OBJECT_FILE || is->object_kind == OBJECT_PATH)
		       ? is->object_name
		       : NULL;
}

bool finding_add_files(const struct scene *scene, struct finding *finding)
{
	ranking files = rank(scene, &finding->pieces, key_file);
	uint64_t time = 0;
	VEC_EACH(file, &files)
		time += file->time;
	if (files.count < MANY_FILES || time < finding->time / 3 || files.items[0].time > time / 5)
		return false;
	const char *example = files.items[files.count / 2].key;
	fact_text(finding, "example_file", example);
	VEC_PUSH(&finding->details,
		 SAY(scene, "It goes through one file after another, such as %s", example));
	finding->advice =
		"The number of files is the cost: leave folders out, or keep small files packed in one.";
	return true;
}

static uint64_t count_calls(const struct scene *scene, int32_t call)
{
	uint64_t count = 0;
	MAP_EACH(struct call_total, total, &scene->timeline->calls)
		count += total->key.call == call ? total->count : 0;
	return count;
}

/* Calls that are too slow, or of too many kinds, to be a flood. */
static bool add_calls(const struct scene *scene, struct finding *finding)
{
	ranking kinds = rank(scene, &finding->pieces, key_current_call);
	uint64_t time = 0;
	VEC_EACH(kind, &kinds)
		time += kind->time;
	if (!kinds.count || time < finding->time / 3)
		return false;
	const char *text = SAY(scene, "%s of it is in system calls", figure_duration(time).text);
	fact_mark(finding, FACT_LIST, "calls");
	for (size_t i = 0; i < MIN(kinds.count, SHOWN) && kinds.items[i].time >= time / 20; i++) {
		uint64_t count = count_calls(scene, kinds.items[i].top->is.call);
		fact_mark(finding, FACT_ROW, NULL);
		fact_text(finding, "call", kinds.items[i].key);
		/* A call is counted when it returns, which exit never does. */
		text = SAY(scene, "%s%s %s%s (%s)", text, i ? "," : ":",
			   count ? SAY(scene, "%s of ", finding_count(scene, finding, "count", count)) : "",
			   (const char *)kinds.items[i].key, figure_duration(kinds.items[i].time).text);
		fact_seconds(finding, "seconds", kinds.items[i].time);
		fact_mark(finding, FACT_ROW_END, NULL);
	}
	fact_mark(finding, FACT_LIST_END, NULL);
	VEC_PUSH(&finding->details, text);
	return finding_add_files(scene, finding);
}

bool finding_add_work(const struct scene *scene, struct finding *finding)
{
	return add_imports(scene, finding) || add_spill(scene, finding) || add_calls(scene, finding);
}
