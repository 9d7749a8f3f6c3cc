#include "sym/machine_code.h"

#include <inttypes.h>

#include "base/strpool.h"
#include "os/container.h"
#include "out/text.h"
#include "sym/build_cache.h"
#include "sym/kernel_memory.h"
#include "sym/name.h"
#include "sym/plt.h"
#include "sym/symbolizer.h"

struct machine_code {
	struct code_store *store;
	struct binary binary;
	struct kernel_memory kernel; /* Where the binary has no image. */
	uid_t reader;
	uint64_t date;
	struct map targets; /* From a linked address to its name. */
};

struct code_store {
	const char *folder;
	struct symbolizer *symbolizer;
	VEC(struct machine_code *) opened;
	struct strpool strings;
};

struct code_store *code_store_new(const char *folder)
{
	struct code_store *store = NEW(struct code_store);
	*store = (struct code_store){ .folder = folder, .symbolizer = symbolizer_new() };
	return store;
}

static void machine_code_drop(struct machine_code **owner)
{
	struct machine_code *code = TAKE(*owner);
	if (!code)
		return;
	image_drop(&code->binary.image);
	kernel_memory_close(&code->kernel);
	map_free(&code->targets);
	free(code);
}

void code_store_drop(struct code_store **owner)
{
	struct code_store *store = TAKE(*owner);
	if (!store)
		return;
	symbolizer_drop(&store->symbolizer);
	VEC_EACH(code, &store->opened)
		machine_code_drop(code);
	VEC_FREE(&store->opened);
	strpool_free(&store->strings);
	free(store);
}

static struct error *open_path(struct machine_code *code, const char *path, uid_t reader)
{
	const char *wanted = code->binary.module.build_id;
	SCOPED(image_drop) struct image *image = NULL;
	TRY(image_open(&(struct image_query){ .path = path, .reader = reader }, &image));
	const char *found = image_build_id(image);
	if (wanted && !build_id_matches(found, wanted))
		return error_new("%s is not the build that was recorded (build id %.12s, not %.12s)", path,
				 found ? found : "none", wanted);
	struct stat status;
	code->date = stat(path, &status) == 0 ? status.st_mtime : 0;
	code->binary.image = TAKE(image);
	return NULL;
}

static PRINTF_LIKE(3, 4) bool try_path(struct machine_code *code, uid_t reader, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED(memory_drop) char *path = xvasprintf(format, args);
	va_end(args);
	return !error_ignore(open_path(code, path, reader));
}

/* These places are safe only with a build id: the process may be another by now. */
static bool try_copies(struct machine_code *code)
{
	const char *id = code->binary.module.build_id;
	pid_t pid = code->binary.pid;
	if (!id)
		return false;
	SCOPED(memory_drop) char *cached = build_cache_path(id, "elf");
	SCOPED(memory_drop) char *theirs = container_find_file(pid, code->binary.module.path);
	return try_path(code, code->reader, "%s", theirs) ||
	       try_path(code, code->reader, "/proc/%d/exe", pid) ||
	       (cached && try_path(code, code->reader, "%s", cached));
}

static struct error *open_file(struct machine_code *code)
{
	const char *path = code->binary.module.path, *folder = code->store->folder;
	if (folder && (try_path(code, strstr(path, "..") ? code->reader : 0, "%s/%s", folder, path) ||
		       try_path(code, 0, "%s/%s", folder, text_basename(path))))
		return NULL;
	SCOPED(error_drop) struct error *err = open_path(code, path, code->reader);
	if (!err || try_copies(code))
		return NULL;
	if (*path != '/')
		return TAKE(err);
	return error_hint(TAKE(err), folder ? "the folder of --symfs has no copy of that build either"
					    : "name a folder that has the recorded file with --symfs");
}

struct error *code_store_open(struct code_store *store, const struct module *module, pid_t pid, uid_t reader,
			      struct machine_code **out)
{
	if (module->kind == MODULE_KERNEL && reader && geteuid() == 0)
		return error_new("the kernel's memory is not read for a recording that user %u can write",
				 reader);
	struct module wanted = { .id = store->opened.count,
				 .kind = module->kind,
				 .path = strpool_intern(&store->strings, module->path),
				 .build_id = strpool_intern(&store->strings, module->build_id) };
	VEC_EACH(known, &store->opened) {
		const struct binary *binary = &(*known)->binary;
		*out = *known;
		if (binary->module.path == wanted.path && binary->module.build_id == wanted.build_id &&
		    !(binary->image && image_changed(binary->image)))
			return NULL;
	}
	*out = NULL;
	SCOPED(machine_code_drop) struct machine_code *code = NEW(struct machine_code);
	*code = (struct machine_code){ .store = store,
				       .binary = { .module = wanted, .pid = pid },
				       .kernel.fd = -1,
				       .reader = reader,
				       .targets = MAP_OF(uint64_t, const char *) };
	TRY(module->kind == MODULE_KERNEL ? kernel_memory_open(&code->kernel) : open_file(code));
	VEC_PUSH(&store->opened, code);
	*out = TAKE(code);
	return NULL;
}

uint64_t machine_code_date(const struct machine_code *code)
{
	return code->date;
}

uint64_t machine_code_linked(const struct machine_code *code, uint64_t address)
{
	struct link_addr linked = { address };
	if (code->binary.image)
		image_link_addr(code->binary.image, (struct file_off){ address }, &linked);
	return linked.value;
}

static size_t read_file(const struct image *image, uint64_t offset, uint8_t *into)
{
	struct cursor c = cursor_over(image_bytes(image));
	cursor_bytes(&c, offset);
	struct bytes found = cursor_bytes(&c, MIN(cursor_left(&c), X86_INSTRUCTION_MAX));
	if (found.size)
		memcpy(into, found.data, found.size);
	return found.size;
}

bool machine_code_read(const struct machine_code *code, uint64_t address, unsigned flags,
		       uint8_t bytes[X86_INSTRUCTION_MAX], struct disassembly *out)
{
	const struct image *image = code->binary.image;
	size_t size = image ? read_file(image, address, bytes)
			    : kernel_memory_read(&code->kernel, address, bytes, X86_INSTRUCTION_MAX);
	flags |= image && !image_is_64bit(image) ? DISASSEMBLE_32BIT : 0;
	*out = x86_disassemble((struct bytes){ bytes, size }, machine_code_linked(code, address), flags);
	return size > 0;
}

void machine_code_name(struct machine_code *code, uint64_t address, struct site_names *out)
{
	struct namer *namer = symbolizer_namer(code->store->symbolizer);
	namer->name(namer, (struct site){ &code->binary.module, address }, out);
}

static char *function_at(struct machine_code *code, struct link_addr linked, bool or_unnamed)
{
	struct file_off off = { linked.value };
	struct site_names names;
	if (code->binary.image && !image_file_off(code->binary.image, linked, &off))
		return NULL;
	machine_code_name(code, off.value, &names);
	const char *name = names.names[names.count - 1].function;
	if (!name && or_unnamed)
		return xasprintf("%s+0x%" PRIx64, text_basename(code->binary.module.path), off.value);
	if (!name || names.symbol_offset == off.value)
		return NULL;
	return names.symbol_offset ? xasprintf("%s+0x%" PRIx64, name, names.symbol_offset) : xstrdup(name);
}

static char *object_at(struct machine_code *code, struct link_addr linked)
{
	const struct image *image = code->binary.image;
	char *name = function_at(code, linked, false);
	if (!name && image)
		name = image_variable_name(image, linked);
	if (name || !image)
		return name;
	struct link_addr addend = { 0 };
	const char *import = plt_slot(image, linked, &addend);
	if (*import)
		return name_readable(import);
	return addend.value ? function_at(code, addend, false) : NULL;
}

const char *machine_code_target(struct machine_code *code, const struct disassembly *instruction)
{
	if (!instruction->direct && !instruction->refers)
		return NULL;
	bool fresh;
	const char **known = map_put(&code->targets, &instruction->target, &fresh);
	if (fresh) {
		struct link_addr linked = { instruction->target };
		SCOPED(memory_drop)
		char *name = instruction->direct ? function_at(code, linked, true) : object_at(code, linked);
		*known = strpool_intern(&code->store->strings, name);
	}
	return *known;
}
