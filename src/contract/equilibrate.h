/* Kernels compute alpha (A B) in the tensors' type. If alpha is extreme, A B or alpha itself can leave the
 * type's range although the result does not. Powers of two then move from alpha into copies of the inputs. */
#ifndef WEFT_CONTRACT_EQUILIBRATE_H
#define WEFT_CONTRACT_EQUILIBRATE_H

#include "contract/driver.h"

/* Local. Whether the exponent of alpha is beyond an eighth of the type's range, or half of it in a sum. */
bool weft_expression_has_extreme_alpha(const weft_expression *expression);

/* Collective, after an agreement. Where needed, replaces inputs by scaled copies and adjusts alpha. The
 * caller destroys `copies`, which start as NULL, also after a failure. */
weft_status weft_expression_equilibrate(weft_call *call, weft_expression *expression, weft_tensor *copies[2]);

#endif
