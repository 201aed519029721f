/* Saturating arithmetic, hashes and bitsets. */
#include "base/integer.h"

#include <criterion/criterion.h>
#include <limits.h>

Test(integer, sizes_saturate_and_stay_saturated)
{
    const int64_t large = INT64_C(1) << 32;
    cr_assert_eq(weft_saturating_multiply(large, large / 4), INT64_C(1) << 62);
    cr_assert_eq(weft_saturating_multiply(large, large / 2), WEFT_SATURATED_SIZE);
    cr_assert_eq(weft_saturating_add(WEFT_SATURATED_SIZE, 1), WEFT_SATURATED_SIZE);
    cr_assert_eq(weft_round_up(WEFT_SATURATED_SIZE, 64), WEFT_SATURATED_SIZE);
    cr_assert_eq(weft_lcm(large + 1, large - 1), WEFT_SATURATED_SIZE);
    cr_assert_eq(weft_saturating_multiply(WEFT_SATURATED_SIZE, 0), 0);
}

Test(integer, parts_differ_by_at_most_one_and_cover_the_total)
{
    for (int64_t total = 0; total < 40; total++)
        for (int64_t parts = 1; parts < 50; parts++) {
            bool is_balanced =
                weft_get_part_start(total, parts, 0) == 0 && weft_get_part_start(total, parts, parts) == total;
            for (int64_t part = 0; part < parts; part++) {
                const int64_t size =
                    weft_get_part_start(total, parts, part + 1) - weft_get_part_start(total, parts, part);
                is_balanced &= size == total / parts || size == weft_ceil_div(total, parts);
            }
            cr_assert(is_balanced, "%ld in %ld parts", total, parts);
        }
}

Test(integer, binomials_follow_pascals_triangle_until_they_saturate)
{
    for (int n = 1; n <= 130; n++) {
        cr_assert_eq(weft_binomial(n, 0), 1);
        for (int k = 1; k <= 64; k++)
            cr_assert_eq(weft_binomial(n, k), weft_saturating_add(weft_binomial(n - 1, k - 1), weft_binomial(n - 1, k)),
                         "%d choose %d", n, k);
    }
    cr_assert_eq(weft_binomial(110, 2), 5995);
}

Test(integer, prime_factors_are_in_descending_order)
{
    int factors[WEFT_MAX_PRIME_FACTORS];
    cr_assert_eq(weft_factorize(1, factors), 0);
    cr_assert_eq(weft_factorize(1 << 30, factors), 30);
    cr_assert_eq(weft_factorize(INT_MAX, factors), 1);
    cr_assert_eq(factors[0], INT_MAX);
    cr_assert_eq(weft_factorize(2 * 2 * 3 * 7 * 7 * 101, factors), 6);
    cr_assert_arr_eq(factors, ((int[]){101, 7, 7, 3, 2, 2}), 6 * sizeof(int));
}

Test(integer, a_hash_depends_on_every_byte_and_on_the_length)
{
    unsigned char bytes[24] = {0};
    for (size_t size = 1; size <= sizeof bytes; size++) {
        const uint64_t base_hash = weft_hash_bytes(0, bytes, size);
        cr_assert_neq(base_hash, weft_hash_bytes(0, bytes, size - 1));
        cr_assert_neq(base_hash, weft_hash_bytes(1, bytes, size));
        for (size_t i = 0; i < size; i++) {
            bytes[i] = 0x80;
            cr_assert_neq(base_hash, weft_hash_bytes(0, bytes, size));
            bytes[i] = 0;
        }
    }
}

Test(integer, bitset_iterates_in_ascending_order_up_to_bit_63)
{
    int members[64], count = 0;
    WEFT_FOR_EACH (member, weft_bitset_single(63) | weft_bitset_single(0) | weft_bitset_single(32))
        members[count++] = member;
    cr_assert_eq(count, 3);
    cr_assert_arr_eq(members, ((int[]){0, 32, 63}), 3 * sizeof(int));
    cr_assert_eq(weft_bitset_count(weft_bitset_first_n(64)), 64);
    cr_assert_eq(weft_bitset_find_next(weft_bitset_first_n(0), 0), 64);
}
