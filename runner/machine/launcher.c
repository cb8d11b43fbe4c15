#include "runner/machine/launcher.h"

#include "store/base/text.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define OPEN_MPI_SIZE "OMPI_COMM_WORLD_SIZE"
#define DEFAULT_WIDTH 80

/* mpirun comes first because, inside a Slurm job, its ranks inherit srun's variables too. */
static const struct {
    const char *size;
    const char *rank;
    const char *advice;
} launchers[] = {
    {OPEN_MPI_SIZE, "OMPI_COMM_WORLD_RANK",
     "use the mpirun of the MPI that ddlb-run was built with"},
    {"PMI_SIZE", "PMI_RANK",
     "use srun --mpi=pmix, or the mpirun of the MPI that ddlb-run was built with"},
    {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "use srun --mpi=pmix, or mpirun"},
    {"WORLD_SIZE", "LOCAL_RANK", "torchrun does not start MPI, so use mpirun or srun --mpi=pmix"},
};

static int read_number(const char *name)
{
    const char *text = g_getenv(name);
    gint64 number;
    return text && g_ascii_string_to_signed(text, 10, 0, G_MAXINT, &number, NULL) ? (int)number
                                                                                  : -1;
}

Launcher launcher_detect(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++) {
        int tasks = read_number(launchers[i].size);
        int task = read_number(launchers[i].rank);
        if (tasks > 0 && task >= 0)
            return (Launcher){task, tasks, launchers[i].size, launchers[i].advice};
    }
    return (Launcher){.tasks = 1};
}

bool launcher_check(const Launcher *launcher, int ranks, Notes *notes, GError **error)
{
    if (!launcher->source && ranks == 1 && read_number("SLURM_NTASKS") > 1)
        notes_add(notes,
                  "warning: this Slurm job has %d tasks, but ddlb-run runs as one rank; start it "
                  "with srun --mpi=pmix to use them all",
                  read_number("SLURM_NTASKS"));
    return !launcher->source || launcher->tasks == ranks ||
           error_false(error, ERROR_INPUT,
                       "the launcher started %d tasks (%s) but MPI joined %d rank%s, so they "
                       "would run as separate jobs; %s",
                       launcher->tasks, launcher->source, ranks, text_plural(ranks),
                       launcher->advice);
}

char *launcher_identity(const Launcher *launcher)
{
    static const char *const names[] = {"PMIX_NAMESPACE", "SLURM_JOB_ID", "SLURM_STEP_ID",
                                        "SLURM_RESTART_COUNT"};
    if (launcher->tasks == 1)
        return g_uuid_string_random();
    g_autoptr(GString) identity = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_string_append_printf(identity, "%s/", g_getenv(names[i]) ? g_getenv(names[i]) : "");
    return g_compute_checksum_for_string(G_CHECKSUM_MD5, identity->str, -1);
}

static int terminal_width(int descriptor)
{
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0 || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return 0;
    return size.ws_col > 0 ? size.ws_col : DEFAULT_WIDTH;
}

int launcher_terminal_width(int descriptor)
{
    if (!g_getenv(OPEN_MPI_SIZE))
        return terminal_width(descriptor);
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", (int)getppid(), descriptor);
    g_autofree char *device = g_file_read_link(link, NULL);
    if (!device || !(g_str_has_prefix(device, "/dev/pts/") || g_str_has_prefix(device, "/dev/tty")))
        return 0;
    int terminal = open(device, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (terminal < 0)
        return 0;
    int width = terminal_width(terminal);
    close(terminal);
    return width;
}
