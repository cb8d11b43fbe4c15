/* What is wrong with a job's set-up, judged from its facts alone. A finding's name is its kind.
 * Its text gives the problem, then after a semicolon what to do. */
#pragma once

#include "runner/machine/host_facts.h"

/* Appends a FACT_WARNING for each finding, those that ranks made themselves included. One that
 * many hosts share is given once, and names them. */
void findings_list(const GPtrArray *hosts, GArray *facts);

/* The rest is for the checks. */

#define MAX_HOSTS_LISTED 3

/* What the checks of one host may know of the others. */
typedef struct {
    guint hosts;
    GHashTable *port_gigabits; /* interned port name to its highest rate, where it is active */
    guint most_active_ports;
} Fabric;

Fabric fabric_of_hosts(const GPtrArray *hosts);

/* These append warnings that do not name the host. */
void check_placement(const HostFacts *host, guint hosts, GArray *warnings);
void check_network(const HostFacts *host, const Fabric *fabric, GArray *warnings);

/* Appends warnings that name their hosts. */
void check_differences(const GPtrArray *hosts, GArray *warnings);
