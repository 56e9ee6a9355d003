global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yaml

scrape_configs:
  # UnderstudyDown looks for this job name. List each replica, never a load balancer in front of them.
  - job_name: understudy
    # Spend by client and the budget alert need the proxy's admin_key. Put it in this file, and remove the #.
    # authorization: { credentials_file: admin-key }
    static_configs:
      - targets: ["understudy:4000"]
