#include "source/ebpf/kernel_types.h"

#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/map.h"
#include "os/cache.h"
#include "os/proc.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

struct excerpt {
	struct btf *kernel, *copy;
	struct map numbers; /* In the kernel to in the copy */
};

static void excerpt_free(struct excerpt *excerpt)
{
	btf__free(excerpt->kernel);
	btf__free(excerpt->copy);
	map_free(&excerpt->numbers);
}

static struct btf_type *copied(const struct excerpt *excerpt, uint32_t number)
{
	return (struct btf_type *)btf__type_by_id(excerpt->copy, number);
}

/* With all that it contains. Any pointer fits any other, so pointers lead nowhere. */
static uint32_t copy_type(struct excerpt *excerpt, uint32_t id)
{
	const uint32_t *known = map_find(&excerpt->numbers, &id);
	if (!id || known)
		return known ? *known : 0;
	const struct btf_type *type = btf__type_by_id(excerpt->kernel, id);
	int number = btf__add_type(excerpt->copy, excerpt->kernel, type);
	if (number < 0)
		return 0;
	*(uint32_t *)map_put(&excerpt->numbers, &id, NULL) = number;

	if (btf_is_composite(type)) {
		for (uint32_t i = 0; i < btf_vlen(type); i++) {
			uint32_t member = copy_type(excerpt, btf_members(type)[i].type);
			btf_members(copied(excerpt, number))[i].type = member;
		}
	} else if (btf_is_array(type)) {
		struct btf_array array = *btf_array(type);
		array.type = copy_type(excerpt, array.type);
		array.index_type = copy_type(excerpt, array.index_type);
		*btf_array(copied(excerpt, number)) = array;
	} else if (btf_is_ptr(type) || btf_is_mod(type) || btf_is_typedef(type)) {
		uint32_t target =
			btf_is_ptr(type) || btf_is_func_proto(btf__type_by_id(excerpt->kernel, type->type))
				? 0
				: copy_type(excerpt, type->type);
		copied(excerpt, number)->type = target;
	}
	return number;
}

/* The hash of a struct's or an enum's name, without the "___suffix" of a variant; otherwise 0. */
static uint64_t name_key(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);
	if (!type->name_off || !(btf_is_composite(type) || btf_is_any_enum(type)))
		return 0;
	const char *name = btf__name_by_offset(btf, type->name_off), *suffix = strstr(name, "___");
	return hash_bytes(name, suffix ? (size_t)(suffix - name) : strlen(name));
}

static struct error *make_excerpt(const struct btf *own, struct buffer *out)
{
	SCOPED(excerpt_free)
	struct excerpt excerpt = { .copy = btf__new_empty(), .numbers = MAP_OF(uint32_t, uint32_t) };
	excerpt.kernel = btf__parse_raw(KERNEL_BTF);
	if (!excerpt.kernel || !excerpt.copy)
		return error_hint(error_errno(errno, "cannot read " KERNEL_BTF),
				  "use a kernel built with CONFIG_DEBUG_INFO_BTF");

	SCOPED(map_free) struct map mentioned = MAP_OF(uint64_t, bool);
	for (uint32_t id = 1; id < btf__type_cnt(own); id++)
		map_put(&mentioned, &(uint64_t){ name_key(own, id) }, NULL);
	for (uint32_t id = 1; id < btf__type_cnt(excerpt.kernel); id++) {
		uint64_t key = name_key(excerpt.kernel, id);
		if (key && map_find(&mentioned, &key))
			copy_type(&excerpt, id);
	}
	uint32_t size = 0;
	const void *bytes = btf__raw_data(excerpt.copy, &size);
	buffer_put(out, bytes, size);
	return NULL;
}

/* The kernel's notes hold its build id. */
static uint64_t cache_key(const struct btf *own)
{
	SCOPED(buffer_free) struct buffer identity = { 0 };
	struct utsname system = { 0 };
	struct stat status = { 0 };
	uint32_t size = 0;
	const void *bytes = btf__raw_data(own, &size);
	error_ignore(file_read(&identity, "/sys/kernel/notes"));
	uname(&system);
	stat(KERNEL_BTF, &status);
	buffer_printf(&identity, "%s %s %jd", system.release, system.version, (intmax_t)status.st_size);
	buffer_put(&identity, bytes, size);
	return hash_bytes(identity.data, identity.size);
}

const struct bpf_object_open_opts *kernel_types_open(struct kernel_types *types)
{
	*types = (struct kernel_types){ .fd = memfd_create("sonde-types", MFD_CLOEXEC),
					.options.sz = sizeof types->options };
	snprintf(types->path, sizeof types->path, "/proc/self/fd/%d", types->fd);
	if (access(types->path, R_OK) == 0)
		types->options.btf_custom_path = types->path;
	return &types->options;
}

/* A file in the cache is the hash of the types, and then the types. */
struct error *kernel_types_fill(struct kernel_types *types, const struct bpf_object *object)
{
	if (!types->options.btf_custom_path)
		return NULL;
	SCOPED(fd_drop) int folder = cache_folder_open("kernel");
	SCOPED(memory_drop) char *name = xasprintf("%016" PRIx64, cache_key(bpf_object__btf(object)));
	SCOPED(cache_file_unmap) struct bytes file = cache_file_map(folder, name);
	SCOPED(buffer_free) struct buffer made = { 0 };
	struct cursor c = cursor_over(file);
	uint64_t hash = cursor_u64(&c);
	struct bytes bytes = cursor_bytes(&c, cursor_left(&c));

	if (!bytes.size || hash != hash_bytes(bytes.data, bytes.size)) {
		TRY(make_excerpt(bpf_object__btf(object), &made));
		bytes = buffer_bytes(&made);
		hash = hash_bytes(bytes.data, bytes.size);
		cache_file_store(folder, name,
				 (struct iovec[]){ { &hash, sizeof hash }, { made.data, made.size } }, 2);
	}
	if (write(types->fd, bytes.data, bytes.size) == (ssize_t)bytes.size)
		return NULL;
	/* `ulimit -f` holds for memory files too. The whole does as well as the part. */
	SCOPED(fd_drop) int whole = open(KERNEL_BTF, O_RDONLY | O_CLOEXEC);
	return dup3(whole, types->fd, O_CLOEXEC) < 0 ? error_errno(errno, "cannot read " KERNEL_BTF) : NULL;
}

void kernel_types_close(struct kernel_types *types)
{
	fd_drop(&types->fd);
}
