/* A call tree in a few lines, such as " 50.0%    parse > lex". */
#pragma once

#include "model/profile_tree.h"

typedef VEC(char *) path_list;

/* At most `lines` lines, which leave out names to stay within `columns`. None if the tree has no calls. */
path_list main_paths_of(const struct tree *tree, size_t lines, size_t columns);
void main_paths_free(path_list *paths);
