/* A dumped process: finds the files that it had mapped, and takes its threads from the core. */
#include "os/rights.h"
#include "out/text.h"
#include "source/ptrace/regs_x86.h"
#include "source/snapshot/core_file.h"
#include "source/snapshot/subject.h"
#include "sym/elf.h"
#include "x86/disassemble.h"

enum {
	/* How far below its stack the pointer of an overflowing thread is taken to be, at most. */
	OVERFLOW_BYTES_MAX = 64 << 20,
};

struct dumped {
	struct subject subject;
	struct core_file core;
	const char *program;      /* As the user named it, or NULL. */
	const char *program_path; /* As the core names it, or NULL. */
	uid_t reader;             /* For the paths in the core. */
	struct map files;         /* A path's hash to struct code_file * */
};

static void dumped_free(struct dumped *dumped)
{
	core_file_close(&dumped->core);
	map_free(&dumped->files);
}

/* Code is not dumped, and comes from its file. */
static struct bytes memory_at(const struct dumped *dumped, uint64_t address)
{
	struct bytes bytes = core_file_memory(&dumped->core, address);
	struct run_addr at = { address };
	const struct mapping *code =
		bytes.size ? NULL : space_find(&subject_code(&dumped->subject)->space, at);
	if (!code || !code->file || !code->file->binary.image)
		return bytes;
	struct cursor c = cursor_over(image_bytes(code->file->binary.image));
	cursor_seek(&c, mapping_file_off(code, at).value);
	return cursor_bytes(&c, MIN(cursor_left(&c), code->end - address));
}

static size_t read_memory(struct subject *subject, uint64_t address, void *into, size_t size)
{
	size_t done = 0;
	while (done < size) {
		struct bytes bytes = memory_at(CONTAINER_OF(subject, struct dumped, subject), address + done);
		size_t piece = MIN(bytes.size, size - done);
		if (!piece)
			break;
		memcpy((uint8_t *)into + done, bytes.data, piece);
		done += piece;
	}
	return done;
}

/* A core keeps the first page of each ELF file. NULL if this one does not. */
static struct image *dumped_header(const struct core_file *core, const char *path)
{
	uint64_t start = strcmp(path, "[vdso]") == 0 ? core->vdso : 0;
	VEC_EACH(file, &core->files)
		if (!start && !file->offset && strcmp(file->path, path) == 0)
			start = file->start;
	struct image *header = NULL;
	struct bytes page = core_file_memory(core, start);
	if (page.size >= sizeof(Elf64_Ehdr))
		error_ignore(image_from_memory(page, NULL, path, &header));
	return header;
}

static struct error *check_same_build(const char *path, uid_t reader, const struct image *header)
{
	SCOPED(image_drop) struct image *image = NULL;
	TRY(image_open(&(struct image_query){ .path = path, .reader = reader }, &image));
	if (!header)
		return NULL;
	if (header->build_id && (!image->build_id || strcmp(header->build_id, image->build_id) != 0))
		return error_new(
			"%s is not the build that the core was made with: its build id is %s, not %s", path,
			image->build_id ? image->build_id : "missing", header->build_id);
	size_t size = header->segments.count * sizeof(GElf_Phdr);
	if (size && !header->build_id &&
	    (header->segments.count != image->segments.count ||
	     memcmp(header->segments.items, image->segments.items, size) != 0))
		return error_new("%s is not the build that the core was made with: its layout differs", path);
	return NULL;
}

/* The file to read for one that the process had mapped, or NULL. Another build would give wrong names. */
static const char *find_build(struct dumped *dumped, const char *path)
{
	struct snapshot *snapshot = dumped->subject.snapshot;
	SCOPED(image_drop) struct image *header = dumped_header(&dumped->core, path);
	bool is_program = dumped->program_path && strcmp(path, dumped->program_path) == 0;
	const char *named = is_program ? dumped->program : NULL;
	SCOPED(error_drop) struct error *wrong = named ? check_same_build(named, 0, header) : NULL;
	if (is_program && !header)
		snapshot_warn(
			snapshot,
			"the core lacks the program's header, so nothing shows that %s is the same build",
			named ? named : path);
	if (named && !wrong)
		return named;
	SCOPED(error_drop) struct error *err = check_same_build(path, dumped->reader, header);
	if (wrong && !err)
		snapshot_warn(snapshot, "%s; %s is, and was read in its place", wrong->message, path);
	else if (err && (header || is_program))
		snapshot_warn(snapshot, "%s; its functions have no names, and stacks may be cut there%s",
			      wrong ? wrong->message : err->message,
			      is_program && !named ? "; name the program before the core" : "");
	return err ? NULL : path;
}

static void map_code(struct dumped *dumped, struct core_mapping mapping)
{
	struct processes *processes = &dumped->subject.snapshot->tracker->processes;
	struct mapping code = { mapping.start, mapping.end, mapping.offset, NULL };
	if (mapping.path) {
		bool fresh;
		uint64_t key = hash_bytes(mapping.path, strlen(mapping.path));
		struct code_file **file = map_put(&dumped->files, &key, &fresh);
		const char *path = fresh ? find_build(dumped, mapping.path) : NULL;
		struct image_query query = { path, .reader = path == dumped->program ? 0 : dumped->reader };
		if (path)
			*file = binaries_open(&processes->binaries, &query, &fresh);
		else if (fresh)
			*file = binaries_add_unread(&processes->binaries, mapping.path);
		code.file = *file;
	}
	space_map(&subject_code(&dumped->subject)->space, code);
}

static void map_all_code(struct dumped *dumped)
{
	const struct core_file *core = &dumped->core;
	VEC_EACH(file, &core->files)
		if (core->entry >= file->start && core->entry < file->end)
			dumped->program_path = file->path;
	if (!core->files.count)
		snapshot_warn(dumped->subject.snapshot,
			      "the core has no list of mapped files, so functions have no names");
	SCOPED(vec_drop) core_mapping_list code = { 0 };
	core_file_code(core, &code);
	VEC_EACH(mapping, &code)
		map_code(dumped, *mapping);
}

/* A call through a bad pointer has left its return address on top of the stack. */
static void step_out_of_bad_call(struct dumped *dumped, struct capture *capture, uint64_t *bad_pc)
{
	const address_space *space = &subject_code(&dumped->subject)->space;
	struct cursor top = cursor_over(core_file_memory(&dumped->core, capture->regs.r[UNWIND_SP]));
	uint64_t caller = cursor_u64(&top);
	if (space_find(space, (struct run_addr){ capture->regs.pc }) ||
	    !space_find(space, (struct run_addr){ caller }))
		return;
	*bad_pc = capture->regs.pc;
	capture->user = bad_pc;
	capture->user_count = 1;
	capture->regs.pc = caller;
	capture->regs.r[UNWIND_SP] += sizeof caller;
	capture->regs.interrupted = false;
}

static void add_thread(struct dumped *dumped, const struct elf_prstatus *status, bool crashed)
{
	struct user_regs_struct regs;
	memcpy(&regs, status->pr_reg, sizeof regs);
	struct thread_snapshot thread = { status->pr_pid, status->pr_pid,
					  .state = crashed ? THREAD_CRASHED : THREAD_DUMPED };
	thread.call = crashed ? NO_CALL : regs_call(&regs, thread.args);

	struct capture capture;
	uint64_t bad_pc, start = core_file_next_memory(&dumped->core, regs.rsp);
	capture_from_regs(&regs, &capture);
	if (start - regs.rsp <= OVERFLOW_BYTES_MAX) {
		capture.memory_start = start;
		capture.memory = core_file_memory(&dumped->core, start);
	}
	capture.python = subject_python_frames(&dumped->subject, &thread, regs.fs_base);
	step_out_of_bad_call(dumped, &capture, &bad_pc);
	thread.stack = subject_stack(&dumped->subject, &thread, &capture);
	VEC_PUSH(&dumped->subject.process->threads, thread);
}

static bool dumps_core(int signal)
{
	const uint32_t dumping = 1 << SIGQUIT | 1 << SIGILL | 1 << SIGTRAP | 1 << SIGABRT | 1 << SIGBUS |
				 1 << SIGFPE | 1 << SIGSEGV | 1 << SIGXCPU | 1 << SIGXFSZ | 1U << SIGSYS;
	return signal > 0 && signal <= SIGSYS && dumping >> signal & 1;
}

/* The thread that took the signal comes first. */
static struct crash crash_of(struct dumped *dumped)
{
	const struct elf_prstatus *first = dumped->core.threads.items;
	const siginfo_t *info = &dumped->core.signal;
	if (!dumps_core(first->pr_cursig))
		return (struct crash){ 0 };
	struct user_regs_struct regs;
	memcpy(&regs, first->pr_reg, sizeof regs);
	struct crash crash = {
		.signal = first->pr_cursig, .code = SI_KERNEL, .pc = regs.rip, .sp = regs.rsp
	};
	if (info->si_signo == crash.signal)
		crash.code = info->si_code;
	if (crash.code <= SI_USER)
		crash.sender = info->si_pid;
	crash.has_address = crash.code > SI_USER && crash.code != SI_KERNEL &&
			    (crash.signal == SIGSEGV || crash.signal == SIGBUS);
	crash.address = crash.has_address ? (uintptr_t)info->si_addr : 0;
	uint8_t *code = arena_alloc(&dumped->subject.snapshot->arena, X86_INSTRUCTION_MAX);
	crash.code_at_pc =
		(struct bytes){ code, read_memory(&dumped->subject, crash.pc, code, X86_INSTRUCTION_MAX) };
	return crash;
}

struct error *snapshot_add_core(struct snapshot *snapshot, const char *path, const char *program)
{
	SCOPED(dumped_free)
	struct dumped dumped = { .program = program, .files = MAP_OF(uint64_t, struct code_file *) };
	const struct core_file *core = &dumped.core;
	TRY(core_file_open(path, &dumped.core));
	dumped.reader = user_joint(user_if_stranger(core->image->owner), core->process.pr_uid);
	if (core->whole_size > core->image->bytes.size)
		snapshot_warn(snapshot,
			      "%s is cut: it has %s of %s, so stacks may end early; see ulimit -c and the "
			      "disk's free space",
			      path, figure_bytes(core->image->bytes.size).text,
			      figure_bytes(core->whole_size).text);

	dumped.subject = subject_new(snapshot, core->process.pr_pid, 0);
	dumped.subject.read = read_memory;
	struct process_snapshot *process = dumped.subject.process;
	const char *words = core->process.pr_psargs;
	size_t length = strnlen(words, sizeof core->process.pr_psargs);
	process->command =
		arena_strndup(&snapshot->arena, words, length - (length && words[length - 1] == ' '));
	process->from_core = true;
	map_all_code(&dumped);
	subject_find_python(&dumped.subject);
	process->crash = crash_of(&dumped);
	VEC_EACH(thread, &core->threads)
		add_thread(&dumped, thread, process->crash.signal && thread == core->threads.items);
	subject_name_futexes(&dumped.subject);
	return NULL;
}
