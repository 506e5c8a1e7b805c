// A SQLite file layer that keeps deleted data out of the unused middle of pages.
#pragma once

// Registers the layer on first use and returns its name. Safe on any thread.
const char *sqlite_wiping_vfs(void);
