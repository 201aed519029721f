/* The assignment of devices to ranks. */
#include "device/assignment.h"

#include <criterion/criterion.h>
#include <string.h>

/* Each rank sees four devices. The first two are near the first socket, and the others near the second. */
static void expect_assignment(const char *sockets, const char *expected)
{
    weft_visible_devices ranks[16];
    const int count = (int)strlen(sockets);
    for (int r = 0; r < count; r++)
        ranks[r] = (weft_visible_devices){4,
                                          {10, 11, 12, 13},
                                          .numa_local = sockets[r] == '0'   ? 3
                                                        : sockets[r] == '1' ? 12
                                                                            : 0};
    weft_assign_devices(ranks, count);
    for (int r = 0; r < count; r++)
        cr_expect_eq(ranks[r].assigned, expected[r] - '0', "sockets %s, rank %d has device %d", sockets, r,
                     ranks[r].assigned);
}

Test(assignment, ranks_get_devices_near_their_socket)
{
    expect_assignment("1", "2");
    expect_assignment("1010", "2031");
    expect_assignment("00001111", "01012323");
}

Test(assignment, no_device_gets_two_ranks_while_one_has_none)
{
    expect_assignment("00001", "01302");
    expect_assignment("?????", "01230");
}

Test(assignment, devices_are_distinguished_by_uuid_not_by_index)
{
    weft_visible_devices ranks[] = {{1, .identities = {7}}, {2, .identities = {7, 8}}, {0}, {1, .identities = {8}}};
    weft_assign_devices(ranks, 4);
    cr_expect(ranks[0].assigned == 0 && ranks[1].assigned == 1 && ranks[2].assigned == WEFT_NO_DEVICE &&
              ranks[3].assigned == 0);
    cr_expect_eq(weft_count_device_users(ranks, 4, 8), 2);
}
