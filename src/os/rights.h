/* Whom sonde trusts, and with whose rights it reads. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

bool user_is_self_or_system(uid_t user);
/* Anyone but this user, root, and whoever ran sudo. */
bool user_is_stranger(uid_t user);

static inline uid_t user_if_stranger(uid_t user)
{
	return user_is_stranger(user) ? user : 0;
}

/* Stands for several users, and can read what all can. */
#define USER_ANYONE ((uid_t)65534)

/* The user who may read no more than either. */
static inline uid_t user_joint(uid_t a, uid_t b)
{
	return !a || a == b ? b : !b ? a : USER_ANYONE;
}

/* While it lasts, a thread of root's opens files with another user's rights. All zeros at first. */
struct disguise {
	bool worn;
	gid_t *groups; /* Root's own. */
	int group_count;
};

/* Does nothing for user 0, or without root. Returns false if the change is not allowed. */
bool disguise_begin(struct disguise *disguise, uid_t user);
void disguise_end(struct disguise *disguise);
