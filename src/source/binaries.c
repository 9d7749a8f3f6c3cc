#include "source/binaries.h"

#include "os/proc.h"
#include "os/rights.h"
#include "sym/elf.h"
#include "sym/perfmap.h"

static struct code_file *add(struct binaries *binaries, enum module_kind kind, const char *path)
{
	struct code_file *file = NEW(struct code_file);
	file->binary.module =
		(struct module){ binaries->all.count, kind, strpool_intern(&binaries->strings, path), NULL };
	VEC_PUSH(&binaries->all, file);
	return file;
}

void binaries_init(struct binaries *binaries)
{
	*binaries = (struct binaries){
		.by_identity = MAP_OF(uint64_t[3], struct code_file *),
		.by_path = MAP_OF(const char *, struct code_file *),
		.by_build = MAP_OF(const char *, struct code_file *),
		.tmp_folders = MAP_OF(uint64_t[2], int),
	};
	binaries->kernel = add(binaries, MODULE_KERNEL, "[kernel.kallsyms]");
	binaries->unknown = add(binaries, MODULE_UNKNOWN, "[unknown]");
}

void binaries_free(struct binaries *binaries)
{
	VEC_EACH(file, &binaries->all) {
		unwind_table_drop(&(*file)->table);
		python_image_drop(&(*file)->python);
		image_drop(&(*file)->binary.image);
		free(*file);
	}
	VEC_FREE(&binaries->all);
	map_free(&binaries->by_identity);
	map_free(&binaries->by_path);
	map_free(&binaries->by_build);
	MAP_EACH(int, fd, &binaries->tmp_folders)
		close(*fd);
	map_free(&binaries->tmp_folders);
	strpool_free(&binaries->strings);
}

static const char *plain_path(struct binaries *binaries, const char *path)
{
	uint32_t number = strpool_number(&binaries->strings, path, proc_path_length(path));
	return binaries->strings.strings.items[number];
}

static bool same_build(const struct code_file *known, const struct image *image)
{
	const char *id = image_build_id(image), *known_id = known ? known->binary.module.build_id : NULL;
	return id && known_id && known->binary.image && strcmp(id, known_id) == 0 &&
	       !image_changed(known->binary.image) &&
	       image_bytes(image).size == image_bytes(known->binary.image).size;
}

/* A file that is gone by now may have been opened before it was mapped. */
static bool stands_in(const struct code_file *known, const struct image_query *query)
{
	const struct image *image = known ? known->binary.image : NULL;
	return image && query->build_id.size && !image_changed(image) &&
	       image_has_build_id(image, query->build_id);
}

/* Containers and test suites run one build from many paths. */
static struct code_file *find_twin(struct binaries *binaries, struct code_file *file)
{
	const char *id = strpool_intern(&binaries->strings, file->binary.module.build_id);
	if (!id)
		return NULL;
	struct code_file **first = map_put(&binaries->by_build, &id, NULL);
	if (same_build(*first, file->binary.image))
		return *first;
	*first = file;
	return NULL;
}

/* Returns what the reader of its names must know, or NULL. */
static char *open_recorded(const struct binaries *binaries, const struct image_query *query,
			   struct image **out)
{
	struct stat now;
	struct image_query theirs = *query;
	theirs.reader = user_if_stranger(binaries->recording->st_uid);
	SCOPED(error_drop) struct error *err = image_open_recorded(&theirs, out);
	if (err)
		return xasprintf("%s%s%s", err->message, err->hint ? ": " : "", err->hint ? err->hint : "");
	if (query->build_id.size || stat(query->path, &now) != 0 ||
	    (now.st_mtime <= binaries->recording->st_mtime && (!query->inode || query->inode == now.st_ino)))
		return NULL;
	return xasprintf(
		"names in %s may be wrong: the file was changed or replaced, and the recording has no "
		"build id to check it by (perf record --buildid-mmap adds them)",
		query->path);
}

struct code_file *binaries_open(struct binaries *binaries, const struct image_query *query, bool *fresh)
{
	const char *path = plain_path(binaries, query->path);
	/* Without a build id or an inode, a path says nothing about the contents. */
	uint64_t identity[] = { (uintptr_t)path,
				query->build_id.size ? hash_bytes(query->build_id.data, query->build_id.size)
						     : query->inode,
				query->device };
	struct code_file **known = map_put(&binaries->by_identity, identity, NULL);
	*fresh = false;
	if (*known && (*known)->binary.image && !image_changed((*known)->binary.image))
		return *known;

	struct image *image = NULL;
	SCOPED(memory_drop) char *caveat = NULL;
	if (binaries->recording)
		caveat = open_recorded(binaries, query, &image);
	else
		error_ignore(image_open(query, &image));
	if (*known && !image && !(*known)->binary.image)
		return *known;
	struct code_file **latest = map_put(&binaries->by_path, &path, NULL);
	if (image ? same_build(*latest, image) : stands_in(*latest, query)) {
		image_drop(&image);
		return *known = *latest;
	}

	struct code_file *file = add(binaries, MODULE_FILE, path);
	file->binary.image = image;
	file->binary.pid = query->pid;
	file->binary.no_dwarf = binaries->no_dwarf;
	file->binary.caveat = strpool_intern(&binaries->strings, caveat);
	file->binary.module.build_id = image ? image_build_id(image) : NULL;
	file->superseded = *latest;
	file->twin = find_twin(binaries, file);
	if (binaries->recording && !image && query->build_id.size) {
		SCOPED(memory_drop) char *id = hex_of(query->build_id);
		file->binary.module.build_id = strpool_intern(&binaries->strings, id);
	}
	*fresh = true;
	return *known = *latest = file;
}

struct code_file *binaries_add_unread(struct binaries *binaries, const char *path)
{
	return add(binaries, MODULE_FILE, plain_path(binaries, path));
}

/* A private /tmp is out of reach once its process has ended, which may be before any name is wanted. */
static int keep_tmp_folder(struct binaries *binaries, pid_t pid)
{
	SCOPED(fd_drop) int fd = perf_map_folder(pid);
	struct stat status;
	if (fstat(fd, &status) != 0)
		return 0;
	int *kept = map_put(&binaries->tmp_folders, (uint64_t[]){ status.st_dev, status.st_ino }, NULL);
	if (!*kept)
		*kept = TAKE_FD(fd);
	return *kept;
}

struct code_file *binaries_add_jit(struct binaries *binaries, pid_t pid)
{
	struct proc_status status;
	/* A translated program may have entered a pid namespace that /proc does not show. */
	bool in_proc = !binaries->recording && pid != getpid();
	if (binaries->recording)
		status = (struct proc_status){ .inner_pid = pid, .uid = binaries->recording->st_uid };
	else if (!in_proc || !proc_status(pid, &status))
		status = (struct proc_status){ .inner_pid = pid };
	SCOPED(memory_drop) char *path = xasprintf("/tmp/perf-%d.map", status.inner_pid);
	struct code_file *file = add(binaries, MODULE_JIT, path);
	file->binary.pid = in_proc ? pid : 0;
	file->binary.inner_pid = status.inner_pid;
	file->binary.user = status.uid;
	if (in_proc)
		file->binary.tmp_folder = keep_tmp_folder(binaries, pid);
	return file;
}

const struct unwind_table *code_file_table(struct code_file *file)
{
	if (file->twin && (file->twin->table || !image_changed(file->twin->binary.image)))
		file = file->twin;
	if (!file->table && file->binary.image)
		file->table = unwind_table_load(file->binary.image);
	return file->table;
}

const struct python_image *code_file_python(struct code_file *file)
{
	if (!file->python_sought && file->binary.image)
		file->python = python_image_new(file->binary.image, file->binary.module.path);
	file->python_sought = true;
	return file->python;
}
