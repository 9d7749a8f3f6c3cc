#include "source/library/placing.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "os/proc.h"

enum {
	/* Where each uprobe takes 50 ms to remove. */
	SINGLE_PROBES_MAX = 200
};

struct mapped_file {
	struct library_file *file;
	uint64_t bias;
	bool is_program;
	char path[64]; /* For the kernel. */
};

struct survey {
	struct roster *roster;
	pid_t pid;
	ino_t program;
	VEC(struct mapped_file) mapped;
};

/* `cookies` are by link address. */
static void mark(struct map *cookies, uint64_t address, uint64_t cookie)
{
	*(uint64_t *)map_put(cookies, &address, NULL) |= cookie | address << COOKIE_ADDRESS_SHIFT;
}

static void mark_calls(struct placing *placing, const struct library_file *file, const struct choice *choice,
		       struct map *cookies, struct map *targets, struct map *returns)
{
	VEC_EACH(entry, &choice->entries)
		if (entry->purpose.function) {
			mark(cookies, entry->address, COOKIE_ENTERED | entry->purpose.function);
			map_put(targets, &entry->address, NULL);
		}
	VEC_EACH(site, &choice->sites) {
		const struct chosen_import *chosen = &choice->imports.items[site->value];
		if (site->kind == SITE_LOAD && chosen->purpose.function)
			strpool_intern(&placing->unfollowed,
				       symbol_table_name(&file->linkage.dynamic, chosen->import.symbol));
		else if (chosen->purpose.function)
			mark(cookies, site->address,
			     (site->kind == SITE_CALL ? COOKIE_CALLING : COOKIE_JUMPING) |
				     (uint64_t)chosen->purpose.function << COOKIE_IMPORT_SHIFT);
		if (site->kind == SITE_CALL)
			map_put(returns, &(uint64_t){ site->address + SITE_BYTES }, NULL);
		if (site->kind == SITE_JUMP)
			map_put(targets, &(uint64_t){ stub_start(&file->code, site->address) }, NULL);
	}
}

static void mark_returns(struct placing *placing, const struct library_file *file, struct map *cookies,
			 const struct map *targets, struct map *returns)
{
	SCOPED(vec_drop) code_site_list after = sites_after_calls(&file->code, targets);
	VEC_EACH(site, &after)
		map_put(returns, &site->address, NULL);
	if (!uprobe_attach_type() && cookies->count + returns->count > SINGLE_PROBES_MAX) {
		warnings_add(&placing->roster->warnings,
			     "before Linux 6.10 so many returns cannot be probed: for results and times, "
			     "choose fewer functions with -e");
		map_free(returns);
	}
	MAP_EACH(uint32_t, each, returns)
		mark(cookies, *(const uint64_t *)map_key_of(returns, each), COOKIE_RETURNED);
}

static struct error *place(struct placing *placing, struct probed_process *process, struct library_file *file,
			   const char *path, enum object_origin origin, const library_file_list *loaded)
{
	SCOPED(choice_free) struct choice choice = roster_choose(placing->roster, file, origin, loaded);
	SCOPED(map_free) struct map cookies = MAP_OF(uint64_t, uint64_t);
	SCOPED(map_free) struct map targets = MAP_OF(uint64_t, uint32_t);
	SCOPED(vec_drop) probe_site_list sites = { 0 };
	VEC_PUSH(&process->files, { .file = file, .returns = MAP_OF(uint64_t, uint32_t) });
	struct map *returns = &VEC_LAST(&process->files)->returns;
	mark_calls(placing, file, &choice, &cookies, &targets, returns);
	mark_returns(placing, file, &cookies, &targets, returns);
	MAP_EACH(uint64_t, cookie, &cookies) {
		struct file_off offset;
		struct link_addr address = { *(const uint64_t *)map_key_of(&cookies, cookie) };
		if (is_probeable(&file->code, address.value) &&
		    image_file_off(file->binary.image, address, &offset))
			VEC_PUSH(&sites, { .path = path, .offset = offset.value, .cookie = *cookie });
		else
			map_remove(returns, &address);
	}
	placing->placed += sites.count;
	return probes_attach(&process->attached, placing->program, sites.items, sites.count, process->pid);
}

struct error *placing_program(struct placing *placing, struct probed_process *process, const char *path)
{
	SCOPED(memory_drop) char *whole = realpath(path, NULL);
	struct stat facts = { 0 };
	stat(path, &facts);
	struct library_file *file =
		whole ? roster_open(placing->roster,
				    &(struct image_query){ .path = whole, .inode = facts.st_ino })
		      : NULL;
	if (!file)
		return error_hint(error_new("cannot put uprobes into %s, which is no x86-64 program", path),
				  "for a script, name its interpreter first");
	return place(placing, process, file, whole, ORIGIN_MAIN, &(library_file_list){ &file, 1, 1 });
}

static struct error *note_mapping(void *context, const struct proc_mapping *mapping)
{
	struct survey *survey = context;
	struct image_query query = { mapping->path,           survey->pid,
				     { mapping->start },      mapping->end - mapping->start,
				     .inode = mapping->inode, .device = mapping->device };
	struct mapped_file mapped = { .is_program = mapping->inode == survey->program };
	struct link_addr address;
	if (!mapping->executable || !mapping->inode || !(mapped.file = roster_open(survey->roster, &query)))
		return NULL;
	/* The segment may begin in the middle of the mapping's first page. */
	VEC_EACH(segment, &mapped.file->binary.image->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
		    segment->p_offset + segment->p_filesz <= mapping->offset)
			continue;
		address.value = segment->p_vaddr - segment->p_offset + mapping->offset;
		mapped.bias = mapping->start - address.value;
		snprintf(mapped.path, sizeof mapped.path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
			 survey->pid, mapping->start, mapping->end);
		VEC_PUSH(&survey->mapped, mapped);
		break;
	}
	return NULL;
}

static struct probed_file *probed(const struct probed_process *process, const struct library_file *file)
{
	VEC_EACH(known, &process->files)
		if (known->file == file)
			return known;
	return NULL;
}

/* A library that no other needs came with dlopen. */
static enum object_origin origin_of(const struct mapped_file *mapped, const library_file_list *loaded)
{
	if (mapped->is_program || !loaded->count)
		return ORIGIN_MAIN;
	VEC_EACH(other, loaded)
		if (linkage_needs(&(*other)->linkage, mapped->file->name))
			return ORIGIN_OTHER;
	struct linkage *program = &loaded->items[0]->linkage;
	return linkage_takes(program, "dlopen") && !strstr(mapped->file->binary.module.path, "/gconv/") &&
			       !strstr(mapped->file->name, "libnss_")
		       ? ORIGIN_PLUGIN
		       : ORIGIN_OTHER;
}

struct error *placing_update(struct placing *placing, struct probed_process *process)
{
	char link[32];
	struct stat program = { 0 };
	snprintf(link, sizeof link, "/proc/%d/exe", process->pid);
	stat(link, &program);
	struct survey survey = { .roster = placing->roster, .pid = process->pid, .program = program.st_ino };
	struct error *err = proc_each_mapping(process->pid, note_mapping, &survey);
	SCOPED(vec_drop) typeof(survey.mapped) mapped = survey.mapped;
	SCOPED(vec_drop) library_file_list loaded = { 0 };
	TRY(err);
	/* The program comes first; libraries are mapped downwards. */
	VEC_EACH(each, &mapped)
		if (each->is_program)
			VEC_PUSH(&loaded, each->file);
	for (size_t i = mapped.count; i--;)
		VEC_PUSH(&loaded, mapped.items[i].file);
	VEC_EACH(each, &mapped) {
		if (!probed(process, each->file))
			TRY(place(placing, process, each->file, each->path, origin_of(each, &loaded),
				  &loaded));
		probed(process, each->file)->bias = each->bias;
		probed(process, each->file)->located = true;
	}
	return NULL;
}

bool process_watches(const struct probed_process *process, const struct probe_hit *hit)
{
	VEC_EACH(file, &process->files)
		if (map_find(&file->returns,
			     &(uint64_t){ hit->return_address - (file->located ? file->bias : hit->bias) }))
			return true;
	return false;
}

void probed_process_free(struct probed_process *process)
{
	probes_detach(&process->attached);
	VEC_EACH(file, &process->files)
		map_free(&file->returns);
	VEC_FREE(&process->files);
}

void placing_conclude(struct placing *placing)
{
	roster_warn_of(placing->roster, &placing->unfollowed, "uprobes miss any calls through pointers to",
		       "; -x finds those too");
}

void placing_free(struct placing *placing)
{
	strpool_free(&placing->unfollowed);
}
