/* generate man FOLDER, or generate bash|zsh|fish */
#include "generate.h"

static bool write_page(const char *folder, const struct command *command)
{
	SCOPED(memory_drop) char *name = command ? manual_name(command) : xstrdup("sonde");
	SCOPED(memory_drop) char *path = xasprintf("%s/%s.1", folder, name);
	FILE *page = fopen(path, "we");
	if (page)
		manual_write(page, command);
	if (page && fclose(page) == 0)
		return true;
	perror(path);
	return false;
}

static bool write_pages(const char *folder)
{
	bool written = write_page(folder, NULL);
	for (const struct command *const *command = commands; written && *command; command++)
		written = write_page(folder, *command);
	for (const struct alias *const *alias = aliases; written && *alias; alias++)
		written = write_page(folder, (*alias)->command);
	return written;
}

int main(int argc, char **argv)
{
	const char *what = argc > 1 ? argv[1] : "";
	if (strcmp(what, "man") == 0 && argc == 3)
		return !write_pages(argv[2]);
	if (strcmp(what, "bash") == 0)
		completion_write_bash(stdout);
	else if (strcmp(what, "zsh") == 0)
		completion_write_zsh(stdout);
	else if (strcmp(what, "fish") == 0)
		completion_write_fish(stdout);
	else
		return 2;
	return fclose(stdout) != 0;
}
