#include "report/pages/parts/matrix.h"

#include "report/layout/style.h"
#include "report/layout/typeset.h"
#include "report/pages/parts/flags.h"
#include "store/base/text.h"
#include "store/present/rate.h"

#include <math.h>

/* Past this many hosts, a tile is several of them, and shows their worst pair. */
#define MAX_TILES 64
#define LABEL_WIDTH 70.0
#define LABEL_HEIGHT 8.0
#define WIDEST_TILE 44.0
#define NARROWEST_TEXT 19.0

typedef struct {
    bool is_measured;
    bool failed;
    double ratio; /* the worst, of those that are slow; else 0 */
    double gbs;   /* the least, or NAN; only of the test that is shown */
} PairTile;

typedef struct {
    GPtrArray *hosts;   /* in the order drawn */
    GHashTable *places; /* each one's index */
    guint span;         /* hosts in a tile */
    guint count;        /* tiles across */
    PairTile *tiles;
    const FleetCase *shown; /* whose rate the tiles have, or NULL */
} Matrix;

static void matrix_clear(Matrix *matrix)
{
    g_ptr_array_unref(matrix->hosts);
    g_hash_table_unref(matrix->places);
    g_free(matrix->tiles);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Matrix, matrix_clear)

static int by_leaf(gconstpointer a, gconstpointer b)
{
    const Switch *first = (*(FleetMember *const *)a)->leaf;
    const Switch *second = (*(FleetMember *const *)b)->leaf;
    return text_compare(first ? first->name : NULL, second ? second->name : NULL);
}

static void place_host(Matrix *matrix, gconstpointer host)
{
    if (g_hash_table_contains(matrix->places, host))
        return;
    g_hash_table_insert(matrix->places, (gpointer)host, GUINT_TO_POINTER(matrix->hosts->len));
    g_ptr_array_add(matrix->hosts, (gpointer)host);
}

/* Suspect groups first, and then by switch, so that a bad rack is a block. */
static void order_hosts(Matrix *matrix, const Fleet *fleet)
{
    for (guint s = 0; s < fleet->blame.suspects->len; s++) {
        const Suspect *suspect = fleet->blame.suspects->pdata[s];
        for (guint i = 0; suspect->kind == SUSPECT_GROUP && i < suspect->hosts->len; i++)
            place_host(matrix, suspect->hosts->pdata[i]);
    }
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    g_ptr_array_extend(members, fleet->members, NULL, NULL);
    g_ptr_array_sort(members, by_leaf);
    for (guint i = 0; i < members->len; i++)
        place_host(matrix, ((const FleetMember *)members->pdata[i])->value);
}

/* The row sends, where that is known. Otherwise a pair has a tile on each side. */
static PairTile *tile_of(const Matrix *matrix, const Team *team, guint mirror)
{
    if (team->hosts->len != 2 || (mirror && team->is_directed))
        return NULL;
    gconstpointer from = team->is_directed ? team_end(team, 0)->host : team->hosts->pdata[mirror];
    gconstpointer to = team->is_directed ? team_end(team, 1)->host : team->hosts->pdata[!mirror];
    guint row = GPOINTER_TO_UINT(g_hash_table_lookup(matrix->places, from)) / matrix->span;
    return &matrix->tiles[row * matrix->count +
                          GPOINTER_TO_UINT(g_hash_table_lookup(matrix->places, to)) / matrix->span];
}

/* The case of pairs in which most of the slow ones are at their worst, or else the largest. */
static const FleetCase *choose_case(const Fleet *fleet)
{
    const FleetCase *best = NULL;
    guint most = 0;
    for (guint i = 0; i < fleet->all->cases->len; i++) {
        const FleetCase *each = fleet->all->cases->pdata[i];
        if (each->rows->len < LEAST_TEAMS || fleet_row_at(each, 0)->team->hosts->len != 2 ||
            !rate_for(&each->key))
            continue;
        guint slow = 0;
        for (guint t = 0; t < fleet->bad_teams->len; t++) {
            const Team *team = fleet->bad_teams->pdata[t];
            slow += team->is_slow && case_key_equal(&each->key, &team->to);
        }
        if (!best || slow > most ||
            (slow == most && case_key_magnitude(&each->key) >= case_key_magnitude(&best->key))) {
            best = each;
            most = slow;
        }
    }
    return best;
}

/* A number never contradicts its tile's colour: a pair that is slow only in another test has none.
 */
static void add_rates(Matrix *matrix)
{
    const FleetCase *shown = matrix->shown;
    for (guint first = 0, end = 0; first < shown->rows->len; first = end) {
        end = fleet_rows_end(shown, first);
        double rate = rate_for(&shown->key)->of(&shown->key, fleet_rows_time_us(shown, first, end));
        const Team *team = fleet_row_at(shown, first)->team;
        bool is_slow = team->is_slow && case_key_equal(&team->to, &shown->key);
        for (guint mirror = 0; mirror < 2; mirror++) {
            PairTile *tile = tile_of(matrix, team, mirror);
            if (!tile || tile->failed || (tile->ratio > 0 && !is_slow))
                continue;
            tile->ratio = is_slow && !(rate > tile->gbs) ? team->ratio : tile->ratio;
            tile->gbs = fmin(tile->gbs, rate);
        }
    }
}

static Matrix matrix_of(const Fleet *fleet)
{
    Matrix matrix = {g_ptr_array_new(), g_hash_table_new(NULL, NULL), .shown = choose_case(fleet)};
    order_hosts(&matrix, fleet);
    matrix.span = MAX((matrix.hosts->len + MAX_TILES - 1) / MAX_TILES, 1);
    matrix.count = (matrix.hosts->len + matrix.span - 1) / matrix.span;
    matrix.tiles = g_new0(PairTile, (size_t)matrix.count * matrix.count);
    for (guint i = 0; i < 2 * fleet->all->teams->len; i++) {
        const Team *team = fleet->all->teams->pdata[i / 2];
        PairTile *tile = tile_of(&matrix, team, i % 2);
        if (tile)
            *tile = (PairTile){true, tile->failed || team->failure,
                               fmax(tile->ratio, team->is_slow ? team->ratio : 0), NAN};
    }
    if (matrix.shown)
        add_rates(&matrix);
    return matrix;
}

static void draw_tile(Canvas *canvas, Box box, const PairTile *tile)
{
    double depth = CLAMP(0.35 + log2(fmax(tile->ratio, 1)) / 1.5, 0, 1);
    Colour fill = tile->failed      ? COLOUR_PURPLE
                  : tile->ratio > 0 ? colour_blend(COLOUR_WHITE, COLOUR_RED, depth)
                                    : colour_blend(COLOUR_WHITE, COLOUR_BLUE, 0.16);
    canvas_box(canvas, box_inset(box, 0.25, 0.25), (Paint){.fill = fill});
    g_autofree char *text = isnan(tile->gbs)
                                ? g_strdup(tile->failed ? "✖" : "▲")
                                : g_strdup_printf(tile->gbs >= 99.5 ? "%.0f" : "%#.2g", tile->gbs);
    bool is_dark = tile->failed || (tile->ratio > 0 && depth > 0.7);
    if (box.width >= NARROWEST_TEXT && (tile->failed || tile->ratio > 0 || !isnan(tile->gbs)))
        typeset_line(canvas, box, JUSTIFY_CENTRE,
                     style_coloured(STYLE_SMALL, is_dark ? COLOUR_WHITE : COLOUR_INK),
                     g_str_has_suffix(text, ".") ? g_strchomp(g_strdelimit(text, ".", ' ')) : text);
}

static void draw_key(Document *document, const Matrix *matrix, bool has_numbers)
{
    CaseKey work = matrix->shown ? key_without(&matrix->shown->key,
                                               ~(Parts)(PART_PRIMITIVE | PART_RANKS | PARTS_SIZE))
                                 : case_key_blank();
    g_autofree char *name = matrix->shown ? case_key_name(&work, " ", ", ") : NULL;
    g_autofree char *numbers =
        name && has_numbers
            ? g_strdup_printf(" A number is the pair's %s in %s. A pair with ▲ was slowest in "
                              "another test. The ratios in the text are medians over many sizes.",
                              rate_for(&matrix->shown->key)->unit, name)
            : NULL;
    g_autofree char *span =
        g_strdup_printf(" A tile is %u hosts each way, and shows their worst pair.", matrix->span);
    document_paragraph(document, STYLE_NOTE,
                       "Columns are in the order of the rows. Blue pairs are healthy, red ones "
                       "were slow in some test, and purple ones (✖) failed in some.%s%s%s",
                       matrix->shown && matrix->shown->is_placed ? " The row sends." : "",
                       numbers ? numbers : "", matrix->span > 1 ? span : "");
}

static void draw_pairs(Document *document, const Matrix *matrix, double side)
{
    Canvas *canvas = document->canvas;
    double width =
        fmin(fmin(document->room.width - LABEL_WIDTH, 2 * side) / matrix->count, WIDEST_TILE);
    double height = fmin(side / matrix->count, 2 * LABEL_HEIGHT);
    guint rows_a_label = (guint)ceil(LABEL_HEIGHT / height);
    guint columns_a_label = (guint)ceil(NARROWEST_TEXT / width);
    Box box = document_take(document, height * matrix->count + 2 * LABEL_HEIGHT);
    Box top = box_cut_top(&box, LABEL_HEIGHT + 1);
    for (guint row = 0; row < matrix->count; row++) {
        double y = box.y + row * height;
        g_autofree char *number = g_strdup_printf("%u", row * matrix->span + 1);
        g_autofree char *label =
            g_strconcat(matrix->hosts->pdata[(size_t)row * matrix->span], " (", number, ")", NULL);
        if (row % rows_a_label == 0)
            typeset_line(canvas, (Box){box.x, y, LABEL_WIDTH - 3, fmax(height, LABEL_HEIGHT)},
                         JUSTIFY_RIGHT, STYLE_SMALL, label);
        if (row % columns_a_label == 0 && row + columns_a_label <= matrix->count)
            typeset_line(canvas,
                         (Box){top.x + LABEL_WIDTH + row * width, top.y, width * columns_a_label,
                               LABEL_HEIGHT},
                         columns_a_label > 1 ? JUSTIFY_LEFT : JUSTIFY_CENTRE, STYLE_SMALL, number);
        for (guint column = 0; column < matrix->count; column++)
            if (matrix->tiles[row * matrix->count + column].is_measured)
                draw_tile(canvas,
                          (Box){box.x + LABEL_WIDTH + column * width, y,
                                height < LABEL_HEIGHT ? fmin(width, NARROWEST_TEXT - 0.1) : width,
                                height},
                          &matrix->tiles[row * matrix->count + column]);
    }
    draw_key(document, matrix, height >= LABEL_HEIGHT && width >= NARROWEST_TEXT);
}

static void draw_members(Document *document, const Fleet *fleet, double threshold, double height)
{
    static const Flag ok = {"✓", "ok", COLOUR_BLUE, MARKER_DOT, false};
    static const Flag slow = {"▲", "suspect", COLOUR_RED, MARKER_UP, true};
    static const Flag failed = {"✖", "failed", COLOUR_PURPLE, MARKER_CROSS, true};
    g_autoptr(GPtrArray) charts = chart_array_new();
    Chart *chart = chart_new(NULL, NULL);
    g_ptr_array_add(charts, chart);
    chart_set_x(chart, fleet->key, (Scale){.unit = UNIT_COUNT});
    chart_set_y(chart, "Time against the fleet's", (Scale){UNIT_CHANGE, .from_zero = true});
    Series *guide = chart_series(chart, "threshold", PEN_GUIDE);
    series_add(guide, -1, 100 * threshold);
    series_add(guide, fleet->members->len, 100 * threshold);
    for (guint i = 0; i < fleet->members->len; i++) {
        const FleetMember *member = fleet->members->pdata[i];
        const Suspect *suspect = member->suspect;
        double change = 100 * ((suspect ? fmax(suspect->ratio, 1) : member->ratio) - 1);
        g_ptr_array_add(chart->categories, g_strdup(member->value));
        series_add_band(chart_flags(chart, !suspect          ? &ok
                                           : suspect->failed ? &failed
                                                             : &slow),
                        i, change, 0, change);
    }
    charts_draw(charts, document, height);
}

void matrix_draw(Document *document, const Fleet *fleet, double threshold, double side)
{
    g_auto(Matrix) matrix = matrix_of(fleet);
    bool has_pairs = false;
    for (guint i = 0; i < matrix.count * matrix.count; i++)
        has_pairs |= matrix.tiles[i].is_measured;
    if (has_pairs)
        draw_pairs(document, &matrix, side);
    else if (fleet->unjudged->len < fleet->members->len)
        draw_members(document, fleet, threshold, side / 4);
}
