/* Names of temporary files, and removal of those that killed processes left. */
#ifndef WEFT_BASE_TEMPORARY_FILE_H
#define WEFT_BASE_TEMPORARY_FILE_H

#include <limits.h>
#include <stdbool.h>

/* Formats a unique path in the directory of `target_path`. Returns false if it exceeds PATH_MAX. */
bool weft_format_temporary_path(const char *target_path, char temporary_path[PATH_MAX]);

/* In the directory of `target_path`, removes the temporary files whose writer ran on this host and has
 * exited, and those of `target_path` itself that no host has modified for ten minutes. */
void weft_remove_stale_temporary_files(const char *target_path);

#endif
