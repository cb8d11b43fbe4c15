#include "report/pages/parts/answers.h"
#include "store/base/text.h"
#include "store/present/questions/fleet_words.h"
#include "store/present/wording.h"

#define MAX_SUSPECTS 40
#define MAX_TEAMS 8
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
    const GPtrArray *fleets = context->report->analysis->fleets;
    size_t count = 0;
    for (guint f = 0; f < fleets->len; f++) {
        const Fleet *fleet = fleets->pdata[f];
        g_autofree char *links = failed_links_describe(fleet);
        g_autoptr(GPtrArray) on_links = g_ptr_array_new();
        for (guint i = 0; i < fleet->blame.suspects->len; i++) {
            const Suspect *suspect = fleet->blame.suspects->pdata[i];
            if (links && suspect_is_failed_link(suspect)) {
                g_ptr_array_extend(on_links, suspect->bad, NULL, NULL);
                continue;
            }
            if (count++ >= MAX_SUSPECTS)
                continue;
            g_autofree char *name = suspect_name(fleet, suspect);
            g_autofree char *text = suspect_describe(fleet, suspect);
            name[0] = g_ascii_toupper(name[0]);
            document_heading(context->document, LEVEL_TOPIC, name, text);
            draw_jobs(context->document, suspect->bad, MAX_TEAMS);
            for (guint h = 0; suspect->hosts->len <= MAX_HOSTS && h < suspect->hosts->len; h++)
                draw_identity(context->document, fleet, suspect->hosts->pdata[h]);
        }
        document_heading(context->document, LEVEL_TOPIC, "Links on which jobs failed", NULL);
        draw_jobs(context->document, on_links, MAX_UNBLAMED);
        document_heading(context->document, LEVEL_TOPIC, "Jobs that no one part explains", NULL);
        draw_jobs(context->document, fleet->blame.unsure, MAX_UNBLAMED);
    }
    document_left_out(context->document, count - MIN(count, MAX_SUSPECTS), "suspect", IN_JSON);
}

const Page evidence_page = {
    .title = "Evidence",
    .introduction = "Each job is held against the healthy jobs on like hardware. Its rate is that "
                    "of the largest size named.",
    .kinds = QUESTION_FLEET,
    .draw = draw,
};
