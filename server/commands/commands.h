// The program's commands. Each takes its own name as argv[0] and returns an exit status.
#pragma once

enum { EXIT_USAGE = 2 };

int command_serve(int argc, char **argv);
int command_eval(int argc, char **argv);
