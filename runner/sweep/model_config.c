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

/* Its `mlp` is one expert. Shared experts are so many of those, or have a width of their own. */
typedef struct {
    Family family;
    int64_t experts;
    int64_t top_k;
    int64_t shared_count;
    int64_t shared_width;
    int64_t dense_layers;
} Mixture;

#define EXPERT_KEYS "n_routed_experts num_experts num_local_experts moe_num_experts"
#define TOP_K_KEYS                                                                                 \
    "num_experts_per_tok moe_k moe_topk experts_per_token top_k_experts moe_top_k "                \
    "num_experts_per_token num_activated_experts"
#define BY_HAND "give its shapes with --primitive, -m, -n and -k"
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

#define EXPERT(fallback) {"moe_intermediate_size", fallback}

static const Mixture mixtures[] = {
    {{"mixtral",            4096, 32, KV(8),  HEAD(0),   MLP(14336),   true},   8,  2, 0, 0,    0},
    {{"phimoe",             4096, 32, KV(8),  HEAD(0),   MLP(6400),    true},  16,  2, 0, 0,    0},
    {{"olmoe",              2048, 16, KV(0),  HEAD(0),   MLP(2048),    true},  64,  8, 0, 0,    0},
    {{"granitemoe granitemoeshared",
                            4096, 32, KV(0),  HEAD(0),   MLP(11008),   true},   8,  2, 0, 0,    0},
    {{"gpt_oss",            2880, 64, KV(8),  HEAD(64),  MLP(2880),    true}, 128,  4, 0, 0,    0},
    {{"llama4 llama4_text", 5120, 40, KV(8),  HEAD(128), MLP(8192),    true},  16,  1, 1, 0,    0},
    {{"minimax_m2",         3072, 48, KV(8),  HEAD(128), MLP(1536),    true}, 256,  8, 0, 0,    0},
    {{"qwen2_moe",          2048, 16, KV(16), HEAD(0),   EXPERT(1408), true},  60,  4, 0, 5632, 0},
    {{"qwen3_moe",          2048, 32, KV(4),  HEAD(0),   EXPERT(768),  true}, 128,  8, 0, 0,    0},
    {{"qwen3_vl_moe qwen3_vl_moe_text",
                            2048, 16, KV(16), HEAD(0),   EXPERT(1408), true},  60,  4, 0, 0,    0},
    {{"qwen3_next",         2048, 16, KV(2),  HEAD(256), EXPERT(512),  true}, 512, 10, 0, 512,  0},
    {{"glm4_moe",           4096, 96, KV(8),  HEAD(0),   EXPERT(1408), true}, 128,  8, 1, 0,    1},
    {{"ernie4_5_moe",       2560, 20, KV(4),  HEAD(0),   EXPERT(1536), true},  64,  6, 2, 0,    1},
    {{"deepseek_v2",        4096, 32, KV(0),  HEAD(0),   EXPERT(1407), true},  64, -1, 2, 0,    0},
    {{"deepseek_v3 kimi_k2",
                            7168, 128, KV(0), HEAD(0),   EXPERT(2048), true}, 256,  8, 1, 0,    3},
};

static const Mixture unknown_mixture = {
    {"", NO_VALUE, NO_VALUE, KV(NO_VALUE), HEAD(NO_VALUE),
     {"moe_intermediate_size intermediate_size", NO_VALUE}, true},
    NO_VALUE, NO_VALUE, 0, 0, 0,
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
    return g_regex_match_simple(
        "moe|mixtral|dbrx|llama4|gpt_oss|deepseek_v|jamba|minimax|qwen3_next|kimi_k2", type, 0, 0);
}

/* Keys that tell of a structure that we lack. A known family's others have been looked at. */
#define KNOWN_ATTENTION_SIGNS                                                                      \
    "^(kv_lora_rank|attn_output_gate|hybrid_|mamba_|linear_|block_configs)"
#define ATTENTION_SIGNS                                                                            \
    KNOWN_ATTENTION_SIGNS                                                                          \
    "|lora|(?<!ep|tp)_rank$|low_?rank|latent|^qk_(nope_|rope_)?head|^v_head|^o_groups|^index_|"    \
    "(global|swa|full|local|sliding)_.*(head_dim|heads)$|k_eq_v|kv_shared|shared_kv|cla_|"         \
    "gated?_.*att|att.*_gat(e|ing)|output_gate|^gating$|conv_|ssm|mamba|kda|mla|block_types?$|"    \
    "heads_per_layer|cross_att"
#define MLP_SIGNS                                                                                  \
    "(moe|expert|mlp|ffn).*(latent|rank)|latent.*(moe|expert|mlp|ffn)|^latent_|expert.*hidden_|"   \
    "double_wide|auto_adjust|ffn_dim_mult|ffn_mult|hidden_size_per_layer|altup|zero_expert"

/* The first such key that is switched on; or NULL. */
static const char *find_sign(json_t *object, const char *signs)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(object, key, value)
        if (!json_is_null(value) && !json_is_false(value) &&
            !(json_is_number(value) && json_number_value(value) == 0) &&
            g_regex_match_simple(signs, key, G_REGEX_RAW, 0))
            return intern(key);
    return NULL;
}

/* The key that says that its attention or its layers are not the ordinary kind; or NULL. */
static const char *find_unusual_layers(json_t *object, const char *type, bool is_known)
{
    const json_t *kinds = json_object_get(object, "layer_types");
    for (size_t i = 0; i < json_array_size(kinds); i++)
        if (!lists("full_attention sliding_attention chunked_attention attention",
                   json_string_value(json_array_get(kinds, i))))
            return "layer_types";
    if (g_regex_match_simple("^qwen3_(5|next)", type, 0, 0))
        return "model_type";
    if (json_is_true(json_object_get(object, "is_encoder_decoder")))
        return "is_encoder_decoder";
    return find_sign(object, is_known ? KNOWN_ATTENTION_SIGNS : ATTENTION_SIGNS);
}

static bool refuse_structure(const ConfigFile *document, const char *key, GError **error)
{
    return error_false(
        error, ERROR_INPUT,
        "'%s': the key '%s' tells of latent, linear or gated attention, or of layers "
        "of other kinds, so its layer is not the GEMMs that --model measures; " BY_HAND,
        document->path, key);
}

/* SiLU comes with a gate, and so does every Gemma. Any other activation is used both ways. */
static bool check_unknown_mlp(const ConfigFile *document, json_t *object, const char *type,
                              Transformer *model, GError **error)
{
    const char *sign = find_sign(object, MLP_SIGNS);
    if (sign)
        return refuse_structure(document, sign, error);
    const char *key =
        find_key(object, "hidden_act hidden_activation activation_function mlp_hidden_act");
    const char *switch_key = find_key(object, "gated_mlp mlp_gated use_gated_mlp is_gated_act glu");
    const json_t *gate = switch_key ? json_object_get(object, switch_key) : NULL;
    model->gated = !json_is_false(gate);
    if (json_is_boolean(gate) || g_str_has_prefix(type, "gemma") ||
        (key &&
         lists("silu swish swiglu geglu reglu", json_string_value(json_object_get(object, key)))))
        return true;
    const char *other = find_unusual_layers(object, type, false);
    return error_false(
        error, ERROR_INPUT,
        "'%s': the model_type '%s' is not known here, and its '%s' does not say "
        "whether the MLP has a gate%s%s%s; add \"gated_mlp\": true or false to a copy "
        "of the file, or " BY_HAND,
        document->path, type, key ? key : "hidden_act", other ? " (and its '" : "",
        other ? other : "", other ? "' rules out ordinary attention)" : "");
}

static bool blame_unknown(const char *type, const char *kind, GError **error)
{
    g_prefix_error(error,
                   "the model_type '%s' is not known here%s, so every width must be given: ", type,
                   kind);
    return false;
}

/* For a number that may be zero or null. */
static int64_t read_count(const json_t *object, const char *keys, int64_t fallback)
{
    const char *key = find_key(object, keys);
    return key ? (int64_t)CLAMP(json_number_value(json_object_get(object, key)), 0, MAX_DIMENSION)
               : fallback;
}

static void read_rest_of_mixture(const ConfigFile *document, json_t *object, const char *type,
                                 const Mixture *mixture, Transformer *model)
{
    int64_t count = read_count(object, "n_shared_experts num_shared_experts moe_num_shared_experts",
                               mixture->shared_count);
    int64_t width = read_count(object,
                               "shared_expert_intermediate_size shared_intermediate_size "
                               "moe_shared_expert_intermediate_size",
                               mixture->shared_width);
    model->shared = width ? width : count * model->intermediate;
    model->routes_by_group = read_count(object, "n_group", lists("deepseek_v3", type) ? 8 : 1) > 1;
    model->has_dense_layers =
        read_count(object, "first_k_dense_replace moe_layer_start_index", mixture->dense_layers) ||
        read_count(object, "interleave_moe_layer_step decoder_sparse_step", 1) > 1;
    model->has_dense_layers |= json_is_true(json_object_get(object, "enable_moe_block"));
    const char *sign = find_unusual_layers(object, type, mixture != &unknown_mixture);
    g_autofree char *unusual =
        g_strdup_printf("attention (by its '%s' it is not the ordinary kind)", sign ? sign : "");
    if (read_count(object, "kv_lora_rank",
                   g_regex_match_simple("^(deepseek_v|kimi_k2)", type, 0, 0)))
        model->other_attention = LATENT_ATTENTION;
    else if (sign)
        model->other_attention = intern(unusual);
    else if (!read_widths(document, object, &mixture->family, model, NULL))
        model->other_attention = "attention (the file does not give all its widths)";
    model->heads = model->other_attention ? 0 : model->heads;
}

static bool read_mixture(const ConfigFile *document, json_t *object, const char *type,
                         Transformer *model, GError **error)
{
    const Mixture *mixture = &unknown_mixture;
    for (size_t i = 0; i < G_N_ELEMENTS(mixtures); i++)
        mixture = lists(mixtures[i].family.types, type) ? &mixtures[i] : mixture;
    const Width widths[] = {{HIDDEN_KEYS, mixture->family.hidden},
                            mixture->family.mlp,
                            {EXPERT_KEYS, mixture->experts},
                            {TOP_K_KEYS, mixture->top_k}};
    int64_t *const values[] = {&model->hidden, &model->intermediate, &model->experts,
                               &model->top_k};
    for (size_t i = 0; i < G_N_ELEMENTS(widths); i++)
        if (!read_width(document, object, widths[i], 0, values[i], error))
            return mixture == &unknown_mixture &&
                   blame_unknown(type, " as a mixture of experts", error);
    model->gated = true;
    if (mixture == &unknown_mixture && !check_unknown_mlp(document, object, type, model, error))
        return false;
    read_rest_of_mixture(document, object, type, mixture, model);
    return true;
}

bool model_config_read(const ConfigFile *document, Transformer *model, GError **error)
{
    const char *nested = find_key(document->root, "text_config llm_config language_config");
    json_t *object = nested ? json_object_get(document->root, nested) : NULL;
    object = json_is_object(object) ? object : document->root;
    const char *type = json_string_value(json_object_get(object, "model_type"));
    type = type ? type : json_string_value(json_object_get(document->root, "model_type"));
    type = type ? type : "(none)";
    *model = (Transformer){0};
    if (has_experts(object, type))
        return read_mixture(document, object, type, model, error);
    if (find_unusual_layers(object, type, true))
        return refuse_structure(document, find_unusual_layers(object, type, true), error);
    for (const Family *family = families; family < families + G_N_ELEMENTS(families); family++) {
        if (!lists(family->types, type))
            continue;
        model->gated = family->gated;
        if (!read_widths(document, object, family, model, error))
            return false;
        apply_switches(type, object, model);
        return true;
    }
    if (find_unusual_layers(object, type, false))
        return refuse_structure(document, find_unusual_layers(object, type, false), error);
    if (!read_widths(document, object, &unknown_family, model, error))
        return blame_unknown(type, "", error);
    return check_unknown_mlp(document, object, type, model, error);
}
