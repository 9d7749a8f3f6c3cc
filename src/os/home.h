/* The user's own folders. sudo may leave another user's HOME and XDG variables in place: those are passed
 * over for the account's home. */
#pragma once

#include <stdbool.h>

/* NULL if there is none. The caller frees it. */
char *home_path(void);
/* Each gives a folder that only this user can write to, or -1. The first is `name` in `parent`, and no link.
 */
int private_folder_open(int parent, const char *name, bool create);
/* sonde in XDG_CACHE_HOME, or in ~/.cache. */
int home_cache_open(void);
/* For what a user has told sonde to keep: sonde in XDG_STATE_HOME, or in ~/.local/state. */
int home_state_open(bool create);
