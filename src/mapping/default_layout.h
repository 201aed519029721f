/* The default layouts of tensors. */
#ifndef WEFT_MAPPING_DEFAULT_LAYOUT_H
#define WEFT_MAPPING_DEFAULT_LAYOUT_H

#include "mapping/layout.h"

/* Each returns false if addresses would overflow. */

/* The full tensor on every rank. */
bool weft_layout_replicate(weft_layout *layout, const weft_shape *shape, int ranks);

/* One replica, distributed evenly over as many ranks as padding allows. */
bool weft_layout_distribute(weft_layout *layout, const weft_shape *shape, int ranks);

#endif
