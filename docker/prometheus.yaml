global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: weir
    static_configs:
      - targets: ["weir:9464"]
