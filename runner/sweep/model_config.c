#include "runner/sweep/model_config.h"

#include <math.h>
#include <string.h>

/* Keeps every product of two of a model's numbers far from overflow. */
#define MAX_DIMENSION (1 << 24)

/* A width's keys, between spaces, and its default. With no keys it cannot be set. A default of 0,
 * like a null, is derived: from the heads, their share of the hidden size, or four times that. */
typedef struct {
    const char *keys;
    int64_t fallback;
} Width;

typedef struct {
    const char *types; /* model_type, between spaces */
    int64_t hidden;
    int64_t heads;
    Width key_value_heads;
    Width head_size;
    Width mlp;
    bool gated;
} Family;

#define HIDDEN_KEYS "hidden_size n_embd n_embed d_model"
#define HEAD_KEYS "num_attention_heads n_head n_heads"

// clang-format off
#define KV(fallback) {"num_key_value_heads", fallback}
#define HEAD(fallback) {"head_dim", fallback}
#define MLP(fallback) {"intermediate_size", fallback}
#define FIXED {"", 0}

/* A multimodal type stands with the family that its text_config has unless that names another. */
static const Family families[] = {
    {"llama granite olmo olmo2 olmo3 llava llava_next idefics3",
                                       4096, 32, KV(0),  HEAD(0),   MLP(11008), true},
    {"mistral mistral3",               4096, 32, KV(8),  HEAD(0),   MLP(14336), true},
    {"ministral3",                     4096, 32, KV(8),  HEAD(128), MLP(14336), true},
    {"qwen2 llava_onevision",          4096, 32, KV(32), HEAD(0),   MLP(22016), true},
    {"qwen3 qwen3_vl qwen3_vl_text",   4096, 32, KV(32), HEAD(128), MLP(22016), true},
    {"qwen2_vl qwen2_vl_text qwen2_5_vl qwen2_5_vl_text",
                                       8192, 64, KV(8),  FIXED,     MLP(29568), true},
    {"gemma paligemma",                3072, 16, KV(16), HEAD(256), MLP(24576), true},
    {"gemma2 gemma3 gemma3_text",      2304,  8, KV(4),  HEAD(256), MLP(9216),  true},
    {"phi",                            2048, 32, KV(0),  HEAD(0),   MLP(8192),  false},
    {"phi3",                           3072, 32, KV(0),  HEAD(0),   MLP(8192),  true},
    {"cohere cohere2 aya_vision",      8192, 64, KV(0),  HEAD(0),   MLP(22528), true},
    {"glm glm4",                       4096, 32, KV(2),  HEAD(128), MLP(13696), true},
    {"smollm3",                        2048, 16, KV(4),  HEAD(0),   MLP(11008), true},
    {"stablelm",                       2560, 32, KV(32), FIXED,     MLP(6912),  true},
    {"exaone4",                        4096, 32, KV(32), HEAD(0),   MLP(16384), true},
    {"seed_oss",                       4096, 80, KV(8),  HEAD(128), MLP(27648), true},
    {"starcoder2",                     3072, 24, KV(2),  HEAD(0),   MLP(12288), false},
    {"nemotron",                       6144, 48, KV(0),  HEAD(0),   MLP(24576), false},
    {"apertus",                        4096, 32, KV(0),  HEAD(0),   MLP(14336), false},
    {"arcee",                          2560, 32, KV(0),  HEAD(0),   MLP(18432), false},
    {"gpt_neox",                       6144, 64, FIXED,  FIXED,     MLP(24576), false},
    {"persimmon",                      4096, 64, FIXED,  FIXED,     MLP(16384), false},
    {"gpt2 gpt_bigcode",                768, 12, FIXED,  FIXED,     {"n_inner", 0}, false},
    {"gptj codegen",                   4096, 16, FIXED,  FIXED,     {"n_inner", 0}, false},
    {"opt",                             768, 12, FIXED,  FIXED,     {"ffn_dim", 3072}, false},
    {"bloom",                            64,  8, FIXED,  FIXED,     FIXED, false},
    {"falcon",                         4544, 71, {"num_kv_heads", 0}, FIXED,
                                                 {"ffn_hidden_size", 0}, false},
    {"chatglm",                        4096, 32, {"multi_query_group_num", 1}, {"kv_channels", 128},
                                                 {"ffn_hidden_size", 13696}, true},
};

static const Family unknown_family = {
    "", NO_VALUE, NO_VALUE,
    {"num_key_value_heads num_kv_heads", NO_VALUE},
    {"head_dim kv_channels", NO_VALUE},
    {"intermediate_size n_inner ffn_dim ffn_hidden_size", NO_VALUE},
    true,
};
// clang-format on

static bool lists(const char *words, const char *word)
{
    g_auto(GStrv) all = g_strsplit(words, " ", -1);
    return word && g_strv_contains((const char *const *)all, word);
}

/* The first of the keys that the object has, interned; or NULL. */
static const char *find_key(const json_t *object, const char *keys)
{
    g_auto(GStrv) all = g_strsplit(keys, " ", -1);
    for (char **key = all; *key; key++)
        if (json_object_get(object, *key))
            return intern(*key);
    return NULL;
}

static bool read_width(const ConfigFile *document, json_t *object, Width width, int64_t derived,
                       int64_t *value, GError **error)
{
    const char *key = find_key(object, width.keys);
    const json_t *given = key ? json_object_get(object, key) : NULL;
    double number = (double)width.fallback;
    if (given && !json_is_null(given))
        number = json_number_value(given);
    else if (width.fallback != NO_VALUE && (given || width.fallback == 0))
        number = (double)derived;
    g_autofree char *first = g_strndup(width.keys, strcspn(width.keys, " "));
    if (number < 1 || number > MAX_DIMENSION || number != floor(number))
        return error_wrong_type(error, document, object,
                                key      ? key
                                : *first ? first
                                         : "head_dim",
                                "a whole number from 1 to 16777216");
    *value = (int64_t)number;
    return true;
}

static bool read_widths(const ConfigFile *document, json_t *object, const Family *family,
                        Transformer *model, GError **error)
{
    return read_width(document, object, (Width){HIDDEN_KEYS, family->hidden}, 0, &model->hidden,
                      error) &&
           read_width(document, object, (Width){HEAD_KEYS, family->heads}, 0, &model->heads,
                      error) &&
           read_width(document, object, family->key_value_heads, model->heads,
                      &model->key_value_heads, error) &&
           read_width(document, object, family->head_size, model->hidden / model->heads,
                      &model->head_size, error) &&
           read_width(document, object, family->mlp, 4 * model->hidden, &model->intermediate,
                      error);
}

/* In these families switches outrank the number of key/value heads. */
static void apply_switches(const char *type, const json_t *object, Transformer *model)
{
    bool is_falcon = lists("falcon", type);
    if (is_falcon && json_is_true(json_object_get(object, "new_decoder_architecture")))
        return;
    if (is_falcon || lists("gpt_bigcode", type))
        model->key_value_heads =
            json_is_false(json_object_get(object, "multi_query")) ? model->heads : 1;
    if (lists("chatglm", type) && !json_is_true(json_object_get(object, "multi_query_attention")))
        model->key_value_heads = model->heads;
}

static bool has_experts(json_t *object, const char *type)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_t *const places[] = {object, json_object_get(object, "ffn_config")};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        json_object_foreach(places[i], key, value)
            if (g_str_has_suffix(key, "_experts") &&
                (json_number_value(value) > 1 || json_is_array(value)))
                return true;
    return g_regex_match_simple("moe|mixtral|dbrx|llama4|gpt_oss|deepseek_v|jamba|minimax", type, 0,
                                0);
}

static bool has_unusual_layers(json_t *object, const char *type)
{
    const json_t *kinds = json_object_get(object, "layer_types");
    for (size_t i = 0; i < json_array_size(kinds); i++)
        if (!lists("full_attention sliding_attention chunked_attention attention",
                   json_string_value(json_array_get(kinds, i))))
            return true;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(object, key, value)
        if (g_regex_match_simple(
                "^(kv_lora_rank|attn_output_gate|hybrid_|mamba_|linear_|block_configs)", key, 0,
                0) &&
            !json_is_null(value) && !json_is_false(value))
            return true;
    return g_regex_match_simple("^qwen3_(5|next)", type, 0, 0) ||
           json_is_true(json_object_get(object, "is_encoder_decoder"));
}

static bool read_unknown(const ConfigFile *document, json_t *object, const char *type,
                         Transformer *model, Notes *notes, GError **error)
{
    if (!read_widths(document, object, &unknown_family, model, error)) {
        g_prefix_error(
            error, "the model_type '%s' is not known here, so every width must be given: ", type);
        return false;
    }
    const char *key = find_key(object, "hidden_act hidden_activation activation_function");
    const char *activation = key ? json_string_value(json_object_get(object, key)) : NULL;
    model->gated = !activation || lists("silu swish swiglu geglu", activation);
    notes_add(
        notes,
        "warning: the model_type '%s' is not known here, so its MLP is assumed to have %s gate",
        type, model->gated ? "a" : "no");
    return true;
}

bool model_config_read(const ConfigFile *document, Transformer *model, Notes *notes, GError **error)
{
    const char *nested = find_key(document->root, "text_config llm_config language_config");
    json_t *object = nested ? json_object_get(document->root, nested) : NULL;
    object = json_is_object(object) ? object : document->root;
    const char *type = json_string_value(json_object_get(object, "model_type"));
    type = type ? type : json_string_value(json_object_get(document->root, "model_type"));
    type = type ? type : "(none)";
    bool is_mixture = has_experts(object, type);
    if (is_mixture || has_unusual_layers(object, type))
        return error_false(
            error, ERROR_INPUT,
            "'%s' %s, so its layer is not the four GEMMs that --model measures; give "
            "its shapes with -m, -n and -k",
            document->path,
            is_mixture ? "is a mixture of experts"
                       : "has latent, linear or gated attention, or layers of other kinds");
    for (const Family *family = families; family < families + G_N_ELEMENTS(families); family++) {
        if (!lists(family->types, type))
            continue;
        model->gated = family->gated;
        if (!read_widths(document, object, family, model, error))
            return false;
        apply_switches(type, object, model);
        return true;
    }
    return read_unknown(document, object, type, model, notes, error);
}
