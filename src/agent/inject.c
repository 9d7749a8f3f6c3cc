#include "agent/inject.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include "agent/sys_x86.h"
#include "base/scope.h"

#define PRELOAD "LD_PRELOAD="

enum {
	SCRIPT_LEVELS = 5, /* As in the kernel. */
	HEAD_BYTES = 256,
	OWN_TEXT_BYTES = 128,
};

/* The loader ignores LD_PRELOAD where an exec changes who the process is. */
static bool gains_privilege(long fd)
{
	struct stat file = { 0 };
	struct statfs mount = { 0 };
	long user = SYS(geteuid), group = SYS(getegid);
	SYS(fstat, fd, &file);
	SYS(fstatfs, fd, &mount);
	if (!(mount.f_flags & ST_NOSUID) && sys_raw(SYS_prctl, PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1) {
		if (user != 0 && SYS(fgetxattr, fd, "security.capability") > 0)
			return true;
		user = file.st_mode & S_ISUID ? file.st_uid : user;
		group = file.st_mode & S_ISGID && file.st_mode & S_IXGRP ? file.st_gid : group;
	}
	return user != SYS(getuid) || group != SYS(getgid);
}

static enum agent_obstacle judge_elf(long fd, const Elf64_Ehdr *header)
{
	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != OWN_MACHINE)
		return OBSTACLE_OTHER_MACHINE;
	for (size_t i = 0; i < header->e_phnum; i++) {
		Elf64_Phdr segment = { 0 };
		SYS(pread64, fd, &segment, sizeof segment, header->e_phoff + i * sizeof segment);
		if (segment.p_type == PT_INTERP)
			return gains_privilege(fd) ? OBSTACLE_PRIVILEGED : OBSTACLE_NONE;
	}
	/* The loader itself can be run as a program. Unlike a static one, it has a name as a library. */
	for (size_t i = 0; i < header->e_phnum; i++) {
		Elf64_Phdr segment = { 0 };
		Elf64_Dyn first = { 0 };
		SYS(pread64, fd, &segment, sizeof segment, header->e_phoff + i * sizeof segment);
		if (segment.p_type == PT_DYNAMIC)
			SYS(pread64, fd, &first, sizeof first, segment.p_offset);
		if (first.d_tag == DT_SONAME)
			return OBSTACLE_NONE;
	}
	return OBSTACLE_STATIC;
}

static const char *interpreter_in(char *line)
{
	while (*line == ' ' || *line == '\t')
		line++;
	char *end = line;
	while ((unsigned char)*end > ' ')
		end++;
	*end = '\0';
	return line;
}

enum agent_obstacle inject_obstacle(int folder, const char *path)
{
	union {
		Elf64_Ehdr elf;
		char text[HEAD_BYTES + 1];
	} head = { 0 };
	for (int level = 0; level < SCRIPT_LEVELS; level++) {
		struct stat file = { 0 };
		/* Opening anything else may have effects, and the exec will fail anyway. */
		if (SYS(newfstatat, folder, path, &file) < 0 || !S_ISREG(file.st_mode))
			break;
		long fd = SYS(openat, folder, path, O_RDONLY | O_CLOEXEC);
		if (fd < 0)
			return file.st_mode & (S_ISUID | S_ISGID) ? OBSTACLE_PRIVILEGED : OBSTACLE_NONE;
		memset(&head, 0, sizeof head);
		SYS(read, fd, head.text, HEAD_BYTES);
		bool is_elf = memcmp(head.text, ELFMAG, SELFMAG) == 0;
		enum agent_obstacle obstacle = is_elf ? judge_elf(fd, &head.elf) : OBSTACLE_NONE;
		SYS(close, fd);
		if (memcmp(head.text, "#!", 2) != 0)
			return obstacle;
		path = interpreter_in(head.text + 2);
		folder = AT_FDCWD;
	}
	return OBSTACLE_NONE;
}

static bool sets(const char *variable, const char *name)
{
	return strlen(variable) >= strlen(name) && memcmp(variable, name, strlen(name)) == 0;
}

bool inject_is_idle(char *const *environment)
{
	while (environment && *environment && !sets(*environment, "LD_TRACE_LOADED_OBJECTS="))
		environment++;
	return environment && *environment;
}

/* Of several LD_PRELOAD, the loader heeds the last. */
static size_t survey(char *const *environment, const char **preload)
{
	size_t count = 0;
	*preload = "";
	for (; environment && environment[count]; count++)
		if (sets(environment[count], PRELOAD))
			*preload = environment[count] + strlen(PRELOAD);
	return count;
}

size_t inject_room(char *const *environment)
{
	const char *preload;
	size_t count = survey(environment, &preload);
	return (count + INJECTED_VARIABLES + 1) * sizeof(char *) + strlen(preload) + OWN_TEXT_BYTES;
}

static char *text_append(char *at, const char *text)
{
	while ((*at = *text++))
		at++;
	return at;
}

char *decimal_put(char *at, unsigned value)
{
	if (value >= 10)
		at = decimal_put(at, value / 10);
	*at++ = (char)('0' + value % 10);
	*at = '\0';
	return at;
}

/* A write could pass the limit on file sizes, which would raise SIGXFSZ. */
static long write_image(const struct injection *injection)
{
	enum {
		FILE_SIZE_LIMIT = 1
	};
	uint64_t limits[2] = { 0 };
	SYS(getrlimit, FILE_SIZE_LIMIT, limits);
	long fd = limits[0] < injection->image_size ? -1 : SYS(memfd_create, "sonde-agent");
	if (fd < 0 || SYS(write, fd, injection->image, injection->image_size) == (long)injection->image_size)
		return fd;
	SYS(close, fd);
	return -1;
}

int inject_environment(const struct injection *injection, char *const *environment, char **room)
{
	const char *preload;
	size_t count = survey(environment, &preload);
	int fd = (int)write_image(injection);
	if (fd < 0)
		return fd;
	for (size_t i = 0; i < count; i++)
		room[i] = environment[i];
	room[count + INJECTED_VARIABLES] = NULL;

	char *at = room[count] = (char *)(room + count + INJECTED_VARIABLES + 1);
	const char *path = at = text_append(at, PRELOAD);
	at = decimal_put(text_append(at, AGENT_PATH), fd);
	/* The loader needs /proc, and one more descriptor. */
	long trial = SYS(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
	SYS(close, trial < 0 ? fd : trial);
	if (trial < 0)
		return (int)trial;
	at = room[count + 1] = text_append(text_append(at, ":"), preload) + 1;
	at = decimal_put(text_append(at, AGENT_VARIABLE), injection->area_id);
	at = decimal_put(text_append(at, ","), fd);
	decimal_put(text_append(at, ","), injection->foreign);
	return fd;
}
