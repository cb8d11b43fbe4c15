/* A kind of configuration. Each reads all the files of its syntax at once, since one may refer to
 * another. */
#pragma once

#include "runner/config/notes.h"
#include "runner/config/request.h"

typedef struct {
    GPtrArray *documents;       /* ConfigFile: the files given that have this format's syntax */
    const char *const *folders; /* all the folders given, ended by NULL */
    Notes *notes;
} ConfigFiles;

typedef struct {
    Syntax syntax;
    /* Appends a Request for each test to run. */
    bool (*read)(const ConfigFiles *files, GPtrArray *requests, GError **error);
} ConfigFormat;

extern const ConfigFormat ddlb_json_format;
extern const ConfigFormat cloudai_toml_format;
