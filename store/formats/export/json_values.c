#include "store/formats/export/json_values.h"

#include <math.h>

json_t *text_to_json(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *texts_to_json(const GPtrArray *texts)
{
    json_t *array = json_array();
    for (guint i = 0; i < texts->len; i++)
        json_array_append_new(array, text_to_json(texts->pdata[i]));
    return array;
}

json_t *integer_to_json(int64_t number)
{
    return number == NO_VALUE ? json_null() : json_integer(number);
}

json_t *real_to_json(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *instant_to_json(int64_t instant)
{
    g_autofree char *text = instant_format(instant);
    return text_to_json(text);
}

json_t *case_key_to_json(const CaseKey *key)
{
    json_t *object = json_object();
    for (const KeyPart *part = key_parts; part < key_parts + KEY_PART_COUNT; part++)
        json_object_set_new(object, part->name,
                            part->is_number ? integer_to_json(key_part_number(part, key))
                                            : text_to_json(key_part_text(part, key)));
    return object;
}

void write_json(FILE *stream, json_t *value, int indent)
{
    json_dumpf(value, stream, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_INDENT((size_t)indent));
    json_decref(value);
}
