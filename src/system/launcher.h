/* What the launcher's environment variables say about this node. */
#ifndef WEFT_SYSTEM_LAUNCHER_H
#define WEFT_SYSTEM_LAUNCHER_H

/* The number of ranks that the launcher started on this node, or 1 if it is unknown. */
int weft_get_launched_rank_count(void);

#endif
