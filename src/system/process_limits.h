/* The limits on this process's mappings: RLIMIT_AS, RLIMIT_FSIZE and strict overcommit. */
#ifndef WEFT_SYSTEM_PROCESS_LIMITS_H
#define WEFT_SYSTEM_PROCESS_LIMITS_H

#include "base/integer.h"

/* Each returns bytes, or WEFT_SATURATED_SIZE if there is no limit. */
int64_t weft_get_file_size_limit(void);
int64_t weft_get_available_address_space(void);

/* CommitLimit minus Committed_AS, if vm.overcommit_memory is 2. proc_directory is "/proc" outside tests. */
int64_t weft_get_available_commit(const char *proc_directory);

#endif
