/* What the cases of one verdict share: the narrowest description that fits them all, built from the
 * parts of the key, the options of `impl`, and ranges of sizes. It excludes only cases that are
 * shown to be otherwise. */
#include "store/present/explain/explain.h"
#include "store/present/findings.h"
#include "store/workload/impl_name.h"

#include <inttypes.h>
#include <math.h>

#define MAX_CLAUSES 3

typedef enum { TRAIT_PRIMITIVE, TRAIT_IMPL_NAME, TRAIT_OPTION, TRAIT_TEXT, TRAIT_RANGE } TraitKind;

typedef struct {
    TraitKind kind;
    const KeyPart *part;
    const char *text; /* interned */
    int64_t least;
    int64_t most;
    bool chosen;
} Trait;

/* All hold CaseResult. */
typedef struct {
    GPtrArray *members;
    GPtrArray *others; /* shown not to have the verdict */
    GPtrArray *open;   /* neither */
} Division;

#define key_at(results, index) (&((const CaseResult *)(results)->pdata[index])->key)

static bool trait_holds(const Trait *trait, const CaseKey *key)
{
    if (trait->kind == TRAIT_IMPL_NAME)
        return impl_is(key->impl, trait->text);
    if (trait->kind == TRAIT_OPTION)
        return impl_has_option(key->impl, trait->text);
    if (trait->kind != TRAIT_RANGE)
        return key_part_text(trait->part, key) == trait->text;
    int64_t number = key_part_number(trait->part, key);
    return number >= trait->least && number <= trait->most;
}

static guint count_fitting(const GPtrArray *results, const Trait *trait)
{
    guint count = 0;
    for (guint i = 0; i < results->len; i++)
        count += trait_holds(trait, key_at(results, i));
    return count;
}

static void add_if_shared(GArray *traits, const GPtrArray *members, Trait trait)
{
    if (count_fitting(members, &trait) == members->len)
        g_array_append_val(traits, trait);
}

static Trait range_of(const GPtrArray *results, const KeyPart *part)
{
    Trait range = {.kind = TRAIT_RANGE, .part = part, .least = INT64_MAX, .most = NO_VALUE};
    for (guint i = 0; i < results->len; i++) {
        range.least = MIN(range.least, key_part_number(part, key_at(results, i)));
        range.most = MAX(range.most, key_part_number(part, key_at(results, i)));
    }
    return range;
}

/* In the order that they are written in. */
static GArray *shared_traits(const GPtrArray *members)
{
    GArray *traits = g_array_new(FALSE, FALSE, sizeof(Trait));
    const CaseKey *first = key_at(members, 0);
    for (const KeyPart *part = key_parts; part < key_parts + KEY_PART_COUNT; part++) {
        if (part->is_number) {
            Trait range = range_of(members, part);
            if (range.least != NO_VALUE)
                g_array_append_val(traits, range);
        } else if (part->offset == offsetof(CaseKey, impl)) {
            g_auto(GStrv) fields = impl_fields(first->impl);
            for (char **field = fields; *field; field++)
                add_if_shared(traits, members,
                              (Trait){.kind = field == fields ? TRAIT_IMPL_NAME : TRAIT_OPTION,
                                      .text = intern(*field)});
        } else if (key_part_text(part, first)) {
            add_if_shared(traits, members,
                          (Trait){.kind = part == key_parts ? TRAIT_PRIMITIVE : TRAIT_TEXT,
                                  .part = part,
                                  .text = key_part_text(part, first),
                                  .chosen = part == key_parts});
        }
    }
    return traits;
}

/* The others that have every chosen trait but `except`. */
static GPtrArray *others_fitting(const GPtrArray *others, const GArray *traits, const Trait *except)
{
    GPtrArray *fitting = g_ptr_array_new();
    for (guint i = 0; i < others->len; i++) {
        bool fits = true;
        for (guint t = 0; fits && t < traits->len; t++) {
            const Trait *trait = &g_array_index(traits, Trait, t);
            fits = !trait->chosen || trait == except || trait_holds(trait, key_at(others, i));
        }
        if (fits)
            g_ptr_array_add(fitting, others->pdata[i]);
    }
    return fitting;
}

/* Keeps taking the trait that sheds the most others, and gives how many still fit. */
static guint choose_traits(const Division *group, GArray *traits)
{
    for (;;) {
        g_autoptr(GPtrArray) fitting = others_fitting(group->others, traits, NULL);
        Trait *best = NULL;
        guint fewest = fitting->len;
        for (guint t = 0; t < traits->len; t++) {
            Trait *trait = &g_array_index(traits, Trait, t);
            guint count = count_fitting(fitting, trait);
            if (count < fewest) {
                fewest = count;
                best = trait;
            }
        }
        if (!best)
            return fitting->len;
        best->chosen = true;
    }
}

static char *number_format(const KeyPart *part, int64_t number)
{
    return part->offset == offsetof(CaseKey, bytes) ? bytes_format(number)
                                                    : g_strdup_printf("%" PRId64, number);
}

/* A bound is left open if no case lies beyond it. */
static void append_range(GString *text, const Trait *trait, const GPtrArray *rivals)
{
    Trait below = {.kind = TRAIT_RANGE, .part = trait->part, .least = 0, .most = trait->least - 1};
    bool has_floor = count_fitting(rivals, &below) > 0;
    bool has_ceiling = range_of(rivals, trait->part).most > trait->most;
    g_autofree char *least = number_format(trait->part, trait->least);
    g_autofree char *most = number_format(trait->part, trait->most);
    bool is_bytes = trait->part->offset == offsetof(CaseKey, bytes);
    if (!is_bytes)
        g_string_append_printf(text, " with %s", trait->part->name);
    if (trait->least == trait->most)
        g_string_append_printf(text, is_bytes ? " at %s" : " = %s", least);
    else if (has_floor && !has_ceiling)
        g_string_append_printf(text, " from %s up", least);
    else if (has_ceiling && !has_floor)
        g_string_append_printf(text, " up to %s", most);
    else
        g_string_append_printf(text, " from %s to %s", least, most);
}

/* "all_gather from 8 MiB up", or "ring cases with backend=nccl and n = 128". */
static char *describe_traits(const Division *group, const GArray *traits, bool plural)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GString) conditions = g_string_new(NULL);
    bool is_noun = false;
    for (guint t = 0; t < traits->len; t++) {
        const Trait *trait = &g_array_index(traits, Trait, t);
        if (trait->chosen && trait->kind <= TRAIT_IMPL_NAME) {
            g_string_append_printf(text, "%s%s", text->len ? " " : "", trait->text);
            is_noun = trait->kind == TRAIT_PRIMITIVE;
        } else if (trait->chosen && trait->kind == TRAIT_RANGE) {
            g_autoptr(GPtrArray) rivals = others_fitting(group->others, traits, trait);
            g_ptr_array_extend_and_steal(rivals, others_fitting(group->open, traits, trait));
            append_range(conditions, trait, rivals);
        } else if (trait->chosen) {
            g_string_append_printf(conditions, " with %s%s%s", trait->part ? trait->part->name : "",
                                   trait->part ? " " : "", trait->text);
        }
    }
    if (plural || !is_noun)
        g_string_append_printf(text, "%scase%s", text->len ? " " : "", plural ? "s" : "");
    const char *first = strstr(conditions->str, " with ");
    g_string_append_len(text, conditions->str, first ? first + 1 - conditions->str : -1);
    if (first) {
        g_autoptr(GString) rest = g_string_new(first + 1);
        g_string_replace(rest, " with ", " and ", 0);
        g_string_append(text, rest->str);
    }
    return g_string_free(text, FALSE);
}

/* Whether most of these are shown to be otherwise, and none looks like a member. */
static bool are_cleared(guint others, const GPtrArray *open, const Trait *where)
{
    guint count = 0;
    for (guint i = 0; i < open->len; i++) {
        if (!trait_holds(where, key_at(open, i)))
            continue;
        if (case_slowed(open->pdata[i]))
            return false;
        count++;
    }
    return count <= others;
}

/* The cases that are next beyond one end of a range must be cleared, if there are any. */
static bool bound_holds(const Division *group, const GArray *traits, const Trait *range, bool upper)
{
    g_autoptr(GPtrArray) others = others_fitting(group->others, traits, range);
    g_autoptr(GPtrArray) open = others_fitting(group->open, traits, range);
    int64_t next = NO_VALUE;
    for (guint i = 0; i < others->len + open->len; i++) {
        int64_t value = key_part_number(
            range->part, i < others->len ? key_at(others, i) : key_at(open, i - others->len));
        if (upper ? value > range->most && (next == NO_VALUE || value < next)
                  : value < range->least && value > next)
            next = value;
    }
    Trait beyond = {TRAIT_RANGE, range->part, .least = next, .most = next};
    return next == NO_VALUE || are_cleared(count_fitting(others, &beyond), open, &beyond);
}

/* Whether what each chosen trait alone excludes is cleared. */
static bool exclusions_hold(const Division *group, const GArray *traits)
{
    g_autoptr(GPtrArray) inside = others_fitting(group->open, traits, NULL);
    for (guint t = 0; t < traits->len; t++) {
        const Trait *trait = &g_array_index(traits, Trait, t);
        if (!trait->chosen)
            continue;
        if (trait->kind == TRAIT_RANGE &&
            !(bound_holds(group, traits, trait, false) && bound_holds(group, traits, trait, true)))
            return false;
        g_autoptr(GPtrArray) others = others_fitting(group->others, traits, trait);
        g_autoptr(GPtrArray) open = others_fitting(group->open, traits, trait);
        if (open->len - inside->len > others->len)
            return false;
    }
    return true;
}

/* NULL unless a description fits no case that is shown to be otherwise. */
static char *describe_group(const Division *group)
{
    guint count = group->members->len;
    g_autoptr(GArray) traits = shared_traits(group->members);
    if (count < 2 || choose_traits(group, traits) > 0 || !exclusions_hold(group, traits))
        return NULL;
    guint chosen = 0;
    for (guint t = 0; t < traits->len; t++)
        chosen += g_array_index(traits, Trait, t).chosen;
    g_autoptr(GPtrArray) open = others_fitting(group->open, traits, NULL);
    if (chosen == 0 || chosen > count || open->len > count)
        return NULL;
    g_autofree char *text = describe_traits(group, traits, open->len > 0);
    return open->len ? g_strdup_printf("%u of the %u %s", count, count + open->len, text)
                     : g_strconcat("every ", text, NULL);
}

/* NULL unless that describes most members. They are in key order, so each primitive is a stretch.
 */
static char *describe_by_primitive(const Division *group)
{
    g_autoptr(GPtrArray) clauses = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    guint left = group->members->len;
    for (guint i = 0; i < group->members->len && clauses->len < MAX_CLAUSES; i++) {
        g_ptr_array_add(members, group->members->pdata[i]);
        if (i + 1 < group->members->len &&
            key_at(group->members, i + 1)->primitive == key_at(members, 0)->primitive)
            continue;
        char *clause = describe_group(&(Division){members, group->others, group->open});
        if (clause) {
            g_ptr_array_add(clauses, clause);
            left -= members->len;
        }
        g_ptr_array_set_size(members, 0);
    }
    if (3 * left > group->members->len)
        return NULL;
    if (left)
        g_ptr_array_add(clauses, g_strdup_printf("%u other case%s", left, text_plural(left)));
    return text_list(clauses, MAX_CLAUSES);
}

static bool had_the_chance(const CaseResult *result, Verdict verdict)
{
    if (verdict == VERDICT_REGRESSED)
        return case_was_tested(result);
    if (verdict == VERDICT_MISSING)
        return result->baseline.count > 0 && result->verdict != VERDICT_SKIPPED;
    return result->verdict != VERDICT_MISSING && result->verdict != VERDICT_SKIPPED;
}

/* All that is known is where the members are, and not where they end. */
static char *describe_loosely(const Division *group)
{
    const char *primitive = key_at(group->members, 0)->primitive;
    Trait same = {TRAIT_PRIMITIVE, key_parts, .text = primitive};
    bool is_one = count_fitting(group->members, &same) == group->members->len;
    return g_strdup_printf("%u %s%scases, at least; too few of the others are shown not to be "
                           "slower to say where it ends",
                           group->members->len, is_one ? primitive : "", is_one ? " " : "");
}

static void explain_verdict(Comparison *comparison, Verdict verdict, const char *lead)
{
    if (comparison->counts[verdict] < 2)
        return;
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    for (guint i = 0; i < comparison->cases->len; i++) {
        CaseResult *result = comparison_case(comparison, i);
        bool is_open = verdict == VERDICT_REGRESSED && result->verdict <= VERDICT_INCONCLUSIVE;
        if (result->verdict == verdict || had_the_chance(result, verdict))
            g_ptr_array_add(result->verdict == verdict ? members : is_open ? open : others, result);
    }
    if (others->len + open->len == 0) {
        if (verdict == VERDICT_REGRESSED && members->len > 2)
            findings_add(
                comparison->findings, FINDING_PATTERN,
                "All the compared cases regressed. Look for one cause behind all of them.");
        return;
    }

    Division group = {members, others, open};
    g_autofree char *text = describe_group(&group);
    text = text ? text : describe_by_primitive(&group);
    text = text || open->len == 0 ? text : describe_loosely(&group);
    if (text)
        findings_add(comparison->findings, FINDING_PATTERN, "%s: %s.", lead, text);
}

void explain_patterns(Comparison *comparison)
{
    explain_verdict(comparison, VERDICT_FAILED, "What failed");
    explain_verdict(comparison, VERDICT_REGRESSED, "What regressed");
    explain_verdict(comparison, VERDICT_MISSING, "What is missing");
}
