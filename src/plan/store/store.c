/* Stores strategies as the text of their records, and looks them up by key. */
#include "plan/store/store.h"

#include "base/file.h"
#include "plan/builder.h"
#include "plan/store/serialize.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct weft_store_entry {
    weft_record record;
    uint64_t operation_hash, key_hash; /* a match is confirmed by comparing the fields */
    enum { UNUSED, USED, REPLANNED, SEARCHED } outcome;
    int mismatch_field; /* if REPLANNED: the first field in which the closest operation differed */
    char detail[320];   /* why it was replanned, or what the search measured */
};

void weft_store_entry_destroy(weft_store_entry *entry)
{
    if (entry)
        weft_record_finalize(&entry->record);
    free(entry);
}

static void destroy_list(weft_store_entry_list *list)
{
    for (int e = 0; e < list->count; e++)
        weft_store_entry_destroy(list->entries[e]);
    free((void *)list->entries);
    *list = (weft_store_entry_list){0};
}

void weft_store_init(weft_store *store, const weft_machine *machine, const weft_topology *topology)
{
    weft_string_buffer text = weft_string_init(store->machine, sizeof store->machine);
    weft_machine_print(machine, topology, &text);
    store->ranks = machine->ranks;
    store->threads = machine->threads;
}

void weft_store_finalize(weft_store *store)
{
    destroy_list(&store->pinned);
    destroy_list(&store->recorded);
    free(store->source);
    store->source = NULL;
}

static weft_status reserve_entry(weft_store_entry_list *list)
{
    if (list->count == WEFT_MAX_STORE_ENTRIES)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "at most %d operations can be stored", WEFT_MAX_STORE_ENTRIES);
    if (!list->entries)
        list->entries = (weft_store_entry **)weft_allocate(WEFT_MAX_STORE_ENTRIES, sizeof(weft_store_entry *));
    return list->entries ? WEFT_OK : WEFT_ERROR_MEMORY;
}

static const char *get_field_value(const weft_store_entry *entry, int field)
{
    return entry->record.values[field] ? entry->record.values[field] : "";
}

static void hash_key(weft_store_entry *entry)
{
    entry->key_hash = 0;
    for (int field = 0; field < WEFT_KEY_FIELDS; field++) {
        entry->key_hash =
            weft_hash_bytes(entry->key_hash, get_field_value(entry, field), strlen(get_field_value(entry, field)));
        if (field == WEFT_FIELD_OPERATION)
            entry->operation_hash = entry->key_hash;
    }
}

/* Or WEFT_KEY_FIELDS if the keys are equal. */
static int find_first_mismatch(const weft_store_entry *a, const weft_store_entry *b)
{
    int field = 0;
    while (field < WEFT_KEY_FIELDS && strcmp(get_field_value(a, field), get_field_value(b, field)) == 0)
        field++;
    return field;
}

static weft_store_entry **find_key(const weft_store_entry_list *list, const weft_store_entry *requested)
{
    for (int e = 0; e < list->count; e++)
        if (list->entries[e]->key_hash == requested->key_hash &&
            find_first_mismatch(list->entries[e], requested) == WEFT_KEY_FIELDS)
            return &list->entries[e];
    return NULL;
}

/* ---- Importing ---- */

static weft_status validate_entry(weft_store_entry_list *list, weft_store_entry *entry)
{
    weft_strategy_key key;
    weft_strategy strategy;
    WEFT_TRY(weft_strategy_key_parse(&entry->record, &key));
    WEFT_TRY(weft_strategy_parse(&entry->record, &key.signature, key.ranks, key.threads, &strategy));
    weft_record_set_error_line(&entry->record, WEFT_FIELD_OPERATION);
    hash_key(entry);
    weft_store_entry **duplicate = find_key(list, entry);
    if (duplicate)
        return WEFT_PARSE_ERROR("line %d has the same operation, operands and machine",
                                (*duplicate)->record.lines[WEFT_FIELD_OPERATION]);
    return reserve_entry(list);
}

weft_status weft_store_parse(weft_store *parsed, const char *path, const char *text)
{
    *parsed = (weft_store){.source = weft_allocate((int64_t)strlen(path) + 1, 1)};
    if (!parsed->source)
        return WEFT_ERROR_MEMORY;
    memcpy(parsed->source, path, strlen(path));
    for (weft_record_reader reader = {.next = text};;) {
        weft_store_entry *entry = weft_allocate(1, sizeof *entry);
        if (!entry)
            return WEFT_ERROR_MEMORY;
        weft_status status = weft_record_read(&reader, &entry->record);
        const bool is_at_end = status == WEFT_OK && !entry->record.values[WEFT_FIELD_OPERATION];
        if (status == WEFT_OK && !is_at_end)
            status = validate_entry(&parsed->pinned, entry);
        if (status != WEFT_OK)
            status = WEFT_FAIL(status == WEFT_ERROR_ARGUMENT ? WEFT_ERROR_FILE : status, "%s, line %d: %s", path,
                               entry->record.line, weft_last_error());
        if (status != WEFT_OK || is_at_end) {
            weft_store_entry_destroy(entry);
            return status;
        }
        parsed->pinned.entries[parsed->pinned.count++] = entry;
    }
}

void weft_store_swap_pinned(weft_store *store, weft_store *parsed)
{
    const weft_store old = *store;
    store->pinned = parsed->pinned;
    store->source = parsed->source;
    store->generation++;
    parsed->pinned = old.pinned;
    parsed->source = old.source;
}

/* ---- Running ---- */

weft_status weft_store_find(const weft_store *store, const weft_signature *signature, weft_strategy *strategy,
                            bool *is_found)
{
    *is_found = false;
    if (store->pinned.count == 0 || weft_signature_has_boxes(signature) || (strategy && signature->workspace_limit > 0))
        return WEFT_OK;
    weft_store_entry requested = {0};
    weft_status status = weft_strategy_key_serialize(&requested.record, signature, store->machine);
    hash_key(&requested);
    weft_store_entry **pinned_entry = status == WEFT_OK ? find_key(&store->pinned, &requested) : NULL;
    weft_record_finalize(&requested.record);
    if (pinned_entry && strategy)
        status = weft_strategy_parse(&(*pinned_entry)->record, signature, store->ranks, store->threads, strategy);
    *is_found = pinned_entry != NULL;
    return status;
}

static weft_status create_entry(const weft_store *store, const weft_execution_plan *plan, weft_store_entry **entry)
{
    *entry = weft_allocate(1, sizeof **entry);
    if (!*entry)
        return WEFT_ERROR_MEMORY;
    weft_strategy strategy;
    weft_plan_get_strategy(plan, &strategy);
    WEFT_TRY(weft_strategy_key_serialize(&(*entry)->record, &plan->signature, store->machine));
    hash_key(*entry);
    return weft_strategy_serialize(&(*entry)->record, &strategy, &plan->signature);
}

/* Machine fields list the same properties in the same order, so the first mismatch is reported. */
static void set_replan_reason(weft_store_entry *pinned_entry, const weft_store_entry *executed_entry, int field)
{
    weft_string_buffer text = weft_string_init(pinned_entry->detail, sizeof pinned_entry->detail);
    pinned_entry->outcome = REPLANNED;
    pinned_entry->mismatch_field = field;
    if (field == WEFT_KEY_FIELDS) {
        weft_string_append(&text, "it needs more memory than was left");
        return;
    }
    const char *expected = get_field_value(pinned_entry, field), *actual = get_field_value(executed_entry, field);
    if (field != WEFT_FIELD_MACHINE) {
        weft_string_append(&text, "its %s is \"%.120s\", but the program's is \"%.120s\"", weft_field_names[field],
                           expected, actual);
        return;
    }
    for (size_t token_length; strncmp(expected, actual, token_length = strcspn(expected, " ") + 1) == 0;
         expected += token_length)
        actual += token_length;
    weft_string_append(&text, "it is for %.*s, but this world has %.*s", (int)strcspn(expected, " "), expected,
                       (int)strcspn(actual, " "), actual);
}

/* A different machine implies different mappings, so it is reported as the reason. */
static void update_outcomes(weft_store *store, const weft_store_entry *executed_entry, bool is_stored)
{
    for (int e = 0; e < store->pinned.count; e++) {
        weft_store_entry *pinned_entry = store->pinned.entries[e];
        const int field = pinned_entry->operation_hash == executed_entry->operation_hash
                              ? find_first_mismatch(pinned_entry, executed_entry)
                              : 0;
        const bool has_other_machine = strcmp(get_field_value(pinned_entry, WEFT_FIELD_MACHINE),
                                              get_field_value(executed_entry, WEFT_FIELD_MACHINE)) != 0;
        if (field == WEFT_FIELD_OPERATION || pinned_entry->outcome == SEARCHED)
            continue;
        if (field == WEFT_KEY_FIELDS && is_stored && pinned_entry->mismatch_field < WEFT_KEY_FIELDS)
            pinned_entry->outcome = USED;
        else if (!is_stored &&
                 (field == WEFT_KEY_FIELDS || (pinned_entry->outcome != USED && field > pinned_entry->mismatch_field)))
            set_replan_reason(pinned_entry, executed_entry, has_other_machine ? WEFT_FIELD_MACHINE : field);
    }
}

/* Replaces the entry with the same key, if any. On success the list owns `entry`. */
static weft_status insert_or_replace(weft_store_entry_list *list, weft_store_entry *entry)
{
    weft_store_entry **slot = find_key(list, entry);
    if (slot) {
        weft_store_entry_destroy(*slot);
    } else {
        WEFT_TRY(reserve_entry(list));
        slot = &list->entries[list->count++];
    }
    *slot = entry;
    return WEFT_OK;
}

void weft_store_record_use(weft_store *store, const weft_execution_plan *plan, bool is_stored)
{
    if (weft_signature_has_boxes(&plan->signature))
        return;
    store->has_run = true;
    weft_store_entry *entry;
    if (create_entry(store, plan, &entry) == WEFT_OK) {
        update_outcomes(store, entry, is_stored);
        if (insert_or_replace(&store->recorded, entry) == WEFT_OK)
            return;
    }
    weft_store_entry_destroy(entry);
    store->dropped_count++;
}

weft_status weft_store_prepare_entry(weft_store *store, const weft_execution_plan *plan, const char *detail,
                                     weft_store_entry **entry)
{
    WEFT_TRY(create_entry(store, plan, entry));
    (*entry)->outcome = SEARCHED;
    snprintf((*entry)->detail, sizeof(*entry)->detail, "%s", detail);
    return reserve_entry(&store->pinned);
}

void weft_store_pin_entry(weft_store *store, weft_store_entry *entry)
{
    store->pinned.entries[store->pinned.count++] = entry;
    store->generation++;
}

/* ---- Exporting ---- */

static void print_entry(const weft_store_entry *entry, FILE *stream)
{
    fputc('\n', stream);
    if (entry->outcome == SEARCHED || entry->outcome == REPLANNED)
        fprintf(stream, "# %s: %s\n", entry->outcome == SEARCHED ? "Searched" : "Replanned", entry->detail);
    weft_record_print(&entry->record, stream);
}

static void print_store(const void *context, FILE *stream)
{
    const weft_store *store = context;
    fprintf(stream, "# Strategies of Weft, one for each operation.\nversion %d\n", WEFT_STRATEGIES_VERSION);
    int64_t count = store->pinned.count;
    for (int e = 0; e < store->pinned.count; e++)
        print_entry(store->pinned.entries[e], stream);
    for (int e = 0; e < store->recorded.count; e++)
        if (!find_key(&store->pinned, store->recorded.entries[e]) && count++ < WEFT_MAX_STORE_ENTRIES)
            print_entry(store->recorded.entries[e], stream);
    const int64_t omitted_count = store->dropped_count + weft_max(0, count - WEFT_MAX_STORE_ENTRIES);
    if (omitted_count > 0)
        fprintf(stream, "\n# Left out, as past the limits on operations or rounds: %" PRId64 " plans.\n",
                omitted_count);
}

weft_status weft_store_export(const weft_store *store, const char *path)
{
    return weft_file_replace(path, print_store, store);
}

void weft_store_report(const weft_store *store, FILE *stream)
{
    static const char *const outcome_names[] = {
        [UNUSED] = "did not run", [USED] = "was used", [REPLANNED] = "was replanned", [SEARCHED] = "was searched"};
    for (int e = 0; e < store->pinned.count; e++) {
        const weft_store_entry *entry = store->pinned.entries[e];
        const bool has_detail = entry->outcome == REPLANNED || entry->outcome == SEARCHED;
        if (entry->outcome != SEARCHED)
            fprintf(stream, "%s, line %d: ", store->source, entry->record.lines[WEFT_FIELD_OPERATION]);
        fprintf(stream, "%s %s%s%s\n", get_field_value(entry, WEFT_FIELD_OPERATION), outcome_names[entry->outcome],
                has_detail ? ": " : "", has_detail ? entry->detail : "");
    }
}
