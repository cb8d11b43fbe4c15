/* One Python process, which answers each line of JSON with another. Its own output is captured, and
 * it ends with all its descendants when this process does. Nothing here is collective. */
#pragma once

#include "store/base/error.h"

#include <jansson.h>

typedef struct Interpreter Interpreter;

/* Runs python/ddlb_worker.py, which is found beside the program. */
Interpreter *interpreter_start(const char *python, char **environment, GError **error);

/* Kills it, after a moment for it to end by itself if `politely`. */
void interpreter_stop(Interpreter *interpreter, bool politely);

/* Takes over the request. One that cannot be sent shows as REPLY_DIED. */
void interpreter_send(Interpreter *interpreter, json_t *request);

typedef enum { REPLY_CAME, REPLY_PENDING, REPLY_DIED } Reply;

/* The caller releases the message. */
Reply interpreter_receive(Interpreter *interpreter, int milliseconds, json_t **message);

/* Memory that it sees too, of at least that size, until the next call. */
void *interpreter_memory(Interpreter *interpreter, size_t bytes, GError **error);

/* After REPLY_DIED: "crashed (Aborted)". The caller frees it. */
char *interpreter_describe_death(const Interpreter *interpreter);

/* Has it print where it is. */
void interpreter_show_stack(Interpreter *interpreter);

/* The end of what it has printed since the last call, without empty lines. */
GPtrArray *interpreter_take_output(Interpreter *interpreter);
