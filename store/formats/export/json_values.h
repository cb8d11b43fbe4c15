/* The model's values as JSON, with null for what is unknown. Each returns a new reference. */
#pragma once

#include "store/model/case_key.h"

#include <jansson.h>
#include <stdio.h>

json_t *text_to_json(const char *text);
json_t *texts_to_json(const GPtrArray *texts);
json_t *integer_to_json(int64_t number);
json_t *real_to_json(double number);
json_t *instant_to_json(int64_t instant);

/* An object with every part of the key, to which the caller may add. */
json_t *case_key_to_json(const CaseKey *key);

/* Writes any value in ASCII, so that no text can drive a terminal, and releases it. An `indent` of
 * 0 gives one line. No line end follows. Write errors stay in the stream. */
void write_json(FILE *stream, json_t *value, int indent);
