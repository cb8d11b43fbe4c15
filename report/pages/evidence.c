#include "report/pages/parts/answers.h"
#include "store/base/text.h"
#include "store/present/questions/accounts.h"

#define MAX_SUSPECTS 40
#define MAX_TEAMS 16
#define MAX_UNBLAMED 60
#define MAX_HOSTS 2
#define MAX_VALUES 8

static void draw_jobs(Document *document, const GPtrArray *jobs, guint limit)
{
    g_autoptr(Sheet) sheet = sheet_new((Sheet){.noun = "job"});
    jobs_tabulate(sheet, jobs);
    sheet_draw(document, sheet, limit, IN_JSON);
}

/* What a vendor asks for first. */
static void draw_identity(Document *document, const Fleet *fleet, const char *host)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (const char *const *name =
             NAMES("gpu", "gpu_uuid", "gpu_vbios", "driver_version", "nccl_version", "ib_adapter",
                   "ib_firmware", "cpu", FACT_SWITCH);
         *name; name++) {
        g_autoptr(GPtrArray) values = g_ptr_array_new();
        for (guint r = 0; r < fleet->runs->len; r++) {
            g_autoptr(GPtrArray) facts = run_facts_named(fleet->runs->pdata[r], NULL, *name);
            for (guint i = 0; i < facts->len; i++)
                if (((const Fact *)facts->pdata[i])->host == host)
                    g_ptr_array_add(values, (gpointer)((const Fact *)facts->pdata[i])->text);
        }
        texts_sort_unique(values);
        g_autofree char *list = text_list(values, MAX_VALUES);
        if (values->len)
            g_ptr_array_add(lines, g_strconcat(*name, " ", list, NULL));
    }
    g_autofree char *text = texts_join(lines, " · ");
    if (lines->len)
        document_paragraph(document, STYLE_NOTE, "%s: %s", host, text);
}

static void draw(const PageContext *context)
{
    Document *document = context->document;
    const GPtrArray *fleets = context->report->analysis->fleets;
    for (guint f = 0; f < fleets->len; f++) {
        const Fleet *fleet = fleets->pdata[f];
        guint left_out = 0;
        g_autoptr(GPtrArray) accounts =
            accounts_new(fleet, MAX(MAX_SUSPECTS / fleets->len, 2), &left_out);
        for (guint i = 0; i < accounts->len; i++) {
            const Account *account = accounts->pdata[i];
            const Suspect *one = account->suspect;
            document_heading(document, LEVEL_TOPIC, account->title, one ? account->text : NULL);
            draw_jobs(document, account->jobs, one ? MAX_TEAMS : MAX_UNBLAMED);
            for (guint h = 0; one && one->hosts->len <= MAX_HOSTS && h < one->hosts->len; h++)
                draw_identity(document, fleet, one->hosts->pdata[h]);
        }
        document_left_out(document, left_out, "suspect", IN_JSON);
        document_heading(document, LEVEL_TOPIC, "Jobs that no one part explains", NULL);
        draw_jobs(document, fleet->blame.unsure, MAX_UNBLAMED);
    }
}

const Page evidence_page = {
    .title = "Evidence",
    .introduction = "A job's time is against that of the healthy jobs on like hardware, as the "
                    "median over the sizes named. The rates are those of the largest size.",
    .kinds = QUESTION_FLEET,
    .draw = draw,
};
