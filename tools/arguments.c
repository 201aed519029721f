/* Parses the command line of every command. */
#include "arguments.h"

#include <ctype.h>
#include <getopt.h>
#include <string.h>

static const struct option flags[FLAG_COUNT + 1] = {[HELP] = {"help", no_argument},
                                                    [OPTIONS] = {"options", required_argument},
                                                    [OUTPUT] = {"output", required_argument},
                                                    [SECONDS] = {"seconds", required_argument},
                                                    [PEER] = {"peer", required_argument},
                                                    [NO_FLOOR] = {"no-floor", no_argument},
                                                    [FLOOR_ONLY] = {"floor-only", no_argument},
                                                    [FIRST_CALL] = {"first-call", no_argument},
                                                    [LIST] = {"list", no_argument},
                                                    [RANKS] = {"ranks", required_argument},
                                                    [RANKS_PER_NODE] = {"ranks-per-node", required_argument},
                                                    [TORUS] = {"torus", required_argument},
                                                    [MEMORY_LIMIT] = {"memory-limit", required_argument},
                                                    [TYPE] = {"type", required_argument},
                                                    [MAPPING] = {"mapping", required_argument},
                                                    [EVERY_RANK] = {"every-rank", no_argument},
                                                    [ORDER] = {"order", no_argument},
                                                    [JSON] = {"json", no_argument}};

const char *get_flag_name(flag_id id)
{
    return flags[id].name;
}

static bool parse_mapping(const char *text, arguments *args)
{
    const int operand = toupper((unsigned char)*text) - 'A';
    const char *equals = *text ? text + 1 + strspn(text + 1, " ") : text;
    if (operand < 0 || operand >= MAX_NAMED_OPERANDS || *equals != '=')
        return FAIL("--mapping \"%.80s\" does not start with A=, B= or C=, or a later letter", text);
    if (args->mappings[operand])
        return FAIL("%c is given two mappings", 'A' + operand);
    args->mappings[operand] = equals + 1;
    return true;
}

static bool set_flag(flag_id id, const char *value, arguments *args)
{
    const bool is_duplicate = value && args->flags[id];
    args->flags[id] = value ? value : "";
    if (id == MAPPING)
        return parse_mapping(args->flags[id], args);
    return !is_duplicate || FAIL("--%s is given twice", get_flag_name(id));
}

bool parse_arguments(int argc, char **argv, arguments *args)
{
    for (int code, id; (code = getopt_long(argc, argv, ":ho:", flags, &id)) != -1;) {
        if (code == ':')
            return FAIL("%s needs a value", argv[optind - 1]);
        if (code == '?')
            return optopt ? FAIL("unknown switch -%c", optopt) : FAIL("unknown switch %s", argv[optind - 1]);
        if (code != 0)
            id = code == 'h' ? HELP : OUTPUT;
        if (!set_flag((flag_id)id, optarg, args))
            return false;
    }
    if (optind < argc) {
        args->command = argv[optind];
        args->positionals = argv + optind + 1;
        args->positional_count = argc - optind - 1;
    }
    return true;
}
