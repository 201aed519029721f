/* Atomic file replacement: links, ownership, size limits and stale temporary files. */
#include "base/replacement.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char directory[] = "/tmp/weft-test-XXXXXX";

static void enter_directory(void)
{
    cr_assert(mkdtemp(directory) && chdir(directory) == 0);
}

static int remove_entry(const char *path, const struct stat *attributes, int type, struct FTW *position)
{
    (void)attributes;
    (void)type;
    (void)position;
    return remove(path);
}

static void remove_directory(void)
{
    nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

TestSuite(replacement, .init = enter_directory, .fini = remove_directory);

static void print_text(const void *text, FILE *stream)
{
    fputs(text, stream);
}

static void expect_content(const char *path, const char *expected)
{
    char actual[64] = "";
    const int descriptor = open(path, O_RDONLY);
    cr_assert(descriptor >= 0 && read(descriptor, actual, sizeof actual - 1) >= 0, "%s", path);
    close(descriptor);
    cr_expect_str_eq(actual, expected);
}

static size_t count_temporary_files(void)
{
    glob_t matches;
    const size_t count = glob("*.draft-*", 0, NULL, &matches) == 0 ? matches.gl_pathc : 0;
    globfree(&matches);
    return count;
}

Test(replacement, follows_a_chain_of_links_to_a_missing_target)
{
    struct stat attributes;
    cr_assert(mkdir("sub", 0700) == 0 && symlink("sub/second", "first") == 0 && symlink("target", "sub/second") == 0);
    cr_assert_eq(weft_replace_file("first", print_text, "new"), 0);
    expect_content("sub/target", "new");
    cr_expect(lstat("first", &attributes) == 0 && S_ISLNK(attributes.st_mode));
    cr_expect(lstat("sub/second", &attributes) == 0 && S_ISLNK(attributes.st_mode));
}

Test(replacement, keeps_a_link_that_cannot_be_resolved)
{
    struct stat attributes;
    cr_assert(symlink("loop", "loop") == 0 && symlink("missing/target", "link") == 0);
    cr_expect_eq(weft_replace_file("loop", print_text, "new"), ELOOP);
    cr_expect_eq(weft_replace_file("link", print_text, "new"), ENOENT);
    cr_expect(lstat("link", &attributes) == 0 && S_ISLNK(attributes.st_mode));
}

Test(replacement, keeps_the_group_and_the_permissions)
{
    gid_t groups[256], group = getegid() + 1;
    for (int index = getgroups(256, groups) - 1; index >= 0; index--)
        group = groups[index] == getegid() ? group : groups[index];
    cr_assert_eq(weft_replace_file("file", print_text, "old"), 0);
    if (chown("file", (uid_t)-1, group) != 0)
        cr_skip_test("the user belongs to no second group");
    struct stat attributes;
    cr_assert(chmod("file", 0660) == 0 && weft_replace_file("file", print_text, "new") == 0);
    cr_assert(stat("file", &attributes) == 0);
    cr_expect(attributes.st_gid == group && (attributes.st_mode & ACCESSPERMS) == 0660);
}

Test(replacement, accepts_a_name_of_the_maximum_length)
{
    char name[NAME_MAX + 1] = "";
    memset(name, 'x', NAME_MAX);
    cr_assert_eq(weft_replace_file(name, print_text, "new"), 0);
    expect_content(name, "new");
}

Test(replacement, reports_the_file_size_limit_without_raising_sigxfsz)
{
    struct rlimit original;
    cr_assert(weft_replace_file("file", print_text, "old") == 0 && getrlimit(RLIMIT_FSIZE, &original) == 0);
    signal(SIGXFSZ, SIG_DFL);
    const int limit_error = setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, original.rlim_max});
    const int error_at_limit = weft_replace_file("file", print_text, "1234");
    const int error_above_limit = weft_replace_file("file", print_text, "abcde");
    cr_assert(setrlimit(RLIMIT_FSIZE, &original) == 0 && limit_error == 0);
    cr_expect(error_at_limit == 0 && error_above_limit == EFBIG);
    expect_content("file", "1234");
    cr_expect_eq(count_temporary_files(), 0);
}

Test(replacement, removes_the_temporary_file_of_a_killed_writer_but_not_of_a_live_one)
{
    weft_replacement live, killed;
    cr_assert_eq(weft_replacement_init(&live, "file"), 0);
    const pid_t child = fork();
    if (child == 0) {
        weft_replacement_init(&killed, "other");
        raise(SIGKILL);
    }
    siginfo_t exit_info; /* WNOWAIT leaves a zombie, as a container without an init process does */
    cr_assert(child > 0 && waitid(P_PID, (id_t)child, &exit_info, WEXITED | WNOWAIT) == 0);
    cr_assert_eq(count_temporary_files(), 2);
    cr_assert_eq(weft_replace_file("file", print_text, "new"), 0);
    cr_expect_eq(count_temporary_files(), 1);
    cr_expect_eq(weft_replacement_commit(&live, false), 0);
    waitpid(child, NULL, 0);
}

Test(replacement, removes_the_temporary_file_of_another_host_only_when_it_is_old)
{
    static const struct {
        const char *name;
        bool is_old, is_removed;
    } cases[] = {{"file.draft-0123456789abcdef-7ffffff-1", true, true},
                 {"file.draft-0123456789abcdef-7ffffff-2", false, false},
                 {"other.draft-0123456789abcdef-7ffffff-1", true, false},
                 {"file.draft-2024-01-02", true, false}};
    const size_t case_count = sizeof cases / sizeof *cases;
    for (size_t index = 0; index < case_count; index++) {
        const struct timespec times[] = {{1, 0}, {1, 0}};
        cr_assert(close(creat(cases[index].name, 0600)) == 0);
        cr_assert(utimensat(AT_FDCWD, cases[index].name, cases[index].is_old ? times : NULL, 0) == 0);
    }
    cr_assert_eq(weft_replace_file("file", print_text, "new"), 0);
    for (size_t index = 0; index < case_count; index++)
        cr_expect_eq(access(cases[index].name, F_OK) != 0, cases[index].is_removed, "%s", cases[index].name);
}
