/* The headers and the elements of .npy files, and the subscripts of weft contract. */
#include "../../tools/subscripts.h"
#include "io/npy_format.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

static weft_npy_header header;

static weft_status parse_header(int version, const char *dictionary, int64_t data_bytes)
{
    static char file[WEFT_NPY_MAX_HEADER_BYTES];
    const int start = version == 1 ? 10 : 12, length = (int)strlen(dictionary);
    memcpy(file, (const char[]){'\x93', 'N', 'U', 'M', 'P', 'Y', (char)version, 0, (char)length, 0, 0, 0}, 12);
    memcpy(file + start, dictionary, (size_t)length + 1);
    return weft_npy_parse(&header, file, start + length + data_bytes);
}

Test(npy, header_parsing_ignores_quoting_whitespace_and_key_order)
{
    static const char *const dictionaries[] = {
        "{'descr': '>i4', 'fortran_order': True, 'shape': (2, 30), }      \n",
        "{\"shape\":(2,30,),\"descr\":\">i4\",\"fortran_order\":True}",
        "{u'descr': u'>i4',\r\n\t'fortran_order' : True, 'shape': (2L, 30L)}\r\n",
    };
    for (int index = 0; index < WEFT_COUNT_OF(dictionaries); index++) {
        cr_assert_eq(parse_header(1 + index, dictionaries[index], 240), WEFT_OK, "%s", weft_last_error());
        cr_assert(header.element.kind == 'i' && header.element.size == 4 && header.is_fortran);
        cr_assert_eq(header.element.is_swapped, __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
        cr_assert(header.shape.order == 2 && header.shape.extents[0] == 2 && header.shape.extents[1] == 30);
        cr_assert_eq(header.data_start, (index == 0 ? 10 : 12) + (int64_t)strlen(dictionaries[index]));
    }
}

Test(npy, a_dtype_may_be_a_type_code_or_a_name)
{
    static const struct {
        const char *descr;
        char kind;
        int size;
    } cases[] = {{"<d", 'f', 8},   {">f", 'f', 4},     {"e", 'f', 2},     {"?", 'b', 1},
                 {"|b", 'i', 1},   {"b1", 'b', 1},     {"B", 'u', 1},     {"=i", 'i', 4},
                 {"<q", 'i', 8},   {"<F", 'c', 8},     {"D", 'c', 16},    {"float64", 'f', 8},
                 {"bool", 'b', 1}, {"uint16", 'u', 2}, {"float", 'f', 8}, {"complex64", 'c', 8}};
    for (int index = 0; index < WEFT_COUNT_OF(cases); index++) {
        char dictionary[80];
        const char *descr = cases[index].descr;
        snprintf(dictionary, sizeof dictionary, "{'descr': '%s', 'fortran_order': False, 'shape': ()}", descr);
        cr_assert_eq(parse_header(1, dictionary, 16), WEFT_OK, "%s", weft_last_error());
        cr_expect(header.element.kind == cases[index].kind && header.element.size == cases[index].size, "%s", descr);
        cr_expect_eq(header.element.is_swapped, *descr == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '<' : '>'));
    }
}

Test(npy, invalid_header_reports_the_cause)
{
#define WITH_SHAPE(shape) "{'descr': '<f8', 'fortran_order': False, 'shape': " shape "}"
    static const char *const cases[][2] = {
        {WITH_SHAPE("(13,)"), "truncated: its header claims 13 elements of 8 bytes, but 100 bytes follow"},
        {WITH_SHAPE("(1000000, 1000000)"), "claims 1000000000000 elements"},
        {WITH_SHAPE("(4611686018427387904,)"), "truncated"},
        {WITH_SHAPE("(4294967296, 4294967296)"), "overflows 63 bits"},
        {WITH_SHAPE("(0, 99999999999999999999)"), "an extent overflows"},
        {WITH_SHAPE("(-1,)"), "damaged at byte 61: expected a nonnegative extent"},
        {WITH_SHAPE("(1 2)"), "expected ','"},
        {WITH_SHAPE("(), 'shape': ()"), "the key 'shape' is repeated"},
        {WITH_SHAPE("(), 'unit': 'm'"), "the key 'unit' is unknown"},
        {WITH_SHAPE("()") "x", "expected the end"},
        {"{'descr': '<f8', 'shape': ()}", "the key 'fortran_order' is missing"},
        {"{'descr': '<f8", "never closed"},
        {"{'descr': '|O'}", "its dtype '|O' is not"},
        {"{'descr': '<f16'}", "its dtype '<f16' is not"},
        {"{'descr': 'c'}", "its dtype 'c' is not"},
        {"{'descr': '\xE9'}", "its dtype '~' is not"},
        {"{'descr': '>float64'}", "its dtype '>float64' is not"},
        {"{'descr': [('x', '<f8')]}", "records"},
    };
    for (int c = 0; c < WEFT_COUNT_OF(cases); c++)
        cr_expect(parse_header(1, cases[c][0], 100) != WEFT_OK && strstr(weft_last_error(), cases[c][1]), "%s: %s",
                  cases[c][0], weft_last_error());
    cr_expect(parse_header(4, WITH_SHAPE("()"), 8) == WEFT_ERROR_UNSUPPORTED && strstr(weft_last_error(), "4.0"));
    cr_expect(parse_header(1, WITH_SHAPE("()"), -1) == WEFT_ERROR_FILE && strstr(weft_last_error(), "its header"));
    cr_expect(weft_npy_parse(&header, "PK\3\4", 4) == WEFT_ERROR_FILE && strstr(weft_last_error(), ".npz"));
}

Test(npy, every_dtype_converts_from_either_byte_order)
{
    static const struct {
        char kind;
        int size;
        const char *big_endian;
        double real, imag;
    } cases[] = {
        {'b', 1, "\2", 1, 0},
        {'i', 1, "\xFE", -2, 0},
        {'u', 1, "\xFE", 254, 0},
        {'i', 2, "\x80\1", -32767, 0},
        {'u', 4, "\xFF\0\0\1", 4278190081, 0},
        {'i', 8, "\xFF\xFF\xFF\xFF\xFF\xFF\xFE\0", -512, 0},
        {'u', 8, "\x80\0\0\0\0\0\0\0", 0x1p63, 0},
        {'f', 2, "\xC1\0", -2.5, 0},
        {'f', 2, "\0\1", 0x1p-24, 0},
        {'f', 2, "\x7C\0", INFINITY, 0},
        {'f', 4, "\x3F\xC0\0\0", 1.5, 0},
        {'c', 8, "\x3F\xC0\0\0\xC0\0\0\0", 1.5, -2},
        {'c', 16, "\x3F\xF8\0\0\0\0\0\0\xC0\0\0\0\0\0\0\0", 1.5, -2},
    };
    for (int iteration = 0; iteration < 2 * WEFT_COUNT_OF(cases); iteration++) {
        const int c = iteration / 2, size = cases[c].size, component_size = cases[c].kind == 'c' ? size / 2 : size;
        const bool is_little_endian = iteration % 2;
        char bytes[16];
        for (int byte = 0; byte < size; byte++)
            bytes[byte] = cases[c].big_endian[is_little_endian ? byte ^ (component_size - 1) : byte];
        const weft_npy_element element = {cases[c].kind, size,
                                          is_little_endian != (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)};
        double actual[] = {NAN, NAN};
        weft_npy_convert(element, bytes, 1, WEFT_C128, actual);
        cr_expect(actual[0] == cases[c].real && actual[1] == cases[c].imag, "case %d: %g", c, actual[0]);
    }
}

Test(subscripts, are_translated_with_numpy_semantics)
{
    static const array_shape inputs[] = {{"A.npy", 3, {4, 1, 3}}, {"B.npy", 2, {5, 3}}};
    static const char *const cases[][2] = {
        {"ijk, lk", "ijk,lk->ijl"},
        {"bak,Ck", "bak,Ck->Cab"},
        {"ijk,jk -> ji", "i_k,jk->ji"},
        {"...k,...k", "\xFE_k,\xFFk->\xFE\xFF"},
        {"i...,...->...i", "i_\xFF,\xFE\xFF->\xFE\xFFi"},
        {"ijk...,lk->l", "ijk,lk->l"},
        {"ijk", "there are labels for 1 input, but 2 files"},
        {"ij,lk", "A.npy has 3 dimensions, but 2 labels"},
        {"ijk,ik", "label 'i' has extent 4 in A.npy, but 5 in B.npy"},
        {"...jk,...k", "the ellipsis has extent 4 in A.npy, but 5 in B.npy"},
        {"iik,lk", "label 'i' has the extents 4 and 1 in A.npy"},
        {"...k,lk->l", "an input has dimensions under an ellipsis, so the output needs one too"},
        {"ijk,lk->z", "label 'z' of the output is in no input"},
        {"..k,lk", "byte 0x2e ('.') is not"},
    };
    static char expression[EXPRESSION_SIZE];
    for (int c = 0; c < WEFT_COUNT_OF(cases); c++) {
        array_shape output;
        const char *actual =
            translate_subscripts(cases[c][0], 2, inputs, expression, &output) ? expression : get_error_message();
        cr_expect(strstr(actual, cases[c][1]) == actual && (actual != expression || !actual[strlen(cases[c][1])]),
                  "%s: %s", cases[c][0], actual);
    }
}
