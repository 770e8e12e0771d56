/* What a command that gave no result does to the folder that it was asked to write. */
#pragma once

#include "app/command/command.h"

/* Sets an earlier result in --out DIR aside, so that it can't be taken for this command's. It
 * reads the words itself, since the command may have stopped at a bad one before --out.
 * arguments[0] is the command's name. */
void refusal_mark_folder(const struct command *command, int count, char **arguments);
