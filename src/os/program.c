#include "os/program.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"

/* As much of a file as the kernel looks at to tell its kind. */
struct head {
	char text[257];
	size_t size;
};

static struct head head_of(const char *path)
{
	struct head head = { 0 };
	SCOPED(fd_drop) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t size = fd < 0 ? 0 : read(fd, head.text, sizeof head.text - 1);
	head.size = MAX(size, 0);
	return head;
}

static bool head_starts(const struct head *head, const char *prefix)
{
	return strncmp(head->text, prefix, strlen(prefix)) == 0;
}

static bool has_marked_interpreter_line(const struct head *head)
{
	return head_starts(head, "\xef\xbb\xbf#!");
}

/* 0, or the errno that exec would give. */
static int check_runnable(const char *path)
{
	struct stat facts;
	if (stat(path, &facts) != 0)
		return errno;
	if (S_ISDIR(facts.st_mode))
		return EISDIR;
	return S_ISREG(facts.st_mode) && access(path, X_OK) == 0 ? 0 : EACCES;
}

static struct error *search_path(const char *name, char **path)
{
	const char *variable = getenv("PATH");
	SCOPED(memory_drop) char *folders = xstrdup(variable ? variable : _PATH_DEFPATH);
	SCOPED(memory_drop) char *refused = NULL;
	char *rest = folders;
	for (const char *folder; (folder = strsep(&rest, ":"));) {
		SCOPED(memory_drop) char *candidate = xasprintf("%s/%s", *folder ? folder : ".", name);
		int code = check_runnable(candidate);
		if (!code) {
			*path = TAKE(candidate);
			return NULL;
		}
		if (code == EACCES && !refused && access(candidate, F_OK) == 0)
			refused = TAKE(candidate);
	}
	if (refused)
		return program_explain(refused, EACCES);
	struct error *err = error_new("cannot run '%s': there is no such program in PATH", name);
	if (check_runnable(name) == 0)
		return error_hint(err, "to run the one in this folder, write ./%s", name);
	return error_hint(err, "check the spelling, or give the program's path");
}

struct error *program_find(const char *name, char **path)
{
	if (!strchr(name, '/'))
		return search_path(name, path);
	int code = check_runnable(name);
	if (code)
		return program_explain(name, code);
	*path = xstrdup(name);
	return NULL;
}

bool program_is_plain_text(const char *path)
{
	struct head head = head_of(path);
	return strlen(head.text) == head.size && !head_starts(&head, "#!") &&
	       !has_marked_interpreter_line(&head);
}

int program_exec(const char *path, char *const *argv)
{
	execv(path, argv);
	if (errno != ENOEXEC)
		return errno;
	/* execvp hands a file that has no #! line to the shell, which suits only text. */
	if (!program_is_plain_text(path))
		return ENOEXEC;
	execvp(path, argv);
	return errno;
}

/* NULL if the interpreter is not at fault. */
static struct error *explain_script(const char *path, struct head *head, int code)
{
	char *interpreter = head->text + strlen("#!");
	interpreter += strspn(interpreter, " \t");
	interpreter[strcspn(interpreter, " \t\n")] = '\0';
	if (strchr(interpreter, '\r'))
		return error_hint(error_new("cannot run %s: its #! line ends in a carriage return", path),
				  "save the script with Unix line ends, for example with dos2unix");
	if (code != ENOEXEC && check_runnable(interpreter) == 0)
		return NULL;
	return error_hint(error_errno(code, "cannot run %s: bad interpreter '%s'", path, interpreter),
			  "install the interpreter, or correct the script's #! line");
}

struct error *program_explain(const char *path, int code)
{
	struct head head = head_of(path);
	bool runnable = check_runnable(path) == 0;
	if (runnable && head_starts(&head, "#!"))
		TRY(explain_script(path, &head, code));
	if (runnable && has_marked_interpreter_line(&head))
		return error_hint(error_new("cannot run %s: a byte order mark hides its #! line", path),
				  "save the script as UTF-8 without the mark");
	if (code == ENOENT && head_starts(&head, ELFMAG))
		return error_hint(
			error_new("cannot run %s: the dynamic loader that it needs is missing", path),
			"install the loader that readelf -l names, or rebuild the program here");

	struct error *err = error_errno(code, "cannot run %s", path);
	switch (code) {
	case ENOENT:
	case ENOTDIR:
	case EISDIR:
		return error_hint(err, "check the program's path");
	case EACCES:
		return error_hint(err, "the user must be able to reach and execute it: see chmod +x");
	case ENOEXEC:
		return error_hint(err, "it is not a program for this machine; see what it is with file(1)");
	default:
		return err;
	}
}
