/* A header is a magic string, a version, a length, and a dictionary in Python's notation. */
#include "io/npy_format.h"

#include <inttypes.h>
#include <string.h>

#define FILE_ERROR(...) WEFT_FAIL(WEFT_ERROR_FILE, __VA_ARGS__)

static const char MAGIC[] = "\x93NUMPY";
static const char NATIVE_ORDER = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<';
enum { VERSION_OFFSET = sizeof MAGIC - 1, LENGTH_OFFSET = VERSION_OFFSET + 2, ALIGNMENT = 64 };

typedef struct {
    const char *next, *end;
} header_parser;

typedef struct {
    char text[24];
} string_token;

/* Skips whitespace, and returns the next character, or 0 at the end. */
static char peek(header_parser *parser)
{
    while (parser->next < parser->end && *parser->next && strchr(" \t\r\n", *parser->next))
        parser->next++;
    return (char)(parser->next < parser->end ? *parser->next : '\0');
}

static bool accept(header_parser *parser, const char *text)
{
    peek(parser);
    const size_t length = strlen(text);
    const bool matches = (size_t)(parser->end - parser->next) >= length && memcmp(parser->next, text, length) == 0;
    parser->next += matches ? length : 0;
    return matches;
}

static weft_status expect(header_parser *parser, const char *text)
{
    return accept(parser, text) ? WEFT_OK : FILE_ERROR("expected '%s'", text);
}

/* Python 2 may add the prefix u. Unprintable bytes become tildes, for error messages. */
static weft_status read_string(header_parser *parser, string_token *string)
{
    accept(parser, "u");
    const char quote = peek(parser);
    if (quote != '\'' && quote != '"')
        return FILE_ERROR("expected a string");
    *string = (string_token){""};
    size_t length = 0;
    for (parser->next++; parser->next < parser->end && *parser->next != quote; parser->next++)
        if (length < sizeof string->text - 1)
            string->text[length++] = (char)(*parser->next >= ' ' && *parser->next <= '~' ? *parser->next : '~');
    if (parser->next == parser->end)
        return FILE_ERROR("a string is never closed");
    parser->next++;
    return WEFT_OK;
}

/* The strings that numpy.dtype accepts on a 64-bit Linux. Only codes may follow a byte order. */
static const struct {
    char kind;
    int size;
    const char *codes, *names;
} DTYPES[] = {
    {'b', 1, "b1 ?", "bool bool_ bool8"},
    {'i', 1, "i1 b", "int8 byte"},
    {'i', 2, "i2 h", "int16 short"},
    {'i', 4, "i4 i", "int32 intc"},
    {'i', 8, "i8 l q n p", "int64 int int_ intp long longlong"},
    {'u', 1, "u1 B", "uint8 ubyte"},
    {'u', 2, "u2 H", "uint16 ushort"},
    {'u', 4, "u4 I", "uint32 uintc"},
    {'u', 8, "u8 L Q N P", "uint64 uint uintp ulong ulonglong"},
    {'f', 2, "f2 e", "float16 half"},
    {'f', 4, "f4 f", "float32 single"},
    {'f', 8, "f8 d", "float64 double float float_"},
    {'c', 8, "c8 F", "complex64 csingle singlecomplex"},
    {'c', 16, "c16 D", "complex128 cdouble complex complex_ cfloat"},
};

/* `tokens` is separated by spaces. */
static bool contains_token(const char *tokens, const char *token)
{
    for (size_t length; *tokens; tokens += length + (tokens[length] == ' ')) {
        length = strcspn(tokens, " ");
        if (length == strlen(token) && memcmp(tokens, token, length) == 0)
            return true;
    }
    return false;
}

static weft_status read_element(header_parser *parser, weft_npy_element *element)
{
    if (peek(parser) == '[')
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "its dtype is structured (records), expected a numeric one");
    string_token descr;
    WEFT_TRY(read_string(parser, &descr));
    const char order = descr.text[0], *code = descr.text + (order && strchr("<>|=", order));
    for (int k = 0; k < WEFT_COUNT_OF(DTYPES); k++)
        if (contains_token(DTYPES[k].codes, code) || contains_token(DTYPES[k].names, descr.text)) {
            *element = (weft_npy_element){DTYPES[k].kind, DTYPES[k].size,
                                          (order == '<' || order == '>') && order != NATIVE_ORDER};
            return WEFT_OK;
        }
    return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED,
                     "its dtype '%s' is not a boolean, an integer, or a float or complex of at most double "
                     "precision",
                     descr.text);
}

static weft_status read_flag(header_parser *parser, bool *flag)
{
    *flag = accept(parser, "True");
    return *flag || accept(parser, "False") ? WEFT_OK : FILE_ERROR("expected True or False");
}

static weft_status read_shape(header_parser *parser, weft_shape *shape)
{
    int64_t extents[WEFT_MAX_ORDER];
    int order = 0;
    WEFT_TRY(expect(parser, "("));
    while (!accept(parser, ")")) {
        if (order == WEFT_MAX_ORDER)
            return FILE_ERROR("the shape has more than %d extents", WEFT_MAX_ORDER);
        if (peek(parser) < '0' || peek(parser) > '9')
            return FILE_ERROR("expected a nonnegative extent");
        int64_t *extent = &extents[order++];
        for (*extent = 0; parser->next < parser->end && *parser->next >= '0' && *parser->next <= '9'; parser->next++)
            *extent = weft_saturating_add(weft_saturating_multiply(*extent, 10), *parser->next - '0');
        if (*extent == WEFT_SATURATED_SIZE)
            return FILE_ERROR("an extent overflows 63 bits");
        accept(parser, "L");
        if (peek(parser) != ')')
            WEFT_TRY(expect(parser, ","));
    }
    return weft_shape_init(shape, order, extents, NULL) == WEFT_OK ? WEFT_OK : WEFT_ERROR_FILE;
}

static weft_status read_dictionary(header_parser *parser, weft_npy_header *header)
{
    enum { DESCR, FORTRAN_ORDER, SHAPE, KEY_COUNT };
    static const char *const keys[KEY_COUNT] = {"descr", "fortran_order", "shape"};
    weft_bitset missing = weft_bitset_first_n(KEY_COUNT);
    WEFT_TRY(expect(parser, "{"));
    while (!accept(parser, "}")) {
        string_token name;
        WEFT_TRY(read_string(parser, &name));
        int key = 0;
        while (key < KEY_COUNT && strcmp(name.text, keys[key]) != 0)
            key++;
        if (!weft_bitset_test(missing, key))
            return FILE_ERROR("the key '%s' is %s", name.text, key < KEY_COUNT ? "repeated" : "unknown");
        missing &= ~weft_bitset_single(key);
        WEFT_TRY(expect(parser, ":"));
        WEFT_TRY(key == DESCR   ? read_element(parser, &header->element)
                 : key == SHAPE ? read_shape(parser, &header->shape)
                                : read_flag(parser, &header->is_fortran));
        if (peek(parser) != '}')
            WEFT_TRY(expect(parser, ","));
    }
    if (missing)
        return FILE_ERROR("the key '%s' is missing", keys[weft_bitset_find_next(missing, 0)]);
    peek(parser);
    return parser->next == parser->end ? WEFT_OK : FILE_ERROR("expected the end of the header");
}

/* Finds the dictionary. Later versions differ in having four bytes for its length. */
static weft_status read_preamble(const char *start, int64_t file_size, header_parser *parser)
{
    const unsigned char *bytes = (const unsigned char *)start;
    if (file_size == 0)
        return FILE_ERROR("it is empty");
    if (file_size >= 2 && memcmp(start, "PK", 2) == 0)
        return FILE_ERROR("it is a zip archive, as .npz files are; unpack it into .npy files");
    if (memcmp(start, MAGIC, (size_t)weft_min(file_size, VERSION_OFFSET)) != 0)
        return FILE_ERROR("it is not a .npy file, which starts with \\x93NUMPY");
    if (file_size < LENGTH_OFFSET + 4)
        return FILE_ERROR("it is truncated within its header");
    const int major = bytes[VERSION_OFFSET], minor = bytes[VERSION_OFFSET + 1], width = major == 1 ? 2 : 4;
    if (major < 1 || major > 3 || minor != 0)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "the format version is %d.%d, expected 1.0, 2.0 or 3.0", major, minor);
    int64_t end = LENGTH_OFFSET + width;
    for (int byte = 0; byte < width; byte++)
        end += (int64_t)bytes[LENGTH_OFFSET + byte] << (8 * byte);
    if (end > file_size)
        return FILE_ERROR("it is truncated within its header");
    if (end > WEFT_NPY_MAX_HEADER_BYTES)
        return FILE_ERROR("its header is longer than %s", weft_format_bytes(WEFT_NPY_MAX_HEADER_BYTES).text);
    *parser = (header_parser){start + LENGTH_OFFSET + width, start + end};
    return WEFT_OK;
}

weft_status weft_npy_parse(weft_npy_header *header, const char *start, int64_t file_size)
{
    header_parser parser;
    WEFT_TRY(read_preamble(start, file_size, &parser));
    *header = (weft_npy_header){.data_start = parser.end - start};
    const weft_status status = read_dictionary(&parser, header);
    if (status == WEFT_ERROR_FILE)
        return FILE_ERROR("its header is damaged at byte %td: %s", parser.next - start, weft_last_error());
    WEFT_TRY(status);
    const int64_t count = weft_shape_get_full_size(&header->shape), data_bytes = file_size - header->data_start;
    if (weft_saturating_multiply(count, header->element.size) <= data_bytes)
        return WEFT_OK;
    return FILE_ERROR("it is truncated: its header claims %" PRId64 " elements of %d bytes, but %" PRId64
                      " bytes follow",
                      count, header->element.size, data_bytes);
}

void weft_npy_print(weft_npy_header *header, char bytes[WEFT_NPY_MAX_WRITTEN_HEADER_BYTES])
{
    enum { DICTIONARY_OFFSET = LENGTH_OFFSET + 2 };
    const weft_shape *shape = &header->shape;
    weft_string_buffer text =
        weft_string_init(bytes + DICTIONARY_OFFSET, WEFT_NPY_MAX_WRITTEN_HEADER_BYTES - DICTIONARY_OFFSET);
    weft_string_append(&text, "{'descr': '%c%c%d', 'fortran_order': %s, 'shape': (", NATIVE_ORDER, header->element.kind,
                       header->element.size, header->is_fortran ? "True" : "False");
    for (int mode = 0; mode < shape->order; mode++)
        weft_string_append(&text, "%s%" PRId64, mode > 0 ? ", " : "", shape->extents[mode]);
    weft_string_append(&text, "%s), }", shape->order == 1 ? "," : "");
    header->data_start = weft_round_up(DICTIONARY_OFFSET + (int64_t)text.length + 1, ALIGNMENT);
    const int length = (int)header->data_start - DICTIONARY_OFFSET;
    weft_string_append(&text, "%*s", length - (int)text.length, "\n");
    memcpy(bytes, MAGIC, VERSION_OFFSET);
    memcpy(bytes + VERSION_OFFSET, (const char[]){1, 0, (char)(length & 0xFF), (char)(length >> 8)}, 4);
}
