#include "runner/sweep/transformer.h"

#include "runner/sweep/model_config.h"
#include "store/base/text.h"
#include "store/base/text_table.h"
#include "store/workload/params.h"

#include <inttypes.h>

static const Transformer presets[] = {
    {"gpt3-175b", 12288, 96, 96, 128, 49152, .gated = false},
    {"llama3-8b", 4096, 32, 8, 128, 14336, .gated = true},
    {"llama3-70b", 8192, 64, 8, 128, 28672, .gated = true},
    {"llama3-405b", 16384, 128, 8, 128, 53248, .gated = true},
    {"mixtral-8x7b", 4096, 32, 8, 128, 14336, true, .experts = 8, .top_k = 2},
    {"qwen3-235b", 4096, 64, 4, 128, 1536, true, .experts = 128, .top_k = 8},
    {"gpt-oss-120b", 2880, 64, 8, 64, 2880, true, .experts = 128, .top_k = 4},
    {"llama4-maverick", 5120, 40, 8, 128, 8192, true, .experts = 128, .top_k = 1, .shared = 8192,
     .has_dense_layers = true},
    {"deepseek-v3", 7168, 0, 0, 0, 2048, true, .experts = 256, .top_k = 8, .shared = 2048,
     .other_attention = LATENT_ATTENTION, .has_dense_layers = true, .routes_by_group = true},
};

static bool read_file(const char *name, Transformer *model, Notes *notes, GError **error)
{
    g_autofree char *path = g_file_test(name, G_FILE_TEST_IS_DIR)
                                ? g_build_filename(name, "config.json", NULL)
                                : g_strdup(name);
    g_autoptr(ConfigFile) document = document_read(path, error);
    if (!document || !model_config_read(document, model, error))
        return false;
    model->name = intern(name);
    if (model->experts)
        notes_add(notes,
                  "'%s' has hidden size %" PRId64 ", and sends a token to %" PRId64 " of %" PRId64
                  " experts of width %" PRId64,
                  name, model->hidden, model->top_k, model->experts, model->intermediate);
    else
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

static void set_shape(CaseKey *gemm, const char *primitive, int64_t n, int64_t k)
{
    *gemm = (CaseKey){intern(primitive), .n = n, .k = k, .params = gemm->params};
}

/* tp_columnwise's n is one rank's share, while tp_rowwise's k is the whole. */
static bool add_attention(const Transformer *model, int64_t ranks, CaseKey *gemms, Notes *notes,
                          GError **error)
{
    bool replicated = ranks > model->key_value_heads && ranks % model->key_value_heads == 0;
    if (!check_divides(model, model->heads, "attention heads", ranks, error) ||
        !(replicated ||
          check_divides(model, model->key_value_heads, "key/value heads", ranks, error)))
        return false;
    if (replicated)
        notes_add(notes,
                  "the %" PRId64 " key/value heads of '%s' do not divide among %" PRId64
                  " ranks, so each rank holds a copy of one",
                  model->key_value_heads, model->name, ranks);
    int64_t local_heads = model->heads / ranks + 2 * MAX(model->key_value_heads / ranks, 1);
    set_shape(&gemms[LAYER_QKV], "tp_columnwise", local_heads * model->head_size, model->hidden);
    set_shape(&gemms[LAYER_ATTENTION_OUTPUT], "tp_rowwise", model->hidden,
              model->heads * model->head_size);
    return true;
}

/* `up` is followed by the way down. */
static bool add_mlp(const Transformer *model, int64_t width, int64_t ranks, CaseKey *up,
                    GError **error)
{
    if (!check_divides(model, width, "MLP columns", ranks, error))
        return false;
    set_shape(up, "tp_columnwise", (model->gated ? 2 : 1) * width / ranks, model->hidden);
    set_shape(up + 1, "tp_rowwise", model->hidden, width);
    return true;
}

static void omit_if(bool is_omitted, const char *part, GPtrArray *omissions)
{
    if (is_omitted)
        g_ptr_array_add(omissions, (gpointer)intern(part));
}

/* Experts are often spread over more ranks than the rest can be, so that is left out, not refused.
 */
bool transformer_gemms(const Transformer *model, int64_t ranks, CaseKey gemms[LAYER_GEMM_COUNT],
                       GPtrArray *omissions, Notes *notes, GError **error)
{
    if (!model->experts)
        return add_attention(model, ranks, gemms, notes, error) &&
               add_mlp(model, model->intermediate, ranks, &gemms[LAYER_MLP_UP], error);
    if (!check_divides(model, model->experts, "experts", ranks, error))
        return false;
    set_shape(&gemms[LAYER_EXPERT_UP], "ep_dispatch", (model->gated ? 2 : 1) * model->intermediate,
              model->hidden);
    set_shape(&gemms[LAYER_EXPERT_DOWN], "ep_combine", model->hidden, model->intermediate);
    for (LayerGemm gemm = LAYER_EXPERT_UP; gemm <= LAYER_EXPERT_DOWN; gemm++) {
        param_set_number(&gemms[gemm], "experts", model->experts);
        param_set_number(&gemms[gemm], "top_k", model->top_k);
    }
    omit_if(true, "the router", omissions);
    omit_if(!model->heads, model->other_attention, omissions);
    omit_if(model->heads && !add_attention(model, ranks, gemms, notes, NULL),
            "attention (its heads do not divide among the ranks)", omissions);
    omit_if(model->shared && !add_mlp(model, model->shared, ranks, &gemms[LAYER_SHARED_UP], NULL),
            "the shared experts (their width does not divide among the ranks)", omissions);
    omit_if(model->has_dense_layers, "the layers without experts", omissions);
    omit_if(model->routes_by_group, "the limit on a token's groups of experts", omissions);
    return true;
}

void transformer_print_presets(FILE *stream)
{
    g_autoptr(TextTable) table = text_table_new();
    text_table_column(table, "model", ALIGN_LEFT);
    for (const char *const *heading =
             NAMES("hidden", "heads", "key/value heads", "MLP", "experts", "top-k");
         *heading; heading++)
        text_table_column(table, *heading, ALIGN_RIGHT);
    text_table_column(table, "gated", ALIGN_LEFT);
    for (const Transformer *model = presets; model < presets + G_N_ELEMENTS(presets); model++) {
        text_table_cell(table, "%s", model->name);
        const int64_t numbers[] = {model->hidden,       model->heads,   model->key_value_heads,
                                   model->intermediate, model->experts, model->top_k};
        for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
            text_table_take(table, numbers[i] ? g_strdup_printf("%" PRId64, numbers[i]) : NULL);
        text_table_cell(table, "%s", model->gated ? "yes" : "no");
    }
    fputs("\nModels for --model, which also takes a Hugging Face config.json:\n", stream);
    text_table_print(table, stream, 0);
}
