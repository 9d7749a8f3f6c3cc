/* The user that a command is to run as. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct user {
	uid_t uid;
	gid_t gid;
	char *name, *home; /* NULL for a number that has no account. */
};

/* `word` is a name or a number. */
struct error *user_find(const char *word, struct user *out);
/* Gives up every privilege and group but the user's own, for good. Returns 0 or an errno. */
int user_become(const struct user *user);
void user_free(struct user *user);
