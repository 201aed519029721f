/* The version macros of weft.h. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <weft.h>

Test(version, the_macros_equal_the_package_version)
{
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR, WEFT_VERSION_PATCH);
    cr_assert_str_eq(version, PACKAGE_VERSION);
}

Test(version, the_comparison_is_lexicographic)
{
    enum { MAJOR = WEFT_VERSION_MAJOR, MINOR = WEFT_VERSION_MINOR, PATCH = WEFT_VERSION_PATCH };
    cr_assert(WEFT_VERSION_AT_LEAST(MAJOR, MINOR, PATCH));
    cr_assert(WEFT_VERSION_AT_LEAST(0, 2, 99));
    cr_assert_not(WEFT_VERSION_AT_LEAST(MAJOR, MINOR, PATCH + 1));
    cr_assert_not(WEFT_VERSION_AT_LEAST(MAJOR, MINOR + 1, 0));
    cr_assert_not(WEFT_VERSION_AT_LEAST(MAJOR + 1, 0, 0));
}
