/* The README's code, which CMakeLists.txt extracts, as the body of a C++ function. */
#include <weft.h>

#if !WEFT_VERSION_AT_LEAST(0, 3, 0)
#error "the README describes Weft 0.3.0 or later"
#endif

void run_readme_code()
{
#include "readme.inc"
}
