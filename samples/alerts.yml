# Prometheus alerts for a nightly job that ends with:
#
#   ddlb-compare --history nightly.h5 --format prometheus > "$textfiles/ddlb.tmp"
#   mv "$textfiles/ddlb.tmp" "$textfiles/ddlb.prom"
groups:
  - name: ddlb
    rules:
      - alert: DdlbFailed
        expr: ddlb_exit_status == 1
        annotations:
          summary: "ddlb-compare says FAIL of its {{ $labels.question }}"
      - alert: DdlbStale
        expr: time() - ddlb_last_run_timestamp_seconds > 2 * 86400
        annotations:
          summary: "The newest ddlb run is over two days old"
      - alert: DdlbClusterStale
        expr: time() - max by (cluster) (ddlb_history_last_run_timestamp_seconds) > 2 * 86400
        annotations:
          summary: "The newest ddlb run on {{ $labels.cluster }} is over two days old"
      - alert: DdlbSilent
        expr: absent(ddlb_exit_status)
        for: 1h
        annotations:
          summary: "The nightly job's metrics are empty or gone"
