/* Reads tables as editors and spreadsheets save them. */
#include "table.h"

#include <errno.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { MAX_FILE_SIZE = 1 << 20 };

/* Removes leading and trailing `characters`: blanks, or the quotes that spreadsheets add. */
static char *trim(char *text, const char *characters)
{
    text += strspn(text, characters);
    for (size_t length = strlen(text); length > 0 && strchr(characters, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

/* A comment may declare the format version, which defaults to 1. */
static bool check_comment(const char *comment)
{
    char version[16];
    if (sscanf(comment, "# weft table version %15[0-9.]", version) == 1 && strcmp(version, "1") != 0)
        return FAIL("this tool reads tables of version 1, not %s", version);
    return true;
}

static bool split_line(char *line, table_row *row)
{
    for (char *hash = strchr(line, '#'); hash; hash = strchr(hash + 1, '#'))
        if (hash == line || strchr(" \t\"", hash[-1])) {
            if (!check_comment(hash))
                return false;
            *hash = '\0';
            break;
        }
    line = trim(line, " \t\"");
    const char *separator = strchr(line, '\t') ? "\t" : " ";
    for (char *field; row->field_count < MAX_FIELDS && (field = strsep(&line, separator));)
        if (*(field = trim(field, " \"")))
            row->fields[row->field_count++] = field;
    return true;
}

static char *split_next_line(char **text)
{
    char *line = *text, *end = line + strcspn(line, "\r\n");
    *text = strncmp(end, "\r\n", 2) == 0 ? end + 2 : end + (*end != '\0');
    *end = '\0';
    return line;
}

bool parse_table(char *text, const char *path, row_reader *read_row, void *context)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    for (int line = 1, row_count = 0; *text; line++) {
        /* On any line, since files get concatenated. */
        if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
            text += strlen(byte_order_mark);
        table_row row = {.line = line};
        bool ok = split_line(split_next_line(&text), &row);
        if (ok && row.field_count > 0)
            ok = ++row_count <= MAX_ROWS ? read_row(&row, context) : FAIL("a table has at most %d rows", MAX_ROWS);
        if (!ok)
            return FAIL("%s, line %d: %s", path, line, get_error_message());
    }
    return true;
}

/* Returns the length, MAX_FILE_SIZE + 1 for a longer file, or -errno. */
static int read_file(const char *path, char *text)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return -errno;
    const int length = (int)fread(text, 1, MAX_FILE_SIZE + 1, file);
    const int result = ferror(file) ? -errno : length;
    fclose(file);
    return result;
}

bool load_table(const char *path, row_reader *read_row, void *context)
{
    static char text[MAX_FILE_SIZE + 1];
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int length = rank == 0 ? read_file(path, text) : 0;
    MPI_Bcast(&length, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (length < 0)
        return FAIL("cannot read %s: %s", path, strerror(-length));
    if (length > MAX_FILE_SIZE)
        return FAIL("%s is longer than %d bytes, which is the limit", path, MAX_FILE_SIZE);
    MPI_Bcast(text, length, MPI_CHAR, 0, MPI_COMM_WORLD);
    text[length] = '\0';
    if (strlen(text) < (size_t)length)
        return FAIL("%s has zero bytes, as UTF-16 does; save it as UTF-8", path);
    return parse_table(text, path, read_row, context);
}
