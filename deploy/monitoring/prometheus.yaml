# For a Prometheus on the network of the Compose site. Put the site's token in the file pipit-token, beside this one.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: pipit
    authorization: {credentials_file: pipit-token}
    static_configs:
      - targets: ["gateway:8082", "bridge:8083", "proxy:8080"]
  - job_name: pipit-functions
    metrics_path: /_/metrics
    static_configs:
      - targets: ["anomaly:8080", "alarm:8080"]
