#include "runner/sweep/transformer.h"

#include "runner/sweep/model_config.h"
#include "store/base/text.h"
#include "store/base/text_table.h"

#include <inttypes.h>

static const Transformer presets[] = {
    {"gpt3-175b", 12288, 96, 96, 128, 49152, false},
    {"llama3-8b", 4096, 32, 8, 128, 14336, true},
    {"llama3-70b", 8192, 64, 8, 128, 28672, true},
    {"llama3-405b", 16384, 128, 8, 128, 53248, true},
};

static bool read_file(const char *name, Transformer *model, Notes *notes, GError **error)
{
    g_autofree char *path = g_file_test(name, G_FILE_TEST_IS_DIR)
                                ? g_build_filename(name, "config.json", NULL)
                                : g_strdup(name);
    g_autoptr(ConfigFile) document = document_read(path, error);
    if (!document || !model_config_read(document, model, notes, error))
        return false;
    model->name = intern(name);
    notes_add(notes,
              "'%s' has hidden size %" PRId64 ", %" PRId64 " heads of %" PRId64 " (%" PRId64
              " for keys and values) and %s MLP of %" PRId64,
              name, model->hidden, model->heads, model->head_size, model->key_value_heads,
              model->gated ? "a gated" : "an ungated", model->intermediate);
    return true;
}

bool transformer_find(const char *name, Transformer *model, Notes *notes, GError **error)
{
    const char *names[G_N_ELEMENTS(presets) + 1] = {NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(presets); i++) {
        names[i] = presets[i].name;
        if (g_ascii_strcasecmp(name, names[i]) == 0) {
            *model = presets[i];
            return true;
        }
    }
    if (g_file_test(name, G_FILE_TEST_EXISTS) || g_str_has_suffix(name, ".json"))
        return read_file(name, model, notes, error);
    return error_unknown(error, "model", name, names);
}

static bool check_divides(const Transformer *model, int64_t count, const char *what, int64_t ranks,
                          GError **error)
{
    return count % ranks == 0 ||
           error_false(error, ERROR_INPUT,
                       "the %" PRId64 " %s of '%s' do not divide among %" PRId64
                       " ranks; give a --group-size that divides them",
                       count, what, model->name, ranks);
}

bool transformer_gemms(const Transformer *model, int64_t ranks, CaseKey gemms[LAYER_GEMM_COUNT],
                       Notes *notes, GError **error)
{
    bool replicated = ranks > model->key_value_heads && ranks % model->key_value_heads == 0;
    if (!check_divides(model, model->heads, "attention heads", ranks, error) ||
        !(replicated ||
          check_divides(model, model->key_value_heads, "key/value heads", ranks, error)) ||
        !check_divides(model, model->intermediate, "MLP columns", ranks, error))
        return false;
    if (replicated)
        notes_add(notes,
                  "the %" PRId64 " key/value heads of '%s' do not divide among %" PRId64
                  " ranks, so each rank holds a copy of one",
                  model->key_value_heads, model->name, ranks);

    /* tp_columnwise's n is one rank's share, while tp_rowwise's k is the whole. */
    int64_t local_heads = model->heads / ranks + 2 * MAX(model->key_value_heads / ranks, 1);
    int64_t local_columns = (model->gated ? 2 : 1) * model->intermediate / ranks;
    const char *columnwise = intern("tp_columnwise");
    const char *rowwise = intern("tp_rowwise");
    gemms[LAYER_QKV] =
        (CaseKey){.primitive = columnwise, .n = local_heads * model->head_size, .k = model->hidden};
    gemms[LAYER_ATTENTION_OUTPUT] =
        (CaseKey){.primitive = rowwise, .n = model->hidden, .k = model->heads * model->head_size};
    gemms[LAYER_MLP_UP] =
        (CaseKey){.primitive = columnwise, .n = local_columns, .k = model->hidden};
    gemms[LAYER_MLP_DOWN] =
        (CaseKey){.primitive = rowwise, .n = model->hidden, .k = model->intermediate};
    return true;
}

void transformer_print_presets(FILE *stream)
{
    g_autoptr(TextTable) table = text_table_new();
    text_table_column(table, "model", ALIGN_LEFT);
    for (const char *const *heading = NAMES("hidden", "heads", "key/value heads", "MLP"); *heading;
         heading++)
        text_table_column(table, *heading, ALIGN_RIGHT);
    text_table_column(table, "gated", ALIGN_LEFT);
    for (const Transformer *model = presets; model < presets + G_N_ELEMENTS(presets); model++) {
        text_table_cell(table, "%s", model->name);
        text_table_cell(table, "%" PRId64, model->hidden);
        text_table_cell(table, "%" PRId64, model->heads);
        text_table_cell(table, "%" PRId64, model->key_value_heads);
        text_table_cell(table, "%" PRId64, model->intermediate);
        text_table_cell(table, "%s", model->gated ? "yes" : "no");
    }
    fputs("\nModels for --model, which also takes a Hugging Face config.json:\n", stream);
    text_table_print(table, stream, 0);
}
