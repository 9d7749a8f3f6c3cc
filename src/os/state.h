/* The folder for what a user has told sonde to keep: sonde in XDG_STATE_HOME, or in ~/.local/state. */
#pragma once

#include <stdbool.h>

/* -1 if there is none that only this user can write to. */
int state_folder_open(bool create);
