#include "store/base/options.h"
#include "store/base/text.h"
#include "store/base/text_table.h"
#include "store/base/units.h"
#include "tests/unit/check.h"

#include <math.h>

static void assert_made(char *made, const char *expected)
{
    assert_string_equal(made, expected);
    g_free(made);
}

static void sizes_are_read_as_users_write_them(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *text;
        int64_t size;
    } good[] = {
        {"0", 0},    {"010", 10},      {"8K", 8192},      {" 8 kib ", 8192},
        {"64B", 64}, {"1MB", 1 << 20}, {"4G", 1LL << 32}, {"9223372036854775807", INT64_MAX}};
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
        int64_t size = NO_VALUE;
        assert_true(size_parse(good[i].text, &size, NULL));
        assert_int_equal(size, good[i].size);
    }
    static const char *const bad[][2] = {
        {"", "not a size"},          {"1.5K", "not a size"}, {"8Q", "not a size"},
        {"8iB", "not a size"},       {"-4", "negative"},     {"9223372036854775808", "too large"},
        {"8589934592G", "too large"}};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        GError *error = NULL;
        assert_false(size_parse(bad[i][0], &(int64_t){0}, &error));
        assert_error(&error, ERROR_INPUT, bad[i][1]);
    }
}

static void quantities_keep_three_digits(G_GNUC_UNUSED void **state)
{
    assert_made(bytes_format(0), "0 B");
    assert_made(bytes_format(8 << 20), "8 MiB");
    assert_made(bytes_format(33553920), "32.0 MiB");
    assert_made(duration_format(0.25), "0.250 µs");
    assert_made(duration_format(9.996), "10.0 µs");
    assert_made(duration_format(999.7), "1.00 ms");
    assert_made(duration_format(-1480), "-1.48 ms");
    assert_made(duration_format(1.2e8), "120 s");
    assert_made(duration_format(NAN), "-");
}

static void instants_are_read_back_exactly(G_GNUC_UNUSED void **state)
{
    static const char *const spellings[] = {"2026-01-01", "2026-01-01 00:00", "20260101T000000Z",
                                            "2026-01-01T02:00:00+02:00"};
    const int64_t new_year = 1767225600LL * G_USEC_PER_SEC;
    int64_t instant = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        assert_true(instant_parse(spellings[i], &instant, NULL));
        assert_int_equal(instant, new_year);
    }
    for (int64_t offset = 0; offset < 60LL * G_USEC_PER_SEC; offset += 9973) {
        g_autofree char *text = instant_format(new_year + offset);
        assert_true(instant_parse(text, &instant, NULL));
        assert_int_equal(instant, new_year + offset);
    }
    assert_false(instant_parse("01/02/2026", &instant, NULL));
    assert_false(instant_parse("1969-12-31", &instant, NULL));
}

static void control_characters_never_pass(G_GNUC_UNUSED void **state)
{
    assert_made(text_printable("Zürich\033[2J\xc2\x9b\xff\n"), "Zürich\\x1b[2J\\x9b�\\x0a");
}

static void slips_get_the_nearest_name(G_GNUC_UNUSED void **state)
{
    static const char *const names[] = {"tp_columnwise", "tp_rowwise", "all_reduce", NULL};
    assert_string_equal(text_nearest("tp_columwise", names), "tp_columnwise");
    assert_string_equal(text_nearest("AllReduce", names), "all_reduce");
    assert_string_equal(text_nearest("row", names), "tp_rowwise");
    assert_null(text_nearest("banana", names));
}

static Options *parse(const char *line, GError **error)
{
    static const OptionSpec table[] = {
        {"m", 'm', "LIST", .help = "Rows"},
        {"model", 0, "NAME", .help = "A model"},
        {"force", 0, NULL, .help = "Replace"},
        {"count", 0, "N", "How many", "3", WHOLE_NUMBER(1, 9)},
        {"share", 0, "X", "How much", ANY_NUMBER(0, 1)},
        {"paper", 0, "a4|letter", "The size", "letter", .takes = TAKES_CHOICE},
        {0},
    };
    static const OptionSpec *const tables[] = {table, NULL};
    static const CommandSpec command = {"tool", "do things", "FILE", "Does things.",
                                        .options = tables};
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    return options_parse(&command, words, error);
}

static void options_take_every_usual_spelling(G_GNUC_UNUSED void **state)
{
    g_autoptr(Options) options =
        parse("tool a -m 1 --m 2 --m=3 -m4 -m -5 --model Zürich - --force -- --help", NULL);
    assert_made(g_strjoinv(" ", (char **)options_values(options, "m")), "1 2 3 4 -5");
    assert_made(g_strjoinv(" ", (char **)options_arguments(options)), "a - --help");
    assert_string_equal(options_value(options, "model"), "Zürich");
    assert_true(options_given(options, "force"));
    assert_null(options_reply(options));

    g_autoptr(Options) help = parse("tool -h", NULL);
    assert_contains(options_reply(help), "-m, --m LIST");
}

static void bad_options_name_the_cause(G_GNUC_UNUSED void **state)
{
    static const char *const bad[][2] = {
        {"tool --modle x", "did you mean '--model'?"},
        {"tool -model x", "did you mean '--model'?"},
        {"tool --qqqq", "see 'tool --help'"},
        {"tool --force=false", "takes no value"},
        {"tool --model", "needs a value"},
        {"tool --model --force", "needs a value"},
        {"tool --count 1.5", "--count: '1.5' is not a whole number from 1 to 9"},
        {"tool --count 10", "from 1 to 9"},
        {"tool --share nan", "'nan' is not a number from 0 to 1"},
        {"tool --share=", "is not a number"},
        {"tool --paper leter", "did you mean 'letter'?"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        GError *error = NULL;
        assert_null(parse(bad[i][0], &error));
        assert_error(&error, ERROR_INPUT, bad[i][1]);
    }
}

static void a_row_gives_its_default_to_the_help_and_the_program(G_GNUC_UNUSED void **state)
{
    g_autoptr(Options) usual = parse("tool --help", NULL);
    assert_contains(options_reply(usual), "How many (default: 3)");
    assert_int_equal(options_integer(usual, "count"), 3);
    assert_int_equal(options_choice(usual, "paper"), 1);
    g_autoptr(Options) given = parse("tool --count 9 --paper A4 --share 0.5", NULL);
    assert_int_equal(options_integer(given, "count"), 9);
    assert_int_equal(options_choice(given, "paper"), 0);
    assert_true(options_real(given, "share") == 0.5);
}

static void tables_fit_their_width(G_GNUC_UNUSED void **state)
{
    g_autoptr(TextTable) table = text_table_new();
    text_table_column(table, "name", ALIGN_LEFT);
    text_table_column(table, "unused", ALIGN_LEFT);
    text_table_column(table, "time", ALIGN_RIGHT);
    text_table_cell(table, "a name that is far too long");
    text_table_take(table, NULL);
    text_table_take(table, duration_format(8));

    char *printed = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&printed, &size);
    text_table_print(table, stream, 20);
    assert_int_equal(fclose(stream), 0);
    assert_made(printed, "name            time\n"
                         "a name tha…  8.00 µs\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_as_users_write_them),
        cmocka_unit_test(quantities_keep_three_digits),
        cmocka_unit_test(instants_are_read_back_exactly),
        cmocka_unit_test(control_characters_never_pass),
        cmocka_unit_test(slips_get_the_nearest_name),
        cmocka_unit_test(options_take_every_usual_spelling),
        cmocka_unit_test(bad_options_name_the_cause),
        cmocka_unit_test(a_row_gives_its_default_to_the_help_and_the_program),
        cmocka_unit_test(tables_fit_their_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
